"""The collectives that the rest is built from."""

from __future__ import annotations

import contextlib
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor
from torch import distributed as dist

_T = TypeVar("_T")


class Transfer(NamedTuple):
    """Rows on their way. It keeps those that are being sent."""

    work: Any
    sent: Tensor
    received: Tensor

    def wait(self) -> Tensor:
        self.work.wait()
        return self.received


def _bytes(rows: Tensor) -> Tensor:
    """Backends take only some dtypes."""
    return rows.view(-1).view(torch.uint8) if rows.numel() else rows.new_empty(0, dtype=torch.uint8)


class Ranks:
    """A process group, and the device that its tensors are on."""

    def __init__(self, who: str, group: dist.ProcessGroup | None, device: Any) -> None:
        if not dist.is_initialized():
            raise RuntimeError(f"{who}: call torch.distributed.init_process_group first")
        self.who, self.group = who, group
        self.rank, self.size = dist.get_rank(group), dist.get_world_size(group)
        if self.rank < 0:
            raise ValueError(f"{who}: this process is not in the group")
        if device is None:
            device = "cpu" if "cpu:" in dist.get_backend_config(group) else "cuda"
        self.device = torch.empty(0, device=device).device  # This gives "cuda" its index.
        self.bytes_sent = 0

    def everyones(self, value: _T) -> list[_T]:
        values = [value] * self.size
        # NCCL sends objects from the current GPU.
        with (
            torch.cuda.device(self.device)
            if self.device.type == "cuda"
            else contextlib.nullcontext()
        ):
            dist.all_gather_object(values, value, self.group)
        return values

    def together(self, step: Callable[[], _T], alike: str = "") -> _T:
        """Run a local step. If it fails on any rank, it fails on all, and none is left waiting.

        So it does unless all give the same text for `alike`.
        """
        try:
            result = step()
        except Exception as error:
            self._all_say(-1)
            self.everyones((f"{type(error).__name__}: {error}", alike))
            raise
        if self._all_say(zlib.crc32(alike.encode())):
            return result
        problems, texts = zip(*self.everyones(("", alike)), strict=True)
        for rank, problem in enumerate(problems):
            if problem:
                raise RuntimeError(f"{self.who}: rank {rank} failed with {problem}")
        raise ValueError(
            f"{self.who}: the ranks must make the same call, but theirs are {list(texts)}"
        )

    def _all_say(self, number: int) -> bool:
        sent, heard = self.bytes_sent, self.swap([number] * self.size)
        self.bytes_sent = sent
        return set(heard) == {number}

    def start(self, rows: Tensor, sizes: list[int], incoming: list[int]) -> Transfer:
        """Send each rank the next `sizes[rank]` rows, and take `incoming[rank]` from it."""
        rows = rows.contiguous()
        received = rows.new_empty((sum(incoming), *rows.shape[1:]))
        width = rows.shape[1:].numel() * rows.element_size()
        self.bytes_sent += (sum(sizes) - sizes[self.rank]) * width
        splits = [n * width for n in incoming], [n * width for n in sizes]
        work = dist.all_to_all_single(
            _bytes(received), _bytes(rows), *splits, self.group, async_op=True
        )
        return Transfer(work, rows, received)

    def broadcast(self, rows: Tensor, rank: int) -> Tensor:
        dist.broadcast(rows, group=self.group, group_src=rank)
        return rows

    def swap(self, numbers: list[int]) -> list[int]:
        """Tell each rank one number, and hear one from it."""
        ones = [1] * self.size
        heard: list[int] = (
            self.start(torch.tensor(numbers, device=self.device), ones, ones).wait().tolist()
        )
        return heard
