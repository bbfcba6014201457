"""Message passing and segments. The functions of the same names in graphrt say what each does."""

from __future__ import annotations

import itertools
import operator
from typing import Any, Literal

import jax

import graphrt as grt
from graphrt._message import Reducer, Target
from graphrt._types import Array, Ids
from graphrt.jax._autodiff import NO_NODES, differentiable, ids, no_rows, results, rows, sizes
from graphrt.jax._call import call


def spmm(
    g: grt.Graph,
    x: Array | None = None,
    w: Array | None = None,
    *,
    op: Literal["add", "sub", "mul", "div"] = "mul",
    reduce: Reducer = "sum",
    return_arg: bool = False,
) -> Any:
    """Reduce ``op(x[source], w[edge])`` over each node's incoming edges."""
    count = sizes("spmm", g)
    x, w = rows("spmm", "x", x, count["src"]), rows("spmm", "w", w, count["edge"])
    like = grt.spmm(NO_NODES, no_rows(x), no_rows(w), op=op, reduce=reduce, return_arg=return_arg)
    if (
        reduce in ("max", "min")
        and count["edge"] >= 2**31
        and jax.dtypes.canonicalize_dtype(int) == "int32"
    ):
        raise ValueError("spmm: the edge ids do not fit in int32: turn on jax_enable_x64")

    def forward(for_backward: bool, *arrays: Any) -> Any:
        arg = return_arg or (for_backward and reduce in ("max", "min"))
        shapes = results(count["dst"], like[0] if return_arg else like, arg)
        return call("graph.spmm", [g, *arrays, op, reduce, None, arg], shapes)

    def backward(grad: Any, made: Any, wanted: list[bool], *arrays: Any) -> Any:
        arguments = [g, grad, *arrays, op, reduce, made[1] if len(made) > 1 else None, *wanted]
        return call("graph.spmm_backward", arguments, list(itertools.compress(arrays, wanted)))

    return differentiable(forward, backward, x, w, outputs=1 + return_arg)


def sddmm(
    g: grt.Graph,
    lhs: Array,
    rhs: Array | None = None,
    *,
    op: Literal["add", "sub", "mul", "div", "dot", "copy"] = "dot",
    lhs_on: Target = "src",
    rhs_on: Target = "dst",
) -> Any:
    """Compute ``op(lhs, rhs)`` for each edge."""
    count = sizes("sddmm", g)
    lhs, rhs = (
        rows("sddmm", "lhs", lhs, count.get(lhs_on)),
        rows("sddmm", "rhs", rhs, count.get(rhs_on)),
    )
    like = grt.sddmm(NO_NODES, no_rows(lhs), no_rows(rhs), op=op, lhs_on=lhs_on, rhs_on=rhs_on)

    def forward(_: bool, *arrays: Any) -> Any:
        return call("graph.sddmm", [g, *arrays, op, lhs_on, rhs_on], results(count["edge"], like))

    def backward(grad: Any, _: Any, wanted: list[bool], *arrays: Any) -> Any:
        arguments = [g, grad, *arrays, op, lhs_on, rhs_on, *wanted]
        return call("graph.sddmm_backward", arguments, list(itertools.compress(arrays, wanted)))

    return differentiable(forward, backward, lhs, rhs)


def edge_softmax(g: grt.Graph, logits: Array, *, by: Literal["dst", "src"] = "dst") -> Any:
    """Normalise over the edges that share a destination, or a source."""
    logits = rows("edge_softmax", "logits", logits, sizes("edge_softmax", g)["edge"])
    grt.edge_softmax(NO_NODES, no_rows(logits), by=by)
    return differentiable(
        lambda _, x: call("graph.edge_softmax", [g, x, by], [x]),
        lambda grad, made, *_: call("graph.edge_softmax_backward", [g, grad, *made, by], made),
        logits,
    )


def segment_softmax(x: Array, offsets: Ids) -> Any:
    """Normalise within each segment."""
    x = rows("segment_softmax", "x", x)
    grt.segment_softmax(no_rows(x), [0])
    return differentiable(
        lambda _, x, ends: call("array.segment_softmax", [x, ends], [x]),
        lambda grad, made, _, x, ends: call(
            "array.segment_softmax_backward", [grad, *made, ends], made
        ),
        x,
        ids("segment_softmax", "offsets", offsets),
    )


def segment_reduce(
    x: Array, offsets: Ids, reduce: Reducer = "sum", *, return_arg: bool = False
) -> Any:
    """Reduce rows ``offsets[i]`` to ``offsets[i + 1]``."""
    x, ends = rows("segment_reduce", "x", x), ids("segment_reduce", "offsets", offsets)
    grt.segment_reduce(no_rows(x), [0][: len(ends)], reduce, return_arg=return_arg)
    return _reduce("array.segment_reduce", x, ends, len(ends) - 1, [reduce], return_arg)


def scatter(
    x: Array, index: Ids, size: int, reduce: Reducer = "sum", *, return_arg: bool = False
) -> Any:
    """Reduce row i of `x` into row ``index[i]`` of `size` rows. `size` is static."""
    index, size = ids("scatter", "index", index), operator.index(size)
    x = rows("scatter", "x", x, len(index))
    grt.scatter(no_rows(x), [], min(size, 0), reduce, return_arg=return_arg)
    return _reduce("array.scatter", x, index, size, [size, reduce], return_arg)


def _reduce(name: str, x: Any, groups: Any, size: int, options: list[Any], return_arg: bool) -> Any:
    reduce = options[-1]

    def forward(for_backward: bool, x: Any, groups: Any) -> Any:
        arg = return_arg or (for_backward and reduce in ("max", "min"))
        return call(name, [x, groups, *options, arg], results(size, x, arg))

    def backward(grad: Any, made: Any, _: Any, x: Any, groups: Any) -> Any:
        return call(
            f"{name}_backward", [grad, groups, reduce, made[1] if len(made) > 1 else None], [x]
        )

    return differentiable(forward, backward, x, groups, outputs=1 + return_arg)


def gather(x: Array, index: Ids) -> Any:
    """Copy the rows ``x[index]``. An index out of range is an error, where JAX would clamp it."""
    return differentiable(
        lambda _, x, index: call("array.gather", [x, index], results(len(index), x)),
        lambda grad, _, __, x, index: [scatter(grad, index, len(x))],
        rows("gather", "x", x),
        ids("gather", "index", index),
    )
