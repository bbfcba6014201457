"""Refuses a PyTorch tensor whose use here would silently go unseen by autograd or a tracer."""

from __future__ import annotations

import sys
from typing import Any

from graphrt import _ffi

#: The functions that graphrt.torch has too.
differentiable: set[str] = set()


def is_watched() -> bool:
    """Whether anything may be recording what happens to tensors. Most calls ask, so it is quick."""
    if (torch := sys.modules.get("torch")) is None:
        return False
    try:
        return bool(
            torch.utils._python_dispatch._is_in_torch_dispatch_mode
            or torch._C._is_tracing()
            or torch.autograd.forward_ad._current_level >= 0
        )
    except AttributeError:  # Without these private names, every call gets the thorough check.
        return True


def _is_traced(torch: Any) -> bool:
    proxies = sys.modules.get("torch.fx.experimental.proxy_tensor")
    return bool(torch.jit.is_tracing() or (proxies and proxies.get_proxy_mode()))


def check_unwatched(x: Any) -> None:
    """Raise BufferError if a derivative would be lost, or the values frozen into a trace."""
    torch = sys.modules["torch"]
    if x.requires_grad:
        who = _ffi.called_function("")
        twin = f".{who}" if who in differentiable else ""
        way = f"use graphrt.torch{twin} to differentiate, or " * bool(twin or who == "from_dlpack")
        raise BufferError(
            f"the tensor requires grad, which would be lost here: {way}pass tensor.detach()"
        )
    if not is_watched():
        return
    # An operator's kernel runs below autograd, which has seen to the tangent and cannot be asked.
    below = torch._C._dispatch_tls_is_dispatch_key_excluded(torch._C.DispatchKey.ADInplaceOrView)
    if not below and torch.autograd.forward_ad.unpack_dual(x).tangent is not None:
        raise BufferError("the tensor has a forward-mode tangent, which would be lost here")
    if _is_traced(torch):
        raise BufferError(
            "PyTorch is tracing, and the trace would keep this tensor's values for good: make a "
            "Graph outside the traced function, and inside it use graphrt.torch, whose layers also "
            "take an edge_index"
        )


_ffi.bind(is_watched=is_watched)
