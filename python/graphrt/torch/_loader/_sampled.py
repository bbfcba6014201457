"""What the loaders that sample share. A plain Graph's one node type is called "" here."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from torch import Tensor
from torch.utils.dlpack import from_dlpack as to_tensor

import graphrt as grt
from graphrt._array.arguments import as_ids, numbers_for
from graphrt._array.types import Array, Ids
from graphrt._graph.sampling import Fanouts
from graphrt._graph.times import as_times
from graphrt._graph.tuples import attached, each
from graphrt.torch._loader._batch import Minibatch, Pinned, RemoteRows, rows_at, with_remote_rows
from graphrt.torch._loader._epochs import Epochs, Items


class SampledLoader(Epochs[Minibatch]):
    """Checks the graph and its data, and samples around some seeds."""

    def __init__(
        self,
        g: grt.Graph | grt.HeteroGraph,
        fanouts: Fanouts,
        batch_size: int,
        *,
        features: Array | Mapping[str, Array] | None = None,
        prob: Array | None = None,
        replace: bool = False,
        edge_time: Array | None = None,
        node_time: Array | None = None,
        strategy: str = "uniform",
        disjoint: bool = False,
        subgraph: bool = False,
        pin_memory: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(batch_size, **options)
        who = self._who
        if not isinstance(g, grt.Graph | grt.HeteroGraph):
            raise TypeError(f"{who}: g must be a Graph or a HeteroGraph, got {type(g).__name__}")
        if isinstance(g, grt.Graph) and g.bipartite:
            raise ValueError(
                f"{who}: g must have one set of nodes, and is bipartite: name the two sets in a "
                "HeteroGraph"
            )
        self._g: Any = g
        self._typed = isinstance(g, grt.HeteroGraph)
        self._counts = g.num_nodes if isinstance(g, grt.HeteroGraph) else {"": g.num_nodes}
        self._fanouts = dict(fanouts) if isinstance(fanouts, Mapping) else list(fanouts)
        self._at_least(1, layers=len(self._fanouts))
        self._features = self._node_data("features", features)
        if pin_memory:
            self._features = each(self._pinned, self._features)
        self._has_trees = disjoint or edge_time is not None or node_time is not None
        self._subgraph = subgraph
        self._options: dict[str, Any] = {
            "prob": each(lambda given: numbers_for(g, who, "prob", given), prob),
            "replace": replace,
            "edge_time": each(lambda given: as_times(given, g.device), edge_time),
            "node_time": each(lambda given: as_times(given, g.device), node_time),
            "strategy": strategy,
            "disjoint": disjoint,
        }

    def _array(self, name: str, given: Array) -> grt.NDArray:
        try:
            return grt.from_dlpack(given)
        except (TypeError, BufferError) as error:
            raise type(error)(f"{self._who}: {name} must be a plain array: {error}") from None

    def _by_type(self, name: str, given: Any) -> dict[str, Any]:
        if not self._typed:
            return {"": given}
        found: dict[str, Any] = self._g._by_type(self._who, name, given)
        return found

    def _rows(self, name: str, given: Array, count: int, items: str) -> Any:
        rows = given if isinstance(given, RemoteRows) else self._array(name, given)
        if rows.shape[:1] != (count,):
            raise ValueError(
                f"{self._who}: {name} must have a row for each of {count} {items}, got shape "
                f"{rows.shape}"
            )
        return rows

    def _of_nodes(self, name: str, data: Any, kind: str) -> Any:
        label = f"{name}[{kind!r}]" if self._typed else name
        return each(lambda given: self._rows(label, given, self._counts[kind], "nodes"), data)

    def _node_data(self, name: str, data: Any) -> dict[str, Any]:
        found = self._by_type(name, data).items()
        return {kind: self._of_nodes(name, own, kind) for kind, own in found}

    def _pinned(self, rows: Any) -> Any:
        if self._g.device.type != "cuda":
            raise ValueError(
                f"{self._who}: pin_memory needs a graph on a GPU, got {self._g.device}"
            )
        if isinstance(rows, RemoteRows) or rows.device.type == "cuda":
            return rows
        try:
            grt.gather(rows, grt.empty(0, "int64", self._g.device))
        except ValueError:  # They are not pinned yet, or their rows have gaps.
            rows = grt.empty(rows.shape, rows.dtype, "cuda_host").copy_(rows)
        return Pinned(rows)

    def _node_ids(self, name: str, given: Ids, kind: str) -> Items:
        ids = self._array(name, as_ids(self._who, name, given)).to("cpu").numpy()
        if ids.dtype.kind not in "iu":
            raise TypeError(f"{self._who}: {name} must have an integer dtype, got {ids.dtype}")
        if ids.ndim != 1:
            raise ValueError(f"{self._who}: {name} must be one-dimensional, got shape {ids.shape}")
        if (outside := ids[(ids < 0) | (ids >= self._counts[kind])]).size:
            raise IndexError(
                f"{self._who}: {name} holds {outside[0]}, outside the range [0, "
                f"{self._counts[kind]}) of the nodes{f' of type {kind!r}' if self._typed else ''}"
            )
        return ids.astype(np.int64)

    def _seed_times(self, given: Any, count: int, items: str) -> Items | None:
        """On the host, with one for each item."""
        if given is None:
            return None
        times = as_times(given)
        if not isinstance(times, np.ndarray):
            times = self._array("seed_time", times).to("cpu").numpy()
        if times.shape not in ((), (count,)):
            raise ValueError(
                f"{self._who}: seed_time must have one time for each of {count} {items}, got shape "
                f"{times.shape}"
            )
        if (missing := np.flatnonzero(times != times)).size:
            raise ValueError(f"{self._who}: seed_time[{missing[0]}] is NaN, which is no time")
        return np.broadcast_to(times, count)

    def _on_device(self, ids: Array) -> Tensor:
        return to_tensor(grt.from_dlpack(ids).to(self._g.device))

    def _as_given(self, by_type: dict[str, Any]) -> Any:
        return by_type if self._typed else by_type[""]

    def _sample(
        self, seeds: dict[str, Tensor], times: dict[str, Any], seed: int, exclude: Any = None
    ) -> Minibatch:
        if self._g.device != "cpu":
            times = each(self._on_device, times)
        given = self._g, self._as_given(seeds), self._fanouts
        options = self._options | {"seed_time": self._as_given(times), "exclude": exclude}
        if self._subgraph:
            subgraph, blocks = grt.sample_subgraph(*given, seed=seed, **options), []
            nodes, graphs = subgraph.nodes, [subgraph.graph]
        else:
            subgraph, blocks = None, grt.sample_blocks(*given, seed=seed, **options)
            nodes, graphs = blocks[0].src_nodes, [block.graph for block in blocks]
        for graph in graphs:  # A graph keeps the grouping that the first kernel needs.
            each(grt.Graph.prepare, dict(graph) if self._typed else graph)
        nodes = nodes if self._typed else {"": nodes}
        features = {kind: rows_at(data, nodes[kind]) for kind, data in self._features.items()}
        return attached(Minibatch(blocks, self._as_given(features), None), subgraph=subgraph)

    @contextlib.contextmanager
    def _with_other_ranks(self, *data: Any) -> Iterator[None]:
        """Set up a loader. With remote rows, all ranks then agree on the steps, or all raise."""
        arrays: list[Any] = []
        each(arrays.append, dict(enumerate(data)))
        self._remote = next((x for x in arrays if isinstance(x, RemoteRows)), None)
        try:
            yield
        except Exception:
            if self._remote is not None:
                self._remote._everyones(None)
            raise
        steps = [self._steps] if self._remote is None else self._remote._everyones(self._steps)
        self._steps = min(steps) if self._drop_last else max(steps)
        if self._steps == 0 < max(steps):
            raise ValueError(
                f"{self._who}: drop_last leaves no step, as rank {steps.index(0)} has no whole "
                "batch"
            )

    def __iter__(self) -> Iterator[Minibatch]:
        batches = super().__iter__()
        return batches if self._remote is None else with_remote_rows(self._remote, batches)
