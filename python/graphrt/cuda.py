"""GPUs: devices, streams, events and memory.

A call with a PyTorch or CuPy array runs on that framework's current stream. Any other runs on the
thread's `current_stream`. Either way it runs after graphrt's earlier work on the same memory.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from graphrt import _ffi
from graphrt._array import streams
from graphrt._array.types import Device

__all__ = [
    "Event",
    "Stream",
    "current_stream",
    "device_count",
    "is_available",
    "memory_stats",
    "stream",
    "synchronize",
]

_device_count = _ffi.native("runtime.cuda.device_count")
_is_available = _ffi.native("runtime.cuda.is_available")
_synchronize = _ffi.native("runtime.cuda.synchronize")
_memory_stats = _ffi.native("runtime.cuda.memory_stats")
_new_stream = _ffi.native("runtime.cuda.new_stream")
_synchronize_stream = _ffi.native("runtime.cuda.synchronize_stream")
_record_event = _ffi.native("runtime.cuda.record_event")
_wait_event = _ffi.native("runtime.cuda.wait_event")
_event_done = _ffi.native("runtime.cuda.event_done")
_seconds_between = _ffi.native("runtime.cuda.seconds_between")


def _index(device: object) -> int:
    parsed = Device(f"cuda:{device}" if isinstance(device, int) else device)
    if parsed.type != "cuda":
        raise ValueError(f"device must be a GPU, such as 0 or 'cuda:0', got {device!r}")
    return parsed.index


def device_count() -> int:
    """The number of GPUs that graphrt can use."""
    return int(_device_count(()))


def is_available() -> bool:
    """Whether arrays can live on ``"cuda:0"``. If not, asking for that device says why."""
    return bool(_is_available((0,)))


def synchronize(device: object = 0) -> None:
    """Wait for graphrt's work on a device, and release the inputs that it was keeping alive."""
    _synchronize((_index(device),))


def memory_stats(device: object = 0, *, reset_peak: bool = False) -> dict[str, int]:
    """Bytes in graphrt's own pool: "in_use", "reserved" and "peak_reserved"."""
    values = _memory_stats((_index(device), reset_peak))
    return dict(zip(("in_use", "reserved", "peak_reserved"), values, strict=True))


class Event:
    """A point in a stream's work, from `Stream.record_event`."""

    def __init__(self, handle: _ffi.Object) -> None:
        self._handle = handle

    def query(self) -> bool:
        """Whether the work before it is done."""
        return bool(_event_done((self._handle, False)))

    def synchronize(self) -> None:
        """Wait until it is."""
        _event_done((self._handle, True))

    def seconds_until(self, end: Event) -> float:
        """Wait for both events, and give the time between them on the device."""
        return float(_seconds_between((self._handle, end._handle)))


class Stream:
    """A new CUDA stream, or with `handle`, one that someone else owns and keeps alive.

    Attributes
    ----------
    handle : int
        As DLPack numbers streams: 1 is the default one, and 2 the per-thread one.
    """

    def __init__(self, device: object = 0, *, handle: int | None = None) -> None:
        self._index = _index(device)
        self.device = Device((streams.CUDA, self._index))
        owner, number = _new_stream((self._index,)) if handle is None else (None, handle)
        self._owner: object = owner
        self.handle: int = number

    def synchronize(self) -> None:
        """Wait for the work queued so far."""
        _synchronize_stream((self._index, self.handle))

    def record_event(self) -> Event:
        """Mark the work queued so far."""
        return Event(_record_event((self._index, self.handle)))

    def wait_event(self, event: Event) -> None:
        """Make later work wait for `event`, without blocking the caller."""
        _wait_event((self._index, self.handle, event._handle))

    def __repr__(self) -> str:
        return f"Stream({self.device!r}, handle={self.handle:#x})"


def current_stream(device: object = 0) -> Stream:
    """The calling thread's stream on a device."""
    return Stream(device, handle=streams.current_stream(_index(device)))


@contextlib.contextmanager
def stream(chosen: Stream) -> Iterator[Stream]:
    """Make a stream current on its device, for the calling thread, within a ``with`` block."""
    with streams.using_stream(chosen._index, chosen.handle):
        yield chosen
