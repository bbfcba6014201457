"""pyg_lib.partition."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

import graphrt as grt


def metis(
    rowptr: Tensor,
    col: Tensor,
    num_partitions: int,
    node_weight: Tensor | None = None,
    edge_weight: Tensor | None = None,
    recursive: bool = False,
) -> Tensor:
    """Each node's part. METIS needs one edge each way for a pair and no loops, so it gets those."""
    import pymetis

    if num_partitions < 1:
        raise ValueError(f"metis: num_partitions must be at least 1, got {num_partitions}")
    given = grt.Graph.from_csc(rowptr.cpu(), col.cpu(), len(rowptr) - 1)
    weights = {"vweights": _weights("node_weight", node_weight, given.num_nodes, 0)}
    of_edges = _weights("edge_weight", edge_weight, given.num_edges, 1)
    if num_partitions == 1 or num_partitions >= given.num_nodes:
        return torch.arange(given.num_nodes, device=col.device) % num_partitions
    g, kept = given.remove_self_loops()
    if of_edges is None:
        g = g.to_undirected()[0]
    else:
        g, merged = grt.sparse_sum([g], [of_edges[kept].astype(float)])
        g, merged = grt.sparse_sum([g, g.reverse()], [merged, merged], "max")
        weights["eweights"] = merged.astype(np.int64)
    offsets, neighbors, _ = map(np.asarray, g.to_csr())
    found = pymetis.part_graph(
        num_partitions, pymetis.CSRAdjacency(offsets, neighbors), recursive=recursive, **weights
    )
    return torch.from_numpy(np.array(found.vertex_part, np.int64)).to(col.device)


def _weights(name: str, given: Tensor | None, count: int, least: int) -> np.ndarray | None:
    if given is None:
        return None
    if given.is_floating_point() or given.shape != (count,) or (given < least).any():
        raise ValueError(f"metis: {name} must be {count} integers of at least {least}")
    return given.cpu().long().numpy()
