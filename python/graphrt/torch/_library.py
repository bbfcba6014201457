"""Custom operators, for everything that traces PyTorch."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.autograd import forward_ad
from torch.utils import _python_dispatch

# Without these private functions, every call takes a slower way.
_in_a_mode: Callable[[], bool] = getattr(
    _python_dispatch, "is_in_torch_dispatch_mode", lambda: True
)
_in_torch_func = getattr(torch._C, "_are_functorch_transforms_active", lambda: True)
in_torchscript: Callable[[], bool] = vars(torch.jit)["is_tracing"]


_functorch: Any = torch._C._functorch
_is_included = torch._C._dispatch_tls_is_dispatch_key_included
_BATCHED_GRADS = torch._C._dispatch_key_parse("VmapMode")  # Vectorised Jacobians turn it on.


def is_tracing() -> bool:
    """Whether something watches or transforms the operations, so that tensors may have no data."""
    return (
        torch.compiler.is_compiling()
        or _in_a_mode()
        or in_torchscript()
        or is_transformed()
        or _is_included(_BATCHED_GRADS)
    )


def is_transformed() -> bool:
    """Whether a call may be under torch.func, or in forward mode."""
    return _in_torch_func() or getattr(forward_ad, "_current_level", 0) >= 0


def unwrapped_if_dead(x: Any) -> Any:
    """A backward pass may run after torch.func has returned, with tensors that it still wraps."""
    if torch.compiler.is_dynamo_compiling():
        return x
    while x is not None and _functorch.is_dead_tensor_wrapper(x):
        x = _functorch.unwrap_if_dead(x)
    return x


@contextlib.contextmanager
def unwatched() -> Iterator[None]:
    """Hide from tracers the making of what a Graph keeps, which is the same for good."""
    if not is_tracing():
        yield
        return
    state = torch._C._get_tracing_state()
    torch._C._set_tracing_state(None)  # type: ignore[attr-defined]
    try:
        with _python_dispatch._disable_current_modes(), torch._C._DisableFuncTorch():
            yield
    finally:
        torch._C._set_tracing_state(state)  # type: ignore[attr-defined]


def define_operator(
    name: str, schema: str, run: Callable[..., Any], fake: Callable[..., Any]
) -> Any:
    """Register ``torch.ops.graphrt.NAME``. `fake` gives empty results of the right shapes."""
    unsafe = getattr(torch.Tag, "cudagraph_unsafe", None)
    torch.library.define(f"graphrt::{name}", schema, tags=() if unsafe is None else (unsafe,))
    torch.library.impl(f"graphrt::{name}", "default", run)
    torch.library.register_fake(f"graphrt::{name}", fake)
    return getattr(torch.ops.graphrt, name).default
