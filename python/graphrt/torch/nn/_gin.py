from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from graphrt.torch._functions import spmm
from graphrt.torch.nn._layer import Adjacency, Features, Layer, Size


class GINConv(Layer):
    """The graph isomorphism layer of Xu, Hu, Leskovec and Jegelka (2019)."""

    def __init__(
        self,
        nn: Callable[[Tensor], Tensor],
        eps: float = 0.0,
        train_eps: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.nn, self.initial_eps = nn, eps
        self.eps: Tensor = (torch.nn.Parameter if train_eps else torch.nn.Buffer)(torch.zeros(1))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw every parameter anew, those of `nn` too."""
        super().reset_parameters()
        torch.nn.init.constant_(self.eps, self.initial_eps)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(nn={self.nn})"

    def forward(self, x: Features, edge_index: Adjacency, size: Size = None) -> Tensor:
        """`x` is one tensor, or one for the sources and one for the destinations."""
        edges, x_src, x_dst = self._inputs(x, edge_index, size)
        out = spmm(edges, x_src, reduce=self._reduce)
        return self.nn(out if x_dst is None else torch.addcmul(out, x_dst, 1 + self.eps))
