from __future__ import annotations

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from graphrt._array.ids import unique
from graphrt._ops._operation import GraphPart
from graphrt.torch._edges import Edges, cached_for, edges_from
from graphrt.torch._functions import gather, spmm
from graphrt.torch._library import is_tracing
from graphrt.torch._segment_mm import segment_mm
from graphrt.torch.nn._layer import Adjacency, Channels, Layer, both_ends, parameter


class _Stages(NamedTuple):
    """A message goes to the slot of its relation and destination, and from there to the latter."""

    to_slots: Edges
    offsets: Tensor  # Of each relation's slots.
    to_nodes: Edges


def _stages(edges: Edges, edge_type: Tensor, relations: int) -> _Stages:
    # Looking the types up is a range check that tracing keeps.
    firsts = torch.arange(relations + 1, device=edge_type.device) * edges.num_dst
    codes = gather(firsts[:-1], edge_type) + edges.index[1]
    slots, slot_of = (torch.unique if is_tracing() else unique)(codes, return_inverse=True)
    count = slots.size(0)
    onward = torch.stack([torch.arange(count, device=slots.device), slots % edges.num_dst])
    return _Stages(
        edges_from(torch.stack([edges.index[0], slot_of]), edges.num_src, count),
        torch.searchsorted(slots, firsts),
        edges_from(onward, count, edges.num_dst),
    )


class RGCNConv(Layer):
    """A convolution with a matrix for each relation (Schlichtkrull et al., 2018).

    It reduces each node's messages by relation first, so it multiplies no more rows than there are
    edges, however many relations there are.
    """

    _shown = ("num_relations",)

    def __init__(
        self,
        in_channels: Channels,
        out_channels: int,
        num_relations: int,
        num_bases: int | None = None,
        num_blocks: int | None = None,
        aggr: str = "mean",
        root_weight: bool = True,
        is_sorted: bool = False,
        bias: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(aggr, **kwargs)
        self.in_channels, self.out_channels, self.num_relations = (
            in_channels,
            out_channels,
            num_relations,
        )
        self.num_bases, self.num_blocks, self.is_sorted = num_bases, num_blocks, is_sorted
        in_src, in_dst = both_ends(in_channels)
        if min(in_src, in_dst) < 0:
            raise ValueError(
                f"RGCNConv: in_channels={in_channels} is not supported; give their number"
            )
        shape = [num_bases or num_relations, in_src, out_channels]
        if num_blocks is not None:
            if (
                num_bases is not None
                or num_blocks < 1
                or in_src % num_blocks
                or out_channels % num_blocks
            ):
                raise ValueError(
                    "RGCNConv: num_blocks must divide the channels, and excludes num_bases"
                )
            shape[1:] = num_blocks, in_src // num_blocks, out_channels // num_blocks
        self.weight = nn.Parameter(torch.empty(shape))
        self.comp = parameter(num_bases is not None, num_relations, shape[0])
        self.root = parameter(root_weight, in_dst, out_channels)
        self.bias = parameter(bias, out_channels)
        self.reset_parameters()

    def forward(
        self,
        x: Tensor | tuple[Tensor | None, Tensor] | None,
        edge_index: Adjacency,
        edge_type: Tensor | None = None,
    ) -> Tensor:
        """`x` may hold ids, which stand for one-hot features; None numbers the nodes."""
        given: Any = x[0] if isinstance(x, tuple) else x
        if given is None and isinstance(edge_index, GraphPart):
            given = edge_index.nodes
        elif given is None:
            given = torch.arange(both_ends(self.in_channels)[0], device=self.weight.device)
        edges, x_src, x_dst = self._inputs(
            (given, x[1]) if isinstance(x, tuple) else given, edge_index
        )
        edges, x_src = edges.with_all_sources(self._who, x_src)
        stages, matrices = self._stages(edges, edge_type), self._matrices()
        if x_src.is_floating_point():
            slots = segment_mm(
                spmm(stages.to_slots, x_src, reduce=self._reduce), matrices, stages.offsets
            )
        else:
            assert edge_type is not None  # _stages has refused that.
            row_of = gather(
                gather(torch.arange(matrices.size(1), device=x_src.device), x_src), edges.index[0]
            )
            rows = gather(matrices.flatten(0, 1), row_of.add(edge_type, alpha=matrices.size(1)))
            slots = spmm(stages.to_slots, w=rows, reduce=self._reduce)
        out: Tensor = spmm(stages.to_nodes, slots)
        if self.root is not None and x_dst is not None:
            out = out + (
                x_dst @ self.root if x_dst.is_floating_point() else gather(self.root, x_dst)
            )
        return out if self.bias is None else out + self.bias

    def _stages(self, edges: Edges, edge_type: Any) -> _Stages:
        types, relations = self._per_edge("edge_type", edge_type, edges), self.num_relations
        if is_tracing():
            return _stages(edges, types, relations)
        try:
            return cached_for(types, (edges, relations), lambda: _stages(edges, types, relations))
        except (IndexError, TypeError, ValueError) as error:
            raise type(error)(
                f"RGCNConv: edge_type must hold an id in [0, {relations}) for each edge"
            ) from error

    def _matrices(self) -> Tensor:
        if self.comp is not None:
            return torch.tensordot(self.comp, self.weight, 1)  # type: ignore[no-any-return]
        if self.num_blocks is None:
            return self.weight
        own_block = torch.eye(self.num_blocks, dtype=self.weight.dtype, device=self.weight.device)
        return (self.weight.unsqueeze(3) * own_block[:, None, :, None]).flatten(3).flatten(1, 2)
