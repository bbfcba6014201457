"""cuSPARSE's SpMM at its best: descriptors, workspace and preprocessing are all made once."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Callable
from ctypes import byref, c_float, c_int64, c_size_t, c_void_p
from functools import cache, partial
from pathlib import Path

import torch
from torch import Tensor

from harness.timing import UnavailableError

CSR_ALGORITHMS = 4, 6, 12
DATA_TYPES = {torch.float32: 0, torch.bfloat16: 14}
INDEX_32, ROW_MAJOR = 2, 2


@cache
def _library() -> tuple[ctypes.CDLL, c_void_p]:
    """The copy that PyTorch has loaded, and a handle on the default stream."""
    if not torch.cuda.is_available():
        raise UnavailableError("there is no GPU")
    torch.eye(2, device="cuda").to_sparse_csr() @ torch.eye(2, device="cuda")
    library = ctypes.CDLL(
        re.findall(r"/\S*/libcusparse\.so\S*", Path("/proc/self/maps").read_text())[0]
    )
    handle = c_void_p()
    _check(library.cusparseCreate(byref(handle)))
    return library, handle


def _check(status: int) -> None:
    if status:
        raise UnavailableError(f"cuSPARSE's status is {status}")


def _address(x: Tensor) -> c_void_p:
    return c_void_p(x.data_ptr())


def _prepared(
    algorithm: int, offsets: Tensor, sources: Tensor, w: Tensor, x: Tensor
) -> Callable[[], Tensor]:
    library, handle = _library()
    out, kind = x.new_empty(len(offsets) - 1, x.size(1)), DATA_TYPES[x.dtype]
    matrix, dense = c_void_p(), [c_void_p(), c_void_p()]
    sizes, arrays = map(c_int64, (len(out), len(x), len(w))), map(_address, (offsets, sources, w))
    _check(library.cusparseCreateCsr(byref(matrix), *sizes, *arrays, INDEX_32, INDEX_32, 0, kind))
    for descriptor, array in zip(dense, (x, out), strict=True):
        shape = map(c_int64, (*array.shape, array.size(1)))
        _check(
            library.cusparseCreateDnMat(byref(descriptor), *shape, _address(array), kind, ROW_MAJOR)
        )
    one, zero, size = byref(c_float(1)), byref(c_float(0)), c_size_t()
    arguments = (
        handle,
        0,
        0,
        one,
        matrix,
        dense[0],
        zero,
        dense[1],
        DATA_TYPES[torch.float32],
        algorithm,
    )
    _check(library.cusparseSpMM_bufferSize(*arguments, byref(size)))
    workspace = x.new_empty(size.value + 1, dtype=torch.uint8)
    _check(library.cusparseSpMM_preprocess(*arguments, _address(workspace)))

    def multiply(*_kept: Tensor) -> Tensor:
        _check(library.cusparseSpMM(*arguments, _address(workspace)))
        return out

    multiply()
    return partial(multiply, offsets, sources, w, x)


def forms(offsets: Tensor, sources: Tensor, w: Tensor, x: Tensor) -> list[Callable[[], Tensor]]:
    """One for each algorithm that takes these arrays. The ids are int32."""
    made, refusal = [], None
    for algorithm in CSR_ALGORITHMS:
        try:
            made.append(_prepared(algorithm, offsets, sources, w, x))
        except UnavailableError as error:
            refusal = error
    if refusal and not made:
        raise refusal
    return made
