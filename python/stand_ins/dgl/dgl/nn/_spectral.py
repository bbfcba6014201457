"""Layers that multiply by a normalised adjacency matrix."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

import graphrt.torch as gt
from dgl import readout
from dgl._core import kernels
from dgl._core.edges import Edges
from dgl._core.graph import DGLGraph
from dgl.base import DGLError
from dgl.utils import expand_as_pair

from ._common import (
    NeedsEdgesIn,
    degree_weights,
    glorot,
    normalized,
    one_of,
    per_row,
    plus,
    symmetric_weights,
    through,
    zeros_if,
)


class EdgeWeightNorm(nn.Module):
    """Normalises weights as `GraphConv` does degrees."""

    def __init__(self, norm: str = "both", eps: float = 0.0) -> None:
        super().__init__()
        self._norm, self._eps = one_of("norm", norm, ("both", "right")), eps

    def forward(self, graph: DGLGraph, edge_weight: Tensor) -> Tensor:
        return normalized(graph._of(None), edge_weight, self._norm, self._eps)


class GraphConv(NeedsEdgesIn):
    """Kipf and Welling, 2017. `norm` says which end's degrees divide a message."""

    def __init__(
        self,
        in_feats: int,
        out_feats: int,
        norm: str = "both",
        weight: bool = True,
        bias: bool = True,
        activation: Any = None,
        allow_zero_in_degree: bool = False,
    ) -> None:
        super().__init__()
        self._in_feats, self._out_feats, self._norm = (
            in_feats,
            out_feats,
            one_of("norm", norm, ("none", "both", "right", "left")),
        )
        self._activation, self._allow_zero_in_degree = activation, allow_zero_in_degree
        self.weight = nn.Parameter(torch.empty(in_feats, out_feats)) if weight else None
        self.bias = zeros_if(bias, out_feats)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        if self.weight is not None:
            glorot(self.weight, gain=1)
        if self.bias is not None:
            nn.init.zeros_(self.bias)

    def _edge_scale(self, edges: Edges, like: Tensor) -> Tensor | None:
        """The degrees go on the edges, which saves two passes over the features."""
        if self._norm == "none":
            return None
        ends = {"both": (0, 1), "left": (0,), "right": (1,)}[self._norm]
        return degree_weights(edges, -1 / len(ends), like, *((end, end) for end in ends))

    def _aggregate(self, edges: Edges, x: Tensor, edge_weight: Tensor | None) -> Tensor:
        scale = self._edge_scale(edges, x)
        if edge_weight is not None:
            return kernels.spmm(
                edges,
                "mul",
                "sum",
                x,
                edge_weight if scale is None else edge_weight * per_row(scale, edge_weight),
            )
        return kernels.spmm(edges, "mul", "sum", x, scale)

    def forward(
        self,
        graph: DGLGraph,
        feat: Any,
        weight: Tensor | None = None,
        edge_weight: Tensor | None = None,
    ) -> Tensor:
        edges, x = self._checked(graph), expand_as_pair(feat)[0]
        if weight is not None and self.weight is not None:
            raise DGLError("the layer has its own weight: make it with weight=False to pass one")
        weight = self.weight if weight is None else weight
        if weight is None:
            out = plus(self._aggregate(edges, x, edge_weight), self.bias)
        elif self._in_feats > self._out_feats:
            out = plus(self._aggregate(edges, gt.affine(x, weight.T), edge_weight), self.bias)
        else:
            out = gt.affine(self._aggregate(edges, x, edge_weight), weight.T, self.bias)
        return through(out, self._activation)


def _powers(edges: Edges, x: Tensor, count: int, edge_weight: Tensor | None) -> Iterator[Tensor]:
    """`x`, and its products with the first powers of the normalised matrix."""
    weights = symmetric_weights(edges, x, edge_weight)
    return itertools.accumulate(
        range(count), lambda h, _: kernels.spmm(edges, "mul", "sum", h, weights), initial=x
    )


class TAGConv(nn.Module):
    """Du and others, 2017."""

    def __init__(
        self, in_feats: int, out_feats: int, k: int = 2, bias: bool = True, activation: Any = None
    ) -> None:
        super().__init__()
        self._in_feats, self._out_feats, self._k, self._activation = (
            in_feats,
            out_feats,
            k,
            activation,
        )
        self.lin = nn.Linear(in_feats * (k + 1), out_feats, bias)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        glorot(self.lin.weight, normal=True)

    def forward(self, graph: DGLGraph, feat: Tensor, edge_weight: Tensor | None = None) -> Tensor:
        return through(
            torch.cat(list(_powers(graph._of(None), feat, self._k, edge_weight)), -1),
            self.lin,
            self._activation,
        )


class SGConv(NeedsEdgesIn):
    """Wu and others, 2019. With `cached`, the propagated features of the first call are kept."""

    def __init__(
        self,
        in_feats: int,
        out_feats: int,
        k: int = 1,
        cached: bool = False,
        bias: bool = True,
        norm: Any = None,
        allow_zero_in_degree: bool = False,
    ) -> None:
        super().__init__()
        self._k, self._cached, self._allow_zero_in_degree = k, cached, allow_zero_in_degree
        self.fc, self.norm = nn.Linear(in_feats, out_feats, bias), norm
        self._cached_h: Tensor | None = None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        glorot(self.fc.weight, gain=1)
        if self.fc.bias is not None:
            nn.init.zeros_(self.fc.bias)

    def forward(self, graph: DGLGraph, feat: Tensor, edge_weight: Tensor | None = None) -> Tensor:
        edges, h = self._checked(graph), self._cached_h
        if h is None:
            *_, h = _powers(edges, feat, self._k, edge_weight)
            h = through(h, self.norm)
            self._cached_h = h if self._cached else None
        return through(h, self.fc)


class APPNPConv(nn.Module):
    """Gasteiger and others, 2019."""

    def __init__(self, k: int, alpha: float, edge_drop: float = 0.0) -> None:
        super().__init__()
        self._k, self._alpha, self.edge_drop = k, alpha, nn.Dropout(edge_drop)

    def forward(self, graph: DGLGraph, feat: Tensor, edge_weight: Tensor | None = None) -> Tensor:
        edges, h = graph._of(None), feat
        if edge_weight is None:
            weights = degree_weights(edges, -0.5, h, (0, 0), (1, 1))
        else:
            weights = normalized(edges, edge_weight, "both", 0.0)
        for _ in range(self._k):
            h = kernels.spmm(edges, "mul", "sum", h, self.edge_drop(weights)).lerp(
                feat, self._alpha
            )
        return h


class ChebConv(nn.Module):
    """Defferrard and others, 2016. `lambda_max` has each graph's greatest eigenvalue, or 2."""

    def __init__(
        self,
        in_feats: int,
        out_feats: int,
        k: int,
        activation: Any = functional.relu,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self._k, self.activation, self.linear = (
            k,
            activation,
            nn.Linear(k * in_feats, out_feats, bias),
        )

    def forward(self, graph: DGLGraph, feat: Tensor, lambda_max: Any = None) -> Tensor:
        edges = graph._of(None)
        greatest = torch.as_tensor([2] * graph.batch_size if lambda_max is None else lambda_max).to(
            feat
        )
        ratio = 2 / readout.broadcast_nodes(graph, greatest.view(-1, 1))
        weights, terms = symmetric_weights(edges, feat, None), [feat]
        for i in range(1, self._k):
            scaled = (ratio - 1) * terms[-1] - ratio * kernels.spmm(
                edges, "mul", "sum", terms[-1], weights
            )
            terms.append(scaled if i == 1 else 2 * scaled - terms[-2])
        return through(torch.cat(terms, 1), self.linear, self.activation)
