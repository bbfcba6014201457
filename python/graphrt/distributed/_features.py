"""ShardedFeatures."""

from __future__ import annotations

import torch
from torch import Tensor
from torch import distributed as dist
from torch.utils.dlpack import from_dlpack as to_tensor

import graphrt as grt
from graphrt._array.arguments import as_ids
from graphrt._array.types import Array, Ids
from graphrt.distributed._ranks import Ranks
from graphrt.torch._loader import RemoteRows

_WHO = "ShardedFeatures"

# In place of a number of rows.
_FINISHED, _FAILED = -1, -2


class ShardedFeatures(RemoteRows):
    """An array with a row for each node, of which each rank holds some. Making one is collective.

    The loaders of graphrt.torch take it as `features` or `labels`. Each rank keeps an index of
    eight bytes for every node.

    Parameters
    ----------
    rows
        This rank's rows, of any dtype. They are not copied, so a mapped file stays mapped.
    nodes
        Their ids. Between them, the ranks have each id from 0 up once. By default, each rank's rows
        follow those of the rank before.
    group, device
        As in `PartitionedGraph`. Results are on `device`; `rows` may be elsewhere.

    Attributes
    ----------
    shape
        Of the whole array.
    """

    def __init__(
        self,
        rows: Array,
        nodes: Ids | None = None,
        *,
        group: dist.ProcessGroup | None = None,
        device: torch.device | str | None = None,
    ) -> None:
        self._ranks = ranks = Ranks(_WHO, group, device)
        self._rows, ids = ranks.together(lambda: self._checked(rows, nodes))
        shards = ranks.everyones(
            (len(self._rows), self._rows.shape[1:], str(self._rows.dtype), ids is None)
        )
        if len({shard[1:] for shard in shards}) > 1:
            raise ValueError(
                f"{_WHO}: the ranks differ in the shape or dtype of a row, or in giving nodes: "
                f"{shards}"
            )
        counts = [shard[0] for shard in shards]
        self.shape = (sum(counts), *self._rows.shape[1:])

        # A node's place is its row in all the shards laid end to end.
        self._starts = torch.tensor([0, *counts], device=ranks.device).cumsum(0)
        self._places = (
            torch.arange(self.shape[0], device=ranks.device)
            if ids is None
            else self._located(ids, counts)
        )

    def _located(self, ids: Tensor, counts: list[int]) -> Tensor:
        """It hears from one rank at a time, so that it holds little more than its result."""
        ranks, total = self._ranks, sum(counts)
        places = ids.new_full((total,), -1)
        for rank, count in enumerate(counts):
            held = ranks.broadcast(ids if rank == ranks.rank else ids.new_empty(count), rank)
            if ((held >= 0) & (held < total)).all():
                places[held] = torch.arange(count, device=ranks.device) + self._starts[rank]
        if (places < 0).any():
            raise ValueError(
                f"{_WHO}: between them, the ranks' nodes must be each of 0 to {total - 1} once"
            )
        return places

    def _checked(self, rows: Array, nodes: Ids | None) -> tuple[grt.NDArray, Tensor | None]:
        array, ids = grt.from_dlpack(rows), None if nodes is None else self._ids("nodes", nodes)
        if not array.ndim or (ids is not None and len(ids) != len(array)):
            raise ValueError(
                f"{_WHO}: rows must have one for each of nodes, got shape {array.shape}"
            )
        return array, ids

    def _ids(self, name: str, given: Ids) -> Tensor:
        ids = grt.from_dlpack(as_ids(_WHO, name, given))
        if ids.ndim != 1 or not ids.dtype.startswith(("int", "uint")):
            raise TypeError(
                f"{_WHO}: {name} must be a vector of ints, got {ids.dtype} with shape {ids.shape}"
            )
        return to_tensor(ids.astype("int64")).to(self._ranks.device)

    def gather(self, index: Ids) -> Tensor:
        """Fetch some rows, wherever they are. Every other rank must be in `gather` or `finish`."""
        try:
            ids = self._ids("index", index)
            if len(outside := ids[(ids < 0) | (ids >= self.shape[0])]):
                raise IndexError(
                    f"{_WHO}: index holds {int(outside[0])}, outside the range [0, "
                    f"{self.shape[0]}) of the nodes"
                )
        except Exception:
            self._ranks.swap([_FAILED] * self._ranks.size)
            raise
        places, inverse = grt.unique(self._places[ids], return_inverse=True)
        sizes = torch.searchsorted(places, self._starts).diff().tolist()
        rows: Tensor = grt.gather(self._serve(places, sizes, self._ranks.swap(sizes)), inverse)
        return rows

    def finish(self) -> None:
        """Answer the other ranks' gathers until all have finished too. The loaders need no call."""
        size = self._ranks.size
        while (asked := self._ranks.swap([_FINISHED] * size)) != [_FINISHED] * size:
            self._serve(self._places[:0], [0] * size, asked)

    def _serve(self, places: Tensor, sizes: list[int], asked: list[int]) -> Tensor:
        if _FAILED in asked:
            raise RuntimeError(
                f"{_WHO}: the index or the batch of rank {asked.index(_FAILED)} was refused"
            )
        ranks, asked = self._ranks, [max(count, 0) for count in asked]
        wanted = grt.from_dlpack(
            ranks.start(places, sizes, asked).wait() - self._starts[ranks.rank]
        )
        rows = to_tensor(grt.gather(self._rows, wanted.to(self._rows.device))).to(ranks.device)
        return ranks.start(rows, asked, sizes).wait()

    def _everyones(self, steps: int | None) -> list[int]:
        counts = self._ranks.swap([_FAILED if steps is None else steps] * self._ranks.size)
        if steps is not None and _FAILED in counts:
            raise RuntimeError(f"{_WHO}: the loader of rank {counts.index(_FAILED)} was refused")
        return counts
