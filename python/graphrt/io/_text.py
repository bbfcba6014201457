"""Hands the native readers a file's text, uncompressed and as UTF-8."""

from __future__ import annotations

import codecs
import contextlib
import importlib
import itertools
import os
import sys
import traceback
import warnings
import zlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import IO, Any

import numpy as np

from graphrt import _ffi
from graphrt._array.ndarray import NDArray
from graphrt.io._data import GraphData
from graphrt.io._files import progress

_read_graph = _ffi.native("io.read_graph")

#: For each suffix, the module that handles it and how such a file starts.
COMPRESSIONS = {
    ".gz": ("gzip", b"\x1f\x8b"),
    ".bz2": ("bz2", b"BZh91AY&SY"),
    ".xz": ("lzma", b"\xfd7zXZ\0"),
}

# UTF-32's mark starts with UTF-16's.
_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}

_keeps_zeros = ContextVar("keeps_zeros", default=False)


@contextlib.contextmanager
def keeping_zeros() -> Iterator[None]:
    """Meanwhile an id such as 02134 makes a file's ids names, for a caller that will show them."""
    token = _keeps_zeros.set(True)
    try:
        yield
    finally:
        _keeps_zeros.reset(token)


class Text:
    """The text of a file that can seek."""

    def __init__(self, path: str, file: IO[bytes], encoding: str | None) -> None:
        self._path, self._file, self._stream = path, file, file
        self._size = file.seek(0, os.SEEK_END)
        self._damage: tuple[type[Exception], ...] = ()
        file.seek(0)
        start = file.read(10)
        file.seek(0)
        for name, magic in COMPRESSIONS.values():
            if start.startswith(magic) or (name == "bz2" and start[:3] + b"9" + start[4:] == magic):
                module = importlib.import_module(name)
                self._stream = module.open(file)
                self._damage = EOFError, OSError, zlib.error, getattr(module, "LZMAError", OSError)
        self._encoding = encoding and _known(encoding)
        start = self._raw(4)
        for name, marks in _MARKS.items():
            self._encoding = self._encoding or (name if start.startswith(marks) else None)
        self._rewind()

    def _rewind(self) -> None:
        self._stream.seek(0)
        self._decoder = codecs.getincrementaldecoder(self._encoding)() if self._encoding else None
        self._ready, self._lines = b"", 1

    def _raw(self, size: int) -> bytes:
        try:
            return self._stream.read(size)
        except self._damage as error:
            raise ValueError(f"read_graph: {self._path} is truncated or corrupt: {error}") from None

    def _next(self, size: int) -> bytes:
        if self._decoder is None:
            return self._raw(size)
        while not self._ready:
            raw = self._raw(size)
            try:
                self._ready = self._decoder.decode(raw, final=not raw).encode()
            except UnicodeError as error:
                if isinstance(error, UnicodeDecodeError):
                    self._lines += error.object[: error.start].count(b"\n")
                raise ValueError(
                    f"read_graph: {self._path}, line {self._lines}: the text is not "
                    f"{self._encoding}"
                ) from None
            self._lines += self._ready.count(b"\n")
            if not raw:
                break
        data, self._ready = self._ready[:size], self._ready[size:]
        return data

    def _fill(self, offset: int, buffer: NDArray) -> int:
        if offset == 0:
            self._rewind()
        room = buffer.numpy()
        if self._stream is self._file and self._decoder is None:
            size: int = self._file.readinto(room)  # type: ignore[attr-defined]
        else:
            data = self._next(len(room))
            room[: (size := len(data))] = np.frombuffer(data, np.uint8)
        progress.get()(self._file.tell(), self._size)
        return size

    def is_matrix_market(self) -> bool:
        self._rewind()
        start = self._next(256).removeprefix(codecs.BOM_UTF8).lstrip().lower()
        return start.startswith((b"%%matrixmarket", b"%matrixmarket"))

    def read(self, format: str, *options: Any) -> GraphData:
        """`options` are those of the native function."""
        return self.read_all(format, options, None)[0]

    def read_all(
        self, format: str, options: tuple[Any, ...], edge_type: int | str | None
    ) -> tuple[GraphData, list[str], Any, tuple[str, str]]:
        """Also the relations, each edge's among those, and the header's names for the two ends."""
        name = self._path.encode(errors="backslashreplace").decode()
        g, weights, ids, dst_ids, times, node_weights, sizes, doubt, *typed = _read_graph(
            (name, self._fill, format == "mtx", *options, format, edge_type, _keeps_zeros.get())
        )
        if doubt:
            warnings.warn(f"read_graph: {name}: {doubt}", stacklevel=_frames_within_graphrt())
        if times is not None and (abs(times) < 2**53).all() and not (times % 1).any():
            times = times.astype("int64")
        node_data, edge_data = (
            {key: array for key, array in arrays.items() if array is not None}
            for arrays in (
                {"weight": node_weights, "size": sizes},
                {"weight": weights, "time": times},
            )
        )
        ids, dst_ids = (np.array(x, object) if isinstance(x, list) else x for x in (ids, dst_ids))
        named = (ids, None, None) if dst_ids is None else (None, ids, dst_ids)
        src, dst = (end.partition(":")[0] for end in typed[2:])
        return GraphData(g, node_data, edge_data, *named), typed[0], typed[1], (src, dst)


def _frames_within_graphrt() -> int:
    """The stack level at which a warning names the user's own line."""
    modules = (
        frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe(1))
    )
    return 1 + len(list(itertools.takewhile(lambda name: name.startswith("graphrt."), modules)))


def _known(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(f"read_graph: there is no text encoding {encoding!r}") from None
    except TypeError:
        raise TypeError(f"read_graph: encoding must be a str, got {encoding!r}") from None
    return encoding
