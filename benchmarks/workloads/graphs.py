"""The graphs that benchmarks run on."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import numpy as np
import scipy.sparse

import graphrt as grt
from harness.timing import Case

#: Nodes, edges and feature width of the power-law graphs.
POWER_LAW = {
    "small": (2_708, 10_556, 64),  # Cora
    "sparse": (169_343, 2_315_598, 128),  # ogbn-arxiv
    "dense": (58_241, 14_000_000, 128),  # Reddit, scaled down
    "large": (612_257, 30_000_000, 100),  # ogbn-products, scaled down
}
#: The power-law graph whose size each takes, and the share of pairs that ignore the communities.
CLUSTERED = {
    "clustered": ("sparse", 0.2),
    "clustered-mixed": ("sparse", 0.5),
    "clustered-large": ("large", 0.2),
}
#: SNAP's graphs, in the folder `snap` under GRAPHRT_DATA.
SNAP = ("ego-facebook", "wiki-vote")
GRID_SIDES = {"grid": 1000, "wide-grid": 2000}
MAIN = ("sparse", "dense", "large")

#: Each group of cases, and the workloads that it runs on.
Groups: TypeAlias = dict[str, tuple[Callable[["Workload"], Iterator[Case]], tuple[str, ...]]]


@dataclass(eq=False)
class Workload:
    """A graph in shuffled edge order, and the same graph in storage order."""

    name: str
    nodes: int
    width: int
    src: np.ndarray
    dst: np.ndarray

    @property
    def edges(self) -> int:
        return len(self.src)

    @cached_property
    def csr(self) -> tuple[np.ndarray, np.ndarray]:
        """Offsets and sources, one row per destination, with parallel edges kept."""
        keys = np.sort(self.dst * self.nodes + self.src)
        offsets = np.concatenate([[0], np.cumsum(np.bincount(self.dst, minlength=self.nodes))])
        return offsets.astype(np.int32), (keys % self.nodes).astype(np.int32)

    def graph(self) -> grt.Graph:
        """A new graph whose edges are in storage order."""
        return grt.Graph.from_csr(*self.csr, self.nodes)

    def matrix(self, weights: np.ndarray) -> scipy.sparse.csr_array:
        offsets, sources = self.csr
        return scipy.sparse.csr_array((weights, sources, offsets), shape=(self.nodes, self.nodes))


def _both_ways(name: str, nodes: int, width: int, a: np.ndarray, b: np.ndarray) -> Workload:
    return Workload(name, nodes, width, np.concatenate([a, b]), np.concatenate([b, a]))


def _clustered(name: str, rng: np.random.Generator) -> Workload:
    like, mixing = CLUSTERED[name]
    nodes, edges, width = POWER_LAW[like]
    sizes = np.exp(rng.uniform(np.log(50), np.log(5000), nodes // 50)).astype(int)
    bounds = np.unique(np.minimum(np.concatenate([[0], np.cumsum(sizes)]), nodes))
    weights = rng.permutation((np.arange(nodes) + 10.0) ** -0.65)
    totals = np.concatenate([[0], np.cumsum(weights)])
    # Sorted, so that the searches below stay in cache.
    a = np.repeat(np.arange(nodes), rng.multinomial(edges // 2, weights / weights.sum()))
    community, outside = np.searchsorted(bounds, a, "right"), rng.random(len(a)) < mixing
    low = np.where(outside, 0, totals[bounds[community - 1]])
    high = np.where(outside, totals[-1], totals[bounds[community]])
    b = np.minimum(np.searchsorted(totals, rng.uniform(low, high), "right"), nodes) - 1
    ids, order = rng.permutation(nodes), rng.permutation(len(a))
    return _both_ways(name, nodes, width, ids[a[order]], ids[b[order]])


def make(name: str, scale: int = 1) -> Workload:
    """Build a power-law, clustered or SNAP graph, "star" (a million leaves) or a square grid."""
    rng = np.random.default_rng(0)
    if name in CLUSTERED:
        return _clustered(name, rng)
    if name in SNAP:
        g = grt.read_graph(Path(os.environ["GRAPHRT_DATA"], f"snap/{name}.txt"), relabel=True).graph
        return _both_ways(name, g.num_nodes, 128, *map(np.asarray, g.edges()))
    if name == "star":
        leaves = rng.permutation(1_000_000) + 1
        return _both_ways(name, 1_000_001, 64, leaves, np.zeros_like(leaves))
    if name in GRID_SIDES:
        ids = np.arange(GRID_SIDES[name] ** 2).reshape(GRID_SIDES[name], -1)
        a = np.concatenate([ids[:, :-1].ravel(), ids[:-1].ravel()])
        b = np.concatenate([ids[:, 1:].ravel(), ids[1:].ravel()])
        return _both_ways(name, ids.size, 64, a, b)
    nodes, edges, width = POWER_LAW[name]
    nodes, edges = nodes * scale, edges * scale
    weights = (np.arange(nodes) + 10.0) ** -0.65
    # Drawing how often each node occurs, and shuffling, is the same as drawing each end in turn.
    ends = np.repeat(rng.permutation(nodes), rng.multinomial(edges, weights / weights.sum()))
    rng.shuffle(ends)
    return _both_ways(name, nodes, width, ends[: edges // 2], ends[edges // 2 :])
