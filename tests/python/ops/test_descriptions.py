"""Each description agrees with its function and its kernel, and needs no particular framework."""

import inspect

import jax
import numpy as np
import pytest

import graphrt as grt
import graphrt.jax as gj
import graphrt.torch as gt
from calls import CALLS, ONE_OF_EACH
from graphrt import _ops
from graphrt._ops._operation import annotations_of, kernel_arguments, operations


def parameters(function):
    found = inspect.signature(function).parameters.values()
    return [(p.name, p.kind, p.default) for p in found if p.name not in ("out", "num_nodes")]


@pytest.mark.parametrize("name", _ops.__all__)
def test_the_three_functions_have_one_signature(name):
    assert parameters(getattr(grt, name)) == parameters(getattr(gt, name))
    assert parameters(getattr(grt, name)) == parameters(getattr(gj, name))
    with pytest.raises(TypeError, match=rf"^{name}\(\) got an unexpected keyword argument 'nope'"):
        getattr(gt, name)(nope=1)


@pytest.mark.parametrize("operation", operations(), ids=lambda operation: operation.name)
def test_a_description_has_every_argument_of_its_kernel(operation):
    for name in kernel_arguments(operation):
        assert name in annotations_of(operation) or getattr(operation, name) is None


@pytest.fixture
def composed(monkeypatch):
    """With no fused backward kernel, as a new operation starts out."""
    for operation in operations():
        if operation.name not in ("scatter", "segment_reduce"):  # Theirs is an operation too.
            monkeypatch.setattr(operation, "backward", lambda *_: None)


@pytest.mark.parametrize("call", [*CALLS[:35:3], *ONE_OF_EACH], ids=str)
def test_composed_gradients_serve_jax_too(call, request):
    inputs = [x.astype("f") for x in call.floats()]

    def gradients():
        loss = lambda inputs: (call.run(gj, *inputs) ** 2).sum()  # noqa: E731
        return jax.jit(jax.grad(loss))(inputs)

    fused = gradients()
    request.getfixturevalue("composed")
    for ours, expected in zip(gradients(), fused, strict=True):
        np.testing.assert_allclose(ours, expected, 1e-4, 1e-4)
