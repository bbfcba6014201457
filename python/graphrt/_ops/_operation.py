"""How an operation is described, and what a framework must offer to carry one out."""

from __future__ import annotations

import dataclasses
import functools
import inspect
from collections.abc import Callable, Collection, Mapping
from typing import (
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    Protocol,
    Self,
    TypeAlias,
    TypeVar,
    cast,
    dataclass_transform,
)

from graphrt import _ffi
from graphrt._array.types import Array
from graphrt._ffi.registry import get_func
from graphrt._graph import Graph
from graphrt._graph.hetero import HeteroGraph

Target: TypeAlias = Literal["src", "dst", "edge"]

# The bindings go by these names in an operation's annotations, and by `Edges` and `Ids`. Any other
# argument is an option: a bool, an int, a float or a string.
Features: TypeAlias = Array  #: An array that has a gradient.
Offsets: TypeAlias = Array  #: Ids that rise from 0.
Saved: TypeAlias = Array  #: A further result of a forward pass, handed to its backward pass.
Size: TypeAlias = Any  #: A number of rows.
Seed: TypeAlias = Any  #: 64 random bits.

ARRAY_KINDS = ("Features", "Ids", "Offsets", "Saved", "Seed")

#: Arrays by name: an operation's results, or the gradients of its arguments.
Arrays: TypeAlias = dict[str, Array]


class Edges(Protocol):
    """What a description may ask of a graph, in whatever form it was given."""

    @property
    def num_src(self) -> int: ...
    @property
    def num_dst(self) -> int: ...
    @property
    def num_edges(self) -> int: ...
    def reverse(self) -> Edges: ...


class GraphPart:
    """Stands for a Graph in graphrt.torch: one rank's part of it."""

    nodes: Array
    _torch_edges: Any


class HasGraph(Protocol):
    """A Block or a Batch, which stands for its graph."""

    @property
    def graph(self) -> Graph: ...


AnyGraph: TypeAlias = Graph | HeteroGraph | Edges | GraphPart | HasGraph


def unwrapped(g: Any) -> Any:
    """The graph of a Block or a Batch. Anything else stays as it is."""
    return getattr(g, "graph", g) if isinstance(g, tuple) else g


class Result(NamedTuple):
    """A result's shape. Its dtype is the features', the one that they accumulate in, or of ids."""

    shape: tuple[int, ...]
    dtype: Literal["features", "accumulator", "ids"] = "features"


class Framework(Protocol):
    """What gradients are written with, apart from the arrays' own operators and methods."""

    #: torch or jax.numpy, for the functions that both have.
    xp: Any

    def __getattr__(self, name: str) -> Callable[..., Any]:
        """Any of graphrt's differentiable functions."""

    def apply(self, call: Operation) -> Any:
        """Carry out an operation, as its public function would."""

    def run(self, call: Operation) -> Arrays:
        """Give every result of a call whose arguments are converted."""

    def ones(self, count: int, dtype: Any, beside: Array) -> Array: ...

    def fill_padding(self, g: Edges, rows: Array, value: float) -> Array:
        """Replace the rows of those edges that are only padding, if `g` can have any."""

    def cast(self, x: Array, dtype: Any) -> Array: ...

    def stop_gradient(self, x: Array) -> Array: ...

    def put_along_rows(self, values: Array, arg: Array, rows: int) -> Array:
        """Zeros, with ``out[arg[i, j], j] = values[i, j]`` wherever `arg` is not -1."""

    def vjp(self, function: Callable[[Arrays], Any], inputs: Arrays, grad: Any) -> Arrays:
        """The gradients of a function's inputs, given that of its result: an array, or a dict."""

    def vmap(self, function: Callable[[Arrays], Array], inputs: Arrays) -> Array:
        """Map over the first axis of each input. The result has it second."""


@dataclass_transform()
class Operation:
    """A subclass describes an operation, and an instance is one call of it.

    The annotated attributes are the arguments, and make the signature of its function in each
    framework. Its docstring becomes that function's.
    """

    #: The function's name, for messages and for export.
    name: ClassVar[str]
    #: The packed function that computes it, whose arguments are taken from here by name.
    kernel: ClassVar[str]
    #: What that returns, in order. Only the first has a derivative.
    result_names: ClassVar[tuple[str, ...]] = ("out",)
    #: The sizes of `g` that it reads. Fewer spare torch.compile a compilation when others change.
    graph_sizes: ClassVar[tuple[str, ...]] = ("num_src", "num_dst", "num_edges")
    #: False for a backward kernel that has no derivative of its own.
    differentiable: ClassVar[bool] = True

    def __init_subclass__(cls) -> None:
        _described.append(cls)

    def replace(self, **changes: Any) -> Self:
        """The same call, with some other arguments."""
        return type(self)(**vars(self) | changes)

    def expanded(self, f: Framework) -> Any:
        """The result of a user's call that other operations carry out, or else None."""
        return None

    def rows(self) -> Mapping[str, Target | int | None]:
        """What each array has a row for, or how many rows; None for any number."""
        return {}

    def per_edge(self) -> Collection[str]:
        """The arguments and the results that have a row for each edge."""
        return [name for name, on in self.rows().items() if on == "edge"]

    def grouped_by(self) -> tuple[Target, ...]:
        """The ends by which the kernel needs the edges grouped."""
        return ("dst",)

    def results(self) -> dict[str, Result]:
        """Those that this call gives."""
        raise NotImplementedError

    def num_returned(self) -> int:
        """How many of them the caller gets."""
        return 1

    def is_random(self) -> bool:
        """Whether the result depends on the Seed."""
        return False

    def checked_seed(self) -> int:
        """A Seed that is not an array, as an int64. ValueError if there must be one and is none."""
        raise NotImplementedError

    def options_for_gradient(self) -> dict[str, Any]:
        """Arguments to change where a gradient will follow, so that it has the results it needs."""
        return {}

    def saved(self, wanted: Collection[str]) -> tuple[str, ...]:
        """The features and results that the `wanted` gradients read. The rest keep only a shape."""
        return arguments_of(type(self), "Features")

    def gradients(self, f: Framework, grad: Array, out: Arrays, wanted: Collection[str]) -> Arrays:
        """Those of the `wanted` arguments at least, from other operations. `out` is as saved."""
        raise NotImplementedError

    def backward(self, grad: Array, out: Arrays, wanted: Collection[str]) -> Operation | None:
        """One kernel that gives the same as its results, for when no higher derivative follows."""
        return None

    def is_linear_in(self, name: str) -> bool:
        """Whether it is, while the other arguments stay as they are."""
        return False

    def tangent(self, f: Framework, tangents: Arrays, out: Arrays, zeros: Array) -> Array:
        """That of the first result, given those of some arguments. `zeros` is like that result."""
        if all(map(self.is_linear_in, tangents)):
            calls = [self.replace(**{name: tangent}) for name, tangent in tangents.items()]
            first, *others = (f.run(call)[self.result_names[0]] for call in calls)
            return sum(others, first)

        def gradients(given: Arrays) -> Arrays:
            found = self.gradients(f, given["grad"], out, tangents)
            return {name: found[name] for name in tangents}

        # The gradients are linear in `grad`, and their transpose takes tangents forward.
        return f.vjp(gradients, {"grad": zeros}, tangents)["grad"]

    def widened(self, f: Framework, mapped: Collection[str], size: int) -> Arrays | None:
        """Do `size` calls as one, or give None if that takes a loop.

        The `mapped` features have a further first axis. Each result has it second.
        """
        return None


_described: list[type[Operation]] = []
_F = TypeVar("_F", bound=Callable[..., Any])


def _cached(function: _F) -> _F:
    """Mypy does not see that these classes are hashable, and so refuses functools.cache's type."""
    return cast(_F, functools.cache(function))


@_cached
def as_dataclass(operation: type[Operation]) -> type[Operation]:
    """Only a framework needs the constructor, so `import graphrt` does not wait for it."""
    dataclasses.dataclass(operation, repr=False, eq=False)
    operation.__init__.__qualname__ = getattr(operation, "name", "")  # For messages.
    return operation


def operations() -> list[type[Operation]]:
    """All that a packed function computes."""
    return [cls for cls in map(as_dataclass, _described) if "kernel" in vars(cls)]


@_cached
def annotations_of(operation: type[Operation]) -> dict[str, str]:
    """Of each argument, in order."""
    fields = dataclasses.fields(as_dataclass(operation))  # type: ignore[arg-type]
    return {field.name: str(field.type) for field in fields}


@_cached
def arguments_of(operation: type[Operation], *kinds: str) -> tuple[str, ...]:
    """The names of those of some kinds, whether or not they may be None."""
    annotations = annotations_of(operation).items()
    return tuple(name for name, kind in annotations if kind.removesuffix(" | None") in kinds)


@_cached
def kernel_arguments(operation: type[Operation]) -> list[str]:
    """The names, in the order of the packed function."""
    return _ffi.argument_names(get_func(operation.kernel))


def public_functions(
    names: Collection[str], module: str, apply: Callable[..., Any], *, counts_nodes: bool = False
) -> dict[str, Callable[..., Any]]:
    """Make a framework's function for each of some operations.

    With `counts_nodes`, one that takes a graph also takes `num_nodes`, and passes it to `apply`.
    """

    def function_of(operation: type[Operation]) -> Callable[..., Any]:
        parameters = list(inspect.signature(operation).parameters.values())
        place = sum(p.kind == p.POSITIONAL_OR_KEYWORD for p in parameters)

        def plain(*args: Any, **kwargs: Any) -> Any:
            return apply(operation(*args, **kwargs))

        def counting(*args: Any, num_nodes: Any = None, **kwargs: Any) -> Any:
            if len(args) == place + 1 and num_nodes is None:
                args, num_nodes = args[:place], args[place]
            return apply(operation(*args, **kwargs), num_nodes)

        function: Callable[..., Any] = plain
        if counts_nodes and arguments_of(operation, "Edges"):
            function, kind = counting, inspect.Parameter.POSITIONAL_OR_KEYWORD
            annotation = "int | tuple[int, int] | None"
            parameters.insert(
                place, inspect.Parameter("num_nodes", kind, default=None, annotation=annotation)
            )

        # A code object of its own, since torch.compile counts compilations for each.
        function.__code__ = function.__code__.replace(
            co_name=operation.name, co_qualname=operation.name
        )
        function.__name__ = function.__qualname__ = operation.name
        function.__module__, function.__doc__ = module, operation.__doc__
        vars(function)["__signature__"] = inspect.Signature(parameters, return_annotation="Array")
        return function

    return {cls.name: function_of(cls) for cls in operations() if cls.name in names}
