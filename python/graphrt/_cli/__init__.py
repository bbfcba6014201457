"""The graphrt command."""

from __future__ import annotations

import argparse
import json
import os
import signal
import sys
import warnings
from collections.abc import Iterable, Sequence
from typing import NoReturn, TextIO

import graphrt as grt
from graphrt._cli import communities, convert, info, partition, stats
from graphrt._cli.reading import as_flags


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="graphrt", description="Inspect, analyse, convert and partition graph files."
    )
    parser.add_argument("--version", action="version", version=f"graphrt {grt.__version__}")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for module in (info, stats, communities, convert, partition):
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.add_argument(
            "--json",
            action="store_true",
            default=argparse.SUPPRESS,
            help="print the result as JSON",
        )
        command.set_defaults(module=module)
    return parser


def _one_line(error: object) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return as_flags(str(error).removeprefix("read_graph: ")).replace("\n", " ") or "out of memory"


def _show(lines: Iterable[str], stream: TextIO) -> None:
    """Names come from files, so what a terminal would act on is written as an escape."""
    for line in lines:
        text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
        print(text.encode(stream.encoding, "backslashreplace").decode(stream.encoding), file=stream)
    stream.flush()


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command. Each module has `add_arguments`, `run`, and `lines` to show its result."""
    args = _parser().parse_args(arguments)
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            result = args.module.run(args)
        _show((f"graphrt: warning: {_one_line(one.message)}" for one in caught), sys.stderr)
        _show([json.dumps(result)] if args.json else args.module.lines(result), sys.stdout)
    except KeyboardInterrupt:
        print("graphrt: interrupted", file=sys.stderr)
        return 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit.
        return 128 + signal.SIGPIPE
    except (
        ValueError,
        IndexError,
        TypeError,
        OSError,
        MemoryError,
        RuntimeError,
        ImportError,
    ) as error:
        _show([f"graphrt: {_one_line(error)}"], sys.stderr)
        return 1
    return 0
