"""torch-cluster's functions. Their results' sizes depend on the data, so they run uncompiled.

`num_workers` changes no result, and graphrt's own threads do the work.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import torch
from torch import Tensor
from torch._compile import _disable_dynamo

import graphrt as grt

from . import _points
from ._host import let_script_call

_F = TypeVar("_F", bound=Callable[..., Any])


def _eager(function: _F) -> _F:
    """In a form that does not import the compiler until something is compiled."""
    return cast(_F, _disable_dynamo(function))


def _ptr(x: Tensor, batch: Tensor | None, batch_size: int | None = None) -> Tensor | None:
    if batch is None:
        return None
    if batch.shape != x.shape[:1]:
        raise ValueError(
            f"batch must have an entry for each of {len(x)} points, got {tuple(batch.shape)}"
        )
    if (batch.diff() < 0).any() or (batch[:1] < 0).any():
        raise ValueError("batch must be sorted, and not negative")
    count = max(int(batch[-1]) + 1 if len(batch) else 0, batch_size or 0)
    return torch.searchsorted(batch.contiguous(), torch.arange(count + 1, device=batch.device))


def _flowing(pairs: Tensor, flow: str) -> Tensor:
    if flow not in ("source_to_target", "target_to_source"):
        raise ValueError(f"flow must be 'source_to_target' or 'target_to_source', got {flow!r}")
    return pairs.flip(0) if flow == "source_to_target" else pairs


@_eager
def knn(
    x: Tensor,
    y: Tensor,
    k: int,
    batch_x: Tensor | None = None,
    batch_y: Tensor | None = None,
    cosine: bool = False,
    num_workers: int = 1,
    batch_size: int | None = None,
) -> Tensor:
    """Two rows: each point of `y`, and its `k` nearest in `x`, the nearest first."""
    return _points.knn(x, y, _ptr(x, batch_x, batch_size), _ptr(y, batch_y, batch_size), k, cosine)


@_eager
def knn_graph(
    x: Tensor,
    k: int,
    batch: Tensor | None = None,
    loop: bool = False,
    flow: str = "source_to_target",
    cosine: bool = False,
    num_workers: int = 1,
    batch_size: int | None = None,
) -> Tensor:
    """An edge_index that joins each point to its `k` nearest."""
    ptr = _ptr(x, batch, batch_size)
    return _flowing(_points.knn(x, x, ptr, ptr, k, cosine, loop), flow)


@_eager
def radius(
    x: Tensor,
    y: Tensor,
    r: float,
    batch_x: Tensor | None = None,
    batch_y: Tensor | None = None,
    max_num_neighbors: int = 32,
    num_workers: int = 1,
    batch_size: int | None = None,
    ignore_same_index: bool = False,
) -> Tensor:
    """Two rows: each point of `y`, and the nearest points of `x` within `r` of it."""
    cuts = _ptr(x, batch_x, batch_size), _ptr(y, batch_y, batch_size)
    return _points.radius(x, y, *cuts, r, max_num_neighbors, ignore_same_index)


@_eager
def radius_graph(
    x: Tensor,
    r: float,
    batch: Tensor | None = None,
    loop: bool = False,
    max_num_neighbors: int = 32,
    flow: str = "source_to_target",
    num_workers: int = 1,
    batch_size: int | None = None,
) -> Tensor:
    """An edge_index that joins each point to the nearest within `r` of it."""
    ptr = _ptr(x, batch, batch_size)
    return _flowing(_points.radius(x, x, ptr, ptr, r, max_num_neighbors, not loop), flow)


@_eager
def nearest(
    x: Tensor, y: Tensor, batch_x: Tensor | None = None, batch_y: Tensor | None = None
) -> Tensor:
    """For each point of `x`, the nearest in `y`."""
    return _points.nearest(x, y, _ptr(x, batch_x), _ptr(y, batch_y))


@_eager
def fps(
    src: Tensor,
    batch: Tensor | None = None,
    ratio: Tensor | float | None = None,
    random_start: bool = True,
    batch_size: int | None = None,
    ptr: Tensor | Sequence[int] | None = None,
) -> Tensor:
    """The farthest points of each graph: half of them, or `ratio`, which may differ by graph."""
    cuts = _ptr(src, batch, batch_size) if ptr is None else ptr
    share = torch.as_tensor(0.5 if ratio is None else ratio)
    return _points.fps(
        src, torch.as_tensor([0, len(src)] if cuts is None else cuts), share, random_start
    )


grid_cluster = _eager(_points.grid_cluster)


def _graph(row: Tensor, col: Tensor, num_nodes: int | None, *others: Tensor) -> grt.Graph:
    if num_nodes is None:
        num_nodes = max((int(ids.max()) + 1 for ids in (row, col, *others) if len(ids)), default=0)
    return grt.Graph(row, col, num_nodes)


@_eager
def graclus_cluster(
    row: Tensor, col: Tensor, weight: Tensor | None = None, num_nodes: int | None = None
) -> Tensor:
    """Pair nodes along their heaviest edges. A pair's cluster is its lower node."""
    return _points.graclus(_graph(row, col, num_nodes), weight, row.device)


@_eager
def random_walk(
    row: Tensor,
    col: Tensor,
    start: Tensor,
    walk_length: int,
    p: float = 1,
    q: float = 1,
    coalesced: bool = True,
    num_nodes: int | None = None,
    return_edge_indices: bool = False,
) -> Any:
    """A row of nodes for each start. An edge's index is its place once they are sorted, or -1.

    They are sorted unless `coalesced` is False.
    """
    g = _graph(row, col, num_nodes, start)
    paths = _points.walks(g, start, walk_length, p, q)
    if not return_edge_indices:
        return paths
    numbered = g.sort_edges("src")[0] if coalesced else g
    found, offsets = numbered.edges_between(paths[:, :-1].flatten(), paths[:, 1:].flatten())
    counts = offsets.diff()  # Each of some parallel edges is as likely.
    places = offsets[:-1] + torch.randint_like(counts, 2**62) % counts.clamp(min=1)
    ids = torch.cat([found, found.new_full((1,), -1)])[places.where(counts > 0, -1)]
    return paths, ids.view(len(paths), walk_length)


let_script_call(knn, knn_graph, radius, radius_graph, nearest, graclus_cluster, grid_cluster)
