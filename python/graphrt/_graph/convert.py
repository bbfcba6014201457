"""Other libraries' graphs to Graph's arguments, and the methods of Graph that convert back.

In a matrix, entry (i, j) is an edge from i to j.
"""

from __future__ import annotations

import importlib
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from graphrt._array.exchange import from_dlpack
from graphrt._array.ids import concat
from graphrt._array.ndarray import NDArray
from graphrt._array.types import Array, is_instance

if TYPE_CHECKING:
    from graphrt._graph import Graph


def _check_weights(who: str, g: Graph, w: Array) -> None:
    if tuple(w.shape) != (g.num_edges,):
        raise ValueError(f"{who}: w must have shape ({g.num_edges},), got {tuple(w.shape)}")


def _host_weights(who: str, g: Graph, w: Array) -> np.ndarray[Any, Any]:
    weights = np.array(w if isinstance(w, list | tuple) else from_dlpack(w).to("cpu"))
    _check_weights(who, g, weights)
    return weights


def ends_of_edge_index(edge_index: Array) -> tuple[Array, Array]:
    rows = edge_index if isinstance(edge_index, list | tuple) else from_dlpack(edge_index)
    shape = rows.shape if isinstance(rows, NDArray) else (len(rows), ...)
    if len(shape) != 2 or shape[0] != 2:
        raise ValueError(
            f"Graph.from_edge_index: edge_index must have shape (2, edges), got {shape}"
        )
    return rows[0], rows[1]


def edge_index(self: Graph) -> NDArray:
    """Give PyG's form: two rows, of sources and of destinations."""
    both: NDArray = concat(self.edges())
    return both.reshape(2, self.num_edges)


def ends_of_scipy(m: Any) -> tuple[Array, Array, Any]:
    if not hasattr(m, "tocoo"):
        raise TypeError(f"Graph.from_scipy: m must be a sparse matrix, got {type(m).__name__}")
    if len(m.shape) != 2:
        raise ValueError(f"Graph.from_scipy: m must have two axes, got shape {m.shape}")
    coo = m.tocoo()
    return coo.row, coo.col, coo.shape


def to_scipy(self: Graph, w: Array | None = None, *, format: str = "coo") -> Any:
    """Give a SciPy sparse array with ``w[e]``, or 1.0, at (source, destination).

    "coo" keeps every edge, in order. The other formats add parallel edges up.
    """
    data = np.ones(self.num_edges) if w is None else _host_weights("to_scipy", self, w)
    ends = tuple(ids.to("cpu").numpy() for ids in self.edges())
    sparse = importlib.import_module("scipy.sparse")
    return sparse.coo_array((data, ends), shape=(self.num_src, self.num_dst)).asformat(format)


def ends_of_networkx(G: Any) -> tuple[Array, Array, Any]:  # noqa: N803
    if not hasattr(G, "is_directed"):
        raise TypeError(f"Graph.from_networkx: G must be a NetworkX graph, got {type(G).__name__}")
    number = {node: i for i, node in enumerate(G)}
    pairs = np.array([(number[u], number[v]) for u, v in G.edges()], np.int64).reshape(-1, 2)
    if not G.is_directed():
        pairs = np.concatenate([pairs, pairs[pairs[:, 0] != pairs[:, 1], ::-1]])
    return pairs[:, 0], pairs[:, 1], len(number)


def to_networkx(self: Graph, w: Array | None = None) -> Any:
    """Give a ``MultiDiGraph`` whose keys are the edge ids, with `w` as "weight".

    A bipartite graph's destinations are numbered after its sources.
    """
    shift = self.num_src if self.bipartite else 0
    src, dst = self.edges()
    columns = [src.tolist(), (dst + shift).tolist(), range(self.num_edges)]
    if w is None:
        columns.append([{}] * self.num_edges)
    else:
        columns.append([{"weight": x} for x in _host_weights("to_networkx", self, w).tolist()])
    result = importlib.import_module("networkx").MultiDiGraph()
    result.add_nodes_from(range(shift + self.num_dst))
    result.add_edges_from(zip(*columns, strict=True))
    return result


def ends_of_torch_sparse(m: Any) -> tuple[Array, Array, Any]:
    layout = str(m.layout) if is_instance(m, "torch", "Tensor") else type(m).__name__
    if layout not in ("torch.sparse_coo", "torch.sparse_csr", "torch.sparse_csc"):
        raise TypeError(
            f"Graph.from_torch_sparse: m must be a COO, CSR or CSC tensor, got {layout}"
        )
    if m.ndim - m.dense_dim() != 2:
        raise ValueError(
            f"Graph.from_torch_sparse: m must have two sparse axes, got shape {tuple(m.shape)}"
        )
    expand = sys.modules["torch"].repeat_interleave
    if layout == "torch.sparse_csr":
        src, dst = expand(m.crow_indices().diff()), m.col_indices()
    elif layout == "torch.sparse_csc":
        src, dst = m.row_indices(), expand(m.ccol_indices().diff())
    else:
        src, dst = m._indices()
    return src, dst, tuple(m.shape[:2])


def to_torch_sparse(self: Graph, w: Array | None = None, *, layout: object = None) -> Any:
    """Give a sparse tensor with ``w[e]``, or 1.0, at (source, destination).

    By default it is COO, with every edge in order. Another `layout` adds parallel edges up.
    """
    torch = importlib.import_module("torch")
    index = torch.from_dlpack(self.edge_index())
    if w is None:
        w = torch.ones(self.num_edges, device=index.device)
    elif not isinstance(w, torch.Tensor):
        w = (
            torch.as_tensor(w)
            if isinstance(w, list | tuple)
            else torch.from_dlpack(from_dlpack(w, copy=True))
        )
    _check_weights("to_torch_sparse", self, w)
    m = torch.sparse_coo_tensor(index, w, (self.num_src, self.num_dst), check_invariants=False)
    return m if layout in (None, torch.sparse_coo) else m.coalesce().to_sparse(layout=layout)
