"""PyTorch's function for each operation, derived from its description."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack as to_tensor

from graphrt import _ffi, _ops
from graphrt._array.arguments import as_ids, as_seed
from graphrt._array.exchange import from_dlpack
from graphrt._array.types import Ids
from graphrt._ops._operation import (
    Arrays,
    Edges,
    Operation,
    kernel_arguments,
    operations,
    public_functions,
)
from graphrt.torch._edge_index import edges_for
from graphrt.torch._library import is_transformed
from graphrt.torch._operator import OPERATORS, Operator

_AUTOCAST_DTYPES = torch.float32, torch.float16, torch.bfloat16


def apply(call: Operation, num_nodes: Any = None) -> Any:
    """Carry out a call as its user gave it. The call is changed, and cannot be used again."""
    who, kinds = call.name, OPERATORS[call.name]
    if num_nodes is not None:
        for name in kinds.graphs:
            setattr(call, name, edges_for(call, getattr(call, name), num_nodes))
    if (made := call.expanded(TORCH)) is not None or (made := kinds.run_if_plain(call)) is not None:
        return made
    edges = None
    for name in kinds.graphs:
        setattr(call, name, edges := edges_for(call, getattr(call, name), None))
    try:
        first = check_features(call, kinds.features)
    except TypeError:
        if edges is None:
            raise
        edges.together(who, lambda: check_features(call, kinds.features))
        raise
    for name in kinds.ids:
        setattr(call, name, ids_beside(first, who, name, getattr(call, name)))
    for name in kinds.sizes:
        if isinstance(getattr(call, name), Tensor):
            setattr(call, name, int(getattr(call, name)))
    for name in kinds.seeds:
        setattr(call, name, _seed_tensor(call, getattr(call, name)))
    return run(call) if edges is None else edges.apply(call, run)


def run(call: Operation) -> Any:
    """The same for one whose arguments are converted."""
    operator, count = OPERATORS[call.name], call.num_returned()
    options = call.options_for_gradient()
    if options and torch.is_grad_enabled():
        features = [getattr(call, name) for name in operator.features]
        if any(x is not None and x.requires_grad for x in features):
            for name, value in options.items():
                setattr(call, name, value)
    results = operator(call)
    return results[0] if count == 1 else results[:count]


def check_features(call: Operation, names: tuple[str, ...]) -> Tensor | None:
    """They must be tensors, and under autocast mixed precisions take its dtype. Gives the first."""
    first, mixed = None, False
    for name in names:
        x = getattr(call, name)
        if isinstance(x, Tensor):
            first = x if first is None else first
            mixed = mixed or x.dtype != first.dtype
        elif x is not None:
            raise TypeError(f"{call.name}: {name} must be a torch.Tensor, got {type(x).__name__}")
    if first is not None and mixed and torch.is_autocast_enabled(first.device.type):
        for name in names:
            if (x := getattr(call, name)) is not None and x.dtype in _AUTOCAST_DTYPES:
                setattr(call, name, x.to(torch.get_autocast_dtype(first.device.type)))
    return first


def ids_beside(x: Tensor | None, who: str, name: str, ids: Ids) -> Tensor:
    """A tensor stays as it is. Other ids are copied to the device of `x`."""
    if isinstance(ids, Tensor):
        return ids
    device = "cpu" if x is None else x.device
    if torch.compiler.is_compiling():
        return torch.as_tensor(ids, device=device)
    return to_tensor(from_dlpack(as_ids(who, name, ids), copy=True)).to(device)


def _seed_tensor(call: Operation, seed: Any) -> Tensor | None:
    """Without a seed, a random call takes one from PyTorch's generator."""
    if seed is None:
        return torch.randint(2**62, (1,), device="cpu") if call.is_random() else None
    if isinstance(seed, Tensor) and seed.dtype == torch.int64 and seed.numel() == 1:
        return seed.reshape(1).cpu()
    # An int in range goes as it is, so that compiled code can leave its value open.
    number = (
        seed if isinstance(seed, int) and -(2**63) <= seed < 2**63 else as_seed(call.name, seed)
    )
    return torch.full((1,), number, dtype=torch.int64, device="cpu")


class _Functions:
    """PyTorch's, but for the aliases that its vectorised Jacobians have no rule for."""

    concatenate = staticmethod(torch.cat)

    def broadcast_to(self, x: Tensor, shape: tuple[int, ...]) -> Tensor:
        return x.expand(shape)

    def __getattr__(self, name: str) -> Any:
        return getattr(torch, name)


class _Torch:
    """A `Framework`."""

    xp: Any = _Functions()

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in FUNCTIONS:
            raise AttributeError(name)
        return FUNCTIONS[name]

    def apply(self, call: Operation) -> Any:
        return apply(call)

    def run(self, call: Operation) -> Arrays:
        made = dict(zip(call.result_names, OPERATORS[call.name](call), strict=False))
        return {name: made[name] for name in call.results()}

    def ones(self, count: int, dtype: torch.dtype, beside: Tensor) -> Tensor:
        return torch.ones(count, dtype=dtype, device=beside.device)

    def fill_padding(self, g: Edges, rows: Tensor, value: float) -> Tensor:
        return rows

    def cast(self, x: Tensor, dtype: torch.dtype) -> Tensor:
        return x.to(dtype)

    def stop_gradient(self, x: Tensor) -> Tensor:
        return x.detach()

    def put_along_rows(self, values: Tensor, arg: Tensor, rows: int) -> Tensor:
        return values.new_zeros((rows + 1, *values.shape[1:])).scatter(0, arg + 1, values)[1:]

    def vjp(self, function: Callable[[Arrays], Any], inputs: Arrays, grad: Any) -> Arrays:
        higher, device = torch.is_grad_enabled(), next(iter(inputs.values())).device
        with torch.enable_grad(), torch.autocast(device.type, enabled=False):
            if is_transformed() or not all(x.requires_grad for x in inputs.values()):
                found: Arrays = torch.func.vjp(function, inputs)[1](grad, create_graph=higher)[0]
                return found
            # Views, so that an array passed twice, or made from another, is not counted twice.
            views = {name: x.view_as(x) for name, x in inputs.items()}
            out = function(views)
        grads = torch.autograd.grad(out, list(views.values()), grad, create_graph=higher)
        return dict(zip(views, grads, strict=True))

    def vmap(self, function: Callable[[Arrays], Tensor], inputs: Arrays) -> Any:
        return torch.vmap(function, out_dims=1)(inputs)


TORCH = _Torch()
OPERATORS.update(
    (cls.name, Operator(cls, _ffi.native(cls.kernel), kernel_arguments(cls), TORCH))
    for cls in operations()
)
FUNCTIONS = public_functions(_ops.__all__, "graphrt.torch", apply, counts_nodes=True)
