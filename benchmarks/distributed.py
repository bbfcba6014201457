"""Time a training step on one rank and on two, each of one thread, and size the parts of four."""

from __future__ import annotations

import argparse
import gc
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import distributed as dist
from torch.nn.parallel import DistributedDataParallel

import graphrt as grt
from graphrt.distributed import PartitionedGraph, partition
from graphrt.torch import nn, spmm
from harness.memory import resident_bytes

NODES, EDGES, WIDTH, CLASSES, COMMUNITIES = 169_344, 2_315_598, 128, 40, 64
ROUNDS = 9


def communities(mixing: float) -> grt.GraphData:
    """Power-law degrees within each community. A share `mixing` of the pairs ignores them."""
    rng, size, pairs = np.random.default_rng(0), NODES // COMMUNITIES, EDGES // 2
    weights = (np.arange(size) + 10.0) ** -0.65
    groups = rng.integers(COMMUNITIES, size=(2, pairs))
    groups[1] = np.where(rng.random(pairs) < mixing, groups[1], groups[0])
    a, b = rng.permutation(NODES)[
        groups * size + rng.choice(size, (2, pairs), p=weights / weights.sum())
    ]
    features = {"x": rng.random((NODES, WIDTH), np.float32), "y": rng.integers(CLASSES, size=NODES)}
    return grt.GraphData(grt.Graph(np.concatenate([a, b]), np.concatenate([b, a]), NODES), features)


class Net(torch.nn.Module):
    def __init__(self, first: torch.nn.Module, second: torch.nn.Module) -> None:
        super().__init__()
        self.first, self.second = first, second

    def forward(self, x: torch.Tensor, g: Any) -> torch.Tensor:
        return self.second(self.first(x, g).relu(), g)


MODELS = {
    "GCN": lambda: Net(nn.GCNConv(WIDTH, 128, cached=True), nn.GCNConv(128, CLASSES, cached=True)),
    "GAT": lambda: Net(nn.GATConv(WIDTH, 16, heads=8), nn.GATConv(128, CLASSES)),
}


def step_of(name: str, g: Any, data: dict[str, Any]) -> Callable[[], Any]:
    x, y = (torch.from_dlpack(data[key]).clone() for key in "xy")
    if name == "spmm":
        leaf = x.clone().requires_grad_()
        return lambda: torch.autograd.grad(spmm(g, leaf), leaf, x)
    net = MODELS[name]() if isinstance(g, grt.Graph) else DistributedDataParallel(MODELS[name]())
    optimizer = torch.optim.Adam(net.parameters())

    def step() -> None:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(net(x, g), y).backward()
        optimizer.step()

    return step


def seconds(step: Callable[[], Any]) -> float:
    """Until every rank is done. A rank that waits sleeps."""
    dist.barrier()
    start = time.perf_counter()
    step()
    dist.barrier()
    return time.perf_counter() - start


def compare(rank: int, folder: str) -> None:
    torch.set_num_threads(1)
    grt.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{folder}/meeting", world_size=2, rank=rank)
    whole, part = grt.load(Path(folder, "whole")), PartitionedGraph(Path(folder, "2"))
    for name in ("spmm", *MODELS):
        alone = step_of(name, whole.graph, whole.node_data) if rank == 0 else lambda: None
        together = step_of(name, part, part.node_data)
        times = []
        for _ in range(ROUNDS + 2):
            before = part.bytes_sent
            times.append((seconds(alone), seconds(together)))
        dist.all_reduce(sent := torch.tensor(part.bytes_sent - before))
        one, two = map(statistics.median, zip(*times[2:], strict=True))
        ratios = [a / b for a, b in times[2:]]
        if rank == 0:
            spread = f"{one / two:.2f} ({min(ratios):.2f}-{max(ratios):.2f})"
            print(
                f"| {name} | {one * 1e3:.0f} ms | {two * 1e3:.0f} ms | {spread} | "
                f"{sent / 1e6:.1f} MB |"
            )
    dist.destroy_process_group()


def held_bytes(open_it: Callable[[], tuple[Any, dict[str, Any]]]) -> int:
    """The memory that stays resident for a graph and its features, once both have been used."""
    before = resident_bytes()
    g, data = open_it()
    x = torch.from_dlpack(data["x"])
    spmm(g, x.sum(1).requires_grad_()).sum().backward()
    return resident_bytes() - before


def weigh(rank: int, folder: str, boundary_rows: list[int]) -> None:
    def whole() -> tuple[Any, dict[str, Any]]:
        d = grt.load(Path(folder, "whole"))
        return d.graph, d.node_data

    def part() -> tuple[Any, dict[str, Any]]:
        g = PartitionedGraph(Path(folder, "4"))
        return g, g.node_data

    dist.init_process_group("gloo", f"file://{folder}/weighing", world_size=4, rank=rank)
    for _ in range(2):  # The first time also brings in the libraries' code.
        everything, own = held_bytes(whole), held_bytes(part) + 4 * WIDTH * boundary_rows[rank]
        gc.collect()
    dist.all_reduce(most := torch.tensor(own), dist.ReduceOp.MAX)
    if rank == 0:
        print(
            f"the largest of 4 ranks holds {most / 1e6:.0f} MB of {everything / 1e6:.0f}: "
            f"{most / everything:.1%}"
        )
    dist.destroy_process_group()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mixing", type=float, default=0.02, help="the share of random pairs")
    d = communities(parser.parse_args().mixing)
    with tempfile.TemporaryDirectory() as folder:
        grt.save(Path(folder, "whole"), d.graph, d.node_data)
        for parts in (2, 4):
            report = partition(d, parts, Path(folder, str(parts)), method="metis")
            rows, cut = (
                [part["boundary_rows"] for part in report["parts"]],
                report["edge_cut"] / EDGES,
            )
            print(f"{parts} parts: {cut:.1%} of the edges cut, {sum(rows)} boundary rows")
        torch.multiprocessing.spawn(weigh, (folder, rows), 4)
        print("| Step | One rank | Two ranks | Ratio (spread) | Rows sent |")
        print("| --- | ---: | ---: | ---: | ---: |", flush=True)
        torch.multiprocessing.spawn(compare, (folder,), 2)


if __name__ == "__main__":
    main()
