"""propagate is spmm and then a few steps, whichever way the sum is carried out."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphrt as grt
import support
from backends import forced


def afterwards(sums, x, scale=None, self_weight=None, bias=None, activation=None):
    wide = "d" if x.dtype == np.float64 else "f"
    column = lambda a: a.astype(wide).reshape(-1, *[1] * (x.ndim - 1))  # noqa: E731
    out = sums.astype(wide) * (1 if scale is None else column(scale))
    if self_weight is not None:
        out = out + column(self_weight) * x[: len(sums)].astype(wide)
    if bias is not None:
        out = out + bias.astype(wide)
    return (np.maximum(out, 0) if activation else out).astype(x.dtype)


@given(support.graphs(), support.row_shapes, support.floats, support.rngs, st.integers(0, 63))
def test_it_has_the_bits_of_the_separate_steps(on, edges, row, dtype, rng, chosen):
    draw = lambda *shape: support.relaid(rng, support.normal(rng, shape, dtype))  # noqa: E731
    g, x = on.graph(edges), draw(edges.num_src, *row)
    w = draw(len(edges.src)) if chosen & 1 else None
    terms = {
        "scale": draw(edges.num_dst) if chosen & 2 else None,
        "bias": draw(*row) if chosen & 4 else None,
        "activation": "relu" if chosen & 8 else None,
    }
    if chosen & 16 and edges.num_dst <= edges.num_src:
        terms["self_weight"] = draw(1 if chosen & 32 else edges.num_dst)
    expected = afterwards(on.call(grt.spmm, g, x, w), x, **terms)
    np.testing.assert_array_equal(on.call(grt.propagate, g, x, w, **terms), expected, strict=True)


@pytest.mark.parametrize("strategy", [None, "sliced_tiles", "passes", "general"])
@pytest.mark.parametrize("weighted", [False, True])
def test_every_strategy_finishes_every_row_once(strategy, weighted):
    rng = np.random.default_rng(0)
    edges = support.random_edges(rng, 300, 300, 4000, hub=2100)
    g, x = grt.Graph(*edges[:2], 300), support.normal(rng, (300, 40), "f")
    w = support.normal(rng, g.num_edges, "f") if weighted else None
    terms = {"scale": x[:, 0], "self_weight": x[:, 1], "bias": x[0]}
    with (
        forced("force_strategy", strategy, None),
        forced("force_clusters", "always", "auto"),
        forced("force_packing", "always", "auto"),
    ):
        expected = afterwards(grt.spmm(g, x, w), x, **terms)
        np.testing.assert_array_equal(grt.propagate(g, x, w, **terms), expected)


def test_relu_keeps_nan():
    out = grt.propagate(grt.Graph([0, 1], [0, 1]), np.array([np.nan, -1]), activation="relu")
    np.testing.assert_array_equal(out, [np.nan, 0])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"activation": "gelu"}, ValueError, "activation must be None or 'relu', got 'gelu'"),
        ({"w": np.ones((1, 2))}, ValueError, "w must have shape"),
        ({"scale": np.ones(2)}, ValueError, "scale must have shape"),
        ({"bias": np.ones(3)}, ValueError, "bias must have shape"),
        ({"bias": np.ones(2, "f")}, TypeError, "bias"),
        ({"self_weight": np.ones(3)}, ValueError, "each of 3 destinations, but there are 2"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=f"^propagate: .*{message}"):
        grt.propagate(grt.Graph([0], [2], (2, 3)), np.ones((2, 2)), **options)
