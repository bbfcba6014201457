"""DLPack capsules, in and out."""

from __future__ import annotations

import ctypes
import operator
from typing import Any

from graphrt._ffi import library
from graphrt._ffi.objects import ArrayHandle

_COPY_MODES = {None: 0, False: 1, True: 2}


def options(
    who: str,
    *,
    device: tuple[int, int] | None = None,
    copy: bool | None = None,
    alignment: int = 0,
    contiguous: bool = False,
    read_only: bool = False,
) -> library.ExchangeOptions:
    """Check what an import or export demands, and pack it."""
    if copy not in (None, False, True):
        raise TypeError(f"{who}: copy must be True, False or None, got {copy!r}")
    if not hasattr(alignment, "__index__"):
        raise TypeError(f"{who}: alignment must be an int, got {alignment!r}")
    size = operator.index(alignment)
    if not 0 <= size < 2**63 or size & (size - 1):
        raise ValueError(f"{who}: alignment must be 0 or a power of two, got {size}")
    kind, index = device or (0, 0)
    if device is not None and not (0 < kind < 32 and 0 <= index < 2**31):
        raise BufferError(f"{who}: DLPack names no device {device}")
    mode = _COPY_MODES[copy]
    return library.ExchangeOptions(size, kind, index, mode, bool(contiguous), read_only)


def consume(capsule: object, demands: library.ExchangeOptions) -> Any:
    """Import a capsule as an NDArray and mark it used. After a failure it is still unused."""
    return library.import_capsule(ctypes.py_object(capsule), demands)


def produce(array: ArrayHandle, versioned: bool, demands: library.ExchangeOptions) -> Any:
    """Export an NDArray as a capsule."""
    return library.export_capsule(array, bool(versioned), demands)


def pointer(address: int) -> Any:
    """An address, in the form that other libraries make capsules from."""
    return ctypes.c_void_p(address)
