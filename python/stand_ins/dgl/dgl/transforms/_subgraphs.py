"""Parts of a graph. They inherit its features, which are copied only once they are read."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

import graphrt as grt
from dgl._core.edges import Edges, first_seen, places_of
from dgl._core.graph import DGLBlock, DGLGraph
from dgl.base import DGLError
from dgl.frame import Frame


def by_type(g: DGLGraph, given: Any, of_edges: bool = False, side: int = 0) -> list[Tensor]:
    """Ids for every type, from ids, a mask, or a dict of those. `side` is for a block."""
    frames = g._edge_frames if of_edges else g._node_frames
    find = (
        g.get_etype_id
        if of_edges
        else g.get_ntype_id_from_dst
        if side and g.is_block
        else g.get_ntype_id
    )
    found = [g._arange(0)] * len(frames)
    for key, ids in given.items() if isinstance(given, Mapping) else [(None, given)]:
        count = frames[find(key)].num_rows
        if isinstance(ids, Tensor) and ids.dtype == torch.bool:
            if ids.shape != (count,):
                raise DGLError(f"a mask must have {count} entries, got {tuple(ids.shape)}")
            ids = g._given(ids.nonzero().flatten())
        found[find(key)] = g._ids("edges" if of_edges else "nodes", ids, count)
    return found


def _no_block(g: DGLGraph) -> None:
    if g.is_block:
        raise DGLError("a block has no subgraphs")


def induced(
    g: DGLGraph, nodes: Sequence[Tensor] | None, ids: Sequence[Tensor], store_ids: bool = True
) -> DGLGraph:
    """Keep some edges of each relation; and some nodes of each type, or with None all."""
    frames = [
        g._rows(frame, own, store_ids) for frame, own in zip(g._edge_frames, ids, strict=True)
    ]
    if nodes is None:
        edges = [old.subset(own) for old, own in zip(g._edges, ids, strict=True)]
        return g._unbatched([frame.clone() for frame in g._node_frames], edges, frames)
    places = [places_of(own, g._count(t)) for t, own in enumerate(nodes)]
    edges = []
    for old, own, (s, d) in zip(g._edges, ids, g._ends, strict=True):
        src, dst = old.pick(own)
        edges.append(Edges(places[s][src], places[d][dst], len(nodes[s]), len(nodes[d])))
    return g._unbatched(
        [g._rows(f, own, store_ids) for f, own in zip(g._node_frames, nodes, strict=True)],
        edges,
        frames,
    )


def node_subgraph(
    graph: DGLGraph,
    nodes: Any,
    *,
    relabel_nodes: bool = True,
    store_ids: bool = True,
    output_device: Any = None,
) -> DGLGraph:
    """Keep some nodes, in the order given, and the edges among them."""
    _no_block(graph)
    chosen, ids = by_type(graph, nodes), []
    if any(len(grt.unique(own)) < len(own) for own in chosen):
        raise DGLError("the nodes of a subgraph must be distinct")
    for edges, (src, dst) in zip(graph._edges, graph._ends, strict=True):
        leaving = edges.at(0, chosen[src])
        ids.append(leaving[torch.isin(edges.ends[1][leaving], chosen[dst])])
    return induced(graph, chosen if relabel_nodes else None, ids, store_ids).to(output_device)


def _touched(g: DGLGraph, ids: Sequence[Tensor] | None) -> list[list[Tensor]]:
    """For each node type, the ends of that type among some edges, or all."""
    found = [[g._arange(0)] for _ in g._ntypes]
    for place, (edges, types) in enumerate(zip(g._edges, g._ends, strict=True)):
        for ends, ntype in zip(
            edges.ends if ids is None else edges.pick(ids[place]), types, strict=True
        ):
            found[ntype].append(ends)
    return found


def _of_edges(g: DGLGraph, ids: Sequence[Tensor], relabel: bool, store_ids: bool) -> DGLGraph:
    nodes = [first_seen(*parts)[0] for parts in _touched(g, ids)] if relabel else None
    return induced(g, nodes, ids, store_ids)


def edge_subgraph(
    graph: DGLGraph,
    edges: Any,
    *,
    relabel_nodes: bool = True,
    store_ids: bool = True,
    output_device: Any = None,
) -> DGLGraph:
    """Keep some edges, in the order given, and their ends."""
    if relabel_nodes:
        _no_block(graph)
    return _of_edges(graph, by_type(graph, edges, True), relabel_nodes, store_ids).to(output_device)


def edges_at(g: DGLGraph, end: int, nodes: Sequence[Tensor]) -> list[Tensor]:
    """For each relation, the edges that have one of these nodes at that end."""
    return [
        edges.at(end, nodes[types[end]]) for edges, types in zip(g._edges, g._ends, strict=True)
    ]


def _around(
    end: int,
    graph: DGLGraph,
    nodes: Any,
    *,
    relabel_nodes: bool = False,
    store_ids: bool = True,
    output_device: Any = None,
) -> DGLGraph:
    """Keep the edges into some nodes, or out of them."""
    _no_block(graph)
    return _of_edges(
        graph, edges_at(graph, end, by_type(graph, nodes)), relabel_nodes, store_ids
    ).to(output_device)


def _within_hops(
    end: int,
    graph: DGLGraph,
    nodes: Any,
    k: int,
    *,
    relabel_nodes: bool = True,
    store_ids: bool = True,
    output_device: Any = None,
) -> Any:
    """Keep the nodes within `k` edges of some seeds. Relabelling also gives their new ids."""
    seeds = reached = by_type(graph, nodes)
    for _ in range(k):
        found = zip(reached, _touched(graph, edges_at(graph, end, reached)), strict=True)
        reached = [grt.unique(torch.cat([own, *parts])) for own, parts in found]
    kept = {
        name: graph._given(grt.unique(own))
        for name, own in zip(graph._ntypes, reached, strict=True)
    }
    made = node_subgraph(
        graph, kept, relabel_nodes=relabel_nodes, store_ids=store_ids, output_device=output_device
    )
    if not relabel_nodes:
        return made
    places = {
        name: torch.searchsorted(kept[name].long(), own).to(made.device)
        for name, own in zip(kept, seeds, strict=True)
    }
    return made, {name: places[name] for name in nodes} if isinstance(nodes, Mapping) else places[
        graph._ntypes[0]
    ]


out_subgraph, in_subgraph = (functools.partial(_around, end) for end in (0, 1))
khop_out_subgraph, khop_in_subgraph = (functools.partial(_within_hops, end) for end in (0, 1))


def _of_types(g: DGLGraph, types: Iterable[int], places: Iterable[int]) -> DGLGraph:
    types, places = sorted(set(types)), list(dict.fromkeys(places))
    edges = {g._relations[p]: g._edges[p] for p in places}
    made = DGLGraph._make([(g._ntypes[t], 0) for t in types], edges, g.idtype, g.device)
    made._node_frames = [g._node_frames[t].clone() for t in types]
    made._edge_frames = [g._edge_frames[p].clone() for p in places]
    return made


def node_type_subgraph(
    graph: DGLGraph, ntypes: Iterable[str], output_device: Any = None
) -> DGLGraph:
    """Keep some node types, and the relations among them."""
    types = set(map(graph.get_ntype_id, ntypes))
    places = [place for place, ends in enumerate(graph._ends) if types.issuperset(ends)]
    if not places:
        raise DGLError("there is no relation among those node types")
    return _of_types(graph, types, places).to(output_device)


def edge_type_subgraph(
    graph: DGLGraph, etypes: Iterable[Any], output_device: Any = None
) -> DGLGraph:
    """Keep some relations, and their node types."""
    places = list(map(graph.get_etype_id, etypes))
    return _of_types(graph, (t for place in places for t in graph._ends[place]), places).to(
        output_device
    )


def compact_graphs(
    graphs: Any, always_preserve: Any = None, copy_ndata: bool = True, copy_edata: bool = True
) -> Any:
    """Drop the nodes that have an edge in none of the graphs, and number the rest alike in all."""
    parts = [graphs] if isinstance(graphs, DGLGraph) else list(graphs)
    if not parts:
        return []
    if any(g.is_block or g._ntypes != parts[0]._ntypes for g in parts):
        raise DGLError("the graphs must have the same node types, and not be blocks")
    kept = by_type(parts[0], {} if always_preserve is None else always_preserve)
    touched = [_touched(g, None) for g in parts]
    nodes = [
        first_seen(own, *(ids for found in touched for ids in found[t]))[0]
        for t, own in enumerate(kept)
    ]
    made = [
        induced(
            stripped(g, copy_ndata, copy_edata),
            nodes,
            [g._arange(edges.count) for edges in g._edges],
        )
        for g in parts
    ]
    for g, old in zip(made, parts, strict=True):
        g._edge_frames = stripped(old, False, copy_edata)._edge_frames
    return made[0] if isinstance(graphs, DGLGraph) else made


def stripped(g: DGLGraph, with_ndata: bool, with_edata: bool) -> DGLGraph:
    """A copy, with or without each kind of features."""
    nodes, edges = (
        [frame.clone() if keep else Frame(frame.num_rows) for frame in frames]
        for frames, keep in ((g._node_frames, with_ndata), (g._edge_frames, with_edata))
    )
    return g._with(_node_frames=nodes, _edge_frames=edges)


def block_of(
    g: DGLGraph,
    src: Sequence[Tensor],
    dst: Sequence[Tensor],
    edges: Sequence[Edges],
    ids: Sequence[Tensor],
) -> DGLGraph:
    """From the ids in `g` of each type's nodes and edges."""
    counts = [(name, 0) for name in g._ntypes * 2]
    made = DGLBlock._make(
        counts, dict(zip(g._relations, edges, strict=True)), g.idtype, g.device, len(src)
    )
    made._node_frames = [
        g._rows(f, own, True) for f, own in zip(g._node_frames * 2, [*src, *dst], strict=True)
    ]
    made._edge_frames = [g._rows(f, own, True) for f, own in zip(g._edge_frames, ids, strict=True)]
    return made


def block_from_edges(
    g: DGLGraph, dst: Sequence[Tensor], ids: Sequence[Tensor], first: Sequence[Tensor]
) -> DGLGraph:
    """The sources of each type begin with `first`."""
    ends = [edges.pick(own) for edges, own in zip(g._edges, ids, strict=True)]
    src = []
    sources: dict[int, Tensor] = {}
    for ntype, own in enumerate(first):
        places = [p for p, types in enumerate(g._ends) if types[0] == ntype]
        nodes, numbered = first_seen(own, *(ends[p][0] for p in places))
        src.append(nodes)
        sources.update(zip(places, numbered[1:], strict=True))
    edges = [
        Edges(sources[p], first_seen(dst[d], ends[p][1])[1][1], len(src[s]), len(dst[d]))
        for p, (s, d) in enumerate(g._ends)
    ]
    return block_of(g, src, dst, edges, ids)


def distinct(nodes: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor] | None]:
    """Each type's nodes without repeats; and if there were any, each one's place among those."""
    if all(len(grt.unique(own)) == len(own) for own in nodes):
        return list(nodes), None
    found = [first_seen(own) for own in nodes]
    return [own for own, _ in found], [places for _, (places,) in found]


def with_repeats(block: DGLGraph, places: Sequence[Tensor] | None) -> DGLGraph:
    """Both sides begin with the distinct seeds. Each repeat of one gets a row, and its edges."""
    if places is None:
        return block
    rows = [
        torch.cat([own, block._arange(frame.num_rows)[len(grt.unique(own)) :]])
        for own, frame in zip([*places, *places], block._node_frames, strict=True)
    ]
    ids, edges = edges_at(block, 1, rows), []
    for old, own, (s, d) in zip(block._edges, ids, block._ends, strict=True):
        firsts = torch.searchsorted(rows[s].cummax(0).values, old.ends[0][own])
        edges.append(
            Edges(
                firsts, torch.repeat_interleave(old.degrees(1)[rows[d]]), len(rows[s]), len(rows[d])
            )
        )
    nodes, frames = (
        [frame.subframe(own) for frame, own in zip(*pair, strict=True)]
        for pair in ((block._node_frames, rows), (block._edge_frames, ids))
    )
    return block._unbatched(nodes, edges, frames)


def to_block(
    g: DGLGraph, dst_nodes: Any = None, include_dst_in_src: bool = True, src_nodes: Any = None
) -> DGLGraph:
    """Make a block of the edges into `dst_nodes`, which by default are all that have any."""
    places = None
    if dst_nodes is None:
        into = [
            [e.ends[1] for e, (_, d) in zip(g._edges, g._ends, strict=True) if d == t]
            for t in range(len(g._ntypes))
        ]
        dst = [grt.unique(torch.cat([g._arange(0), *parts])) for parts in into]
    else:
        dst, places = distinct(by_type(g, dst_nodes))
    if places is not None and (src_nodes is not None or not include_dst_in_src):
        raise DGLError("dst_nodes may repeat only if the sources begin with them")
    first = (
        by_type(g, src_nodes)
        if src_nodes is not None
        else dst
        if include_dst_in_src
        else by_type(g, {})
    )
    made = block_from_edges(g, dst, [ids.sort().values for ids in edges_at(g, 1, dst)], first)
    if src_nodes is not None and made.num_src_nodes() != sum(map(len, first)):
        raise DGLError("src_nodes must be distinct, and have the source of every edge")
    return with_repeats(made, places)


__all__ = [
    "compact_graphs",
    "edge_subgraph",
    "edge_type_subgraph",
    "in_subgraph",
    "khop_in_subgraph",
    "khop_out_subgraph",
    "node_subgraph",
    "node_type_subgraph",
    "out_subgraph",
    "to_block",
]
