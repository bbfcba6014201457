"""Write a graph in another format."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from typing import Any

from graphrt._cli import reading
from graphrt._cli.bar import bar
from graphrt.io._write import output_format, write_graph


def add_arguments(parser: argparse.ArgumentParser) -> None:
    reading.add_arguments(parser, "IN")
    parser.add_argument(
        "output",
        metavar="OUT",
        help="ends in .safetensors, .csv, .tsv, .txt, .mtx, .npz or .dgl; text may add .gz",
    )
    parser.add_argument(
        "--to", metavar="FORMAT", help="the format of OUT, if its name does not say"
    )
    parser.add_argument("--checksum", action="store_true", help="add one to a .safetensors file")
    reading.add_escape_formulas(parser)


def run(args: argparse.Namespace) -> dict[str, Any]:
    kind = output_format(args.output, args.to)
    d = reading.read(args)
    with bar("writing"):
        lost, has_formulas = write_graph(
            "convert",
            args.output,
            d,
            args.to,
            checksum=args.checksum,
            escape_formulas=args.escape_formulas,
        )
    if has_formulas:
        reading.warn_of_formulas()
    g = d.graph
    return {
        "output": args.output,
        "format": kind,
        "num_src": g.num_src,
        "num_dst": g.num_dst,
        "num_edges": g.num_edges,
        "left_out": lost,
    }


def lines(result: dict[str, Any]) -> Iterator[str]:
    nodes = " by ".join(map(str, dict.fromkeys([result["num_src"], result["num_dst"]])))
    yield f"wrote {result['output']}: {nodes} nodes, {result['num_edges']} edges"
    if result["left_out"]:
        yield f"left out, as {result['format']} cannot hold it: {', '.join(result['left_out'])}"
