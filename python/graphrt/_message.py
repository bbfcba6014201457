"""Message passing.

Features are float16, bfloat16, float32 or float64, the same within a call. Axes after the first
broadcast as in NumPy. An empty row or segment gives 0 under every reducer, and -1 as its arg.
"""

from __future__ import annotations

import sys
from typing import Literal, TypeAlias

from graphrt import _ffi
from graphrt._arguments import as_ids, as_size
from graphrt._graph import Graph
from graphrt._ndarray import NDArray
from graphrt._types import Array, Ids, is_instance

Reducer: TypeAlias = Literal["sum", "mean", "max", "min"]
Target: TypeAlias = Literal["src", "dst", "edge"]

_spmm = _ffi.native("graph.spmm")
_sddmm = _ffi.native("graph.sddmm")
_edge_softmax = _ffi.native("graph.edge_softmax")
_segment_reduce = _ffi.native("array.segment_reduce")
_segment_softmax = _ffi.native("array.segment_softmax")
_gather = _ffi.native("array.gather")
_scatter = _ffi.native("array.scatter")


def spmm(
    g: Graph | NDArray,
    x: Array | None = None,
    w: Array | None = None,
    *,
    op: Literal["add", "sub", "mul", "div"] = "mul",
    reduce: Reducer = "sum",
    out: Array | None = None,
    return_arg: bool = False,
) -> Array:
    """Reduce ``op(x[source], w[edge])`` over each node's incoming edges.

    Parameters
    ----------
    g
        A Graph, or the result of `Graph.prepare`.
    x, w
        A row per source, and a row per edge. With only one of them, it is the message.
    out
        Receives the result, and is returned. It must not overlap `x` or `w`.
    return_arg
        Under "max" and "min", return ``(out, edge ids)``. A tie goes to the lowest source, then
        the lowest edge id.

    Examples
    --------
    >>> g = grt.Graph([0, 1, 2], [2, 2, 0])
    >>> grt.spmm(g, np.array([1.0, 2.0, 4.0]), np.array([10.0, 1.0, 0.5]))
    array([ 2.,  0., 12.])
    """
    result = _spmm((g, x, w, op, reduce, out, return_arg))
    if out is not None and is_instance(out, "torch", "Tensor"):
        sys.modules["torch"].autograd.graph.increment_version(out)  # In case autograd has saved it.
    if return_arg:
        return (result[0] if out is None else out), result[1]
    return result if out is None else out


def sddmm(
    g: Graph,
    lhs: Array,
    rhs: Array | None = None,
    *,
    op: Literal["add", "sub", "mul", "div", "dot", "copy"] = "dot",
    lhs_on: Target = "src",
    rhs_on: Target = "dst",
) -> Array:
    """Compute ``op(lhs, rhs)`` for each edge. "dot" reduces the last axis; "copy" takes no `rhs`.

    Examples
    --------
    >>> x = np.array([[1.0, 2.0], [3.0, 4.0]])
    >>> grt.sddmm(grt.Graph([0, 1], [1, 1]), x, x)
    array([11., 25.])
    """
    return _sddmm((g, lhs, rhs, op, lhs_on, rhs_on))


def edge_softmax(g: Graph, logits: Array, *, by: Literal["dst", "src"] = "dst") -> Array:
    """Normalise over the edges that share a destination, or a source. All -inf gives zeros.

    Examples
    --------
    >>> grt.edge_softmax(grt.Graph([0, 1, 2], [2, 2, 0]), np.zeros(3))
    array([0.5, 0.5, 1. ])
    """
    return _edge_softmax((g, logits, by))


def segment_reduce(
    x: Array, offsets: Ids, reduce: Reducer = "sum", *, return_arg: bool = False
) -> Array:
    """Reduce rows ``offsets[i]`` to ``offsets[i + 1]``, for offsets that rise from 0 to ``len(x)``.

    With `return_arg`, "max" and "min" return ``(out, rows)``; a tie goes to the lowest row.

    Examples
    --------
    >>> grt.segment_reduce(np.array([1.0, 2.0, 4.0]), [0, 2, 2, 3], "mean")
    array([1.5, 0. , 4. ])
    """
    result = _segment_reduce((x, as_ids("segment_reduce", "offsets", offsets), reduce, return_arg))
    return tuple(result) if return_arg else result


def segment_softmax(x: Array, offsets: Ids) -> Array:
    """Normalise within each segment, as in `segment_reduce`. All -inf gives zeros."""
    return _segment_softmax((x, as_ids("segment_softmax", "offsets", offsets)))


def gather(x: Array, index: Ids) -> Array:
    """Copy the rows ``x[index]``, of any dtype. A negative index is out of range."""
    return _gather((x, as_ids("gather", "index", index)))


def scatter(
    x: Array, index: Ids, size: int, reduce: Reducer = "sum", *, return_arg: bool = False
) -> Array:
    """Reduce row i of `x` into row ``index[i]`` of `size` rows. The index may be in any order.

    With `return_arg`, "max" and "min" return ``(out, rows)``; a tie goes to the lowest row.

    Examples
    --------
    >>> grt.scatter(np.array([1.0, 2.0, 4.0]), [2, 0, 2], 3)
    array([2., 0., 5.])
    """
    result = _scatter((x, as_ids("scatter", "index", index), as_size(size), reduce, return_arg))
    return tuple(result) if return_arg else result
