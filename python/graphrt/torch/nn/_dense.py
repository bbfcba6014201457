"""The layers' dense steps, with large results in graphrt's memory.

On the CPU, PyTorch maps fresh pages for every large tensor, and faulting them in can take longer
than the product that fills them. graphrt reuses its blocks, which have huge pages.
"""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.modules import module as _every_module
from torch.utils.dlpack import from_dlpack as to_tensor

import graphrt as grt
from graphrt.torch._functions import spmm
from graphrt.torch._library import is_tracing

_LEAST_ELEMENTS = 1 << 21  # Below about this, malloc reuses its memory too.


def _pays(rows: Tensor, width: int, *others: Tensor | None) -> bool:
    """Only where the plain operation would do nothing special."""
    if (
        is_tracing()
        or rows.ndim != 2
        or len(rows) * width < _LEAST_ELEMENTS
        or torch.is_autocast_enabled("cpu")
    ):
        return False
    return rows.dtype in (torch.float32, torch.float64) and all(
        type(t) in (Tensor, nn.Parameter)
        and t.is_cpu
        and t.layout == torch.strided
        and t.dtype == rows.dtype
        for t in (rows, *others)
        if t is not None
    )


def _empty(rows: int, width: int, dtype: torch.dtype) -> Tensor:
    return to_tensor(grt.empty((rows, width), dtype))


class _Affine(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        wanted = ctx.needs_input_grad
        ctx.save_for_backward(x if wanted[1] else None, weight if wanted[0] else None)
        out = _empty(len(x), len(weight), x.dtype)
        return (
            torch.mm(x, weight.T, out=out)
            if bias is None
            else torch.addmm(bias, x, weight.T, out=out)
        )

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        x, weight = ctx.saved_tensors
        return (
            None if weight is None else affine(grad, weight.T),
            None if x is None else grad.T @ x,
            grad.sum(0) if ctx.needs_input_grad[2] else None,
        )


class _Shift(torch.autograd.Function):
    @staticmethod
    def forward(_: Any, x: Tensor, bias: Tensor) -> Tensor:
        return torch.add(x, bias, out=_empty(len(x), x.size(1), x.dtype))

    @staticmethod
    def backward(_: Any, grad: Tensor) -> Any:
        return grad, grad.sum(0)


class _Resize(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, rows: int) -> Tensor:
        ctx.rows, out = len(x), _empty(rows, x.size(1), x.dtype)
        out[: len(x)], out[len(x) :] = x[:rows], 0
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        if is_tracing():
            return functional.pad(grad, (0, 0, 0, ctx.rows - len(grad))), None
        return _Resize.apply(grad, ctx.rows), None


def _is_sparse_input(x: Tensor, weight: Tensor) -> bool:
    """Such as a bag of words, whose product is several times quicker as an spmm."""
    return (
        x.is_sparse
        and x.is_cpu
        and not (is_tracing() or torch.is_autocast_enabled("cpu"))
        and (x.sparse_dim(), x.shape[1:], x.dtype) == (2, weight.shape[1:], weight.dtype)
        and x.is_coalesced()
    )


def affine(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """``functional.linear``. The gradient of `x` may be the large result."""
    if _is_sparse_input(x, weight):
        rows, columns = x.indices()
        g = grt.Graph(columns, rows, (x.size(1), x.size(0)))
        return shift(spmm(g, weight.T, x.values()), bias)
    pays = _pays(x, max(weight.shape), weight, bias)
    out: Tensor = (_Affine.apply if pays else functional.linear)(x, weight, bias)
    return out


def shift(x: Tensor, bias: Tensor | None) -> Tensor:
    """Add a row to each row."""
    if bias is None:
        return x
    out: Tensor = _Shift.apply(x, bias) if _pays(x, x.size(-1), bias) else x + bias
    return out


def leading(x: Tensor, rows: int) -> Tensor:
    """``x[:rows]``, whose gradient is as large as `x`."""
    out: Tensor = _Resize.apply(x, rows) if x.requires_grad and _pays(x, x.size(-1)) else x[:rows]
    return out


def glorot(*weights: Tensor | None) -> None:
    """Draw uniformly, with a variance that suits the last two axes."""
    for weight in weights:
        if weight is not None and weight.numel():
            bound = math.sqrt(6 / (weight.size(-2) + weight.size(-1)))
            nn.init.uniform_(weight, -bound, bound)


class Linear(nn.Linear):
    """PyTorch's, through `affine`."""

    _is_plain = True  # See `is_plain`. A subclass does not inherit it.

    def forward(self, x: Tensor) -> Tensor:
        return affine(x, self.weight, self.bias)


class GlorotLinear(Linear):
    _is_plain = True

    def reset_parameters(self) -> None:
        if self.in_features > 0:
            glorot(self.weight)
            if self.bias is not None:
                nn.init.uniform_(self.bias, -(self.in_features**-0.5), self.in_features**-0.5)


class _LazyLinear(nn.LazyLinear, Linear):
    cls_to_become = Linear


class _LazyGlorotLinear(nn.LazyLinear, GlorotLinear):
    cls_to_become = GlorotLinear


def linear(inputs: int, outputs: int, bias: bool, *, use_glorot: bool = False) -> nn.Linear:
    """With -1 inputs, it takes their number from its first call."""
    if inputs < 0:
        return (_LazyGlorotLinear if use_glorot else _LazyLinear)(outputs, bias)
    return (GlorotLinear if use_glorot else Linear)(inputs, outputs, bias)


def is_plain(module: Any) -> bool:
    """Whether a layer may use the module's weights without calling it: nobody has adapted it."""
    return "_is_plain" in type(module).__dict__ and not (
        "forward" in module.__dict__
        or _every_module._global_forward_hooks
        or _every_module._global_forward_pre_hooks
        or _every_module._global_backward_hooks
        or _every_module._global_backward_pre_hooks
        or module._forward_hooks
        or module._forward_pre_hooks
        or module._backward_hooks
        or module._backward_pre_hooks
    )
