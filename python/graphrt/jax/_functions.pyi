# Written by tools/stubs.py, which ./dev format runs.
from collections.abc import Mapping, Sequence
from typing import Any, Literal, SupportsIndex, overload

from jax import Array
from jax.typing import ArrayLike

from graphrt._array.types import Ids, Reducer
from graphrt._graph.hetero import HeteroGraph
from graphrt._ops._operation import AnyGraph, HasGraph, Target
from graphrt.jax._edges import Edges

__all__ = [
    "dot_attention",
    "edge_softmax",
    "gat_attention",
    "gather",
    "gatv2_attention",
    "propagate",
    "scatter",
    "sddmm",
    "segment_reduce",
    "segment_softmax",
    "spmm",
]

def dot_attention(
    g: AnyGraph | Edges,
    q: ArrayLike,
    k: ArrayLike,
    v: ArrayLike,
    *,
    scale: float | None = None,
    bias: ArrayLike | None = None,
    dropout: float = 0.0,
    seed: ArrayLike | None = None,
) -> Array: ...
def gat_attention(
    g: AnyGraph | Edges,
    a_src: ArrayLike,
    a_dst: ArrayLike,
    values: ArrayLike,
    *,
    negative_slope: float = 0.2,
    bias: ArrayLike | None = None,
    dropout: float = 0.0,
    seed: ArrayLike | None = None,
) -> Array: ...
def gatv2_attention(
    g: AnyGraph | Edges,
    x_src: ArrayLike,
    x_dst: ArrayLike,
    attn: ArrayLike,
    *,
    negative_slope: float = 0.2,
    dropout: float = 0.0,
    seed: ArrayLike | None = None,
) -> Array: ...
def propagate(
    g: AnyGraph | Edges,
    x: ArrayLike,
    w: ArrayLike | None = None,
    *,
    scale: ArrayLike | None = None,
    self_weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    activation: Literal["relu"] | None = None,
) -> Array: ...
def sddmm(
    g: AnyGraph | Edges,
    lhs: ArrayLike,
    rhs: ArrayLike | None = None,
    *,
    op: Literal["add", "sub", "mul", "div", "dot", "copy"] = "dot",
    lhs_on: Target = "src",
    rhs_on: Target = "dst",
) -> Array: ...
def gather(x: ArrayLike, index: Ids, *, fill: float | None = None) -> Array: ...
@overload
def scatter(
    x: ArrayLike,
    index: Ids,
    size: SupportsIndex,
    reduce: Reducer = "sum",
    *,
    return_arg: Literal[False] = False,
) -> Array: ...
@overload
def scatter(
    x: ArrayLike,
    index: Ids,
    size: SupportsIndex,
    reduce: Reducer = "sum",
    *,
    return_arg: Literal[True],
) -> tuple[Array, Array]: ...
@overload
def scatter(
    x: ArrayLike, index: Ids, size: SupportsIndex, reduce: Reducer = "sum", *, return_arg: bool
) -> Any: ...
@overload
def segment_reduce(
    x: ArrayLike, offsets: Ids, reduce: Reducer = "sum", *, return_arg: Literal[False] = False
) -> Array: ...
@overload
def segment_reduce(
    x: ArrayLike, offsets: Ids, reduce: Reducer = "sum", *, return_arg: Literal[True]
) -> tuple[Array, Array]: ...
@overload
def segment_reduce(
    x: ArrayLike, offsets: Ids, reduce: Reducer = "sum", *, return_arg: bool
) -> Any: ...
def edge_softmax(
    g: AnyGraph | Edges, logits: ArrayLike, *, by: Literal["dst", "src"] = "dst"
) -> Array: ...
def segment_softmax(x: ArrayLike, offsets: Ids) -> Array: ...
@overload
def spmm(
    g: HeteroGraph | HasGraph,
    x: Mapping[str, ArrayLike] | None = None,
    w: Mapping[Any, ArrayLike] | None = None,
    *,
    op: Literal["add", "sub", "mul", "div"] = "mul",
    reduce: Reducer | Sequence[Reducer] = "sum",
    return_arg: Literal[False] = False,
    across: Literal["sum", "mean", "max", "min", "stack"] = "sum",
) -> dict[str, Array]: ...
@overload
def spmm(
    g: AnyGraph | Edges,
    x: ArrayLike,
    w: ArrayLike | None = None,
    *,
    op: Literal["add", "sub", "mul", "div"] = "mul",
    reduce: Reducer | Sequence[Reducer] = "sum",
    return_arg: Literal[False] = False,
    across: Literal["sum", "mean", "max", "min", "stack"] = "sum",
) -> Array: ...
@overload
def spmm(
    g: AnyGraph | Edges,
    x: None = None,
    *,
    w: ArrayLike,
    op: Literal["add", "sub", "mul", "div"] = "mul",
    reduce: Reducer | Sequence[Reducer] = "sum",
    return_arg: Literal[False] = False,
    across: Literal["sum", "mean", "max", "min", "stack"] = "sum",
) -> Array: ...
@overload
def spmm(
    g: AnyGraph | Edges,
    x: ArrayLike,
    w: ArrayLike | None = None,
    *,
    op: Literal["add", "sub", "mul", "div"] = "mul",
    reduce: Reducer | Sequence[Reducer] = "sum",
    return_arg: Literal[True],
    across: Literal["sum", "mean", "max", "min", "stack"] = "sum",
) -> tuple[Array, Array]: ...
@overload
def spmm(
    g: AnyGraph | Edges,
    x: ArrayLike | None = None,
    w: ArrayLike | None = None,
    *,
    op: Literal["add", "sub", "mul", "div"] = "mul",
    reduce: Reducer | Sequence[Reducer] = "sum",
    return_arg: bool = False,
    across: Literal["sum", "mean", "max", "min", "stack"] = "sum",
) -> Any: ...
