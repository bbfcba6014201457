from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor

from graphrt._graph.sampling import Block
from graphrt.torch._edges import Edges
from graphrt.torch._functions import propagate, sddmm, spmm
from graphrt.torch._library import is_tracing
from graphrt.torch.nn._dense import affine, is_plain, linear
from graphrt.torch.nn._layer import Adjacency, Layer, parameter

#: A graph, the weights of its edges, and perhaps those of loops that it leaves out.
_Normalized: TypeAlias = tuple[Edges, *tuple[Tensor, ...]]


class GCNConv(Layer):
    """The graph convolution of Kipf and Welling (2017). It needs the whole graph's degrees.

    As in PyG, `improved` counts only when there is an `edge_weight`, and `cached` reuses the first
    call's graph and weights. Without it, a graph's weights are still worked out only once if
    there is no `edge_weight`.
    """

    _cached_flow = "source_to_target"

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        improved: bool = False,
        cached: bool = False,
        add_self_loops: bool | None = None,
        normalize: bool = True,
        bias: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if add_self_loops and not normalize:
            raise ValueError("GCNConv: add_self_loops=True needs normalize=True")
        self.in_channels, self.out_channels = in_channels, out_channels
        self.improved, self.cached, self.normalize = improved, cached, normalize
        self.add_self_loops = normalize if add_self_loops is None else add_self_loops
        self.bias = parameter(bias, out_channels)
        self.lin = linear(in_channels, out_channels, False, use_glorot=True)
        self._cache: _Normalized | None = None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw every parameter anew, and forget the cached graph."""
        super().reset_parameters()
        self._cache = None

    def forward(
        self, x: Tensor, edge_index: Adjacency, edge_weight: Tensor | None = None
    ) -> Tensor:
        """`edge_weight` has one number for each edge."""
        edges = self._inputs(x, edge_index)[0]
        if (
            not isinstance(x, Tensor)
            or isinstance(edge_index, Block)
            or edges.num_src != edges.num_dst
        ):
            raise ValueError(
                "GCNConv: a block or a bipartite graph is not supported; SAGEConv takes one"
            )
        if edge_weight is not None:
            edge_weight = self._per_edge("edge_weight", edge_weight, edges).view(edges.num_edges)
        if self.normalize and self._cache and self._cache[0].num_src != edges.num_src:
            raise ValueError(
                f"GCNConv: with cached=True it keeps its first graph, which has "
                f"{self._cache[0].num_src} nodes, and this one has {edges.num_src}: "
                "use cached=False"
            )
        weights: Sequence[Tensor | None] = [edge_weight]
        if self.normalize:
            edges, *weights = kept = self._cache or self._normalized(edges, edge_weight, x)
            if self._cache and self._cached_flow != self.flow:
                edges = edges.flipped
            elif self.cached and not (is_tracing() or torch.is_inference_mode_enabled()):
                self._cache, self._cached_flow = kept, self.flow

        def aggregate(h: Tensor, bias: Tensor | None) -> Tensor:
            w, *of_loops = (None if w is None else w.to(h.dtype) for w in weights)
            if self._reduce == "sum":
                bias = None if bias is None else bias.to(h.dtype)
                out: Tensor = propagate(
                    edges, h, w, self_weight=next(iter(of_loops), None), bias=bias
                )
                return out
            reduced: Tensor = spmm(edges, h, w, reduce=self._reduce)
            return reduced if bias is None else reduced.add_(bias)

        # A sum commutes with the linear map, so the narrower rows travel. On a tie it is `x`, which
        # in a first layer needs no gradient.
        commutes = (
            self._reduce in ("sum", "mean") and is_plain(self.lin) and x.layout == torch.strided
        )
        if commutes and x.size(1) <= self.out_channels:
            return affine(aggregate(x, None), self.lin.weight, self.bias)
        return aggregate(self.lin(x), self.bias)

    def _normalized(self, edges: Edges, w: Tensor | None, x: Tensor) -> _Normalized:
        dtype = torch.promote_types(x.dtype, torch.float32)
        if w is None and self.add_self_loops and self._reduce == "sum":
            return edges, *edges.derived(("gcn loops", dtype), lambda: _with_loops(edges, dtype))
        if w is None:  # Every layer then has the same weights.
            own = edges.looped if self.add_self_loops else edges
            return own, own.derived(("gcn", dtype), lambda: _scaled(own, None, dtype, x.device))
        if self.add_self_loops:
            w = torch.cat([w, w.new_full((1,), 1 + self.improved)]).index_select(
                0, edges.looped_ids
            )
            edges = edges.looped
        return edges, _scaled(edges, w, dtype, x.device)


def _with_loops(edges: Edges, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """The weights of the edges, with 0 for a loop; and that of each node's own row."""
    counted = torch.ne(*edges.index.unbind()).to(dtype)
    of_loops = spmm(edges, w=counted).add_(1).reciprocal_()
    scale = of_loops.sqrt()
    return counted.mul_(sddmm(edges, scale, scale, op="mul")), of_loops


def _scaled(edges: Edges, w: Tensor | None, dtype: torch.dtype, device: torch.device) -> Tensor:
    """Each edge's weight over the root of the product of its ends' degrees."""
    ones = torch.ones(1, dtype=dtype, device=device).expand(edges.num_edges)
    degrees = spmm(edges, w=ones if w is None else w.to(dtype))
    scale = degrees.masked_fill(degrees == 0, torch.inf).rsqrt()
    both: Tensor = sddmm(edges, scale, scale, op="mul")
    return both if w is None else both * w
