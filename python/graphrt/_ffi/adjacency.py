"""Dicts of neighbours as arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphrt._ffi import library


def number_keys(
    rows: list[dict[Any, Any]], count: int, table: NDArray[np.int32], look_up: Callable[[Any], int]
) -> NDArray[np.int32]:
    """Number the `count` keys of the dicts: an int by `table`, where that has no -1 for it."""
    table, numbers = np.ascontiguousarray(table, np.int32), np.empty(count, np.int32)
    library.number_keys(rows[:], table.ctypes.data, len(table), look_up, numbers.ctypes.data, count)
    return numbers
