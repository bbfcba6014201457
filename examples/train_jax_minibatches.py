"""Train GraphSAGE on sampled minibatches of Cora in plain JAX, with a few compilations in all."""

from __future__ import annotations

import argparse
import itertools
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from tqdm import trange

import graphrt as grt
from cora_data import Cora, load
from graphrt.jax import pad, spmm

#: For each layer, the matrix of a node's own row and that of its neighbours' mean.
Weights: TypeAlias = list[jax.Array]

FANOUTS, BATCH_SIZE, EPOCHS = [10, 10], 70, 40


def predict(weights: Weights, blocks: list[grt.Block], h: jax.Array) -> jax.Array:
    for layer, ((own, theirs), block) in enumerate(zip(weights, blocks, strict=True)):
        h = jax.nn.relu(h) if layer else h
        h = h[: block.graph.num_dst] @ own + spmm(block, h @ theirs, reduce="mean")
    return h


def loss(weights: Weights, blocks: list[grt.Block], x: jax.Array, labels: jax.Array) -> jax.Array:
    chosen = jax.nn.log_softmax(predict(weights, blocks, x))[jnp.arange(len(labels)), labels]
    return -chosen.mean(where=blocks[-1].dst_nodes >= 0)


def main(cora: Cora) -> None:
    features, compilations = np.float32(cora.features > 0), []

    @jax.jit
    def step(weights: Weights, *batch: jax.Array) -> Weights:
        compilations.append(1)  # Python runs only while JAX traces.
        grads = jax.grad(loss)(weights, *batch)
        return jax.tree.map(lambda w, grad: 0.99 * w - 0.3 * grad, weights, grads)

    def sample(seeds: np.ndarray, fanouts: list[int], seed: int) -> tuple[list, np.ndarray]:
        blocks = pad(grt.sample_blocks(cora.graph, seeds, fanouts, seed=seed))
        return blocks, grt.gather(features, blocks[0].src_nodes, fill=0)

    rng, widths = np.random.default_rng(0), [features.shape[1], 32, cora.labels.max() + 1]
    weights = [
        jnp.asarray(rng.normal(0, shape[0] ** -0.5, (2, *shape)))
        for shape in itertools.pairwise(widths)
    ]
    for _ in trange(EPOCHS, desc="epochs"):
        for seeds in rng.permutation(cora.train).reshape(-1, BATCH_SIZE):
            batch = sample(seeds, FANOUTS, rng.integers(2**32))
            weights = step(weights, *batch, pad(cora.labels[seeds]))
    guesses = predict(weights, *sample(cora.test, [-1, -1], 0)).argmax(1)[: len(cora.test)]
    print(f"{len(compilations)} compilations")
    print(f"test accuracy: {np.mean(guesses == cora.labels[cora.test]):.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cora", type=load, metavar="FOLDER")
    main(parser.parse_args().cora)
