"""Many graphs as one."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any

import torch

from dgl._core.edges import Edges, as_ids, offsets_of
from dgl._core.graph import DGLGraph
from dgl.base import ALL, NID, DGLError, is_all
from dgl.frame import Frame, joined


def batch(graphs: Iterable[DGLGraph], ndata: Any = ALL, edata: Any = ALL) -> DGLGraph:
    """Join graphs of the same types. `ndata` and `edata` name the features to keep."""
    parts = list(graphs)
    if not parts:
        raise DGLError("a batch needs at least one graph")
    first = parts[0]
    kind = operator.attrgetter("_ntypes", "_relations", "_idtype", "_device", "is_block")
    if list(map(kind, parts)).count(kind(first)) < len(parts):
        raise DGLError("the graphs of a batch must have the same types, id type and device")
    if first.is_block:
        raise DGLError("blocks cannot be batched")
    nodes, frames = (
        [list(own) for own in zip(*(getattr(g, name) for g in parts), strict=True)]
        for name in ("_node_frames", "_edge_frames")
    )
    node_sizes, edge_sizes = (
        [torch.tensor([frame.num_rows for frame in own], device=first.device) for own in side]
        for side in (nodes, frames)
    )
    starts, edges = list(map(offsets_of, node_sizes)), []
    for place, types in enumerate(first._ends):
        shifts = {t: starts[t][:-1].repeat_interleave(edge_sizes[place]) for t in types}
        src, dst = (
            torch.cat([g._edges[place].ends[end] for g in parts]) + shifts[t]
            for end, t in enumerate(types)
        )
        edges.append(Edges(src, dst, *(int(starts[t][-1]) for t in types)))
    made = first._unbatched(_joined(nodes, ndata), edges, _joined(frames, edata))
    if any(g._batch_nodes for g in parts):
        node_sizes, edge_sizes = (
            [
                torch.cat([g._batch_sizes(of_edges, place) for g in parts])
                for place in range(len(side))
            ]
            for of_edges, side in ((False, nodes), (True, frames))
        )
    made._batch_nodes, made._batch_edges = node_sizes, edge_sizes
    return made


def _joined(by_type: list[list[Frame]], names: Any) -> list[Frame]:
    return [joined(frames, None if is_all(names) else names or ()) for frames in by_type]


def _cuts(g: DGLGraph, of_edges: bool, split: Any) -> list[list[int]]:
    frames, find = (
        (g._edge_frames, g.get_etype_id) if of_edges else (g._node_frames, g.get_ntype_id)
    )
    sizes = (
        [g._batch_sizes(of_edges, p) for p in range(len(frames))]
        if split is None
        else g._sizes_from(split, find, len(frames))
    )
    cuts = [offsets_of(as_ids("the counts", own, 2**63)).tolist() for own in sizes]
    if [own[-1] for own in cuts] != [frame.num_rows for frame in frames]:
        raise DGLError("the counts of the batch do not add up to its nodes and edges")
    return cuts


def _one(
    g: DGLGraph,
    i: int,
    node_cuts: list[list[int]],
    edge_cuts: list[list[int]],
    store_ids: bool = False,
) -> DGLGraph:
    def rows(frame: Frame, start: int, stop: int) -> Frame:
        made = frame.sliced(start, stop)
        made.update({NID: g._given(g._arange(stop)[start:])} if store_ids else {})
        return made

    nodes, frames = (
        [rows(frame, own[i], own[i + 1]) for frame, own in zip(side, cuts, strict=True)]
        for side, cuts in ((g._node_frames, node_cuts), (g._edge_frames, edge_cuts))
    )
    edges = []
    for own, types, cuts in zip(g._edges, g._ends, edge_cuts, strict=True):
        src, dst = (
            as_ids(
                "an edge that leaves its graph",
                ids[cuts[i] : cuts[i + 1]] - node_cuts[t][i],
                nodes[t].num_rows,
            )
            for ids, t in zip(own.ends, types, strict=True)
        )
        edges.append(Edges(src, dst, *(nodes[t].num_rows for t in types)))
    return g._unbatched(nodes, edges, frames)


def unbatch(g: DGLGraph, node_split: Any = None, edge_split: Any = None) -> list[DGLGraph]:
    """Split a batch into its graphs, or by the counts given."""
    cuts = _cuts(g, False, node_split), _cuts(g, True, edge_split)
    if len({len(own) for side in cuts for own in side}) != 1:
        raise DGLError("the nodes and the edges must be split into as many graphs")
    return [_one(g, i, *cuts) for i in range(len(cuts[0][0]) - 1)]


def slice_batch(g: DGLGraph, gid: int, store_ids: bool = False) -> DGLGraph:
    """Give one graph of a batch."""
    place = int(as_ids("gid", gid, g.batch_size))
    return _one(g, place, _cuts(g, False, None), _cuts(g, True, None), store_ids)
