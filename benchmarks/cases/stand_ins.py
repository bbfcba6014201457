"""Unchanged programs, on the stand-ins and on the packages that they stand for."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import torch

from cases.training import edge_index, pyg_layers
from graphrt.torch import accelerate, nn
from harness.timing import Case, Local, Peer
from peers.remote import Remote
from workloads import models
from workloads.graphs import Groups, Workload

#: Each one's name, its operation in pyg_lib_worker.py, its peer and its target.
PROGRAMS = [
    ("PyG's NeighborLoader, an epoch", "loader_epoch", "pyg-lib", 3),
    ("pyg_lib's neighbor_sample", "sample", "pyg-lib", 5),
    ("torch_scatter's sum", "scatter_sum", "torch-scatter", 2),
    ("torch_scatter's max", "scatter_max", "torch-scatter", 2),
]


def packages(load: Workload) -> Iterator[Case]:
    for name, operation, peer, target in PROGRAMS:
        peers = [Peer(peer, lambda own=operation: Remote("pyg_lib", own, load), target)]
        yield Case(name, load.name, Remote("pyg_lib_stand_in", operation, load), peers)


def dgl_programs(load: Workload) -> Iterator[Case]:
    for name, operation, target, on in [
        ("GCN step", "train_gcn", 2, load),
        ("GAT step", "train_gat", 5, load),
        ("GraphSAGE epoch", "train_sage", 2, load),
        ("GIN, 64 steps", "train_molecules", 1.5, None),
    ]:
        ours = Remote("dgl_stand_in", operation, on)
        peers = [Peer("DGL", lambda given=(operation, on): Remote("dgl", *given), target)]
        yield Case(f"dgl's {name}", on.name if on else "32 molecules", ours, peers)


def accelerated(load: Workload) -> Iterator[Case]:
    index, (x, labels) = edge_index(load), models.node_data(load.nodes, load.width)

    def contender(layers: Any, model: str) -> Local:
        stack = torch.nn.ModuleList(models.two_layers(layers, model, load.width))
        step = models.trainer(list(accelerate(stack)[0]))
        made = Local(lambda: step(x, [index] * 2, labels), compared=False)
        made.seconds(4)  # Graphrt changes a graph's layout once it has been used a few times.
        return made

    for model in "GCN", "SAGE", "GAT":
        peers = [Peer("own layers", lambda m=model: contender(nn, m), 0.91)]
        yield Case(f"accelerated {model} step", load.name, contender(pyg_layers(), model), peers)


GROUPS: Groups = {
    "stand-ins": (packages, ("sparse", "dense")),
    "dgl": (dgl_programs, ("sparse",)),
    "accelerate": (accelerated, ("small", "sparse")),
}
