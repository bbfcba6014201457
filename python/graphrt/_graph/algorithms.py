"""Graph algorithms, on the CPU's threads. No result depends on how many there are.

Weights are one real number for each edge, of any dtype. Ids and counts come back as int64, and
other numbers as float64. A bipartite graph is a ValueError.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphrt import _ffi
from graphrt._array.arguments import as_ids, as_numbers, as_size
from graphrt._array.ndarray import NDArray
from graphrt._array.types import Array, Ids
from graphrt._graph import Graph

_bfs = _ffi.native("graph.bfs")
_sssp = _ffi.native("graph.sssp")
_pagerank = _ffi.native("graph.pagerank")
_connected_components = _ffi.native("graph.connected_components")
_triangle_count = _ffi.native("graph.triangle_count")
_clustering = _ffi.native("graph.clustering")
_label_propagation = _ffi.native("graph.label_propagation")
_core_number = _ffi.native("graph.core_number")
_betweenness = _ffi.native("graph.betweenness")
_topological_sort = _ffi.native("graph.topological_sort")


def bfs(g: Graph, source: int, *, return_parents: bool = False) -> Any:
    """Count the hops from `source` along outgoing edges; -1 where it cannot reach.

    With `return_parents`, give ``(hops, parents)``. A node's parent is its lowest predecessor that
    is a hop nearer, or -1. The source is its own.

    Examples
    --------
    >>> grt.bfs(grt.Graph([0, 1, 3], [1, 2, 0]), 0).tolist()
    [0, 1, 2, -1]
    """
    result = _bfs((g, as_size(source), return_parents))
    return tuple(result) if return_parents else result


def sssp(g: Graph, source: int, weights: Array) -> Array:
    """Find the least sum of weights from `source`; inf where it cannot reach.

    Examples
    --------
    >>> grt.sssp(grt.Graph([0, 0, 1], [1, 2, 2], 4), 0, [1, 5, 2])
    array([ 0.,  1.,  3., inf])
    """
    return _sssp((g, as_size(source), as_numbers("sssp", "weights", weights)))


def pagerank(
    g: Graph,
    *,
    damping: float = 0.85,
    tol: float = 1e-6,
    max_iterations: int = 1000,
    iterations: int | None = None,
    weights: Array | None = None,
    personalization: Array | None = None,
) -> Array:
    """Compute PageRank. The scores sum to 1.

    Parameters
    ----------
    tol, max_iterations
        It stops once the scores change by less than `tol` in all, and raises ValueError if that
        takes more than `max_iterations` steps.
    iterations
        Take exactly this many steps instead.
    personalization
        One number for each node. Jumps, and the score of nodes with no weight going out, are
        spread in proportion to it.

    Examples
    --------
    >>> grt.pagerank(grt.Graph([0, 1], [1, 0])).tolist()
    [0.5, 0.5]
    """
    arrays = (
        as_numbers("pagerank", "weights", weights),
        as_numbers("pagerank", "personalization", personalization),
    )
    return _pagerank((g, damping, tol, max_iterations, iterations, *arrays))


def connected_components(g: Graph, *, strong: bool = False) -> NDArray:
    """Label each node with the smallest node of its weak, or strong, component.

    Examples
    --------
    >>> grt.connected_components(grt.Graph([3, 1], [0, 2])).tolist()
    [0, 1, 1, 0]
    """
    labels: NDArray = _connected_components((g, strong))
    return labels


def triangle_count(g: Graph) -> int:
    """Count the triangles, ignoring direction, loops and parallel edges."""
    return int(_triangle_count((g,)))


def clustering(g: Graph) -> NDArray:
    """Find the share of the ordered pairs of each node's neighbours that an edge joins.

    This is LDBC Graphalytics' LCC. Neighbours are in either direction, and loops and parallel edges
    are ignored. With each edge in both directions, it is the usual local clustering coefficient.
    """
    shares: NDArray = _clustering((g,))
    return shares


def label_propagation(g: Graph, iterations: int) -> NDArray:
    """Find communities as in LDBC Graphalytics' CDLP.

    Labels start as the ids. At each step, every node takes the label that most of its edges, in and
    out, lead to; or the lowest of those that tie.
    """
    labels: NDArray = _label_propagation((g, as_size(iterations)))
    return labels


def core_number(g: Graph) -> NDArray:
    """Find the greatest k whose k-core holds each node, in the simple undirected graph."""
    cores: NDArray = _core_number((g,))
    return cores


def betweenness(
    g: Graph, sources: Ids | None = None, *, progress: Callable[[int, int], object] | None = None
) -> Array:
    """Sum each node's share of the shortest paths between others: directed, and not normalised.

    Parameters
    ----------
    sources
        Count only the paths from these, once for each time that one is listed. By default, from
        every node, which takes time in proportion to nodes times edges.
    progress
        Called as ``progress(done, total)``, with numbers of sources, many times a second and at the
        end. An exception from it stops the run.

    Examples
    --------
    >>> grt.betweenness(grt.Graph([0, 0, 1, 2], [1, 2, 3, 3])).tolist()
    [0.0, 0.5, 0.5, 0.0]
    """

    def report(done: int, total: int) -> None:  # What `progress` returns need not convert.
        if progress is not None:
            progress(done, total)

    if not (progress is None or callable(progress)):
        raise TypeError(f"betweenness: progress must be callable, got {type(progress).__name__}")
    return _betweenness(
        (g, as_ids("betweenness", "sources", sources), None if progress is None else report)
    )


def topological_sort(g: Graph) -> NDArray:
    """Order the nodes so that every edge goes forward: by the longest path to each, then by id.

    Raises
    ------
    ValueError
        If there is a cycle. The message names one.
    """
    order: NDArray = _topological_sort((g,))
    return order
