"""A small graph with types, as plain arrays."""

import numpy as np

import graphrt as grt
import support

RATES, RATED_BY = ("user", "rates", "film"), ("film", "rev_rates", "user")
FOLLOWS, TAGS = ("user", "follows", "user"), ("tag", "marks", "film")
EMPTY = "user", "hates", "film"
COUNTS = {"user": 12, "film": 12, "tag": 5, "alone": 2}


def typed_edges(rng, hub=0):
    """Users and films are as many, so that nothing can tell them apart by their counts."""
    edges = {
        key: np.stack(
            support.random_edges(rng, COUNTS[key[0]], COUNTS[key[2]], count, hub * bool(count))[:2]
        )
        for key, count in {RATES: 70, FOLLOWS: 30, TAGS: 9, EMPTY: 0}.items()
    }
    return edges | {RATED_BY: edges[RATES][::-1].copy()}


def typed_graph(seed=0):
    edges = typed_edges(np.random.default_rng(seed))
    return grt.HeteroGraph(edges, COUNTS), edges


def as_lists(data):
    if isinstance(data, grt.HeteroGraph):
        return data.num_nodes, data.num_dst, as_lists(dict(data))
    if isinstance(data, grt.Graph):
        return data.num_src, data.num_dst, data.bipartite, data.edge_index().tolist()
    if isinstance(data, dict):
        return {key: as_lists(part) for key, part in data.items()}
    if isinstance(data, list | tuple):
        return [*map(as_lists, data), *map(as_lists, getattr(data, "__dict__", {}).values())]
    return data.tolist() if hasattr(data, "tolist") else data
