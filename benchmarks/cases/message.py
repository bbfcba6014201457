"""Message passing beside its peers. Each function gives the cases for one workload."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
import torch

import graphrt as grt
from cases.training import pyg_layers
from harness.timing import Case, Local, Peer, UnavailableError
from peers.remote import Remote
from workloads.graphs import CLUSTERED, MAIN, SNAP, Groups, Workload
from workloads.inputs import features


def _target(load: Workload, value: float, clustered: float | None = None) -> float | None:
    if load.name in CLUSTERED and CLUSTERED[load.name][1] < 0.5:
        return clustered
    return value if load.name in MAIN else None


def _dgl(operation: str, load: Workload, target: float | None) -> Peer:
    return Peer("DGL", lambda: Remote("dgl", operation, load), target)


def _need_memory(size: int) -> None:
    if size > 0.7 * os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
        raise UnavailableError(f"needs {size / 2**30:.0f} GiB")


def _torch_csr(load: Workload, w: np.ndarray, call: Callable[[torch.Tensor], Any]) -> Local:
    """With both index types, of which the faster is kept."""
    offsets, sources = map(torch.from_numpy, load.csr)
    shape, values = (load.nodes, load.nodes), torch.from_numpy(w)
    narrow = torch.sparse_csr_tensor(offsets, sources, values, shape, check_invariants=False)
    wide = torch.sparse_csr_tensor(
        offsets.long(), sources.long(), values, shape, check_invariants=False
    )
    return Local(lambda: call(narrow), lambda: call(wide))


def _embedding_bag(
    load: Workload, x: np.ndarray, w: np.ndarray | None, target: float | None
) -> Peer:
    def form(dtype: torch.dtype) -> Callable[[], torch.Tensor]:
        offsets, sources = (torch.from_numpy(ids).to(dtype) for ids in load.csr)
        table, weights = torch.from_numpy(x), None if w is None else torch.from_numpy(w)
        return lambda: torch.nn.functional.embedding_bag(
            sources,
            table,
            offsets,
            mode="sum",
            per_sample_weights=weights,
            include_last_offset=True,
        )

    return Peer("embedding_bag", lambda: Local(form(torch.int32), form(torch.int64)), target)


def _mkl(load: Workload, x: np.ndarray, w: np.ndarray) -> Local:
    from sparse_dot_mkl import dot_product_mkl

    matrix = scipy.sparse.csr_matrix(load.matrix(w))
    return Local(lambda: dot_product_mkl(matrix, x))


def _reused(call: Callable[[], Any]) -> Local:
    """Graphrt changes a graph's layout once it has been used a few times."""
    for _ in range(4):
        call()
    return Local(call)


def sums(load: Workload) -> Iterator[Case]:
    g, x, w = load.graph(), features(load.nodes, load.width), features(load.edges)
    size, table = load.edges * x[0].nbytes, torch.from_numpy(x)
    bag = _target(load, 1.7 if load.name == "dense" else 1.0, 3)
    plain = _reused(lambda: grt.spmm(g, x))
    dgl = _dgl("sum", load, 2.5 if load.name == "small" else _target(load, 1.2))
    yield Case("sum", load.name, plain, [_embedding_bag(load, x, None, bag), dgl], size)

    matrix = load.matrix(w)
    weighted = Local(lambda: grt.spmm(g, x, w))
    peers = [
        _embedding_bag(load, x, w, bag),
        Peer(
            "torch.sparse.mm",
            lambda: _torch_csr(load, w, lambda m: torch.sparse.mm(m, table, "sum")),
            _target(load, 2),
        ),
        Peer("MKL", lambda: _mkl(load, x, w), _target(load, 2, 2.5)),
        Peer("SciPy", lambda: Local(lambda: matrix @ x), _target(load, 6)),
    ]
    yield Case("weighted sum", load.name, weighted, peers, size)

    packed = g.prepare(w)
    prepared = Local(lambda: grt.spmm(packed, x))
    yield Case(
        "weighted sum, prepared", load.name, prepared, [_embedding_bag(load, x, w, bag)], size
    )


def bfloat16(load: Workload) -> Iterator[Case]:
    g, x, w = load.graph(), features(load.nodes, load.width), features(load.edges)
    half_x, half_w = (
        torch.from_numpy(grt.cast(a, "bfloat16").view(np.int16)).view(torch.bfloat16)
        for a in (x, w)
    )
    size, target = load.edges * x[0].nbytes // 2, _target(load, 1.5)
    peer = Peer("own float32", lambda: _reused(lambda: grt.spmm(g, x)), target)
    yield Case("sum, bfloat16", load.name, _reused(lambda: grt.spmm(g, half_x)), [peer], size, 0.02)
    peer = Peer("own float32", lambda: Local(lambda: grt.spmm(g, x, w)), target)
    ours = Local(lambda: grt.spmm(g, half_x, half_w))
    yield Case("weighted sum, bfloat16", load.name, ours, [peer], size, 0.02)


def shuffled(load: Workload) -> Iterator[Case]:
    """What users meet: edges in any order, and weights in that order on every call."""
    x, w = features(load.nodes, load.width), features(load.edges)
    g = grt.Graph(load.src, load.dst, load.nodes)
    order = torch.from_numpy(np.lexsort((load.src, load.dst)).astype(np.int32))
    offsets, sources = map(torch.from_numpy, load.csr)
    table, weights = torch.from_numpy(x), torch.from_numpy(w)

    def bag() -> torch.Tensor:
        stored = weights.index_select(0, order)
        return torch.nn.functional.embedding_bag(
            sources, table, offsets, mode="sum", per_sample_weights=stored, include_last_offset=True
        )

    peers = [Peer("embedding_bag", lambda: Local(bag))]
    ours = _reused(lambda: grt.spmm(g, x, w))
    yield Case("weighted sum, shuffled edges", load.name, ours, peers, load.edges * x[0].nbytes)
    peers = [Peer("one weighted sum", lambda: Local(lambda: grt.spmm(g, x, w)))]
    ours = Local(lambda: grt.Graph(load.src, load.dst, load.nodes).prepare(w), compared=False)
    yield Case("Graph and prepare", load.name, ours, peers)


def maximum(load: Workload) -> Iterator[Case]:
    g, x = load.graph(), features(load.nodes, load.width)
    ones, table = np.ones(load.edges, np.float32), torch.from_numpy(x)
    peers = [
        Peer(
            "torch.sparse.mm",
            lambda: _torch_csr(load, ones, lambda m: torch.sparse.mm(m, table, "amax")),
            _target(load, 3),
        ),
        _dgl("max", load, _target(load, 1.5)),
    ]
    ours = _reused(lambda: grt.spmm(g, x, reduce="max"))
    yield Case("max", load.name, ours, peers, load.edges * x[0].nbytes)

    w = features(load.edges)
    weighted = partial(_torch_csr, load, w, lambda m: torch.sparse.mm(m, table, "amax"))
    peers = [Peer("torch.sparse.mm", weighted, _target(load, 3))]
    ours = _reused(lambda: grt.spmm(g, x, w, reduce="max"))
    yield Case("weighted max", load.name, ours, peers, load.edges * x[0].nbytes)


def per_head(load: Workload) -> Iterator[Case]:
    g, x, w = load.graph(), features(load.nodes, 8, 16), features(load.edges, 8, 1)
    peers = [_dgl("per_head", load, _target(load, 8))]
    yield Case(
        "per-head weights",
        load.name,
        _reused(lambda: grt.spmm(g, x, w)),
        peers,
        load.edges * x[0].nbytes,
    )


def dot(load: Workload) -> Iterator[Case]:
    g, a, b = (
        load.graph(),
        features(load.nodes, load.width),
        features(load.nodes, load.width, seed=1),
    )
    rows, columns = torch.from_numpy(b), torch.from_numpy(a).T
    zeros = np.zeros(load.edges, np.float32)

    def sampled(pattern: torch.Tensor) -> torch.Tensor:
        return torch.sparse.sampled_addmm(pattern, rows, columns, beta=0).values()

    peers = [Peer("sampled_addmm", lambda: _torch_csr(load, zeros, sampled), _target(load, 2.5, 4))]
    yield Case(
        "dot per edge",
        load.name,
        _reused(lambda: grt.sddmm(g, a, b)),
        peers,
        load.edges * a[0].nbytes,
    )


def softmax(load: Workload) -> Iterator[Case]:
    g, logits = load.graph(), features(load.edges, 8)
    peers = [_dgl("softmax", load, _target(load, 2))]
    yield Case(
        "edge_softmax", load.name, Local(lambda: grt.edge_softmax(g, logits)), peers, logits.nbytes
    )


def gat(load: Workload) -> Iterator[Case]:
    g = load.graph()
    arrays = features(load.nodes, 8), features(load.nodes, 8, seed=1), features(load.nodes, 8, 16)

    def pyg() -> Local:
        pyg_layers()
        from torch_geometric.utils import scatter, softmax

        _need_memory(3 * load.edges * arrays[2][0].nbytes)
        a_src, a_dst, values = map(torch.from_numpy, arrays)
        src, dst = map(torch.from_dlpack, g.edges())

        def attend() -> torch.Tensor:
            scores = a_src.index_select(0, src) + a_dst.index_select(0, dst)
            weights = softmax(
                torch.nn.functional.leaky_relu(scores, 0.2), dst, num_nodes=load.nodes
            )
            return scatter(values.index_select(0, src) * weights[..., None], dst, 0, load.nodes)

        return Local(attend)

    peers = [_dgl("gat", load, _target(load, 15, 15)), Peer("PyG", pyg, _target(load, 40))]
    ours = _reused(lambda: grt.gat_attention(g, *arrays))
    yield Case("gat_attention", load.name, ours, peers, load.edges * arrays[2][0].nbytes)


def scatter(load: Workload) -> Iterator[Case]:
    x = features(load.edges, 64)
    rows, index = torch.from_numpy(x), torch.from_numpy(load.dst)

    def add() -> torch.Tensor:
        return torch.zeros(load.nodes, 64).index_add_(0, index, rows)

    peers = [Peer("index_add_", lambda: Local(add), _target(load, 1.5))]
    yield Case(
        "scatter sum",
        load.name,
        Local(lambda: grt.scatter(x, load.dst, load.nodes)),
        peers,
        x.nbytes,
    )


def to_csr(load: Workload) -> Iterator[Case]:
    src, dst = load.src.astype(np.int32), load.dst.astype(np.int32)
    ones, shape = np.ones(load.edges, np.float32), (load.nodes, load.nodes)
    build = grt.get_func("testing.build_csr")

    def by_scipy() -> Local:
        return Local(
            lambda: scipy.sparse.coo_array((ones, (dst, src)), shape).tocsr(), compared=False
        )

    peers = [Peer("SciPy", by_scipy, _target(load, 3)), _dgl("to_csr", load, _target(load, 0.7))]
    ours = Local(lambda: build(grt.Graph(src, dst, load.nodes)), compared=False)
    yield Case("edges to CSR", load.name, ours, peers)


def widths(load: Workload) -> Iterator[Case]:
    g, w = load.graph(), features(load.edges)
    for width in (1, 16, 47, 256):
        x = features(load.nodes, width)
        ours = _reused(lambda x=x: grt.spmm(g, x, w))
        peers = [_embedding_bag(load, x, w, 1.5 if width in (16, 47) else None)]
        yield Case(f"weighted sum, width {width}", load.name, ours, peers, load.edges * x[0].nbytes)


def threads(load: Workload) -> Iterator[Case]:
    g, x, most = load.graph(), features(load.nodes, load.width), grt.get_num_threads()

    def with_threads(count: int) -> np.ndarray:
        grt.set_num_threads(count)
        try:
            return grt.spmm(g, x)
        finally:
            grt.set_num_threads(most)

    peers = [Peer("one thread", lambda: Local(lambda: with_threads(1)), 1.6)]
    yield Case(
        "sum, two threads",
        load.name,
        Local(lambda: with_threads(2)),
        peers,
        load.edges * x[0].nbytes,
    )


GROUPS: Groups = {
    "sums": (sums, ("small", *MAIN, *CLUSTERED, *SNAP, "star", "grid")),
    "bfloat16": (bfloat16, MAIN),
    "shuffled": (shuffled, MAIN),
    "max": (maximum, MAIN),
    "per-head": (per_head, MAIN),
    "dot": (dot, (*MAIN, *CLUSTERED, *SNAP)),
    "softmax": (softmax, MAIN),
    "gat": (gat, (*MAIN, *CLUSTERED, *SNAP)),
    "scatter": (scatter, MAIN),
    "csr": (to_csr, MAIN),
    "widths": (widths, ("sparse", "dense")),
    "threads": (threads, ("star",)),
}
