"""The samplers' rules, and their distributions by chi-square tests with fixed seeds."""

import collections
import itertools
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import graphrt as grt
import support
from backends import forced, threads
from support import Edges, assert_follows


def blocks_on(on, g, seeds, fanouts, **options):
    moved = {k: on.put(v) if isinstance(v, np.ndarray) else v for k, v in options.items()}
    blocks = grt.sample_blocks(g, on.put(seeds), fanouts, **moved)
    return [on.get([b.graph.edge_index(), *b[1:]]) for b in blocks]


fanout_lists = st.lists(st.sampled_from([2, 5, -1, 0, 1, 60, 2000]), min_size=1, max_size=3)


@given(support.graphs(square=True), support.rngs, fanout_lists, *[st.booleans()] * 4)
def test_blocks_follow_the_rules_and_match_numpy(
    device, edges, rng, fanouts, replace, weighted, excluding, wide
):
    count, nodes = len(edges.src), rng.permutation(edges.num_src)[:4]
    prob = support.relaid(rng, rng.random(count) * rng.integers(0, 2, count)) if weighted else None
    exclude = rng.integers(0, max(count, 1), count) if excluding else None
    eligible = (prob > 0 if weighted else np.ones(count, bool)) & ~np.isin(
        np.arange(count), exclude if excluding else []
    )
    options = {"seed": 3, "prob": prob, "replace": replace, "exclude": exclude}
    with forced("force_wide_edge_ids", wide, False):
        blocks = blocks_on(device, device.graph(edges), nodes, fanouts, **options)
    on_cpu = grt.sample_blocks(grt.Graph(*edges[:3]), nodes, fanouts, **options)
    for (index, src_nodes, dst_nodes, ids), fanout, twin in reversed(
        list(zip(blocks, fanouts, on_cpu, strict=True))
    ):
        assert_array_equal(ids, twin.edge_ids, strict=True)
        assert (twin.graph.num_src, twin.graph.num_dst) == (len(src_nodes), len(dst_nodes))
        assert_array_equal(dst_nodes, nodes, strict=True)
        assert src_nodes.tolist() == list(dict.fromkeys([*nodes, *edges.src[ids]]))
        assert_array_equal(
            (src_nodes[index[0]], dst_nodes[index[1]]), (edges.src[ids], edges.dst[ids])
        )
        assert eligible[ids].all()
        most = np.bincount(edges.dst[eligible], minlength=edges.num_dst)[nodes]
        wanted = (
            most if fanout < 0 else (most > 0) * fanout if replace else np.minimum(most, fanout)
        )
        assert_array_equal(np.bincount(index[1], minlength=len(nodes)), wanted)
        assert (replace and fanout >= 0) or len(set(ids)) == len(ids)
        nodes = src_nodes


@pytest.mark.parametrize("spread", [1, 3000])
def test_blocks_are_their_parts_put_together(device, spread):
    """With the ids spread out, nodes are numbered through a hash table."""
    edges = support.random_edges(np.random.default_rng(0), 700, 700, 9000)
    g = device.graph(Edges(edges.src * spread, edges.dst * spread, 700 * spread, 700 * spread))
    nodes = device.put(np.arange(9) * spread)
    for hop, block in enumerate(grt.sample_blocks(g, nodes, [3, 4, 5], seed=1)[::-1]):
        frontier, ids = grt.sample_neighbors(g, nodes, 5 - hop, seed=1, hop=hop)
        made = grt.to_block(frontier, nodes)
        assert frontier.num_nodes == g.num_nodes
        assert grt.gather(ids, made.edge_ids).tolist() == block.edge_ids.tolist()
        assert made.graph.edge_index().tolist() == block.graph.edge_index().tolist()
        sources = edges.src[device.get(ids)] * spread
        assert made.src_nodes.tolist() == list(dict.fromkeys([*nodes.tolist(), *sources]))
        nodes = block.src_nodes


def test_to_block_drops_the_edges_into_other_nodes():
    block = grt.to_block(grt.Graph([5, 1, 4, 0], [2, 3, 0, 2]), torch.tensor([2, 0]))
    assert [part.tolist() for part in block[1:]] == [[2, 0, 5, 4], [2, 0], [0, 2, 3]]
    assert block.graph.edge_index().tolist() == [[2, 3, 1], [0, 1, 0]]
    assert isinstance(block.src_nodes, torch.Tensor)


def draws(copies, degree, fanout, weights=None, excluded=(), **options):
    """The ranks that are drawn for each of many nodes with the same edges."""
    ids = np.arange(copies * degree).reshape(copies, degree)
    g = grt.Graph(ids.ravel() % degree, ids.ravel() // degree, (degree, copies))
    prob = None if weights is None else np.tile(weights, copies)
    exclude = ids[:, list(excluded)].ravel()
    drawn = grt.sample_neighbors(
        g, range(copies), fanout, seed=0, prob=prob, exclude=exclude, **options
    )[1]
    return drawn.reshape(copies, fanout) % degree


@pytest.mark.parametrize("excluded", [(), (0, 3, 4)])
def test_every_subset_is_equally_likely(excluded):
    subsets = itertools.combinations(set(range(9)) - set(excluded), 3)
    assert_follows(
        map(frozenset, draws(20_000, 9, 3, excluded=excluded)),
        dict.fromkeys(map(frozenset, subsets), 1),
    )


def test_a_large_fanout_leaves_out_every_pair_equally():
    left_out = (frozenset(range(52)) - set(row) for row in draws(20_000, 52, 50).tolist())
    assert_follows(left_out, dict.fromkeys(map(frozenset, itertools.combinations(range(52), 2)), 1))


@pytest.mark.parametrize("scale", [1, 5e-324, 3e307])
@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("weights", [[1, 0, 5, 2, 3, 4], [1, 1, 1, 1, 1, 1]])
def test_weighted_draws_are_made_one_by_one(weights, replace, scale):
    total, chances = sum(weights[:5]), {}
    for a, b in itertools.product(range(5), repeat=2):
        chances[a, b] = (
            weights[a] * weights[b] * (1 if replace else (a != b) / (total - weights[a]))
        )
    drawn = draws(20_000, 6, 2, np.array(weights) * scale, excluded=[5], replace=replace)
    assert_follows(map(tuple, drawn.tolist()), chances)


def test_uniform_draws_with_replacement_are_independent():
    drawn = draws(20_000, 5, 3, excluded=[1], replace=True)
    assert_follows(
        map(tuple, drawn.tolist()), dict.fromkeys(itertools.product([0, 2, 3, 4], repeat=3), 1)
    )


def test_tiny_weights_keep_their_odds_beside_a_huge_one():
    drawn = draws(5000, 3, 2, np.array([1e-200, 1e200, 3e-200]))
    assert_follows(map(tuple, drawn.tolist()), {(1, 0): 1, (1, 2): 3})


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("fanout", [40, 400])
def test_a_hub_is_sampled_evenly(fanout, weighted, replace):
    count = 200_000
    g = grt.Graph(np.arange(count), np.zeros(count, int))
    prob = 1 + np.arange(count) % 2 if weighted else None
    options = {"prob": prob, "replace": replace, "exclude": range(0, count, 5000)}
    ids = np.concatenate(
        [grt.sample_neighbors(g, [0], fanout, seed=s, **options)[1] for s in range(8000 // fanout)]
    )
    assert (ids % 5000).all()
    chances = {(part, odd): 1 + odd * weighted for part in range(50) for odd in (0, 1)}
    assert_follows(zip(ids // 4000, ids % 2, strict=True), chances)
    assert_follows(ids // 2 % 64, dict.fromkeys(range(64), 1))


def test_layers_and_seeds_are_independent():
    g = grt.Graph([1, 2, 3, 4], [0, 0, 0, 0])
    picks = [
        [b.edge_ids[0] for b in grt.sample_blocks(g, [0], [1, 1], seed=s)] for s in range(3001)
    ]
    triples = ((*now, after[1]) for now, after in itertools.pairwise(picks))
    assert_follows(triples, dict.fromkeys(itertools.product(range(4), repeat=3), 1))


@pytest.mark.parametrize("dtype", [*"?bBhHiIlL", *support.FLOATS])
def test_prob_may_have_any_real_dtype(device, dtype):
    g, prob = grt.Graph([1, 2, 3], [0, 0, 0]).to(device.device), np.array([1, 0, 1]).astype(dtype)
    assert blocks_on(device, g, np.array([0]), [3], seed=0, prob=prob)[0][3].tolist() == [0, 2]


def test_results_do_not_depend_on_threads():
    rng = np.random.default_rng(0)
    edges = support.random_edges(rng, 30_000, 30_000, 400_000, hub=70_000)
    prob = rng.random(len(edges.src))

    def sample(g):
        results = [
            grt.sample_blocks(g, range(9500, 10_500), [5, 10], seed=2**64 - 1, prob=p)[0].edge_ids
            for p in (None, prob)
        ]
        results += [
            grt.random_walk(g, range(9000), 5, seed=1, q=2),
            *grt.negative_sample(g, 50_000, seed=1),
        ]
        return b"".join(np.asarray(result).tobytes() for result in results)

    with threads(1):
        expected = sample(grt.Graph(*edges[:3]))
    with threads(3), ThreadPoolExecutor(4) as pool:
        assert set(pool.map(sample, [grt.Graph(*edges[:3])] * 8)) == {expected}


@given(
    support.graphs(square=True),
    support.rngs,
    st.booleans(),
    st.sampled_from([1, 0.3]),
    st.sampled_from([0, 0.3]),
)
def test_walks_follow_edges_and_match_the_cpu(device, edges, rng, weighted, q, restart):
    count, starts = len(edges.src), np.tile(np.arange(edges.num_src), 2)
    prob = rng.random(count) * (rng.random(count) < 0.3) if weighted else None
    options = {"seed": 5, "prob": prob, "q": q, "restart": restart}
    walks = device.call(grt.random_walk, device.graph(edges), starts, 6, **options)
    assert_array_equal(
        walks, grt.random_walk(grt.Graph(*edges[:3]), starts, 6, **options), strict=True
    )
    assert walks.shape == (len(starts), 7)
    assert_array_equal(walks[:, 0], starts)
    onward = collections.defaultdict(set)
    for e in np.flatnonzero(prob) if weighted else range(count):
        onward[edges.src[e]].add(edges.dst[e])
    for walk in walks:
        for u, v in itertools.pairwise(walk):
            assert v in onward[u] or (restart and v == walk[0]) if onward[u] else v == -1


@pytest.mark.parametrize(
    ("p", "q", "restart", "weighted"),
    [
        (1, 1, 0, False),
        (1, 1, 0.3, True),
        (0.5, 3, 0, False),
        (4, 0.5, 0.2, True),
        (1e-12, 1, 0, True),
        (1e12, 1e12, 0, False),
    ],
)
def test_walks_have_the_distribution_of_node2vec(p, q, restart, weighted):
    pairs = [(0, 1), (0, 1), (0, 2), (1, 2), (1, 3), (1, 0), (2, 3), (2, 1), (2, 2), (3, 0), (3, 2)]
    weights = [1 + e % 3 * weighted for e in range(len(pairs))]
    chances = {(0,): 1.0}
    for _ in range(3):  # In a path, 9 stands for node 0 reached by a restart.
        states, chances = chances, collections.Counter()
        for path, chance in states.items():
            u, t = path[-1] % 9, path[-2] % 9 if len(path) > 1 and path[-1] != 9 else None
            bias = {
                v: 1 if t is None else 1 / p if v == t else 1 if (t, v) in pairs else 1 / q
                for v in range(4)
            }
            moves = [(v, w * bias[v]) for (s, v), w in zip(pairs, weights, strict=True) if s == u]
            for v, w in moves:
                chances[*path, v] += chance * (1 - restart) * w / sum(w for _, w in moves)
            chances[*path, 9] += chance * restart
    visible = collections.Counter()
    for path, chance in chances.items():
        visible[tuple(v % 9 for v in path)] += chance
    options = {"p": p, "q": q, "restart": restart, "prob": weights if weighted else None}
    walks = grt.random_walk(
        grt.Graph(*zip(*pairs, strict=True)), [0] * 60_000, 3, seed=0, **options
    )
    assert_follows(map(tuple, walks.tolist()), {k: v for k, v in visible.items() if v > 1e-9})


@pytest.mark.parametrize("weighted", [False, True])
def test_a_long_walk_leaves_a_hub_evenly(weighted):
    leaves, hub = np.arange(1, 100_001), np.zeros(100_000, int)
    prob = np.tile(1.0 + (leaves > 70_000), 2) if weighted else None
    walk = grt.random_walk(
        grt.Graph([*hub, *leaves], [*leaves, *hub]), [0], 20_000, seed=0, prob=prob
    )[0]
    assert not walk[::2].any()
    assert_follows(
        (walk[1::2] - 1) // 2000, {part: 1 + weighted * (part >= 35) for part in range(50)}
    )


def free_pairs(edges):
    taken = set(zip(*edges[:2], strict=True))
    pairs = itertools.product(range(edges.num_src), range(edges.num_dst))
    return {
        (u, v)
        for u, v in pairs
        if (u, v) not in taken and (u != v or edges.num_src != edges.num_dst)
    }


@given(support.graphs(), st.sampled_from([0, 0.05, 0.4, 1]))
def test_negatives_are_exactly_as_many_as_asked_and_match_the_cpu(device, edges, share):
    free, g = free_pairs(edges), device.graph(edges)
    count = math.ceil(share * len(free))
    src, dst = device.get(grt.negative_sample(g, count, seed=1))
    assert len(src) == count == len(set(zip(src, dst, strict=True)) & free)
    assert_array_equal((src, dst), grt.negative_sample(g.to("cpu"), count, seed=1))
    for count in (len(free) + 1, 2**63 - 1):
        with pytest.raises(ValueError, match=f"count is {count}, but .* only {len(free)} pairs"):
            grt.negative_sample(g, count, seed=1)


@pytest.mark.parametrize("count", [6, 50])
def test_negatives_are_uniform_in_every_place(count):
    edges = support.random_edges(np.random.default_rng(0), 10, 10, 20)
    g = grt.Graph(*edges[:3])
    samples = np.array([grt.negative_sample(g, count, seed=s) for s in range(2000)])
    for place in (0, -1):
        assert_follows(
            map(tuple, samples[..., place].tolist()), dict.fromkeys(free_pairs(edges), 1)
        )


G = grt.Graph([0, 1, 2], [1, 2, 2])


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf])
def test_a_bad_probability_is_reported_only_where_it_is_met(device, bad):
    g, prob = G.to(device.device), np.array([bad, 1, 1])
    assert len(blocks_on(device, g, np.array([2]), [5], seed=0, prob=prob)[0][3]) == 2
    assert device.call(grt.random_walk, g, np.array([1]), 2, seed=0, prob=prob).tolist() == [
        [1, 2, 2]
    ]
    message = rf"prob must be finite and not negative, but prob\[0\] is {bad}"
    with pytest.raises(ValueError, match=f"sample_blocks: {message}"):
        blocks_on(device, g, np.array([2]), [5, 5], seed=0, prob=prob)
    with pytest.raises(ValueError, match=f"random_walk: {message}"):
        device.call(grt.random_walk, g, np.array([1, 0]), 2, seed=0, prob=prob)


def test_bad_seeds_are_reported_on_every_device(device):
    with pytest.raises(ValueError, match=r"seeds\[0\] and seeds\[2\] are both 1"):
        blocks_on(device, G.to(device.device), np.array([1, 2, 1]), [2], seed=0)
    with pytest.raises(IndexError, match=r"seeds\[1\] is 3, outside the range \[0, 3\)"):
        blocks_on(device, G.to(device.device), np.array([1, 3]), [2], seed=0)


@pytest.mark.parametrize(
    ("call", "args", "options", "error", "message"),
    [
        (grt.sample_blocks, ([1, 1], []), {}, ValueError, "seeds must be distinct"),
        (grt.sample_blocks, ([1], [-2]), {}, ValueError, "fanout must be -1 or more, got -2"),
        (grt.sample_blocks, ([1], [1.5]), {}, TypeError, "fanouts"),
        (grt.sample_blocks, ([1], [2**62]), {"replace": True}, MemoryError, "too many"),
        (grt.sample_blocks, ([1], [1]), {"exclude": [3]}, IndexError, r"exclude\[0\] is 3"),
        (grt.sample_blocks, ([1], [1]), {"prob": [1]}, ValueError, "each of 3 edges"),
        (grt.sample_blocks, ([1], [1]), {"prob": ["1"] * 3}, TypeError, "must hold numbers"),
        (grt.sample_blocks, ([1], [1]), {"prob": np.ones(3, "D")}, TypeError, "real numbers"),
        (grt.sample_blocks, ([1], [1]), {"seed": None}, TypeError, "seed must be an int"),
        (grt.sample_neighbors, ([1, 1], 1), {}, ValueError, "nodes must be distinct"),
        (grt.random_walk, ([3], 1), {}, IndexError, r"starts\[0\] is 3"),
        (grt.random_walk, ([0], -1), {}, ValueError, "length must not be negative"),
        (grt.random_walk, ([0], 2**63 - 1), {}, MemoryError, "too long"),
        (grt.random_walk, ([0], 1), {"p": 0}, ValueError, "p must be finite and positive"),
        (grt.random_walk, ([0], 1), {"q": np.nan}, ValueError, "q must be finite and positive"),
        (grt.random_walk, ([0], 1), {"restart": 2}, ValueError, "restart must be between"),
        (grt.negative_sample, (-1,), {}, ValueError, "count must not be negative"),
    ],
)
def test_bad_input_names_its_cause(call, args, options, error, message):
    with pytest.raises(error, match=f"{call.__name__}: .*{message}"):
        call(G, *args, **{"seed": 0} | options)
