"""DGL's files. They have no checksum, so damage inside a feature's bytes cannot be seen."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from graphrt import _ffi
from graphrt._array.ndarray import NDArray
from graphrt._array.types import Array
from graphrt._graph import Graph
from graphrt._graph.hetero import HeteroGraph
from graphrt.io._data import GraphData, HeteroGraphData, checked, named_arrays
from graphrt.io._files import Path, as_path

_load_tensors = _ffi.native("io.load_dgl_tensors")
_load_graphs = _ffi.native("io.load_dgl_graphs")
_save_tensors = _ffi.native("io.save_dgl_tensors")
_save_graphs = _ffi.native("io.save_dgl_graphs")

AnyGraph: TypeAlias = Graph | HeteroGraph | GraphData | HeteroGraphData

# What DGL calls the relation of a graph with no types.
_PLAIN = ("_N", "_E", "_N")
_BIPARTITE = ("_U", "_E", "_V")


def load_dgl_tensors(path: Path) -> dict[str, NDArray]:
    """Read what ``dgl.data.utils.save_tensors`` wrote."""
    return dict(_load_tensors((os.fsencode(as_path("load_dgl_tensors", path)),)))


def save_dgl_tensors(path: Path, tensors: Mapping[str, Array]) -> None:
    """Write, atomically, what ``dgl.data.utils.load_tensors`` reads."""
    who = "save_dgl_tensors"
    _save_tensors(
        (os.fsencode(as_path(who, path)), list(named_arrays(who, "tensors", tensors).items()))
    )


def load_dgl_graphs(path: Path) -> tuple[list[GraphData | HeteroGraphData], dict[str, NDArray]]:
    """Read what ``dgl.save_graphs`` wrote: the graphs, and the labels.

    A graph whose types have names is a `HeteroGraphData`, with one Graph for each relation.
    """
    graphs, labels = _load_graphs((os.fsencode(as_path("load_dgl_graphs", path)),))
    return [_unpacked(*graph) for graph in graphs], dict(labels)


def save_dgl_graphs(
    path: Path, graphs: AnyGraph | Sequence[AnyGraph], labels: Mapping[str, Array] | None = None
) -> None:
    """Write, atomically, what ``dgl.load_graphs`` reads. Ids and `graph_data` are left out."""
    who = "save_dgl_graphs"
    packed = [
        _packed(who, _typed(who, g)) for g in (graphs if isinstance(graphs, Sequence) else [graphs])
    ]
    _save_graphs(
        (os.fsencode(as_path(who, path)), packed, list(named_arrays(who, "labels", labels).items()))
    )


def _unpacked(types: list[Any], relations: list[Any]) -> GraphData | HeteroGraphData:
    keys = [(types[src][0], name, types[dst][0]) for name, src, dst, *_ in relations]
    d = HeteroGraphData(
        {key: relation[3] for key, relation in zip(keys, relations, strict=True)},
        {name: count for name, count, _ in types},
        {name: dict(data) for name, _, data in types},
        {key: dict(relation[4]) for key, relation in zip(keys, relations, strict=True)},
    )
    return (as_plain(d) if keys in ([_PLAIN], [_BIPARTITE]) else None) or d


def as_plain(d: HeteroGraphData, *, equal_sides: bool = False) -> GraphData | None:
    """The same without its types, if nothing else is lost with them.

    `equal_sides` allows two types with as many nodes, if neither has data to be told apart.
    """
    (key, g), *others = d.graphs.items()
    if others or set(d.num_nodes) != {key[0], key[2]}:
        return None
    of_src, of_dst = d.node_data[key[0]], d.node_data[key[2]]
    unclear = g.num_src == g.num_dst and (not equal_sides or of_src or of_dst)
    if key[0] != key[2] and (unclear or of_src.keys() & of_dst.keys()):
        return None
    return GraphData(g, of_src | of_dst, d.edge_data[key])


def _typed(who: str, given: AnyGraph) -> HeteroGraphData:
    if isinstance(given, HeteroGraphData):
        return given
    if isinstance(given, HeteroGraph):
        return HeteroGraphData(dict(given), given._whole(who))
    d = checked(who, given if isinstance(given, GraphData) else GraphData(given))
    key = _BIPARTITE if d.graph.bipartite else _PLAIN
    if d.node_data and d.graph.bipartite and d.graph.num_src == d.graph.num_dst:
        raise ValueError(
            f"{who}: node_data may be of the sources or of the destinations, as they are equally "
            "many: give a HeteroGraphData, which says which"
        )
    counts = {key[0]: d.graph.num_src, key[2]: d.graph.num_dst}
    node_data = {
        kind: {name: x for name, x in d.node_data.items() if len(x) == count}
        for kind, count in counts.items()
    }
    return HeteroGraphData({key: d.graph}, counts, node_data, {key: d.edge_data})


def _packed(who: str, d: HeteroGraphData) -> list[Any]:
    """In DGL's own order, which is by name."""
    for key, g in d.graphs.items():
        if not (isinstance(key, tuple) and len(key) == 3 and isinstance(g, Graph)):
            raise TypeError(
                f"{who}: graphs must map (source type, name, destination type) to a Graph, got "
                f"the key {key!r}"
            )
    ends = {kind for key in d.graphs for kind in key[::2]}
    for unknown in (
        {*ends, *d.node_data} - d.num_nodes.keys(),
        d.edge_data.keys() - d.graphs.keys(),
    ):
        if unknown:
            raise ValueError(f"{who}: {next(iter(unknown))!r} is in neither num_nodes nor graphs")

    def data(what: str, given: Mapping[str, Array] | None) -> list[tuple[str, NDArray]]:
        return list(named_arrays(who, what, given).items())

    number = {kind: i for i, kind in enumerate(sorted(d.num_nodes))}
    return [
        [[kind, d.num_nodes[kind], data("node_data", d.node_data.get(kind))] for kind in number],
        [
            [
                key[1],
                number[key[0]],
                number[key[2]],
                d.graphs[key],
                data("edge_data", d.edge_data.get(key)),
            ]
            for key in sorted(d.graphs)
        ],
    ]
