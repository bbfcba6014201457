"""Under any of JAX's transformations, a call gives the right answer or raises."""

from pathlib import Path

import jax
import jax.numpy as jnp
import pytest

import graphrt as grt
import graphrt.jax as gj
from support import run_python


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


def test_a_newer_jax_says_that_it_is_slower(monkeypatch):
    monkeypatch.setattr(jax, "__version_info__", (99, 0, 0))
    with pytest.warns(RuntimeWarning, match="slower"):
        out = jax.jit(lambda x: gj.spmm(grt.Graph([0], [1]), x))(jnp.ones(2))
    assert out.tolist() == [0, 1]


def test_a_tracer_is_sent_to_graphrt_jax():
    with pytest.raises(TypeError, match=r"traced by JAX.*graphrt\.jax"):
        jax.jit(lambda x: grt.spmm(grt.Graph([0], [1]), x))(jnp.ones(2))
