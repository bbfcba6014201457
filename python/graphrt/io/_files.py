"""Paths, atomic writes, and telling the command line how far work has come."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import IO, TypeAlias

from graphrt import _ffi
from graphrt._array.ndarray import NDArray
from graphrt._graph import Graph

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]

_replace_file = _ffi.native("io.replace_file")
_edge_range = _ffi.native("graph.edge_range")

#: How much is written at a time, which bounds the memory that writing needs.
SLAB_BYTES = 16 << 20

#: Is given the work done, and all the work, of the file in hand.
progress: ContextVar[Callable[[int, int], None]] = ContextVar("progress", default=lambda *_: None)


def as_path(who: str, path: Path) -> str:
    try:
        return os.fsdecode(path)
    except TypeError:
        raise TypeError(f"{who}: path must be a str or a Path, got {type(path).__name__}") from None


def replace_file(who: str, path: str, write: Callable[[IO[bytes]], object]) -> None:
    """Have `write` fill a new file, which then takes the name in one step."""

    def fill(fd: int) -> None:
        try:
            with open(fd, "wb", closefd=False) as file:
                write(file)
        except OSError as error:
            raise OSError(error.errno, f"{who}: cannot write {path}: {error.strerror}") from None

    _replace_file((who, os.fsencode(path), fill))


def edge_range(g: Graph, start: int, count: int) -> tuple[NDArray, NDArray]:
    """Copy some edges' sources and destinations to the CPU, as int32."""
    src, dst = _edge_range((g, start, count))
    return src, dst


def edge_slabs(g: Graph, step: int) -> Iterator[tuple[slice, NDArray, NDArray]]:
    """The edges, some at a time: which they are, and their `edge_range`."""
    for start in range(0, g.num_edges, step):
        count = min(step, g.num_edges - start)
        yield slice(start, start + count), *edge_range(g, start, count)
