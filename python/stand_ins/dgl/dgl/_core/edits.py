"""Adding and removing nodes and edges, in place."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from dgl._core.edges import Edges, offsets_of, places_of
from dgl._core.queries import Queries, paired
from dgl.base import NID, DGLError
from dgl.frame import Frame


def _replaced(items: list[Any], place: int, item: Any) -> list[Any]:
    return [*items[:place], item, *items[place + 1 :]]


def kept_sizes(sizes: Tensor, kept: Tensor) -> Tensor:
    """How many of some ids each graph of a batch has."""
    return torch.searchsorted(kept.sort().values, offsets_of(sizes)).diff()


class Edits(Queries):
    """Adding makes a batch one graph. Removing keeps it a batch. An empty edit does nothing."""

    def _grow(self, ntype: int, count: int, data: Mapping[str, Tensor] | None) -> None:
        frame = self._node_frames[ntype].extended(count, data, self._device)
        self._node_frames = _replaced(self._node_frames, ntype, frame)
        self._edges = [
            Edges(*edges.ends, self._count(src), self._count(dst)) if ntype in (src, dst) else edges
            for edges, (src, dst) in zip(self._edges, self._ends, strict=True)
        ]
        self._batch_nodes = self._batch_edges = None

    def add_nodes(
        self, num: int, data: Mapping[str, Tensor] | None = None, ntype: str | None = None
    ) -> None:
        """Append nodes."""
        if num < 0:
            raise DGLError(f"num must not be negative, got {num}")
        if num:
            self._grow(self.get_ntype_id(ntype), int(num), data)

    def add_edges(
        self, u: Any, v: Any, data: Mapping[str, Tensor] | None = None, etype: Any = None
    ) -> None:
        """Append edges, and any nodes that they need."""
        place = self.get_etype_id(etype)
        added = paired(self._ids("u", u, 2**31 - 1), self._ids("v", v, 2**31 - 1))
        if not len(added[0]):
            return
        frame = self._edge_frames[place].extended(len(added[0]), data, self._device)
        for ids, ntype in zip(added, self._ends[place], strict=True):
            if len(ids) and (lacking := int(ids.max()) + 1 - self._count(ntype)) > 0:
                self._grow(ntype, lacking, None)
        old = self._edges[place]
        src, dst = (torch.cat(parts) for parts in zip(old.ends, added, strict=True))
        self._edges = _replaced(self._edges, place, Edges(src, dst, old.num_src, old.num_dst))
        self._edge_frames = _replaced(self._edge_frames, place, frame)
        self._batch_nodes = self._batch_edges = None

    def _others(self, name: str, given: Any, count: int) -> Tensor:
        keep = torch.ones(count, dtype=torch.bool, device=self._device)
        return keep.index_fill_(0, self._ids(name, given, count), False).nonzero().flatten()

    def _rows(self, frame: Frame, ids: Tensor, store_ids: bool) -> Frame:
        """With `store_ids`, their old ids become a feature."""
        made = frame.subframe(ids)
        if store_ids:
            made[NID] = self._given(ids)
        return made

    def _keep_edges(self, place: int, kept: Tensor, edges: Edges, store_ids: bool) -> None:
        self._edges = _replaced(self._edges, place, edges)
        self._edge_frames = _replaced(
            self._edge_frames, place, self._rows(self._edge_frames[place], kept, store_ids)
        )
        if self._batch_edges:
            self._batch_edges = _replaced(
                self._batch_edges, place, kept_sizes(self._batch_edges[place], kept)
            )

    def remove_edges(self, eids: Any, etype: Any = None, store_ids: bool = False) -> None:
        """Remove edges. The others keep their order."""
        place = self.get_etype_id(etype)
        kept = self._others("eids", eids, self._edges[place].count)
        if len(kept) < self._edges[place].count:
            self._keep_edges(place, kept, self._edges[place].subset(kept), store_ids)

    def remove_nodes(self, nids: Any, ntype: str | None = None, store_ids: bool = False) -> None:
        """Remove nodes and their edges. The edges that remain are sorted by source."""
        own = self.get_ntype_id(ntype)
        kept = self._others("nids", nids, self._count(own))
        if len(kept) == self._count(own):
            return
        places = places_of(kept, self._count(own))
        self._node_frames = [
            self._rows(frame, kept if t == own else self._arange(frame.num_rows), store_ids)
            for t, frame in enumerate(self._node_frames)
        ]
        if self._batch_nodes:
            self._batch_nodes = _replaced(
                self._batch_nodes, own, kept_sizes(self._batch_nodes[own], kept)
            )
        for place, types in enumerate(self._ends):
            src, dst = (
                places[ids] if t == own else ids
                for ids, t in zip(self._edges[place].ends, types, strict=True)
            )
            ids = self._edges[place].grouped(0)[1]
            ids = ids[((src >= 0) & (dst >= 0))[ids]]
            self._keep_edges(
                place, ids, Edges(src[ids], dst[ids], *map(self._count, types)), store_ids
            )
