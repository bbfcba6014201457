"""Three primitives give every operation each of JAX's transformations.

They compute a call's results, the tangent of its first result, and the gradients of its arguments.
The last two are linear, and each is the other's transpose. So reverse mode reaches the fused
backward kernel, and whatever transforms a derivative further gets its composed form.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from graphrt._ops._operation import ARRAY_KINDS, Arrays, Framework, Operation, arguments_of
from graphrt._ops._rows import Columnwise
from graphrt.jax import _call
from graphrt.jax._edges import Grouped
from graphrt.jax._kernel import edge_counts, first_feature, padded_graph, result_types, run_kernel


class _Operands(NamedTuple):
    arguments: dict[str, Any]  # Arrays, and a padded graph.
    saved: Arrays  # Results of the call.
    linear: Arrays  # Tangents by argument, or the gradient of the first result as "grad".


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class _Static:
    """A primitive's parameter: all of a call but its arrays."""

    f: Framework
    call: Operation
    tree: Any
    wanted: tuple[str, ...]
    by_slices: bool  # See run_kernel.

    def __repr__(self) -> str:
        return self.call.name

    def unflatten(self, leaves: Sequence[Any]) -> tuple[Operation, _Operands]:
        operands = jax.tree.unflatten(self.tree, leaves)
        return self.call.replace(**operands.arguments), operands


def _bind(
    primitive: Any,
    f: Framework,
    call: Operation,
    saved: Arrays | None = None,
    linear: Arrays | None = None,
    wanted: Sequence[str] = (),
    by_slices: bool = False,
) -> list[Any]:
    arguments = {
        name: value
        for name, value in vars(call).items()
        if isinstance(value, Grouped) or name in arguments_of(type(call), *ARRAY_KINDS)
    }
    leaves, tree = jax.tree.flatten(_Operands(arguments, saved or {}, linear or {}))
    static = _Static(f, call.replace(**dict.fromkeys(arguments)), tree, tuple(wanted), by_slices)
    return list(primitive.bind(*_call.varying_as(leaves, leaves), static=static))


def run(f: Framework, call: Operation, by_slices: bool = False) -> Arrays:
    """Give the results of a call whose arguments are converted."""
    return dict(zip(call.results(), _bind(_results, f, call, by_slices=by_slices), strict=True))


def _new_primitive(name: str, impl: Callable[..., Any], types: Callable[..., Any]) -> Any:
    primitive: Any = Primitive(f"graphrt_{name}")
    primitive.multiple_results = True
    primitive.def_impl(impl)
    primitive.def_abstract_eval(types)
    mlir.register_lowering(primitive, mlir.lower_fun(impl, multiple_results=True))
    return primitive


def _zeros(like: Any) -> Any:
    return ad.Zero(like.to_tangent_aval())


def _type_of(x: Any) -> Any:
    return (getattr(jax, "typeof", None) or vars(jax.core)["get_aval"])(x)


def _types_of_results(*avals: Any, static: _Static) -> list[Any]:
    call = static.unflatten(avals)[0]
    like = first_feature(call)
    return [_call.type_like(like, x.shape, x.dtype) for x in result_types(call).values()]


def _is_float(x: Any) -> bool:
    return bool(jnp.issubdtype(x.dtype, jnp.inexact))


def _maps_only_floats(leaves: Sequence[Any], axes: Sequence[int | None]) -> bool:
    """Ids, seeds and graphs that differ between the calls take a loop."""
    return all(axis is None or _is_float(x) for x, axis in zip(leaves, axes, strict=True))


# The results.


def _results_jvp(leaves: Sequence[Any], given: Sequence[Any], *, static: _Static) -> Any:
    call, tangents = static.unflatten(leaves)[0], static.unflatten(given)[1].arguments
    tangents = {
        name: tangent
        for name in arguments_of(type(call), "Features")
        if (tangent := tangents[name]) is not None and type(tangent) is not ad.Zero
    }
    count, call = len(call.results()), call.replace(**call.options_for_gradient())
    results = run(static.f, call, static.by_slices)
    primals = list(results.values())[:count]
    found = [_zeros(_type_of(x)) for x in primals]
    if tangents:
        wanted = sorted(tangents)
        saved = {name: x for name, x in results.items() if name in call.saved(wanted)}
        found[:1] = _bind(_tangent, static.f, call, saved, tangents, wanted)
    return primals, found


def _results_transpose(grads: Sequence[Any], *leaves: Any, static: _Static) -> list[Any]:
    """For `jax.linear_transpose`, and the solvers that use it."""
    call, operands = static.unflatten(leaves)
    names = [name for name, x in operands.arguments.items() if ad.is_undefined_primal(x)]
    if len(names) > 1 or not call.is_linear_in(names[0]):
        raise TypeError(f"{call.name}: it is not linear in {' and '.join(names)}")
    zeros = ad.zeros_like_aval(getattr(call, names[0]).aval)
    call, linear = call.replace(**{names[0]: zeros}), {"grad": ad.instantiate_zeros(grads[0])}
    (grad,) = _bind(_gradients, static.f, call, {}, linear, names)
    return [grad if ad.is_undefined_primal(x) else None for x in leaves]


class _BySlices(NamedTuple):
    """A framework for a widened call whose features lie in memory one slice after another."""

    f: Framework

    def __getattr__(self, name: str) -> Any:
        return getattr(self.f, name)

    def run(self, call: Operation) -> Arrays:
        return run(self.f, call, by_slices=True)


def _is_cheaper_by_slices(call: Operation, x: Any, axis: int) -> bool:
    """One wide call needs the stack and its result transposed.

    That costs more than it saves once a row fills a vector and a slice outweighs a call. Each slice
    reads the edges again, so a small one must outweigh their ids too.
    """
    if axis != 0 or x.ndim < 3 or x.size == 0 or not isinstance(x, jax.core.Tracer):
        return False
    slice_bytes = x.size // len(x) * x.dtype.itemsize
    least = min([2**18, *(max(2**16, 4 * count) for count in edge_counts(call))])
    return bool(slice_bytes >= max(least, 32 * x.shape[1]))


def _results_batched(leaves: Sequence[Any], axes: Sequence[Any], *, static: _Static) -> Any:
    if _maps_only_floats(leaves, axes):
        pairs = list(zip(leaves, axes, strict=True))
        call = static.unflatten([x if a is None else jnp.moveaxis(x, a, 0) for x, a in pairs])[0]
        is_mapped = static.unflatten([axis is not None for axis in axes])[1].arguments
        mapped = [name for name in is_mapped if is_mapped[name] is True]
        stacks = all(_is_cheaper_by_slices(call, x, a) for x, a in pairs if a is not None)
        f: Any = _BySlices(static.f) if stacks and isinstance(call, Columnwise) else static.f
        if wide := call.widened(f, mapped, getattr(call, mapped[0]).shape[0]):
            return list(wide.values()), [1] * len(wide)
    return _call.loop(functools.partial(_results.bind, static=static), leaves, axes)


_results = _new_primitive(
    "results",
    lambda *leaves, static: list(
        run_kernel(static.unflatten(leaves)[0], static.by_slices).values()
    ),
    _types_of_results,
)
ad.primitive_jvps[_results] = _results_jvp
ad.primitive_transposes[_results] = _results_transpose
batching.primitive_batchers[_results] = _results_batched


# The derivatives.


def _without_padding(f: Framework, call: Operation, arrays: Arrays, value: float) -> Arrays:
    """Kernels never read an edge of padding, but the plain operations between them would."""
    g, per_edge = padded_graph(call), call.per_edge()
    return {
        name: x if g is None or x is None or name not in per_edge else f.fill_padding(g, x, value)
        for name, x in arrays.items()
    }


def _composed_tangent(*leaves: Any, static: _Static) -> list[Any]:
    f, (call, operands), first = static.f, static.unflatten(leaves), static.call.result_names[0]
    call = call.replace(**_without_padding(f, call, operands.arguments, 1))
    like = result_types(call)[first]
    (zeros,) = _call.varying_as(leaves, [jnp.zeros(like.shape, like.dtype)])
    tangent = call.tangent(f, _without_padding(f, call, operands.linear, 0), operands.saved, zeros)
    return [_without_padding(f, call, {first: tangent}, 0)[first]]


def _composed_gradients(*leaves: Any, static: _Static) -> list[Any]:
    f, (call, operands), first = static.f, static.unflatten(leaves), static.call.result_names[0]
    call = call.replace(**_without_padding(f, call, operands.arguments, 1))
    grad = _without_padding(f, call, {first: operands.linear["grad"]}, 0)[first]
    grads = _without_padding(f, call, call.gradients(f, grad, operands.saved, static.wanted), 0)
    return [grads[name] for name in static.wanted]


def _fused_gradients(*leaves: Any, static: _Static) -> list[Any]:
    call, operands = static.unflatten(leaves)
    fused = call.backward(operands.linear["grad"], operands.saved, static.wanted)
    if fused is None:
        return _composed_gradients(*leaves, static=static)
    grads = run_kernel(fused)
    return [grads[name] for name in static.wanted]


def _types_of_gradients(*avals: Any, static: _Static) -> list[Any]:
    arguments = static.unflatten(avals)[1].arguments
    return [arguments[name].update(weak_type=False) for name in static.wanted]


def _derive_rules(primitive: Any, composed: Callable[..., list[Any]]) -> None:
    def jvp(leaves: Sequence[Any], given: Sequence[Any], *, static: _Static) -> Any:
        moving = [i for i, tangent in enumerate(given) if type(tangent) is not ad.Zero]
        fixed = len(leaves) - len(static.unflatten(leaves)[1].linear)
        if min(moving, default=fixed) >= fixed:
            linear = [*leaves[:fixed], *map(ad.instantiate_zeros, given[fixed:])]
            return primitive.bind(*leaves, static=static), primitive.bind(*linear, static=static)

        def of_moving(*values: Any) -> list[Any]:
            changed = dict(zip(moving, values, strict=True))
            return composed(*(changed.get(i, x) for i, x in enumerate(leaves)), static=static)

        return jax.jvp(of_moving, [leaves[i] for i in moving], [given[i] for i in moving])

    def batched(leaves: Sequence[Any], axes: Sequence[Any], *, static: _Static) -> Any:
        shared = jax.tree.leaves(static.unflatten(leaves)[1].arguments)
        if not _maps_only_floats(shared, axes[: len(shared)]):
            return _call.loop(functools.partial(primitive.bind, static=static), leaves, axes)
        results = jax.vmap(functools.partial(composed, static=static), tuple(axes))(*leaves)
        return results, [0] * len(results)

    ad.primitive_jvps[primitive], batching.primitive_batchers[primitive] = jvp, batched


def _transposed(static: _Static, leaves: Sequence[Any], into: Any, linear: Arrays) -> list[Any]:
    call, operands = static.unflatten(leaves)
    linear = {name: ad.instantiate_zeros(x) for name, x in linear.items()}
    found = _bind(into, static.f, call, operands.saved, linear, static.wanted)
    own = leaves[len(leaves) - len(found) :]
    grads = [x if ad.is_undefined_primal(of) else None for x, of in zip(found, own, strict=True)]
    return [None] * (len(leaves) - len(found)) + grads


_tangent = _new_primitive(
    "tangent",
    _composed_tangent,
    lambda *avals, static: _types_of_results(*avals, static=static)[:1],
)
_gradients = _new_primitive("gradients", _fused_gradients, _types_of_gradients)
_derive_rules(_tangent, _composed_tangent)
_derive_rules(_gradients, _composed_gradients)
ad.primitive_transposes[_tangent] = lambda grads, *leaves, static: _transposed(
    static, leaves, _gradients, {"grad": grads[0]}
)
ad.primitive_transposes[_gradients] = lambda grads, *leaves, static: _transposed(
    static, leaves, _tangent, dict(zip(static.wanted, grads, strict=True))
)
