"""From a description to an autograd.Function for plain eager calls. Others go to an operator."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from graphrt._graph import Graph
from graphrt._ops._operation import Framework, Operation, annotations_of, arguments_of
from graphrt.torch._dispatched import Dispatched
from graphrt.torch._library import is_tracing, is_transformed, unwrapped_if_dead


class Operator:
    """Carries out calls whose arrays are tensors, and whose graph is `Edges`.

    `kernel` takes a tuple of the arguments that `order` names, and gives a list of results, with
    None for those that it leaves out, or just the first.
    """

    def __init__(
        self,
        operation: type[Operation],
        kernel: Callable[[tuple[Any, ...]], Any],
        order: Sequence[str],
        framework: Framework,
    ) -> None:
        self.operation, self._kernel, self._framework = operation, kernel, framework
        self.graphs, self.features, self.seeds, self.sizes = (
            arguments_of(operation, kind) for kind in ("Edges", "Features", "Seed", "Size")
        )
        self.ids = arguments_of(operation, "Ids", "Offsets")
        self._constants = arguments_of(operation, "Ids", "Offsets", "Saved", "Seed")
        self._options = [
            name
            for name in annotations_of(operation)
            if name not in (*self.features, *self._constants)
        ]
        self._in_order = operator.attrgetter(*order, "name")  # One more, so that it gives a tuple.
        self._graphs_at, self._features_at, self._seeds_at = (
            [order.index(name) for name in names if name in order]
            for names in (self.graphs, self.features, self.seeds)
        )
        self._may_be_plain = self._graphs_at == [0] and not (self._constants or self.sizes)
        self._dispatched = Dispatched(operation, framework, self._run, self._save, self._gradients)
        methods = {"forward": staticmethod(self._forward), "backward": staticmethod(self._backward)}
        function: Any = type(operation.__name__, (torch.autograd.Function,), methods)
        # Without the wrapper that looks for torch.func, which takes as long as a small kernel.
        self._recorded = super(torch.autograd.Function, function).apply  # type: ignore[misc]

    def __call__(self, call: Operation) -> tuple[Any, ...]:
        """Give every result. One that the call leaves out is None, or empty."""
        if is_tracing():
            return self._dispatched(call)
        if self.operation.differentiable and torch.is_grad_enabled():
            features = [getattr(call, name) for name in self.features]
            for x in features:
                if x is not None and x.requires_grad:
                    return tuple(self._recorded(call, *features))
        return self._run(call)

    def run_if_plain(self, call: Operation) -> Any:
        """A user's call that needs no conversion, gradient or trace goes straight to the kernel."""
        if not self._may_be_plain or is_tracing():
            return None
        values, dtype = self._in_order(call), None
        if type(values[0]) is not Graph:
            return None
        for i in self._features_at:
            if (x := values[i]) is not None:
                if type(x) is not Tensor or x.requires_grad or (dtype or x.dtype) is not x.dtype:
                    return None
                dtype = x.dtype
        made = self._kernel(values[:-1])
        return tuple(made) if type(made) is list else made

    def _run(self, call: Operation) -> tuple[Any, ...]:
        values = list(self._in_order(call))
        for i in self._graphs_at:
            values[i] = values[i].graph
        for i in self._features_at:
            if values[i] is not None and values[i].requires_grad:
                values[i] = values[i].detach()
        for i in self._seeds_at:
            values[i] = 0 if values[i] is None else int(values[i])
        made = self._kernel(tuple(values[:-1]))
        return (made,) if isinstance(made, Tensor) else tuple(made)

    def _forward(self, ctx: Any, call: Operation, *_: Tensor | None) -> tuple[Any, ...]:
        results = self._run(call)
        self._save(ctx, call, results, ctx.needs_input_grad[1:])
        return results

    def _save(
        self, ctx: Any, call: Operation, results: Sequence[Any], needs_grad: Sequence[bool]
    ) -> None:
        if len(results) > 1:
            ctx.mark_non_differentiable(*results[1:])
        ctx.wanted = [name for name, needs in zip(self.features, needs_grad, strict=True) if needs]
        if not ctx.wanted:
            return
        ctx.set_materialize_grads(False)
        values = vars(call) | dict(zip(call.result_names, results, strict=False))
        ctx.names = names = (*call.saved(ctx.wanted), *self._constants)
        ctx.save_for_backward(*[values.get(name) for name in names])
        ctx.options = {name: values[name] for name in self._options}
        ctx.shapes = {
            name: None if values[name] is None else values[name].shape
            for name in self.features
            if name not in names
        }

    def _gradients(self, ctx: Any, grad: Tensor | None) -> dict[str, Tensor]:
        if grad is None:
            return {}
        grad, *saved = map(unwrapped_if_dead, (grad, *ctx.saved_tensors))
        if not is_tracing() and not grad.data_ptr():  # Autograd's zeros may have no memory.
            grad = torch.zeros(grad.shape, dtype=grad.dtype, device=grad.device)
        values = dict(zip(ctx.names, saved, strict=True))
        results = {name: values.pop(name) for name in self.operation.result_names if name in values}
        for name, shape in ctx.shapes.items():
            values[name] = None if shape is None else _placeholder(shape, grad)
        call = self.operation(**values, **ctx.options)
        composed = torch.is_grad_enabled() or is_transformed()
        if composed or not (fused := call.backward(grad, results, ctx.wanted)):
            grads = call.gradients(self._framework, grad, results, ctx.wanted)
        else:
            grads = dict(zip(fused.result_names, OPERATORS[fused.name](fused), strict=True))
        return {name: grads[name] for name in ctx.wanted}

    def _backward(self, ctx: Any, grad: Tensor | None, *_: Any) -> tuple[Tensor | None, ...]:
        return None, *map(self._gradients(ctx, grad).get, self.features)


def _placeholder(shape: torch.Size, beside: Tensor) -> Tensor:
    """For an argument that was not saved, since the gradients read only its shape."""
    return torch.empty(shape[1:], dtype=beside.dtype, device=beside.device).expand(shape)


#: By the operation's name.
OPERATORS: dict[str, Operator] = {}
