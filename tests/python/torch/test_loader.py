import itertools
import threading

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

import graphrt as grt
import support
from graphrt.torch import LinkLoader, NeighborLoader

EDGES = support.random_edges(np.random.default_rng(0), 200, 200, 3000)
G, X = grt.Graph(*EDGES[:3]), np.random.default_rng(0).random((200, 3), np.float32)


def seeds_of(loader):
    return [batch.blocks[-1].dst_nodes.tolist() for batch in loader]


def samples(loader):
    return [[block.edge_ids.tolist() for block in batch.blocks] for batch in loader]


def test_batches_hold_the_rows_of_their_nodes(tmp_path):
    np.save(tmp_path / "x.npy", X)
    features = {
        "mapped": np.load(tmp_path / "x.npy", mmap_mode="r"),
        "tensor": torch.from_numpy(X).bfloat16(),
    }
    loader = NeighborLoader(
        G, torch.arange(200) % 2 == 0, [2, 3], 32, features=features, labels=np.arange(200) * 2
    )
    assert seeds_of(loader) == [list(range(at, min(at + 64, 200), 2)) for at in range(0, 200, 64)]
    for batch in (batch.to("cpu") for batch in loader):
        first, last = batch.blocks
        assert_array_equal(batch.features["mapped"], X[first.src_nodes])
        assert torch.equal(batch.features["tensor"], features["tensor"][first.src_nodes])
        assert torch.equal(batch.labels, last.dst_nodes * 2)
        assert [np.max(block.graph.in_degrees().numpy()) for block in batch.blocks] <= [2, 3]


def test_the_seed_and_the_epoch_decide_everything():
    ahead, plain, other = (
        NeighborLoader(G, range(90), [3], 16, shuffle=True, seed=seed, prefetch=prefetch)
        for seed, prefetch in [(1, 3), (1, 0), (2, 3)]
    )
    first, second = samples(ahead), samples(ahead)
    assert first == samples(plain) != second == samples(plain)
    assert samples(other) not in (first, second)
    ahead.set_epoch(0)
    assert samples(ahead) == first
    assert sorted(itertools.chain(*seeds_of(ahead))) == list(range(90))


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize("count", [3, 24, 25, 26, 47, 0])
def test_ranks_share_out_the_nodes_in_equal_numbers_of_steps(count, drop_last):
    loaders = [
        NeighborLoader(
            G, range(count), [1], 4, shuffle=True, drop_last=drop_last, rank=rank, world_size=3
        )
        for rank in range(3)
    ]
    batches = [seeds_of(loader) for loader in loaders]
    assert {len(own) for own in batches} == {len(loaders[0])}
    assert all(
        len(seeds) == 4 if drop_last else 0 < len(seeds) <= 4 for own in batches for seeds in own
    )
    seen = [node for own in batches for seeds in own for node in seeds]
    assert len(seen) == len(set(seen)) == (count // 12 * 12 if drop_last else count)


@pytest.mark.parametrize("exclude", [False, True])
def test_link_batches_have_their_pairs_and_hide_their_edges(exclude):
    pairs, joined = np.array(EDGES[:2])[:, :100], set(zip(*EDGES[:2], strict=True))
    for step, batch in enumerate(
        LinkLoader(G, pairs, [-1, -1], 40, negatives=2, exclude=exclude, features=X)
    ):
        ends = batch.blocks[-1].dst_nodes.numpy()[batch.pairs.edge_index()]
        true = pairs[:, 40 * step :][:, :40]
        assert batch.labels.tolist() == [1] * true.shape[1] + [0] * 2 * true.shape[1]
        assert_array_equal(ends[:, batch.labels == 1], true)
        assert not joined & set(zip(*ends[:, batch.labels == 0], strict=True))
        hidden = {*zip(*true, strict=True), *zip(*true[::-1], strict=True)}
        for block in batch.blocks:
            shown = set(zip(EDGES.src[block.edge_ids], EDGES.dst[block.edge_ids], strict=True))
            wanted = {pair for pair in joined if pair[1] in block.dst_nodes.numpy()}
            assert shown == (wanted - hidden if exclude else wanted)


def test_a_true_pair_that_is_no_edge_is_never_a_negative():
    pairs = [[0, 1], [2, 0]]
    for seed in range(5):
        (batch,) = LinkLoader(grt.Graph([0, 1], [1, 2]), pairs, [1], 2, seed=seed)
        assert sorted(np.transpose(batch.pairs.edge_index())[2:].tolist()) == [[2, 0], [2, 1]]


def test_the_thread_reports_errors_and_ends_with_its_pass():
    prob = np.where(EDGES.dst == 50, np.nan, 1)
    batches = iter(NeighborLoader(G, range(100), [2], 50, prob=prob))
    next(batches)
    with pytest.raises(ValueError, match="prob must be finite"):
        next(batches)
    next(iter(NeighborLoader(G, range(100), [2], 1)))
    for thread in threading.enumerate():
        if thread.name.startswith("graphrt-loader"):
            thread.join(60)
            assert not thread.is_alive()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"nodes": [200]}, IndexError, "nodes holds 200"),
        ({"nodes": [1, 1]}, ValueError, "nodes must be distinct"),
        ({"nodes": np.ones(3, bool)}, ValueError, "a row for each of 200 nodes"),
        ({"nodes": np.ones(3)}, TypeError, "integer dtype"),
        ({"batch_size": 0}, ValueError, "batch_size must be at least 1"),
        ({"fanouts": [-2]}, ValueError, "fanout must be -1 or more"),
        ({"features": X[:5]}, ValueError, "features must have a row for each"),
        ({"labels": [0] * 200}, TypeError, "labels must be a plain array"),
        ({"num_workers": 2}, TypeError, "NeighborLoader: there is no option 'num_workers'"),
        ({"rank": 1}, ValueError, "rank must be less than world_size"),
    ],
)
def test_bad_input_is_refused_at_once(options, error, message):
    with pytest.raises(error, match=message):
        NeighborLoader(G, **{"nodes": [0], "fanouts": [1], "batch_size": 1} | options)


def test_with_no_seed_pytorchs_generator_decides():
    def order(state, **options):
        torch.manual_seed(state)
        return seeds_of(NeighborLoader(G, range(200), [1], 50, shuffle=True, **options))

    assert order(1) == order(1) != order(2)
    assert order(1, seed=0) == order(2, seed=0)
    assert order(1, rank=0, world_size=2) == order(2, rank=0, world_size=2)


def negatives_of(g, pairs, **options):
    loader, found = LinkLoader(g, pairs, [1], 1, **options), set()
    for batch in (batch for _ in range(40) for batch in loader):
        nodes = np.asarray(batch.blocks[-1].dst_nodes)[np.asarray(batch.pairs.edge_index())]
        found |= set(map(tuple, nodes[:, batch.labels == 0].T.tolist()))
    return found


def test_no_known_pair_is_a_negative_nor_its_reverse_in_a_symmetric_graph():
    both_ways, one_way = grt.Graph([0, 1], [1, 0], 3), grt.Graph([0], [1], 3)
    assert negatives_of(both_ways, ([1], [2])) == {(0, 2), (2, 0)}
    assert negatives_of(both_ways, ([0], [1]), held_out=([1], [2])) == {(0, 2), (2, 0)}
    assert negatives_of(one_way, ([1], [2]), held_out=([0], [2])) == {(1, 0), (2, 1), (2, 0)}
