"""A matrix for each segment of rows."""

from __future__ import annotations

import itertools
from typing import Any

import torch
from torch import Tensor

from graphrt._types import Ids
from graphrt.torch._operator import Gradients, Operator, features
from graphrt.torch._segments import ids_beside


def segment_mm(x: Tensor, weights: Tensor, offsets: Ids) -> Tensor:
    """Multiply rows ``offsets[i]`` to ``offsets[i + 1]`` of `x` by ``weights[i]``.

    `x` is (rows, K), `weights` is (segments, K, M), and `offsets` rise from 0 to the rows.
    """
    x, weights = features("segment_mm", x=x, weights=weights)
    if x.ndim != 2 or weights.ndim != 3 or x.size(1) != weights.size(1):
        raise ValueError(
            f"segment_mm: x must be (rows, K) and weights (segments, K, M), got {tuple(x.shape)} "
            f"and {tuple(weights.shape)}"
        )
    if x.dtype != weights.dtype:
        raise TypeError(f"segment_mm: weights must be {x.dtype} like x, got {weights.dtype}")
    ends = ids_beside(x, "segment_mm", "offsets", offsets)
    if ends.is_floating_point() or ends.dtype == torch.bool:
        raise TypeError(f"segment_mm: offsets must have an integer dtype, got {ends.dtype}")
    if ends.shape != (weights.size(0) + 1,):
        raise ValueError(
            f"segment_mm: offsets must have shape ({weights.size(0) + 1},), got {tuple(ends.shape)}"
        )
    out: Tensor = _product(x, weights, ends, False)
    return out


class _Product:
    """With `outer`, segment i gives ``a[rows].T @ b[rows]``: the gradient of its matrix."""

    schema = "segment_mm(Tensor a, Tensor b, Tensor offsets, bool outer) -> Tensor"

    @staticmethod
    def run(a: Tensor, b: Tensor, offsets: Tensor, outer: bool) -> Tensor:
        ends = offsets.tolist()
        if ends[0] != 0 or ends[-1] != len(a) or ends != sorted(ends):
            raise ValueError(
                f"segment_mm: offsets must rise from 0 to {len(a)}, the rows of x, got {offsets}"
            )
        out = _empty(a, b, offsets, outer)
        for i, (start, stop) in enumerate(itertools.pairwise(ends)):
            if outer:
                torch.mm(a[start:stop].T, b[start:stop], out=out[i])
            elif start < stop:
                torch.mm(a[start:stop], b[i], out=out[start:stop])
        return out

    @staticmethod
    def fake(*args: Any) -> Tensor:
        return _empty(*args)

    @staticmethod
    def save(ctx: Any, _: Tensor, a: Tensor, b: Tensor, offsets: Tensor, outer: bool) -> None:
        ctx.outer = outer
        ctx.save_for_backward(a, b, offsets)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        a, b, offsets = ctx.saved_tensors
        rows, matrices = (b, grad) if ctx.outer else (grad, b)
        return [
            _product(rows, matrices.mT, offsets, False) if ctx.needs_input_grad[0] else None,
            _product(a, grad, offsets, not ctx.outer) if ctx.needs_input_grad[1] else None,
        ]


_product = Operator(_Product)


def _empty(a: Tensor, b: Tensor, offsets: Tensor, outer: bool) -> Tensor:
    return a.new_empty(
        (offsets.size(0) - 1, a.size(1), b.size(1)) if outer else (a.size(0), b.size(2))
    )
