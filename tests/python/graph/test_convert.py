"""Graphs to and from other libraries, and other processes."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import networkx as nx
import numpy as np
import pytest
import scipy.sparse
import torch
from hypothesis import given
from numpy.testing import assert_array_equal

import graphrt as grt
import support

pytestmark = pytest.mark.filterwarnings("ignore:Sparse CS. tensor support")


def dense(edges, w):
    out = np.zeros(edges[2:])
    np.add.at(out, edges[:2], w)
    return out


def assert_same(g, edges):
    assert_array_equal(g.edge_index(), edges[:2])
    assert (g.num_src, g.num_dst) == edges[2:]


@given(support.graphs())
def test_round_trips_keep_every_edge_in_order(edges):
    g = grt.Graph(*edges[:2], edges[2:])
    assert_same(grt.Graph.from_scipy(g.to_scipy()), edges)
    assert_same(grt.Graph.from_torch_sparse(g.to_torch_sparse()), edges)
    assert_same(pickle.loads(pickle.dumps(g)), edges)
    for index in (g.edge_index(), torch.from_dlpack(g.edge_index()), g.edge_index().tolist()):
        assert_same(grt.Graph.from_edge_index(index, edges[2:]), edges)


@given(support.graphs())
def test_matrices_hold_the_weights(edges):
    g, w = grt.Graph(*edges[:2], edges[2:]), np.arange(len(edges.src), dtype=float)
    assert_array_equal(g.to_scipy(w, format="csr").toarray(), dense(edges, w))
    for layout in (torch.sparse_coo, torch.sparse_csr, torch.sparse_csc):
        m = g.to_torch_sparse(w, layout=layout)
        assert m.layout == layout
        assert_array_equal(m.to_dense(), dense(edges, w))
        values = m._values() if layout == torch.sparse_coo else m.values()
        assert_array_equal(
            grt.Graph.from_torch_sparse(m).to_scipy(values).toarray(), dense(edges, w)
        )


@pytest.mark.parametrize("layout", ["coo", "csr", "csc", "lil"])
def test_from_scipy_runs_from_rows_to_columns(layout):
    m, x = scipy.sparse.random_array((5, 7), density=0.4, format=layout, rng=0), np.arange(5.0)
    np.testing.assert_allclose(grt.spmm(grt.Graph.from_scipy(m), x, m.tocoo().data), m.T @ x)


@pytest.mark.parametrize("kind", ["Graph", "DiGraph", "MultiGraph", "MultiDiGraph"])
def test_from_networkx_matches_its_adjacency_matrix(kind):
    source = getattr(nx, kind)([("b", "a"), ("b", "a"), ("a", "a"), ("a", "c")])
    source.add_node("alone")
    out = grt.spmm(grt.Graph.from_networkx(source), np.eye(4))
    assert_array_equal(out, nx.to_numpy_array(source).T)


def test_to_networkx_keys_edges_by_id():
    made = grt.Graph([1, 0, 1], [2, 0, 2], 4).to_networkx([0.5, 1, 2])
    assert list(made) == [0, 1, 2, 3]
    assert sorted(made.edges(keys=True, data="weight")) == [
        (0, 0, 1, 1),
        (1, 2, 0, 0.5),
        (1, 2, 2, 2),
    ]
    assert list(grt.Graph([1], [0], (2, 3)).to_networkx().edges) == [(1, 2, 0)]


def test_subgraphs_match_networkx():
    source = nx.gnm_random_graph(80, 200, seed=0, directed=True)
    g, edge_ids, nodes = grt.Graph.from_networkx(source).k_hop_subgraph([7], 3, direction="out")
    ego = nx.ego_graph(source, 7, 3)
    assert set(nodes) == set(ego)
    assert sorted(map(tuple, nodes[g.edge_index()].T)) == sorted(ego.edges)
    assert {list(source.edges)[e] for e in edge_ids} == set(ego.edges)
    both = grt.Graph.from_networkx(source).to_undirected()[0]
    assert set(both.to_networkx().edges()) == set(source.to_undirected().to_directed().edges)


@pytest.mark.parametrize(
    ("call", "argument", "error", "message"),
    [
        (grt.Graph.from_edge_index, np.zeros((3, 2), int), ValueError, r"got \(3, 2\)"),
        (grt.Graph.from_edge_index, np.zeros(2, int), ValueError, r"got \(2,\)"),
        (grt.Graph.from_edge_index, np.zeros((), int), ValueError, r"got \(\)"),
        (grt.Graph.from_torch_sparse, torch.eye(2), TypeError, "got torch.strided"),
        (grt.Graph.from_torch_sparse, torch.ones(2).to_sparse(), ValueError, "two sparse axes"),
        (grt.Graph([0], [1]).to_scipy, np.ones(2), ValueError, r"w must have shape \(1,\)"),
        (grt.Graph([0], [1]).to_torch_sparse, [1, 2], ValueError, r"w must have shape \(1,\)"),
    ],
)
def test_bad_input_names_its_cause(call, argument, error, message):
    with pytest.raises(error, match=f"{call.__name__}: .*{message}"):
        call(argument)


@given(support.graphs())
def test_a_shared_graph_is_the_same_graph(device, edges):
    g = grt.Graph(*edges[:2], edges[2:])
    shared = g.to(device.device).to_shared()
    opened = grt.Graph.open_shared(shared.shared_name)
    assert_same(opened, edges)
    for ours, theirs in zip(
        opened.to_csr() + opened.to_csc(), g.to_csr() + g.to_csc(), strict=True
    ):
        assert_array_equal(ours, theirs)
    assert g.shared_name is shared.reverse().shared_name is None


def describe(g):
    return g.shared_name, grt.sample_blocks(g, [5, 6], [3, 3], seed=1)[0].edge_ids.tolist()


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_workers_get_a_shared_graph_by_name_and_any_other_by_value(method):
    g = grt.Graph(*support.random_edges(np.random.default_rng(0), 500, 500, 200_000)[:3])
    shared = g.to_shared()
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert list(pool.map(describe, [shared, g], timeout=100)) == [describe(shared), describe(g)]
    name, stored = shared.shared_name, pickle.dumps(shared)
    del shared
    assert describe(pickle.loads(stored)) == describe(g)
    with pytest.raises(FileNotFoundError):
        grt.Graph.open_shared(name)


def test_a_damaged_shared_graph_is_refused_or_harmless():
    shared = grt.Graph([2, 0, 1, 1], [1, 1, 0, 2]).to_shared()
    words, refused = grt.open_shared(shared.shared_name).numpy().view(np.int32), 0
    for at in range(len(words)):
        for wrong in (-1, 3, 2**31 - 1):
            right, words[at] = words[at], wrong
            try:
                g = grt.Graph.open_shared(shared.shared_name)
                assert grt.spmm(g, np.ones(3), np.ones(4)).sum() == 4
            except ValueError:
                refused += 1
            words[at] = right
    assert refused > 100
    array = grt.shared_zeros(3)
    with pytest.raises(ValueError, match="does not hold a whole graph"):
        grt.Graph.open_shared(array.shared_name)
