"""Modules and parameters by node type or relation, under the names that PyG's checkpoints have."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from graphrt._graph.hetero import HeteroGraph, Relation
from graphrt._ops._operation import unwrapped
from graphrt.torch.nn._dense import leading

_RESERVED: dict[type, frozenset[str]] = {
    cls: frozenset(dir(cls)) for cls in (nn.ModuleDict, nn.ParameterDict)
}


def name_in(container: type, key: str | tuple[str, ...]) -> str:
    """A container takes neither a tuple, a dot, nor the name of one of its own attributes."""
    if isinstance(key, tuple):
        key = f"<{'___'.join(key)}>"
    return (f"<{key}>" if key in _RESERVED[container] else key).replace(".", "#")


class ByRelation(nn.ModuleDict):
    """Its keys are relations."""

    def __init__(self, modules: Mapping[Relation, nn.Module]) -> None:
        super().__init__({name_in(nn.ModuleDict, key): module for key, module in modules.items()})
        self._relations = list(modules)

    def __getitem__(self, key: Any) -> nn.Module:
        return super().__getitem__(name_in(nn.ModuleDict, key))

    def __contains__(self, key: Any) -> bool:
        return super().__contains__(name_in(nn.ModuleDict, key))

    def keys(self) -> Any:
        return list(self._relations)

    def items(self) -> Any:
        return list(zip(self._relations, self.values(), strict=True))


def typed_graph_in(given: Any) -> HeteroGraph | None:
    """A HeteroGraph, or that of a Block, a Batch or a Subgraph."""
    graph = unwrapped(given)
    return graph if isinstance(graph, HeteroGraph) else None


def destinations(hg: HeteroGraph | None, kind: str, x: Any) -> Any:
    """In a block, they are the leading rows."""
    if hg is None or not isinstance(x, Tensor) or hg._num_dst[kind] == hg._num_src[kind]:
        return x
    if x.size(0) != hg._num_src[kind]:
        raise ValueError(
            f"the block has {hg._num_src[kind]} nodes of type {kind!r}, but there are "
            f"{x.size(0)} rows"
        )
    return leading(x, hg._num_dst[kind])
