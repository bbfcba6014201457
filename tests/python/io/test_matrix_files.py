"""Matrix Market and .npz files give the matrix that SciPy reads."""

import gzip
import io
import zipfile

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import graphrt as grt

BANNER = "%%MatrixMarket matrix coordinate "


def dense(d):
    return d.graph.to_scipy(d.edge_data.get("weight")).toarray()


def random_matrix(shape):
    return scipy.sparse.random_array(shape, density=0.3, rng=np.random.default_rng(0))


@pytest.mark.parametrize(
    ("field", "symmetry"),
    [
        (f, s)
        for f in ("pattern", "integer", "real")
        for s in ("general", "symmetric", "skew-symmetric")
        if (f, s[:2]) != ("pattern", "sk")
    ],
)
def test_what_scipy_writes(tmp_path, field, symmetry):
    m = random_matrix((30, 20 if symmetry == "general" else 30))
    m = {"general": lambda: m, "symmetric": lambda: m + m.T, "skew-symmetric": lambda: m - m.T}[
        symmetry
    ]()
    m = (m * 1e12).astype(np.int64) if field == "integer" else m
    scipy.io.mmwrite(path := tmp_path / "m.mtx", m, field=field, symmetry=symmetry)
    d, expected = grt.read_graph(path), scipy.io.mmread(path, spmatrix=False)
    np.testing.assert_array_equal(dense(d), expected.toarray())
    assert (d.graph.num_edges, "weight" in d.edge_data, d.node_ids) == (
        expected.nnz,
        field != "pattern",
        None,
    )


def test_real_matrices(data):
    for name, triangles in [("karate", 45), ("jagmesh7", 2016), ("west0067", None)]:
        d = grt.read_graph(path := data / f"matrix-market/{name}.mtx")
        np.testing.assert_array_equal(dense(d), scipy.io.mmread(path, spmatrix=False).toarray())
        assert triangles in (None, grt.triangle_count(d.graph))


def test_loose_forms(tmp_path):
    text = (
        "\ufeff%matrixmarket MATRIX Coordinate Real Symmetric\r\n%\r\n\r\n 4 4  2\r\n2\t1 "
        "1.5D+0\r\n1 3.0 -2"
    )
    (path := tmp_path / "unnamed").write_bytes(gzip.compress(text.encode()))
    for undirected in (False, True):
        d = grt.read_graph(path, undirected=undirected)
        assert d.graph.edge_index().tolist() == [[1, 0, 0, 2], [0, 2, 1, 0]]
        assert (d.graph.num_nodes, d.edge_data["weight"].tolist()) == (4, [1.5, -2, 1.5, -2])
    path.write_text(f"{BANNER}pattern general\n{10**12} {10**12} 1\n{10**12} 1\n")
    assert grt.read_graph(path, relabel=True).node_ids.tolist() == [0, 10**12 - 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: the file ends before the %%MatrixMarket line"),
        ("2 2 1\n1 2\n", "line 1: expected %%MatrixMarket"),
        ("%%MatrixMarket matrix array real general\n", "coordinate format, found 'array'"),
        (BANNER + "complex hermitian\n", "found 'complex'"),
        (BANNER + "pattern skew-symmetric\n", "cannot be skew"),
        (BANNER + "real general\n% c\n", "line 3: the file ends before the line of sizes"),
        (BANNER + "real general\n2 2\n", "line 2: expected the numbers of rows"),
        (BANNER + "real symmetric\n2 3 0\n", "line 2: .*square"),
        (BANNER + f"real general\n{10**12} {10**12} 0\n", "line 2: .*relabel=True"),
        (
            BANNER + f"real general\n2 2 {10**15}\n1 1 1\n",
            f"line 2: .*promises {10**15} .* holds 1",
        ),
        (
            BANNER + "real general\n2 2 1\n1 1 1\n2 2 2\n",
            "promises 1 entries, but the file holds 2",
        ),
        (BANNER + "pattern general\n2 2 20\n" + "0 1\n" * 20, "line 3: the row '0' is not"),
        (BANNER + "pattern general\n5 2 20\n" + "1 3\n" * 20, "line 3: the column '3' is not"),
        (BANNER + "pattern general\n2 2 1\n1 2 3\n", "line 3: expected 2 fields"),
        (BANNER + "integer general\n2 2 9\n" + "1 2 0.5\n" * 9, "line 3: the value '0.5'"),
        (BANNER + f"integer general\n2 2 1\n1 2 {2**53 + 1}\n", r"within 2\*\*53"),
        (BANNER + "real skew-symmetric\n2 2 1\n1 1 3\n", "on the diagonal"),
        (BANNER + "real symmetric\n2 2 2\n2 1 3\n1 2 3\n", r"both \(2, 1\) and \(1, 2\)"),
    ],
)
def test_a_broken_matrix_market_file(tmp_path, text, message):
    (path := tmp_path / "m.MTX").write_text(text)
    with pytest.raises(ValueError, match=message):
        grt.read_graph(path)


@pytest.mark.parametrize("kind", ["coo", "csr", "csc"])
def test_npz(tmp_path, kind):
    scipy.sparse.save_npz(path := tmp_path / "m.npz", m := random_matrix((7, 5)).asformat(kind))
    np.testing.assert_array_equal(dense(grt.read_graph(path)), m.toarray())


def test_relabel_and_undirected_apply_to_every_format(tmp_path):
    m = scipy.sparse.coo_array(([1.0, 2.0], ([5, 2], [2, 2])), shape=(9, 9))
    scipy.sparse.save_npz(path := tmp_path / "m.npz", m)
    d = grt.read_graph(path, relabel=True, undirected=True)
    assert (d.node_ids.tolist(), dense(d).tolist()) == ([2, 5], [[2, 1], [1, 0]])
    with pytest.raises(ValueError, match="only relabel, undirected and bipartite"):
        grt.read_graph(path, header=True)


def test_a_broken_npz(tmp_path):
    path = tmp_path / "m.npz"
    good = {"format": b"csr", "shape": (2, 2), "indptr": [0, 1, 1], "indices": [1], "data": [1.0]}
    for change in [
        {"indices": [2]},
        {"indptr": [0, 1]},
        {"data": []},
        {"format": b"dia"},
        {"shape": 3},
        {"data": np.array([None])},
    ]:
        np.savez(path, **good | change)
        with pytest.raises(ValueError, match=r"read_graph: .*m\.npz"):
            grt.read_graph(path)
    np.savez(path, x=[1])
    with pytest.raises(ValueError, match=r"lacks 'format', and holds x\.npy"):
        grt.read_graph(path)
    np.lib.format.write_array_header_1_0(
        lie := io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("format.npy", lie.getvalue())
    with pytest.raises(ValueError, match="but takes 0 bytes"):
        grt.read_graph(path)
    np.savez_compressed(path, **good)
    whole = path.read_bytes()
    for i in range(len(whole)):
        path.write_bytes(whole[:i] + bytes([whole[i] ^ 0x55]) + whole[i + 1 :])
        try:
            found = dense(grt.read_graph(path))
        except ValueError:
            continue
        assert found.tolist() == [[0, 1], [0, 0]]


def test_unsigned_integers(tmp_path):
    (tmp_path / "m.mtx").write_text(BANNER + "unsigned-integer general\n2 2 1\n1 2 4000000000\n")
    assert dense(grt.read_graph(tmp_path / "m.mtx")).tolist() == [[0, 4e9], [0, 0]]


@pytest.mark.parametrize(
    "prefixes", [("adj_", "attr_"), ("attr_matrix.", "adj_matrix."), ("graph_",), ("a_", "b_")]
)
def test_a_prefixed_csr(tmp_path, prefixes):
    graph, other = random_matrix((7, 7)).tocsr(), random_matrix((7, 3)).tocsr()
    arrays = {
        prefix + part: getattr(other if "attr" in prefix else graph, part)
        for prefix in prefixes
        for part in ("data", "indices", "indptr", "shape")
    }
    np.savez(tmp_path / "m.npz", **arrays, names=np.array([{}]))
    if prefixes[0] == "a_":
        with pytest.raises(ValueError, match="not clear which matrix"):
            grt.read_graph(tmp_path / "m.npz")
    else:
        assert dense(grt.read_graph(tmp_path / "m.npz")).tolist() == graph.toarray().tolist()
