import os
import struct
import subprocess

import numpy as np
import pytest
import torch

import graphrt as grt
from graphrt.io import (
    GraphData,
    HeteroGraphData,
    load_dgl_graphs,
    load_dgl_tensors,
    save_dgl_graphs,
    save_dgl_tensors,
)

FOLLOWS, PLAYS = ("user", "follows", "user"), ("user", "plays", "game")
HETERO = HeteroGraphData(
    {PLAYS: grt.Graph([0, 2, 2], [0, 0, 1], (3, 2)), FOLLOWS: grt.Graph([0, 1], [1, 2])},
    {"user": 3, "game": 2},
    {"game": {"year": np.array([1994, 2007])}},
)
PLAIN = GraphData(
    grt.Graph([0, 0, 1, 3, 3], [1, 2, 2, 0, 3], 5),
    {"x": np.arange(10, dtype=np.float32).reshape(5, 2)},
    {"w": np.arange(1, 6) / 2},
)


def described(x):
    if isinstance(x, GraphData | HeteroGraphData):
        return described(vars(x))
    if isinstance(x, grt.Graph):
        return x.num_src, x.num_dst, x.edge_index().tolist()
    if isinstance(x, dict):
        return {
            key: described(v)
            for key, v in x.items()
            if not isinstance(v, dict) or any(map(described, v.values()))
        }
    return (str(grt.DType(x.dtype)), tuple(x.shape), x.tolist()) if hasattr(x, "shape") else x


def test_dgls_own_files(data):
    expected = {
        "ids": np.arange(5),
        "weights": np.arange(6, dtype="f").reshape(2, 3) / 2,
        "empty": np.zeros((0, 4), "f"),
    }
    assert described(load_dgl_tensors(data / "dgl/tensors.bin")) == described(expected)
    (first, second), labels = load_dgl_graphs(data / "dgl/graphs.bin")
    assert described(first) == described(PLAIN)
    assert (described(second.graph), labels["label"].tolist()) == (
        (3, 3, [[2, 1, 0], [0, 0, 1]]),
        [1, 0],
    )
    assert described(grt.read_graph(data / "dgl/graph-csc.bin")) == described(PLAIN)
    assert described(load_dgl_graphs(data / "dgl/hetero.bin")[0][0]) == described(HETERO)
    for name, message in [
        ("graphs", "2 graphs"),
        ("hetero", "heterogeneous"),
        ("tensors", "load_dgl_tensors"),
    ]:
        with pytest.raises(ValueError, match=message):
            grt.read_graph(data / f"dgl/{name}.bin")


def test_we_write_the_bytes_that_dgl_does(data, tmp_path):
    save_dgl_tensors(path := tmp_path / "file", load_dgl_tensors(data / "dgl/tensors.bin"))
    assert path.read_bytes() == (data / "dgl/tensors.bin").read_bytes()
    save_dgl_graphs(path, PLAIN)
    ours = path.read_bytes()
    assert ours[4112:-32] in (data / "dgl/graphs.bin").read_bytes()
    theirs = (data / "dgl/graph-csc.bin").read_bytes()
    assert (ours[:32], ours[4096:4112], ours[-32:]) == (
        theirs[:32],
        theirs[4096:4112],
        theirs[-32:],
    )


def test_a_round_trip(tmp_path, device):
    bipartite = GraphData(
        HETERO.graphs[PLAYS], {"of users": np.ones(3), "of games": np.ones(2, bool)}
    )
    labels = {
        "é": torch.arange(6, dtype=torch.bfloat16).view(2, 3).T,
        "scalar": np.float32(2).reshape(1),
    }
    moved = GraphData(
        PLAIN.graph.to(device.put(np.zeros(1)).device),
        {"x": device.put(PLAIN.node_data["x"])},
        PLAIN.edge_data,
    )
    save_dgl_graphs(
        path := tmp_path / "file", [moved, HETERO, bipartite, grt.Graph([], [])], labels
    )
    graphs, found = load_dgl_graphs(path)
    assert list(map(described, graphs)) == list(
        map(described, [PLAIN, HETERO, bipartite, GraphData(grt.Graph([], []))])
    )
    assert described(found) == described(labels)


def test_every_truncation_is_an_error_and_no_damage_gives_an_unsound_graph(tmp_path):
    save_dgl_graphs(path := tmp_path / "file", [PLAIN, HETERO], {"y": np.arange(2)})
    whole = path.read_bytes()
    for i in [*range(40), *range(4090, len(whole))]:
        path.write_bytes(whole[:i])
        with pytest.raises(ValueError, match=r"load_dgl_graphs: .*byte \d+"):
            load_dgl_graphs(path)
        path.write_bytes(whole[:i] + bytes([whole[i] ^ 0x7F]) + whole[i + 1 :])
        try:
            graphs, _ = load_dgl_graphs(path)
        except ValueError:
            continue
        assert described(
            graphs[0].graph
            if isinstance(graphs[0], GraphData)
            else next(iter(graphs[0].graphs.values()))
        ) == described(PLAIN.graph)
    path.write_bytes(whole + b"\0")
    with pytest.raises(ValueError, match="1 bytes follow"):
        load_dgl_graphs(path)


@pytest.mark.parametrize(
    ("graph", "error", "message"),
    [
        (7, TypeError, "must be a Graph"),
        (GraphData(PLAIN.graph, {"x": np.ones(4)}), ValueError, "must have 5 rows"),
        (HeteroGraphData({}, {}), ValueError, "must have a relation"),
        (HeteroGraphData(HETERO.graphs, {"user": 3}), ValueError, "'game' is in neither"),
        (
            HeteroGraphData(HETERO.graphs, {"user": 3, "game": 5}),
            ValueError,
            "counts of its node types",
        ),
        (
            HeteroGraphData(HETERO.graphs, HETERO.num_nodes, {}, {PLAYS: {"w": np.ones(2)}}),
            ValueError,
            "3 rows",
        ),
    ],
)
def test_a_refused_save_leaves_the_old_file(tmp_path, graph, error, message):
    (path := tmp_path / "file").write_text("old")
    with pytest.raises(error, match="save_dgl_graphs: .*" + message):
        save_dgl_graphs(path, [PLAIN, graph])
    assert (path.read_text(), os.listdir(tmp_path)) == ("old", ["file"])


@pytest.mark.skipif(
    "GRAPHRT_DGL_PYTHON" not in os.environ, reason="GRAPHRT_DGL_PYTHON names no Python with DGL"
)
@pytest.mark.parametrize("formats", ["coo", "csr", "csc", "coo csr csc"])
def test_the_real_dgl_opens_our_files_and_we_open_its(tmp_path, formats):
    sides = GraphData(HETERO.graphs[PLAYS], {"mask": np.array([True, False])})
    save_dgl_graphs(tmp_path / "ours", [PLAIN, HETERO, sides], {"y": np.arange(3)})
    save_dgl_tensors(tmp_path / "tensors", PLAIN.node_data)
    script = f"""
import dgl
graphs, labels = dgl.load_graphs("ours")
assert graphs[0].is_homogeneous and graphs[0].in_degrees().tolist() == [1, 1, 2, 1, 0]
assert dgl.load_graphs("ours", [1])[0][0].edges(etype="plays")[0].tolist() == [0, 2, 2]
assert dgl.data.utils.load_tensors("tensors")["x"].equal(graphs[0].ndata["x"])
dgl.save_graphs("theirs", graphs[:2], labels, formats={formats.split()})
assert graphs[2].nodes["_V"].data["mask"].tolist() == [1, 0]
"""
    subprocess.run([os.environ["GRAPHRT_DGL_PYTHON"], "-c", script], cwd=tmp_path, check=True)
    graphs, labels = load_dgl_graphs(tmp_path / "theirs")
    assert (list(map(described, graphs)), labels["y"].tolist()) == (
        [described(PLAIN), described(HETERO)],
        [0, 1, 2],
    )


def version_1(d):
    """The bytes that DGL 0.4 wrote: each graph is the CSR of its incoming edges, and features."""

    def numbers(*values):
        return b"".join(value.to_bytes(8, "little") for value in values)

    def array(x):
        x = np.asarray(x)
        kind = struct.pack("<iiiBBH", 1, 0, x.ndim, 2 * (x.dtype.kind == "f"), 8 * x.itemsize, 1)
        return numbers(0xDD5E40F096B4A13F, 0) + kind + numbers(*x.shape, x.nbytes) + x.tobytes()

    def named(arrays):
        pairs = (numbers(len(name)) + name.encode() + array(x) for name, x in arrays.items())
        return numbers(len(arrays)) + b"".join(pairs)

    g, labels = d.graph, named({"label": np.array([7])})
    start = numbers(0xDD2E4FF046B4A13F, 1, 1).ljust(4096, b"\0")
    index = numbers(1, 1, len(start) + 56 + len(labels), 1, g.num_nodes, 1, g.num_edges)
    graph = b"".join(map(array, g.to_csr())) + named(d.node_data) + named(d.edge_data)
    return start + index + labels + graph


def test_version_1(tmp_path):
    (path := tmp_path / "old.bin").write_bytes(whole := version_1(PLAIN))
    (d,), labels = load_dgl_graphs(path)
    assert (described(d), labels["label"].tolist()) == (described(PLAIN), [7])
    for size in range(4090, len(whole)):
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match="load_dgl_graphs"):
            load_dgl_graphs(path)


@pytest.mark.skipif("GRAPHRT_DGL_PYTHON" not in os.environ, reason="no Python with DGL is named")
def test_the_real_dgl_reads_version_1_alike(tmp_path):
    (tmp_path / "old.bin").write_bytes(version_1(PLAIN))
    script = "import dgl; dgl.save_graphs('new.bin', *dgl.load_graphs('old.bin'))"
    subprocess.run([os.environ["GRAPHRT_DGL_PYTHON"], "-c", script], cwd=tmp_path, check=True)
    assert described(grt.read_graph(tmp_path / "new.bin")) == described(PLAIN)
