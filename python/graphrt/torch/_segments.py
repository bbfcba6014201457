"""gather, scatter and segment_reduce. Their derivatives are one another."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack as to_tensor

import graphrt as grt
from graphrt._arguments import as_ids
from graphrt._exchange import from_dlpack
from graphrt._message import Reducer
from graphrt._types import Ids
from graphrt.torch._operator import Gradients, Operator, features, needs_arg


def gather(x: Tensor, index: Ids) -> Tensor:
    """Copy the rows ``x[index]``. Its gradient has the same bits every time, on a GPU too."""
    out: Tensor = _gather(*features("gather", x=x), ids_beside(x, "gather", "index", index))
    return out


def scatter(
    x: Tensor, index: Ids, size: int, reduce: Reducer = "sum", *, return_arg: bool = False
) -> Any:
    """Reduce row i of `x` into row ``index[i]`` of `size` rows. See `graphrt.scatter`."""
    features("scatter", x=x)
    groups, rows = (
        ids_beside(x, "scatter", "index", index),
        int(size) if isinstance(size, Tensor) else size,
    )
    result = _reduce(x, groups, rows, False, reduce, return_arg or needs_arg(reduce, x))
    return result if return_arg else result[0]


def segment_reduce(
    x: Tensor, offsets: Ids, reduce: Reducer = "sum", *, return_arg: bool = False
) -> Any:
    """Reduce rows ``offsets[i]`` to ``offsets[i + 1]``. See `graphrt.segment_reduce`."""
    features("segment_reduce", x=x)
    groups = ids_beside(x, "segment_reduce", "offsets", offsets)
    result = _reduce(
        x, groups, groups.numel() - 1, True, reduce, return_arg or needs_arg(reduce, x)
    )
    return result if return_arg else result[0]


def ids_beside(x: Tensor, who: str, name: str, ids: Ids) -> Tensor:
    """A tensor stays as it is. Other ids are copied to the device of `x`."""
    if isinstance(ids, Tensor):
        return ids
    if torch.compiler.is_compiling():
        return torch.as_tensor(ids, device=x.device)
    return to_tensor(from_dlpack(as_ids(who, name, ids), copy=True)).to(x.device)


def with_arg(result: Tensor | tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
    """An operator has a fixed number of results."""
    return result if isinstance(result, tuple) else (result, result.new_empty(0, dtype=torch.int64))


def fake_reduced(like: Tensor, shape: tuple[int, ...], arg: bool) -> tuple[Tensor, Tensor]:
    return like.new_empty(shape), like.new_empty(shape if arg else 0, dtype=torch.int64)


def divide_rows(rows: Tensor, counts: Tensor) -> Tensor:
    """By 1 where the count is 0. A count may overflow a 16-bit float."""
    wide = counts.clamp(min=1).to(torch.promote_types(rows.dtype, torch.float32))
    return (rows / wide.view(-1, *[1] * (rows.ndim - 1))).to(rows.dtype)


def route(grad: Tensor, arg: Tensor, rows: int) -> Tensor:
    """Give each gradient to the row that won. Those of empty groups go to a row that is cut off."""
    return grad.new_zeros((rows + 1, *grad.shape[1:])).scatter(0, arg + 1, grad)[1:]


def segment_of_each(offsets: Tensor, rows: int) -> Tensor:
    return torch.repeat_interleave(offsets.long().diff(), output_size=rows)


class _Gather:
    schema = "gather(Tensor x, Tensor index) -> Tensor"
    run = staticmethod(grt.gather)

    @staticmethod
    def fake(x: Tensor, index: Tensor) -> Tensor:
        return x.new_empty((index.size(0), *x.shape[1:]))

    @staticmethod
    def save(ctx: Any, _: Tensor, x: Tensor, index: Tensor) -> None:
        ctx.rows = x.size(0)
        ctx.save_for_backward(index)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        return [scatter(grad, ctx.saved_tensors[0], ctx.rows)]


_gather = Operator(_Gather)


class _Reduce:
    schema = (
        "reduce_groups(Tensor x, Tensor groups, SymInt size, bool by_offsets, str reduce, bool "
        "with_arg) -> (Tensor, Tensor)"
    )

    @staticmethod
    def run(x: Tensor, groups: Tensor, size: int, by_offsets: bool, reduce: Any, arg: bool) -> Any:
        if by_offsets:
            return with_arg(grt.segment_reduce(x, groups, reduce, return_arg=arg))
        return with_arg(grt.scatter(x, groups, size, reduce, return_arg=arg))

    @staticmethod
    def fake(x: Tensor, _: Tensor, size: int, *options: Any) -> Any:
        return fake_reduced(x, (size, *x.shape[1:]), options[-1])

    @staticmethod
    def save(ctx: Any, result: Any, x: Tensor, groups: Tensor, _: int, *options: Any) -> None:
        ctx.rows, (ctx.by_offsets, ctx.reduce, _) = x.size(0), options
        ctx.save_for_backward(groups, result[1])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        groups, arg = ctx.saved_tensors
        if ctx.reduce in ("max", "min"):
            return [route(grad, arg, ctx.rows)]
        index = segment_of_each(groups, ctx.rows) if ctx.by_offsets else groups.long()
        if ctx.reduce == "mean":
            grad = divide_rows(
                grad, index.new_zeros(grad.size(0)).index_add(0, index, torch.ones_like(index))
            )
        return [gather(grad, index)]


_reduce = Operator(_Reduce)
