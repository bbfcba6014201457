"""What this build can do, and the process-wide settings."""

from __future__ import annotations

from typing import Any

from graphrt import _ffi

_set_num_threads = _ffi.native("runtime.set_num_threads", brief=True)
_get_num_threads = _ffi.native("runtime.get_num_threads", brief=True)
_empty_cache = _ffi.native("runtime.empty_cache")
_build_info = _ffi.native("runtime.build_info")


def set_num_threads(n: int) -> None:
    """Limit graphrt's CPU threads. Other libraries are not affected, and neither are results."""
    _set_num_threads((n,))


def get_num_threads() -> int:
    """The limit: at first ``OMP_NUM_THREADS``, or else the usable CPUs. 1 in a forked child."""
    return int(_get_num_threads(()))


def empty_cache() -> None:
    """Return to the system the freed buffers that graphrt keeps for reuse."""
    _empty_cache(())


def build_info() -> dict[str, Any]:
    """Describe the native library.

    Returns
    -------
    dict
        "simd" is the instruction set in use; "openmp", "cuda" and "dmlc" say whether each is
        installed; "version", "abi" and "dlpack" are version strings.
    """
    return dict(_build_info(()))
