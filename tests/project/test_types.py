"""What a type checker infers for a call is what the call returns."""

import re
import subprocess
import sys

from support import ROOT
from with_torch import run_scripts

PROGRAM = """
import jax
import jax.numpy as jnp
import numpy as np
import torch
import graphrt as grt
import graphrt.jax as gj
import graphrt.torch as gt

g = grt.Graph([0, 1, 2], [1, 2, 0])
hg = grt.HeteroGraph({("a", "to", "b"): ([0, 1, 2], [1, 2, 0])})
x, t, j, own = np.ones((3, 2)), torch.ones(3, 2), jnp.ones((3, 2)), grt.zeros((3, 2))
ids, weights, edge_index = torch.arange(3), torch.ones(3), torch.tensor([[0, 1], [1, 2]])
learned = torch.nn.Parameter(t)
path = __file__ + ".txt"
np.savetxt(path, [[0, 1]], "%d")
"""

CALLS = """
grt.spmm(g, x)
grt.spmm(g, t)
grt.spmm(g, j)
grt.spmm(g, own)
grt.spmm(g, w=t)
grt.spmm(g, x.astype(np.float32), out=torch.empty(3, 2))
grt.spmm(g, t, reduce="max", return_arg=True)[0]
grt.spmm(hg, {"a": t})["b"]
grt.sddmm(g, t, t)
grt.propagate(g, j)
grt.edge_softmax(g, t)
grt.gather(t, [0])
grt.scatter(t, ids, 3)
grt.segment_reduce(j, [0, 3])
grt.dot_attention(g, t[:, None], t[:, None], t[:, None])
grt.cast(t, "float64")
grt.argsort(ids)
grt.argsort([2, 1])
grt.unique(ids, return_inverse=True)[1]
grt.concat([t, t])
grt.bfs(g, 0)
grt.sssp(g, 0, weights, return_parents=True)[1]
grt.pagerank(g)
grt.pagerank(g, weights=weights)
grt.leiden(g)
grt.leiden(g, weights)
grt.leiden(g, [1, 2, 3])
grt.farthest_points(t, 2)
grt.random_walk(g, ids, 2, seed=0)
grt.negative_sample(g, 1, seed=0)[0]
g.in_edges(ids)
g.coalesce()[0]
grt.Graph([0], [1], np.int64(3))
grt.read_graph(path)
gt.scatter(t, ids, ids.max() + 1)
gt.spmm(grt.sample_blocks(hg, {"b": [0]}, [-1], seed=0)[0], {"a": t[:1]})["b"]
g.subgraph([0, 1])[1]
gt.spmm(g, learned)
gt.spmm(edge_index, t, num_nodes=3)
gt.scatter(learned, ids, 3, "max", return_arg=True)[1]
gj.spmm(g, x)
gj.spmm(gj.Edges(jnp.array([0]), jnp.array([1]), 3), j)
""".strip().splitlines()

MISTAKES = [
    "gt.spmm(g, x)",
    "grt.spmm(g, t, reduce='median')",
    "grt.sddmm('g', t, t)",
    "grt.gather([1.0], [0])",
]

CLASSES = {"ndarray": "np.ndarray", "Tensor": "torch.Tensor", "Array": "jax.Array"}


def test_inferred_types_are_the_real_ones(tmp_path):
    lines = [*PROGRAM.splitlines(), *(f"reveal_type({call})" for call in CALLS), *MISTAKES]
    (program := tmp_path / "program.py").write_text("\n".join(lines))
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", program]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout

    refused = {lines[int(line) - 1] for line in re.findall(r":(\d+): error", report)}
    assert refused == set(MISTAKES), report
    inferred = re.findall(r'Revealed type is "(?:\w+\.)*(\w+)', report)
    checks = [
        f"assert isinstance({call}, {CLASSES.get(name, f'grt.{name}')}), {call!r}"
        for call, name in zip(CALLS, inferred, strict=True)
    ]
    program.write_text("\n".join([PROGRAM, *checks]))
    assert run_scripts([program])[0][1] == ""
