"""Graph algorithms beside SciPy, NetworKit and rustworkx, on a workload made simple."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.sparse import csgraph

import graphrt as grt
from harness.timing import Case, Local, Peer
from workloads.graphs import SNAP, Groups, Workload
from workloads.inputs import features

SOURCES = 4  # For betweenness.


class Forms:
    """One undirected graph with weights in (0, 1], as each library likes it best."""

    def __init__(self, load: Workload) -> None:
        self.load = load
        self.g = load.graph().remove_self_loops()[0].coalesce()[0].reverse()
        src, dst = map(np.asarray, self.g.edges())
        once = np.flatnonzero(src < dst)
        self.pairs, self.pair_weights = (
            (src[once], dst[once]),
            0.5 - features(len(once)).astype(float),
        )
        self.w = np.empty(len(src))
        self.w[once] = self.w[self.g.edge_ids(dst[once], src[once])] = self.pair_weights
        self.matrix = self.g.to_scipy(self.w, format="csr")
        self.matrix.indices, self.matrix.indptr = (
            a.astype(np.int32) for a in (self.matrix.indices, self.matrix.indptr)
        )
        self.source = int(src[len(src) // 3])

    @functools.cached_property
    def nk(self) -> Any:
        import networkit

        networkit.setNumberOfThreads(grt.get_num_threads())
        return networkit

    @functools.cached_property
    def kit(self) -> Any:
        graph = self.nk.Graph(self.load.nodes)
        graph.addEdges(self.pairs)
        graph.sortEdges()
        return graph

    @functools.cached_property
    def weighted_kit(self) -> Any:
        graph = self.nk.Graph(self.load.nodes, weighted=True)
        graph.addEdges((self.pair_weights, self.pairs))
        return graph

    @functools.cached_property
    def rx(self) -> Any:
        import rustworkx

        return rustworkx

    @functools.cached_property
    def rust(self) -> Any:
        graph = self.rx.PyGraph()
        graph.add_nodes_from(range(self.load.nodes))
        graph.add_edges_from(
            list(zip(*(a.tolist() for a in (*self.pairs, self.pair_weights)), strict=True))
        )
        return graph

    @functools.cached_property
    def igraph(self) -> Any:
        import igraph

        return igraph.Graph(self.load.nodes, np.stack(self.pairs, 1))

    def case(
        self,
        name: str,
        target: float,
        ours: Callable[[], Any],
        read: Callable[[Any], Any],
        **peers: tuple[Callable[[], Any], Callable[[Any], Any] | None],
    ) -> Case:
        """Each peer is a call, and what turns its result into the form that `read` gives ours."""
        target = 1 if self.load.name == "wide-grid" else target
        made = [
            Peer(
                peer.replace("_", " "),
                lambda p=pair: Local(p[0], read=p[1], compared=bool(p[1])),
                target,
            )
            for peer, pair in peers.items()
        ]
        return Case(name, self.load.name, Local(ours, read=read), made, tolerance=1e-5)


def _finite(distances: Any) -> np.ndarray:
    return np.where(np.asarray(distances) < 1e300, distances, -1)


def algorithms(load: Workload) -> Iterator[Case]:
    f = Forms(load)
    g, m, source = f.g, f.matrix, f.source
    yield f.case(
        "BFS",
        12,
        lambda: grt.bfs(g, source),
        lambda hops: [np.sum(np.asarray(hops) >= 0)],
        SciPy=(lambda: csgraph.breadth_first_order(m, source), lambda r: [len(r[0])]),
        NetworKit=(
            lambda: f.nk.distance.BFS(f.kit, source, False).run(),
            lambda r: [np.sum(_finite(r.getDistances()) >= 0)],
        ),
        rustworkx=(lambda: f.rx.bfs_layers(f.rust, [source]), lambda r: [sum(map(len, r))]),
    )
    yield f.case(
        "components",
        8,
        lambda: grt.connected_components(g),
        lambda r: [len(grt.unique(r))],
        # On a symmetric matrix, SciPy's strong components are the weak ones, and quicker.
        SciPy=(lambda: csgraph.connected_components(m, connection="strong"), lambda r: r[:1]),
        NetworKit=(
            lambda: f.nk.components.ConnectedComponents(f.kit).run(),
            lambda r: [r.numberOfComponents()],
        ),
        rustworkx=(lambda: f.rx.connected_components(f.rust), lambda r: [len(r)]),
    )
    ungrouped = grt.Graph(load.src, load.dst, load.nodes)
    peers = [Peer("own, grouped", lambda: Local(lambda: grt.connected_components(g)))]
    yield Case(
        "components, edges not grouped",
        load.name,
        Local(lambda: grt.connected_components(ungrouped)),
        peers,
    )
    yield f.case(
        "SSSP",
        5,
        lambda: grt.sssp(g, source, f.w),
        _finite,
        SciPy=(lambda: csgraph.dijkstra(m, indices=source), _finite),
        NetworKit=(
            lambda: f.nk.distance.Dijkstra(f.weighted_kit, source, False).run(),
            lambda r: _finite(r.getDistances()),
        ),
        rustworkx=(lambda: f.rx.dijkstra_shortest_path_lengths(f.rust, source, float), None),
    )

    def kit_pagerank() -> Any:
        ranks = f.nk.centrality.PageRank(
            f.kit, tol=1e-6, distributeSinks=f.nk.centrality.SinkHandling.DistributeSinks
        )
        ranks.norm = f.nk.centrality.Norm.L1_NORM
        return ranks.run()

    yield f.case(
        "PageRank",
        3,
        lambda: grt.pagerank(g),
        np.asarray,
        NetworKit=(kit_pagerank, lambda r: np.divide(r.scores(), sum(r.scores()))),
    )

    def kit_triangles() -> Any:
        f.kit.indexEdges()
        return f.nk.sparsification.TriangleEdgeScore(f.kit).run()

    yield f.case(
        "triangles",
        2,
        lambda: grt.triangle_count(g),
        lambda count: [count],
        NetworKit=(kit_triangles, lambda r: [sum(r.scores()) / 3]),
        NetworKit_LCC=(lambda: f.nk.centrality.LocalClusteringCoefficient(f.kit, True).run(), None),
    )
    yield f.case(
        "core numbers",
        2,
        lambda: grt.core_number(g),
        np.asarray,
        NetworKit=(lambda: f.nk.centrality.CoreDecomposition(f.kit).run(), lambda r: r.scores()),
        rustworkx=(lambda: f.rx.core_number(f.rust), lambda r: [r[v] for v in range(load.nodes)]),
    )
    sources = np.random.default_rng(0).integers(0, load.nodes, SOURCES)
    yield f.case(
        "betweenness",
        2,
        lambda: grt.betweenness(g, sources),
        np.asarray,
        # It picks its own sources, so only their number is the same.
        NetworKit=(
            lambda: f.nk.centrality.EstimateBetweenness(f.kit, SOURCES, False, True).run(),
            None,
        ),
    )


def other_sssp(load: Workload) -> Iterator[Case]:
    """Other weights than those above."""
    f = Forms(load)
    rng = np.random.default_rng(1)
    count = f.g.num_edges
    for name, w in {
        "integers to 100": rng.integers(1, 101, count).astype(float),
        "log-normal": rng.lognormal(0, 2, count),
        "from 1 to 2": rng.uniform(1, 2, count),
    }.items():
        m = f.matrix.copy()
        m.data = f.g.to_scipy(w, format="csr").data
        yield f.case(
            f"SSSP, {name}",
            5,
            functools.partial(grt.sssp, f.g, f.source, w),
            _finite,
            SciPy=(functools.partial(csgraph.dijkstra, m, indices=f.source), _finite),
        )


def closeness(load: Workload) -> Iterator[Case]:
    f = Forms(load)
    for name, weights, form in [
        ("closeness", None, "kit"),
        ("weighted closeness", f.w, "weighted_kit"),
    ]:

        def kit(form: str = form) -> Any:
            variant = f.nk.centrality.ClosenessVariant.GENERALIZED
            return f.nk.centrality.Closeness(getattr(f, form), True, variant).run()

        ours = functools.partial(grt.closeness, f.g, weights)
        yield f.case(name, 3, ours, np.asarray, NetworKit=(kit, lambda r: r.scores()))


GROUPS: Groups = {
    "algorithms": (algorithms, ("sparse", "large", "wide-grid")),
    "sssp-weights": (other_sssp, ("sparse", "dense", "large")),
    "closeness": (closeness, ("small", *SNAP)),
}
