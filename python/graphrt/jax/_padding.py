"""Rounds the sizes of minibatches up, so that a few compilations serve them all."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from graphrt._array.ndarray import NDArray
from graphrt._array.types import Array
from graphrt._graph import Graph
from graphrt._graph.combine import Batch
from graphrt._graph.hetero import HeteroGraph
from graphrt._graph.sampling import Block, Subgraph
from graphrt._graph.tuples import each
from graphrt.jax._edges import Edges

_LEAST = 16


def pad(batch: Any, *, steps: int = 2) -> Any:
    """Pad a minibatch, outside `jax.jit`, to sizes that others share.

    A count becomes the same size wherever it occurs, so rows still match their nodes and edges.

    Parameters
    ----------
    batch
        One of these, or lists, tuples and dicts of them:

        - A Graph becomes an `Edges`, whose further nodes have no edges. A HeteroGraph becomes a
          dict of them by relation, which functions take one at a time.
        - A Block or a Subgraph gets such a graph, and its ids go on with -1.
        - A Batch gets such a graph, and one more part, which has all the padding. So drop the
          last row of what you pool, and do not pad the graphs' labels.
        - An array gets further rows of zeros.
    steps
        How many sizes there are from one power of two to the next. More waste less work, and
        compile more often.

    Examples
    --------
    >>> from graphrt.jax import pad
    >>> edges, x = pad((grt.Graph([0, 1], [1, 20]), np.ones((21, 4))))
    >>> edges.num_nodes, edges.num_edges, x.shape
    (24, 16, (24, 4))
    """
    if operator.index(steps) < 1:
        raise ValueError(f"pad: steps must be at least 1, got {steps}")
    return _Padder(steps).padded(batch)


def _on_host(x: Array) -> Array:
    return x.to("cpu").numpy() if isinstance(x, NDArray) else np.asarray(x)


class _Padder:
    def __init__(self, steps: int) -> None:
        self._steps = steps

    def size(self, count: int) -> int:
        if count <= _LEAST:
            return _LEAST
        power = 1 << ((count - 1).bit_length() - 1)
        step = -((power - count) * self._steps // power)
        return power + step * power // self._steps

    def padded(self, item: Any) -> Any:
        leaves = Graph, HeteroGraph, Block, Subgraph, Batch, Edges
        return jax.tree.map(self._one, item, is_leaf=lambda x: isinstance(x, leaves))

    def _one(self, item: Any) -> Any:
        if isinstance(item, HeteroGraph):
            return {relation: self._one(g) for relation, g in item.items()}
        if isinstance(item, Graph):
            sizes = self.size(item.num_src), self.size(item.num_dst)
            return Edges(*map(self._ids, item.edges()), sizes)  # type: ignore[call-arg]
        if isinstance(item, Block | Subgraph):
            return type(item)(self._one(item.graph), *(each(self._ids, ids) for ids in item[1:]))
        if isinstance(item, Batch):
            return Batch(self._one(item.graph), *(each(self._offsets, x) for x in item[1:]))
        if isinstance(item, Mapping) or not getattr(item, "shape", None):
            raise TypeError(
                f"pad: it takes graphs, blocks, batches and arrays with rows, "
                f"got {type(item).__name__}"
            )
        return self._rows(item, 0)

    def _rows(self, given: Array, value: int) -> Array:
        xp, rows = (jnp, given) if isinstance(given, jax.Array) else (np, _on_host(given))
        more = xp.full((self.size(len(rows)) - len(rows), *rows.shape[1:]), value, rows.dtype)
        return xp.concatenate([rows, more])

    def _ids(self, ids: Array) -> Array:
        return self._rows(_on_host(ids), -1)

    def _offsets(self, given: Array) -> Array:
        offsets = _on_host(given)
        return np.append(offsets, self.size(int(offsets[-1])))
