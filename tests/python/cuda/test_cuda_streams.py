"""DLPack's stream rules, against other libraries that are played on the simulator."""

import ctypes
import sys
import types

import numpy as np
import pytest

import graphrt as grt
from simulated import (
    LEGACY_NAME,
    Foreign,
    Managed,
    Reading,
    Tensor,
    counting,
    needs_simulator,
    new_stream,
    python,
)

pytestmark = needs_simulator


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


def test_a_tensor_with_the_exchange_api_takes_the_native_path(g, side_stream):
    x, w = Tensor([1, 2]), Tensor([10, 100])
    out = grt.spmm(g, x, w)
    assert type(out) is Tensor
    assert (x.exports, w.exports, out.exports) == (0, 0, 0)
    assert Reading(out.data.ptr, 2, side_stream).values() == [0, 210]
    assert grt.cuda.current_stream().handle == 1
    with pytest.raises(ValueError, match="w must have 2 rows"):
        grt.spmm(g, x, short := Tensor([1]))
    assert (x.exports, short.exports) == (0, 0)


def test_a_framework_gets_its_memory_back_at_once_and_others_when_the_work_is_done(g, cupy):
    x = Foreign([1, 2])
    grt.spmm(g, x)
    assert x.exports == 0
    grt.spmm(g, Tensor([1, 2]), x)
    assert x.exports == 1
    grt.cuda.synchronize()
    assert x.exports == 0


def test_a_tensor_that_graphrt_keeps_is_safe_on_other_streams(g):
    x = Tensor([1, 2])
    view = grt.get_func("array.reshape")
    kept = []
    grt.get_func("testing.apply")(lambda array: kept.append(view(array, (2, 1))), x)
    out = grt.spmm(g, kept.pop())
    assert x.exports == 1
    assert out.tolist() == [[0], [3]]
    assert x.exports == 0


def test_a_warm_spmm_on_tensors_is_one_launch_and_one_event(g):
    x = Tensor([1, 2])
    grt.spmm(g, x)
    grt.cuda.synchronize()
    Tensor.spare = [Tensor([0, 0])]
    with counting() as counts:
        grt.spmm(g, x)
    assert vars(counts) == {"launches": 1, "waits": 0, "mallocs": 0, "events": 1}


def test_a_loop_that_never_synchronises_holds_few_imports(g):
    x = Foreign([1, 2])
    for _ in range(2000):
        grt.spmm(g, x)
    assert 1 < x.exports <= 513
    grt.cuda.synchronize()
    wide = Foreign(np.zeros((2, 2**21)))  # The simulated device has 64 times as much.
    for _ in range(8):
        grt.from_dlpack(wide)[:, :1].clone()
    assert 1 < wide.exports <= 4
