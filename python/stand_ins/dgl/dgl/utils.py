"""Helpers for writing layers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dgl.base import DGLError, missing


def expand_as_pair(input_: Any, g: Any = None) -> Any:
    """Give the sources' and the destinations' part. A block's destinations come first."""
    if isinstance(input_, tuple):
        return input_
    if g is None or not g.is_block:
        return input_, input_
    if isinstance(input_, Mapping):
        return input_, {name: rows[: g.num_dst_nodes(name)] for name, rows in input_.items()}
    return input_, input_[: g.num_dst_nodes()]


def check_eq_shape(input_: Any) -> None:
    """Raise unless the sources' and the destinations' rows have one shape."""
    src, dst = expand_as_pair(input_)
    if src.shape[1:] != dst.shape[1:]:
        raise DGLError(
            f"the sources have rows of {tuple(src.shape[1:])}, "
            f"and the destinations of {tuple(dst.shape[1:])}"
        )


def apply_each(data: Any, fn: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Call `fn` on each value of a dict or a list, or on anything else itself."""
    if isinstance(data, Mapping):
        return {key: fn(value, *args, **kwargs) for key, value in data.items()}
    return (
        [fn(value, *args, **kwargs) for value in data]
        if isinstance(data, Sequence)
        else fn(data, *args, **kwargs)
    )


__getattr__ = missing(__name__)
