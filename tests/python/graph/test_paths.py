"""Several sources, parents, weighted centralities and spanning forests, against NetworkX."""

import networkx as nx
import numpy as np
import pytest
import scipy.sparse.csgraph
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import graphrt as grt
import support
from backends import threads
from twins import by_node, pairs


@given(pairs(), support.rngs, st.integers(1, 5))
def test_bfs_from_the_nearest_source(pair, rng, count):
    g, twin, _ = pair
    sources = rng.integers(0, g.num_nodes, count).tolist()
    expected = {v: d for d, layer in enumerate(nx.bfs_layers(twin, set(sources))) for v in layer}
    hops, parents = grt.bfs(g, sources, return_parents=True)
    assert hops.tolist() == by_node(expected, twin, -1)
    lowest = {
        v: min((u for u in twin.pred[v] if expected.get(u) == d - 1), default=v)
        for v, d in expected.items()
    }
    assert parents.tolist() == by_node(lowest, twin, -1)


@given(pairs(), support.rngs, st.integers(0, 3), st.booleans())
def test_parents_of_sssp_form_a_tree_of_shortest_paths(pair, rng, count, ties):
    g, _, w = pair
    w = np.floor(w) if ties else w
    twin = g.to_networkx(w)
    sources = rng.integers(0, g.num_nodes, count).tolist() or [0]
    expected = nx.multi_source_dijkstra_path_length(twin, sources)
    distances, parents = grt.sssp(g, sources if count else 0, w, return_parents=True)
    assert distances.tolist() == by_node(expected, twin, np.inf)
    edges = zip(*(ids.tolist() for ids in g.edges()), w, strict=True)
    tight = [(u, v) for u, v, x in edges if u in expected and expected[u] + x == expected[v]]
    for v, parent in enumerate(parents.tolist()):
        if v in sources or v not in expected:
            assert parent == (v if v in sources else -1)
            continue
        assert (parent, v) in tight
        assert parent == min(
            (a for a, b in tight if b == v and expected[a] < expected[v]), default=parent
        )
    assert nx.is_directed_acyclic_graph(nx.DiGraph((p, v) for v, p in enumerate(parents) if p != v))


def test_no_sources_reach_nothing():
    g = grt.Graph([0], [1])
    assert grt.bfs(g, []).tolist() == [-1, -1]
    assert_array_equal(grt.sssp(g, [], [1], return_parents=True), [[np.inf] * 2, [-1] * 2])


@given(pairs(), st.booleans())
def test_weighted_betweenness(pair, ties):
    g, _, w = pair
    w = np.floor(w) + 1 if ties else w + 0.01
    twin = g.to_networkx(w)
    expected = nx.betweenness_centrality(twin, normalized=False, weight="weight")
    assert_allclose(grt.betweenness(g, None, w), by_node(expected, twin), atol=1e-9)


@given(pairs(), st.booleans())
def test_closeness(pair, weighted):
    g, twin, w = pair
    expected = nx.closeness_centrality(twin, distance="weight" if weighted else None)
    assert_allclose(grt.closeness(g, w if weighted else None), by_node(expected, twin), rtol=1e-12)


@pytest.mark.parametrize("edges", [400, 1500, 20_000])
@pytest.mark.parametrize("kind", ["ties and zeros", "wide", "some closed"])
def test_weighted_closeness_of_many_nodes_matches_scipy(edges, kind):
    rng, nodes = np.random.default_rng(edges), 603
    g = grt.Graph(*(nodes * rng.random((2, edges)) ** 3).astype(int), nodes).coalesce()[0]
    w = {
        "ties and zeros": rng.integers(0, 4, g.num_edges).astype(float),
        "wide": rng.lognormal(0, 4, g.num_edges),
        "some closed": rng.choice([1, 1.5, np.inf], g.num_edges),
    }[kind]
    distances = scipy.sparse.csgraph.dijkstra(g.to_scipy(w, format="csr"))
    reach = np.isfinite(distances)
    others, totals = reach.sum(0) - 1, distances.sum(0, where=reach)
    expected = np.divide(others**2 / (nodes - 1), totals, np.zeros(nodes), where=totals > 0)
    assert_allclose(grt.closeness(g, w), expected, rtol=1e-12)


@pytest.mark.parametrize("run", [grt.closeness, lambda g, w: grt.betweenness(g, None, w)])
def test_an_infinite_weight_closes_its_edge(run):
    closed = run(grt.Graph([0, 1, 2], [1, 2, 3]), [1, 2, np.inf])
    assert_array_equal(closed, run(grt.Graph([0, 1], [1, 2], 4), [1, 2]))


@given(pairs(), st.booleans())
def test_minimum_spanning_forest(pair, ties):
    g, _, w = pair
    w = np.floor(w) if ties else w
    (src, dst), trees, expected = (ids.tolist() for ids in g.edges()), nx.utils.UnionFind(), []
    for edge in np.argsort(w, kind="stable"):
        if trees[src[edge]] != trees[dst[edge]]:
            trees.union(src[edge], dst[edge])
            expected.append(edge)
    assert grt.minimum_spanning_forest(g, np.where(w == 0, -0.0, w)).tolist() == sorted(expected)


def test_a_large_forest_matches_scipy():
    rng = np.random.default_rng(0)
    g = grt.Graph(*rng.integers(0, 20_000, (2, 300_000))).coalesce()[0]
    w = rng.permutation(g.num_edges) + 1.0
    expected = scipy.sparse.csgraph.minimum_spanning_tree(g.to_scipy(w, format="csr"))
    assert_array_equal(np.sort(w[grt.minimum_spanning_forest(g, w)]), np.sort(expected.data))


def test_results_do_not_depend_on_the_threads():
    rng = np.random.default_rng(0)
    g = grt.Graph(*rng.integers(0, 700, (2, 40_000)))
    w = rng.integers(1, 4, g.num_edges)
    found = []
    for count in (1, 3):
        with threads(count):
            scores = grt.closeness(g), grt.closeness(g, w), grt.betweenness(g, None, w)
            found.append([*scores, *grt.sssp(g, [1, 2], w - 1, return_parents=True)])
    assert_array_equal(*found)


def test_closeness_on_a_long_path():
    ids = np.arange(3000)
    expected = [0, *(2 / (v + 1) * v / 2999 for v in ids[1:])]
    assert_allclose(grt.closeness(grt.Graph(ids[:-1], ids[1:])), expected, rtol=1e-12)


WEIGHTED = {
    "sssp": lambda g, w: grt.sssp(g, [0], w),
    "closeness": grt.closeness,
    "betweenness": lambda g, w: grt.betweenness(g, weights=w),
    "minimum_spanning_forest": grt.minimum_spanning_forest,
    "leiden": grt.leiden,
    "louvain": grt.louvain,
}


@pytest.mark.parametrize("name", WEIGHTED)
def test_weights_are_checked_and_set_the_type(name):
    g, run = grt.Graph([0, 1], [1, 2]), WEIGHTED[name]
    for bad in (-1, np.nan, -np.nan, -np.inf):
        with pytest.raises(ValueError, match=rf"{name}: weights must be .* weights\[1\] is"):
            run(g, [1, bad])
    with pytest.raises(ValueError, match="one number for each of 2 edges"):
        run(g, [1])
    assert isinstance(run(g, torch.ones(2, dtype=torch.bfloat16)), torch.Tensor)


def test_bad_sources_and_weights_of_zero():
    g = grt.Graph([0, 1], [1, 2])
    with pytest.raises(IndexError, match="sources"):
        grt.bfs(g, [0, 3])
    with pytest.raises(TypeError, match="sources"):
        grt.sssp(g, np.ones(1), [1, 1])
    with pytest.raises(ValueError, match=r"must be positive, but weights\[0\] is 0"):
        grt.betweenness(g, None, [0, 1])
