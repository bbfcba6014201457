"""Sampling and sparse structure beside their peers. Each function gives one workload's cases."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import scipy.sparse

import graphrt as grt
from harness.timing import Case, Fresh, Local, Peer
from peers.remote import Remote
from workloads.graphs import MAIN, Groups, Workload
from workloads.inputs import FANOUTS, features, seed_batches


def _sampler(g: grt.Graph, nodes: int, **options: object) -> Local:
    """Each call takes new seeds, and gives the number of edges in each block."""
    batches = enumerate(seed_batches(nodes))

    def draw() -> list[int]:
        step, seeds = next(batches)
        return [len(b.edge_ids) for b in grt.sample_blocks(g, seeds, FANOUTS, seed=step, **options)]

    return Local(draw, compared=not options)


def sampling(load: Workload) -> Iterator[Case]:
    g = load.graph()
    peers = [
        Peer("DGL", lambda: Remote("dgl", "sample", load), 2.5),
        Peer("pyg-lib", lambda: Remote("pyg_lib", "sample", load), 5),
    ]
    yield Case("sample_blocks", load.name, _sampler(g, load.nodes), peers, tolerance=0.05)

    plain = [Peer("own plain case", lambda: _sampler(g, load.nodes))]
    for name, make in {
        "shuffled edges": lambda: grt.Graph(load.src, load.dst, load.nodes),
        "100 times the nodes": lambda: grt.Graph(*g.edges(), 100 * load.nodes),
    }.items():
        yield Case(
            f"sample_blocks, {name}", load.name, _sampler(make(), load.nodes), plain, tolerance=0.05
        )
    peers = [Peer("DGL", lambda: Remote("dgl", "sample_weighted", load), 4)]
    ours = _sampler(g, load.nodes, prob=features(load.edges) + 0.5)
    yield Case("sample_blocks, weighted", load.name, ours, peers)

    starts = np.arange(50_000)
    ours = Local(lambda: grt.random_walk(g, starts, 40, seed=0), compared=False)
    yield Case("random_walk", load.name, ours, [Peer("DGL", lambda: Remote("dgl", "walk", load))])


def transpose(load: Workload) -> Iterator[Case]:
    """A graph keeps its transpose, so each call gets a new one. Edge ids stand for the data."""
    matrix = load.matrix(np.arange(load.edges, dtype=np.int32))
    peer, group = (
        Peer("SciPy", lambda: Local(lambda: matrix.tocsc().data), 2),
        grt.get_func("testing.build_csr"),
    )
    yield Case(
        "transpose, as kernels need it",
        load.name,
        Fresh(load.graph, lambda g: group(g.reverse())),
        [peer],
    )
    yield Case(
        "transpose, as a sorted graph",
        load.name,
        Fresh(load.graph, lambda g: g.sort_edges("src")[1]),
        [peer],
    )


def merge(load: Workload) -> Iterator[Case]:
    src, dst, w = load.src.astype(np.int32), load.dst.astype(np.int32), features(load.edges)
    entries = scipy.sparse.coo_array((w, (dst, src)), shape=(load.nodes, load.nodes))
    peers = [Peer("SciPy", lambda: Local(lambda: entries.tocsr().data), 2)]
    ours = Fresh(lambda: grt.Graph(src, dst, load.nodes), lambda g: grt.sparse_sum([g], [w])[1])
    yield Case("merge, adding weights", load.name, ours, peers)


def subgraphs(load: Workload) -> Iterator[Case]:
    g, matrix = load.graph(), load.matrix(np.arange(load.edges, dtype=np.int32))
    for share in (2, 20):
        nodes = np.sort(np.random.default_rng(0).permutation(load.nodes)[: load.nodes // share])
        peers = [Peer("SciPy", lambda n=nodes: Local(lambda: matrix[n][:, n].data), 2)]
        yield Case(
            f"subgraph of 1 node in {share}",
            load.name,
            Local(lambda n=nodes: g.subgraph(n)[1]),
            peers,
        )


def product(load: Workload) -> Iterator[Case]:
    """The whole square would not fit in memory, so it takes the rows that make 50 million terms."""
    g, w = grt.sparse_sum([load.graph()], [features(load.edges)])
    terms = np.cumsum(grt.spmm(g, np.asarray(g.in_degrees(), float)))
    rows = int(np.searchsorted(terms, 5e7))
    top, ids = g.submatrix(dst=range(rows))
    top_w, right = w[ids], load.matrix(features(load.edges)).copy()
    right.sum_duplicates()
    left = right[:rows]
    np.testing.assert_allclose(
        grt.sparse_product(g, top, w, top_w)[1].sum(), (left @ right).sum(), 1e-2
    )
    ours = Local(lambda: grt.sparse_product(g, top, w, top_w), compared=False)
    peers = [Peer("SciPy", lambda: Local(lambda: left @ right, compared=False), 1.2)]
    yield Case("sparse product", load.name, ours, peers)


GROUPS: Groups = {
    "sampling": (sampling, MAIN),
    "transpose": (transpose, MAIN),
    "merge": (merge, MAIN),
    "subgraph": (subgraphs, MAIN),
    "product": (product, MAIN),
}
