"""Time the CUDA kernels beside their peers, on workloads scaled past the GPU's cache."""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch

import graphrt as grt
from harness import report
from harness.timing import Case, Local, Peer, UnavailableError, compare
from workloads import graphs
from workloads.inputs import sample

#: So that the features take at least twice an H100's 50 MB of L2.
SCALES = {"sparse": 4, "dense": 4, "large": 1}


class OnGpu(Local):
    """Waits for the device around each timing, and notes the peak of its first call."""

    peak = 0

    def result(self) -> np.ndarray | None:
        self.call = min(self.forms, key=lambda form: min(OnGpu(form).seconds(1) for _ in range(2)))
        grt.empty_cache()
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated() + grt.cuda.memory_stats(reset_peak=True)["reserved"]
        value = torch.from_dlpack(self.call().detach())
        self.peak = (
            torch.cuda.max_memory_allocated() + grt.cuda.memory_stats()["peak_reserved"] - before
        )
        return sample(value[:: max(len(value) // 1000, 1)].cpu().numpy())

    def seconds(self, calls: int) -> float:
        def batch() -> None:
            for _ in range(calls):
                self.call()
            torch.cuda.synchronize()
            grt.cuda.synchronize()

        torch.cuda.synchronize()
        return Local(batch).seconds(1) / calls


def _scatter(values: torch.Tensor, index: torch.Tensor, size: int, reduce: str) -> torch.Tensor:
    """What PyG runs without its compiled add-ons."""
    out = values.new_zeros(size, *values.shape[1:])
    index = index.view(-1, *[1] * (values.ndim - 1)).expand_as(values)
    if reduce == "sum":
        return out.scatter_add_(0, index, values)
    return out.scatter_reduce_(0, index, values, reduce, include_self=False)


def _fitting(size: int, call: Callable[[], torch.Tensor]) -> OnGpu:
    torch.cuda.empty_cache()
    if size > torch.cuda.mem_get_info()[0]:
        raise UnavailableError(f"needs {size / 2**30:.0f} GiB")
    return OnGpu(call)


def _cusparse(matrix: torch.Tensor, x: torch.Tensor) -> OnGpu:
    forms = [lambda: matrix @ x]
    try:
        import cupy
        from cupyx.scipy.sparse import csr_matrix
    except ImportError:
        return OnGpu(*forms)
    parts = matrix.values(), matrix.col_indices(), matrix.crow_indices()
    theirs = csr_matrix(tuple(map(cupy.from_dlpack, parts)), shape=matrix.shape)
    theirs.has_canonical_format = True  # Otherwise it would merge parallel edges in place.
    return OnGpu(*forms, lambda: torch.from_dlpack(theirs @ cupy.from_dlpack(x)))


def cases(load: graphs.Workload) -> Iterator[Case]:
    nodes, random = load.nodes, partial(torch.randn, device="cuda")
    offsets, sources = (torch.from_numpy(ids).cuda() for ids in load.csr)
    g = grt.Graph.from_csr(offsets, sources, nodes)
    src, dst = map(torch.from_dlpack, g.edges())
    x, y, w = random(nodes, load.width), random(nodes, load.width), random(load.edges)
    matrix = torch.sparse_csr_tensor(offsets, sources, w, (nodes, nodes), check_invariants=False)
    size, packed = load.edges * x[0].nbytes, g.prepare(w)

    peers = [Peer("cuSPARSE", lambda: _cusparse(matrix, x), 1)]
    yield Case("weighted sum", load.name, OnGpu(lambda: grt.spmm(g, x, w)), peers, size)
    yield Case("weighted sum, prepared", load.name, OnGpu(lambda: grt.spmm(packed, x)), peers, size)

    sampled = OnGpu(lambda: torch.sparse.sampled_addmm(matrix, y, x.T, beta=0).values())
    ours = OnGpu(lambda: grt.sddmm(g, x, y))
    yield Case("dot per edge", load.name, ours, [Peer("sampled_addmm", lambda: sampled, 1.5)], size)

    peers = [
        Peer(
            "PyG's operations",
            lambda: _fitting(2 * size, lambda: _scatter(x[src], dst, nodes, "amax")),
            3,
        )
    ]
    yield Case("max", load.name, OnGpu(lambda: grt.spmm(g, x, reduce="max")), peers, size)

    arrays, upstream = (
        (random(nodes, 8), random(nodes, 8), random(nodes, 8, 16)),
        random(nodes, 8, 16),
    )
    attend = partial(grt.get_func("graph.gat_attention"), g, *arrays, None, 0.2, 0.0, 0)

    def composed() -> torch.Tensor:
        a_src, a_dst, values = leaves = [a.detach().requires_grad_() for a in arrays]
        scores = torch.nn.functional.leaky_relu(
            a_src.index_select(0, src) + a_dst.index_select(0, dst), 0.2
        )
        terms = (scores - _scatter(scores.detach(), dst, nodes, "amax").index_select(0, dst)).exp()
        weights = terms / _scatter(terms, dst, nodes, "sum").index_select(0, dst)
        out = _scatter(values.index_select(0, src) * weights[..., None], dst, nodes, "sum")
        return torch.autograd.grad(out, leaves, upstream)[0]

    ours, theirs = OnGpu(lambda: attend([*attend(True), upstream])[0]), []

    def peer() -> OnGpu:
        theirs.append(_fitting(5 * load.edges * upstream[0].nbytes, composed))
        return theirs[0]

    yield Case("GAT, forward and backward", load.name, ours, [Peer("PyG's operations", peer, 4)])
    for other in theirs:
        memory = f"{ours.peak >> 20} MiB | | PyG's operations | {other.peak >> 20} MiB"
        print(f"| GAT, peak memory | {load.name} | {memory} | {other.peak / ours.peak:.1f} | 5 |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=SCALES, default=list(SCALES))
    names = parser.parse_args().workloads
    warnings.filterwarnings("ignore", "Sparse CSR tensor support")
    data = torch.ones(2**29, device="cuda")
    bandwidth = data.nbytes / min(OnGpu(data.sum).seconds(5) for _ in range(3))
    card = torch.cuda.get_device_name()
    print(f"{card}, {bandwidth / 1e9:.0f} GB/s. PyTorch {torch.__version__}.\n")
    print(report.HEADER)
    for name in names:
        for case in cases(graphs.make(name, SCALES[name])):
            for row in compare(case):
                print(report.line(row, bandwidth), flush=True)


if __name__ == "__main__":
    main()
