import itertools

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import graphrt as grt
import reference
import support
from backends import forced, threads
from support import BFLOAT16, FLOATS, REDUCERS, Edges, assert_close, random_edges, relaid

ops = st.sampled_from(["mul", "mul", "add", "sub", "div"])
operands = st.sampled_from(["xw", "xw", "x", "w"])


def make_operands(rng, edges, shapes, dtype, which, exact):
    """Exact ones are small powers of two: full of ties, and free of rounding."""

    def make(shape):
        if exact:
            return rng.choice([-2, -1, -0.5, 0.5, 1, 2], shape).astype(dtype)
        return support.away_from_zero(rng, shape, dtype)

    x = relaid(rng, make((edges.num_src, *shapes[0]))) if "x" in which else None
    w = relaid(rng, make((len(edges.src), *shapes["x" in which]))) if "w" in which else None
    return x, w


@pytest.mark.parametrize("reduce", REDUCERS)
@given(support.graphs(), support.shape_pairs, support.floats, ops, operands, support.rngs)
def test_matches_reference(on, reduce, edges, shapes, dtype, op, which, rng):
    extreme = reduce in ("max", "min")
    x, w = make_operands(rng, edges, shapes, dtype, which, exact=extreme)
    expected, args = reference.spmm(edges, reference.leaf(x), reference.leaf(w), op, reduce)
    g = on.graph(edges)
    out = on.call(grt.spmm, g, x, w, op=op, reduce=reduce)
    wanted = expected.detach().numpy()
    scale = 0 if extreme else np.abs(wanted).max(initial=4)
    assert_close(out, wanted, dtype, scale, terms=support.longest_sum(edges))
    packed = g.prepare(on.put(w))
    assert on.call(grt.spmm, packed, x, op=op, reduce=reduce).tobytes() == out.tobytes()
    if extreme:
        for graph, weights in ((g, w), (packed, None)):
            again, arg = on.call(grt.spmm, graph, x, weights, op=op, reduce=reduce, return_arg=True)
            assert again.tobytes() == out.tobytes()
            np.testing.assert_array_equal(arg, args, strict=True)


@pytest.mark.parametrize("reduce", REDUCERS)
@given(support.graphs(), support.shape_pairs, support.floats, ops, operands, support.rngs)
def test_gradients_match_autograd(on, reduce, edges, shapes, dtype, op, which, rng):
    x, w = make_operands(rng, edges, shapes, dtype, which, exact=reduce in ("max", "min"))
    leaves = [reference.leaf(x), reference.leaf(w)]
    out, arg = reference.spmm(edges, *leaves, op, reduce)
    upstream = relaid(rng, support.normal(rng, out.shape, dtype))
    expected = reference.gradients(out, upstream, leaves)
    actual = on.call(
        "graph.spmm_backward", on.graph(edges), upstream, x, w, op, reduce, arg, True, True
    )
    linear = "mean" if reduce == "mean" else "sum"
    magnitudes = reference.magnitudes(
        lambda *both: reference.spmm(edges, *both, op, linear)[0], upstream, [x, w]
    )
    support.assert_gradients(actual, expected, magnitudes, dtype, 2, support.longest_sum(edges))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_every_width(on, dtype):
    rng = np.random.default_rng(0)
    edges = random_edges(rng, 12, 9, 50)
    g, w = on.graph(edges), rng.integers(-2, 3, 50).astype(dtype)
    matrix = scipy.sparse.coo_array((w.astype(float), (edges.dst, edges.src)), (9, 12))
    for width in [*range(1, 140), 255, 256, 257, 272, 513]:
        x = rng.integers(-3, 4, (12, width)).astype(dtype)
        np.testing.assert_array_equal(
            on.call(grt.spmm, g, x, w).astype(float), matrix @ x.astype(float)
        )


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_every_arrangement_of_heads(on, dtype):
    rng = np.random.default_rng(0)
    edges = random_edges(rng, 6, 5, 20)
    g = on.graph(edges)
    for heads, depth in itertools.product([2, 3, 4, 8, 16, 17], [2, 4, 6, 8, 16, 24, 32, 64, 128]):
        x, w = rng.integers(-3, 4, (6, heads, depth)), rng.integers(-2, 3, (20, heads, 1))
        expected = np.zeros((5, heads, depth))
        np.add.at(expected, edges.dst, x[edges.src] * w)
        out = on.call(grt.spmm, g, x.astype(dtype), w.astype(dtype))
        np.testing.assert_array_equal(out.astype(float), expected)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("reduce", REDUCERS)
def test_bits_do_not_depend_on_threads_or_id_width(on, dtype, reduce):
    rng = np.random.default_rng(1)
    edges = random_edges(rng, 700, 900, 12_000, hub=3000)
    x, w = support.normal(rng, (700, 37), dtype), support.normal(rng, len(edges.src), dtype)

    def results():
        g = on.graph(edges)
        return [
            on.call(grt.spmm, g, *pair, reduce=reduce).tobytes()
            for pair in ((x,), (x, w), (None, w))
        ]

    with threads(1):
        expected = results()
    for count in (2, 3, 7) if on.device == "cpu" else ():
        with threads(count):
            assert results() == expected
    with forced("force_wide_edge_ids", True, False):
        assert results() == expected


def test_bits_do_not_depend_on_edge_order(on):
    rng = np.random.default_rng(2)
    edges = random_edges(rng, 300, 300, 5000, hub=2500)
    x, order = support.normal(rng, (300, 20), np.float32), rng.permutation(len(edges.src))
    shuffled = edges._replace(src=edges.src[order], dst=edges.dst[order])
    assert (
        on.call(grt.spmm, on.graph(edges), x).tobytes()
        == on.call(grt.spmm, on.graph(shuffled), x).tobytes()
    )


def star(leaves):
    return Edges(np.arange(leaves), np.zeros(leaves, int), leaves, 1)


@pytest.mark.parametrize("dtype", [np.float16, BFLOAT16])
def test_half_sum_at_a_hub_does_not_stick(on, dtype):
    out = on.call(grt.spmm, on.graph(star(13_000)), np.ones((13_000, 9), dtype))
    assert (out == np.array(13_000, dtype)).all()


def test_half_mean_of_a_million_values(on):
    x = np.full(1_000_000, 3, np.float16)
    assert on.call(grt.spmm, on.graph(star(len(x))), x, reduce="mean") == 3


@pytest.mark.parametrize("width", [1, 20])
@pytest.mark.parametrize("degree", [3, 2500])
@pytest.mark.parametrize(("reduce", "sign"), [("max", 1), ("min", -1)])
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_extremes_keep_negatives_infinities_and_nan(on, width, degree, reduce, sign, dtype):
    x = np.repeat([-2.0, -np.inf, -2.0, -2.0], degree)
    x[[1, 3 * degree - 1, 3 * degree + 1, 4 * degree - 1]] = -1, np.inf, np.nan, np.nan
    x = np.repeat(sign * x[:, None], width, 1).astype(dtype)
    g = on.graph(Edges(np.arange(len(x)), np.arange(len(x)) // degree, len(x), 5))
    expected = np.repeat(sign * np.array([[-1], [-np.inf], [np.inf], [np.nan], [0]]), width, 1)
    out, arg = on.call(grt.spmm, g, x, reduce=reduce, return_arg=True)
    np.testing.assert_array_equal(out.astype(float), expected)
    np.testing.assert_array_equal(on.call(grt.spmm, g, x, reduce=reduce).astype(float), expected)
    assert arg[:, -1].tolist() == [1, degree, 3 * degree - 1, 3 * degree + 1, -1]


@pytest.mark.parametrize("reduce", REDUCERS)
def test_graph_without_edges_gives_zeros(on, reduce):
    none = np.zeros(0, int)
    out = on.call(
        grt.spmm, on.graph(Edges(none, none, 3, 4)), np.ones((3, 5)), np.ones(0), reduce=reduce
    )
    np.testing.assert_array_equal(out, np.zeros((4, 5)), strict=True)


def test_backward_ignores_args_that_are_not_the_rows_edges(on):
    g, arg = (
        on.graph(Edges(np.array([0, 1]), np.array([0, 1]), 2, 2)),
        np.array([[1, 0], [2**40, -7]]),
    )
    grads = on.call(
        "graph.spmm_backward",
        g,
        np.ones((2, 2)),
        np.ones((2, 2)),
        None,
        "mul",
        "max",
        arg,
        True,
        True,
    )
    assert grads[0].tolist() == [[0, 1], [0, 0]]


class TestOut:
    g = grt.Graph([0, 1, 2], [1, 2, 2])
    x = np.arange(6.0).reshape(3, 2)

    @pytest.mark.parametrize("kind", range(12))
    def test_is_written_and_returned_in_any_layout(self, kind):
        out = relaid(np.random.default_rng(kind), np.full((3, 2), np.nan))
        assert grt.spmm(self.g, self.x, out=out) is out
        assert out.tolist() == [[0, 0], [0, 1], [6, 8]]

    def test_may_be_other_columns_of_the_input(self):
        both = np.hstack([self.x, self.x])
        grt.spmm(self.g, both[:, :2], out=both[:, 2:])
        assert both.tolist() == [[0, 1, 0, 0], [2, 3, 0, 1], [4, 5, 6, 8]]

    def test_is_refused_where_a_write_would_do_harm(self):
        frozen, wide = np.zeros((3, 2)), np.zeros((3, 3))
        frozen.flags.writeable = False
        folded = np.lib.stride_tricks.as_strided(np.zeros(4), (3, 2), (8, 8))
        for x, out, message in [
            (self.x, frozen, "out is read-only"),
            (self.x, np.zeros((3, 2), ">f8"), "out is read-only"),
            (self.x, folded, "out overlaps itself"),
            (self.x, self.x, "out must not overlap x"),
            (wide[:, :2], wide[:, 1:], "out must not overlap x"),
            (self.x, wide, r"out must have shape \(3, 2\), got \(3, 3\)"),
        ]:
            with pytest.raises(ValueError, match=message):
                grt.spmm(self.g, x, out=out)


class TestPrepare:
    def test_is_an_opaque_snapshot_that_outlives_the_graph(self):
        w = np.array([2.0, 3.0])
        packed = grt.Graph([0, 1], [2, 2], (2, 3)).prepare(w)
        w[:] = 0
        assert (packed.is_opaque, packed.shape, packed.dtype) == (True, (3, 2), "float64")
        assert grt.spmm(packed, np.ones(2)).tolist() == [0, 0, 5]

    def test_takes_weights_later_only_if_it_has_none(self):
        g, ones = grt.Graph([1, 0], [0, 0]), np.ones(2)
        assert grt.spmm(g.prepare(), np.array([1.0, 10]), np.array([2.0, 3])).tolist() == [23, 0]
        with pytest.raises(ValueError, match="prepared with weights"):
            grt.spmm(g.prepare(ones), ones, ones)


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({}, ValueError, "x or w must be given"),
        (
            {"x": np.ones(4)},
            ValueError,
            r"x must have 3 rows, one per source node, got shape \(4,\)",
        ),
        ({"x": np.ones(())}, ValueError, "x must have 3 rows"),
        ({"w": np.ones(3)}, ValueError, "w must have 2 rows, one per edge"),
        ({"x": np.ones(3, int)}, TypeError, "x must be float16, .* got int64"),
        (
            {"x": np.ones(3), "w": np.ones(2, "f")},
            TypeError,
            "w must be float64 like x, got float32",
        ),
        (
            {"x": np.ones((3, 4)), "w": np.ones((2, 3))},
            ValueError,
            r"broadcast.*\(3, 4\).*\(2, 3\)",
        ),
        ({"x": np.ones(3), "op": "pow"}, ValueError, "'op' must be one of .* got 'pow'"),
        ({"x": np.ones(3), "op": "dot"}, ValueError, "op must be one of .* got 'dot'"),
        ({"x": np.ones(3), "reduce": 1}, TypeError, "'reduce' must be a str, got the int 1"),
        (
            {"x": np.ones(3), "return_arg": True},
            ValueError,
            "return_arg needs reduce 'max' or 'min'",
        ),
        ({"x": [1.0, 2.0, 3.0]}, TypeError, "'x' must be an array, got a list"),
        ({"x": {}}, TypeError, "'x'.*dict"),
        ({"x": np.array(["a"] * 3)}, TypeError, "'x'.*must be numeric"),
        ({"x": grt.opaque(1, (3,))}, TypeError, "x is an opaque array"),
        ({"x": np.ones(3), "out": np.ones(3, "f")}, TypeError, "out must be float64, got float32"),
        ({"x": np.broadcast_to(1.0, (3, 2**44))}, MemoryError, "cannot allocate"),
    ],
)
def test_bad_input_names_its_cause(keywords, error, message):
    with pytest.raises(error, match=f"spmm.*{message}"):
        grt.spmm(grt.Graph([0, 1], [1, 2]), **keywords)


def test_a_float16_means_gradient_does_not_underflow_at_a_hub(on):
    edges = 100_000
    g = on.graph(support.Edges(np.zeros(edges, int), np.zeros(edges, int), 1, 1))
    x = grad = np.full((1, 2), 0.001, np.float16)
    found, _ = on.call("graph.spmm_backward", g, grad, x, None, "mul", "mean", None, True, False)
    np.testing.assert_array_equal(found, grad, strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("weighted", [False, True])
def test_narrow_rows_give_the_same_bits_in_cache_and_beyond_it(dtype, weighted):
    rng = np.random.default_rng(0)
    src, dst = rng.integers(300, size=(2, 2000))
    w = rng.normal(size=2000).astype(dtype) if weighted else None
    few, many = (grt.Graph(src, dst, (sources, 300)) for sources in (300, 70_000))
    for width in range(1, 34):
        x = rng.normal(size=(70_000, width)).astype(dtype)
        found, expected = grt.spmm(few, x[:300], w), np.zeros((300, width))
        np.add.at(expected, dst, x[src] * (w[:, None] if weighted else 1))
        np.testing.assert_allclose(found, expected, atol=1e-5)
        assert found.tobytes() == grt.spmm(many, x, w).tobytes()
