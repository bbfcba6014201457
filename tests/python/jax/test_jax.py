"""graphrt.jax, through the FFI and through callbacks, against finite differences."""

import gc
import os
import subprocess
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import graphrt as grt
import graphrt.jax as gj
import support
from calls import CALLS, EDGES, GRAPH, ONE_OF_EACH


@pytest.fixture(params=["ffi", "callback"])
def route(request, monkeypatch):
    if request.param == "callback":
        monkeypatch.setenv("GRAPHRT_JAX_FFI", "0")
    elif not gj._call._uses_ffi():
        pytest.skip("this release of JAX is older than the FFI")
    return request.param


def slopes(call, grad):
    """Along a random direction in each input, by central differences of graphrt's own function."""
    for i, x in enumerate(floats := call.floats()):
        direction = np.random.default_rng(i).standard_normal(x.shape)
        ends = [
            call.run(grt, *floats[:i], x + step * direction, *floats[i + 1 :])
            for step in (1e-6, -1e-6)
        ]
        yield direction, np.sum((ends[0] - ends[1]) * grad) / 2e-6


def check(call, wrap, dtype, tolerance):
    def both(grad, *inputs):
        out, pull = jax.vjp(partial(call.run, gj), *inputs)
        return out, pull(grad)

    expected = call.run(grt, *call.floats())
    grad = np.random.default_rng(0).standard_normal(expected.shape)
    out, grads = wrap(both)(*(jnp.asarray(x, dtype) for x in (grad, *call.floats())))
    assert out.dtype == dtype
    assert_allclose(out, expected, tolerance, tolerance)
    for ours, (direction, slope) in zip(grads, slopes(call, grad), strict=True):
        assert_allclose(np.sum(np.asarray(ours) * direction), slope, tolerance, tolerance)


@pytest.mark.parametrize("call", CALLS, ids=str)
def test_values_and_gradients(route, call):
    check(call, jax.jit, "float32", 1e-4)


@pytest.mark.parametrize("call", ONE_OF_EACH, ids=str)
def test_with_x64_and_without_jit(call):
    jax.config.update("jax_enable_x64", True)
    try:
        for wrap in (jax.jit, lambda function: function):
            check(call, wrap, "float64", 1e-7)
    finally:
        jax.config.update("jax_enable_x64", False)


def test_the_graph_is_static_and_outlives_what_was_compiled(route):
    x = jnp.arange(3.0, dtype=jnp.bfloat16)
    function = jax.jit(gj.spmm, static_argnums=0)
    assert [function(grt.Graph([i], [0], 3), x)[0] for i in range(3)] == [0, 1, 2]
    lowered = jax.jit(partial(gj.spmm, grt.Graph([2], [1], 3))).lower(x)
    assert ("graphrt_call" in lowered.as_text()) == (route == "ffi")
    compiled = lowered.compile()
    del lowered
    jax.clear_caches()
    gc.collect()
    function(grt.Graph([0], [0], 3), x)
    assert compiled(x).tolist() == [0, 2, 0]


def test_a_dropped_program_finishes_and_then_frees_its_graph(route):
    x, g = jnp.ones((600, 600)), grt.Graph([0], [1], 600).to_shared()
    path = f"/dev/shm/graphrt.{g.shared_name}"
    out = jax.jit(lambda x, g=g: gj.spmm(g, jnp.linalg.matrix_power(x / 600, 64)))(x)
    del g
    for _ in range(2):
        jax.clear_caches()
        gc.collect()
        jax.jit(lambda x: gj.spmm(GRAPH, x))(x[:5]).block_until_ready()
        assert_allclose(out[1].sum(), 1, 1e-3)
    assert not os.path.exists(path)


def test_vmap_args_traced_ids_and_other_dtypes(route):
    x = np.random.default_rng(0).random((3, 5, 2), np.float32)
    total = lambda x: gj.spmm(GRAPH, x, reduce="max", return_arg=True)[0].sum()  # noqa: E731
    assert_array_equal(jax.vmap(jax.grad(total))(x), [jax.grad(total)(one) for one in x])
    ours = jax.jit(partial(gj.spmm, GRAPH, reduce="max", return_arg=True))(x[0])
    assert_array_equal(ours, grt.spmm(GRAPH, x[0], reduce="max", return_arg=True))
    for values in (x[0], x[0] > 0.5, np.arange(5)):
        assert_array_equal(jax.jit(gj.gather)(values, EDGES.src), values[EDGES.src])


def test_a_seed_may_be_traced(route):
    a, values = np.zeros((5, 2), "f"), np.ones((5, 2, 1), "f")
    attend = jax.jit(lambda seed: gj.gat_attention(GRAPH, a, a[:4], values, dropout=0.5, seed=seed))
    for seed in (3, -4):
        assert_array_equal(
            attend(seed), grt.gat_attention(GRAPH, a, a[:4], values, dropout=0.5, seed=seed)
        )
    assert_array_equal(attend(jax.random.key(1)), attend(jax.random.PRNGKey(1)))
    assert (attend(jax.random.key(1)) != attend(jax.random.key(2))).any()


def test_a_bad_traced_id_is_an_error_at_run_time(route):
    with pytest.raises(Exception, match=r"gather: index\[0\] is 9"):
        jax.jit(gj.gather)(jnp.ones(3), jnp.array([9])).block_until_ready()


X = np.ones((5, 2), "f")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: gj.spmm(GRAPH, x[:2]), ValueError, r"x must have 5 rows, got shape \(2, 2\)"),
        (lambda x: gj.spmm(GRAPH, x, reduce="all"), ValueError, "must be one of 'sum'"),
        (lambda x: gj.spmm(GRAPH, x.astype(int)), TypeError, "int32"),
        (lambda x: gj.spmm(x, x), TypeError, "g must be a Graph"),
        (lambda x: gj.gather(x, [2**32]), IndexError, "does not fit in int32"),
        (lambda x: gj.scatter(x, [0] * 5, -1), ValueError, "size must be between"),
        (lambda x: gj.segment_reduce(x, []), ValueError, "at least one entry"),
        (
            lambda x: gj.gat_attention(GRAPH, x, x[:4], x[..., None], dropout=0.5),
            ValueError,
            "needs a seed",
        ),
    ],
)
def test_bad_input_is_refused_while_tracing(call, error, message):
    with pytest.raises(error, match=message):
        jax.eval_shape(call, X)


def test_the_declared_abi_is_jaxlibs():
    if not gj._call._uses_ffi():
        pytest.skip("this release of JAX is older than the FFI")
    pairs = {
        "CallFrame": ("CallFrame", "api:api context:ctx inputs:args results:rets attributes:attrs"),
        "Buffer": ("Buffer", "element:dtype data:data rank:rank extents:dims"),
        "Buffers": ("Args", "count:size items:args"),
        "Attributes": ("Attrs", "items:attrs"),
        "Text": ("ByteSpan", "data:ptr size:len"),
        "Api": (
            "Api",
            "version:api_version create_error:XLA_FFI_Error_Create get_stream:XLA_FFI_Stream_Get",
        ),
        "StreamRequest": ("Stream_Get_Args", "context:ctx stream:stream"),
        "Version": ("Api_Version", "major:major_version minor:minor_version"),
        "Metadata": ("Metadata", "version:api_version traits:traits"),
        "Extension": ("Metadata_Extension", "type:extension_base.type metadata:metadata"),
        "ErrorRequest": ("Error_Create_Args", "message:message code:errc"),
    }
    facts = [
        f"offsetof({ours}, {field.split(':')[0]}) == offsetof(XLA_FFI_{theirs}, "
        f"{field.split(':')[1]})"
        for ours, (theirs, fields) in pairs.items()
        for field in fields.split()
    ]
    facts += [
        f"+k{name} == +XLA_FFI_DataType_{name}"
        for name in [
            "PRED",
            "S8",
            "S16",
            "S32",
            "S64",
            "U8",
            "U16",
            "U32",
            "U64",
            "F16",
            "F32",
            "F64",
            "BF16",
            "C64",
            "C128",
        ]
    ]
    facts += [
        "kMetadataExtension == XLA_FFI_Extension_Metadata",
        "kInvalidArgument == XLA_FFI_Error_Code_INVALID_ARGUMENT",
    ]
    source = '#include "interop/xla_abi.h"\n#include "xla/ffi/api/c_api.h"\n'
    source += "using namespace graphrt::xla;\n"
    command = [
        "g++",
        "-fsyntax-only",
        "-fpermissive",
        "-w",
        f"-I{support.ROOT}/src",
        f"-I{jax.ffi.include_dir()}",
        "-xc++",
        "-",
    ]
    result = subprocess.run(
        command,
        input=source + "".join(f"static_assert({fact});\n" for fact in facts),
        text=True,
        capture_output=True,
        check=False,
    )
    assert result.returncode == 0, result.stderr
