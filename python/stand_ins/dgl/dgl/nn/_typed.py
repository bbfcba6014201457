"""Layers with weights for each type."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

import graphrt as grt
import graphrt.torch as gt
from dgl import ops
from dgl._core import kernels
from dgl._core.edges import Edges, as_ids
from dgl._core.graph import DGLGraph
from dgl.base import DGLError
from dgl.utils import expand_as_pair

from ._common import glorot, one_of, plus, through, zeros_if


class TypedLinear(nn.Module):
    """A matrix for each type: free, a blend of "basis" matrices, or under "bdd" block-diagonal."""

    def __init__(
        self,
        in_size: int,
        out_size: int,
        num_types: int,
        regularizer: str | None = None,
        num_bases: int | None = None,
    ) -> None:
        super().__init__()
        self.in_size, self.out_size, self.num_types, self.num_bases = (
            in_size,
            out_size,
            num_types,
            num_bases,
        )
        self.regularizer = one_of("regularizer", regularizer, (None, "basis", "bdd"), ValueError)
        shape: tuple[int, ...] = num_types, in_size, out_size
        if regularizer is not None:
            if num_bases is None or (
                regularizer == "bdd" and (in_size % num_bases or out_size % num_bases)
            ):
                raise ValueError(
                    "a regularizer needs num_bases, and under 'bdd' that must divide both sizes"
                )
            shape = (
                (num_bases, in_size, out_size)
                if regularizer == "basis"
                else (num_types, in_size * out_size // num_bases)
            )
        self.W = nn.Parameter(torch.empty(shape))
        if regularizer == "basis":
            self.coeff = nn.Parameter(torch.empty(num_types, shape[0]))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        inputs = (
            self.in_size // (self.num_bases or 1) if self.regularizer == "bdd" else self.in_size
        )
        nn.init.uniform_(self.W, -(inputs**-0.5), inputs**-0.5)
        if self.regularizer == "basis":
            glorot(self.coeff)

    def get_weight(self) -> Tensor:
        """Give each type's matrix, or under "bdd" its blocks as one row."""
        return torch.tensordot(self.coeff, self.W, 1) if self.regularizer == "basis" else self.W

    def forward(self, x: Tensor, x_type: Tensor, sorted_by_type: bool = False) -> Any:
        if self.regularizer != "bdd" or not self.num_bases:
            return ops.gather_mm(x, self.get_weight(), idx_b=x_type)
        blocks = self.W.view(-1, self.in_size // self.num_bases, self.out_size // self.num_bases)
        kinds = x_type.long().unsqueeze(1) * self.num_bases + torch.arange(
            self.num_bases, device=x.device
        )
        return ops.gather_mm(x.reshape(-1, blocks.size(1)), blocks, idx_b=kinds.flatten()).view(
            len(x), self.out_size
        )


class RelGraphConv(nn.Module):
    """Schlichtkrull and others, 2018."""

    def __init__(
        self,
        in_feat: int,
        out_feat: int,
        num_rels: int,
        regularizer: str | None = None,
        num_bases: int | None = None,
        bias: bool = True,
        activation: Any = None,
        self_loop: bool = True,
        dropout: float = 0.0,
        layer_norm: bool = False,
    ) -> None:
        super().__init__()
        self.linear_r = TypedLinear(
            in_feat, out_feat, num_rels, regularizer, num_rels if num_bases is None else num_bases
        )
        self.bias, self.activation, self.self_loop, self.layer_norm = (
            bias,
            activation,
            self_loop,
            layer_norm,
        )
        self.h_bias = zeros_if(bias, out_feat)
        self.layer_norm_weight = nn.LayerNorm(out_feat) if layer_norm else None
        if self_loop:
            self.loop_weight = nn.Parameter(torch.empty(in_feat, out_feat))
            glorot(self.loop_weight)
        self.dropout = nn.Dropout(dropout)

    def forward(
        self,
        g: DGLGraph,
        feat: Tensor,
        etypes: Tensor,
        norm: Tensor | None = None,
        *,
        presorted: bool = False,
    ) -> Tensor:
        edges, count = g._of(None), self.linear_r.num_types
        # Rows are summed by relation and destination, so that no edge needs a product.
        pairs, places = grt.unique(
            as_ids("etypes", etypes, count) * edges.num_dst + edges.ends[1], return_inverse=True
        )
        sums = kernels.spmm(
            Edges(edges.ends[0], places, edges.num_src, len(pairs)), "mul", "sum", feat, norm
        )
        out = gt.scatter(
            self.linear_r(sums, pairs // max(edges.num_dst, 1), True),
            pairs % max(edges.num_dst, 1),
            edges.num_dst,
        )
        out = plus(through(out, self.layer_norm_weight), self.h_bias)
        return through(
            out + feat[: edges.num_dst] @ self.loop_weight if self.self_loop else out,
            self.activation,
            self.dropout,
        )


class GatedGraphConv(nn.Module):
    """Li and others, 2016."""

    def __init__(
        self, in_feats: int, out_feats: int, n_steps: int, n_etypes: int, bias: bool = True
    ) -> None:
        super().__init__()
        if out_feats < in_feats:
            raise DGLError(f"out_feats must be at least in_feats, got {out_feats} and {in_feats}")
        self._in_feats, self._out_feats, self._n_steps, self._n_etypes = (
            in_feats,
            out_feats,
            n_steps,
            n_etypes,
        )
        self.linears: Any = nn.ModuleList(nn.Linear(out_feats, out_feats) for _ in range(n_etypes))
        self.gru = nn.GRUCell(out_feats, out_feats, bias)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        self.gru.reset_parameters()
        for linear in self.linears:
            glorot(linear.weight, normal=True)
            nn.init.zeros_(linear.bias)

    def forward(self, graph: DGLGraph, feat: Tensor, etypes: Tensor | None = None) -> Tensor:
        edges, h = graph._of(None), functional.pad(feat, (0, self._out_feats - feat.size(1)))
        if self._n_etypes > 1:  # Each source has a row for each type.
            rows = as_ids("etypes", etypes, self._n_etypes) * edges.num_src + edges.ends[0]
            edges = Edges(rows, edges.ends[1], self._n_etypes * edges.num_src, edges.num_dst)
        for _ in range(self._n_steps):
            h = self.gru(
                kernels.spmm(
                    edges, "mul", "sum", torch.cat([linear(h) for linear in self.linears]), None
                ),
                h,
            )
        return h


class HGTConv(nn.Module):
    """Hu and others, 2020, on a graph whose types are tensors."""

    def __init__(
        self,
        in_size: int,
        head_size: int,
        num_heads: int,
        num_ntypes: int,
        num_etypes: int,
        dropout: float = 0.2,
        use_norm: bool = False,
    ) -> None:
        super().__init__()
        self.in_size, self.head_size, self.num_heads, width = (
            in_size,
            head_size,
            num_heads,
            head_size * num_heads,
        )
        self.linear_k, self.linear_q, self.linear_v = (
            TypedLinear(in_size, width, num_ntypes) for _ in range(3)
        )
        self.linear_a = TypedLinear(width, width, num_ntypes)
        self.relation_pri = nn.ParameterList(
            nn.Parameter(torch.ones(num_etypes)) for _ in range(num_heads)
        )
        self.relation_att, self.relation_msg = (
            nn.ModuleList(TypedLinear(head_size, head_size, num_etypes) for _ in range(num_heads))
            for _ in range(2)
        )
        self.skip, self.drop = nn.Parameter(torch.ones(num_ntypes)), nn.Dropout(dropout)
        self.norm = nn.LayerNorm(width) if use_norm else None
        self.residual_w = nn.Parameter(torch.empty(in_size, width)) if in_size != width else None
        if self.residual_w is not None:
            glorot(self.residual_w, gain=1)

    def forward(
        self, g: DGLGraph, x: Tensor, ntype: Tensor, etype: Tensor, *, presorted: bool = False
    ) -> Tensor:
        edges, ntype, etype = g._of(None), ntype.long(), etype.long()
        own, kinds = x[: edges.num_dst], ntype[: edges.num_dst]

        def on_edges(linear: TypedLinear, by_head: nn.ModuleList) -> Tensor:
            rows = gt.gather(linear(x, ntype), edges.ends[0]).chunk(self.num_heads, 1)
            return torch.stack(
                [head(part, etype) for head, part in zip(by_head, rows, strict=True)], 1
            )

        queries = self.linear_q(own, kinds).unflatten(1, (self.num_heads, self.head_size))
        scores = kernels.sddmm(
            edges, "dot", "ev", on_edges(self.linear_k, self.relation_att), queries
        )
        priors = torch.stack(list(self.relation_pri), 1)[etype].unsqueeze(2) / math.sqrt(
            self.head_size
        )
        messages = on_edges(self.linear_v, self.relation_msg) * kernels.edge_softmax(
            edges, scores * priors
        )
        out = self.drop(
            self.linear_a(kernels.spmm(edges, "mul", "sum", None, messages).flatten(1), kinds)
        )
        kept = own if self.residual_w is None else own @ self.residual_w
        return through(kept.lerp(out, self.skip[kinds].sigmoid().unsqueeze(1)), self.norm)


class HeteroGraphConv(nn.Module):
    """Runs a layer on each relation, and combines the results by node type."""

    def __init__(self, mods: Mapping[Any, Any], aggregate: Any = "sum") -> None:
        super().__init__()
        self.mod_dict, self.mods = (
            mods,
            nn.ModuleDict({str(key): layer for key, layer in mods.items()}),
        )
        self.aggregate = (
            aggregate
            if callable(aggregate)
            else one_of("aggregate", aggregate, ("sum", "mean", "max", "min", "stack"))
        )
        for layer in mods.values():
            if hasattr(layer, "set_allow_zero_in_degree"):
                layer.set_allow_zero_in_degree(True)

    def forward(
        self, g: DGLGraph, inputs: Any, mod_args: Any = None, mod_kwargs: Any = None
    ) -> dict[str, Any]:
        sources, targets = expand_as_pair(inputs, g)
        found: dict[str, list[Tensor]] = {name: [] for name in g.dsttypes}
        for key in g._relations:
            src, name, dst = key
            if src in sources and dst in targets:
                layer = self.mods[str(key) if str(key) in self.mods else name]
                args, kwargs = (mod_args or {}).get(name, ()), (mod_kwargs or {}).get(name, {})
                found[dst].append(layer(g[key], (sources[src], targets[dst]), *args, **kwargs))
        combine = (
            self.aggregate
            if callable(self.aggregate)
            else lambda parts, _: kernels.combined(parts, self.aggregate)
        )
        return {name: combine(parts, name) for name, parts in found.items() if parts}
