"""Works out what kind of file this is, and reads it."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from typing import IO, Any, overload

from graphrt._array.ids import concat, nonzero, unique
from graphrt._graph import Graph, stated
from graphrt._graph.tuples import each
from graphrt._ops import gather
from graphrt.io import _dgl, _format
from graphrt.io._data import GraphData, HeteroGraphData, ids_at
from graphrt.io._files import Path, as_path
from graphrt.io._text import COMPRESSIONS, Text
from graphrt.io._typed import by_relation

#: Each format, and the other names and suffixes that stand for it.
FORMATS = {
    "edgelist": ("csv", "tsv", "txt", "edges", "el", "edge_list", "konect"),
    "adjlist": ("adjacency_list",),
    "metis": (),
    "mtx": ("mm", "matrix_market"),
    "npz": (),
    "parquet": ("pq",),
    "dgl": ("bin",),
    "safetensors": (),
}

# Some of these would parse as edge lists, wrongly.
_FOREIGN = (
    "dot",
    "gexf",
    "gml",
    "gr",
    "graphml",
    "json",
    "jsonl",
    "net",
    "npy",
    "ods",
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
_TEXT = ("edgelist", "adjlist", "metis", "mtx")
_STORED_START = b"\0\0\0\0{"  # The high half of the header's length, and then the header.
_PARQUET = b"PAR1\x15"  # With the first byte of a header, since a text may start with that name.
_DGL_STARTS = (bytes.fromhex("3fa1b446f04f2edd"), bytes.fromhex("3f44a23fbe9f5add"))


@overload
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
    bipartite: bool | None = None,
    edge_type: None = None,
) -> GraphData: ...
@overload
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
    bipartite: bool | None = None,
    edge_type: int | str,
) -> HeteroGraphData: ...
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
    bipartite: bool | None = None,
    edge_type: int | str | None = None,
) -> Any:
    """Read an edge or adjacency list; or a Parquet, Matrix Market, METIS, SciPy or DGL file.

    It gives a GraphData, or with `edge_type` a HeteroGraphData. It also reads what `save` wrote
    of one Graph.

    Edge i is the i-th in the file, and a weight is ``edge_data["weight"]``. Text may be compressed.
    Options that are None are worked out from the file.

    Parameters
    ----------
    format
        "edgelist", "parquet", "adjlist", "metis", "mtx", "npz", "dgl" or "safetensors".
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
    bipartite
        Whether the sources and the targets are two sets of nodes, such as users and films. If ids
        are numbered afresh, `src_ids` and `dst_ids` then have the originals.
    edge_type
        The column of an edge list or a Parquet file that names each edge's relation, as in triples.
        The node types are as in `from_table`.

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
    for option, value in {"relabel": relabel, "header": header, "bipartite": bipartite}.items():
        if not isinstance(value, bool | None):  # To pandas, header=0 means that there is one.
            raise TypeError(f"read_graph: {option} must be True, False or None, got {value!r}")
    if isinstance(edge_type, bool) or not isinstance(edge_type, str | int | None):
        raise TypeError(f"read_graph: edge_type must be a name or a position, got {edge_type!r}")
    kind = format_named(format)
    if format is not None and kind is None:
        raise ValueError(f"read_graph: format must be one of {', '.join(FORMATS)}, got {format!r}")

    text_options = header, list(columns or ()), delimiter, decimal, comments
    has_text_options = any(option not in (None, []) for option in text_options)
    with _opened(name) as file:
        kind = kind or _format_of(name, file.read(9))
        if kind == "parquet":
            if any(option is not None for option in (header, *text_options[2:], encoding)):
                raise ValueError(f"read_graph: the options for text do not apply to {name}")
            from graphrt.io import _parquet  # Here, because it needs pyarrow.

            def finish(d: GraphData, types: Any) -> tuple[GraphData, Any]:
                return _with_reverses(name, d, types) if undirected else (d, types)

            return _parquet.read(name, file, relabel, columns or (), bipartite, edge_type, finish)
        if edge_type is not None:
            if kind != "edgelist" or (text := Text(name, file, encoding)).is_matrix_market():
                raise ValueError(f"read_graph: edge_type needs an edge list, and {name} is none")
            given = relabel, bool(undirected), *text_options, bipartite
            return by_relation(f"read_graph: {name}", *text.read_all(kind, given, edge_type))
        if kind in _TEXT:
            text = Text(name, file, encoding)
            kind = "mtx" if format is None and text.is_matrix_market() else kind
            options = relabel, bool(undirected), *text_options, bipartite
            may_be_metis = format is None and suffixes(name)[0] == "graph" and not has_text_options
            if kind == "edgelist" and may_be_metis:
                kind, d = _read_metis_or_edges(text, options)
            elif kind == "metis" and has_text_options:
                raise ValueError(
                    f"read_graph: the options for edge lists do not apply to {name}, a METIS file"
                )
            else:
                d = text.read(kind, *options)
            if kind != "metis":
                return d
            undirected = False  # It lists both directions.
        elif has_text_options or encoding is not None:
            raise ValueError(
                f"read_graph: only relabel, undirected and bipartite apply to {name}, "
                f"whose format is {kind}"
            )
        else:
            d = _read_binary(name, kind, file)
    d = _as_stated(name, d, bipartite)
    if relabel:
        d = without_lone_nodes(name, d)
    return _with_reverses(name, d, None)[0] if undirected else d


def _read_metis_or_edges(text: Text, options: tuple[object, ...]) -> tuple[str, GraphData]:
    """Both are called .graph. METIS's counts and symmetry leave no doubt, so it goes first."""
    try:
        return "metis", text.read("metis", *options)
    except ValueError as error:
        refusal = error
    try:
        return "edgelist", text.read("edgelist", *options)
    except ValueError as error:
        cause = str(error).removeprefix("read_graph: ")
        raise ValueError(f"{refusal}. Nor is it an edge list: {cause}") from None


def _as_stated(name: str, d: GraphData, bipartite: bool | None) -> GraphData:
    g = d.graph
    if bipartite is False and g.bipartite:
        if g.num_src != g.num_dst or d.src_ids is not None or d.dst_ids is not None:
            raise ValueError(
                f"read_graph: {name} holds two sets of nodes, so bipartite cannot be False"
            )
        return dataclasses.replace(d, graph=Graph(*g.edges(), g.num_src))
    return dataclasses.replace(d, graph=stated(g, True)) if bipartite else d


def is_stored(path: str) -> bool:
    """Whether this is a file in graphrt's own format, as far as its start shows."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(9)[4:] == _STORED_START


def lists_only_edges(path: str, format: str | None) -> bool:
    """Whether a file that has been read is of a format with no way to declare a node."""
    kind = format_named(format)
    if kind is None and os.path.isfile(path):
        with open(path, "rb") as file:
            kind = _format_of(path, file.read(9))
    return kind in (None, "edgelist", "parquet")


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
    if start.startswith(_PARQUET):
        return "parquet"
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
        return _format.read("read_graph", path, mmap=True)[0]
    if kind == "npz":
        from graphrt.io import _npz  # Here, because zipfile is slow to import.

        return _npz.read(path, file)
    graphs = _dgl.load_dgl_graphs(path)[0]
    if len(graphs) != 1:
        raise ValueError(
            f"read_graph: {path} holds {len(graphs)} graphs: use graphrt.io.load_dgl_graphs"
        )
    if (
        d := graphs[0]
        if isinstance(graphs[0], GraphData)
        else _dgl.as_plain(graphs[0], equal_sides=True)
    ):
        return d
    raise ValueError(
        f"read_graph: {path} holds a heterogeneous graph: use graphrt.io.load_dgl_graphs"
    )


def without_lone_nodes(name: str, d: GraphData) -> GraphData:
    if d.graph.bipartite:
        return _compacted_sides(name, d)
    g, kept = d.graph.compact()
    ids = kept if d.node_ids is None else ids_at(d.node_ids, kept)
    node_data = {name: gather(x, kept) for name, x in d.node_data.items()}
    return dataclasses.replace(d, graph=g, node_data=node_data, node_ids=ids)


def _compacted_sides(name: str, d: GraphData) -> GraphData:
    if d.node_data:
        raise ValueError(
            f"read_graph: {name}: relabel does not apply to a bipartite graph with node data"
        )
    (sources, src), (targets, dst) = (unique(ids, return_inverse=True) for ids in d.graph.edges())
    old = d.node_ids if d.src_ids is None else d.src_ids, d.dst_ids
    src_ids, dst_ids = (
        kept if ids is None else ids_at(ids, kept)
        for ids, kept in zip(old, (sources, targets), strict=True)
    )
    g = Graph(src, dst, (len(sources), len(targets)), bipartite=True)
    return dataclasses.replace(d, graph=g, node_ids=None, src_ids=src_ids, dst_ids=dst_ids)


def _with_reverses(name: str, d: GraphData, types: Any) -> tuple[GraphData, Any]:
    """`types` is None, or has the relation of each edge."""
    if d.graph.bipartite:
        raise ValueError(f"read_graph: {name}: undirected does not apply to a bipartite graph")
    src, dst = d.graph.edges()
    others = nonzero(src != dst)

    def doubled(x: Any) -> Any:
        return concat([x, gather(x, others)])

    g = Graph(
        concat([src, gather(dst, others)]), concat([dst, gather(src, others)]), d.graph.num_nodes
    )
    return dataclasses.replace(d, graph=g, edge_data=each(doubled, d.edge_data)), each(
        doubled, types
    )
