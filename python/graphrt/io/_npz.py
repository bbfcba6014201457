"""What ``scipy.sparse.save_npz`` writes. SciPy's own reader trusts the indices in a file."""

from __future__ import annotations

import math
import zipfile
import zlib
from tokenize import TokenError
from typing import IO, Any

import numpy as np

from graphrt._array.exchange import from_dlpack
from graphrt._graph import Graph, is_stated_bipartite, stated
from graphrt.io._data import GraphData, checked
from graphrt.io._files import edge_range


def _array(archive: zipfile.ZipFile, name: str) -> np.ndarray[Any, Any]:
    """Unlike `numpy.load`, this allocates by what is there, not by what a header says."""
    if f"{name}.npy" not in archive.namelist():
        held = ", ".join(archive.namelist()[:8])
        raise ValueError(
            f"this is no sparse matrix of scipy.sparse.save_npz: it lacks {name!r}, and holds "
            f"{held}"
        )
    with archive.open(f"{name}.npy") as file:
        formats = np.lib.format
        read_header = (
            formats.read_array_header_1_0
            if formats.read_magic(file) == (1, 0)
            else formats.read_array_header_2_0
        )
        shape, by_columns, dtype = read_header(file)
        data = file.read()
    if len(data) != math.prod(shape) * dtype.itemsize:
        raise ValueError(f"{name!r} is said to have shape {shape}, but takes {len(data)} bytes")
    return np.frombuffer(data, dtype).reshape(shape, order="F" if by_columns else "C")


def _prefix(archive: zipfile.ZipFile) -> str:
    """Data sets keep several matrices in one file, as adj_indptr, attr_indptr and so on."""
    names = archive.namelist()
    prefixes = [name.removesuffix("indptr.npy") for name in names if name.endswith("indptr.npy")]
    if "format.npy" in names or not prefixes:
        return ""
    chosen = [prefix for prefix in prefixes if prefix.lower().startswith("adj")]
    chosen = chosen or [
        prefix for prefix in prefixes if not prefix.lower().startswith(("attr", "feat", "label"))
    ]
    if len(chosen) != 1:
        raise ValueError(
            f"it is not clear which matrix is the graph: the prefixes are {prefixes}, and exactly "
            "one must start with 'adj'"
        )
    return chosen[0]


def _matrix(archive: zipfile.ZipFile) -> GraphData:
    prefix = _prefix(archive)

    def has(name: str) -> bool:
        return f"{prefix}{name}.npy" in archive.namelist()

    def part(name: str) -> np.ndarray[Any, Any]:
        return _array(archive, prefix + name)

    kind = "csr" if prefix and not has("format") else part("format").astype(str).item()
    if (shape := part("shape")).shape != (2,) or shape.max() >= 2**31:
        raise ValueError(f"a graph needs two axes, each shorter than 2**31, not the shape {shape}")
    rows, columns = shape.tolist()
    if kind == "coo":
        split = not has("coords")
        src, dst = (part("row"), part("col")) if split else part("coords")
        g = Graph(src, dst, (rows, columns))
    elif kind in ("csr", "csc"):
        lines = part("indptr"), part("indices")
        g = Graph.from_csc(*lines, columns) if kind == "csr" else Graph.from_csr(*lines, rows)
    else:
        raise ValueError(f"the format is {kind!r}: save the matrix as csr, csc or coo")
    if (g.num_src, g.num_dst) != (rows, columns):
        raise ValueError(f"the offsets do not match the shape, {(rows, columns)}")
    g = stated(g, True) if has("bipartite") else g
    weights = from_dlpack(part("data"), copy=True)
    return checked("the file is corrupt", GraphData(g, edge_data={"weight": weights}))


def read(path: str, file: IO[bytes]) -> GraphData:
    broken = (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
        SyntaxError,
        TokenError,
    )
    try:
        with zipfile.ZipFile(file) as archive:
            return _matrix(archive)
    except (ValueError, TypeError, IndexError, BufferError, *broken) as error:
        raise ValueError(f"read_graph: {path}: {error}") from None


def write(file: IO[bytes], g: Graph, weights: Any) -> None:
    src, dst = (ids.numpy() for ids in edge_range(g, 0, g.num_edges))
    if weights is not None and "float" in weights.dtype and weights.dtype.itemsize < 4:
        weights = weights.astype("float32")  # SciPy has nothing narrower.
    data = np.ones(g.num_edges) if weights is None else weights.numpy()
    flag: dict[str, Any] = {"bipartite": True} if is_stated_bipartite(g) else {}
    np.savez(
        file,
        format=b"coo",
        shape=(g.num_src, g.num_dst),
        row=src,
        col=dst,
        data=data,
        _is_array=True,
        **flag,
    )
