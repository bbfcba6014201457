"""Louvain, Leiden and modularity, for undirected graphs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable
from random import Random
from typing import Any

import networkx as nx
import numpy as np

from graphrt._graph import algorithms
from graphrt._networkx.converted import Converted, Node, Numbers
from graphrt._networkx.offers import offer


def _weights(G: Converted, name: Hashable, resolution: float) -> Numbers | None:
    """Every other edge is listed twice, so a loop's weight is doubled."""
    if not 0 <= resolution < np.inf:
        raise NotImplementedError("graphrt takes no negative resolution")
    weights, is_loop = G.weights(name), np.equal(*G.ends)
    return (is_loop + 1.0) * (1 if weights is None else weights) if is_loop.any() else weights


def _find(
    method: Callable[..., Any],
    G: Converted,
    weight: Hashable,
    resolution: float,
    seed: Random | None,
) -> list[set[Node]]:
    weights = _weights(G, weight, resolution)
    number = int((seed or Random()).random() * 2**53)
    return list(G.sets(method(G.graph, weights, resolution=float(resolution), seed=number)))


@offer(fixed=("threshold", "max_level"), directed=False)
def louvain_communities(
    G: Converted,
    weight: Hashable = "weight",
    resolution: float = 1,
    threshold: float = 1e-7,
    max_level: None = None,
    seed: Random | None = None,
) -> list[set[Node]]:
    return _find(algorithms.louvain, G, weight, resolution, seed)


@offer(fixed=("max_level",), directed=False)
def leiden_communities(
    G: Converted,
    weight: Hashable = "weight",
    resolution: float = 1,
    max_level: None = None,
    seed: Random | None = None,
) -> list[set[Node]]:
    return _find(algorithms.leiden, G, weight, resolution, seed)


@offer(directed=False)
def modularity(
    G: Converted,
    communities: Iterable[Collection[Node]],
    weight: Hashable = "weight",
    resolution: float = 1,
) -> float:
    weights = _weights(G, weight, resolution)
    if G.graph.num_edges == 0 or (weights is not None and not weights.any()):
        raise NotImplementedError("the graph has no weight")
    communities = list(communities)
    if not nx.community.is_partition(G.original, communities):
        raise nx.community.quality.NotAPartition(G.original, communities)
    label_of = {node: i for i, members in enumerate(communities) for node in members}
    labels = [label_of[node] for node in G.nodes]
    return algorithms.modularity(G.graph, labels, weights, resolution=float(resolution))
