"""The features of one type of nodes or edges."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

import graphrt.torch as gt
from dgl.base import DGLError
from dgl.init import zero_initializer as zero_initializer


class Scheme(NamedTuple):
    """The shape of one row of a feature, and its dtype."""

    shape: tuple[int, ...]
    dtype: torch.dtype


class _Lazy(NamedTuple):
    """Rows that are copied only once they are read, since a sample inherits every feature."""

    storage: Tensor
    ids: Tensor
    device: torch.device


class Frame(MutableMapping[str, Tensor]):
    """Tensors by name, each with `num_rows` rows. No tensor is ever changed in place."""

    def __init__(self, num_rows: int, columns: Mapping[str, Any] | None = None) -> None:
        self.num_rows, self._columns = num_rows, dict(columns or ())
        self.initializers: dict[str | None, Callable[..., Tensor]] = {}

    def __getitem__(self, name: str) -> Tensor:
        column = self._columns[name]
        if isinstance(column, _Lazy):
            with_grad, lazy = torch.is_grad_enabled(), column
            with torch.inference_mode(False), torch.set_grad_enabled(with_grad):
                column = take(lazy.storage, lazy.ids.to(lazy.storage.device)).to(lazy.device)
            if (
                with_grad or not lazy.storage.requires_grad
            ):  # Or a later read would lack the gradient.
                self._columns[name] = column
        return column  # type: ignore[no-any-return]

    def __setitem__(self, name: str, value: Tensor) -> None:
        self._columns[name] = value

    def __delitem__(self, name: str) -> None:
        del self._columns[name]

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_columns": dict(self)}

    @property
    def schemes(self) -> dict[str, Scheme]:
        """Of each feature."""
        stored = {k: c.storage if isinstance(c, _Lazy) else c for k, c in self._columns.items()}
        return {name: Scheme(tuple(x.shape[1:]), x.dtype) for name, x in stored.items()}

    def _like(self, num_rows: int, columns: Mapping[str, Any]) -> Frame:
        made = Frame(num_rows, columns)
        made.initializers = self.initializers
        return made

    def clone(self) -> Frame:
        """Share the tensors, and not the names."""
        return self._like(self.num_rows, self._columns)

    def subframe(self, ids: Tensor) -> Frame:
        """Take some rows."""

        def of(column: Any) -> _Lazy:
            if isinstance(column, _Lazy):
                return column._replace(ids=column.ids[ids.to(column.ids.device)])
            return _Lazy(column, ids, column.device)

        return self._like(len(ids), {name: of(column) for name, column in self._columns.items()})

    def sliced(self, start: int, stop: int) -> Frame:
        """Take a run of rows, as views."""
        return self._like(stop - start, {name: x[start:stop] for name, x in self.items()})

    def to(self, device: torch.device, **options: Any) -> Frame:
        """Move every feature."""
        moved = {
            name: c._replace(device=device) if isinstance(c, _Lazy) else c.to(device, **options)
            for name, c in self._columns.items()
        }
        return self._like(self.num_rows, moved)

    def filler(self, name: str, like: Tensor, rows: slice) -> Tensor:
        """Make rows for a feature that has no values there."""
        make = self.initializers.get(name, self.initializers.get(None, zero_initializer))
        return make((rows.stop - rows.start, *like.shape[1:]), like.dtype, like.device, rows)

    def write(self, values: Mapping[str, Tensor], ids: Tensor | None, device: torch.device) -> None:
        """Set some features, in the rows `ids` or in all."""
        if not isinstance(values, Mapping):
            raise DGLError(f"features must be a dict of tensors, got {type(values).__name__}")
        count = self.num_rows if ids is None else len(ids)
        for name, value in values.items():
            if not isinstance(value, Tensor) or value.ndim == 0 or value.size(0) != count:
                found = tuple(value.shape) if isinstance(value, Tensor) else type(value).__name__
                raise DGLError(
                    f"the feature {name!r} must be a tensor with {count} rows, got {found}"
                )
            if value.device != device:
                raise DGLError(
                    f"the feature {name!r} is on {value.device}, and the graph on {device}"
                )
        for name, value in values.items():
            if ids is None:
                self._columns[name] = value
                continue
            old = self[name] if name in self else self.filler(name, value, slice(0, self.num_rows))
            self._columns[name] = old.index_copy(0, ids, _fitting(name, value, old))

    def extended(
        self, count: int, values: Mapping[str, Tensor] | None, device: torch.device
    ) -> Frame:
        """Add rows. The initializers fill what either part lacks."""
        added, total = Frame(count), self.num_rows + count
        added.write(values or {}, None, device)
        columns = {}
        for name in [*self, *(name for name in added if name not in self)]:
            old = (
                self[name]
                if name in self
                else self.filler(name, added[name], slice(0, self.num_rows))
            )
            new = (
                added[name]
                if name in added
                else self.filler(name, old, slice(self.num_rows, total))
            )
            columns[name] = torch.cat([old, _fitting(name, new, old)]) if len(old) else new
        return self._like(total, columns)


def _fitting(name: str, new: Tensor, old: Tensor) -> Tensor:
    if new.shape[1:] != old.shape[1:] or new.dtype != old.dtype:
        raise DGLError(
            f"the feature {name!r} has rows of {old.dtype} {tuple(old.shape[1:])}, "
            f"and was given {new.dtype} {tuple(new.shape[1:])}"
        )
    return new


def take(x: Tensor, ids: Tensor) -> Tensor:
    """Give ``x[ids]``."""
    is_dense = x.is_floating_point() and x.layout == torch.strided
    rows: Tensor = gt.gather(x, ids) if is_dense else x.index_select(0, ids)
    return rows


def joined(frames: Sequence[Frame], names: Iterable[str] | None = None) -> Frame:
    """Put frames end to end. Those that have rows must agree on `names`, by default on all."""
    filled = [frame for frame in frames if frame.num_rows] or frames[:1]
    if names is None and len({len(frame._columns) for frame in filled}) > 1:
        raise DGLError(
            f"the graphs have different features: { {tuple(frame) for frame in filled} }"
        )
    made = Frame(sum(frame.num_rows for frame in frames))
    for name in filled[0] if names is None and filled else names or ():
        try:
            parts = [frame[name] for frame in filled]
            made[name] = torch.cat(parts)
        except (KeyError, RuntimeError) as error:
            raise DGLError(f"the graphs do not agree on the feature {name!r}: {error}") from error
        if len({part.dtype for part in parts}) > 1:
            raise DGLError(f"the graphs do not agree on the dtype of the feature {name!r}")
    return made
