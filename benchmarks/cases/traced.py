"""Jitted JAX training steps with a new graph each time, beside the same model on segment_sum."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.ops import segment_max, segment_sum

import graphrt as grt
import graphrt.jax as gj
from cases.molecules import LAYERS, molecule_batch
from harness.timing import Case, Local, Peer
from workloads.graphs import Groups, Workload
from workloads.inputs import FANOUTS, features, seed_batches

HEADS, BATCHES, MAPPED = 4, 8, 16

Layer = Callable[[gj.Edges, jax.Array, jax.Array], jax.Array]


def _scores(h: jax.Array, attention: jax.Array, e: gj.Edges) -> tuple[jax.Array, ...]:
    # As one product, which XLA runs several times faster than a sum over each head.
    by_head = jnp.repeat(jnp.eye(HEADS), h.shape[1] // HEADS, axis=0)
    a_src, a_dst = jnp.split(h @ jnp.hstack(attention[..., None] * by_head), 2, axis=1)
    values = h.reshape(len(h), HEADS, -1)
    return a_src, a_dst[: e.num_dst], values


def our_gcn(e: gj.Edges, h: jax.Array, _: jax.Array) -> jax.Array:
    scales = [(degrees + 1.0) ** -0.5 for degrees in (e.out_degrees(), e.in_degrees())]
    return gj.spmm(e, h, gj.sddmm(e, *scales, op="mul"))


def our_gat(e: gj.Edges, h: jax.Array, attention: jax.Array) -> jax.Array:
    return gj.gat_attention(e, *_scores(h, attention, e)).reshape(e.num_dst, -1)


# A segment id of -1 is dropped, so these need no mask for the padding.


def plain_gcn(e: gj.Edges, h: jax.Array, _: jax.Array) -> jax.Array:
    of_src, of_dst = (
        (segment_sum(jnp.ones(e.num_edges), ids, count) + 1) ** -0.5
        for ids, count in ((e.src, e.num_src), (e.dst, e.num_dst))
    )
    return segment_sum((h * of_src[:, None])[e.src], e.dst, e.num_dst) * of_dst[:, None]


def plain_gat(e: gj.Edges, h: jax.Array, attention: jax.Array) -> jax.Array:
    a_src, a_dst, values = _scores(h, attention, e)
    scores = jax.nn.leaky_relu(a_src[e.src] + a_dst[e.dst], 0.2)
    top = jnp.maximum(segment_max(jax.lax.stop_gradient(scores), e.dst, e.num_dst), -30)
    weights = jnp.exp(scores - top[e.dst])
    sums = segment_sum(values[e.src] * weights[..., None], e.dst, e.num_dst)
    totals = segment_sum(weights, e.dst, e.num_dst)
    return (sums / jnp.where(totals > 0, totals, 1)[..., None]).reshape(e.num_dst, -1)


MODELS = {"GCN": (our_gcn, plain_gcn), "GAT": (our_gat, plain_gat)}


def _step(layer: Layer, batches: list[tuple[list[gj.Edges], Any]]) -> Local:
    """One graph serves every layer, or each has its own."""
    width = batches[0][1].shape[1]
    weights = [
        (jnp.asarray(features(width, width, seed=i) / 4), jnp.asarray(features(2, width, seed=i)))
        for i in range(LAYERS)
    ]

    def loss(weights: Any, graphs: list[gj.Edges], h: jax.Array) -> jax.Array:
        for (matrix, attention), e in zip(weights, itertools.cycle(graphs), strict=False):
            h = jax.nn.relu(layer(e, h @ matrix, attention))
        return (h**2).mean()

    @jax.jit
    def step(weights: Any, *batch: Any) -> Any:
        grads = jax.grad(loss)(weights, *batch)
        return jax.tree.map(lambda w, grad: w - 0.01 * grad, weights, grads), grads[0][0]

    ready = jax.device_put(batches)
    for batch in ready:  # Each size compiles.
        jax.block_until_ready(step(weights, *batch))
    turns = itertools.cycle(ready)
    return Local(lambda: jax.block_until_ready(step(weights, *next(turns)))[1])


def _cases(workload: str, batches: list[Any], target: float) -> Iterator[Case]:
    for model, (ours, plain) in MODELS.items():
        peers = [Peer("segment_sum", partial(_step, plain, batches), target)]
        yield Case(f"JAX {model} step", workload, _step(ours, batches), peers, tolerance=1e-2)


def molecules() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    drawn = [molecule_batch(rng, 32) for _ in range(BATCHES)]
    batches = [gj.pad(([grt.Graph(*index, len(x))], x.numpy())) for x, index, _ in drawn]
    yield from _cases("32 molecules", batches, 1)


def blocks(load: Workload) -> Iterator[Case]:
    g, x, batches = load.graph(), features(load.nodes, load.width), []
    for seed, seeds in enumerate(itertools.islice(seed_batches(load.nodes), BATCHES)):
        padded = gj.pad(grt.sample_blocks(g, seeds, FANOUTS, seed=seed))
        batches.append(([b.graph for b in padded], grt.gather(x, padded[0].src_nodes, fill=0)))
    yield from _cases(f"{load.name}, sampled", batches, 3)


def mapped(load: Workload) -> Iterator[Case]:
    g = load.graph()
    for width in (8, 32):
        many = jnp.asarray(features(MAPPED, load.nodes, width))
        wide, each = (
            many.swapaxes(0, 1).reshape(load.nodes, -1),
            jax.jit(jax.vmap(partial(gj.spmm, g))),
        )
        one = jax.jit(partial(gj.spmm, g))
        ours = Local(lambda f=each, x=many: f(x).block_until_ready(), compared=False)
        peer = Local(lambda f=one, x=wide: f(x).block_until_ready(), compared=False)
        peers = [Peer(f"one call {MAPPED} times as wide", lambda p=peer: p, 1 / 1.3)]
        yield Case(f"JAX vmap over {MAPPED}, width {width}", load.name, ours, peers)


OTHER_GROUPS = {"jax-molecules": molecules}
GROUPS: Groups = {"jax-blocks": (blocks, ("sparse",)), "jax-vmap": (mapped, ("small", "sparse"))}
