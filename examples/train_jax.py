"""Train GCN on Cora in plain JAX."""

from __future__ import annotations

import argparse
from typing import Any

import jax
import jax.numpy as jnp
from tqdm import trange

from cora_data import Cora, load
from graphrt.jax import sddmm, spmm


def main(cora: Cora) -> None:
    g = cora.graph.add_self_loops()[0]
    scale = spmm(g, jnp.ones(g.num_nodes)) ** -0.5
    w, x = sddmm(g, scale, scale, op="mul"), jnp.asarray(cora.features)

    def predict(weights: list[jax.Array], x: jax.Array, keep: Any = 1) -> jax.Array:
        h = jax.nn.relu(spmm(g, x @ weights[0], w))
        return spmm(g, (h * keep) @ weights[1], w)

    def loss(weights: list[jax.Array], x: jax.Array, key: jax.Array) -> jax.Array:
        logits = predict(weights, x, 2 * jax.random.bernoulli(key, 0.5, (len(x), 16)))
        chosen = jax.nn.log_softmax(logits)[cora.train, cora.labels[cora.train]]
        return 2.5e-4 * jnp.sum(weights[0] ** 2) - chosen.mean()

    @jax.jit
    def step(state: Any, x: jax.Array, count: int) -> Any:
        """One step of Adam."""
        weights, means, squares = state
        grads = jax.grad(loss)(weights, x, jax.random.key(count))
        means = jax.tree.map(lambda m, d: 0.9 * m + 0.1 * d, means, grads)
        squares = jax.tree.map(lambda s, d: 0.999 * s + 0.001 * d * d, squares, grads)
        rate = 0.01 * jnp.sqrt(1 - 0.999**count) / (1 - 0.9**count)
        weights = jax.tree.map(
            lambda p, m, s: p - rate * m / (jnp.sqrt(s) + 1e-8), weights, means, squares
        )
        return weights, means, squares

    shapes, draw = (
        [(x.shape[1], 16), (16, cora.labels.max() + 1)],
        jax.nn.initializers.glorot_uniform(),
    )
    weights = [
        draw(key, shape)
        for key, shape in zip(jax.random.split(jax.random.key(0)), shapes, strict=True)
    ]
    state = weights, *[jax.tree.map(jnp.zeros_like, weights)] * 2
    for count in trange(1, 201, desc="epochs"):
        state = jax.block_until_ready(step(state, x, count))
    right = predict(state[0], x).argmax(1) == cora.labels
    print(f"test accuracy: {right[cora.test].mean():.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cora", type=load, metavar="FOLDER")
    main(parser.parse_args().cora)
