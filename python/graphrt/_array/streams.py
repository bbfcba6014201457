"""The streams and allocators of PyTorch and CuPy, for python/native/framework.h."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

from graphrt import _ffi
from graphrt._array.types import Array, DType, is_instance

CUDA = 2  # DLPack's device type.
DEFAULT_STREAM = 1

_current_stream = _ffi.native("runtime.cuda.current_stream", brief=True)
_set_current_stream = _ffi.native("runtime.cuda.set_current_stream", brief=True)


class FrameworkArrayError(Exception):
    """Restarts a call in a framework. Its arguments are an array, its device and the stream."""


def current_stream(device: int) -> int:
    """The calling thread's stream on a device, as DLPack numbers it."""
    return int(_current_stream((device,)))


@contextlib.contextmanager
def using_stream(device: int, stream: int) -> Iterator[None]:
    """Make `stream` current for a while."""
    previous = current_stream(device)
    _set_current_stream((device, stream))
    try:
        yield
    finally:
        _set_current_stream((device, previous))


def _framework_of(x: object) -> Any:
    """PyTorch or CuPy, which have a current stream, if `x` is their array on a GPU."""
    for name, cls in (("torch", "Tensor"), ("cupy", "ndarray")):
        if is_instance(x, name, cls) and getattr(x, "is_cuda", True):
            return sys.modules[name]
    return None


def device_of(x: Array) -> contextlib.AbstractContextManager[object]:
    """Make the device of `x` current in its framework, which may otherwise refuse to export it."""
    framework = _framework_of(x)
    if framework is None:
        return contextlib.nullcontext()
    switch: contextlib.AbstractContextManager[object] = (
        framework.cuda.device(x.device) if framework.__name__ == "torch" else x.device
    )
    return switch


def claim(x: Array) -> None:
    """Have the call that is being packed run in the framework of `x`, if that has streams."""
    if (framework := _framework_of(x)) is None:
        return
    with device_of(x):
        if framework.__name__ == "torch":
            stream = framework.cuda.current_stream().cuda_stream
        else:
            stream = framework.cuda.get_current_stream().ptr
    raise FrameworkArrayError(x, int(x.__dlpack_device__()[1]), int(stream) or DEFAULT_STREAM)


def _allocate(like: Array, shape: tuple[int, ...], dtype: DType) -> Array | None:
    """A result, from the framework of `like`. None leaves it to graphrt's pool."""
    if (framework := _framework_of(like)) is None:
        return None
    is_torch = framework.__name__ == "torch"
    if dtype not in ("float16", "float32", "float64", "int64", *["bfloat16"] * is_torch):
        return None
    if is_torch:
        return framework.empty(shape, dtype=getattr(framework, dtype), device=like.device)
    with device_of(like):
        return framework.empty(shape, dtype.name)


_ffi.bind(restart_class=FrameworkArrayError, allocate=_allocate)
