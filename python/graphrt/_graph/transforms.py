"""The methods of Graph that make another.

One that adds, drops or reorders edges returns ``(graph, edge_ids)``, with the old id of each edge.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, overload

from graphrt import _ffi
from graphrt._array.arguments import as_size, ids_for
from graphrt._array.ndarray import NDArray
from graphrt._array.types import Array, ArrayT, Ids, NumPyArray, NumPyLike

if TYPE_CHECKING:
    from graphrt._graph import Graph

_sort_edges = _ffi.native("graph.sort_edges")
_coalesce = _ffi.native("graph.coalesce")
_to_undirected = _ffi.native("graph.to_undirected")
_add_self_loops = _ffi.native("graph.add_self_loops")
_remove_self_loops = _ffi.native("graph.remove_self_loops")
_remove_edges = _ffi.native("graph.remove_edges")
_edge_subgraph = _ffi.native("graph.edge_subgraph")
_submatrix = _ffi.native("graph.submatrix")
_subgraph = _ffi.native("graph.subgraph")
_k_hop_subgraph = _ffi.native("graph.k_hop_subgraph")
_relabel = _ffi.native("graph.relabel")
_permute = _ffi.native("graph.permute")
_compact = _ffi.native("graph.compact")
_locality_order = _ffi.native("graph.locality_order")


def sort_edges(self: Graph, by: Literal["dst", "src"] = "dst") -> tuple[Graph, NDArray]:
    """Sort the edges by one end, then the other, then id, and give ``(graph, edge_ids)``.

    Sorted by destination, they are in storage order, in which edge weights are read fastest.
    """
    return tuple(_sort_edges((self, by)))


@overload
def coalesce(self: Graph, *, return_inverse: Literal[False] = False) -> tuple[Graph, NDArray]: ...
@overload
def coalesce(self: Graph, *, return_inverse: Literal[True]) -> tuple[Graph, NDArray, NDArray]: ...
@overload
def coalesce(self: Graph, *, return_inverse: bool) -> tuple[Any, ...]: ...
def coalesce(self: Graph, *, return_inverse: bool = False) -> tuple[Any, ...]:
    """Merge parallel edges into the lowest, and give ``(graph, edge_ids)`` in storage order.

    With `return_inverse`, the new id of each old edge comes third. `sparse_sum` also adds weights.

    Examples
    --------
    >>> g, first, inverse = grt.Graph([1, 0, 1], [2, 1, 2]).coalesce(return_inverse=True)
    >>> first.tolist(), inverse.tolist()
    ([1, 0], [1, 0, 1])
    """
    return tuple(_coalesce((self, return_inverse)))


def to_undirected(self: Graph) -> tuple[Graph, NDArray]:
    """Keep one edge each way for each pair that has any, and give ``(graph, edge_ids)``.

    An edge's old id is the lowest in its own direction, or if there is none, in the other.
    """
    return tuple(_to_undirected((self,)))


def add_self_loops(self: Graph) -> tuple[Graph, NDArray]:
    """Append a loop for every node, even one that has a loop, and give ``(graph, edge_ids)``.

    A loop's old id is -1, which as an index would give it the last edge's data. Carry data over
    with `gather` and a `fill`.

    Examples
    --------
    >>> g, edge_ids = grt.Graph([0], [1]).add_self_loops()
    >>> edge_ids.tolist()
    [0, -1, -1]
    >>> grt.gather(np.array([0.5]), edge_ids, fill=1)
    array([0.5, 1. , 1. ])
    """
    return tuple(_add_self_loops((self,)))


def remove_self_loops(self: Graph) -> tuple[Graph, NDArray]:
    """Drop the loops, and give ``(graph, edge_ids)``. The other edges keep their order."""
    return tuple(_remove_self_loops((self,)))


@overload
def remove_edges(self: Graph, edge_ids: NumPyLike) -> tuple[Graph, NumPyArray]: ...
@overload
def remove_edges(self: Graph, edge_ids: ArrayT) -> tuple[Graph, ArrayT]: ...
def remove_edges(self: Graph, edge_ids: Ids) -> tuple[Graph, Array]:
    """Drop some edges, and give ``(graph, edge_ids)``. The others keep their order."""
    return tuple(_remove_edges((self, ids_for(self, "remove_edges", "edge_ids", edge_ids))))


@overload
def edge_subgraph(self: Graph, edge_ids: NumPyLike) -> tuple[Graph, NumPyArray]: ...
@overload
def edge_subgraph(self: Graph, edge_ids: ArrayT) -> tuple[Graph, ArrayT]: ...
def edge_subgraph(self: Graph, edge_ids: Ids) -> tuple[Graph, Array]:
    """Keep some edges, in the order given, and give ``(graph, edge_ids)``. Every node stays."""
    return tuple(_edge_subgraph((self, ids_for(self, "edge_subgraph", "edge_ids", edge_ids))))


def submatrix(self: Graph, src: Ids | None = None, dst: Ids | None = None) -> tuple[Graph, Array]:
    """Keep some distinct sources and destinations, and give ``(graph, edge_ids)``.

    Each end is renumbered in the order given, and None keeps it whole: ``submatrix(dst=rows)`` is a
    slice of rows.

    Examples
    --------
    >>> grt.Graph([0, 1, 2], [1, 2, 2]).submatrix(dst=[2])
    (Graph(num_nodes=(3, 1), num_edges=2), array([1, 2]))
    """
    return tuple(
        _submatrix(
            (self, ids_for(self, "submatrix", "src", src), ids_for(self, "submatrix", "dst", dst))
        )
    )


@overload
def subgraph(self: Graph, nodes: NumPyLike) -> tuple[Graph, NumPyArray]: ...
@overload
def subgraph(self: Graph, nodes: ArrayT) -> tuple[Graph, ArrayT]: ...
def subgraph(self: Graph, nodes: Ids) -> tuple[Graph, Array]:
    """Keep some distinct nodes and the edges among them, and give ``(graph, edge_ids)``.

    Node i is the old ``nodes[i]``. Edges come by destination, then by old source and id.

    Examples
    --------
    >>> g, edge_ids = grt.Graph([0, 1, 2], [1, 2, 0]).subgraph([2, 1])
    >>> g.edge_index().tolist(), edge_ids.tolist()
    ([[1], [0]], [1])
    """
    return tuple(_subgraph((self, ids_for(self, "subgraph", "nodes", nodes))))


@overload
def k_hop_subgraph(
    self: Graph, seeds: NumPyLike, hops: int, *, direction: Literal["in", "out", "both"] = "in"
) -> tuple[Graph, NumPyArray, NumPyArray]: ...
@overload
def k_hop_subgraph(
    self: Graph, seeds: ArrayT, hops: int, *, direction: Literal["in", "out", "both"] = "in"
) -> tuple[Graph, ArrayT, ArrayT]: ...
def k_hop_subgraph(
    self: Graph, seeds: Ids, hops: int, *, direction: Literal["in", "out", "both"] = "in"
) -> tuple[Graph, Array, Array]:
    """Take the `subgraph` within `hops` edges of some seeds, and give ``(graph, edge_ids, nodes)``.

    The nodes are the seeds, which must be distinct, and then the others by distance and by id. "in"
    follows edges backwards, to the nodes whose messages reach the seeds.
    """
    ids = ids_for(self, "k_hop_subgraph", "seeds", seeds)
    (graph, edge_ids), nodes = _k_hop_subgraph((self, ids, as_size(hops), direction))
    return graph, edge_ids, nodes


def relabel(self: Graph, mapping: Ids, num_nodes: int | None = None) -> Graph:
    """Turn node v into ``mapping[v]``, which may merge nodes. Edges keep their ids."""
    graph: Graph = _relabel(
        (self, ids_for(self, "relabel", "mapping", mapping), as_size(num_nodes))
    )
    return graph


def permute(self: Graph, order: Ids) -> Graph:
    """Make node i the old ``order[i]``, to go with ``x[order]``. Edges keep their ids."""
    graph: Graph = _permute((self, ids_for(self, "permute", "order", order)))
    return graph


def compact(self: Graph) -> tuple[Graph, NDArray]:
    """Drop the nodes that have no edge, and give ``(graph, nodes)``. Edges keep their ids.

    Examples
    --------
    >>> grt.Graph([70], [5]).compact()[1].tolist()
    [5, 70]
    """
    return tuple(_compact((self,)))


def locality_order(self: Graph, method: Literal["rcm", "degree"] = "rcm") -> NDArray:
    """Find an order for `permute` under which kernels miss the cache less.

    "rcm", reverse Cuthill-McKee, puts neighbours near each other: it suits meshes, roads and
    communities. "degree" puts the hubs first.
    """
    order: NDArray = _locality_order((self, method))
    return order
