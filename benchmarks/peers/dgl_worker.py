"""Runs DGL, or its stand-in, for remote.py."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import dgl
import numpy as np
import torch

from peers.serving import serve
from workloads import models
from workloads.inputs import (
    FANOUTS,
    TWO_FANOUTS,
    TYPES,
    features,
    molecule,
    seed_batches,
    typed_edges,
)
from workloads.models import CLASSES, HEADS, HIDDEN


def tensor(*shape: int, seed: int = 0) -> torch.Tensor:
    return torch.from_numpy(features(*shape, seed=seed))


class Operations:
    """Each method sets one operation up, and returns the call to time."""

    def load(self, width: int, **given: np.ndarray) -> None:
        arrays = {name: torch.from_numpy(ids).int() for name, ids in given.items()}
        self.nodes, self.edges = len(arrays["offsets"]) - 1, len(arrays["src"])
        self.width, self.shuffled = width, (arrays["src"], arrays["dst"])
        columns = arrays["offsets"], arrays["sources"], torch.tensor([], dtype=torch.int32)
        self.graph = dgl.graph(("csc", columns), num_nodes=self.nodes)

    def sum(self) -> Callable[[], Any]:
        x = tensor(self.nodes, self.width)
        return lambda: dgl.ops.copy_u_sum(self.graph, x)

    def max(self) -> Callable[[], Any]:
        x = tensor(self.nodes, self.width)
        return lambda: dgl.ops.copy_u_max(self.graph, x)

    def per_head(self) -> Callable[[], Any]:
        x, w = tensor(self.nodes, 8, 16), tensor(self.edges, 8, 1)
        return lambda: dgl.ops.u_mul_e_sum(self.graph, x, w)

    def softmax(self) -> Callable[[], Any]:
        logits = tensor(self.edges, 8)
        return lambda: dgl.ops.edge_softmax(self.graph, logits)

    def gat(self) -> Callable[[], Any]:
        a_src, a_dst = tensor(self.nodes, 8)[..., None], tensor(self.nodes, 8, seed=1)[..., None]
        values = tensor(self.nodes, 8, 16)

        def attend() -> torch.Tensor:
            scores = dgl.ops.u_add_v(self.graph, a_src, a_dst)
            scores = torch.nn.functional.leaky_relu(scores, 0.2)
            return dgl.ops.u_mul_e_sum(self.graph, values, dgl.ops.edge_softmax(self.graph, scores))

        return attend

    def to_csr(self) -> Callable[[], Any]:
        def build() -> None:
            graph = dgl.graph(self.shuffled, num_nodes=self.nodes)
            graph.formats(["coo", "csc"]).create_formats_()

        return build

    def sample(self, prob: str | None = None) -> Callable[[], Any]:
        graph = self.graph.long()  # With int32 ids, its sampler loses edges.
        if prob:
            graph.edata[prob] = tensor(self.edges) + 0.5
        sampler = dgl.dataloading.NeighborSampler(FANOUTS, prob=prob)
        batches = map(torch.from_numpy, seed_batches(self.nodes))
        return lambda: [b.num_edges() for b in sampler.sample_blocks(graph, next(batches))[2]]

    def sample_weighted(self) -> Callable[[], Any]:
        return self.sample("weight")

    def sample_typed(self) -> Callable[[], Any]:
        edges = typed_edges(*(ids.numpy() for ids in self.shuffled))
        graph = dgl.heterograph(
            {key: tuple(torch.from_numpy(ends)) for key, ends in edges.items()},
            dict.fromkeys(TYPES, self.nodes // 3 + 1),
        )
        graph.create_formats_()
        sampler = dgl.dataloading.NeighborSampler(TWO_FANOUTS)
        batches = map(torch.from_numpy, seed_batches(self.nodes // 3))
        return lambda: [
            b.num_edges() for b in sampler.sample_blocks(graph, {"a": next(batches)})[2]
        ]

    def _whole_graph_step(self, *layers: torch.nn.Module) -> Callable[[], Any]:
        graph = self.graph.formats(["coo", "csr", "csc"]).remove_self_loop().add_self_loop()
        graph.create_formats_()
        step = models.trainer(layers, lambda layer, x, g: layer(g, x).flatten(1))
        x, labels = models.node_data(self.nodes, self.width)
        return lambda: step(x, [graph] * 2, labels)

    def train_gcn(self) -> Callable[[], Any]:
        return self._whole_graph_step(
            dgl.nn.GraphConv(self.width, HIDDEN), dgl.nn.GraphConv(HIDDEN, CLASSES)
        )

    def train_gat(self) -> Callable[[], Any]:
        return self._whole_graph_step(
            dgl.nn.GATConv(self.width, HIDDEN // HEADS, HEADS), dgl.nn.GATConv(HIDDEN, CLASSES, 1)
        )

    def train_sage(self) -> Callable[[], Any]:
        layers = [dgl.nn.SAGEConv(*sizes, "mean") for sizes in models.sage_sizes(self.width)]
        step = models.trainer(layers, lambda layer, x, block: layer(block, x))
        x, labels = models.node_data(self.nodes, self.width)
        sampler, nodes = dgl.dataloading.NeighborSampler(FANOUTS), models.training_nodes(self.nodes)
        loader = dgl.dataloading.DataLoader(
            self.graph.long(), nodes, sampler, batch_size=1024, shuffle=True
        )

        def epoch() -> None:
            for inputs, seeds, blocks in loader:
                step(x.index_select(0, inputs), blocks, labels[seeds])

        return epoch

    def train_molecules(self) -> Callable[[], Any]:
        """Three GIN layers. Each step batches its 32 graphs, as a loader does."""
        rng, graphs = np.random.default_rng(0), []
        for size in rng.integers(10, 38, 512):
            bonds = torch.from_numpy(molecule(rng, size))
            graphs.append(dgl.graph(tuple(torch.cat([bonds, bonds.flip(0)], 1))))
            graphs[-1].ndata["x"] = tensor(size, 64)
        layers = torch.nn.ModuleList(dgl.nn.GINConv(torch.nn.Linear(64, 64)) for _ in range(3))
        optimizer, pool = torch.optim.Adam(layers.parameters()), dgl.nn.SumPooling()
        firsts = itertools.cycle(range(0, 512, 32))

        def step() -> None:
            g = dgl.batch(graphs[next(firsts) :][:32])
            x = g.ndata["x"]
            for layer in layers:
                x = layer(g, x).relu()
            optimizer.zero_grad()
            pool(g, x).square().mean().backward()
            optimizer.step()

        # A worker sleeps between rounds, and a few steps would mostly time its waking.
        return lambda: [len([step() for _ in range(64)])]

    def walk(self) -> Callable[[], Any]:
        starts = torch.arange(50_000, dtype=torch.int32)
        return lambda: dgl.sampling.random_walk(self.graph, starts, length=40)[0]

    def call(self) -> Callable[[], Any]:
        # Its Cython path is the default, so the ctypes one is put together by hand.
        from dgl._ffi._ctypes import function
        from dgl._ffi.base import _LIB, c_str

        handle = function.FunctionHandle()
        _LIB.DGLFuncGetGlobal(c_str("_GetDeviceAttr"), function.ctypes.byref(handle))
        packed = function.FunctionBase(handle, True)

        def call() -> None:
            packed(1, 0, 0)

        return call


if __name__ == "__main__":
    serve(Operations())
