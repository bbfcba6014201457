"""Calls a packed function from JAX, through XLA's FFI or else through a callback."""

from __future__ import annotations

import functools
import os
import secrets
import warnings
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import graphrt as grt
from graphrt import _ffi

#: The releases, first and last, whose FFI is as src/interop/xla_abi.h declares it.
FFI_VERSIONS = (0, 6), (0, 12)

_FFI_DTYPES = ("int32", "int64", "float16", "bfloat16", "float32", "float64")
_TARGET = "graphrt_call"

_bind = grt.get_func("xla.bind")
_retired: list[str] = []


class Seed(NamedTuple):
    """Two int32 that the function gets as one int."""

    words: jax.Array


def call(name: str, arguments: Sequence[Any], results: Sequence[Any]) -> list[jax.Array]:
    """Call a registered function. The arrays that it returns are shaped and typed as `results`."""
    inputs: list[jax.Array] = []

    def pattern(value: Any) -> Any:
        if isinstance(value, Seed | jax.Array):
            inputs.append(value.words if isinstance(value, Seed) else value)
            return b"seed" if isinstance(value, Seed) else b"array"
        return value

    function = _bind(grt.get_func(name), [pattern(value) for value in arguments])
    shapes = tuple(jax.ShapeDtypeStruct(like.shape, like.dtype) for like in results)
    if not any(isinstance(x, jax.core.Tracer) for x in inputs):
        return list(function(*inputs))
    if _uses_ffi() and all(x.dtype.name in _FFI_DTYPES for x in inputs):
        return varying_as(inputs, _primitive().bind(*inputs, function=function, shapes=shapes))

    device = next((value.device for value in arguments if isinstance(value, grt.Graph)), "cpu")

    def on_host(*arrays: Any) -> tuple[Any, ...]:
        made = function(*(grt.from_dlpack(np.asarray(x), device=device) for x in arrays))
        return tuple(
            np.asarray(array.to("cpu").numpy(), like.dtype)
            for array, like in zip(made, shapes, strict=True)
        )

    return varying_as(inputs, jax.pure_callback(on_host, shapes, *inputs, vmap_method="sequential"))


def varying_as(inputs: Sequence[Any], arrays: Sequence[Any]) -> list[Any]:
    """Under `jax.shard_map`, mark arrays as differing between devices wherever any input does.

    JAX does that for its own operations, and it is where the gradient of a replicated array gets
    summed over the devices. A select that depends on every input, and that XLA drops, has it done
    here. None stays None.
    """
    mesh = getattr(jax.sharding, "get_abstract_mesh", lambda: None)()
    if not getattr(mesh, "manual_axes", ()):
        return list(arrays)
    never = functools.reduce(jnp.logical_or, [x.ravel()[:0].any() for x in inputs if x is not None])
    return [None if x is None else jnp.where(never, x, x) for x in arrays]


def _uses_ffi() -> bool:
    if os.environ.get("GRAPHRT_JAX_FFI") == "0":
        return False
    if jax.__version_info__[:2] > FFI_VERSIONS[1]:
        warnings.warn(
            f"JAX {jax.__version__} is newer than this graphrt, so compiled code calls it through "
            "Python, which is several times slower: upgrade graphrt, or set GRAPHRT_JAX_FFI=0 to "
            "accept that",
            RuntimeWarning,
            stacklevel=1,
        )
    return bool(FFI_VERSIONS[0] <= jax.__version_info__[:2] <= FFI_VERSIONS[1])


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


def _lower(ctx: Any, *operands: Any, function: grt.Function, **_: Any) -> Any:
    ctx.module_context.add_keepalive(registration := _Registration(function))
    return jax.ffi.ffi_lowering(_TARGET)(ctx, *operands, function=registration.name)


def _map(arrays: Sequence[jax.Array], axes: Sequence[int | None], **params: Any) -> Any:
    def one(rows: list[Any]) -> Any:
        own = [x if row is None else row for x, row in zip(arrays, rows, strict=True)]
        return _primitive().bind(*own, **params)

    mapped = [
        None if axis is None else jnp.moveaxis(x, axis, 0)
        for x, axis in zip(arrays, axes, strict=True)
    ]
    results = jax.lax.map(one, mapped)
    return results, [0] * len(results)


def _no_derivative(*_: Any, **__: Any) -> None:
    raise NotImplementedError("graphrt.jax has first derivatives only, in reverse mode")


@functools.cache
def _primitive() -> Any:
    """Made on first use, since it leans on parts of JAX that a later release may change."""
    from jax.extend.core import Primitive
    from jax.interpreters import ad, batching, mlir

    for platform in ("cpu", "CUDA"):
        handler = _ffi.capsules.pointer(grt.get_func("xla.handler")(platform != "cpu"))
        jax.ffi.register_ffi_target(_TARGET, jax.ffi.pycapsule(handler), platform=platform)
    primitive: Any = Primitive(_TARGET)
    primitive.multiple_results = True
    primitive.def_impl(lambda *arrays, function, shapes: function(*map(jnp.asarray, arrays)))
    primitive.def_abstract_eval(
        lambda *_, function, shapes: [
            jax.core.ShapedArray(like.shape, like.dtype) for like in shapes
        ]
    )
    for platform in ("cpu", "cuda"):
        mlir.register_lowering(primitive, _lower, platform=platform)
    batching.primitive_batchers[primitive] = _map
    ad.primitive_jvps[primitive] = _no_derivative
    return primitive
