"""New graphs from old ones."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack as to_tensor

import graphrt as grt
import graphrt.torch as gt
from dgl._core import kernels
from dgl._core.edges import Edges, as_ids
from dgl._core.graph import DGLGraph, plain
from dgl.base import EID, DGLError, missing
from dgl.convert import heterograph
from dgl.transforms._subgraphs import induced, stripped


def _on_copy(name: str) -> Callable[..., DGLGraph]:
    def edited(g: DGLGraph, *args: Any, **kwargs: Any) -> DGLGraph:
        made = g.clone()
        getattr(made, name)(*args, **kwargs)
        return made

    edited.__doc__ = f"Give a copy on which `DGLGraph.{name}` has been called."
    return edited


add_nodes, add_edges, remove_nodes, remove_edges = map(
    _on_copy, ("add_nodes", "add_edges", "remove_nodes", "remove_edges")
)


def _square(g: DGLGraph, etype: Any = None) -> Edges:
    place = g.get_etype_id(etype)
    if len(set(g._ends[place])) > 1:
        raise DGLError(f"the relation {g._relations[place]} must join one set of nodes to itself")
    return g._edges[place]


def add_self_loop(
    g: DGLGraph,
    edge_feat_names: Sequence[str] | None = None,
    fill_data: Any = 1.0,
    etype: Any = None,
) -> DGLGraph:
    """Append a loop for every node. `fill_data` is a number, or reduces the node's edges."""
    edges, frame = _square(g, etype), g._edge_frames[g.get_etype_id(etype)]
    data = {}
    for name in () if fill_data is None else frame if edge_feat_names is None else edge_feat_names:
        if isinstance(fill_data, str):
            data[name] = kernels.spmm(edges, "mul", fill_data, None, frame[name])
        else:
            data[name] = frame[name].new_full((edges.num_src, *frame[name].shape[1:]), fill_data)
    loops = g._given(g._arange(edges.num_src))
    return add_edges(g, loops, loops, data, etype)


def remove_self_loop(g: DGLGraph, etype: Any = None) -> DGLGraph:
    """Drop the loops."""
    src, dst = _square(g, etype).ends
    return remove_edges(g, g._given((src == dst).nonzero().flatten()), etype)


def reverse(
    g: DGLGraph,
    copy_ndata: bool = True,
    copy_edata: bool = False,
    *,
    share_ndata: Any = None,
    share_edata: Any = None,
) -> DGLGraph:
    """Turn every edge round, under its old id. The last two options are old names of the others."""
    copy_ndata = copy_ndata if share_ndata is None else share_ndata
    copy_edata = copy_edata if share_edata is None else share_edata
    if g.is_block:
        raise DGLError("a block cannot be reversed")
    edges = {key[::-1]: own.reversed() for key, own in zip(g._relations, g._edges, strict=True)}
    made, kept = (
        DGLGraph._make([(name, 0) for name in g._ntypes], edges, g.idtype, g.device),
        stripped(g, copy_ndata, copy_edata),
    )
    made._node_frames, made._edge_frames = kept._node_frames, kept._edge_frames
    return made


def _reordered(
    g: DGLGraph, edges: list[Edges], ids: Sequence[Tensor], with_ndata: bool, with_edata: bool
) -> DGLGraph:
    """With other edges, each of which has the features of the old one in `ids`."""
    kept = stripped(g, with_ndata, with_edata)
    return g._unbatched(
        kept._node_frames,
        edges,
        [f.subframe(own) for f, own in zip(kept._edge_frames, ids, strict=True)],
    )


def add_reverse_edges(
    g: DGLGraph,
    readonly: Any = None,
    copy_ndata: bool = True,
    copy_edata: bool = False,
    ignore_bipartite: bool = False,
    exclude_self: bool = True,
) -> DGLGraph:
    """Append the reverse of each edge, and with `exclude_self` not that of a loop."""
    edges, ids = [], []
    for key, old in zip(g._relations, g._edges, strict=True):
        (src, dst), every = old.ends, g._arange(old.count)
        if ignore_bipartite and key[0] != key[2]:
            added = every[:0]
        else:
            _square(g, key)
            added = every[src != dst] if exclude_self else every
        edges.append(
            Edges(
                torch.cat([src, dst[added]]), torch.cat([dst, src[added]]), old.num_src, old.num_dst
            )
        )
        ids.append(torch.cat([every, added]))
    made = _reordered(g, edges, ids, copy_ndata, copy_edata)
    for frame, own in zip(made._edge_frames, ids, strict=True):
        frame.update({EID: own} if copy_edata else {})
    return made


def to_simple(
    g: DGLGraph,
    return_counts: str | None = "count",
    writeback_mapping: bool = False,
    copy_ndata: bool = True,
    copy_edata: bool = False,
    aggregator: Any = "arbitrary",
) -> Any:
    """Merge parallel edges, and sort by source. `writeback_mapping` also gives the new ids."""
    if aggregator not in ("arbitrary", "sum", "mean"):
        raise DGLError(f"aggregator must be 'arbitrary', 'sum' or 'mean', got {aggregator!r}")
    merged = [edges.native.reverse().coalesce(return_inverse=True) for edges in g._edges]
    ids, inverses = ([to_tensor(own[i]) for own in merged] for i in (1, 2))
    made = _reordered(
        g, [Edges.of(own[0].reverse()) for own in merged], ids, copy_ndata, copy_edata
    )
    for frame, old, inverse in zip(made._edge_frames, g._edge_frames, inverses, strict=True):
        for name in list(frame) if aggregator != "arbitrary" else ():
            values = old[name] if old[name].is_floating_point() else old[name].double()
            frame[name] = gt.scatter(values, inverse, frame.num_rows, aggregator).to(
                old[name].dtype
            )
        if return_counts is not None:
            frame[return_counts] = g._given(inverse.bincount(minlength=frame.num_rows))
    mapping = dict(zip(g._relations, map(g._given, inverses), strict=True))
    return (
        (made, mapping if len(mapping) > 1 else mapping[g._relations[0]])
        if writeback_mapping
        else made
    )


def to_bidirected(g: DGLGraph, copy_ndata: bool = False, readonly: Any = None) -> Any:
    """Keep one edge each way for each pair that has any."""
    return to_simple(add_reverse_edges(g, copy_ndata=copy_ndata), None)


def _followers(first: Edges, second: Edges) -> tuple[Tensor, Tensor]:
    """Every pair of an edge of `first` and one of `second` that leaves its destination."""
    middle = first.ends[1]
    return torch.repeat_interleave(second.degrees(0)[middle]), second.at(0, middle)


def line_graph(g: DGLGraph, backtracking: bool = True, shared: bool = False) -> DGLGraph:
    """Make a node of each edge, joined to the edges that leave its destination."""
    edges = _square(g)
    before, after = _followers(edges, edges)
    kept = before != after if backtracking else edges.ends[0][before] != edges.ends[1][after]
    made = plain(Edges(before[kept], after[kept], edges.count, edges.count), g.idtype, g.device)
    if shared:
        made._node_frames = [g._edge_frames[0].clone()]
    return made


def khop_graph(g: DGLGraph, k: int, copy_ndata: bool = True) -> DGLGraph:
    """Make an edge for each walk of `k` edges, in order of their ends."""
    step = _square(g)
    walks = Edges(g._arange(step.num_src), g._arange(step.num_src), step.num_src, step.num_src)
    for _ in range(k):
        before, after = _followers(walks, step)
        walks = Edges(walks.ends[0][before], step.ends[1][after], step.num_src, step.num_src)
    made = plain(Edges.of(walks.native.sort_edges("src")[0]), g.idtype, g.device)
    made._node_frames = stripped(g, copy_ndata, False)._node_frames
    return made


def metapath_reachable_graph(g: DGLGraph, metapath: Sequence[Any]) -> DGLGraph:
    """Join each pair that a walk along these edge types joins."""
    keys = [g._relations[g.get_etype_id(etype)] for etype in metapath]
    if not keys or any(a[2] != b[0] for a, b in itertools.pairwise(keys)):
        raise DGLError(f"each relation must begin where the one before ends, got {keys}")
    steps = [g._of(key).native.to("cpu") for key in keys]
    reached = (
        functools.reduce(lambda a, b: grt.sparse_product(a, b)[0], steps)
        .reverse()
        .coalesce()[0]
        .reverse()
    )
    types = keys[0][0], keys[-1][2]
    made = heterograph(
        {(types[0], "_E", types[1]): Edges.of(reached).ends},
        {t: g.num_nodes(t) for t in types},
        g.idtype,
        g.device,
    )
    made._node_frames = [g._node_frames[g.get_ntype_id(name)].clone() for name in made._ntypes]
    return made


def _permutation(config: Mapping[str, Any] | None, name: str, g: DGLGraph, count: int) -> Tensor:
    order = as_ids(name, (config or {}).get(name, ()), count).to(g.device)
    if len(order) != count or len(grt.unique(order)) != count:
        raise DGLError(f"permute_config[{name!r}] must be a permutation of {count} ids")
    return order


def reorder_graph(
    g: DGLGraph,
    node_permute_algo: str | None = None,
    edge_permute_algo: str = "src",
    store_ids: bool = True,
    permute_config: Mapping[str, Any] | None = None,
) -> DGLGraph:
    """Order the nodes by "rcmk" or "custom", and the edges by "src", "dst" or "custom"."""
    edges = _square(g)
    if node_permute_algo not in (None, "rcmk", "metis", "custom") or edge_permute_algo not in (
        "src",
        "dst",
        "custom",
    ):
        raise DGLError(
            f"there is no order {node_permute_algo!r} of nodes, or {edge_permute_algo!r} of edges"
        )
    nodes, ids = g._arange(edges.num_src), g._arange(edges.count)
    if node_permute_algo == "custom":
        nodes = _permutation(permute_config, "nodes_perm", g, edges.num_src)
    elif node_permute_algo == "rcmk":
        nodes = to_tensor(edges.native.to("cpu").locality_order()).to(g.device)
    elif node_permute_algo == "metis":
        raise DGLError("node_permute_algo='metis' is not provided by graphrt's stand-in for DGL")
    ids = ids if node_permute_algo is None else edges.at(0, nodes)
    if edge_permute_algo == "custom":
        ids = _permutation(permute_config, "edges_perm", g, edges.count)
    else:
        ids = ids[grt.argsort(nodes.argsort()[edges.ends[edge_permute_algo == "dst"][ids]])]
    return induced(g, [nodes], [ids], store_ids)


__all__ = [
    "add_edges",
    "add_nodes",
    "add_reverse_edges",
    "add_self_loop",
    "khop_graph",
    "line_graph",
    "metapath_reachable_graph",
    "remove_edges",
    "remove_nodes",
    "remove_self_loop",
    "reorder_graph",
    "reverse",
    "to_bidirected",
    "to_simple",
]
__getattr__ = missing(__name__)
