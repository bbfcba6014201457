"""JAX's function for each operation, derived from its description."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero

from graphrt import _ops
from graphrt._array.ndarray import NDArray
from graphrt._ops._operation import (
    ARRAY_KINDS,
    Arrays,
    Operation,
    arguments_of,
    kernel_arguments,
    public_functions,
)
from graphrt.jax import _call
from graphrt.jax._arguments import converted


def apply(call: Operation) -> Any:
    """Carry out a call as its user gave it."""
    call = converted(call)
    names, count = arguments_of(type(call), *ARRAY_KINDS), call.num_returned()
    # What the rules close over must hold no tracer.
    static = call.replace(**dict.fromkeys(names))

    def with_arrays(arrays: Any, **options: Any) -> Operation:
        return static.replace(**dict(zip(names, arrays, strict=True)), **options)

    def returned(results: Arrays) -> Any:
        made = tuple(results.values())
        return made[0] if count == 1 else made[:count]

    def forward(*primals: Any) -> Any:
        arrays = [None if primal is None else primal.value for primal in primals]
        results = _run(with_arrays(arrays, **static.options_for_gradient()))
        # Only arrays and structure can be saved, so () says that a gradient is wanted.
        wanted = {
            name: ()
            for name, primal in zip(names, primals, strict=True)
            if primal and primal.perturbed and jnp.issubdtype(primal.value.dtype, jnp.inexact)
        }
        return returned(results), (arrays, results, wanted)

    def backward(saved: Any, grads: Any) -> tuple[Any, ...]:
        (arrays, results, wanted), grad = saved, grads if count == 1 else grads[0]
        if not wanted or isinstance(grad, SymbolicZero):
            return (None,) * len(names)
        made, grad = with_arrays(arrays), jnp.asarray(grad)
        fused = made.backward(grad, results, wanted)
        found = _run(fused) if fused else made.gradients(JAX, grad, results, wanted)
        return tuple(found[name] if name in wanted else None for name in names)

    if not call.differentiable:
        return returned(_run(call))
    function = jax.custom_vjp(lambda *arrays: returned(_run(with_arrays(arrays))))
    function.defvjp(forward, backward, symbolic_zeros=True)
    given = [getattr(call, name) for name in names]
    return function(*_call.varying_as(given, given))


def _run(call: Operation) -> Arrays:
    operation, results = type(call), call.results()
    features = (getattr(call, name) for name in arguments_of(operation, "Features"))
    dtype = next(x.dtype for x in features if x is not None)
    ids = jax.dtypes.canonicalize_dtype(np.int64)
    dtypes = {
        "features": dtype,
        "accumulator": np.dtype("d" if dtype == "float64" else "f"),
        "ids": ids,
    }
    if ids == "int32" and any(result.dtype == "ids" for result in results.values()):
        graphs = (getattr(call, name) for name in arguments_of(operation, "Edges"))
        if any(g.num_edges >= 2**31 for g in graphs):
            raise ValueError(
                f"{call.name}: the edge ids do not fit in int32: turn on jax_enable_x64"
            )
    seeds = arguments_of(operation, "Seed")
    arguments = [
        _call.Seed(getattr(call, name)) if name in seeds else getattr(call, name)
        for name in kernel_arguments(operation)
    ]
    shapes = [
        jax.ShapeDtypeStruct(result.shape, dtypes[result.dtype]) for result in results.values()
    ]
    return dict(zip(results, _call.call(call.kernel, arguments, shapes), strict=True))


class _Jax:
    """A `Framework`."""

    xp: Any = jnp

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in FUNCTIONS:
            raise AttributeError(name)
        return FUNCTIONS[name]

    def apply(self, call: Operation) -> Any:
        return apply(call)

    def array(self, x: NDArray) -> jax.Array:
        return jnp.asarray(x.to("cpu").numpy())

    def cast(self, x: jax.Array, dtype: Any) -> jax.Array:
        return x.astype(dtype)

    def stop_gradient(self, x: jax.Array) -> jax.Array:
        return jax.lax.stop_gradient(x)

    def put_along_rows(self, values: jax.Array, arg: jax.Array, rows: int) -> jax.Array:
        zeros = jnp.zeros((rows + 1, *values.shape[1:]), values.dtype)
        return jnp.put_along_axis(zeros, arg + 1, values, 0, inplace=False)[1:]

    def vjp(self, function: Callable[[Arrays], Any], inputs: Arrays, grad: jax.Array) -> Arrays:
        grads: Arrays = jax.vjp(function, inputs)[1](grad)[0]
        return grads


JAX = _Jax()
FUNCTIONS = public_functions(_ops.__all__, "graphrt.jax", apply)
