"""What the functions share: checks at tracing time, and derivatives from the backward kernels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero

import graphrt as grt
from graphrt._arguments import as_ids
from graphrt._types import Ids

#: A function's own checks, and the shapes of its results' rows, come from a call on this graph.
NO_NODES = grt.Graph([], [])


def sizes(who: str, g: grt.Graph) -> dict[str, int]:
    """The rows that an operand has on each target."""
    if not isinstance(g, grt.Graph):
        raise TypeError(f"{who}: g must be a Graph, got {type(g).__name__}")
    return {"src": g.num_src, "dst": g.num_dst, "edge": g.num_edges}


def rows(who: str, name: str, x: Any, count: int | None = None) -> Any:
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


def no_rows(x: Any) -> Any:
    """A stand-in for the call on `NO_NODES`."""
    return None if x is None else np.zeros((0, *x.shape[1:]), x.dtype)


def ids(who: str, name: str, given: Ids) -> jax.Array:
    """Ids as a JAX array. Without x64, one that does not fit is an error, and does not wrap."""
    array = given if isinstance(given, jax.Array) else np.asarray(as_ids(who, name, given))
    if array.dtype.kind not in "iu":
        raise TypeError(f"{who}: {name} must have an integer dtype, got {array.dtype}")
    if array.ndim != 1:
        raise ValueError(f"{who}: {name} must be one-dimensional, got shape {array.shape}")
    narrow = array.astype(jax.dtypes.canonicalize_dtype(np.int64))
    if isinstance(array, np.ndarray) and not np.array_equal(array, narrow):
        raise IndexError(f"{who}: {name} holds an id that does not fit in {narrow.dtype}")
    return jnp.asarray(narrow)


def results(count: int, like: Any, with_arg: bool = False) -> list[jax.ShapeDtypeStruct]:
    """`count` rows like those of `like`; and on request, an id for each element."""
    dtypes = [like.dtype, jax.dtypes.canonicalize_dtype(np.int64)][: 1 + with_arg]
    return [jax.ShapeDtypeStruct((count, *like.shape[1:]), dtype) for dtype in dtypes]


def differentiable(
    forward: Callable[..., Sequence[Any]],
    backward: Callable[..., Sequence[Any]],
    *arrays: Any,
    outputs: int = 1,
) -> Any:
    """Give the first `outputs` results of ``forward(for_backward, *arrays)``.

    ``backward(grad, results, wanted, *arrays)`` gives the gradient of each array that is wanted.
    """

    def shown(made: Sequence[Any]) -> Any:
        return made[0] if outputs == 1 else tuple(made[:outputs])

    def save(*primals: Any) -> Any:
        values = [None if primal is None else primal.value for primal in primals]
        made = forward(True, *values)
        # Only arrays and structure can be saved, so () says that a gradient is wanted.
        return shown(made), (
            values,
            made,
            [() if primal and primal.perturbed else None for primal in primals],
        )

    def restore(saved: Any, grads: Any) -> tuple[Any, ...]:
        (values, made, marks), grad = saved, grads if outputs == 1 else grads[0]
        wanted = [
            mark is not None
            and jnp.issubdtype(x.dtype, jnp.inexact)
            and not isinstance(grad, SymbolicZero)
            for mark, x in zip(marks, values, strict=True)
        ]
        found = iter(backward(jnp.asarray(grad), made, wanted, *values) if any(wanted) else ())
        return tuple(next(found) if want else None for want in wanted)

    function = jax.custom_vjp(lambda *values: shown(forward(False, *values)))
    function.defvjp(save, restore, symbolic_zeros=True)
    return function(*arrays)
