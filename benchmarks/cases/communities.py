"""Communities beside igraph and NetworKit, and NetworkX programs with and without the backend."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import graphrt as grt
from cases.algorithms import Forms
from harness.timing import Case, Local, Peer
from workloads.graphs import CLUSTERED, SNAP, Groups, Workload


def _quality(
    name: str, load: Workload, call: Callable[[int], Any], score: Callable[[Any], float]
) -> None:
    """One run's modularity depends on its luck, so small graphs get several."""
    scores = [score(call(seed)) for seed in range(15 if load.edges < 1e6 else 1)]
    spread = f"{min(scores):.4f}-{max(scores):.4f}"
    print(f"modularity on {load.name}, {name}: {np.median(scores):.4f} ({spread})", file=sys.stderr)


def communities(load: Workload) -> Iterator[Case]:
    f = Forms(load)
    score = functools.partial(grt.modularity, f.g)

    def kit(method: str) -> Any:
        return getattr(f.nk.community, method)(f.kit).run().getPartition().getVector()

    for name, ours, peers in [
        (
            "Leiden",
            grt.leiden,
            [
                ("igraph", 4, lambda: f.igraph.community_leiden("modularity").membership),
                ("NetworKit", 2, lambda: kit("ParallelLeiden")),
            ],
        ),
        ("Louvain", grt.louvain, [("NetworKit", None, lambda: kit("PLM"))]),
    ]:
        _quality(name, load, lambda seed, ours=ours: ours(f.g, seed=seed), score)
        for peer, _, call in peers:
            _quality(f"{peer}'s", load, lambda _, call=call: call(), score)
        rivals = [
            Peer(peer, functools.partial(Local, call, compared=False), target)
            for peer, target, call in peers
        ]
        yield Case(name, load.name, Local(functools.partial(ours, f.g), compared=False), rivals)


def through_networkx(load: Workload) -> Iterator[Case]:
    import networkx as nx

    graph = nx.Graph(np.stack(Forms(load).pairs, 1).tolist())

    def ours(function: Callable[..., Any], **options: Any) -> Any:
        graph.__networkx_cache__.clear()  # So that every call converts.
        return function(graph, backend="graphrt", **options)

    def values(scores: dict[int, float]) -> list[float]:
        return [scores[node] for node in graph]

    # NetworkX would take hours over every source. With few, most of graphrt's time is conversion.
    sources = {"k": min(200, 20_000_000 // load.edges), "seed": 0}
    for name, target, function, options in [
        (f"betweenness from {sources['k']}", 50, nx.betweenness_centrality, sources),
        ("PageRank", None, nx.pagerank, {}),
    ]:
        theirs = functools.partial(
            Local, functools.partial(function, graph, **options), read=values
        )
        own = Local(functools.partial(ours, function, **options), read=values)
        yield Case(f"NetworkX's {name}", load.name, own, [Peer("NetworkX", theirs, target)])

    louvain = nx.community.louvain_communities
    theirs = functools.partial(Local, functools.partial(louvain, graph, seed=0), compared=False)
    own = Local(functools.partial(ours, louvain, seed=0), compared=False)
    yield Case("NetworkX's Louvain", load.name, own, [Peer("NetworkX", theirs, 20)])


GROUPS: Groups = {
    "communities": (communities, (*CLUSTERED, *SNAP)),
    "networkx": (through_networkx, (*SNAP, "clustered")),
}
