"""Triangles, clustering and cores, for undirected graphs with no parallel edges."""

from __future__ import annotations

import networkx as nx
import numpy as np

from graphrt._graph import algorithms
from graphrt._networkx.converted import Converted, Node, Numbers
from graphrt._networkx.offers import offer


def _pairs_of_neighbors(G: Converted) -> Numbers:
    src, dst = G.ends
    degrees = np.bincount(src[src != dst], minlength=len(G))
    return degrees * (degrees - 1) // 2


@offer(fixed=("nodes",), directed=False, multigraph=False)
def triangles(G: Converted, nodes: None = None) -> dict[Node, int]:
    shares = np.asarray(algorithms.clustering(G.graph))
    return G.by_node(np.rint(shares * _pairs_of_neighbors(G)).astype(np.int64))


@offer(fixed=("nodes", "weight"), directed=False, multigraph=False)
def clustering(G: Converted, nodes: None = None, weight: None = None) -> dict[Node, float]:
    return G.by_node(algorithms.clustering(G.graph))


@offer(fixed=("nodes", "weight"), directed=False, multigraph=False)
def average_clustering(
    G: Converted, nodes: None = None, weight: None = None, count_zeros: bool = True
) -> float:
    shares = [share for share in clustering(G).values() if share or count_zeros]
    return sum(shares) / len(shares)


@offer(directed=False, multigraph=False)
def transitivity(G: Converted) -> float:
    closed = 3 * algorithms.triangle_count(G.graph)
    return closed and closed / int(_pairs_of_neighbors(G).sum())


@offer(directed=False, multigraph=False)
def core_number(G: Converted) -> dict[Node, int]:
    if np.equal(*G.ends).any():
        raise nx.NetworkXNotImplemented("Input graph has self loops, which core_number cannot take")
    return G.by_node(algorithms.core_number(G.graph))
