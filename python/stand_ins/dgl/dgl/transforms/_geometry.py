"""Graphs from points. Every `algorithm` and `compute_mode` gets graphrt's exact search."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from dgl import _points
from dgl._core.edges import Edges, as_ids, offsets_of
from dgl._core.graph import DGLGraph, plain
from dgl.base import DGLError, as_dgl_error

_ALGORITHMS = "bruteforce-blas", "bruteforce", "bruteforce-sharemem", "kd-tree", "nn-descent"


def segmented_knn_graph(
    x: Tensor,
    k: int,
    segs: Any,
    algorithm: str = "bruteforce-blas",
    dist: str = "euclidean",
    exclude_self: bool = False,
) -> DGLGraph:
    """Give a batch in which each point has edges from its `k` nearest, the nearest first.

    `k` is lowered to what the smallest set has.
    """
    if algorithm not in _ALGORITHMS or dist not in ("euclidean", "cosine"):
        raise DGLError(f"there is no algorithm {algorithm!r}, or no dist {dist!r}")
    sizes = as_ids("segs", segs).to(x.device)
    if k <= 0 or not len(sizes) or sizes.min() <= 0:
        raise DGLError("k must be positive, and no set of points may be empty")
    k, cuts = min(k, int(sizes.min()) - exclude_self), offsets_of(sizes)
    with as_dgl_error():
        dst, src = _points.knn(x, x, cuts, cuts, k, dist == "cosine", not exclude_self)
    made = plain(Edges(src, dst, len(x), len(x)), torch.int64, x.device)
    made._batch_nodes, made._batch_edges = [sizes], [sizes * k]
    return made


def knn_graph(
    x: Tensor,
    k: int,
    algorithm: str = "bruteforce-blas",
    dist: str = "euclidean",
    exclude_self: bool = False,
) -> DGLGraph:
    """The same for one set of points, or with three axes for sets of one size."""
    sets = x if x.ndim == 3 else x.unsqueeze(0)
    return segmented_knn_graph(
        sets.flatten(0, 1), k, [sets.size(1)] * len(sets), algorithm, dist, exclude_self
    )


def radius_graph(
    x: Tensor,
    r: float,
    p: float = 2,
    self_loop: bool = False,
    compute_mode: str = "donot_use_mm_for_euclid_dist",
    get_distances: bool = False,
) -> Any:
    """Join the points that are at most `r` apart under the `p`-norm."""
    if r <= 0 or p <= 0 or x.ndim != 2 or not len(x):
        raise DGLError("r and p must be positive, and x must be some rows of coordinates")
    # The Euclidean ball that holds this one, with room for rounding.
    reach = r * x.size(1) ** max(0.5 - 1 / p, 0) * (1 + 1e-5)
    with as_dgl_error():
        src, dst = _points.radius(x, x, None, None, reach, len(x), not self_loop)
    distances = torch.linalg.vector_norm(x[src] - x[dst], p, 1, keepdim=True)
    kept = distances.flatten() <= r
    made = plain(Edges(src[kept], dst[kept], len(x), len(x)), torch.int64, x.device)
    return (made, distances[kept]) if get_distances else made
