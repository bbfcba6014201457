"""Reading files beside NumPy and SciPy. Run by itself, it prints the peak memory of a read."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import scipy.io

import graphrt as grt
from harness.timing import Case, Local, Peer
from workloads.graphs import Groups, Workload


def written_file(load: Workload, path: Path, weighted: bool = False) -> Path:
    weights = {"weight": np.random.default_rng(0).random(load.edges).round(6)} if weighted else {}
    grt.save(
        source := path.with_name("source.safetensors"),
        grt.Graph(load.src, load.dst, load.nodes),
        None,
        weights,
    )
    subprocess.run(
        [sys.executable, "-m", "graphrt", "convert", source, path],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    return path


def _reader(path: Path) -> Local:
    return Local(lambda: grt.read_graph(path), read=lambda d: d.graph.edges()[1])


def _numpy(path: Path, dtype: str) -> Local:
    return Local(lambda: np.loadtxt(path, dtype), read=lambda rows: rows["f1"])


def _scipy(path: Path) -> Local:
    return Local(lambda: scipy.io.mmread(path, spmatrix=False), read=lambda matrix: matrix.col)


def text(load: Workload) -> Iterator[Case]:
    for weighted in (False, True):
        kind, dtype = (", weighted", "i4,i4,f8") if weighted else ("", "i4,i4")
        with tempfile.TemporaryDirectory() as folder:
            path = written_file(load, Path(folder, "edges.txt"), weighted)
            peer = Peer("numpy.loadtxt", partial(_numpy, path, dtype), 3)
            yield Case(f"read an edge list{kind}", load.name, _reader(path), [peer], tolerance=0)
            path = written_file(load, Path(folder, "edges.mtx"), weighted)
            peer = Peer("scipy.io.mmread", partial(_scipy, path), 1)
            yield Case(f"read Matrix Market{kind}", load.name, _reader(path), [peer], tolerance=0)


def stored(load: Workload) -> Iterator[Case]:
    def loader(path: Path, width: int) -> Local:
        rows = np.broadcast_to(np.float32(1), (load.nodes, width))
        grt.save(path, load.graph(), {"x": rows})
        return Local(lambda: grt.load(path), compared=False)

    with tempfile.TemporaryDirectory() as folder:
        peer = Peer("itself, with 1 feature", lambda: loader(Path(folder, "narrow"), 1))
        yield Case(
            "load, with 1,024 features", load.name, loader(Path(folder, "wide"), 1024), [peer]
        )


GROUPS: Groups = {"text": (text, ("sparse", "large")), "load": (stored, ("sparse",))}
