"""Between a HeteroGraph and one Graph with a type for each node and edge."""

from __future__ import annotations

import itertools
from typing import Any

from graphrt._array.arguments import ids_for
from graphrt._array.dense import arange
from graphrt._array.exchange import from_dlpack
from graphrt._array.ids import argsort, concat, nonzero, repeat
from graphrt._array.ndarray import NDArray
from graphrt._array.types import Ids
from graphrt._ffi import native
from graphrt._graph import Graph
from graphrt._graph.hetero import HeteroGraph, Relation

_gather = native("array.gather")
_WHO = "from_homogeneous"


def joined(hg: HeteroGraph) -> tuple[Graph, NDArray, NDArray]:
    counts, device = hg._whole("to_homogeneous"), hg.device
    starts = dict(zip(counts, itertools.accumulate(counts.values(), initial=0), strict=False))
    src, dst = [arange(0, device=device)], [arange(0, device=device)]
    for key, g in hg.items():
        ends = g.edges()
        src.append(ends[0] + starts[key[0]])
        dst.append(ends[1] + starts[key[2]])

    def types(sizes: dict[Any, int]) -> NDArray:
        own = ids_for(hg, "to_homogeneous", "counts", list(sizes.values()))
        made: NDArray = repeat(arange(len(sizes), device=device), own)
        return made

    return Graph(concat(src), concat(dst), sum(counts.values())), types(counts), types(hg.num_edges)


def members(types: NDArray, count: int) -> list[NDArray]:
    """The positions, in order, that hold each of `count` types."""
    offsets, _, positions = Graph(types * 0, types, (1, count)).to_csr()
    return [positions[a:b] for a, b in itertools.pairwise(offsets.tolist())]


def _types(g: Graph, name: str, given: Ids, rows: int, names: list[Any]) -> NDArray:
    types = from_dlpack(ids_for(g, _WHO, name, given))
    if len(set(names)) < len(names):
        raise ValueError(f"{_WHO}: {name}s must be distinct, got {names}")
    if types.dtype.kind not in "iu":
        raise TypeError(f"{_WHO}: {name} must have an integer dtype, got {types.dtype}")
    if types.shape != (rows,):
        raise ValueError(f"{_WHO}: {name} must have shape ({rows},), got {types.shape}")
    types = types.astype("int64")
    if len(outside := concat([nonzero(types < 0), nonzero(types >= len(names))])):
        at = int(outside[0])
        raise IndexError(
            f"{_WHO}: {name}[{at}] is {int(types[at])}, and there are {len(names)} types"
        )
    return types


def split(
    g: Graph, node_type: Ids, edge_type: Ids, kinds: list[str], keys: list[Relation]
) -> tuple[dict[Relation, Any], dict[str, NDArray], dict[Relation, NDArray]]:
    """The ends of each relation's edges, and the old ids of the nodes and of the edges."""
    if not isinstance(g, Graph):
        raise TypeError(f"{_WHO}: g must be a Graph, got {type(g).__name__}")
    of_nodes = _types(g, "node_type", node_type, g.num_nodes, kinds)
    of_edges = _types(g, "edge_type", edge_type, g.num_edges, keys)
    nodes = dict(zip(kinds, members(of_nodes, len(kinds)), strict=True))
    edge_ids = dict(zip(keys, members(of_edges, len(keys)), strict=True))
    starts = dict(
        zip(kinds, itertools.accumulate(map(len, nodes.values()), initial=0), strict=False)
    )
    places = argsort(argsort(of_nodes))

    def local(key: Relation, kind: str, ends: NDArray) -> NDArray:
        if kind not in nodes:
            raise ValueError(f"{_WHO}: {key} has the type {kind!r}, which is not in node_types")
        if len(others := nonzero(_gather((of_nodes, ends)) != kinds.index(kind))):
            raise ValueError(
                f"{_WHO}: edge {int(edge_ids[key][int(others[0])])} is of the relation {key}, but "
                f"its end {int(ends[int(others[0])])} is no {kind!r}"
            )
        own: NDArray = _gather((places, ends)) - starts[kind]
        return own

    edges = {
        key: [local(key, *end) for end in zip(key[::2], g.find_edges(ids), strict=True)]
        for key, ids in edge_ids.items()
    }
    return edges, nodes, edge_ids
