"""The methods of Graph that read its structure."""

from __future__ import annotations

from typing import TYPE_CHECKING, overload

from graphrt import _ffi
from graphrt._array.arguments import ids_for
from graphrt._array.ndarray import NDArray
from graphrt._array.types import Array, ArrayT, Ids, NumPyArray, NumPyLike

if TYPE_CHECKING:
    from graphrt._graph import Graph

_to_csr = _ffi.native("graph.to_csr")
_to_csc = _ffi.native("graph.to_csc")
_find_edges = _ffi.native("graph.find_edges")
_edge_ids = _ffi.native("graph.edge_ids")
_has_edges = _ffi.native("graph.has_edges")
_edges_between = _ffi.native("graph.edges_between")
_in_edges = _ffi.native("graph.in_edges")
_out_edges = _ffi.native("graph.out_edges")


def to_csr(self: Graph) -> tuple[NDArray, NDArray, NDArray]:
    """Give ``(indptr, sources, edge_ids)``, with one row per destination, as `from_csr` takes.

    Each row is sorted by source, then by edge id.

    Examples
    --------
    >>> [a.tolist() for a in grt.Graph([2, 0, 1], [1, 1, 0]).to_csr()]
    [[0, 1, 3, 3], [1, 0, 2], [2, 1, 0]]
    """
    return tuple(_to_csr((self,)))


def to_csc(self: Graph) -> tuple[NDArray, NDArray, NDArray]:
    """Give ``(indptr, destinations, edge_ids)``, with one column per source."""
    return tuple(_to_csc((self,)))


@overload
def find_edges(self: Graph, edge_ids: NumPyLike) -> tuple[NumPyArray, NumPyArray]: ...
@overload
def find_edges(self: Graph, edge_ids: ArrayT) -> tuple[ArrayT, ArrayT]: ...
def find_edges(self: Graph, edge_ids: Ids) -> tuple[Array, Array]:
    """Give the sources and the destinations of some edges."""
    return tuple(_find_edges((self, ids_for(self, "find_edges", "edge_ids", edge_ids))))


@overload
def edge_ids(self: Graph, src: NumPyLike, dst: Ids) -> NumPyArray: ...
@overload
def edge_ids(self: Graph, src: ArrayT, dst: Ids) -> ArrayT: ...
def edge_ids(self: Graph, src: Ids, dst: Ids) -> Array:
    """Find, for each pair, the lowest id of an edge from ``src[i]`` to ``dst[i]``, or -1.

    Examples
    --------
    >>> grt.Graph([0, 1, 1], [1, 2, 2]).edge_ids([1, 2], [2, 1])
    array([ 1, -1])
    """
    return _edge_ids(
        (self, ids_for(self, "edge_ids", "src", src), ids_for(self, "edge_ids", "dst", dst))
    )


@overload
def has_edges(self: Graph, src: NumPyLike, dst: Ids) -> NumPyArray: ...
@overload
def has_edges(self: Graph, src: ArrayT, dst: Ids) -> ArrayT: ...
def has_edges(self: Graph, src: Ids, dst: Ids) -> Array:
    """Tell, for each pair, whether an edge runs from ``src[i]`` to ``dst[i]``."""
    return _has_edges(
        (self, ids_for(self, "has_edges", "src", src), ids_for(self, "has_edges", "dst", dst))
    )


@overload
def edges_between(self: Graph, src: NumPyLike, dst: Ids) -> tuple[NumPyArray, NumPyArray]: ...
@overload
def edges_between(self: Graph, src: ArrayT, dst: Ids) -> tuple[ArrayT, ArrayT]: ...
def edges_between(self: Graph, src: Ids, dst: Ids) -> tuple[Array, Array]:
    """Find every edge of each pair: pair i has ``edge_ids[offsets[i]:offsets[i + 1]]``.

    Examples
    --------
    >>> grt.Graph([0, 1, 1], [1, 2, 2]).edges_between([1, 2], [2, 1])
    (array([1, 2]), array([0, 2, 2]))
    """
    ends = ids_for(self, "edges_between", "src", src), ids_for(self, "edges_between", "dst", dst)
    return tuple(_edges_between((self, *ends)))


@overload
def in_edges(self: Graph, nodes: NumPyLike) -> NumPyArray: ...
@overload
def in_edges(self: Graph, nodes: ArrayT) -> ArrayT: ...
def in_edges(self: Graph, nodes: Ids) -> Array:
    """Give the ids of the edges into each of `nodes` in turn, by source and then by id."""
    return _in_edges((self, ids_for(self, "in_edges", "nodes", nodes)))


@overload
def out_edges(self: Graph, nodes: NumPyLike) -> NumPyArray: ...
@overload
def out_edges(self: Graph, nodes: ArrayT) -> ArrayT: ...
def out_edges(self: Graph, nodes: Ids) -> Array:
    """Give the ids of the edges out of each of `nodes` in turn, by destination and then by id."""
    return _out_edges((self, ids_for(self, "out_edges", "nodes", nodes)))
