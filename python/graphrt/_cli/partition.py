"""Cut a graph into one file for each rank of graphrt.distributed."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from typing import Any

from graphrt._cli import reading
from graphrt._cli.bar import bar
from graphrt.io._parts import partition
from graphrt.io._read import is_stored


def add_arguments(parser: argparse.ArgumentParser) -> None:
    reading.add_arguments(parser)
    parser.add_argument("--parts", type=int, required=True, metavar="K", help="how many ranks")
    parser.add_argument("--out", required=True, metavar="DIR", help="the folder for the parts")
    parser.add_argument(
        "--method",
        choices=["metis", "stream"],
        help="metis cuts few edges, and is the default where pymetis is installed; "
        "stream holds one part of a .safetensors file at a time",
    )


def run(args: argparse.Namespace) -> dict[str, Any]:
    streams = is_stored(args.input) and not reading.has_options(args)
    source = args.input if streams else reading.read(args)
    with bar("partitioning"):
        return partition(source, args.parts, args.out, method=args.method)


def lines(result: dict[str, Any]) -> Iterator[str]:
    yield f"{'part':>5}{'nodes':>13}{'edges':>13}{'boundary rows':>15}"
    for i, part in enumerate(result["parts"]):
        yield f"{i:5}{part['nodes']:13}{part['edges']:13}{part['boundary_rows']:15}"
    share = result["edge_cut"] / max(result["num_edges"], 1)
    yield ""
    yield f"method    {result['method']}"
    yield f"balance   {result['balance']:.3f} (the most edges in a part, over the mean)"
    yield f"edge cut  {result['edge_cut']} of {result['num_edges']} ({share:.1%})"
