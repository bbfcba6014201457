"""Training on batches of small graphs, with a new one in every step; and a call on a tiny graph."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import Linear, ReLU, Sequential, functional

import graphrt as grt
import graphrt.torch as gt
from cases.training import pyg_layers
from harness.timing import Case, Local, Peer
from workloads.inputs import features, molecule

WIDTH, LAYERS, BATCHES = 64, 3, 16


def molecule_batch(rng: np.random.Generator, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """Features, edges and each node's graph."""
    sizes = rng.integers(10, 38, count)
    firsts = np.cumsum(sizes) - sizes
    bonds = [first + molecule(rng, size) for first, size in zip(firsts, sizes, strict=True)]
    pairs = np.hstack(bonds)
    arrays = (
        features(sizes.sum(), WIDTH),
        np.hstack([pairs, pairs[::-1]]),
        np.repeat(np.arange(count), sizes),
    )
    return tuple(map(torch.from_numpy, arrays))


def step(nn: Any, model: str, count: int) -> Local:
    """`nn` is PyG's layers or graphrt's. Both get an edge_index that they have never seen."""
    rng = np.random.default_rng(0)
    batches = itertools.cycle([molecule_batch(rng, count) for _ in range(BATCHES)])
    layers = [
        nn.GCNConv(WIDTH, WIDTH)
        if model == "GCN"
        else nn.GINConv(Sequential(Linear(WIDTH, WIDTH), ReLU(), Linear(WIDTH, WIDTH)))
        for _ in range(LAYERS)
    ]
    head, targets = Linear(WIDTH, 1), torch.zeros(count, 1)
    optimizer = torch.optim.Adam(torch.nn.ModuleList([*layers, head]).parameters(), fused=True)

    def train() -> None:
        x, edge_index, graph_ids = next(batches)
        edge_index = edge_index.clone()
        for layer in layers:
            x = layer(x, edge_index).relu()
        optimizer.zero_grad()
        functional.mse_loss(head(nn.global_add_pool(x, graph_ids, count)), targets).backward()
        optimizer.step()

    return Local(train, compared=False)


def molecules() -> Iterator[Case]:
    for model, (count, target) in itertools.product(["GIN", "GCN"], [(32, 1.5), (512, 2)]):
        peers = [Peer("PyG", lambda m=model, n=count: step(pyg_layers(), m, n), target)]
        yield Case(f"{model} training step", f"{count} molecules", step(gt.nn, model, count), peers)

    src, dst, x = torch.arange(4), torch.arange(4).roll(1), torch.from_numpy(features(4, 4))
    g = grt.Graph(src, dst)
    plain = Local(lambda: torch.zeros_like(x).index_add(0, dst, x.index_select(0, src)))
    peers = [Peer("index_add", lambda: plain, 1)]
    yield Case("graphrt.torch.spmm", "4 nodes", Local(lambda: gt.spmm(g, x)), peers)


GROUPS = {"molecules": molecules}
