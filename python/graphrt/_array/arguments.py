"""The looser forms that arguments may take."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from graphrt import _ffi
from graphrt._array.exchange import from_dlpack
from graphrt._array.types import Array

_arange = _ffi.native("array.arange")


def as_size(size: Any) -> Any:
    """Let a 0-d integer array, such as ``index.max() + 1``, stand for an int."""
    if isinstance(size, tuple):
        return tuple(map(as_size, size))
    return operator.index(size) if getattr(size, "ndim", None) == 0 else size


def as_ids(who: str, name: str, ids: Any) -> Array:
    """Let a list or range stand for an array of ids."""
    if isinstance(ids, bytes):
        return memoryview(ids)
    if not isinstance(ids, list | tuple | range):
        return ids
    try:
        if isinstance(ids, range):
            first, last = np.array([ids[0], ids[-1]] if ids else [0, 0], np.int64)
            step = np.int64(ids.step if first != last else 1)
            return first + np.asarray(_arange((0, len(ids), 1, "int64", "cpu"))) * step
        if ids and isinstance(ids[0], bool | np.bool_):
            return np.asarray(ids, bool)  # A mask, which is refused wherever ids are needed.
        return np.fromiter(map(operator.index, ids), np.int64, len(ids))
    except OverflowError:
        raise IndexError(f"{who}: {name} holds an id that does not fit in int64") from None
    except TypeError as error:
        raise TypeError(f"{who}: {name} must hold ints: {error}") from None


def as_numbers(who: str, name: str, values: Any) -> Array:
    """Let a list or range stand for an array of real numbers."""
    if not isinstance(values, list | tuple | range):
        return values
    array = np.asarray(values, object)
    if not all(isinstance(x, int | float | np.number | np.bool_) for x in array.flat):
        raise TypeError(f"{who}: {name} must hold numbers")
    return array.astype(np.float64)


def _beside(g: Any, array: Array, given: Any) -> Array:
    """A list has no device, so the array that stands for it goes to the graph's."""
    if not isinstance(given, list | tuple | range) or getattr(g, "device", "cpu") == "cpu":
        return array
    return from_dlpack(array).to(g.device)


def ids_for(g: Any, who: str, name: str, ids: Any) -> Array:
    """`as_ids`, for a call on a graph."""
    return _beside(g, as_ids(who, name, ids), ids)


def numbers_for(g: Any, who: str, name: str, values: Any) -> Array:
    """`as_numbers`, for a call on a graph."""
    return _beside(g, as_numbers(who, name, values), values)


def as_seed(who: str, seed: int) -> int:
    """The seed's 64 bits as an int64."""
    if not hasattr(seed, "__index__"):
        raise TypeError(f"{who}: seed must be an int, got {seed!r}")
    number = operator.index(seed)
    if not -(2**63) <= number < 2**64:
        raise ValueError(f"{who}: seed must fit in 64 bits, got {number}")
    return number - 2**64 if number >= 2**63 else number
