"""save and load, for each kind of content. docs/files.md describes the format."""

from __future__ import annotations

import copy
import json
from collections.abc import Mapping, Sequence
from typing import Any

from graphrt._array.types import Array
from graphrt._graph import Graph
from graphrt._graph.hetero import HeteroGraph, naming
from graphrt.io import _format
from graphrt.io._data import GraphData, HeteroGraphData, named_arrays
from graphrt.io._dataset import DATA, STRUCTURE, GraphDataset
from graphrt.io._files import Path, as_path
from graphrt.io._format import Content, entries_of, under
from graphrt.io._safetensors import Entry


def save(
    path: Path,
    graph: Graph | HeteroGraph | GraphData | HeteroGraphData | Sequence[Graph | GraphData],
    node_data: Mapping[str, Array] | None = None,
    edge_data: Mapping[Any, Array] | None = None,
    *,
    node_ids: Any = None,
    src_ids: Any = None,
    dst_ids: Any = None,
    checksum: bool = False,
) -> None:
    """Write a graph and its features, from any device, as a safetensors file.

    If this fails or is killed, an older file of that name stays whole. Arrays that were loaded
    from that one stay valid in any case.

    Parameters
    ----------
    graph
        A Graph or a HeteroGraph. Or, with its own features, a GraphData, a HeteroGraphData, a
        GraphDataset or a list of small graphs.
    node_data, edge_data
        Arrays with a row for each node, or edge. For a HeteroGraph, a dict of them for each type.
    node_ids, src_ids, dst_ids
        An int or a str for each node, or for each of two sets, as `read_graph` gives them. For a
        HeteroGraph, `node_ids` is a dict by type.
    checksum
        Store one, which `load` then checks. That reads the whole file.
    """
    name = as_path("save", path)
    given: tuple[Any, ...] = node_data, edge_data, node_ids, src_ids, dst_ids
    if isinstance(graph, HeteroGraph):
        if src_ids is not None or dst_ids is not None:
            raise ValueError("save: a HeteroGraph has node_ids by type, and no src_ids or dst_ids")
        return _write_typed(name, graph, *given[:3], checksum=checksum)
    if not isinstance(graph, GraphData | HeteroGraphData | GraphDataset | list | tuple):
        plain: Any = graph
        return _format.write("save", name, GraphData(plain, *given), checksum=checksum)
    if any(value is not None for value in given):
        raise ValueError(f"save: a {type(graph).__name__} brings its own features and ids")
    if isinstance(graph, GraphData):
        return _format.write("save", name, graph, checksum=checksum)
    if isinstance(graph, HeteroGraphData):
        own = graph.node_data, graph.edge_data, graph.node_ids
        return _write_typed(name, graph.graph, *own, checksum=checksum)
    return _write_dataset(
        name, graph if isinstance(graph, GraphDataset) else GraphDataset(graph), checksum
    )


def load(path: Path, *, mmap: bool = True, verify: bool = True) -> Any:
    """Open what `save` wrote: a GraphData, a HeteroGraphData or a GraphDataset.

    A graph is copied and checked. A data set's edges are mapped too, and checked batch by batch.

    Parameters
    ----------
    mmap
        Map the features, so that each page is read when it is first used, and processes share it. A
        write to them never reaches the file. False reads them into memory.
    verify
        Check the file's checksum, if it has one.
    """
    name = as_path("load", path)
    with _format.blaming("load", name):
        file = Content("load", name, verify)
        if file.kind == "graph":
            return _format.graph_data(_format.one_graph(file), mmap)
        made = _read_typed(file) if file.kind == "hetero" else _read_dataset(file)
        file.check_all_taken()
    return made if mmap else copy.deepcopy(made)


def _write_typed(
    path: str, hg: HeteroGraph, node_data: Any, edge_data: Any, node_ids: Any, *, checksum: bool
) -> None:
    counts = hg._whole("save")
    entries: dict[str, Entry] = {}
    of_nodes = hg._by_type("save", "node_data", node_data)
    of_edges = hg._by_relation("save", "edge_data", edge_data)
    ids = hg._by_type("save", "node_ids", node_ids)
    for i, (key, g) in enumerate(hg.items()):
        with naming(f"the relation {key}"):
            arrays = named_arrays("save", "edge_data", of_edges.get(key), g.num_edges)
        own = _format.edge_entries(g) | entries_of(under("edge_data", arrays))
        entries |= under(f"relations/{i}", own)
    for i, (kind, count) in enumerate(counts.items()):
        with naming(f"the node type {kind!r}"):
            arrays = under(
                "node_data", named_arrays("save", "node_data", of_nodes.get(kind), count)
            )
            arrays |= _format.id_arrays("save", "node", count, ids.get(kind))
        entries |= under(f"node_types/{i}", entries_of(arrays))
    metadata = {
        "version": 2,
        "kind": "hetero",
        "node_types": json.dumps(list(counts.items())),
        "relations": json.dumps(hg.edge_types),
    }
    _format.write_entries("save", path, entries, metadata, checksum)


def _rows(file: Content, key: str, *kinds: type) -> list[tuple[Any, ...]]:
    """A table in the metadata, whose columns have these types."""
    try:
        rows = [tuple(row) for row in json.loads(file.metadata[key])]
        if all(tuple(map(type, row)) == kinds for row in rows):
            return rows
    except (KeyError, TypeError, ValueError, RecursionError):
        pass
    raise ValueError(f"the metadata's {key} is missing or corrupt")


def _read_typed(file: Content) -> HeteroGraphData:
    kinds, keys = _rows(file, "node_types", str, int), _rows(file, "relations", str, str, str)
    counts = dict(kinds)
    if len(counts) < len(kinds) or len(set(keys)) < len(keys):
        raise ValueError("the metadata names a type twice")
    if unknown := {kind for key in keys for kind in key[::2]} - counts.keys():
        raise ValueError(f"a relation has the node type {min(unknown)!r}, which the file lacks")
    hg = HeteroGraph({key: file.ends(f"relations/{i}/") for i, key in enumerate(keys)}, counts)
    d = HeteroGraphData(dict(hg), counts)
    for i, (key, g) in enumerate(hg.items()):
        d.edge_data[key] = file.group(f"relations/{i}/edge_data", g.num_edges)
    for i, (kind, count) in enumerate(kinds):
        d.node_data[kind] = file.group(f"node_types/{i}/node_data", count)
        if (ids := file.ids(f"node_types/{i}/node", count)) is not None:
            d.node_ids[kind] = ids
    return d


def _write_dataset(path: str, dataset: GraphDataset, checksum: bool) -> None:
    arrays = dict(zip(STRUCTURE, dataset._structure, strict=True))
    counts = dataset._num_nodes, len(arrays["src"]), len(dataset)
    for what, rows in zip(DATA, counts, strict=True):
        arrays |= under(what, named_arrays("save", what, getattr(dataset, what), rows))
    metadata = {"version": 2, "kind": "dataset", "num_nodes": dataset._num_nodes}
    _format.write_entries("save", path, entries_of(arrays), metadata, checksum)


def _read_dataset(file: Content) -> GraphDataset:
    structure = [*file.ends(), *map(file.take, STRUCTURE[2:])]
    totals = _format.number(file.metadata, "num_nodes"), len(structure[0])
    for name, offsets, total in zip(STRUCTURE[2:], structure[2:], totals, strict=True):
        if (
            offsets.ndim != 1
            or not len(offsets)
            or (int(offsets[0]), int(offsets[-1])) != (0, total)
        ):
            raise ValueError(f"{name} must rise from 0 to {total}")
    counts = *totals, len(structure[2]) - 1
    data = (file.group(what, rows) for what, rows in zip(DATA, counts, strict=True))
    dataset = GraphDataset._of(structure, totals[0], *data)
    dataset.batch([])  # It checks the dtypes and the lengths.
    return dataset
