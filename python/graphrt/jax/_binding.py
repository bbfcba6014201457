"""JAX's function for each operation, derived from its description."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from graphrt import _ops
from graphrt._ops._operation import Arrays, Edges, Operation, public_functions
from graphrt.jax import _primitives
from graphrt.jax._arguments import converted
from graphrt.jax._edges import Grouped


def apply(call: Operation) -> Any:
    """Carry out a call as its user gave it."""
    if (expanded := call.expanded(JAX)) is not None:
        return expanded
    results, count = tuple(JAX.run(converted(call)).values()), call.num_returned()
    return results[0] if count == 1 else results[:count]


class _Jax:
    """A `Framework`."""

    xp: Any = jnp

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in FUNCTIONS:
            raise AttributeError(name)
        return FUNCTIONS[name]

    def apply(self, call: Operation) -> Any:
        return apply(call)

    def run(self, call: Operation) -> Arrays:
        return _primitives.run(self, call)

    def ones(self, count: int, dtype: Any, beside: jax.Array) -> jax.Array:
        return jnp.ones(count, dtype)

    def fill_padding(self, g: Edges, rows: jax.Array, value: float) -> jax.Array:
        if not isinstance(g, Grouped):
            return rows
        return jnp.where(g.mask.reshape(-1, *[1] * (rows.ndim - 1)), rows, value)

    def cast(self, x: jax.Array, dtype: Any) -> jax.Array:
        return x.astype(dtype)

    def stop_gradient(self, x: jax.Array) -> jax.Array:
        return jax.lax.stop_gradient(x)

    def put_along_rows(self, values: jax.Array, arg: jax.Array, rows: int) -> jax.Array:
        zeros = jnp.zeros((rows + 1, *values.shape[1:]), values.dtype)
        return jnp.put_along_axis(zeros, arg + 1, values, 0, inplace=False)[1:]

    def vjp(self, function: Callable[[Arrays], Any], inputs: Arrays, grad: Any) -> Arrays:
        grads: Arrays = jax.vjp(function, inputs)[1](grad)[0]
        return grads

    def vmap(self, function: Callable[[Arrays], Any], inputs: Arrays) -> Any:
        return jax.vmap(function, out_axes=1)(inputs)


JAX = _Jax()
FUNCTIONS = public_functions(_ops.__all__, "graphrt.jax", apply)
