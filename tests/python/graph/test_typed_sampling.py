"""Samples with types, times and trees, against the rules worked out edge by edge."""

import datetime
import itertools
import math
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import graphrt as grt
import support
from backends import threads
from graphrt._graph.tuples import each
from support import assert_follows
from typed import COUNTS, FOLLOWS, RATED_BY, RATES, TAGS, as_lists, typed_edges, typed_graph


class Job:
    """Random arguments, and what they allow."""

    def __init__(self, rng, timed, weighted, excluding):
        self.edges = edges = typed_edges(rng, hub=rng.choice([0, 0, 130]))
        sizes = {key: ends.shape[1] for key, ends in edges.items()}
        self.has_trees = timed != "plain"
        self.seeds = {kind: rng.choice(12, 3, replace=self.has_trees) for kind in ("film", "user")}
        self.fanouts = [
            {key: int(rng.choice([2, 1, 3, -1, 0, 60])) for key in edges} for _ in range(2)
        ]
        self.options = options = {"disjoint": timed == "disjoint"}
        if timed in ("edge", "node", "last"):
            options["seed_time"] = {kind: rng.integers(-2, 9, 3) for kind in self.seeds}
            if timed == "node":
                options["node_time"] = {kind: rng.integers(0, 8, 12) / 2 for kind in self.seeds}
            else:
                options["edge_time"] = {
                    key: support.relaid(rng, rng.integers(-3, 8, sizes[key]))
                    for key in (RATES, FOLLOWS)
                }
        if timed == "last":
            options["strategy"] = "last"
        else:
            options["replace"] = bool(rng.integers(2))
            if weighted:
                options["prob"] = {
                    RATES: rng.random(sizes[RATES]) * rng.integers(0, 2, sizes[RATES])
                }
        if excluding:
            options["exclude"] = {
                key: rng.integers(0, sizes[key], 9) for key in (RATES, RATED_BY, TAGS)
            }

    def run(self, on, function):
        options = {
            name: each(on.put, x) if isinstance(x, dict) else x for name, x in self.options.items()
        }
        hg = grt.HeteroGraph(self.edges, COUNTS).to(on.device)
        return function(hg, each(on.put, self.seeds), self.fanouts, seed=3, **options)

    def times(self, key):
        if key[0] in self.options.get("node_time", {}):
            return self.options["node_time"][key[0]][self.edges[key][0]]
        return self.options.get("edge_time", {}).get(RATES if key == RATED_BY else key)

    def check_draw(self, key, node, tree, fanout, drawn):
        allowed, times = self.edges[key][1] == node, self.times(key)
        allowed &= self.options.get("prob", {}).get(key, 1) > 0
        allowed[self.options.get("exclude", {}).get(key, [])] = False
        if times is not None:
            allowed &= times <= np.concatenate(list(self.options["seed_time"].values()))[tree]
        eligible = np.flatnonzero(allowed).tolist()
        assert set(drawn) <= set(eligible)
        if self.options.get("replace") and fanout >= 0:
            assert len(drawn) == (fanout if eligible else 0)
        else:
            assert (
                len(set(drawn))
                == len(drawn)
                == (len(eligible) if fanout < 0 else min(fanout, len(eligible)))
            )
        if self.options.get("strategy") and times is not None:
            assert set(drawn) == set(
                sorted(eligible, key=lambda e: (times[e], e))[::-1][: len(drawn)]
            )

    def check(self, graph, nodes, trees, edge_ids, fanouts_of):
        """`fanouts_of(kind)` has the fanouts of each destination of a type."""
        nodes, edge_ids = as_lists(nodes), as_lists(edge_ids)
        trees = as_lists(trees) if self.has_trees else each(lambda ids: [0] * len(ids), nodes)
        reached = {kind: set() for kind in nodes}
        for key, g in graph.items():
            (src, dst), ids = g.edge_index().tolist(), edge_ids[key]
            assert (g.num_src, g.bipartite or key == FOLLOWS) == (len(nodes[key[0]]), True)
            assert [[nodes[key[0]][i] for i in src], [nodes[key[2]][i] for i in dst]] == self.edges[
                key
            ][:, ids].tolist()
            assert [trees[key[0]][i] for i in src] == [trees[key[2]][i] for i in dst]
            assert dst == sorted(dst)
            reached[key[0]] |= set(src)
            bounds = np.searchsorted(dst, range(g.num_dst + 1))
            for i, fanouts in zip(range(g.num_dst), fanouts_of(key[2]), strict=True):
                self.check_draw(
                    key,
                    nodes[key[2]][i],
                    trees[key[2]][i],
                    fanouts[key],
                    ids[bounds[i] : bounds[i + 1]],
                )
        for kind, ids in nodes.items():
            assert len(set(zip(ids, trees[kind], strict=True))) == len(ids)
            assert ids[: len(self.seeds.get(kind, []))] == list(self.seeds.get(kind, []))
        if self.has_trees:
            assert trees["film"][:3] + trees["user"][:3] == list(range(6))
        return reached


jobs = st.builds(
    Job,
    support.rngs,
    st.sampled_from(["edge", "last", "plain", "node", "disjoint"]),
    st.booleans(),
    st.booleans(),
)


@given(jobs)
def test_blocks_follow_the_rules_and_have_no_edge_later_than_its_seed(device, job):
    blocks = job.run(device, grt.sample_blocks)
    for block, fanouts in zip(blocks, job.fanouts, strict=True):
        counts = block.graph.num_dst
        assert (block.src_seeds is not None) == job.has_trees
        reached = job.check(
            block.graph,
            block.src_nodes,
            block.src_seeds,
            block.edge_ids,
            lambda kind, f=fanouts, n=counts: [f] * n[kind],
        )
        for kind, ids in as_lists(block.src_nodes).items():
            assert ids[: counts[kind]] == block.dst_nodes[kind].tolist()
            assert reached[kind] | set(range(counts[kind])) == set(range(len(ids)))
    assert as_lists(blocks[0].dst_nodes) == as_lists(blocks[1].src_nodes)
    if device.device != "cpu":
        assert as_lists(blocks) == as_lists(job.run(type(device)("baseline"), grt.sample_blocks))


@given(jobs)
def test_a_subgraph_expands_each_node_once_when_it_is_first_reached(device, job):
    s = job.run(device, grt.sample_subgraph)
    by_hop = [*job.fanouts, dict.fromkeys(job.edges, 0)]
    reached = job.check(
        s.graph,
        s.nodes,
        s.node_seeds,
        s.edge_ids,
        lambda kind: np.repeat(by_hop, s.num_sampled_nodes[kind]),
    )
    for kind, counts in s.num_sampled_nodes.items():
        assert reached[kind] | set(range(counts[0])) == set(range(sum(counts)))
    assert each(sum, s.num_sampled_edges) == s.graph.num_edges


def test_a_plain_graph_gives_arrays_of_the_seeds_type():
    g = grt.Graph([1, 2, 3, 4, 0], [0, 0, 1, 2, 4])
    s = grt.sample_subgraph(g, torch.tensor([0]), [-1, 1, 0], seed=0)
    assert isinstance(s.nodes, torch.Tensor)
    assert as_lists(s) == [
        (5, 5, False, [[1, 2, 3, 4], [0, 0, 1, 2]]),
        [0, 1, 2, 3, 4],
        [0, 1, 2, 3],
        None,
        [1, 2, 2, 0],
        [2, 2, 0],
    ]
    (block,) = grt.sample_blocks(g, [0, 2], [5], seed=0, node_time=[5, 9, 4, 0, 4])
    assert as_lists(block[1:]) == [[0, 2, 2, 4], [0, 2], [1, 3]]
    assert grt.sample_blocks(g, [0], [1], seed=0)[0].src_seeds is None


def test_the_past_is_drawn_uniformly_and_each_tree_for_itself():
    g, trees = grt.Graph(range(1, 8), [0] * 7), 4000
    times = {"edge_time": [9, 1, 2, 8, 3, 3, 0], "seed_time": 3, "exclude": [2]}
    (block,) = grt.sample_blocks(g, [0] * trees, [2], seed=0, **times)
    pairs = map(frozenset, block.edge_ids.reshape(trees, 2).tolist())
    assert_follows(pairs, dict.fromkeys(map(frozenset, itertools.combinations([1, 4, 5, 6], 2)), 1))


def test_two_relations_with_the_same_edges_draw_apart():
    star = range(6), [0] * 6
    hg = grt.HeteroGraph({RATES: star, ("user", "sees", "film"): star})
    samples = (grt.sample_subgraph(hg, {"film": [0]}, [1], seed=seed) for seed in range(700))
    drawn = (tuple(int(ids[0]) for ids in s.edge_ids.values()) for s in samples)
    assert_follows(drawn, dict.fromkeys(itertools.product(range(6), repeat=2), 1))


TIMES = {
    "int64": [-(2**63), -(2**53) - 1, -1, 0, 2**53, 2**53 + 1, 2**53 + 3, 2**63 - 1],
    "float64": [
        -(2.0**63),
        -(2.0**53),
        -0.5,
        -0.0,
        0.0,
        0.1,
        2.0**53,
        2.0**53 + 4,
        2.0**63,
        math.inf,
    ],
    "float32": [-1.5, 0.1, 3.0],
    "uint8": [0, 200],
    "int16": [-1, 3],
}


@pytest.mark.parametrize(("of_edges", "of_seeds"), list(itertools.product(TIMES, repeat=2)))
def test_times_of_any_dtypes_compare_exactly(device, of_edges, of_seeds):
    edge_time, seed_time = np.array(TIMES[of_edges], of_edges), np.array(TIMES[of_seeds], of_seeds)
    g = grt.Graph([1] * len(edge_time), [0] * len(edge_time)).to(device.device)
    times = {"edge_time": device.put(edge_time), "seed_time": device.put(seed_time)}
    (block,) = grt.sample_blocks(g, [0] * len(seed_time), [-1], seed=0, **times)
    exact = [
        [t if math.isinf(t) else Fraction(t) for t in x.tolist()] for x in (edge_time, seed_time)
    ]
    assert block.graph.in_degrees().tolist() == [
        sum(t <= when for t in exact[0]) for when in exact[1]
    ]


def test_dates_compare_across_units():
    g = grt.Graph([1, 2, 3], [0, 0, 0])
    days = np.array(["2024-01-01", "2024-01-02", "2024-01-03"], "M8[D]")
    series, late = pd.Series(days), datetime.datetime(2024, 1, 2, 23, 59)
    east = datetime.datetime(2024, 1, 3, 1, tzinfo=datetime.timezone(datetime.timedelta(hours=2)))
    columns = [series.dt.tz_localize("UTC"), series.astype("timestamp[s][pyarrow]"), series.dt.date]
    for edge_time in days, days.astype("M8[ns]"), pl.Series(days), *columns:
        for when in np.datetime64(late), days[1:2], late, east, series[1], [series[1]]:
            (block,) = grt.sample_blocks(g, [0], [5], seed=0, edge_time=edge_time, seed_time=when)
            assert block.edge_ids.tolist() == [0, 1]
    for edge_time, when, error, words in [
        (days, [19724], TypeError, "must all be numbers, or all dates"),
        ([1, 2, 3], days[:1], TypeError, "must all be numbers, or all dates"),
        (days, np.array(["NaT"], "M8[s]"), ValueError, r"seed_time\[0\] is NaT"),
        (
            np.r_[days[:2], np.datetime64("NaT", "D")],
            days[:1],
            ValueError,
            r"edge_time\[2\] is NaT",
        ),
        (days.astype("M8[ns]"), np.datetime64("9999-12-31"), ValueError, "cannot"),
    ]:
        with pytest.raises(error, match=words):
            grt.sample_blocks(g, [0], [5], seed=0, edge_time=edge_time, seed_time=when)


@pytest.mark.parametrize("count", [50, 40_000])
def test_a_write_to_the_times_never_lets_the_future_in(device, count):
    g = grt.Graph(np.arange(count), np.arange(count) // 5).to(device.device)
    times = device.put(np.zeros(count))

    def drawn(**options):
        (block,) = grt.sample_blocks(g, [3], [-1], seed=0, edge_time=times, seed_time=1, **options)
        return sorted(block.edge_ids.tolist())

    assert drawn() == [15, 16, 17, 18, 19]
    times[16] = 2
    assert drawn() == [15, 17, 18, 19]
    times[15] = 0.5
    assert drawn(exclude=[15]) == [17, 18, 19]
    times.fill_(1)
    assert drawn() == [15, 16, 17, 18, 19]
    times[17] = math.nan
    with pytest.raises(ValueError, match=r"edge_time\[17\] is NaN"):
        drawn()


def test_large_samples_are_the_same_at_any_thread_count_and_from_many_threads():
    rng = np.random.default_rng(0)
    g = grt.Graph(*rng.integers(3000, size=(2, 90_000)))
    every_time = [rng.random(90_000) for _ in range(3)]  # More than a graph keeps indexes for.

    def sample(i):
        times = {"edge_time": every_time[i % 3], "seed_time": np.linspace(0, 1, 900)}
        s = grt.sample_subgraph(g, range(900), [10, 10], seed=1, **times)
        assert (
            times["edge_time"][s.edge_ids] <= times["seed_time"][s.node_seeds[s.graph.edges()[1]]]
        ).all()
        assert len(np.unique(s.nodes * 900 + s.node_seeds)) == len(s.nodes) > 50_000
        return s.nodes.tobytes(), s.edge_ids.tobytes()

    with threads(1):
        expected = [sample(i) for i in range(3)]
    with threads(3), ThreadPoolExecutor(4) as pool:
        assert list(pool.map(sample, range(12))) == expected * 4


def test_fanouts_may_be_lists_by_relation():
    hg = typed_graph()[0]
    by_relation = {key[1]: [i, 2] for i, key in enumerate(hg)}
    by_layer = [{key: i for i, key in enumerate(hg)}, 2]
    made = [grt.sample_blocks(hg, {"film": [0, 1]}, f, seed=0) for f in (by_relation, by_layer)]
    assert as_lists(made[0]) == as_lists(made[1])


TIMED = {"edge_time": {"rates": np.zeros(70)}, "seed_time": [0, 0]}


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"seeds": {"actor": [0]}}, ValueError, "seeds: there is no node type 'actor'"),
        ({"seeds": [0]}, TypeError, "seeds must be a dict by node type"),
        ({"seeds": {"tag": [5]}}, IndexError, r"seeds\['tag'\]"),
        ({"seeds": {"tag": [1, 1]}}, ValueError, r"seeds\['tag'\] must be distinct"),
        ({"fanouts": [{"rates": 2}]}, ValueError, "lacks the relation .*'follows'"),
        ({"fanouts": [{"likes": 2}]}, ValueError, "no relation 'likes'"),
        ({"fanouts": [1.5]}, TypeError, "a fanout must be an int"),
        ({"fanouts": [-2]}, ValueError, "-1 or more"),
        (
            {"prob": {"marks": [1]}},
            ValueError,
            r"prob\['tag', 'marks', 'film'\] must have .* 9 edges",
        ),
        ({"exclude": {"marks": [9]}}, IndexError, r"exclude\['tag', 'marks', 'film'\]"),
        ({"strategy": "first"}, ValueError, "strategy must be"),
        ({"strategy": "last"}, ValueError, "needs edge_time or node_time"),
        ({"seed_time": [0, 0]}, ValueError, "seed_time needs edge_time or node_time"),
        (TIMED | {"seed_time": None}, ValueError, r"seed_time\['user'\] must be given"),
        (TIMED | {"seed_time": [0]}, ValueError, r"seed_time\['user'\] must have .* 2 seeds"),
        (TIMED | {"seed_time": [0, math.nan]}, ValueError, r"seed_time\['user'\]\[1\] is NaN"),
        (TIMED | {"seed_time": {"film": [0]}}, ValueError, "seed_time has the type 'film'"),
        (TIMED | {"edge_time": {"rates": [0]}}, ValueError, "edge_time.*'rates'.* 70 edges"),
        (TIMED | {"node_time": {"user": np.zeros(12)}}, ValueError, "not both"),
        (TIMED | {"strategy": "last", "prob": {"marks": [1] * 9}}, ValueError, "takes no prob"),
    ],
)
@pytest.mark.parametrize("function", [grt.sample_blocks, grt.sample_subgraph])
def test_bad_arguments_are_named(function, changes, error, words):
    arguments = {"seeds": {"user": [0, 1]}, "fanouts": [2], "seed": 0} | changes
    with pytest.raises(error, match=f"^{function.__name__}: .*{words}"):
        function(typed_graph()[0], **arguments)


@pytest.mark.parametrize("name", ["rev_rates", "rated_by"])
def test_a_reverse_has_the_times_of_its_twin_or_must_be_given_its_own(name):
    def drawn(users):
        hg = grt.HeteroGraph({RATES: ([0, 1], [0, 0]), ("film", name, "user"): ([0, 0], users)})
        times = {"edge_time": {RATES: [1, 2]}, "seed_time": 1}
        return grt.sample_subgraph(hg, {"user": [0, 1]}, [1], seed=0, **times).edge_ids

    assert drawn([0, 1])["film", name, "user"].tolist() == [0]
    with pytest.raises(ValueError, match=f"edge_time must have .*'{name}'"):
        drawn([1, 0])


@given(support.graphs(), support.rngs, st.sampled_from([1, 3, 0, 9, 20]))
def test_each_source_gets_distinct_non_neighbours(device, edges, rng, count):
    g, sources = (
        device.graph(edges),
        rng.integers(max(edges.num_src, 1), size=6 * bool(edges.num_src)),
    )
    free = [
        set(range(edges.num_dst)) - set(edges.dst[edges.src == s]) - (set() if g.bipartite else {s})
        for s in sources
    ]
    if any(len(own) < count for own in free):
        with pytest.raises(ValueError, match=f"count is {count}, but .* only"):
            grt.negative_sample(g, count, seed=0, src=device.put(sources))
        return
    src, dst = device.call(grt.negative_sample, g, count, seed=0, src=sources)
    assert src.tolist() == sources.repeat(count).tolist()
    for row, own in zip(dst.reshape(len(sources), count).tolist(), free, strict=True):
        assert len(set(row) & own) == count
    assert dst.tolist() == grt.negative_sample(g.to("cpu"), count, seed=0, src=sources)[1].tolist()


@pytest.mark.parametrize("nodes", [7, 14])
def test_a_sources_negatives_are_uniform_in_set_and_order(nodes):
    g = grt.Graph([0, 0, 0], [2, 2, 5], nodes)
    dst = grt.negative_sample(g, 2, seed=0, src=[0] * 5000)[1].reshape(-1, 2)
    pairs = itertools.permutations(set(range(nodes)) - {0, 2, 5}, 2)
    assert_follows(map(tuple, dst.tolist()), dict.fromkeys(pairs, 1))


def test_many_negatives_for_a_source_are_distinct(device):
    g = grt.Graph([0, 1], [5, 6], (2, 400)).to(device.device)
    dst = grt.negative_sample(g, 150, seed=0, src=[0, 1, 0])[1].reshape(3, 150).tolist()
    assert [len(set(row) - {own}) for row, own in zip(dst, [5, 6, 5], strict=True)] == [150] * 3
