"""Classify Cora's papers with no training: propagate the features twice, then fit a ridge model.

FOLDER holds edges.txt (one "source destination" pair per line, in both directions) and nodes.npz
(features, labels, and the train and test nodes).
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np

import graphrt as grt


def accuracy(folder: Path, framework: str, hops: int) -> float:
    pairs = np.loadtxt(folder / "edges.txt", np.int64, ndmin=2)
    with np.load(folder / "nodes.npz") as nodes:
        x, labels, train, test = (nodes[key] for key in ("features", "labels", "train", "test"))

    loops = np.arange(len(x))
    src, dst = np.concatenate([pairs[:, 0], loops]), np.concatenate([pairs[:, 1], loops])
    g = grt.Graph(src, dst, len(x))
    scale = np.asarray(g.in_degrees(), np.float32) ** -0.5
    w = grt.sddmm(g, scale, scale, op="mul")
    x = x.astype(np.float32)
    x /= np.maximum(x.sum(1, keepdims=True), 1e-12)

    if framework == "torch":
        import torch

        x, w = torch.from_numpy(x), torch.from_numpy(w)
    for _ in range(hops):
        x = grt.spmm(g, x, w)  # A tensor in gives a tensor out, and neither is copied.

    x = np.from_dlpack(x).astype(np.float64)
    known, targets = x[train], np.eye(labels.max() + 1)[labels[train]]
    model = known.T @ np.linalg.solve(known @ known.T + np.eye(len(known)), targets)
    return float(np.mean((x[test] @ model).argmax(1) == labels[test]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--framework", choices=["numpy", "torch"], default="numpy")
    parser.add_argument("--hops", type=int, default=2)
    args = parser.parse_args()
    try:
        print(f"test accuracy: {accuracy(args.folder, args.framework, args.hops):.1%}")
    except (OSError, KeyError, ValueError, IndexError) as error:
        parser.exit(1, f"cannot use {args.folder}: {error}\n")


if __name__ == "__main__":
    main()
