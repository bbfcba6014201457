"""Functions of several graphs: batching, and the sum and product of sparse matrices."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from graphrt import _ffi
from graphrt._array.arguments import as_ids, as_numbers
from graphrt._array.dense import arange
from graphrt._array.exchange import from_dlpack
from graphrt._array.ids import repeat
from graphrt._array.types import Array, Reducer
from graphrt._graph import Graph
from graphrt._pickles import pickled_as

_batch = _ffi.native("graph.batch")
_unbatch = _ffi.native("graph.unbatch")
_sparse_sum = _ffi.native("graph.sparse_sum")
_sparse_product = _ffi.native("graph.sparse_product")


@pickled_as("graphrt._combine")
class Batch(NamedTuple):
    """Graphs side by side. Part i has the ids from entry i to entry i + 1 of each offsets array."""

    graph: Graph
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
        return len(self.dst_offsets) - 1

    @property
    def graph_ids(self) -> Array:
        """Each node's part, as PyG's ``batch``. In bipartite parts, each destination's."""
        offsets = from_dlpack(self.dst_offsets)
        return repeat(arange(self.num_graphs, device=offsets.device), offsets[1:] - offsets[:-1])

    def to(self, device: object) -> Batch:
        """Copy the graph and the offsets to `device`."""
        return Batch(self.graph.to(device), *(from_dlpack(ids).to(device) for ids in self[1:]))


def batch(graphs: Iterable[Graph]) -> Batch:
    """Join graphs into one, numbering the nodes and the edges of each after those before it.

    Examples
    --------
    >>> both = grt.batch([grt.Graph([0], [1]), grt.Graph([2], [0])])
    >>> both.graph.edge_index().tolist(), both.node_offsets.tolist()
    ([[0, 4], [1, 2]], [0, 2, 5])
    """
    return Batch(*_batch((list(graphs) if isinstance(graphs, Iterable) else graphs,)))


def unbatch(batch: Batch) -> list[Graph]:
    """Split a batch into its graphs."""
    if not isinstance(batch, Batch):
        raise TypeError(f"unbatch: batch must be a graphrt.Batch, got {type(batch).__name__}")
    offsets = (
        as_ids("unbatch", *named) for named in zip(Batch._fields[1:], batch[1:], strict=True)
    )
    graphs: list[Graph] = _unbatch((batch.graph, *offsets))
    return graphs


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
