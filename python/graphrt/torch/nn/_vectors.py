"""The vectors along the edges of a graph from points."""

from __future__ import annotations

import torch
from torch import Tensor

from graphrt._graph.geometry import Neighbors
from graphrt.torch._functions import gather, sddmm


def edge_vectors(
    n: Neighbors, pos: Tensor, cell: Tensor | None = None, *, query: Tensor | None = None
) -> Tensor:
    """Give ``pos[src] + shifts @ cell - pos[dst]``, differentiable to any order.

    Parameters
    ----------
    n
        From `graphrt.radius_graph` or `graphrt.knn_graph`. The positions may have moved since.
    cell
        (3, 3) or (structures, 3, 3), if the search had one.
    query
        The destinations' positions, if the search had those.
    """
    if not isinstance(n, Neighbors):
        raise TypeError(f"edge_vectors: n must be a graphrt.Neighbors, got {type(n).__name__}")
    for name, given, needed in (
        ("cell", cell, n.shifts is not None),
        ("query", query, n.graph.bipartite),
    ):
        if (given is not None) != needed:
            raise ValueError(
                f"edge_vectors: {name} must be given if the search had one, and only then"
            )
    vectors: Tensor = sddmm(n.graph, pos, pos if query is None else query, op="sub")
    if cell is None:
        return vectors
    cell, shifts = (torch.as_tensor(x, device=pos.device).to(pos.dtype) for x in (cell, n.shifts))
    if cell.shape != (3, 3):
        offsets = torch.as_tensor(n.edge_offsets, device=pos.device)
        if cell.shape != (len(offsets) - 1, 3, 3):
            raise ValueError(
                f"edge_vectors: cell must have shape (3, 3) or ({len(offsets) - 1}, 3, 3), got "
                f"{tuple(cell.shape)}"
            )
        cell = gather(cell, torch.repeat_interleave(offsets.diff(), output_size=len(shifts)))
    # Not a matrix product, which autocast or TF32 would round.
    return vectors + (shifts.unsqueeze(2) * cell).sum(1)
