"""PyG, as a reference for the layers."""

import warnings

import pytest
import torch
from torch.testing import assert_close

with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(action="ignore"):
    # PyG decorates a few helpers with this, which the newest PyTorch lacks.
    patch.setattr(torch.jit, "script", lambda target: target, raising=False)
    import torch_geometric.nn as pyg
    from torch_geometric import EdgeIndex

__all__ = ["EdgeIndex", "assert_same", "pyg"]


def assert_same(layers, outs, inputs, retain_graph=True):
    """The results, and the gradients of every input and parameter."""
    assert_close(*outs)
    grad, found = torch.randn_like(outs[0]), []
    for layer, out in zip(layers, outs, strict=True):
        weights = [weight for _, weight in sorted(layer.named_parameters())]
        found.append(
            torch.autograd.grad(
                out,
                [*weights, *(x for x in inputs if x.requires_grad)],
                grad,
                allow_unused=True,
                materialize_grads=True,
                retain_graph=retain_graph,
            )
        )
    assert_close(*found)
