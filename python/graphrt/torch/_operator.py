"""From a description to an autograd.Function for eager calls, and an operator for traced ones."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from graphrt._graph import Graph
from graphrt._ops._operation import (
    ARRAY_KINDS,
    Framework,
    Operation,
    Result,
    annotations_of,
    arguments_of,
)
from graphrt.torch._edges import OperatorEdges
from graphrt.torch._library import define_operator, is_tracing, is_transformed

# By annotation. Anything else is a string.
_SCHEMA_TYPES = dict.fromkeys(("Edges", *ARRAY_KINDS), "Tensor") | {
    "Size": "SymInt",
    "bool": "bool",
    "int": "int",
    "float": "float",
}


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
        self._names = tuple(annotations_of(operation))
        self._graph_sizes = operation.graph_sizes if self.graphs else ()
        self._constants = arguments_of(operation, "Ids", "Offsets", "Saved", "Seed")
        self._options = [
            name for name in self._names if name not in (*self.features, *self._constants)
        ]
        self._in_order = operator.attrgetter(*order, "name")  # One more, so that it gives a tuple.
        self._graphs_at, self._features_at, self._seeds_at = (
            [order.index(name) for name in names]
            for names in (self.graphs, self.features, self.seeds)
        )
        self._may_be_plain = self._graphs_at == [0] and not (self._constants or self.sizes)
        self._traced = define_operator(operation.name, self._schema(), self._run_traced, self._fake)
        self._eager: Callable[..., Any] = lambda call, *_: self._run(call)
        self._recorded = self._eager
        if operation.differentiable:
            torch.library.register_autograd(
                self._traced, self._backward_traced, setup_context=self._save_traced
            )
            methods = {
                "forward": staticmethod(self._forward),
                "backward": staticmethod(self._backward_eager),
            }
            function: Any = type(operation.__name__, (torch.autograd.Function,), methods)
            self._eager = function.apply
            # Without the wrapper that looks for torch.func, which takes as long as a small kernel.
            self._recorded = super(torch.autograd.Function, function).apply  # type: ignore[misc]

    def __call__(self, call: Operation) -> tuple[Any, ...]:
        """Give every result. One that the call leaves out is None, or empty."""
        if not is_tracing():
            features = [getattr(call, name) for name in self.features]
            if is_transformed():
                return tuple(self._eager(call, *features))  # It says what is not supported.
            for x in features:
                if x is not None and x.requires_grad and torch.is_grad_enabled():
                    return tuple(self._recorded(call, *features))
            return self._run(call)
        values = [
            getattr(call, name).key if name in self.graphs else getattr(call, name)
            for name in self._names
        ]
        sizes = [getattr(getattr(call, self.graphs[0]), size) for size in self._graph_sizes]
        made = self._traced(*values, *sizes)
        return tuple(made) if len(self.operation.result_names) > 1 else (made,)

    def run_if_plain(self, call: Operation) -> Any:
        """A user's call that needs no conversion, gradient or trace goes straight to the kernel."""
        if not self._may_be_plain or is_tracing() or is_transformed():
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
        if not is_tracing() and not grad.data_ptr():  # Autograd's zeros may have no memory.
            grad = torch.zeros(grad.shape, dtype=grad.dtype, device=grad.device)
        values = dict(zip(ctx.names, ctx.saved_tensors, strict=True))
        results = {name: values.pop(name) for name in self.operation.result_names if name in values}
        for name, shape in ctx.shapes.items():
            values[name] = None if shape is None else grad.new_empty(shape[1:]).expand(shape)
        call = self.operation(**values, **ctx.options)
        if torch.is_grad_enabled() or not (fused := call.backward(grad, results, ctx.wanted)):
            grads = call.gradients(self._framework, grad, results, ctx.wanted)
        else:
            grads = dict(zip(fused.result_names, OPERATORS[fused.name](fused), strict=True))
        return {name: grads[name] for name in ctx.wanted}

    def _backward_eager(self, ctx: Any, grad: Tensor | None, *_: Any) -> tuple[Tensor | None, ...]:
        return None, *map(self._gradients(ctx, grad).get, self.features)

    # An operator takes the arguments in order, with a key for the graph, and then its sizes.

    def _schema(self) -> str:
        parameters = []
        for name, annotation in annotations_of(self.operation).items():
            kind, optional, _ = annotation.partition(" | None")
            parameters.append(f"{_SCHEMA_TYPES.get(kind, 'str')}{'?' if optional else ''} {name}")
        parameters += [f"SymInt {size}" for size in self._graph_sizes]
        results = ["Tensor"] * len(self.operation.result_names)
        return f"({', '.join(parameters)}) -> ({', '.join(results)})"

    def _call_of(self, args: Sequence[Any]) -> Operation:
        values = dict(zip(self._names, args, strict=False))
        sizes = dict(zip(self._graph_sizes, args[len(self._names) :], strict=True))
        return self.operation(
            **values | {name: OperatorEdges(values[name], **sizes) for name in self.graphs}
        )

    def _fixed_results(self, call: Operation, make: Callable[[Tensor, str], Tensor | None]) -> Any:
        """An operator always gives as many, so an empty tensor stands for one that is left out."""
        like = next(x for name in self.features if (x := getattr(call, name)) is not None)
        made = (make(like, name) for name in call.result_names)
        results = tuple(like.new_empty(0, dtype=torch.int64) if x is None else x for x in made)
        return results if len(results) > 1 else results[0]

    def _run_traced(self, *args: Any) -> Any:
        call = self._call_of(args)
        made = dict(zip(call.result_names, self._run(call), strict=False))
        return self._fixed_results(call, lambda _, name: made.get(name))

    def _fake(self, *args: Any) -> Any:
        call = self._call_of(args)
        results = call.results()
        return self._fixed_results(
            call, lambda like, name: _empty(like, results[name]) if name in results else None
        )

    def _save_traced(self, ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        needs_grad = [ctx.needs_input_grad[self._names.index(name)] for name in self.features]
        self._save(
            ctx,
            self._call_of(inputs),
            output if isinstance(output, tuple) else (output,),
            needs_grad,
        )

    def _backward_traced(self, ctx: Any, grad: Tensor | None, *_: Any) -> tuple[Tensor | None, ...]:
        return tuple(map(self._gradients(ctx, grad).get, (*self._names, *self._graph_sizes)))


#: By the operation's name.
OPERATORS: dict[str, Operator] = {}


def _empty(like: Tensor, result: Result) -> Tensor:
    dtypes = {
        "features": like.dtype,
        "accumulator": torch.promote_types(like.dtype, torch.float32),
        "ids": torch.int64,
    }
    return like.new_empty(result.shape, dtype=dtypes[result.dtype])
