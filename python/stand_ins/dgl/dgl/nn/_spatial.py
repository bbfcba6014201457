"""Layers that reduce their neighbours' rows."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

import graphrt.torch as gt
from dgl._core import kernels
from dgl._core.edges import Edges
from dgl._core.graph import DGLGraph
from dgl.base import as_dgl_error
from dgl.utils import check_eq_shape, expand_as_pair

from ._common import (
    Identity,
    Linear,
    NeedsEdgesIn,
    glorot,
    one_of,
    per_row,
    plus,
    through,
    zeros_if,
)


class SAGEConv(nn.Module):
    """Hamilton and others, 2017."""

    def __init__(
        self,
        in_feats: Any,
        out_feats: int,
        aggregator_type: str,
        feat_drop: float = 0.0,
        bias: bool = True,
        norm: Any = None,
        activation: Any = None,
    ) -> None:
        super().__init__()
        self._in_src_feats, self._in_dst_feats = src, dst = expand_as_pair(in_feats)
        self._out_feats, self._aggre_type = (
            out_feats,
            one_of("aggregator_type", aggregator_type, ("mean", "gcn", "pool", "lstm")),
        )
        self.norm, self.feat_drop, self.activation = norm, nn.Dropout(feat_drop), activation
        if aggregator_type == "pool":
            self.fc_pool = Linear(src, src)
        if aggregator_type == "lstm":
            self.lstm = nn.LSTM(src, src, batch_first=True)
        self.fc_neigh = Linear(src, out_feats, False)
        if aggregator_type == "gcn":
            self.bias = zeros_if(bias, out_feats)
        else:
            self.fc_self = Linear(dst, out_feats, bias)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        if self._aggre_type == "lstm":
            self.lstm.reset_parameters()
        glorot(
            *(
                getattr(self, name).weight
                for name in ("fc_pool", "fc_self", "fc_neigh")
                if hasattr(self, name)
            )
        )

    def _by_lstm(self, edges: Edges, x: Tensor, weights: Tensor | None) -> Tensor:
        messages = kernels.sddmm(edges, "copy" if weights is None else "mul", "ue", x, weights)
        out = x.new_zeros(edges.num_dst, self._in_src_feats)
        for nodes, ids in kernels.by_degree(edges):
            out = out.index_copy(0, nodes, self.lstm(messages[ids])[0][:, -1])
        return out

    def _averaged(self, edges: Edges, src: Tensor, dst: Tensor, weights: Tensor | None) -> Tensor:
        if self._aggre_type == "mean":
            return kernels.spmm(edges, "mul", "mean", src, weights)
        return (kernels.spmm(edges, "mul", "sum", src, weights) + dst) / per_row(
            edges.degrees(1) + 1, dst
        )

    def forward(self, graph: DGLGraph, feat: Any, edge_weight: Tensor | None = None) -> Tensor:
        edges, kind = graph._of(None), self._aggre_type
        src, dst = expand_as_pair(
            tuple(map(self.feat_drop, feat)) if isinstance(feat, tuple) else self.feat_drop(feat),
            graph,
        )
        if kind == "gcn":
            check_eq_shape((src, dst))
        if kind == "pool":
            out = self.fc_neigh(
                kernels.spmm(edges, "mul", "max", self.fc_pool(src).relu(), edge_weight)
            )
        elif kind == "lstm":
            out = self.fc_neigh(self._by_lstm(edges, src, edge_weight))
        elif (
            self._in_src_feats > self._out_feats and not graph.is_block
        ):  # The narrower rows travel.
            out = self._averaged(
                edges, self.fc_neigh(src), self.fc_neigh(dst) if kind == "gcn" else dst, edge_weight
            )
        else:
            out = self.fc_neigh(self._averaged(edges, src, dst, edge_weight))
        out = plus(out, self.bias) if kind == "gcn" else out.add_(self.fc_self(dst))
        return through(out, self.activation, self.norm)


class _Isomorphism(nn.Module):
    eps: Tensor

    def __init__(
        self, apply_func: Any = None, init_eps: float = 0, learn_eps: bool = False
    ) -> None:
        super().__init__()
        self.apply_func, eps = apply_func, torch.tensor([float(init_eps)])
        if learn_eps:
            self.eps = nn.Parameter(eps)
        else:
            self.register_buffer("eps", eps)


class GINConv(_Isomorphism):
    """Xu and others, 2019."""

    def __init__(
        self,
        apply_func: Any = None,
        aggregator_type: str = "sum",
        init_eps: float = 0,
        learn_eps: bool = False,
        activation: Any = None,
    ) -> None:
        super().__init__(apply_func, init_eps, learn_eps)
        self._aggregator_type, self.activation = (
            one_of("aggregator_type", aggregator_type, ("sum", "max", "mean"), KeyError),
            activation,
        )

    def forward(self, graph: DGLGraph, feat: Any, edge_weight: Tensor | None = None) -> Tensor:
        src, dst = expand_as_pair(feat, graph)
        edges = graph._of(None)
        if self._aggregator_type == "sum" and edge_weight is None and src is dst and src.ndim == 2:
            with as_dgl_error():
                out = gt.propagate(
                    edges.native, src, self_weight=(1 + self.eps).to(src.dtype).expand(len(src))
                )
            return through(out, self.apply_func, self.activation)
        out = kernels.spmm(edges, "mul", self._aggregator_type, src, edge_weight)
        return through(out.addcmul(1 + self.eps, dst), self.apply_func, self.activation)


class GINEConv(_Isomorphism):
    """Hu and others, 2020."""

    def forward(self, graph: DGLGraph, node_feat: Any, edge_feat: Tensor) -> Tensor:
        (src, dst), edges = expand_as_pair(node_feat, graph), graph._of(None)
        out = kernels.spmm(
            edges, "mul", "sum", None, kernels.sddmm(edges, "add", "ue", src, edge_feat).relu()
        )
        return through(out.addcmul(1 + self.eps, dst), self.apply_func)


class NNConv(nn.Module):
    """Gilmer and others, 2017. `edge_func` gives each edge a matrix."""

    def __init__(
        self,
        in_feats: Any,
        out_feats: int,
        edge_func: Any,
        aggregator_type: str = "mean",
        residual: bool = False,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self._in_src_feats, self._in_dst_feats = expand_as_pair(in_feats)
        self._out_feats, self.edge_func = out_feats, edge_func
        self._aggre_type = one_of(
            "aggregator_type", aggregator_type, ("sum", "mean", "max"), KeyError
        )
        self.res_fc: nn.Module | None = None
        if residual:
            self.res_fc = (
                Identity()
                if self._in_dst_feats == out_feats
                else Linear(self._in_dst_feats, out_feats, False)
            )
        self.bias = zeros_if(bias, out_feats)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        if self.bias is not None:
            nn.init.zeros_(self.bias)
        if isinstance(self.res_fc, nn.Linear):
            glorot(self.res_fc.weight, normal=True)

    def forward(self, graph: DGLGraph, feat: Any, efeat: Tensor) -> Tensor:
        src, dst = expand_as_pair(feat, graph)
        matrices = self.edge_func(efeat).view(-1, self._in_src_feats, self._out_feats)
        out = kernels.spmm(
            graph._of(None), "mul", self._aggre_type, src.unsqueeze(-1), matrices
        ).sum(1)
        return plus(out if self.res_fc is None else out + self.res_fc(dst), self.bias)


class EdgeConv(NeedsEdgesIn):
    """Wang and others, 2019."""

    def __init__(
        self,
        in_feat: int,
        out_feat: int,
        batch_norm: bool = False,
        allow_zero_in_degree: bool = False,
    ) -> None:
        super().__init__()
        self.batch_norm, self._allow_zero_in_degree = batch_norm, allow_zero_in_degree
        self.theta, self.phi = Linear(in_feat, out_feat), Linear(in_feat, out_feat)
        if batch_norm:
            self.bn = nn.BatchNorm1d(out_feat)

    def forward(self, g: DGLGraph, feat: Any) -> Tensor:
        edges, (src, dst) = self._checked(g), expand_as_pair(feat, g)
        # Both maps are linear, so they act on the nodes.
        messages = kernels.sddmm(
            edges,
            "sub",
            "vu",
            self.theta(dst) + self.phi(dst),
            functional.linear(src, self.theta.weight),
        )
        return kernels.spmm(
            edges, "mul", "max", None, self.bn(messages) if self.batch_norm else messages
        )


class ShiftedSoftplus(nn.Module):
    """A softplus, less the logarithm of `shift`."""

    def __init__(self, beta: float = 1, shift: float = 2, threshold: float = 20) -> None:
        super().__init__()
        self.shift, self.softplus = shift, nn.Softplus(beta, threshold)

    def forward(self, inputs: Tensor) -> Tensor:
        return through(inputs, self.softplus) - math.log(self.shift)


class CFConv(nn.Module):
    """SchNet's filter: Schütt and others, 2017."""

    def __init__(
        self, node_in_feats: int, edge_in_feats: int, hidden_feats: int, out_feats: int
    ) -> None:
        super().__init__()
        first, second = (
            Linear(edge_in_feats, hidden_feats),
            Linear(hidden_feats, hidden_feats),
        )
        self.project_edge = nn.Sequential(first, ShiftedSoftplus(), second, ShiftedSoftplus())
        self.project_node = Linear(node_in_feats, hidden_feats)
        self.project_out = nn.Sequential(Linear(hidden_feats, out_feats), ShiftedSoftplus())

    def forward(self, g: DGLGraph, node_feats: Any, edge_feats: Tensor) -> Tensor:
        rows = self.project_node(expand_as_pair(node_feats)[0])
        return through(
            kernels.spmm(g._of(None), "mul", "sum", rows, self.project_edge(edge_feats)),
            self.project_out,
        )


class RadialPooling(nn.Module):
    """Gaussians of a distance, each brought to 0 at its cutoff by a cosine."""

    def __init__(
        self, interaction_cutoffs: Tensor, rbf_kernel_means: Tensor, rbf_kernel_scaling: Tensor
    ) -> None:
        super().__init__()
        self.interaction_cutoffs = nn.Parameter(interaction_cutoffs.reshape(-1, 1, 1))
        self.rbf_kernel_means = nn.Parameter(rbf_kernel_means.reshape(-1, 1, 1))
        self.rbf_kernel_scaling = nn.Parameter(rbf_kernel_scaling.reshape(-1, 1, 1))

    def forward(self, distances: Tensor) -> Tensor:
        fading = (1 + (math.pi * distances / self.interaction_cutoffs).cos()) / 2
        bumps = (-self.rbf_kernel_scaling * (distances - self.rbf_kernel_means).square()).exp()
        return bumps * fading.where(distances <= self.interaction_cutoffs, 0)


class AtomicConv(nn.Module):
    """Gomes and others, 2017. `features_to_use` are the atomic numbers to tell apart."""

    def __init__(
        self,
        interaction_cutoffs: Tensor,
        rbf_kernel_means: Tensor,
        rbf_kernel_scaling: Tensor,
        features_to_use: Tensor | None = None,
    ) -> None:
        super().__init__()
        self.radial_pooling = RadialPooling(
            interaction_cutoffs, rbf_kernel_means, rbf_kernel_scaling
        )
        self.features_to_use = (
            None if features_to_use is None else nn.Parameter(features_to_use, False)
        )

    def forward(self, graph: DGLGraph, feat: Tensor, distances: Tensor) -> Tensor:
        filters = self.radial_pooling(distances).permute(1, 2, 0)
        kinds = feat if self.features_to_use is None else feat == self.features_to_use
        return kernels.spmm(
            graph._of(None), "mul", "sum", kinds.to(filters.dtype).unsqueeze(-1), filters
        ).flatten(1)
