"""A call of each kind on one graph, and the trouble that test_trouble.py makes for them."""

import contextlib
import ctypes
import errno
import gc
import hashlib
import os
import random
import re
import resource
import signal
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import graphrt as grt

RNG = np.random.default_rng(0)
N, E = 20_000, 400_000
ENDS = (RNG.random((2, E)) ** 3 * N).astype(int)  # With hubs.
X, W = RNG.random((N, 4, 32), np.float32), RNG.random(E, np.float32)
np.savetxt("edges.txt", ENDS.T, "%d")


def stored(g):
    grt.save(path := f"{os.getpid()}-{threading.get_ident()}.safetensors", g, {"x": X[:, 0]})
    return grt.load(path).node_data["x"]


JOBS = [
    lambda g: grt.spmm(g, X, W),
    lambda g: grt.spmm(g.prepare(W), X),
    lambda g: grt.spmm(g.reverse(), X, reduce="max"),
    lambda g: grt.sddmm(g, X, X),
    lambda g: grt.gat_attention(g, X[..., 0], X[..., 1], X, dropout=0.1, seed=0),
    lambda g: grt.edge_softmax(g, W, by="src"),
    lambda g: grt.scatter(W, ENDS[0], N),
    lambda g: grt.sample_blocks(g, range(500), [5, 5], seed=0, prob=W)[0].edge_ids,
    lambda g: grt.random_walk(g, range(2000), 10, seed=0),
    lambda g: g.to_undirected()[1],
    lambda g: g.subgraph(range(0, N, 2))[1],
    lambda g: grt.bfs(g, 0),
    lambda g: grt.sssp(g, 0, W),
    lambda g: grt.pagerank(g, iterations=5),
    lambda g: grt.connected_components(g),
    lambda g: grt.core_number(g),
    lambda _: grt.read_graph("edges.txt", relabel=True).graph.in_degrees(),
    stored,
]


def fresh():
    return grt.Graph(*ENDS, N)


def digest(job, g):
    return hashlib.sha256(np.ascontiguousarray(job(g)).data).digest()


EXPECTED = {job: digest(job, fresh()) for job in JOBS}


def check(g, count=None):
    for job in random.sample(JOBS, count or len(JOBS)):
        assert digest(job, g) == EXPECTED[job], JOBS.index(job)


def memory(field):
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) << 10


@contextlib.contextmanager
def no_leak():
    """Allows for malloc's arenas, which is less than one result for each round."""

    def held():
        gc.collect()
        grt.empty_cache()
        ctypes.CDLL(None).malloc_trim(0)
        return np.array([memory("VmRSS"), len(os.listdir("/proc/self/fd"))])

    before = held()
    yield
    assert (held() - before <= [40e6, 0]).all(), held() - before


def threads():
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(check, [fresh()] * 8))
        with no_leak():
            for _ in range(6):
                list(pool.map(check, [fresh()] * 8))


def forks():
    """The child takes over a graph whose parts other threads were building."""
    warnings.simplefilter("ignore", DeprecationWarning)
    current, stop = [fresh()], threading.Event()

    def churn():
        while not stop.is_set():
            current[0] = fresh()
            check(current[0], 3)

    with ThreadPoolExecutor(3) as pool:
        workers = [pool.submit(churn) for _ in range(3)]
        try:
            for _ in range(60):
                time.sleep(random.random() * 0.02)
                if os.fork() == 0:
                    signal.alarm(60)
                    try:
                        check(current[0], 4)
                        os._exit(0)
                    finally:
                        os._exit(1)
                assert os.wait()[1] == 0
        finally:
            stop.set()
    for worker in workers:
        worker.result()


def interrupts():
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    sys.unraisablehook = lambda _: None  # Python drops a signal that lands in a finaliser.
    with no_leak():
        for _ in range(150):
            g = fresh()
            with contextlib.suppress(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 1e-4 + random.random() * 0.05)
                check(g)
                signal.setitimer(signal.ITIMER_REAL, 0)
            check(g, 2)


def memory_caps():
    failures = 0
    with no_leak():
        for _ in range(400):
            g = fresh()
            grt.empty_cache()
            cap = memory("VmSize") + random.randrange(1 << 20, 24 << 20)
            resource.setrlimit(resource.RLIMIT_AS, (cap, resource.RLIM_INFINITY))
            try:
                check(g, 2)
            except MemoryError:
                failures += 1
            except OSError as error:
                failures += 1
                assert error.errno == errno.ENOMEM  # noqa: PT017
            resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
            check(g, 1)
    assert failures > 20


def sudden_exit():
    g = fresh()

    def churn():
        while True:
            check(g)

    for _ in range(8):
        threading.Thread(target=churn, daemon=True).start()
    time.sleep(random.random() * 0.3)


if __name__ == "__main__":
    random.seed(int(sys.argv[2]))
    globals()[sys.argv[1]]()
    print("done")
