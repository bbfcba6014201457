"""The layers, against their twins in PyG."""

import contextlib
import copy
import pickle

import numpy as np
import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend
from torch.testing import assert_close

import graphrt as grt
import support
from graphrt.torch import NeighborLoader, nn
from with_pyg import EdgeIndex, assert_same, pyg

pytestmark = pytest.mark.filterwarnings("ignore::Warning:torch")

ATTENTION = [
    {},
    {"heads": 3, "add_self_loops": False, "bias": False},
    {"heads": 2, "concat": False, "negative_slope": 0.1, "residual": True},
    {"heads": 2, "edge_dim": 3},
    {"edge_dim": 3, "fill_value": 0.5},
    {"edge_dim": 3, "add_self_loops": False, "aggr": "mean"},
]
OPTIONS = {
    "GCNConv": [
        {},
        {"add_self_loops": False},
        {"normalize": False, "aggr": "max"},
        {"improved": True, "bias": False},
        {"cached": True},
    ],
    "SAGEConv": [
        {},
        {"aggr": "max", "normalize": True},
        {"aggr": "sum", "root_weight": False},
        {"project": True, "bias": False},
        {"aggr": ["mean", "max", "add"]},
        {"aggr": ["std", "min", "var", "min"], "project": True},
    ],
    "GATConv": ATTENTION,
    "GATv2Conv": [*ATTENTION, {"share_weights": True, "heads": 2}],
    "GINConv": [{}, {"eps": 0.3, "train_eps": True, "aggr": "mean"}],
    "GINEConv": [{"edge_dim": 3}, {"edge_dim": 3, "eps": 0.3, "train_eps": True, "aggr": "mean"}],
    "TransformerConv": [
        {},
        {"heads": 3, "beta": True},
        {"heads": 2, "concat": False, "root_weight": False, "bias": False},
        {"heads": 2, "edge_dim": 3},
    ],
    "RGCNConv": [
        {},
        {"num_bases": 2, "aggr": "add"},
        {"num_blocks": 2, "root_weight": False},
        {"aggr": "max", "bias": False},
    ],
}
LAYERS = [
    pytest.param(name, options, id=f"{name}{options}")
    for name, many in OPTIONS.items()
    for options in many
]


def make(module, name, options, inputs=6):
    first = [torch.nn.Sequential(torch.nn.Linear(6, 4))] if name.startswith("GIN") else [inputs, 4]
    return getattr(module, name)(*first, *[5] * (name == "RGCNConv"), **options)


def twins(name, options, inputs=6):
    torch.manual_seed(0)
    ours, theirs = (make(module, name, options, inputs).double() for module in (nn, pyg))
    for weight in theirs.parameters():
        torch.nn.init.normal_(weight, std=0.5)
    ours.load_state_dict(theirs.state_dict())
    return ours, theirs


def random_index(num_src=30, num_dst=30, count=150):
    """With loops, nodes without edges and no ties: a pair has one edge at most."""
    edges = support.random_edges(np.random.default_rng(0), num_src, num_dst, count)
    return torch.from_numpy(
        np.random.default_rng(0).permutation(np.unique(edges[:2], axis=1), axis=1)
    )


def per_edge(name, options, count, dtype=torch.float64):
    if name == "RGCNConv":
        return [torch.randint(4, (count,))]
    return [torch.randn(count, 3, dtype=dtype, requires_grad=True)] if "edge_dim" in options else []


def features(rows, width=6):
    return torch.randn(rows, width, dtype=torch.float64, requires_grad=True)


@pytest.mark.parametrize(("name", "options"), LAYERS)
def test_on_a_whole_graph(name, options):
    (ours, theirs), index, x = twins(name, options), random_index(), features(30)
    extra = per_edge(name, options, index.size(1))
    for graph in (index, index, index.int(), EdgeIndex(index.contiguous()), grt.Graph(*index, 30)):
        assert_same((ours, theirs), (ours(x, graph, *extra), theirs(x, index, *extra)), [x, *extra])


@pytest.mark.parametrize(("name", "options"), [p for p in LAYERS if p.values[0] != "GCNConv"])
def test_on_a_block(name, options):
    (block,) = grt.sample_blocks(grt.Graph(*random_index(), 30), [4, 29, 9, 1, 0], [4], seed=0)
    (ours, theirs), index = twins(name, options), torch.from_dlpack(block.graph.edge_index())
    x, extra = features(block.graph.num_src), per_edge(name, options, index.size(1))
    for given in [(x, block), (x, block.graph), ((x, x[:5]), block.graph), ((x, x[:5]), index)]:
        assert_same(
            (ours, theirs), (ours(*given, *extra), theirs((x, x[:5]), index, *extra)), [x, *extra]
        )


@pytest.mark.parametrize(
    "name", ["SAGEConv", "GATConv", "GATv2Conv", "TransformerConv", "RGCNConv"]
)
def test_on_a_bipartite_graph_with_two_widths(name):
    (ours, theirs), index, x = (
        twins(name, {}, (6, 3)),
        random_index(9, 20),
        (features(9), features(20, 3)),
    )
    extra = per_edge(name, {}, index.size(1))
    assert_same((ours, theirs), (ours(x, index, *extra), theirs(x, index, *extra)), x)
    if name in ("SAGEConv", "GATConv"):
        outs = [layer((x[0], None), index, size=(9, 20)) for layer in (ours, theirs)]
        assert_same((ours, theirs), outs, x[:1])


@pytest.mark.parametrize("name", ["GCNConv", "SAGEConv", "GATConv"])
def test_large_results_take_graphrts_memory_and_stay_the_same(name, monkeypatch):
    monkeypatch.setattr(nn._dense, "_LEAST_ELEMENTS", 0)
    num_dst, x = 30 if name == "GCNConv" else 12, features(30)
    (ours, theirs), index = (
        twins(name, {"heads": 2} if name == "GATConv" else {}),
        random_index(30, num_dst),
    )
    g = grt.Graph(*index, (30, num_dst))
    assert_same(
        (ours, theirs), (ours(x, g), theirs(x if num_dst == 30 else (x, x[:num_dst]), index)), [x]
    )
    assert torch.autograd.gradgradcheck(lambda x: ours(x, g), x, fast_mode=True)


@pytest.mark.parametrize("width", [6, 3])
@pytest.mark.parametrize("options", OPTIONS["GCNConv"], ids=str)
def test_gcn_with_edge_weights(options, width):
    (ours, theirs), index, x = twins("GCNConv", options, width), random_index(), features(30, width)
    w = (torch.rand(index.size(1), dtype=torch.float64) + 0.1).requires_grad_()
    if options.get("add_self_loops") is False:  # PyG's gradient is NaN beside a node of degree 0.
        w = w.detach()
    assert_same((ours, theirs), (ours(x, index, w), theirs(x, index, w)), [x, w])


@pytest.mark.parametrize("options", [{}, {"edge_dim": 3}])
@pytest.mark.parametrize("name", ["GATConv", "GATv2Conv", "TransformerConv"])
def test_returned_attention(name, options):
    layers, index, x = twins(name, options | {"heads": 2}), random_index(), features(30)
    extra = per_edge(name, options, index.size(1))
    ours, theirs = (layer(x, index, *extra, return_attention_weights=True) for layer in layers)
    assert_close(ours, theirs)
    assert_same(layers, (ours[1][1], theirs[1][1]), [x])


def test_rgcn_without_features():
    layers, index = twins("RGCNConv", {"num_bases": 2}, 30), random_index()
    (types,) = per_edge("RGCNConv", {}, index.size(1))
    for x in (None, torch.randperm(30)):
        assert_same(layers, [layer(x, index, types) for layer in layers], [])


@pytest.mark.parametrize("name", OPTIONS)
def test_new_parameters_are_drawn_as_in_pyg(name):
    arguments = (
        [torch.nn.Linear(90, 60)]
        if name.startswith("GIN")
        else [90, 600, *[2] * (name == "RGCNConv")]
    )
    ours, theirs = (getattr(module, name)(*copy.deepcopy(arguments)) for module in (nn, pyg))
    for _ in range(2):
        bounds = [
            {key: x.abs().max() for key, x in layer.state_dict().items()}
            for layer in (ours, theirs)
        ]
        assert_close(*bounds, rtol=0.2, atol=0)
        for weight in ours.parameters():
            torch.nn.init.ones_(weight)
        ours.reset_parameters()


@pytest.mark.parametrize("name", ["GCNConv", "SAGEConv", "GATConv", "GATv2Conv", "TransformerConv"])
def test_in_channels_can_be_left_open(name):
    lazy, index, x = make(nn, name, {}, -1), random_index(), torch.randn(30, 6)
    out = lazy(x, index)
    theirs = make(pyg, name, {})
    theirs.load_state_dict(lazy.state_dict())
    assert_close(out, theirs(x, index))


@pytest.mark.parametrize("name", OPTIONS)
def test_autocast_copies_second_derivatives_and_no_edges(name):
    options = {"GCNConv": {"cached": True}, "GINEConv": {"edge_dim": 3}}.get(name, {})
    layer, index, x = make(nn, name, options), random_index(), torch.randn(30, 6)
    extra = per_edge(name, options, index.size(1), torch.float32)
    assert make(nn, name, options)(x, index[:, :0], *(e[:0] for e in extra)).shape == (30, 4)
    with torch.inference_mode():
        expected = layer(x, index, *extra)
    with torch.autocast("cpu"):
        out = layer(x, index, *extra)
    out.sum().backward()
    assert_close(out.float(), expected, rtol=0.05, atol=0.05)
    layer = pickle.loads(pickle.dumps(copy.deepcopy(layer)))
    assert_close(layer(x, index, *extra), expected)
    layer.double()
    extra = per_edge(name, options, index.size(1))
    assert torch.autograd.gradgradcheck(
        lambda x: layer(x, index, *extra), features(30), fast_mode=True
    )


@pytest.mark.parametrize(("name", "options"), LAYERS)
def test_a_result_may_be_changed_in_place(name, options):
    layers, index, x = twins(name, options), random_index(), features(30)
    extra = per_edge(name, options, index.size(1))
    assert_same(layers, [layer(x, index, *extra).relu_() for layer in layers], [x])


def test_an_epoch_with_a_short_last_batch_compiles_twice():
    torch._dynamo.reset()
    layers, counter = [nn.SAGEConv(6, 6), nn.GATConv(6, 4)], CompileCounterWithBackend("aot_eager")
    model = lambda x, blocks: layers[1](layers[0](x, blocks[0]), blocks[1])  # noqa: E731
    compiled = torch.compile(model, backend=counter, fullgraph=True)
    g, x = grt.Graph(*random_index(900, 900, 9000), 900), torch.randn(900, 6)
    for batch in NeighborLoader(g, range(620), [5, 5], 32, features=x):
        assert_close(compiled(batch.features, batch.blocks), model(batch.features, batch.blocks))
    assert counter.frame_count <= 2


def test_an_edge_index_that_changes_is_read_again():
    layer, index, x = nn.GCNConv(6, 4), random_index(), torch.randn(30, 6)
    with torch.inference_mode():
        layer(x, index)
    layer(x, index).sum().backward()
    index.numpy()[1] = 3
    assert_close(layer(x, index), layer(x, index.clone()))


@pytest.mark.parametrize("as_graph", [False, True], ids=["edge_index", "Graph"])
@pytest.mark.parametrize("name", OPTIONS)
def test_layers_compile_twice_at_most(name, as_graph):
    torch._dynamo.reset()
    options = {"edge_dim": 3} if name in ("GATv2Conv", "GINEConv") else {}
    layer, counter = make(nn, name, options).double(), CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(layer, backend=counter, fullgraph=True)
    for step in range(5):
        nodes = 30 + 2 * step, 30 + 2 * step if name == "GCNConv" or not as_graph else 12 + step
        index, x = random_index(*nodes, 150 + 30 * step), features(nodes[0])
        given = (
            grt.Graph(*index, nodes) if as_graph else index,
            *per_edge(name, options, index.size(1)),
        )
        assert_same(
            (layer, layer), (compiled(x, *given), layer(x, *given)), [x], retain_graph=False
        )
    assert counter.frame_count <= 2


@pytest.mark.parametrize("name", ["global_add_pool", "global_mean_pool", "global_max_pool"])
def test_pooling(name):
    ours, theirs, x = getattr(nn, name), getattr(pyg, name), features(6)
    ids, parts = (
        torch.tensor([0, 0, 2, 2, 2, 2]),
        grt.batch(grt.Graph([], [], n) for n in (2, 0, 4)),
    )
    for given, same in [((ids.flip(0),),) * 2, ((ids, 5),) * 2, ((None,),) * 2, ((parts,), (ids,))]:
        assert_same([torch.nn.Identity()] * 2, (ours(x, *given), theirs(x, *same)), [x])


X, INDEX = torch.ones(3, 6), torch.tensor([[0, 1], [1, 2]])


@pytest.mark.parametrize(
    ("name", "options", "args", "error", "message"),
    [
        ("SAGEConv", {"aggr": "lstm"}, (), ValueError, "aggr='lstm' is not supported"),
        ("SAGEConv", {"node_dim": 1}, (), ValueError, "node_dim=1 is not supported"),
        ("GINConv", {"heads": 2}, (), TypeError, "no option 'heads'"),
        ("GATConv", {"fill_value": "mul"}, (), ValueError, "fill_value='mul' is not supported"),
        ("GATConv", {"dropout": 2}, (), ValueError, "dropout must be between 0 and 1"),
        (
            "GCNConv",
            {},
            (X, grt.Graph([0], [0], (3, 1))),
            ValueError,
            "a block or a bipartite graph",
        ),
        (
            "GCNConv",
            {},
            (X, INDEX, torch.ones(3)),
            ValueError,
            "edge_weight must have a row for each of 2",
        ),
        ("GCNConv", {}, (X[None], INDEX), ValueError, r"x must have shape \(nodes, channels\)"),
        ("GCNConv", {}, (X, torch.eye(3).to_sparse()), TypeError, "from_torch_sparse"),
        ("SAGEConv", {}, (X, torch.zeros(3, 2).long()), ValueError, r"shape \(2, edges\)"),
        ("SAGEConv", {}, (X, grt.Graph([0], [4])), ValueError, "each of 5 sources, got 3"),
        (
            "GATv2Conv",
            {},
            (X, INDEX, torch.ones(2, 3)),
            ValueError,
            "needs a layer made with edge_dim",
        ),
        ("SAGEConv", {}, (X, grt.Graph([0], [2]), (3, 2)), ValueError, "size must be that of"),
        ("RGCNConv", {}, (X, INDEX), TypeError, "edge_type must be a tensor"),
        ("RGCNConv", {}, (X, INDEX, torch.tensor([0, 5])), IndexError, r"an id in \[0, 5\)"),
    ],
)
def test_bad_input_names_its_cause(name, options, args, error, message):
    with pytest.raises(error, match=f"{name}: .*{message}"):
        make(nn, name, options)(*args)


@pytest.mark.parametrize(("name", "options"), LAYERS)
def test_one_seed_gives_pygs_weights_and_repr(name, options):
    layers = []
    for module in (nn, pyg):
        torch.manual_seed(3)
        layers.append(make(module, name, options))
    assert_close(*(dict(layer.state_dict()) for layer in layers))
    for layer in layers:
        torch.manual_seed(4)
        layer.reset_parameters()
    assert_close(*(dict(layer.state_dict()) for layer in layers))
    assert repr(layers[0]) == repr(layers[1])


@pytest.mark.parametrize(("name", "options"), [p for p in LAYERS if p.values[0] != "RGCNConv"])
def test_messages_may_flow_against_the_edges(name, options):
    ours, theirs = twins(name, options | {"flow": "target_to_source"})
    index, x = random_index(), features(30)
    extra = per_edge(name, options, index.size(1))
    later = twins(name, options)[0]
    later.flow = "target_to_source"
    for layer, graph in [(ours, index), (later, grt.Graph(*index, 30))]:
        outs = layer(x, graph, *extra), theirs(x, index, *extra)
        assert_same((layer, theirs), outs, [x, *extra])


def test_relations_may_flow_against_the_edges():
    ours, theirs = twins("RGCNConv", {"flow": "target_to_source"})
    index, x = random_index(), features(30)
    types = torch.randint(4, (index.size(1),))
    assert_close(ours(x, index, types), theirs(x, index, types))
    ours.flow = "sideways"
    with pytest.raises(ValueError, match="flow must be"):
        ours(x, index, types)


@pytest.mark.parametrize("name", ["GCNConv", "SAGEConv", "GATConv", "GATv2Conv"])
@pytest.mark.parametrize("how", ["forward", "global hook"])
def test_an_adapted_linear_map_is_called(name, how):
    layers, index, x = twins(name, {}), random_index(), features(30)
    maps = [m for layer in layers for m in layer.modules() if "Linear" in type(m).__name__]
    for module in maps * (how == "forward"):
        module.forward = lambda x, plain=module.forward: plain(x).tanh()
    hook = torch.nn.modules.module.register_module_forward_hook
    with contextlib.ExitStack() as stack:
        if how == "global hook":
            stack.enter_context(hook(lambda m, _, out: out.tanh() if m in maps else None))
        assert_close(*(layer(x, index) for layer in layers))


def test_two_sets_of_one_size_need_two_tensors_and_have_no_loops():
    g, x = grt.Graph([0, 1], [1, 1], 2, bipartite=True), torch.ones(2, 3)
    with pytest.raises(ValueError, match="x must be a pair"):
        nn.SAGEConv(3, 3)(x, g)
    with pytest.raises(ValueError, match="add_self_loops=False"):
        nn.GATConv(3, 3)((x, x), g)


def test_a_cached_graph_follows_a_change_of_flow():
    layers, index, x = twins("GCNConv", {"cached": True}), random_index(), features(30)
    for flow in ("source_to_target", "target_to_source", "source_to_target"):
        layers[0].flow = layers[1].flow = flow
        assert_close(*(layer(x, index) for layer in layers))


@pytest.mark.parametrize("name", ["GCNConv", "GATv2Conv"])
def test_sparse_features_give_what_dense_ones_do(name):
    layer, index = twins(name, {})[0], random_index()
    x = (features(30) * (torch.rand(30, 6) < 0.3)).detach()
    assert_same((layer, layer), (layer(x.to_sparse(), index), layer(x, index)), [])
