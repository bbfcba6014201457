import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import graphrt as grt
import reference
import support
from backends import threads
from support import assert_close, normal, relaid

KINDS = ["gat", "gatv2", "dot"]


def make_inputs(rng, kind, edges, heads, depth, dtype):
    src, dst = (edges.num_src, heads), (edges.num_dst, heads)
    shapes = {
        "gat": (src, dst, (*src, depth)),
        "gatv2": ((*src, depth), (*dst, depth), (heads, depth)),
        "dot": ((*dst, depth), (*src, depth), (*src, depth + 3)),
    }
    return [relaid(rng, (normal(rng, shape, float) / 2).astype(dtype)) for shape in shapes[kind]]


def dropout_factors(on, edges, heads, dropout, seed):
    """Found through the public function: with a node to each edge, every weight is 1."""
    count = len(edges.src)
    g = on.graph(support.Edges(np.arange(count), np.arange(count), count, count))
    zeros, ones = np.zeros((count, heads)), np.ones((count, heads, 1))
    return on.call(grt.gat_attention, g, zeros, zeros, ones, dropout=dropout, seed=seed)[..., 0]


@pytest.mark.parametrize("kind", KINDS)
@given(
    support.graphs(),
    st.sampled_from(
        [(1, 1), (1, 40), (2, 3), (3, 5), (4, 8), (8, 16), (9, 4), (2, 70), (2, 0), (0, 2)]
    ),
    support.floats,
    st.sampled_from([None, 0, 0.4, 1]),
    st.sampled_from([0, 0.4]),
    support.rngs,
)
def test_values_and_gradients_match_reference(on, kind, edges, size, dtype, masked, dropout, rng):
    arrays, bias, factor = make_inputs(rng, kind, edges, *size, dtype), None, 0.3
    if kind != "gatv2" and masked is not None:
        bias = normal(rng, (len(edges.src), size[0]), dtype)
        bias[rng.random(bias.shape) < masked] = -np.inf
    leaves = [reference.leaf(a) for a in (*arrays, bias)]
    keep = torch.tensor(dropout_factors(on, edges, size[0], dropout, 7))
    expected = reference.attention(edges, kind, *leaves, factor, keep)

    g = on.graph(edges)
    options = {
        "scale" if kind == "dot" else "negative_slope": factor,
        "dropout": dropout,
        "seed": 7,
    }
    options |= {} if kind == "gatv2" else {"bias": bias}
    out = on.call(getattr(grt, f"{kind}_attention"), g, *arrays, **options)
    assert_close(out, expected.detach().numpy(), dtype, 2, terms=support.longest_sum(edges))

    operands = [*arrays] if kind == "gatv2" else [*arrays, bias]
    arguments = g, *operands, factor, dropout, 7
    saved = on.call(f"graph.{kind}_attention_forward", *arguments)
    upstream = normal(rng, out.shape, dtype)
    grads = on.call(f"graph.{kind}_attention_backward", *arguments, *saved, upstream)
    wanted = reference.gradients(expected, upstream, leaves[: len(operands)])
    magnitudes = reference.attention_magnitudes(
        edges, kind, [*arrays, bias], factor, keep, upstream
    )
    terms, least_scale = support.longest_sum(edges), 2 + size[1] ** 0.5
    support.assert_gradients(
        grads, wanted, magnitudes[: len(operands)], dtype, 3, terms, least_scale
    )


@pytest.mark.parametrize("kind", KINDS)
def test_the_released_modes_still_pick_the_pass(kind):
    rng, name = np.random.default_rng(0), f"graph.{kind}_attention"
    edges = support.random_edges(rng, 9, 7, 50)
    arrays = make_inputs(rng, kind, edges, 2, 3, np.float64) + [None] * (kind != "gatv2")
    arguments = grt.Graph(*edges[:2], edges[2:]), *arrays, 0.3, 0.2, 1
    plain, forward, backward = (grt.get_func(name + end) for end in ("", "_forward", "_backward"))
    saved = forward(*arguments)
    np.testing.assert_equal([plain(*arguments), plain(*arguments, False)], [saved[0]] * 2)
    np.testing.assert_equal(plain(*arguments, True), saved)
    saved = [*saved, np.sin(saved[0])]
    np.testing.assert_equal(plain(*arguments, saved), backward(*arguments, *saved))


def test_default_scale_is_one_over_the_root_of_the_depth(on):
    rng = np.random.default_rng(0)
    edges = support.random_edges(rng, 9, 7, 50)
    arrays = make_inputs(rng, "dot", edges, 2, 16, np.float64)
    expected = reference.attention(edges, "dot", *map(reference.leaf, arrays), None, 0.25)
    assert_close(
        on.call(grt.dot_attention, on.graph(edges), *arrays), expected.detach().numpy(), np.float64
    )


def test_dropout_is_unbiased_and_follows_the_seed(on):
    edges = support.Edges(np.zeros(20_000, int), np.zeros(20_000, int), 1, 1)
    first, again, other = (dropout_factors(on, edges, 2, 0.25, seed) for seed in (1, 1, 2**64 - 1))
    assert set(first.ravel()) == {0, 4 / 3}
    assert (first == again).all()
    assert abs(first.mean() - 1) < 0.012  # Four standard deviations, as below.
    for a, b in (
        (first[:, 0], first[:, 1]),
        (first[1:, 0], first[:-1, 0]),
        (first[:, 0], other[:, 0]),
    ):
        assert abs(np.corrcoef(a, b)[0, 1]) < 0.029
    assert not dropout_factors(on, edges, 2, 1.0, 1).any()


def test_a_mask_holds_under_a_slope_of_zero(on):
    g, zeros = on.graph(support.Edges(np.array([0, 1]), np.array([0, 0]), 2, 1)), np.zeros((2, 1))
    values, bias = np.array([[[1.0]], [[5.0]]]), np.array([[-np.inf], [-1.0]])
    assert on.call(grt.gat_attention, g, zeros, zeros[:1], values, bias=bias, negative_slope=0) == 5


@pytest.mark.parametrize("kind", KINDS)
def test_bits_do_not_depend_on_threads(on, kind):
    rng = np.random.default_rng(0)
    edges = support.random_edges(rng, 400, 400, 6000, hub=2500)
    arrays = make_inputs(rng, kind, edges, 2, 8, np.float32)
    name = f"graph.{kind}_attention"
    arguments = on.graph(edges), *arrays, *[None] * (kind != "gatv2"), 0.2, 0.1, 3

    def results(count):
        with threads(count):
            out, stats = on.call(f"{name}_forward", *arguments)
            grads = on.call(f"{name}_backward", *arguments, out, stats, np.sin(out))
            return [a.tobytes() for a in (out, *grads[:3])]

    assert results(1) == results(2) == results(5)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"a_src": np.ones(3)}, ValueError, r"a_src must have shape \(nodes, heads\), got \(3,\)"),
        ({"a_dst": np.ones((3, 1))}, ValueError, r"a_dst must have shape \(3, 2\), got \(3, 1\)"),
        ({"values": np.ones((3, 1, 4))}, ValueError, r"values must have shape \(3, 2, 4\)"),
        ({"bias": np.ones((3, 2))}, ValueError, r"bias must have shape \(2, 2\)"),
        ({"values": np.ones((3, 2, 4), "f")}, TypeError, "values must be float64 like a_src"),
        ({"dropout": 1.5}, ValueError, "dropout must be between 0 and 1, got 1.5"),
        ({"dropout": 0.5}, ValueError, "needs a seed"),
        ({"seed": 2**64}, ValueError, "seed must fit in 64 bits"),
        ({"negative_slope": np.nan}, ValueError, "negative_slope must be finite"),
    ],
)
def test_bad_input_names_its_cause(change, error, message):
    good = {"a_src": np.ones((3, 2)), "a_dst": np.ones((3, 2)), "values": np.ones((3, 2, 4))}
    with pytest.raises(error, match=f"gat_attention.*{message}"):
        grt.gat_attention(grt.Graph([0, 1], [1, 2]), **good | change)


@pytest.mark.parametrize("kind", KINDS)
def test_16_bit_gradients_at_a_hub_whose_values_are_far_from_zero(on, kind):
    """The mean of the values cancels in a score's gradient, and must take no accuracy with it."""
    rng, count = np.random.default_rng(0), 3000
    edges = support.Edges(np.arange(count), np.zeros(count, int), count, 1)
    inputs = make_inputs(rng, kind, edges, 2, 8, np.float64)
    inputs[0 if kind == "gatv2" else 2] = inputs[0 if kind == "gatv2" else 2] + 10
    g, grads = on.graph(edges), []
    for dtype in (np.float64, support.BFLOAT16):
        arrays = [x.astype(support.BFLOAT16).astype(dtype) for x in inputs]
        arguments = g, *arrays, *[None] * (kind != "gatv2"), 0.3, 0.0, 0
        saved = on.call(f"graph.{kind}_attention_forward", *arguments)
        upstream = np.ones_like(saved[0])
        grads.append(on.call(f"graph.{kind}_attention_backward", *arguments, *saved, upstream)[:3])
    for exact, rounded in zip(*grads, strict=True):
        error = np.linalg.norm(rounded.astype(float) - exact)
        assert error <= 0.02 * np.linalg.norm(exact) + 1e-4
