"""Random neighbourhoods, walks and non-edges.

A result depends on the arguments alone, `seed` among them: not on the thread count, the device or
earlier calls. `prob` has one real number for each edge, and need not sum to 1.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from graphrt import _ffi
from graphrt._array.arguments import as_seed, as_size, ids_for, numbers_for
from graphrt._array.ndarray import NDArray
from graphrt._array.types import Array, Ids
from graphrt._graph import Graph
from graphrt._pickles import pickled_as

_sample_blocks = _ffi.native("graph.sample_blocks")
_sample_neighbors = _ffi.native("graph.sample_neighbors")
_to_block = _ffi.native("graph.to_block")
_random_walk = _ffi.native("graph.random_walk")
_negative_sample = _ffi.native("graph.negative_sample")


@pickled_as("graphrt._sampling")
class Block(NamedTuple):
    """One layer of a minibatch: a graph, and the original id of each of its nodes and edges.

    `src_nodes` begin with `dst_nodes`, and go on in order of first appearance among the edges.
    """

    graph: Graph
    src_nodes: Array
    dst_nodes: Array
    edge_ids: Array


def sample_blocks(
    g: Graph,
    seeds: Ids,
    fanouts: Sequence[int],
    *,
    seed: int,
    prob: Array | None = None,
    replace: bool = False,
    exclude: Ids | None = None,
) -> list[Block]:
    """Draw the incoming edges that each layer of a network needs to compute some nodes.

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

    Examples
    --------
    >>> g = grt.Graph([1, 2, 3, 4], [0, 0, 1, 2])
    >>> first, last = grt.sample_blocks(g, [0], [5, 5], seed=0)
    >>> first.src_nodes, last.src_nodes, last.dst_nodes
    (array([0, 1, 2, 3, 4]), array([0, 1, 2]), array([0]))
    """
    who = "sample_blocks"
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


def random_walk(
    g: Graph,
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
    return _random_walk((g, ids, as_size(length), as_seed(who, seed), p, q, weights, restart))


def negative_sample(g: Graph, count: int, *, seed: int) -> tuple[NDArray, NDArray]:
    """Draw ``(src, dst)``: `count` distinct pairs, uniformly, that are neither edges nor loops.

    Where `num_src` and `num_dst` differ, a pair (i, i) is not a loop.

    Raises
    ------
    ValueError
        If there are fewer such pairs. It says how many there are.

    Examples
    --------
    >>> [ends.tolist() for ends in grt.negative_sample(grt.Graph([0], [1]), 1, seed=0)]
    [[1], [0]]
    """
    return tuple(_negative_sample((g, as_size(count), as_seed("negative_sample", seed))))
