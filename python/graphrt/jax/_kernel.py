"""Runs the kernel of a call whose arguments are converted. It knows no derivative."""

from __future__ import annotations

from typing import Any

import jax
import numpy as np

from graphrt._ops._operation import ARRAY_KINDS, Arrays, Operation, arguments_of, kernel_arguments
from graphrt.jax import _call
from graphrt.jax._edges import Grouped


def first_feature(call: Operation) -> Any:
    features = (getattr(call, name) for name in arguments_of(type(call), "Features"))
    return next(x for x in features if x is not None)


def edge_counts(call: Operation) -> list[int]:
    return [getattr(call, name).num_edges for name in arguments_of(type(call), "Edges")]


def result_types(call: Operation) -> dict[str, jax.ShapeDtypeStruct]:
    dtype, ids = first_feature(call).dtype, jax.dtypes.canonicalize_dtype(np.int64)
    results, accumulator = call.results(), np.dtype("d" if dtype == "float64" else "f")
    has_narrow_ids = ids == "int32" and any(result.dtype == "ids" for result in results.values())
    if has_narrow_ids and any(count >= 2**31 for count in edge_counts(call)):
        raise ValueError(f"{call.name}: the edge ids do not fit in int32: turn on jax_enable_x64")
    dtypes = {"features": dtype, "accumulator": accumulator, "ids": ids}
    return {name: jax.ShapeDtypeStruct(x.shape, dtypes[x.dtype]) for name, x in results.items()}


def padded_graph(call: Operation) -> Grouped | None:
    return next((g for g in vars(call).values() if isinstance(g, Grouped)), None)


def run_kernel(call: Operation, by_slices: bool = False) -> Arrays:
    """`by_slices` takes the features' second axis one entry at a time, with the same results."""
    operation, types, g = type(call), result_types(call), padded_graph(call)

    def kind(name: str, x: Any) -> bytes:
        if name in arguments_of(operation, "Seed"):
            return b"seed"
        if g is not None and x.dtype.kind == "i":
            return b"edge ids"
        return b"edge rows" if g is not None and name in call.per_edge() else b"array"

    def argument(name: str) -> Any:
        value = getattr(call, name)
        if value is g is not None:
            return b"edges"
        if by_slices and value is not None and name in arguments_of(operation, "Features"):
            return _call.Input(value.swapaxes(0, 1), kind(name, value), is_stacked=True)
        is_array = value is not None and name in arguments_of(operation, *ARRAY_KINDS)
        return _call.Input(value, kind(name, value)) if is_array else value

    arguments = list(map(argument, kernel_arguments(operation)))
    kinds = [kind(name, like) for name, like in types.items()]
    padded = None if g is None else g.padded(call.grouped_by(), kinds)
    if by_slices:  # XLA cancels these swaps against those that made the axis the second.
        turned = [jax.eval_shape(lambda x: x.swapaxes(0, 1), like) for like in types.values()]
        made = [x.swapaxes(0, 1) for x in _call.call(call.kernel, arguments, turned, padded)]
    else:
        made = _call.call(call.kernel, arguments, list(types.values()), padded)
    return dict(zip(types, made, strict=True))
