"""Softmax over a node's edges, or over a segment."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY
from typing import Literal, cast

from graphrt import _ffi
from graphrt._array.arguments import as_ids
from graphrt._array.types import Array, ArrayT, Ids
from graphrt._ops._operation import (
    AnyGraph,
    Arrays,
    Edges,
    Features,
    Framework,
    Offsets,
    Operation,
    Result,
    Target,
    unwrapped,
)
from graphrt._ops._rows import (
    Columnwise,
    copy_to_edges,
    shaped_like,
    sum_from_edges,
)
from graphrt._ops._segments import SegmentReduceBackward

_edge_softmax = _ffi.native("graph.edge_softmax")
_segment_softmax = _ffi.native("array.segment_softmax")


def edge_softmax(g: AnyGraph, logits: ArrayT, *, by: Literal["dst", "src"] = "dst") -> ArrayT:
    """Normalise over the edges that share a destination, or a source. All -inf gives zeros.

    Examples
    --------
    >>> grt.edge_softmax(grt.Graph([0, 1, 2], [2, 2, 0]), np.zeros(3))
    array([0.5, 0.5, 1. ])
    """
    return cast(ArrayT, _edge_softmax((unwrapped(g), logits, by)))


class EdgeSoftmax(Columnwise):
    """Normalise over the edges that share a destination, or a source. All -inf gives zeros."""

    name, kernel, graph_sizes = "edge_softmax", "graph.edge_softmax", ()

    g: Edges
    logits: Features
    _: KW_ONLY
    by: Literal["dst", "src"] = "dst"

    def rows(self) -> Mapping[str, Target | int | None]:
        return {"logits": "edge"}

    def per_edge(self) -> Collection[str]:
        return "logits", "out"

    def grouped_by(self) -> tuple[Target, ...]:
        return (self.by,)

    def results(self) -> dict[str, Result]:
        return shaped_like(out=self.logits)

    def saved(self, wanted: Collection[str]) -> tuple[str, ...]:
        return ("out",)

    def gradients(self, f: Framework, grad: Array, out: Arrays, wanted: Collection[str]) -> Arrays:
        mean = sum_from_edges(f, self.g, out["out"] * grad, self.by)
        return {"logits": out["out"] * (grad - copy_to_edges(f, self.g, mean, self.by))}

    def backward(self, grad: Array, out: Arrays, wanted: Collection[str]) -> Operation:
        return EdgeSoftmaxBackward(self.g, grad, out["out"], self.by)


class EdgeSoftmaxBackward(Operation):
    name, kernel, result_names = "edge_softmax_backward", "graph.edge_softmax_backward", ("logits",)
    graph_sizes, differentiable = (), False

    g: Edges
    grad: Features
    out: Features
    by: Literal["dst", "src"]

    def per_edge(self) -> Collection[str]:
        return "grad", "out", "logits"

    def grouped_by(self) -> tuple[Target, ...]:
        return (self.by,)

    def results(self) -> dict[str, Result]:
        return shaped_like(logits=self.grad)


def segment_softmax(x: ArrayT, offsets: Ids) -> ArrayT:
    """Normalise within each segment, as in `segment_reduce`. All -inf gives zeros."""
    return cast(ArrayT, _segment_softmax((x, as_ids("segment_softmax", "offsets", offsets))))


class SegmentSoftmax(Columnwise):
    """Normalise within each segment. All -inf gives zeros."""

    name, kernel = "segment_softmax", "array.segment_softmax"

    x: Features
    offsets: Offsets

    def rows(self) -> Mapping[str, Target | int | None]:
        return {"x": None}

    def results(self) -> dict[str, Result]:
        return shaped_like(out=self.x)

    def saved(self, wanted: Collection[str]) -> tuple[str, ...]:
        return ("out",)

    def gradients(self, f: Framework, grad: Array, out: Arrays, wanted: Collection[str]) -> Arrays:
        mean = f.segment_reduce(out["out"] * grad, self.offsets)
        by_row = f.apply(SegmentReduceBackward(mean, self.offsets, grad.shape[0]))
        return {"x": out["out"] * (grad - by_row)}

    def backward(self, grad: Array, out: Arrays, wanted: Collection[str]) -> Operation:
        return SegmentSoftmaxBackward(grad, out["out"], self.offsets)


class SegmentSoftmaxBackward(Operation):
    name, kernel = "segment_softmax_backward", "array.segment_softmax_backward"
    result_names, differentiable = ("x",), False

    grad: Features
    out: Features
    offsets: Offsets

    def results(self) -> dict[str, Result]:
        return shaped_like(x=self.grad)
