"""PartitionedGraph."""

from __future__ import annotations

import os
from typing import Any

import torch
from torch import Tensor
from torch import distributed as dist
from torch.utils.dlpack import from_dlpack as to_tensor

from graphrt._ops._operation import GraphPart
from graphrt.distributed._boundary import Boundary
from graphrt.distributed._edges import PartEdges
from graphrt.distributed._ranks import Ranks
from graphrt.io import GraphData, _format
from graphrt.io._files import Path, as_path
from graphrt.io._parts import EDGE_IDS, NODES, OWNERS, part_path
from graphrt.torch._edges import edges_of

_WHO = "PartitionedGraph"


class PartitionedGraph(GraphPart):
    """One rank's part of a graph: some nodes, and the edges into them. Opening it is collective.

    It stands for the graph in graphrt.torch's functions and layers. Their node arrays then have a
    row for each of `nodes`, and their edge arrays one for each of `edge_ids`.

    Parameters
    ----------
    folder
        What `partition` wrote. Rank i reads part i, and no other file.
    group
        By default, every rank.
    device
        By default the CPU, or if the group has no backend for it, the current GPU.

    Attributes
    ----------
    nodes, edge_ids
        Rising ids in the whole graph.
    node_data, edge_data
        Their features, as tensors. On the CPU they are mapped from the file.
    node_ids
        What the original file called each of `nodes`, or None.
    total_nodes
        How many nodes all the ranks have.
    """

    def __init__(
        self,
        folder: Path,
        *,
        group: dist.ProcessGroup | None = None,
        device: torch.device | str | None = None,
    ) -> None:
        self._ranks = ranks = Ranks(_WHO, group, device)
        nodes, incoming, stamp = ranks.together(lambda: self._open(folder))
        if len(set(ranks.everyones(stamp))) > 1:
            raise ValueError(f"{_WHO}: the parts come from different runs of partition")
        outgoing = ranks.swap(incoming)
        wanted = ranks.start(nodes[len(self.nodes) :], incoming, outgoing).wait()
        boundary = Boundary(
            ranks, ranks.together(lambda: self._rows_of(wanted)), outgoing, incoming
        )
        self._torch_edges = PartEdges(edges_of(_WHO, self._graph), boundary, nodes)
        ranks.bytes_sent = 0

    @property
    def bytes_sent(self) -> int:
        """How many bytes of rows and gradients this rank has sent to others."""
        return self._ranks.bytes_sent

    def __repr__(self) -> str:
        sizes = f"{len(self.nodes)} of {self.total_nodes} nodes, {len(self.edge_ids)} edges"
        return f"{_WHO}(part {self._ranks.rank} of {self._ranks.size}, {sizes})"

    def _open(self, folder: Path) -> tuple[Tensor, list[int], Any]:
        """The ids of the sources, how many are each other rank's, and the partition's name."""
        ranks = self._ranks
        d, metadata = _read_part(as_path(_WHO, folder), ranks.rank, ranks.size)
        self._graph = d.graph.to(ranks.device)
        self.node_data, self.edge_data = (
            {name: to_tensor(x).to(ranks.device) for name, x in arrays.items()}
            for arrays in (d.node_data, d.edge_data)
        )
        own, nodes, owners = (
            d.graph.num_dst,
            self.node_data.pop(NODES).clone(),
            self.node_data.pop(OWNERS),
        )
        self.nodes, self.edge_ids = nodes[:own].clone(), self.edge_data.pop(EDGE_IDS)
        self.node_ids = None if d.node_ids is None else d.node_ids[:own]
        self.total_nodes = _format.number(metadata, "total_nodes")
        incoming = [
            0 if rank == ranks.rank else int((owners[own:] == rank).sum())
            for rank in range(ranks.size)
        ]
        in_order = (owners[own:].diff() >= 0).all() and (self.nodes.diff() > 0).all()
        if own + sum(incoming) != d.graph.num_src or len(nodes) != len(owners) or not in_order:
            raise ValueError(f"{_WHO}: part {ranks.rank} is corrupt: its nodes are out of order")
        return nodes, incoming, metadata.get("partition")

    def _rows_of(self, wanted: Tensor) -> Tensor:
        if not torch.isin(wanted, self.nodes).all():
            raise ValueError(
                f"{_WHO}: a part is corrupt: part {self._ranks.rank} lacks a node that another "
                "needs from it"
            )
        return torch.searchsorted(self.nodes, wanted)


def _read_part(folder: str, rank: int, size: int) -> tuple[GraphData, dict[str, Any]]:
    path = part_path(folder, rank)
    if not os.path.exists(path):
        raise FileNotFoundError(f"{_WHO}: rank {rank} of {size} needs {path}, which is missing")
    d, metadata = _format.read(_WHO, path, mmap=True)
    if (
        metadata.get("part") != str(rank)
        or not {NODES, OWNERS} <= d.node_data.keys()
        or EDGE_IDS not in d.edge_data
    ):
        raise ValueError(f"{_WHO}: {path} is not part {rank} of a partition")
    if metadata.get("parts") != str(size):
        raise ValueError(
            f"{_WHO}: {folder} has {metadata.get('parts')} parts, but there are {size} ranks"
        )
    return d, metadata
