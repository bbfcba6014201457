"""Random neighbours, walks and non-edges. The seeds come from PyTorch's generator."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack as to_tensor

import graphrt as grt
from dgl._core.edges import Edges, offsets_of, runs
from dgl._core.graph import DGLGraph
from dgl._host import new_seed
from dgl.base import DGLError, as_dgl_error, missing
from dgl.transforms._subgraphs import by_type, induced, stripped


def per_relation(g: DGLGraph, given: Any) -> list[int]:
    """Give a number for each relation, from one for all or a dict."""
    if not isinstance(given, Mapping):
        return [int(given)] * len(g._relations)
    found = {g.get_etype_id(key): int(count) for key, count in given.items()}
    if len(found) != len(g._relations):
        raise DGLError("a dict of fanouts must have every edge type")
    return [found[place] for place in range(len(found))]


def _end(edge_dir: str) -> int:
    if edge_dir not in ("in", "out"):
        raise DGLError(f"edge_dir must be 'in' or 'out', got {edge_dir!r}")
    return int(edge_dir == "in")


def odds(g: DGLGraph, place: int, name: str | None) -> Tensor | None:
    """Give a relation's feature as one weight for each edge, or None if it has no such feature."""
    if name is None or name not in g._edge_frames[place]:
        return None
    values = g._edge_frames[place][name].detach().flatten()
    return values if values.is_floating_point() else values.float()


def _draw(
    edges: Edges,
    end: int,
    nodes: Tensor,
    fanout: int,
    replace: bool,
    prob: Tensor | None,
    exclude: Tensor,
) -> Tensor:
    if fanout < 0:
        ids = edges.at(end, nodes)
        ids = ids if prob is None else ids[prob[ids] > 0]
        return ids[~torch.isin(ids, exclude)] if len(exclude) else ids
    native, key = edges.native if end else edges.native.reverse(), ("u", "e", "v")
    with as_dgl_error():  # As a tree for each node, since a node may be given twice.
        sample = grt.sample_subgraph(
            grt.HeteroGraph({key: native}),
            {"v": nodes},
            [fanout],
            seed=new_seed(),
            prob=None if prob is None else {key: prob},
            replace=replace,
            exclude={key: exclude} if len(exclude) else None,
            disjoint=True,
        )
    drawn: Tensor = sample.edge_ids[key]
    return drawn


def draw_edges(
    g: DGLGraph,
    nodes: Sequence[Tensor],
    fanout: Any,
    edge_dir: str,
    prob: str | None,
    replace: bool,
    exclude: Any,
) -> list[Tensor]:
    """Give edge ids for each relation."""
    end, excluded = _end(edge_dir), by_type(g, {} if exclude is None else exclude, True)
    return [
        _draw(
            g._edges[p], end, nodes[g._ends[p][end]], count, replace, odds(g, p, prob), excluded[p]
        )
        for p, count in enumerate(per_relation(g, fanout))
    ]


def sample_neighbors(
    g: DGLGraph,
    nodes: Any,
    fanout: Any,
    edge_dir: str = "in",
    prob: str | None = None,
    replace: bool = False,
    copy_ndata: bool = True,
    copy_edata: bool = True,
    exclude_edges: Any = None,
    output_device: Any = None,
) -> DGLGraph:
    """Keep every node, and `fanout` edges of each type at each of `nodes`. -1 keeps all."""
    ids = draw_edges(g, by_type(g, nodes), fanout, edge_dir, prob, replace, exclude_edges)
    return induced(stripped(g, copy_ndata, copy_edata), None, ids).to(output_device)


def select_topk(
    g: DGLGraph,
    k: Any,
    weight: str,
    nodes: Any = None,
    edge_dir: str = "in",
    ascending: bool = False,
    copy_ndata: bool = True,
    copy_edata: bool = True,
    output_device: Any = None,
) -> DGLGraph:
    """The same with the heaviest edges."""
    chosen = (
        [g._arange(frame.num_rows) for frame in g._node_frames]
        if nodes is None
        else by_type(g, nodes)
    )
    end, kept = _end(edge_dir), []
    for place, count in enumerate(per_relation(g, k)):
        if weight not in g._edge_frames[place]:
            raise DGLError(f"the edges of {g._relations[place]} have no feature {weight!r}")
        edges, own = g._edges[place], chosen[g._ends[place][end]]
        ids, degrees = edges.at(end, own), edges.degrees(end)[own]
        order = (
            g._edge_frames[place][weight]
            .flatten()[ids]
            .argsort(descending=not ascending, stable=True)
        )
        order = order[grt.argsort(torch.repeat_interleave(degrees)[order])]
        kept.append(
            ids[
                order[
                    runs(
                        offsets_of(degrees)[:-1], degrees if count < 0 else degrees.clamp(max=count)
                    )
                ]
            ]
        )
    return induced(stripped(g, copy_ndata, copy_edata), None, kept).to(output_device)


def _step(edges: Edges, nodes: Tensor, prob: Tensor | None) -> Tensor:
    """An edge out of each node, or -1."""
    ids = _draw(edges, 0, nodes[nodes >= 0], 1, False, prob, nodes[:0])
    # A node either draws an edge wherever it stands in `nodes`, or has none to draw.
    return torch.full_like(nodes, -1).masked_scatter(torch.isin(nodes, edges.ends[0][ids]), ids)


def random_walk(
    g: DGLGraph,
    nodes: Any,
    *,
    metapath: Sequence[Any] | None = None,
    length: int | None = None,
    prob: str | None = None,
    restart_prob: Any = None,
    return_eids: bool = False,
) -> tuple[Tensor, ...]:
    """Give a row of nodes for each start, the edges on request, and each column's node type.

    A walk ends, in -1, at a dead end, and before each step with the chance `restart_prob`.
    """
    if metapath is None and (length is None or len(g._relations) > 1):
        raise DGLError("a walk needs a length, or with several edge types a metapath")
    places = [0] * (length or 0) if metapath is None else list(map(g.get_etype_id, metapath))
    types = [g._ends[places[0] if places else 0][0], *(g._ends[place][1] for place in places)]
    if types[:-1] != [g._ends[place][0] for place in places]:
        raise DGLError("each relation of a walk must begin where the one before ends")
    starts, kinds = (
        g._ids("nodes", nodes, g._count(types[0])),
        g._given(torch.tensor(types, device=g.device)),
    )
    if metapath is None and restart_prob is None and not return_eids:
        with as_dgl_error():
            paths = grt.random_walk(
                g._edges[0].native, starts, len(places), seed=new_seed(), prob=odds(g, 0, prob)
            )
        return g._given(paths), kinds
    stops = (
        torch.as_tensor(0.0 if restart_prob is None else restart_prob).expand(len(places)).tolist()
    )
    columns, taken = [starts], [starts.new_zeros(len(starts), 0)]
    for place, stop in zip(places, stops, strict=True):
        going = columns[-1].where(torch.rand(len(starts), device=g.device) >= stop, -1)
        ids = _step(g._edges[place], going, odds(g, place, prob))
        columns.append(ids.masked_scatter(ids >= 0, g._edges[place].ends[1][ids[ids >= 0]]))
        taken.append(ids.unsqueeze(1))
    return g._given(torch.stack(columns, 1)), *[g._given(torch.cat(taken, 1))] * return_eids, kinds


def global_uniform_negative_sampling(
    g: DGLGraph,
    num_samples: int,
    exclude_self_loops: bool = True,
    replace: bool = False,
    etype: Any = None,
    redundancy: float | None = None,
) -> tuple[Tensor, Tensor]:
    """Draw pairs that have no edge. Without `replace` they are distinct, and may be fewer."""
    place = g.get_etype_id(etype)
    edges, bars_loops = g._edges[place], exclude_self_loops and len(set(g._ends[place])) == 1

    def taken() -> tuple[grt.Graph, int]:
        known = edges.native.add_self_loops()[0] if bars_loops else edges.native
        own = grt.Graph(*known.edges(), (edges.num_src, edges.num_dst), bipartite=True)
        return own, edges.num_src * edges.num_dst - own.coalesce()[0].num_edges

    barred, free = edges.remembered(("non-edges", bars_loops), taken)
    src, dst = map(to_tensor, grt.negative_sample(barred, min(num_samples, free), seed=new_seed()))
    if replace and free:  # The draws' ranks among the distinct ones pick from that uniform sample.
        ranks = grt.unique(
            torch.randint(free, (num_samples,), device=g.device), return_inverse=True
        )[1]
        picks = torch.randperm(len(src), device=g.device)[ranks]
        src, dst = src[picks], dst[picks]
    return g._given(src), g._given(dst)


__getattr__ = missing(__name__)
