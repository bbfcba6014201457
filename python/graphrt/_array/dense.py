"""Making arrays, and dense operations with PyTorch's semantics."""

from __future__ import annotations

from collections.abc import Sequence
from typing import overload

from graphrt import _ffi
from graphrt._array.ndarray import NDArray, ShapeLike
from graphrt._array.types import Array, ArrayT, Device, DType, NumPyArray, NumPyLike

_empty = _ffi.native("array.empty")
_empty_like = _ffi.native("array.empty_like")
_arange = _ffi.native("array.arange")
_cast = _ffi.native("array.cast")
_pad = _ffi.native("array.pad")
_amax = _ffi.native("array.amax")
_opaque = _ffi.native("runtime.opaque")


def empty(shape: ShapeLike, dtype: object = "float32", device: object = "cpu") -> NDArray:
    """Make an uninitialised row-major array, aligned to 256 bytes."""
    array: NDArray = _empty((shape, DType(dtype), Device(device)))
    return array


def zeros(shape: ShapeLike, dtype: object = "float32", device: object = "cpu") -> NDArray:
    """Make an array of zeros."""
    return empty(shape, dtype, device).zero_()


def full(shape: ShapeLike, value: object, dtype: object = None, device: object = "cpu") -> NDArray:
    """Make an array of one value. By default a float gives float32, and an int int64.

    Examples
    --------
    >>> grt.full(3, -1)
    NDArray([-1, -1, -1], dtype=int64)
    """
    if dtype is None:
        defaults = {bool: "bool", int: "int64", complex: "complex64"}
        dtype = getattr(value, "dtype", defaults.get(type(value), "float32"))
    return empty(shape, dtype, device).fill_(value)


def arange(
    start: int,
    stop: int | None = None,
    step: int = 1,
    dtype: object = "int64",
    device: object = "cpu",
) -> NDArray:
    """Make the integers of ``range(start, stop, step)``, which must all fit in `dtype`."""
    if stop is None:
        start, stop = 0, start
    array: NDArray = _arange((start, stop, step, DType(dtype), Device(device)))
    return array


@overload
def empty_like(a: NumPyLike) -> NumPyArray: ...
@overload
def empty_like(a: ArrayT) -> ArrayT: ...
def empty_like(a: Array) -> Array:
    """Make an uninitialised row-major array with the shape, dtype and device of `a`."""
    return _empty_like((a,))


def opaque(
    handle: object, shape: ShapeLike, dtype: object = "float32", device: object = "cpu"
) -> NDArray:
    """Make an array whose content is `handle`: any Python object, or a native one.

    It has a shape, dtype and device, but no data, strides or views, and cannot be exported.

    Examples
    --------
    >>> grt.opaque({"layout": "tiled"}, (4, 4)).handle
    {'layout': 'tiled'}
    """
    content = handle if isinstance(handle, _ffi.Object) else _ffi.box(handle)
    array: NDArray = _opaque((shape, DType(dtype), Device(device), content))
    return array


@overload
def cast(a: NumPyLike, dtype: object) -> NumPyArray: ...
@overload
def cast(a: ArrayT, dtype: object) -> ArrayT: ...
def cast(a: Array, dtype: object) -> Array:
    """Copy `a` as another dtype. Integers wrap; floats truncate, saturate, and give 0 for NaN."""
    return _cast((a, DType(dtype)))


@overload
def pad(
    a: NumPyLike, pad: Sequence[int], mode: str = "constant", value: float | None = 0
) -> NumPyArray: ...
@overload
def pad(
    a: ArrayT, pad: Sequence[int], mode: str = "constant", value: float | None = 0
) -> ArrayT: ...
def pad(a: Array, pad: Sequence[int], mode: str = "constant", value: float | None = 0) -> Array:
    """Pad the last axes, as ``torch.nn.functional.pad`` does.

    Parameters
    ----------
    pad
        Amounts before and after the last axis, then the one before it, and so on. Negative crops.
    mode
        "constant", "reflect", "replicate" or "circular".

    Examples
    --------
    >>> grt.pad(np.array([1, 2, 3]), (2, 1), "reflect")
    array([3, 2, 1, 2, 3, 2])
    """
    return _pad((a, pad, mode, 0 if value is None else value))


@overload
def amax(
    a: NumPyLike, dims: int | Sequence[int] | None = (), keepdim: bool = False
) -> NumPyArray: ...
@overload
def amax(a: ArrayT, dims: int | Sequence[int] | None = (), keepdim: bool = False) -> ArrayT: ...
def amax(a: Array, dims: int | Sequence[int] | None = (), keepdim: bool = False) -> Array:
    """Take the maximum over one axis or several; over all if none is given. NaN propagates."""
    return _amax((a, () if dims is None else dims, keepdim))
