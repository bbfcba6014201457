"""Fused attention. Without a `seed`, dropout takes one from PyTorch's generator."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import leaky_relu

from graphrt import _ffi
from graphrt._arguments import as_seed
from graphrt.torch._edges import AnyGraph, RemoteEdges, edges_of, graph_of
from graphrt.torch._message import sddmm, spmm
from graphrt.torch._operator import Gradients, Operator, fake_gradients, features, placed, present
from graphrt.torch._softmax import edge_softmax

_kernels = {score: _ffi.native(f"graph.{score}_attention") for score in ("gat", "gatv2", "dot")}
_ON_SOURCES = {"gat": (0, 2), "gatv2": (0,), "dot": (1, 2)}
_dropout_factors = _ffi.native("array.dropout_factors")


def gat_attention(
    g: AnyGraph,
    a_src: Tensor,
    a_dst: Tensor,
    values: Tensor,
    *,
    negative_slope: float = 0.2,
    bias: Tensor | None = None,
    dropout: float = 0.0,
    seed: int | None = None,
) -> Tensor:
    """Attend with the score ``leaky_relu(a_src[u] + a_dst[v] + bias[e])``.

    See `graphrt.gat_attention`.
    """
    arrays = features("gat_attention", a_src=a_src, a_dst=a_dst, values=values, bias=bias)
    return _attend("gat", g, arrays, negative_slope, dropout, seed)


def gatv2_attention(
    g: AnyGraph,
    x_src: Tensor,
    x_dst: Tensor,
    attn: Tensor,
    *,
    negative_slope: float = 0.2,
    dropout: float = 0.0,
    seed: int | None = None,
) -> Tensor:
    """Attend to `x_src` with the score ``attn . leaky_relu(x_src[u] + x_dst[v])``.

    See `graphrt.gatv2_attention`.
    """
    arrays = features("gatv2_attention", x_src=x_src, x_dst=x_dst, attn=attn, bias=None)
    return _attend("gatv2", g, arrays, negative_slope, dropout, seed)


def dot_attention(
    g: AnyGraph,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    *,
    scale: float | None = None,
    bias: Tensor | None = None,
    dropout: float = 0.0,
    seed: int | None = None,
) -> Tensor:
    """Attend to `v` with the score ``scale * q[destination] . k[source] + bias[edge]``.

    See `graphrt.dot_attention`.
    """
    return _attend(
        "dot", g, features("dot_attention", q=q, k=k, v=v, bias=bias), scale, dropout, seed
    )


def _attend(
    score: str,
    g: AnyGraph,
    arrays: list[Any],
    factor: float | None,
    dropout: float,
    seed: int | None,
) -> Tensor:
    who, draw = f"{score}_attention", None
    if seed is not None:
        # An int in range goes as it is, so that compiled code can leave its value open.
        number = seed if isinstance(seed, int) and -(2**63) <= seed < 2**63 else as_seed(who, seed)
        draw = torch.full((1,), number, dtype=torch.int64, device="cpu")
    elif dropout != 0:
        draw = torch.randint(2**62, (1,), device="cpu")
    edges = edges_of(who, g)
    if isinstance(edges, RemoteEdges) and all(array is not None for array in arrays[:3]):
        on_sources = _ON_SOURCES[score]
        for i, rows in zip(
            on_sources, edges.with_boundary(who, *(arrays[i] for i in on_sources)), strict=True
        ):
            arrays[i] = rows
    out: Tensor = _attention(*arrays, edges.key, draw, score, factor, dropout)[0]
    return out


def _run(
    mode: Any,
    a: Tensor,
    b: Tensor,
    c: Tensor,
    bias: Tensor,
    key: Tensor,
    seed: Any,
    score: str,
    factor: float,
    dropout: float,
) -> Any:
    arrays = (a, b, c) if score == "gatv2" else (a, b, c, bias)
    return _kernels[score](
        (graph_of(key), *arrays, factor, dropout, 0 if seed is None else int(seed), mode)
    )


def _composed(
    arrays: list[Any], key: Tensor, seed: Any, score: str, factor: Any, dropout: float
) -> Tensor:
    a, b, c, bias = arrays
    g = graph_of(key)
    if score == "dot":
        scores = sddmm(g, b, a) * (max(a.size(2), 1) ** -0.5 if factor is None else factor)
        scores = scores if bias is None else scores + bias
    else:
        sums = sddmm(g, a, b, op="add")
        scores = leaky_relu(sums if bias is None else sums + bias, factor)
        scores = (scores * c).sum(-1) if score == "gatv2" else scores
    weights = edge_softmax(g, scores)
    if dropout:
        weights = weights * _dropout_factors((weights.detach(), dropout, int(seed)))
    out: Tensor = spmm(g, a if score == "gatv2" else c, weights.unsqueeze(-1))
    return out


_ARGUMENTS = (
    "Tensor a, Tensor b, Tensor c, Tensor? bias, Tensor key, Tensor? seed, str score, float? "
    "factor, float dropout"
)


class _Attention:
    """The arrays are in the order of the function that `score` names."""

    schema = f"attention({_ARGUMENTS}) -> (Tensor, Tensor)"

    @staticmethod
    def run(*args: Any) -> Any:
        return tuple(_run(True, *args))

    @staticmethod
    def fake(a: Tensor, b: Tensor, c: Tensor, *rest: Any) -> Any:
        score = rest[-3]
        rows, values = (a if score == "dot" else b).size(0), a if score == "gatv2" else c
        wide = torch.promote_types(a.dtype, torch.float32)
        return a.new_empty((rows, *values.shape[1:])), a.new_empty((rows, 2, a.size(1)), dtype=wide)

    @staticmethod
    def save(ctx: Any, result: Any, *args: Any) -> None:
        ctx.options = args[6:]
        ctx.save_for_backward(*args[:6], *result)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        *arrays, key, seed, out, stats = ctx.saved_tensors
        if not torch.is_grad_enabled():
            grads = _attention_backward(*arrays, key, seed, *ctx.options, out, stats, grad)
            return placed(grads, [array is not None for array in arrays])
        # Views, so that an array that is passed twice, or made from another, is not counted twice.
        arrays = [None if array is None else array.view_as(array) for array in arrays]
        wanted = ctx.needs_input_grad[:4]
        inputs = [array for array, want in zip(arrays, wanted, strict=True) if want]
        with torch.autocast(grad.device.type, enabled=False):
            again = _composed(arrays, key, seed, *ctx.options)
        return placed(torch.autograd.grad(again, inputs, grad, create_graph=True), wanted)


_attention = Operator(_Attention)


class _AttentionBackward:
    schema = f"attention_backward({_ARGUMENTS}, Tensor out, Tensor stats, Tensor grad) -> Tensor[]"

    @staticmethod
    def run(*args: Any) -> list[Tensor]:
        return present(_run(list(args[-3:]), *args[:-3]))

    @staticmethod
    def fake(*args: Any) -> list[Tensor]:
        return fake_gradients(args[:4], [True] * 4)


_attention_backward = Operator(_AttentionBackward)
