"""torch-cluster's conventions, which pyg-lib shares. A `ptr` is the offsets of a batch, or None."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack as to_tensor

import graphrt as grt

from ._host import new_seed


def _points(x: Tensor) -> Tensor:
    x = x.detach()
    x = (
        x
        if x.dtype in (torch.float32, torch.float64)
        else x.float()
        if x.is_floating_point()
        else x.double()
    )
    return x.unsqueeze(1) if x.ndim == 1 else x.flatten(1)


def _is_same(a: Tensor | None, b: Tensor | None) -> bool:
    return a is b or (
        a is not None
        and b is not None
        and a.shape == b.shape
        and a.dtype == b.dtype
        and torch.equal(a, b)
    )


def _sets(x: Tensor, y: Tensor, ptr_x: Tensor | None, ptr_y: Tensor | None) -> dict[str, Any]:
    """As graphrt takes them. A batch may end with graphs that have no points on one side."""
    if _is_same(x, y) and _is_same(ptr_x, ptr_y):
        return {"pos": _points(x), "offsets": ptr_x}
    if (ptr_x is None) != (ptr_y is None) and any(
        p is not None and len(p) > 2 for p in (ptr_x, ptr_y)
    ):
        raise ValueError("one set of points is a batch of several graphs, so the other must be too")
    cuts = [
        torch.tensor([0, len(z)]) if ptr is None else ptr for z, ptr in ((x, ptr_x), (y, ptr_y))
    ]
    length = max(map(len, cuts))
    own = [torch.cat([ptr, ptr[-1:].expand(length - len(ptr))]) for ptr in cuts]
    return {"pos": _points(x), "offsets": own[0], "query": _points(y), "query_offsets": own[1]}


def _pairs(n: grt.Neighbors) -> Tensor:
    """The queries, and then the points."""
    return to_tensor(n.graph.reverse().edge_index())


def _nearest_first(n: grt.Neighbors) -> Tensor:
    pairs, count = _pairs(n), n.graph.num_dst
    width = pairs.size(1) // max(count, 1)
    if width and (to_tensor(n.graph.in_degrees()) == width).all():
        order = n.distances.view(count, width).argsort(dim=1, stable=True)
        pairs[1] = pairs[1].view(count, width).gather(1, order).flatten()
        return pairs
    order = n.distances.argsort(stable=True)
    return pairs[:, order[grt.argsort(pairs[0, order])]]


def knn(
    x: Tensor,
    y: Tensor,
    ptr_x: Tensor | None = None,
    ptr_y: Tensor | None = None,
    k: int = 1,
    cosine: bool = False,
    loop: bool = True,
) -> Tensor:
    """For each row of `y`, its `k` nearest in `x`, the nearest first."""
    metric: Any = "cosine" if cosine else "euclidean"
    return _nearest_first(grt.knn_graph(k=k, loop=loop, metric=metric, **_sets(x, y, ptr_x, ptr_y)))


def radius(
    x: Tensor,
    y: Tensor,
    ptr_x: Tensor | None = None,
    ptr_y: Tensor | None = None,
    r: float = 1.0,
    most: int = 32,
    ignore_same_index: bool = False,
) -> Tensor:
    """For each row of `y`, the `most` nearest in `x` that are less than `r` away."""
    sets = _sets(x, y, ptr_x, ptr_y)
    if "query" not in sets or not ignore_same_index:
        return _pairs(grt.radius_graph(r=r, max_neighbors=most, loop=not ignore_same_index, **sets))
    pairs = _nearest_first(grt.radius_graph(r=r, max_neighbors=most + 1, **sets))
    pairs = pairs[:, pairs[0] != pairs[1]]
    ranks = torch.arange(pairs.size(1), device=x.device) - torch.searchsorted(pairs[0], pairs[0])
    return pairs[:, ranks < most]


def nearest(
    x: Tensor, y: Tensor, ptr_x: Tensor | None = None, ptr_y: Tensor | None = None
) -> Tensor:
    """For each row of `x`, its nearest in `y`."""
    found = _pairs(grt.knn_graph(k=1, loop=True, **_sets(y, x, ptr_y, ptr_x)))[1]
    if len(found) < len(x):
        raise ValueError("nearest: a graph of the batch has points in x, and none in y")
    return found.clone()


def fps(src: Tensor, ptr: Tensor, ratio: Tensor, random_start: bool) -> Tensor:
    """The farthest points of each graph: a share of them, rounded up."""
    if not ((ratio > 0) & (ratio <= 1)).all():
        raise ValueError(f"fps: ratio must be above 0 and at most 1, got {ratio.tolist()}")
    sizes = ptr.cpu().diff()
    counts = (sizes.float() * ratio.cpu().float()).ceil().long()
    starts = (
        (torch.rand(len(sizes), dtype=torch.float64, device="cpu") * sizes).long()
        if random_start
        else 0
    )
    ids: Tensor = grt.farthest_points(_points(src), counts, offsets=ptr, start=starts)
    return ids


def grid_cluster(
    pos: Tensor, size: Tensor, start: Tensor | None = None, end: Tensor | None = None
) -> Tensor:
    """The number of each point's voxel in the whole grid, with the first axis the fastest."""
    pos = pos.detach().unsqueeze(1) if pos.ndim == 1 else pos.detach().flatten(1)
    if size.numel() != pos.size(1) or not (size > 0).all():
        raise ValueError(
            f"grid_cluster: size must be {pos.size(1)} positive lengths, got {size.tolist()}"
        )
    if not len(pos):
        return pos.new_zeros(0, dtype=torch.int64)
    start, end = pos.amin(0) if start is None else start, pos.amax(0) if end is None else end
    voxels, last = ((x - start).div(size, rounding_mode="trunc") for x in (pos, end))
    if not ((voxels >= 0).all() and (voxels <= last)[:, :-1].all() and voxels.isfinite().all()):
        raise ValueError("grid_cluster: a point is not finite, or lies outside the grid")
    counts = [int(n) + 1 for n in torch.maximum(last, voxels.amax(0)).tolist()]
    if math.prod(counts) >= 2**63:
        raise ValueError(
            "grid_cluster: too many voxels for int64; graphrt.voxel_cluster has no limit"
        )
    return (voxels.long() * torch.tensor([1, *counts[:-1]], device=pos.device).cumprod(0)).sum(1)


def graclus(g: grt.Graph, weight: Tensor | None, device: torch.device) -> Tensor:
    """Each node's cluster is the lower of it and its partner. The matching runs on the CPU."""
    weights = None if weight is None else weight.detach().cpu()
    partners = to_tensor(
        grt.from_dlpack(grt.greedy_matching(g.to("cpu"), weights, seed=new_seed()))
    )
    return partners.minimum(torch.arange(len(partners), device="cpu")).to(device)


def walks(g: grt.Graph | grt.CsrView, starts: Tensor, length: int, p: float, q: float) -> Tensor:
    """A walk stays at a dead end."""
    paths: Tensor = grt.random_walk(g, starts, length, seed=new_seed(), p=p, q=q)
    if (paths[:, -1] < 0).any():
        paths = paths.where(paths >= 0, paths.gather(1, (paths >= 0).sum(1, keepdim=True) - 1))
    return paths.to(starts.dtype)
