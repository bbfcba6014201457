"""Writes a graph in any of the formats that can be read."""

from __future__ import annotations

import csv
import importlib
import io
from typing import IO, Any

import numpy as np

from graphrt import _ffi
from graphrt._array.dense import amax
from graphrt._array.ids import unique
from graphrt._array.ndarray import NDArray
from graphrt._ops import gather
from graphrt.io import _dgl, _npz, _store
from graphrt.io._data import GraphData
from graphrt.io._files import edge_slabs, progress, replace_file
from graphrt.io._read import FORMATS, format_named, suffixes
from graphrt.io._text import COMPRESSIONS

_format_rows = _ffi.native("io.format_rows")

_SLAB_EDGES = 1 << 18  # A few megabytes of text.
_DELIMITERS = {"csv": ",", "tsv": "\t"}


def output_format(path: str, format: str | None) -> str:
    suffix, compression = suffixes(path)
    if (kind := format_named(format or suffix)) is None and format:
        raise ValueError(
            f"there is no format {format!r}: choose csv, tsv or one of {', '.join(FORMATS)}"
        )
    if kind is None:
        raise ValueError(
            f"the format of {path} is unknown: end it in .csv, .tsv, .txt or one of "
            f".{', .'.join(FORMATS)}"
        )
    if compression and kind not in ("edgelist", "mtx"):
        raise ValueError(f"only text can be compressed, and {path} would be {kind}")
    return kind


def write_graph(who: str, path: str, d: GraphData, format: str | None) -> list[str]:
    """Write atomically, and list what the format has no place for."""
    kind, (suffix, compression) = output_format(path, format), suffixes(path)
    if kind == "safetensors":
        _store.write(who, path, d)
        return []
    lost = ["node_ids"] if d.node_ids is not None and kind != "edgelist" else []
    if kind == "dgl":
        _dgl.save_dgl_graphs(path, d)
        return lost
    w = d.edge_data.get("weight")
    w = (
        w
        if w is not None and w.ndim == 1 and w.dtype.startswith(("float", "int", "uint", "bool"))
        else None
    )
    lost += [f"node_data[{name!r}]" for name in d.node_data]
    lost += [f"edge_data[{name!r}]" for name, x in d.edge_data.items() if x is not w]
    if kind == "npz":
        replace_file(who, path, lambda file: _npz.write(file, d.graph, w))
        return lost

    def fill(file: IO[bytes]) -> None:
        delimiter = _DELIMITERS.get((format or suffix).lower(), " ")
        if not compression:
            return _write_text(file, d, w, kind, delimiter)
        with importlib.import_module(COMPRESSIONS[compression][0]).open(file, "wb") as packed:
            return _write_text(packed, d, w, kind, delimiter)

    replace_file(who, path, fill)
    if w is not None and w.dtype.endswith("int64") and (abs(w.numpy()) > 2**53).any():
        lost.append("the last digits of weights beyond 2**53")
    if (
        kind == "edgelist"
        and isinstance(d.node_ids, np.ndarray)
        and _read_back_otherwise(d.node_ids)
    ):
        lost.append("the spelling of names that are numbers, or have spaces around them")
    return lost if kind == "mtx" or _edges_show_every_node(d) else [*lost, "the number of nodes"]


def _read_back_otherwise(names: np.ndarray[Any, Any]) -> bool:
    return all(map(str.isdecimal, names)) or any(name != name.strip() for name in names)


def _edges_show_every_node(d: GraphData) -> bool:
    g = d.graph
    if g.num_src != g.num_dst or g.num_edges == 0:
        return g.num_src == g.num_dst == 0
    ids = g.edge_index().reshape(-1)
    return bool(
        int(amax(ids, 0)) + 1 == g.num_nodes
        if d.node_ids is None
        else len(unique(ids)) == g.num_nodes
    )


def _write_text(
    file: IO[bytes], d: GraphData, w: NDArray | None, kind: str, delimiter: str
) -> None:
    g = d.graph
    if kind == "mtx":
        field = "pattern" if w is None else "real"
        top = (
            f"%%MatrixMarket matrix coordinate {field} general\n{g.num_src} {g.num_dst} "
            f"{g.num_edges}"
        )
    else:
        top = ("# " if delimiter == " " else "") + delimiter.join(
            ["source", "target", "weight"][: 2 if w is None else 3]
        )
    file.write(f"{top}\n".encode())
    for edges, *ends in edge_slabs(g, _SLAB_EDGES):
        columns: list[Any] = [ids.astype("int64") + int(kind == "mtx") for ids in ends]
        weights = [] if w is None else [w[edges].astype("float64")]
        if kind == "edgelist" and isinstance(d.node_ids, np.ndarray):
            text = io.StringIO()
            fields = [d.node_ids[ids.numpy()] for ids in columns] + [x.tolist() for x in weights]
            writer = csv.writer(
                text, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
            )
            writer.writerows(zip(*fields, strict=True))
            file.write(text.getvalue().encode())
        else:
            if kind == "edgelist" and d.node_ids is not None:
                columns = [gather(d.node_ids, ids).astype("int64") for ids in columns]
            file.write(_format_rows((columns + weights, " " if kind == "mtx" else delimiter)))
        progress.get()(edges.stop, g.num_edges)
