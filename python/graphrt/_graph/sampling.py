"""Random neighbourhoods, walks and non-edges.

A result depends on the arguments alone, `seed` among them: not on the thread count, the device or
earlier calls. `prob` has one real number for each edge, and need not sum to 1.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, overload

from graphrt import _ffi
from graphrt._array.arguments import as_seed, as_size, ids_for, numbers_for
from graphrt._array.types import Array, ArrayT, Ids, NumPyArray, NumPyLike
from graphrt._graph import Graph, typed_sampling
from graphrt._graph.hetero import HeteroGraph, Relation
from graphrt._graph.tuples import attached, each, with_attributes
from graphrt._graph.view import CsrView
from graphrt._pickles import pickled_as

_sample_blocks = _ffi.native("graph.sample_blocks")
_sample_neighbors = _ffi.native("graph.sample_neighbors")
_to_block = _ffi.native("graph.to_block")
_random_walk = _ffi.native("graph.random_walk")
_walk_view = _ffi.native("graph.walk_view")
_negative_sample = _ffi.native("graph.negative_sample")


Sampled: TypeAlias = Graph | HeteroGraph | CsrView | Mapping[Relation, CsrView]

#: One for each layer. With a HeteroGraph, each may be a dict by relation; or all, a dict of lists.
Fanouts: TypeAlias = Sequence[int | Mapping[Any, int]] | Mapping[Any, Sequence[int]]


@pickled_as("graphrt._sampling")
@with_attributes
class Block(NamedTuple):
    """One layer of a minibatch: a graph, and the original id of each of its nodes and edges.

    `src_nodes` begin with `dst_nodes`, and go on in order of first appearance among the edges. In
    a block of a HeteroGraph, `graph` is one too, and the others are dicts by type.
    """

    graph: Any
    src_nodes: Array
    dst_nodes: Array
    edge_ids: Array

    @property
    def src_seeds(self) -> Array:
        """Each source's place in `seeds`, if each seed has a tree of its own; otherwise None."""
        return vars(self).get("src_seeds")


@with_attributes
class Subgraph(NamedTuple):
    """A whole minibatch as one graph, and the original id of each of its nodes and edges.

    `nodes` begin with the seeds. Nodes and edges go on hop by hop. In a subgraph of a HeteroGraph,
    `graph` is one too, and the others are dicts by type.
    """

    graph: Any
    nodes: Array
    edge_ids: Array

    @property
    def node_seeds(self) -> Array:
        """Each node's place in `seeds`, if each seed has a tree of its own; otherwise None."""
        return vars(self).get("node_seeds")

    @property
    def num_sampled_nodes(self) -> Any:
        """The number of seeds, and then of the nodes that each hop added."""
        return vars(self).get("num_sampled_nodes")

    @property
    def num_sampled_edges(self) -> Any:
        """The number of edges that each hop drew."""
        return vars(self).get("num_sampled_edges")


def sample_blocks(
    g: Sampled,
    seeds: Ids,
    fanouts: Fanouts,
    *,
    seed: int,
    prob: Array | None = None,
    replace: bool = False,
    exclude: Ids | None = None,
    edge_time: Array | None = None,
    node_time: Array | None = None,
    seed_time: Array | None = None,
    strategy: Literal["uniform", "last"] = "uniform",
    disjoint: bool = False,
) -> list[Block]:
    """Draw the incoming edges that each layer of a network needs to compute some nodes.

    With a HeteroGraph, each array argument is a dict, by node type or by relation.

    Parameters
    ----------
    seeds
        Distinct nodes: the destinations of the last block.
    fanouts
        In layer order, so the last is for the seeds. A node gets that many of its eligible edges,
        or all if it has fewer. -1 takes each eligible edge once.
    prob
        Edges are drawn one by one, in proportion to it. One with 0 is not eligible. It is read,
        and checked, only on the edges into the nodes visited.
    replace
        A node with any eligible edge then gets exactly its fanout.
    exclude
        The ids of edges that are not eligible.
    edge_time, node_time, seed_time
        An edge is eligible if its time, or its source's, is at most its seed's, at every hop. Each
        seed then grows a tree of its own, and seeds may repeat. By default, a seed has its
        `node_time`. A reverse relation has the times of the other.
    strategy
        "last" takes the latest eligible edges, with ties to the highest edge id.
    disjoint
        Give each seed a tree of its own even without times.

    Examples
    --------
    >>> g = grt.Graph([1, 2, 3, 4], [0, 0, 1, 2])
    >>> first, last = grt.sample_blocks(g, [0], [5, 5], seed=0)
    >>> first.src_nodes, last.src_nodes, last.dst_nodes
    (array([0, 1, 2, 3, 4]), array([0, 1, 2]), array([0]))
    >>> times = {"edge_time": [10, 20, 30, 40], "seed_time": [15, 25]}
    >>> (block,) = grt.sample_blocks(g, [0, 0], [1], seed=0, strategy="last", **times)
    >>> block.edge_ids, block.src_nodes, block.src_seeds
    (array([0, 1]), array([0, 0, 1, 2]), array([0, 1, 0, 1]))
    """
    who = "sample_blocks"
    has_times = not (edge_time is None and node_time is None and seed_time is None)
    if (
        has_times
        or disjoint
        or strategy != "uniform"
        or isinstance(g, HeteroGraph | CsrView | Mapping)
    ):
        layers = typed_sampling.sample(
            *(who, g, seeds, fanouts, seed, True),
            **_options(prob, replace, exclude, edge_time, node_time, seed_time, strategy, disjoint),
        )
        return list(map(_block, layers))
    counts = fanouts.tolist() if hasattr(fanouts, "tolist") else fanouts
    options = (
        numbers_for(g, who, "prob", prob),
        replace,
        ids_for(g, who, "exclude", exclude),
    )
    blocks = _sample_blocks(
        (g, ids_for(g, who, "seeds", seeds), counts, as_seed(who, seed), *options)
    )
    return [Block(*parts) for parts in blocks]


def _options(*values: Any) -> dict[str, Any]:
    names = "prob", "replace", "exclude", "edge_time", "node_time", "seed_time", "strategy"
    return dict(zip((*names, "disjoint"), values, strict=True))


def _block(layer: typed_sampling.Sample) -> Block:
    nodes, counts = layer.nodes, layer.num_nodes
    if isinstance(nodes, dict):
        destinations = {kind: ids[: counts[kind][0]] for kind, ids in nodes.items()}
    else:
        destinations = nodes[: counts[0]]
    return attached(Block(layer.graph, nodes, destinations, layer.edge_ids), src_seeds=layer.seeds)


def sample_subgraph(
    g: Sampled,
    seeds: Ids,
    fanouts: Fanouts,
    *,
    seed: int,
    prob: Array | None = None,
    replace: bool = False,
    exclude: Ids | None = None,
    edge_time: Array | None = None,
    node_time: Array | None = None,
    seed_time: Array | None = None,
    strategy: Literal["uniform", "last"] = "uniform",
    disjoint: bool = False,
) -> Subgraph:
    """Draw one graph for all the layers of a network, as PyG's models take it.

    Each node gets its incoming edges once, when it is first reached. `fanouts` run outward, so the
    first is for the seeds. The rest is as in `sample_blocks`.

    Examples
    --------
    >>> s = grt.sample_subgraph(grt.Graph([1, 2, 3, 4], [0, 0, 1, 2]), [0], [5, 5], seed=0)
    >>> s.nodes, s.edge_ids, s.num_sampled_nodes
    (array([0, 1, 2, 3, 4]), array([0, 1, 2, 3]), [1, 2, 2])
    """
    (made,) = typed_sampling.sample(
        *("sample_subgraph", g, seeds, fanouts, seed, False),
        **_options(prob, replace, exclude, edge_time, node_time, seed_time, strategy, disjoint),
    )
    return attached(
        Subgraph(made.graph, made.nodes, made.edge_ids),
        node_seeds=made.seeds,
        num_sampled_nodes=each(list, made.num_nodes),
        num_sampled_edges=each(list, made.num_edges),
    )


@overload
def sample_neighbors(
    g: Graph,
    nodes: NumPyLike,
    fanout: int,
    *,
    seed: int,
    prob: Array | None = None,
    replace: bool = False,
    exclude: Ids | None = None,
    hop: int = 0,
) -> tuple[Graph, NumPyArray]: ...
@overload
def sample_neighbors(
    g: Graph,
    nodes: ArrayT,
    fanout: int,
    *,
    seed: int,
    prob: Array | None = None,
    replace: bool = False,
    exclude: Ids | None = None,
    hop: int = 0,
) -> tuple[Graph, ArrayT]: ...
def sample_neighbors(
    g: Graph,
    nodes: Ids,
    fanout: int,
    *,
    seed: int,
    prob: Array | None = None,
    replace: bool = False,
    exclude: Ids | None = None,
    hop: int = 0,
) -> tuple[Graph, Array]:
    """Draw edges into some distinct nodes, and give ``(graph, edge_ids)``. Every node stays.

    They are the edges that `sample_blocks` draws `hop` layers away from its seeds. To draw outgoing
    edges, pass ``g.reverse()``.
    """
    who = "sample_neighbors"
    options = (
        numbers_for(g, who, "prob", prob),
        replace,
        ids_for(g, who, "exclude", exclude),
        hop,
    )
    ids = ids_for(g, who, "nodes", nodes)
    return tuple(_sample_neighbors((g, ids, as_size(fanout), as_seed(who, seed), *options)))


def to_block(g: Graph, dst_nodes: Ids) -> Block:
    """Make a block of the edges into some distinct nodes. Its `edge_ids` are ids in `g`."""
    return Block(*_to_block((g, ids_for(g, "to_block", "dst_nodes", dst_nodes))))


@overload
def random_walk(
    g: Graph | CsrView,
    starts: NumPyLike,
    length: int,
    *,
    seed: int,
    p: float = 1.0,
    q: float = 1.0,
    prob: Array | None = None,
    restart: float = 0.0,
) -> NumPyArray: ...
@overload
def random_walk(
    g: Graph | CsrView,
    starts: ArrayT,
    length: int,
    *,
    seed: int,
    p: float = 1.0,
    q: float = 1.0,
    prob: Array | None = None,
    restart: float = 0.0,
) -> ArrayT: ...
def random_walk(
    g: Graph | CsrView,
    starts: Ids,
    length: int,
    *,
    seed: int,
    p: float = 1.0,
    q: float = 1.0,
    prob: Array | None = None,
    restart: float = 0.0,
) -> Array:
    """Walk along outgoing edges: a row of ``length + 1`` nodes per start, with -1 after a dead end.

    Parameters
    ----------
    p, q
        As in node2vec. An edge back to the previous node counts ``1 / p`` times, one to a node that
        the previous node has an edge to counts once, and any other ``1 / q`` times.
    prob
        Weighs the edges. A node whose edges all have 0 is a dead end.
    restart
        The probability of jumping to the start in place of a step. A dead end stays one.

    Examples
    --------
    >>> grt.random_walk(grt.Graph([0, 1], [1, 2]), [0, 1], 3, seed=0)
    array([[ 0,  1,  2, -1],
           [ 1,  2, -1, -1]])
    """
    who = "random_walk"
    ids, weights = ids_for(g, who, "starts", starts), numbers_for(g, who, "prob", prob)
    options = as_size(length), as_seed(who, seed), p, q, weights, restart
    if isinstance(g, CsrView):
        return _walk_view((ids, g.indptr, g.indices, *options))
    return _random_walk((g, ids, *options))


@overload
def negative_sample(
    g: Graph, count: int, *, seed: int, src: NumPyLike
) -> tuple[NumPyArray, NumPyArray]: ...
@overload
def negative_sample(
    g: Graph, count: int, *, seed: int, src: ArrayT | None = None
) -> tuple[ArrayT, ArrayT]: ...
def negative_sample(
    g: Graph, count: int, *, seed: int, src: Ids | None = None
) -> tuple[Array, Array]:
    """Draw ``(src, dst)``: `count` distinct pairs, uniformly, that are neither edges nor loops.

    In a bipartite graph, a pair (i, i) is not a loop. With `src`, which may repeat, each of those
    sources in turn gets `count` distinct destinations.

    Raises
    ------
    ValueError
        If there are fewer such pairs. It says how many there are.

    Examples
    --------
    >>> [ends.tolist() for ends in grt.negative_sample(grt.Graph([0], [1]), 1, seed=0)]
    [[1], [0]]
    """
    who = "negative_sample"
    if isinstance(g, HeteroGraph):
        raise TypeError(f"{who}: g must be the Graph of one relation, such as hg[relation]")
    sources = ids_for(g, who, "src", src)
    return tuple(_negative_sample((g, as_size(count), as_seed(who, seed), sources)))
