"""A graph in someone else's arrays, for the samplers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from graphrt._array.arguments import as_ids
from graphrt._array.exchange import from_dlpack
from graphrt._array.types import Device, Ids
from graphrt._graph.hetero import HeteroGraph, _count, _relation


class CsrView:
    """A graph for sampling, whose arrays are neither copied nor checked beforehand.

    It costs nothing to make, and processes that share the arrays hold them once. They may change
    between calls: an id is checked when a sampler reads it. Edge i is ``indices[i]``.

    Parameters
    ----------
    indptr, indices
        Contiguous int32 or int64. Row i lists the nodes that a sampler may draw for node i: the
        sources of its edges for `sample_blocks` and `sample_subgraph`, and the next steps for
        `random_walk`. With times, each row must be in their order.
    num_src
        How many nodes the indices are among. By default, as many as there are rows.

    Examples
    --------
    >>> view = grt.CsrView(np.array([0, 2, 2, 2]), np.array([2, 1]))
    >>> grt.sample_subgraph(view, [0], [5], seed=0).nodes
    array([0, 2, 1])
    """

    def __init__(self, indptr: Ids, indices: Ids, num_src: int | None = None) -> None:
        self.indptr = from_dlpack(as_ids("CsrView", "indptr", indptr))
        self.indices = from_dlpack(as_ids("CsrView", "indices", indices))
        if self.indptr.ndim != 1 or not self.indptr.size:
            raise ValueError(f"CsrView: indptr must be a row of offsets, got {self.indptr.shape}")
        self.num_dst = self.indptr.size - 1
        self.num_src = self.num_dst if num_src is None else _count("num_src", num_src)

    @property
    def device(self) -> Device:
        """Where the arrays are."""
        return self.indices.device

    def __repr__(self) -> str:
        return f"CsrView(num_nodes={self.num_src, self.num_dst}, num_edges={self.indices.size})"


def typed_views(who: str, views: Mapping[Any, Any]) -> HeteroGraph:
    """It has the names of some relations, for a sampler. Its graphs are not Graphs."""
    counts: dict[str, int] = {}
    for key, view in views.items():
        if not isinstance(view, CsrView):
            raise TypeError(
                f"{who}: a dict must hold a CsrView for each relation, and {key} has none"
            )
        for kind, count in zip(_relation(key)[::2], (view.num_src, view.num_dst), strict=True):
            if counts.setdefault(kind, count) != count:
                raise ValueError(
                    f"{who}: {key} has {count} nodes of type {kind!r}, not {counts[kind]}"
                )
    return HeteroGraph._of(dict(views), counts, counts)
