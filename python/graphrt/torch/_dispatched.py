"""From a description to an operator of PyTorch's dispatcher, for tracers and transformations.

An operator takes the arguments in order, with a key for the graph, and then the graph's sizes.
Exported programs name them, so their schemas stay as they are.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.utils._pytree import tree_map

from graphrt._ops._operation import (
    ARRAY_KINDS,
    Framework,
    Operation,
    Result,
    annotations_of,
    arguments_of,
)
from graphrt.torch._edges import OperatorEdges
from graphrt.torch._library import define_operator, is_transformed

# By annotation. Anything else is a string.
_SCHEMA_TYPES = dict.fromkeys(("Edges", *ARRAY_KINDS), "Tensor") | {
    "Size": "SymInt",
    "bool": "bool",
    "int": "int",
    "float": "float",
}


class Dispatched:
    """Defines ``torch.ops.graphrt.NAME``, with its shapes, its derivatives and its rule for vmap.

    `run` calls the kernel. `save` and `gradients` are the two halves of reverse mode.
    """

    def __init__(
        self,
        operation: type[Operation],
        framework: Framework,
        run: Callable[[Operation], Sequence[Any]],
        save: Callable[[Any, Operation, Sequence[Any], Sequence[bool]], None],
        gradients: Callable[[Any, Tensor | None], dict[str, Tensor]],
    ) -> None:
        self._operation, self._framework = operation, framework
        self._run_kernel, self._save, self._gradients = run, save, gradients
        self._names = tuple(annotations_of(operation))
        self._graphs = arguments_of(operation, "Edges")
        self._features = arguments_of(operation, "Features")
        self._sizes = Operation.graph_sizes if self._graphs else ()
        self._op = define_operator(operation.name, self._schema(), self._run, self._fake)
        if not operation.differentiable:
            torch.library.register_vmap(self._op, self._vmap)
            return
        methods = {
            "forward": self._below_autograd,
            "setup_context": self._setup_context,
            "backward": self._backward,
            "jvp": self._jvp,
            "vmap": self._vmap,
        }
        self._function: Any = type(
            operation.__name__,
            (torch.autograd.Function,),
            {name: staticmethod(method) for name, method in methods.items()},
        )
        # PyTorch's own registration has neither forward mode nor torch.func.
        name = f"graphrt::{operation.name}"
        torch.library.impl(name, "Autograd", self._with_autograd)
        torch.library.impl(name, "FuncTorchDynamicLayerFrontMode", self._differentiably)

    def __call__(self, call: Operation) -> tuple[Any, ...]:
        """Give every result. One that the call leaves out is empty."""
        made = self._op(*self._arguments_of(call))
        return tuple(made) if len(call.result_names) > 1 else (made,)

    def _schema(self) -> str:
        parameters = []
        for name, annotation in annotations_of(self._operation).items():
            kind, optional, _ = annotation.partition(" | None")
            parameters.append(f"{_SCHEMA_TYPES.get(kind, 'str')}{'?' if optional else ''} {name}")
        parameters += [f"SymInt? {size}" for size in self._sizes]
        results = ["Tensor"] * len(self._operation.result_names)
        return f"({', '.join(parameters)}) -> ({', '.join(results)})"

    def _arguments_of(self, call: Operation) -> list[Any]:
        values = [
            getattr(call, name).key if name in self._graphs else getattr(call, name)
            for name in self._names
        ]
        # Under a transformation its derivatives are composed, and may read any size.
        known = self._sizes if is_transformed() else call.graph_sizes
        return values + [
            getattr(getattr(call, self._graphs[0]), size) if size in known else None
            for size in self._sizes
        ]

    def _call_of(self, args: Sequence[Any]) -> Operation:
        values = dict(zip(self._names, args, strict=False))
        given = zip(self._sizes, args[len(self._names) :], strict=True)
        sizes = {name: size for name, size in given if size is not None}
        return self._operation(
            **values | {name: OperatorEdges(values[name], **sizes) for name in self._graphs}
        )

    def _all_results(self, call: Operation, make: Callable[[Tensor, str], Tensor | None]) -> Any:
        """An operator always gives as many, so an empty tensor stands for one that is left out."""
        like = next(x for name in self._features if (x := getattr(call, name)) is not None)
        made = (make(like, name) for name in call.result_names)
        results = tuple(
            torch.empty(0, dtype=torch.int64, device=like.device) if x is None else x for x in made
        )
        return results if len(results) > 1 else results[0]

    def _run(self, *args: Any) -> Any:
        call = self._call_of(args)
        made = dict(zip(call.result_names, self._run_kernel(call), strict=False))
        return self._all_results(call, lambda _, name: made.get(name))

    def _fake(self, *args: Any) -> Any:
        call = self._call_of(args)
        results = call.results()
        return self._all_results(
            call, lambda like, name: _empty(like, results[name]) if name in results else None
        )

    def _below_autograd(self, *args: Any) -> Any:
        with torch._C._AutoDispatchBelowAutograd():
            return self._op(*args)

    def _with_autograd(self, *args: Any) -> Any:
        is_recorded = torch.is_grad_enabled() and any(
            isinstance(x, Tensor) and x.requires_grad for x in args
        )
        if is_recorded or is_transformed():
            return self._differentiably(*args)
        return self._below_autograd(*args)

    def _differentiably(self, *args: Any) -> Any:
        values = list(args)
        for name, value in self._call_of(args).options_for_gradient().items():
            values[self._names.index(name)] = value
        return self._function.apply(*values)

    def _setup_context(self, ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        results = output if isinstance(output, tuple) else (output,)
        needs_grad = [ctx.needs_input_grad[self._names.index(name)] for name in self._features]
        self._save(ctx, self._call_of(inputs), results, needs_grad)
        if is_transformed():
            ctx.set_materialize_grads(False)
            ctx.constants = [None if isinstance(x, Tensor) else x for x in inputs]
            ctx.save_for_forward(*[x if isinstance(x, Tensor) else None for x in inputs], *results)

    def _backward(self, ctx: Any, grad: Tensor | None, *_: Any) -> tuple[Tensor | None, ...]:
        return tuple(map(self._gradients(ctx, grad).get, (*self._names, *self._sizes)))

    def _jvp(self, ctx: Any, *given: Tensor | None) -> Any:
        # Forward mode is off here, which would hide these steps from an outer one.
        with forward_ad._set_fwd_grad_enabled(True):
            saved = [
                forward_ad.unpack_dual(x).primal if x is not None and x.is_floating_point() else x
                for x in ctx.saved_tensors
            ]
            inputs = zip(ctx.constants, saved, strict=False)
            call = self._call_of([constant if x is None else x for constant, x in inputs])
            out = dict(zip(call.result_names, saved[len(given) :], strict=True))
            tangents = {
                name: tangent
                for name, tangent in zip(self._names, given, strict=False)
                if name in self._features and tangent is not None
            }
            zeros = torch.zeros_like(out[call.result_names[0]])
            first = call.tangent(self._framework, tangents, out, zeros) if tangents else zeros
        return (first, *[None] * (len(out) - 1)) if len(out) > 1 else first

    def _vmap(self, info: Any, axes: Sequence[int | None], *args: Any) -> tuple[Any, Any]:
        moved = [x if a is None else x.movedim(a, 0) for x, a in zip(args, axes, strict=True)]
        mapped = [name for name, axis in zip(self._names, axes, strict=False) if axis is not None]
        call, several = self._call_of(moved), len(self._operation.result_names) > 1
        if set(mapped) <= set(self._features) and (
            wide := call.widened(self._framework, mapped, info.batch_size)
        ):
            found = tuple(1 if name in wide else None for name in call.result_names)
            return self._all_results(call, lambda _, name: wide.get(name)), found if several else 1
        if info.batch_size == 0:
            one = [
                x if a is None else x.new_empty(x.shape[1:])
                for x, a in zip(moved, axes, strict=True)
            ]
            none = tree_map(lambda x: x.new_empty(0, *x.shape), self._fake(*one))
            return none, (0,) * len(call.result_names) if several else 0
        each = [
            self._op(*(x if axis is None else x[i] for x, axis in zip(moved, axes, strict=True)))
            for i in range(info.batch_size)
        ]
        if several:
            return tuple(map(torch.stack, zip(*each, strict=True))), (0,) * len(call.result_names)
        return torch.stack(each), 0


def _empty(like: Tensor, result: Result) -> Tensor:
    dtypes = {
        "features": like.dtype,
        "accumulator": torch.promote_types(like.dtype, torch.float32),
        "ids": torch.int64,
    }
    return like.new_empty(result.shape, dtype=dtypes[result.dtype])
