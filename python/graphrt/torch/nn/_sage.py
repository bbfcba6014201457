from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from torch import Tensor
from torch.nn import functional

from graphrt.torch._functions import spmm
from graphrt.torch.nn._aggregate import aggregated, aggregators
from graphrt.torch.nn._dense import affine, is_plain, linear
from graphrt.torch.nn._layer import Adjacency, Channels, Features, Layer, Size, both_ends


class SAGEConv(Layer):
    """GraphSAGE (Hamilton, Ying and Leskovec, 2017).

    `aggr` may also be "var" or "std", or a list, whose results are joined along the channels.
    """

    _shown = ("aggr",)
    _several: tuple[str, ...] = ()

    def __init__(
        self,
        in_channels: Channels,
        out_channels: int,
        aggr: str | Sequence[str] = "mean",
        normalize: bool = False,
        root_weight: bool = True,
        project: bool = False,
        bias: bool = True,
        **kwargs: Any,
    ) -> None:
        several = aggregators("SAGEConv", aggr)
        super().__init__("sum" if several else aggr, **kwargs)
        self.aggr, self._several = aggr, several
        self.in_channels, self.out_channels = in_channels, out_channels
        self.normalize, self.root_weight, self.project = normalize, root_weight, project
        in_src, in_dst = both_ends(in_channels)
        if project and in_src < 0:
            raise ValueError("SAGEConv: project=True needs to know in_channels")
        self.lin = linear(in_src, in_src, True) if project else None
        self.lin_l = linear(in_src * max(len(several), 1), out_channels, bias)
        self.lin_r = linear(in_dst, out_channels, False) if root_weight else None
        self.reset_parameters()

    def forward(self, x: Features, edge_index: Adjacency, size: Size = None) -> Tensor:
        """`x` is one tensor, or one for the sources and one for the destinations."""
        edges, x_src, x_dst = self._inputs(x, edge_index, size)
        if self.project and self.lin is not None:  # An accelerated layer may have no `lin`.
            x_src = self.lin(x_src).relu()
        # A sum commutes with a plain linear map, so on a whole graph the narrower rows travel.
        narrows = is_plain(self.lin_l) and self.out_channels < x_src.size(1)
        if self._several:
            out: Tensor = self.lin_l(aggregated(edges, x_src, self._several))
        elif narrows and self._reduce in ("sum", "mean") and edges.num_src == edges.num_dst:
            out = spmm(edges, affine(x_src, self.lin_l.weight), reduce=self._reduce)
            out = out if self.lin_l.bias is None else out.add_(self.lin_l.bias)
        else:
            out = self.lin_l(spmm(edges, x_src, reduce=self._reduce))
        if self.root_weight and self.lin_r is not None and x_dst is not None:
            root = self.lin_r(x_dst)
            out = root.add_(out) if is_plain(self.lin_r) and root.dtype == out.dtype else out + root
        return functional.normalize(out, dim=-1) if self.normalize else out
