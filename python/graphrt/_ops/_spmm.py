"""spmm: a message along each edge, reduced at its destination."""

from __future__ import annotations

import sys
from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY
from typing import ClassVar, Literal

from graphrt import _ffi
from graphrt._array.ndarray import NDArray
from graphrt._array.types import Array, Reducer, is_instance
from graphrt._ops._operation import (
    AnyGraph,
    Arrays,
    Edges,
    Features,
    Framework,
    Operation,
    Result,
    Saved,
    Target,
    unwrapped,
)
from graphrt._ops._rows import (
    Reduction,
    copy_to_edges,
    divide_rows,
    message_gradients,
    row_shape,
    shaped_like,
    unbroadcast,
)

_spmm = _ffi.native("graph.spmm")


def spmm(
    g: AnyGraph | NDArray,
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
    result = _spmm((unwrapped(g), x, w, op, reduce, out, return_arg))
    if out is not None and is_instance(out, "torch", "Tensor"):
        sys.modules["torch"].autograd.graph.increment_version(out)  # In case autograd has saved it.
    if return_arg:
        return (result[0] if out is None else out), result[1]
    return result if out is None else out


class Spmm(Reduction):
    """Reduce ``op(x[source], w[edge])`` over each node's incoming edges. See `graphrt.spmm`.

    Under "max" and "min", the gradient goes to the one edge that `return_arg` names.
    """

    name, kernel, graph_sizes = "spmm", "graph.spmm", ("num_dst",)
    out: ClassVar[None] = None  # A framework allocates its own results.

    g: Edges
    x: Features | None = None
    w: Features | None = None
    _: KW_ONLY
    op: Literal["add", "sub", "mul", "div"] = "mul"
    reduce: Reducer = "sum"
    return_arg: bool = False

    def rows(self) -> Mapping[str, Target | int | None]:
        return {"x": "src", "w": "edge"}

    def results(self) -> dict[str, Result]:
        return self.reduced((self.g.num_dst, *row_shape(self.x, self.w)))

    def _is_product(self) -> bool:
        """Whether it is a sparse matrix times `x`."""
        return (
            self.x is not None and (self.w is None or self.op == "mul") and not self.picks_a_row()
        )

    def saved(self, wanted: Collection[str]) -> tuple[str, ...]:
        return ("w",) if "w" not in wanted and self._is_product() else ("x", "w", "arg")

    def gradients(self, f: Framework, grad: Array, out: Arrays, wanted: Collection[str]) -> Arrays:
        g, x, w = self.g, self.x, self.w
        if self.reduce == "mean":
            grad = divide_rows(f, grad, f.array(g.in_degrees()))
        if self._is_product():
            grads = {"x": unbroadcast(f, f.spmm(g.reverse(), grad, w), x)} if "x" in wanted else {}
            if "w" in wanted:
                grads["w"] = unbroadcast(f, f.sddmm(g, x, grad, op="mul"), w)
            return grads
        if self.picks_a_row():
            grad = f.put_along_rows(grad, out["arg"], g.num_edges)
        else:
            grad = copy_to_edges(f, g, grad, "dst")
        op = "copy" if x is None or w is None else self.op
        return message_gradients(f, g, grad, op, {"x": (x, "src"), "w": (w, "edge")}, wanted)

    def backward(self, grad: Array, out: Arrays, wanted: Collection[str]) -> Operation:
        return SpmmBackward(
            self.g,
            grad,
            self.x,
            self.w,
            self.op,
            self.reduce,
            out.get("arg"),
            "x" in wanted,
            "w" in wanted,
        )


class SpmmBackward(Operation):
    name, kernel, result_names = "spmm_backward", "graph.spmm_backward", ("x", "w")
    graph_sizes, differentiable = (), False

    g: Edges
    grad: Features
    x: Features | None
    w: Features | None
    op: str
    reduce: str
    arg: Saved | None
    want_x: bool
    want_w: bool

    def results(self) -> dict[str, Result]:
        return shaped_like(x=self.x if self.want_x else None, w=self.w if self.want_w else None)
