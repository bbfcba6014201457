"""propagate: a weighted sum, with what a layer does to it, in one pass."""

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
from graphrt._ops._rows import beside_rows, unbroadcast

_propagate = _ffi.native("graph.propagate")


def propagate(
    g: AnyGraph,
    x: ArrayT,
    w: Array | None = None,
    *,
    scale: Array | None = None,
    self_weight: Array | None = None,
    bias: Array | None = None,
    activation: Literal["relu"] | None = None,
) -> ArrayT:
    """Give ``activation(scale[v] * spmm(g, x, w)[v] + self_weight[v] * x[v] + bias)`` for node v.

    Parameters
    ----------
    w, scale
        One number for each edge, and for each destination.
    self_weight
        One number for each destination, or one for all. As in a block, the destinations are the
        leading rows of `x`.
    bias
        It has the shape of one row.

    Examples
    --------
    >>> g, x = grt.Graph([0, 1], [2, 2]), np.array([1.0, 2.0, -8.0])
    >>> grt.propagate(g, x, self_weight=np.array([0.5]), activation="relu")
    array([0.5, 1. , 0. ])
    """
    return cast(ArrayT, _propagate((unwrapped(g), x, w, scale, self_weight, bias, activation)))


def _times(rows: Array, numbers: Array | None) -> Array:
    return rows if numbers is None else rows * numbers.reshape(-1, *[1] * (rows.ndim - 1))


class Propagate(Operation):
    """A weighted sum with a layer's scaling, self term, bias and activation.

    See `graphrt.propagate`.
    """

    name, kernel = "propagate", "graph.propagate"

    g: Edges
    x: Features
    w: Features | None = None
    _: KW_ONLY
    scale: Features | None = None
    self_weight: Features | None = None
    bias: Features | None = None
    activation: Literal["relu"] | None = None

    def _shares_self_weight(self) -> bool:
        return tuple(getattr(self.self_weight, "shape", ())) == (1,)

    def rows(self) -> Mapping[str, Target | int | None]:
        rows: dict[str, Target] = {"x": "src", "w": "edge", "scale": "dst"}
        return rows if self._shares_self_weight() else {**rows, "self_weight": "dst"}

    def results(self) -> dict[str, Result]:
        return {"out": Result((self.g.num_dst, *self.x.shape[1:]))}

    def unfused(self, f: Framework) -> Array:
        """The same result, from other operations."""
        out = _times(f.spmm(self.g, self.x, self.w), self.scale)
        if self.self_weight is not None:
            out = out + _times(self.x[: out.shape[0]], self.self_weight)
        if self.bias is not None:
            out = out + self.bias
        return f.xp.where(out <= 0, 0, out) if self.activation else out

    def is_linear_in(self, name: str) -> bool:
        return name == "x" and self.bias is None and not self.activation

    def widened(self, f: Framework, mapped: Collection[str], size: int) -> Arrays:
        if not {"x", "bias"}.issuperset(mapped) or "x" not in mapped:
            inputs = {name: getattr(self, name) for name in mapped}
            return {"out": f.vmap(lambda one: self.replace(**one).unfused(f), inputs)}
        x, bias = beside_rows(f, self.x, True), self.bias
        if bias is not None and "bias" not in mapped:
            bias = f.xp.broadcast_to(bias, (size, *bias.shape))
        return f.run(self.replace(x=x, bias=bias))

    def saved(self, wanted: Collection[str]) -> tuple[str, ...]:
        reads_x = not {"x", "bias"}.issuperset(wanted)
        return "w", "scale", "self_weight", *["x"] * reads_x, *["out"] * bool(self.activation)

    def gradients(self, f: Framework, grad: Array, out: Arrays, wanted: Collection[str]) -> Arrays:
        g, x, w, grads = self.g, self.x, self.w, {}
        if self.activation:
            grad = f.xp.where(out["out"] <= 0, 0, grad)
        scaled = _times(grad, self.scale)
        if "x" in wanted:
            grads["x"] = self._gradient_of_x(f, grad, scaled)
        if "w" in wanted:
            dots = f.sddmm(g, x, scaled, op="dot" if x.ndim > 1 else "mul")
            grads["w"] = unbroadcast(f, dots, w)
        if "scale" in wanted:
            grads["scale"] = unbroadcast(f, grad * f.spmm(g, x, w), self.scale)
        if "self_weight" in wanted:
            by_row = unbroadcast(f, grad * x[: grad.shape[0]], self.self_weight)
            grads["self_weight"] = by_row.sum()[None] if self._shares_self_weight() else by_row
        if "bias" in wanted:
            grads["bias"] = grad.sum(0)
        return grads

    def _gradient_of_x(self, f: Framework, grad: Array, scaled: Array) -> Array:
        back, rows = self.g.reverse(), grad.shape[0]
        if self.self_weight is None or (self.scale is None and rows == self.x.shape[0]):
            return f.propagate(back, scaled, self.w, self_weight=self.self_weight)
        sums = f.spmm(back, scaled, self.w)
        return f.xp.concatenate([sums[:rows] + _times(grad, self.self_weight), sums[rows:]])
