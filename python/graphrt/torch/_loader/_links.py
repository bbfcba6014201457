"""The loader for predicting links."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack as to_tensor

import graphrt as grt
from graphrt._array.types import Array
from graphrt._graph.hetero import Relation
from graphrt._graph.sampling import Fanouts
from graphrt._graph.tuples import attached
from graphrt.torch._loader._batch import Minibatch, rows_at
from graphrt.torch._loader._epochs import Items
from graphrt.torch._loader._sampled import SampledLoader


class LinkLoader(SampledLoader):
    """Minibatches for predicting links. Score them with ``sddmm(batch.pairs, h, h)``.

    With a HeteroGraph, the two operands are the rows of the relation's two node types.

    Parameters
    ----------
    pairs
        The true pairs, as two rows of sources and destinations. They need not be edges of `g`. With
        a HeteroGraph, ``(relation, pairs)``, or a dict with that one entry.
    negatives
        How many other pairs to draw for each. None is an edge of `g`, a true pair or one that is
        held out; nor, if every edge of `g` has a reverse, the reverse of any of those.
    per_source
        Whether a true pair's negatives share its source, or are uniform among all pairs. By default
        they do in a graph with types or times, and they must with times.
    held_out
        Further true pairs, such as those kept for validation and testing, in the form of `pairs`.
    exclude
        Keep the edges that join a batch's true pairs, in either direction, out of its blocks.
    labels
        A row for each true pair, such as its rating, in place of 1.0. A negative's is zeros.
    seed_time
        The time of each true pair, which its negatives share.
    **options
        As in `NeighborLoader`.
    """

    def __init__(
        self,
        g: grt.Graph | grt.HeteroGraph,
        pairs: Array,
        fanouts: Fanouts,
        batch_size: int,
        *,
        negatives: int = 1,
        exclude: bool = True,
        held_out: Array | None = None,
        per_source: bool | None = None,
        labels: Array | None = None,
        seed_time: Array | None = None,
        **options: Any,
    ) -> None:
        with self._with_other_ranks(options.get("features")):
            super().__init__(g, fanouts, batch_size, **options)
            self._at_least(0, negatives=negatives)
            self._relation, given = (
                self._with_relation("pairs", pairs) if self._typed else (("", "", ""), pairs)
            )
            self._edges: grt.Graph = self._g[self._relation] if self._typed else self._g
            self._pairs = self._two_rows("pairs", given)
            self._set_count(count := self._pairs.shape[1])
            self._negatives, self._exclude = negatives, exclude
            self._per_source = self._typed or self._has_trees if per_source is None else per_source
            if self._has_trees and not self._per_source:
                raise ValueError(f"{self._who}: with a tree for each seed, per_source must be True")
            self._times = self._seed_times(self._of_pairs("seed_time", seed_time), count, "pairs")
            self._labels = self._pair_labels(self._of_pairs("labels", labels))
            self._reverses = (
                list(self._g._reverses(self._relation)) if self._typed and exclude else []
            )
            known = [self._pairs]
            if held_out is not None:
                known.append(self._two_rows("held_out", self._of_pairs("held_out", held_out)))
            self._taken = (
                self._with_pairs(self._on_device(np.hstack(known))) if negatives else self._edges
            )
            if self._per_source:  # A source with too few is reported now, as bad options are.
                self._false_pairs(self._on_device(np.unique(self._pairs[0])), 0)
            self._make(np.zeros(0, np.int64), 0)

    def _with_relation(self, name: str, given: Any) -> tuple[Relation, Any]:
        if isinstance(given, Mapping) and len(given) == 1:
            (given,) = given.items()
        if not _names_a_relation(given):
            raise TypeError(
                f"{self._who}: with a HeteroGraph, {name} must be (relation, array), or a dict "
                "with that one entry"
            )
        return self._g._relation(f"{self._who}: {name}", given[0]), given[1]

    def _of_pairs(self, name: str, given: Any) -> Any:
        """It may name the relation again."""
        if not self._typed or not (isinstance(given, Mapping) or _names_a_relation(given)):
            return given
        relation, array = self._with_relation(name, given)
        if relation != self._relation:
            raise ValueError(f"{self._who}: {name} is of {relation}, and pairs of {self._relation}")
        return array

    def _two_rows(self, name: str, given: Array) -> Items:
        rows = zip(given, self._relation[::2], strict=True) if len(given) == 2 else []
        ends = [self._node_ids(name, row, kind) for row, kind in rows]
        if not ends or len(ends[0]) != len(ends[1]):
            raise ValueError(f"{self._who}: {name} must be two rows of one length")
        return np.stack(ends)

    def _pair_labels(self, given: Any) -> Any:
        if isinstance(given, list | tuple | range):
            given = torch.tensor(given)
        return None if given is None else self._rows("labels", given, self._count, "pairs")

    def _with_pairs(self, true: Tensor) -> grt.Graph:
        """The graph, with an edge for each pair that must not be a negative."""
        g = self._edges
        if not (new := true[:, ~g.has_edges(true[0], true[1])]).numel():
            return g
        edges = to_tensor(g.edge_index())
        symmetric = not g.bipartite and g.has_edges(edges[1], edges[0]).all()
        every = torch.cat([edges, new, *([new.flip(0)] if symmetric else [])], 1)
        return grt.Graph.from_edge_index(every, (g.num_src, g.num_dst), bipartite=g.bipartite)

    def _false_pairs(self, src: Tensor, seed: int) -> list[Tensor]:
        if self._per_source:
            return list(grt.negative_sample(self._taken, self._negatives, seed=seed, src=src))
        count = self._negatives * len(src)
        return list(map(to_tensor, grt.negative_sample(self._taken, count, seed=seed)))

    def _joining(self, src: Tensor, dst: Tensor) -> Any:
        """The ids of the edges to keep out."""
        both = torch.cat([src, dst]), torch.cat([dst, src])
        own = self._edges.edges_between(*((src, dst) if self._edges.bipartite else both))[0]
        if not self._typed:
            return own
        ends = (dst, src) if self._edges.bipartite else both
        found = {key: self._g[key].edges_between(*ends)[0] for key in self._reverses}
        return found | {self._relation: own}

    def _distinct_seeds(self, ends: Tensor) -> tuple[list[Tensor], Tensor]:
        """The seeds of each node type, and the place among them of each pair's ends."""
        parts = list(ends) if self._edges.bipartite else [ends.flatten()]
        seeds, places = zip(*(grt.unique(ids, return_inverse=True) for ids in parts), strict=True)
        return list(seeds), torch.cat(places).view(ends.shape)

    def _seeds_with_trees(self, ends: Tensor, count: int) -> tuple[list[Tensor], Tensor]:
        """The same where each has a tree. A true pair's negatives share its source's."""
        of_true = torch.arange(count, device=ends.device)
        of_src = torch.cat([of_true, of_true.repeat_interleave(self._negatives)])
        of_dst = torch.arange(ends.size(1), device=ends.device)
        if self._edges.bipartite:
            return [ends[0, :count], ends[1]], torch.stack([of_src, of_dst])
        return [torch.cat([ends[0, :count], ends[1]])], torch.stack([of_src, of_dst + count])

    def _times_of_seeds(self, items: Items) -> list[Any]:
        if self._times is None:
            return [None, None]
        true = self._times[items]
        of_dst = np.concatenate([true, true.repeat(self._negatives)])
        return [true, of_dst] if self._edges.bipartite else [np.concatenate([true, of_dst])]

    def _make(self, items: Items, seed: int) -> Minibatch:
        true, ids = self._on_device(self._pairs[:, items]), self._on_device(items.copy())
        ends = torch.cat([true, torch.stack(self._false_pairs(true[0], seed + 1))], 1)
        seeds, places = (
            self._seeds_with_trees(ends, len(ids))
            if self._has_trees
            else self._distinct_seeds(ends)
        )
        kinds = dict.fromkeys(self._relation[::2])
        batch = self._sample(
            dict(zip(kinds, seeds, strict=True)),
            dict(zip(kinds, self._times_of_seeds(items), strict=False)),
            seed,
            self._joining(true[0], true[1]) if self._exclude else None,
        )
        own = (
            ids.new_ones(len(ids), dtype=torch.float32)
            if self._labels is None
            else rows_at(self._labels, ids)
        )
        labels = torch.cat([own, own.new_zeros(ends.size(1) - len(ids), *own.shape[1:])])
        if batch.subgraph is not None:  # A model then gives a row for each of its nodes.
            seeds = [self._by_type("nodes", batch.subgraph.nodes)[kind] for kind in kinds]
        counts = len(seeds[0]), len(seeds[-1])
        pairs = grt.Graph.from_edge_index(places, counts, bipartite=self._edges.bipartite)
        return attached(batch._replace(labels=labels, pairs=pairs), ids=ids, pair_nodes=ends)


def _names_a_relation(given: Any) -> bool:
    if not isinstance(given, tuple | list) or len(given) != 2:
        return False
    name = given[0][0] if isinstance(given[0], tuple) and given[0] else given[0]
    return isinstance(name, str)
