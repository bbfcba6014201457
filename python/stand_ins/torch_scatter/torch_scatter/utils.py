"""Programs import this from here."""

from ._reduce import broadcast

__all__ = ["broadcast"]
