"""Give a graph's sizes, a histogram of its degrees, and its components."""

from __future__ import annotations

import argparse
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

import graphrt as grt
from graphrt._cli import reading

add_arguments = reading.add_arguments


def _without_far_ids(g: grt.Graph) -> grt.Graph:
    """Drop nodes with no edges where they abound, so that memory goes by the edges alone."""
    if g.num_src + g.num_dst <= 4 * g.num_edges:
        return g
    if not g.bipartite:
        nodes, ends = grt.unique(g.edge_index().reshape(-1), return_inverse=True)
        return grt.Graph.from_edge_index(ends.reshape(2, g.num_edges), len(nodes))
    (sources, src), (targets, dst) = (grt.unique(ids, return_inverse=True) for ids in g.edges())
    return grt.Graph(src, dst, (len(sources), len(targets)))


def _histogram(degrees: grt.NDArray, nodes: int) -> list[int]:
    """How many nodes have a degree of 0, 1, 2 to 3, 4 to 7, and so on."""
    counts: list[int] = np.bincount(np.frexp(degrees.numpy())[1], minlength=1).tolist()
    return [counts[0] + nodes - len(degrees), *counts[1:]]


def run(args: argparse.Namespace) -> dict[str, Any]:
    d = reading.read(args)
    whole, g = d.graph, _without_far_ids(d.graph)
    degrees = g.in_degrees(), g.out_degrees()
    counts = _histogram(degrees[0], whole.num_dst), _histogram(degrees[1], whole.num_src)
    src, dst = g.edges()
    square = not whole.bipartite
    nodes = whole.num_src + (0 if square else whole.num_dst)
    joined = g if square else grt.Graph(src, dst + g.num_src, g.num_src + g.num_dst)
    sizes = np.bincount(grt.connected_components(joined).numpy())
    return {
        "num_nodes": nodes,
        "num_src": whole.num_src,
        "num_dst": whole.num_dst,
        "bipartite": whole.bipartite,
        "num_edges": whole.num_edges,
        "self_loops": len(grt.nonzero(src == dst)) if square else 0,
        "components": int(np.count_nonzero(sizes)) + nodes - joined.num_nodes,
        "largest_component": int(sizes.max(initial=min(nodes, 1))),
        "max_in_degree": int(degrees[0].numpy().max(initial=0)),
        "max_out_degree": int(degrees[1].numpy().max(initial=0)),
        "degree_histogram": [
            {"min": 2**i // 2, "max": 2**i - 1, "in": incoming, "out": outgoing}
            for i, (incoming, outgoing) in enumerate(itertools.zip_longest(*counts, fillvalue=0))
        ],
        **{
            kind: {name: {"dtype": str(x.dtype), "shape": x.shape} for name, x in arrays.items()}
            for kind, arrays in (("node_data", d.node_data), ("edge_data", d.edge_data))
        },
    }


def lines(result: dict[str, Any]) -> Iterator[str]:
    sides = " ({num_src} sources, {num_dst} destinations)"
    for line in (
        "nodes       {num_nodes}" + (sides if result["bipartite"] else ""),
        "edges       {num_edges} ({self_loops} self-loops)",
        "components  {components} (weak; the largest has {largest_component} nodes)",
    ):
        yield line.format_map(result)
    for kind in ("node_data", "edge_data"):
        for name, array in result[kind].items():
            yield f"{kind:12}{name}: {array['dtype']} {array['shape']}"
    yield ""
    yield f"{'degree':>15}{'nodes by in':>14}{'nodes by out':>14}"
    for row in result["degree_histogram"]:
        span = f"{row['min']}-{row['max']}" if row["max"] > 1 else row["max"]
        yield f"{span:>15}{row['in']:>14}{row['out']:>14}"
    yield f"{'greatest':>15}{result['max_in_degree']:>14}{result['max_out_degree']:>14}"
