"""Cuts a graph into one file for each rank. docs/distributed.md describes the files."""

from __future__ import annotations

import hashlib
import operator
import os
import re
import tempfile
from typing import Any, NamedTuple

import numpy as np

from graphrt._array.exchange import from_dlpack
from graphrt._array.ids import unique
from graphrt._array.ndarray import NDArray
from graphrt._array.types import Ids
from graphrt._graph import Graph
from graphrt._ops import gather
from graphrt.io import _format, _safetensors
from graphrt.io._data import GraphData, checked, ids_at
from graphrt.io._files import Path, as_path, edge_range, progress
from graphrt.io._owners import Vector, has_metis, owners_of, slabs
from graphrt.io._read import is_stored, read_graph

NODES, OWNERS, EDGE_IDS = "graphrt/nodes", "graphrt/owners", "graphrt/edge_ids"


def part_path(folder: str, part: int) -> str:
    return os.path.join(folder, f"part-{part}.safetensors")


def partition(
    source: Path | Graph | GraphData, parts: int, out: Path, *, method: str | Ids | None = None
) -> dict[str, Any]:
    """Give each node, with its incoming edges and their features, to one of some files in `out`.

    Parameters
    ----------
    source
        A graph, or any file that `graphrt.read_graph` takes.
    method
        "metis" cuts few edges, and is the default where pymetis is installed. "stream" takes runs
        of consecutive ids, and from a file of `graphrt.save` holds one part at a time. Both balance
        the edges. It may also be each node's part.

    Returns
    -------
    dict
        "edge_cut" counts the edges between parts, and "balance" is the most edges in a part over
        the mean. "parts" has the "nodes", "edges" and "boundary_rows" of each.
    """
    folder = as_path("partition", out)
    if not hasattr(parts, "__index__"):
        raise TypeError(f"partition: parts must be an int, got {parts!r}")
    if not 1 <= (parts := operator.index(parts)) <= 2**16:
        raise ValueError(f"partition: parts must be between 1 and {2**16}, got {parts}")
    if method is None:
        method = "metis" if has_metis() else "stream"
    whole = _opened(source)
    owners = owners_of(whole, parts, method)
    os.makedirs(folder, exist_ok=True)

    notes = {"parts": parts, "total_nodes": len(owners), "partition": _digest(whole, owners)}
    # The old parts stay until all the new ones are whole, so a full disk loses nothing.
    with tempfile.TemporaryDirectory(prefix=".partition-", dir=folder) as staging:
        written = [_write_share(staging, whole, owners, part, notes) for part in range(parts)]
        for part in range(parts):
            os.replace(part_path(staging, part), part_path(folder, part))
    for name in os.listdir(folder):
        if (old := re.fullmatch(r"part-([1-9]\d*)\.safetensors", name)) and int(old[1]) >= parts:
            os.remove(os.path.join(folder, name))
    edges = len(whole.src)
    return {
        "method": method if isinstance(method, str) else "given",
        "num_nodes": len(owners),
        "num_edges": edges,
        "edge_cut": sum(sizes.cut for sizes in written),
        "balance": max(sizes.edges for sizes in written) * parts / edges if edges else 1.0,
        "parts": [
            {"nodes": nodes, "edges": count, "boundary_rows": rows}
            for nodes, count, rows, _ in written
        ],
    }


def _opened(source: Path | Graph | GraphData) -> _format.Stored:
    if isinstance(source, Graph | GraphData):
        d = checked("partition", source if isinstance(source, GraphData) else GraphData(source))
    elif is_stored(path := as_path("partition", source)):
        return _square(_format.read_arrays("partition", path))
    else:
        d = read_graph(path)
    g = d.graph
    ids = (
        d.node_ids
        if d.node_ids is None or hasattr(d.node_ids, "shape")
        else np.array(d.node_ids, object)
    )
    return _square(
        _format.Stored(
            (g.num_src, g.num_dst),
            *edge_range(g, 0, g.num_edges),
            d.node_data,
            d.edge_data,
            ids,
            {},
            g.bipartite,
        )
    )


def _square(whole: _format.Stored) -> _format.Stored:
    if whole.bipartite or whole.counts[0] != whole.counts[1]:
        raise ValueError(f"partition: the graph is bipartite, with sizes {whole.counts}")
    if taken := {NODES, OWNERS, EDGE_IDS} & {*whole.node_data, *whole.edge_data}:
        raise ValueError(
            f"partition: the graph is a part already: it has the feature {min(taken)!r}"
        )
    return whole


def _digest(whole: _format.Stored, owners: Vector) -> str:
    """Ranks compare it, to refuse a mixture of two runs' files."""
    digest = hashlib.sha256(owners.data)
    for array in (whole.src, whole.dst, *whole.node_data.values(), *whole.edge_data.values()):
        for slab in _safetensors.entry(array).slabs:
            digest.update(_safetensors.raw(slab))
    return digest.hexdigest()[:32]


class _Sizes(NamedTuple):
    nodes: int
    edges: int
    boundary_rows: int
    cut: int


def _write_share(
    folder: str, whole: _format.Stored, owners: Vector, part: int, notes: dict[str, Any]
) -> _Sizes:
    """Write one part, and report its progress as a share of the whole."""
    report, parts = progress.get(), notes["parts"]
    token = progress.set(
        lambda done, total: report(1000 * part + 1000 * done // total, 1000 * parts)
    )
    try:
        return _write_part(part_path(folder, part), whole, owners, part, notes)
    finally:
        progress.reset(token)


def _write_part(
    path: str, whole: _format.Stored, owners: Vector, part: int, notes: dict[str, Any]
) -> _Sizes:
    found = [(np.zeros(0, np.int64), *np.zeros((2, 0), np.int32))]
    for start, src, dst in slabs(whole):
        kept = np.flatnonzero(owners[dst] == part)
        found.append((kept + start, src[kept], dst[kept]))
    edge_ids, src, dst = map(np.concatenate, zip(*found, strict=True))
    del found

    own, remote = np.flatnonzero(owners == part), src[owners[src] != part]
    boundary = unique(remote)
    nodes = np.concatenate([own, boundary[np.argsort(owners[boundary], kind="stable")]])
    local = np.empty(len(owners), np.int32)
    local[nodes] = np.arange(len(nodes))
    g = Graph(local[src], local[dst], (len(nodes), len(own)))

    def rows(arrays: dict[str, NDArray], ids: Vector) -> dict[str, Any]:
        return {name: gather(x, from_dlpack(ids).to(x.device)) for name, x in arrays.items()}

    node_data = {NODES: nodes, OWNERS: owners[nodes]} | rows(whole.node_data, own)
    edge_data = {EDGE_IDS: edge_ids} | rows(whole.edge_data, edge_ids)
    d = GraphData(g, node_data, edge_data, ids_at(whole.node_ids, nodes))
    _format.write("partition", path, d, notes | {"part": part})
    return _Sizes(len(own), g.num_edges, len(boundary), len(remote))
