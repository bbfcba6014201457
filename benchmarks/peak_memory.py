"""Print the peak memory of a process that trains GAT on the sparse workload, for each library."""

from __future__ import annotations

import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor

from cases.training import edge_index, pyg_layers
from graphrt.torch import nn
from workloads import graphs, models


def peak(library: str) -> int:
    """In bytes, the interpreter and PyTorch included."""
    load, layers = graphs.make("sparse"), pyg_layers() if library == "PyG" else nn
    step = models.whole_graph_step(layers, "GAT", edge_index(load), load.nodes, load.width)
    for _ in range(3):
        step()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10


if __name__ == "__main__":
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        ours, theirs = pool.map(peak, ["graphrt", "PyG"])
    print(f"graphrt {ours / 1e9:.2f} GB, PyG {theirs / 1e9:.2f} GB: {ours / theirs:.2f} of it")
