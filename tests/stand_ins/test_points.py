"""torch_cluster and pyg_lib's geometry, against all the distances."""

import pyg_lib
import pytest
import torch
import torch_cluster as tc
import torch_geometric.nn as pyg
from torch import tensor
from torch.testing import assert_close

BATCH_X, BATCH_Y = tensor([0] * 9 + [2] * 20 + [3] * 2), tensor([0] * 4 + [1] + [2] * 6)


def nearest_pairs(x, y, batch_x, batch_y, most, r=torch.inf, loop=True):
    apart = torch.cdist(y.double(), x.double()).where(batch_y[:, None] == batch_x, torch.inf)
    apart = apart if loop else apart.fill_diagonal_(torch.inf)
    return [
        [i, j] for i, row in enumerate(apart) for j in row.argsort()[:most].tolist() if row[j] < r
    ]


@pytest.mark.parametrize("library", [tc, pyg])
def test_searches(library):
    x, y = torch.rand(31, 3), torch.rand(11, 3)
    assert library.knn(x, y, 3, BATCH_X, BATCH_Y).T.tolist() == nearest_pairs(
        x, y, BATCH_X, BATCH_Y, 3
    )
    found = library.radius(x, y, 0.6, BATCH_X, BATCH_Y, 4)
    assert sorted(found.T.tolist()) == sorted(nearest_pairs(x, y, BATCH_X, BATCH_Y, 4, 0.6))
    for loop in False, True:
        found = library.knn_graph(x, 3, BATCH_X, loop).flip(0)
        assert found.T.tolist() == nearest_pairs(x, x, BATCH_X, BATCH_X, 3, loop=loop)
        found = library.radius_graph(x, 0.5, BATCH_X, loop, flow="target_to_source")
        assert sorted(found.T.tolist()) == sorted(
            nearest_pairs(x, x, BATCH_X, BATCH_X, 32, 0.5, loop)
        )
    assert_close(library.nearest(x, y), torch.cdist(x, y).argmin(1))


@pytest.mark.parametrize("library", [tc, pyg])
def test_pooling(library):
    line = tensor([0.0, 1, 10, 4, 20, 21, 25]).unsqueeze(1)
    chosen = library.fps(line, tensor([0, 0, 0, 0, 1, 1, 1]), 0.6, random_start=False)
    assert chosen.tolist() == [0, 2, 3, 4, 6]
    assert {int(library.fps(line, ratio=0.1)) for _ in range(80)} == set(range(7))


def test_voxels_are_numbered_in_the_whole_grid():
    pos, size = tensor([[1.0, 1], [6, 1], [1, 12], [12, 7]]), tensor([5.0, 5])
    assert (
        tc.grid_cluster(pos, size).tolist()
        == pyg_lib.ops.grid_cluster(pos, size).tolist()
        == [0, 1, 6, 5]
    )


def test_graclus_takes_the_heaviest_edges():
    row, col = tensor([0, 1, 1, 2, 2, 3]), tensor([1, 0, 2, 1, 3, 2])
    weight = tensor([5.0, 5, 1, 1, 5, 5])
    assert tc.graclus_cluster(row, col, weight, 5).tolist() == [0, 0, 2, 2, 4]
    assert pyg.graclus(torch.stack([row, col]), weight, 5).tolist() == [0, 0, 2, 2, 4]


def test_a_walk_stays_at_a_dead_end():
    paths, edges = tc.random_walk(
        tensor([1, 0]), tensor([2, 1]), tensor([0, 2]), 3, return_edge_indices=True
    )
    assert paths.tolist() == [[0, 1, 2, 2], [2, 2, 2, 2]]
    assert edges.tolist() == [[0, 1, -1], [-1, -1, -1]]


def test_an_unsorted_batch_is_refused():
    with pytest.raises(ValueError, match="sorted"):
        tc.knn_graph(torch.rand(3, 2), 1, tensor([1, 0, 1]))


def test_searches_run_under_compile():
    def function(x):
        return x[tc.knn_graph(x, 2)[0]].sum() + x[pyg_lib.ops.radius(x, x, 0.5)[1]].sum()

    x = torch.rand(9, 2)
    assert_close(torch.compile(function, backend="aot_eager")(x), function(x))


def test_a_batch_on_one_side_is_refused():
    with pytest.raises(ValueError, match="batch"):
        tc.knn(torch.rand(2, 2), torch.rand(1, 2), 1, tensor([0, 1]))


def test_a_walk_takes_each_parallel_edge():
    made = tc.random_walk(
        tensor([0, 0]), tensor([1, 1]), tensor([0] * 40), 1, return_edge_indices=True
    )
    assert made[1].unique().tolist() == [0, 1]


def test_the_originals_modules_can_be_imported():
    from torch_cluster.knn import knn_graph
    from torch_scatter.composite.softmax import scatter_softmax

    assert knn_graph is tc.knn_graph
    assert scatter_softmax(torch.ones(1), tensor([0])) == 1
