"""A minibatch, and the gathering of its rows."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack as to_tensor

import graphrt as grt
from graphrt._array.types import Ids
from graphrt._graph.tuples import attached, each, with_attributes
from graphrt._pickles import pickled_as


@pickled_as("graphrt.torch._loader")
@with_attributes
class Minibatch(NamedTuple):
    """What one step needs. With a HeteroGraph, `features` is a dict by node type.

    Attributes
    ----------
    blocks
        One for each layer, with tensors for ids. The last one's `dst_nodes` are the seeds.
    features
        The rows of the first block's `src_nodes`, or of the subgraph's `nodes`.
    labels
        The rows of the seeds; or for links, 1.0 for each true pair and then 0.0 for each negative.
    pairs
        For links, a Graph over the seeds, with an edge for each pair. Otherwise None.
    """

    blocks: list[grt.Block]
    features: Any
    labels: Any
    pairs: Any = None

    @property
    def ids(self) -> Tensor:
        """The place of each seed, or of each true pair, among those that the loader was given."""
        ids: Tensor = vars(self).get("ids")  # type: ignore[assignment]
        return ids

    @property
    def pair_nodes(self) -> Tensor | None:
        """For links, the ends of each edge of `pairs` in the whole graph, as two rows."""
        return vars(self).get("pair_nodes")

    @property
    def subgraph(self) -> grt.Subgraph | None:
        """With the loader's option of that name, it stands in place of `blocks`."""
        return vars(self).get("subgraph")

    def to(self, device: torch.device | str) -> Minibatch:
        """Copy every graph and tensor to `device`."""
        target = torch.empty(0, device=device).device  # This gives "cuda" its index.

        def moved(part: Any) -> Any:
            if isinstance(part, list):
                return list(map(moved, part))
            if isinstance(part, tuple):
                return attached(type(part)(*map(moved, part)), **moved(vars(part)))
            if isinstance(part, dict):
                return each(moved, part)
            return part.to(target) if hasattr(part, "to") else part

        batch: Minibatch = moved(self)
        return batch


class RemoteRows:
    """Rows that other ranks hold some of, for graphrt.distributed. Each method is collective."""

    shape: tuple[int, ...]

    def gather(self, index: Ids) -> Tensor:
        raise NotImplementedError

    def _everyones(self, steps: int | None) -> list[int]:
        """Each rank's number of steps. None says that this one has failed, and the rest raise."""
        raise NotImplementedError


class Pinned(NamedTuple):
    """Rows in host memory that the graph's GPU gathers from."""

    array: grt.NDArray


def rows_at(data: Any, nodes: Tensor) -> Any:
    """Remote rows are left for later, since a second thread would reorder the collectives."""

    def take(rows: Any) -> Any:
        if isinstance(rows, RemoteRows):
            return partial(rows.gather, nodes)
        if isinstance(rows, Pinned):
            return to_tensor(grt.gather(rows.array, nodes))
        return to_tensor(grt.gather(rows, grt.from_dlpack(nodes).to(rows.device)))

    return each(take, data)


def with_remote_rows(remote: RemoteRows, batches: Iterator[Minibatch]) -> Iterator[Minibatch]:
    while True:
        try:
            batch = next(batches, None)
        except Exception:
            remote._everyones(None)  # The other ranks are about to gather.
            raise
        if batch is None:
            return
        features, labels = (
            each(lambda rows: rows() if callable(rows) else rows, data) for data in batch[1:3]
        )
        yield batch._replace(features=features, labels=labels)
