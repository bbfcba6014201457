"""Every function under each of JAX's transformations, and under pairs, beside plain JAX."""

import itertools
import os
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import graphrt as grt
import graphrt.jax as gj
from calls import CALLS, ONE_OF_EACH, Call, on_another_graph, rows_of
from plain import Plain
from support import run_python

PLAIN = Plain(jnp, jnp.asarray)
PAIRS_EACH = 36 if "GRAPHRT_ALL_PAIRS" in os.environ else 2


@pytest.fixture
def x64():
    jax.config.update("jax_enable_x64", True)
    yield
    jax.config.update("jax_enable_x64", False)


# Each takes a function from arrays to a tuple of them, and gives another.


def reverse(f):
    def pulled(*inputs):
        outs, pull = jax.vjp(f, *inputs)
        return pull(tuple(map(jnp.sin, outs)))

    return pulled


def forward(f):
    return lambda *inputs: jax.jvp(f, inputs, tuple(map(jnp.cos, inputs)))[1]


def mapped(f):
    return lambda *inputs: jax.vmap(f, -1)(*(jnp.stack([x, x * 2, x**3 / 4], -1) for x in inputs))


def last_mapped(f):
    def run(*inputs):
        *shared, last = inputs
        return jax.vmap(partial(f, *shared))(jnp.stack([last, last**3 / 4]))

    return run


def scanned(f):
    def run(first, *others):
        step = lambda x, _: (x * 1.5, f(x, *others))  # noqa: E731
        return jax.lax.scan(step, first, length=2)[1]

    return run


TRANSFORMS = reverse, forward, mapped, last_mapped, scanned, jax.checkpoint
PAIRS = list(itertools.product(TRANSFORMS, repeat=2))


def padded(call, seed):
    """The call on an Edges, with padding that has NaN for its rows, at the end or anywhere."""
    if "g" not in call.arguments:
        return lambda *floats: call.run(gj, *floats)
    g, rng = call.arguments["g"], np.random.default_rng(seed)
    length = g.num_edges + 3
    real = np.sort(rng.permutation(length)[: g.num_edges]) if seed % 2 else np.arange(g.num_edges)
    ends = rng.permuted(np.tile([[0], [-1]], length), axis=0)
    ends[:, real] = g.edge_index()

    def run(*floats):
        floats = [
            jnp.full((length, *x.shape[1:]), jnp.nan).at[real].set(x) if on == "edge" else x
            for x, on in zip(floats, rows_of(call).values(), strict=True)
        ]
        e = gj.Edges(*jax.lax.optimization_barrier(ends), (g.num_src, g.num_dst))
        out = Call(call.function, call.arguments | {"g": e}).run(gj, *floats)
        is_per_edge = call.function in ("sddmm", "edge_softmax")
        return out[real] + out.at[real].set(0).sum(0) if is_per_edge else out

    return run


def compare(call, ours, transforms):
    def results(function):
        all_of = lambda *x: [t(lambda *x: (function(*x),))(*x) for t in transforms]  # noqa: E731
        compiled = jax.jit(all_of).lower(*call.floats())
        return compiled.compile({"xla_backend_optimization_level": 0})(*call.floats())

    close = partial(np.testing.assert_allclose, rtol=1e-9, atol=1e-9, equal_nan=False)
    jax.tree.map(close, results(ours), results(partial(call.run, PLAIN)))


def composed(*transforms):
    first, *rest = transforms
    return lambda f: first(composed(*rest)(f) if rest else f)


@pytest.mark.parametrize(("seed", "call"), list(enumerate(CALLS)), ids=str)
def test_pairs_of_transformations(x64, seed, call):
    call = on_another_graph(call, seed)
    pairs = [PAIRS[(seed * PAIRS_EACH + k) % len(PAIRS)] for k in range(PAIRS_EACH)]
    ours = padded(call, seed) if seed % 3 else partial(call.run, gj)
    compare(call, ours, [composed(*pair) for pair in pairs])


@pytest.mark.parametrize("call", ONE_OF_EACH, ids=lambda call: call.function)
def test_each_transformation_and_a_third_derivative(x64, call):
    call = on_another_graph(call, 3)
    compare(call, padded(call, 1), [*TRANSFORMS, composed(forward, reverse, reverse)])


@pytest.mark.parametrize("call", ONE_OF_EACH[::2], ids=lambda call: call.function)
def test_a_hessian_without_jit(x64, call):
    call = on_another_graph(call, 2)
    ours, theirs = (
        wrap(jax.hessian(lambda *x, f=f: jnp.sin(f(*x)).sum()))(*call.floats())
        for wrap, f in ((lambda f: f, padded(call, 1)), (jax.jit, partial(call.run, PLAIN)))
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-9, equal_nan=False)


def test_a_linear_call_has_a_transpose():
    g, x = grt.Graph([0, 1, 1], [1, 2, 0]), jnp.array([1.0, 2, 4])
    assert jax.linear_transpose(partial(gj.spmm, g), x)(x)[0].tolist() == [2, 5, 0]
    with pytest.raises(TypeError, match="not linear in x"):
        jax.linear_transpose(partial(gj.spmm, g, reduce="max"), x)(x)


def test_on_two_devices():
    script = Path(__file__).with_name("on_two_devices.py").read_text()
    run_python(script, JAX_NUM_CPU_DEVICES="2", JAX_PLATFORMS="cpu")


def test_a_saved_program_does_not_run_on_another_processs_graph(tmp_path):
    start = """
        import pickle, sys, jax, jax.numpy as jnp, graphrt as grt, graphrt.jax as gj
        from jax.experimental import serialize_executable as saving
        x, g = jnp.arange(2.0), grt.Graph([0, 1], [int(sys.argv[2])] * 2, 2)
        compiled = jax.jit(lambda x: gj.spmm(g, x)).lower(x).compile()
        if sys.argv[2] == "0":
            pickle.dump(saving.serialize(compiled), open(sys.argv[1], "wb"))
            sys.exit()
        try:
            print(saving.deserialize_and_load(*pickle.load(open(sys.argv[1], "rb")))(x))
        except Exception as error:
            print(error)
    """
    run_python(start, tmp_path / "program", 0, JAX_PLATFORMS="cpu")
    assert "not in this process" in run_python(start, tmp_path / "program", 1, JAX_PLATFORMS="cpu")


def test_a_newer_jax_keeps_the_ffi(monkeypatch):
    monkeypatch.setattr(jax, "__version_info__", (99, 0, 0))
    lowered = jax.jit(lambda x: gj.spmm(grt.Graph([0], [1]), x)).lower(jnp.ones(2))
    assert "graphrt_call" in lowered.as_text()


def test_a_tracer_is_sent_to_graphrt_jax():
    with pytest.raises(TypeError, match=r"traced by JAX.*graphrt\.jax"):
        jax.jit(lambda x: grt.spmm(grt.Graph([0], [1]), x))(jnp.ones(2))
