"""Components, cycles and spanning trees."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import Any

import networkx as nx
import numpy as np

from graphrt._graph import Graph, algorithms
from graphrt._networkx.converted import Converted, Node, Numbers
from graphrt._networkx.offers import offer


def _labels(G: Converted, strong: bool = False) -> Numbers:
    return np.asarray(algorithms.connected_components(G.graph, strong=strong))


def _count(G: Converted, strong: bool = False) -> int:
    return int(np.count_nonzero(_labels(G, strong) == np.arange(len(G))))


def _is_one(G: Converted, strong: bool = False) -> bool:
    if len(G) == 0:
        raise nx.NetworkXPointlessConcept("Connectivity is undefined for the null graph.")
    return _count(G, strong) == 1


@offer("weakly_connected_components")
def connected_components(G: Converted) -> Iterator[set[Node]]:
    return G.sets(_labels(G))


@offer("number_weakly_connected_components")
def number_connected_components(G: Converted) -> int:
    return _count(G)


@offer("is_weakly_connected")
def is_connected(G: Converted) -> bool:
    return _is_one(G)


@offer(local=("n",))
def node_connected_component(G: Converted, n: Node) -> set[Node]:
    labels = _labels(G)
    return set(G.named(np.flatnonzero(labels == labels[G.ids[n]])))


@offer()
def strongly_connected_components(G: Converted) -> Iterator[set[Node]]:
    """As in NetworkX, each comes after all that it leads to."""
    labels = _labels(G, strong=True)
    src, dst = (labels[ids] for ids in G.ends)
    order = algorithms.topological_sort(Graph(dst[src != dst], src[src != dst], len(G)))
    return G.sets(np.argsort(order)[labels])


@offer()
def number_strongly_connected_components(G: Converted) -> int:
    return _count(G, strong=True)


@offer()
def is_strongly_connected(G: Converted) -> bool:
    return _is_one(G, strong=True)


@offer()
def is_directed_acyclic_graph(G: Converted) -> bool:
    return G.is_directed() and not np.equal(*G.ends).any() and _count(G, strong=True) == len(G)


@offer(fixed=("algorithm",), directed=False, multigraph=False)
def minimum_spanning_edges(
    G: Converted,
    algorithm: str = "kruskal",
    weight: Hashable = "weight",
    keys: bool = True,
    data: bool = True,
    ignore_nan: bool = False,
) -> Iterator[tuple[Any, ...]]:
    weights = G.weights(weight)
    weights = np.ones(G.graph.num_edges) if weights is None else weights
    edges = algorithms.minimum_spanning_forest(G.graph, weights)
    edges = edges[np.argsort(weights[edges], kind="stable")]
    pairs = zip(*(G.named(ids[edges]) for ids in G.ends), strict=True)
    return ((u, v, G.original.get_edge_data(u, v)) for u, v in pairs) if data else pairs


@offer(fixed=("algorithm",), directed=False, multigraph=False)
def minimum_spanning_tree(
    G: Converted, weight: Hashable = "weight", algorithm: str = "kruskal", ignore_nan: bool = False
) -> Any:
    tree = nx.create_empty_copy(G.original)
    tree.add_edges_from(minimum_spanning_edges(G, weight=weight))
    return tree
