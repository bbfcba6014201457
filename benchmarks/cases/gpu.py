"""The CUDA kernels beside cuSPARSE, PyTorch and PyG."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

import graphrt as grt
from cases.training import pyg_layers
from graphrt.torch import nn
from harness.on_gpu import REAL, TORCH_DEVICE, OnGpu, fitting, ours
from harness.timing import Case, Peer
from peers import cusparse
from workloads import graphs, models
from workloads.inputs import FANOUTS

#: So that the features of all but the first take at least twice an H100's 50 MB of L2.
SCALES = {"small": 1, "sparse": 4, "dense": 4, "large": 1}
TOLERANCES = {torch.float32: 1e-3, torch.bfloat16: 5e-2}
HEADS, DEPTH = 8, 16


def workload(name: str, rehearse: bool) -> graphs.Workload:
    if not rehearse:
        return graphs.make(name, SCALES[name])
    ends = (np.random.default_rng(0).random((2, 600)) ** 6 * 40).astype(np.int64)
    return graphs.Workload(name, 40, 16, *ends)


class Inputs:
    """A workload on the device, with its edges in storage order and shuffled."""

    def __init__(self, load: graphs.Workload) -> None:
        self.load, self.name, self.nodes = load, load.name, load.nodes
        self.src, self.dst = (
            torch.from_numpy(ids).to(TORCH_DEVICE) for ids in (load.src, load.dst)
        )
        self.order = torch.argsort(self.dst * load.nodes + self.src, stable=True)
        self.sources = self.src[self.order].int()
        rows = torch.arange(load.nodes + 1, device=TORCH_DEVICE)
        self.offsets = torch.searchsorted(self.dst[self.order], rows).int()
        self.sorted = grt.Graph.from_csr(ours(self.offsets), ours(self.sources), load.nodes)
        self.shuffled = grt.Graph(ours(self.src), ours(self.dst), load.nodes)


def pyg_utils() -> Any:
    pyg_layers()
    return importlib.import_module("torch_geometric.utils")


def random(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    return torch.randn(*shape, device=TORCH_DEVICE).to(dtype)


def _named(operation: str, dtype: torch.dtype) -> str:
    return f"{operation}, {str(dtype).removeprefix('torch.')}"


def sums(on: Inputs, dtype: torch.dtype) -> Iterator[Case]:
    def case(
        name: str, call: Callable[[], Any], weights: Tensor, x: Tensor, target: float | None
    ) -> Case:
        peer = Peer(
            "cuSPARSE", lambda: OnGpu(*cusparse.forms(on.offsets, on.sources, weights, x)), target
        )
        size = on.load.edges * x[0].nbytes
        return Case(_named(name, dtype), on.name, OnGpu(call), [peer], size, TOLERANCES[dtype])

    x, w = random(on.nodes, on.load.width, dtype=dtype), random(on.load.edges, dtype=dtype)
    stored, ones, spmm = w[on.order], torch.ones_like(w), grt.spmm
    yield case("sum", partial(spmm, on.shuffled, ours(x)), ones, x, 1.3)
    yield case("weighted sum", partial(spmm, on.sorted, ours(x), ours(stored)), stored, x, 1.3)
    yield case(
        "weighted sum, shuffled", partial(spmm, on.shuffled, ours(x), ours(w)), stored, x, 1.3
    )
    for width in (47, 50):
        odd = random(on.nodes, width, dtype=dtype)
        yield case(f"sum, width {width}", partial(spmm, on.shuffled, ours(odd)), ones, odd, None)


def attention(on: Inputs, dtype: torch.dtype) -> Iterator[Case]:
    shapes = (HEADS,), (HEADS,), (HEADS, DEPTH), (HEADS, DEPTH)
    *arrays, upstream = (random(on.nodes, *shape, dtype=dtype) for shape in shapes)
    arguments, grad = (on.shuffled, *map(ours, arrays), None, 0.2, 0.0, 0), ours(upstream)
    forward, backward = (
        grt.get_func(f"graph.gat_attention_{way}") for way in ("forward", "backward")
    )

    def as_in_pyg() -> Tensor:
        scatter, softmax = pyg_utils().scatter, pyg_utils().softmax
        a_src, a_dst, values = leaves = [a.detach().requires_grad_() for a in arrays]
        scores = a_src.index_select(0, on.src) + a_dst.index_select(0, on.dst)
        weights = softmax(torch.nn.functional.leaky_relu(scores, 0.2), on.dst, None, on.nodes)
        out = scatter(values.index_select(0, on.src) * weights[..., None], on.dst, 0, on.nodes)
        return torch.autograd.grad(out, leaves, upstream)[0]

    # PyG sums in the features' dtype, so in bfloat16 its result at a hub is no reference.
    compared, size = dtype == torch.float32, on.load.edges * upstream[0].nbytes
    own, theirs = (
        OnGpu(lambda: backward(*arguments, *forward(*arguments), grad)[0]),
        OnGpu(as_in_pyg, compared=compared),
    )
    peers = [Peer("PyG", lambda: fitting(5 * size, lambda: theirs), 10)]
    yield Case(_named("GAT, forward and backward", dtype), on.name, own, peers)
    if theirs.peak:
        cells = f"{own.peak >> 20} MiB | | PyG | {theirs.peak >> 20} MiB"
        print(f"| {_named('GAT, peak memory', dtype)} | {on.name} | {cells} | | |")


def others(on: Inputs) -> Iterator[Case]:
    x, y = random(on.nodes, on.load.width), random(on.nodes, on.load.width)
    size, shape = on.load.edges * x[0].nbytes, (on.nodes, on.nodes)
    matrix = torch.sparse_csr_tensor(
        on.offsets, on.sources, random(on.load.edges), shape, check_invariants=False
    )
    sampled = OnGpu(lambda: torch.sparse.sampled_addmm(matrix, y, x.T, beta=0).values())
    own = OnGpu(partial(grt.sddmm, on.sorted, ours(x), ours(y)))
    yield Case("dot per edge", on.name, own, [Peer("sampled_addmm", lambda: sampled, 1.5)], size)

    def pyg_max() -> OnGpu:
        scatter = pyg_utils().scatter
        return OnGpu(lambda: scatter(x.index_select(0, on.src), on.dst, 0, on.nodes, "max"))

    own = OnGpu(partial(grt.spmm, on.shuffled, ours(x), reduce="max"))
    yield Case("max", on.name, own, [Peer("PyG", lambda: fitting(2 * size, pyg_max), 3)], size)

    seeds, host = torch.randperm(on.nodes)[:1024], on.shuffled.to("cpu")
    sample = partial(grt.sample_blocks, fanouts=FANOUTS, seed=0)
    on_gpu = ours(seeds.to(TORCH_DEVICE))
    own, cpus = (
        OnGpu(lambda: sample(on.shuffled, on_gpu)[0].edge_ids),
        OnGpu(lambda: sample(host, seeds)[0].edge_ids),
    )
    yield Case(
        "sample a batch", on.name, own, [Peer("graphrt on the CPU", lambda: cpus)], tolerance=0
    )


def training(on: Inputs) -> Iterator[Case]:
    def step(layers: Any, model: str, graph: Any) -> OnGpu:
        made = models.whole_graph_step(layers, model, graph, on.nodes, on.load.width, TORCH_DEVICE)
        return OnGpu(made, compared=False)

    def pyg(model: str) -> OnGpu:
        return step(pyg_layers(), model, torch.stack([on.src, on.dst]))

    for model in ("GCN", "GAT"):
        size = 6 * on.load.edges * models.HIDDEN * 4
        peers = [Peer("PyG", partial(fitting, size, partial(pyg, model)))]
        own = step(nn, model, on.shuffled if REAL else on.shuffled.to("cpu"))
        yield Case(f"{model} training step", on.name, own, peers)


def tiny_call() -> Iterator[Case]:
    src, dst = torch.arange(8, device=TORCH_DEVICE), torch.arange(8, device=TORCH_DEVICE) // 2
    x, out = random(8, 16), random(8, 16)
    own = OnGpu(partial(grt.spmm, grt.Graph(ours(src), ours(dst), 8), ours(x)))
    peer = OnGpu(lambda: out.index_add_(0, dst, x), compared=False)
    yield Case("a call on a tiny graph", "8 edges", own, [Peer("index_add_", lambda: peer, 0.5)])


def headline(on: Inputs) -> Iterator[Case]:
    for dtype in TOLERANCES:
        yield from sums(on, dtype)
        yield from attention(on, dtype)
