"""The columns of a table, through Arrow."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from graphrt._array.exchange import from_dlpack
from graphrt._array.ndarray import NDArray
from graphrt._array.types import is_instance

try:
    import pyarrow as pa
    import pyarrow.compute as pc
except ImportError as error:
    raise ImportError("tables and Parquet files need pyarrow: install graphrt[tables]") from error

__all__ = ["Table", "pa", "pc"]


class Table:
    """Columns by name. Only those that are used are converted."""

    def __init__(self, who: str, table: Any) -> None:
        self.who = who
        if is_instance(table, "pandas", "DataFrame") or isinstance(table, Mapping):
            named = list(table.items())
        elif hasattr(table, "__arrow_c_stream__") or hasattr(table, "__arrow_c_array__"):
            try:
                arrow = pa.table(table)
            except pa.ArrowException as error:
                raise TypeError(f"{who}: Arrow cannot take one of the columns: {error}") from None
            named = list(zip(arrow.column_names, arrow.columns, strict=True))
        else:
            raise TypeError(
                f"{who}: table must be a dict of columns, or a pandas, Polars or Arrow table, got "
                f"{type(table).__name__}"
            )
        self._columns = dict(named)
        if len(self._columns) < len(named):
            names = [name for name, _ in named]
            raise ValueError(f"{who}: two columns are named {max(names, key=names.count)!r}")
        lengths = {}
        for name, column in named:
            if not hasattr(column, "__len__") or isinstance(column, str | bytes | Mapping):
                raise TypeError(f"{who}: the column {name!r} must be an array or a list")
            lengths[name] = len(column)
        self.rows = next(iter(lengths.values()), 0)
        if other := [name for name, length in lengths.items() if length != self.rows]:
            raise ValueError(
                f"{who}: the column {other[0]!r} has {lengths[other[0]]} rows, but "
                f"{named[0][0]!r} has {self.rows}"
            )

    def _arrow(self, name: Any) -> Any:
        if name not in self._columns:
            names = ", ".join(map(repr, self._columns))
            raise ValueError(f"{self.who}: there is no column {name!r}; the table has {names}")
        column = self._columns[name]
        if not isinstance(column, pa.Array | pa.ChunkedArray):
            if hasattr(column, "__dlpack__") and not isinstance(column, np.ndarray):
                column = from_dlpack(column).to("cpu").numpy()
            speaks = hasattr(column, "__arrow_c_stream__") and not is_instance(
                column, "pandas", "Series"
            )
            column = pa.chunked_array(column) if speaks else pa.array(column, from_pandas=True)
        return pa.chunked_array([column]) if isinstance(column, pa.Array) else column

    def ids(self, name: Any) -> Any:
        """A column of strings, or of int64."""
        try:
            column = _decoded(self._arrow(name))
        except (pa.ArrowException, OverflowError) as error:
            raise TypeError(
                f"{self.who}: the ids in {name!r} must all be strings, or all fit in int64: {error}"
            ) from None
        if (column.null_count or pa.types.is_floating(column.type)) and (
            row := pc.index(pc.is_null(column, nan_is_null=True), True).as_py()
        ) >= 0:
            raise ValueError(f"{self.who}: the column {name!r} has a null id in row {row}")
        kind = column.type
        if pa.types.is_string(kind) or pa.types.is_large_string(kind):
            return column
        if pa.types.is_string_view(kind):
            return column.cast(pa.large_string())
        if not (_is_number(kind) or pa.types.is_null(kind)):
            raise TypeError(
                f"{self.who}: the ids in {name!r} must be strings or integers, got {kind}"
            )
        try:
            whole = column.cast(pa.int64())
        except pa.ArrowException as error:
            raise ValueError(f"{self.who}: the ids in {name!r} must be int64: {error}") from None
        if pa.types.is_floating(kind) and len(whole):
            exact = 2 ** (np.finfo(kind.to_pandas_dtype()).nmant + 1)
            if max(abs(bound) for bound in pc.min_max(whole).as_py().values()) >= exact:
                raise ValueError(
                    f"{self.who}: the ids in {name!r} are {kind}, which rounds those from {exact} "
                    "up: read them as integers or strings"
                )
        return whole

    def instants(self, used: Collection[Any]) -> set[str]:
        """The units of the other columns that hold dates or timestamps."""
        columns = (self._numbers(name) for name in self._columns if name not in used)
        return {str(x.dtype) for x in columns if isinstance(x, np.ndarray) and x.dtype.kind == "M"}

    def features(self, used: Collection[Any], unit: Any = None) -> dict[str, NDArray]:
        """A copy of each other column that holds numbers or times. Instants may get one `unit`."""
        found = {}
        for name in self._columns:
            if name in used or (x := self._numbers(name)) is None:
                continue
            if isinstance(x, np.ndarray) and x.dtype.kind in "Mm":
                if len(missing := np.flatnonzero(np.isnat(x))):
                    raise ValueError(
                        f"{self.who}: the column {name!r} has a null time in row {missing[0]}: "
                        "fill it, or give from_table a table without that column"
                    )
                x = (x.astype(unit) if unit and x.dtype.kind == "M" else x).view("i8")
            found[str(name)] = from_dlpack(x, copy=True)
        return found

    def _numbers(self, name: Any) -> Any:
        given = self._columns[name]
        is_array = hasattr(given, "__dlpack__") and not isinstance(
            given, pa.Array | np.ma.MaskedArray
        )
        if is_array and getattr(given.dtype, "kind", "f") in "biufcMm":
            return given
        try:
            column = _decoded(self._arrow(name))
        except (pa.ArrowException, OverflowError):  # Objects of several kinds.
            return None
        kind = column.type
        if pa.types.is_time(kind):
            whole = column.cast(pa.int32() if kind.bit_width == 32 else pa.int64())
            return whole.cast(pa.int64()).cast(pa.duration(kind.unit)).to_numpy()
        if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
            return column.to_numpy()
        if hasattr(kind, "value_type") and _is_number(kind.value_type) and not column.null_count:
            lengths = pc.unique(pc.list_value_length(column)).to_pylist()
            flat = _as_numpy(pc.list_flatten(column))
            return flat.reshape(self.rows, *lengths) if len(lengths) == 1 else None
        return _as_numpy(column) if _is_number(kind) or pa.types.is_boolean(kind) else None


def _decoded(column: Any) -> Any:
    """Categories as their values."""
    if not pa.types.is_dictionary(column.type):
        return column
    values = column.type.value_type
    values = pa.large_string() if pa.types.is_string_view(values) else values
    return column.cast(pa.dictionary(column.type.index_type, values)).cast(values)


def _is_number(kind: Any) -> bool:
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def _as_numpy(column: Any) -> Any:
    """A null is NaN, as in pandas."""
    holds_nan = pa.types.is_floating(column.type)
    if pa.types.is_decimal(column.type) or (column.null_count and not holds_nan):
        column = column.cast(pa.float64(), safe=False)
    return column.to_numpy()
