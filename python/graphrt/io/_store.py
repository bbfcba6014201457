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
from graphrt._graph import Graph, is_stated_bipartite
from graphrt.io import _safetensors
from graphrt.io._data import GraphData, checked, named_arrays
from graphrt.io._files import SLAB_BYTES, Path, as_path, edge_slabs

#: The latest. A file that needs nothing of it is written as version 1, which every release opens.
VERSION = 2


def save(
    path: Path,
    graph: Graph,
    node_data: Mapping[str, Array] | None = None,
    edge_data: Mapping[str, Array] | None = None,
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
    node_data, edge_data
        Arrays with a row for each node, or edge.
    node_ids, src_ids, dst_ids
        An int or a str for each node, or for each of two sets, as `read_graph` gives them.
    checksum
        Store one, which `load` then checks. That reads the whole file.
    """
    given: tuple[Any, Any] = node_data, edge_data
    write(
        "save",
        as_path("save", path),
        GraphData(graph, *given, node_ids, src_ids, dst_ids),
        checksum=checksum,
    )


def load(path: Path, *, mmap: bool = True, verify: bool = True) -> GraphData:
    """Open what `save` wrote. The graph is copied and checked.

    Parameters
    ----------
    mmap
        Map the features, so that each page is read when it is first used, and processes share it. A
        write to them never reaches the file. False reads them into memory.
    verify
        Check the file's checksum, if it has one.
    """
    return read("load", as_path("load", path), mmap, verify)[0]


def write(
    who: str,
    path: str,
    data: GraphData,
    notes: Mapping[str, object] | None = None,
    *,
    checksum: bool = False,
) -> None:
    """`notes` go into the metadata."""
    d = checked(who, data)
    g = d.graph

    def end(side: int) -> Iterator[NDArray]:
        return (ends[side] for _, *ends in edge_slabs(g, SLAB_BYTES // 8))

    two_sets = _id_arrays(who, "src", g.num_src, d.src_ids) | _id_arrays(
        who, "dst", g.num_dst, d.dst_ids
    )
    if two_sets and not g.bipartite:
        raise ValueError(f"{who}: src_ids and dst_ids are for a bipartite graph; give node_ids")
    flag = {"bipartite": "true"} if is_stated_bipartite(g) else {}
    arrays = _id_arrays(who, "node", g.num_src, d.node_ids) | two_sets
    arrays |= {f"node_data/{name}": array for name, array in d.node_data.items()}
    arrays |= {f"edge_data/{name}": array for name, array in d.edge_data.items()}
    entries = {
        name: _safetensors.Entry(DType("int32"), (g.num_edges,), end(side))
        for side, name in enumerate(["src", "dst"])
    }
    entries |= {name: _safetensors.entry(array) for name, array in arrays.items()}
    metadata = {
        "format": "graphrt",
        "version": 2 if flag or two_sets else 1,
        "num_src": g.num_src,
        "num_dst": g.num_dst,
        **flag,
        **(notes or {}),
    }
    _safetensors.write(
        who, path, entries, {key: str(value) for key, value in metadata.items()}, checksum
    )


def _id_arrays(who: str, kind: str, count: int, ids: Any) -> dict[str, NDArray]:
    if ids is None:
        return {}
    texts = isinstance(ids, list | tuple) or (
        isinstance(ids, np.ndarray) and ids.dtype.kind in "OUT"
    )
    if texts and all(isinstance(name, str) for name in ids):
        names = [name.encode(errors="surrogatepass") for name in ids]
        shape: tuple[int, ...] = (len(names),)
        arrays = {
            f"{kind}_names": from_dlpack(bytearray().join(names)),
            f"{kind}_name_offsets": from_dlpack(
                np.array([0, *itertools.accumulate(map(len, names))])
            ),
        }
    else:
        numbers = from_dlpack(as_ids(who, f"{kind}_ids", list(ids) if texts else ids))
        if not numbers.dtype.startswith(("int", "uint")):
            raise TypeError(f"{who}: {kind}_ids must be ints or strs, got {numbers.dtype}")
        shape, arrays = numbers.shape, {f"{kind}_ids": numbers}
    if shape != (count,):
        raise ValueError(f"{who}: {kind}_ids must have shape ({count},), got {shape}")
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
    bipartite: bool = False  # As stated.
    src_ids: Any = None
    dst_ids: Any = None


@contextlib.contextmanager
def _blaming(who: str, path: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, IndexError, TypeError) as error:
        raise ValueError(f"{who}: {path}: {error}") from None


def read(who: str, path: str, mmap: bool, verify: bool = True) -> tuple[GraphData, dict[str, Any]]:
    """The content, and the metadata."""
    file = read_arrays(who, path, verify)
    data = file.node_data, file.edge_data, file.node_ids, file.src_ids, file.dst_ids
    with _blaming(who, path):
        g = Graph(file.src, file.dst, file.counts, bipartite=file.bipartite or None)
    return GraphData(g, *(data if mmap else copy.deepcopy(data))), file.metadata


def read_arrays(who: str, path: str, verify: bool = True) -> Stored:
    with _blaming(who, path):
        file = _safetensors.Mapped(who, path)
        if file.metadata.get("format") != "graphrt":
            raise ValueError("this is a safetensors file, but not one of graphrt's")
        if (version := number(file.metadata, "version")) not in range(1, VERSION + 1):
            advice = ": upgrade graphrt" if version > VERSION else ""
            raise ValueError(
                f"the format version is {version}, and this graphrt reads 1 to {VERSION}{advice}"
            )
        if verify:
            file.verify()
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

    def ids_of(kind: str, count: int) -> Any:
        ids: Any = arrays.pop(f"{kind}_ids", None)
        if ids is None and f"{kind}_names" in arrays:
            ids = _names(take(f"{kind}_names"), take(f"{kind}_name_offsets"))
        if ids is not None and ids.shape != (count,):
            raise ValueError(f"there are {count} nodes, but their ids have shape {ids.shape}")
        return ids

    # In version 1, the key is one of those that are ignored.
    bipartite = number(metadata, "version") > 1 and metadata.get("bipartite") == "true"
    data = group("node_data", *counts), group("edge_data", len(src))
    sides = ids_of("src", counts[0]), ids_of("dst", counts[1])
    stored = Stored(counts, src, dst, *data, ids_of("node", counts[0]), metadata, bipartite, *sides)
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
