"""Cuts a graph into one file for each rank. docs/distributed.md describes the files."""

from __future__ import annotations

import hashlib
import importlib.util
import operator
import os
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from graphrt._array.arguments import as_ids
from graphrt._array.dense import full
from graphrt._array.exchange import from_dlpack
from graphrt._array.ids import unique
from graphrt._array.ndarray import NDArray
from graphrt._array.types import Ids
from graphrt._graph import Graph
from graphrt._ops import gather
from graphrt.io import _safetensors, _store
from graphrt.io._data import GraphData, checked, ids_at
from graphrt.io._files import Path, as_path, edge_range, progress
from graphrt.io._read import is_stored, read_graph

_Vector: TypeAlias = np.ndarray[Any, Any]

NODES, OWNERS, EDGE_IDS = "graphrt/nodes", "graphrt/owners", "graphrt/edge_ids"

_SLAB_EDGES = 1 << 18

# All the nodes weigh this many times less than the edges: enough to share out those with none.
_NODES_LIGHTER = 50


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
        method = "metis" if importlib.util.find_spec("pymetis") else "stream"
    whole = _opened(source)
    owners = _owners(whole, parts, method)
    os.makedirs(folder, exist_ok=True)

    notes = {"parts": parts, "total_nodes": len(owners), "partition": _digest(whole, owners)}
    report, written = progress.get(), []
    for part in range(parts):

        def report_share(done: int, total: int, part: int = part) -> None:
            report(1000 * part + 1000 * done // total, 1000 * parts)

        token = progress.set(report_share)
        try:
            written.append(_write_part(part_path(folder, part), whole, owners, part, notes))
        finally:
            progress.reset(token)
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


def _opened(source: Path | Graph | GraphData) -> _store.Stored:
    if isinstance(source, Graph | GraphData):
        d = checked("partition", source if isinstance(source, GraphData) else GraphData(source))
    elif is_stored(path := as_path("partition", source)):
        return _square(_store.read_arrays("partition", path))
    else:
        d = read_graph(path)
    g = d.graph
    ids = (
        d.node_ids
        if d.node_ids is None or hasattr(d.node_ids, "shape")
        else np.array(d.node_ids, object)
    )
    return _square(
        _store.Stored(
            (g.num_src, g.num_dst),
            *edge_range(g, 0, g.num_edges),
            d.node_data,
            d.edge_data,
            ids,
            {},
        )
    )


def _square(whole: _store.Stored) -> _store.Stored:
    if whole.counts[0] != whole.counts[1]:
        raise ValueError(f"partition: the graph is bipartite, with sizes {whole.counts}")
    if taken := {NODES, OWNERS, EDGE_IDS} & {*whole.node_data, *whole.edge_data}:
        raise ValueError(
            f"partition: the graph is a part already: it has the feature {min(taken)!r}"
        )
    return whole


def _digest(whole: _store.Stored, owners: _Vector) -> str:
    """Ranks compare it, to refuse a mixture of two runs' files."""
    digest = hashlib.sha256(owners.data)
    for array in (whole.src, whole.dst, *whole.node_data.values(), *whole.edge_data.values()):
        for slab in _safetensors.entry(array).slabs:
            digest.update(_safetensors.raw(slab))
    return digest.hexdigest()[:32]


def _slabs(whole: _store.Stored) -> Iterator[tuple[int, _Vector, _Vector]]:
    """Where each starts, and its checked ends."""
    for start in range(0, len(whole.src), _SLAB_EDGES):
        edges = slice(start, start + _SLAB_EDGES)
        try:
            g = Graph(whole.src[edges], whole.dst[edges], whole.counts)
        except IndexError as error:
            raise ValueError(
                f"partition: the file is corrupt after edge {start}: {error}"
            ) from None
        src, dst = edge_range(g, 0, g.num_edges)
        yield start, src.numpy(), dst.numpy()


def _owners(whole: _store.Stored, parts: int, method: str | Ids) -> _Vector:
    nodes = whole.counts[0]
    if not isinstance(method, str):
        given = from_dlpack(as_ids("partition", "method", method)).to("cpu").numpy()
        if (
            given.shape != (nodes,)
            or given.dtype.kind not in "iu"
            or ((given < 0) | (given >= parts)).any()
        ):
            raise ValueError(
                f"partition: method must hold a part in [0, {parts}) for each of {nodes} nodes"
            )
        return given.astype(np.int32)
    if method not in ("metis", "stream"):
        raise ValueError(f"partition: method must be 'metis', 'stream' or an array, got {method!r}")
    weights = full(nodes, 1, "int64").numpy()
    for _, _, dst in _slabs(whole):
        np.add.at(weights, dst, 1 + _NODES_LIGHTER * nodes // len(whole.src))
    if method == "metis" and 1 < parts < nodes:
        return _metis(whole, parts, weights)
    middles = np.cumsum(weights) - weights // 2 - 1
    owners: _Vector = (middles * parts // max(weights.sum(), 1)).astype(np.int32)
    return owners


def _metis(whole: _store.Stored, parts: int, weights: _Vector) -> _Vector:
    try:
        pymetis = importlib.import_module("pymetis")
    except ImportError:
        raise ImportError("partition: method 'metis' needs the pymetis package") from None
    simple = Graph(whole.src, whole.dst, whole.counts).remove_self_loops()[0].to_undirected()[0]
    offsets, neighbors = (ids.numpy() for ids in simple.to_csr()[:2])
    cut = pymetis.part_graph(
        parts,
        pymetis.CSRAdjacency(offsets, neighbors),
        vweights=weights,
        options=pymetis.Options(seed=0),
    )
    return np.array(cut[1], np.int32)


class _Sizes(NamedTuple):
    nodes: int
    edges: int
    boundary_rows: int
    cut: int


def _write_part(
    path: str, whole: _store.Stored, owners: _Vector, part: int, notes: dict[str, Any]
) -> _Sizes:
    found = [(np.zeros(0, np.int64), *np.zeros((2, 0), np.int32))]
    for start, src, dst in _slabs(whole):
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

    def rows(arrays: dict[str, NDArray], ids: _Vector) -> dict[str, Any]:
        return {name: gather(x, from_dlpack(ids).to(x.device)) for name, x in arrays.items()}

    node_data = {NODES: nodes, OWNERS: owners[nodes]} | rows(whole.node_data, own)
    edge_data = {EDGE_IDS: edge_ids} | rows(whole.edge_data, edge_ids)
    d = GraphData(g, node_data, edge_data, ids_at(whole.node_ids, nodes))
    _store.write("partition", path, d, notes | {"part": part})
    return _Sizes(len(own), g.num_edges, len(boundary), len(remote))
