"""Describe this build, its instruction set, its threads and its devices."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from typing import Any

import graphrt as grt


def add_arguments(_: argparse.ArgumentParser) -> None:
    """It has none."""


def run(_: argparse.Namespace) -> dict[str, Any]:
    devices = ["cpu", *(f"cuda:{i}" for i in range(grt.cuda.device_count()))]
    return {**grt.build_info(), "threads": grt.get_num_threads(), "devices": devices}


def lines(result: dict[str, Any]) -> Iterator[str]:
    for name, value in result.items():
        if isinstance(value, bool):
            value = "yes" if value else "no"
        yield f"{name:9}{', '.join(value) if isinstance(value, list) else value}"
