"""Two sets of nodes stay two, though they are of one size."""

import copy
import pickle

import numpy as np
import pytest
import scipy.sparse

import graphrt as grt

SRC, DST = [0, 0, 1, 2], [0, 1, 1, 0]


def two_sets():
    return grt.Graph(SRC, DST, 3, bipartite=True)


def test_the_flag_or_else_the_counts_decide():
    assert not grt.Graph(SRC, DST).bipartite
    assert not grt.Graph(SRC, DST, (3, 3), bipartite=False).bipartite
    assert grt.Graph(SRC, DST, (3, 2)).bipartite
    g = grt.Graph(SRC, DST, bipartite=True)
    assert (g.bipartite, g.num_src, g.num_dst) == (True, 3, 2)
    assert repr(two_sets()) == "Graph(num_nodes=(3, 3), num_edges=4, bipartite=True)"
    with pytest.raises(ValueError, match="bipartite=False needs as many"):
        grt.Graph(SRC, DST, (3, 2), bipartite=False)
    with pytest.raises(TypeError, match="bipartite"):
        grt.Graph(SRC, DST, bipartite="yes")


@pytest.mark.parametrize(
    "derive",
    [
        lambda g: g.reverse(),
        lambda g: g.sort_edges()[0],
        lambda g: g.sort_edges("src")[0],
        lambda g: g.coalesce()[0],
        lambda g: g.remove_edges([0])[0],
        lambda g: g.edge_subgraph([1])[0],
        lambda g: g.submatrix(src=[0, 1], dst=[1, 2])[0],
        lambda g: g.to("cpu"),
        lambda g: grt.batch([g, g]).graph,
        lambda g: grt.unbatch(grt.batch([g, g]))[1],
        lambda g: grt.sparse_sum([g], [grt.zeros(4, "float32", device=g.device)])[0],
        lambda g: grt.sample_neighbors(g, [0], 1, seed=0)[0],
        lambda g: pickle.loads(pickle.dumps(g)),
        copy.deepcopy,
    ],
)
def test_what_is_derived_keeps_it(device, derive):
    assert derive(two_sets().to(device.device)).bipartite
    assert not derive(grt.Graph(SRC, DST).to(device.device)).bipartite


def test_every_constructor_and_shared_memory_take_it():
    shared = two_sets().to_shared()
    made = [
        grt.Graph.from_edge_index(np.array([SRC, DST]), 3, bipartite=True),
        grt.Graph.from_csr([0, 1, 2], [1, 0], 2, bipartite=True),
        grt.Graph.from_csc([0, 1, 2], [1, 0], 2, bipartite=True),
        grt.Graph.from_scipy(scipy.sparse.eye_array(2), bipartite=True),
        grt.Graph.open_shared(shared.shared_name),
        grt.sparse_product(two_sets(), grt.Graph(SRC, DST))[0],
    ]
    assert [g.bipartite for g in made] == [True] * len(made)


@pytest.mark.parametrize(
    "call",
    [
        lambda g: g.num_nodes,
        lambda g: g.add_self_loops(),
        lambda g: g.remove_self_loops(),
        lambda g: g.to_undirected(),
        lambda g: g.subgraph([0]),
        lambda g: g.k_hop_subgraph([0], 1),
        lambda g: g.permute([0, 1, 2]),
        lambda g: g.compact(),
        lambda g: grt.bfs(g, 0),
        lambda g: grt.random_walk(g, [0], 1, seed=0),
        lambda g: grt.sample_blocks(g, [0], [1], seed=0),
        grt.pagerank,
        grt.connected_components,
        grt.triangle_count,
    ],
)
def test_what_needs_one_set_refuses(call):
    with pytest.raises(ValueError, match="bipartite"):
        call(two_sets())


def test_a_pair_of_equal_ids_is_no_loop(device):
    src, dst = grt.negative_sample(two_sets().to(device.device), 5, seed=0)
    free = {(i, j) for i in range(3) for j in range(3)} - set(zip(SRC, DST, strict=True))
    assert set(zip(src.tolist(), dst.tolist(), strict=True)) == free
    assert sorted(two_sets().to_networkx().edges()) == [(0, 3), (0, 4), (1, 4), (2, 3)]
