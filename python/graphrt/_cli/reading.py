"""The flags that commands share: chiefly the options of `read_graph`."""

from __future__ import annotations

import argparse
import re
import warnings

from graphrt._cli.bar import bar
from graphrt.io import GraphData, read_graph
from graphrt.io._read import FORMATS

_OPTIONS = (
    "format",
    "relabel",
    "header",
    "columns",
    "undirected",
    "delimiter",
    "decimal",
    "comments",
    "encoding",
    "bipartite",
)


def _columns(text: str) -> list[int | str]:
    return [int(part) if part.strip().isdecimal() else part.strip() for part in text.split(",")]


def add_arguments(parser: argparse.ArgumentParser, metavar: str = "FILE") -> None:
    parser.add_argument(
        "input",
        metavar=metavar,
        help="an edge or adjacency list, or a Parquet, METIS, .mtx, .npz, DGL or graphrt file",
    )
    add = parser.add_argument_group(
        "reading", "What is not given is worked out from the file."
    ).add_argument
    add("--format", help=", ".join(FORMATS))
    add("--relabel", action=argparse.BooleanOptionalAction, help="number the nodes afresh")
    add("--header", action=argparse.BooleanOptionalAction, help="a row names the columns")
    add(
        "--columns",
        type=_columns,
        metavar="SOURCE,TARGET[,WEIGHT]",
        help="names, or positions from 0",
    )
    add("--undirected", action="store_true", help="add the reverse of each edge")
    add(
        "--delimiter",
        type=lambda text: text.replace(r"\t", "\t"),
        metavar="CHARACTER",
        help="between fields",
    )
    add("--decimal", metavar="CHARACTER", help="a point or a comma")
    add("--comments", metavar="CHARACTERS", help="each starts a comment")
    add("--encoding", help="such as cp1252")
    add(
        "--bipartite",
        action=argparse.BooleanOptionalAction,
        help="sources and targets are two sets of nodes",
    )


def add_escape_formulas(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--escape-formulas",
        action="store_true",
        help="write a name such as =1+1 so that a spreadsheet shows it as text",
    )


def warn_of_formulas() -> None:
    warnings.warn(
        "some names start with =, +, - or @, and a spreadsheet would run them as formulas: "
        "--escape-formulas writes them as text",
        stacklevel=1,
    )


def has_options(args: argparse.Namespace) -> bool:
    return any(getattr(args, name) for name in _OPTIONS)


def read(args: argparse.Namespace) -> GraphData:
    with bar("reading"):
        d: GraphData = read_graph(args.input, **{name: getattr(args, name) for name in _OPTIONS})
    return d


def as_flags(message: str) -> str:
    """Reword a message's advice for the command line."""
    cause, word, advice = message.rpartition(" pass ")
    if not word:
        return message
    advice = advice.partition(", which edge_type")[0]  # The commands take no types.
    advice = re.sub(r"\((\d+(, \d+)+)\)", lambda found: found[1].replace(" ", ""), advice)
    advice = re.sub(r"\(('[^']*'), ('[^']*')\)", r"\1,\2", advice)
    advice = re.sub(r"(\w+)=False", r"--no-\1", advice).replace("=True", "")
    advice = re.sub(r"^header$", "header or --no-header", advice)
    return cause + word + re.sub(rf"(?<!-)\b({'|'.join(_OPTIONS)})\b", r"--\1", advice)
