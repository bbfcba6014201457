"""PyTorch, under the names of DGL's layer over frameworks."""

from __future__ import annotations

import contextlib
import numbers
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack as to_tensor

from dgl.base import missing

backend_name = "pytorch"
data_type_dict = {
    name: getattr(torch, name)
    for name in (
        "bfloat16",
        "float16",
        "float32",
        "float64",
        "uint8",
        "int8",
        "int16",
        "int32",
        "int64",
        "bool",
    )
}
reverse_data_type_dict = {dtype: name for name, dtype in data_type_dict.items()}


def tensor(data: Any, dtype: Any = None) -> Tensor:
    """Make a tensor. A number becomes a row of one, and a list of tensors is stacked."""
    if isinstance(data, list) and data and isinstance(data[0], Tensor):
        data = torch.stack(data)
    return torch.as_tensor([data] if isinstance(data, numbers.Number) else data, dtype=dtype)


def attach_grad(x: Tensor) -> Tensor:
    """Make a tensor require a gradient, and clear the one that it has."""
    if x.grad is not None:
        x.grad.zero_()
    return x.requires_grad_()


_SAME = "allclose clamp clone equal exp inverse is_tensor logical_and logical_not"
_SAME += " no_grad sqrt zeros_like"

#: Each is a line of PyTorch.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "arange": lambda start, stop, dtype=torch.int64, ctx=None: torch.arange(
        start, stop, dtype=dtype, device=ctx
    ),
    "argsort": lambda input, dim, descending: input.argsort(dim=dim, descending=descending),
    "argtopk": lambda input, k, dim, descending=True: input.topk(k, dim, descending).indices,
    "as_scalar": lambda data: data.item(),
    "asnumpy": lambda input: input.to_dense().numpy(force=True),
    "astype": lambda input, ty: input.to(ty),
    "backward": lambda x, head_gradient=None: x.backward(
        None if head_gradient is None else head_gradient.reshape(x.shape)
    ),
    "boolean_mask": lambda input, mask: input[torch.as_tensor(mask).bool()],
    "cat": lambda seq, dim: torch.cat(seq, dim),
    "context": lambda input: input.device,
    "copy_to": lambda input, ctx, **kwargs: input.to(ctx, **kwargs),
    "count_nonzero": lambda input: int(input.count_nonzero()),
    "cpu": lambda: torch.device("cpu"),
    "cumsum": lambda input, dim: input.cumsum(dim),
    "device_id": lambda ctx: torch.device(ctx).index or 0,
    "device_type": lambda ctx: torch.device(ctx).type,
    "dtype": lambda input: input.dtype,
    "empty": lambda shape, dtype, ctx: torch.empty(shape, dtype=dtype, device=ctx),
    "floor_div": lambda in1, in2: in1 // in2,
    "full_1d": lambda length, fill_value, dtype, ctx: torch.full(
        (length,), fill_value, dtype=dtype, device=ctx
    ),
    "gather_row": lambda data, row_index: data[row_index.long()],
    "grad": lambda x: x.grad,
    "is_no_grad": lambda x: x.grad is None or not x.grad.any(),
    "is_pinned": lambda input: input.is_pinned(),
    "is_recording": torch.is_grad_enabled,
    "max": lambda input, dim: input.max(dim).values,
    "mean": lambda input, dim: input.mean(dim),
    "min": lambda input, dim: input.min(dim).values,
    "narrow_row": lambda x, start, stop: x[start:stop],
    "ndim": lambda input: input.ndim,
    "nonzero_1d": lambda input: input.nonzero().flatten(),
    "ones": lambda shape, dtype, ctx: torch.ones(shape, dtype=dtype, device=ctx),
    "rand_shuffle": lambda arr: arr[torch.randperm(len(arr))],
    "randint": lambda shape, dtype, ctx, low, high: torch.randint(
        low, high, shape, dtype=dtype, device=ctx
    ),
    "record_grad": contextlib.nullcontext,
    "reduce_max": torch.max,
    "reduce_mean": torch.mean,
    "reduce_min": torch.min,
    "reduce_sum": torch.sum,
    "repeat": lambda input, repeats, dim: input.repeat_interleave(repeats, dim),
    "replace_inf_with_zero": lambda x: x.masked_fill(x.isinf(), 0),
    "reshape": lambda input, shape: input.reshape(shape),
    "scatter_row": lambda data, row_index, value: data.index_copy(0, row_index.long(), value),
    "scatter_row_inplace": lambda data, row_index, value: data.__setitem__(row_index.long(), value),
    "shape": lambda input: input.shape,
    "slice_axis": lambda data, axis, begin, end: data.narrow(axis, begin, end - begin),
    "softmax": lambda input, dim=-1: input.softmax(dim),
    "sort_1d": torch.sort,
    "split": lambda input, sizes_or_sections, dim: input.split(sizes_or_sections, dim),
    "squeeze": lambda input, dim: input.squeeze(dim),
    "stack": lambda seq, dim: torch.stack(seq, dim),
    "sum": lambda input, dim, keepdims=False: input.sum(dim, keepdims),
    "swapaxes": lambda input, axis1, axis2: input.transpose(axis1, axis2),
    "sync": lambda: None,
    "take": lambda data, indices, dim: data[(slice(None),) * (dim % data.ndim) + (indices,)],
    "topk": lambda input, k, dim, descending=True: input.topk(k, dim, descending).values,
    "uniform": lambda shape, dtype, ctx, low, high: torch.empty(
        shape, dtype=dtype, device=ctx
    ).uniform_(low, high),
    "unique": lambda input, return_inverse=False, return_counts=False: input.unique(
        True, return_inverse, return_counts
    ),
    "unsqueeze": lambda input, dim: input.unsqueeze(dim),
    "zerocopy_from_dlpack": to_tensor,
    "zerocopy_from_numpy": torch.as_tensor,
    "zerocopy_to_dlpack": lambda input: input.contiguous().__dlpack__(),
    "zerocopy_to_numpy": lambda input: input.numpy(force=True),
    "zeros": lambda shape, dtype, ctx: torch.zeros(shape, dtype=dtype, device=ctx),
}

globals().update(
    data_type_dict | _FUNCTIONS | {name: getattr(torch, name) for name in _SAME.split()}
)
__getattr__ = missing(__name__)
