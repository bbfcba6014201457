from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from graphrt.torch._functions import dot_attention, edge_softmax, sddmm, spmm
from graphrt.torch.nn._dense import linear
from graphrt.torch.nn._heads import AttentionLayer
from graphrt.torch.nn._layer import Adjacency, Channels, Features, both_ends


class TransformerConv(AttentionLayer):
    """Dot-product attention with a gated skip connection (Shi et al., 2021)."""

    def __init__(
        self,
        in_channels: Channels,
        out_channels: int,
        heads: int = 1,
        concat: bool = True,
        beta: bool = False,
        dropout: float = 0.0,
        edge_dim: int | None = None,
        bias: bool = True,
        root_weight: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(in_channels, out_channels, heads, concat, dropout, edge_dim, **kwargs)
        self.beta, self.root_weight = beta and root_weight, root_weight
        (in_src, in_dst), width = both_ends(in_channels), heads * out_channels
        self.lin_key = linear(in_src, width, bias)
        self.lin_query = linear(in_dst, width, bias)
        self.lin_value = linear(in_src, width, bias)
        self.lin_edge = None if edge_dim is None else linear(edge_dim, width, False)
        self.lin_skip = linear(in_dst, self._width, bias)
        self.lin_beta = linear(3 * self._width, 1, False) if self.beta else None
        self.reset_parameters()

    def forward(
        self,
        x: Features,
        edge_index: Adjacency,
        edge_attr: Tensor | None = None,
        return_attention_weights: bool | None = None,
    ) -> Any:
        """With `return_attention_weights`, give ``(out, (edge_index, weights before dropout))``."""
        edges, x_src, x_dst = self._inputs(x, edge_index)
        if x_dst is None:
            raise ValueError("TransformerConv: x must have features for the destinations, got None")
        if edge_attr is None and self.edge_dim is not None:
            raise ValueError("TransformerConv: a layer made with edge_dim needs edge_attr")
        q = self._split(self.lin_query(x_dst))
        k, v = self._split(self.lin_key(x_src)), self._split(self.lin_value(x_src))
        scale, alpha = self.out_channels**-0.5, None
        if edge_attr is not None:
            rows = self._edge_rows(edge_attr, edges)
            assert self.lin_edge is not None
            own = self._split(self.lin_edge(rows))
            alpha = edge_softmax(
                edges, (sddmm(edges, k, q) + sddmm(edges, own, q, lhs_on="edge")) * scale
            )
            kept = functional.dropout(alpha, self._dropout()).unsqueeze(-1)
            out = spmm(edges, w=(sddmm(edges, v, op="copy") + own) * kept, reduce=self._reduce)
        elif return_attention_weights or self._reduce != "sum":
            alpha = edge_softmax(edges, sddmm(edges, k, q) * scale)
            out = self._weigh(edges, v, alpha)[0]
        else:
            out = dot_attention(edges, q, k, v, dropout=self._dropout())
        out = self._join(out, not self.root_weight)
        if self.root_weight:
            skip = self.lin_skip(x_dst)
            if self.lin_beta is None:
                out = out + skip
            else:
                gate = self.lin_beta(torch.cat([out, skip, out - skip], -1)).sigmoid()
                out = out + gate * (skip - out)
        return (out, (self._index_as_given(edges), alpha)) if return_attention_weights else out
