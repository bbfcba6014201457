"""What test_transformations.py runs in a process with two CPU devices, beside plain JAX."""

import os
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import graphrt as grt
import graphrt.jax as gj

MESH = Mesh(np.array(jax.devices()), "d")
COLUMNS, WHOLE = PartitionSpec(None, "d"), PartitionSpec()
SRC, DST = np.array([0, 1]), np.array([1, 0])
G, X, W = grt.Graph(SRC, DST), jnp.array([[1.0, 10], [2, 20]]), jnp.ones(2)


def plain_spmm(_, x, w):
    return jnp.zeros_like(x).at[DST].add(x[SRC] * w[:, None])


def once(spmm, x, w):
    return spmm(G, x, w)


def in_a_scan(spmm, x, w):
    return jax.lax.scan(lambda h, _: (spmm(G, h, w), None), x, length=3)[0]


def in_a_branch(spmm, x, w):
    return jax.lax.cond(w[0] > 0, lambda: spmm(G, x, w), lambda: x)


def recomputed(spmm, x, w):
    return jax.checkpoint(lambda x, w: spmm(G, x, w) ** 2)(x, w)


def batched(spmm, x, w):
    return jax.vmap(lambda w: spmm(G, x, w))(jnp.stack([w, 2 * w])).sum(0)


def of_replicated_arrays_alone(spmm, x, w):
    return x * spmm(G, w[:, None], w)


def gradients(body, w, wrap=lambda f: f, **options):
    mapped = jax.shard_map(body, mesh=MESH, in_specs=(COLUMNS, WHOLE), out_specs=COLUMNS, **options)
    return wrap(jax.grad(lambda x, w: mapped(x, w).sum(), (0, 1)))(X, w)


def assert_same(ours, theirs):
    jax.tree.map(partial(np.testing.assert_allclose, rtol=1e-5), ours, theirs)


assert gradients(partial(once, gj.spmm), W, jax.jit)[1].tolist() == [11, 22]
w = jnp.array([0.5, 3])
for body in (once, in_a_scan, in_a_branch, recomputed, batched, of_replicated_arrays_alone):
    plain = jax.jit(jax.grad(lambda x, w, body=body: body(plain_spmm, x, w).sum(), (0, 1)))
    assert_same(gradients(partial(body, gj.spmm), w, jax.jit), plain(X, w))
assert_same(
    *(gradients(partial(once, f), w, jax.jit, check_vma=False) for f in (gj.spmm, plain_spmm))
)
assert_same(
    gradients(lambda x, w: gj.sddmm(G, x, w[:, None], op="mul"), w, jax.jit),
    gradients(lambda x, w: x[SRC] * w[DST, None], w, jax.jit),
)

# Each device has a graph of its own, and the weights' second derivative is summed over them.
stacked = jax.tree.map(
    lambda *ids: np.stack(ids),
    gj.Edges([0, -1, 1], [1, -1, 1], 2),
    gj.Edges([1, 0, 0], [0, 0, -1], 2),
)


def loss(e, w):
    return jnp.sin(gj.spmm(e, X * w, reduce="mean")).sum()


@partial(jax.shard_map, mesh=MESH, in_specs=(PartitionSpec("d"), WHOLE), out_specs=WHOLE)
def total(e, w):
    return jax.lax.psum(loss(jax.tree.map(lambda ids: ids[0], e), w), "d")


def plain_total(w):
    return 2 * jnp.sin((X * w).mean(0)).sum()


for derive in (jax.grad, jax.hessian):
    assert_same(jax.jit(derive(total, 1))(stacked, w), derive(plain_total)(w))
assert_same(jax.grad(total, 1)(stacked, w), jax.grad(plain_total)(w))

sharded = jax.device_put(X, NamedSharding(MESH, COLUMNS))
assert_same(jax.jit(lambda x: gj.spmm(G, x, w))(sharded), plain_spmm(G, X, w))
for spmm in (grt.spmm, gj.spmm):
    with pytest.raises(BufferError, match=r"spmm.*sharded over 2 devices"):
        spmm(G, sharded)

os.environ["GRAPHRT_JAX_FFI"] = "0"
assert gradients(partial(once, gj.spmm), W)[1].tolist() == [11, 22]
