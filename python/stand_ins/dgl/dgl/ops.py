"""Kernels on tensors, such as `u_mul_e_sum` and `u_dot_v`. With types, they take dicts."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

import graphrt as grt
import graphrt.torch as gt
from dgl import function
from dgl._core import kernels
from dgl._core.edges import as_ids, offsets_of
from dgl._core.graph import DGLGraph
from dgl.base import ALL, DGLError, as_dgl_error, is_all, missing


def _on_types(
    g: DGLGraph, op: str, places: str, operands: Sequence[Any]
) -> tuple[DGLGraph, function.Message]:
    """A graph that has just these features, and the message that reads them."""
    own = g.local_var()
    for frame in own._node_frames + own._edge_frames:
        frame.clear()
    for i, (place, values) in enumerate(zip(places, operands, strict=True)):
        {"u": own.srcdata, "v": own.dstdata, "e": own.edata}[place][str(i)] = values
    return own, function.Message(op, [(place, str(i)) for i, place in enumerate(places)], "out")


def gspmm(g: DGLGraph, op: str, reduce_op: str, lhs_data: Any, rhs_data: Any) -> Any:
    """Reduce ``op(source, edge)`` at each destination. One with no edge gets 0, or ∓inf."""
    x, w = None if op == "copy_rhs" else lhs_data, None if op == "copy_lhs" else rhs_data
    is_copy = op.startswith("copy_")
    if len(g._edges) == 1:
        out = kernels.spmm(g._edges[0], "mul" if is_copy else op, reduce_op, x, w)
        if reduce_op not in ("max", "min"):
            return out
        return kernels.where_no_edges(
            g._edges[0], out, math.inf if reduce_op == "min" else -math.inf
        )
    given = {place: values for place, values in (("u", x), ("e", w)) if values is not None}
    own, message = _on_types(g, "copy" if is_copy else op, "".join(given), list(given.values()))
    own.update_all(message, function.Reducer(reduce_op, "out", "out"))
    return tuple(frame.get("out") for frame in own._node_frames)


def gsddmm(
    g: DGLGraph, op: str, lhs_data: Any, rhs_data: Any, lhs_target: str = "u", rhs_target: str = "v"
) -> Any:
    """Compute ``op(lhs, rhs)`` for each edge, from operands on "u", "v" or "e"."""
    kept = {"copy_lhs": slice(0, 1), "copy_rhs": slice(1, 2)}.get(op, slice(None))
    places, operands = (lhs_target + rhs_target)[kept], [lhs_data, rhs_data][kept]
    op = "copy" if len(operands) == 1 else op
    if len(g._edges) == 1:
        return kernels.sddmm(g._edges[0], op, places, *operands)
    own, message = _on_types(g, op, places, operands)
    own.apply_edges(message)
    return tuple(frame.get("out") for frame in own._edge_frames)


def copy_u(g: DGLGraph, x: Any) -> Any:
    """Give each edge its source's row."""
    return gsddmm(g, "copy_lhs", x, None)


def copy_v(g: DGLGraph, x: Any) -> Any:
    """Give each edge its destination's row."""
    return gsddmm(g, "copy_rhs", None, x)


def copy_e(g: DGLGraph, x: Any) -> Any:
    """Give each edge its own row."""
    return x


def _for_edges(lhs: str, op: str, rhs: str) -> Callable[..., Any]:
    return lambda g, x, y: gsddmm(g, op, x, y, lhs, rhs)


def _for_nodes(op: str, reduce: str) -> Callable[..., Any]:
    if op.startswith("copy_"):
        return lambda g, x: gspmm(g, op, reduce, x, x)
    return lambda g, x, y: gspmm(g, op, reduce, x, y)


_SENT = {"copy_u": "copy_lhs", "copy_e": "copy_rhs"} | {
    f"u_{op}_e": op for op in ("add", "sub", "mul", "div")
}
globals().update({"_".join(parts): _for_edges(*parts) for parts in function.BINARY})
globals().update(
    {
        f"{name}_{how}": _for_nodes(op, how)
        for name, op in _SENT.items()
        for how in function.REDUCERS
    }
)


def edge_softmax(graph: DGLGraph, logits: Any, eids: Any = ALL, norm_by: str = "dst") -> Any:
    """Normalise over the edges that share a destination, or a source, whatever their types."""
    if len(graph._edges) == 1:
        edges = graph._edges[0]
        own = edges if is_all(eids) else edges.subset(graph._ids("eids", eids, edges.count))
        return kernels.edge_softmax(own, logits, norm_by)
    if not is_all(eids):
        raise DGLError("eids needs a graph with one edge type")
    given = dict(sorted((graph.get_etype_id(key), values) for key, values in logits.items()))
    edges = graph._flat_edges(list(given), [range(len(graph._ntypes))] * 2)
    made = kernels.edge_softmax(edges, torch.cat(list(given.values())), norm_by).split(
        list(map(len, given.values()))
    )
    return {graph._relations[place]: values for place, values in zip(given, made, strict=True)}


def segment_reduce(seglen: Tensor, value: Tensor, reducer: Any = "sum") -> Any:
    """Reduce runs of rows that have these lengths."""
    with as_dgl_error():
        return gt.segment_reduce(value, offsets_of(seglen), reducer)


def segment_softmax(seglen: Tensor, value: Tensor) -> Any:
    """Normalise within each run."""
    with as_dgl_error():
        return gt.segment_softmax(value, offsets_of(seglen))


def segment_mm(a: Tensor, b: Tensor, seglen_a: Tensor) -> Tensor:
    """Multiply run i of `a` by ``b[i]``."""
    with as_dgl_error():
        return gt.segment_mm(a, b, offsets_of(seglen_a))


def gather_mm(a: Tensor, b: Tensor, *, idx_b: Tensor) -> Any:
    """Multiply row i of `a` by ``b[idx_b[i]]``."""
    kinds = as_ids("the types", idx_b, len(b))
    order = grt.argsort(kinds)
    return gt.gather(
        segment_mm(gt.gather(a, order), b, kinds.bincount(minlength=len(b))), grt.argsort(order)
    )


__getattr__ = missing(__name__)
