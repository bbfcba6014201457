"""Training beside DGL and PyG. Each function gives the cases for one workload."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

from graphrt.torch import NeighborLoader, nn
from harness.timing import Case, Local, Peer
from peers.remote import Remote
from workloads import models
from workloads.graphs import Groups, Workload
from workloads.inputs import FANOUTS


def pyg_layers() -> Any:
    if not hasattr(torch.jit, "script"):  # PyG decorates a few helpers with it.
        torch.jit.script = lambda target: target
    import torch_geometric.nn

    return torch_geometric.nn


def edge_index(load: Workload) -> torch.Tensor:
    return torch.from_numpy(np.stack([load.src, load.dst]))


def whole_graph(load: Workload) -> Iterator[Case]:
    def step(layers: Any, model: str, graph: Any) -> Local:
        return Local(
            models.whole_graph_step(layers, model, graph, load.nodes, load.width), compared=False
        )

    g = load.graph()
    over_dgl = (3.5, 8) if load.name == "clustered" else (2, 5)
    for model, dgl, pyg in zip(("GCN", "GAT"), over_dgl, (3, 8), strict=True):
        peers = [
            Peer("DGL", lambda m=model: Remote("dgl", f"train_{m.lower()}", load), dgl),
            Peer(
                "PyG", lambda m=model: step(pyg_layers(), m, torch.from_dlpack(g.edge_index())), pyg
            ),
        ]
        if model == "GCN":
            matrix = g.reverse().to_torch_sparse(layout=torch.sparse_csr)
            peers.append(Peer("PyG, sparse CSR", lambda a=matrix: step(pyg_layers(), "GCN", a)))
        ours = step(nn, model, g)
        ours.seconds(4)  # Graphrt changes a graph's layout once it has been used a few times.
        yield Case(f"{model} training step", load.name, ours, peers)


def minibatches(load: Workload) -> Iterator[Case]:
    x, labels = models.node_data(load.nodes, load.width)
    loader = NeighborLoader(
        load.graph(),
        models.training_nodes(load.nodes),
        FANOUTS,
        1024,
        features=x,
        labels=labels,
        shuffle=True,
    )
    step = models.trainer([nn.SAGEConv(*sizes) for sizes in models.sage_sizes(load.width)])

    def epoch() -> None:
        for batch in loader:
            step(batch.features, batch.blocks, batch.labels)

    peers = [Peer("DGL", lambda: Remote("dgl", "train_sage", load), 2)]
    yield Case("GraphSAGE epoch", load.name, Local(epoch, compared=False), peers)


def layers(load: Workload) -> Iterator[Case]:
    """Forward and backward, with an edge_index for both."""
    x, index = models.node_data(load.nodes, load.width)[0].requires_grad_(), edge_index(load)
    types, width = torch.arange(load.edges) % 4, load.width
    makers: dict[str, Callable[[Any], torch.nn.Module]] = {
        "GCNConv": lambda m: m.GCNConv(width, width),
        "SAGEConv": lambda m: m.SAGEConv(width, width),
        "GATConv": lambda m: m.GATConv(width, 8, 8),
        "GATv2Conv": lambda m: m.GATv2Conv(width, 8, 8),
        "GINConv": lambda m: m.GINConv(torch.nn.Linear(width, width)),
        "TransformerConv": lambda m: m.TransformerConv(width, 8, 8),
        "RGCNConv": lambda m: m.RGCNConv(width, width, 4),
    }

    def contender(layer: torch.nn.Module, weights: dict[str, Any], *extra: Any) -> Local:
        layer.load_state_dict(weights)
        return Local(
            lambda: torch.autograd.grad(
                layer(x, index, *extra).square().sum(), [x, *layer.parameters()]
            )[0]
        )

    for name, make in makers.items():
        rest = make(nn).state_dict(), *[types] * (name == "RGCNConv")
        peers = [Peer("PyG", lambda m=make, r=rest: contender(m(pyg_layers()), *r), 1)]
        yield Case(name, load.name, contender(make(nn), *rest), peers)


GROUPS: Groups = {
    "training": (whole_graph, ("sparse", "clustered")),
    "minibatches": (minibatches, ("large",)),
    "layers": (layers, ("small",)),
}
