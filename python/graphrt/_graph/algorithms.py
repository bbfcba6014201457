"""Graph algorithms, on the CPU's threads. No result depends on how many there are.

Weights are one real number for each edge, of any dtype. Ids and counts come back as int64, and
other numbers as float64. A bipartite graph is a ValueError.
"""

from __future__ import annotations

from collections.abc import Callable, Set
from typing import Any, Literal, overload

from graphrt import _ffi
from graphrt._array.arguments import as_ids, as_numbers, as_seed, as_size
from graphrt._array.ndarray import NDArray
from graphrt._array.types import Array, ArrayT, Ids, NumPyArray, NumPyLike
from graphrt._graph import Graph

_greedy_matching = _ffi.native("graph.greedy_matching")
_bfs = _ffi.native("graph.bfs")
_multi_source_bfs = _ffi.native("graph.multi_source_bfs")
_sssp = _ffi.native("graph.sssp")
_multi_source_sssp = _ffi.native("graph.multi_source_sssp")
_closeness = _ffi.native("graph.closeness")
_minimum_spanning_forest = _ffi.native("graph.minimum_spanning_forest")
_leiden = _ffi.native("graph.leiden")
_louvain = _ffi.native("graph.louvain")
_modularity = _ffi.native("graph.modularity")
_pagerank = _ffi.native("graph.pagerank")
_connected_components = _ffi.native("graph.connected_components")
_triangle_count = _ffi.native("graph.triangle_count")
_clustering = _ffi.native("graph.clustering")
_label_propagation = _ffi.native("graph.label_propagation")
_core_number = _ffi.native("graph.core_number")
_betweenness = _ffi.native("graph.betweenness")
_topological_sort = _ffi.native("graph.topological_sort")


def _is_many(source: object) -> bool:
    return isinstance(source, list | tuple | range | Set) or getattr(source, "ndim", 0) > 0


def _sources(who: str, source: Ids) -> Array:
    return as_ids(who, "sources", list(source) if isinstance(source, Set) else source)


@overload
def bfs(g: Graph, source: int, *, return_parents: Literal[False] = False) -> NDArray: ...
@overload
def bfs(g: Graph, source: int, *, return_parents: Literal[True]) -> tuple[NDArray, NDArray]: ...
@overload
def bfs(g: Graph, source: int | Ids, *, return_parents: bool = False) -> Any: ...
def bfs(g: Graph, source: int | Ids, *, return_parents: bool = False) -> Any:
    """Count the hops from `source` along outgoing edges; -1 where it cannot reach.

    Given several sources, it counts from the nearest.

    With `return_parents`, give ``(hops, parents)``. A node's parent is its lowest predecessor that
    is a hop nearer, or -1. A source is its own.

    Examples
    --------
    >>> grt.bfs(grt.Graph([0, 1, 3], [1, 2, 0]), 0).tolist()
    [0, 1, 2, -1]
    >>> grt.bfs(grt.Graph([0, 1, 3], [1, 2, 0]), {1, 3}).tolist()
    [1, 0, 1, 0]
    """
    if _is_many(source):
        result = _multi_source_bfs((g, _sources("bfs", source), return_parents))
    else:
        result = _bfs((g, as_size(source), return_parents))
    return tuple(result) if return_parents else result


@overload
def sssp(
    g: Graph, source: int | Ids, weights: NumPyLike, *, return_parents: Literal[False] = False
) -> NumPyArray: ...
@overload
def sssp(
    g: Graph, source: int | Ids, weights: ArrayT, *, return_parents: Literal[False] = False
) -> ArrayT: ...
@overload
def sssp(
    g: Graph, source: int | Ids, weights: NumPyLike, *, return_parents: Literal[True]
) -> tuple[NumPyArray, NumPyArray]: ...
@overload
def sssp(
    g: Graph, source: int | Ids, weights: ArrayT, *, return_parents: Literal[True]
) -> tuple[ArrayT, ArrayT]: ...
@overload
def sssp(g: Graph, source: int | Ids, weights: Array, *, return_parents: bool) -> Any: ...
def sssp(g: Graph, source: int | Ids, weights: Array, *, return_parents: bool = False) -> Any:
    """Find the least sum of weights from `source`; inf where it cannot reach.

    Given several sources, it measures from the nearest.

    With `return_parents`, give ``(distances, parents)``. A node's parent is the node before it on a
    shortest path, or -1. Of several, it is the lowest that is nearer. A source is its own.

    Examples
    --------
    >>> g = grt.Graph([0, 0, 1], [1, 2, 2], 4)
    >>> grt.sssp(g, 0, [1, 5, 2], return_parents=True)
    (array([ 0.,  1.,  3., inf]), array([ 0,  0,  1, -1]))
    """
    weights = as_numbers("sssp", "weights", weights)
    if _is_many(source):
        result = _multi_source_sssp((g, weights, _sources("sssp", source), return_parents))
    else:
        result = _sssp((g, as_size(source), weights, return_parents))
    return tuple(result) if return_parents else result


@overload
def closeness(g: Graph, weights: NumPyLike) -> NumPyArray: ...
@overload
def closeness(g: Graph, weights: ArrayT | None = None) -> ArrayT: ...
def closeness(g: Graph, weights: Array | None = None) -> Array:
    """Score each node by how near the others are, along paths that lead to it, as NetworkX does.

    If r of the n - 1 other nodes reach it, the score is r over the sum of their distances, times
    r / (n - 1). It is 0 if that sum is. Time is in proportion to nodes times edges.

    Examples
    --------
    >>> grt.closeness(grt.Graph([0, 1, 1, 2], [1, 0, 2, 1])).tolist()[1]
    1.0
    """
    return _closeness((g, as_numbers("closeness", "weights", weights)))


@overload
def minimum_spanning_forest(g: Graph, weights: NumPyLike) -> NumPyArray: ...
@overload
def minimum_spanning_forest(g: Graph, weights: ArrayT) -> ArrayT: ...
def minimum_spanning_forest(g: Graph, weights: Array) -> Array:
    """Find the lightest set of edges that joins each component, and give their ids, rising.

    Direction is ignored. Of edges with equal weights, the one with the lowest id is tried first.

    Examples
    --------
    >>> grt.minimum_spanning_forest(grt.Graph([0, 1, 2], [1, 2, 0]), [3, 1, 2])
    array([1, 2])
    """
    return _minimum_spanning_forest((g, as_numbers("minimum_spanning_forest", "weights", weights)))


@overload
def leiden(
    g: Graph, weights: NumPyLike, *, resolution: float = 1.0, seed: int = 0
) -> NumPyArray: ...
@overload
def leiden(
    g: Graph, weights: ArrayT | None = None, *, resolution: float = 1.0, seed: int = 0
) -> ArrayT: ...
def leiden(
    g: Graph, weights: Array | None = None, *, resolution: float = 1.0, seed: int = 0
) -> Array:
    """Find connected communities of high `modularity`, and give each node's.

    Communities are numbered from 0 by size, largest first, and then by their smallest nodes.
    Direction is ignored: each edge adds its weight to the pair of nodes that it joins.

    Parameters
    ----------
    resolution
        Higher values give more and smaller communities.
    seed
        It sets the order in which nodes are visited. One seed always gives the same labels.

    Examples
    --------
    >>> two_triangles = grt.Graph([0, 1, 2, 3, 4, 5, 2], [1, 2, 0, 4, 5, 3, 3])
    >>> grt.leiden(two_triangles).tolist()
    [0, 0, 0, 1, 1, 1]
    """
    return _leiden(
        (g, as_numbers("leiden", "weights", weights), resolution, as_seed("leiden", seed))
    )


@overload
def louvain(
    g: Graph, weights: NumPyLike, *, resolution: float = 1.0, seed: int = 0
) -> NumPyArray: ...
@overload
def louvain(
    g: Graph, weights: ArrayT | None = None, *, resolution: float = 1.0, seed: int = 0
) -> ArrayT: ...
def louvain(
    g: Graph, weights: Array | None = None, *, resolution: float = 1.0, seed: int = 0
) -> Array:
    """Find communities as `leiden` does, by the older method. Some may not be connected."""
    who = "louvain"
    return _louvain((g, as_numbers(who, "weights", weights), resolution, as_seed(who, seed)))


def modularity(
    g: Graph, labels: Ids, weights: Array | None = None, *, resolution: float = 1.0
) -> float:
    """Give the share of the weight within communities, less `resolution` times the share by chance.

    `labels` has an integer for each node. Direction is ignored. A graph with no weight scores 0.

    Examples
    --------
    >>> grt.modularity(grt.Graph([0, 2], [1, 3]), [7, 7, 9, 9])
    0.5
    """
    who = "modularity"
    arrays = as_ids(who, "labels", labels), as_numbers(who, "weights", weights)
    return float(_modularity((g, *arrays, resolution)))


@overload
def pagerank(
    g: Graph,
    *,
    damping: float = 0.85,
    tol: float = 1e-06,
    max_iterations: int = 1000,
    iterations: int | None = None,
    weights: None = None,
    personalization: None = None,
) -> NDArray: ...
@overload
def pagerank(
    g: Graph,
    *,
    damping: float = 0.85,
    tol: float = 1e-06,
    max_iterations: int = 1000,
    iterations: int | None = None,
    weights: NumPyLike,
    personalization: Array | None = None,
) -> NumPyArray: ...
@overload
def pagerank(
    g: Graph,
    *,
    damping: float = 0.85,
    tol: float = 1e-06,
    max_iterations: int = 1000,
    iterations: int | None = None,
    weights: ArrayT,
    personalization: Array | None = None,
) -> ArrayT: ...
@overload
def pagerank(
    g: Graph,
    *,
    damping: float = 0.85,
    tol: float = 1e-06,
    max_iterations: int = 1000,
    iterations: int | None = None,
    weights: Array | None = None,
    personalization: Array | None = None,
) -> Any: ...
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


@overload
def betweenness(
    g: Graph,
    sources: None = None,
    weights: None = None,
    *,
    progress: Callable[[int, int], object] | None = None,
) -> NDArray: ...
@overload
def betweenness(
    g: Graph,
    sources: NumPyLike,
    weights: Array | None = None,
    *,
    progress: Callable[[int, int], object] | None = None,
) -> NumPyArray: ...
@overload
def betweenness(
    g: Graph,
    sources: Ids | None = None,
    weights: Array | None = None,
    *,
    progress: Callable[[int, int], object] | None = None,
) -> Any: ...
def betweenness(
    g: Graph,
    sources: Ids | None = None,
    weights: Array | None = None,
    *,
    progress: Callable[[int, int], object] | None = None,
) -> Array:
    """Sum each node's share of the shortest paths between others: directed, and not normalised.

    Parameters
    ----------
    sources
        Count only the paths from these, once for each time that one is listed. By default, from
        every node, which takes time in proportion to nodes times edges.
    weights
        Positive lengths; by default, paths are measured in hops. Paths tie if their sums are equal
        in float64.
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
    sources = as_ids("betweenness", "sources", sources)
    weights = as_numbers("betweenness", "weights", weights)
    return _betweenness((g, sources, None if progress is None else report, weights))


def topological_sort(g: Graph) -> NDArray:
    """Order the nodes so that every edge goes forward: by the longest path to each, then by id.

    Raises
    ------
    ValueError
        If there is a cycle. The message names one.
    """
    order: NDArray = _topological_sort((g,))
    return order


@overload
def greedy_matching(g: Graph, weights: NumPyLike, *, seed: int) -> NumPyArray: ...
@overload
def greedy_matching(g: Graph, weights: ArrayT | None = None, *, seed: int) -> ArrayT: ...
def greedy_matching(g: Graph, weights: Array | None = None, *, seed: int) -> Array:
    """Pair nodes along edges until no edge joins two free ones, and give each node's partner.

    In a random order, each free node takes the free node that its heaviest outgoing edge leads to,
    or without weights any. A node that is left over is its own partner.

    Examples
    --------
    >>> grt.greedy_matching(grt.Graph([0, 0], [1, 2]), [1.0, 3.0], seed=0)
    array([2, 1, 0])
    """
    who = "greedy_matching"
    return _greedy_matching((g, as_seed(who, seed), as_numbers(who, "weights", weights)))
