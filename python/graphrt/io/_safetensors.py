"""The safetensors container: https://github.com/huggingface/safetensors#format.

That package's writer can neither align arrays nor stream them, and its reader copies.
"""

from __future__ import annotations

import json
import math
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import IO, Any, NamedTuple

from graphrt import _ffi
from graphrt._array.exchange import from_dlpack
from graphrt._array.ndarray import NDArray
from graphrt._array.types import DType
from graphrt.io._files import SLAB_BYTES, progress, replace_file

_map_file = _ffi.native("io.map_file")

_ALIGNMENT = 256  # As for every array that graphrt allocates.
_NO_SUM = "00000000"  # Stands in the checksum's own place while that is computed.
_PADDING = "padding/"
_LONGEST_HEADER = 100_000_000  # The format's own limit.
_CODES = {
    "bool": "BOOL",
    "bfloat16": "BF16",
    "complex64": "C64",
    "float8_e4m3fn": "F8_E4M3",
    "float8_e5m2": "F8_E5M2",
    **{f"float{bits}": f"F{bits}" for bits in (16, 32, 64)},
    **{f"int{bits}": f"I{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"U{bits}" for bits in (8, 16, 32, 64)},
}
_DTYPES = {code: DType(name) for name, code in _CODES.items()}


class Entry(NamedTuple):
    """An array to be written, whose elements come in order from `slabs`."""

    dtype: DType
    shape: tuple[int, ...]
    slabs: Iterable[NDArray]


def _slabs(array: NDArray) -> Iterator[NDArray]:
    size = array.size * array.dtype.itemsize
    if size <= SLAB_BYTES:
        yield array
    elif len(array) == 1:
        yield from _slabs(array[0])
    else:
        step = max(SLAB_BYTES * len(array) // size, 1)
        for start in range(0, len(array), step):
            yield from _slabs(array[start : start + step])


def raw(slab: NDArray) -> memoryview:
    """Its elements' bytes, in order."""
    dense = slab if slab.is_contiguous else slab.clone()
    words = dense.to("cpu").reshape(slab.size)
    return words.view(f"uint{8 * slab.dtype.itemsize}").numpy().data


def entry(array: NDArray) -> Entry:
    return Entry(array.dtype, array.shape, _slabs(array))


def write(
    who: str,
    path: str,
    entries: Mapping[str, Entry],
    metadata: Mapping[str, str],
    checksum: bool = False,
) -> None:
    header: dict[str, Any] = {
        "__metadata__": ({"crc32": _NO_SUM} if checksum else {}) | dict(metadata)
    }
    total = 0

    def add(name: str, code: str, shape: tuple[int, ...]) -> None:
        nonlocal total
        start, total = total, total + math.prod(shape) * _DTYPES[code].itemsize
        header[name] = {"dtype": code, "shape": shape, "data_offsets": (start, total)}

    for name, (dtype, shape, _) in entries.items():
        if dtype not in _CODES:
            raise TypeError(f"{who}: safetensors has no dtype for {name!r}, which is {dtype}")
        if gap := -total % _ALIGNMENT:
            add(f"{_PADDING}{len(header)}", "U8", (gap,))
        add(name, _CODES[dtype], shape)
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-(len(text) + 8) % _ALIGNMENT)
    if len(text) > _LONGEST_HEADER:
        raise ValueError(f"{who}: the names and shapes take more than {_LONGEST_HEADER} bytes")

    def fill(file: IO[bytes]) -> None:
        crc = 0

        def put(data: bytes | memoryview) -> int:
            nonlocal crc
            crc = zlib.crc32(data, crc) if checksum else 0
            return file.write(data)

        first = put(len(text).to_bytes(8, "little") + text)
        for _, _, slabs in entries.values():
            put(bytes(-file.tell() % _ALIGNMENT))
            for slab in slabs:
                put(raw(slab))
                progress.get()(file.tell(), first + total)
        if checksum:
            file.seek(8 + text.index(_NO_SUM.encode()))
            file.write(f"{crc:08x}".encode())

    replace_file(who, path, fill)


def _distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) != len(pairs):
        raise ValueError("a name comes twice")
    return found


def _naturals(value: object) -> bool:
    return isinstance(value, list) and all(type(n) is int and n >= 0 for n in value)


class Mapped:
    """A file, mapped privately. Each method raises ValueError for what is wrong with it."""

    def __init__(self, who: str, path: str) -> None:
        whole = _map_file((who, os.fsencode(path))).numpy()
        length = int.from_bytes(whole[:8].tobytes(), "little")
        if whole[8:9].tobytes() != b"{" or length > _LONGEST_HEADER:
            raise ValueError("this is not a safetensors file")
        if 8 + length > len(whole):
            raise ValueError(f"the file is truncated: the header alone takes {8 + length} bytes")
        try:
            text = whole[8 : 8 + length].tobytes().decode()
            self._header: dict[str, Any] = json.loads(text, object_pairs_hook=_distinct)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"the header is corrupt: {error}") from None
        self._start, self._data = whole[: 8 + length], whole[8 + length :]
        self.metadata: dict[str, Any] = self._header.pop("__metadata__", {})
        if not isinstance(self.metadata, dict):
            raise ValueError("the header is corrupt: its metadata is no object")

    def verify(self) -> None:
        """Read the whole file, if it has a checksum, and compare."""
        if (stated := self.metadata.get("crc32")) is None:
            return
        crc = zlib.crc32(
            self._start.tobytes().replace(f'"{stated}"'.encode(), f'"{_NO_SUM}"'.encode(), 1)
        )
        for start in range(0, len(self._data), SLAB_BYTES):
            crc = zlib.crc32(self._data[start : start + SLAB_BYTES], crc)
        if f"{crc:08x}" != stated:
            raise ValueError(f"the file is corrupt: its checksum is {crc:08x}, and was {stated!r}")

    def arrays(self) -> dict[str, NDArray]:
        """Views of all but the padding."""
        end = 0
        for start, stop in sorted(self._range(*item) for item in self._header.items()):
            if start != end:
                raise ValueError(
                    f"the header is corrupt: arrays overlap, or leave a gap, at {start}"
                )
            end = stop
        if end != len(self._data):
            raise ValueError(
                f"the file is truncated or corrupt: the header promises {end} bytes of arrays, "
                f"but there are {len(self._data)}"
            )
        return {
            name: self._view(**item)
            for name, item in self._header.items()
            if not name.startswith(_PADDING)
        }

    @staticmethod
    def _range(name: str, item: Any) -> tuple[int, int]:
        match item:
            case {"dtype": str(code), "shape": shape, "data_offsets": [start, stop], **rest} if (
                not rest
                and code in _DTYPES
                and _naturals(shape)
                and len(shape) <= 64
                and _naturals([start, stop])
                and stop - start == math.prod(shape) * _DTYPES[code].itemsize
            ):
                return start, stop
        raise ValueError(
            f"the header is corrupt: the dtype, shape and offsets of {name!r} do not fit"
        )

    def _view(self, dtype: str, shape: list[int], data_offsets: list[int]) -> NDArray:
        raw = self._data[slice(*data_offsets)].view(f"u{_DTYPES[dtype].itemsize}")
        return from_dlpack(raw.reshape(shape)).view(_DTYPES[dtype])
