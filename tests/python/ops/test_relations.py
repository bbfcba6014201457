"""spmm across relations, and under several reducers at once."""

import jax
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import graphrt as grt
import graphrt.jax as gj
import graphrt.torch as gt
import support
from backends import forced
from graphrt._graph.tuples import each
from typed import COUNTS, RATES, TAGS, typed_graph

ACROSS = ["sum", "mean", "max", "min", "stack"]


def inputs():
    """All negative, so that the zeros of an empty relation would win a maximum."""
    rng = np.random.default_rng(0)
    return {kind: -1 - rng.random((count, 3)) for kind, count in COUNTS.items()}, {
        RATES: rng.random(70)
    }


def expected(edges, x, w, reduce, across):
    def of_node(kind, node):
        rows = [
            (x[key[0]][src] * w.get(key, np.ones(len(src)))[:, None])[dst == node]
            for key, (src, dst) in edges.items()
            if key[2] == kind and key[0] in x
        ]
        outs = [getattr(own, reduce)(0) if len(own) else np.zeros(3) for own in rows]
        if across == "stack":
            return outs
        return getattr(np, across)(
            [out for out, own in zip(outs, rows, strict=True) if len(own)] or np.zeros((1, 3)), 0
        )

    return {
        key[2]: np.array([of_node(key[2], n) for n in range(12)]) for key in edges if key[0] in x
    }


@pytest.mark.parametrize("across", ACROSS)
@pytest.mark.parametrize("reduce", ["mean", "max"])
def test_a_relation_with_no_edge_into_a_node_is_left_out(device, reduce, across):
    (hg, edges), (x, w) = typed_graph(), inputs()
    for own in x, {"user": x["user"]}:
        out = grt.spmm(
            hg.to(device.device),
            each(device.put, own),
            each(device.put, w),
            reduce=reduce,
            across=across,
        )
        wanted = expected(edges, own, w, reduce, across)
        assert out.keys() == wanted.keys()
        for kind, rows in wanted.items():
            assert_allclose(device.get(out[kind]), rows)


@pytest.mark.parametrize("across", ACROSS)
def test_the_frameworks_agree_and_differentiate(across):
    (hg, edges), (x, w) = typed_graph(), inputs()

    def film(module, users, weights):
        given = {"user": users, "tag": users[:5] * 2}
        return module.spmm(hg, given, {"rates": weights}, reduce="mean", across=across)["film"]

    wanted = expected(edges, {"user": x["user"], "tag": x["user"][:5] * 2}, w, "mean", across)[
        "film"
    ]
    tensors = [torch.tensor(a, requires_grad=True) for a in (x["user"], w[RATES])]
    assert_allclose((out := film(gt, *tensors)).detach(), wanted)
    assert torch.autograd.gradcheck(lambda *given: film(gt, *given), tensors, fast_mode=True)
    grads = jax.jit(jax.grad(lambda *a: (film(gj, *a) ** 2).sum(), (0, 1)))(x["user"], w[RATES])
    for ours, theirs in zip(grads, torch.autograd.grad(out.square().sum(), tensors), strict=True):
        assert_allclose(ours, theirs, 1e-4, 1e-5)


def test_a_typed_block_gives_the_whole_graphs_rows():
    hg, x = typed_graph()[0], inputs()[0]
    (block,) = grt.sample_blocks(hg, {"film": [3, 0]}, [-1], seed=0)
    out = grt.spmm(
        block, {kind: x[kind][ids] for kind, ids in block.src_nodes.items()}, across="max"
    )
    assert_allclose(out["film"], grt.spmm(hg, x, across="max")["film"][[3, 0]])
    assert out["user"].shape == (0, 3)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"x": {"actor": np.ones(1)}}, ValueError, "no node type 'actor'"),
        ({"x": np.ones(12)}, TypeError, "x must be a dict by node type"),
        ({"x": {"tag": np.ones(4)}}, ValueError, "5.*'marks'"),
        ({"x": {"tag": np.ones((5, 1)), "user": np.ones((12, 4))}}, ValueError, "alike results"),
        ({"x": {"user": np.ones(12)}, "w": {TAGS: np.ones(9)}}, ValueError, "x lacks 'tag'"),
        ({"x": {}, "across": "cat"}, ValueError, "across must be"),
        ({"x": {}, "return_arg": True}, ValueError, "return_arg"),
        ({"g": grt.Graph([0], [0]), "x": np.ones(1), "across": "max"}, ValueError, "HeteroGraph"),
        ({"g": grt.Graph([0], [0]), "x": np.ones(1), "reduce": []}, ValueError, "1 to 16"),
        ({"g": grt.Graph([0], [0]), "x": np.ones(1), "reduce": ["std"]}, ValueError, "'std'"),
    ],
)
def test_bad_arguments_are_named(arguments, error, words):
    with pytest.raises(error, match=words):
        grt.spmm(**{"g": typed_graph()[0]} | arguments)


@given(
    support.graphs(),
    support.rngs,
    support.shape_pairs,
    support.floats,
    st.sampled_from(["x", "xw", "w"]),
    st.lists(st.sampled_from(support.REDUCERS), min_size=1, max_size=4),
    st.booleans(),
)
def test_several_reducers_have_the_bits_of_each_alone(
    on, edges, rng, shapes, dtype, operands, reducers, clustered
):
    g = on.graph(edges)
    x = on.put(support.normal(rng, (edges.num_src, *shapes[0]), dtype)) if "x" in operands else None
    w = (
        on.put(support.normal(rng, (len(edges.src), *shapes[1]), dtype))
        if "w" in operands
        else None
    )
    with forced("force_clusters", "always" if clustered else "auto", "auto"):
        together = on.get(grt.spmm(g, x, w, reduce=reducers))
        args = on.get(
            grt.get_func("graph.spmm_several")(g, x, w, "mul", ",".join(reducers), True)[1]
        )
    apart = np.stack([on.get(grt.spmm(g, x, w, reduce=name)) for name in reducers], 1)
    assert (together.shape, together.tobytes()) == (apart.shape, apart.tobytes())
    for arg, name in zip(args, [name for name in reducers if name in ("max", "min")], strict=True):
        assert arg.tolist() == grt.spmm(g, x, w, reduce=name, return_arg=True)[1].tolist()


@pytest.mark.parametrize(
    ("reducers", "cause"),
    [
        ([], "1 to 16 reducers, got 0"),
        (["sum"] * 17, "1 to 16 reducers, got 17"),
        (["sum", "median"], "each of reduce .*median"),
        (["sum,max"], "each of reduce"),
        (["sum", ""], "each of reduce"),
        (["", "sum"], "each of reduce"),
    ],
)
def test_a_bad_list_of_reducers_is_refused(reducers, cause):
    g = grt.Graph(np.array([0, 1]), np.array([1, 0]))
    with pytest.raises(ValueError, match=cause):
        grt.spmm(g, np.ones((2, 3), np.float32), reduce=reducers)
