"""Chooses the part that each node goes to."""

from __future__ import annotations

import importlib
import importlib.util
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from graphrt._array.arguments import as_ids
from graphrt._array.dense import empty, full
from graphrt._array.exchange import from_dlpack
from graphrt._array.types import Ids
from graphrt._graph import Graph, far_ids_advice
from graphrt.io import _format
from graphrt.io._files import edge_range

Vector: TypeAlias = np.ndarray[Any, Any]

_SLAB_EDGES = 1 << 18

# All the nodes weigh this many times less than the edges: enough to share out those with none.
_NODES_LIGHTER = 50

# About what choosing the owners and writing a part hold at once.
_BYTES_PER_NODE = 40

_METIS = """
import sys, numpy as np, pymetis
offsets, neighbors, weights = (np.load(f"{sys.argv[1]}/{i}.npy") for i in range(3))
graph, options = pymetis.CSRAdjacency(offsets, neighbors), pymetis.Options(seed=0)
cut = pymetis.part_graph(int(sys.argv[2]), graph, vweights=weights, options=options)
np.save(f"{sys.argv[1]}/owners.npy", np.array(cut[1], np.int32))
"""


def has_metis() -> bool:
    """Whether pymetis is installed, and is 2025.2 or later."""
    return bool(importlib.util.find_spec("pymetis")) and hasattr(
        importlib.import_module("pymetis"), "CSRAdjacency"
    )


def slabs(whole: _format.Stored) -> Iterator[tuple[int, Vector, Vector]]:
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


def owners_of(whole: _format.Stored, parts: int, method: str | Ids) -> Vector:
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
    if method == "metis" and not has_metis():
        raise ImportError("partition: method 'metis' needs the pymetis package, 2025.2 or later")
    try:
        empty(nodes * _BYTES_PER_NODE, "uint8")  # It touches no page, and is refused at once.
    except MemoryError:
        advice = far_ids_advice(nodes, len(whole.src))
        raise MemoryError(
            f"partition: {nodes} nodes need more memory than there is{advice}"
        ) from None
    weights = full(nodes, 1, "int64").numpy()
    for _, _, dst in slabs(whole):
        np.add.at(weights, dst, 1 + _NODES_LIGHTER * nodes // len(whole.src))
    if method == "metis" and 1 < parts < nodes:
        return _by_metis(whole, parts, weights)
    return _in_runs(weights, np.ones(parts, np.int64))


def _in_runs(weights: Vector, shares: Vector) -> Vector:
    """Give each part a run of consecutive items, whose weight is in proportion to its share."""
    middles = np.cumsum(weights) - weights // 2 - 1
    ends = np.cumsum(shares, dtype=object) * max(int(weights.sum()), 1)
    firsts = (-(-ends // int(shares.sum()))).astype(np.int64)
    owners: Vector = np.searchsorted(firsts, middles, "right").astype(np.int32)
    return owners


def _by_metis(whole: _format.Stored, parts: int, weights: Vector) -> Vector:
    """Nodes with no neighbour are slow in METIS, and free to place: they even out the parts."""
    simple, joined = Graph(whole.src, whole.dst, whole.counts).remove_self_loops()[0].compact()
    owners, nodes = np.full(len(weights), -1, np.int32), joined.numpy()
    if len(nodes) > parts:
        offsets, neighbors = simple.to_undirected()[0].to_csr()[:2]
        owners[nodes] = _run_metis(parts, offsets.numpy(), neighbors.numpy(), weights[nodes])
    else:
        owners[nodes] = np.arange(len(nodes))
    if len(alone := np.flatnonzero(owners < 0)):
        loads = np.bincount(owners[nodes], weights[nodes], parts).astype(np.int64)
        room = np.maximum(weights.sum() // parts + 1 - loads, 0)
        owners[alone] = _in_runs(weights[alone], room)
    sizes = np.bincount(owners, minlength=parts)
    for part in np.flatnonzero(
        sizes == 0
    ):  # A hub that outweighs a part's share can leave one empty.
        members = np.flatnonzero(owners == (fullest := sizes.argmax()))
        moved = members[np.argsort(weights[members], kind="stable")[: len(members) // 2]]
        owners[moved], sizes[part], sizes[fullest] = part, len(moved), len(members) - len(moved)
    return owners


def _run_metis(parts: int, *arrays: Vector) -> Vector:
    """In a process of its own, since it prints to the standard output and ignores Ctrl-C."""
    with tempfile.TemporaryDirectory() as folder:
        for i, array in enumerate(arrays):
            np.save(f"{folder}/{i}.npy", array)
        done = subprocess.run(
            [sys.executable, "-P", "-c", _METIS, folder, str(parts)],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2] or f"status {done.returncode}"
            raise RuntimeError(f"partition: METIS failed with {cause}; method 'stream' needs less")
        owners: Vector = np.load(f"{folder}/owners.npy")
    return owners
