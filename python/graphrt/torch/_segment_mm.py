"""A matrix for each segment of rows."""

from __future__ import annotations

import itertools
from collections.abc import Collection

import torch
from torch import Tensor

from graphrt._array.types import Array, Ids
from graphrt._ops._operation import (
    Arrays,
    Features,
    Framework,
    Offsets,
    Operation,
    Result,
    annotations_of,
)
from graphrt.torch._binding import TORCH, check_features, ids_beside, run
from graphrt.torch._operator import OPERATORS, Operator


def segment_mm(x: Tensor, weights: Tensor, offsets: Ids) -> Tensor:
    """Multiply rows ``offsets[i]`` to ``offsets[i + 1]`` of `x` by ``weights[i]``.

    `x` is (rows, K), `weights` is (segments, K, M), and `offsets` rise from 0 to the rows.
    """
    call = SegmentMm(x, weights, offsets)
    check_features(call, ("x", "weights"))
    x, weights = call.x, call.weights
    if x.ndim != 2 or weights.ndim != 3 or x.size(1) != weights.size(1):
        raise ValueError(
            f"segment_mm: x must be (rows, K) and weights (segments, K, M), got {tuple(x.shape)} "
            f"and {tuple(weights.shape)}"
        )
    if x.dtype != weights.dtype:
        raise TypeError(f"segment_mm: weights must be {x.dtype} like x, got {weights.dtype}")
    call.offsets = ends = ids_beside(x, "segment_mm", "offsets", offsets)
    if ends.is_floating_point() or ends.dtype == torch.bool:
        raise TypeError(f"segment_mm: offsets must have an integer dtype, got {ends.dtype}")
    if ends.shape != (weights.size(0) + 1,):
        raise ValueError(
            f"segment_mm: offsets must have shape ({weights.size(0) + 1},), got {tuple(ends.shape)}"
        )
    out: Tensor = run(call)
    return out


class SegmentMm(Operation):
    """With `outer`, segment i gives ``x[rows].T @ weights[rows]``: the gradient of its matrix.

    Dense products belong to the framework, so it has no packed function.
    """

    name = "segment_mm"

    x: Features
    weights: Features
    offsets: Offsets
    outer: bool = False

    def results(self) -> dict[str, Result]:
        if self.outer:
            return {
                "out": Result((self.offsets.shape[0] - 1, self.x.shape[1], self.weights.shape[1]))
            }
        return {"out": Result((self.x.shape[0], self.weights.shape[2]))}

    def is_linear_in(self, name: str) -> bool:
        return True

    def gradients(self, f: Framework, grad: Array, out: Arrays, wanted: Collection[str]) -> Arrays:
        rows, matrices = (self.weights, grad) if self.outer else (grad, self.weights)
        calls = {
            "x": SegmentMm(rows, matrices.mT, self.offsets),
            "weights": SegmentMm(self.x, grad, self.offsets, not self.outer),
        }
        return {name: run(calls[name]) for name in wanted}


def _multiply(arguments: tuple[Tensor, Tensor, Tensor, bool]) -> Tensor:
    x, weights, offsets, outer = arguments
    ends = offsets.tolist()
    if ends[0] != 0 or ends[-1] != len(x) or ends != sorted(ends):
        raise ValueError(
            f"segment_mm: offsets must rise from 0 to {len(x)}, the rows of x, got {offsets}"
        )
    out = x.new_empty(SegmentMm(*arguments).results()["out"].shape)
    for i, (start, stop) in enumerate(itertools.pairwise(ends)):
        if outer:
            torch.mm(x[start:stop].T, weights[start:stop], out=out[i])
        elif start < stop:
            torch.mm(x[start:stop], weights[i], out=out[start:stop])
    return out


OPERATORS[SegmentMm.name] = Operator(SegmentMm, _multiply, list(annotations_of(SegmentMm)), TORCH)
