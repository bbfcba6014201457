"""Sampling from arrays that stay their owner's."""

import collections
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import graphrt as grt
import support


def view_on(on, indptr, indices):
    return grt.CsrView(on.put(np.array(indptr)), on.put(np.array(indices)))


@given(
    support.graphs(square=True),
    support.rngs,
    st.sampled_from([None, "uniform", "last"]),
    st.booleans(),
)
def test_a_view_draws_what_its_graph_does(device, edges, rng, strategy, replace):
    times = rng.permutation(len(edges.src)) if strategy else edges.src  # As a Graph orders a row.
    order = np.lexsort((times, edges.dst))
    src, dst = edges.src[order], edges.dst[order]
    view = view_on(device, np.searchsorted(dst, np.arange(edges.num_dst + 1)), src)
    g = grt.Graph(device.put(src), device.put(dst), edges.num_dst)
    seeds = rng.permutation(edges.num_dst)[:4]
    options = {"seed": 1, "replace": replace, "disjoint": True}
    if strategy:
        when = device.put(rng.integers(0, len(src) + 1, len(seeds)))
        options |= {"edge_time": device.put(times[order]), "seed_time": when, "strategy": strategy}
    samples = [grt.sample_subgraph(own, device.put(seeds), [2, 3], **options) for own in (view, g)]
    for ours, theirs in zip(
        *(device.get([s.nodes, s.edge_ids, s.graph.edge_index()]) for s in samples), strict=True
    ):
        assert_array_equal(ours, theirs)


@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.25, 4), (4, 0.5)])
def test_a_walk_has_node2vecs_odds(device, p, q):
    view = view_on(device, [0, 2, 5, 5, 5], [1, 2, 0, 2, 3])
    paths = device.get(grt.random_walk(view, device.put(np.zeros(3000, int)), 2, seed=0, p=p, q=q))
    assert (paths[paths[:, 1] == 2, 2] == -1).all()
    odds = {0: 1 / p, 2: 1, 3: 1 / q}
    found = collections.Counter(paths[paths[:, 1] == 1, 2].tolist())
    support.assert_follows(found, {node: odd / sum(odds.values()) for node, odd in odds.items()})


@pytest.mark.parametrize(
    ("indptr", "indices", "error"),
    [
        ([0, 2], [0], ValueError),
        ([1, 0], [0], ValueError),
        ([-1, 1], [0], ValueError),
        ([0, 1], [1], IndexError),
        ([0, 1], [-1], IndexError),
    ],
)
def test_what_is_read_is_checked(device, indptr, indices, error):
    view, seeds = view_on(device, indptr, indices), device.put(np.array([0]))
    with pytest.raises(error, match="ind"):
        grt.sample_subgraph(view, seeds, [2], seed=0)
    with pytest.raises(error, match="ind"):
        grt.random_walk(view, seeds, 2, seed=0)


def test_a_row_out_of_order_never_gives_the_future(device):
    view, put = view_on(device, [0, 5], [0] * 5), lambda ids: device.put(np.array(ids))
    outcomes = set()
    for times in itertools.permutations(range(5)):
        try:
            s = grt.sample_subgraph(
                view, put([0]), [-1], seed=0, edge_time=put(times), seed_time=put([2])
            )
            outcomes |= {times[edge] for edge in device.get(s.edge_ids)}
        except ValueError as error:
            outcomes.add("refused" if "order of time" in str(error) else error)
    assert outcomes == {0, 1, 2, "refused"}
