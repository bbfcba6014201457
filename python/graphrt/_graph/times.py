"""The forms that times may take: numbers of any dtype, or dates."""

from __future__ import annotations

import datetime
from typing import Any

import numpy as np

from graphrt._array.exchange import from_dlpack
from graphrt._array.types import Array
from graphrt._graph.tuples import each


def _are_dates(times: Any) -> bool:
    return getattr(getattr(times, "dtype", None), "kind", None) in ("M", "m")


def as_times(times: Any, device: str = "cpu") -> Array:
    """An array, with integers kept exact. What has no device of its own goes to `device`."""
    if hasattr(times, "__dlpack__") and not hasattr(times, "to_numpy") and not _are_dates(times):
        return times
    # For dates with a time zone, the base is UTC.
    array = np.asarray(times, getattr(times.dtype, "base", None) if _are_dates(times) else None)
    if array.dtype == object:
        array = np.array([_as_date(time) for time in array.flat]).reshape(array.shape)
    if device == "cpu":
        return array
    if _are_dates(array):
        raise TypeError(f"on {device}, times must be numbers, such as the dates' int64 there")
    return from_dlpack(array).to(device)


def _as_date(time: Any) -> Any:
    if hasattr(time, "to_datetime64"):  # pandas's, which has nanoseconds.
        return time.to_datetime64()
    if not isinstance(time, datetime.date):
        raise TypeError(
            f"a time must be a date, or a number that int64 or float64 holds, got {time!r}"
        )
    if isinstance(time, datetime.datetime) and time.tzinfo:
        time = time.astimezone(datetime.UTC).replace(tzinfo=None)
    return np.datetime64(time)


def _as_integers(times: Any) -> Array:
    return times.view("i8") if _are_dates(times) else times


def _units(data: Any) -> set[str]:
    arrays: list[Any] = []
    each(arrays.append, data)
    return {str(t.dtype) if _are_dates(t) else "numbers" for t in arrays if 0 not in t.shape}


def as_numbers(who: str, of_graph: Any, of_seeds: Any) -> tuple[Any, Any, bool]:
    """Nested dicts of times, with dates as int64 in the graph's unit; and whether any were."""
    units = _units(of_graph), _units(of_seeds)
    every = units[0] | units[1]
    if every <= {"numbers"} or not units[0]:
        return each(_as_integers, of_graph), each(_as_integers, of_seeds), False
    if len(units[0]) > 1 or len({unit[0] for unit in every}) > 1:
        raise TypeError(
            f"{who}: the times must all be numbers, or all dates with one unit in the graph, got "
            f"{' and '.join(sorted(every))}"
        )
    (unit,) = units[0]

    def in_unit(times: np.ndarray[Any, Any]) -> Array:
        if 0 in times.shape:
            return _as_integers(times)
        own = times.astype(unit)  # It rounds down, which keeps every comparison.
        if (
            np.can_cast(times.dtype, unit)
            and (own.astype(times.dtype).view("i8") != times.view("i8")).any()
        ):
            raise ValueError(f"{who}: seed_time holds a date that {unit} cannot")
        return own.view("i8")

    return each(_as_integers, of_graph), each(in_unit, of_seeds), True
