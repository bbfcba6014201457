"""From the nodes or the edges of each graph in a batch to one row, and back."""

from __future__ import annotations

import functools
import math
from typing import Any

import torch
from torch import Tensor

from dgl import ops
from dgl._core.graph import DGLGraph
from dgl.base import DGLError, missing
from dgl.frame import Frame, take


def _nodes(graph: DGLGraph, ntype: str | None) -> tuple[Frame, Tensor]:
    place = graph.get_ntype_id(ntype)
    return graph._node_frames[place], graph._batch_sizes(False, place)


def _edges(graph: DGLGraph, etype: Any) -> tuple[Frame, Tensor]:
    place = graph.get_etype_id(etype)
    return graph._edge_frames[place], graph._batch_sizes(True, place)


def _reduced(frame: Frame, sizes: Tensor, feat: str, weight: str | None, op: str) -> Any:
    return ops.segment_reduce(
        sizes, frame[feat] if weight is None else frame[feat] * frame[weight], op
    )


def readout_nodes(
    graph: DGLGraph,
    feat: str,
    weight: str | None = None,
    *,
    op: str = "sum",
    ntype: str | None = None,
) -> Any:
    """Reduce a feature, times `weight`, over each graph's nodes."""
    return _reduced(*_nodes(graph, ntype), feat, weight, op)


def readout_edges(
    graph: DGLGraph, feat: str, weight: str | None = None, *, op: str = "sum", etype: Any = None
) -> Any:
    """The same over its edges."""
    return _reduced(*_edges(graph, etype), feat, weight, op)


sum_nodes, mean_nodes, max_nodes = (
    functools.partial(readout_nodes, op=op) for op in ("sum", "mean", "max")
)
sum_edges, mean_edges, max_edges = (
    functools.partial(readout_edges, op=op) for op in ("sum", "mean", "max")
)


def softmax_nodes(graph: DGLGraph, feat: str, *, ntype: str | None = None) -> Any:
    """Normalise a feature over each graph's nodes."""
    frame, sizes = _nodes(graph, ntype)
    return ops.segment_softmax(sizes, frame[feat])


def softmax_edges(graph: DGLGraph, feat: str, *, etype: Any = None) -> Any:
    """The same over its edges."""
    frame, sizes = _edges(graph, etype)
    return ops.segment_softmax(sizes, frame[feat])


def _spread(sizes: Tensor, rows: Tensor) -> Tensor:
    rows = rows.unsqueeze(0) if len(sizes) == 1 != len(rows) else rows
    if len(rows) != len(sizes):
        raise DGLError(
            f"graph_feat must have a row for each of {len(sizes)} graphs, got {len(rows)}"
        )
    return take(rows, torch.repeat_interleave(sizes))


def broadcast_nodes(graph: DGLGraph, graph_feat: Tensor, *, ntype: str | None = None) -> Tensor:
    """Give each node its graph's row."""
    return _spread(_nodes(graph, ntype)[1], graph_feat)


def broadcast_edges(graph: DGLGraph, graph_feat: Tensor, *, etype: Any = None) -> Tensor:
    """Give each edge its graph's row."""
    return _spread(_edges(graph, etype)[1], graph_feat)


def top_rows(
    x: Tensor, sizes: Tensor, k: int, descending: bool, sortby: int | None
) -> tuple[Tensor, Tensor]:
    """Give values and places. A graph with fewer than `k` rows is padded with zeros."""
    if x.ndim != 2:
        raise DGLError(f"the feature must have two axes, got {tuple(x.shape)}")
    places = torch.arange(max(k, int(sizes.max())), device=x.device)
    exists = (places < sizes.unsqueeze(1)).unsqueeze(2)
    padded = x.new_zeros(len(sizes), len(places), x.size(1)).masked_scatter(exists, x)
    keys = padded.detach().where(exists, -math.inf if descending else math.inf)
    keys = keys if sortby is None else keys[:, :, [sortby]]
    order = keys.argsort(dim=1, descending=descending, stable=True)[:, :k]
    return padded.gather(
        1, order.expand(-1, -1, x.size(1))
    ), order if sortby is None else order.squeeze(2)


def topk_nodes(
    graph: DGLGraph,
    feat: str,
    k: int,
    *,
    descending: bool = True,
    sortby: int | None = None,
    ntype: str | None = None,
) -> tuple[Tensor, Tensor]:
    """Give each graph's `k` greatest values of each column, or rows by the column `sortby`."""
    frame, sizes = _nodes(graph, ntype)
    return top_rows(frame[feat], sizes, k, descending, sortby)


def topk_edges(
    graph: DGLGraph,
    feat: str,
    k: int,
    *,
    descending: bool = True,
    sortby: int | None = None,
    etype: Any = None,
) -> tuple[Tensor, Tensor]:
    """The same over its edges."""
    frame, sizes = _edges(graph, etype)
    return top_rows(frame[feat], sizes, k, descending, sortby)


__all__ = [
    "broadcast_edges",
    "broadcast_nodes",
    "max_edges",
    "max_nodes",
    "mean_edges",
    "mean_nodes",
    "readout_edges",
    "readout_nodes",
    "softmax_edges",
    "softmax_nodes",
    "sum_edges",
    "sum_nodes",
    "topk_edges",
    "topk_nodes",
]
__getattr__ = missing(__name__)
