"""HeteroConv and HGTConv, against their twins in PyG."""

import copy

import pytest
import torch
from torch.testing import assert_close

import graphrt as grt
import graphrt.torch as gt
from graphrt.torch import nn
from typed import COUNTS, FOLLOWS, RATED_BY, RATES, TAGS, typed_graph
from with_pyg import assert_same, pyg

pytestmark = [
    pytest.mark.filterwarnings("ignore::Warning:torch"),
    pytest.mark.filterwarnings("ignore:There exist node types|HeteroConv. no relation leads"),
]

WIDTHS = {"user": 6, "film": 4, "tag": 3, "alone": 2}


def data():
    hg, edges = typed_graph()
    x = {
        kind: torch.randn(n, WIDTHS[kind], dtype=torch.float64, requires_grad=True)
        for kind, n in COUNTS.items()
    }
    return hg, {key: torch.from_numpy(ends) for key, ends in edges.items()}, x


def hetero_conv(module, aggr="sum"):
    convs = {
        RATES: module.GATConv((6, 4), 4, add_self_loops=False, edge_dim=2),
        TAGS: module.SAGEConv((3, 4), 4),
        FOLLOWS: module.SAGEConv(6, 4, ["mean", "sum"]),
        RATED_BY: module.SAGEConv((4, 6), 4),
        ("tag", "v1.0", "user"): module.SAGEConv((3, 6), 4),
    }
    return module.HeteroConv(convs, aggr)


def hgt_conv(module):
    return module.HGTConv(WIDTHS, 6, (list(COUNTS), typed_graph()[0].edge_types), heads=2)


def twins(make, *arguments):
    torch.manual_seed(0)
    ours, theirs = (make(module, *arguments).double() for module in (nn, pyg))
    for weight in theirs.parameters():
        torch.nn.init.normal_(weight, std=0.5)
    ours.load_state_dict(theirs.state_dict())
    return ours, theirs


def assert_same_by_type(layers, outs, x):
    assert outs[0].keys() == outs[1].keys() == {"user", "film"}
    for kind in outs[0]:
        assert_same(layers, [out[kind] for out in outs], x.values())


@pytest.mark.parametrize("aggr", ["sum", "mean", "max", "min", "cat", None])
def test_hetero_conv(aggr):
    (hg, index, x), layers = data(), twins(hetero_conv, aggr)
    extra = {"edge_attr_dict": {RATES: torch.randn(70, 2, dtype=torch.float64)}}
    for graph in index, hg, dict(hg):
        assert_same_by_type(layers, [layers[0](x, graph, **extra), layers[1](x, index, **extra)], x)


@pytest.mark.parametrize("left_out", [[], [FOLLOWS], [FOLLOWS, RATED_BY]])
def test_hgt_conv(left_out):
    (hg, index, x), layers = data(), twins(hgt_conv)
    index = {key: ends for key, ends in index.items() if key not in left_out}
    for graph in index, grt.HeteroGraph(index, hg.num_nodes):
        assert_same_by_type(layers, [layers[0](x, graph), layers[1](x, index)], x)


@pytest.mark.parametrize("make", [hetero_conv, hgt_conv])
def test_a_block_gives_the_whole_graphs_rows(make):
    (hg, _, x), layer = data(), make(nn).double()
    for seeds in {"user": [4, 1], "film": [3, 0, 11]}, {"user": [], "film": [2]}:
        (block,) = grt.sample_blocks(hg, seeds, [-1], seed=0)
        out = layer({kind: x[kind][ids] for kind, ids in block.src_nodes.items()}, block)
        assert_close(out, {kind: rows[seeds[kind]] for kind, rows in layer(x, hg).items()})


@pytest.mark.parametrize("make", [hetero_conv, hgt_conv])
def test_they_compile_whole(make):
    (hg, index, x), layer = data(), make(nn).double()
    (block,) = grt.sample_blocks(hg, {"user": [4, 1], "film": [3, 0]}, [3], seed=0)
    of_block = {kind: x[kind].detach()[ids] for kind, ids in block.src_nodes.items()}
    compiled = torch.compile(copy.deepcopy(layer), backend="aot_eager", fullgraph=True)
    for given in (x, index), (of_block, block):
        assert_close(compiled(*given), layer(*given))


@pytest.mark.parametrize("across", ["sum", "max"])
def test_spmm_across_relations_compiles_whole(across):
    def run(hg, x):
        return gt.spmm(hg, x, reduce=["mean", "min"], across=across)

    hg, x = data()[0], {kind: torch.randn(count, 3) for kind, count in COUNTS.items()}
    assert_close(torch.compile(run, backend="aot_eager", fullgraph=True)(hg, x), run(hg, x))


def test_hetero_conv_takes_a_relations_name_alone():
    (_, index, x), layer = data(), hetero_conv(nn).double()
    rows = torch.randn(70, 2, dtype=torch.float64)
    named = {key[1]: ends for key, ends in index.items()}
    assert_close(
        layer(x, named, edge_attr_dict={"rates": rows}),
        layer(x, index, edge_attr_dict={RATES: rows}),
    )


def test_a_seed_gives_pygs_hgt():
    torch.manual_seed(0)
    ours = hgt_conv(nn).state_dict()
    torch.manual_seed(0)
    assert_close(ours, hgt_conv(pyg).state_dict())


def test_hgt_takes_its_widths_from_the_first_call_and_starts_as_pygs():
    hg, index, x = data()
    ours = nn.HGTConv(-1, 64, hg, heads=2).double()
    theirs = pyg.HGTConv(-1, 64, (hg.node_types, hg.edge_types), heads=2).double()
    ours(x, hg), theirs(x, index)
    bounds = [
        {key: w.abs().max() for key, w in layer.state_dict().items()} for layer in (ours, theirs)
    ]
    assert_close(*bounds, rtol=0.2, atol=0)


def test_bad_arguments_are_named():
    hg, index, x = data()
    for call, words in [
        (lambda: nn.HeteroConv({RATES: nn.GATConv(2, 2)}), "add_self_loops=False"),
        (lambda: nn.HeteroConv({}, "stack"), "aggr must be"),
        (lambda: hetero_conv(nn)(x, index, edge_attr={}), "'_dict'"),
        (lambda: nn.HGTConv(4, 5, hg, heads=2), "heads must divide"),
        (lambda: hgt_conv(nn)(x, {("user", "likes", "film"): index[RATES]}), "'likes'"),
        (lambda: hgt_conv(nn)({"user": x["user"]}, index), "no features for 'film'"),
        (lambda: hgt_conv(nn).double()(x | {"tag": x["tag"][:4]}, hg), "'marks'.*5 nodes"),
        (lambda: nn.GINEConv(torch.nn.ReLU(), edge_dim=2), "in_features"),
        (
            lambda: nn.GINEConv(torch.nn.ReLU())(x["user"], index[FOLLOWS], torch.ones(30, 1)),
            "6 channels",
        ),
        (lambda: nn.SAGEConv(2, 2, ["mean", "median"]), "'median'"),
    ]:
        with pytest.raises(ValueError, match=words):
            call()
