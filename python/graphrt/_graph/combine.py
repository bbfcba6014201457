"""Functions of several graphs: batching, and the sum and product of sparse matrices."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from graphrt import _ffi
from graphrt._array.arguments import as_ids, as_numbers, ids_for
from graphrt._array.dense import arange
from graphrt._array.exchange import from_dlpack
from graphrt._array.ids import cumsum, repeat
from graphrt._array.types import Array, Reducer
from graphrt._graph import Graph
from graphrt._graph.hetero import HeteroGraph
from graphrt._graph.tuples import each, with_attributes
from graphrt._pickles import pickled_as

_batch = _ffi.native("graph.batch")
_unbatch = _ffi.native("graph.unbatch")
_sparse_sum = _ffi.native("graph.sparse_sum")
_sparse_product = _ffi.native("graph.sparse_product")


@pickled_as("graphrt._combine")
@with_attributes
class Batch(NamedTuple):
    """Graphs side by side. Part i has the ids from entry i to entry i + 1 of each offsets array.

    In a batch of HeteroGraphs, `graph` is one too, and each array is a dict by type.
    """

    graph: Any
    src_offsets: Array
    dst_offsets: Array
    edge_offsets: Array

    @property
    def node_offsets(self) -> Array:
        """The offsets of the nodes, for `segment_reduce`. In bipartite parts, the destinations'."""
        return self.dst_offsets

    @property
    def num_graphs(self) -> int:
        """How many parts there are. As for any tuple, `len` counts the fields."""
        offsets = self.dst_offsets
        return len(next(iter(offsets.values())) if isinstance(offsets, dict) else offsets) - 1

    @property
    def graph_ids(self) -> Array:
        """Each node's part, as PyG's ``batch``. In bipartite parts, each destination's."""
        return each(_part_of_each, self.dst_offsets)

    def to(self, device: object) -> Batch:
        """Copy the graph and the offsets to `device`."""
        offsets = (each(lambda ids: from_dlpack(ids).to(device), part) for part in self[1:])
        return Batch(self.graph.to(device), *offsets)


def _part_of_each(given: Array) -> Array:
    offsets = from_dlpack(given)
    return repeat(arange(len(offsets) - 1, device=offsets.device), offsets[1:] - offsets[:-1])


def batch(graphs: Iterable[Graph] | Iterable[HeteroGraph]) -> Batch:
    """Join graphs into one, numbering the nodes and the edges of each after those before it.

    HeteroGraphs are joined type by type. One that lacks a type has none of it.

    Examples
    --------
    >>> both = grt.batch([grt.Graph([0], [1]), grt.Graph([2], [0])])
    >>> both.graph.edge_index().tolist(), both.node_offsets.tolist()
    ([[0, 4], [1, 2]], [0, 2, 5])
    """
    parts: Any = list(graphs) if isinstance(graphs, Iterable) else graphs
    if isinstance(parts, list) and parts and isinstance(parts[0], HeteroGraph):
        return _typed_batch(parts)
    return Batch(*_batch((parts,)))


def _typed_batch(parts: list[HeteroGraph]) -> Batch:
    if others := [part for part in parts if not isinstance(part, HeteroGraph)]:
        raise TypeError(f"batch: graphs must all be HeteroGraphs, got {type(others[0]).__name__}")
    kinds = dict.fromkeys(kind for part in parts for kind in part.node_types)
    if not kinds:
        raise ValueError("batch: the graphs have no node types")
    device = next((part for part in parts if part.edge_types), parts[0]).device
    graphs, edge_offsets = {}, {}
    for key in dict.fromkeys(key for part in parts for key in part):
        own = [
            part._graphs.get(key)
            or Graph(*([], [], (part._num_src.get(key[0], 0), part._num_dst.get(key[2], 0)))).to(
                device
            )
            for part in parts
        ]
        graphs[key], _, _, edge_offsets[key] = _batch((own,))
    sizes = [
        {kind: [getattr(part, end).get(kind, 0) for part in parts] for kind in kinds}
        for end in ("_num_src", "_num_dst")
    ]
    graph = HeteroGraph._of(graphs, each(sum, sizes[0]), each(sum, sizes[1]))

    def offsets(counts: list[int]) -> Array:
        return cumsum(from_dlpack(ids_for(graph, "batch", "sizes", counts)), prepend_zero=True)

    return Batch(graph, each(offsets, sizes[0]), each(offsets, sizes[1]), edge_offsets)


def unbatch(batch: Batch) -> list[Any]:
    """Split a batch into its graphs."""
    if not isinstance(batch, Batch):
        raise TypeError(f"unbatch: batch must be a graphrt.Batch, got {type(batch).__name__}")
    if isinstance(batch.graph, HeteroGraph):
        return _typed_parts(batch)
    offsets = (
        as_ids("unbatch", *named) for named in zip(Batch._fields[1:], batch[1:], strict=True)
    )
    graphs: list[Graph] = _unbatch((batch.graph, *offsets))
    return graphs


def _typed_parts(batch: Batch) -> list[HeteroGraph]:
    hg, src, dst, edges = batch
    graphs = {key: unbatch(Batch(g, src[key[0]], dst[key[2]], edges[key])) for key, g in hg.items()}
    cuts = [each(lambda offsets: offsets.tolist(), end) for end in (src, dst)]
    return [
        HeteroGraph._of(
            {key: parts[i] for key, parts in graphs.items()},
            *({kind: at[i + 1] - at[i] for kind, at in end.items()} for end in cuts),
        )
        for i in range(batch.num_graphs)
    ]


def sparse_sum(
    graphs: Sequence[Graph], weights: Sequence[Array], reduce: Reducer = "sum"
) -> tuple[Graph, Array]:
    """Add weighted graphs of one size, and give ``(graph, weights)`` with an edge for each pair.

    Weights are floats with one row per edge. With one graph, this merges its parallel edges.

    Examples
    --------
    >>> a, b = grt.Graph([0, 1], [1, 0]), grt.Graph([0], [1])
    >>> grt.sparse_sum([a, b], [np.array([1.0, 2.0]), np.array([10.0])])[1]
    array([ 2., 11.])
    """
    if isinstance(weights, list | tuple):
        weights = [as_numbers("sparse_sum", "weights", part) for part in weights]
    return tuple(_sparse_sum((graphs, weights, reduce)))


def sparse_product(
    a: Graph, b: Graph, a_weights: Array | None = None, b_weights: Array | None = None
) -> tuple[Graph, Array]:
    """Follow an edge of `a` and then one of `b`, and give ``(graph, weights)``.

    Each pair so joined gets one edge, weighted by the sum of its paths' products: it is
    ``a.to_scipy(a_weights) @ b.to_scipy(b_weights)``. Missing weights are ones, and with neither
    the result is float32.

    Examples
    --------
    >>> g = grt.Graph([0, 0, 1, 2], [1, 2, 3, 3])
    >>> two_steps, paths = grt.sparse_product(g, g)
    >>> two_steps.edge_index().tolist(), paths.tolist()
    ([[0], [3]], [2.0])
    """
    first = as_numbers("sparse_product", "a_weights", a_weights)
    return tuple(
        _sparse_product((a, b, first, as_numbers("sparse_product", "b_weights", b_weights)))
    )
