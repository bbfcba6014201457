"""Layers that give one row for each graph of a batch."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn

from dgl import ops, readout
from dgl._core.graph import DGLGraph
from dgl.base import DGLError

from ._common import through


def _sizes(graph: DGLGraph) -> Tensor:
    return graph._batch_sizes(False, graph.get_ntype_id(None))


class _Pooling(nn.Module):
    _reduce: str

    def forward(self, graph: DGLGraph, feat: Tensor) -> Any:
        return ops.segment_reduce(_sizes(graph), feat, self._reduce)


class SumPooling(_Pooling):
    """The sum of the nodes' rows."""

    _reduce = "sum"


class AvgPooling(_Pooling):
    """Their mean."""

    _reduce = "mean"


class MaxPooling(_Pooling):
    """Their maximum."""

    _reduce = "max"


class SortPooling(nn.Module):
    """Zhang and others, 2018: each row is sorted, and the `k` with the greatest ends are joined."""

    def __init__(self, k: int) -> None:
        super().__init__()
        self.k = k

    def forward(self, graph: DGLGraph, feat: Tensor) -> Tensor:
        return readout.top_rows(feat.sort(-1).values, _sizes(graph), self.k, True, -1)[0].flatten(1)


class GlobalAttentionPooling(nn.Module):
    """Li and others, 2016."""

    def __init__(self, gate_nn: Any, feat_nn: Any = None) -> None:
        super().__init__()
        self.gate_nn, self.feat_nn = gate_nn, feat_nn

    def forward(self, graph: DGLGraph, feat: Tensor, get_attention: bool = False) -> Any:
        weights = ops.segment_softmax(_sizes(graph), self.gate_nn(feat))
        if weights.size(-1) != 1:
            raise DGLError(
                f"gate_nn must give one number for each node, got {tuple(weights.shape)}"
            )
        out = ops.segment_reduce(_sizes(graph), weights * through(feat, self.feat_nn))
        return (out, weights) if get_attention else out


class Set2Set(nn.Module):
    """Vinyals and others, 2016."""

    def __init__(self, input_dim: int, n_iters: int, n_layers: int) -> None:
        super().__init__()
        self.input_dim, self.output_dim, self.n_iters, self.n_layers = (
            input_dim,
            2 * input_dim,
            n_iters,
            n_layers,
        )
        self.lstm = nn.LSTM(self.output_dim, input_dim, n_layers)

    def reset_parameters(self) -> None:
        self.lstm.reset_parameters()

    def forward(self, graph: DGLGraph, feat: Tensor) -> Tensor:
        sizes, state, out = _sizes(graph), None, feat.new_zeros(graph.batch_size, self.output_dim)
        for _ in range(self.n_iters):
            (query,), state = self.lstm(out.unsqueeze(0), state)
            weights = ops.segment_softmax(
                sizes, (feat * readout.broadcast_nodes(graph, query)).sum(-1, keepdim=True)
            )
            out = torch.cat([query, ops.segment_reduce(sizes, weights * feat)], -1)
        return out


class WeightAndSum(nn.Module):
    """A sum in which each node has a learned weight between 0 and 1."""

    def __init__(self, in_feats: int) -> None:
        super().__init__()
        self.in_feats, self.atom_weighting = (
            in_feats,
            nn.Sequential(nn.Linear(in_feats, 1), nn.Sigmoid()),
        )

    def forward(self, g: DGLGraph, feats: Tensor) -> Any:
        return ops.segment_reduce(_sizes(g), feats * self.atom_weighting(feats))
