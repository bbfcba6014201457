"""pyg_lib.sampler."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack as to_tensor

import graphrt as grt

from . import _neighbors, _points
from ._neighbors import Relation, neighbor_sample

__all__ = ["hetero_neighbor_sample", "neighbor_sample", "random_walk", "subgraph"]


def hetero_neighbor_sample(
    rowptr_dict: Mapping[Relation, Tensor],
    col_dict: Mapping[Relation, Tensor],
    seed_dict: dict[str, Tensor],
    num_neighbors_dict: Mapping[Relation, list[int]],
    node_time_dict: dict[str, Tensor] | None = None,
    edge_time_dict: Mapping[Relation, Tensor] | None = None,
    seed_time_dict: dict[str, Tensor] | None = None,
    edge_weight_dict: Mapping[Relation, Tensor] | None = None,
    csc: bool = False,
    replace: bool = False,
    directed: bool = True,
    disjoint: bool = False,
    temporal_strategy: str = "uniform",
    return_edge_id: bool = True,
) -> tuple[Any, ...]:
    """As `neighbor_sample`, with dicts by node type and by relation."""

    def by_name(given: Mapping[Relation, Any] | None) -> Any:
        return None if given is None else {"__".join(key): value for key, value in given.items()}

    def by_relation(made: Mapping[str, Any] | None) -> Any:
        return None if made is None else {key: made["__".join(key)] for key in rowptr_dict}

    kinds = list(dict.fromkeys(kind for key in rowptr_dict for kind in key[::2]))
    rows, columns, nodes, ids, node_counts, edge_counts = _neighbors.hetero_neighbor_sample(
        kinds,
        list(rowptr_dict),
        by_name(rowptr_dict),
        by_name(col_dict),
        seed_dict,
        by_name(num_neighbors_dict),
        node_time_dict,
        by_name(edge_time_dict),
        seed_time_dict,
        by_name(edge_weight_dict),
        csc,
        replace,
        directed,
        disjoint,
        temporal_strategy,
        return_edge_id,
    )
    return (
        by_relation(rows),
        by_relation(columns),
        nodes,
        by_relation(ids),
        node_counts,
        by_relation(edge_counts),
    )


def subgraph(
    rowptr: Tensor, col: Tensor, nodes: Tensor, return_edge_id: bool = True
) -> tuple[Tensor, Tensor, Tensor | None]:
    """The offsets, the columns and the ids of the edges among some distinct nodes."""
    s = grt.sample_subgraph(grt.CsrView(rowptr, col), nodes, [-1], seed=0)
    columns, rows = map(to_tensor, s.graph.edges())
    inside = columns < len(nodes)
    offsets = torch.searchsorted(rows[inside], torch.arange(len(nodes) + 1, device=rows.device))
    ids = s.edge_ids[inside].to(col.dtype) if return_edge_id else None
    return offsets.to(rowptr.dtype), columns[inside].to(col.dtype), ids


def random_walk(
    rowptr: Tensor, col: Tensor, seed: Tensor, walk_length: int, p: float = 1.0, q: float = 1.0
) -> Tensor:
    """A row of nodes for each seed, with node2vec's `p` and `q`. A walk stays at a dead end."""
    return _points.walks(grt.CsrView(rowptr, col), seed, walk_length, p, q)
