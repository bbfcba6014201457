"""Plays other CUDA libraries on the simulator, and asks it what graphrt has done.

Simulated work runs only when someone waits for it, so each missing wait gives a wrong value.
"""

import contextlib
import ctypes
import types
from ctypes import CFUNCTYPE, POINTER, PYFUNCTYPE, byref, c_int, c_size_t, c_void_p, py_object

import numpy as np
import pytest

import graphrt as grt
from backends import SIMULATOR
from graphrt._array import exchange

runtime = ctypes.CDLL(SIMULATOR) if SIMULATOR else None
needs_simulator = pytest.mark.skipif(not SIMULATOR, reason="needs the simulator")
python = ctypes.PyDLL(None)
python.PyCapsule_GetPointer.restype = c_void_p
python.PyCapsule_New.restype = ctypes.py_object
LEGACY_NAME = b"dltensor"


def cuda(name, *args):
    assert getattr(runtime, f"cuda{name}")(*args) == 0


def new_stream():
    stream = c_void_p()
    cuda("StreamCreateWithFlags", byref(stream), 1)
    return stream.value


def copy_async(to, source, size, stream):
    cuda("MemcpyAsync", c_void_p(to), c_void_p(source), c_size_t(size), 4, c_void_p(stream))


def pinned(values):
    """Float32 that the simulator copies without blocking."""
    return grt.from_dlpack(np.array(values, "f")).to("cuda_host").numpy()


class Reading:
    """A read of device memory that is queued now, and that runs when `values` is called."""

    def __init__(self, address, count, stream):
        self.host, self.stream = pinned(np.zeros(count)), stream
        copy_async(self.host.ctypes.data, address, self.host.nbytes, stream)

    def values(self):
        cuda("StreamSynchronize", c_void_p(self.stream))
        return self.host.tolist()


class Managed(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device", c_int * 2),
        ("ndim", c_int),
        ("dtype", ctypes.c_uint8 * 4),
        ("shape", c_void_p),
        ("strides", c_void_p),
        ("offset", c_size_t),
        ("context", c_void_p),
        ("deleter", ctypes.CFUNCTYPE(None, c_void_p)),
    )


class DeviceArray:
    """A float32 array of another library. They all work on `Foreign.stream`."""

    everything = ()  # Queued copies and deleters may reach one at any time.

    def __init__(self, values):
        self.host, self.exports = pinned(values), 0
        self.shape, self.data = np.array(self.host.shape), types.SimpleNamespace()
        address = c_void_p()
        cuda("Malloc", byref(address), c_size_t(self.host.nbytes))
        self.data.ptr, self.device = address.value, contextlib.nullcontext()
        copy_async(self.data.ptr, self.host.ctypes.data, self.host.nbytes, Foreign.stream)
        deleter = Managed._fields_[-1][1](lambda _: setattr(self, "exports", self.exports - 1))
        self.managed = Managed(
            self.data.ptr,
            (2, 0),
            self.host.ndim,
            (2, 32, 1, 0),
            self.shape.ctypes.data,
            deleter=deleter,
        )
        DeviceArray.everything += (self,)


class Foreign(DeviceArray):
    """One with DLPack's Python protocol."""

    stream = 1

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream):
        event = c_void_p()
        cuda("EventCreateWithFlags", byref(event), 0)
        cuda("EventRecord", event, c_void_p(Foreign.stream))
        cuda("StreamWaitEvent", c_void_p(stream), event, 0)
        cuda("EventDestroy", event)
        self.exports, self.handed_to = self.exports + 1, stream
        return python.PyCapsule_New(byref(self.managed), LEGACY_NAME, None)


class Versioned(ctypes.Structure):
    _fields_ = (
        ("version", c_int * 2),
        ("context", c_void_p),
        ("deleter", CFUNCTYPE(None, c_void_p)),
        ("flags", c_size_t),
        *Managed._fields_[:7],
    )


class Tensor(DeviceArray):
    """One with as much of PyTorch's tensor as the native path uses, and no `__dlpack__`."""

    requires_grad = False

    def is_neg(self):
        return False

    def storage_offset(self):
        return 0

    def new_empty(self, shape):
        return Tensor.spare.pop() if Tensor.spare else Tensor(np.full(shape, np.nan))

    spare = ()  # Results that a test has made ahead, so that making them is not counted.


class ExchangeApi(ctypes.Structure):
    _fields_ = (
        ("version", c_int * 2),
        ("previous", c_void_p),
        ("allocate", c_void_p),
        ("export", PYFUNCTYPE(c_int, py_object, POINTER(c_void_p))),
        ("wrap", c_void_p),
        ("describe", c_void_p),
        ("stream", PYFUNCTYPE(c_int, c_int, c_int, POINTER(c_void_p))),
    )


def _export(x, out):
    fields = [getattr(x.managed, name) for name, _ in Managed._fields_[:7]]
    x.versioned = Versioned((1, 3), None, x.managed.deleter, 0, *fields)
    x.exports, out[0] = x.exports + 1, ctypes.addressof(x.versioned)
    return 0


def _stream(_kind, _index, out):
    out[0] = Foreign.stream
    return 0


_kinds, _API_NAME = dict(ExchangeApi._fields_), b"dlpack_exchange_api"
_api = ExchangeApi((1, 3), export=_kinds["export"](_export), stream=_kinds["stream"](_stream))
exchange._exchange_apis[Tensor] = python.PyCapsule_New(byref(_api), _API_NAME, None)


@contextlib.contextmanager
def counting():
    """Gives a namespace that afterwards holds how many of each call were made."""
    names = ("launches", "waits", "mallocs", "events")
    counts, before = types.SimpleNamespace(), [runtime.SimulatorCount(n.encode()) for n in names]
    poison = grt.get_func("testing.poison_cuda_memory")
    poisoned = poison(False)
    try:
        yield counts
    finally:
        poison(poisoned)
    for name, start in zip(names, before, strict=True):
        setattr(counts, name, runtime.SimulatorCount(name.encode()) - start)


@contextlib.contextmanager
def stalled(stream):
    """Work that is queued on a stream meanwhile cannot run. To wait for it is a fault."""
    runtime.SimulatorCloseGate(c_void_p(stream.handle))
    try:
        yield
    finally:
        runtime.SimulatorOpenGate()


@contextlib.contextmanager
def capturing(stream):
    """Gives the CUDA graph, which is whole at the end."""
    graph = c_void_p()
    grt.cuda.synchronize()
    cuda("StreamBeginCapture", c_void_p(stream.handle), 0)
    try:
        with grt.cuda.stream(stream):
            yield graph
    finally:
        cuda("StreamEndCapture", c_void_p(stream.handle), byref(graph))


def replay(graph, stream):
    grt.cuda.synchronize()
    cuda("GraphLaunch", graph, c_void_p(stream.handle))
    stream.synchronize()
