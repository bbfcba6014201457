"""Works out what kind of file this is, and reads it."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from typing import IO

from graphrt._array.ids import concat, nonzero
from graphrt._graph import Graph
from graphrt._ops import gather
from graphrt.io import _dgl, _store
from graphrt.io._data import GraphData, ids_at
from graphrt.io._files import Path, as_path
from graphrt.io._text import COMPRESSIONS, Text

#: Each format, and the other names and suffixes that stand for it.
FORMATS = {
    "edgelist": ("csv", "tsv", "txt", "edges", "el", "edge_list"),
    "mtx": ("mm", "matrix_market"),
    "npz": (),
    "dgl": ("bin",),
    "safetensors": (),
}

# Some of these would parse as edge lists, wrongly.
_FOREIGN = (
    "adjlist",
    "dot",
    "gexf",
    "gml",
    "gr",
    "graphml",
    "json",
    "jsonl",
    "metis",
    "net",
    "npy",
    "ods",
    "parquet",
    "pkl",
    "pt",
    "tar",
    "tgz",
    "xls",
    "xlsx",
    "xml",
    "zip",
    "zst",
)
_STORED_START = b"\0\0\0\0{"  # The high half of the header's length, and then the header.
_DGL_STARTS = (bytes.fromhex("3fa1b446f04f2edd"), bytes.fromhex("3f44a23fbe9f5add"))


def read_graph(
    path: Path,
    *,
    format: str | None = None,
    relabel: bool | None = None,
    header: bool | None = None,
    columns: Sequence[int | str] | None = None,
    undirected: bool = False,
    delimiter: str | None = None,
    decimal: str | None = None,
    comments: str | None = None,
    encoding: str | None = None,
) -> GraphData:
    """Read an edge list, or a Matrix Market, SciPy, DGL or graphrt file. Text may be compressed.

    Edge i is the i-th row, and a weight is ``edge_data["weight"]``. Options that are None are
    worked out from the file.

    Parameters
    ----------
    format
        "edgelist", "mtx", "npz", "dgl" or "safetensors".
    relabel
        By default, non-negative integer ids are kept, and names are numbered from 0. True numbers
        integers afresh too, and False refuses names. `node_ids` then has the originals.
    header
        Whether an edge list has a row that names its columns.
    columns
        Its source, its target and perhaps its weight: each a name, or a position from 0.
    undirected
        Append the reverse of each edge that is not a loop.
    delimiter, decimal
        One character each. A space stands for any run of spaces and tabs.
    comments
        The characters that start a comment; by default ``#`` and ``%``.
    encoding
        By default UTF-8, or what a byte order mark says.

    Raises
    ------
    ValueError
        With the line and the cause, if the file is broken or can be read in two ways.
    """
    name = as_path("read_graph", path)
    if not isinstance(columns, list | tuple | range | None) or not all(
        isinstance(column, str) or hasattr(column, "__index__") for column in columns or ()
    ):
        raise TypeError(
            f"read_graph: columns must be a tuple of names or positions, got {columns!r}"
        )
    for option, value in {"relabel": relabel, "header": header}.items():
        if not isinstance(value, bool | None):  # To pandas, header=0 means that there is one.
            raise TypeError(f"read_graph: {option} must be True, False or None, got {value!r}")
    kind = format_named(format)
    if format is not None and kind is None:
        raise ValueError(f"read_graph: format must be one of {', '.join(FORMATS)}, got {format!r}")

    with _opened(name) as file:
        kind = kind or _format_of(name, file.read(9))
        if kind in ("edgelist", "mtx"):
            text = Text(name, file, encoding)
            is_matrix = kind == "mtx" or (format is None and text.is_matrix_market())
            options = header, list(columns or ()), delimiter, decimal, comments
            return text.read(is_matrix, relabel, bool(undirected), *options)
        if any(
            option is not None
            for option in (header, columns, delimiter, decimal, comments, encoding)
        ):
            raise ValueError(
                f"read_graph: only relabel and undirected apply to {name}, whose format is {kind}"
            )
        d = _read_binary(name, kind, file)
    if (relabel or undirected) and d.graph.num_src != d.graph.num_dst:
        raise ValueError(
            f"read_graph: {name}: relabel and undirected do not apply to a bipartite graph"
        )
    d = _compacted(d) if relabel else d
    return _mirrored(d) if undirected else d


def is_stored(path: str) -> bool:
    """Whether this is a file in graphrt's own format, as far as its start shows."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(9)[4:] == _STORED_START


def format_named(name: object) -> str | None:
    word = name.lower() if isinstance(name, str) else None
    return next((kind for kind, others in FORMATS.items() if word in (kind, *others)), None)


def suffixes(path: str) -> tuple[str, str]:
    """In lower case, and perhaps empty: the format's with no dot, and the compression's."""
    stem, last = os.path.splitext(path.lower())
    return (os.path.splitext(stem)[1][1:], last) if last in COMPRESSIONS else (last[1:], "")


@contextlib.contextmanager
def _opened(path: str) -> Iterator[IO[bytes]]:
    with open(path, "rb") as file:
        if file.seekable():
            yield file
            return
        with tempfile.TemporaryFile() as copy:  # Text may have to be read twice.
            shutil.copyfileobj(file, copy)
            copy.seek(0)
            yield copy


def _format_of(path: str, start: bytes) -> str:
    suffix = suffixes(path)[0]
    if start.startswith(_DGL_STARTS):
        return "dgl"
    if start[4:] == _STORED_START:
        return "safetensors"
    if suffix in _FOREIGN:
        raise ValueError(
            f"read_graph: {path}: .{suffix} files are not supported: unpack it, or export an edge "
            "list; if it is one, pass format='edgelist'"
        )
    return "npz" if start.startswith(b"PK\3\4") else format_named(suffix) or "edgelist"


def _read_binary(path: str, kind: str, file: IO[bytes]) -> GraphData:
    if kind == "safetensors":
        return _store.read("read_graph", path, mmap=True)[0]
    if kind == "npz":
        from graphrt.io import _npz  # Here, because zipfile is slow to import.

        return _npz.read(path, file)
    graphs = _dgl.load_dgl_graphs(path)[0]
    if len(graphs) != 1:
        raise ValueError(
            f"read_graph: {path} holds {len(graphs)} graphs: use graphrt.io.load_dgl_graphs"
        )
    if d := graphs[0] if isinstance(graphs[0], GraphData) else _dgl.as_plain(graphs[0]):
        return d
    raise ValueError(
        f"read_graph: {path} holds a heterogeneous graph: use graphrt.io.load_dgl_graphs"
    )


def _compacted(d: GraphData) -> GraphData:
    g, kept = d.graph.compact()
    ids = kept if d.node_ids is None else ids_at(d.node_ids, kept)
    return GraphData(
        g, {name: gather(x, kept) for name, x in d.node_data.items()}, d.edge_data, ids
    )


def _mirrored(d: GraphData) -> GraphData:
    src, dst = d.graph.edges()
    others = nonzero(src != dst)
    g = Graph(
        concat([src, gather(dst, others)]), concat([dst, gather(src, others)]), d.graph.num_nodes
    )
    edge_data = {name: concat([x, gather(x, others)]) for name, x in d.edge_data.items()}
    return GraphData(g, d.node_data, edge_data, d.node_ids)
