"""Custom operators, for everything that traces PyTorch."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

# Without this private function, every call takes the slower way, through the dispatcher.
_active_modes: Callable[[], int] = getattr(torch._C, "_len_torch_dispatch_stack", lambda: 1)


def is_tracing() -> bool:
    """Whether something is watching the operations, so that tensors may have no data."""
    return torch.compiler.is_compiling() or _active_modes() > 0


def define_operator(
    name: str, schema: str, run: Callable[..., Any], fake: Callable[..., Any]
) -> Any:
    """Register ``torch.ops.graphrt.NAME``. `fake` gives empty results of the right shapes."""
    unsafe = getattr(torch.Tag, "cudagraph_unsafe", None)
    torch.library.define(f"graphrt::{name}", schema, tags=() if unsafe is None else (unsafe,))
    torch.library.impl(f"graphrt::{name}", "default", run)
    torch.library.register_fake(f"graphrt::{name}", fake)
    return getattr(torch.ops.graphrt, name).default
