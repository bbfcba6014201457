"""Operations on one-dimensional arrays of ids. Ids of any integer dtype come back as int64."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, overload

from graphrt import _ffi
from graphrt._array.arguments import as_ids
from graphrt._array.types import Array, ArrayT, Ids, NumPyArray, NumPyLike

_cumsum = _ffi.native("array.cumsum")
_sort = _ffi.native("array.sort")
_argsort = _ffi.native("array.argsort")
_unique = _ffi.native("array.unique")
_unique_inverse = _ffi.native("array.unique_inverse")
_nonzero = _ffi.native("array.nonzero")
_concat = _ffi.native("array.concat")
_repeat = _ffi.native("array.repeat")


@overload
def cumsum(ids: NumPyLike, *, prepend_zero: bool = False) -> NumPyArray: ...
@overload
def cumsum(ids: ArrayT, *, prepend_zero: bool = False) -> ArrayT: ...
def cumsum(ids: Ids, *, prepend_zero: bool = False) -> Array:
    """Sum cumulatively. With `prepend_zero`, counts become offsets.

    Examples
    --------
    >>> grt.cumsum([2, 0, 3], prepend_zero=True)
    array([0, 2, 2, 5])
    """
    return _cumsum((as_ids("cumsum", "ids", ids), prepend_zero))


@overload
def sort(ids: NumPyLike) -> NumPyArray: ...
@overload
def sort(ids: ArrayT) -> ArrayT: ...
def sort(ids: Ids) -> Array:
    """Sort in rising order."""
    return _sort((as_ids("sort", "ids", ids),))


@overload
def argsort(ids: NumPyLike) -> NumPyArray: ...
@overload
def argsort(ids: ArrayT) -> ArrayT: ...
def argsort(ids: Ids) -> Array:
    """Find the positions that sort `ids`. Equal ids keep their order."""
    return _argsort((as_ids("argsort", "ids", ids),))


@overload
def unique(ids: NumPyLike, return_inverse: Literal[False] = False) -> NumPyArray: ...
@overload
def unique(ids: ArrayT, return_inverse: Literal[False] = False) -> ArrayT: ...
@overload
def unique(ids: NumPyLike, return_inverse: Literal[True]) -> tuple[NumPyArray, NumPyArray]: ...
@overload
def unique(ids: ArrayT, return_inverse: Literal[True]) -> tuple[ArrayT, ArrayT]: ...
@overload
def unique(ids: Ids, return_inverse: bool) -> Any: ...
def unique(ids: Ids, return_inverse: bool = False) -> Array:
    """Find the distinct ids, sorted, and on request each id's position among them.

    Examples
    --------
    >>> grt.unique([7, 3, 7], return_inverse=True)
    (array([3, 7]), array([1, 0, 1]))
    """
    args = (as_ids("unique", "ids", ids),)
    return tuple(_unique_inverse(args)) if return_inverse else _unique(args)


@overload
def nonzero(a: NumPyLike) -> NumPyArray: ...
@overload
def nonzero(a: ArrayT) -> ArrayT: ...
def nonzero(a: Array) -> Array:
    """Find the positions of the nonzero elements of a one-dimensional array."""
    return _nonzero((as_ids("nonzero", "a", a),))


@overload
def concat(arrays: Sequence[NumPyLike], dim: int = 0) -> NumPyArray: ...
@overload
def concat(arrays: Sequence[ArrayT], dim: int = 0) -> ArrayT: ...
def concat(arrays: Sequence[Array], dim: int = 0) -> Array:
    """Join arrays of one dtype, and any number of axes, along `dim`."""
    if isinstance(arrays, list | tuple):
        arrays = [as_ids("concat", "arrays", a) for a in arrays]
    return _concat((arrays, dim))


@overload
def repeat(a: NumPyLike, counts: int | Ids) -> NumPyArray: ...
@overload
def repeat(a: ArrayT, counts: int | Ids) -> ArrayT: ...
def repeat(a: Array, counts: int | Ids) -> Array:
    """Repeat each row of `a`, which keeps its dtype, by one count or by a count of its own.

    Examples
    --------
    >>> grt.repeat([5, 6, 7], [2, 0, 1])
    array([5, 5, 7])
    """
    return _repeat((as_ids("repeat", "a", a), as_ids("repeat", "counts", counts)))
