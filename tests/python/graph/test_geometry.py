"""Graphs from points, against brute force, SciPy and ASE."""

import itertools

import ase
import ase.build
import ase.neighborlist
import numpy as np
import pytest
import scipy.spatial
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import graphrt as grt
import support
from backends import forced, threads


def cloud(rng, count, dims, kind):
    """Those on a grid have many exact ties."""
    if kind == "grid":
        return rng.integers(-3, 4, (count, dims)) / 4
    points = rng.standard_normal((count, dims)) / dims**0.5
    if kind == "clusters":
        points = points / 50 + 1000 * rng.integers(3, size=(count, 1))
    if kind == "flat":
        points[:, 0] = 0.3
    if kind == "identical":
        points[rng.random(count) < 0.8] = 0.7
    if kind == "outlier":
        points[:1] = -1e30
    return points


@st.composite
def searches(draw):
    """The positions, and the other arguments that both kinds of search take."""
    rng, dtype = draw(support.rngs), draw(st.sampled_from("fd"))
    dims = draw(st.sampled_from([3, 2, 1, 9, 3, 37]))
    kind = draw(st.sampled_from(["grid", "normal", "clusters", "flat", "identical", "outlier"]))
    sizes = draw(st.lists(st.sampled_from([40, 0, 1, 17, 129, 600]), min_size=1, max_size=3))
    pos = support.relaid(rng, cloud(rng, sum(sizes), dims, kind).astype(dtype))
    options = {"offsets": np.cumsum([0, *sizes]), "loop": draw(st.booleans())}
    if draw(st.booleans()):
        sizes = rng.choice([0, 5, 40], len(sizes))
        options["query"] = cloud(rng, sum(sizes), dims, kind).astype(dtype)
        options["query_offsets"] = np.cumsum([0, *sizes])
    return pos, options


def brute_force(pos, options, r=np.inf, cap=None):
    """Rows of source, destination and distance, in storage order."""
    query, offsets = options.get("query", pos).astype("d"), options["offsets"]
    rows = [np.zeros((0, 3))]
    for i, structure in enumerate(
        np.searchsorted(options.get("query_offsets", offsets), range(len(query)), "right")
    ):
        ids = np.arange(*offsets[structure - 1 : structure + 1])
        ids = ids if options["loop"] or "query" in options else ids[ids != i]
        squares = ((pos[ids].astype("d") - query[i]) ** 2).sum(1)
        kept = np.sort(
            [j for j in np.argsort(squares, kind="stable")[:cap] if np.sqrt(squares[j]) < r]
        ).astype(int)
        rows.append(np.stack([ids[kept], np.full(len(kept), i), np.sqrt(squares[kept])], 1))
    return np.concatenate(rows).T


def search(on, function, pos, *args, **options):
    moved = {name: on.put(x) if isinstance(x, np.ndarray) else x for name, x in options.items()}
    return function(on.put(pos), *args, **moved)


def assert_finds(on, n, expected, pos, options):
    assert_array_equal(on.get(n.graph.edge_index()), expected[:2])
    assert n.distances.dtype == pos.dtype
    assert_allclose(on.get(n.distances), expected[2], 4 * np.finfo(pos.dtype).eps)
    assert (n.shifts, n.graph.bipartite, n.graph.num_src) == (None, "query" in options, len(pos))
    cuts = options.get("query_offsets", options["offsets"])
    assert_array_equal(on.get(n.edge_offsets), np.searchsorted(expected[1], cuts))
    assert_array_equal(on.get(n.graph.to_csr()[2]), range(n.graph.num_edges))


methods = st.sampled_from(["tree", "products"])


@given(
    searches(),
    st.sampled_from([0.5, 0.25, 1.25, 0.02, 0, np.inf]),
    st.sampled_from([None, 5, None, 1, 0, 70]),
    methods,
)
def test_a_radius_graph_is_that_of_brute_force(on, given, r, cap, method):
    pos, options = given
    with forced("force_search", method, "auto"):
        n = search(on, grt.radius_graph, pos, r, max_neighbors=cap, **options)
    assert_finds(on, n, brute_force(pos, options, r, cap), pos, options)


@given(searches(), st.sampled_from([4, 1, 16, 70, 0, 2**40]), methods)
def test_a_knn_graph_is_that_of_brute_force(on, given, k, method):
    pos, options = given
    with forced("force_search", method, "auto"):
        n = search(on, grt.knn_graph, pos, k, **options)
    assert_finds(on, n, brute_force(pos, options, cap=k), pos, options)


@pytest.mark.parametrize("dims", [3, 64])
def test_large_graphs_are_scipys_with_the_same_bits_everywhere(simd, dims):
    pos = np.random.default_rng(0).standard_normal((40_000 if dims == 3 else 2500, dims))
    tree, r = scipy.spatial.cKDTree(pos), 0.1 if dims == 3 else 8.5

    def run():
        found = grt.knn_graph(pos, 9), grt.radius_graph(pos, r)
        return [x for n in found for x in (n.graph.edge_index().numpy(), n.distances)]

    with threads(3):
        nearest, distances, within, _ = found = run()
    expected = tree.query(pos, 10)
    assert_array_equal(nearest[0].reshape(-1, 9), np.sort(expected[1][:, 1:]))
    assert_allclose(np.sort(distances.reshape(-1, 9)), expected[0][:, 1:], 1e-14)
    pairs = tree.query_pairs(r, output_type="ndarray")
    assert_array_equal(within[::-1].T, np.unique(np.vstack([pairs, pairs[:, ::-1]]), axis=0))
    with threads(1), type(simd)("baseline"):
        assert [x.tobytes() for x in run()] == [x.tobytes() for x in found]


@pytest.mark.parametrize("scale", [1e-30, 1e25, 1e-140, 1e140])
def test_products_lose_no_neighbour_to_overflow_or_underflow(simd, scale):
    pos = np.random.default_rng(0).standard_normal((200, 40))
    expected = grt.knn_graph(pos, 5).graph.edge_index()
    assert_array_equal(grt.knn_graph(pos * scale, 5).graph.edge_index(), expected)


@pytest.mark.parametrize("dims", [3, 70])
def test_cosine(on, dims):
    rng = np.random.default_rng(0)
    pos = rng.standard_normal((300, dims)) * np.exp(9 * rng.standard_normal((300, 1)))
    n = search(on, grt.knn_graph, pos, 6, query=pos[:50] + 1, metric="cosine")
    expected = scipy.spatial.distance.cdist(pos[:50] + 1, pos, "cosine")
    src, dst = on.get(n.graph.edges())
    assert_array_equal(src.reshape(50, 6), np.sort(expected.argsort(1)[:, :6]))
    assert_allclose(on.get(n.distances), expected[dst, src], atol=1e-14)
    parallel = np.arange(1.0, 9)[:, None] * [1, 3, 7]
    assert (
        search(on, grt.knn_graph, parallel, 1, metric="cosine").graph.edges()[0].tolist()
        == [1] + [0] * 7
    )


def test_a_distance_stays_below_r_when_it_is_rounded():
    n = grt.radius_graph(np.array([[2.0**-30], [1]], "f"), 1.0)
    assert n.graph.num_edges == 2
    assert (n.distances < 1).all()


def test_identical_points_and_an_outlier_take_no_more_than_their_edges():
    """With any step that is quadratic, it would run for hours."""
    pos = np.zeros((1_000_000, 3), "f")
    pos[-1] = 1e30
    for n in grt.knn_graph(pos, 2), grt.radius_graph(pos, 1e31, max_neighbors=2):
        assert n.graph.edges()[0][-6:].tolist() == [0, 1] * 3
    assert (
        grt.radius_graph(pos[:-1], 1, cell=9 * np.eye(3), max_neighbors=2).graph.num_edges
        == 1_999_998
    )
    assert grt.farthest_points(pos, 50_000).tolist() == [0, 999_999, *range(1, 49_999)]
    assert grt.knn_graph(np.ones((200_000, 32), "f"), 1).graph.edges()[0][-1] == 0


@st.composite
def crystals(draw):
    rng = draw(support.rngs)
    cell = np.diag(rng.uniform(1.5, 6, 3)) + rng.uniform(-0.6, 0.6, (3, 3))
    pbc = np.array(
        draw(st.one_of(st.just([True] * 3), st.lists(st.booleans(), min_size=3, max_size=3)))
    )
    fractions = rng.random((draw(st.sampled_from([4, 1, 30, 0])), 3))
    if draw(st.booleans()):  # On the faces, and outside.
        fractions = np.where(rng.random(fractions.shape) < 0.3, 0, fractions) + rng.integers(
            -3, 4, fractions.shape
        )
    return ase.Atoms(
        positions=fractions @ cell, cell=cell * (pbc | draw(st.booleans()))[:, None], pbc=pbc
    )


def batch_of(structures):
    options = {
        "offsets": np.cumsum([0, *map(len, structures)]),
        "cell": np.array([atoms.cell.array for atoms in structures]),
        "pbc": np.array([atoms.pbc for atoms in structures]),
    }
    return np.concatenate([atoms.positions for atoms in structures]), options


def rows_of(on, n):
    return np.column_stack([*on.get(n.graph.edges())[::-1], on.get(n.shifts)])


@given(
    st.lists(crystals(), min_size=1, max_size=3), st.sampled_from([3.1, 0.9, 5.3]), st.booleans()
)
def test_periodic_pairs_are_ases(on, structures, r, loop):
    pos, options = batch_of(structures)
    n = search(on, grt.radius_graph, pos, r, loop=loop, **options)
    expected = {}
    for atoms, first in zip(structures, options["offsets"], strict=False):
        found = (
            ase.neighborlist.neighbor_list("ijSd", atoms, r, self_interaction=loop)
            if len(atoms)
            else [()] * 4
        )
        expected |= {
            (i + first, j + first, *shift): d for i, j, shift, d in zip(*found, strict=True)
        }
    rows = list(map(tuple, rows_of(on, n).tolist()))
    assert sorted(rows) == sorted(expected)
    assert [row[:2] for row in rows] == sorted(row[:2] for row in rows)
    assert_allclose(on.get(n.distances), [expected[row] for row in rows], atol=1e-12)


@pytest.mark.parametrize("r", [3.6, 3.6 / 2**0.5, 7.2])
def test_in_a_perfect_crystal_pairs_are_symmetric_and_a_cap_keeps_the_nearest(on, r):
    atoms = ase.build.bulk("Cu", a=3.6).repeat(3)
    pos, cell = atoms.positions + 17.3, atoms.cell.array
    n = search(on, grt.radius_graph, pos, r, cell=cell)
    rows, distances = rows_of(on, n), on.get(n.distances)
    assert {*map(tuple, rows)} == {(j, i, -a, -b, -c) for i, j, a, b, c in rows}
    capped = search(on, grt.radius_graph, pos, r, cell=cell, max_neighbors=5)
    kept = rows_of(on, capped)
    assert {*map(tuple, kept)} <= {*map(tuple, rows)}
    for i in range(len(pos)):
        assert_array_equal(
            np.sort(on.get(capped.distances)[kept[:, 0] == i]),
            np.sort(distances[rows[:, 0] == i])[:5],
        )


def test_a_very_skewed_cell_gives_the_pairs_of_its_square_twin(on):
    pos, query = np.random.default_rng(0).uniform(-9, 9, (2, 150, 3))
    shear = np.array([[1, 0, 0], [4000, 1, 0], [-700, 30, 1]])
    square, skewed = (
        search(on, grt.radius_graph, pos, 2.0, query=query, cell=cell * 4)
        for cell in (np.eye(3), shear)
    )
    rows = rows_of(on, skewed)
    rows[:, 2:] = rows[:, 2:] @ shear
    assert sorted(rows.tolist()) == sorted(rows_of(on, square).tolist())
    gaps = pos - query[:, None]
    wrapped = gaps - 4 * np.round(gaps / 4)
    assert len(rows) == (np.linalg.norm(wrapped, axis=2) < 2).sum()


@given(searches(), st.sampled_from([7, 1, 0, 50]), support.rngs)
def test_farthest_points_are_those_of_brute_force(on, given, count, rng):
    pos, offsets = given[0], given[1]["offsets"]
    counts, starts = (
        rng.integers(count // 2, count + 1, len(offsets) - 1),
        rng.integers(np.maximum(np.diff(offsets), 1)),
    )
    expected = []
    for (first, end), wanted, chosen in zip(
        itertools.pairwise(offsets), counts, starts, strict=True
    ):
        own, nearest = pos[first:end].astype("d"), np.full(end - first, np.inf)
        for _ in range(min(wanted, end - first)):
            expected.append(first + chosen)
            nearest = np.minimum(nearest, ((own - own[chosen]) ** 2).sum(1))
            nearest[chosen] = -1
            chosen = nearest.argmax()
    assert (
        search(on, grt.farthest_points, pos, counts, offsets=offsets, start=starts).tolist()
        == expected
    )


@given(searches(), st.sampled_from([0.25, 1e-7, 5.0]), st.booleans())
def test_voxels_are_numbered_as_numpy_sorts_them(device, given, size, by_axis):
    pos, offsets = given[0], given[1]["offsets"]
    size = size * np.arange(1, pos.shape[1] + 1) if by_axis else size
    structure = np.repeat(range(len(offsets) - 1), np.diff(offsets))
    voxels = np.column_stack([structure, np.floor(pos.astype("d") / size) + 0])
    labels = search(device, grt.voxel_cluster, pos, size, offsets=offsets)
    assert labels.tolist() == np.unique(voxels, axis=0, return_inverse=True)[1].tolist()


def test_results_have_the_type_of_the_positions():
    n = grt.radius_graph(
        torch.eye(3),
        torch.tensor(1.5),
        cell=[[9, 0, 0], [0, 9, 0], [0, 0, 0]],
        pbc=[1, 1, 0],
        offsets=[0, 3],
    )
    assert (n.distances.dtype, n.shifts.dtype) == (torch.float32, torch.int32)
    assert grt.spmm(n, torch.ones(3)).tolist() == [2, 2, 2]


POS, CUBE = np.eye(3), 4 * np.eye(3)
BAD_POS = np.array([[0, 0, 0], [0, np.inf, 0]])


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: grt.radius_graph(BAD_POS, 1), ValueError, r"pos\[1\] .* NaN or infinite"),
        (lambda: grt.knn_graph(POS, 1, query=POS * np.nan), ValueError, r"query\[0\] .* NaN"),
        (lambda: grt.farthest_points(BAD_POS, 1), ValueError, r"pos\[1\]"),
        (lambda: grt.voxel_cluster(BAD_POS, 1), ValueError, r"pos\[1\]"),
        (lambda: grt.radius_graph(POS.astype(int), 1), TypeError, "float32 or float64"),
        (lambda: grt.radius_graph(POS[0], 1), ValueError, r"shape \(points, axes\)"),
        (lambda: grt.radius_graph(POS, np.nan), ValueError, "r must not"),
        (lambda: grt.radius_graph(POS, np.inf, cell=CUBE), ValueError, "r must not"),
        (lambda: grt.radius_graph(POS, 1, offsets=[0, 2]), ValueError, "offsets"),
        (
            lambda: grt.radius_graph(POS, 1, offsets=[0, 1, 3], query=POS),
            ValueError,
            "2 structures",
        ),
        (lambda: grt.radius_graph(POS, 1, query=POS[:, :2]), ValueError, "3 axes"),
        (lambda: grt.radius_graph(POS, 1, max_neighbors=-1), ValueError, "max_neighbors"),
        (lambda: grt.radius_graph(POS, 1, cell=np.ones((3, 3))), ValueError, "cell is singular"),
        (
            lambda: grt.radius_graph(POS, 1, cell=np.diag([4, 4, 0])[None]),
            ValueError,
            r"cell\[0\] is singular",
        ),
        (lambda: grt.radius_graph(POS, 1, cell=CUBE * np.nan), ValueError, "cell holds NaN"),
        (
            lambda: grt.radius_graph(POS, 1, cell=[4, 4, 4]),
            ValueError,
            r"cell must have shape \(3, 3\)",
        ),
        (
            lambda: grt.radius_graph(POS, 1, cell=CUBE, pbc=[True] * 2),
            ValueError,
            "pbc must have shape",
        ),
        (lambda: grt.radius_graph(POS[:, :2], 1, cell=CUBE), ValueError, "3 axes"),
        (lambda: grt.radius_graph(POS * 1e12, 1, cell=CUBE), ValueError, "too many cells away"),
        (lambda: grt.radius_graph(POS, 1e5, cell=CUBE), MemoryError, "periodic images"),
        (lambda: grt.radius_graph(np.zeros((3_000_000, 1)), 1), MemoryError, "max_neighbors"),
        (lambda: grt.knn_graph(np.zeros((3_000_000, 1)), 2**31), MemoryError, "fewer neighbours"),
        (lambda: grt.knn_graph(POS, -1), ValueError, "k must not be negative"),
        (lambda: grt.knn_graph(POS, 1, metric="city"), ValueError, "'euclidean', 'cosine'"),
        (lambda: grt.knn_graph(POS * 0, 1, metric="cosine"), ValueError, "zero vector"),
        (lambda: grt.farthest_points(POS, [1, 2]), ValueError, "each of 1 structures"),
        (lambda: grt.farthest_points(POS, 1, start=3), IndexError, "start is 3"),
        (lambda: grt.voxel_cluster(POS, 0), ValueError, "size must be positive"),
        (lambda: grt.voxel_cluster(POS, [1, 2]), ValueError, "each of 3 axes"),
    ],
)
def test_bad_input_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()
