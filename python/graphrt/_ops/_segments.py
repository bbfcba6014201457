"""gather, scatter and segment_reduce, whose derivatives are one another."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY
from typing import Any, Literal, SupportsIndex, cast, overload

from graphrt import _ffi
from graphrt._array.arguments import as_ids, as_size
from graphrt._array.types import Array, ArrayT, Ids, Reducer
from graphrt._ops._operation import (
    Arrays,
    Features,
    Framework,
    Offsets,
    Operation,
    Result,
    Saved,
    Size,
    Target,
)
from graphrt._ops._rows import (
    Columnwise,
    Reduction,
)

_segment_reduce = _ffi.native("array.segment_reduce")
_gather = _ffi.native("array.gather")
_scatter = _ffi.native("array.scatter")


def gather(x: ArrayT, index: Ids, *, fill: float | None = None) -> ArrayT:
    """Copy the rows ``x[index]``, of any dtype. A negative index is out of range.

    With `fill`, an index of -1 gets a row of that value. So ``gather(w, edge_ids, fill=1)`` carries
    edge data through any transform, `Graph.add_self_loops` included.
    """
    return cast(ArrayT, _gather((x, as_ids("gather", "index", index), fill)))


class Gather(Columnwise):
    """Copy the rows ``x[index]``. An index out of range is an error, and is never clamped.

    With `fill`, an index of -1 gets a row of that value. The gradient has the same bits every time,
    on a GPU too.
    """

    name, kernel = "gather", "array.gather"

    x: Features
    index: Ids
    _: KW_ONLY
    fill: float | None = None

    def rows(self) -> Mapping[str, Target | int | None]:
        return {"x": None}

    def results(self) -> dict[str, Result]:
        return {"out": Result((self.index.shape[0], *self.x.shape[1:]))}

    def is_linear_in(self, name: str) -> bool:
        return not self.fill

    def saved(self, wanted: Collection[str]) -> tuple[str, ...]:
        return ()

    def gradients(self, f: Framework, grad: Array, out: Arrays, wanted: Collection[str]) -> Arrays:
        if self.fill is None:
            return {"x": f.scatter(grad, self.index, self.x.shape[0])}
        return {"x": f.scatter(grad, self.index + 1, self.x.shape[0] + 1)[1:]}


class _GroupReduction(Reduction):
    """Under sum and mean, the backward kernel is linear and has a derivative of its own."""

    def is_linear_in(self, name: str) -> bool:
        return not self.picks_a_row()

    def saved(self, wanted: Collection[str]) -> tuple[str, ...]:
        return ("arg",)

    def gradients(self, f: Framework, grad: Array, out: Arrays, wanted: Collection[str]) -> Arrays:
        if self.picks_a_row():
            return {"x": f.put_along_rows(grad, out["arg"], self.x.shape[0])}
        return {"x": f.apply(self.backward(grad, {}, wanted))}

    def backward(self, grad: Array, out: Arrays, wanted: Collection[str]) -> Operation:
        raise NotImplementedError


@overload
def scatter(
    x: ArrayT,
    index: Ids,
    size: SupportsIndex,
    reduce: Reducer = "sum",
    *,
    return_arg: Literal[False] = False,
) -> ArrayT: ...
@overload
def scatter(
    x: ArrayT,
    index: Ids,
    size: SupportsIndex,
    reduce: Reducer = "sum",
    *,
    return_arg: Literal[True],
) -> tuple[ArrayT, Array]: ...
@overload
def scatter(
    x: Array, index: Ids, size: SupportsIndex, reduce: Reducer = "sum", *, return_arg: bool
) -> Any: ...
def scatter(
    x: Array, index: Ids, size: SupportsIndex, reduce: Reducer = "sum", *, return_arg: bool = False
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


class Scatter(_GroupReduction):
    """Reduce row i of `x` into row ``index[i]`` of `size` rows. See `graphrt.scatter`."""

    name, kernel = "scatter", "array.scatter"

    x: Features
    index: Ids
    size: Size
    reduce: Reducer = "sum"
    _: KW_ONLY
    return_arg: bool = False

    def rows(self) -> Mapping[str, Target | int | None]:
        return {"x": self.index.shape[0]}

    def results(self) -> dict[str, Result]:
        return self.reduced((self.size, *self.x.shape[1:]))

    def backward(self, grad: Array, out: Arrays, wanted: Collection[str]) -> Operation:
        return ScatterBackward(grad, self.index, self.reduce, out.get("arg"))


class ScatterBackward(Columnwise):
    name, kernel, result_names = "scatter_backward", "array.scatter_backward", ("x",)

    grad: Features
    index: Ids
    reduce: str
    arg: Saved | None = None

    def rows(self) -> Mapping[str, Target | int | None]:
        return {"grad": None}

    def results(self) -> dict[str, Result]:
        return {"x": Result((self.index.shape[0], *self.grad.shape[1:]))}

    def is_linear_in(self, name: str) -> bool:
        return True

    def saved(self, wanted: Collection[str]) -> tuple[str, ...]:
        return ()

    def gradients(self, f: Framework, grad: Array, out: Arrays, wanted: Collection[str]) -> Arrays:
        assert self.reduce in ("sum", "mean")
        return {"grad": f.scatter(grad, self.index, self.grad.shape[0], self.reduce)}


@overload
def segment_reduce(
    x: ArrayT, offsets: Ids, reduce: Reducer = "sum", *, return_arg: Literal[False] = False
) -> ArrayT: ...
@overload
def segment_reduce(
    x: ArrayT, offsets: Ids, reduce: Reducer = "sum", *, return_arg: Literal[True]
) -> tuple[ArrayT, Array]: ...
@overload
def segment_reduce(x: Array, offsets: Ids, reduce: Reducer = "sum", *, return_arg: bool) -> Any: ...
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


class SegmentReduce(_GroupReduction):
    """Reduce rows ``offsets[i]`` to ``offsets[i + 1]``. See `graphrt.segment_reduce`."""

    name, kernel = "segment_reduce", "array.segment_reduce"

    x: Features
    offsets: Offsets
    reduce: Reducer = "sum"
    _: KW_ONLY
    return_arg: bool = False

    def rows(self) -> Mapping[str, Target | int | None]:
        return {"x": None}

    def results(self) -> dict[str, Result]:
        return self.reduced((self.offsets.shape[0] - 1, *self.x.shape[1:]))

    def backward(self, grad: Array, out: Arrays, wanted: Collection[str]) -> Operation:
        return SegmentReduceBackward(
            grad, self.offsets, self.x.shape[0], self.reduce, out.get("arg")
        )


class SegmentReduceBackward(Columnwise):
    name, kernel = "segment_reduce_backward", "array.segment_reduce_backward"
    result_names = ("x",)

    grad: Features
    offsets: Offsets
    total: Size  # The last offset.
    reduce: str = "sum"
    arg: Saved | None = None

    def rows(self) -> Mapping[str, Target | int | None]:
        return {"grad": None}

    def results(self) -> dict[str, Result]:
        return {"x": Result((self.total, *self.grad.shape[1:]))}

    def is_linear_in(self, name: str) -> bool:
        return True

    def saved(self, wanted: Collection[str]) -> tuple[str, ...]:
        return ()

    def gradients(self, f: Framework, grad: Array, out: Arrays, wanted: Collection[str]) -> Arrays:
        assert self.reduce in ("sum", "mean")
        return {"grad": f.segment_reduce(grad, self.offsets, self.reduce)}
