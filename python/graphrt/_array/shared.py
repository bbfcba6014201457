"""Arrays in named shared memory.

A name lives as long as some process holds the array or a view of it, and the last one removes it.
"""

from __future__ import annotations

from graphrt import _ffi
from graphrt._array.exchange import from_dlpack
from graphrt._array.ndarray import NDArray, ShapeLike
from graphrt._array.types import Array, DType

_shared_zeros = _ffi.native("runtime.shared_zeros")
_open_shared = _ffi.native("runtime.open_shared")


def shared_zeros(shape: ShapeLike, dtype: object = "float32", name: str | None = None) -> NDArray:
    """Make zeros that other processes can open by `name`, or else by the array's `shared_name`.

    Raises
    ------
    FileExistsError
        If a live array has the name.
    """
    array: NDArray = _shared_zeros((shape, DType(dtype), name))
    return array


def to_shared(x: Array, name: str | None = None) -> NDArray:
    """Copy `x` into shared memory.

    Examples
    --------
    >>> a = grt.to_shared(np.arange(3))
    >>> grt.open_shared(a.shared_name)[0] = 9
    >>> a.tolist()
    [9, 1, 2]
    """
    source = from_dlpack(x)
    return shared_zeros(source.shape, source.dtype, name).copy_(source)


def open_shared(name: str) -> NDArray:
    """Open, without a copy, an array that some process of this user holds.

    Raises
    ------
    FileNotFoundError
        If none has the name.
    """
    array: NDArray = _open_shared((name,))
    return array
