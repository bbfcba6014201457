"""Fused attention. `seed` is an int, a JAX integer or a PRNG key, and may be traced."""

from __future__ import annotations

import itertools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import graphrt as grt
from graphrt._attention import dropout_seed
from graphrt._types import Array
from graphrt.jax._autodiff import NO_NODES, differentiable, no_rows, results, rows, sizes
from graphrt.jax._call import Seed, call


def gat_attention(
    g: grt.Graph,
    a_src: Array,
    a_dst: Array,
    values: Array,
    *,
    negative_slope: float = 0.2,
    bias: Array | None = None,
    dropout: float = 0.0,
    seed: Any = None,
) -> Any:
    """Attend with the score ``leaky_relu(a_src[u] + a_dst[v] + bias[e])``."""
    arrays = {
        "a_src": (a_src, "src"),
        "a_dst": (a_dst, "dst"),
        "values": (values, "src"),
        "bias": (bias, "edge"),
    }
    return _attend("gat_attention", g, arrays, negative_slope, dropout, seed)


def gatv2_attention(
    g: grt.Graph,
    x_src: Array,
    x_dst: Array,
    attn: Array,
    *,
    negative_slope: float = 0.2,
    dropout: float = 0.0,
    seed: Any = None,
) -> Any:
    """Attend to `x_src` with the score ``attn . leaky_relu(x_src[u] + x_dst[v])``."""
    arrays = {"x_src": (x_src, "src"), "x_dst": (x_dst, "dst"), "attn": (attn, "")}
    return _attend("gatv2_attention", g, arrays, negative_slope, dropout, seed)


def dot_attention(
    g: grt.Graph,
    q: Array,
    k: Array,
    v: Array,
    *,
    scale: float | None = None,
    bias: Array | None = None,
    dropout: float = 0.0,
    seed: Any = None,
) -> Any:
    """Attend to `v` with the score ``scale * q[destination] . k[source] + bias[edge]``."""
    arrays = {"q": (q, "dst"), "k": (k, "src"), "v": (v, "src"), "bias": (bias, "edge")}
    return _attend("dot_attention", g, arrays, scale, dropout, seed)


def _seed_words(who: str, dropout: float, seed: Any) -> jax.Array:
    if not isinstance(seed, jax.Array):
        return jnp.asarray(np.array([dropout_seed(who, dropout, seed)], np.int64).view(np.int32))
    if jnp.issubdtype(seed.dtype, jax.dtypes.prng_key):
        seed = jax.random.key_data(seed)[:2]
    if seed.dtype.kind not in "iu" or seed.shape not in ((), (2,)):
        raise TypeError(
            f"{who}: seed must be an int or one PRNG key, got {seed.dtype} of shape {seed.shape}"
        )
    words: jax.Array = seed if seed.ndim else jnp.stack([seed, seed >> 16 >> 16])
    return words.astype(jnp.int32)


def _attend(
    who: str,
    g: grt.Graph,
    given: dict[str, tuple[Any, str]],
    factor: float | None,
    dropout: float,
    seed: Any,
) -> Any:
    count, name = sizes(who, g), f"graph.{who}"
    arrays = [rows(who, key, x, count.get(on)) for key, (x, on) in given.items()]
    stand_ins = [
        no_rows(x) if on or x is None else np.zeros(x.shape, x.dtype)
        for x, (_, on) in zip(arrays, given.values(), strict=True)
    ]
    likes = grt.get_func(name)(NO_NODES, *stand_ins, factor, dropout, 0, True)
    shapes = [results(count["dst"], like)[0] for like in likes]

    def forward(for_backward: bool, words: Any, *arrays: Any) -> Any:
        return call(
            name,
            [g, *arrays, factor, dropout, Seed(words), for_backward],
            shapes[: 1 + for_backward],
        )

    def backward(grad: Any, made: Any, wanted: list[bool], words: Any, *arrays: Any) -> Any:
        arguments = [g, *arrays, factor, dropout, Seed(words), [*made, grad]]
        # Only the last array can be absent, so the others keep their places.
        return list(
            itertools.compress(
                call(name, arguments, [x for x in arrays if x is not None]), wanted[1:]
            )
        )

    return differentiable(forward, backward, _seed_words(who, dropout, seed), *arrays)
