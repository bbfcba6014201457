"""sddmm: a result for each edge, from the rows at its ends."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY
from typing import Literal, cast

from graphrt import _ffi
from graphrt._array.types import Array, ArrayT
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
    Columnwise,
    is_linear,
    message_gradients,
    row_shape,
    shaped_like,
)

_sddmm = _ffi.native("graph.sddmm")


def sddmm(
    g: AnyGraph,
    lhs: ArrayT,
    rhs: Array | None = None,
    *,
    op: Literal["add", "sub", "mul", "div", "dot", "copy"] = "dot",
    lhs_on: Target = "src",
    rhs_on: Target = "dst",
) -> ArrayT:
    """Compute ``op(lhs, rhs)`` for each edge. "dot" reduces the last axis; "copy" takes no `rhs`.

    Examples
    --------
    >>> x = np.array([[1.0, 2.0], [3.0, 4.0]])
    >>> grt.sddmm(grt.Graph([0, 1], [1, 1]), x, x)
    array([11., 25.])
    """
    return cast(ArrayT, _sddmm((unwrapped(g), lhs, rhs, op, lhs_on, rhs_on)))


def _per_edge(name: str, lhs_on: str, rhs_on: str) -> Collection[str]:
    return [name, *["lhs"] * (lhs_on == "edge"), *["rhs"] * (rhs_on == "edge")]


class Sddmm(Columnwise):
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

    def per_edge(self) -> Collection[str]:
        return _per_edge("out", self.lhs_on, self.rhs_on)

    def is_linear_in(self, name: str) -> bool:
        return is_linear(self.op, name, "lhs")

    def widened(self, f: Framework, mapped: Collection[str], size: int) -> Arrays | None:
        axes = [
            x.ndim - (name in mapped)
            for name in ("lhs", "rhs")
            if (x := vars(self)[name]) is not None
        ]
        if self.op == "dot" and max(axes) == 1:  # It must not reduce the mapped axis.
            return self.replace(op="mul").widened(f, mapped, size)
        return super().widened(f, mapped, size)

    def _is_plain_dot(self) -> bool:
        """Whether its gradients are weighted sums, with no row of features for each edge."""
        return (
            self.op == "dot"
            and {self.lhs_on, self.rhs_on} == {"src", "dst"}
            and self.lhs.ndim > 1
            and self.lhs.shape[1:] == getattr(self.rhs, "shape", ())[1:]
        )

    def gradients(self, f: Framework, grad: Array, out: Arrays, wanted: Collection[str]) -> Arrays:
        if self._is_plain_dot():
            return {
                name: f.spmm(self.g if on == "dst" else self.g.reverse(), other, grad[..., None])
                for name, on, other in (
                    ("lhs", self.lhs_on, self.rhs),
                    ("rhs", self.rhs_on, self.lhs),
                )
                if name in wanted
            }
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

    def per_edge(self) -> Collection[str]:
        return _per_edge("grad", self.lhs_on, self.rhs_on)

    def grouped_by(self) -> tuple[Target, ...]:
        return "src", "dst"

    def results(self) -> dict[str, Result]:
        return shaped_like(
            lhs=self.lhs if self.want_lhs else None, rhs=self.rhs if self.want_rhs else None
        )
