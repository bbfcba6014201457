"""Fused attention: a softmax over each node's incoming edges, with nothing stored per edge.

In each function, `dropout` is the probability that an attention weight is zeroed; the rest are
scaled up to match. It needs a `seed`, which with the edge id and the head decides what is dropped.
A `bias` of -inf masks its edge, and a node with no unmasked edge gets zeros.
"""

from __future__ import annotations

from numbers import Real

from graphrt import _ffi
from graphrt._arguments import as_seed
from graphrt._graph import Graph
from graphrt._types import Array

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


def gat_attention(
    g: Graph,
    a_src: Array,
    a_dst: Array,
    values: Array,
    *,
    negative_slope: float = 0.2,
    bias: Array | None = None,
    dropout: float = 0.0,
    seed: int | None = None,
) -> Array:
    """Attend with the score ``leaky_relu(a_src[u] + a_dst[v] + bias[e])`` for edge e from u to v.

    `a_src` and `a_dst` are (N, H), `values` is (N, H, D), and `bias` is (E, H).

    Examples
    --------
    >>> a, values = np.zeros((3, 1)), np.array([2.0, 4.0, 8.0]).reshape(3, 1, 1)
    >>> grt.gat_attention(grt.Graph([0, 1], [2, 2]), a, a, values).ravel()
    array([0., 0., 3.])
    """
    key = dropout_seed("gat_attention", dropout, seed)
    return _gat((g, a_src, a_dst, values, bias, negative_slope, dropout, key, False))


def gatv2_attention(
    g: Graph,
    x_src: Array,
    x_dst: Array,
    attn: Array,
    *,
    negative_slope: float = 0.2,
    dropout: float = 0.0,
    seed: int | None = None,
) -> Array:
    """Attend to `x_src` with the score ``attn . leaky_relu(x_src[u] + x_dst[v])``.

    `x_src` and `x_dst` are (N, H, D), and `attn` is (H, D).
    """
    key = dropout_seed("gatv2_attention", dropout, seed)
    return _gatv2((g, x_src, x_dst, attn, negative_slope, dropout, key, False))


def dot_attention(
    g: Graph,
    q: Array,
    k: Array,
    v: Array,
    *,
    scale: float | None = None,
    bias: Array | None = None,
    dropout: float = 0.0,
    seed: int | None = None,
) -> Array:
    """Attend to `v` with the score ``scale * q[destination] . k[source] + bias[edge]``.

    `q` and `k` are (N, H, D), `v` is (N, H, any width), and `bias` is (E, H). `scale` defaults to
    1 / sqrt(D).
    """
    key = dropout_seed("dot_attention", dropout, seed)
    return _dot((g, q, k, v, bias, scale, dropout, key, False))
