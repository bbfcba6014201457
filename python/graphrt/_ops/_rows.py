"""Shapes and gradients that several operations share. The first axis of an array is its rows."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from graphrt._array.types import Array
from graphrt._ops._operation import (
    Arrays,
    Edges,
    Framework,
    Operation,
    Result,
    Target,
    arguments_of,
)


def row_shape(*operands: Array | None) -> tuple[int, ...]:
    """What their rows broadcast to. The kernel refuses those that do not."""
    shapes = [tuple(x.shape[1:])[::-1] for x in operands if x is not None]
    axes = itertools.zip_longest(*shapes, fillvalue=1)
    return tuple(next((n for n in extents if n != 1), 1) for extents in axes)[::-1]


def shaped_like(**arrays: Array | None) -> dict[str, Result]:
    """A result for each array that is there."""
    return {name: Result(tuple(x.shape)) for name, x in arrays.items() if x is not None}


def beside_rows(f: Framework, x: Array, is_mapped: bool) -> Array:
    """A mapped array with its first axis second. Any other gets a second axis of one."""
    return f.xp.swapaxes(x, 0, 1) if is_mapped else x[:, None]


class Columnwise(Operation):
    """Treats each element of a row apart from the others, and broadcasts its operands' rows."""

    def widened(self, f: Framework, mapped: Collection[str], size: int) -> Arrays | None:
        if any(getattr(self, name) is not None for name in arguments_of(type(self), "Saved")):
            return None
        wide = {
            name: beside_rows(f, x, name in mapped)
            for name in arguments_of(type(self), "Features")
            if (x := getattr(self, name)) is not None
        }
        ndim = max(x.ndim for x in wide.values())
        aligned = {
            name: x.reshape(*x.shape[:2], *[1] * (ndim - x.ndim), *x.shape[2:])
            for name, x in wide.items()
        }
        return f.run(self.replace(**aligned))


class Reduction(Columnwise):
    """Reduces groups of rows. Under max and min, its arg says which row each value came from."""

    result_names = ("out", "arg")

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """A subclass has the arguments `reduce` and `return_arg`, where it likes."""

    def picks_a_row(self) -> bool:
        return self.reduce in ("max", "min")

    def reduced(self, shape: tuple[int, ...]) -> dict[str, Result]:
        """The results, for an `out` of this shape."""
        return {"out": Result(shape)} | ({"arg": Result(shape, "ids")} if self.return_arg else {})

    def num_returned(self) -> int:
        return 2 if self.return_arg else 1

    def options_for_gradient(self) -> dict[str, Any]:
        return {"return_arg": True} if self.picks_a_row() else {}


def is_linear(op: str, name: str, first: str) -> bool:
    """Whether a message is linear in the operand `name`, of which `first` names the first."""
    return op in ("mul", "dot", "copy") or (op == "div" and name == first)


def divide_rows(f: Framework, rows: Array, counts: Array) -> Array:
    """By 1 where the count is 0. A count may overflow a 16-bit float."""
    wide = f.cast(f.xp.where(counts > 0, counts, 1), f.xp.promote_types(rows.dtype, f.xp.float32))
    return f.cast(rows / wide.reshape(-1, *[1] * (rows.ndim - 1)), rows.dtype)


def copy_to_edges(f: Framework, g: Edges, rows: Array, on: Target) -> Array:
    """Give each edge the row of one of its ends."""
    return rows if on == "edge" else f.sddmm(g, rows, op="copy", lhs_on=on)


def sum_from_edges(f: Framework, g: Edges, rows: Array, on: Target) -> Array:
    """The transpose of `copy_to_edges`."""
    return rows if on == "edge" else f.spmm(g if on == "dst" else g.reverse(), w=rows)


def _with_axes(rows: Array, ndim: int) -> Array:
    return rows.reshape(rows.shape[0], *[1] * (ndim - rows.ndim), *rows.shape[1:])


def unbroadcast(f: Framework, full: Array, like: Array) -> Array:
    """Sum away the axes along which the rows of `like` were repeated."""
    full = f.xp.broadcast_to(full, (full.shape[0], *row_shape(full, like)))
    kept = _with_axes(like, full.ndim).shape
    repeated = tuple(axis for axis in range(1, full.ndim) if kept[axis] != full.shape[axis])
    return (full.sum(repeated) if repeated else full).reshape(full.shape[0], *like.shape[1:])


def message_gradients(
    f: Framework,
    g: Edges,
    grad: Array,
    op: str,
    operands: Mapping[str, tuple[Array, Target]],
    wanted: Collection[str],
) -> Arrays:
    """Those of the two operands of `op`, from the gradient of each edge's message."""
    first, second = operands

    def on_edges(name: str) -> Array:
        return _with_axes(copy_to_edges(f, g, *operands[name]), grad.ndim)

    def gradient(name: str) -> Array:
        if op == "mul":
            return grad * on_edges(second if name == first else first)
        if op == "div":
            divisor = f.fill_padding(g, on_edges(second), 1)
            return grad / divisor if name == first else -grad / divisor * on_edges(first) / divisor
        return -grad if op == "sub" and name == second else grad

    return {
        name: sum_from_edges(f, g, unbroadcast(f, gradient(name), rows), on)
        for name, (rows, on) in operands.items()
        if name in wanted
    }
