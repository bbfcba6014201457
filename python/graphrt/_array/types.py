"""Dtypes and devices. Both are strings, so that other libraries can read them."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self, TypeAlias, TypeVar

import numpy as np

from graphrt import _ffi
from graphrt._pickles import pickled_as

#: Anything with ``__dlpack__`` or the buffer protocol. Results have the type of the first.
Array: TypeAlias = Any

#: An integer Array, or a list or range of ints.
Ids: TypeAlias = Any

if TYPE_CHECKING:
    import typing_extensions  # Type checkers have their own copy.

    from graphrt._array.ndarray import NDArray

    class HasDLPack(Protocol):
        """Any framework's array."""

        def __dlpack_device__(self) -> Any: ...

    #: In a public signature: an array whose type the results take. With none, they are NDArrays.
    ArrayT = typing_extensions.TypeVar(
        "ArrayT", bound=HasDLPack | typing_extensions.Buffer, default=NDArray
    )
else:
    ArrayT = TypeVar("ArrayT")

NumPyArray: TypeAlias = np.ndarray[Any, Any]

#: What gives NumPy's arrays as results. Its own overload lets their dtype differ from its own.
NumPyLike: TypeAlias = NumPyArray | Sequence[Any]

Reducer: TypeAlias = Literal["sum", "mean", "max", "min"]

_parse_dtype = _ffi.native("runtime.parse_dtype", brief=True)
_parse_device = _ffi.native("runtime.parse_device", brief=True)
_dtype_name = _ffi.native("runtime.dtype_name", brief=True)
_device_name = _ffi.native("runtime.device_name", brief=True)


def is_instance(x: object, module: str, name: str) -> bool:
    """``isinstance`` for a framework that is never imported here."""
    cls = getattr(sys.modules.get(module), name, None)
    return cls is not None and isinstance(x, cls)


def dtype_name(dtype: Any) -> str:
    """The name of a dtype given as a string, or as NumPy's, PyTorch's or JAX's object."""
    if isinstance(dtype, str):
        return str(dtype)
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    try:
        if dtype is not None and np.dtype(dtype).isnative:
            return str(np.dtype(dtype).name)
    except (TypeError, ValueError):
        pass
    raise TypeError(f"dtype must be a name such as 'float32', or a native dtype, got {dtype!r}")


@pickled_as("graphrt._types")
class DType(str):
    """An element type, such as ``"float32"``. It also equals NumPy's and PyTorch's of that name.

    Examples
    --------
    >>> grt.DType(np.int16) == "int16", grt.DType("bfloat16").itemsize
    (True, 2)
    """

    code: int
    bits: int
    lanes: int
    _bits: int

    def __new__(cls, dtype: object) -> Self:
        parsed: Self = _parse_dtype((dtype_name(dtype),))
        return parsed

    @property
    def name(self) -> str:
        """The name as a plain string."""
        return str(self)

    @property
    def kind(self) -> str:
        """NumPy's letter for it, such as "i" or "f"; or "V" if NumPy has no such type."""
        kinds = {"bool": "b", "int": "i", "uint": "u", "float": "f", "complex": "c"}
        return kinds.get(self.rstrip("0123456789"), "V")

    @property
    def itemsize(self) -> int:
        """Bytes per element, rounded up."""
        return (self.bits * self.lanes + 7) // 8

    def __eq__(self, other: object) -> bool:
        try:
            return str(self) == dtype_name(other)
        except TypeError:
            return False

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __reduce__(self) -> tuple[type[DType], tuple[str]]:
        return DType, (str(self),)

    __hash__ = str.__hash__


@pickled_as("graphrt._types")
class Device(str):
    """Where an array lives: ``"cpu"``, ``"cuda:0"`` and so on.

    It can be made from such a name, PyTorch's device, or DLPack's ``(type, id)`` pair.
    """

    index: int  # type: ignore[assignment]  # As in PyTorch; it hides str.index.
    _dlpack: tuple[int, int]
    _bits: int

    def __new__(cls, device: object) -> Self:
        parsed: Self
        if isinstance(device, tuple) and len(device) == 2:
            parsed = _parse_device((_device_name(device),))
        elif isinstance(device, str) or type(device).__module__ == "torch":
            parsed = _parse_device((str(device),))
        else:
            raise TypeError(f"device must be a name such as 'cpu' or 'cuda:0', got {device!r}")
        return parsed

    def __reduce__(self) -> tuple[object, tuple[str]]:
        return Device, (str(self),)

    @property
    def name(self) -> str:
        """The name as a plain string."""
        return str(self)

    @property
    def type(self) -> str:
        """The name without its index."""
        return self.partition(":")[0]


@lru_cache(maxsize=256)
def _make_dtype(code: int, bits: int, lanes: int) -> DType:
    dtype = str.__new__(DType, _dtype_name((code, bits, lanes)))
    dtype.code, dtype.bits, dtype.lanes = code, bits, lanes
    dtype._bits = code | bits << 8 | lanes << 16
    return dtype


@lru_cache(maxsize=256)
def _make_device(kind: int, index: int) -> Device:
    device = str.__new__(Device, _device_name((kind, index)))
    device.index, device._dlpack, device._bits = index, (kind, index), kind | index << 32
    return device


_ffi.bind(dtype_class=DType, device_class=Device, make_dtype=_make_dtype, make_device=_make_device)
