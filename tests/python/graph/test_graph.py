import array
import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given

import graphrt as grt
import support


@given(support.graphs())
def test_edges_degrees_and_reverse(on, edges):
    g = on.graph(edges)
    assert (g.num_src, g.num_dst, g.num_edges, g.device) == (*edges[2:], len(edges.src), on.device)
    for _ in range(2):  # Before and after the edges are grouped.
        np.testing.assert_array_equal(on.get(g.edges()), edges[:2], strict=True)
        np.testing.assert_array_equal(on.get(g.reverse().edges()), edges[1::-1])
        ins, outs = on.get([g.in_degrees(), g.out_degrees()])
        np.testing.assert_array_equal(
            ins, np.bincount(edges.dst, minlength=edges.num_dst), strict=True
        )
        np.testing.assert_array_equal(outs, np.bincount(edges.src, minlength=edges.num_src))
        g.prepare()
        g.reverse().prepare()


@pytest.mark.parametrize(
    ("num_src", "num_dst", "count"),
    [(5000, 5000, 150_000), (2**31 - 1, 3000, 70_000), (3, 400_000, 50_000), (100_000, 1, 80_000)],
)
def test_rows_are_sorted_by_source_then_edge_id(on, num_src, num_dst, count):
    """Ties under max reveal each row's first edge; a sum of ids shows that none is misplaced."""
    edges = support.random_edges(np.random.default_rng(0), num_src, num_dst, count, hub=5000)
    g, ids = on.graph(edges), np.arange(len(edges.src))
    order = np.lexsort((ids, edges.src, edges.dst))
    rows, firsts = np.unique(edges.dst[order], return_index=True)
    arg = on.call(grt.spmm, g, None, np.ones(len(ids)), reduce="max", return_arg=True)[1]
    np.testing.assert_array_equal(arg[rows], order[firsts])
    sums = on.call(grt.spmm, g, None, ids.astype(float))
    np.testing.assert_array_equal(sums, np.bincount(edges.dst, ids, num_dst))


@pytest.mark.parametrize(
    "ids",
    [
        [0, 1, 2],
        (0, 1, 2),
        range(3),
        array.array("H", [0, 1, 2]),
        b"\0\1\2",
        np.arange(3).astype(">i4"),
    ]
    + [np.array([2, 9, 1, 9, 0], dtype)[::-2] for dtype in "bBhHiIlL"],
)
def test_ids_come_in_many_forms(ids):
    assert [ends.tolist() for ends in grt.Graph(ids, ids).edges()] == [[0, 1, 2]] * 2


def test_graph_owns_its_ids():
    src = np.array([0, 1], np.int32)
    g = grt.Graph(src, src)
    src[:] = 99
    g.edges()[0].fill_(77)
    assert grt.spmm(g, np.array([1.0, 2.0])).tolist() == [1, 2]


def test_sizes_and_repr():
    assert repr(grt.Graph([], [])) == "Graph(num_nodes=0, num_edges=0)"
    assert grt.Graph([4], [1]).num_nodes == 5
    assert grt.Graph([0], [2**31 - 2]).num_nodes == 2**31 - 1
    bipartite = grt.Graph([0], [1], (2, np.int64(3)))
    assert repr(bipartite) == "Graph(num_nodes=(2, 3), num_edges=1)"
    with pytest.raises(ValueError, match="bipartite"):
        _ = bipartite.num_nodes
    assert repr(pickle.loads(pickle.dumps(bipartite))) == repr(copy.deepcopy(bipartite))
    assert bipartite.to("cpu") is bipartite


def test_from_csr_multiplies_as_the_matrix_does(on):
    indptr, indices, weights = np.array([0, 3, 3, 4]), np.array([3, 0, 3, 1]), np.arange(1.0, 5)
    x = np.arange(8.0).reshape(4, 2)
    g = grt.Graph.from_csr(on.put(indptr), on.put(indices), 4)
    expected = scipy.sparse.csr_array((weights, indices, indptr), (3, 4)) @ x
    np.testing.assert_array_equal(on.call(grt.spmm, g, x, weights), expected)


def test_many_threads_may_be_first_to_use_a_graph():
    edges = support.random_edges(np.random.default_rng(0), 3000, 3000, 200_000)
    g, expected = grt.Graph(*edges[:2], 3000), np.bincount(edges.dst, minlength=3000)
    with ThreadPoolExecutor(8) as pool:
        for out in pool.map(lambda _: grt.spmm(g, np.ones(3000)), range(16)):
            np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize(
    ("make", "args", "error", "message"),
    [
        (grt.Graph, ([0, 5], [0, 0], 5), IndexError, r"src\[1\] is 5, outside the range \[0, 5\)"),
        (grt.Graph, ([0], [-1]), IndexError, r"dst\[0\] is -1"),
        (grt.Graph, ([2**32], [0], 5), IndexError, r"src\[0\] is 4294967296"),
        (grt.Graph, ([2**31 - 1], [0]), IndexError, "that a graph can hold"),
        (grt.Graph, ([2**64 + 5], [0]), IndexError, "does not fit in int64"),
        (grt.Graph, (np.array([2**63], "u8"), [0]), IndexError, "is 9223372036854775808"),
        (grt.Graph, ([0.0], [0]), TypeError, "src must hold ints"),
        (grt.Graph, (np.zeros(1), [0]), TypeError, "src must have an integer dtype, got float64"),
        (grt.Graph, (np.zeros((1, 1), int), [0]), ValueError, "src must be one-dimensional"),
        (grt.Graph, ([0, 1], [0]), ValueError, "one length, got 2 and 1"),
        (grt.Graph, ([0], [0], -1), ValueError, "num_nodes must be between 0 and 2147483647"),
        (grt.Graph, ([0], [0], (1, 2**31)), ValueError, "num_dst must be between"),
        (grt.Graph, ([0], [0], (1, 1, 1)), ValueError, "num_nodes must be an int or"),
        (grt.Graph, ([0], [0], 1.5), TypeError, "'num_nodes' must be an int"),
        (grt.Graph, (None, [0]), TypeError, "'src' must be an array, got None"),
        (grt.Graph.from_csr, ([0, 2], [0], 1), ValueError, "indptr must run from 0 to 1"),
        (grt.Graph.from_csr, ([0, 1], [1], 1), IndexError, r"indices\[0\] is 1"),
        (grt.Graph.from_scipy, (np.eye(2),), TypeError, "must be a sparse matrix"),
    ],
)
def test_bad_input_names_its_cause(make, args, error, message):
    with pytest.raises(error, match=f"Graph.*{message}"):
        make(*args)
