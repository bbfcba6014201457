"""PyTorch, CuPy and JAX on a real GPU: the part that the simulator cannot stand in for."""

import numpy as np
import pytest
import torch

import graphrt as grt
import graphrt.torch as gt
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


def test_jax_under_jit(g):
    jax, gj = pytest.importorskip("jax"), pytest.importorskip("graphrt.jax")
    values = np.random.default_rng(0).random((NODES, 8), np.float32)
    x = jax.device_put(values, jax.devices("gpu")[0])
    grad = jax.jit(jax.grad(lambda x: (gj.spmm(g, x) ** 2).sum()))(x)
    np.testing.assert_allclose(grad, 2 * values)


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
@pytest.mark.filterwarnings("ignore")
def test_a_compiled_layer(g, backend):
    layer, x = nn.GATConv(8, 4, 2).cuda(), torch.randn(NODES, 8, device="cuda", requires_grad=True)
    outs = layer(x, g), torch.compile(layer, backend=backend, fullgraph=True)(x, g)
    torch.testing.assert_close(*outs)
    torch.testing.assert_close(*(torch.autograd.grad(out.square().sum(), x) for out in outs))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("name", ["GCNConv", "SAGEConv", "GATConv"])
def test_autocast(g, name, dtype):
    layer, x = getattr(nn, name)(8, 4).cuda(), torch.randn(NODES, 8, device="cuda")
    with torch.autocast("cuda", dtype):
        out = layer(x, g)
    out.float().square().mean().backward()
    torch.testing.assert_close(out.float(), layer(x, g), atol=0.1, rtol=0.05)
    assert all(parameter.grad.isfinite().all() for parameter in layer.parameters())


@pytest.mark.parametrize("where", ["gpu", "pinned"])
def test_loaders_give_the_cpus_batches(g, where):
    x, pairs = torch.randn(NODES, 8), torch.arange(600).view(2, 300)
    options = {"features": x.cuda()} if where == "gpu" else {"features": x, "pin_memory": True}
    for loader, items in ((gt.NeighborLoader, pairs[0]), (gt.LinkLoader, pairs)):
        ours = loader(g, items, [3, 2], 64, seed=0, **options)
        cpus = loader(g.to("cpu"), items, [3, 2], 64, seed=0, features=x)
        for batch, expected in zip(ours, cpus, strict=True):
            assert batch.features.is_cuda
            assert torch.equal(batch.features.cpu(), expected.features)
            assert torch.equal(batch.blocks[0].edge_ids.cpu(), expected.blocks[0].edge_ids)


def test_a_training_step_replays_from_a_cuda_graph():
    star = grt.Graph(np.arange(NODES), np.arange(NODES) % 7, NODES).to("cuda:0")
    x = torch.randn(NODES, 2, 8, device="cuda", requires_grad=True)

    def step():
        out = gt.dot_attention(star, x, x, gt.spmm(star, x, reduce="mean"))
        return torch.autograd.grad(out.square().sum(), x)[0]

    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        step()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        grad = step()
    for _ in range(3):
        x.detach().normal_()
        graph.replay()
        assert torch.equal(grad, step())


def test_a_loop_that_never_synchronises_holds_bounded_memory(g):
    x = torch.randn(NODES, 256, device="cuda")
    grt.spmm(g, x)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    torch.cuda._sleep(500_000_000)
    for _ in range(200):
        x = grt.spmm(g, x)
    assert torch.cuda.max_memory_allocated() - before <= 3 * x.nbytes


def test_a_busy_stream_does_not_hold_up_another(g):
    x, busy, free = torch.ones(NODES, device="cuda"), torch.cuda.Stream(), torch.cuda.Stream()
    for stream in (busy, free):  # Loading a kernel, or growing a pool, may wait for the device.
        with torch.cuda.stream(stream):
            torch.cuda.synchronize()
            grt.spmm(g, x).sum().item()
    with torch.cuda.stream(busy):
        torch.cuda._sleep(4_000_000_000)
        grt.spmm(g, x)
    with torch.cuda.stream(free):
        assert grt.spmm(g, x).sum().item() == NODES
    assert not busy.query()
