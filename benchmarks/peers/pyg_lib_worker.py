"""Runs pyg-lib, torch-scatter and torch-cluster, or their stand-ins, for remote.py."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pyg_lib
import torch

from peers.serving import serve
from workloads import models
from workloads.inputs import (
    FANOUTS,
    TWO_FANOUTS,
    features,
    seed_batches,
    times,
    typed_edges,
    unit_cubes,
)


class Operations:
    def load(
        self, width: int, offsets: np.ndarray, sources: np.ndarray, **ends: np.ndarray
    ) -> None:
        self.nodes, self.ends = len(offsets) - 1, np.stack([ends["src"], ends["dst"]])
        self.width = width
        self.columns = torch.from_numpy(offsets).long(), torch.from_numpy(sources).long()

    def sample(self) -> Callable[[], Any]:
        """It expands only the nodes that are new at each hop, so it draws fewer edges."""
        batches = map(torch.from_numpy, seed_batches(len(self.columns[0]) - 1))

        def draw() -> None:
            pyg_lib.sampler.neighbor_sample(*self.columns, next(batches), FANOUTS[::-1], csc=True)

        return draw

    def sample_typed(self) -> Callable[[], Any]:
        grouped = {
            key: _grouped(ends, self.nodes // 3 + 1, np.arange(ends.shape[1]))
            for key, ends in typed_edges(*self.ends).items()
        }
        offsets, sources = ({key: own[i] for key, own in grouped.items()} for i in range(2))
        batches = map(torch.from_numpy, seed_batches(self.nodes // 3))
        fanouts = dict.fromkeys(grouped, TWO_FANOUTS)

        def draw() -> list[int]:
            made = pyg_lib.sampler.hetero_neighbor_sample(
                offsets, sources, {"a": next(batches)}, fanouts, csc=True
            )
            return [sum(map(len, made[0].values()))]

        return draw

    def sample_past(self, strategy: str = "uniform") -> Callable[[], Any]:
        edge_time = times(self.ends.shape[1])
        offsets, sources, order = _grouped(self.ends, self.nodes, edge_time)
        batches = map(torch.from_numpy, seed_batches(self.nodes))
        options = {
            "edge_time": torch.from_numpy(edge_time)[order],
            "seed_time": torch.from_numpy(times(1024, 1)),
            "temporal_strategy": strategy,
        }

        def draw() -> list[int]:
            made = pyg_lib.sampler.neighbor_sample(
                offsets, sources, next(batches), TWO_FANOUTS, csc=True, disjoint=True, **options
            )
            return [len(made[0])]

        return draw

    def sample_latest(self) -> Callable[[], Any]:
        return self.sample_past("last")

    def loader_epoch(self) -> Callable[[], Any]:
        import torch_geometric as pyg

        x, y = models.node_data(self.nodes, self.width)
        data = pyg.data.Data(x, torch.from_numpy(self.ends).long(), y=y)
        seeds = models.training_nodes(self.nodes)
        loader = pyg.loader.NeighborLoader(
            data, FANOUTS[::-1], seeds, batch_size=1024, shuffle=True
        )
        return lambda: [sum(batch.batch_size for batch in loader)]

    def scatter_sum(self, reduce: str = "sum") -> Callable[[], Any]:
        import torch_scatter

        index = torch.from_numpy(self.ends[1, :2_000_000]).long()
        x = torch.from_numpy(features(len(index), 64))
        return lambda: torch_scatter.scatter(x, index, 0, dim_size=self.nodes, reduce=reduce)

    def scatter_max(self) -> Callable[[], Any]:
        return self.scatter_sum("max")

    def radius(self) -> Callable[[], Any]:
        import torch_cluster

        pos, batch = torch.from_numpy(unit_cubes()), torch.arange(32).repeat_interleave(4096)
        return lambda: [
            torch_cluster.radius_graph(pos, 0.1, batch, max_num_neighbors=32, batch_size=32).size(1)
        ]


def _grouped(ends: np.ndarray, nodes: int, within: np.ndarray) -> list[torch.Tensor]:
    """The offsets, the sources and the edge ids, by destination."""
    order = np.lexsort((within, ends[1]))
    offsets = np.searchsorted(ends[1, order], np.arange(nodes + 1))
    return [torch.from_numpy(ids).long() for ids in (offsets, ends[0, order], order)]


if __name__ == "__main__":
    serve(Operations())
