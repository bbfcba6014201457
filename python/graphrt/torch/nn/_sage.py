from __future__ import annotations

from typing import Any

from torch import Tensor
from torch.nn import functional

from graphrt.torch._functions import spmm
from graphrt.torch.nn._dense import affine, is_plain, linear
from graphrt.torch.nn._layer import Adjacency, Channels, Features, Layer, Size, both_ends


class SAGEConv(Layer):
    """GraphSAGE (Hamilton, Ying and Leskovec, 2017)."""

    _shown = ("aggr",)

    def __init__(
        self,
        in_channels: Channels,
        out_channels: int,
        aggr: str = "mean",
        normalize: bool = False,
        root_weight: bool = True,
        project: bool = False,
        bias: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(aggr, **kwargs)
        self.in_channels, self.out_channels = in_channels, out_channels
        self.normalize, self.root_weight, self.project = normalize, root_weight, project
        in_src, in_dst = both_ends(in_channels)
        if project and in_src < 0:
            raise ValueError("SAGEConv: project=True needs to know in_channels")
        self.lin = linear(in_src, in_src, True) if project else None
        self.lin_l = linear(in_src, out_channels, bias)
        self.lin_r = linear(in_dst, out_channels, False) if root_weight else None
        self.reset_parameters()

    def forward(self, x: Features, edge_index: Adjacency, size: Size = None) -> Tensor:
        """`x` is one tensor, or one for the sources and one for the destinations."""
        edges, x_src, x_dst = self._inputs(x, edge_index, size)
        if self.lin is not None:
            x_src = self.lin(x_src).relu()
        # A sum commutes with a plain linear map, so on a whole graph the narrower rows travel.
        narrows = is_plain(self.lin_l) and self.out_channels < x_src.size(1)
        if narrows and self._reduce in ("sum", "mean") and edges.num_src == edges.num_dst:
            out: Tensor = spmm(edges, affine(x_src, self.lin_l.weight), reduce=self._reduce)
            out = out if self.lin_l.bias is None else out.add_(self.lin_l.bias)
        else:
            out = self.lin_l(spmm(edges, x_src, reduce=self._reduce))
        if self.lin_r is not None and x_dst is not None:
            root = self.lin_r(x_dst)
            out = root.add_(out) if is_plain(self.lin_r) and root.dtype == out.dtype else out + root
        return functional.normalize(out, dim=-1) if self.normalize else out
