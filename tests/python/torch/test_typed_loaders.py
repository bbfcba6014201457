"""The loaders, with types, with times, and for small graphs."""

import pickle

import numpy as np
import pytest
import torch

import graphrt as grt
from graphrt.torch import GraphLoader, LinkLoader, NeighborLoader, sddmm
from typed import COUNTS, FOLLOWS, RATED_BY, RATES, as_lists, typed_graph

#: Each node's feature says which it is.
FEATURES = {kind: 100.0 * i + np.arange(count) for i, (kind, count) in enumerate(COUNTS.items())}


def test_typed_nodes_come_once_with_their_rows():
    hg, nodes = typed_graph()[0], {"film": [4, 2, 9], "user": np.arange(12) % 2 == 1}
    labels = {"user": {"y": -FEATURES["user"]}, "film": -FEATURES["film"]}
    seen = {"user": [], "film": []}
    for batch in NeighborLoader(
        hg, nodes, [2, 2], 4, features=FEATURES, labels=labels, shuffle=True
    ):
        for kind, ids in batch.blocks[0].src_nodes.items():
            assert batch.features[kind].tolist() == FEATURES[kind][ids.numpy()].tolist()
        seeds = batch.blocks[-1].dst_nodes
        assert batch.labels["user"]["y"].tolist() == (-seeds["user"]).tolist()
        assert seeds["film"].tolist() == [nodes["film"][i] for i in batch.ids["film"]]
        assert as_lists(pickle.loads(pickle.dumps(batch.to("cpu")))) == as_lists(batch)
        for kind, ids in seen.items():
            ids += seeds[kind].tolist()
    assert (sorted(seen["user"]), sorted(seen["film"])) == ([1, 3, 5, 7, 9, 11], [2, 4, 9])


def test_nodes_may_repeat_at_several_times_and_come_as_a_subgraph():
    hg, times, when = typed_graph()[0], np.arange(70), np.array([5, 69, 30, -1, 50])
    options = {"edge_time": {"rates": times}, "seed_time": when, "subgraph": True, "shuffle": True}
    loader = NeighborLoader(
        hg, ("film", [2] * 5), [-1, 3], 2, labels=FEATURES["film"], features=FEATURES, **options
    )
    degrees = {}
    for batch in loader:
        s, own = batch.subgraph, when[batch.ids.numpy()]
        assert (batch.blocks, set(batch.labels.tolist())) == ([], {102})
        assert batch.features["user"].tolist() == s.nodes["user"].tolist()
        for key in RATES, RATED_BY:
            trees = s.node_seeds[key[2]].numpy()[s.graph[key].edges()[1]]
            assert (s.edge_ids[key].numpy() <= own[trees]).all()
        degrees |= zip(own, s.graph[RATES].in_degrees().tolist(), strict=False)
    into = hg[RATES].edges()[1].numpy() == 2
    assert degrees == {t: (into & (times <= t)).sum() for t in when}


def sparse_ratings():
    rng = np.random.default_rng(0)
    rates, follows = rng.integers(30, size=(2, 2, 90))
    edges = {RATES: rates, FOLLOWS: follows, ("film", "seen_by", "user"): rates[::-1, ::-1]}
    return grt.HeteroGraph(edges, {"user": 30, "film": 30}).add_reverse([RATES, FOLLOWS]), edges


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("relation", [RATES, FOLLOWS])
def test_typed_links(relation, timed):
    hg, edges = sparse_ratings()
    pairs, stars, held_out = edges[relation], np.arange(90.0) + 1, np.array([range(30), range(30)])
    times = np.random.default_rng(1).permutation(90)
    options = {"edge_time": {relation: times}, "seed_time": times} if timed else {}
    if timed and relation == RATES:
        options["edge_time"]["seen_by"] = times[::-1]
    options |= {"negatives": 3, "labels": stars, "held_out": held_out, "shuffle": True, "seed": 0}
    taken, seen = {*map(tuple, np.hstack([pairs, held_out]).T.tolist())}, []
    for batch in LinkLoader(hg, (relation, pairs), [-1, -1], 32, **options):
        ids, ends, seeds = batch.ids.numpy(), batch.pair_nodes.numpy(), batch.blocks[-1].dst_nodes
        count, seen = len(ids), [*seen, *ids]
        assert ends[:, :count].tolist() == pairs[:, ids].tolist()
        assert ends[0, count:].tolist() == pairs[0, ids].repeat(3).tolist()
        assert not taken & {*map(tuple, ends[:, count:].T.tolist())}
        assert batch.labels.tolist() == [*stars[ids], *[0] * 3 * count]
        h = [seeds[kind].double() for kind in relation[::2]]
        assert (
            sddmm(batch.pairs, 100 * h[0], h[1], op="add").tolist()
            == (100 * ends[0] + ends[1]).tolist()
        )

        true = {*map(tuple, pairs[:, ids].T.tolist())}
        true |= {pair[::-1] for pair in true} if relation == FOLLOWS else set()
        when = times[np.r_[ids, ids, ids.repeat(3)]]
        for block in batch.blocks:
            for key in [key for key in hg if (key[0] != key[2]) == (relation == RATES)]:
                drawn = np.stack(hg[key].find_edges(block.edge_ids[key].numpy()))
                assert drawn.size
                assert not true & {*map(tuple, drawn[:: 1 if key[0] == "user" else -1].T.tolist())}
                if timed and key[1] != "seen_by":
                    trees = block.src_seeds[key[2]].numpy()[block.graph[key].edges()[1]]
                    assert (times[block.edge_ids[key].numpy()] <= when[trees]).all()
    assert sorted(seen) == list(range(90))


def test_a_subgraphs_pairs_take_a_row_for_each_of_its_nodes():
    hg, edges = sparse_ratings()
    for batch in LinkLoader(hg, (RATES, edges[RATES]), [3], 8, subgraph=True):
        h = [batch.subgraph.nodes[kind].double() for kind in ("user", "film")]
        assert torch.equal(
            sddmm(batch.pairs, *h, op="sub").long(), -batch.pair_nodes.diff(dim=0)[0]
        )


def test_links_in_one_type_with_dates():
    g = grt.Graph([0, 1, 2, 3], [1, 2, 0, 2], 9)
    days = np.datetime64("2024-01-01") + np.arange(4)
    options = {"edge_time": days, "seed_time": days[[2, 1]], "negatives": 0, "exclude": False}
    (batch,) = LinkLoader(g, [[2, 1], [0, 2]], [-1], 2, **options)
    assert as_lists(batch.blocks[0][2:]) == [[2, 1, 0, 2], [1, 0, 2, 1]]
    assert batch.pairs.edge_index().tolist() == [[0, 1], [2, 3]]


def test_bad_arguments_are_named_before_the_first_batch():
    hg, edges = sparse_ratings()
    links, timed = (
        (hg, (RATES, edges[RATES]), [2], 8),
        {"edge_time": dict.fromkeys([RATES, "seen_by"], np.zeros(90))},
    )
    for call, error, words in [
        (lambda: NeighborLoader(hg, {"actor": [0]}, [2], 8), ValueError, "no node type 'actor'"),
        (lambda: NeighborLoader(hg, [0], [2], 8), TypeError, "dict by node type"),
        (lambda: NeighborLoader(hg, {"film": [30]}, [2], 8), IndexError, "type 'film'"),
        (lambda: NeighborLoader(hg, {"film": [0]}, [2], 8, **timed), ValueError, "seed_time"),
        (lambda: LinkLoader(hg, edges[RATES], [2], 8), TypeError, r"\(relation, array\)"),
        (
            lambda: LinkLoader(*links, features={"film": np.ones(3)}),
            ValueError,
            r"features\['film'\]",
        ),
        (lambda: LinkLoader(*links, labels=np.ones(3)), ValueError, "90 pairs"),
        (lambda: LinkLoader(*links, seed_time=[0], **timed), ValueError, "90 pairs"),
        (
            lambda: LinkLoader(*links, seed_time=np.r_[np.zeros(89), np.nan], **timed),
            ValueError,
            r"seed_time\[89\] is NaN",
        ),
        (lambda: LinkLoader(*links, negatives=29), ValueError, r"source \d+ has only"),
        (lambda: LinkLoader(*links, held_out=(FOLLOWS, [[0], [1]])), ValueError, "held_out is of"),
    ]:
        with pytest.raises(error, match=words):
            call()


def test_a_graph_loader_gives_each_graph_once_as_tensors():
    graphs = [
        grt.GraphData(
            grt.Graph(range(n), [0] * n, n), {"x": torch.full((n, 2), n)}, graph_data={"y": n}
        )
        for n in range(11)
    ]
    loader = GraphLoader(graphs, 4, shuffle=True, seed=1)
    epochs = [[batch.to("cpu") for batch in loader] for _ in range(2)]
    orders = [torch.cat([batch.ids for batch in epoch]).tolist() for epoch in epochs]
    assert (len(loader), sorted(orders[0])) == (3, list(range(11)))
    assert orders[0] != orders[1]
    for batch in epochs[0]:
        assert torch.equal(batch.graph_data["y"], batch.ids)
        assert batch.node_data["x"][:, 0].tolist() == batch.ids[batch.graph_ids.tolist()].tolist()
        assert as_lists(grt.unbatch(batch)) == as_lists([graphs[i].graph for i in batch.ids])
