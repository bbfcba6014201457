"""spmm and sddmm.

A backward pass is one kernel, unless it is itself to be differentiated. Then it is composed from
these functions, which may take memory for a message on every edge.
"""

from __future__ import annotations

from typing import Any, Literal

import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack as to_tensor

import graphrt as grt
from graphrt import _ffi
from graphrt._graph import Graph
from graphrt._message import Reducer, Target
from graphrt.torch._edges import AnyGraph, RemoteEdges, edges_of, graph_of
from graphrt.torch._operator import (
    Gradients,
    Operator,
    fake_gradients,
    features,
    needs_arg,
    placed,
    present,
)
from graphrt.torch._segments import divide_rows, fake_reduced, route, with_arg

_native_spmm_backward = _ffi.native("graph.spmm_backward")
_native_sddmm_backward = _ffi.native("graph.sddmm_backward")


def spmm(
    g: AnyGraph,
    x: Tensor | None = None,
    w: Tensor | None = None,
    *,
    op: Literal["add", "sub", "mul", "div"] = "mul",
    reduce: Reducer = "sum",
    return_arg: bool = False,
) -> Any:
    """Reduce ``op(x[source], w[edge])`` over each node's incoming edges. See `graphrt.spmm`.

    Under "max" and "min", the gradient goes to the one edge that `return_arg` names.
    """
    edges = edges_of("spmm", g)
    x, w = features("spmm", x=x, w=w)
    if isinstance(edges, RemoteEdges):
        return edges.spmm(x, w, op, reduce, return_arg)
    result = _spmm(
        x, w, edges.key, edges.num_dst, op, reduce, return_arg or needs_arg(reduce, x, w)
    )
    return result if return_arg else result[0]


def sddmm(
    g: AnyGraph,
    lhs: Tensor,
    rhs: Tensor | None = None,
    *,
    op: Literal["add", "sub", "mul", "div", "dot", "copy"] = "dot",
    lhs_on: Target = "src",
    rhs_on: Target = "dst",
) -> Tensor:
    """Compute ``op(lhs, rhs)`` for each edge. See `graphrt.sddmm`."""
    edges = edges_of("sddmm", g)
    lhs, rhs = features("sddmm", lhs=lhs, rhs=rhs)
    if isinstance(edges, RemoteEdges):
        lhs, rhs = (
            edges.with_boundary("sddmm", rows)[0] if on == "src" and rows is not None else rows
            for rows, on in ((lhs, lhs_on), (rhs, rhs_on))
        )
    out: Tensor = _sddmm(lhs, rhs, edges.key, edges.num_edges, op, lhs_on, rhs_on)
    return out


def spread(g: AnyGraph, rows: Tensor, on: Target) -> Tensor:
    """Give each edge the row of one of its ends."""
    return rows if on == "edge" else sddmm(g, rows, op="copy", lhs_on=on)


def collect(g: Graph, rows: Tensor, on: Target) -> Tensor:
    """The transpose of `spread`."""
    out: Tensor = rows if on == "edge" else spmm(g if on == "dst" else g.reverse(), w=rows)
    return out


def _row_shape(*operands: Tensor | None) -> tuple[int, ...]:
    return tuple(torch.broadcast_shapes(*(t.shape[1:] for t in present(operands))))


def _aligned(rows: Tensor, ndim: int) -> Tensor:
    return rows.reshape(len(rows), *[1] * (ndim - rows.ndim), *rows.shape[1:])


def _sum_to(full: Tensor, like: Tensor) -> Tensor:
    """Sum away the axes along which the rows of `like` were repeated."""
    shape = (len(full), *_aligned(like, full.ndim).shape[1:])
    return (
        full.expand(len(full), *_row_shape(full, like))
        .sum_to_size(shape)
        .reshape(len(full), *like.shape[1:])
    )


def _operand_gradients(
    g: Graph, grad: Tensor, op: str, operands: list[tuple[Tensor, Target]], wanted: list[bool]
) -> Gradients:
    """From the gradient of each edge's message, differentiably."""

    def on_edges(side: int) -> Tensor:
        return _aligned(spread(g, *operands[side]), grad.ndim)

    def gradient(side: int) -> Tensor:
        if op == "mul":
            return grad * on_edges(1 - side)
        if op == "div":
            divisor = on_edges(1)
            return -grad / divisor * on_edges(0) / divisor if side else grad / divisor
        return -grad if op == "sub" and side else grad

    return [
        collect(g, _sum_to(gradient(side), rows), on) if wanted[side] else None
        for side, (rows, on) in enumerate(operands)
    ]


class _Spmm:
    schema = (
        "spmm(Tensor? x, Tensor? w, Tensor key, SymInt rows, str op, str reduce, bool with_arg) "
        "-> (Tensor, Tensor)"
    )

    @staticmethod
    def run(x: Tensor, w: Tensor, key: Tensor, _: int, op: Any, reduce: Any, arg: bool) -> Any:
        return with_arg(grt.spmm(graph_of(key), x, w, op=op, reduce=reduce, return_arg=arg))

    @staticmethod
    def fake(x: Tensor, w: Tensor, _: Tensor, rows: int, *options: Any) -> Any:
        return fake_reduced(present([x, w])[0], (rows, *_row_shape(x, w)), options[-1])

    @staticmethod
    def save(
        ctx: Any, result: Any, x: Any, w: Any, key: Tensor, _: int, op: str, reduce: str, __: bool
    ) -> None:
        ctx.op, ctx.reduce = "copy" if x is None or w is None else op, reduce
        ctx.is_product = x is not None and ctx.op in ("copy", "mul") and reduce in ("sum", "mean")
        if ctx.is_product and not ctx.needs_input_grad[1]:
            x = x.new_empty(x.shape[1:]).expand(x.shape)  # Only its shape matters, so it can go.
        ctx.save_for_backward(x, w, key, result[1])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        x, w, key, arg = ctx.saved_tensors
        wanted = list(ctx.needs_input_grad[:2])
        if not torch.is_grad_enabled():
            op = "mul" if ctx.op == "copy" else ctx.op
            return placed(_spmm_backward(key, grad, x, w, op, ctx.reduce, arg, wanted), wanted)
        g = graph_of(key)
        if ctx.reduce == "mean":
            grad = divide_rows(grad, to_tensor(g.in_degrees()))
        if ctx.is_product:
            return (
                _sum_to(spmm(g.reverse(), grad, w), x) if wanted[0] else None,
                _sum_to(sddmm(g, x, grad, op="mul"), w) if wanted[1] else None,
            )
        grad = (
            route(grad, arg, g.num_edges)
            if ctx.reduce in ("max", "min")
            else spread(g, grad, "dst")
        )
        return _operand_gradients(g, grad, ctx.op, [(x, "src"), (w, "edge")], wanted)


_spmm = Operator(_Spmm)


class _SpmmBackward:
    schema = (
        "spmm_backward(Tensor key, Tensor grad, Tensor? x, Tensor? w, str op, str reduce, Tensor "
        "arg, bool[] wanted) -> Tensor[]"
    )

    @staticmethod
    def run(key: Tensor, *args: Any) -> list[Tensor]:
        return present(_native_spmm_backward((graph_of(key), *args[:-1], *args[-1])))

    @staticmethod
    def fake(*args: Any) -> list[Tensor]:
        return fake_gradients(args[2:4], args[-1])


_spmm_backward = Operator(_SpmmBackward)


class _Sddmm:
    schema = (
        "sddmm(Tensor lhs, Tensor? rhs, Tensor key, SymInt rows, str op, str lhs_on, str rhs_on) "
        "-> Tensor"
    )

    @staticmethod
    def run(
        lhs: Tensor, rhs: Tensor, key: Tensor, _: int, op: Any, lhs_on: Any, rhs_on: Any
    ) -> Any:
        return grt.sddmm(graph_of(key), lhs, rhs, op=op, lhs_on=lhs_on, rhs_on=rhs_on)

    @staticmethod
    def fake(lhs: Tensor, rhs: Tensor, _: Tensor, rows: int, op: str, *__: str) -> Tensor:
        return lhs.new_empty((rows, *_row_shape(lhs, rhs)[: -1 if op == "dot" else None]))

    @staticmethod
    def save(
        ctx: Any, _: Tensor, lhs: Tensor, rhs: Tensor, key: Tensor, __: int, *options: str
    ) -> None:
        ctx.options = options
        ctx.save_for_backward(lhs, rhs, key)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        lhs, rhs, key = ctx.saved_tensors
        wanted, (op, lhs_on, rhs_on) = list(ctx.needs_input_grad[:2]), ctx.options
        if not torch.is_grad_enabled():
            return placed(_sddmm_backward(key, grad, lhs, rhs, *ctx.options, wanted), wanted)
        if op == "dot":
            op, grad = "mul", grad.unsqueeze(-1)
        return _operand_gradients(graph_of(key), grad, op, [(lhs, lhs_on), (rhs, rhs_on)], wanted)


_sddmm = Operator(_Sddmm)


class _SddmmBackward:
    schema = (
        "sddmm_backward(Tensor key, Tensor grad, Tensor lhs, Tensor? rhs, str op, str lhs_on, "
        "str rhs_on, bool[] wanted) -> Tensor[]"
    )

    @staticmethod
    def run(key: Tensor, *args: Any) -> list[Tensor]:
        return present(_native_sddmm_backward((graph_of(key), *args[:-1], *args[-1])))

    @staticmethod
    def fake(*args: Any) -> list[Tensor]:
        return fake_gradients(args[2:4], args[-1])


_sddmm_backward = Operator(_SddmmBackward)
