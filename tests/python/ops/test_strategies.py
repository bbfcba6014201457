"""Every strategy is right, and tiles, passes and clusters give the bits of the plain order.

Which one the rule picks for which sizes is tested in C++.
"""

import itertools
from functools import partial

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import graphrt as grt
import reference
import support
from backends import forced, threads
from support import run_python

last_strategy = grt.get_func("testing.last_strategy")


def run(strategy, calls):
    """The bits of each call's result. Each must take `strategy`, or with None a plain one."""
    bits = []
    for call in calls:
        last_strategy()
        bits.append(call().tobytes())
        assert last_strategy() in (
            [strategy] if strategy else ["copy", "weighted", "extremes", "general"]
        )
    return bits


@pytest.mark.parametrize("dtype", support.FLOATS, ids=str)
@pytest.mark.parametrize(
    ("strategy", "w_shape", "reduce"),
    [
        *itertools.product(["sliced_tiles", "passes", "copy", "general"], [None], support.REDUCERS),
        *itertools.product(
            ["sliced_tiles", "passes", "weighted", "general"], [()], ["sum", "mean"]
        ),
        *itertools.product(["row_tiles", "passes", "weighted", "general"], [(8, 1)], ["sum"]),
    ],
    ids=str,
)
def test_each_strategy_matches_the_reference(simd, strategy, w_shape, reduce, dtype):
    rng = np.random.default_rng(0)
    edges = support.random_edges(rng, 30, 8, 90, hub=1030)
    x = rng.integers(-4, 5, (30, 8, 16)).astype(dtype)
    w = None if w_shape is None else rng.integers(-2, 3, (len(edges.src), *w_shape)).astype(dtype)
    with forced("force_strategy", strategy, None):
        out = grt.spmm(simd.graph(edges), x, w, reduce=reduce)
    assert last_strategy() == strategy
    expected = reference.spmm(edges, reference.leaf(x), reference.leaf(w), "mul", reduce)[0]
    support.assert_close(out, expected.detach().numpy(), dtype, 0)


@settings(max_examples=30)
@given(
    st.sampled_from(
        [(50, 40, 500), (20_000, 60, 9000), (8193, 20_000, 30_000), (300, 900, 40_000)]
    ),
    st.sampled_from([128, 136, 256, 400]),
    support.floats,
    st.booleans(),
    support.rngs,
)
def test_tiles_do_not_change_the_bits(simd, sizes, row_bytes, dtype, in_order, rng):
    width = row_bytes // dtype.itemsize
    edges = support.random_edges(rng, *sizes, hub=2500, in_order=in_order)
    x, y = (support.relaid(rng, support.normal(rng, (rows, width), dtype)) for rows in sizes[:2])
    w = support.relaid(rng, support.normal(rng, len(edges.src), dtype))
    x[edges.src[0], -1] = np.inf

    def results(mode, count):
        with forced("force_tiling", mode, "auto"), threads(count):
            g = simd.graph(edges)
            calls = [partial(grt.spmm, g, x, reduce=reduce) for reduce in support.REDUCERS]
            calls += [partial(grt.spmm, g, x, w), partial(grt.spmm, g.prepare(w), x, reduce="mean")]
            sliced, whole = ("sliced_tiles", "row_tiles") if mode == "always" else (None, None)
            return run(sliced, calls) + run(whole, [partial(grt.sddmm, g, x, y)])

    assert results("always", 1) == results("always", 3) == results("never", 2)


@pytest.mark.parametrize("dtype", support.FLOATS, ids=str)
@pytest.mark.parametrize("shape", [(8, 16), (2, 64), (16, 8), (4, 32), (16, 4), (3, 16)])
def test_tiles_do_not_change_the_bits_of_heads(simd, dtype, shape):
    rng = np.random.default_rng(0)
    edges = support.random_edges(rng, 9000, 300, 6000, hub=2500, in_order=shape[0] < 8)
    x, w = (
        support.normal(rng, (9000, *shape), dtype)[::-1],
        support.normal(rng, (11_000, shape[0], 1), dtype),
    )

    lanes = {"baseline": 16, "avx2": 32, "avx512": 64}[simd.name] // max(dtype.itemsize, 4)
    has_kernel = shape[1] / lanes in (1, 2, 4, 8) and shape[0] * shape[1] % (8 * lanes) == 0

    def results(mode):
        with forced("force_tiling", mode, "auto"):
            g = simd.graph(edges)
            options = {"bias": w[..., 0], "dropout": 0.2, "seed": 1}
            calls = [
                partial(grt.spmm, g, x, w),
                partial(grt.gat_attention, g, x[..., 0], x[:300, :, 1], x, **options),
                partial(grt.dot_attention, g, x[:300], x, x),
            ]
            return run("row_tiles" if mode == "always" and has_kernel else None, calls)

    assert results("always") == results("never")


@pytest.mark.parametrize(("degree", "growth"), [(100, [False, True, False]), (10, [False] * 3)])
def test_only_a_reused_dense_graph_pays_for_tiles(degree, growth):
    code = (
        support.MEMORY
        + f"""
import numpy as np, graphrt as grt
nodes = 4_000_000 // {degree}
g = grt.Graph(*np.random.default_rng(0).integers(0, nodes, (2, 4_000_000)), nodes)
x, out = np.ones((2, nodes, 64), "f")
grt.spmm(g, x[:, 0])
for _ in range(3):
    grt.empty_cache()
    before = memory("VmRSS")
    grt.spmm(g, x, out=out)
    grt.empty_cache()
    print(memory("VmRSS") - before > 7e6)  # The tiles take 2 bytes for each edge.
"""
    )
    assert run_python(code).split() == list(map(str, growth))


@given(
    st.sampled_from([(1, 1, 1), (50, 40, 500), (3000, 9000, 7000), (300, 20, 30_000)]),
    st.sampled_from([(1, 1), (1, 47), (2, 100), (8, 16)]),
    st.sampled_from([1, 2, 7, 50]),
    support.floats,
    st.booleans(),
    support.rngs,
)
def test_passes_do_not_change_the_bits(simd, sizes, shape, passes, dtype, in_order, rng):
    edges = support.random_edges(rng, *sizes, hub=2500, in_order=in_order)
    x, y = (support.relaid(rng, support.normal(rng, (rows, *shape), dtype)) for rows in sizes[:2])
    per_head = support.normal(rng, (len(edges.src), shape[0], 1), dtype)
    w = support.normal(rng, len(edges.src), dtype)
    x[edges.src[0], 0, -1] = np.inf

    def results(columns, count):
        with (
            forced("force_passes", columns, -1),
            forced("force_tiling", "never", "auto"),
            threads(count),
        ):
            g = simd.graph(edges)
            calls = [partial(grt.spmm, g, x, reduce=reduce) for reduce in support.REDUCERS]
            calls += [partial(grt.spmm, g, x, weights) for weights in (w, w[::-1], per_head)]
            calls += [partial(grt.spmm, g.prepare(w), x, reduce="mean")]
            calls += [partial(grt.spmm, g, x, out=np.ones_like(y))]
            if shape[1] > 1:  # A shorter dot product goes edge by edge.
                calls += [
                    partial(grt.sddmm, g, x, y),
                    partial(grt.sddmm, g, y, x, lhs_on="dst", rhs_on="src"),
                ]
            return run("passes" if columns else None, calls)

    columns = sizes[0] // passes + 1
    assert results(columns, 1) == results(columns, 3) == results(0, 2)


@given(
    support.graphs(square=True),
    st.sampled_from([(1, 1), (1, 47), (2, 3), (8, 16)]),
    support.floats,
    support.rngs,
)
@settings(max_examples=25)
def test_clusters_and_packing_do_not_change_the_bits(simd, edges, shape, dtype, rng):
    assume(len(edges.src) > 0)
    x, y, z = (
        support.relaid(rng, support.normal(rng, (edges.num_src, *shape), dtype)) for _ in "xyz"
    )
    per_head = support.normal(rng, (len(edges.src), shape[0], 1), dtype)
    w, scores = per_head[:, 0, 0], (y[..., 0], z[..., 0])

    def attention(kind, g, *arrays):
        arguments = g, *arrays, 0.2, 0.3, 1
        saved = grt.get_func(f"graph.{kind}_attention_forward")(*arguments)
        return [*saved, *grt.get_func(f"graph.{kind}_attention_backward")(*arguments, *saved, z)]

    def results(clusters, packing):
        with forced("force_clusters", clusters, "auto"), forced("force_packing", packing, "auto"):
            g = simd.graph(edges)
            calls = [partial(grt.spmm, g, x, reduce=reduce) for reduce in support.REDUCERS]
            calls += [
                partial(grt.spmm, g, x, w),
                partial(grt.spmm, g, x, per_head),
                partial(grt.spmm, g, x, w, op="add", reduce="min", return_arg=True),
                partial(grt.spmm, g, x, w, reduce="max", return_arg=True),
                partial(grt.spmm, g.prepare(w), x, reduce="mean"),
                partial(grt.spmm, g.prepare(per_head), x, reduce="max"),
                partial(attention, "dot", g, x, y, x, per_head[..., 0]),
            ]
            calls += [partial(grt.sddmm, g, y, x, lhs_on="dst", rhs_on="src")] * (shape[1] > 8)
            made = []
            for call in calls:
                made.append(call())
                assert last_strategy().endswith("by cluster") == (clusters == "always")
            made += [attention("gatv2", g, x, y, x[0])]
            made += [attention("gat", g, *scores, x, bias) for bias in (None, per_head[..., 0])]
        arrays = (a for one in made for a in (one if isinstance(one, list | tuple) else [one]))
        return [a.tobytes() for a in arrays if a is not None]

    plain = results("never", "never")
    for mode in [("always", "never"), ("always", "always"), ("never", "always")]:
        assert results(*mode) == plain, mode


@pytest.mark.parametrize(
    ("inside", "shuffled", "expected"), [(0.8, True, True), (0, True, False), (1, False, False)]
)
def test_only_a_reused_graph_with_hidden_communities_gets_clusters(inside, shuffled, expected):
    rng, nodes = np.random.default_rng(0), 60_000
    a = rng.integers(nodes, size=6 * nodes)
    near = a // 200 * 200 + rng.integers(200, size=len(a))
    b = np.where(rng.random(len(a)) < inside, near, rng.permutation(a))
    ids, loops = rng.permutation(nodes) if shuffled else np.arange(nodes), np.arange(nodes)
    g = grt.Graph(ids[np.r_[a, b, loops]], ids[np.r_[b, a, loops]])
    x, used, outs = support.normal(rng, (nodes, 64), "f"), [], set()
    for _ in range(5):
        outs.add(grt.spmm(g, x).tobytes())
        used.append(last_strategy().endswith("by cluster"))
    assert (used, len(outs)) == ([False] * 3 + [expected] * 2, 1)


@given(support.graphs(), support.widths, support.floats, support.rngs)
@settings(max_examples=25)
def test_the_tuned_extremes_agree_with_the_general_ones(simd, edges, width, dtype, rng):
    values = np.array([-np.inf, -1, -0.0, 0, 1, 2, np.inf, np.nan]).astype(dtype)
    x = rng.choice(values, (edges.num_src, width), p=[0.03, *[0.186] * 5, 0.03, 0.01])
    g, w = simd.graph(edges), rng.choice(values[1:6], len(edges.src))
    for reduce, (weights, with_arg) in itertools.product(
        ["max", "min"], [(w, False), (w, True), (None, True)]
    ):
        call = partial(grt.spmm, g, x, weights, reduce=reduce, return_arg=with_arg)
        tuned = call()
        assert last_strategy() in (["extremes"] if len(w) else ["general", None])
        with forced("force_strategy", "general", None):
            general = call()
        for ours, theirs in zip(tuned, general, strict=True) if with_arg else [(tuned, general)]:
            np.testing.assert_array_equal(ours.astype(float), theirs.astype(float))
