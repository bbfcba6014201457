"""DLPack's stream rules, against another library that is played on the simulator.

Simulated work runs only when someone waits for it, so each missing wait gives a wrong value.
"""

import contextlib
import ctypes
import sys
import types
from ctypes import byref, c_int, c_size_t, c_void_p

import numpy as np
import pytest

import graphrt as grt
from backends import SIMULATOR

if not SIMULATOR:
    pytest.skip("needs the simulator", allow_module_level=True)

runtime = ctypes.CDLL(SIMULATOR)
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


class Reading:
    """A read of device memory that is queued now, and that runs when `values` is called."""

    def __init__(self, address, count, stream):
        self.host, self.stream = np.zeros(count, "f"), stream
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


class Foreign:
    """A float32 array of the other library, which works on `Foreign.stream`."""

    stream = 1
    everything = ()  # Queued copies and deleters may reach one at any time.

    def __init__(self, values):
        self.host, self.exports = np.array(values, "f"), 0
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
        Foreign.everything += (self,)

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


@pytest.fixture(autouse=True)
def side_stream():
    Foreign.stream = new_stream()
    yield Foreign.stream
    grt.empty_cache()


@pytest.fixture
def g():
    return grt.Graph([0, 1], [1, 1]).to("cuda:0")


@pytest.fixture
def cupy(monkeypatch):
    """The other library as far as graphrt uses CuPy: a current stream and an allocator."""
    module = types.ModuleType("cupy")
    module.ndarray = Foreign
    module.empty = lambda shape, dtype: Foreign(np.full(shape, np.nan, dtype))
    module.cuda = types.SimpleNamespace(
        get_current_stream=lambda: types.SimpleNamespace(ptr=Foreign.stream)
    )
    monkeypatch.setitem(sys.modules, "cupy", module)


def test_we_wait_for_a_producer_on_whichever_stream_we_go_on_with(g):
    x = Foreign([1, 2])
    with grt.cuda.stream(grt.cuda.Stream()) as ours:
        imported = grt.from_dlpack(x)
    assert (x.handed_to, imported.data_ptr) == (ours.handle, x.data.ptr)
    assert grt.spmm(g, imported).tolist() == [0, 3]


@pytest.mark.parametrize("stream", [None, 1, 2, "handle"])
@pytest.mark.parametrize("copy", [None, True])
def test_a_consumer_waits_for_our_work(side_stream, stream, copy):
    stream = side_stream if stream == "handle" else stream
    with grt.cuda.stream(grt.cuda.Stream()):
        capsule = grt.full(2, 5.0, device="cuda:0").__dlpack__(stream=stream, copy=copy)
    managed = Managed.from_address(
        python.PyCapsule_GetPointer(ctypes.py_object(capsule), LEGACY_NAME)
    )
    assert Reading(managed.data, 2, stream or 1).values() == [5, 5]


def test_stream_minus_one_orders_nothing(side_stream):
    grt.empty_cache()
    a = grt.full(2, 5.0, device="cuda:0")
    a.__dlpack__(stream=-1)
    assert Reading(a.data_ptr, 2, side_stream).values() != [5, 5]


def test_imported_memory_outlives_our_kernels(g):
    x = Foreign([1, 2])
    out = grt.spmm(g, x)
    assert x.exports == 1
    assert out.tolist() == [0, 3]
    assert x.exports == 0


def test_exported_memory_is_not_reused_early(side_stream):
    a = grt.full(2000, 5.0, device="cuda:0")
    a.__dlpack__(stream=side_stream)
    reading = Reading(a.data_ptr, 2000, side_stream)
    del a
    assert grt.full(2000, 6.0, device="cuda:0")[0].item() == 6
    grt.empty_cache()
    assert set(reading.values()) == {5}


def test_a_framework_gets_its_own_array_on_its_own_stream(g, cupy, side_stream):
    x = Foreign([1, 2])
    out = grt.spmm(g, x)
    assert (type(out), x.handed_to) == (Foreign, side_stream)
    assert Reading(out.data.ptr, 2, side_stream).values() == [0, 3]
    assert grt.cuda.current_stream().handle == 1
    with pytest.raises(ValueError, match="x must have 2 rows"):
        grt.spmm(g, Foreign([1]))
    assert type(grt.spmm(g, grt.zeros(2, device="cuda:0"))) is grt.NDArray


def test_kernels_on_a_graph_never_wait_and_a_check_waits_once():
    def waits(function, *args, **keywords):
        before = runtime.SimulatorWaits()
        (grt.get_func(function) if isinstance(function, str) else function)(*args, **keywords)
        return runtime.SimulatorWaits() - before

    ids, offsets = grt.arange(3000, device="cuda:0") % 2, grt.arange(0, 3001, 1000, device="cuda:0")
    x, w = grt.zeros((2, 2, 4), device="cuda:0"), grt.zeros((3000, 2, 1), device="cuda:0")
    g = grt.Graph(ids, ids)
    for call in [
        (grt.spmm, g, x, w),
        (grt.sddmm, g, x, x),
        (grt.edge_softmax, g, w),
        (grt.gatv2_attention, g, x, x, x[0]),
        (g.prepare, w),
        (g.out_degrees,),
        (grt.argsort, ids),
        ("graph.spmm_backward", g, x, x, w, "div", "mean", None, True, True),
        ("graph.spmm_backward", g, x, x, w, "mul", "max", x.astype("int64"), True, True),
        ("graph.gatv2_attention", g, x, x, x[0], 0.2, 0.0, 0, [x, x[..., :2], x]),
    ]:
        assert waits(*call) == 0, call[0]
    for call in [
        (grt.Graph, ids, ids),
        (grt.gather, x, ids),
        (grt.scatter, w, ids, 2),
        (grt.segment_reduce, w, offsets),
        (grt.unique, ids),
    ]:
        assert waits(*call) == 1, call[0]
