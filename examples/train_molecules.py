"""Predict a number for each of many small graphs, with GINEConv and a GraphLoader.

The molecules are generated. An energy is a sum over the bonds, of a term that depends on the bond's
order and on the kinds of both its atoms, so counting atoms and bonds cannot give it.
"""

from __future__ import annotations

import tempfile
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import Embedding, Linear, ModuleList, ReLU, Sequential, functional
from tqdm import trange

import graphrt as grt
from graphrt.torch import GraphLoader
from graphrt.torch.nn import GINEConv, global_add_pool

KINDS, ORDERS, WIDTH = 4, 3, 48


def molecules(count: int) -> list[grt.GraphData]:
    rng = np.random.default_rng(0)
    terms = rng.standard_normal((KINDS, KINDS, ORDERS))
    made = []
    for size in rng.integers(6, 24, count):
        bonds = np.stack([np.arange(1, size), rng.integers(np.arange(1, size))])
        src, dst = np.hstack([bonds, bonds[::-1]])
        kind, order = (
            rng.integers(KINDS, size=size),
            np.tile(rng.integers(ORDERS, size=size - 1), 2),
        )
        energy = {"energy": np.float32(terms[kind[src], kind[dst], order].sum())}
        made.append(
            grt.GraphData(grt.Graph(src, dst), {"kind": kind}, {"order": order}, graph_data=energy)
        )
    return made


class Net(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.atoms, self.bonds = Embedding(KINDS, WIDTH), Embedding(ORDERS, WIDTH)
        self.layers = ModuleList(
            GINEConv(Sequential(Linear(WIDTH, WIDTH), ReLU(), Linear(WIDTH, WIDTH)))
            for _ in range(2)
        )
        self.head = Linear(WIDTH, 1)

    def forward(self, batch: grt.GraphBatch) -> Tensor:
        h, bonds = self.atoms(batch.node_data["kind"]), self.bonds(batch.edge_data["order"])
        for layer in self.layers:
            h = layer(h, batch.graph, bonds)
        return global_add_pool(self.head(h), batch).squeeze(1)


def counts(batch: grt.GraphBatch) -> Tensor:
    """Of each molecule's kinds of atom and orders of bond."""
    atoms = functional.one_hot(batch.node_data["kind"], KINDS).float()
    bonds = functional.one_hot(batch.edge_data["order"], ORDERS).float()
    offsets = batch.node_offsets, batch.edge_offsets
    return torch.cat(
        [grt.segment_reduce(*each) for each in zip((atoms, bonds), offsets, strict=True)], 1
    )


def main(dataset: grt.GraphDataset) -> None:
    torch.manual_seed(0)
    test, train = dataset[:500], dataset[500:]
    net, epochs = Net(), 12
    loader = GraphLoader(train, 64, shuffle=True)
    optimizer = torch.optim.Adam(net.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, epochs * len(loader))
    for _ in trange(epochs, desc="epochs"):
        for batch in loader:
            optimizer.zero_grad()
            functional.l1_loss(net(batch), batch.graph_data["energy"]).backward()
            optimizer.step()
            schedule.step()

    (seen,), (unseen,) = GraphLoader(train, len(train)), GraphLoader(test, len(test))
    line = torch.linalg.lstsq(counts(seen), seen.graph_data["energy"], driver="gelsd").solution
    with torch.no_grad():
        for name, guess in {
            "a line through the counts": counts(unseen) @ line,
            "the model": net(unseen),
        }.items():
            error = functional.l1_loss(guess, unseen.graph_data["energy"])
            print(f"mean error of {name}: {error:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        grt.save(path := Path(folder, "molecules.safetensors"), molecules(3000))
        main(grt.load(path))  # It is mapped, and so could be larger than the memory.
