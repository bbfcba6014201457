"""Tiles and passes give the bits of the plain order, and tiles are built only when they pay."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphrt as grt
import support
from backends import forced, threads
from support import run_python


@settings(max_examples=30)
@given(
    st.sampled_from(
        [(50, 40, 500), (20_000, 60, 9000), (8193, 20_000, 30_000), (300, 900, 40_000)]
    ),
    st.sampled_from([32, 64, 65, 100]),
    support.floats,
    st.booleans(),
    support.rngs,
)
def test_tiles_do_not_change_the_bits(simd, sizes, width, dtype, in_order, rng):
    edges = support.random_edges(rng, *sizes, hub=2500, in_order=in_order)
    x, y = (support.relaid(rng, support.normal(rng, (rows, width), dtype)) for rows in sizes[:2])
    w = support.relaid(rng, support.normal(rng, len(edges.src), dtype))
    x[edges.src[0], -1] = np.inf

    def results(mode, count):
        with forced("force_tiling", mode, "auto"), threads(count):
            g = simd.graph(edges)
            outs = [grt.spmm(g, x, reduce=reduce) for reduce in support.REDUCERS]
            outs += [
                grt.spmm(g, x, w),
                grt.spmm(g.prepare(w), x, reduce="mean"),
                grt.sddmm(g, x, y),
            ]
            return [out.tobytes() for out in outs]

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

    def results(mode):
        with forced("force_tiling", mode, "auto"):
            g = simd.graph(edges)
            gat = grt.gat_attention(
                g, x[..., 0], x[:300, :, 1], x, bias=w[..., 0], dropout=0.2, seed=1
            )
            return [
                out.tobytes()
                for out in (grt.spmm(g, x, w), gat, grt.dot_attention(g, x[:300], x, x))
            ]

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
    st.sampled_from([(1, 1, 0), (50, 40, 500), (3000, 9000, 7000), (300, 20, 30_000)]),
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
            outs = [grt.spmm(g, x, reduce=reduce) for reduce in support.REDUCERS]
            outs += [grt.spmm(g, x, weights) for weights in (w, w[::-1], per_head)]
            outs += [grt.spmm(g.prepare(w), x, reduce="mean"), grt.spmm(g, x, out=np.ones_like(y))]
            outs += [grt.sddmm(g, x, y), grt.sddmm(g, y, x, lhs_on="dst", rhs_on="src")]
            return [out.tobytes() for out in outs]

    columns = sizes[0] // passes + 1
    assert results(columns, 1) == results(columns, 3) == results(0, 2)
