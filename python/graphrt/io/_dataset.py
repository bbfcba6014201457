"""Many small graphs and their features, end to end, so that a batch takes one native call."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Iterable, Sequence
from typing import Any, Self, overload

import numpy as np

from graphrt import _ffi
from graphrt._array.arguments import ids_for
from graphrt._array.exchange import from_dlpack
from graphrt._array.ids import concat, repeat
from graphrt._array.ndarray import NDArray
from graphrt._array.types import Array, Device, Ids
from graphrt._graph import Graph
from graphrt._graph.combine import Batch
from graphrt._graph.hetero import naming
from graphrt._graph.tuples import attached, each
from graphrt.io._data import Arrays, GraphData, as_arrays, named_arrays

_pack = _ffi.native("graph.pack")
_collate = _ffi.native("graph.collate")

_WHO = "GraphDataset"
DATA = "node_data", "edge_data", "graph_data"
STRUCTURE = "src", "dst", "node_offsets", "edge_offsets"


class GraphBatch(Batch):
    """A `Batch` with its graphs' features.

    Attributes
    ----------
    node_data, edge_data, graph_data
        Arrays with a row for each node, edge or graph.
    ids
        Each graph's place in the data set.
    """

    node_data: Arrays
    edge_data: Arrays
    graph_data: Arrays
    ids: Array

    def to(self, device: object) -> GraphBatch:
        """Copy the graph and every array to `device`."""

        def moved(array: Array) -> Array:
            return (array if hasattr(array, "to") else from_dlpack(array)).to(device)

        offsets = list(map(moved, self[1:]))
        graph = self.graph.to(from_dlpack(offsets[0]).device)  # This gives "cuda" its index.
        return attached(GraphBatch(graph, *offsets), **each(moved, vars(self)))


class GraphDataset(Sequence[GraphData]):
    """A sequence of small graphs, which holds a copy of them in a few large arrays.

    Parameters
    ----------
    graphs
        Each a Graph or a GraphData, with one set of nodes. All have the same names for their
        features, with the same dtypes and shapes of rows. Their `node_ids` are not kept.

    Attributes
    ----------
    node_data, edge_data, graph_data
        The features of all the graphs, in order.

    Examples
    --------
    >>> graphs = [grt.GraphData(grt.Graph([0], [n]), graph_data={"y": n}) for n in (1, 2, 3)]
    >>> batch = grt.GraphDataset(graphs).batch([2, 0])
    >>> batch.graph.edge_index().tolist(), batch.graph_data["y"].tolist()
    ([[0, 4], [3, 5]], [3, 1])
    """

    node_data: dict[str, NDArray]
    edge_data: dict[str, NDArray]
    graph_data: dict[str, NDArray]
    _structure: list[NDArray]
    _num_nodes: int

    def __init__(self, graphs: Iterable[Graph | GraphData]) -> None:
        items = [_item(i, item) for i, item in enumerate(_items_of(graphs))]
        self._structure = _pack(([item.graph for item in items],))
        nodes, edges = (np.diff(offsets.to("cpu").numpy()) for offsets in self._structure[2:])
        self._num_nodes = int(nodes.sum())
        for what, rows in zip(DATA, (nodes.tolist(), edges.tolist(), None), strict=True):
            data = _joined(what, [getattr(item, what) for item in items], rows)
            setattr(self, what, {name: array.to(self.device) for name, array in data.items()})

    @classmethod
    def _of(cls, structure: list[NDArray], num_nodes: int, *data: dict[str, NDArray]) -> Self:
        made = object.__new__(cls)
        made._structure, made._num_nodes = structure, num_nodes
        made.node_data, made.edge_data, made.graph_data = data
        return made

    @property
    def device(self) -> Device:
        """Where the graphs and their features are."""
        return self._structure[0].device

    def __len__(self) -> int:
        return len(self._structure[2]) - 1

    def batch(self, ids: Ids) -> GraphBatch:
        """Join some of the graphs, in the order given. The arrays have the type of `ids`."""
        own, data = ids_for(self, _WHO, "ids", ids), [getattr(self, what) for what in DATA]
        graph, nodes, edges, *rows = _collate(
            (own, self._structure, self._num_nodes, *(list(part.values()) for part in data))
        )
        named = {
            what: dict(zip(part, arrays, strict=True))
            for what, part, arrays in zip(DATA, data, rows, strict=True)
        }
        return attached(GraphBatch(graph, nodes, nodes, edges), ids=own, **named)

    @overload
    def __getitem__(self, index: int) -> GraphData: ...
    @overload
    def __getitem__(self, index: slice | Ids) -> Self: ...
    def __getitem__(self, index: Any) -> Any:
        """One graph; or for a slice or some ids, a data set with a copy of those."""
        if isinstance(index, slice):
            index = range(len(self))[index]
        if isinstance(index, list | tuple | range) or getattr(index, "ndim", 0) > 0:
            return self._subset(from_dlpack(ids_for(self, _WHO, "index", index)))
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"{_WHO}: there is no graph {index} among {len(self)}")
        one = self.batch(from_dlpack(np.array([operator.index(index) % len(self)])).to(self.device))
        own = {name: rows[0] for name, rows in one.graph_data.items()}
        return GraphData(one.graph, one.node_data, one.edge_data, graph_data=own)

    def _subset(self, ids: NDArray) -> Self:
        some = self.batch(ids)
        shifts = repeat(some.node_offsets[:-1], some.edge_offsets[1:] - some.edge_offsets[:-1])
        ends = [(end - shifts).astype("int32") for end in some.graph.edges()]
        structure = [*ends, some.node_offsets, some.edge_offsets]
        return self._of(structure, some.graph.num_nodes, *(getattr(some, what) for what in DATA))

    def to(self, device: object) -> Self:
        """Copy the graphs and their features to `device`, where batches are then made."""
        data = (each(lambda array: array.to(device), getattr(self, what)) for what in DATA)
        return self._of([array.to(device) for array in self._structure], self._num_nodes, *data)

    def __repr__(self) -> str:
        sizes = f"num_nodes={self._num_nodes}, num_edges={len(self._structure[0])}"
        return f"GraphDataset({len(self)} graphs, {sizes})"


def _items_of(graphs: Any) -> Iterable[Any]:
    """PyTorch's data sets have a length and items, and need not end in an IndexError."""
    if isinstance(graphs, Iterable):
        return graphs
    if hasattr(graphs, "__len__") and hasattr(graphs, "__getitem__"):
        return (graphs[i] for i in range(len(graphs)))
    raise TypeError(f"{_WHO}: graphs must be a sequence of GraphData, got {type(graphs).__name__}")


def _item(index: int, given: object) -> GraphData:
    item = GraphData(given) if isinstance(given, Graph) else given
    if not isinstance(item, GraphData) or not isinstance(item.graph, Graph):
        found = item.graph if isinstance(item, GraphData) else item
        raise TypeError(
            f"{_WHO}: graph {index} must be a Graph, or a GraphData with one, got "
            f"{type(found).__name__}"
        )
    return dataclasses.replace(item, graph_data=as_arrays(item.graph_data))


def _joined(what: str, parts: list[Any], rows: list[int] | None) -> dict[str, NDArray]:
    """`rows` has each part's number of rows. Without it, each array is one row."""
    columns: dict[str, list[NDArray]] = {}
    for i, part in enumerate(parts):
        with naming(f"graph {i}"):
            arrays = named_arrays(_WHO, what, part, *([] if rows is None else [rows[i]]))
        if i > 0 and (unshared := arrays.keys() ^ columns.keys()):
            raise ValueError(f"{_WHO}: only one of graphs 0 and {i} has {what}[{min(unshared)!r}]")
        for name, array in arrays.items():
            own = array.reshape((1, *array.shape)) if rows is None else array
            columns.setdefault(name, []).append(own)
    for name, column in columns.items():
        dtype, row = str(column[0].dtype), column[0].shape[1:]
        for i, array in enumerate(column):
            if (str(array.dtype), array.shape[1:]) != (dtype, row):
                raise (ValueError if array.dtype == dtype else TypeError)(
                    f"{_WHO}: {what}[{name!r}] has {dtype} rows of shape {row} in graph 0, but "
                    f"{array.dtype} rows of shape {array.shape[1:]} in graph {i}"
                )
    return {name: concat(column) for name, column in columns.items()}
