"""Find a graph's communities, and write each node's as CSV."""

from __future__ import annotations

import argparse
import csv
import io
import os
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

import graphrt as grt
from graphrt._cli import reading
from graphrt.io._files import replace_file
from graphrt.io._labels import escaped, is_formula
from graphrt.io._read import lists_only_edges, without_lone_nodes
from graphrt.io._text import keeping_zeros

_METHODS = ("leiden", "louvain")
_UNIX_TIME_IN_1973 = 10**8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    reading.add_arguments(parser)
    add = parser.add_argument
    add("-o", "--output", metavar="OUT", help="a file to write, in place of standard output")
    add("--method", choices=_METHODS, default="leiden", type=str.lower, help="by default, leiden")
    add("--resolution", type=float, default=1.0, help="higher gives smaller communities")
    add("--seed", type=int, default=0, help="one seed always gives the same result")
    add("--unweighted", action="store_true", help="ignore the file's weights")
    reading.add_escape_formulas(parser)


def _names(ids: Any, count: int) -> list[Any]:
    return list(range(count) if ids is None else ids.tolist())


def _columns(d: grt.GraphData) -> tuple[grt.Graph, dict[str, list[Any]]]:
    """The graph with one set of nodes, and what names each node."""
    g = d.graph
    if not g.bipartite:
        return g, {"node": _names(d.node_ids, g.num_nodes)}
    src, dst = g.edges()
    sources = _names(d.node_ids if d.src_ids is None else d.src_ids, g.num_src)
    return grt.Graph(src, dst + g.num_src, g.num_src + g.num_dst), {
        "node": sources + _names(d.dst_ids, g.num_dst),
        "side": ["source"] * g.num_src + ["target"] * g.num_dst,
    }


def _checked(path: str, weights: Any) -> Any:
    values = np.asarray(() if weights is None else weights)
    if len(bad := np.flatnonzero(~(np.isfinite(values) & (values >= 0)))):
        raise ValueError(
            f"{path}: edge number {bad[0] + 1} weighs {values[bad[0]]}, and weights must be finite "
            "and not negative; --unweighted ignores them"
        )
    if values.size and values.min() > _UNIX_TIME_IN_1973:
        advice = "its weights look like times; if they are, --unweighted ignores them"
        warnings.warn(f"{path}: {advice}", stacklevel=1)
    return weights


def _csv(columns: dict[str, list[Any]]) -> Iterator[str]:
    """Its rows, without their ends."""

    class Row(io.StringIO):
        def write(self, text: str) -> Any:
            return text.removesuffix("\r\n")

    write = csv.writer(Row()).writerow
    yield write(columns)
    yield from map(write, zip(*columns.values(), strict=True))


def run(args: argparse.Namespace) -> dict[str, Any]:
    args.output = None if args.output == "-" else args.output
    if args.output and os.path.exists(args.output) and os.path.samefile(args.input, args.output):
        raise ValueError(f"the output would replace the graph, {args.input}: name another file")
    with keeping_zeros():
        d = reading.read(args)
    if args.relabel is None and lists_only_edges(args.input, args.format):
        d = without_lone_nodes(args.input, d)  # A number that the file skips is no node.
    g, columns = _columns(d)
    weights = None if args.unweighted else _checked(args.input, d.edge_data.get("weight"))
    labels = getattr(grt, args.method)(g, weights, resolution=args.resolution, seed=args.seed)
    columns["community"] = labels.tolist()
    names = [name for name in columns["node"] if isinstance(name, str)]
    if any(map(is_formula, names)) and args.escape_formulas:
        columns["node"] = [escaped(str(name)) for name in columns["node"]]
    elif any(map(is_formula, names)) and (args.output or not args.json):
        reading.warn_of_formulas()
    result = {
        "method": args.method,
        "weighted": weights is not None,
        "num_nodes": g.num_nodes,
        "num_communities": int(np.asarray(labels).max(initial=-1)) + 1,
        "modularity": grt.modularity(g, labels, weights, resolution=args.resolution),
    }
    if args.output:
        rows = (f"{row}\n".encode() for row in _csv(columns))
        replace_file("communities", args.output, lambda file: file.writelines(rows))
        return result | {"output": args.output}
    if not args.json and not all(map(str.isprintable, names)):
        advice = "some names are shown with escapes: --output writes them as they are"
        warnings.warn(advice, stacklevel=1)
    return result | {"nodes": columns}


def lines(result: dict[str, Any]) -> Iterator[str]:
    if "output" in result:
        yield (
            "wrote {output}: {num_nodes} nodes in {num_communities} communities, "
            "with a modularity of {modularity:.4f}"
        ).format_map(result)
    else:
        yield from _csv(result["nodes"])
