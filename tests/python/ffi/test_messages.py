"""An error names the function that the user called, and advises only what exists."""

import jax.numpy as jnp
import numpy as np
import pytest
import torch

import graphrt as grt
import graphrt.jax as gj
import graphrt.torch as gt

G, X = grt.Graph([0, 1], [1, 0]), np.ones(2)


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("Graph", lambda: grt.Graph(object(), [0])),
        ("Graph", lambda: grt.Graph([0], [0], "two")),
        ("Graph.from_csr", lambda: grt.Graph.from_csr([0, 1], object(), 1)),
        ("Graph.from_edge_index", lambda: grt.Graph.from_edge_index(object())),
        ("Graph.from_edge_index", lambda: grt.Graph.from_edge_index(np.ones((2, 1)))),
        ("subgraph", lambda: G.subgraph(object())),
        ("spmm", lambda: grt.spmm(G, object())),
        ("spmm", lambda: grt.spmm("g", X)),
        ("spmm", lambda: grt.spmm(G, np.array(["a", "b"]))),
        ("spmm", lambda: gt.spmm(G, torch.ones(2), reduce="most")),
        ("spmm", lambda: gj.spmm(G, jnp.ones(2), reduce="most")),
        ("pagerank", lambda: grt.pagerank(G, damping="high")),
        ("sample_blocks", lambda: grt.sample_blocks(G, [0], "all", seed=0)),
        ("cast", lambda: grt.cast(object(), "float32")),
        ("to_shared", lambda: grt.to_shared(object())),
    ],
)
def test_it_starts_with_the_users_function(name, call):
    with pytest.raises((TypeError, ValueError, BufferError), match=f"^{name}: ") as caught:
        call()
    assert not any(word in str(caught.value) for word in ("from_dlpack", "graph.", "array."))


def test_graphrt_torch_is_advised_only_for_what_it_has():
    w = torch.ones(2, requires_grad=True)
    with pytest.raises(BufferError, match=r"use graphrt\.torch\.spmm"):
        grt.spmm(G, w)
    for call in (lambda: grt.sparse_product(G, G, w), lambda: grt.sssp(G, 0, w)):
        with pytest.raises(BufferError, match="detach") as caught:
            call()
        assert "graphrt.torch" not in str(caught.value)


def test_a_cached_layer_says_that_it_keeps_its_graph():
    layer = gt.nn.GCNConv(1, 1, cached=True)
    layer(torch.ones(2, 1), G)
    with pytest.raises(ValueError, match="cached=True it keeps its first graph"):
        layer(torch.ones(3, 1), grt.Graph([0], [2]))
