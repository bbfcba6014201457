"""Minibatches for node and link tasks, sampled and gathered in the background."""

from __future__ import annotations

import collections
import contextlib
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack as to_tensor

import graphrt as grt
from graphrt._array.arguments import as_ids, as_seed, numbers_for
from graphrt._array.types import Array, Ids


class Minibatch(NamedTuple):
    """What one step needs.

    Attributes
    ----------
    blocks
        One for each layer, with tensors for ids. The last one's `dst_nodes` are the seeds.
    features
        The rows of the first block's `src_nodes`.
    labels
        The rows of the seeds; or for links, 1.0 for each true pair and then 0.0 for each negative.
    pairs
        For links, a graph over the seeds, with an edge for each pair.
    """

    blocks: list[grt.Block]
    features: Any
    labels: Any
    pairs: grt.Graph | None = None

    def to(self, device: torch.device | str) -> Minibatch:
        """Copy every graph and tensor to `device`."""
        target = torch.empty(0, device=device).device  # This gives "cuda" its index.
        blocks = [grt.Block(*(part.to(target) for part in block)) for block in self.blocks]
        return Minibatch(blocks, *(_each(lambda part: part.to(target), one) for one in self[1:]))


class RemoteRows:
    """Rows that other ranks hold some of, for graphrt.distributed. Each method is collective."""

    shape: tuple[int, ...]

    def gather(self, index: Ids) -> Tensor:
        raise NotImplementedError

    def _everyones(self, steps: int | None) -> list[int]:
        """Each rank's number of steps. None says that this one has failed, and the rest raise."""
        raise NotImplementedError


class _Pinned(NamedTuple):
    """Rows in host memory that the graph's GPU gathers from."""

    array: grt.NDArray


def _each(function: Callable[[Any], Any], data: Any) -> Any:
    if isinstance(data, Mapping):
        return {name: function(array) for name, array in data.items()}
    return None if data is None else function(data)


def _gather(data: Any, nodes: Tensor) -> Any:
    """Remote rows are left for later, since a second thread would reorder the collectives."""

    def take(rows: Any) -> Any:
        if isinstance(rows, RemoteRows):
            return partial(rows.gather, nodes)
        if isinstance(rows, _Pinned):
            return to_tensor(grt.gather(rows.array, nodes))
        return to_tensor(grt.gather(rows, grt.from_dlpack(nodes).to(rows.device)))

    return _each(take, data)


def _with_remote_rows(remote: RemoteRows, batches: Iterator[Minibatch]) -> Iterator[Minibatch]:
    while True:
        try:
            batch = next(batches, None)
        except Exception:
            remote._everyones(None)  # The other ranks are about to gather.
            raise
        if batch is None:
            return
        features, labels = (
            _each(lambda rows: rows() if callable(rows) else rows, data) for data in batch[1:3]
        )
        yield batch._replace(features=features, labels=labels)


class _Loader:
    """Splits some items into batches, and makes those ahead of their use."""

    def __init__(
        self,
        g: grt.Graph,
        fanouts: Sequence[int],
        batch_size: int,
        *,
        features: Array | Mapping[str, Array] | None = None,
        shuffle: bool = False,
        seed: int | None = None,
        drop_last: bool = False,
        prob: Array | None = None,
        replace: bool = False,
        rank: int = 0,
        world_size: int = 1,
        prefetch: int = 2,
        pin_memory: bool = False,
        **unknown: object,
    ) -> None:
        self._who = who = type(self).__name__
        if unknown:
            raise TypeError(f"{who}: there is no option {next(iter(unknown))!r}")
        if not isinstance(g, grt.Graph):
            raise TypeError(f"{who}: g must be a Graph, got {type(g).__name__}")
        if g.bipartite:
            raise ValueError(f"{who}: g must have one set of nodes, and is bipartite")
        self._g, self._fanouts = g, list(fanouts)
        self._at_least(1, batch_size=batch_size, world_size=world_size, layers=len(self._fanouts))
        self._at_least(0, rank=rank, prefetch=prefetch)
        if rank >= world_size:
            raise ValueError(f"{who}: rank must be less than world_size, {world_size}, got {rank}")
        self._batch_size, self._shuffle, self._drop_last = batch_size, shuffle, drop_last
        self._rank, self._world_size, self._prefetch = rank, world_size, prefetch
        if seed is None:  # Ranks must agree on it, and their generators may not.
            seed = int(torch.randint(2**62, (1,), device="cpu")) if world_size == 1 else 0
        self._seed, self._epoch = as_seed(who, seed) % 2**64, 0
        self._features = self._node_data("features", features)
        if pin_memory:
            self._features = _each(self._pinned, self._features)
        self._options: dict[str, Any] = {
            "prob": numbers_for(g, who, "prob", prob),
            "replace": replace,
        }
        self._sample(self._on_device(np.zeros(0, np.int64)), 0)  # Bad options are reported now.

    def _at_least(self, least: int, **values: int) -> None:
        for name, value in values.items():
            if not hasattr(value, "__index__"):
                raise TypeError(f"{self._who}: {name} must be an int, got {value!r}")
            if operator.index(value) < least:
                raise ValueError(f"{self._who}: {name} must be at least {least}, got {value}")

    def _array(self, name: str, given: Array) -> grt.NDArray:
        try:
            return grt.from_dlpack(given)
        except (TypeError, BufferError) as error:
            raise type(error)(f"{self._who}: {name} must be a plain array: {error}") from None

    def _node_data(self, name: str, data: Any) -> Any:
        def share(array: Array) -> grt.NDArray | RemoteRows:
            rows = array if isinstance(array, RemoteRows) else self._array(name, array)
            if rows.shape[:1] != (self._g.num_nodes,):
                raise ValueError(
                    f"{self._who}: {name} must have a row for each of {self._g.num_nodes} nodes, "
                    f"got shape {rows.shape}"
                )
            return rows

        return _each(share, data)

    def _pinned(self, rows: Any) -> Any:
        if self._g.device.type != "cuda":
            raise ValueError(
                f"{self._who}: pin_memory needs a graph on a GPU, got {self._g.device}"
            )
        if isinstance(rows, RemoteRows) or rows.device.type == "cuda":
            return rows
        try:
            grt.gather(rows, grt.empty(0, "int64", self._g.device))
        except ValueError:  # They are not pinned yet, or their rows have gaps.
            rows = grt.empty(rows.shape, rows.dtype, "cuda_host").copy_(rows)
        return _Pinned(rows)

    def _node_ids(self, name: str, given: Ids) -> np.ndarray[Any, Any]:
        ids = self._array(name, as_ids(self._who, name, given)).to("cpu").numpy()
        if ids.dtype.kind not in "iu":
            raise TypeError(f"{self._who}: {name} must have an integer dtype, got {ids.dtype}")
        if ids.ndim != 1:
            raise ValueError(f"{self._who}: {name} must be one-dimensional, got shape {ids.shape}")
        if (outside := ids[(ids < 0) | (ids >= self._g.num_nodes)]).size:
            raise IndexError(
                f"{self._who}: {name} holds {outside[0]}, outside the range [0, "
                f"{self._g.num_nodes}) of the nodes"
            )
        return ids.astype(np.int64)

    def _on_device(self, ids: Array) -> Tensor:
        return to_tensor(grt.from_dlpack(ids).to(self._g.device))

    def _sample(self, seeds: Tensor, seed: int, exclude: Tensor | None = None) -> Minibatch:
        blocks = grt.sample_blocks(
            self._g, seeds, self._fanouts, seed=seed, exclude=exclude, **self._options
        )
        for block in blocks:
            block.graph.prepare()  # The graph keeps the grouping that the first kernel needs.
        return Minibatch(blocks, _gather(self._features, blocks[0].src_nodes), None)

    def _make(self, items: np.ndarray[Any, Any], seed: int) -> Minibatch:
        raise NotImplementedError

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch that the next pass is. Each pass otherwise moves on to the next."""
        self._at_least(0, epoch=epoch)
        self._epoch = operator.index(epoch)

    def _set_count(self, count: int) -> None:
        step = self._batch_size * self._world_size
        self._count = count
        self._steps = self._own_steps = count // step if self._drop_last else -(-count // step)

    @contextlib.contextmanager
    def _with_other_ranks(self, *data: Any) -> Iterator[None]:
        """Set up a loader. With remote rows, all ranks then agree on the steps, or all raise."""
        arrays = [x for one in data for x in (one.values() if isinstance(one, Mapping) else [one])]
        self._remote = next((x for x in arrays if isinstance(x, RemoteRows)), None)
        try:
            yield
        except Exception:
            if self._remote is not None:
                self._remote._everyones(None)
            raise
        steps = [self._steps] if self._remote is None else self._remote._everyones(self._steps)
        self._steps = min(steps) if self._drop_last else max(steps)
        if self._steps == 0 < max(steps):
            raise ValueError(
                f"{self._who}: drop_last leaves no step, as rank {steps.index(0)} has no whole "
                "batch"
            )

    def __len__(self) -> int:
        return self._steps

    def _plan(self, epoch: int) -> list[tuple[np.ndarray[Any, Any], int]]:
        """The items of this rank for each step, with a seed for the sampler."""
        random = np.random.default_rng([self._seed, epoch])
        order = random.permutation(self._count) if self._shuffle else np.arange(self._count)
        own = order[self._rank :: self._world_size]
        cuts = np.minimum(np.arange(len(self) + 1) * self._batch_size, len(own))
        if self._steps > self._own_steps:  # Another rank has more, so these go in smaller batches.
            cuts = np.arange(len(self) + 1) * len(own) // len(self)
        elif len(self) > 1 and cuts[-2] == cuts[-1] and self._batch_size > 1:
            cuts[-2] -= 1  # Every rank takes as many steps, and none on nothing.
        seeds = random.integers(2**63, size=(len(self), self._world_size))[:, self._rank]
        return [(own[cuts[i] : cuts[i + 1]], int(seed)) for i, seed in enumerate(seeds)]

    def __iter__(self) -> Iterator[Minibatch]:
        plan = self._plan(self._epoch)
        self._epoch += 1
        batches = self._ahead(plan) if self._prefetch else (self._make(*step) for step in plan)
        return batches if self._remote is None else _with_remote_rows(self._remote, batches)

    def _ahead(self, plan: list[tuple[np.ndarray[Any, Any], int]]) -> Iterator[Minibatch]:
        pool = ThreadPoolExecutor(1, "graphrt-loader")
        waiting: collections.deque[Future[Minibatch]] = collections.deque()
        try:
            for step in plan:
                waiting.append(pool.submit(self._make, *step))
                if len(waiting) > self._prefetch:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


class NeighborLoader(_Loader):
    """Minibatches for a task on nodes. They depend only on the arguments and the epoch.

    Parameters
    ----------
    nodes
        Distinct ids, or a bool mask: the nodes to compute.
    fanouts, prob, replace
        As in `graphrt.sample_blocks`.
    features, labels
        An array with a row for each node, or a dict of them. A mapped file stays mapped. With
        `graphrt.distributed.ShardedFeatures`, all ranks make a loader, and take as many steps.
    shuffle, seed, drop_last
        `seed` decides the order and the samples of every epoch. By default it is drawn from
        PyTorch's generator; with several ranks, which must share it, it is 0.
    rank, world_size
        Ranks with one seed share out the items, and all take the same number of steps.
    prefetch
        How many batches a background thread makes ahead. 0 makes each when it is asked for.
    pin_memory
        For a graph on a GPU and features too large for it: keep them in pinned host memory, from
        which the GPU reads each batch's rows.

    Examples
    --------
    >>> from graphrt.torch import NeighborLoader
    >>> loader = NeighborLoader(grt.Graph([1, 2], [0, 1]), [0], [5, 5], 64, features=np.eye(3))
    >>> [tuple(batch.features.shape) for batch in loader]
    [(3, 3)]
    """

    def __init__(
        self,
        g: grt.Graph,
        nodes: Ids,
        fanouts: Sequence[int],
        batch_size: int,
        *,
        labels: Array | Mapping[str, Array] | None = None,
        **options: Any,
    ) -> None:
        with self._with_other_ranks(options.get("features"), labels):
            super().__init__(g, fanouts, batch_size, **options)
            given = self._array("nodes", as_ids(self._who, "nodes", nodes))
            ids = grt.nonzero(self._node_data("a mask", given)) if given.dtype == "bool" else given
            self._nodes, self._labels = (
                self._node_ids("nodes", ids),
                self._node_data("labels", labels),
            )
            if (repeats := len(self._nodes) - len(grt.unique(self._nodes))) > 0:
                raise ValueError(
                    f"{self._who}: nodes must be distinct, but {repeats} repeat another"
                )
            self._set_count(len(self._nodes))

    def _make(self, items: np.ndarray[Any, Any], seed: int) -> Minibatch:
        seeds = self._on_device(self._nodes[items])
        return self._sample(seeds, seed)._replace(labels=_gather(self._labels, seeds))


class LinkLoader(_Loader):
    """Minibatches for predicting links. Score them with ``sddmm(batch.pairs, h, h)``.

    Parameters
    ----------
    pairs
        The true pairs, as two rows of sources and destinations. They need not be edges of `g`.
    negatives
        How many other pairs to draw uniformly for each. None is an edge of `g`, a true pair or one
        that is held out; nor, if every edge of `g` has a reverse, the reverse of any of those.
    held_out
        Further true pairs, such as those kept for validation and testing, in the form of `pairs`.
    exclude
        Keep the edges that join a batch's true pairs, in either direction, out of its blocks.
    **options
        As in `NeighborLoader`, without `labels`.
    """

    def __init__(
        self,
        g: grt.Graph,
        pairs: Array,
        fanouts: Sequence[int],
        batch_size: int,
        *,
        negatives: int = 1,
        exclude: bool = True,
        held_out: Array | None = None,
        **options: Any,
    ) -> None:
        with self._with_other_ranks(options.get("features")):
            super().__init__(g, fanouts, batch_size, **options)
            self._at_least(0, negatives=negatives)
            self._pairs = self._two_rows("pairs", pairs)
            self._set_count(self._pairs.shape[1])
            self._negatives, self._exclude = negatives, exclude
            known = [self._pairs] + (
                [] if held_out is None else [self._two_rows("held_out", held_out)]
            )
            self._taken = self._with_pairs(self._on_device(np.hstack(known))) if negatives else g

    def _two_rows(self, name: str, given: Array) -> np.ndarray[Any, Any]:
        ends = [self._node_ids(name, row) for row in given] if len(given) == 2 else []
        if not ends or len(ends[0]) != len(ends[1]):
            raise ValueError(f"{self._who}: {name} must be two rows of one length")
        return np.stack(ends)

    def _with_pairs(self, true: Tensor) -> grt.Graph:
        """The graph, with an edge for each pair that must not be a negative."""
        g = self._g
        if not (new := true[:, ~g.has_edges(true[0], true[1])]).numel():
            return g
        edges = to_tensor(g.edge_index())
        reverses = [new.flip(0)] if g.has_edges(edges[1], edges[0]).all() else []
        return grt.Graph.from_edge_index(torch.cat([edges, new, *reverses], 1), g.num_nodes)

    def _make(self, items: np.ndarray[Any, Any], seed: int) -> Minibatch:
        src, dst = self._on_device(self._pairs[:, items])
        false_src, false_dst = map(
            to_tensor,
            grt.negative_sample(self._taken, self._negatives * len(items), seed=seed + 1),
        )
        seeds, local = grt.unique(torch.cat([src, false_src, dst, false_dst]), return_inverse=True)
        joining = (
            self._g.edges_between(torch.cat([src, dst]), torch.cat([dst, src]))[0]
            if self._exclude
            else None
        )
        labels = (torch.arange(len(local) // 2, device=seeds.device) < len(items)).float()
        return self._sample(seeds, seed, joining)._replace(
            labels=labels, pairs=grt.Graph.from_edge_index(local.view(2, len(labels)), len(seeds))
        )
