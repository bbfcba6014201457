"""Softmax over a node's edges, or over a segment."""

from __future__ import annotations

from typing import Any, Literal

import torch
from torch import Tensor

import graphrt as grt
from graphrt import _ffi
from graphrt._types import Ids
from graphrt.torch._edges import AnyGraph, RemoteEdges, edges_of, graph_of
from graphrt.torch._message import collect, spread
from graphrt.torch._operator import Gradients, Operator, features
from graphrt.torch._segments import gather, ids_beside, segment_of_each, segment_reduce

_edge_backward = _ffi.native("graph.edge_softmax_backward")
_segment_backward = _ffi.native("array.segment_softmax_backward")


def edge_softmax(g: AnyGraph, logits: Tensor, *, by: Literal["dst", "src"] = "dst") -> Tensor:
    """Normalise over the edges that share a destination, or a source. All -inf gives zeros."""
    edges = edges_of("edge_softmax", g)
    if isinstance(edges, RemoteEdges) and by == "src":
        raise ValueError("edge_softmax: by='src' is not supported on a partitioned graph")
    out: Tensor = _softmax(*features("edge_softmax", logits=logits), edges.key, str(by))
    return out


def segment_softmax(x: Tensor, offsets: Ids) -> Tensor:
    """Normalise within each segment. All -inf gives zeros."""
    features("segment_softmax", x=x)
    out: Tensor = _softmax(x, ids_beside(x, "segment_softmax", "offsets", offsets), None)
    return out


class _Softmax:
    """`groups` is a graph's key, or without `by`, offsets."""

    schema = "softmax(Tensor x, Tensor groups, str? by) -> Tensor"

    @staticmethod
    def run(x: Tensor, groups: Tensor, by: Any) -> Any:
        if by is None:
            return grt.segment_softmax(x, groups)
        return grt.edge_softmax(graph_of(groups), x, by=by)

    @staticmethod
    def fake(x: Tensor, *_: Any) -> Tensor:
        return x.new_empty(x.shape)

    @staticmethod
    def save(ctx: Any, out: Tensor, _: Tensor, groups: Tensor, by: str | None) -> None:
        ctx.by = by
        ctx.save_for_backward(out, groups)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        out, groups = ctx.saved_tensors
        if not torch.is_grad_enabled():
            return [_softmax_backward(grad, out, groups, ctx.by)]
        if ctx.by is None:
            mean = gather(segment_reduce(out * grad, groups), segment_of_each(groups, len(out)))
        else:
            mean = spread(g := graph_of(groups), collect(g, out * grad, ctx.by), ctx.by)
        return [out * (grad - mean)]


_softmax = Operator(_Softmax)


class _SoftmaxBackward:
    schema = "softmax_backward(Tensor grad, Tensor out, Tensor groups, str? by) -> Tensor"

    @staticmethod
    def run(grad: Tensor, out: Tensor, groups: Tensor, by: str | None) -> Any:
        if by is None:
            return _segment_backward((grad, out, groups))
        return _edge_backward((graph_of(groups), grad, out, by))

    @staticmethod
    def fake(grad: Tensor, *_: Any) -> Tensor:
        return grad.new_empty(grad.shape)


_softmax_backward = Operator(_SoftmaxBackward)
