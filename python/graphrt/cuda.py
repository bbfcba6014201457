"""The state of CUDA support."""

from graphrt._dense import empty as _empty

__all__ = ["is_available"]


def is_available() -> bool:
    """Whether arrays can live on ``"cuda:0"``. If not, asking for that device says why."""
    try:
        _empty(0, device="cuda:0")
    except RuntimeError:
        return False
    return True
