"""Call overhead and dense operations beside their peers."""

from __future__ import annotations

import ctypes
import subprocess
import sys
from collections.abc import Iterator

import numpy as np
import scipy.sparse

import graphrt as grt
from harness.timing import Case, Local, Peer
from peers.remote import Remote
from workloads.inputs import features


def _tvm_ffi() -> Local:
    import tvm_ffi

    nop = tvm_ffi.get_global_func("testing.nop")
    return Local(lambda: nop(1, 2, 3), compared=False)


def calls() -> Iterator[Case]:
    nop = grt.get_func("testing.nop")
    bare = ctypes.CDLL(None).labs  # It ignores the two extra arguments.
    bare.argtypes, bare.restype = (ctypes.c_long,) * 3, ctypes.c_long
    peers = [
        Peer("DGL's ctypes path", lambda: Remote("dgl", "call"), 4),
        Peer("bare ctypes", lambda: Local(lambda: bare(1, 2, 3), compared=False), 1 / 3),
        Peer("apache-tvm-ffi", _tvm_ffi, 1 / 1.5),
    ]
    yield Case("call with three ints", "", Local(lambda: nop(1, 2, 3), compared=False), peers)

    src, dst, x, w = [0, 1, 2, 3], [1, 2, 3, 0], features(4, 4), features(4)
    g, matrix = grt.Graph(src, dst), scipy.sparse.csr_array((w, (dst, src)))
    peers = [Peer("SciPy", lambda: Local(lambda: matrix @ x), 1 / 2)]
    yield Case("spmm", "4 nodes", Local(lambda: grt.spmm(g, x, w)), peers)


class _Import:
    """The time that importing a module takes in a new process, after some others."""

    def __init__(self, module: str, before: str) -> None:
        now = "time.perf_counter()"
        self.code = f"import {before}; t = {now}; import {module}; print({now} - t)"

    def result(self) -> None:
        self.seconds(1)

    def seconds(self, calls: int) -> float:
        return (
            sum(
                float(subprocess.check_output([sys.executable, "-c", self.code]))
                for _ in range(calls)
            )
            / calls
        )


def imports() -> Iterator[Case]:
    peers = [Peer("importing NumPy", lambda: _Import("numpy", "time"))]
    yield Case("import, after NumPy", "", _Import("graphrt", "time, numpy"), peers)


def dense() -> Iterator[Case]:
    source = features(8192, 8192)
    mine, theirs = grt.empty_like(source), np.empty_like(source)
    target, wide = grt.from_dlpack(mine), source.astype(np.float64)

    def copy(values: np.ndarray | float) -> np.ndarray:
        theirs[...] = values
        return theirs

    pairs = {
        "copy_": (lambda: target.copy_(source), lambda: copy(source)),
        "copy_, transposed": (lambda: target.copy_(source.T), lambda: copy(source.T)),
        "copy_, from float64": (lambda: target.copy_(wide), lambda: copy(wide)),
        "fill_": (lambda: target.fill_(1.5), lambda: copy(1.5)),
        "amax, all axes": (lambda: grt.amax(source, (), True), lambda: source.max(keepdims=True)),
        "amax, axis 0": (lambda: grt.amax(source, 0), lambda: source.max(0)),
        "amax, axis 1": (lambda: grt.amax(source, 1), lambda: source.max(1)),
    }
    for name, (ours, numpy) in pairs.items():
        yield Case(name, "8192 x 8192", Local(ours), [Peer("NumPy", lambda f=numpy: Local(f), 1)])


GROUPS = {"calls": calls, "import": imports, "dense": dense}
