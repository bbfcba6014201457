"""One relation's edges, and helpers for ids. Within the package, every id is int64."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.dlpack import from_dlpack as to_tensor

import graphrt as grt
from dgl.base import DGLError, as_dgl_error


class Edges:
    """They never change, so copies of a graph share them, and all that has been worked out."""

    def __init__(self, src: Tensor, dst: Tensor, num_src: int, num_dst: int) -> None:
        if src.is_inference() or dst.is_inference():  # A later backward pass may save them.
            with torch.inference_mode(False):
                src, dst = src.clone(), dst.clone()
        self.ends, self.num_src, self.num_dst, self.count = (src, dst), num_src, num_dst, len(src)

    @classmethod
    def of(cls, native: grt.Graph) -> Edges:
        made = cls.__new__(cls)
        made.native, made.count = native, native.num_edges
        made.num_src, made.num_dst = native.num_src, native.num_dst
        return made

    def __reduce__(self) -> tuple[Any, ...]:
        return Edges, (*self.ends, self.num_src, self.num_dst)

    @functools.cached_property
    def ends(self) -> tuple[Tensor, Tensor]:
        with torch.inference_mode(False):
            src, dst = map(to_tensor, self.native.edges())
        return src, dst

    @functools.cached_property
    def native(self) -> grt.Graph:
        with as_dgl_error():
            return grt.Graph(*self.ends, (self.num_src, self.num_dst))

    @functools.cached_property
    def _known(self) -> dict[Any, Any]:
        return {}

    def remembered(self, key: Any, make: Callable[[], Any]) -> Any:
        """Callers must not change it. It is made so that a later backward pass may save it."""
        if key not in self._known:
            with torch.inference_mode(False):
                self._known[key] = make()
        return self._known[key]

    def degrees(self, end: int) -> Tensor:
        """Of the sources, which are end 0, or of the destinations."""
        count = self.native.in_degrees if end else self.native.out_degrees
        found: Tensor = self.remembered(("degrees", end), lambda: to_tensor(count()))
        return found

    def grouped(self, end: int) -> tuple[Tensor, Tensor]:
        """Offsets by node, and edge ids, which rise within each node."""
        found: tuple[Tensor, Tensor] = self.remembered(
            ("grouped", end), lambda: (offsets_of(self.degrees(end)), grt.argsort(self.ends[end]))
        )
        return found

    def at(self, end: int, nodes: Tensor) -> Tensor:
        """The ids of the edges of each node in turn."""
        offsets, ids = self.grouped(end)
        return ids[runs(offsets[nodes], self.degrees(end)[nodes])]

    def pick(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        return self.ends[0][ids], self.ends[1][ids]

    def subset(self, ids: Tensor) -> Edges:
        return Edges(*self.pick(ids), self.num_src, self.num_dst)

    def reversed(self) -> Edges:
        if "native" in vars(self):
            return Edges.of(self.native.reverse())
        return Edges(self.ends[1], self.ends[0], self.num_dst, self.num_src)


def offsets_of(sizes: Tensor) -> Tensor:
    return functional.pad(sizes.cumsum(0), (1, 0))


def runs(starts: Tensor, sizes: Tensor) -> Tensor:
    """Consecutive numbers from each start, one run after another."""
    shifts = (starts - offsets_of(sizes)[:-1]).repeat_interleave(sizes)
    return shifts + torch.arange(len(shifts), device=starts.device)


def first_seen(*parts: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
    """The distinct ids in order of first appearance, and each part as places among those."""
    ids = torch.cat(parts)
    distinct, inverse = grt.unique(ids, return_inverse=True)
    places = torch.arange(len(ids), device=ids.device)
    firsts = torch.zeros_like(distinct).scatter_reduce(
        0, inverse, places, "amin", include_self=False
    )
    order = grt.argsort(firsts)
    return distinct[order], grt.argsort(order)[inverse].split([len(part) for part in parts])


def places_of(chosen: Tensor, count: int) -> Tensor:
    """For each id below `count`, where it is in `chosen`, or -1."""
    places = chosen.new_full((count,), -1)
    return places.scatter_(0, chosen, torch.arange(len(chosen), device=chosen.device))


def as_ids(name: str, given: Any, count: int | None = None) -> Tensor:
    """From a number, a sequence, an array or a tensor. They must be below any `count`."""
    ids = given if isinstance(given, Tensor) else torch.as_tensor(np.array(given))
    if ids is not given and ids.is_floating_point() and (ids == ids.long()).all():
        ids = ids.long()  # As from numpy.loadtxt.
    if ids.ndim > 1 or (ids.numel() and (ids.is_floating_point() or ids.dtype == torch.bool)):
        raise DGLError(f"{name} must be a row of integers, got {ids.dtype} {tuple(ids.shape)}")
    ids = ids.long() if ids.ndim else ids.long().view(1)
    if count is not None and len(ids):
        least, greatest = map(int, ids.aminmax())
        if least < 0 or greatest >= count:
            raise DGLError(
                f"{name} has the id {least if least < 0 else greatest}, and there are {count}"
            )
    return ids
