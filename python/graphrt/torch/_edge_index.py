"""An edge_index, with its numbers of nodes, as the graph of a function's call."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from graphrt._ops._operation import Operation
from graphrt.torch._edges import Edges, edges_from, edges_of


def checked_index(who: str, index: Tensor) -> Tensor:
    """The plain tensor that has the ids."""
    if index.layout != torch.strided:
        raise TypeError(
            f"{who}: edge_index must be a dense tensor; Graph.from_torch_sparse converts a sparse "
            "matrix"
        )
    if index.ndim != 2 or index.size(0) != 2:
        raise ValueError(f"{who}: edge_index must have shape (2, edges), got {tuple(index.shape)}")
    if index.is_floating_point() or index.is_complex() or index.dtype == torch.bool:
        raise TypeError(f"{who}: edge_index must have an integer dtype, got {index.dtype}")
    # PyG's EdgeIndex wraps that tensor.
    return index.as_tensor() if hasattr(index, "as_tensor") else index


def _given_counts(who: str, num_nodes: Any) -> tuple[Any, Any]:
    counts = tuple(num_nodes) if isinstance(num_nodes, (tuple, list)) else (num_nodes, num_nodes)
    if len(counts) != 2 or not all(hasattr(count, "__index__") for count in counts):
        raise TypeError(f"{who}: num_nodes must be an int or (num_src, num_dst), got {num_nodes!r}")
    first, second = (n if isinstance(n, (int, torch.SymInt)) else int(n) for n in counts)
    return first, second


def id_count(ids: Tensor) -> Any:
    """One more than the greatest id, in a form that an exported program works out afresh."""
    count = torch.cat([ids.flatten().long() + 1, ids.new_zeros(1).long()]).max().item()
    torch._check(count >= 0)
    return count


def _implied_counts(call: Operation, index: Tensor) -> tuple[Any, Any]:
    """The rows of the arrays on each end, or on the other. With none, the greatest id decides."""
    rows = {
        on: x.size(0)
        for name, on in call.rows().items()
        if on in ("src", "dst") and isinstance(x := getattr(call, name), Tensor) and x.ndim
    }
    if rows:
        return rows.get("src", rows.get("dst")), rows.get("dst", rows.get("src"))
    return (count := id_count(index)), count


def edges_for(call: Operation, g: Any, num_nodes: Any) -> Edges:
    """Stand for the graph of a call, in whatever form it was given."""
    who = call.name
    if isinstance(g, Tensor):
        index = checked_index(who, g)
        counts = (
            _implied_counts(call, index) if num_nodes is None else _given_counts(who, num_nodes)
        )
        return edges_from(index, *counts)
    edges = edges_of(who, g)
    if num_nodes is not None and _given_counts(who, num_nodes) != (edges.num_src, edges.num_dst):
        raise ValueError(
            f"{who}: num_nodes must be that of the graph, {edges.num_src, edges.num_dst}, got "
            f"{num_nodes}"
        )
    return edges
