"""Types and time: sampling, batches of small graphs, tables, and several reducers at once."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import torch

import graphrt as grt
import graphrt.torch as gt
from cases.training import pyg_layers
from harness.timing import Case, Local, Peer
from peers.remote import Remote
from workloads.graphs import MAIN, Groups, Workload
from workloads.inputs import (
    TWO_FANOUTS,
    TYPES,
    features,
    molecule,
    seed_batches,
    times,
    typed_edges,
)


def _sampler(nodes: int, count_edges: Callable[[Any, int], list[int]]) -> Local:
    batches = zip(seed_batches(nodes), itertools.count(), strict=False)
    return Local(lambda: count_edges(*next(batches)))


def typed(load: Workload) -> Iterator[Case]:
    """Each peer is compared with the form that draws what it does."""
    hg = grt.HeteroGraph(typed_edges(load.src, load.dst), dict.fromkeys(TYPES, load.nodes // 3 + 1))

    def blocks(seeds: np.ndarray, step: int) -> list[int]:
        made = grt.sample_blocks(hg, {"a": seeds}, TWO_FANOUTS, seed=step)
        return [sum(map(len, block.edge_ids.values())) for block in made]

    def subgraph(seeds: np.ndarray, step: int) -> list[int]:
        made = grt.sample_subgraph(hg, {"a": seeds}, TWO_FANOUTS, seed=step)
        return [sum(map(len, made.edge_ids.values()))]

    for name, draw, peer, library, target in [
        ("sample_blocks", blocks, "DGL", "dgl", 4),
        ("sample_subgraph", subgraph, "pyg-lib", "pyg_lib", 6),
    ]:
        peers = [Peer(peer, lambda library=library: Remote(library, "sample_typed", load), target)]
        yield Case(
            f"{name}, typed", load.name, _sampler(load.nodes // 3, draw), peers, tolerance=0.05
        )


def temporal(load: Workload) -> Iterator[Case]:
    g = grt.Graph(load.src, load.dst, load.nodes)
    when = {"edge_time": times(load.edges), "seed_time": times(1024, 1)}
    for strategy, operation in {"uniform": "sample_past", "last": "sample_latest"}.items():

        def draw(seeds: np.ndarray, step: int, strategy: Any = strategy) -> list[int]:
            made = grt.sample_subgraph(g, seeds, TWO_FANOUTS, seed=step, strategy=strategy, **when)
            return [len(made.edge_ids)]

        peers = [Peer("pyg-lib", lambda name=operation: Remote("pyg_lib", name, load), 5)]
        ours = _sampler(load.nodes, draw)
        yield Case(f"sample_subgraph, temporal, {strategy}", load.name, ours, peers, tolerance=0.05)


def reducers(load: Workload) -> Iterator[Case]:
    g, x, names = load.graph(), features(load.nodes, load.width), ["mean", "max", "min"]
    apart = Local(
        lambda: [grt.spmm(g, x, reduce=name) for name in names], read=lambda outs: np.stack(outs, 1)
    )
    ours = Local(lambda: grt.spmm(g, x, reduce=names))
    yield Case(
        "mean, max and min at once", load.name, ours, [Peer("own three calls", lambda: apart)]
    )


def collate() -> Iterator[Case]:
    """Molecules with the features of OGB's: nine integers for an atom, and three for a bond."""
    pyg_layers()
    from torch_geometric.data import Batch, Data

    rng, items = np.random.default_rng(0), []
    for size in rng.integers(10, 38, 20_000):
        bonds = molecule(rng, size)
        edges = np.hstack([bonds, bonds[::-1]])
        arrays = rng.integers(9, size=(size, 9)), edges, rng.integers(4, size=(edges.shape[1], 3))
        items.append(Data(*map(torch.from_numpy, arrays), y=torch.rand(1)))
    dataset = grt.GraphDataset(
        grt.GraphData(
            grt.Graph(*d.edge_index, len(d.x)),
            {"x": d.x},
            {"e": d.edge_attr},
            graph_data={"y": d.y},
        )
        for d in items
    )
    loader = gt.GraphLoader(dataset, 512, shuffle=True, seed=0, drop_last=True)
    batches = itertools.chain.from_iterable(itertools.repeat(loader))
    chosen = itertools.cycle([batch.ids.tolist() for batch in loader])
    loader.set_epoch(0)

    def ours() -> tuple[torch.Tensor, Any]:
        batch = next(batches)
        return batch.node_data["x"], batch.graph_ids  # PyG's makes those too.

    theirs = Local(lambda: Batch.from_data_list([items[i] for i in next(chosen)]).x)
    yield Case(
        "GraphLoader",
        "512 molecules",
        Local(ours, read=lambda made: made[0]),
        [Peer("PyG's collate", lambda: theirs, 10)],
    )


def tables() -> Iterator[Case]:
    """Pandas only numbers the ids. graphrt also makes the graph."""
    rng, rows = np.random.default_rng(0), 10_000_000

    def names(word: str, count: int) -> pd.Series:
        return (
            pd.Series([f"{word}_{n:08x}" for n in rng.permutation(count)])
            .take(rng.integers(count, size=rows))
            .reset_index(drop=True)
        )

    table = pd.DataFrame({"a": names("user", 1_000_000), "b": names("user", 100_000)})
    for name, bipartite, factorize in [
        ("two sets", True, lambda: [pd.factorize(table[column]) for column in "ab"]),
        ("one set", False, lambda: pd.factorize(pd.concat([table["a"], table["b"]]))),
    ]:
        ours = Local(
            lambda two=bipartite: grt.from_table(table, "a", "b", bipartite=two), compared=False
        )
        peers = [Peer("pandas.factorize", lambda call=factorize: Local(call, compared=False), 1)]
        yield Case(f"from_table, {name}", "10 million rows of names", ours, peers)


GROUPS: Groups = {
    "typed": (typed, MAIN),
    "temporal": (temporal, MAIN),
    "reducers": (reducers, MAIN),
}
OTHER_GROUPS = {"collate": collate, "tables": tables}
