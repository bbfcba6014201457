"""The backends that the conformance tests run on, and the switches that force a strategy."""

import contextlib
import ctypes
import os

import numpy as np
import pytest

import graphrt as grt

SIMD = ["baseline", "avx2", "avx512"]

#: With this set, "cuda" is the simulator.
SIMULATOR = os.environ.get("GRAPHRT_CUDA_LIBRARY")


class Backend:
    def __init__(self, name):
        self.name, self.device = name, "cuda:0" if name == "cuda" else "cpu"

    def __enter__(self):
        self.before = grt.build_info()["simd"]
        if self.name != "cuda" and grt.get_func("testing.set_simd")(self.name) != self.name:
            self.__exit__()
            pytest.skip(f"this CPU has no {self.name}")
        return self

    def __exit__(self, *_):
        grt.get_func("testing.set_simd")(self.before)

    def put(self, x):
        """An NDArray with the values and the layout of a NumPy array. None stays None."""
        if x is None:
            return None
        a = grt.from_dlpack(x)
        if self.device == "cpu" or not a.size:
            return a.to(self.device)
        low, high = np.lib.array_utils.byte_bounds(x)
        skew = low % 16
        spanned = grt.from_dlpack(bytes(skew) + ctypes.string_at(low, high - low)).to(self.device)
        return grt.get_func("testing.view")(
            spanned, a.dtype, a.shape, a.strides, a.data_ptr - low + skew
        )

    def get(self, result):
        if isinstance(result, list | tuple):
            return [self.get(item) for item in result]
        return None if result is None else result.to("cpu").numpy()

    def graph(self, edges):
        return grt.Graph(self.put(edges.src), self.put(edges.dst), (edges.num_src, edges.num_dst))

    def call(self, function, *args, **keywords):
        """Calls with NumPy arrays moved to the backend, and moves the results back."""
        if isinstance(function, str):
            function = grt.get_func(function)
        moved = {key: self._move(value) for key, value in keywords.items()}
        return self.get(function(*map(self._move, args), **moved))

    def _move(self, value):
        if isinstance(value, list):
            return [self._move(item) for item in value]
        return self.put(value) if isinstance(value, np.ndarray) else value


@contextlib.contextmanager
def forced(switch, value, default):
    grt.get_func(f"testing.{switch}")(value)
    try:
        yield
    finally:
        grt.get_func(f"testing.{switch}")(default)


@contextlib.contextmanager
def threads(count):
    before = grt.get_num_threads()
    grt.set_num_threads(count)
    try:
        yield
    finally:
        grt.set_num_threads(before)
