"""Converts a call's arguments to JAX's arrays, and checks it while tracing."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import graphrt as grt
from graphrt._ops._operation import Operation, arguments_of, kernel_arguments, unwrapped
from graphrt.jax._edges import Edges, Grouped, checked_ids

_NO_NODES = grt.Graph([], [])


def converted(call: Operation) -> Operation:
    """The same call with JAX's arrays. Raises what the kernel would, but for ids out of range."""
    who, operation, values = call.name, type(call), dict(vars(call))
    counts: dict[Any, int] = {}
    for name in arguments_of(operation, "Edges"):
        g = values[name] = unwrapped(values[name])
        if isinstance(g, Edges):
            values[name] = g._grouped(who)
        elif not isinstance(g, grt.Graph | Grouped):
            raise TypeError(f"{who}: {name} must be a Graph or an Edges, got {type(g).__name__}")
        counts = {"src": g.num_src, "dst": g.num_dst, "edge": g.num_edges}
    for name in arguments_of(operation, "Ids", "Offsets"):
        dtype = jax.dtypes.canonicalize_dtype(np.int64)
        values[name] = jnp.asarray(checked_ids(who, name, values[name], dtype))
    for name in arguments_of(operation, "Size"):
        values[name] = operator.index(values[name])
    rows = operation(**values).rows()
    for name in arguments_of(operation, "Features"):
        on = rows.get(name)
        values[name] = _rows(who, name, values[name], on if isinstance(on, int) else counts.get(on))
    for name in arguments_of(operation, "Seed"):
        values[name] = _seed_words(call, values[name])
    call = operation(**values)
    _try_without_rows(call)
    return call


def _try_without_rows(call: Operation) -> None:
    """The kernel's own checks of dtypes, shapes and options need no data."""
    operation, rows = type(call), call.rows()
    stand_ins: dict[str, Callable[[str, Any], Any]] = {
        "Edges": lambda *_: _NO_NODES,
        "Features": lambda name, x: np.zeros(
            (0, *x.shape[1:]) if name in rows else x.shape, x.dtype
        ),
        "Ids": lambda *_: np.zeros(0, int),
        "Offsets": lambda _, offsets: np.zeros(min(len(offsets), 1), int),
        "Size": lambda _, size: min(size, 0),
        "Seed": lambda *_: 0,
    }
    changes = {
        name: make(name, value)
        for kind, make in stand_ins.items()
        for name in arguments_of(operation, kind)
        if (value := getattr(call, name)) is not None
    }
    empty = call.replace(**changes)
    grt.get_func(call.kernel)(*(getattr(empty, name) for name in kernel_arguments(operation)))


def _rows(who: str, name: str, x: Any, count: int | None) -> Any:
    """A JAX array with a first axis, of `count` if that is given. None stays None."""
    if x is None:
        return None
    array = jnp.asarray(x)
    if array.ndim == 0 or count not in (None, array.shape[0]):
        raise ValueError(
            f"{who}: {name} must have {'some' if count is None else count} rows, got shape "
            f"{array.shape}"
        )
    return array


def _seed_words(call: Operation, seed: Any) -> jax.Array:
    """Two int32, from an int, a JAX integer or a PRNG key."""
    if not isinstance(seed, jax.Array):
        return jnp.asarray(np.array([call.checked_seed()], np.int64).view(np.int32))
    if jnp.issubdtype(seed.dtype, jax.dtypes.prng_key):
        seed = jax.random.key_data(seed)[:2]
    if seed.dtype.kind not in "iu" or seed.shape not in ((), (2,)):
        raise TypeError(
            f"{call.name}: seed must be an int or one PRNG key, got {seed.dtype} of shape "
            f"{seed.shape}"
        )
    words: jax.Array = seed if seed.ndim else jnp.stack([seed, seed >> 16 >> 16])
    return words.astype(jnp.int32)
