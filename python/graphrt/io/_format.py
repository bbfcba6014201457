"""graphrt's own format, for one Graph. docs/files.md describes it."""

from __future__ import annotations

import contextlib
import copy
import itertools
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np

from graphrt._array.arguments import as_ids
from graphrt._array.exchange import from_dlpack
from graphrt._array.ndarray import NDArray
from graphrt._array.types import DType
from graphrt._graph import Graph, is_stated_bipartite
from graphrt.io import _safetensors
from graphrt.io._data import GraphData, checked, named_arrays
from graphrt.io._files import SLAB_BYTES, edge_slabs

_T = TypeVar("_T")

#: The latest. A file that needs nothing of it is written as version 1, which every release opens.
VERSION = 2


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
    two_sets = id_arrays(who, "src", g.num_src, d.src_ids) | id_arrays(
        who, "dst", g.num_dst, d.dst_ids
    )
    if two_sets and not g.bipartite:
        raise ValueError(f"{who}: src_ids and dst_ids are for a bipartite graph; give node_ids")
    flag = {"bipartite": "true"} if is_stated_bipartite(g) else {}
    arrays = id_arrays(who, "node", g.num_src, d.node_ids) | two_sets
    for what in "node_data", "edge_data", "graph_data":
        arrays |= under(what, getattr(d, what))
    metadata = {
        "version": 2 if flag or two_sets or d.graph_data else 1,
        "num_src": g.num_src,
        "num_dst": g.num_dst,
        **flag,
        **(notes or {}),
    }
    write_entries(who, path, edge_entries(g) | entries_of(arrays), metadata, checksum)


def write_entries(
    who: str,
    path: str,
    entries: Mapping[str, _safetensors.Entry],
    metadata: Mapping[str, object],
    checksum: bool,
) -> None:
    texts = {"format": "graphrt"} | {key: str(value) for key, value in metadata.items()}
    _safetensors.write(who, path, entries, texts, checksum)


def under(folder: str, named: Mapping[str, _T]) -> dict[str, _T]:
    return {f"{folder}/{name}": value for name, value in named.items()}


def entries_of(arrays: Mapping[str, NDArray]) -> dict[str, _safetensors.Entry]:
    return {name: _safetensors.entry(array) for name, array in arrays.items()}


def edge_entries(g: Graph) -> dict[str, _safetensors.Entry]:
    def end(side: int) -> Iterator[NDArray]:
        return (ends[side] for _, *ends in edge_slabs(g, SLAB_BYTES // 8))

    return {
        name: _safetensors.Entry(DType("int32"), (g.num_edges,), end(side))
        for side, name in enumerate(["src", "dst"])
    }


def id_arrays(who: str, kind: str, count: int, ids: Any) -> dict[str, NDArray]:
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
    graph_data: Any = None


@contextlib.contextmanager
def blaming(who: str, path: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, IndexError, TypeError) as error:
        raise ValueError(f"{who}: {path}: {error}") from None


def read(who: str, path: str, mmap: bool, verify: bool = True) -> tuple[GraphData, dict[str, Any]]:
    """The content, and the metadata."""
    file = read_arrays(who, path, verify)
    with blaming(who, path):
        return graph_data(file, mmap), file.metadata


def graph_data(file: Stored, mmap: bool) -> GraphData:
    g = Graph(file.src, file.dst, file.counts, bipartite=file.bipartite or None)
    data = (
        file.node_data,
        file.edge_data,
        file.node_ids,
        file.src_ids,
        file.dst_ids,
        file.graph_data,
    )
    return GraphData(g, *(data if mmap else copy.deepcopy(data)))


def read_arrays(who: str, path: str, verify: bool = True) -> Stored:
    with blaming(who, path):
        content = Content(who, path, verify)
        if content.kind != "graph":
            what = "a HeteroGraph" if content.kind == "hetero" else "a data set of graphs"
            raise ValueError(f"it holds {what}, and not one Graph: use graphrt.load")
        return one_graph(content)


class Content:
    """A file's mapped arrays, each of which is taken once. ValueError says what is wrong."""

    def __init__(self, who: str, path: str, verify: bool) -> None:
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
        self.metadata, self._arrays = file.metadata, file.arrays()
        # In version 1, these keys are among those that are ignored.
        self.kind = self.metadata.get("kind", "graph") if version > 1 else "graph"
        self.bipartite = version > 1 and self.metadata.get("bipartite") == "true"
        if self.kind not in ("graph", "hetero", "dataset"):
            raise ValueError(f"the file holds a {self.kind!r}, which this graphrt does not know")

    def take(self, name: str) -> NDArray:
        if name not in self._arrays:
            raise ValueError(f"the array {name!r} is missing")
        return self._arrays.pop(name)

    def group(self, folder: str, *rows: int) -> dict[str, NDArray]:
        names = [name for name in self._arrays if name.startswith(f"{folder}/")]
        arrays = {name[len(folder) + 1 :]: self.take(name) for name in names}
        return named_arrays("the file is corrupt", folder, arrays, *rows)

    def ends(self, prefix: str = "") -> tuple[NDArray, NDArray]:
        src, dst = self.take(f"{prefix}src"), self.take(f"{prefix}dst")
        if src.ndim != 1 or src.shape != dst.shape:
            raise ValueError(
                f"src and dst must have one length, got shapes {src.shape} and {dst.shape}"
            )
        return src, dst

    def ids(self, kind: str, count: int) -> Any:
        ids: Any = self._arrays.pop(f"{kind}_ids", None)
        if ids is None and f"{kind}_names" in self._arrays:
            ids = _names(self.take(f"{kind}_names"), self.take(f"{kind}_name_offsets"))
        if ids is not None and ids.shape != (count,):
            raise ValueError(f"there are {count} nodes, but their ids have shape {ids.shape}")
        return ids

    def check_all_taken(self) -> None:
        if self._arrays:
            raise ValueError(f"the array {next(iter(self._arrays))!r} is no part of the format")


def number(metadata: Mapping[str, Any], key: str) -> int:
    text = metadata.get(key)
    if not isinstance(text, str) or not re.fullmatch("[0-9]{1,18}", text):
        raise ValueError(f"the metadata's {key} must be a number, but is {text!r}")
    return int(text)


def one_graph(file: Content) -> Stored:
    counts = number(file.metadata, "num_src"), number(file.metadata, "num_dst")
    src, dst = file.ends()
    stored = Stored(
        *(counts, src, dst),
        file.group("node_data", *counts),
        file.group("edge_data", len(src)),
        file.ids("node", counts[0]),
        file.metadata,
        file.bipartite,
        file.ids("src", counts[0]),
        file.ids("dst", counts[1]),
        file.group("graph_data"),
    )
    file.check_all_taken()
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
