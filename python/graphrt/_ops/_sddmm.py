"""sddmm: a result for each edge, from the rows at its ends."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY
from typing import Literal

from graphrt import _ffi
from graphrt._array.types import Array
from graphrt._ops._operation import (
    AnyGraph,
    Arrays,
    Edges,
    Features,
    Framework,
    Operation,
    Result,
    Target,
    unwrapped,
)
from graphrt._ops._rows import (
    message_gradients,
    row_shape,
    shaped_like,
)

_sddmm = _ffi.native("graph.sddmm")


def sddmm(
    g: AnyGraph,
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
    return _sddmm((unwrapped(g), lhs, rhs, op, lhs_on, rhs_on))


class Sddmm(Operation):
    """Compute ``op(lhs, rhs)`` for each edge. See `graphrt.sddmm`."""

    name, kernel, graph_sizes = "sddmm", "graph.sddmm", ("num_edges",)

    g: Edges
    lhs: Features
    rhs: Features | None = None
    _: KW_ONLY
    op: Literal["add", "sub", "mul", "div", "dot", "copy"] = "dot"
    lhs_on: Target = "src"
    rhs_on: Target = "dst"

    def rows(self) -> Mapping[str, Target | int | None]:
        return {"lhs": self.lhs_on, "rhs": self.rhs_on}

    def results(self) -> dict[str, Result]:
        shape = row_shape(self.lhs, self.rhs)
        return {"out": Result((self.g.num_edges, *(shape[:-1] if self.op == "dot" else shape)))}

    def gradients(self, f: Framework, grad: Array, out: Arrays, wanted: Collection[str]) -> Arrays:
        op, grad = ("mul", grad[..., None]) if self.op == "dot" else (self.op, grad)
        operands = {"lhs": (self.lhs, self.lhs_on), "rhs": (self.rhs, self.rhs_on)}
        return message_gradients(f, self.g, grad, op, operands, wanted)

    def backward(self, grad: Array, out: Arrays, wanted: Collection[str]) -> Operation:
        return SddmmBackward(
            self.g,
            grad,
            self.lhs,
            self.rhs,
            self.op,
            self.lhs_on,
            self.rhs_on,
            "lhs" in wanted,
            "rhs" in wanted,
        )


class SddmmBackward(Operation):
    name, kernel, result_names = "sddmm_backward", "graph.sddmm_backward", ("lhs", "rhs")
    graph_sizes, differentiable = (), False

    g: Edges
    grad: Features
    lhs: Features
    rhs: Features | None
    op: str
    lhs_on: str
    rhs_on: str
    want_lhs: bool
    want_rhs: bool

    def results(self) -> dict[str, Result]:
        return shaped_like(
            lhs=self.lhs if self.want_lhs else None, rhs=self.rhs if self.want_rhs else None
        )
