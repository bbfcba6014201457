"""Questions about a graph's structure."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack as to_tensor

from dgl._core.edges import Edges, offsets_of
from dgl._core.store import Store
from dgl._core.views import Features, View
from dgl.base import ALL, DGLError, is_all


def _is_number(given: Any) -> bool:
    return isinstance(given, int | np.integer)


class Queries(Store):
    """A number for a node gives a number back, where there is one answer."""

    def _of(self, etype: Any) -> Edges:
        return self._edges[self.get_etype_id(etype)]

    def _nodes_at(self, edges: Edges, end: int, given: Any) -> Tensor:
        return self._ids("uv"[end], given, edges.num_dst if end else edges.num_src)

    def _pairs(self, edges: Edges, u: Any, v: Any) -> tuple[Tensor, Tensor]:
        return paired(self._nodes_at(edges, 0, u), self._nodes_at(edges, 1, v))

    def _edges_named(self, edges: Edges, given: Any) -> Tensor | None:
        """From ids or a pair of ends. None stands for all."""
        if given is None or is_all(given):
            return None
        if isinstance(given, tuple):
            found: Tensor = edges.native.edges_between(*self._pairs(edges, *given))[0]
            return found
        return self._ids("edges", given, edges.count)

    def _in_form(self, edges: Edges, ids: Tensor | None, form: str) -> Any:
        if form not in ("uv", "eid", "all"):
            raise DGLError(f"form must be 'uv', 'eid' or 'all', got {form!r}")
        parts = [] if form == "eid" else list(edges.ends if ids is None else edges.pick(ids))
        parts += [] if form == "uv" else [self._arange(edges.count) if ids is None else ids]
        return self._given(parts[0]) if form == "eid" else tuple(map(self._given, parts))

    def all_edges(self, form: str = "uv", order: str | None = "eid", etype: Any = None) -> Any:
        """List the edges, by id or under "srcdst" by their ends."""
        edges = self._of(etype)
        if order not in ("eid", "srcdst", None):
            raise DGLError(f"order must be 'eid' or 'srcdst', got {order!r}")
        ids = to_tensor(edges.native.sort_edges("src")[1]) if order == "srcdst" else None
        return self._in_form(edges, ids, form)

    @property
    def edges(self) -> View:
        """Called, it is `all_edges`. Indexed by a type, ids or ends, it has their `data`."""

        def select(key: Any) -> Features:
            is_type = isinstance(key, str) or (isinstance(key, tuple) and len(key) == 3)
            place = self.get_etype_id(key if is_type else None)
            ids = None if is_type else self._edges_named(self._edges[place], key)
            return Features(self._edge_frames[place], self._device, ids)

        return View(self.all_edges, select)

    def in_edges(self, v: Any, form: str = "uv", etype: Any = None) -> Any:
        """List the edges into each node in turn."""
        edges = self._of(etype)
        return self._in_form(edges, edges.at(1, self._nodes_at(edges, 1, v)), form)

    def out_edges(self, u: Any, form: str = "uv", etype: Any = None) -> Any:
        """List the edges out of each node in turn."""
        edges = self._of(etype)
        return self._in_form(edges, edges.at(0, self._nodes_at(edges, 0, u)), form)

    def predecessors(self, v: Any, etype: Any = None) -> Any:
        """Give the source of each edge into a node."""
        return self.in_edges(int(v), etype=etype)[0]

    def successors(self, v: Any, etype: Any = None) -> Any:
        """Give the destination of each edge out of a node."""
        return self.out_edges(int(v), etype=etype)[1]

    def _degrees(self, end: int, nodes: Any, etype: Any) -> Any:
        edges = self._of(etype)
        found = (
            edges.degrees(end)
            if is_all(nodes)
            else edges.degrees(end)[self._nodes_at(edges, end, nodes)]
        )
        return int(found) if _is_number(nodes) else self._given(found)

    def in_degrees(self, v: Any = ALL, etype: Any = None) -> Any:
        """Count the edges into each node."""
        return self._degrees(1, v, etype)

    def out_degrees(self, u: Any = ALL, etype: Any = None) -> Any:
        """Count the edges out of each node."""
        return self._degrees(0, u, etype)

    def has_nodes(self, vid: Any, ntype: str | None = None) -> Any:
        """Tell whether each id is a node's."""
        ids = self._ids("vid", vid, 2**63)
        found = ids < self._count(self.get_ntype_id(ntype))
        return bool(found) if _is_number(vid) else found

    def has_edges_between(self, u: Any, v: Any, etype: Any = None) -> Any:
        """Tell whether each pair has an edge."""
        edges = self._of(etype)
        found = edges.native.has_edges(*self._pairs(edges, u, v))
        return bool(found) if _is_number(u) and _is_number(v) else found

    def edge_ids(self, u: Any, v: Any, return_uv: bool = False, etype: Any = None) -> Any:
        """Find each pair's lowest edge; or with `return_uv` all of its edges, after their ends."""
        edges = self._of(etype)
        if return_uv:
            return self._in_form(edges, self._edges_named(edges, (u, v)), "all")
        src, dst = self._pairs(edges, u, v)
        ids = edges.native.edge_ids(src, dst)
        if (ids < 0).any():
            raise DGLError(
                f"there is no edge from {int(src[ids < 0][0])} to {int(dst[ids < 0][0])}"
            )
        return int(ids) if _is_number(u) and _is_number(v) else self._given(ids)

    def find_edges(self, eid: Any, etype: Any = None) -> Any:
        """Give the ends of some edges."""
        edges = self._of(etype)
        return self._in_form(edges, self._ids("eid", eid, edges.count), "uv")

    @property
    def is_multigraph(self) -> bool:
        """Whether a relation has parallel edges."""
        return any(edges.native.coalesce()[0].num_edges < edges.count for edges in self._edges)

    def adj_tensors(self, fmt: str, etype: Any = None) -> Any:
        """Give the ends under "coo"; or under "csr" and "csc" the offsets, neighbours and ids."""
        if fmt not in ("coo", "csr", "csc"):
            raise DGLError(f"fmt must be 'coo', 'csr' or 'csc', got {fmt!r}")
        edges, end = self._of(etype), int(fmt == "csc")
        if fmt == "coo":
            return self._in_form(edges, None, "uv")
        ids = edges.grouped(end)[1]
        return tuple(
            map(self._given, (offsets_of(edges.degrees(end)), edges.ends[1 - end][ids], ids))
        )

    def adj_external(
        self,
        transpose: bool = False,
        ctx: Any = "cpu",
        scipy_fmt: str | None = None,
        etype: Any = None,
    ) -> Any:
        """Give a sparse matrix with a row for each source: PyTorch's or SciPy's."""
        edges = self._of(etype).reversed() if transpose else self._of(etype)
        shape = edges.num_src, edges.num_dst
        if scipy_fmt is None:
            ones = torch.ones(edges.count, device=ctx)
            return torch.sparse_coo_tensor(
                torch.stack(edges.ends).to(ctx), ones, shape, check_invariants=False
            )
        if scipy_fmt not in ("coo", "csr"):
            raise DGLError(f"scipy_fmt must be 'coo' or 'csr', got {scipy_fmt!r}")
        import scipy.sparse

        values, (src, dst) = (
            np.ones(edges.count, np.int64),
            (ids.cpu().numpy().copy() for ids in edges.ends),
        )
        if scipy_fmt == "coo":
            return scipy.sparse.coo_matrix((values, (src, dst)), shape)
        offsets, order = (ids.cpu().numpy().copy() for ids in edges.grouped(0))
        return scipy.sparse.csr_matrix((values, dst[order], offsets), shape)

    def metagraph(self) -> Any:
        """Give a NetworkX graph of the node types, with an edge for each relation."""
        import networkx

        return networkx.MultiDiGraph([(src, dst, name) for src, name, dst in self._relations])


def paired(u: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
    """A single node goes with each of the other side's."""
    if len(u) != len(v) and 1 not in (len(u), len(v)):
        raise DGLError(f"there are {len(u)} sources and {len(v)} destinations")
    src, dst = torch.broadcast_tensors(u, v)
    return src.contiguous(), dst.contiguous()
