"""Other libraries' arrays to NDArray, and results back to the caller's library."""

from __future__ import annotations

import operator
import sys
from typing import Any

import numpy as np

from graphrt import _ffi
from graphrt._ndarray import NDArray
from graphrt._types import Array, Device, DType

_MAX_VERSION = (1, 3)
_CUDA_DEVICES = (2, 13)
_LEGACY_DEFAULT_STREAM = 1

_as_readonly = _ffi.native("runtime.as_readonly", brief=True)

#: The tensor classes whose C exchange API the native helper may use, once one has been seen here.
_exchange_apis: dict[type, object] = {}


def _is_instance(x: object, module: str, name: str) -> bool:
    """``isinstance`` for a framework that is never imported here."""
    cls = getattr(sys.modules.get(module), name, None)
    return cls is not None and isinstance(x, cls)


def _has_buffer(x: Any) -> bool:
    try:
        memoryview(x).release()
    except TypeError:
        return False
    return True


def _forbid_copy(copy: bool | None, why: str) -> None:
    if copy is False:
        raise BufferError(f"from_dlpack: {why}, and copy=False forbids a copy")


def _plain_torch(x: Any, copy: bool | None) -> tuple[Any, bool]:
    """A tensor whose memory holds its values, and whether it is a copy."""
    if x.requires_grad:
        raise BufferError(
            "the tensor requires grad, which would be lost here: "
            "use graphrt.torch to differentiate, or pass tensor.detach()"
        )
    if api := getattr(type(x), "__dlpack_c_exchange_api__", None):
        _exchange_apis[type(x)] = api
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
    kind = locate()[0] if locate else 1
    stream = _LEGACY_DEFAULT_STREAM if kind in _CUDA_DEVICES else None
    modern: dict[str, object] = {"max_version": _MAX_VERSION}
    if to_cpu and kind != 1:  # The producer knows best how to reach the host from its device.
        modern["dl_device"] = (1, 0)
    if copy is False:
        modern["copy"] = False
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
        read_only=_is_instance(x, "jax", "Array"),  # Immutable, though its capsule cannot say so.
    )
    if type(x).__name__ == "PyCapsule":
        return _ffi.capsules.consume(x, demands), False
    if not hasattr(x, "__dlpack__"):
        if not _has_buffer(x):
            raise TypeError(
                "from_dlpack: x must have __dlpack__ or the buffer protocol, "
                f"or be a DLPack capsule, got {type(x).__name__}"
            )
        x = np.asarray(memoryview(x))

    copied, extended = False, None
    if isinstance(x, np.ndarray):
        x, copied = _plain_numpy(x, copy)
        if x.dtype.type.__module__ == "ml_dtypes":  # NumPy exports only its own dtypes.
            x, extended = x.view(f"u{x.itemsize}"), DType(x.dtype)
    elif _is_instance(x, "torch", "Tensor"):
        x, copied = _plain_torch(x, copy)
    elif isinstance(x, NDArray) and not x.is_opaque and min(x.strides, default=0) < 0:
        return _import(x.numpy(), device, copy, alignment, contiguous)  # Our export would copy it.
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
        Anything with ``__dlpack__`` or the buffer protocol, or a DLPack capsule.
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


def _convert(x: Any) -> object:
    """Turn an argument that the native helper does not know into one that it does."""
    if isinstance(x, np.generic):
        x = x.item()
    if isinstance(x, str):
        return str.__str__(x)
    for scalar in (bool, int, float, bytes):
        if issubclass(type(x), scalar):
            return scalar(x)
    if isinstance(x, np.dtype) or _is_instance(x, "torch", "dtype"):
        return DType(x)
    if _is_instance(x, "torch", "device"):
        return Device(x)
    if isinstance(x, range):
        return list(x)
    if (hasattr(x, "__dlpack__") and not isinstance(x, type)) or _has_buffer(x):
        array, copied = _import(x)
        return _as_readonly((array,)) if copied else array  # A write to a copy would be lost.
    if hasattr(type(x), "__index__"):
        return operator.index(x)
    if callable(x):
        return _ffi.make_function(getattr(x, "__qualname__", "callable"), x)
    raise TypeError(f"a packed function cannot take a {type(x).__name__}")


def _to_jax(array: NDArray) -> Any:
    jax = sys.modules["jax"]
    if array.dtype == "int64" and not jax.config.jax_enable_x64:
        values, limit = array.to("cpu").numpy(), 2**31
        if values.size and not -limit <= values.min() <= values.max() < limit:
            raise ValueError(
                f"values from {values.min()} to {values.max()} do not fit in int32: "
                "turn on jax_enable_x64"
            )
        array = array.astype("int32")
    return jax.dlpack.from_dlpack(array if array.is_contiguous else array.clone())


def _restore(array: NDArray, like: object) -> Array:
    """Give a result the type of the first array argument."""
    for name, cls in (("torch", "Tensor"), ("cupy", "ndarray")):
        if _is_instance(like, name, cls):
            # These two ignore the read-only flag.
            return sys.modules[name].from_dlpack(array.clone() if array.readonly else array)
    if _is_instance(like, "jax", "Array"):
        return _to_jax(array)
    if isinstance(like, np.ndarray) or not hasattr(like, "__dlpack__"):
        return array.numpy()
    return array


def as_ids(who: str, name: str, ids: Any) -> Array:
    """Let a list or range stand for an array of ids."""
    if isinstance(ids, bytes):
        return memoryview(ids)
    if not isinstance(ids, list | tuple | range):
        return ids
    try:
        if isinstance(ids, range):
            return np.arange(ids.start, ids.stop, ids.step, dtype=np.int64)
        return np.fromiter(map(operator.index, ids), np.int64, len(ids))
    except OverflowError:
        raise IndexError(f"{who}: {name} holds an id that does not fit in int64") from None
    except TypeError as error:
        raise TypeError(f"{who}: {name} must hold ints: {error}") from None


_ffi.bind(
    convert=_convert,
    restore=_restore,
    exchange_apis=_exchange_apis,
    numpy_class=np.ndarray,
    numpy_export=np.ndarray.__dlpack__,
    numpy_asarray=np.asarray,
    export_options={"max_version": _MAX_VERSION},
)
