"""pyg_lib.ops. `num_workers` changes no result, and graphrt's own threads do the work."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from . import _reduce
from ._dense import grouped_matmul as grouped_matmul
from ._dense import index_sort as index_sort
from ._dense import sampled_op
from ._dense import segment_matmul as segment_matmul
from ._dense import softmax_csr as softmax_csr
from ._dense import spline_basis as spline_basis
from ._dense import spline_weighting as spline_weighting
from ._reduce import *


def _sampled(op: str) -> Callable[..., Tensor]:
    def sampled(
        left: Tensor,
        right: Tensor,
        left_index: Tensor | None = None,
        right_index: Tensor | None = None,
    ) -> Tensor:
        return sampled_op(left, right, left_index, right_index, op)

    return sampled


sampled_add, sampled_sub, sampled_mul, sampled_div = map(_sampled, ("add", "sub", "mul", "div"))


def scatter_log_softmax(  # type: ignore[no-redef]
    src: Tensor, index: Tensor, dim: int = -1, dim_size: int | None = None, eps: float = 1e-12
) -> Tensor:
    """As torch-scatter's, with the last two arguments the other way round."""
    return _reduce.scatter_log_softmax(src, index, dim, eps, dim_size)


def knn(
    x: Tensor,
    y: Tensor,
    k: int = 1,
    ptr_x: Tensor | None = None,
    ptr_y: Tensor | None = None,
    cosine: bool = False,
    num_workers: int = 1,
) -> Any:
    """Two rows: each point of `y`, and its `k` nearest in `x`, the nearest first."""
    return torch.ops.pyg.knn(x, y, ptr_x, ptr_y, k, cosine, num_workers)


def radius(
    x: Tensor,
    y: Tensor,
    r: float = 1.0,
    ptr_x: Tensor | None = None,
    ptr_y: Tensor | None = None,
    max_num_neighbors: int = 32,
    num_workers: int = 1,
    ignore_same_index: bool = False,
) -> Any:
    """Two rows: each point of `y`, and the nearest points of `x` within `r` of it."""
    return torch.ops.pyg.radius(
        x, y, ptr_x, ptr_y, r, max_num_neighbors, num_workers, ignore_same_index
    )


def nearest(x: Tensor, y: Tensor, ptr_x: Tensor | None = None, ptr_y: Tensor | None = None) -> Any:
    """For each point of `x`, the nearest in `y`."""
    return torch.ops.pyg.nearest(x, y, ptr_x, ptr_y)


def fps(src: Tensor, ptr: Tensor, ratio: float = 0.5, random_start: bool = True) -> Any:
    """The farthest points of each graph: a share of them, rounded up."""
    return torch.ops.pyg.fps(src, ptr, ratio, random_start)


def grid_cluster(
    pos: Tensor, size: Tensor, start: Tensor | None = None, end: Tensor | None = None
) -> Any:
    """The number of each point's voxel in the whole grid."""
    return torch.ops.pyg.grid_cluster(pos, size, start, end)


def graclus_cluster(rowptr: Tensor, col: Tensor, weight: Tensor | None = None) -> Any:
    """Pair nodes along their heaviest edges. A pair's cluster is its lower node."""
    return torch.ops.pyg.graclus_cluster(rowptr, col, weight)
