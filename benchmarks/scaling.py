"""Time and peak memory on the sparse workload, and on ten times its nodes and edges."""

from __future__ import annotations

import statistics
from collections.abc import Callable
from typing import Any

import numpy as np

import graphrt as grt
from harness.memory import peak_bytes
from harness.timing import Local
from workloads import graphs
from workloads.inputs import features


def _calls(scale: int) -> dict[str, Callable[[], Any]]:
    load = graphs.make("sparse", scale)
    g, x, w = load.graph(), features(load.nodes, load.width), features(load.edges)
    a, heads, simple = features(load.nodes, 8), x.reshape(load.nodes, 8, -1), g.to_undirected()[0]
    seeds = np.arange(load.nodes // 100)
    return {
        "Graph and prepare": lambda: grt.Graph(load.src, load.dst, load.nodes).prepare(),
        "weighted sum": lambda: grt.spmm(g, x, w),
        "dot per edge": lambda: grt.sddmm(g, x, x),
        "gat_attention": lambda: grt.gat_attention(g, a, a, heads),
        "sample_blocks, 1% of the nodes": lambda: grt.sample_blocks(g, seeds, [10, 15], seed=0),
        "to_undirected": g.to_undirected,
        "BFS": lambda: grt.bfs(simple, 0),
        "PageRank, 10 steps": lambda: grt.pagerank(simple, iterations=10),
    }


def _measured(scale: int) -> dict[str, tuple[float, int]]:
    return {
        name: (statistics.median(Local(call).seconds(1) for _ in range(5)), peak_bytes(call))
        for name, call in _calls(scale).items()
    }


if __name__ == "__main__":
    small, large = _measured(1), _measured(10)
    print("| Operation | Time | Ten times | Growth | Memory | Ten times | Growth |")
    print("| --- |" + " ---: |" * 6)
    for name, (seconds, size) in small.items():
        longer, larger = large[name]
        print(
            f"| {name} | {seconds * 1e3:.1f} ms | {longer * 1e3:.0f} ms | {longer / seconds:.1f} "
            f"| {size / 1e6:.1f} MB | {larger / 1e6:.0f} MB | {larger / max(size, 1):.1f} |"
        )
