"""Unchanged PyG programs, and pyg_lib's other operators."""

import collections

import pyg_lib
import pytest
import torch
import torch_geometric.nn as pyg
from scipy.interpolate import BSpline
from torch import tensor
from torch.autograd import gradcheck
from torch.testing import assert_close
from torch_geometric import loader, typing, utils
from torch_geometric.data import Data, HeteroData

from support import assert_follows


def graph(nodes=40, edges=200, **extra):
    return Data(edge_index=torch.randint(nodes, (2, edges)), num_nodes=nodes, **extra)


def test_pyg_switches_every_feature_on():
    names = "PYG_LIB GMM SEGMM SAMPLED_OP SOFTMAX INDEX_SORT METIS"
    names += " EDGE_TIME_NEIGHBOR_SAMPLE WEIGHTED_NEIGHBOR_SAMPLE"
    assert all(getattr(typing, f"WITH_{name}") for name in names.split())


@pytest.mark.parametrize("disjoint", [False, True])
@pytest.mark.parametrize("workers", [0, 1])
def test_a_batch_has_the_edges_asked_for(disjoint, workers):
    data, seeds = graph(), tensor([3, 9, 3, 20, 7])
    degrees = utils.degree(data.edge_index[1], 40).long()
    batches = loader.NeighborLoader(
        data, [3, 2], seeds, batch_size=3, disjoint=disjoint, num_workers=workers
    )
    for batch, own in zip(batches, seeds.split(3), strict=True):
        assert_close(batch.n_id[: len(own)], own)
        assert_close(batch.n_id[batch.edge_index], data.edge_index[:, batch.e_id])
        nodes = batch.num_sampled_nodes
        fanouts = tensor([3, 2, 0]).repeat_interleave(tensor(nodes))
        assert_close(
            batch.edge_index[1].bincount(minlength=sum(nodes)), degrees[batch.n_id].minimum(fanouts)
        )
        assert sum(batch.num_sampled_edges) == batch.num_edges
        if disjoint:
            assert_close(*batch.batch[batch.edge_index])


def test_weights_are_followed_and_torch_seeds_the_draws():
    star = Data(edge_index=tensor([[1, 2, 3, 4], [0] * 4]), num_nodes=5, w=tensor([1.0, 0, 2, 5]))
    batches = loader.NeighborLoader(
        star, [1], tensor([0] * 2000), batch_size=2000, disjoint=True, weight_attr="w"
    )
    draws = []
    for seed in 1, 1, 2:
        torch.manual_seed(seed)
        draws.append(next(iter(batches)).e_id.tolist())
    assert draws[0] == draws[1] != draws[2]
    assert_follows(collections.Counter(draws[0]), {0: 1 / 8, 2: 2 / 8, 3: 5 / 8})


def test_types_and_time():
    data, rates = HeteroData(), ("user", "rates", "item")
    data["user"].num_nodes, data["item"].num_nodes = 30, 6
    data[rates].edge_index = torch.stack([torch.randint(30, (90,)), torch.randint(6, (90,))])
    data[rates].time, when = torch.randperm(90), torch.randint(90, (6,))
    options = {"time_attr": "time", "temporal_strategy": "last", "batch_size": 6}
    batch = next(iter(loader.NeighborLoader(data, [2], "item", when, **options)))
    edges, whole = batch[rates], data[rates]
    assert_close(batch["user"].n_id[edges.edge_index[0]], whole.edge_index[0, edges.e_id])
    for item in range(6):
        past = whole.time[(whole.edge_index[1] == item) & (whole.time <= when[item])]
        assert (
            sorted(edges.time[edges.edge_index[1] == item].tolist()) == sorted(past.tolist())[-2:]
        )


def test_a_sampler_sees_its_arrays_change():
    rowptr, col, seed = tensor([0, 1, 1, 1]), tensor([1]), tensor([0])
    for node in 1, 2:
        col[0] = node
        assert torch.ops.pyg.neighbor_sample(rowptr, col, seed, [1])[2].tolist() == [0, node]
    col[0] = 3
    with pytest.raises(IndexError, match="indices"):
        torch.ops.pyg.neighbor_sample(rowptr, col, seed, [1])


def test_a_subgraph_keeps_the_edges_among_its_nodes():
    made = pyg_lib.sampler.subgraph(tensor([0, 2, 3, 5]), tensor([1, 2, 0, 0, 1]), tensor([2, 0]))
    assert [x.tolist() for x in made] == [[0, 1, 2], [1, 0], [3, 1]]


def test_node2vec_walks_along_edges():
    index = utils.to_undirected(torch.stack([torch.arange(20), torch.randperm(20)]))
    walks = pyg.Node2Vec(index, 4, 5, 5, p=0.5, q=2).pos_sample(torch.arange(20))
    steps = torch.stack([walks[:, :-1].flatten(), walks[:, 1:].flatten()])
    assert utils.to_dense_adj(index)[0][steps[0], steps[1]].all()


def test_metis_finds_two_cliques():
    clique = torch.combinations(torch.arange(0, 12, 2)).T
    data = Data(
        edge_index=utils.to_undirected(torch.cat([clique, clique + 1, tensor([[0], [1]])], 1)),
        num_nodes=12,
    )
    assert [part.num_edges for part in loader.ClusterData(data, 2, log=False)] == [30, 30]


def test_products_sorts_and_softmax():
    x, w, bias, ptr = (
        torch.randn(5, 3),
        torch.randn(3, 3, 2),
        torch.randn(3, 2),
        tensor([0, 2, 2, 5]),
    )
    parts = x.split([2, 0, 3])
    expected = [part @ w[i] + bias[i] for i, part in enumerate(parts)]
    assert_close(pyg_lib.ops.segment_matmul(x, ptr, w, bias), torch.cat(expected))
    assert_close(pyg_lib.ops.grouped_matmul(parts, list(w), list(bias)), expected)
    assert_close(
        pyg_lib.ops.softmax_csr(x.T, ptr, 1).T, torch.cat([part.softmax(0) for part in parts])
    )
    ids = torch.randint(5, (3000,))
    assert_close(pyg_lib.ops.index_sort(ids, 1), tuple(ids.sort(stable=True)))
    assert_close(pyg_lib.ops.sampled_div(x, x, ids, ids.flip(0)), x[ids] / x[ids.flip(0)])


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_splines_are_scipys(degree):
    pseudo, sizes = torch.rand(6, 2).double(), tensor([5, 4])
    x, weight = torch.randn(6, 2).double(), torch.randn(20, 2, 3).double()

    def function(pseudo, x, weight):
        basis = pyg_lib.ops.spline_basis(pseudo, sizes, torch.ones(2, dtype=torch.uint8), degree)
        return pyg_lib.ops.spline_weighting(x, weight, *basis)

    first, second = (
        tensor(
            BSpline.design_matrix(
                (at * (n - degree) + degree).numpy(), list(range(n + degree + 1)), degree
            ).toarray()
        )
        for at, n in zip(pseudo.T, (5, 4), strict=True)
    )
    expected = torch.einsum("ea,eb,ei,baio->eo", first, second, x, weight.view(4, 5, 2, 3))
    assert_close(function(pseudo, x, weight), expected)
    assert gradcheck(function, [z.requires_grad_() for z in (pseudo, x, weight)])
