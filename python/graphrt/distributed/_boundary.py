"""The exchange of boundary rows, as two autograd nodes with room for other work between them.

The backward pass visits nodes in reverse order of creation, so it overlaps in the same way.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

import graphrt as grt
from graphrt.distributed._ranks import Ranks, Transfer


class Boundary(NamedTuple):
    """Which of this rank's rows the others need, rank after rank, and how many come from each."""

    ranks: Ranks
    rows: Tensor
    outgoing: list[int]
    incoming: list[int]

    def start(self, x: Tensor) -> tuple[Tensor, Callable[[], Tensor]]:
        """Give `x` for one use, whose gradient must be a new tensor; and a wait for the rest."""
        route = _Route(self)
        same, token = _Send.apply(x, route)
        return same, lambda: _Receive.apply(token, route)


class _Route:
    """The transfer that one node starts and the other ends."""

    def __init__(self, boundary: Boundary) -> None:
        self.boundary = boundary
        self.transfers: list[Transfer] = []


class _Send(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, route: _Route) -> tuple[Tensor, Tensor]:
        ranks, rows, outgoing, incoming = route.boundary
        route.transfers.append(ranks.start(grt.gather(x.detach(), rows), outgoing, incoming))
        ctx.route = route
        return x.view_as(x), x.new_empty(0)

    @staticmethod
    def backward(ctx: Any, grad: Tensor, _: Tensor) -> tuple[Tensor, None]:
        _, rows, outgoing, _ = ctx.route.boundary
        returned = ctx.route.transfers.pop().wait()
        # One rank's rows are distinct, so a rank at a time the sums have a fixed order.
        for ids, more in zip(rows.split(outgoing), returned.split(outgoing), strict=True):
            grad.index_add_(0, ids, more)
        return grad, None


class _Receive(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, _: Tensor, route: _Route) -> Tensor:
        ctx.route = route
        return route.transfers.pop().wait()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        if torch.is_grad_enabled():
            raise RuntimeError("a PartitionedGraph has first derivatives only: drop create_graph")
        ranks, _, outgoing, incoming = ctx.route.boundary
        ctx.route.transfers.append(ranks.start(grad, incoming, outgoing))
        return grad.new_empty(0), None
