"""Contenders that need an old PyTorch, and so run in a process of their own environment."""

from __future__ import annotations

import functools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

import graphrt as grt
from harness.timing import UnavailableError
from workloads.graphs import Workload

# Idle OpenMP threads spin for up to 0.2 s, and would take a core from the next contender.
SPIN_SECONDS = 0.3


class _Worker:
    def __init__(self, python: str, module: str, *paths: object) -> None:
        self.folder = tempfile.TemporaryDirectory()
        self.workload = ""
        environment = {
            **os.environ,
            "DGLBACKEND": "pytorch",
            "PYTHONPATH": os.pathsep.join(map(str, [Path(__file__).parents[1], *paths])),
        }
        self.process = subprocess.Popen(
            [python, "-m", module, self.folder.name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment | {"OMP_NUM_THREADS": str(grt.get_num_threads())},
            text=True,
        )

    def ask(self, *request: object) -> Any:
        print(json.dumps(request), file=self.process.stdin, flush=True)
        if answer := self.process.stdout.readline():
            time.sleep(SPIN_SECONDS)
            return json.loads(answer)
        _worker.cache_clear()
        raise UnavailableError("its process ended")


@functools.cache
def _worker(library: str, _is_bare_call: bool) -> _Worker:
    """Timing DGL's ctypes path breaks its usual one, so that runs apart."""
    if library.endswith("_stand_in"):  # The same programs, in this environment.
        folders = Path(__file__).parents[2].glob("python/stand_ins/*")
        return _Worker(
            sys.executable,
            f"peers.{library.removesuffix('_stand_in')}_worker",
            Path(grt.__file__).parents[1],
            *folders,
        )
    python = os.environ.get(f"GRAPHRT_{library.upper()}_PYTHON", "")
    if not Path(python).is_file():
        raise UnavailableError("not installed")
    return _Worker(python, f"peers.{library}_worker")


class Remote:
    """One of the operations in dgl_worker.py or pyg_lib_worker.py."""

    def __init__(self, library: str, operation: str, workload: Workload | None = None) -> None:
        self.operation, self.worker = operation, _worker(library, operation == "call")
        if workload and self.worker.workload != workload.name:
            offsets, sources = workload.csr
            path = Path(self.worker.folder.name, "graph.npz")
            np.savez(path, offsets=offsets, sources=sources, src=workload.src, dst=workload.dst)
            self.worker.ask("load", workload.width)
            self.worker.workload = workload.name

    def result(self) -> np.ndarray | None:
        values = self.worker.ask("result", self.operation)
        return None if values is None else np.array(values)

    def seconds(self, calls: int) -> float:
        return float(self.worker.ask("seconds", calls))
