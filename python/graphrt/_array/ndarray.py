"""NDArray, graphrt's own array."""

from __future__ import annotations

import importlib
import math
import operator
import pickle
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self, SupportsIndex, TypeAlias

import numpy as np

from graphrt import _ffi
from graphrt._array import streams
from graphrt._array.as_numpy import AsNumPy
from graphrt._array.types import Array, Device, DType
from graphrt._pickles import pickled_as

ShapeLike: TypeAlias = int | Sequence[int]

_READ_ONLY, _PADDED, _OPAQUE = 1, 2, 4

_shape = _ffi.native("runtime.shape", brief=True)
_strides = _ffi.native("runtime.strides", brief=True)
_dtype = _ffi.native("runtime.dtype", brief=True)
_device = _ffi.native("runtime.device", brief=True)
_flags = _ffi.native("runtime.flags", brief=True)
_data_ptr = _ffi.native("runtime.data_ptr", brief=True)
_is_contiguous = _ffi.native("runtime.is_contiguous", brief=True)
_opaque_handle = _ffi.native("runtime.opaque_handle", brief=True)
_shared_name = _ffi.native("runtime.shared_name", brief=True)
_as_bytes = _ffi.native("runtime.as_bytes", brief=True)
_reinterpret = _ffi.native("runtime.reinterpret", brief=True)
_narrow = _ffi.native("array.narrow", brief=True)
_slice = _ffi.native("array.slice", brief=True)
_select = _ffi.native("array.select", brief=True)
_transpose = _ffi.native("array.transpose", brief=True)
_hand_over = _ffi.native("runtime.cuda.hand_over")
_copy_to = _ffi.native("runtime.copy_to")
_reshape = _ffi.native("array.reshape")
_empty = _ffi.native("array.empty")
_new_empty = _ffi.native("array.new_empty")
_new_zeros = _ffi.native("array.new_zeros")
_clone = _ffi.native("array.clone")
_cast = _ffi.native("array.cast")
_fill = _ffi.native("array.fill_")
_zero = _ffi.native("array.zero_")
_copy = _ffi.native("array.copy_")
_binary = _ffi.native("array.binary")


def _operator(op: str, *, reflected: bool = False) -> Callable[[NDArray, object], Any]:
    def method(self: NDArray, other: object) -> Any:
        if isinstance(other, list | tuple | range | complex | np.bool_) and self.device == "cpu":
            pair = (other, self.numpy()) if reflected else (self.numpy(), other)
            return getattr(operator, "truediv" if op == "div" else op)(*pair)
        if not isinstance(other, int | float | np.number) and not hasattr(other, "__dlpack__"):
            return NotImplemented
        return _binary((op, other, self) if reflected else (op, self, other))

    return method


def _in_place(op: str) -> Callable[[NDArray, object], Any]:
    def method(self: NDArray, other: object) -> Any:
        result = _operator(op)(self, other)
        if result is NotImplemented:
            return result
        if "float" in str(result.dtype) and "float" not in self.dtype:
            raise TypeError(f"{op}: a {result.dtype} result cannot be stored in {self.dtype}")
        return self.copy_(result)

    return method


def _optional_dtype(dtype: object) -> DType | None:
    return None if dtype is None else DType(dtype)


class NDArray(_ffi.ArrayHandle, AsNumPy):
    """A strided array that any framework can share through DLPack.

    Make one with `from_dlpack`, `empty`, `zeros`, `full` or `arange`. Its own methods follow
    PyTorch. On the CPU it has those of a NumPy array too, which give NumPy's results.

    Examples
    --------
    >>> a = grt.arange(6).reshape((2, 3))
    >>> a.transpose(0, 1)[1:]
    NDArray([[1, 4],
             [2, 5]], dtype=int64)
    >>> np.asarray(a * 2 + 1)
    array([[ 1,  3,  5],
           [ 7,  9, 11]])
    """

    __slots__ = ("__weakref__",)

    @property
    def shape(self) -> tuple[int, ...]:
        """The extent of each axis."""
        return tuple(_shape((self,)))

    @property
    def strides(self) -> tuple[int, ...]:
        """The step along each axis, in elements."""
        return tuple(_strides((self,)))

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def dtype(self) -> DType:
        """The element type."""
        dtype: DType = _dtype((self,))
        return dtype

    @property
    def device(self) -> Device:
        """Where the elements are."""
        device: Device = _device((self,))
        return device

    @property
    def readonly(self) -> bool:
        """Whether writes are refused."""
        return bool(_flags((self,)) & _READ_ONLY)

    @property
    def data_ptr(self) -> int:
        """The address of the first element."""
        return int(_data_ptr((self,)) % 2**64)

    @property
    def is_contiguous(self) -> bool:
        """Whether the elements are in row-major order without gaps."""
        return bool(_is_contiguous((self,)))

    @property
    def is_opaque(self) -> bool:
        """Whether the content is a `handle` and not elements."""
        return bool(_flags((self,)) & _OPAQUE)

    @property
    def handle(self) -> Any:
        """The content of an opaque array."""
        return _opaque_handle((self,))

    @property
    def shared_name(self) -> str | None:
        """The name of the shared memory that this array is, or is a view of."""
        name: str | None = _shared_name((self,))
        return name

    # Exchange

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if stream not in (None, -1) and self.device.type.endswith(("cpu", "host")):
            raise ValueError(f"__dlpack__: stream must be None for CPU data, got {stream!r}")
        demands = _ffi.capsules.options("__dlpack__", device=dl_device, copy=copy)
        return self._export(max_version is not None and max_version[0] >= 1, demands, stream)

    def _export(self, versioned: bool, demands: Any, stream: int | None) -> Any:
        capsule = _ffi.capsules.produce(self, versioned, demands)
        kind, index = (
            (demands.device_type, demands.device_id) if demands.device_type else self.device._dlpack
        )
        if kind == streams.CUDA and stream != -1:
            # Unless the capsule surely shares this array's memory, the consumer waits for all work.
            asked = demands.device_type or demands.alignment or demands.copy
            shared = self.is_contiguous and (versioned or not self.readonly) and not asked
            consumer = streams.DEFAULT_STREAM if stream is None else stream
            _hand_over((index, consumer, self if shared else None))
        return capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device._dlpack

    def to_dlpack(self, *, versioned: bool = True, alignment: int = 0) -> Any:
        """Export a capsule, which shares this array's memory unless it cannot.

        It holds a copy if the data is not aligned to `alignment` bytes, if a stride is negative, or
        if the array is read-only and the capsule is not versioned. GPU data is made ready on the
        default stream.
        """
        return self._export(
            versioned, _ffi.capsules.options("to_dlpack", alignment=alignment), None
        )

    def numpy(self) -> np.ndarray[Any, Any]:
        """View as a NumPy array. bfloat16 and the 8-bit floats need the ml_dtypes package."""
        self._refuse_opaque("numpy")
        if not self.device.type.endswith(("cpu", "host")):
            raise BufferError(f"numpy: the array is on {self.device}; call .to('cpu') first")
        try:
            return np.asarray(memoryview(self))
        except BufferError:
            dtype = self.dtype
        try:
            extended = getattr(importlib.import_module("ml_dtypes"), dtype)
        except (ImportError, AttributeError) as error:
            raise TypeError(f"numpy: neither NumPy nor an ml_dtypes package has {dtype}") from error
        raw: np.ndarray[Any, Any] = self.view(f"uint{8 * dtype.itemsize}").numpy().view(extended)
        return raw

    @property
    def __numpy_dtype__(self) -> np.dtype[Any]:
        dtype: np.dtype[Any] = self.new_empty(0).to("cpu").numpy().dtype
        return dtype

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        return np.array(self.numpy(), dtype=dtype, copy=copy)

    def to(self, device: object) -> NDArray:
        """Copy the array to `device`, unless it is there already."""
        target = Device(device)
        return self if target == self.device else _array(_copy_to((self, target)))

    def _on_host(self) -> np.ndarray[Any, Any]:
        return self.to("cpu").numpy()

    def tolist(self) -> Any:
        """The elements as nested lists."""
        return self._on_host().tolist()

    def item(self, *index: int) -> Any:
        """The one element of an array of size 1, or the one at an index."""
        return self._on_host().item(*index)

    # New arrays

    def new_empty(self, shape: ShapeLike, dtype: object = None) -> NDArray:
        """An uninitialised array on this one's device, by default with its dtype."""
        return _array(_new_empty((self, shape, _optional_dtype(dtype))))

    def new_zeros(self, shape: ShapeLike, dtype: object = None) -> NDArray:
        """Zeros on this array's device, by default with its dtype."""
        return _array(_new_zeros((self, shape, _optional_dtype(dtype))))

    def clone(self) -> NDArray:
        """A writable row-major copy."""
        return _array(_clone((self,)))

    def astype(self, dtype: object, *, copy: bool = True) -> NDArray:
        """A row-major copy with the elements converted as `copy_` converts them.

        With ``copy=False``, an array that has the dtype is returned as it is.
        """
        if not copy and self.dtype == DType(dtype):
            return self
        return _array(_cast((self, DType(dtype))))

    # In place

    def fill_(self, value: object) -> Self:
        """Set every element. A value that the dtype cannot hold raises ValueError."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, complex) and self.dtype.startswith("complex"):
            return self.copy_(np.asarray(value))
        if isinstance(value, int) and not -(2**63) <= value < 2**63:
            if self.dtype == "uint64" and 0 <= value < 2**64:
                return self.copy_(np.asarray(value, np.uint64))
            value = float(value) if "int" not in self.dtype else value
        _fill((self, value))
        return self

    def zero_(self) -> Self:
        """Set every element to zero."""
        _zero((self,))
        return self

    def copy_(self, src: Array, non_blocking: bool = False) -> Self:
        """Copy `src` in, broadcasting and converting it. The two may overlap."""
        _copy((self, src, non_blocking))
        return self

    # Views

    def narrow(self, dim: int, start: int, length: int) -> NDArray:
        """View `length` entries of axis `dim`, from `start`."""
        return _array(_narrow((self, dim, start, length)))

    def transpose(self, dim0: Any = None, dim1: int | None = None, *more: int) -> Any:
        """View with two axes swapped. Any other arguments mean what they do to NumPy."""
        if dim1 is None or more:
            return self.numpy().transpose(dim0 if dim1 is None else (dim0, dim1, *more))
        return _array(_transpose((self, dim0, dim1)))

    def reshape(self, shape: ShapeLike, *more: int) -> NDArray:
        """View under another shape, in which one extent may be -1; a copy if the strides forbid."""
        return _array(_reshape((self, (shape, *more) if more else shape)))

    def view(self, dtype: object) -> NDArray:
        """View the same bytes as another dtype of the same size."""
        return _array(_reinterpret((self, DType(dtype))))

    def _for_numpy(self, key: Any) -> Any:
        """A key with arrays in it, as NumPy takes it; or None for one that gives a view."""
        keys = key if isinstance(key, tuple) else (key,)
        if not any(
            isinstance(k, list | tuple | range | bool) or getattr(k, "ndim", 0) for k in keys
        ):
            return None
        if not self.device.type.endswith(("cpu", "host")):
            raise TypeError(f"on {self.device}, indices must be ints or slices; see graphrt.gather")
        return tuple(np.asarray(k) if hasattr(k, "ndim") else k for k in keys)

    def __getitem__(self, key: Any) -> Any:
        self._refuse_opaque("indexing")
        if (picks := self._for_numpy(key)) is not None:
            return self.numpy()[picks]
        keys = list(key) if isinstance(key, tuple) else [key]
        spare = self.ndim - sum(k is not None and k is not Ellipsis for k in keys)
        if spare < 0 or sum(k is Ellipsis for k in keys) > 1:
            raise IndexError(f"too many indices for shape {self.shape}: {key!r}")
        view, axis = self, 0
        for k in keys:
            if k is Ellipsis:
                axis += spare
            elif k is None:
                view = view.reshape((*view.shape[:axis], 1, *view.shape[axis:]))
                axis += 1
            elif isinstance(k, slice):
                picked = range(view.shape[axis])[k]
                step = picked.step if len(picked) > 1 else 1
                view = _slice((view, axis, picked.start if picked else 0, len(picked), step))
                axis += 1
            elif hasattr(k, "__index__"):
                index = operator.index(k)
                if not -view.shape[axis] <= index < view.shape[axis]:
                    raise IndexError(f"index {index} is out of range for shape {self.shape}")
                view = _select((view, axis, index))
            else:
                raise TypeError(f"indices must be ints, slices or arrays, got {k!r}")
        return view

    def __setitem__(self, key: Any, value: object) -> None:
        if (picks := self._for_numpy(key)) is not None:
            self.numpy()[picks] = value
        elif isinstance(value, int | float | complex | np.generic):
            self[key].fill_(value)
        else:
            self[key].copy_(np.asarray(value) if isinstance(value, list | range) else value)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a 0-d array has no len()")
        return self.shape[0]

    def __iter__(self) -> Iterator[NDArray]:
        return map(self.__getitem__, range(len(self)))

    # Numbers

    __add__, __radd__ = _operator("add"), _operator("add", reflected=True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", reflected=True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", reflected=True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", reflected=True)
    __floordiv__, __rfloordiv__ = _operator("floordiv"), _operator("floordiv", reflected=True)
    __mod__, __rmod__ = _operator("mod"), _operator("mod", reflected=True)
    __iadd__, __isub__, __imul__ = _in_place("add"), _in_place("sub"), _in_place("mul")
    __itruediv__, __ifloordiv__, __imod__ = (
        _in_place("div"),
        _in_place("floordiv"),
        _in_place("mod"),
    )
    __lt__, __le__ = _operator("lt"), _operator("le")
    __gt__, __ge__ = _operator("gt"), _operator("ge")
    __eq__, __ne__ = _operator("eq"), _operator("ne")

    def __hash__(self) -> int:
        """An element hashes as its value, so that it can look up a dict."""
        if self.shape:
            raise TypeError("unhashable type: 'NDArray', unless it has no axes")
        return hash(self.item())

    def __neg__(self) -> NDArray:
        return _array(self * -1)

    def __bool__(self) -> bool:
        return bool(self._on_host())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __index__(self) -> int:
        return operator.index(self._on_host())

    # Copying and printing

    def __copy__(self) -> Self:
        return _ffi.rewrap(type(self), self)

    def __deepcopy__(self, memo: object) -> NDArray:
        return self.clone()

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        self._refuse_opaque("pickle")
        host = self.to("cpu")
        data = memoryview(_as_bytes((host if host.is_contiguous else host.clone(),)))
        payload = pickle.PickleBuffer(data) if operator.index(protocol) >= 5 else data.tobytes()
        if not data.nbytes:  # torch.load refuses the call that empty bytes are pickled as.
            payload = bytearray()  # type: ignore[assignment]
        padded = bool(_flags((self,)) & _PADDED)
        return _unpickle, (self.shape, str(self.dtype), str(self.device), padded, payload)

    def __str__(self) -> str:
        return repr(self) if self.shape or self.is_opaque else str(self._on_host())

    def __repr__(self) -> str:
        details = f"dtype={self.dtype}"
        details += "" if self.device == "cpu" else f", device={self.device}"
        details += ", readonly=True" if self.readonly else ""
        if self.is_opaque:
            return f"NDArray(opaque={self.handle!r}, shape={self.shape}, {details})"
        try:
            values = self.to("cpu").numpy()
        except (TypeError, RuntimeError):
            return f"NDArray(shape={self.shape}, {details})"
        text = np.array2string(values, separator=", ", prefix="NDArray(")
        if "..." in text or (self.size == 0 and self.ndim != 1):
            text += f", shape={self.shape}"
        return f"NDArray({text}, {details})"

    def _refuse_opaque(self, who: str) -> None:
        if self.is_opaque:
            raise TypeError(f"{who}: an opaque array has no data, strides or views")


def _array(result: NDArray) -> NDArray:
    """Give the untyped result of a native call its type."""
    return result


@pickled_as("graphrt._ndarray")
def _unpickle(shape: tuple[int, ...], dtype: str, device: str, padded: bool, data: Any) -> NDArray:
    array = _array(_empty((shape, "uint8" if padded else dtype, "cpu")))
    array = array.view(dtype) if padded else array
    memoryview(_as_bytes((array,)))[:] = np.frombuffer(data, np.uint8).data
    return array.to(device)


_ffi.bind(array_class=NDArray)
