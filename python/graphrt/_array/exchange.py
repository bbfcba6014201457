"""Other libraries' arrays to NDArray, and results back to the caller's library."""

from __future__ import annotations

import operator
import sys
from typing import Any

import numpy as np

from graphrt import _ffi
from graphrt._array import streams, tensors
from graphrt._array.ndarray import NDArray
from graphrt._array.types import Array, Device, DType, is_instance

_MAX_VERSION = (1, 3)
_CUDA_DEVICES = (2, 13)  # Device memory and managed memory.

_amax = _ffi.native("array.amax")
_as_readonly = _ffi.native("runtime.as_readonly", brief=True)

#: The tensor classes whose C exchange API the native helper may use, once one has been seen here.
_exchange_apis: dict[type, object] = {}


def _has_buffer(x: Any) -> bool:
    try:
        memoryview(x).release()
    except TypeError:
        return False
    return True


def _is_array(x: Any) -> bool:
    """`__array__` is how a pandas Series says so."""
    speaks = hasattr(x, "__dlpack__") or hasattr(x, "__array__")
    return (speaks and not isinstance(x, type)) or _has_buffer(x)


def _check_whole(x: Any) -> None:
    """A JAX array must have values, and on one device."""
    if isinstance(x, sys.modules["jax"].core.Tracer):
        who = _ffi.called_function("")
        way = f"use graphrt.jax.{who}" if who in tensors.differentiable else "call this outside jit"
        raise TypeError(f"the array is being traced by JAX, and has no values: {way}")
    if (count := len(x.devices())) > 1:
        raise BufferError(
            f"the array is sharded over {count} devices: put it on one with jax.device_put, or "
            "call graphrt.jax under jax.jit or jax.shard_map"
        )


def _forbid_copy(copy: bool | None, why: str) -> None:
    if copy is False:
        raise BufferError(f"from_dlpack: {why}, and copy=False forbids a copy")


def _plain_torch(x: Any, copy: bool | None) -> tuple[Any, bool]:
    """A tensor whose memory holds its values, and whether it is a copy."""
    tensors.check_unwatched(x)
    if api := getattr(type(x), "__dlpack_c_exchange_api__", None):
        _exchange_apis[type(x)] = api
    if x.layout == sys.modules["torch"].strided and x.numel() and x.storage_offset():
        # A fake or functional tensor has no storage, and a view of one points just past NULL.
        capsule = _capsule_of(x.conj() if x.is_conj() else x, False, None)
        view = _ffi.capsules.consume(capsule, _ffi.capsules.options("from_dlpack"))
        if view.data_ptr == x.storage_offset() * x.element_size():
            raise BufferError("the tensor has no storage")
    if not (x.is_neg() or x.is_conj()):
        return x, False
    _forbid_copy(copy, "the tensor has its negative or conjugate bit set")
    return x.resolve_conj().resolve_neg(), True


def _plain_numpy(x: Any, copy: bool | None) -> tuple[Any, bool]:
    """An array whose layout DLPack can describe, and whether it is a copy."""
    if x.dtype.kind not in "biufc" and x.dtype.type.__module__ != "ml_dtypes":
        raise TypeError(f"the dtype must be numeric, got {x.dtype}")
    whole = all(n < 2 or step % x.itemsize == 0 for n, step in zip(x.shape, x.strides, strict=True))
    if x.dtype.isnative and (whole or x.size == 0):
        return x, False
    _forbid_copy(copy, "the bytes are swapped, or a stride is not a whole number of elements")
    return x.astype(x.dtype.newbyteorder("="), order="C"), True


def _capsule_of(x: Any, to_cpu: bool, copy: bool | None) -> Any:
    locate = getattr(x, "__dlpack_device__", None)
    kind, index = locate() if locate else (1, 0)
    stream = streams.current_stream(index) if kind in _CUDA_DEVICES else None
    modern: dict[str, object] = {"max_version": _MAX_VERSION}
    if to_cpu and kind not in (
        1,
        streams.CUDA,
    ):  # Only the producer can reach the host from there.
        modern["dl_device"] = (1, 0)
    if copy is False:
        modern["copy"] = False
    with streams.device_of(x):
        try:
            return x.__dlpack__(stream=stream, **modern)
        except TypeError:
            return x.__dlpack__() if stream is None else x.__dlpack__(stream=stream)


def _import(
    x: Any,
    device: Device | None = None,
    copy: bool | None = None,
    alignment: int = 0,
    contiguous: bool = False,
) -> tuple[NDArray, bool]:
    """`from_dlpack`, and whether describing `x` took a copy that the caller did not ask for."""
    demands = _ffi.capsules.options(
        "from_dlpack",
        device=device._dlpack if device else None,
        copy=copy,
        alignment=alignment,
        contiguous=contiguous,
        read_only=is_instance(x, "jax", "Array"),  # Immutable, though its capsule cannot say so.
    )
    if type(x).__name__ == "PyCapsule":
        return _ffi.capsules.consume(x, demands), False
    if is_instance(x, "jax", "Array"):
        _check_whole(x)
    if not hasattr(x, "__dlpack__"):
        if not _is_array(x):
            raise TypeError(
                f"{_ffi.called_function('from_dlpack')}: an array must have __dlpack__, "
                "__array__ or the buffer protocol, or be a DLPack capsule, "
                f"got {type(x).__name__}"
            )
        x = np.asarray(memoryview(x) if _has_buffer(x) else x, copy=None if copy else copy)

    copied, extended = False, None
    if isinstance(x, np.ndarray):
        x, copied = _plain_numpy(x, copy)
        if x.dtype.type.__module__ == "ml_dtypes":  # NumPy exports only its own dtypes.
            x, extended = x.view(f"u{x.itemsize}"), DType(x.dtype)
    elif is_instance(x, "torch", "Tensor"):
        x, copied = _plain_torch(x, copy)
    elif isinstance(x, NDArray) and not (x.is_opaque or device or copy or alignment or contiguous):
        return _ffi.rewrap(NDArray, x), False  # An export would copy negative strides.
    array: NDArray = _ffi.capsules.consume(_capsule_of(x, device == "cpu", copy), demands)
    return (array.view(extended) if extended else array), copied


def from_dlpack(
    x: Any,
    *,
    device: object = None,
    copy: bool | None = None,
    alignment: int = 0,
    contiguous: bool = False,
) -> NDArray:
    """Share another library's array as an NDArray.

    Parameters
    ----------
    x
        Anything with ``__dlpack__``, ``__array__`` or the buffer protocol, or a DLPack capsule.
    device
        Where the result is to be. By default, where `x` is.
    copy
        True always copies, and False never. None copies to change the device, or where DLPack
        cannot describe `x` (swapped bytes, PyTorch's negative and conjugate bits).
    alignment, contiguous
        Demands on the first element's address, in bytes, and on the strides.

    Raises
    ------
    BufferError
        If a demand is not met and `copy` is not True. A capsule can then still be used.

    Examples
    --------
    >>> x = np.zeros(3, np.float32)
    >>> _ = grt.from_dlpack(x).fill_(7)
    >>> x
    array([7., 7., 7.], dtype=float32)
    """
    return _import(x, None if device is None else Device(device), copy, alignment, contiguous)[0]


def _convert(x: Any, may_restart: bool) -> object:
    """Turn a value that the native helper does not know into one that it does."""
    if isinstance(x, np.generic):
        x = x.item()
    if isinstance(x, str):
        return str.__str__(x)
    for scalar in (bool, int, float, bytes):
        if issubclass(type(x), scalar):
            return scalar(x)
    if isinstance(x, np.dtype) or is_instance(x, "torch", "dtype"):
        return DType(x)
    if is_instance(x, "torch", "device"):
        return Device(x)
    if isinstance(x, range):
        return list(x)
    if _is_array(x):
        if may_restart:
            streams.claim(x)
        array, copied = _import(x)
        return _as_readonly((array,)) if copied else array  # A write to a copy would be lost.
    if hasattr(type(x), "__index__"):
        return operator.index(x)
    if callable(x):
        return _ffi.make_function(getattr(x, "__qualname__", "callable"), x)
    raise TypeError(f"graphrt's native functions cannot take a {type(x).__name__}")


def _to_jax(array: NDArray) -> Any:
    jax = sys.modules["jax"]
    if array.dtype in ("int64", "uint64") and not jax.config.jax_enable_x64:
        narrow = array.astype(array.dtype.replace("64", "32"))
        changed = narrow.astype(array.dtype).view("int64") != array.view("int64")
        if array.size and _amax((changed, (), False)):
            raise ValueError(f"the result does not fit in {narrow.dtype}: turn on jax_enable_x64")
        array = narrow
    return jax.dlpack.from_dlpack(array if array.is_contiguous else array.clone())


def _restore(array: NDArray, like: object) -> Array:
    """Give a result the type of the first array argument."""
    for name, cls in (("torch", "Tensor"), ("cupy", "ndarray")):
        if is_instance(like, name, cls):
            # These two ignore the read-only flag.
            return sys.modules[name].from_dlpack(array.clone() if array.readonly else array)
    if is_instance(like, "jax", "Array"):
        return _to_jax(array)
    if isinstance(like, np.ndarray) or not hasattr(like, "__dlpack__"):
        return array.numpy()
    return array


_ffi.bind(
    convert=_convert,
    restore=_restore,
    exchange_apis=_exchange_apis,
    numpy_class=np.ndarray,
    numpy_export=np.ndarray.__dlpack__,
    numpy_asarray=np.asarray,
    export_options={"max_version": _MAX_VERSION},
)
