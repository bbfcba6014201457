"""PyTorch, CuPy and JAX on a real GPU: the part that the simulator cannot stand in for."""

import numpy as np
import pytest
import torch

import graphrt as grt
from backends import SIMULATOR
from graphrt.torch import nn

if SIMULATOR or not grt.cuda.is_available():
    pytest.skip("needs a real GPU", allow_module_level=True)

pytestmark = pytest.mark.cuda

NODES = 50_000


@pytest.fixture
def g():
    """Node i hears from node i + 1."""
    return grt.Graph((np.arange(NODES) + 1) % NODES, np.arange(NODES)).to("cuda:0")


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16, torch.bfloat16])
def test_torch_shares_memory_and_allocates_the_result(g, dtype):
    x = torch.randn(NODES, 64, device="cuda", dtype=dtype)
    assert (
        grt.from_dlpack(x).data_ptr
        == torch.from_dlpack(grt.from_dlpack(x)).data_ptr()
        == x.data_ptr()
    )
    g.prepare()
    grt.cuda.synchronize()
    before = torch.cuda.memory_allocated()
    out = grt.spmm(g, x)
    assert torch.cuda.memory_allocated() - before >= x.nbytes
    assert torch.equal(out, x.roll(-1, 0))


@pytest.mark.parametrize("name", ["GCNConv", "SAGEConv", "GATConv", "GATv2Conv", "TransformerConv"])
def test_layers_and_their_gradients_follow_a_side_stream(g, name):
    layer, x = (
        getattr(nn, name)(8, 4).double(),
        torch.randn(NODES, 8, dtype=torch.float64, requires_grad=True),
    )
    (expected,) = torch.autograd.grad(layer(x, g.to("cpu")).square().sum(), x)
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(5_000_000)
        (grad,) = torch.autograd.grad(layer.cuda()(x.cuda(), g).square().sum(), x)
    torch.testing.assert_close(grad, expected)


def test_torch_side_streams(g):
    for value in range(20):
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(5_000_000)  # Work on any other stream would overtake this one.
            total = grt.spmm(g, torch.full((NODES, 64), float(value), device="cuda")).mean()
            assert total.item() == value


def test_torch_waits_for_an_ndarray_and_its_memory_is_not_reused():
    for value in range(20):
        busy = torch.cuda.Stream()
        with torch.cuda.stream(busy):
            torch.cuda._sleep(5_000_000)
        with grt.cuda.stream(grt.cuda.Stream(handle=busy.cuda_stream)):
            a = grt.full(NODES, float(value), device="cuda:0")
        with torch.cuda.stream(torch.cuda.Stream()):
            shared = torch.from_dlpack(a)
            torch.cuda._sleep(5_000_000)
            greatest = shared.max()
            del a, shared
            grt.full(NODES, 99.0, device="cuda:0")
            assert greatest.item() == value


def test_a_graph_from_torch_ids_and_an_out_tensor():
    ids = torch.tensor([1, 0], device="cuda")
    out = torch.empty(2, device="cuda")
    assert (
        grt.spmm(grt.Graph(ids, ids.flip(0)), torch.tensor([1.0, 2], device="cuda"), out=out) is out
    )
    assert out.tolist() == [2, 1]


def test_cupy_side_streams(g):
    cupy = pytest.importorskip("cupy")
    for value in range(20):
        with cupy.cuda.Stream(non_blocking=True):
            x = cupy.full((NODES, 64), value, "float32")
            out = grt.spmm(g, x)
            assert (type(out), float(out.min())) == (cupy.ndarray, value)
            assert cupy.from_dlpack(grt.from_dlpack(x)).data.ptr == x.data.ptr


def test_jax(g):
    jax = pytest.importorskip("jax")
    values = np.random.default_rng(0).random((NODES, 64), np.float32)
    x = jax.device_put(values, jax.devices("gpu")[0]) * 2
    assert grt.from_dlpack(x).data_ptr == x.unsafe_buffer_pointer()
    out, arg = grt.spmm(g, x, reduce="max", return_arg=True)
    assert (out.devices(), arg.dtype) == (x.devices(), "int32")
    np.testing.assert_array_equal(out, np.roll(values * 2, -1, 0))
