"""Writes a graph in the formats of `graphrt convert`."""

from __future__ import annotations

import csv
import importlib
import io
from typing import IO, NamedTuple

from graphrt import _ffi
from graphrt._array.dense import amax
from graphrt._array.ids import unique
from graphrt._array.ndarray import NDArray
from graphrt._graph import Graph, is_stated_bipartite
from graphrt.io import _dgl, _format, _npz
from graphrt.io._data import GraphData
from graphrt.io._files import edge_slabs, progress, replace_file
from graphrt.io._labels import Labels
from graphrt.io._read import FORMATS, format_named, suffixes
from graphrt.io._text import COMPRESSIONS

_format_rows = _ffi.native("io.format_rows")

_SLAB_EDGES = 1 << 18  # A few megabytes of text.
_ONLY_READ = ("adjlist", "metis", "parquet")
_WRITTEN = [kind for kind in FORMATS if kind not in _ONLY_READ]
_DELIMITERS = {"csv": ",", "tsv": "\t"}


def output_format(path: str, format: str | None) -> str:
    suffix, compression = suffixes(path)
    if (kind := format_named(format or suffix)) is None and format:
        raise ValueError(
            f"there is no format {format!r}: choose csv, tsv or one of {', '.join(_WRITTEN)}"
        )
    if kind is None:
        raise ValueError(
            f"the format of {path} is unknown: end it in .csv, .tsv, .txt or one of "
            f".{', .'.join(_WRITTEN)}"
        )
    if kind in _ONLY_READ:
        raise ValueError(f"{kind} files can be read but not written: choose csv, tsv or mtx")
    if compression and kind not in ("edgelist", "mtx"):
        raise ValueError(f"only text can be compressed, and {path} would be {kind}")
    return kind


class Written(NamedTuple):
    """What a format has no place for, and whether a spreadsheet would run any name as a formula."""

    left_out: list[str]
    has_formulas: bool = False


def write_graph(
    who: str,
    path: str,
    d: GraphData,
    format: str | None,
    *,
    checksum: bool = False,
    escape_formulas: bool = False,
) -> Written:
    """Write atomically. What would read back as other edges is refused first."""
    kind, (suffix, compression) = output_format(path, format), suffixes(path)
    if checksum and kind != "safetensors":
        raise ValueError(f"only a safetensors file has a checksum, and {path} would be {kind}")
    if kind == "safetensors":
        _format.write(who, path, d, checksum=checksum)
        return Written([])
    ids = [name for name in ("node_ids", "src_ids", "dst_ids") if getattr(d, name) is not None]
    lost = ([] if kind == "edgelist" else ids) + [f"graph_data[{name!r}]" for name in d.graph_data]
    if kind == "dgl":
        _dgl.save_dgl_graphs(path, d)
        return Written(lost)
    w = d.edge_data.get("weight")
    real = ("float16", "bfloat16", "float32", "float64", "int", "uint", "bool")
    w = w if w is not None and w.ndim == 1 and w.dtype.startswith(real) else None
    lost += [f"node_data[{name!r}]" for name in d.node_data]
    lost += [f"edge_data[{name!r}]" for name, x in d.edge_data.items() if x is not w]
    if kind == "npz":
        replace_file(who, path, lambda file: _npz.write(file, d.graph, w))
        return Written(lost)
    delimiter = " " if kind == "mtx" else _DELIMITERS.get((format or suffix).lower(), " ")
    labels = None if kind == "mtx" else Labels.of(d, escape_formulas)

    def fill(file: IO[bytes]) -> None:
        if not compression:
            return _write_text(file, d.graph, w, labels, delimiter)
        with importlib.import_module(COMPRESSIONS[compression][0]).open(file, "wb") as packed:
            return _write_text(packed, d.graph, w, labels, delimiter)

    replace_file(who, path, fill)
    if w is not None and w.dtype.endswith("int64") and (abs(w) > 2**53).any():
        lost.append("the last digits of weights beyond 2**53")
    if labels and not _edges_show_every_node(d.graph, labels):
        lost.append("the number of nodes")
    return Written(lost, bool(labels and labels.has_formulas))


def _edges_show_every_node(g: Graph, labels: Labels) -> bool:
    ends = g.edges() if g.bipartite else [g.edge_index().reshape(-1)]
    return all(
        (int(amax(ids, 0)) + 1 if own is None and ids.size else len(unique(ids))) == count
        for ids, own, count in zip(ends, labels.ends, (g.num_src, g.num_dst), strict=False)
    )


def _first_lines(g: Graph, weighted: bool, labels: Labels | None, delimiter: str) -> str:
    if labels is None:
        comment = "% bipartite\n" if is_stated_bipartite(g) else ""
        banner = f"%%MatrixMarket matrix coordinate {'real' if weighted else 'pattern'} general"
        return f"{banner}\n{comment}{g.num_src} {g.num_dst} {g.num_edges}\n"
    names = [end + labels.annotation for end in ("source", "target")] + ["weight"] * weighted
    return ("# " if delimiter == " " else "") + delimiter.join(names) + "\n"


def _write_text(
    file: IO[bytes], g: Graph, w: NDArray | None, labels: Labels | None, delimiter: str
) -> None:
    """Without labels, as a Matrix Market file."""
    file.write(_first_lines(g, w is not None, labels, delimiter).encode())
    for edges, *ends in edge_slabs(g, _SLAB_EDGES):
        columns = [ids.astype("int64") + 1 for ids in ends] if labels is None else labels.at(ends)
        weights = [] if w is None else [w[edges].astype("float64")]
        if labels and labels.are_names:
            text = io.StringIO()
            writer = csv.writer(
                text, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
            )
            writer.writerows(zip(*columns, *(x.tolist() for x in weights), strict=True))
            file.write(text.getvalue().encode())
        else:
            file.write(_format_rows((columns + weights, delimiter)))
        progress.get()(edges.stop, g.num_edges)
