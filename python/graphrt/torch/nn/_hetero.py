from __future__ import annotations

import functools
import warnings
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from graphrt._graph.hetero import HeteroGraph, Relation, _relation
from graphrt.torch.nn._named import ByRelation, destinations, typed_graph_in

_AGGREGATORS = "sum", "mean", "min", "max", "cat", None


class HeteroConv(nn.Module):
    """A layer for each relation, whose results are combined by destination type.

    Parameters
    ----------
    convs
        By relation. Between two types, a layer gets a pair of features, and must add no loops.
    aggr
        "sum", "mean", "min", "max", "cat", or None to stack. As in PyG, and unlike `spmm`, every
        relation counts for every node, since a layer's result has the node's own term too.
    """

    def __init__(self, convs: Mapping[Relation, nn.Module], aggr: str | None = "sum") -> None:
        super().__init__()
        if aggr not in _AGGREGATORS:
            raise ValueError(f"HeteroConv: aggr must be one of {_AGGREGATORS}, got {aggr!r}")
        for key, conv in convs.items():
            if _relation(key)[0] != key[2] and getattr(conv, "add_self_loops", False):
                raise ValueError(
                    f"HeteroConv: {key} joins two types, so its layer needs add_self_loops=False"
                )
        if unreached := {key[0] for key in convs} - {key[2] for key in convs}:
            warnings.warn(
                f"HeteroConv: no relation leads to {sorted(unreached)}, which get no result",
                stacklevel=2,
            )
        self.convs, self.aggr = ByRelation(convs), aggr

    def reset_parameters(self) -> None:
        """Draw every layer's parameters anew."""
        for _, conv in self.convs.items():
            conv.reset_parameters()

    def __repr__(self) -> str:
        return f"{type(self).__name__}(num_relations={len(self.convs)})"

    def forward(self, *args_dict: Any, **kwargs_dict: Any) -> dict[str, Tensor]:
        """Each argument is a dict by node type or by relation, and a keyword ends in ``_dict``.

        A HeteroGraph, or a Block of one, stands for a dict of edges. A relation that no argument
        has is left out.
        """
        if bad := [name for name in kwargs_dict if not name.endswith("_dict")]:
            raise ValueError(f"HeteroConv: a keyword must end in '_dict', got {bad[0]!r}")
        given = [*args_dict, *kwargs_dict.values()]
        graphs = [typed_graph_in(value) for value in given]
        hg = next((graph for graph in graphs if graph is not None), None)
        dicts = [value if g is None else g._graphs for value, g in zip(given, graphs, strict=True)]
        if others := [value for value in dicts if not hasattr(value, "keys")]:
            raise TypeError(
                f"HeteroConv: an argument must be a dict or a HeteroGraph, got "
                f"{type(others[0]).__name__}"
            )
        dicts = [self._in_full(values) for values in dicts]
        names = [None] * len(args_dict) + [name.removesuffix("_dict") for name in kwargs_dict]
        outs: dict[str, list[Tensor]] = {}
        for key, conv in self.convs.items():
            if not any(key in values for values in dicts):
                continue
            found = [
                (name, _part(values, key, hg))
                for name, values in zip(names, dicts, strict=True)
                if key in values or key[0] in values or key[2] in values
            ]
            args = [part for name, part in found if name is None]
            kwargs = {name: part for name, part in found if name is not None}
            outs.setdefault(key[2], []).append(conv(*args, **kwargs))
        return {kind: self._combined(parts) for kind, parts in outs.items()}

    def _in_full(self, values: Any) -> Any:
        """A relation's name alone stands for it, unless a node type has that name."""
        relations = self.convs.keys()
        short = [key for key in relations if key[1] in values]
        if not short:
            return values
        short = [key for key in short if not any(key[1] in other[::2] for other in relations)]
        for key in short:
            if sum(other[1] == key[1] for other in short) > 1 or key in values:
                raise ValueError(f"HeteroConv: {key[1]!r} is not the one key for {key}")
        return {**values, **{key: values[key[1]] for key in short}}

    def _combined(self, parts: list[Tensor]) -> Tensor:
        if self.aggr is None:
            return torch.stack(parts, 1)
        if len(parts) == 1:
            return parts[0]
        if self.aggr == "cat":
            return torch.cat(parts, -1)
        if self.aggr in ("sum", "mean") and all(part.shape == parts[0].shape for part in parts):
            total = functools.reduce(torch.add, parts)
            return total if self.aggr == "sum" else total / len(parts)
        stacked = torch.stack(parts)
        return (stacked.max(0) if self.aggr == "max" else stacked.min(0)).values


def _part(values: Mapping[Any, Any], key: Relation, hg: HeteroGraph | None) -> Any:
    src, _, dst = key
    if key in values:
        return values[key]
    if src == dst:
        return values[src]
    x_src, x_dst = (values[kind] if kind in values else None for kind in (src, dst))  # noqa: SIM401
    return x_src, destinations(hg, dst, x_dst)
