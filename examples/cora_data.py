"""Reads the Cora citation data (McCallum et al.; Sen et al.) for the other examples.

The folder holds edges.txt, with one "source destination" pair per line and each in both directions,
and nodes.npz, with the arrays features, labels, train, val and test. The last three are node ids.
"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np

import graphrt as grt


class Cora(NamedTuple):
    graph: grt.Graph
    features: np.ndarray  # Each row sums to 1.
    labels: np.ndarray
    train: np.ndarray
    val: np.ndarray
    test: np.ndarray


def load(folder: str) -> Cora:
    """Serves as the type of an argparse argument."""
    try:
        with np.load(Path(folder, "nodes.npz")) as nodes:
            x = nodes["features"].astype(np.float32)
            ids = [nodes[name].astype(np.int64) for name in Cora._fields[2:]]
        edges = grt.read_graph(Path(folder, "edges.txt"), relabel=False).graph.edges()
        graph = grt.Graph(*edges, len(x))
    except (OSError, KeyError, ValueError, IndexError) as error:
        raise argparse.ArgumentTypeError(f"cannot use {folder}: {error}") from error
    return Cora(graph, x / np.maximum(x.sum(1, keepdims=True), 1e-12), *ids)
