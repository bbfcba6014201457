"""Calls a packed function from JAX, through XLA's FFI or else through a callback."""

from __future__ import annotations

import functools
import hashlib
import math
import os
import secrets
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import batching, mlir

import graphrt as grt
from graphrt import _ffi

#: The first release whose FFI is as src/interop/xla_abi.h declares it. With any later one, XLA
#: checks the version that the handler states, and raises if it no longer serves it.
FIRST_WITH_FFI = 0, 6

_TARGET = "graphrt_call"

_bind = grt.get_func("xla.bind")
_over_slices = grt.get_func("xla.over_slices")
_retired: list[str] = []


class Input(NamedTuple):
    """An array, and how the function gets it. src/interop/xla_call.cc lists the kinds."""

    array: jax.Array
    kind: bytes = b"array"
    is_stacked: bool = False  # Then the function is called for each slice along the first axis.


class Padded(NamedTuple):
    """A graph in arrays, as src/interop/padded_edges.h lays them out; and each result's kind."""

    arrays: Sequence[jax.Array]
    layout: Sequence[int]
    results: Sequence[bytes] = ()


class _Bound(NamedTuple):
    function: grt.Function
    name: str | None  # The same for the same call, unless that holds a Graph.


def call(
    name: str, arguments: Sequence[Any], results: Sequence[Any], padded: Padded | None = None
) -> list[jax.Array]:
    """Call a registered function. The arrays that it returns are shaped and typed as `results`."""
    given = [value for value in arguments if isinstance(value, Input)]
    inputs = [*(padded.arrays if padded else ()), *(value.array for value in given)]
    pattern = [value.kind if isinstance(value, Input) else value for value in arguments]
    static: tuple[Any, ...] = pattern, *(map(list, padded[1:]) if padded else ())
    function = _bind(grt.get_func(name), *static)
    graph = next((value for value in arguments if isinstance(value, grt.Graph)), None)
    if stacked := tuple(i for i, x in enumerate(given, len(inputs) - len(given)) if x.is_stacked):
        edges = max(x.size for x in padded.arrays) if padded else getattr(graph, "num_edges", 0)
        stacks = [*(inputs[i] for i in stacked), *results]
        work = max(max(edges, *x.shape[1:2], 1) * math.prod(x.shape[2:]) for x in stacks)
        static += (stacked, [x.shape for x in results], [x.dtype.name for x in results], work)
        function = _over_slices(function, *static[-4:])
    shapes = tuple(jax.ShapeDtypeStruct(like.shape, like.dtype) for like in results)
    if not any(isinstance(x, jax.core.Tracer) for x in inputs):
        return list(function(*map(_concrete, inputs)))
    if _uses_ffi() and all(x.dtype.isbuiltin == 1 or x.dtype == jnp.bfloat16 for x in inputs):
        # XLA merges calls that have the same name and inputs.
        digest = hashlib.sha256(repr((name, static)).encode()).hexdigest()[:24]
        bound = _Bound(function, f"xla.bound.{digest}" if graph is None else None)
        return varying_as(inputs, _primitive().bind(*inputs, bound=bound, shapes=shapes))

    def on_host(*arrays: Any) -> tuple[Any, ...]:
        device = "cpu" if graph is None else graph.device
        made = function(*(grt.from_dlpack(np.asarray(x), device=device) for x in arrays))
        return tuple(
            np.asarray(array.to("cpu").numpy(), like.dtype)
            for array, like in zip(made, shapes, strict=True)
        )

    return varying_as(inputs, jax.pure_callback(on_host, shapes, *inputs, vmap_method="sequential"))


def _concrete(x: Any) -> jax.Array:
    """JAX hands a primitive whatever it has for a constant."""
    if isinstance(x, jax.Array):
        return x
    with jax.ensure_compile_time_eval():
        return jnp.asarray(x)


def varying_as(inputs: Sequence[Any], arrays: Sequence[Any]) -> list[Any]:
    """Under `jax.shard_map`, mark arrays as differing between devices wherever any input does.

    JAX does that for its own operations, and it is where the gradient of a replicated array gets
    summed over the devices. A select whose condition varies as the inputs do, and that XLA drops,
    has it done here.
    """
    mesh = getattr(jax.sharding, "get_abstract_mesh", lambda: None)()
    if not getattr(mesh, "manual_axes", ()):
        return list(arrays)
    never = functools.reduce(jnp.logical_or, [jnp.zeros_like(x, bool, ()) for x in inputs])
    return [jnp.where(never, x, x) for x in arrays]


def _uses_ffi() -> bool:
    return os.environ.get("GRAPHRT_JAX_FFI") != "0" and jax.__version_info__[:2] >= FIRST_WITH_FFI


class _Registration:
    """Keeps a function in the registry for as long as the compiled code that calls it lives."""

    def __init__(self, function: grt.Function) -> None:
        # A program that was dropped may still be running, but then some result is pending.
        names = _retired[:]
        if names and all(x.is_deleted() or x.is_ready() for x in jax.live_arrays()):
            for name in names:
                _retired.remove(name)
                grt.remove_func(name)
        # At random, so that a program that was saved by another process finds no function here.
        self.name = f"xla.bound.{secrets.token_hex(12)}"
        grt.register_func(self.name, function)
        weakref.finalize(self, _retired.append, self.name)


def _lower(ctx: Any, *operands: Any, bound: _Bound, **_: Any) -> Any:
    if (name := bound.name) is None:
        ctx.module_context.add_keepalive(registration := _Registration(bound.function))
        name = registration.name
    else:
        grt.register_func(name, bound.function, override=True)
    return jax.ffi.ffi_lowering(_TARGET)(ctx, *operands, function=name)


def loop(function: Callable[..., Any], arrays: Sequence[Any], axes: Sequence[int | None]) -> Any:
    """A batching rule that makes one call for each entry of the mapped axis."""

    def one(rows: list[Any]) -> Any:
        return function(*(x if row is None else row for x, row in zip(arrays, rows, strict=True)))

    mapped = [
        None if axis is None else jnp.moveaxis(x, axis, 0)
        for x, axis in zip(arrays, axes, strict=True)
    ]
    results = jax.lax.map(one, mapped)
    return results, [0] * len(results)


def type_like(like: Any, shape: Sequence[int], dtype: Any) -> Any:
    """The type of a result that is whole on each device, and varies between them as `like` does."""
    if not hasattr(getattr(like, "sharding", None), "mesh"):
        return jax.core.ShapedArray(shape, dtype)
    whole = jax.sharding.NamedSharding(like.sharding.mesh, jax.sharding.PartitionSpec())
    return like.update(shape=tuple(shape), dtype=np.dtype(dtype), weak_type=False, sharding=whole)


@functools.cache
def _primitive() -> Any:
    for platform in ("cpu", "CUDA"):
        handler = _ffi.capsules.pointer(grt.get_func("xla.handler")(platform != "cpu"))
        jax.ffi.register_ffi_target(_TARGET, jax.ffi.pycapsule(handler), platform=platform)
    primitive: Any = Primitive(_TARGET)
    primitive.multiple_results = True
    primitive.def_impl(lambda *arrays, bound, shapes: bound.function(*map(_concrete, arrays)))
    primitive.def_abstract_eval(
        lambda first, *_, bound, shapes: [type_like(first, x.shape, x.dtype) for x in shapes]
    )
    for platform in ("cpu", "cuda"):
        mlir.register_lowering(primitive, _lower, platform=platform)
    batching.primitive_batchers[primitive] = lambda arrays, axes, **params: loop(
        functools.partial(primitive.bind, **params), arrays, axes
    )
    return primitive
