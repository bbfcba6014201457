"""Cuts some items into batches, epoch by epoch and rank by rank."""

from __future__ import annotations

import collections
import operator
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
import torch

from graphrt._array.arguments import as_seed

_Batch = TypeVar("_Batch")

Items: TypeAlias = np.ndarray[Any, Any]


class Epochs(Generic[_Batch]):
    """A subclass sets the number of items, and makes a batch of some."""

    def __init__(
        self,
        batch_size: int,
        *,
        shuffle: bool = False,
        seed: int | None = None,
        drop_last: bool = False,
        rank: int = 0,
        world_size: int = 1,
        prefetch: int = 2,
        **unknown: object,
    ) -> None:
        self._who = who = type(self).__name__
        if unknown:
            raise TypeError(f"{who}: there is no option {next(iter(unknown))!r}")
        self._at_least(1, batch_size=batch_size, world_size=world_size)
        self._at_least(0, rank=rank, prefetch=prefetch)
        if rank >= world_size:
            raise ValueError(f"{who}: rank must be less than world_size, {world_size}, got {rank}")
        self._batch_size, self._shuffle, self._drop_last = batch_size, shuffle, drop_last
        self._rank, self._world_size, self._prefetch = rank, world_size, prefetch
        if seed is None:  # Ranks must agree on it, and their generators may not.
            seed = int(torch.randint(2**62, (1,), device="cpu")) if world_size == 1 else 0
        self._seed, self._epoch = as_seed(who, seed) % 2**64, 0

    def _at_least(self, least: int, **values: int) -> None:
        for name, value in values.items():
            if not hasattr(value, "__index__"):
                raise TypeError(f"{self._who}: {name} must be an int, got {value!r}")
            if operator.index(value) < least:
                raise ValueError(f"{self._who}: {name} must be at least {least}, got {value}")

    def _make(self, items: Items, seed: int) -> _Batch:
        raise NotImplementedError

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch that the next pass is. Each pass otherwise moves on to the next."""
        self._at_least(0, epoch=epoch)
        self._epoch = operator.index(epoch)

    def _set_count(self, count: int) -> None:
        step = self._batch_size * self._world_size
        self._count = count
        self._steps = self._own_steps = count // step if self._drop_last else -(-count // step)

    def __len__(self) -> int:
        return self._steps

    def _plan(self, epoch: int) -> list[tuple[Items, int]]:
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

    def __iter__(self) -> Iterator[_Batch]:
        plan = self._plan(self._epoch)
        self._epoch += 1
        return self._ahead(plan) if self._prefetch else (self._make(*step) for step in plan)

    def _ahead(self, plan: list[tuple[Items, int]]) -> Iterator[_Batch]:
        pool = ThreadPoolExecutor(1, "graphrt-loader")
        waiting: collections.deque[Future[_Batch]] = collections.deque()
        try:
            for step in plan:
                waiting.append(pool.submit(self._make, *step))
                if len(waiting) > self._prefetch:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
