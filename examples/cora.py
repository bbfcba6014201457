"""Classify Cora's papers with no training: propagate the features twice, then fit a ridge model."""

from __future__ import annotations

import argparse

import numpy as np

import graphrt as grt
from cora_data import Cora, load


def accuracy(cora: Cora, framework: str, hops: int) -> float:
    x, labels, train, test = cora.features, cora.labels, cora.train, cora.test
    g = cora.graph.add_self_loops()[0]
    scale = np.asarray(g.in_degrees(), np.float32) ** -0.5
    w = grt.sddmm(g, scale, scale, op="mul")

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
    parser.add_argument("cora", type=load, metavar="FOLDER")
    parser.add_argument("--framework", choices=["numpy", "torch"], default="numpy")
    parser.add_argument("--hops", type=int, default=2)
    args = parser.parse_args()
    print(f"test accuracy: {accuracy(args.cora, args.framework, args.hops):.1%}")


if __name__ == "__main__":
    main()
