"""Minibatches of nodes, edges or whole graphs."""

from __future__ import annotations

import contextlib
import sys
import types
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils import data

from dgl._core.edges import as_ids
from dgl._core.graph import DGLGraph
from dgl._samplers import (
    BlockSampler,
    EdgePredictionSampler,
    GlobalUniform,
    MultiLayerFullNeighborSampler,
    NeighborSampler,
    PerSourceUniform,
    Sampler,
)
from dgl.base import DGLError, missing
from dgl.transforms._batch import batch

MultiLayerNeighborSampler, as_edge_prediction_sampler = NeighborSampler, EdgePredictionSampler

negative_sampler = sys.modules[f"{__name__}.negative_sampler"] = types.ModuleType(
    f"{__name__}.negative_sampler"
)
vars(negative_sampler).update(
    Uniform=PerSourceUniform, PerSourceUniform=PerSourceUniform, GlobalUniform=GlobalUniform
)


class _Loader(data.DataLoader[Any]):
    def __init__(self, dataset: Any, use_ddp: bool, ddp_seed: int, **options: Any) -> None:
        if use_ddp:
            shuffle, drop_last = options.pop("shuffle", False), options.get("drop_last", False)
            options["sampler"] = data.DistributedSampler(
                dataset, shuffle=shuffle, seed=ddp_seed, drop_last=drop_last
            )
        self.use_ddp = use_ddp
        super().__init__(dataset, **options)

    def set_epoch(self, epoch: int) -> None:
        """Under `use_ddp`, choose this epoch's shuffle."""
        if not isinstance(self.sampler, data.DistributedSampler):
            raise DGLError("set_epoch needs use_ddp=True")
        self.sampler.set_epoch(epoch)


class _Sample:
    """From places among all the seeds, one type after another, to a minibatch."""

    def __init__(self, g: DGLGraph, indices: Any, sampler: Any) -> None:
        parts = indices if isinstance(indices, Mapping) else {None: indices}
        self.g, self.sampler = g, sampler
        self.seeds = {
            key: g._given(as_ids("indices", ids).to(g.device)) for key, ids in parts.items()
        }

    def __call__(self, places: list[int]) -> Any:
        left, found = torch.tensor(places, device=self.g.device), {}
        for key, ids in self.seeds.items():
            if len(own := ids[left[(left >= 0) & (left < len(ids))]]):
                found[key] = own
            left = left - len(ids)
        return self.sampler.sample(self.g, found.get(None, found))


def _moved(item: Any, device: Any) -> Any:
    if isinstance(item, Mapping):
        return {key: _moved(value, device) for key, value in item.items()}
    if isinstance(item, list | tuple):
        moved = [_moved(value, device) for value in item]
        return tuple(moved) if isinstance(item, tuple) else moved
    return item.to(device) if isinstance(item, Tensor | DGLGraph) else item


class DataLoader(_Loader):
    """Gives ``graph_sampler.sample(graph, seeds)`` on `device`, for each batch of `indices`.

    The options from `use_prefetch_thread` to `gpu_cache` are hints about speed, and are not needed.
    """

    def __init__(
        self,
        graph: DGLGraph,
        indices: Any,
        graph_sampler: Any,
        device: Any = None,
        use_ddp: bool = False,
        ddp_seed: int = 0,
        batch_size: int = 1,
        drop_last: bool = False,
        shuffle: bool = False,
        use_prefetch_thread: Any = None,
        use_alternate_streams: Any = None,
        pin_prefetcher: Any = None,
        use_uva: bool = False,
        gpu_cache: Any = None,
        **kwargs: Any,
    ) -> None:
        self.graph, self.indices, self.graph_sampler, self.device = (
            graph,
            indices,
            graph_sampler,
            device or graph.device,
        )
        graph.create_formats_()
        sample = _Sample(graph, indices, graph_sampler)
        kwargs |= {
            "batch_size": batch_size,
            "drop_last": drop_last,
            "shuffle": shuffle,
            "collate_fn": sample,
        }
        super().__init__(range(sum(map(len, sample.seeds.values()))), use_ddp, ddp_seed, **kwargs)

    def __iter__(self) -> Any:
        return (_moved(item, self.device) for item in super().__iter__())

    def enable_cpu_affinity(self, *_: Any, **__: Any) -> contextlib.nullcontext[None]:
        """Another hint."""
        return contextlib.nullcontext()


class GraphCollator:
    """Batches graphs, wherever they are in an item, and leaves the rest to PyTorch."""

    def collate(self, items: Sequence[Any]) -> Any:
        """Give one batch."""
        first = items[0]
        if isinstance(first, DGLGraph):
            return batch(items)
        if isinstance(first, Mapping):
            return {key: self.collate([item[key] for item in items]) for key in first}
        if isinstance(first, list | tuple):
            parts = [self.collate(own) for own in zip(*items, strict=True)]
            return type(first)(*parts) if hasattr(first, "_fields") else parts
        return data.default_collate(list(items))


class GraphDataLoader(_Loader):
    """PyTorch's loader, for items that hold graphs."""

    def __init__(
        self,
        dataset: Any,
        collate_fn: Any = None,
        use_ddp: bool = False,
        ddp_seed: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            dataset, use_ddp, ddp_seed, collate_fn=collate_fn or GraphCollator().collate, **kwargs
        )


__all__ = [
    "BlockSampler",
    "DataLoader",
    "EdgePredictionSampler",
    "GraphCollator",
    "GraphDataLoader",
    "MultiLayerFullNeighborSampler",
    "MultiLayerNeighborSampler",
    "NeighborSampler",
    "Sampler",
    "as_edge_prediction_sampler",
    "negative_sampler",
]
__getattr__ = missing(__name__)
