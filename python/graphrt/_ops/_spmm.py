"""spmm: a message along each edge, reduced at its destination."""

from __future__ import annotations

import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY
from typing import Any, ClassVar, Literal, overload

from graphrt import _ffi
from graphrt._array.ids import concat
from graphrt._array.ndarray import NDArray
from graphrt._array.types import Array, ArrayT, Reducer, is_instance
from graphrt._graph.hetero import HeteroGraph
from graphrt._ops._operation import (
    AnyGraph,
    Arrays,
    Edges,
    Features,
    Framework,
    HasGraph,
    Operation,
    Result,
    Saved,
    Target,
    unwrapped,
)
from graphrt._ops._relations import over_relations
from graphrt._ops._rows import (
    Columnwise,
    Reduction,
    copy_to_edges,
    divide_rows,
    is_linear,
    message_gradients,
    row_shape,
    shaped_like,
    unbroadcast,
)

_spmm = _ffi.native("graph.spmm")
_spmm_several = _ffi.native("graph.spmm_several")

_NO_RELATIONS = "spmm: across needs a HeteroGraph"


def _joined(reducers: Sequence[object], has_more_results: bool) -> str:
    if has_more_results:
        raise ValueError("spmm: several reducers take neither out nor return_arg")
    return ",".join(str(name).replace(",", ";") for name in reducers)


@overload
def spmm(
    g: HeteroGraph | HasGraph,
    x: Mapping[str, ArrayT] | None = None,
    w: Mapping[Any, ArrayT] | None = None,
    *,
    op: Literal["add", "sub", "mul", "div"] = "mul",
    reduce: Reducer | Sequence[Reducer] = "sum",
    out: None = None,
    return_arg: Literal[False] = False,
    across: Literal["sum", "mean", "max", "min", "stack"] = "sum",
) -> dict[str, ArrayT]: ...
@overload
def spmm(
    g: AnyGraph | NDArray,
    x: ArrayT,
    w: Array | None = None,
    *,
    op: Literal["add", "sub", "mul", "div"] = "mul",
    reduce: Reducer | Sequence[Reducer] = "sum",
    out: None = None,
    return_arg: Literal[False] = False,
    across: Literal["sum", "mean", "max", "min", "stack"] = "sum",
) -> ArrayT: ...
@overload
def spmm(
    g: AnyGraph | NDArray,
    x: None = None,
    *,
    w: ArrayT,
    op: Literal["add", "sub", "mul", "div"] = "mul",
    reduce: Reducer | Sequence[Reducer] = "sum",
    out: None = None,
    return_arg: Literal[False] = False,
    across: Literal["sum", "mean", "max", "min", "stack"] = "sum",
) -> ArrayT: ...
@overload
def spmm(
    g: AnyGraph | NDArray,
    x: ArrayT,
    w: Array | None = None,
    *,
    op: Literal["add", "sub", "mul", "div"] = "mul",
    reduce: Reducer | Sequence[Reducer] = "sum",
    out: None = None,
    return_arg: Literal[True],
    across: Literal["sum", "mean", "max", "min", "stack"] = "sum",
) -> tuple[ArrayT, Array]: ...
@overload
def spmm(
    g: AnyGraph | NDArray,
    x: Array | None = None,
    w: Array | None = None,
    *,
    op: Literal["add", "sub", "mul", "div"] = "mul",
    reduce: Reducer = "sum",
    out: ArrayT,
    return_arg: Literal[False] = False,
    across: Literal["sum", "mean", "max", "min", "stack"] = "sum",
) -> ArrayT: ...
@overload
def spmm(
    g: AnyGraph | NDArray,
    x: Array | None = None,
    w: Array | None = None,
    *,
    op: Literal["add", "sub", "mul", "div"] = "mul",
    reduce: Reducer | Sequence[Reducer] = "sum",
    out: Array | None = None,
    return_arg: bool = False,
    across: Literal["sum", "mean", "max", "min", "stack"] = "sum",
) -> Any: ...
def spmm(
    g: AnyGraph | NDArray,
    x: Array | None = None,
    w: Array | None = None,
    *,
    op: Literal["add", "sub", "mul", "div"] = "mul",
    reduce: Reducer | Sequence[Reducer] = "sum",
    out: Array | None = None,
    return_arg: bool = False,
    across: Literal["sum", "mean", "max", "min", "stack"] = "sum",
) -> Array:
    """Reduce ``op(x[source], w[edge])`` over each node's incoming edges.

    Parameters
    ----------
    g
        A Graph, or the result of `Graph.prepare`. With a HeteroGraph, `x` and the result are dicts
        by node type, and `w` by relation. A relation whose sources are not in `x` is left out.
    x, w
        A row per source, and a row per edge. With only one of them, it is the message.
    reduce
        With a list, each node has the result of each reducer, on a new second axis. The CPU gathers
        the sources' rows once for all.
    out
        Receives the result, and is returned. It must not overlap `x` or `w`.
    return_arg
        Under "max" and "min", return ``(out, edge ids)``. A tie goes to the lowest source, then
        the lowest edge id.
    across
        How the relations into a node type combine. "mean", "max" and "min" leave out a relation
        that has no edge into the node. "stack" keeps them apart, on a new second axis.

    Examples
    --------
    >>> g = grt.Graph([0, 1, 2], [2, 2, 0])
    >>> grt.spmm(g, np.array([1.0, 2.0, 4.0]), np.array([10.0, 1.0, 0.5]))
    array([ 2.,  0., 12.])
    >>> grt.spmm(g, np.array([1.0, 2.0, 4.0]), reduce=["mean", "max"])[2]
    array([1.5, 2. ])
    >>> hg = grt.HeteroGraph({("user", "rates", "film"): ([0, 1], [0, 0])})
    >>> grt.spmm(hg, {"user": np.array([1.0, 2.0])})
    {'film': array([3.])}
    """
    graph = unwrapped(g)
    if isinstance(graph, HeteroGraph):
        options = {"op": op, "reduce": reduce, "out": out, "return_arg": return_arg}
        return over_relations(spmm, concat, graph, x, w, across, **options)
    if across != "sum":
        raise ValueError(_NO_RELATIONS)
    if isinstance(reduce, list | tuple):
        return _spmm_several(
            (graph, x, w, op, _joined(reduce, return_arg or out is not None), False)
        )
    result = _spmm((graph, x, w, op, reduce, out, return_arg))
    if out is not None and is_instance(out, "torch", "Tensor"):
        sys.modules["torch"].autograd.graph.increment_version(out)  # In case autograd has saved it.
    if return_arg:
        return (result[0] if out is None else out), result[1]
    return result if out is None else out


def _products(f: Framework, g: Edges, x: Array, grad: Array, w: Array) -> Array:
    """``x[source] * grad[destination]``, summed over the last axis if `w` repeats along it."""
    if grad.ndim > 1 and (w.ndim == 1 or w.shape[-1] == 1):
        return f.sddmm(g, x, grad)[..., None]
    return f.sddmm(g, x, grad, op="mul")


class Spmm(Reduction):
    """Reduce ``op(x[source], w[edge])`` over each node's incoming edges. See `graphrt.spmm`.

    Under "max" and "min", the gradient goes to the one edge that `return_arg` names.
    """

    name, kernel, graph_sizes = "spmm", "graph.spmm", ("num_dst",)
    out: ClassVar[None] = None  # A framework allocates its own results.

    g: Edges
    x: Features | None = None
    w: Features | None = None
    _: KW_ONLY
    op: Literal["add", "sub", "mul", "div"] = "mul"
    reduce: Reducer | Sequence[Reducer] = "sum"
    return_arg: bool = False
    across: Literal["sum", "mean", "max", "min", "stack"] = "sum"

    def expanded(self, f: Framework) -> Any:
        if isinstance(g := unwrapped(self.g), HeteroGraph):
            options = {"op": self.op, "reduce": self.reduce, "return_arg": self.return_arg}
            return over_relations(
                f.spmm, f.xp.concatenate, g, self.x, self.w, self.across, **options
            )
        if self.across != "sum":
            raise ValueError(_NO_RELATIONS)
        if not isinstance(self.reduce, (list, tuple)):
            return None
        return f.apply(
            SpmmSeveral(g, self.x, self.w, self.op, _joined(self.reduce, self.return_arg))
        )

    def rows(self) -> Mapping[str, Target | int | None]:
        return {"x": "src", "w": "edge"}

    def results(self) -> dict[str, Result]:
        return self.reduced((self.g.num_dst, *row_shape(self.x, self.w)))

    def _is_product(self) -> bool:
        """Whether it is a sparse matrix times `x`."""
        return (
            self.x is not None and (self.w is None or self.op == "mul") and not self.picks_a_row()
        )

    def is_linear_in(self, name: str) -> bool:
        alone = self.x is None or self.w is None
        return not self.picks_a_row() and (alone or is_linear(self.op, name, "x"))

    def _in_degrees(self, f: Framework, grad: Array) -> Array:
        given: Array = self.w if self.x is None else self.x
        ones = f.ones(given.shape[0], f.xp.promote_types(grad.dtype, f.xp.float32), grad)
        return f.spmm(self.g, w=ones) if self.x is None else f.spmm(self.g, ones)

    def saved(self, wanted: Collection[str]) -> tuple[str, ...]:
        return ("w",) if "w" not in wanted and self._is_product() else ("x", "w", "arg")

    def gradients(self, f: Framework, grad: Array, out: Arrays, wanted: Collection[str]) -> Arrays:
        g, x, w = self.g, self.x, self.w
        if self.reduce == "mean" and grad.dtype == f.xp.float16:
            # Divided by a large degree it may be too small for float16, where a sum of many is not.
            x, w, wide = (a if a is None else f.cast(a, f.xp.float32) for a in (x, w, grad))
            found = self.replace(x=x, w=w).gradients(f, wide, out, wanted)
            return {name: f.cast(one, grad.dtype) for name, one in found.items()}
        if self.reduce == "mean":
            grad = divide_rows(f, grad, self._in_degrees(f, grad))
        if self._is_product():
            grads = {"x": unbroadcast(f, f.spmm(g.reverse(), grad, w), x)} if "x" in wanted else {}
            if "w" in wanted:
                grads["w"] = unbroadcast(f, _products(f, g, x, grad, w), w)
            return grads
        if self.picks_a_row():
            grad = f.put_along_rows(grad, out["arg"], g.num_edges)
        else:
            grad = copy_to_edges(f, g, grad, "dst")
        op = "copy" if x is None or w is None else self.op
        return message_gradients(f, g, grad, op, {"x": (x, "src"), "w": (w, "edge")}, wanted)

    def backward(self, grad: Array, out: Arrays, wanted: Collection[str]) -> Operation:
        return SpmmBackward(
            self.g,
            grad,
            self.x,
            self.w,
            self.op,
            str(self.reduce),
            out.get("arg"),
            "x" in wanted,
            "w" in wanted,
        )


class SpmmBackward(Operation):
    name, kernel, result_names = "spmm_backward", "graph.spmm_backward", ("x", "w")
    graph_sizes, differentiable = (), False

    g: Edges
    grad: Features
    x: Features | None
    w: Features | None
    op: str
    reduce: str
    arg: Saved | None
    want_x: bool
    want_w: bool

    def per_edge(self) -> Collection[str]:
        return ("w",)

    def grouped_by(self) -> tuple[Target, ...]:
        return ("src", "dst") if self.want_x else ("dst",)

    def results(self) -> dict[str, Result]:
        return shaped_like(x=self.x if self.want_x else None, w=self.w if self.want_w else None)


class SpmmSeveral(Columnwise):
    """The reducers' names are joined by commas. The arg has an entry for each that picks a row."""

    name, kernel, graph_sizes = "spmm_several", "graph.spmm_several", ("num_dst",)
    result_names = ("out", "arg")

    g: Edges
    x: Features | None
    w: Features | None
    op: str
    reduce: str
    return_arg: bool = False

    def rows(self) -> Mapping[str, Target | int | None]:
        return {"x": "src", "w": "edge"}

    def _each(self) -> list[Spmm]:
        one: Any = Spmm
        return [one(self.g, self.x, self.w, op=self.op, reduce=r) for r in self.reduce.split(",")]

    def _picks(self) -> int:
        return sum(name in ("max", "min") for name in self.reduce.split(","))

    def results(self) -> dict[str, Result]:
        nodes, row = self.g.num_dst, row_shape(self.x, self.w)
        arg = {"arg": Result((self._picks(), nodes, *row), "ids")} if self.return_arg else {}
        return {"out": Result((nodes, self.reduce.count(",") + 1, *row))} | arg

    def options_for_gradient(self) -> dict[str, Any]:
        return {"return_arg": True} if self._picks() else {}

    def widened(self, f: Framework, mapped: Collection[str], size: int) -> Arrays:
        wide = super().widened(f, mapped, size) or {}
        return {name: f.xp.swapaxes(x, 2, 1) for name, x in wide.items()}

    def saved(self, wanted: Collection[str]) -> tuple[str, ...]:
        return "x", "w", "arg"

    def gradients(self, f: Framework, grad: Array, out: Arrays, wanted: Collection[str]) -> Arrays:
        parts, args = [], iter(out["arg"] if self._picks() else ())
        for k, one in enumerate(self._each()):
            own = {"arg": next(args)} if one.picks_a_row() else {}
            parts.append(one.gradients(f, grad[:, k], own, wanted))
        return {name: sum(part[name] for part in parts) for name in wanted}

    def backward(self, grad: Array, out: Arrays, wanted: Collection[str]) -> Operation:
        arg = out["arg"] if self._picks() else None
        given = self.g, grad, self.x, self.w, self.op, self.reduce, arg
        return SpmmSeveralBackward(*given, "x" in wanted, "w" in wanted)


class SpmmSeveralBackward(SpmmBackward):
    name, kernel = "spmm_several_backward", "graph.spmm_several_backward"
