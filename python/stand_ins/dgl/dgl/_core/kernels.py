"""DGL's conventions over graphrt's kernels, for one relation."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

import graphrt.torch as gt
from dgl._core.edges import Edges
from dgl.base import DGLError, as_dgl_error
from dgl.frame import take

_PLACES: dict[str, Any] = {"u": "src", "v": "dst", "e": "edge"}


def sddmm(
    edges: Edges, op: Any, places: Sequence[str], lhs: Tensor, rhs: Tensor | None = None
) -> Tensor:
    """`places` has "u", "v" or "e" for each operand. A dot product keeps its axis."""
    if op == "copy" and places[0] == "e":
        return lhs
    if op == "copy" and not lhs.is_floating_point():
        return take(lhs, edges.ends[places[0] == "v"])
    if rhs is not None:
        lhs, rhs = _alike(lhs, rhs)
        if op == "dot" and lhs.ndim == rhs.ndim == 1:
            op = "mul"
    with as_dgl_error():
        out: Tensor = gt.sddmm(
            edges.native, lhs, rhs, op=op, lhs_on=_PLACES[places[0]], rhs_on=_PLACES[places[-1]]
        )
    return out.unsqueeze(-1) if op == "dot" else out


def spmm(edges: Edges, op: Any, reduce: Any, x: Tensor | None, w: Tensor | None) -> Tensor:
    """`x` is on the sources, and `w` on the edges. A node with no edge gets 0."""
    if x is not None and w is not None:
        x, w = _alike(x, w)
    with as_dgl_error():
        out: Tensor = gt.spmm(edges.native, x, w, op=op, reduce=reduce)
    return out


def where_no_edges(edges: Edges, out: Tensor, value: float) -> Tensor:
    """Give `value` to each destination that has none."""
    return out.masked_fill((edges.degrees(1) == 0).view(-1, *[1] * (out.ndim - 1)), value)


def _alike(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """Under autocast, a layer's output meets features that are still float32."""
    if a.dtype != b.dtype and torch.is_autocast_enabled(a.device.type):
        dtype = torch.get_autocast_dtype(a.device.type)
        return a.to(dtype), b.to(dtype)
    return a, b


def edge_softmax(edges: Edges, logits: Tensor, by: Any = "dst") -> Tensor:
    with as_dgl_error():
        out: Tensor = gt.edge_softmax(edges.native, logits, by=by)
    return out


def by_degree(edges: Edges) -> list[tuple[Tensor, Tensor]]:
    """For each in-degree but 0, rising: its nodes, and a row of edge ids for each."""

    def make() -> list[tuple[Tensor, Tensor]]:
        degrees, order = edges.degrees(1).sort(stable=True)
        distinct, counts = (x.tolist() for x in degrees.unique_consecutive(return_counts=True))
        groups = zip(distinct, order.split(counts), strict=True)
        return [(nodes, edges.at(1, nodes).view(-1, degree)) for degree, nodes in groups if degree]

    found: list[tuple[Tensor, Tensor]] = edges.remembered("by degree", make)
    return found


def combined(parts: Sequence[Tensor], how: Any) -> Any:
    """Across the relations into one node type."""
    if callable(how):
        return how(list(parts))
    if how not in ("sum", "mean", "max", "min", "stack"):
        raise DGLError(f"the reducer must be sum, mean, max, min, stack or a function, got {how!r}")
    if how == "stack":
        return torch.stack(list(parts), 1)
    if how in ("sum", "mean"):
        total = functools.reduce(torch.add, parts)
        return total if how == "sum" else total / len(parts)
    return getattr(torch.stack(list(parts)), how)(0).values
