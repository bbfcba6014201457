"""NetworkX's functions give the same with the backend as without it."""

import configparser
import copy
import fractions
import os
import pickle
import subprocess
import sys
import tomllib
from collections.abc import Iterator

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import support
from graphrt._networkx.offers import OFFERS

pytestmark = pytest.mark.filterwarnings("ignore:Note. conversions to backend graphs")

KINDS = [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph]
RANDOM = {"louvain_communities", "leiden_communities"}


@st.composite
def graphs(draw):
    rng, nodes = draw(support.rngs), draw(st.sampled_from([9, 30, 2, 1, 0]))
    names = [[f"n{i}", (i,), -i][i % 3] for i in rng.permutation(nodes).tolist()]
    graph = nx.empty_graph(names, draw(st.sampled_from(KINDS)))
    loops, unit = draw(st.booleans()), draw(st.sampled_from([1, 0.25]))
    for u, v, w in rng.integers(0, nodes or 1, (nodes * draw(st.integers(0, 3)), 3)).tolist():
        if loops or u != v:
            graph.add_edge(names[u], names[v], **({"weight": w * unit} if w else {}))
    return graph


def calls(graph):
    """Each function's name, with arguments."""
    first, nodes = next(iter(graph), "absent"), list(graph)
    special = {
        "betweenness_centrality": [
            {"weight": "weight"},
            {"k": len(graph) // 2 or None, "seed": 1},
            {"k": 1 if graph else None, "seed": 1, "normalized": False},
        ],
        "closeness_centrality": [{}, {"distance": "weight"}],
        "pagerank": [{}, {"max_iter": 2}, {"weight": None, "personalization": {first: 2}}],
        "modularity": [{"communities": [nodes[::2], nodes[1::2]]}, {"communities": [nodes[1:]]}],
        "node_connected_component": [{"n": first}],
        "multi_source_dijkstra_path_length": [{"sources": nodes[:2]}],
        "shortest_path_length": [{}, {"source": first}, {"source": first, "weight": "weight"}],
    }
    for name in OFFERS.keys() - RANDOM:
        usual = [{"source": first}, {"source": first, "cutoff": 1.5}] if "single" in name else [{}]
        yield from ((name, options) for options in special.get(name, usual))


def outcome(name, graph, **options):
    try:
        result = (getattr(nx, name, None) or getattr(nx.community, name))(graph, **options)
        result = list(result) if isinstance(result, Iterator) else result
    except (nx.NetworkXException, ValueError, KeyError, ZeroDivisionError) as error:
        return type(error)
    if name == "strongly_connected_components":
        place = {node: i for i, members in enumerate(result) for node in members}
        assert all(place[u] >= place[v] for u, v in graph.edges())
        return set(map(frozenset, result))
    return list(result.edges(data=True)) if isinstance(result, nx.Graph) else result


@given(graphs())
def test_results_and_exceptions_are_networkxs(graph):
    for name, options in calls(graph):
        expected = outcome(name, graph, **options)
        try:
            found = outcome(name, graph, backend="graphrt", **options)
        except NotImplementedError:
            assert graph.is_directed() or graph.is_multigraph() or not graph.size(), name
            continue
        numeric = isinstance(expected, dict | float)
        assert found == (pytest.approx(expected, nan_ok=True) if numeric else expected), name


@pytest.mark.parametrize("name", sorted(RANDOM))
def test_communities(name):
    graph = nx.relabel_nodes(nx.ring_of_cliques(5, 6), str)
    find = getattr(nx.community, name)
    expected = nx.community.louvain_communities(graph, seed=0)
    for seed in (0, None, np.random.default_rng(0), np.random.RandomState(0)):
        assert set(map(frozenset, find(graph, seed=seed, backend="graphrt"))) == set(
            map(frozenset, expected)
        )


@pytest.fixture
def priority():
    with nx.config.backend_priority(algos=["graphrt"]):
        yield


def conversions(graph):
    return list(graph.__networkx_cache__.get("backends", {}).get("graphrt", {}).values())


def test_priority_converts_once_and_sees_changes(priority):
    graph = nx.path_graph(4)
    nx.pagerank(graph)
    (converted,) = conversions(graph)
    arrays = converted.graph
    assert nx.is_connected(graph)
    assert [one.graph for one in conversions(graph)] == [arrays]
    view = graph.subgraph(range(3))
    assert nx.is_connected(view)
    graph.remove_edge(1, 2)
    assert not nx.is_connected(graph)
    assert not nx.is_connected(view)


def test_a_copy_of_a_graph_carries_nothing_of_graphrt(priority):
    graph = nx.path_graph(4)
    nx.pagerank(graph)
    assert b"graphrt." not in pickle.dumps(graph)
    assert nx.pagerank(copy.deepcopy(graph)) == nx.pagerank(graph)


@pytest.mark.parametrize(
    ("weight", "call"),
    [
        (1, lambda g, **k: nx.pagerank(g, dangling={0: 1}, **k)),
        (1, lambda g, **k: nx.betweenness_centrality(g, endpoints=True, **k)),
        (1, lambda g, **k: nx.closeness_centrality(g, distance=lambda *_: 2, **k)),
        (1, lambda g, **k: nx.community.louvain_communities(g, max_level=1, seed=0, **k)),
        (0, lambda g, **k: nx.betweenness_centrality(g, 2, weight="weight", seed=0, **k)),
        (-1, lambda g, **k: list(nx.minimum_spanning_edges(g, **k))),
        (2**60 + 1, lambda g, **k: nx.single_source_dijkstra_path_length(g, 0, **k)),
        (fractions.Fraction(1, 3), lambda g, **k: nx.single_source_dijkstra_path_length(g, 0, **k)),
    ],
)
def test_what_it_cannot_honour_is_left_to_networkx(priority, weight, call):
    graph = nx.path_graph(5)
    graph.add_edge(0, 1, weight=weight)
    with pytest.raises(NotImplementedError):
        call(graph, backend="graphrt")
    assert call(graph) == call(graph, backend="networkx")


def test_a_checkout_has_the_entry_points_of_the_wheel():
    project = tomllib.loads((support.ROOT / "pyproject.toml").read_text())["project"]
    listed = configparser.ConfigParser()
    listed.read(support.ROOT / "python/graphrt.dist-info/entry_points.txt")
    assert {name: dict(listed[name]) for name in listed.sections()} == project["entry-points"]


def test_networkxs_own_tests(tmp_path):
    modules = [
        "components",
        "link_analysis.tests.test_pagerank",
        "centrality.tests.test_betweenness_centrality",
        "centrality.tests.test_closeness_centrality",
        *(f"community.tests.test_{name}" for name in ("louvain", "leiden", "quality")),
        *(f"shortest_paths.tests.test_{name}" for name in ("generic", "unweighted", "weighted")),
        *(f"tests.test_{name}" for name in ("cluster", "core", "dag")),
        "tree.tests.test_mst",
    ]
    environment = {"NETWORKX_TEST_BACKEND": "graphrt", "NETWORKX_FALLBACK_TO_NX": "True"}
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "--pyargs",
            *(f"networkx.algorithms.{m}" for m in modules),
        ],
        env=os.environ | environment,
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-5000:]


def test_lengths_that_networkx_adds_in_float32_are_declined():
    graph = nx.DiGraph()
    graph.add_weighted_edges_from(
        zip([0, 1, 0], [1, 2, 2], np.float32([0.1, 0.2, 0.3]), strict=True)
    )
    with pytest.raises(NotImplementedError):
        nx.betweenness_centrality(graph, weight="weight", backend="graphrt")


@pytest.mark.parametrize("names", [[5, 0, 9, 2], [2, -1, 0, 1], [2, 2**63, 0, 2**80]])
@pytest.mark.parametrize("alias", [int, float, np.int64, fractions.Fraction])
def test_int_nodes_and_the_numbers_that_equal_them(names, alias):
    graph = nx.path_graph(names, nx.DiGraph)
    graph.add_edge(names[3], alias(names[2]))
    assert nx.pagerank(graph, backend="graphrt") == pytest.approx(nx.pagerank(graph))


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda graph: graph.remove_edge(1, 2), RuntimeError, "changed while it was read"),
        (lambda graph: graph.add_edge(2, 0), RuntimeError, "changed while it was read"),
        (lambda graph: 1 / 0, ZeroDivisionError, "by zero"),
    ],
)
def test_a_node_whose_hash_meddles_raises(change, error, message):
    pending = []

    class Alias(int):
        def __hash__(self):
            while pending:
                pending.pop()(graph)
            return int.__hash__(self)

    graph = nx.empty_graph(3, nx.DiGraph)
    graph.add_edges_from([(0, Alias(1)), (1, 2)])
    pending.append(change)
    with pytest.raises(error, match=message):
        nx.pagerank(graph, backend="graphrt")
