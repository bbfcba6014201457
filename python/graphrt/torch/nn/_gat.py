from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from graphrt.torch._edges import Edges
from graphrt.torch._functions import edge_softmax, gat_attention, gatv2_attention, scatter, sddmm
from graphrt.torch.nn._dense import affine, is_plain, linear, shift
from graphrt.torch.nn._heads import AttentionLayer
from graphrt.torch.nn._layer import (
    REDUCERS,
    Adjacency,
    Channels,
    Features,
    Size,
    both_ends,
    parameter,
)


class _GraphAttention(AttentionLayer):
    """What the two versions have in common: loops, edge features, the residual and the bias."""

    def _set_up(
        self,
        negative_slope: float,
        add_self_loops: bool,
        fill_value: float | Tensor | str,
        bias: bool,
        residual: bool,
    ) -> None:
        if isinstance(fill_value, str) and fill_value not in REDUCERS:
            raise ValueError(f"{self._who}: fill_value={fill_value!r} is not supported")
        self.negative_slope, self.add_self_loops = negative_slope, add_self_loops
        self.fill_value, self.residual = fill_value, residual
        self.bias = parameter(bias, self._width)
        self.lin_edge = None if self.edge_dim is None else self._to_heads(self.edge_dim, False)
        self.res = (
            linear(both_ends(self.in_channels)[1], self._width, False, use_glorot=True)
            if residual
            else None
        )
        self.reset_parameters()

    def _to_heads(self, inputs: int, bias: bool) -> torch.nn.Linear:
        return linear(inputs, self.heads * self.out_channels, bias, use_glorot=True)

    def _vectors(self) -> torch.nn.Parameter:
        return torch.nn.Parameter(torch.empty(1, self.heads, self.out_channels))

    def _with_loops(self, edges: Edges, edge_attr: Tensor | None) -> tuple[Edges, Tensor | None]:
        """The edges to attend over, and their features through `lin_edge`."""
        rows = None if edge_attr is None else self._edge_rows(edge_attr, edges)
        if self.add_self_loops and edges.two_sets:
            raise ValueError(
                f"{self._who}: a bipartite graph has no loops: use add_self_loops=False"
            )
        if self.add_self_loops:
            if rows is not None:
                loops = min(edges.num_src, edges.num_dst)
                ids = edges.looped_ids[: edges.looped.num_edges - loops]
                rows = rows.index_select(0, ids)
                if isinstance(self.fill_value, str):
                    targets = edges.index[0 if self._is_reversed() else 1, ids]
                    reduce = REDUCERS[self.fill_value]
                    filled = scatter(rows, targets, edges.num_dst, reduce)[:loops]
                else:
                    filled = torch.as_tensor(self.fill_value).to(rows).expand(loops, rows.size(1))
                rows = torch.cat([rows, filled])
            edges = edges.looped
        return edges, None if rows is None or self.lin_edge is None else self.lin_edge(rows)

    def _finish(self, out: Tensor, x_dst: Tensor | None) -> Tensor:
        out = self._join(out, self.bias is None)
        if self.res is not None and x_dst is not None:
            out = out + self.res(x_dst)
        return shift(out, self.bias)

    def _unfused(
        self,
        edges: Edges,
        values: Tensor,
        scores: Tensor,
        x_dst: Tensor | None,
        with_weights: object,
    ) -> Any:
        out, alpha = self._weigh(edges, values, edge_softmax(edges, scores))
        out = self._finish(out, x_dst)
        return (out, (self._index_as_given(edges), alpha)) if with_weights else out


class GATConv(_GraphAttention):
    """Graph attention (Velickovic et al., 2018)."""

    def __init__(
        self,
        in_channels: Channels,
        out_channels: int,
        heads: int = 1,
        concat: bool = True,
        negative_slope: float = 0.2,
        dropout: float = 0.0,
        add_self_loops: bool = True,
        edge_dim: int | None = None,
        fill_value: float | Tensor | str = "mean",
        bias: bool = True,
        residual: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(in_channels, out_channels, heads, concat, dropout, edge_dim, **kwargs)
        self.lin = self.lin_src = self.lin_dst = None
        if isinstance(in_channels, int):
            self.lin = self._to_heads(in_channels, False)
        else:
            self.lin_src, self.lin_dst = (self._to_heads(count, False) for count in in_channels)
        self.att_src, self.att_dst = self._vectors(), self._vectors()
        self.att_edge = None if edge_dim is None else self._vectors()
        self._set_up(negative_slope, add_self_loops, fill_value, bias, residual)

    def forward(
        self,
        x: Features,
        edge_index: Adjacency,
        edge_attr: Tensor | None = None,
        size: Size = None,
        return_attention_weights: bool | None = None,
    ) -> Any:
        """With `return_attention_weights`, give ``(out, (edge_index, weights))``, with loops."""
        edges, x_src, x_dst = self._inputs(x, edge_index, size)
        edges, on_edges = self._with_loops(edges, None if self.edge_dim is None else edge_attr)
        lin_src, lin_dst = (
            (self.lin_src, self.lin_dst) if self.lin is None else (self.lin, self.lin)
        )
        assert lin_src is not None
        assert lin_dst is not None
        h = lin_src(x_src)
        if isinstance(x, Tensor) and self.lin is not None:
            both = self._by_head(self.att_src, self.att_dst)
            # From the narrower of the two. On a first layer, `x` also needs no gradient.
            from_x = is_plain(self.lin) and x.size(1) <= h.size(1)
            a_src, a_dst = (affine(x, both @ self.lin.weight) if from_x else affine(h, both)).chunk(
                2, 1
            )
            a_dst = a_dst[: edges.num_dst]
        else:
            a_src = affine(h, self._by_head(self.att_src))
            a_dst = (
                a_src.new_zeros(edges.num_dst, self.heads)
                if x_dst is None
                else affine(lin_dst(x_dst), self._by_head(self.att_dst))
            )
        bias = None if on_edges is None else affine(on_edges, self._by_head(self.att_edge))
        if not return_attention_weights and self._reduce == "sum":
            out = gat_attention(
                edges,
                a_src,
                a_dst,
                self._split(h),
                negative_slope=self.negative_slope,
                bias=bias,
                dropout=self._dropout(),
            )
            return self._finish(out, x_dst)
        sums = sddmm(edges, a_src, a_dst, op="add")
        scores = functional.leaky_relu(sums if bias is None else sums + bias, self.negative_slope)
        return self._unfused(edges, self._split(h), scores, x_dst, return_attention_weights)

    def _by_head(self, *vectors: Any) -> Tensor:
        """A matrix that takes each head's dot product with each vector."""
        own_head = torch.eye(self.heads, dtype=vectors[0].dtype, device=vectors[0].device)
        return torch.cat([(own_head.unsqueeze(-1) * one).flatten(1) for one in vectors])


class GATv2Conv(_GraphAttention):
    """Graph attention with a score that depends on both ends (Brody, Alon and Yahav, 2022)."""

    def __init__(
        self,
        in_channels: Channels,
        out_channels: int,
        heads: int = 1,
        concat: bool = True,
        negative_slope: float = 0.2,
        dropout: float = 0.0,
        add_self_loops: bool = True,
        edge_dim: int | None = None,
        fill_value: float | Tensor | str = "mean",
        bias: bool = True,
        share_weights: bool = False,
        residual: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(in_channels, out_channels, heads, concat, dropout, edge_dim, **kwargs)
        in_src, in_dst = both_ends(in_channels)
        self.share_weights = share_weights
        self.lin_l = self._to_heads(in_src, bias)
        self.lin_r = self.lin_l if share_weights else self._to_heads(in_dst, bias)
        self.att = self._vectors()
        self._set_up(negative_slope, add_self_loops, fill_value, bias, residual)

    def forward(
        self,
        x: Features,
        edge_index: Adjacency,
        edge_attr: Tensor | None = None,
        return_attention_weights: bool | None = None,
    ) -> Any:
        """With `return_attention_weights`, give ``(out, (edge_index, weights))``, with loops."""
        edges, x_src, x_dst = self._inputs(x, edge_index)
        if x_dst is None:
            raise ValueError("GATv2Conv: x must have features for the destinations, got None")
        edges, on_edges = self._with_loops(edges, edge_attr)
        left = self._split(self.lin_l(x_src))
        shared = self.share_weights and isinstance(x, Tensor)
        right = left[: edges.num_dst] if shared else self._split(self.lin_r(x_dst))
        if on_edges is None and not return_attention_weights and self._reduce == "sum":
            out = gatv2_attention(
                edges,
                left,
                right,
                self.att[0],
                negative_slope=self.negative_slope,
                dropout=self._dropout(),
            )
            return self._finish(out, x_dst)
        sums = sddmm(edges, left, right, op="add")
        sums = sums if on_edges is None else sums + self._split(on_edges)
        scores = (functional.leaky_relu(sums, self.negative_slope) * self.att).sum(-1)
        return self._unfused(edges, left, scores, x_dst, return_attention_weights)
