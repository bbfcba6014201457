"""Print the peak memory of reading an edge list, beside the size of the result."""

from __future__ import annotations

import tempfile
from pathlib import Path

import graphrt as grt
from cases.files import written_file
from harness.memory import peak_bytes
from workloads import graphs

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        edges = written_file(graphs.make("large"), Path(scratch, "edges.txt"))
        peak = peak_bytes(lambda: grt.read_graph(edges))
        result = 8 * grt.read_graph(edges).graph.num_edges
    print(
        f"{peak / 1e6:.0f} MB at the peak, for a result of {result / 1e6:.0f} MB: "
        f"{peak / result:.2f} times"
    )
