"""Softmax, segments, gather and scatter."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphrt as grt
import reference
import support
from backends import threads
from support import FLOATS, REDUCERS, assert_close, normal, relaid


def offsets_of(edges):
    return np.concatenate([[0], np.cumsum(np.bincount(edges.dst, minlength=edges.num_dst))]).astype(
        int
    )


@pytest.mark.parametrize("reduce", REDUCERS)
@given(support.graphs(), support.row_shapes, support.floats, st.booleans(), support.rngs)
def test_segment_reduce_and_scatter_match_reference(on, reduce, edges, shape, dtype, segments, rng):
    groups = np.sort(edges.dst) if segments else edges.dst
    x = relaid(rng, rng.integers(-8, 9, (len(groups), *shape)).astype(dtype))
    leaf = reference.leaf(x)
    expected, args = reference.reduce_groups(leaf, groups, edges.num_dst, reduce)
    name, ids = ("segment_reduce", offsets_of(edges)) if segments else ("scatter", groups)
    call = getattr(grt, name), x, ids, *(() if segments else (edges.num_dst,)), reduce
    assert_close(on.call(*call), expected.detach().numpy(), dtype, 0)
    if reduce in ("max", "min"):
        np.testing.assert_array_equal(on.call(*call, return_arg=True)[1], args)

    upstream = normal(rng, expected.shape, dtype)
    grad = on.call(f"array.{name}_backward", upstream, ids, reduce, args)
    assert_close(grad, reference.gradients(expected, upstream, [leaf])[0], dtype, 0)


@pytest.mark.parametrize("by", ["dst", "src", "segment"])
@given(
    support.graphs(),
    support.row_shapes,
    support.floats,
    st.sampled_from([0, 0.3, 0.999]),
    support.rngs,
)
def test_softmax_matches_reference(on, by, edges, shape, dtype, masked, rng):
    logits = normal(rng, (len(edges.src), *shape), float) * 4 + rng.choice([0, 300, -300])
    logits = relaid(rng, np.where(rng.random(logits.shape) < masked, -np.inf, logits).astype(dtype))
    leaf = reference.leaf(logits)
    upstream = normal(rng, logits.shape, dtype)
    if by == "segment":
        expected = reference.softmax(leaf, np.sort(edges.dst))
        out = on.call(grt.segment_softmax, logits, offsets_of(edges))
        grad = on.call("array.segment_softmax_backward", upstream, out, offsets_of(edges))
    else:
        expected = reference.softmax(leaf, edges.ids(by))
        out = on.call(grt.edge_softmax, on.graph(edges), logits, by=by)
        grad = on.call("graph.edge_softmax_backward", on.graph(edges), upstream, out, by)
    wanted = expected.detach().numpy()
    assert_close(out, wanted, dtype, 2 * wanted, terms=support.longest_sum(edges))
    groups = np.sort(edges.dst) if by == "segment" else edges.ids(by)
    # A weight below the least normal number has lost more than a rounding.
    held = np.maximum(wanted, float(ml_dtypes.finfo(dtype).tiny))
    magnitude = reference.softmax_magnitude(held, upstream, groups)
    slopes = reference.gradients(expected, upstream, [leaf])[0]
    assert_close(grad, slopes, dtype, 2, magnitude=magnitude, roundings=2)


@pytest.mark.parametrize("length", [3, 2500])
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_masked_groups_give_zeros_and_nan_stays_in_its_group(on, length, dtype):
    logits = np.repeat([-np.inf, 0, -np.inf], length).astype(dtype)
    logits[[2 * length - 1, -1]] = np.nan, -5
    out = on.call(grt.segment_softmax, logits, np.arange(4) * length).astype(float).reshape(3, -1)
    assert (out[0] == 0).all()
    assert np.isnan(out[1]).all()
    assert out[2].tolist() == [0] * (length - 1) + [1]


@pytest.mark.parametrize(("dtype", "lowest"), [(np.float32, -86), (np.float64, -700)])
def test_exponential_is_accurate_over_its_range(on, dtype, lowest):
    x = np.linspace(lowest, 0, 20_001).astype(dtype)
    out = on.call(grt.segment_softmax, np.stack([x, np.zeros_like(x)]), np.array([0, 2]))[0]
    exact = np.exp(x.astype(np.longdouble))
    assert np.abs(out / (exact / (1 + exact)) - 1).max() < 3 * np.finfo(dtype).eps


def test_bits_do_not_depend_on_threads(on):
    rng = np.random.default_rng(0)
    edges = support.random_edges(rng, 500, 500, 20_000, hub=3000)
    x = normal(rng, (len(edges.src), 9), np.float32)

    def results(count):
        with threads(count):
            softmax = on.call(grt.edge_softmax, on.graph(edges), x)
            return softmax.tobytes(), on.call(grt.scatter, x, edges.dst, 500).tobytes()

    assert results(1) == results(2) == results(5)


@given(support.row_shapes, st.sampled_from(["?", "i1", "f2", "f4", "i8", "c16"]), support.rngs)
def test_gather_takes_any_dtype_and_layout(on, shape, dtype, rng):
    x = relaid(rng, rng.integers(0, 100, (7, *shape)).astype(dtype))
    index = relaid(rng, rng.integers(0, 7, rng.integers(30)).astype(rng.choice(["u1", "i4", "i8"])))
    np.testing.assert_array_equal(on.call(grt.gather, x, index), x[index], strict=True)


@pytest.mark.parametrize(
    ("function", "args", "error", "message"),
    [
        (grt.gather, ([0, 3],), IndexError, r"gather: index\[1\] is 3, outside the range \[0, 3\)"),
        (grt.gather, ([-1],), IndexError, r"index\[0\] is -1"),
        (grt.gather, ([0.5],), TypeError, "index must have an integer dtype"),
        (grt.scatter, ([0, 5, 1], 5), IndexError, r"scatter: index\[1\] is 5"),
        (grt.scatter, ([0, 2**32, 1], 5), IndexError, "is 4294967296"),
        (grt.scatter, ([0, 1], 5), ValueError, "x must have 2 rows, one per entry of index"),
        (grt.scatter, ([0, 1, 1], -1), ValueError, "size must be between 0 and"),
        (grt.segment_reduce, ([0, 2, 1, 3],), ValueError, "must not decrease, got 2 then 1"),
        (
            grt.segment_reduce,
            ([0, 2],),
            ValueError,
            "must run from 0 to 3, the rows of x, got 0 to 2",
        ),
        (grt.segment_softmax, ([1, 3],), ValueError, "must run from 0 to 3"),
        (grt.segment_softmax, (np.zeros(0, int),), ValueError, "at least one entry"),
    ],
)
def test_bad_ids_name_their_cause(on, function, args, error, message):
    with pytest.raises(error, match=message):
        on.call(function, np.ones(3), np.asarray(args[0]), *args[1:])


@pytest.mark.parametrize("dtype", ["float32", "int64", "bool", support.BFLOAT16])
def test_gather_can_fill_the_rows_of_new_edges(device, dtype):
    w, ids = np.array([[0, 2], [3, 0]]).astype(dtype), np.array([1, -1, 0, -1])
    expected = np.array([[3, 0], [1, 1], [0, 2], [1, 1]]).astype(dtype)
    assert device.call(grt.gather, w, ids, fill=1).tolist() == expected.tolist()
    assert device.call(grt.gather, w[:0], np.array([-1]), fill=1).tolist() == [[1, 1]]
    for wrong in (-2, 2):
        with pytest.raises(IndexError, match=f"gather.* {wrong}"):
            device.call(grt.gather, w, np.array([wrong]), fill=1)


@pytest.mark.parametrize(("dtype", "fill"), [("int64", 0.5), ("uint8", -1), ("bool", 2)])
def test_a_fill_is_never_changed_to_fit(dtype, fill):
    with pytest.raises(ValueError, match=f"fill must be a value that {dtype} holds"):
        grt.gather(np.ones(2, dtype), [-1], fill=fill)
