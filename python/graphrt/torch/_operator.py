"""One definition of an operation, for eager autograd and for everything that traces PyTorch."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor

#: One for each of some arguments, or None.
Gradients: TypeAlias = Sequence[Tensor | None]

# Without this private function, every call takes the slower way, through the dispatcher.
_active_modes: Callable[[], int] = getattr(torch._C, "_len_torch_dispatch_stack", lambda: 1)


def is_tracing() -> bool:
    """Whether something is watching the operations, so that tensors may have no data."""
    return torch.compiler.is_compiling() or _active_modes() > 0


class Operator:
    """Registers a class as ``torch.ops.graphrt.NAME``, and calls it the cheapest way that is right.

    The class has a `schema`, and these static methods:

    - ``run(*arguments)`` computes, on detached tensors;
    - ``fake(*arguments)`` gives empty results of the right shapes;
    - ``save(ctx, result, *arguments)`` and ``backward(ctx, grad)``, if its first result has a
      derivative. `backward` gives the gradients of as many of the leading arguments as it likes.
    """

    def __init__(self, parts: Any) -> None:
        name, _, signature = parts.schema.partition("(")
        qualified, names = f"graphrt::{name}", signature.partition(") ->")[0].split(", ")
        keys = [i for i, text in enumerate(names) if text in ("Tensor key", "Tensor groups")]

        def run(*args: Any) -> Any:
            return parts.run(
                *[a.detach() if getattr(a, "requires_grad", False) else a for a in args]
            )

        def save(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
            if isinstance(output, tuple):
                ctx.mark_non_differentiable(*output[1:])
            ctx.set_materialize_grads(False)
            parts.save(ctx, output, *inputs)

        def forward(ctx: Any, *args: Any) -> Any:
            save(ctx, args, result := run(*args))
            ctx.keys = [args[i] for i in keys]  # A hook may save only a copy, which owns no graph.
            return result

        def backward(ctx: Any, grad: Tensor | None, *_: Any) -> tuple[Tensor | None, ...]:
            if grad is not None and grad._is_zerotensor():  # It has no memory.
                grad = torch.zeros(grad.shape, dtype=grad.dtype, device=grad.device)
            grads = () if grad is None else parts.backward(ctx, grad)
            return (*grads, *[None] * (len(names) - len(grads)))

        unsafe = getattr(torch.Tag, "cudagraph_unsafe", None)
        torch.library.define(qualified, f"({signature}", tags=() if unsafe is None else (unsafe,))
        torch.library.impl(qualified, "default", run)
        torch.library.register_fake(qualified, parts.fake)
        self.dispatched = getattr(torch.ops.graphrt, name).default
        self.direct: Callable[..., Any] = run
        if hasattr(parts, "backward"):
            torch.library.register_autograd(qualified, backward, setup_context=save)
            methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
            function: Any = type(parts.__name__.strip("_"), (torch.autograd.Function,), methods)
            self.direct = function.apply

    def __call__(self, *args: Any) -> Any:
        return self.dispatched(*args) if is_tracing() else self.direct(*args)


def present(tensors: Iterable[Tensor | None]) -> list[Tensor]:
    """An operator cannot return None."""
    return [tensor for tensor in tensors if tensor is not None]


def placed(grads: Iterable[Tensor], wanted: Iterable[bool]) -> list[Tensor | None]:
    """Undo `present`."""
    rest = iter(grads)
    return [next(rest) if want else None for want in wanted]


def fake_gradients(tensors: Iterable[Tensor | None], wanted: Iterable[bool]) -> list[Tensor]:
    return [
        t.new_empty(t.shape)
        for t, want in zip(tensors, wanted, strict=True)
        if t is not None and want
    ]


def features(who: str, **given: Tensor | None) -> list[Any]:
    """Check that the values are tensors. Under autocast, mixed precisions take its dtype."""
    tensors = list(given.values())
    dtype, mixed = None, False
    for name, tensor in given.items():
        if isinstance(tensor, Tensor):
            dtype, mixed = tensor.dtype, mixed or (dtype is not None and dtype != tensor.dtype)
        elif tensor is not None:
            raise TypeError(f"{who}: {name} must be a torch.Tensor, got {type(tensor).__name__}")
    if mixed and torch.is_autocast_enabled(device := present(tensors)[0].device.type):
        low = torch.get_autocast_dtype(device)
        eligible = torch.float32, torch.float16, torch.bfloat16
        return [t.to(low) if t is not None and t.dtype in eligible else t for t in tensors]
    return tensors


def needs_arg(reduce: str, *tensors: Tensor | None) -> bool:
    """Whether the backward pass will need to know where each result came from."""
    return (
        reduce in ("max", "min")
        and torch.is_grad_enabled()
        and any(t.requires_grad for t in present(tensors))
    )
