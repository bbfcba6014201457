"""HeteroGraph's structure, against plain arrays."""

import copy
import io
import pickle

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

import graphrt as grt
from typed import COUNTS, EMPTY, FOLLOWS, RATED_BY, RATES, TAGS, as_lists, typed_graph


def test_each_type_numbers_its_own_nodes():
    hg = grt.HeteroGraph(
        {RATES: ([0, 2], [2, 1]), FOLLOWS: ([0], [4]), TAGS: torch.tensor([[0], [0]])}
    )
    assert hg.num_nodes == {"user": 5, "film": 3, "tag": 1}
    assert (hg.node_types, hg.edge_types) == (["user", "film", "tag"], [RATES, FOLLOWS, TAGS])
    assert as_lists(hg[RATES]) == as_lists(hg["rates"]) == (5, 3, True, [[0, 2], [2, 1]])
    assert as_lists(hg["user", "follows", "user"]) == (5, 5, False, [[0], [4]])
    assert ("rates" in hg, RATES in hg, "user" in hg) == (True, True, False)


def test_a_relation_between_equal_counts_is_bipartite_however_it_is_given():
    for given in ([0], [2]), grt.Graph([0], [2]), grt.Graph([0], [2], (3, 3), bipartite=True):
        hg = grt.HeteroGraph({RATES: given, FOLLOWS: given}, {"user": 3, "film": 3})
        assert (hg[RATES].bipartite, hg[FOLLOWS].bipartite) == (True, False)


@pytest.mark.parametrize(
    ("edges", "counts", "error", "words"),
    [
        ({RATES: ([0], [3])}, {"film": 3}, IndexError, "dst.*3.*'rates'"),
        ({RATES: ([0], [0])}, {"film": 0}, IndexError, "'rates'"),
        ({RATES: ([0, 1], [3])}, None, ValueError, "one length.*'rates'"),
        ({RATES: ([0.5], [3])}, None, TypeError, "'rates'"),
        ({RATES: grt.Graph([0], [1])}, {"user": 3}, ValueError, "3 nodes of type 'user'.*has 2"),
        ({"rates": ([0], [1])}, None, TypeError, "three strs"),
        ({RATES: [0, 1, 2]}, None, TypeError, r"\(src, dst\)"),
        ({RATES: ([0], [1])}, {"user": -1}, ValueError, r"num_nodes\['user'\]"),
        ({RATES: ([0], [1])}, 3, TypeError, "num_nodes must be a dict"),
    ],
)
def test_bad_edges_are_named(edges, counts, error, words):
    with pytest.raises(error, match=words):
        grt.HeteroGraph(edges, counts)


def test_an_unknown_or_unclear_relation_is_named():
    hg = grt.HeteroGraph({RATES: ([], []), ("user", "rates", "tag"): ([], [])})
    with pytest.raises(KeyError, match=r"no relation 'likes'; the graph has .'user', 'rates'"):
        hg["likes"]
    with pytest.raises(ValueError, match="'rates' may be any of"):
        hg["rates"]
    with pytest.raises(ValueError, match="nodes: there is no node type 'User'"):
        hg.subgraph({"User": [0]})


def test_add_reverse_keeps_the_edge_ids_and_adds_nothing_twice():
    hg, edges = typed_graph()
    both = hg.add_reverse()
    assert both.edge_types[5:] == [
        ("user", "rev_follows", "user"),
        ("film", "rev_marks", "tag"),
        ("film", "rev_hates", "user"),
    ]
    assert_array_equal(both["rev_marks"].edge_index(), edges[TAGS][::-1])
    assert both["rev_hates"].bipartite
    assert both.add_reverse().edge_types == both.edge_types
    assert hg.add_reverse("marks").edge_types[5:] == [("film", "rev_marks", "tag")]


def test_subgraphs(device):
    hg, edges = typed_graph()
    kept = {
        "user": np.array([7, 0, 3, 5, 1]),
        "film": np.array([2, 1, 8, 0, 4]),
        "alone": np.array([1]),
    }
    hg = hg.to(device.device)
    part, edge_ids = hg.subgraph({kind: device.put(ids) for kind, ids in kept.items()})
    assert part.num_nodes == {"user": 5, "film": 5, "tag": 5, "alone": 1}
    kept["tag"] = np.arange(5)
    for key, (src, dst) in edges.items():
        ids, (new_src, new_dst) = (
            np.array(edge_ids[key].tolist(), int),
            device.get(part[key].edges()),
        )
        inside = np.isin(src, kept[key[0]]) & np.isin(dst, kept[key[2]])
        assert_array_equal(np.sort(ids), np.flatnonzero(inside))
        assert_array_equal([kept[key[0]][new_src], kept[key[2]][new_dst]], edges[key][:, ids])
        assert part[key].bipartite == (key != FOLLOWS)

    part, edge_ids = hg.edge_subgraph({"rates": [5, 2]})
    assert part[RATES].edge_index().tolist() == edges[RATES][:, [5, 2]].tolist()
    assert (part.num_edges[TAGS], part.num_nodes) == (9, COUNTS)
    assert part[RATED_BY].edge_index().tolist() == edges[RATED_BY][:, [5, 2]].tolist()
    assert hg.edge_type_subgraph(RATES).edge_types == [RATES]
    assert hg.node_type_subgraph(["user", "film"]).edge_types == [RATES, FOLLOWS, EMPTY, RATED_BY]
    assert hg.edge_type_subgraph(["marks"]).num_nodes == {"film": 12, "tag": 5}


def test_to_one_type_and_back(device):
    hg, edges = typed_graph()
    g, node_type, edge_type = hg.to(device.device).to_homogeneous()
    starts = {"user": 0, "film": 12, "tag": 24}
    expected = np.hstack(
        [ends + np.array([[starts[key[0]]], [starts[key[2]]]]) for key, ends in edges.items()]
    )
    assert (g.num_nodes, g.edge_index().tolist()) == (31, expected.tolist())
    assert node_type.tolist() == np.repeat(range(4), list(COUNTS.values())).tolist()

    order = np.random.default_rng(0).permutation(31)
    mixed = g.permute(device.put(order)), device.put(device.get(node_type)[order])
    back, nodes, edge_ids = grt.HeteroGraph.from_homogeneous(*mixed, edge_type, hg.node_types, hg)
    assert back.num_nodes == COUNTS
    for key, graph in back.items():
        ends = zip(key[::2], device.get(graph.edges()), strict=True)
        old = [order[device.get(nodes[kind])][ids] for kind, ids in ends]
        assert_array_equal(old, expected[:, device.get(edge_ids[key])])


def test_an_edge_must_join_the_types_of_its_relation():
    given = grt.Graph([0, 1], [1, 0]), [0, 1]
    with pytest.raises(ValueError, match=r"edge 1 is of the relation .* end 1 is no 'user'"):
        grt.HeteroGraph.from_homogeneous(*given, [0, 0], ["user", "film"], [RATES])
    with pytest.raises(IndexError, match=r"edge_type\[1\] is 1, and there are 1 types"):
        grt.HeteroGraph.from_homogeneous(*given, [0, 1], ["user", "film"], [RATES])


def test_batching_goes_type_by_type(device):
    parts = [typed_graph(0)[0], grt.HeteroGraph({RATES: ([0, 2], [1, 0])}), typed_graph(1)[0]]
    batch = grt.batch(part.to(device.device) for part in parts)
    assert (batch.num_graphs, batch.node_offsets["user"].tolist()) == (3, [0, 12, 15, 27])
    assert batch.graph_ids["tag"].tolist() == [0] * 5 + [2] * 5
    assert batch.graph[RATES].edge_index()[:, 70:72].tolist() == [[12, 14], [13, 12]]
    first, second, third = grt.unbatch(batch.to("cpu"))
    assert as_lists([first, third]) == as_lists(parts[::2])
    assert (as_lists(second[RATES]), second.num_edges[TAGS]) == (as_lists(parts[1][RATES]), 0)


def test_graphs_and_samples_survive_pickles_and_checkpoints():
    hg = typed_graph()[0]
    given = hg, {"user": torch.tensor([1, 1])}, [2]
    made = [
        hg,
        *grt.sample_blocks(*given, seed=0, disjoint=True),
        grt.sample_subgraph(*given, seed=0, disjoint=True),
    ]
    torch.save(made, file := io.BytesIO())
    file.seek(0)
    for again in pickle.loads(pickle.dumps(made)), torch.load(file), copy.deepcopy(made):
        assert as_lists(again) == as_lists(made)
    assert made[1]._replace(edge_ids=None).src_seeds is made[1].src_seeds
