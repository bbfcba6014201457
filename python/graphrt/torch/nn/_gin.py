from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from graphrt.torch._functions import propagate, sddmm, spmm
from graphrt.torch.nn._dense import linear
from graphrt.torch.nn._layer import Adjacency, Features, Layer, Size


class _Isomorphism(Layer):
    """Applies `nn` to a node's messages plus ``1 + eps`` times its own row."""

    def __init__(
        self, nn: Callable[[Tensor], Tensor], eps: float, train_eps: bool, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.nn, self.initial_eps = nn, eps
        self.eps: Tensor = (torch.nn.Parameter if train_eps else torch.nn.Buffer)(torch.zeros(1))

    def reset_parameters(self) -> None:
        """Draw every parameter anew, those of `nn` too."""
        super().reset_parameters()
        torch.nn.init.constant_(self.eps, self.initial_eps)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(nn={self.nn})"

    def _finished(self, out: Tensor, x_dst: Tensor | None) -> Tensor:
        return self.nn(out if x_dst is None else torch.addcmul(out, x_dst, 1 + self.eps))


class GINConv(_Isomorphism):
    """The graph isomorphism layer of Xu, Hu, Leskovec and Jegelka (2019)."""

    def __init__(
        self,
        nn: Callable[[Tensor], Tensor],
        eps: float = 0.0,
        train_eps: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(nn, eps, train_eps, **kwargs)
        self.reset_parameters()

    def forward(self, x: Features, edge_index: Adjacency, size: Size = None) -> Tensor:
        """`x` is one tensor, or one for the sources and one for the destinations."""
        edges, x_src, x_dst = self._inputs(x, edge_index, size)
        if self._reduce == "sum" and isinstance(x, Tensor) and x.dtype == self.eps.dtype:
            return self.nn(propagate(edges, x, self_weight=1 + self.eps))
        return self._finished(spmm(edges, x_src, reduce=self._reduce), x_dst)


class GINEConv(_Isomorphism):
    """GIN whose message is ``relu(x[source] + edge_attr)`` (Hu et al., 2020).

    With `edge_dim`, a linear map first gives `edge_attr` the width that `nn` takes.
    """

    def __init__(
        self,
        nn: Callable[[Tensor], Tensor],
        eps: float = 0.0,
        train_eps: bool = False,
        edge_dim: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(nn, eps, train_eps, **kwargs)
        self.lin = None if edge_dim is None else linear(edge_dim, _inputs_of(nn), True)
        self.reset_parameters()

    def forward(
        self, x: Features, edge_index: Adjacency, edge_attr: Tensor | None = None, size: Size = None
    ) -> Tensor:
        """`edge_attr` has a row for each edge."""
        edges, x_src, x_dst = self._inputs(x, edge_index, size)
        given: Any = edge_attr
        rows = self._per_edge("edge_attr", given, edges)
        rows = rows if self.lin is None else self.lin(rows)
        if rows.shape[1:] != x_src.shape[1:]:
            raise ValueError(
                f"GINEConv: edge_attr must have the {x_src.size(1)} channels of x, or the layer "
                f"an edge_dim, got shape {tuple(given.shape)}"
            )
        dtype = torch.promote_types(x_src.dtype, rows.dtype)
        messages = sddmm(edges, x_src.to(dtype), rows.to(dtype), op="add", rhs_on="edge").relu_()
        return self._finished(spmm(edges, w=messages, reduce=self._reduce), x_dst)


def _inputs_of(nn: Any) -> int:
    first = nn[0] if isinstance(nn, torch.nn.Sequential) else nn
    width: int | None = getattr(first, "in_features", getattr(first, "in_channels", None))
    if width is None:
        raise ValueError("GINEConv: with edge_dim, nn must start with in_features or in_channels")
    return width
