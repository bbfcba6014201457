"""The loader for tasks on nodes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import graphrt as grt
from graphrt._array.arguments import as_ids
from graphrt._array.types import Array, Ids
from graphrt._graph.sampling import Fanouts
from graphrt._graph.tuples import attached
from graphrt.torch._loader._batch import Minibatch, rows_at
from graphrt.torch._loader._epochs import Items
from graphrt.torch._loader._sampled import SampledLoader


class NeighborLoader(SampledLoader):
    """Minibatches for a task on nodes. They depend only on the arguments and the epoch.

    Parameters
    ----------
    nodes
        Distinct ids, or a bool mask: the nodes to compute. With times they may repeat. With a
        HeteroGraph, a dict by node type, or ``(type, ids)``.
    fanouts
        As in `graphrt.sample_blocks`.
    labels
        An array with a row for each node, or a dict of them. With a HeteroGraph, a dict of those
        by node type; for nodes of one type, that type's array will do.
    seed_time
        One for each of `nodes`.

    Other Parameters
    ----------------
    features
        As `labels`. A mapped file stays mapped. With `graphrt.distributed.ShardedFeatures`, all
        ranks make a loader, and take as many steps.
    prob, replace, edge_time, node_time, strategy, disjoint
        As in `graphrt.sample_blocks`.
    subgraph
        Use `graphrt.sample_subgraph`, whose fanouts run outward, and give `Minibatch.subgraph`.
    shuffle, seed, drop_last
        `seed` decides the order and the samples of every epoch. By default it is drawn from
        PyTorch's generator; with several ranks, which must share it, it is 0.
    rank, world_size
        Ranks with one seed share out the items, and all take the same number of steps.
    prefetch
        How many batches a background thread makes ahead. 0 makes each when it is asked for.
    pin_memory
        For a graph on a GPU and features too large for it: keep them in pinned host memory, from
        which the GPU reads each batch's rows.

    Examples
    --------
    >>> from graphrt.torch import NeighborLoader
    >>> loader = NeighborLoader(grt.Graph([1, 2], [0, 1]), [0], [5, 5], 64, features=np.eye(3))
    >>> [tuple(batch.features.shape) for batch in loader]
    [(3, 3)]
    """

    def __init__(
        self,
        g: grt.Graph | grt.HeteroGraph,
        nodes: Ids,
        fanouts: Fanouts,
        batch_size: int,
        *,
        labels: Array | Mapping[str, Array] | None = None,
        seed_time: Array | None = None,
        **options: Any,
    ) -> None:
        with self._with_other_ranks(options.get("features"), labels):
            super().__init__(g, fanouts, batch_size, **options)
            if (
                self._typed
                and isinstance(nodes, tuple)
                and len(nodes) == 2
                and isinstance(nodes[0], str)
            ):
                nodes = dict([nodes])
            self._nodes = {
                kind: self._seeds(ids, kind) for kind, ids in self._by_type("nodes", nodes).items()
            }
            if not self._nodes:
                raise ValueError(f"{self._who}: nodes must have a node type, and is empty")
            self._labels_by_type = self._typed and isinstance(labels, Mapping)
            self._labels = self._node_data("labels", self._of_seeds("labels", labels))
            if self._typed and not hasattr(seed_time, "__len__"):  # One for all, or None.
                seed_time = dict.fromkeys(self._nodes, seed_time)
            times = self._by_type("seed_time", self._of_seeds("seed_time", seed_time))
            self._times = {
                kind: self._seed_times(times.get(kind), len(ids), "nodes")
                for kind, ids in self._nodes.items()
            }
            self._set_count(sum(map(len, self._nodes.values())))
            self._sampled(
                {kind: ids[:0] for kind, ids in self._nodes.items()}, 0
            )  # Checks options.

    def _of_seeds(self, name: str, given: Any) -> Any:
        """Where the seeds have one type, its array will do for a dict."""
        if not self._typed or given is None:
            return given
        if not isinstance(given, Mapping) and len(self._nodes) == 1:
            return dict.fromkeys(self._nodes, given)
        if unused := self._by_type(name, given).keys() - self._nodes.keys():
            raise ValueError(
                f"{self._who}: {name} has the type {min(unused)!r}, and nodes does not"
            )
        return given

    def _seeds(self, nodes: Ids, kind: str) -> Items:
        given = self._array("nodes", as_ids(self._who, "nodes", nodes))
        mask = given.dtype == "bool"
        ids = self._node_ids(
            "nodes", grt.nonzero(self._of_nodes("a mask", given, kind)) if mask else given, kind
        )
        if not self._has_trees and (repeats := len(ids) - len(grt.unique(ids))) > 0:
            raise ValueError(f"{self._who}: nodes must be distinct, but {repeats} repeat another")
        return ids

    def _sampled(self, places: dict[str, Items], seed: int) -> Minibatch:
        seeds = {kind: self._on_device(self._nodes[kind][at]) for kind, at in places.items()}
        times = {kind: None if t is None else t[places[kind]] for kind, t in self._times.items()}
        labels = {kind: rows_at(data, seeds[kind]) for kind, data in self._labels.items()}
        ids = {kind: self._on_device(at) for kind, at in places.items()}
        batch = self._sample(seeds, times, seed)._replace(
            labels=labels if self._labels_by_type else next(iter(labels.values()), None)
        )
        return attached(batch, ids=ids if len(ids) > 1 else ids.popitem()[1])

    def _make(self, items: Items, seed: int) -> Minibatch:
        """The items count through the seeds of each type in turn."""
        places, start = {}, 0
        for kind, ids in self._nodes.items():
            places[kind] = items[(items >= start) & (items < start + len(ids))] - start
            start += len(ids)
        return self._sampled(places, seed)
