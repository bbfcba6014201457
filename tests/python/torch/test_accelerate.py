"""An accelerated PyG model against itself, and `to_hetero` over graphrt's layers."""

import copy
import pickle

import pytest
import torch
from torch.testing import assert_close

from graphrt.torch import accelerate, nn
from with_pyg import EdgeIndex, assert_same, pyg

WEIGHTS, FEATURES, TYPES = torch.rand(60).double(), torch.rand(60, 4).double(), torch.arange(60) % 3

#: Each layer, and what it takes after the edges.
LAYERS = [
    (lambda: pyg.GCNConv(4, 3), [WEIGHTS]),
    (lambda: pyg.GCNConv(-1, 3, improved=True, cached=True), []),
    (lambda: pyg.SAGEConv(4, 3, project=True, normalize=True), []),
    (lambda: pyg.SAGEConv(4, 3, root_weight=False, bias=False), []),
    (lambda: pyg.GCNConv(4, 3, cached=True, flow="target_to_source"), [WEIGHTS]),
    (lambda: pyg.SAGEConv(4, 3, "max", flow="target_to_source"), []),
    (lambda: pyg.GATConv(4, 3, 2, edge_dim=4, residual=True), [FEATURES]),
    (lambda: pyg.GATConv((4, 4), 3, 2, concat=False), []),
    (lambda: pyg.GATv2Conv(4, 3, 2, share_weights=True), []),
    (lambda: pyg.GINConv(torch.nn.Linear(4, 3), train_eps=True), []),
    (lambda: pyg.GINEConv(torch.nn.Linear(4, 3)), [FEATURES]),
    (lambda: pyg.TransformerConv(4, 3, 2, beta=True, edge_dim=4), [FEATURES]),
    (lambda: pyg.RGCNConv(4, 3, 3, num_bases=2), [TYPES]),
    (lambda: pyg.GraphConv(4, 3, "mean"), [WEIGHTS]),
    (lambda: pyg.ChebConv(4, 3, 3), []),
    (lambda: pyg.APPNP(2, 0.1), []),
    (lambda: pyg.GatedGraphConv(4, 2), []),
    (lambda: pyg.LGConv(), [WEIGHTS]),
    (lambda: pyg.MixHopConv(4, 3), []),
    (lambda: pyg.SGConv(4, 3, 2), []),
    (lambda: pyg.SSGConv(4, 3, 0.1), []),
    (lambda: pyg.TAGConv(4, 3), []),
]


@pytest.fixture
def given():
    torch.manual_seed(0)
    return torch.randn(15, 4, dtype=torch.float64, requires_grad=True), torch.randint(14, (2, 60))


@pytest.mark.parametrize(("make", "extra"), LAYERS)
def test_a_layer_keeps_its_results_and_parameters(make, extra, given, monkeypatch):
    plain = make().double()
    expected = plain(*given, *extra)
    fast = make().double()
    fast.load_state_dict(plain.state_dict())
    parameters = list(fast.parameters())
    assert accelerate(fast) == (fast, [""])
    assert all(a is b for a, b in zip(parameters, fast.parameters(), strict=True))
    assert_close(fast.state_dict(), plain.state_dict())
    monkeypatch.setattr(type(plain), "message", None)  # So that only the kernels can answer.
    assert_same([plain, fast], [expected, fast(*given, *extra)], given)
    assert_close(pickle.loads(pickle.dumps(fast))(*given, *extra), expected)


def test_what_is_not_pygs_own_is_left(given):
    class Doubled(pyg.SAGEConv):
        def message(self, x_j):
            return 2 * x_j

    hooked = pyg.GCNConv(4, 4)
    hooked.register_message_forward_hook(lambda *_: None)
    layers = [Doubled(4, 4), pyg.SAGEConv(4, 4, "median"), hooked, pyg.GAT(4, 4, 2)]
    assert accelerate(torch.nn.ModuleList(layers))[1] == ["3.convs.0", "3.convs.1"]


def test_other_calls_go_to_pygs_code(given):
    plain, (x, index) = pyg.GCNConv(4, 3).double(), given
    fast = accelerate(copy.deepcopy(plain))[0]
    assert_close(fast(x.expand(2, -1, -1), index), plain(x.expand(2, -1, -1), index))
    assert_close(*(torch.func.jacrev(layer)(x, index) for layer in (fast, plain)))
    for layer in fast, plain:
        layer.register_message_forward_hook(lambda _, __, out: 2 * out)
    assert_close(fast(x, index), plain(x, index))


def cleared(layer, x, index):
    layer(x, index)
    layer._cached_edge_index = None
    return layer(x, index.flip(0))


def hooked(layer, x, index):
    layer.aggr_module.register_forward_hook(lambda _, __, out: 2 * out)
    return layer(x, index)


@pytest.mark.parametrize(
    ("make", "call"),
    [
        (lambda: pyg.GCNConv(4, 3, cached=True), cleared),
        (lambda: pyg.GCNConv(4, 3, cached=True), lambda f, x, e: f(x, e) + f(x[None], e.flip(0))),
        (lambda: pyg.GCNConv(4, 3, normalize=False), lambda f, x, e: f(x, e, WEIGHTS[:1])),
        (lambda: pyg.GraphConv(4, 3), lambda f, x, e: f(x, e, WEIGHTS[:1])),
        (
            lambda: pyg.SAGEConv(4, 3),
            lambda f, x, e: f((x, None), EdgeIndex(e, sparse_size=(15, 14))),
        ),
        (lambda: pyg.SAGEConv(4, 3), hooked),
    ],
)
def test_pygs_habits_keep_their_meaning(make, call, given):
    plain = make().double()
    fast = accelerate(copy.deepcopy(plain))[0]
    assert_close(call(fast, *given), call(plain, *given))


class Model(torch.nn.Module):
    def __init__(self, layers):
        super().__init__()
        self.first = layers.SAGEConv((-1, -1), 4)
        self.second = layers.GATConv((-1, -1), 3, add_self_loops=False)

    def forward(self, x, edge_index):
        return self.second(self.first(x, edge_index).relu(), edge_index)


def test_to_hetero_gives_pygs_model(given):
    x = {"a": given[0].float(), "b": torch.randn(14, 6)}
    edges = {
        key: given[1].roll(i)
        for i, key in enumerate([("a", "r", "b"), ("b", "s", "a"), ("a", "t", "a")])
    }
    plain, fast, ours = (
        pyg.to_hetero(Model(layers), (list(x), list(edges))) for layers in (pyg, pyg, nn)
    )
    expected = plain(x, edges)
    assert len(accelerate(fast)[1]) == 6
    for model in fast, ours:
        model.load_state_dict(plain.state_dict())
        assert_close(model(x, edges), expected)
    with pytest.raises(TypeError, match="to_hetero_with_bases"):
        pyg.to_hetero_with_bases(Model(nn), (list(x), list(edges)), 2)
