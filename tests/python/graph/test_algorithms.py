"""Graph algorithms, against NetworkX, SciPy and published answers."""

import collections
import itertools
import re

import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse.csgraph
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import graphrt as grt
import support
from backends import threads
from twins import by_node, pairs


def simple(twin):
    plain = nx.Graph(twin)
    plain.remove_edges_from(list(nx.selfloop_edges(plain)))
    return plain


@given(pairs())
def test_bfs(pair):
    g, twin, _ = pair
    hops, parents = grt.bfs(g, 0, return_parents=True)
    assert (
        hops.tolist()
        == grt.bfs(g, 0).tolist()
        == by_node(nx.shortest_path_length(twin, 0), twin, -1)
    )
    lowest = {v: min(nearer, default=v) for v, nearer in nx.predecessor(twin, 0).items()}
    assert parents.tolist() == by_node(lowest, twin, -1)


@given(pairs(), support.rngs, st.sampled_from(["f8", "f4", "f2", "i8", "u2"]))
def test_sssp(pair, rng, dtype):
    g, twin, w = pair
    w = support.relaid(rng, w.astype(dtype))
    expected = nx.shortest_path_length(g.to_networkx(w.astype(float)), 0, weight="weight")
    assert_array_equal(
        grt.sssp(g, 0, w), np.array(by_node(expected, twin, np.inf), float), strict=True
    )


@given(pairs(), support.rngs, st.booleans(), st.booleans(), st.sampled_from([0.85, 0, 0.5]))
def test_pagerank(pair, rng, weighted, personal, damping):
    g, twin, w = pair
    landing = np.append(rng.integers(0, 3, g.num_nodes - 1), 1) if personal else None
    expected = nx.pagerank(
        twin,
        damping,
        dict(enumerate(landing)) if personal else None,
        1000,
        1e-14,
        weight="weight" if weighted else None,
    )
    options = {"damping": damping, "weights": w if weighted else None, "personalization": landing}
    assert_allclose(grt.pagerank(g, tol=1e-12, **options), by_node(expected, twin), atol=1e-10)


def test_pagerank_stops_at_the_first_step_under_tol():
    g = grt.Graph(*support.random_edges(np.random.default_rng(0), 50, 50, 120)[:3])
    steps = [np.asarray(grt.pagerank(g, iterations=count)) for count in range(40)]
    assert_array_equal(steps[0], np.full(50, 1 / 50))
    count = 1 + np.argmax(np.abs(np.diff(steps, axis=0)).sum(1) < 1e-4)
    assert_array_equal(grt.pagerank(g, tol=1e-4, max_iterations=count), steps[count])
    with pytest.raises(ValueError, match=f"did not converge in {count - 1} iterations"):
        grt.pagerank(g, tol=1e-4, max_iterations=count - 1)
    for scale in (1e308, 1e-320):
        assert_allclose(grt.pagerank(g, iterations=5, weights=np.full(120, scale)), steps[5])


@given(pairs(), st.booleans(), st.booleans())
def test_components(pair, strong, grouped):
    g, twin, _ = pair
    if grouped:
        g.to_csr(), g.to_csc()
    find = nx.strongly_connected_components if strong else nx.weakly_connected_components
    labels = {node: min(part) for part in find(twin) for node in part}
    assert grt.connected_components(g, strong=strong).tolist() == by_node(labels, twin)


@pytest.mark.parametrize(("degree", "skew"), [(0.4, 1), (0.7, 1), (3, 1), (3, 3)])
def test_components_of_large_graphs_with_and_without_a_giant(degree, skew):
    nodes = 600_000
    ends = np.random.default_rng(0).random((2, int(degree * nodes))) ** skew
    src, dst = (nodes * ends).astype(int)
    matrix = scipy.sparse.coo_array((np.ones(len(src)), (src, dst)), (nodes, nodes))
    _, labels = scipy.sparse.csgraph.connected_components(matrix, directed=False)
    smallest = np.unique(labels, return_index=True)[1][labels]
    assert np.array_equal(grt.connected_components(grt.Graph(src, dst, nodes)), smallest)


@given(pairs())
def test_triangles_cores_and_clustering(pair):
    g, twin, _ = pair
    plain = simple(twin)
    assert grt.triangle_count(g) == sum(nx.triangles(plain).values()) // 3
    assert grt.core_number(g).tolist() == by_node(nx.core_number(plain), twin)
    assert_allclose(grt.clustering(g.to_undirected()[0]), by_node(nx.clustering(plain), twin))
    joined = [[twin.has_edge(*ends) for ends in itertools.permutations(plain[v], 2)] for v in twin]
    assert_allclose(grt.clustering(g), [np.mean(flags or 0) for flags in joined])


@given(pairs(), st.sampled_from([1, 2, 0, 7, 30, 31]))
def test_label_propagation(pair, iterations):
    g, twin, _ = pair
    labels = list(twin)
    around = [
        [u for u, _ in twin.in_edges(v)] + [u for _, u in twin.out_edges(v)] or [v] for v in twin
    ]
    for _ in range(iterations):
        votes = [collections.Counter(labels[u] for u in others) for others in around]
        labels = [max(sorted(counts), key=counts.get) for counts in votes]
    assert grt.label_propagation(g, iterations).tolist() == labels


@given(pairs(), support.rngs)
def test_betweenness(pair, rng):
    g, twin, _ = pair
    twin, sources = nx.DiGraph(twin), rng.permutation(g.num_nodes)[:5]
    assert_allclose(
        grt.betweenness(g), by_node(nx.betweenness_centrality(twin, normalized=False), twin)
    )
    # NetworkX's subset form splits unevenly among predecessors, so the paths are listed instead.
    expected = np.zeros(g.num_nodes)
    for source in sources:
        for _, paths in nx.single_source_all_shortest_paths(twin, source):
            for path in paths:
                expected[path[1:-1]] += 1 / len(paths)
    assert_allclose(grt.betweenness(g, sources), expected)


def test_betweenness_survives_more_paths_than_a_double_holds():
    """A chain of 3,000 diamonds has 2^3000 paths. A plain path of equal length runs beside it."""
    joints, side = np.arange(0, 9000, 3), np.arange(9001, 15_000)
    src = [*joints, *joints, *joints + 1, *joints + 2, 0, *side]
    dst = [*joints + 1, *joints + 2, *joints + 3, *joints + 3, *side, 9000]
    scores = grt.betweenness(grt.Graph(src, dst), [0])
    assert_allclose(scores[joints[1:]], 9000 - joints[1:])
    assert_allclose(scores[joints + 1], (9000 - joints - 2) / 2)
    assert_allclose(scores[side], side[-1] - side, atol=1e-15)


def test_betweenness_reports_progress_and_stops_on_its_exception():
    g, calls = grt.Graph(*support.random_edges(np.random.default_rng(0), 900, 900, 20_000)[:3]), []
    with threads(2):
        grt.betweenness(g, progress=lambda *counts: calls.append(counts) or calls)
    assert calls == sorted(calls)
    assert calls[0] < calls[-1] == (900, 900)
    with pytest.raises(ZeroDivisionError):
        grt.betweenness(g, progress=lambda *_: 1 / 0)


@given(pairs(), support.rngs)
def test_topological_sort(pair, rng):
    g, twin, _ = pair
    rank, (src, dst) = rng.permutation(g.num_nodes), map(np.asarray, g.edges())
    acyclic = g.edge_subgraph(np.flatnonzero(rank[src] < rank[dst]))[0]
    levels = nx.topological_generations(acyclic.to_networkx())
    assert grt.topological_sort(acyclic).tolist() == [v for level in levels for v in sorted(level)]
    if not nx.is_directed_acyclic_graph(twin):
        with pytest.raises(ValueError, match="has a cycle") as caught:
            grt.topological_sort(g)
        cycle = re.findall(r"\d+|\.\.\.", str(caught.value))
        assert cycle[0] == cycle[-1]
        assert all(
            "..." in ends or twin.has_edge(*map(int, ends)) for ends in itertools.pairwise(cycle)
        )


def everything(g, w):
    return [
        *grt.bfs(g, 0, return_parents=True),
        grt.sssp(g, 0, w),
        grt.connected_components(g),
        grt.connected_components(g, strong=True),
        grt.pagerank(g),
        grt.pagerank(g, weights=w),
        grt.triangle_count(g),
        grt.connected_components(grt.Graph(*g.edges(), g.num_nodes)),
        grt.clustering(g),
        grt.label_propagation(g, 3),
        grt.core_number(g),
        grt.betweenness(g, range(7)),
        grt.topological_sort(g.edge_subgraph(grt.nonzero(g.edges()[0] % 3 < g.edges()[1] % 3))[0]),
    ]


@pytest.mark.parametrize("degree", [1, 12])
def test_large_graphs_match_scipy_at_any_thread_count(degree):
    rng, nodes = np.random.default_rng(0), 400_000 if degree == 1 else 150_000
    src, dst = rng.integers(0, nodes, (2, degree * nodes))
    src[:3000], w = 0, rng.random(len(src))
    with threads(1):
        serial = everything(grt.Graph(src, dst, nodes), w)
    with threads(5):
        for ours, expected in zip(everything(grt.Graph(src, dst, nodes), w), serial, strict=True):
            assert_array_equal(ours, expected)
    assert_array_equal(serial[3], serial[8])  # With and without the edges grouped.
    g, w = grt.sparse_sum([grt.Graph(src, dst, nodes)], [w], "min")
    m = g.to_scipy(w, format="csr")
    assert_array_equal(
        serial[0],
        np.nan_to_num(scipy.sparse.csgraph.dijkstra(m, indices=0, unweighted=True), posinf=-1),
    )
    assert_array_equal(serial[2], scipy.sparse.csgraph.dijkstra(m, indices=0))
    for labels, kind in zip(serial[3:5], ("weak", "strong"), strict=True):
        parts = scipy.sparse.csgraph.connected_components(m, connection=kind)[1]
        assert_array_equal(labels, np.unique(parts, return_index=True)[1][parts])


@pytest.mark.parametrize("kind", ["spread", "huge", "zero", "infinite", "shortcuts"])
def test_sssp_is_exact_for_awkward_weights(kind):
    rng, nodes = np.random.default_rng(0), 30_000
    src, dst = rng.integers(0, nodes, (2, 4 * nodes))
    w = {
        "spread": 10.0 ** rng.uniform(-300, 300, len(src)),
        "huge": rng.random(len(src)) * 1e308,
        "zero": np.zeros(len(src)),
        "infinite": np.where(src % 3, np.inf, 1) * (1 + dst % 2),
    }.get(kind)
    if kind == "shortcuts":  # The whole path lies in one bucket, and each round improves the rest.
        path = np.arange(nodes - 1)[::-1]
        src, dst = np.concatenate([path, 0 * path, src]), np.concatenate([path + 1, path + 1, dst])
        w = np.concatenate([0 * path + 1e-9, (path + 1) * 2e-9, np.full(4 * nodes, 1e9)])
    g, w = grt.sparse_sum([grt.Graph(src, dst, nodes)], [w], "min")
    assert_array_equal(
        grt.sssp(g, 0, w), scipy.sparse.csgraph.dijkstra(g.to_scipy(w, format="csr"), indices=0)
    )


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("degree", [3, 40])
@pytest.mark.parametrize("kind", ["ones", "thirds", "narrow", "integers", "one light"])
def test_sssp_is_exact_where_buckets_are_crowded(kind, degree, grouped):
    rng, nodes = np.random.default_rng(0), 20_000
    g = grt.Graph(*(rng.random((2, degree * nodes)) ** 2 * (nodes - 9)).astype(int), nodes)
    g = grt.Graph(*(np.asarray(ids)[::-1] for ids in g.coalesce()[0].edges()), nodes)
    w = {
        "ones": np.ones(g.num_edges),
        "thirds": rng.integers(1, 3, g.num_edges) / 3,
        "narrow": rng.uniform(1, 2, g.num_edges),
        "integers": rng.integers(1, 6, g.num_edges) * 1.0,
        "one light": np.append(np.ones(g.num_edges - 1), 1e-3),
    }[kind]
    if grouped:
        g.to_csc(), g.to_csr()
    expected = scipy.sparse.csgraph.dijkstra(g.to_scipy(w, format="csr"), indices=5000)
    assert_array_equal(grt.sssp(g, 5000, w), expected)


def test_bfs_shares_out_a_level_that_is_large_but_a_small_part_of_the_nodes():
    rng, nodes = np.random.default_rng(0), 4_000_000
    src = np.concatenate([np.zeros(1000, int), rng.integers(1, 1001, 400_000)])
    g = grt.Graph(
        src, np.concatenate([np.arange(1, 1001), rng.integers(0, 300_000, 400_000)]), nodes
    )
    expected = scipy.sparse.csgraph.dijkstra(g.to_scipy(format="csr"), indices=0, unweighted=True)
    with threads(3):
        assert np.array_equal(grt.bfs(g, 0), np.nan_to_num(expected, posinf=-1))


def test_a_path_of_ten_million_nodes():
    """Recursion would overflow the stack, and a pass over the nodes at each level never end."""
    count = 10_000_000
    ids = np.arange(count)
    g = grt.Graph(ids[:-1], ids[1:])
    for result in (
        grt.bfs(g, 0),
        grt.sssp(g, 0, np.ones(count - 1, "f")),
        grt.topological_sort(g),
        grt.connected_components(g, strong=True),
    ):
        assert np.array_equal(result, ids)
    assert not np.any(grt.connected_components(g.reverse()))
    assert np.all(np.asarray(grt.core_number(g)) == 1)
    assert grt.triangle_count(g) == 0
    assert np.array_equal(grt.betweenness(g, [0])[1:], ids[-2::-1])


def test_a_graph_without_nodes():
    g = grt.Graph([], [])
    for run in (
        grt.pagerank,
        grt.connected_components,
        grt.clustering,
        grt.core_number,
        grt.betweenness,
        grt.topological_sort,
        grt.closeness,
        grt.leiden,
        grt.louvain,
    ):
        assert run(g).shape == (0,)
    assert (
        grt.label_propagation(g, 2).shape == grt.connected_components(g, strong=True).shape == (0,)
    )
    assert grt.triangle_count(g) == 0


@pytest.mark.parametrize(("name", "source"), [("directed", 1), ("undirected", 2)])
def test_graphalytics(data, name, source):
    stem = f"{data}/graphalytics/example-{name}"
    nodes, table = np.loadtxt(f"{stem}.v", int), np.loadtxt(f"{stem}.e")
    if name == "undirected":
        table = np.concatenate([table, table[:, [1, 0, 2]]])
    g, source = (
        grt.Graph(*np.searchsorted(nodes, table[:, :2].T), len(nodes)),
        list(nodes).index(source),
    )
    hops = np.asarray(grt.bfs(g, source))
    for suffix, result in {
        "BFS": np.where(hops < 0, 2.0**63, hops),
        "SSSP": grt.sssp(g, source, table[:, 2]),
        "PR": grt.pagerank(g, iterations=2),
        "WCC": nodes[grt.connected_components(g)],
        "LCC": grt.clustering(g),
        "CDLP": nodes[grt.label_propagation(g, 2)],
    }.items():
        assert_allclose(result, np.loadtxt(f"{stem}-{suffix}")[:, 1], 1e-6, err_msg=suffix)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("snap/wiki-vote.txt", 608_389),
        ("snap/ego-facebook.txt", 1_612_010),
        ("matrix-market/karate.mtx", 45),
        ("matrix-market/jagmesh7.mtx", 2016),
    ],
)
def test_known_triangle_counts(data, name, count):
    if name.endswith(".mtx"):
        g = grt.Graph.from_scipy(scipy.io.mmread(data / name, spmatrix=False))
    else:
        g = grt.Graph(*np.loadtxt(data / name, int).T)
    assert grt.triangle_count(g) == count


@pytest.mark.parametrize(
    "call",
    [
        "closeness(g)",
        "closeness(g, ids)",
        "betweenness(g, None, ids + 1)",
        "betweenness(g)",
        "pagerank(g, damping=1, iterations=10**12)",
    ],
)
def test_ctrl_c_stops_a_long_run(call):
    code = f"""
        import os, signal, threading
        import numpy as np, graphrt as grt
        signal.signal(signal.SIGINT, signal.default_int_handler)
        ids = np.arange(2_000_000)
        g = grt.Graph(ids, np.maximum((ids + 1) % len(ids), 9))  # A ring with a tail: no end.
        threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            grt.{call}
        except KeyboardInterrupt:
            print(grt.triangle_count(g))
    """
    assert support.run_python(code) == "0"


G = grt.Graph([0, 1, 2], [1, 2, 1])
ARGUMENTS = {
    grt.bfs: (0,),
    grt.sssp: (0, [1]),
    grt.label_propagation: (1,),
    grt.modularity: ([0],),
    grt.minimum_spanning_forest: ([1],),
}


@pytest.mark.parametrize(
    "run",
    [
        *ARGUMENTS,
        grt.pagerank,
        grt.connected_components,
        grt.triangle_count,
        grt.clustering,
        grt.core_number,
        grt.betweenness,
        grt.topological_sort,
    ],
)
def test_a_bipartite_graph_and_one_on_a_gpu_are_refused(device, run):
    error, message = (
        (RuntimeError, "move the graph to the CPU")
        if device.name == "cuda"
        else (ValueError, "is bipartite")
    )
    with pytest.raises(error, match=f"{run.__name__}: .*{message}"):
        run(grt.Graph([0], [1], (1, 2)).to(device.device), *ARGUMENTS.get(run, ()))


@pytest.mark.parametrize(
    ("run", "options", "error", "message"),
    [
        (grt.bfs, {"source": 3}, IndexError, r"source is 3, outside the range \[0, 3\)"),
        (grt.sssp, {"source": -1, "weights": [1, 1, 1]}, IndexError, "source is -1"),
        (
            grt.sssp,
            {"source": 1, "weights": [-2, 1, 1]},
            ValueError,
            r"negative.* weights\[0\] is -2",
        ),
        (grt.sssp, {"source": 0, "weights": [1, 1, np.nan]}, ValueError, r"weights\[2\] is nan"),
        (grt.sssp, {"source": 0, "weights": np.ones((3, 1))}, ValueError, "each of 3 edges"),
        (
            grt.pagerank,
            {"weights": [1, -1, 1]},
            ValueError,
            r"not negative, but weights\[1\] is -1",
        ),
        (
            grt.pagerank,
            {"personalization": [1, np.nan, 1]},
            ValueError,
            r"personalization\[1\] is nan",
        ),
        (grt.pagerank, {"personalization": [0, 0, 0]}, ValueError, "must not be all zero"),
        (grt.pagerank, {"personalization": [1]}, ValueError, "each of 3 nodes"),
        (grt.pagerank, {"damping": 1.5}, ValueError, "damping must be between 0 and 1"),
        (grt.pagerank, {"tol": 0}, ValueError, "tol must be positive"),
        (grt.pagerank, {"iterations": -1}, ValueError, "iterations must not be negative"),
        (grt.pagerank, {"damping": 1}, ValueError, "did not converge in 1000 iterations"),
        (grt.label_propagation, {"iterations": -1}, ValueError, "must not be negative"),
        (grt.betweenness, {"sources": [0, 3]}, IndexError, r"sources\[1\] is 3"),
        (grt.betweenness, {"progress": True}, TypeError, "progress must be callable"),
        (grt.topological_sort, {}, ValueError, "cycle: 1 -> 2 -> 1"),
    ],
)
def test_bad_input_names_its_cause(run, options, error, message):
    with pytest.raises(error, match=f"{run.__name__}: .*{message}"):
        run(G, **options)


def test_results_have_the_type_of_the_first_array():
    assert isinstance(grt.sssp(G, 0, torch.ones(3)), torch.Tensor)
    assert isinstance(grt.pagerank(G), grt.NDArray)


@pytest.mark.parametrize("weighted", [False, True])
def test_pagerank_in_blocks_gives_the_bits_of_the_plain_order(weighted):
    """A call that may take many steps sorts the edges of a large graph into blocks."""
    rng, nodes = np.random.default_rng(0), 600_001
    g = grt.Graph(*support.random_edges(rng, nodes, nodes, 2 * nodes, hub=5000)[:3])
    options = {"weights": rng.random(g.num_edges) if weighted else None, "damping": 0.5}
    steps = [np.asarray(grt.pagerank(g, iterations=count, **options)) for count in (2, 3)]
    tol = 1.01 * np.abs(steps[1] - steps[0]).sum()
    assert_array_equal(grt.pagerank(g, tol=tol, **options), steps[1])


@pytest.mark.parametrize("seed", range(4))
def test_a_greedy_matching_is_maximal(seed):
    expected = nx.gnm_random_graph(60, 90, seed)
    g = grt.Graph(*np.array(expected.edges).T, 60).to_undirected()[0].add_self_loops()[0]
    for weights in None, np.random.default_rng(seed).random(g.num_edges):
        partners = np.asarray(grt.greedy_matching(g, weights, seed=seed))
        assert (partners[partners] == np.arange(60)).all()
        assert nx.is_maximal_matching(expected, {(u, v) for u, v in enumerate(partners) if u < v})
    with pytest.raises(ValueError, match="weights"):
        grt.greedy_matching(g, np.full(g.num_edges, np.nan), seed=seed)
