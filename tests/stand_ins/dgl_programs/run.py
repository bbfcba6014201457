"""Runs the programs in this folder on whichever `dgl` is installed.

Each line of a text file is a program, which ends in an expression and may use the names in
`inputs`. As a script, under the real DGL, this records their values and gradients.
"""

import ast
import copy
import json
import lzma
import pickle
import sys
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path

import dgl
import networkx as nx
import numpy as np
import scipy.sparse
import torch

FOLDER = Path(__file__).parent
RECORDED = FOLDER / "recorded.json.xz"
SEEDS = 3


def programs():
    lines = [
        line for path in sorted(FOLDER.glob("*.txt")) for line in path.read_text().splitlines()
    ]
    return [line for line in lines if line and not line.startswith("#")]


def listed(g):
    """A sample's edges by their original ids, since their order is arbitrary."""
    found = {}
    for key in g.canonical_etypes:
        src, dst = (ids.long() for ids in g.edges(etype=key))
        if g.is_block:
            src, dst = g.srcnodes[key[0]].data[dgl.NID][src], g.dstnodes[key[2]].data[dgl.NID][dst]
        rows = zip(g.edges[key].data[dgl.EID].tolist(), src.tolist(), dst.tolist(), strict=True)
        found[key] = sorted(rows), sorted(g.edges[key].data)
    return found


def inputs(seed, leaves):
    """Graphs with loops, parallel edges and nodes that have no edge."""
    rng, idtype = np.random.RandomState(seed), (torch.int64, torch.int32)[seed % 3 == 2]

    def rand(*shape):
        leaves.append(
            torch.tensor(rng.uniform(-1, 1, shape), dtype=torch.float32, requires_grad=True)
        )
        return leaves[-1]

    def ids(*values):
        return torch.tensor(values, dtype=idtype)

    def ends(sources, targets, count):
        return ids(*rng.randint(sources, size=count)), ids(*rng.randint(targets, size=count))

    def filled(g):
        for ntype in g.ntypes:
            g.nodes[ntype].data["x"] = rand(g.num_nodes(ntype), 3)
        for etype in g.canonical_etypes:
            g.edges[etype].data.update(w=rand(g.num_edges(etype), 1), y=rand(g.num_edges(etype), 3))
        return g

    def layer(module):
        """Loads a checkpoint that depends on every parameter's name and shape."""
        for _, weight in sorted(module.named_parameters()):
            weight.data = rand(*weight.shape).data if weight.requires_grad else weight.data
            leaves[-1] = weight if weight.requires_grad else leaves[-1]
        return module

    g, g2 = (filled(dgl.graph(ends(n - 1, n - 1, e), num_nodes=n)) for n, e in [(7, 14), (4, 5)])
    typed = {
        ("u", "f", "u"): ends(5, 4, 7),
        ("u", "r", "i"): ends(5, 3, 6),
        ("i", "b", "u"): ends(4, 4, 5),
    }
    block = dgl.create_block(ends(7, 3, 9), 7, 3)
    block.srcdata["x"], block.edata["w"] = rand(7, 3), rand(9, 1)
    names = {"g": g, "g2": g2, "h": filled(dgl.heterograph(typed, {"u": 5, "i": 4})), "b": block}
    names |= {
        "x": g.ndata["x"],
        "w": g.edata["w"],
        "y": g.edata["y"],
        "rand": rand,
        "ids": ids,
        "layer": layer,
    }
    names |= {
        "fn": dgl.function,
        "nn": dgl.nn,
        "L": dgl.dataloading,
        "Linear": torch.nn.Linear,
        "csr": scipy.sparse.csr_matrix,
    }
    return names | {
        "listed": listed,
        "dgl": dgl,
        "torch": torch,
        "nx": nx,
        "np": np,
        "copy": copy,
        "pickle": pickle,
    }


def plain(value, tensors):
    """As JSON holds it. Tensors with a gradient are also added to `tensors`."""
    if isinstance(value, dgl.DGLGraph):
        sides = [(value.srctypes, value.srcnodes), (value.dsttypes, value.dstnodes)]
        nodes = [
            [[t, len(view(t)), view[t].data] for t in types]
            for types, view in sides[: 1 + value.is_unibipartite]
        ]
        edges = [
            [key, value.edges(etype=key), value.edges[key].data] for key in value.canonical_etypes
        ]
        return plain([nodes, edges, value.is_block, value.batch_size], tensors)
    if isinstance(value, torch.Tensor):
        tensors += [value] * value.requires_grad
        return [
            str(value.dtype),
            list(value.shape),
            plain(value.to_dense().flatten().tolist(), tensors),
        ]
    if isinstance(value, Mapping):
        return {str(key): plain(value[key], tensors) for key in sorted(value)}
    if isinstance(value, list | tuple | np.ndarray | np.generic):
        return (
            [plain(item, tensors) for item in value]
            if isinstance(value, list | tuple)
            else plain(value.tolist(), tensors)
        )
    return (
        float(f"{value:.6g}")
        if isinstance(value, float)
        else value
        if isinstance(value, int | None)
        else str(value)
    )


def outcome(program, seed):
    leaves, tensors, (*statements, last) = [], [], ast.parse(program).body
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        names = inputs(seed, leaves) | {"path": f"{folder}/file"}
        try:
            exec(compile(ast.Module(statements, []), program, "exec"), names)
            value = plain(
                eval(compile(ast.Expression(last.value), program, "eval"), names), tensors
            )
        except dgl.DGLError:
            return "DGLError"
    total = sum(
        (x * torch.arange(1 + i, 1 + i + x.numel()).view(x.shape).cos()).sum()
        for i, x in enumerate(tensors)
    )
    grads = torch.autograd.grad(total, leaves, allow_unused=True) if tensors else []
    return [
        value,
        plain(
            {
                i: grad
                for i, grad in enumerate(grads)
                if grad is not None and grad.abs().sum() > 1e-5
            },
            [],
        ),
    ]


def record(path, seeds):
    assert not hasattr(dgl, "__graphrt__")
    found = {program: [outcome(program, seed) for seed in range(seeds)] for program in programs()}
    Path(path).write_bytes(lzma.compress(json.dumps(found).encode()))


if __name__ == "__main__":
    record(RECORDED, int(sys.argv[1]) if sys.argv[1:] else SEEDS)
