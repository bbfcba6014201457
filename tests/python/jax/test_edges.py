"""Graphs as traced values, and padding."""

import functools
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import graphrt as grt
import graphrt.jax as gj
from calls import CALLS, EDGES, Call, rows_of

REAL = np.array([0, 1, 3, 4, 5, 8, 9, 10, 11, 13, 14])
ON_GRAPHS = [call for call in CALLS if getattr(call.arguments.get("g"), "bipartite", False)]


def with_padding(real, length=16):
    ends = np.full((2, length), -1)
    ends[0, ::2] = 2
    ends[:, real] = EDGES[:2]
    return gj.Edges(*ends, EDGES[2:])


def spread(rows, real, value):
    padded = np.full((16, *rows.shape[1:]), value, rows.dtype)
    padded[real] = rows
    return padded


@pytest.mark.parametrize("real", [REAL, np.arange(11)], ids=["between", "after"])
@pytest.mark.parametrize("call", ON_GRAPHS[::2], ids=str)
def test_padding_changes_no_bit_and_gets_zeros(call, real):
    floats, rows = [x.astype("f") for x in call.floats()], rows_of(call).values()

    def both(g, *floats):
        out, pull = jax.vjp(lambda *x: Call(call[0], call[1] | {"g": g}).run(gj, *x), *floats)
        return out, *pull(out + 1)

    def padded(arrays, rows, value):
        pairs = zip(map(np.asarray, arrays), rows, strict=True)
        return [spread(x, real, value) if on == "edge" else x for x, on in pairs]

    out_on = "edge" if call.function in ("sddmm", "edge_softmax") else "dst"
    expected = padded(jax.jit(both, static_argnums=0)(call[1]["g"], *floats), [out_on, *rows], 0)
    found = jax.jit(both)(with_padding(real), *padded(floats, rows, np.nan))
    for ours, theirs in zip(found, expected, strict=True):
        assert_array_equal(ours, theirs)


@pytest.mark.parametrize("wrap", [jax.jit, lambda f: f])
@pytest.mark.parametrize("route", ["1", "0"])
def test_args_count_the_padding(wrap, route, monkeypatch):
    monkeypatch.setenv("GRAPHRT_JAX_FFI", route)
    x = np.random.default_rng(0).random((5, 2), np.float32)
    _, arg = wrap(lambda e: gj.spmm(e, x, reduce="max", return_arg=True))(with_padding(REAL))
    _, plain = grt.spmm(grt.Graph(*EDGES[:2], EDGES[2:]), x, reduce="max", return_arg=True)
    assert_array_equal(arg, np.append(REAL, -1)[plain])


@pytest.mark.parametrize("length", [0, 3])
def test_no_real_edge(length):
    e, a = gj.Edges([-1] * length, [-1] * length, 2), jnp.ones((2, 1))
    loss = lambda a, e: gj.gat_attention(e, a, a, a[..., None]).sum()  # noqa: E731
    assert not jax.jit(jax.hessian(loss))(a, e).any()
    assert not jax.jit(jax.grad(loss))(a, e).any()


def test_one_compilation_serves_a_size_and_groups_once():
    traces, rng = [], np.random.default_rng(0)

    def loss(x, e):
        traces.append(e)
        x = gj.spmm(e, gj.spmm(e.reverse(), x))
        return jax.lax.scan(lambda h, _: (jnp.tanh(gj.spmm(e, h)), None), x, length=3)[0].sum()

    step, x = jax.jit(jax.grad(loss)), rng.random((6, 2), np.float32) / 9
    for _ in range(3):
        src, dst = rng.integers(-1, 6, (2, 9))
        a = jnp.zeros((7, 7)).at[dst, src].add(1)[:6, :6]
        plain = lambda x, a=a: jnp.tanh(a @ jnp.tanh(a @ jnp.tanh(a @ a @ a.T @ x))).sum()  # noqa: E731
        assert_allclose(step(x, e := gj.Edges(src, dst, 6)), jax.grad(plain)(x), 1e-4, 1e-6)
    assert len(traces) == 1
    calls = [
        line for line in step.lower(x, e).compile().as_text().splitlines() if "custom-call(" in line
    ]
    groupings = [line for line in calls if " = (s32[7]" in line]
    assert len(groupings) == 2
    assert not any("while" in line for line in groupings)


def test_vmap_and_scan_over_a_stack_of_graphs():
    src, dst = np.random.default_rng(0).integers(-1, 4, (2, 3, 7))
    graphs, x = [gj.Edges(*ends, 4) for ends in zip(src, dst, strict=True)], jnp.arange(4.0)
    stacked = jax.tree.map(lambda *ids: jnp.stack(ids), *graphs)
    slope = jax.grad(lambda x, e: jnp.sin(gj.spmm(e, x, reduce="mean")).sum())
    expected = [slope(x, e) for e in graphs]
    assert_allclose(jax.vmap(slope, (None, 0))(x, stacked), expected, 1e-6)
    assert_allclose(jax.lax.map(lambda e: slope(x, e), stacked), expected, 1e-6)
    with pytest.raises(ValueError, match="map over a stack with vmap"):
        slope(x, stacked)


def test_vmap_over_a_shared_graph_is_one_kernel_call():
    function = jax.jit(jax.vmap(jax.grad(lambda x, e: (gj.spmm(e, x) ** 2).sum()), (0, None)))
    text = function.lower(jnp.ones((7, 5, 3)), with_padding(REAL)).as_text()
    assert "while" not in text
    assert "-> tensor<4x7x3xf32>" in text


def test_what_it_says_of_itself():
    e = pickle.loads(pickle.dumps(with_padding(REAL)))
    assert (e.num_src, e.num_dst, e.num_edges, len(jax.tree.leaves(e))) == (5, 4, 16, 2)
    assert_array_equal(np.flatnonzero(e.mask), REAL)
    assert_array_equal(jax.jit(gj.Edges.in_degrees)(e), np.bincount(EDGES.dst, minlength=4))
    assert_array_equal(e.reverse().in_degrees(), e.out_degrees())


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: gj.Edges([0], [0, 1], 2), ValueError, "one length"),
        (lambda: gj.Edges([0.5], [0], 2), TypeError, "integer"),
        (lambda: gj.Edges([2**32], [0], 2), IndexError, "does not fit"),
        (lambda: gj.Edges([0], [0], -1), ValueError, "between 0 and"),
        (lambda: jax.jit(lambda n: gj.Edges([0], [0], n))(2), TypeError, "static int"),
        (lambda: gj.spmm(gj.Edges([2], [0], 2), jnp.ones(2)), IndexError, "src holds 2"),
        (lambda: gj.spmm(gj.Edges([0], [0], 2), w=jnp.ones(2)), ValueError, "w must have 1 rows"),
        (
            lambda: jax.jit(gj.spmm)(gj.Edges([0], [-2], 2), jnp.ones(2)).block_until_ready(),
            Exception,
            "dst holds -2",
        ),
        (lambda: gj.pad("text"), TypeError, "got str"),
        (lambda: gj.pad(np.ones(3), steps=0), ValueError, "at least 1"),
    ],
)
def test_bad_input(make, error, message):
    with pytest.raises(error, match=message):
        make()


@pytest.mark.parametrize("steps", [1, 2, 5])
def test_there_are_few_sizes_and_little_waste(steps):
    sizes = np.array([len(gj.pad(np.ones(n), steps=steps)) for n in range(129, 513)])
    assert len(set(sizes)) == 2 * steps
    assert (sizes >= np.arange(129, 513)).all()
    assert (sizes < np.arange(129, 513) * (1 + 1 / steps)).all()


def test_padded_blocks_give_the_same_rows():
    rng = np.random.default_rng(0)
    g, x = grt.Graph(*rng.integers(300, size=(2, 3000)), 300), rng.random((300, 2), np.float32)
    blocks = grt.sample_blocks(g, np.arange(19), [3, 4], seed=0)

    def model(spmm, blocks, h):
        for block in blocks:
            h = spmm(block, h, reduce="mean") + h[: block.graph.num_dst]
        return h

    padded = gj.pad(blocks)
    ours = jax.jit(model, static_argnums=0)(
        gj.spmm, padded, grt.gather(x, padded[0].src_nodes, fill=0)
    )
    assert_array_equal(ours[:19], model(grt.spmm, blocks, x[blocks[0].src_nodes]))
    assert padded[-1].dst_nodes.tolist() == [*range(19), *[-1] * 5]


def test_a_padded_batch_has_one_more_part():
    batch = grt.batch([grt.Graph([0, 1], [1, 2]), grt.Graph([1], [0])])
    pooled = jax.jit(lambda b, x: gj.segment_reduce(gj.spmm(b, x), b.node_offsets))
    assert pooled(*gj.pad((batch, np.arange(1.0, 6)))).tolist() == [3, 5, 0]


def test_typed_blocks_become_dicts():
    hg = grt.HeteroGraph({(key := ("user", "rates", "film")): ([0, 1, 2], [0, 0, 1])})
    (block,) = gj.pad(grt.sample_blocks(hg, {"film": np.array([0])}, [-1], seed=0))
    x = np.float32(block.src_nodes["user"] + 1)
    assert jax.jit(lambda b: gj.spmm(b.graph[key], x))(block).tolist() == [3] + [0] * 15


@pytest.mark.parametrize("padded", [False, True])
@pytest.mark.parametrize(
    "function",
    [
        lambda g, x, w: gj.spmm(g, x),
        lambda g, x, w: gj.spmm(g, x, w, reduce="mean"),
        lambda g, x, w: gj.spmm(g, x, w[:, None], reduce="max", return_arg=True)[0],
        lambda g, x, w: gj.spmm(g, x, reduce="min", return_arg=True)[1] * x,
        lambda g, x, w: gj.sddmm(g, x, x),
        lambda g, x, w: gj.sddmm(g, x, w[:, None], op="mul", rhs_on="edge"),
        lambda g, x, w: gj.edge_softmax(g, gj.sddmm(g, x, x, op="sub")),
        lambda g, x, w: gj.scatter(gj.gather(x, np.arange(2001)[::-1]), np.arange(2001) // 3, 700),
    ],
)
def test_a_stack_of_large_inputs_gives_what_each_gives_alone(function, padded):
    rng = np.random.default_rng(0)
    src, dst = rng.integers(2001, size=(2, 5000))
    g = (
        gj.Edges(np.where(src % 7 == 0, -1, src), dst, 2001)
        if padded
        else grt.Graph(src, dst, 2001)
    )
    xs, w = rng.normal(size=(3, 2001, 35)).astype("f"), rng.normal(size=5000).astype("f")
    one = functools.partial(function, g, w=w)
    compiled = jax.jit(jax.vmap(one)).lower(xs).compile()
    np.testing.assert_allclose(compiled(xs), np.stack([one(x) for x in xs]), atol=1e-5)
    grads = jax.jit(jax.grad(lambda xs: jnp.sin(jax.vmap(one)(xs)).sum()))(xs)
    alone = np.stack([jax.grad(lambda x: jnp.sin(one(x)).sum())(x) for x in xs])
    np.testing.assert_allclose(grads, alone, atol=1e-3, rtol=1e-3)
    twice = jax.jit(jax.vmap(jax.vmap(one)))(np.stack([xs, xs[::-1]]))
    np.testing.assert_allclose(twice[1, ::-1], compiled(xs), atol=1e-5)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("width", [8, 13, 16])
def test_small_slices_on_a_thread_each_give_the_bits_of_single_calls(width, dtype):
    rng = np.random.default_rng(0)
    src, dst = rng.integers(3000, size=(2, 9000))
    xs, w = (jnp.asarray(rng.normal(size=shape), dtype) for shape in ((33, 3000, width), 9000))
    for g in (grt.Graph(src, dst, 3000), gj.Edges(src, dst, 3000)):
        one = functools.partial(gj.spmm, g, w=w)
        found = jax.jit(jax.vmap(one))(xs)
        assert np.array_equal(found, jnp.stack([one(x) for x in xs]))


def test_a_stack_of_no_slices_is_refused():
    over_slices, function = grt.get_func("xla.over_slices"), grt.get_func("graph.spmm")
    with pytest.raises(ValueError, match="count must be at least 1"):
        over_slices(function, [0], [(0, 3)], ["float32"], 1)


def test_an_eager_shard_map_leaves_an_edges_usable():
    e, x = gj.Edges([0, 1, -1], [2, 2, -1], 3), jnp.ones((1, 3))
    mesh, split = jax.sharding.Mesh(jax.devices()[:1], "d"), jax.sharding.PartitionSpec("d")
    sharded = jax.shard_map(
        lambda x: gj.spmm(e, x[0])[None], mesh=mesh, in_specs=split, out_specs=split
    )
    assert sharded(x)[0].tolist() == gj.spmm(e, x[0]).tolist() == [0, 0, 2]
    with pytest.raises(ValueError, match="read-only"):
        e.src[0] = 1
