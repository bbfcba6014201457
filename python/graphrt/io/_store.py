"""graphrt's own format. docs/files.md describes it."""

from __future__ import annotations

import contextlib
import copy
import itertools
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from graphrt._array.arguments import as_ids
from graphrt._array.exchange import from_dlpack
from graphrt._array.ndarray import NDArray
from graphrt._array.types import Array, DType
from graphrt._graph import Graph
from graphrt.io import _safetensors
from graphrt.io._data import GraphData, checked, named_arrays
from graphrt.io._files import SLAB_BYTES, Path, as_path, edge_slabs

VERSION = 1


def save(
    path: Path,
    graph: Graph,
    node_data: Mapping[str, Array] | None = None,
    edge_data: Mapping[str, Array] | None = None,
    *,
    node_ids: Any = None,
) -> None:
    """Write a graph and its features, from any device, as a safetensors file.

    If this fails or is killed, an older file of that name stays whole. Arrays that were loaded
    from that one stay valid in any case.

    Parameters
    ----------
    node_data, edge_data
        Arrays with a row for each node, or edge.
    node_ids
        An int or a str for each node, as `read_graph` gives them.
    """
    given: tuple[Any, Any] = node_data, edge_data
    write("save", as_path("save", path), GraphData(graph, *given, node_ids))


def load(path: Path, *, mmap: bool = True) -> GraphData:
    """Open what `save` wrote. The graph is copied and checked.

    Parameters
    ----------
    mmap
        Map the features, so that each page is read when it is first used, and processes share it. A
        write to them never reaches the file. False reads them into memory.
    """
    return read("load", as_path("load", path), mmap)[0]


def write(who: str, path: str, data: GraphData, notes: Mapping[str, object] | None = None) -> None:
    """`notes` go into the metadata."""
    d = checked(who, data)
    g = d.graph

    def end(side: int) -> Iterator[NDArray]:
        return (ends[side] for _, *ends in edge_slabs(g, SLAB_BYTES // 8))

    arrays = _id_arrays(who, g, d.node_ids)
    arrays |= {f"node_data/{name}": array for name, array in d.node_data.items()}
    arrays |= {f"edge_data/{name}": array for name, array in d.edge_data.items()}
    entries = {
        name: _safetensors.Entry(DType("int32"), (g.num_edges,), end(side))
        for side, name in enumerate(["src", "dst"])
    }
    entries |= {name: _safetensors.entry(array) for name, array in arrays.items()}
    metadata = {
        "format": "graphrt",
        "version": VERSION,
        "num_src": g.num_src,
        "num_dst": g.num_dst,
        **(notes or {}),
    }
    _safetensors.write(who, path, entries, {key: str(value) for key, value in metadata.items()})


def _id_arrays(who: str, g: Graph, ids: Any) -> dict[str, NDArray]:
    if ids is None:
        return {}
    texts = isinstance(ids, list | tuple) or (
        isinstance(ids, np.ndarray) and ids.dtype.kind in "OUT"
    )
    if texts and all(isinstance(name, str) for name in ids):
        names = [name.encode(errors="surrogatepass") for name in ids]
        shape: tuple[int, ...] = (len(names),)
        arrays = {
            "node_names": from_dlpack(bytearray().join(names)),
            "node_name_offsets": from_dlpack(np.array([0, *itertools.accumulate(map(len, names))])),
        }
    else:
        numbers = from_dlpack(as_ids(who, "node_ids", list(ids) if texts else ids))
        if not numbers.dtype.startswith(("int", "uint")):
            raise TypeError(f"{who}: node_ids must be ints or strs, got {numbers.dtype}")
        shape, arrays = numbers.shape, {"node_ids": numbers}
    if shape != (g.num_src,):
        raise ValueError(f"{who}: node_ids must have shape ({g.num_src},), got {shape}")
    return arrays


class Stored(NamedTuple):
    """A file's content, all mapped. The ids in `src` and `dst` are not yet checked."""

    counts: tuple[int, int]
    src: NDArray
    dst: NDArray
    node_data: dict[str, NDArray]
    edge_data: dict[str, NDArray]
    node_ids: Any
    metadata: dict[str, Any]


@contextlib.contextmanager
def _blaming(who: str, path: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, IndexError, TypeError) as error:
        raise ValueError(f"{who}: {path}: {error}") from None


def read(who: str, path: str, mmap: bool) -> tuple[GraphData, dict[str, Any]]:
    """The content, and the metadata."""
    counts, src, dst, node_data, edge_data, ids, metadata = read_arrays(who, path)
    if not mmap:
        node_data, edge_data, ids = copy.deepcopy((node_data, edge_data, ids))
    with _blaming(who, path):
        return GraphData(Graph(src, dst, counts), node_data, edge_data, ids), metadata


def read_arrays(who: str, path: str) -> Stored:
    with _blaming(who, path):
        file = _safetensors.Mapped(who, path)
        if file.metadata.get("format") != "graphrt":
            raise ValueError("this is a safetensors file, but not one of graphrt's")
        if (version := number(file.metadata, "version")) != VERSION:
            advice = ": upgrade graphrt" if version > VERSION else ""
            raise ValueError(
                f"the format version is {version}, and this graphrt reads {VERSION}{advice}"
            )
        return _assemble(file.arrays(), file.metadata)


def number(metadata: Mapping[str, Any], key: str) -> int:
    text = metadata.get(key)
    if not isinstance(text, str) or not re.fullmatch("[0-9]{1,18}", text):
        raise ValueError(f"the metadata's {key} must be a number, but is {text!r}")
    return int(text)


def _assemble(arrays: dict[str, NDArray], metadata: dict[str, Any]) -> Stored:
    def take(name: str) -> NDArray:
        if name not in arrays:
            raise ValueError(f"the array {name!r} is missing")
        return arrays.pop(name)

    def group(what: str, *rows: int) -> dict[str, NDArray]:
        names = [name for name in arrays if name.startswith(f"{what}/")]
        return named_arrays(
            "the file is corrupt",
            what,
            {name.partition("/")[2]: take(name) for name in names},
            *rows,
        )

    counts = number(metadata, "num_src"), number(metadata, "num_dst")
    src, dst = take("src"), take("dst")
    if src.ndim != 1 or src.shape != dst.shape:
        raise ValueError(
            f"src and dst must have one length, got shapes {src.shape} and {dst.shape}"
        )
    ids: Any = arrays.pop("node_ids", None)
    if ids is None and "node_names" in arrays:
        ids = _names(take("node_names"), take("node_name_offsets"))
    if ids is not None and ids.shape != counts[:1]:
        raise ValueError(f"there are {counts[0]} nodes, but their ids have shape {ids.shape}")
    stored = Stored(
        counts, src, dst, group("node_data", *counts), group("edge_data", len(src)), ids, metadata
    )
    if arrays:
        raise ValueError(f"the array {next(iter(arrays))!r} is no part of the format")
    return stored


def _names(letters: NDArray, offsets: NDArray) -> np.ndarray[Any, Any]:
    cuts = offsets.tolist() if offsets.dtype == "int64" and offsets.ndim == 1 else []
    if (
        letters.dtype != "uint8"
        or cuts[:1] != [0]
        or cuts[-1] != letters.size
        or cuts != sorted(cuts)
    ):
        raise ValueError("the offsets of the node names do not fit them")
    text = letters.numpy().tobytes()
    return np.array(
        [text[a:b].decode(errors="surrogatepass") for a, b in itertools.pairwise(cuts)], object
    )
