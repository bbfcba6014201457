# Written by tools/stubs.py, which ./dev format runs.
from collections.abc import Mapping, Sequence
from typing import Any, Literal, SupportsIndex, overload

from torch import Tensor

from graphrt._array.types import Ids, Reducer
from graphrt._graph.hetero import HeteroGraph
from graphrt._ops._operation import AnyGraph, HasGraph, Target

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
    g: AnyGraph | Tensor,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    *,
    scale: float | None = None,
    bias: Tensor | None = None,
    dropout: float = 0.0,
    seed: int | Tensor | None = None,
    num_nodes: int | tuple[int, int] | None = None,
) -> Tensor: ...
def gat_attention(
    g: AnyGraph | Tensor,
    a_src: Tensor,
    a_dst: Tensor,
    values: Tensor,
    *,
    negative_slope: float = 0.2,
    bias: Tensor | None = None,
    dropout: float = 0.0,
    seed: int | Tensor | None = None,
    num_nodes: int | tuple[int, int] | None = None,
) -> Tensor: ...
def gatv2_attention(
    g: AnyGraph | Tensor,
    x_src: Tensor,
    x_dst: Tensor,
    attn: Tensor,
    *,
    negative_slope: float = 0.2,
    dropout: float = 0.0,
    seed: int | Tensor | None = None,
    num_nodes: int | tuple[int, int] | None = None,
) -> Tensor: ...
def propagate(
    g: AnyGraph | Tensor,
    x: Tensor,
    w: Tensor | None = None,
    *,
    scale: Tensor | None = None,
    self_weight: Tensor | None = None,
    bias: Tensor | None = None,
    activation: Literal["relu"] | None = None,
    num_nodes: int | tuple[int, int] | None = None,
) -> Tensor: ...
def sddmm(
    g: AnyGraph | Tensor,
    lhs: Tensor,
    rhs: Tensor | None = None,
    *,
    op: Literal["add", "sub", "mul", "div", "dot", "copy"] = "dot",
    lhs_on: Target = "src",
    rhs_on: Target = "dst",
    num_nodes: int | tuple[int, int] | None = None,
) -> Tensor: ...
def gather(x: Tensor, index: Ids, *, fill: float | None = None) -> Tensor: ...
@overload
def scatter(
    x: Tensor,
    index: Ids,
    size: SupportsIndex,
    reduce: Reducer = "sum",
    *,
    return_arg: Literal[False] = False,
) -> Tensor: ...
@overload
def scatter(
    x: Tensor,
    index: Ids,
    size: SupportsIndex,
    reduce: Reducer = "sum",
    *,
    return_arg: Literal[True],
) -> tuple[Tensor, Tensor]: ...
@overload
def scatter(
    x: Tensor, index: Ids, size: SupportsIndex, reduce: Reducer = "sum", *, return_arg: bool
) -> Any: ...
@overload
def segment_reduce(
    x: Tensor, offsets: Ids, reduce: Reducer = "sum", *, return_arg: Literal[False] = False
) -> Tensor: ...
@overload
def segment_reduce(
    x: Tensor, offsets: Ids, reduce: Reducer = "sum", *, return_arg: Literal[True]
) -> tuple[Tensor, Tensor]: ...
@overload
def segment_reduce(
    x: Tensor, offsets: Ids, reduce: Reducer = "sum", *, return_arg: bool
) -> Any: ...
def edge_softmax(
    g: AnyGraph | Tensor,
    logits: Tensor,
    *,
    by: Literal["dst", "src"] = "dst",
    num_nodes: int | tuple[int, int] | None = None,
) -> Tensor: ...
def segment_softmax(x: Tensor, offsets: Ids) -> Tensor: ...
@overload
def spmm(
    g: HeteroGraph | HasGraph,
    x: Mapping[str, Tensor] | None = None,
    w: Mapping[Any, Tensor] | None = None,
    *,
    op: Literal["add", "sub", "mul", "div"] = "mul",
    reduce: Reducer | Sequence[Reducer] = "sum",
    return_arg: Literal[False] = False,
    across: Literal["sum", "mean", "max", "min", "stack"] = "sum",
    num_nodes: int | tuple[int, int] | None = None,
) -> dict[str, Tensor]: ...
@overload
def spmm(
    g: AnyGraph | Tensor,
    x: Tensor,
    w: Tensor | None = None,
    *,
    op: Literal["add", "sub", "mul", "div"] = "mul",
    reduce: Reducer | Sequence[Reducer] = "sum",
    return_arg: Literal[False] = False,
    across: Literal["sum", "mean", "max", "min", "stack"] = "sum",
    num_nodes: int | tuple[int, int] | None = None,
) -> Tensor: ...
@overload
def spmm(
    g: AnyGraph | Tensor,
    x: None = None,
    *,
    w: Tensor,
    op: Literal["add", "sub", "mul", "div"] = "mul",
    reduce: Reducer | Sequence[Reducer] = "sum",
    return_arg: Literal[False] = False,
    across: Literal["sum", "mean", "max", "min", "stack"] = "sum",
    num_nodes: int | tuple[int, int] | None = None,
) -> Tensor: ...
@overload
def spmm(
    g: AnyGraph | Tensor,
    x: Tensor,
    w: Tensor | None = None,
    *,
    op: Literal["add", "sub", "mul", "div"] = "mul",
    reduce: Reducer | Sequence[Reducer] = "sum",
    return_arg: Literal[True],
    across: Literal["sum", "mean", "max", "min", "stack"] = "sum",
    num_nodes: int | tuple[int, int] | None = None,
) -> tuple[Tensor, Tensor]: ...
@overload
def spmm(
    g: AnyGraph | Tensor,
    x: Tensor | None = None,
    w: Tensor | None = None,
    *,
    op: Literal["add", "sub", "mul", "div"] = "mul",
    reduce: Reducer | Sequence[Reducer] = "sum",
    return_arg: bool = False,
    across: Literal["sum", "mean", "max", "min", "stack"] = "sum",
    num_nodes: int | tuple[int, int] | None = None,
) -> Any: ...
