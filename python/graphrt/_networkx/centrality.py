"""PageRank, betweenness and closeness."""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping
from random import Random

import networkx as nx
import numpy as np

from graphrt._graph import algorithms
from graphrt._networkx.converted import Converted, Node, exact_numbers
from graphrt._networkx.offers import offer

_VERSION = [int(number) for number in re.findall(r"\d+", nx.__version__)]


@offer(fixed=("nstart", "dangling"))
def pagerank(
    G: Converted,
    alpha: float = 0.85,
    personalization: Mapping[Node, float] | None = None,
    max_iter: int = 100,
    tol: float = 1e-6,
    nstart: None = None,
    weight: Hashable = "weight",
    dangling: None = None,
) -> dict[Node, float]:
    if len(G) == 0:
        return {}
    landing = None
    if personalization is not None:
        shares = [personalization.get(node, 0) for node in G.nodes]
        landing = exact_numbers(shares, set(map(type, shares)))
        if not landing.any():
            raise ZeroDivisionError
    try:
        scores = algorithms.pagerank(
            G.graph,
            damping=float(alpha),
            tol=float(tol) * len(G),
            max_iterations=max(max_iter, 0),
            weights=G.weights(weight),
            personalization=landing,
        )
    except ValueError as error:
        if "converge" in str(error):
            raise nx.PowerIterationFailedConvergence(max_iter) from None
        raise NotImplementedError(str(error)) from None
    return G.by_node(scores)


@offer(fixed=("endpoints",))
def betweenness_centrality(
    G: Converted,
    k: int | None = None,
    normalized: bool = True,
    weight: Hashable = None,
    endpoints: bool = False,
    seed: Random | None = None,
) -> dict[Node, float]:
    weights, others = G.lengths(weight), len(G) - 1
    if weights is not None and not weights.all():
        raise NotImplementedError("graphrt takes no weight of 0 here")
    sources, paths_from = None, np.full(len(G), float(others))
    if k is not None and k != len(G):
        if k == 0 or _VERSION < [3, 5]:
            raise NotImplementedError("this NetworkX scales such a sample in another way")
        sources = (seed or Random()).sample(range(len(G)), k)
        paths_from[:] = k
        paths_from[sources] = k - 1 or np.nan  # A source lies on none of its own paths.
    scores = np.asarray(algorithms.betweenness(G.graph, sources, weights))
    if others < 2:
        return G.by_node(scores)
    if normalized:
        return G.by_node(scores * (1 / (paths_from * (others - 1))))
    return G.by_node(scores * (others / (paths_from * (1 if G.is_directed() else 2))))


@offer(fixed=("u", "wf_improved"))
def closeness_centrality(
    G: Converted, u: None = None, distance: Hashable = None, wf_improved: bool = True
) -> dict[Node, float]:
    return G.by_node(algorithms.closeness(G.graph, G.lengths(distance)))
