from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from graphrt._graph import Graph
from graphrt._graph.hetero import HeteroGraph, Relation, UnknownTypeError, _relation
from graphrt.torch._edges import Edges, edges_of
from graphrt.torch._functions import dot_attention
from graphrt.torch._library import is_tracing
from graphrt.torch.nn._dense import linear
from graphrt.torch.nn._layer import Layer
from graphrt.torch.nn._named import destinations, name_in, typed_graph_in


class _LinearByType(nn.Module):
    def __init__(self, inputs: Mapping[str, int], outputs: int) -> None:
        super().__init__()
        self.lins = nn.ModuleDict({kind: linear(n, outputs, True) for kind, n in inputs.items()})
        self.reset_parameters()

    def reset_parameters(self) -> None:
        lin: Any
        for lin in self.lins.values():
            lin.reset_parameters()


class _Matrices(nn.Module):
    """One for each head and relation, with the heads outermost."""

    def __init__(self, heads: int, relations: int, width: int) -> None:
        super().__init__()
        self.heads = heads
        self.weight = nn.Parameter(torch.zeros(heads * relations, width, width))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        bound = self.weight.size(1) ** -0.5
        nn.init.uniform_(self.weight, -bound, bound)

    def of(self, relation: int) -> Tensor:
        return self.weight.view(self.heads, -1, *self.weight.shape[1:])[:, relation]


class HGTConv(Layer):
    """The heterogeneous graph transformer (Hu, Dong, Wang and Sun, 2020).

    Parameters
    ----------
    in_channels
        One for all node types, or a dict. -1 takes it from the first call.
    metadata
        ``(node types, relations)``, or a HeteroGraph that has them.
    """

    _shown = ("heads",)

    def __init__(
        self,
        in_channels: int | Mapping[str, int],
        out_channels: int,
        metadata: tuple[Sequence[str], Sequence[Relation]] | HeteroGraph,
        heads: int = 1,
        **kwargs: Any,
    ) -> None:
        super().__init__("add", **kwargs)
        if heads < 1 or out_channels % heads:
            raise ValueError(
                f"HGTConv: heads must divide out_channels, got {heads} and {out_channels}"
            )
        if self._is_reversed():
            raise ValueError("HGTConv: flow='target_to_source' is not supported")
        if isinstance(metadata, HeteroGraph):
            metadata = metadata.node_types, metadata.edge_types
        self.node_types = list(metadata[0])
        self.edge_types = [_relation(tuple(key)) for key in metadata[1]]
        if not isinstance(in_channels, Mapping):
            in_channels = dict.fromkeys(self.node_types, in_channels)
        self.in_channels, self.out_channels, self.heads = dict(in_channels), out_channels, heads
        self.kqv_lin = _LinearByType(in_channels, 3 * out_channels)
        self.out_lin = _LinearByType(dict.fromkeys(self.node_types, out_channels), out_channels)
        self.k_rel = _Matrices(heads, len(self.edge_types), out_channels // heads)
        self.v_rel = _Matrices(heads, len(self.edge_types), out_channels // heads)
        self.skip = nn.ParameterDict({_name(kind): torch.ones(1) for kind in self.node_types})
        self.p_rel = nn.ParameterDict(
            [(_name("__".join(key)), torch.ones(1, heads)) for key in self.edge_types]
        )
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw every parameter anew."""
        super().reset_parameters()
        for parameter in (*self.skip.values(), *self.p_rel.values()):
            nn.init.ones_(parameter)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(-1, {self.out_channels}, heads={self.heads})"

    def forward(self, x_dict: Mapping[str, Tensor], edge_index_dict: Any) -> dict[str, Tensor]:
        """`edge_index_dict` is a HeteroGraph, a Block, or an edge_index or a Graph by relation.

        A node's attention is one softmax over all its relations.
        """
        hg = typed_graph_in(edge_index_dict)
        given = edge_index_dict if hg is None else hg._graphs
        self._check_types(x_dict, given)
        shape = 3, self.heads, self.out_channels // self.heads
        kqv = {
            kind: self.kqv_lin.lins[kind](x).unflatten(1, shape)
            for kind, x in x_dict.items()
            if kind in self.kqv_lin.lins
        }
        outs = {}
        for kind in kqv:
            if not any(key[2] == kind for key in self.edge_types):
                continue
            own = destinations(hg, kind, x_dict[kind])
            q = out = kqv[kind][: own.size(0), 1]
            if keys := [key for key in given if key[2] == kind]:
                k, v = zip(*(self._messages(key, kqv[key[0]]) for key in keys), strict=True)
                edges = self._joined(hg, given, keys, [rows.size(0) for rows in k], q.size(0))
                out = dot_attention(edges, q, torch.cat(k), torch.cat(v))
            out = self.out_lin.lins[kind](
                functional.gelu(out if keys else torch.zeros_like(q)).flatten(1)
            )
            if own.size(1) == self.out_channels:
                gate = self.skip[_name(kind)].sigmoid()
                out = gate * out + (1 - gate) * own
            outs[kind] = out
        return outs

    def _check_types(self, x_dict: Mapping[str, Tensor], given: Any) -> None:
        if not isinstance(given, Mapping):
            raise TypeError(
                f"HGTConv: the edges must be a dict or a HeteroGraph, got {type(given).__name__}"
            )
        for key in given:
            if key not in self.edge_types:
                raise UnknownTypeError(f"HGTConv: the relation {key!r} is not in its metadata")
            for kind in key[::2]:
                if kind not in x_dict or kind not in self.kqv_lin.lins:
                    raise UnknownTypeError(
                        f"HGTConv: there are no features for {kind!r}, an end of {key}"
                    )

    def _messages(self, key: Relation, kqv: Tensor) -> tuple[Tensor, Tensor]:
        """The keys and values of a relation's sources. Its priority goes into the keys' matrix."""
        relation, priority = self.edge_types.index(key), self.p_rel[_name("__".join(key))]
        for_keys = self.k_rel.of(relation) * priority.view(-1, 1, 1)
        return (
            torch.einsum("nhi,hio->nho", kqv[:, 0], for_keys),
            torch.einsum("nhi,hio->nho", kqv[:, 2], self.v_rel.of(relation)),
        )

    def _joined(
        self,
        hg: HeteroGraph | None,
        given: Any,
        keys: list[Relation],
        counts: list[int],
        num_dst: int,
    ) -> Edges:
        """The edges of some relations, whose sources are numbered one relation after another."""
        parts = [
            self._edges(given[key], n, num_dst, None) for key, n in zip(keys, counts, strict=True)
        ]
        for key, count, edges in zip(keys, counts, parts, strict=True):
            if (edges.num_src, edges.num_dst) != (count, num_dst):
                raise ValueError(
                    f"HGTConv: {key} joins {edges.num_src} nodes to {edges.num_dst}, but their "
                    f"features have {count} and {num_dst} rows"
                )
        if len(parts) == 1:
            return parts[0]

        def index() -> Tensor:
            shifted = [
                torch.stack([edges.index[0] + sum(counts[:i]), edges.index[1]]).long()
                for i, edges in enumerate(parts)
            ]
            return torch.cat(shifted, 1)

        if hg is None or is_tracing():
            return self._edges(index(), sum(counts), num_dst, None)
        sizes = sum(counts), int(num_dst)
        return edges_of(
            "HGTConv", hg._kept(("joined", *keys), lambda: Graph.from_edge_index(index(), sizes))
        )


def _name(key: str) -> str:
    return name_in(nn.ParameterDict, key)
