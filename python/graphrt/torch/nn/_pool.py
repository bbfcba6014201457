"""One row for each graph of a batch.

`batch` gives each node's graph, in any order, and None means one graph. `size` is the number of
graphs; by default, one more than the greatest id. A graph without nodes gets zeros.
"""

from __future__ import annotations

from torch import Tensor

from graphrt._array.types import Reducer
from graphrt._graph.combine import Batch
from graphrt.torch._edge_index import id_count
from graphrt.torch._functions import scatter, segment_reduce
from graphrt.torch._library import in_torchscript


def global_add_pool(x: Tensor, batch: Tensor | Batch | None, size: int | None = None) -> Tensor:
    """Add up each graph's rows. `batch` may also be the result of `graphrt.batch`."""
    return _pool(x, batch, size, "sum")


def global_mean_pool(x: Tensor, batch: Tensor | Batch | None, size: int | None = None) -> Tensor:
    """Average each graph's rows. `batch` may also be the result of `graphrt.batch`."""
    return _pool(x, batch, size, "mean")


def global_max_pool(x: Tensor, batch: Tensor | Batch | None, size: int | None = None) -> Tensor:
    """Take the maximum of each graph's rows. `batch` may also be the result of `graphrt.batch`."""
    return _pool(x, batch, size, "max")


def _pool(x: Tensor, batch: Tensor | Batch | None, size: int | None, reduce: Reducer) -> Tensor:
    if x.ndim > 2:  # PyG would take the nodes to be on the last axis but one.
        raise ValueError(f"pooling: x must have shape (nodes, channels), got {tuple(x.shape)}")
    if batch is None or isinstance(batch, Batch):
        out: Tensor = segment_reduce(
            x, [0, x.size(0)] if batch is None else batch.node_offsets, reduce
        )
    else:
        if size is None and in_torchscript():
            raise ValueError("pooling: a trace would keep this number of graphs: give size")
        if size is None:
            size = id_count(batch)
        out = scatter(x, batch, size, reduce)
    return out
