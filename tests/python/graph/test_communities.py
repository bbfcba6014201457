"""Modularity against NetworkX, and what Leiden and Louvain promise."""

import networkx as nx
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import graphrt as grt
import support
from backends import threads
from twins import pairs

METHODS = pytest.mark.parametrize("method", [grt.leiden, grt.louvain])
resolutions = st.sampled_from([1, 0, 0.3, 4])


def undirected(twin):
    both = nx.empty_graph(twin, nx.MultiGraph)
    both.add_edges_from(twin.edges(data=True))
    return both


def sets_of(labels):
    labels = np.asarray(labels)
    return [set(np.flatnonzero(labels == label).tolist()) for label in np.unique(labels)]


def planted(groups, size, degree, mixing):
    rng, nodes = np.random.default_rng(0), groups * size
    src = rng.integers(0, nodes, nodes * degree)
    near = src // size * size + rng.integers(0, size, len(src))
    dst = np.where(rng.random(len(src)) < mixing, rng.integers(0, nodes, len(src)), near)
    return grt.Graph(src, dst, nodes), np.arange(nodes) // size


@given(pairs(), support.rngs, st.booleans(), resolutions)
def test_modularity(pair, rng, weighted, resolution):
    g, twin, w = pair
    labels = rng.choice([-5, 0, 3, 2**40], g.num_nodes)
    weight = "weight" if weighted else None
    expected = twin.size(weight) and nx.community.modularity(
        undirected(twin), sets_of(labels), weight, resolution
    )
    found = grt.modularity(g, labels, w if weighted else None, resolution=resolution)
    assert found == pytest.approx(expected, abs=1e-12)


@METHODS
@given(pairs(), st.integers(0, 2**64 - 1), resolutions)
def test_labels_are_ranks_and_no_two_communities_should_merge(method, pair, seed, resolution):
    g, twin, w = pair
    labels = method(g, w, resolution=resolution, seed=seed)
    found = sets_of(labels)
    assert labels.max() == len(found) - 1
    assert found == sorted(found, key=lambda members: (-len(members), min(members)))
    score = grt.modularity(g, labels, w, resolution=resolution)
    assert score >= grt.modularity(g, range(g.num_nodes), w, resolution=resolution) - 1e-12
    if method is grt.leiden:
        heavy = nx.empty_graph(twin)
        heavy.add_edges_from((u, v) for u, v, x in twin.edges(data="weight") if x > 0)
        assert all(nx.is_connected(heavy.subgraph(members)) for members in found)
        for a, b in {(labels[u], labels[v]) for u, v in heavy.edges}:
            merged = np.where(labels == a, b, labels)
            assert grt.modularity(g, merged, w, resolution=resolution) <= score + 1e-4


@METHODS
@given(pairs(), support.rngs)
def test_direction_order_and_the_unit_of_weight_do_not_matter(method, pair, rng):
    g, _, w = pair
    w = np.round(w * 8)
    (src, dst), order = map(np.asarray, g.edges()), rng.permutation(g.num_edges)
    both = grt.Graph(np.append(src, dst), np.append(dst, src), g.num_nodes)
    expected = method(g, w)
    assert_array_equal(method(both, np.tile(w, 2)), expected)
    assert_array_equal(method(grt.Graph(dst[order], src[order], g.num_nodes), w[order]), expected)
    for unit in (2.0**1015, 2.0**-1060):
        assert_array_equal(method(g, w * unit), expected)
    assert_array_equal(method(both), method(g, np.ones(g.num_edges)))


@METHODS
def test_the_karate_clubs_best_split_is_found(method):
    g = grt.Graph(*np.transpose(nx.karate_club_graph().edges))
    scores = [grt.modularity(g, method(g, seed=seed)) for seed in range(20)]
    assert max(scores) == pytest.approx(0.4197896, abs=1e-7)  # Brandes and others, 2008.
    assert min(scores) > 0.39


@METHODS
def test_planted_communities_are_found_at_any_thread_count(method):
    g, truth = planted(100, 600, 10, 0.3)
    w = np.random.default_rng(1).uniform(1, 2, g.num_edges)
    found = []
    for count in (1, 2, 5):
        with threads(count):
            found.append(method(g, w, seed=3))
    assert_array_equal(found[0], found[1])
    assert_array_equal(found[0], found[2])
    assert grt.modularity(g, found[0], w) > 0.995 * grt.modularity(g, truth, w)


def test_leidens_communities_are_connected_where_there_is_no_structure():
    g, _ = planted(1, 30_000, 2, 0)
    labels, (src, dst) = np.asarray(grt.leiden(g)), map(np.asarray, g.edges())
    inside = labels[src] == labels[dst]
    links = scipy.sparse.coo_array((inside[inside], (src[inside], dst[inside])), (30_000, 30_000))
    assert scipy.sparse.csgraph.connected_components(links, False)[0] == labels.max() + 1
    assert not np.array_equal(grt.leiden(g, seed=1), labels)


@METHODS
def test_resolution_runs_from_components_to_single_nodes(method):
    g = grt.Graph(*np.transpose(nx.ring_of_cliques(6, 5).edges), 31)
    counts = [len(sets_of(method(g, resolution=r))) for r in (0, 1, 1e300)]
    assert counts == [2, 7, 31]


@METHODS
def test_graphs_with_no_weight(method):
    assert method(grt.Graph([], [], 0)).tolist() == []
    assert method(grt.Graph([0, 1], [1, 2]), [0, 0]).tolist() == [0, 1, 2]


@METHODS
def test_ctrl_c_stops_them(method):
    code = f"""
        import signal, numpy as np, graphrt as grt
        g = grt.Graph(*np.random.default_rng(0).integers(0, 1_000_000, (2, 4_000_000)))
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        try:
            print(grt.{method.__name__}(g).shape, end="")
        except KeyboardInterrupt:
            print(grt.leiden(grt.Graph([0], [1])).tolist())
    """
    assert support.run_python(code) == "[0, 0]"


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda g: grt.leiden(g, resolution=-1), ValueError, "resolution must be finite and not"),
        (lambda g: grt.louvain(g, resolution=np.nan), ValueError, "resolution"),
        (lambda g: grt.leiden(g, [1, np.inf]), ValueError, r"weights\[1\] is inf"),
        (lambda g: grt.leiden(g, seed=None), TypeError, "seed must be an int"),
        (lambda g: grt.modularity(g, [0, 0]), ValueError, "each of 3 nodes, got 2"),
        (lambda g: grt.modularity(g, np.zeros(3)), TypeError, "labels"),
        (lambda g: grt.modularity(g, [0, 0, 0], [1, -1]), ValueError, r"weights\[1\] is -1"),
    ],
)
def test_bad_input_names_its_cause(call, error, message):
    with pytest.raises(error, match=message):
        call(grt.Graph([0, 1], [1, 2]))
