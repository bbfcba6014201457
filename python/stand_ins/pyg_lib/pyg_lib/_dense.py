"""pyg-lib's operators on features. Each is composed of differentiable ones."""

from __future__ import annotations

import torch
from torch import Tensor

import graphrt as grt
import graphrt.torch as gt

from ._host import let_script_call
from ._reduce import gather_coo


def grouped_matmul(
    inputs: list[Tensor], others: list[Tensor], biases: list[Tensor] | None = None
) -> list[Tensor]:
    """Multiply each input by its own matrix."""
    if biases is None:
        return [x @ w for x, w in zip(inputs, others, strict=True)]
    return [torch.addmm(b, x, w) for x, w, b in zip(inputs, others, biases, strict=True)]


def segment_matmul(
    inputs: Tensor, ptr: Tensor, other: Tensor, bias: Tensor | None = None
) -> Tensor:
    """Multiply rows ``ptr[i]`` to ``ptr[i + 1]`` by ``other[i]``, and add ``bias[i]``."""
    out = gt.segment_mm(inputs, other, ptr)
    if bias is None:
        return out
    return out + bias.repeat_interleave(ptr.diff().to(bias.device), 0, output_size=len(out))


def sampled_op(
    left: Tensor, right: Tensor, left_index: Tensor | None, right_index: Tensor | None, op: str
) -> Tensor:
    """``op(left[left_index], right[right_index])``, where no index stands for every row."""
    if op not in ("add", "sub", "mul", "div"):
        raise ValueError(f"op must be add, sub, mul or div, got {op!r}")
    a, b = (
        x if ids is None else gather_coo(x, ids)
        for x, ids in ((left, left_index), (right, right_index))
    )
    if len(a) != len(b):
        raise ValueError(f"the two sides must have as many rows, got {len(a)} and {len(b)}")
    out: Tensor = getattr(torch, op)(a, b)
    return out


def index_sort(inputs: Tensor, max_value: int | None = None) -> tuple[Tensor, Tensor]:
    """Sort integers, with equal ones in their order. Their range is found, and not trusted."""
    if inputs.ndim != 1 or inputs.is_floating_point():
        raise ValueError(
            f"index_sort takes a row of integers, got {inputs.dtype} {tuple(inputs.shape)}"
        )
    least = 512  # Below it, PyTorch's sort is quicker.
    if (
        not inputs.is_cpu
        or len(inputs) < least
        or type(inputs) is not Tensor
        or torch.compiler.is_compiling()
    ):
        values, order = inputs.sort(stable=True)
        return values, order
    order = grt.argsort(inputs)
    return grt.gather(inputs, order), order


def softmax_csr(src: Tensor, ptr: Tensor, dim: int = 0) -> Tensor:
    """A softmax between each two offsets along `dim`."""
    out: Tensor = gt.segment_softmax(src.movedim(dim, 0), ptr).movedim(0, dim)
    return out.contiguous()


def spline_basis(
    pseudo: Tensor, kernel_size: Tensor, is_open_spline: Tensor, degree: int = 1
) -> tuple[Tensor, Tensor]:
    """The uniform B-splines that are not zero at each point, and their numbers.

    In both, the first axis of `pseudo` runs fastest. The values follow de Boor's recurrence.
    """
    if degree not in (1, 2, 3):
        raise ValueError(f"spline_basis: degree must be 1, 2 or 3, got {degree}")
    pseudo = pseudo.unsqueeze(1) if pseudo.ndim == 1 else pseudo
    if kernel_size.shape != pseudo.shape[1:] or is_open_spline.shape != pseudo.shape[1:]:
        raise ValueError("spline_basis: kernel_size and is_open_spline need an entry for each axis")
    scaled = pseudo * (kernel_size - degree * is_open_spline.long())
    knots = scaled.detach().floor()
    within, zero = scaled - knots, torch.zeros_like(scaled)
    values = [zero + 1]
    for n in range(1, degree + 1):
        padded = [zero, *values, zero]
        values = [
            ((within + n - k) * padded[k] + (k + 1 - within) * padded[k + 1]) / n
            for k in range(n + 1)
        ]
    of_axes = torch.stack(values, 2)
    steps = torch.arange(degree + 1, device=pseudo.device)
    numbers = (knots.long().unsqueeze(2) + steps) % kernel_size.unsqueeze(1)
    basis, index = of_axes[:, -1], numbers[:, -1]
    for axis in reversed(range(pseudo.size(1) - 1)):
        basis = (basis.unsqueeze(2) * of_axes[:, None, axis]).flatten(1)
        index = (index.unsqueeze(2) * kernel_size[axis] + numbers[:, None, axis]).flatten(1)
    return basis.contiguous(), index.contiguous()


def spline_weighting(x: Tensor, weight: Tensor, basis: Tensor, weight_index: Tensor) -> Tensor:
    """Each row times its blend of matrices. The terms are sorted, to use each matrix once."""
    numbers, order = index_sort(weight_index.flatten())
    rows = order // weight_index.size(1)
    offsets = torch.searchsorted(numbers, torch.arange(len(weight) + 1, device=numbers.device))
    terms = gt.gather(x, rows) * gt.gather(basis.flatten(), order).unsqueeze(1)
    out: Tensor = gt.scatter(gt.segment_mm(terms, weight, offsets), rows, len(x))
    return out


let_script_call(segment_matmul, index_sort, softmax_csr, spline_basis, spline_weighting)
