"""Runs a call on the stream, and with the allocator, of the framework whose GPU array it takes."""

from __future__ import annotations

import contextlib
import sys
import threading
from collections.abc import Iterator
from typing import Any

from graphrt import _ffi
from graphrt._array.types import Array, Device, DType, is_instance

CUDA = 2  # DLPack's device type.
DEFAULT_STREAM = 1

_current_stream = _ffi.native("runtime.cuda.current_stream", brief=True)
_set_current_stream = _ffi.native("runtime.cuda.set_current_stream", brief=True)
_swap_allocator = _ffi.native("runtime.cuda.swap_allocator", brief=True)


class FrameworkArrayError(Exception):
    """Stops the packing of a call, so that it can start again in the array's framework."""

    def __init__(self, array: Array) -> None:
        self.array = array


class _Thread(threading.local):
    call: _FrameworkCall | None = None


_thread = _Thread()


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


class _FrameworkCall:
    def __init__(self, x: Array) -> None:
        self.framework, self.device = _framework_of(x), int(x.__dlpack_device__()[1])
        self.is_torch = self.framework.__name__ == "torch"
        self.results: dict[tuple[int, tuple[int, ...], str], Array] = {}

    def stream(self) -> int:
        cuda = self.framework.cuda
        stream = (
            cuda.current_stream().cuda_stream if self.is_torch else cuda.get_current_stream().ptr
        )
        return int(stream) or DEFAULT_STREAM

    def allocate(self, shape: tuple[int, ...], dtype: DType, device: Device) -> Array | None:
        usual = ("float16", "float32", "float64", "int64", *["bfloat16"] * self.is_torch)
        if device.index != self.device or dtype not in usual or 0 in shape:
            return None
        if self.is_torch:
            array = self.framework.empty(
                shape, dtype=getattr(self.framework, dtype), device=device.name
            )
        else:
            array = self.framework.empty(shape, dtype.name)
        address = array.data_ptr() if self.is_torch else array.data.ptr
        self.results[address, shape, dtype.name] = array
        return array


def claim(x: Array) -> None:
    """Have the call that is being packed run in the framework of `x`, unless it is in one."""
    if _thread.call is None and _framework_of(x) is not None:
        raise FrameworkArrayError(x)


def own_result(array: Any, like: object) -> Array | None:
    """The array that the framework of `like` allocated for this result, if it did."""
    call = _thread.call
    if call is None or _framework_of(like) is not call.framework or not array.is_contiguous:
        return None
    return call.results.get((array.data_ptr, array.shape, array.dtype.name))


def _call_in_framework(
    function: _ffi.Function, args: tuple[object, ...], stopped: FrameworkArrayError
) -> object:
    call = _FrameworkCall(stopped.array)
    with device_of(stopped.array), using_stream(call.device, call.stream()):
        previous = _swap_allocator((call.allocate,))
        _thread.call = call
        try:
            return function(*args)
        finally:
            _thread.call = None
            _swap_allocator((previous,))


_ffi.bind(restart_class=FrameworkArrayError, restart=_call_in_framework)
