"""On a free-threaded Python: threads that share graphs, capsules and callbacks, with no GIL."""

from __future__ import annotations

import contextlib
import gc
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import graphrt as grt

THREADS, ROUNDS = 8, 300

rng = np.random.default_rng(0)
src, dst = rng.integers(200, size=(2, 4000))
x = rng.random((200, 16))
expected = np.zeros_like(x)
np.add.at(expected, dst, x[src])

graphs = [grt.Graph(src, dst, 200) for _ in range(ROUNDS)]
capsules = [x.__dlpack__() for _ in range(ROUNDS)]
together = threading.Barrier(THREADS, timeout=60)


def _work(thread: int) -> int:
    """How many of the capsules this thread got."""
    taken = 0
    for g, capsule in zip(graphs, capsules, strict=True):
        together.wait()
        with contextlib.suppress(BufferError):
            taken += grt.from_dlpack(capsule).shape == x.shape
        np.testing.assert_allclose(grt.spmm(g, x), expected)  # The first to ask groups the edges.
        assert grt.sample_blocks(g, [0, 1], [3], seed=thread)[0].graph.num_edges == 6
        assert grt.get_func("testing.apply_on_thread")(lambda n: n + 1, thread) == thread + 1
        if thread == 0:
            gc.collect(0)
    return taken


if __name__ == "__main__":
    with ThreadPoolExecutor(THREADS) as pool:
        assert sum(pool.map(_work, range(THREADS))) == ROUNDS
    assert not sys._is_gil_enabled()
    print(f"It works from {THREADS} threads, with no GIL.")
