"""A trace follows its inputs, or is refused. No derivative is lost silently."""

import pytest
import torch
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

import graphrt as grt
import graphrt.torch as gt
from support import run_python

pytestmark = pytest.mark.filterwarnings(
    "ignore::Warning:torch", "ignore::torch.jit.TracerWarning", "ignore:`torch.jit.trace"
)

FIRST, SECOND = torch.tensor([[0, 1, 2], [1, 2, 0]]), torch.tensor([[0, 0, 1], [2, 1, 2]])
X = torch.arange(6.0).view(3, 2)


@pytest.fixture(params=["make_fx", "make_fx before dispatch", "TorchScript"])
def trace(request):
    if request.param != "TorchScript":
        return lambda f, *inputs: make_fx(f, pre_dispatch="before" in request.param)(*inputs)
    return lambda f, *inputs: torch.jit._trace.trace(lambda *x: f(*x), inputs, check_trace=False)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, e: gt.spmm(grt.Graph(e[0], e[1], 3), x),
        lambda x, e: gt.spmm(grt.Graph.from_edge_index(e, 3), x),
        lambda x, e: grt.spmm(grt.Graph([0], [2]), x),
        lambda x, e: grt.gather(x, e[0]),
    ],
)
def test_a_tensors_values_are_never_frozen(trace, function):
    function(X, FIRST)  # The quick path for tensors is set up by a first call.
    with pytest.raises(BufferError, match="PyTorch is tracing"):
        trace(function, X, FIRST)


@pytest.mark.parametrize("name", ["SAGEConv", "GCNConv", "GATConv"])
def test_a_layer_follows_its_edge_index(trace, name):
    layer = getattr(gt.nn, name)(2, 4).requires_grad_(False)
    layer(X, FIRST)
    assert_close(trace(lambda x, e: layer(x, e), X, FIRST)(-X, SECOND), layer(-X, SECOND))


def test_a_graph_from_outside_is_a_constant(trace):
    g, layer = grt.Graph.from_edge_index(SECOND), gt.nn.GCNConv(2, 4).requires_grad_(False)

    def function(x, ids):
        return gt.gather(layer(gt.spmm(g, x), g), ids)

    assert_close(trace(function, X, FIRST[0])(-X, SECOND[1]), function(-X, SECOND[1]))


def test_a_forward_tangent_is_not_dropped():
    g = grt.Graph.from_edge_index(FIRST)
    grt.spmm(g, X)
    with forward_ad.dual_level():
        with pytest.raises(BufferError, match="forward"):
            grt.spmm(g, forward_ad.make_dual(X, X))
        out = gt.spmm(g, forward_ad.make_dual(X, -X))
        assert_close(forward_ad.unpack_dual(out).tangent, -X.roll(1, 0))


@pytest.mark.parametrize("imports", ["torch, graphrt", "graphrt, torch"])
def test_a_checkpoint_opens_with_weights_only(tmp_path, imports):
    g = grt.Graph([0, 1], [1, 1], 2, bipartite=True)
    (block,) = grt.sample_blocks(grt.Graph([0], [1]), grt.arange(2), [1], seed=0)
    torch.save([g, g.in_degrees(), grt.batch([g, g]), block], tmp_path / "checkpoint")
    script = f"""
        import sys, {imports}
        g, degrees, batch, block = torch.load(sys.argv[1])
        print(g.bipartite, degrees.tolist(), batch.num_graphs, block.graph.num_edges)
    """
    assert run_python(script, tmp_path / "checkpoint") == "True [0, 2] 2 1"


def test_a_number_of_graphs_is_not_frozen(trace):
    with pytest.raises((ValueError, RuntimeError), match=r"give size|tracing tensor"):
        trace(lambda x, batch: gt.nn.global_mean_pool(x, batch), X, FIRST[0])
