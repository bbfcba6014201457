"""Transforms and lookups, against NumPy, SciPy and NetworkX."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import graphrt as grt
import support
from backends import forced, threads
from support import Edges


def edges_of(on, g):
    return Edges(*on.get(g.edges()), g.num_src, g.num_dst)


def assert_derived(on, result, edges, ids, src=None, dst=None):
    """`result` has the edges `ids`, in order, with each end numbered as in `src` or `dst`."""
    made = edges_of(on, result[0])
    assert_array_equal(on.get(result[1]), np.asarray(ids, np.int64), strict=True)
    for new, old, nodes, count, new_count in zip(
        made[:2], edges[:2], (src, dst), edges[2:], made[2:], strict=True
    ):
        assert_array_equal(new if nodes is None else nodes[new], old[ids])
        assert new_count == (count if nodes is None else len(nodes))
    # A kernel on the result shows that its groupings are right too.
    for g, rows, count in (
        (result[0], made.dst, made.num_dst),
        (result[0].reverse(), made.src, made.num_src),
    ):
        w = np.arange(len(rows), dtype=float)
        assert_array_equal(on.call(grt.spmm, g, None, w), np.bincount(rows, w, count))


def matrix(edges, w):
    return scipy.sparse.coo_array((w, edges[:2]), shape=edges[2:]).toarray()


def some(rng, count):
    return rng.permutation(count)[: rng.integers(count + 1)]


@given(support.graphs(), st.booleans())
def test_compressed_forms_and_sorting_match_numpy(device, edges, wide):
    with forced("force_wide_edge_ids", wide, False):
        g = device.graph(edges)
        forms = device.get([g.to_csr(), g.to_csc()])
    for (indptr, indices, ids), by, other, back in zip(
        forms, ("dst", "src"), ("src", "dst"), (grt.Graph.from_csr, grt.Graph.from_csc), strict=True
    ):
        order = np.lexsort((edges.ids(other), edges.ids(by)))
        assert_array_equal(ids, order, strict=True)
        assert_array_equal(indices, edges.ids(other)[order], strict=True)
        assert_array_equal(np.diff(indptr), np.bincount(edges.ids(by), minlength=edges.count(by)))
        assert_derived(device, g.sort_edges(by), edges, order)
        again = back(device.put(indptr), device.put(indices), edges.count(other))
        assert_derived(device, (again, device.put(ids)), edges, order)


@pytest.mark.parametrize("longest", [5, 32, 33, 500])
def test_rows_that_come_grouped_but_unsorted_are_sorted(longest):
    rng = np.random.default_rng(0)
    dst = np.repeat(np.arange(9000), rng.integers(0, longest + 1, 9000))
    src = rng.integers(0, 40, len(dst))
    g = grt.Graph(src, dst)
    assert_array_equal(g.to_csr()[2], np.lexsort((src, dst)))
    assert_array_equal(g.to_csc()[2], np.lexsort((dst, src)))


@given(support.graphs(), support.rngs)
def test_lookups_match_numpy(device, edges, rng):
    g, count = device.graph(edges), 30 * bool(edges.num_src and edges.num_dst)
    src, dst = (rng.integers(0, max(n, 1), count) for n in edges[2:])
    joining = [
        np.flatnonzero((edges.src == u) & (edges.dst == v)) for u, v in zip(src, dst, strict=True)
    ]
    assert device.call(g.edge_ids, src, dst).tolist() == [e[0] if len(e) else -1 for e in joining]
    assert device.call(g.has_edges, src, dst).tolist() == [len(e) > 0 for e in joining]
    ids, offsets = device.call(g.edges_between, src, dst)
    assert ids.tolist() == [e for run in joining for e in run]
    assert np.diff(offsets).tolist() == [len(e) for e in joining]
    assert_array_equal(device.call(g.find_edges, ids), (edges.src[ids], edges.dst[ids]))
    for call, nodes, near, far in (
        (g.in_edges, dst, *edges[1::-1]),
        (g.out_edges, src, *edges[:2]),
    ):
        order = np.argsort(far, stable=True)
        assert device.call(call, nodes).tolist() == [
            e for v in nodes for e in order[near[order] == v]
        ]


@given(support.graphs())
def test_coalesce_keeps_the_lowest_of_each_pair_as_numpy_does(device, edges):
    _, first, inverse = np.unique(edges.dst * edges.num_src + edges.src, True, True)
    result = device.graph(edges).coalesce(return_inverse=True)
    assert_derived(device, result, edges, first)
    assert_array_equal(device.get(result[2]), inverse, strict=True)
    assert len(device.graph(edges).coalesce()) == 2


@given(support.graphs(square=True))
def test_to_undirected_matches_scipy(device, edges):
    g, ids = device.graph(edges).to_undirected()
    made, counts = edges_of(device, g), matrix(edges, np.ones(len(edges.src)))
    assert_array_equal((made.dst, made.src), np.nonzero(counts + counts.T))
    lowest = {pair: e for e, pair in reversed(list(enumerate(zip(*edges[:2], strict=True))))}
    expected = [lowest.get((u, v), lowest.get((v, u))) for u, v in zip(*made[:2], strict=True)]
    assert device.get(ids).tolist() == expected


@given(support.graphs(square=True), support.rngs)
def test_adding_and_removing_edges_match_numpy(device, edges, rng):
    g, count, nodes = device.graph(edges), len(edges.src), list(range(edges.num_src))
    assert_derived(device, g.remove_self_loops(), edges, np.flatnonzero(edges.src != edges.dst))
    looped, ids = g.add_self_loops()
    assert device.get(ids).tolist() == [*range(count), *[-1] * len(nodes)]
    assert device.get(looped.edge_index()).tolist() == [[*edges.src, *nodes], [*edges.dst, *nodes]]
    chosen = rng.integers(0, max(count, 1), count // 2)
    assert_derived(device, g.edge_subgraph(device.put(chosen)), edges, chosen)
    assert_derived(
        device, g.remove_edges(device.put(chosen)), edges, np.setdiff1d(np.arange(count), chosen)
    )


def slice_order(edges, src, dst):
    rank = np.full(edges.num_dst, -1)
    rank[dst] = np.arange(len(dst))
    order = np.lexsort((edges.src, rank[edges.dst]))
    return order[(rank[edges.dst] >= 0)[order] & np.isin(edges.src, src)[order]]


@given(support.graphs(), support.rngs)
def test_submatrix_matches_scipy(device, edges, rng):
    g, src, dst = device.graph(edges), some(rng, edges.num_src), some(rng, edges.num_dst)
    result = g.submatrix(device.put(src), device.put(dst))
    assert_derived(device, result, edges, slice_order(edges, src, dst), src, dst)
    w = rng.integers(1, 9, len(edges.src))
    assert_array_equal(
        matrix(edges_of(device, result[0]), w[device.get(result[1])]), matrix(edges, w)[src][:, dst]
    )
    order = slice_order(edges, np.arange(edges.num_src), dst)
    assert_derived(device, g.submatrix(dst=device.put(dst)), edges, order, None, dst)
    order = slice_order(Edges(*edges[1::-1], *edges[:1:-1]), np.arange(edges.num_dst), src)
    assert_derived(device, g.submatrix(device.put(src)), edges, order, src)
    assert_derived(device, g.submatrix(), edges, np.lexsort(edges[1::-1]))


@pytest.mark.parametrize(("nodes", "count", "kept"), [(3000, 300_000, 2000), (2_000_000, 3000, 40)])
def test_subgraphs_of_large_graphs_match_numpy(device, nodes, count, kept):
    """The first takes many pieces, one within a hub; the second numbers through a hash table."""
    rng = np.random.default_rng(0)
    used = rng.choice(nodes, kept * 3 // 2, replace=False)
    edges = support.random_edges(rng, len(used), len(used), count, hub=count // 5)
    edges, chosen = (
        Edges(used[edges.src], used[edges.dst], nodes, nodes),
        rng.permutation(used[:kept]),
    )
    for count in (1, 3):
        with threads(count):
            result = device.graph(edges).subgraph(device.put(chosen))
        assert_derived(device, result, edges, slice_order(edges, chosen, chosen), chosen, chosen)


@given(st.integers(1, 60), support.rngs, st.integers(0, 4), st.sampled_from(["in", "out", "both"]))
def test_k_hop_subgraph_has_the_distances_of_scipy(device, count, rng, hops, direction):
    edges, seeds = (
        support.random_edges(rng, count, count, count * 3 // 2),
        rng.permutation(count)[:3],
    )
    steps = matrix(edges, np.ones(len(edges.src)))
    distances = scipy.sparse.csgraph.shortest_path(
        steps.T if direction == "in" else steps,
        "D",
        direction != "both",
        unweighted=True,
        indices=seeds,
    ).min(0)
    nodes = np.array(
        [*seeds, *(v for v in np.argsort(distances, stable=True) if 0 < distances[v] <= hops)]
    )
    result = device.graph(edges).k_hop_subgraph(device.put(seeds), hops, direction=direction)
    assert_array_equal(device.get(result[2]), nodes, strict=True)
    assert_derived(device, result, edges, slice_order(edges, nodes, nodes), nodes, nodes)


@given(support.graphs(square=True), support.rngs, st.sampled_from([1, 1000]))
def test_renumbering_nodes_matches_numpy(device, edges, rng, spread):
    count, ends = edges.num_src, np.array(edges[:2])
    g, order, mapping = device.graph(edges), rng.permutation(count), rng.integers(0, 4, count)
    assert_array_equal(order[device.get(g.permute(device.put(order)).edge_index())], ends)
    merged = g.relabel(device.put(mapping))
    assert_array_equal(device.get(merged.edge_index()), mapping[ends])
    assert (merged.num_nodes, g.relabel(device.put(mapping), 9).num_nodes) == (
        mapping.max(initial=-1) + 1,
        9,
    )
    compact, nodes = device.graph(Edges(*ends * spread, count * spread, count * spread)).compact()
    assert_array_equal(device.get(nodes), np.unique(ends * spread), strict=True)
    assert_array_equal(device.get(nodes)[device.get(compact.edge_index())], ends * spread)
    assert compact.num_nodes == len(nodes)


@given(support.graphs(square=True))
def test_locality_orders_are_permutations(edges):
    g = grt.Graph(*edges[:3])
    assert sorted(g.locality_order().tolist()) == list(range(g.num_nodes))
    degrees = np.bincount(np.ravel(edges[:2]), minlength=g.num_nodes)
    assert_array_equal(g.locality_order("degree"), np.argsort(-degrees, stable=True))


def test_rcm_is_as_narrow_as_scipys():
    ids = np.random.default_rng(0).permutation(2 * 40 * 90).reshape(2, 40, 90)
    src = np.concatenate([ids[:, :-1].ravel(), ids[..., :-1].ravel()])
    g = grt.Graph(src, np.concatenate([ids[:, 1:].ravel(), ids[..., 1:].ravel()]))
    orders = (
        g.locality_order(),
        scipy.sparse.csgraph.reverse_cuthill_mckee(g.to_scipy(format="csr")),
    )
    ours, theirs = (np.abs(np.subtract(*g.permute(order).edges())).max() for order in orders)
    assert ours <= theirs < 50


@given(st.lists(support.graphs(), min_size=1, max_size=5))
def test_batch_is_the_block_diagonal_of_scipy(device, parts):
    both = grt.batch(device.graph(edges) for edges in parts)
    blocks = [scipy.sparse.coo_array((np.ones(len(e.src)), e[:2]), shape=e[2:]) for e in parts]
    expected, made = scipy.sparse.block_diag(blocks, "coo"), edges_of(device, both.graph)
    assert_array_equal(made[:2], expected.coords)
    assert made[2:] == expected.shape
    for offsets, target in zip(both[1:], ("src", "dst", "edge"), strict=True):
        assert device.get(offsets).tolist() == [0, *np.cumsum([e.count(target) for e in parts])]
    for g, edges in zip(grt.unbatch(both), parts, strict=True):
        ids = np.arange(len(edges.src))
        assert_derived(device, (g, device.put(ids)), edges, ids)


@given(support.graphs(), support.rngs, st.integers(1, 3))
def test_sparse_sum_matches_scipy(device, edges, rng, count):
    parts = [edges, *(support.random_edges(rng, *edges[2:], 50) for _ in range(count - 1))]
    weights = [rng.integers(-3, 4, (len(e.src), 2)).astype(np.float32) for e in parts]
    g, total = grt.sparse_sum([device.graph(e) for e in parts], [device.put(w) for w in weights])
    made = edges_of(device, g)
    assert_array_equal(
        (made.dst, made.src), np.nonzero(sum(matrix(e, np.ones(len(e.src))) for e in parts).T)
    )
    assert_array_equal(
        matrix(made, device.get(total)[:, 1]),
        sum(matrix(e, w[:, 1]) for e, w in zip(parts, weights, strict=True)),
    )


@given(support.graphs(), support.rngs, support.floats, st.booleans(), st.booleans())
def test_sparse_product_matches_scipy(first, rng, dtype, weigh_first, weigh_second):
    parts = first, support.random_edges(rng, first.num_dst, 20, 30)
    weights = [
        support.normal(rng, len(e.src), dtype) if on else None
        for e, on in zip(parts, (weigh_first, weigh_second), strict=True)
    ]
    g, w = grt.sparse_product(*(grt.Graph(*e[:2], e[2:]) for e in parts), *weights)
    a, b = (matrix(e, np.ones(len(e.src))) for e in parts)
    src, dst = map(np.asarray, g.edges())
    assert_array_equal((dst, src), np.nonzero((a @ b).T))
    scale = np.max(a @ b, initial=1)
    a, b = (
        ones if w is None else matrix(e, w.astype(float))
        for e, w, ones in zip(parts, weights, (a, b), strict=True)
    )
    support.assert_close(
        np.asarray(w),
        (a @ b)[src, dst],
        dtype if weigh_first or weigh_second else np.float32,
        scale,
    )


@pytest.mark.parametrize(("nodes", "count"), [(9000, 90_000), (3_000_000, 900_000)])
def test_large_products_match_scipy_at_any_thread_count(nodes, count):
    rng = np.random.default_rng(0)
    edges = support.random_edges(rng, nodes, nodes, count, hub=300)
    g, w = grt.Graph(*edges[:3]), rng.random(len(edges.src))
    with threads(1):
        serial = grt.sparse_product(g, g, w, w)
    with threads(3):
        product, weights = grt.sparse_product(g, g, w, w)
    assert weights.tobytes() == serial[1].tobytes()
    m = g.to_scipy(w, format="csc")
    expected = (m @ m).sorted_indices().tocoo()
    assert_array_equal(product.edges(), expected.coords)
    np.testing.assert_allclose(weights, expected.data, rtol=1e-12)


G, BIPARTITE = grt.Graph([0, 1, 2], [1, 2, 2]), grt.Graph([0], [2], (1, 3))
ONES = np.ones(3)


@pytest.mark.parametrize(
    ("call", "args", "error", "message"),
    [
        (G.subgraph, ([2, 0, 2],), ValueError, r"nodes\[0\] and nodes\[2\] are both 2"),
        (G.subgraph, ([3],), IndexError, r"nodes\[0\] is 3, outside the range \[0, 3\)"),
        (G.subgraph, ([True, False],), TypeError, "nodes must have an integer dtype, got bool"),
        (G.submatrix, ([1, 1],), ValueError, "src must be distinct"),
        (G.submatrix, ([1], [0, 0]), ValueError, "dst must be distinct"),
        (BIPARTITE.submatrix, ([2],), IndexError, "of the source nodes"),
        (G.k_hop_subgraph, ([0], -1), ValueError, "hops must not be negative"),
        (G.k_hop_subgraph, ([1, 1], 2), ValueError, "seeds must be distinct"),
        (G.permute, ([0, 1],), ValueError, "one entry for each of 3 nodes, got 2"),
        (G.permute, ([0, 1, 1],), ValueError, "order must be distinct"),
        (G.relabel, ([0, 1, 5], 5), IndexError, r"mapping\[2\] is 5"),
        (G.relabel, ([0],), ValueError, "one entry for each of 3 nodes"),
        (G.remove_edges, ([-1],), IndexError, r"edge_ids\[0\] is -1"),
        (G.edge_subgraph, ([3],), IndexError, "of the edges"),
        (G.find_edges, ([3],), IndexError, "of the edges"),
        (G.edge_ids, ([0], [0, 1]), ValueError, "one length, got 1 and 2"),
        (G.has_edges, ([0], [7]), IndexError, r"dst\[0\] is 7"),
        (G.sort_edges, ("edge",), ValueError, "'by' must be one of 'src', 'dst', got"),
        (G.locality_order, ("best",), ValueError, "one of 'rcm', 'degree'"),
        *[
            (getattr(BIPARTITE, name), (), ValueError, "the graph is bipartite")
            for name in (
                "add_self_loops",
                "remove_self_loops",
                "to_undirected",
                "compact",
                "locality_order",
            )
        ],
        (grt.batch, ([],), ValueError, "must not be empty"),
        (grt.batch, ([G, 3],), TypeError, "at item 1"),
        (grt.batch, ([grt.Graph([], [], 2**30)] * 2,), ValueError, "the number of sources must be"),
        (grt.unbatch, (G,), TypeError, "must be a graphrt.Batch"),
        (
            grt.unbatch,
            (grt.Batch(G, [0, 1, 3], [0, 1, 3], [0, 1, 3]),),
            ValueError,
            "edge 0 has an end outside",
        ),
        (grt.unbatch, (grt.Batch(G, [0, 3], [0, 3], [0, 2]),), ValueError, "must run from 0 to 3"),
        (grt.unbatch, (grt.Batch(G, [0, 3], [0, 3], [0, 0, 3]),), ValueError, "one length"),
        (
            grt.sparse_sum,
            ([G, BIPARTITE], [ONES, ONES[:1]]),
            ValueError,
            r"graphs\[1\] must have the nodes",
        ),
        (grt.sparse_sum, ([G], []), ValueError, "one length"),
        (grt.sparse_sum, ([G, G], [ONES, ONES[:2]]), ValueError, r"weights\[1\] must have shape"),
        (grt.sparse_product, (G, BIPARTITE), ValueError, "a source for each of the 3 destinations"),
        (grt.sparse_product, (G, G, ONES, ONES.astype("f")), TypeError, "b_weights"),
    ],
)
def test_bad_input_names_its_cause(call, args, error, message):
    with pytest.raises(error, match=f"{call.__name__}: .*{message}"):
        call(*args)


def test_repeats_and_devices_are_checked_everywhere(device):
    g = G.to(device.device)
    with pytest.raises(ValueError, match=r"nodes\[1\] and nodes\[2\] are both 0"):
        g.subgraph(device.put(np.array([1, 0, 0])))
    if device.name == "cuda":
        with pytest.raises(ValueError, match="nodes must be on the same device as the graph"):
            g.subgraph(np.array([0]))
        assert g.subgraph([2, 1])[1].device == "cuda:0"
        assert grt.sample_blocks(g, range(2, 3), [5], seed=0, prob=[1, 0, 1], exclude=[])[
            0
        ].edge_ids.tolist() == [2]
        with pytest.raises(ValueError, match=r"graphs\[1\] must be on the same device"):
            grt.batch([g, G])
        with pytest.raises(RuntimeError, match="no kernel for device cuda:0"):
            grt.sparse_product(g, g)


def test_a_batch_knows_its_graphs(device):
    batch = grt.batch([grt.Graph([0], [1]), grt.Graph([], []), grt.Graph([2], [0])])
    moved = batch.to(device.device)
    assert {x.device for x in moved} == {device.device}
    assert (moved.num_graphs, moved.graph_ids.tolist()) == (3, [0, 0, 2, 2, 2])
    assert grt.spmm(batch, np.arange(1.0, 6)).tolist() == [0, 1, 5, 0, 0]
    (block,) = grt.sample_blocks(batch.graph, [2], [-1], seed=0)
    assert grt.spmm(block, np.array([1.0, 7])).tolist() == [7]
