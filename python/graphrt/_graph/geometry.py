"""Graphs from points, and choices among points.

`pos` is (N, D), of float32 or float64. `offsets` rise from 0 to N, and cut it into structures,
which never join. Results are exact, and the same on every device.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, overload

import numpy as np

from graphrt import _ffi
from graphrt._array.arguments import as_ids, as_numbers, as_size
from graphrt._array.types import Array, ArrayT, Ids, NumPyArray, NumPyLike
from graphrt._graph import Graph
from graphrt._graph.tuples import attached, with_attributes

_radius_graph = _ffi.native("graph.radius_graph")
_knn_graph = _ffi.native("graph.knn_graph")
_farthest_points = _ffi.native("graph.farthest_points")
_voxel_cluster = _ffi.native("graph.voxel_cluster")


@with_attributes
class Neighbors(NamedTuple):
    """An edge from each point to each query that found it, in storage order.

    Attributes
    ----------
    distances
        One for each edge, with the dtype of `pos`. They have no gradient: for that, see
        `graphrt.torch.edge_vectors`.
    shifts
        (E, 3) of int32, or None without a cell. An edge's vector is
        ``pos[src] + shifts @ cell - pos[dst]``.
    """

    graph: Graph
    distances: Array
    shifts: Array

    @property
    def edge_offsets(self) -> Array:
        """Structure i has the edges from entry i to entry i + 1."""
        return vars(self).get("edge_offsets")


def _searched(who: str, offsets: Any, query: Any, query_offsets: Any) -> tuple[Any, ...]:
    return (
        as_ids(who, "offsets", offsets),
        as_numbers(who, "query", query),
        as_ids(who, "query_offsets", query_offsets),
    )


def _neighbors(found: list[Any]) -> Neighbors:
    return attached(Neighbors(*found[:3]), edge_offsets=found[3])


def _plain(value: Any) -> Any:
    """A few numbers as Python's, whatever array holds them."""
    return value.tolist() if hasattr(value, "tolist") else value


def radius_graph(
    pos: Array,
    r: float,
    *,
    offsets: Ids | None = None,
    query: Array | None = None,
    query_offsets: Ids | None = None,
    cell: Array | None = None,
    pbc: bool | Sequence[bool] | Array = True,
    max_neighbors: int | None = None,
    loop: bool = False,
) -> Neighbors:
    """Join each query to the points that are less than `r` from it.

    Parameters
    ----------
    query, query_offsets
        By default the points are the queries. With others, the graph is bipartite.
    cell
        (3, 3) or (structures, 3, 3), with a lattice vector in each row. Points may lie outside it,
        and it may be smaller than `r`, so that one pair has edges under several shifts.
    pbc
        Which lattice vectors are periodic: one bool, three, or three for each structure. Any other
        vector may be zero.
    max_neighbors
        Keep only that many of the nearest, with ties to the lowest id.
    loop
        Keep each point's pair with itself at shift zero. Its other images are always kept.

    Examples
    --------
    >>> n = grt.radius_graph(np.array([[0.0, 0, 0], [3, 0, 0]]), 1.5, cell=4 * np.eye(3))
    >>> n.graph.edge_index().tolist(), n.distances.tolist(), n.shifts.tolist()
    ([[1, 0], [0, 1]], [1.0, 1.0], [[-1, 0, 0], [1, 0, 0]])
    """
    who = "radius_graph"
    flags = np.asarray(pbc) if isinstance(pbc, int | np.generic | list | tuple) else pbc
    periodic = as_numbers(who, "cell", cell), flags, as_size(max_neighbors)
    given = as_numbers(who, "pos", pos), _plain(r), *_searched(who, offsets, query, query_offsets)
    return _neighbors(_radius_graph((*given, loop, *periodic)))


def knn_graph(
    pos: Array,
    k: int,
    *,
    offsets: Ids | None = None,
    query: Array | None = None,
    query_offsets: Ids | None = None,
    loop: bool = False,
    metric: Literal["euclidean", "cosine"] = "euclidean",
) -> Neighbors:
    """Join each query to its `k` nearest points, with ties to the lowest id.

    A structure with too few gives what it has. Under "cosine", a distance is 1 less the cosine. The
    rest is as in `radius_graph`.

    Examples
    --------
    >>> n = grt.knn_graph(np.array([[0.0], [1.0], [5.0]]), 1)
    >>> n.graph.edge_index().tolist(), n.distances.tolist()
    ([[1, 0, 1], [0, 1, 2]], [1.0, 1.0, 4.0])
    """
    who = "knn_graph"
    given = as_numbers(who, "pos", pos), as_size(k), *_searched(who, offsets, query, query_offsets)
    return _neighbors(_knn_graph((*given, loop, metric)))


@overload
def farthest_points(
    pos: NumPyLike, count: int | Ids, *, offsets: Ids | None = None, start: int | Ids = 0
) -> NumPyArray: ...
@overload
def farthest_points(
    pos: ArrayT, count: int | Ids, *, offsets: Ids | None = None, start: int | Ids = 0
) -> ArrayT: ...
def farthest_points(
    pos: Array, count: int | Ids, *, offsets: Ids | None = None, start: int | Ids = 0
) -> Array:
    """Choose points one by one, each the farthest from those before, and give their ids.

    The ids are distinct, a tie goes to the lowest, and structure follows structure.

    Parameters
    ----------
    count, start
        How many to choose, and the first, counted within its structure: one int, or one for each
        structure. A structure with too few points gives them all.

    Examples
    --------
    >>> grt.farthest_points(np.array([[0.0], [1.0], [4.0], [9.0]]), 3)
    array([0, 3, 2])
    """
    who = "farthest_points"
    points, cuts = as_numbers(who, "pos", pos), as_ids(who, "offsets", offsets)
    return _farthest_points((points, _plain(count), cuts, _plain(start)))


@overload
def voxel_cluster(
    pos: NumPyLike, size: float | Sequence[float], *, offsets: Ids | None = None
) -> NumPyArray: ...
@overload
def voxel_cluster(
    pos: ArrayT, size: float | Sequence[float], *, offsets: Ids | None = None
) -> ArrayT: ...
def voxel_cluster(
    pos: Array, size: float | Sequence[float], *, offsets: Ids | None = None
) -> Array:
    """Give each point the label of its voxel, ``floor(pos / size)``.

    Labels count the voxels that hold a point, by structure and then by coordinates. `size` is one
    length, or one for each axis.

    Examples
    --------
    >>> grt.voxel_cluster(np.array([[7.5], [-0.5], [7.0]]), 2.0)
    array([1, 0, 1])
    """
    who, lengths = "voxel_cluster", _plain(size)
    sizes = list(lengths) if isinstance(lengths, list | tuple) else [lengths]
    return _voxel_cluster((as_numbers(who, "pos", pos), sizes, as_ids(who, "offsets", offsets)))
