"""What the attention layers share."""

from __future__ import annotations

from typing import Any

from torch import Tensor
from torch.nn import functional

from graphrt.torch._edges import Edges
from graphrt.torch._functions import spmm
from graphrt.torch.nn._layer import Channels, Layer


class AttentionLayer(Layer):
    """It takes the fused kernels, unless a call needs something for each edge that they lack."""

    _shown = ("heads",)

    def __init__(
        self,
        in_channels: Channels,
        out_channels: int,
        heads: int,
        concat: bool,
        dropout: float,
        edge_dim: int | None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not 0 <= dropout <= 1:
            raise ValueError(f"{self._who}: dropout must be between 0 and 1, got {dropout}")
        self.in_channels, self.out_channels, self.edge_dim = in_channels, out_channels, edge_dim
        self.heads, self.concat, self.dropout = heads, concat, dropout
        self._width = out_channels * (heads if concat else 1)

    def _split(self, rows: Tensor) -> Tensor:
        return rows.view(rows.size(0), self.heads, self.out_channels)

    def _join(self, rows: Tensor, is_last: bool) -> Tensor:
        """The backward pass needs `rows`, so the caller must not get them to write to."""
        if self.concat or self.heads == 1:
            return rows.flatten(1).clone() if is_last and rows.requires_grad else rows.flatten(1)
        return rows.mean(1)

    def _dropout(self) -> float:
        return float(self.dropout) if self.training else 0.0

    def _weigh(self, edges: Edges, values: Tensor, alpha: Tensor) -> tuple[Tensor, Tensor]:
        """The result, and the weights after dropout."""
        alpha = functional.dropout(alpha, self._dropout())
        return spmm(edges, values, alpha.unsqueeze(-1), reduce=self._reduce), alpha

    def _edge_rows(self, edge_attr: Tensor, edges: Edges) -> Tensor:
        if self.edge_dim is None:
            raise ValueError(f"{self._who}: edge_attr needs a layer made with edge_dim")
        rows = self._per_edge("edge_attr", edge_attr, edges)
        return rows.unsqueeze(1) if rows.ndim == 1 else rows
