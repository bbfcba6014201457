import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphrt as grt
import reference
import support
from support import assert_close, away_from_zero, relaid

targets = st.one_of(
    st.just(("src", "dst")), st.tuples(*[st.sampled_from(["src", "dst", "edge"])] * 2)
)
dot_shapes = st.one_of(
    support.row_shapes.map(lambda shape: (shape, shape)),
    st.sampled_from([((8, 16), (8, 16)), ((3, 9), (9,)), ((2, 1, 10), (3, 10)), ((4, 1), (1, 1))]),
    st.sampled_from([((3, 9), (3, 1)), ((), (2, 8)), ((5,), ())]),
)


@pytest.mark.parametrize("op", ["add", "sub", "mul", "div", "dot", "copy"])
@given(support.graphs(), st.data(), support.floats, targets, support.rngs)
def test_values_and_gradients_match_reference(on, op, edges, draws, dtype, where, rng):
    shapes = draws.draw(dot_shapes if op == "dot" else support.shape_pairs)
    lhs, rhs = (
        relaid(rng, away_from_zero(rng, (edges.count(target), *shape), dtype))
        for target, shape in zip(where, shapes, strict=True)
    )
    rhs = None if op == "copy" else rhs
    leaves = [reference.leaf(lhs), reference.leaf(rhs)]
    expected = reference.sddmm(edges, *leaves, op, *where)
    g = on.graph(edges)
    out = on.call(grt.sddmm, g, lhs, rhs, op=op, lhs_on=where[0], rhs_on=where[1])
    assert_close(
        out, expected.detach().numpy(), dtype, max(sum(shapes, (1,))) ** 0.5 if op == "dot" else 0
    )

    upstream = support.normal(rng, out.shape, dtype)
    actual = on.call("graph.sddmm_backward", g, upstream, lhs, rhs, op, *where, True, True)
    wanted = reference.gradients(expected, upstream, leaves)
    magnitudes = reference.magnitudes(
        lambda *both: reference.sddmm(edges, *both, op, *where), upstream, [lhs, rhs]
    )
    support.assert_gradients(actual, wanted, magnitudes, dtype, 2, support.longest_sum(edges))


@pytest.mark.parametrize("dtype", support.FLOATS, ids=str)
def test_a_small_gradient_beside_a_hubs_is_held_to_its_own_size(dtype):
    wanted, magnitudes = np.array([0.05, 1.0, 300.0]), [np.array([0.06, 1.5, 2000.0])]
    support.assert_gradients([wanted.astype(dtype)], [wanted], magnitudes, dtype, 3, 1024)
    for i in range(3):
        wrong = np.where(np.arange(3) == i, 1.04 * wanted, wanted).astype(dtype)
        with pytest.raises(AssertionError, match="differ from"):
            support.assert_gradients([wrong], [wanted], magnitudes, dtype, 3, 1024)


@pytest.mark.parametrize("op", ["mul", "dot"])
def test_a_repeated_operands_gradient_is_rounded_once(on, op):
    """Its two columns' sums over the edges are 2049 and -2048, and float16 has no 2049."""
    g = on.graph(support.Edges(np.zeros(2, int), np.zeros(2, int), 1, 1))
    x, w = np.ones((1, 1), "e"), np.array([[2048, -2048], [1, 0]], "e")
    grad = np.ones((2, 2) if op == "mul" else 2, "e")
    assert on.call("graph.sddmm_backward", g, grad, x, w, op, "src", "edge", True, False)[0] == 1
    grad = np.ones((1, 2), "e")
    assert on.call("graph.spmm_backward", g, grad, x, w, "mul", "sum", None, True, False)[0] == 1


def test_an_infinity_in_a_dots_tail_counts_once(on):
    g = on.graph(support.Edges(np.array([0]), np.array([0]), 1, 1))
    for depth in range(1, 40):
        for position in range(depth):
            x = np.ones((1, depth), np.float32)
            x[0, position] = np.inf
            assert on.call(grt.sddmm, g, x, x) == np.inf


def test_a_divisor_without_edges_gets_no_gradient(on):
    g = on.graph(support.Edges(np.array([0]), np.array([0]), 1, 2))
    args = np.ones(1), np.array([3.0]), np.array([2.0, 0.0]), "div", "src", "dst", False, True
    unwanted, grad = on.call("graph.sddmm_backward", g, *args)
    assert unwanted is None
    assert grad.tolist() == [-0.75, 0]


@pytest.mark.parametrize(
    ("args", "keywords", "message"),
    [
        ((np.ones((3, 2)),), {}, "rhs must be given"),
        ((np.ones(3), np.ones(3)), {"op": "copy"}, "takes no rhs"),
        ((np.ones((3, 2)), np.ones((3, 4))), {}, r"must broadcast.*\(3, 2\) and .*\(3, 4\)"),
        ((np.ones(3), np.ones(3)), {"rhs_on": "edge"}, "rhs must have 2 rows, one per edge"),
        ((np.ones(3), np.ones(3)), {"lhs_on": "u"}, "'lhs_on' must be one of 'src', 'dst', 'edge'"),
    ],
)
def test_bad_input_names_its_cause(args, keywords, message):
    with pytest.raises(ValueError, match=f"sddmm.*{message}"):
        grt.sddmm(grt.Graph([0, 1], [1, 2]), *args, **keywords)
