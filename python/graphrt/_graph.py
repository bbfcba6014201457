"""Graph."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from graphrt import _ffi
from graphrt._exchange import as_ids, as_size
from graphrt._ndarray import NDArray
from graphrt._types import Array, Device, Ids

_create = _ffi.native("graph.Graph")
_from_csr = _ffi.native("graph.from_csr")
_sizes = _ffi.native("graph.sizes", brief=True)
_num_nodes = _ffi.native("graph.num_nodes", brief=True)
_device = _ffi.native("graph.device", brief=True)
_reverse = _ffi.native("graph.reverse", brief=True)
_edges = _ffi.native("graph.edges")
_in_degrees = _ffi.native("graph.in_degrees")
_out_degrees = _ffi.native("graph.out_degrees")
_to = _ffi.native("graph.to")
_prepare = _ffi.native("graph.prepare")


class Graph(_ffi.Object):
    """An immutable directed multigraph, with its own checked copy of the ids.

    Edge i is the i-th pair given, and every edge array, in or out, is in that order. Messages flow
    from source to destination.

    Parameters
    ----------
    src, dst
        Node ids, of any integer dtype. The graph lives on their device.
    num_nodes
        An int, or ``(num_src, num_dst)`` for a bipartite graph; at most 2**31 - 1. By default, one
        more than the greatest id.

    Examples
    --------
    >>> g = grt.Graph([0, 1, 1], [1, 2, 2])
    >>> g
    Graph(num_nodes=3, num_edges=3)
    >>> g.in_degrees().tolist()
    [0, 1, 2]
    """

    __slots__ = ()

    def __new__(cls, src: Ids, dst: Ids, num_nodes: int | tuple[int, int] | None = None) -> Self:
        ends = as_ids("Graph", "src", src), as_ids("Graph", "dst", dst)
        return _ffi.rewrap(cls, _create((*ends, as_size(num_nodes))))

    @classmethod
    def from_csr(cls, indptr: Ids, indices: Ids, num_src: int) -> Self:
        """Take one row per destination, so that `spmm` is that matrix times ``x``.

        Edge i is ``indices[i]``, so the matrix's data are the weights as they stand.
        """
        rows = as_ids("Graph.from_csr", "indptr", indptr)
        columns = as_ids("Graph.from_csr", "indices", indices)
        return _ffi.rewrap(cls, _from_csr((rows, columns, as_size(num_src))))

    @classmethod
    def from_scipy(cls, m: Any) -> Self:
        """Take a SciPy sparse matrix, whose stored entry (i, j) is an edge from i to j.

        Edges are in the order of ``m.tocoo()``, so ``m.tocoo().data`` are their weights.
        """
        if not hasattr(m, "tocoo"):
            raise TypeError(f"Graph.from_scipy: m must be a sparse matrix, got {type(m).__name__}")
        if len(m.shape) != 2:
            raise ValueError(f"Graph.from_scipy: m must have two axes, got shape {m.shape}")
        coo = m.tocoo()
        return cls(coo.row, coo.col, coo.shape)

    @classmethod
    def from_networkx(cls, G: Any) -> Self:  # noqa: N803
        """Take a NetworkX graph. Node i is ``list(G)[i]``, and edge i is ``list(G.edges)[i]``.

        For an undirected graph, the reverses of those edges follow in the same order, self-loops
        aside.
        """
        if not hasattr(G, "is_directed"):
            raise TypeError(
                f"Graph.from_networkx: G must be a NetworkX graph, got {type(G).__name__}"
            )
        number = {node: i for i, node in enumerate(G)}
        pairs = np.array([(number[u], number[v]) for u, v in G.edges()], np.int64).reshape(-1, 2)
        if not G.is_directed():
            pairs = np.concatenate([pairs, pairs[pairs[:, 0] != pairs[:, 1], ::-1]])
        return cls(pairs[:, 0], pairs[:, 1], len(number))

    @property
    def num_nodes(self) -> int:
        """The number of nodes. ValueError if `num_src` and `num_dst` differ."""
        return int(_num_nodes((self,)))

    @property
    def num_src(self) -> int:
        """The number of source nodes."""
        return int(_sizes((self,))[0])

    @property
    def num_dst(self) -> int:
        """The number of destination nodes."""
        return int(_sizes((self,))[1])

    @property
    def num_edges(self) -> int:
        """The number of edges."""
        return int(_sizes((self,))[2])

    @property
    def device(self) -> Device:
        """Where the graph, and so its features, must be."""
        device: Device = _device((self,))
        return device

    def edges(self) -> tuple[NDArray, NDArray]:
        """Copy out the sources and the destinations."""
        src, dst = _edges((self,))
        return src, dst

    def in_degrees(self) -> NDArray:
        """Count the edges into each destination."""
        degrees: NDArray = _in_degrees((self,))
        return degrees

    def out_degrees(self) -> NDArray:
        """Count the edges out of each source."""
        degrees: NDArray = _out_degrees((self,))
        return degrees

    def reverse(self) -> Graph:
        """Turn every edge round, under its old id. The two graphs share their storage."""
        graph: Graph = _reverse((self,))
        return graph

    def to(self, device: object) -> Graph:
        """Copy the graph to `device`, unless it is there already."""
        target = Device(device)
        graph: Graph = self if target == self.device else _to((self, target))
        return graph

    def prepare(self, w: Array | None = None) -> NDArray:
        """Lay out the graph, and a snapshot of `w`, for repeated use.

        Returns
        -------
        NDArray
            An opaque array: ``spmm(packed, x)`` has the bits of ``spmm(g, x, w)``.
        """
        packed: NDArray = _prepare((self, w))
        return packed

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[object, ...]:
        src, dst = (ids.astype("int32") for ids in self.edges())
        return type(self), (src, dst, (self.num_src, self.num_dst))

    def __repr__(self) -> str:
        num_src, num_dst, num_edges = _sizes((self,))
        nodes = num_src if num_src == num_dst else (num_src, num_dst)
        device = "" if self.device == "cpu" else f", device={self.device}"
        return f"Graph(num_nodes={nodes}, num_edges={num_edges}{device})"


_ffi.classes["graphrt.Graph"] = Graph
