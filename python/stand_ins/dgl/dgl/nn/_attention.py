"""Layers that weigh their neighbours."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn

import graphrt.torch as gt
from dgl._core import kernels
from dgl._core.graph import DGLGraph
from dgl.base import as_dgl_error
from dgl.utils import expand_as_pair

from ._common import Identity, Linear, NeedsEdgesIn, glorot, per_row, through, zeros_if


class _Attention(NeedsEdgesIn):
    res_fc: nn.Module | None

    def __init__(
        self,
        in_feats: Any,
        out_feats: int,
        num_heads: int,
        feat_drop: float,
        attn_drop: float,
        negative_slope: float,
        activation: Any,
        allow_zero_in_degree: bool,
    ) -> None:
        super().__init__()
        self._in_src_feats, self._in_dst_feats = expand_as_pair(in_feats)
        self._num_heads, self._out_feats, self._allow_zero_in_degree = (
            num_heads,
            out_feats,
            allow_zero_in_degree,
        )
        self.feat_drop, self.attn_drop = nn.Dropout(feat_drop), nn.Dropout(attn_drop)
        self.leaky_relu, self.activation = nn.LeakyReLU(negative_slope), activation

    def _to_heads(self, size: int, bias: bool) -> nn.Linear:
        return Linear(size, self._num_heads * self._out_feats, bias)

    def _residual(self, wanted: bool, bias: bool) -> nn.Module | None:
        if not wanted:
            return None
        return (
            Identity()
            if self._in_dst_feats == self._num_heads * self._out_feats
            else self._to_heads(self._in_dst_feats, bias)
        )

    def reset_parameters(self) -> None:
        for name, value in self.named_parameters():
            if name.startswith("activation."):
                continue
            if name.endswith("bias"):
                nn.init.zeros_(value)
            else:
                glorot(value, normal=True)

    def _inputs(self, graph: DGLGraph, feat: Any) -> Any:
        return expand_as_pair(
            tuple(map(self.feat_drop, feat)) if isinstance(feat, tuple) else self.feat_drop(feat),
            graph,
        )

    def _by_head(self, x: Tensor) -> Tensor:
        return x.view(*x.shape[:-1], x.size(-1) // self._out_feats, self._out_feats)

    def _options(self) -> Any:
        return {
            "negative_slope": self.leaky_relu.negative_slope,
            "dropout": self.attn_drop.p if self.attn_drop.training else 0.0,
        }

    def _finish(self, out: Tensor, dst: Tensor, bias: Tensor | None, weights: Tensor | None) -> Any:
        out = out if self.res_fc is None else out + self._by_head(self.res_fc(dst))
        out = through(out if bias is None else out + self._by_head(bias), self.activation)
        return out if weights is None else (out, weights)


class GATConv(_Attention):
    """Veličković and others, 2018. The result has an axis for the heads."""

    def __init__(
        self,
        in_feats: Any,
        out_feats: int,
        num_heads: int,
        feat_drop: float = 0.0,
        attn_drop: float = 0.0,
        negative_slope: float = 0.2,
        residual: bool = False,
        activation: Any = None,
        allow_zero_in_degree: bool = False,
        bias: bool = True,
    ) -> None:
        super().__init__(
            in_feats,
            out_feats,
            num_heads,
            feat_drop,
            attn_drop,
            negative_slope,
            activation,
            allow_zero_in_degree,
        )
        if isinstance(in_feats, tuple):
            self.fc_src, self.fc_dst = (self._to_heads(size, False) for size in in_feats)
        else:
            self.fc = self._to_heads(in_feats, False)
        self.attn_l, self.attn_r = (
            nn.Parameter(torch.empty(1, num_heads, out_feats)) for _ in range(2)
        )
        self.res_fc = self._residual(residual, bias)
        self.bias = zeros_if(bias and not isinstance(self.res_fc, nn.Linear), num_heads * out_feats)
        self.reset_parameters()

    def _scores(self, h: Tensor, *vectors: Tensor, x: Tensor | None = None) -> tuple[Tensor, ...]:
        """One product gives each head's score under each vector."""
        matrix = torch.cat([torch.block_diag(*vector[0]) for vector in vectors])
        if (
            x is not None
            and not x.requires_grad
            and type(self.fc) is Linear
            and not self.fc._forward_hooks
        ):
            # Straight from the input, so that the values' gradient needs no second term.
            return gt.affine(x, matrix @ self.fc.weight).chunk(len(vectors), -1)
        return gt.affine(h.flatten(-2), matrix).chunk(len(vectors), -1)

    def forward(
        self,
        graph: DGLGraph,
        feat: Any,
        edge_weight: Tensor | None = None,
        get_attention: bool = False,
    ) -> Any:
        edges, (src, dst) = self._checked(graph), self._inputs(graph, feat)
        is_shared = hasattr(self, "fc")
        values = self._by_head(self.fc(src) if is_shared else self.fc_src(src))
        if is_shared and not isinstance(feat, tuple):
            left, right = self._scores(values, self.attn_l, self.attn_r, x=src)
            right = right[: edges.num_dst]
        else:
            (left,), (right,) = (
                self._scores(values, self.attn_l),
                self._scores(
                    self._by_head(self.fc(dst) if is_shared else self.fc_dst(dst)), self.attn_r
                ),
            )
        if edge_weight is None and not get_attention:
            with as_dgl_error():
                out = gt.gat_attention(
                    edges.native,
                    left.flatten(1),
                    right.flatten(1),
                    values.flatten(1, -2),
                    **self._options(),
                )
            return self._finish(out.view(len(out), *values.shape[1:]), dst, self.bias, None)
        scores = self.leaky_relu(kernels.sddmm(edges, "add", "uv", left, right)).unsqueeze(-1)
        weights = self.attn_drop(kernels.edge_softmax(edges, scores))
        weights = weights if edge_weight is None else weights * per_row(edge_weight, weights)
        return self._finish(
            kernels.spmm(edges, "mul", "sum", values, weights),
            dst,
            self.bias,
            weights if get_attention else None,
        )


class GATv2Conv(_Attention):
    """Brody and others, 2022."""

    def __init__(
        self,
        in_feats: Any,
        out_feats: int,
        num_heads: int,
        feat_drop: float = 0.0,
        attn_drop: float = 0.0,
        negative_slope: float = 0.2,
        residual: bool = False,
        activation: Any = None,
        allow_zero_in_degree: bool = False,
        bias: bool = True,
        share_weights: bool = False,
    ) -> None:
        super().__init__(
            in_feats,
            out_feats,
            num_heads,
            feat_drop,
            attn_drop,
            negative_slope,
            activation,
            allow_zero_in_degree,
        )
        self.fc_src, self.share_weights, self.bias = (
            self._to_heads(self._in_src_feats, bias),
            share_weights,
            bias,
        )
        is_shared = share_weights and not isinstance(in_feats, tuple)
        self.fc_dst = self.fc_src if is_shared else self._to_heads(self._in_dst_feats, bias)
        self.attn = nn.Parameter(torch.empty(1, num_heads, out_feats))
        self.res_fc = self._residual(residual, bias)
        self.reset_parameters()

    def forward(self, graph: DGLGraph, feat: Any, get_attention: bool = False) -> Any:
        edges, (src, dst) = self._checked(graph), self._inputs(graph, feat)
        left = self._by_head(self.fc_src(src))
        right = (
            left if self.fc_dst is self.fc_src and dst is src else self._by_head(self.fc_dst(dst))
        )
        if not get_attention:
            with as_dgl_error():
                out = gt.gatv2_attention(
                    edges.native, left, right, self.attn[0].to(left.dtype), **self._options()
                )
            return self._finish(out, dst, None, None)
        scores = (self.leaky_relu(kernels.sddmm(edges, "add", "uv", left, right)) * self.attn).sum(
            -1, keepdim=True
        )
        weights = self.attn_drop(kernels.edge_softmax(edges, scores))
        return self._finish(kernels.spmm(edges, "mul", "sum", left, weights), dst, None, weights)
