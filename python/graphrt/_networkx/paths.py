"""The lengths of shortest paths. The paths themselves are NetworkX's, which breaks ties its way."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator

import networkx as nx
import numpy as np

from graphrt._graph import algorithms
from graphrt._networkx.converted import Converted, Node, Numbers
from graphrt._networkx.offers import offer


def _lengths(
    G: Converted, sources: Collection[Node], weights: Numbers | None, cutoff: float | None
) -> dict[Node, float]:
    """Nearest first."""
    ids = [G.ids[node] for node in sources]
    if weights is None:
        lengths = algorithms.bfs(G.graph, ids)
        reached = np.flatnonzero(lengths >= 0)
    else:
        lengths = algorithms.sssp(G.graph, ids, weights)
        reached = np.flatnonzero(lengths < np.inf)
    if cutoff is not None:
        reached = np.union1d(reached[lengths[reached] <= cutoff], ids)
    reached = reached[np.argsort(lengths[reached], kind="stable")]
    kind = float if weights is not None and weights.dtype.kind == "f" else int
    found = dict(zip(G.named(reached), lengths[reached].astype(kind).tolist(), strict=True))
    found.update(dict.fromkeys(sources, 0))
    return found


@offer(local=("cutoff",))
def single_source_shortest_path_length(
    G: Converted, source: Node, cutoff: float | None = None
) -> dict[Node, float]:
    if source not in G.original:
        raise nx.NodeNotFound(f"Source {source} is not in G")
    # NetworkX goes on while the depth is under the cutoff, so a fraction rounds up.
    return _lengths(G, [source], None, None if cutoff is None else np.ceil(float(cutoff)))


@offer(local=("cutoff",))
def multi_source_dijkstra_path_length(
    G: Converted,
    sources: Collection[Node],
    cutoff: float | None = None,
    weight: Hashable = "weight",
) -> dict[Node, float]:
    if not sources:
        raise ValueError("sources must not be empty")
    for source in sources:
        if source not in G.original:
            raise nx.NodeNotFound(f"Node {source} not found in graph")
    return _lengths(G, sources, G.lengths(weight), cutoff)


@offer(local=("cutoff",))
def single_source_dijkstra_path_length(
    G: Converted, source: Node, cutoff: float | None = None, weight: Hashable = "weight"
) -> dict[Node, float]:
    return multi_source_dijkstra_path_length(G, {source}, cutoff, weight)


@offer(local=("cutoff",))
def all_pairs_shortest_path_length(
    G: Converted, cutoff: float | None = None
) -> Iterator[tuple[Node, dict[Node, float]]]:
    return ((node, single_source_shortest_path_length(G, node, cutoff)) for node in G.nodes)


@offer(local=("cutoff",))
def all_pairs_dijkstra_path_length(
    G: Converted, cutoff: float | None = None, weight: Hashable = "weight"
) -> Iterator[tuple[Node, dict[Node, float]]]:
    weights = G.lengths(weight)
    return ((node, _lengths(G, [node], weights, cutoff)) for node in G.nodes)


@offer(fixed=("target", "method"))
def shortest_path_length(
    G: Converted,
    source: Node = None,
    target: None = None,
    weight: Hashable = None,
    method: str = "dijkstra",
) -> dict[Node, float] | Iterator[tuple[Node, dict[Node, float]]]:
    if source is None:
        return all_pairs_dijkstra_path_length(G, weight=weight)
    if weight is None:
        return single_source_shortest_path_length(G, source)
    return single_source_dijkstra_path_length(G, source, weight=weight)
