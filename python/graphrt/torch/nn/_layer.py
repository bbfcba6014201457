"""What the layers share."""

from __future__ import annotations

from typing import Any, TypeAlias

import torch
from torch import Tensor, nn

from graphrt._array.types import Reducer
from graphrt._graph import Graph
from graphrt._graph.combine import Batch
from graphrt._graph.geometry import Neighbors
from graphrt._graph.sampling import Block, Subgraph
from graphrt._ops._operation import GraphPart
from graphrt.torch._edge_index import checked_index
from graphrt.torch._edges import Edges, edges_from, edges_of
from graphrt.torch.nn._dense import glorot, leading

Adjacency: TypeAlias = Tensor | Graph | Block | Batch | Neighbors | Subgraph | GraphPart
Features: TypeAlias = Tensor | tuple[Tensor, Tensor | None]
Channels: TypeAlias = int | tuple[int, int]
Size: TypeAlias = tuple[int | None, int | None] | None

REDUCERS: dict[str, Reducer] = {
    "add": "sum",
    "sum": "sum",
    "mean": "mean",
    "max": "max",
    "min": "min",
}

# The other options of PyG's MessagePassing, with the values that ask for nothing.
_DEFAULTS: dict[str, tuple[object, ...]] = {
    "node_dim": (0, -2),
    "decomposed_layers": (1,),
    "aggr_kwargs": (None, {}),
}


def parameter(wanted: bool, *shape: int) -> nn.Parameter | None:
    return nn.Parameter(torch.zeros(shape)) if wanted else None


def both_ends(channels: Channels) -> tuple[int, int]:
    return (channels, channels) if isinstance(channels, int) else channels


class Layer(nn.Module):
    """Checks the options that PyG's layers have in common, and a call's graph and features."""

    #: As in PyG, "target_to_source" sends each message against its edge. It may be set at any time.
    flow = "source_to_target"

    #: The attributes that `repr` shows after the channels.
    _shown: tuple[str, ...] = ()

    def __init__(
        self, aggr: object = "add", *, flow: str = "source_to_target", **options: object
    ) -> None:
        super().__init__()
        self._who = who = type(self).__name__
        self.flow = flow
        self._is_reversed()
        if not isinstance(aggr, str) or aggr not in REDUCERS:
            raise ValueError(
                f"{who}: aggr={aggr!r} is not supported; it must be one of {', '.join(REDUCERS)}"
            )
        for name, value in options.items():
            if name not in _DEFAULTS:
                raise TypeError(f"{who}: there is no option {name!r}")
            if value not in _DEFAULTS[name]:
                raise ValueError(f"{who}: {name}={value!r} is not supported")
        self.aggr: Any = aggr
        self._reduce = REDUCERS[aggr]

    def reset_parameters(self) -> None:
        """Draw every parameter anew. The same seed gives the same ones as in PyG."""
        for child in self._modules.values():  # One that has two names is drawn twice.
            if child is not None:
                _reset(child)
        for weight in self.parameters(recurse=False):
            nn.init.zeros_(weight) if weight.ndim < 2 else glorot(weight)

    def __repr__(self) -> str:
        options = "".join(f", {name}={getattr(self, name)}" for name in self._shown)
        return f"{type(self).__name__}({self.in_channels}, {self.out_channels}{options})"

    def _is_reversed(self) -> bool:
        if self.flow not in ("source_to_target", "target_to_source"):
            raise ValueError(
                f"{self._who}: flow must be 'source_to_target' or 'target_to_source', "
                f"got {self.flow!r}"
            )
        return self.flow == "target_to_source"

    def _inputs(
        self, x: Features, edge_index: Adjacency, size: Size = None
    ) -> tuple[Edges, Tensor, Any]:
        """The edges as messages take them, and their ends' features. The last may be None."""
        if isinstance(edge_index, GraphPart):
            inputs: tuple[Edges, Tensor, Any] = edge_index._torch_edges.together(
                self._who, lambda: self._checked(x, edge_index, size), x
            )
            return inputs
        return self._checked(x, edge_index, size)

    def _checked(self, x: Features, edge_index: Adjacency, size: Size) -> tuple[Edges, Tensor, Any]:
        x_src, x_dst = x if isinstance(x, (tuple, list)) else (x, x)
        if not isinstance(x_src, Tensor):
            raise TypeError(
                f"{self._who}: x must be a tensor or a pair of them, got {type(x_src).__name__}"
            )
        if x_src.ndim != 2 and x_src.is_floating_point():
            raise ValueError(
                f"{self._who}: x must have shape (nodes, channels), got {tuple(x_src.shape)}"
            )
        edges = self._edges(
            edge_index, x_src.size(0), (x_src if x_dst is None else x_dst).size(0), size
        )
        counts = edges.num_src, edges.num_dst
        if size is not None and any(
            a is not None and a != b for a, b in zip(size, counts, strict=True)
        ):
            raise ValueError(f"{self._who}: size must be that of the graph, {counts}, got {size}")
        if isinstance(x, Tensor) and edges.two_sets:
            raise ValueError(
                f"{self._who}: for a bipartite graph, x must be a pair: (sources, destinations)"
            )
        if self._is_reversed():
            if not isinstance(x, Tensor) or edges.num_src != edges.num_dst:
                raise ValueError(
                    f"{self._who}: flow='target_to_source' needs one set of nodes; "
                    "for two, reverse the graph"
                )
            edges = edges.flipped
        if isinstance(x, Tensor) and edges.num_dst < edges.num_src:
            x_dst = leading(x, edges.num_dst)
        for rows, count, end in (
            (x_src, edges.num_src, "sources"),
            (x_dst, edges.num_dst, "destinations"),
        ):
            if rows is not None and rows.size(0) != count:
                raise ValueError(
                    f"{self._who}: x must have a row for each of {count} {end}, got {rows.size(0)}"
                )
        return edges, x_src, x_dst

    def _edges(self, edge_index: Adjacency, num_src: int, num_dst: int, size: Size) -> Edges:
        if isinstance(edge_index, (Graph, Block, Batch, Neighbors, Subgraph, GraphPart)):
            return edges_of(self._who, edge_index)
        if not isinstance(edge_index, Tensor):
            raise TypeError(
                f"{self._who}: edge_index must be a dense tensor, a Graph or a Block, got "
                f"{type(edge_index).__name__}"
            )
        if size is not None:
            num_src, num_dst = (
                num_src if size[0] is None else size[0],
                num_dst if size[1] is None else size[1],
            )
        return edges_from(checked_index(self._who, edge_index), num_src, num_dst)

    def _index_as_given(self, edges: Edges) -> Tensor:
        return edges.index.flip(0) if self._is_reversed() else edges.index.clone()

    def _per_edge(self, name: str, values: Tensor, edges: Edges) -> Tensor:
        return edges.together(self._who, lambda: self._checked_rows(name, values, edges))

    def _checked_rows(self, name: str, values: Tensor, edges: Edges) -> Tensor:
        if not isinstance(values, Tensor):
            raise TypeError(f"{self._who}: {name} must be a tensor, got {type(values).__name__}")
        if values.ndim == 0 or values.size(0) != edges.num_edges:
            raise ValueError(
                f"{self._who}: {name} must have a row for each of {edges.num_edges} edges, got "
                f"shape {tuple(values.shape)}"
            )
        return values


def _reset(module: Any) -> None:
    if hasattr(module, "reset_parameters"):
        module.reset_parameters()
    else:
        for child in module.children():
            _reset(child)
