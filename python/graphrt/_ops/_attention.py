"""Fused attention: a softmax over each node's incoming edges, with nothing stored per edge.

In each function, `dropout` is the probability that an attention weight is zeroed; the rest are
scaled up to match. It needs a `seed`, which with the edge id and the head decides what is dropped.
A `bias` of -inf masks its edge, and a node with no unmasked edge gets zeros.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, cast

from graphrt import _ffi
from graphrt._array.arguments import as_seed
from graphrt._array.types import Array, ArrayT
from graphrt._ops._operation import (
    AnyGraph,
    Arrays,
    Edges,
    Features,
    Framework,
    Operation,
    Result,
    Saved,
    Seed,
    Target,
    arguments_of,
    unwrapped,
)
from graphrt._ops._rows import (
    shaped_like,
)

_gat = _ffi.native("graph.gat_attention")
_gatv2 = _ffi.native("graph.gatv2_attention")
_dot = _ffi.native("graph.dot_attention")


def dropout_seed(who: str, dropout: float, seed: int | None) -> int:
    """A default would drop the same edges at every step."""
    if seed is None:
        if isinstance(dropout, Real) and 0 < float(dropout) <= 1:
            raise ValueError(f"{who}: dropout={dropout!r} needs a seed, a new one for each step")
        return 0
    return as_seed(who, seed)


class _Attention(Operation):
    """A subclass gives the scores, from which its higher derivatives are composed."""

    result_names: ClassVar[tuple[str, ...]] = ("out", "stats")
    graph_sizes: ClassVar[tuple[str, ...]] = ("num_dst",)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """A subclass has the arguments `g`, `dropout` and `seed`, where it likes."""

    def scores(self, f: Framework) -> Array:
        """For each edge and head."""
        raise NotImplementedError

    def attended(self) -> Array:
        """The argument whose rows are weighed."""
        raise NotImplementedError

    def is_random(self) -> bool:
        return bool(self.dropout != 0)

    def checked_seed(self) -> int:
        return dropout_seed(self.name, self.dropout, self.seed)

    def results(self) -> dict[str, Result]:
        rows, values = self.g.num_dst, self.attended()
        return {
            "out": Result((rows, *values.shape[1:])),
            "stats": Result((rows, 2, *values.shape[1:2]), "accumulator"),
        }

    def widened(self, f: Framework, mapped: Collection[str], size: int) -> Arrays | None:
        """The calls become further heads, but for dropout, which would then differ between them."""
        if self.is_random():
            return None
        wide = {}
        for name in arguments_of(type(self), "Features"):
            if (x := getattr(self, name)) is not None:
                x = x if name in mapped else f.xp.broadcast_to(x, (size, *x.shape))
                axis = int(name in self.rows())
                x = f.xp.swapaxes(x, 0, axis)
                heads = x.shape[axis + 1]
                wide[name] = x.reshape(*x.shape[:axis], size * heads, *x.shape[axis + 2 :])
        out, stats = f.run(self.replace(**wide)).values()
        return {
            "out": out.reshape(out.shape[0], size, heads, out.shape[2]),
            "stats": f.xp.swapaxes(stats.reshape(out.shape[0], 2, size, heads), 2, 1),
        }

    def saved(self, wanted: Collection[str]) -> tuple[str, ...]:
        return (*super().saved(wanted), "out", "stats")

    def gradients(self, f: Framework, grad: Array, out: Arrays, wanted: Collection[str]) -> Arrays:
        def unfused(inputs: Arrays) -> Array:
            call = self.replace(**inputs)
            weights = f.edge_softmax(self.g, call.scores(f))
            if self.dropout:
                weights = weights * f.apply(
                    DropoutFactors(self.g, f.stop_gradient(weights), self.dropout, self.seed)
                )
            return f.spmm(self.g, call.attended(), weights[..., None])

        return f.vjp(unfused, {name: getattr(self, name) for name in wanted}, grad)


class _AttentionBackward(Operation):
    """Adds to the arguments of a forward pass, and gives the gradient of each of its arrays."""

    graph_sizes: ClassVar[tuple[str, ...]] = ()
    differentiable = False

    _: KW_ONLY
    out: Features
    stats: Saved
    grad: Features

    def grouped_by(self) -> tuple[Target, ...]:
        return "src", "dst"

    def widened(self, f: Framework, mapped: Collection[str], size: int) -> None:
        return None

    def results(self) -> dict[str, Result]:
        return shaped_like(**{name: getattr(self, name) for name in self.result_names})


class DropoutFactors(Operation):
    """What the fused kernels multiply the weights by."""

    name, kernel, differentiable = "dropout_factors", "array.dropout_factors", False
    graph_sizes = ()

    g: Edges  # The kernel does not take it, but it says which rows are padding.
    like: Features
    dropout: float
    seed: Seed

    def rows(self) -> Mapping[str, Target | int | None]:
        return {"like": "edge"}

    def per_edge(self) -> Collection[str]:
        return "like", "out"

    def grouped_by(self) -> tuple[Target, ...]:
        return ()

    def results(self) -> dict[str, Result]:
        return shaped_like(out=self.like)


def _leaky_relu(f: Framework, x: Array, negative_slope: float) -> Array:
    return f.xp.where(x > 0, x, x * negative_slope)


def gat_attention(
    g: AnyGraph,
    a_src: ArrayT,
    a_dst: Array,
    values: Array,
    *,
    negative_slope: float = 0.2,
    bias: Array | None = None,
    dropout: float = 0.0,
    seed: int | None = None,
) -> ArrayT:
    """Attend with the score ``leaky_relu(a_src[u] + a_dst[v] + bias[e])`` for edge e from u to v.

    `a_src` and `a_dst` are (N, H), `values` is (N, H, D), and `bias` is (E, H).

    Examples
    --------
    >>> a, values = np.zeros((3, 1)), np.array([2.0, 4.0, 8.0]).reshape(3, 1, 1)
    >>> grt.gat_attention(grt.Graph([0, 1], [2, 2]), a, a, values).ravel()
    array([0., 0., 3.])
    """
    key = dropout_seed("gat_attention", dropout, seed)
    return cast(
        ArrayT, _gat((unwrapped(g), a_src, a_dst, values, bias, negative_slope, dropout, key))
    )


class GatAttention(_Attention):
    """Attend with the score ``leaky_relu(a_src[u] + a_dst[v] + bias[e])``.

    See `graphrt.gat_attention`.
    """

    name, kernel = "gat_attention", "graph.gat_attention_forward"

    g: Edges
    a_src: Features
    a_dst: Features
    values: Features
    _: KW_ONLY
    negative_slope: float = 0.2
    bias: Features | None = None
    dropout: float = 0.0
    seed: Seed | None = None

    def rows(self) -> Mapping[str, Target | int | None]:
        return {"a_src": "src", "a_dst": "dst", "values": "src", "bias": "edge"}

    def scores(self, f: Framework) -> Array:
        sums = f.sddmm(self.g, self.a_src, self.a_dst, op="add")
        return _leaky_relu(f, sums if self.bias is None else sums + self.bias, self.negative_slope)

    def attended(self) -> Array:
        return self.values

    def backward(self, grad: Array, out: Arrays, wanted: Collection[str]) -> Operation:
        return GatAttentionBackward(**vars(self), **out, grad=grad)


class GatAttentionBackward(_AttentionBackward, GatAttention):
    name, kernel = "gat_attention_backward", "graph.gat_attention_backward"
    result_names = ("a_src", "a_dst", "values", "bias")


def gatv2_attention(
    g: AnyGraph,
    x_src: ArrayT,
    x_dst: Array,
    attn: Array,
    *,
    negative_slope: float = 0.2,
    dropout: float = 0.0,
    seed: int | None = None,
) -> ArrayT:
    """Attend to `x_src` with the score ``attn . leaky_relu(x_src[u] + x_dst[v])``.

    `x_src` and `x_dst` are (N, H, D), and `attn` is (H, D).
    """
    key = dropout_seed("gatv2_attention", dropout, seed)
    return cast(ArrayT, _gatv2((unwrapped(g), x_src, x_dst, attn, negative_slope, dropout, key)))


class GatV2Attention(_Attention):
    """Attend to `x_src` with the score ``attn . leaky_relu(x_src[u] + x_dst[v])``.

    See `graphrt.gatv2_attention`.
    """

    name, kernel = "gatv2_attention", "graph.gatv2_attention_forward"

    g: Edges
    x_src: Features
    x_dst: Features
    attn: Features
    _: KW_ONLY
    negative_slope: float = 0.2
    dropout: float = 0.0
    seed: Seed | None = None

    def rows(self) -> Mapping[str, Target | int | None]:
        return {"x_src": "src", "x_dst": "dst"}

    def scores(self, f: Framework) -> Array:
        sums = f.sddmm(self.g, self.x_src, self.x_dst, op="add")
        return (_leaky_relu(f, sums, self.negative_slope) * self.attn).sum(-1)

    def attended(self) -> Array:
        return self.x_src

    def backward(self, grad: Array, out: Arrays, wanted: Collection[str]) -> Operation:
        return GatV2AttentionBackward(**vars(self), **out, grad=grad)


class GatV2AttentionBackward(_AttentionBackward, GatV2Attention):
    name, kernel = "gatv2_attention_backward", "graph.gatv2_attention_backward"
    result_names = ("x_src", "x_dst", "attn")


def dot_attention(
    g: AnyGraph,
    q: ArrayT,
    k: Array,
    v: Array,
    *,
    scale: float | None = None,
    bias: Array | None = None,
    dropout: float = 0.0,
    seed: int | None = None,
) -> ArrayT:
    """Attend to `v` with the score ``scale * q[destination] . k[source] + bias[edge]``.

    `q` and `k` are (N, H, D), `v` is (N, H, any width), and `bias` is (E, H). `scale` defaults to
    1 / sqrt(D).
    """
    key = dropout_seed("dot_attention", dropout, seed)
    return cast(ArrayT, _dot((unwrapped(g), q, k, v, bias, scale, dropout, key)))


class DotAttention(_Attention):
    """Attend to `v` with the score ``scale * q[destination] . k[source] + bias[edge]``.

    See `graphrt.dot_attention`.
    """

    name, kernel = "dot_attention", "graph.dot_attention_forward"

    g: Edges
    q: Features
    k: Features
    v: Features
    _: KW_ONLY
    scale: float | None = None
    bias: Features | None = None
    dropout: float = 0.0
    seed: Seed | None = None

    def rows(self) -> Mapping[str, Target | int | None]:
        return {"q": "dst", "k": "src", "v": "src", "bias": "edge"}

    def scores(self, f: Framework) -> Array:
        scale = max(self.q.shape[2], 1) ** -0.5 if self.scale is None else self.scale
        scores = f.sddmm(self.g, self.k, self.q) * scale
        return scores if self.bias is None else scores + self.bias

    def attended(self) -> Array:
        return self.v

    def backward(self, grad: Array, out: Arrays, wanted: Collection[str]) -> Operation:
        return DotAttentionBackward(**vars(self), **out, grad=grad)


class DotAttentionBackward(_AttentionBackward, DotAttention):
    name, kernel = "dot_attention_backward", "graph.dot_attention_backward"
    result_names = ("q", "k", "v", "bias")
