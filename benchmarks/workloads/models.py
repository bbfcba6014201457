"""The models that every library trains. It needs only PyTorch, so DGL's process can share it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from workloads.inputs import features

HIDDEN, HEADS, CLASSES = 128, 8, 40


def node_data(nodes: int, width: int) -> tuple[Tensor, Tensor]:
    """Features and labels."""
    return torch.from_numpy(features(nodes, width)), torch.arange(nodes) % CLASSES


def training_nodes(nodes: int) -> Tensor:
    """The same share as in ogbn-products: 8%."""
    return torch.from_numpy(np.random.default_rng(0).permutation(nodes)[: nodes * 8 // 100])


def trainer(
    layers: Sequence[torch.nn.Module], apply: Callable[..., Tensor] = torch.nn.Module.__call__
) -> Callable[[Tensor, Sequence[Any], Tensor], None]:
    """One step of Adam, with a graph for each layer. ``apply(layer, x, graph)`` calls a layer."""
    optimizer = torch.optim.Adam(torch.nn.ModuleList(layers).parameters())

    def step(x: Tensor, graphs: Sequence[Any], labels: Tensor) -> None:
        for layer, graph in zip(layers, graphs, strict=True):
            x = apply(layer, x, graph)
            x = x if layer is layers[-1] else x.relu()
        optimizer.zero_grad()
        functional.cross_entropy(x, labels).backward()
        optimizer.step()

    return step


def two_layers(nn: Any, model: str, width: int) -> list[torch.nn.Module]:
    """`nn` is PyG's layers or graphrt's."""
    if model == "GCN":
        return [nn.GCNConv(width, HIDDEN, cached=True), nn.GCNConv(HIDDEN, CLASSES, cached=True)]
    if model == "SAGE":
        return [nn.SAGEConv(width, HIDDEN), nn.SAGEConv(HIDDEN, CLASSES)]
    return [nn.GATConv(width, HIDDEN // HEADS, HEADS), nn.GATConv(HIDDEN, CLASSES)]


def whole_graph_step(
    nn: Any, model: str, graph: Any, nodes: int, width: int, device: str = "cpu"
) -> Callable[[], None]:
    step = trainer([layer.to(device) for layer in two_layers(nn, model, width)])
    x, labels = (data.to(device) for data in node_data(nodes, width))
    return lambda: step(x, [graph] * 2, labels)


def sage_sizes(width: int) -> list[tuple[int, int]]:
    return [(width, HIDDEN), (HIDDEN, HIDDEN), (HIDDEN, CLASSES)]
