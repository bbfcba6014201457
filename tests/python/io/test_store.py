"""save and load, with the safetensors package as the reference."""

import errno
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors
import safetensors.torch
import torch

import graphrt as grt
from support import run_python

G = grt.Graph([0, 2, 2, 1], [1, 1, 2, 0], 4)
FIXTURE = Path(__file__).parent / "version-1.safetensors"
DTYPES = (
    "bool uint8 int8 int16 uint16 int32 uint32 int64 uint64 float16 bfloat16 float32 float64 "
    "complex64 float8_e4m3fn float8_e5m2"
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "g.safetensors"


def split(path):
    whole = path.read_bytes()
    end = 8 + int.from_bytes(whole[:8], "little")
    return json.loads(whole[8:end]), whole[end:]


def join(path, header, data):
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


@pytest.mark.parametrize("mmap", [True, False])
def test_version_1_opens(mmap):
    d = grt.load(FIXTURE, mmap=mmap)
    assert (d.graph.num_nodes, d.graph.edge_index().tolist()) == (4, [[0, 2, 2, 1], [1, 1, 2, 0]])
    assert {name: x.tolist() for name, x in (d.node_data | d.edge_data).items()} == {
        "x": [[0, 1], [2, 3], [4, 5], [6, 7]],
        "mask": [True, False, False, True],
        "weight": [0.5, 1, 1.5, 2],
    }
    assert d.node_ids.tolist() == ["a", "bé", "", "東京"]


def test_every_dtype_and_layout_comes_back_aligned_and_safetensors_agrees(path):
    arrays = {
        name: torch.arange(12).view(3, 4).T.to(getattr(torch, name)) for name in DTYPES.split()
    }
    arrays |= {"": torch.zeros(4, 0), "a/é": torch.ones(1).expand(4, 1, 2), "src": torch.ones(4)}
    grt.save(path, G, arrays, {"src": np.arange(4)[::-1]}, node_ids=[9, 8, 7, 10**12])
    d, theirs = grt.load(path), safetensors.torch.load_file(path)
    assert list(d.node_data) == list(arrays)
    for name, x in arrays.items():
        for found in (torch.from_dlpack(d.node_data[name]), theirs[f"node_data/{name}"]):
            assert (found.dtype, found.shape, found.tolist()) == (x.dtype, x.shape, x.tolist())
        assert d.node_data[name].data_ptr % 256 == 0
    assert (d.edge_data["src"].tolist(), d.node_ids.tolist()) == ([3, 2, 1, 0], [9, 8, 7, 10**12])
    assert [theirs["src"].tolist(), theirs["dst"].tolist()] == G.edge_index().tolist()

    with safetensors.safe_open(path, "pt") as file:
        safetensors.torch.save_file(theirs, again := path.with_name("again"), file.metadata())
    assert grt.read_graph(again).node_data["float64"].tolist() == arrays["float64"].tolist()


def test_large_empty_and_bipartite_graphs_from_any_device(path, device):
    rng = np.random.default_rng(0)
    for edges, sizes in [(0, (0, 0)), (2_200_000, (3, 5))]:
        ends = [rng.integers(max(n, 1), size=edges) for n in sizes]
        x = rng.random((sizes[0], 2, 1_100_000))
        grt.save(
            path,
            grt.Graph(*map(device.put, ends), sizes),
            {"x": device.put(x), "y": np.ones(sizes[1])},
        )
        d = grt.load(path)
        assert (d.graph.num_src, d.graph.num_dst, d.node_ids) == (*sizes, None)
        assert np.array_equal(d.graph.edge_index(), ends)
        assert np.array_equal(d.node_data["x"], x)


def test_a_mapping_takes_writes_privately_and_outlives_its_file(path):
    grt.save(path, G, {"x": np.ones((4, 5000))})
    before, descriptors = path.read_bytes(), len(os.listdir("/proc/self/fd"))
    written, kept = (grt.load(path).node_data["x"] for _ in range(2))
    assert len(os.listdir("/proc/self/fd")) == descriptors
    torch.from_dlpack(written).zero_()
    assert path.read_bytes() == before
    grt.save(path, G, {"x": written[:, :2]})
    assert (np.asarray(kept).min(), np.asarray(grt.load(path).node_data["x"]).max()) == (1, 0)
    del written, kept
    assert str(path) not in Path("/proc/self/maps").read_text()


def test_features_larger_than_memory(path):
    grt.save(path, G, {"x": np.ones((4, 1), np.uint8)})
    header, data = split(path)
    start = header["node_data/x"]["data_offsets"][0]
    header["node_data/x"] |= {"shape": [4, 2**38], "data_offsets": [start, start + 2**40]}
    join(path, header, data)
    os.truncate(path, path.stat().st_size + 2**40 - 4)  # A hole, which takes no disk.
    x = grt.load(path).node_data["x"]
    x[3, -1:] = 7
    assert (x[0, :5].tolist(), x[3, -2:].tolist()) == ([1, 1, 1, 1, 0], [0, 7])


def test_a_full_disk_or_a_kill_leaves_the_old_file(path):
    grt.save(path, G)
    before = path.read_bytes()
    script = """
import resource, signal, sys
import numpy as np, graphrt as grt
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[2]))
d = grt.GraphData(grt.Graph([0], [0]), {"x": np.ones((1, 10_000))})
for save, *what in [(grt.save, d.graph, d.node_data), (grt.io.save_dgl_graphs, d)]:
    try:
        save(sys.argv[1], *what)
    except OSError as error:
        print(error.errno, sys.argv[1] in str(error))
"""
    assert run_python(script, path, "SIG_IGN").splitlines() == [f"{errno.EFBIG} True"] * 2
    assert os.listdir(path.parent) == [path.name]
    killed = subprocess.run([sys.executable, "-B", "-c", script, path, "SIG_DFL"], check=False)
    assert (killed.returncode, path.read_bytes()) == (-signal.SIGXFSZ, before)


def test_saving_keeps_links_and_modes_and_spares_what_is_no_file(path):
    (link := path.with_name("link")).symlink_to(path.name)
    grt.save(link, G)
    path.chmod(0o640)
    grt.save(link, grt.Graph([], [], 9))
    assert (link.is_symlink(), path.stat().st_mode & 0o777, grt.load(path).graph.num_nodes) == (
        True,
        0o640,
        9,
    )
    os.mkfifo(pipe := path.with_name("pipe"))
    for where, error in [
        (pipe, OSError),
        (path.parent, IsADirectoryError),
        (path.with_name("no") / "g", FileNotFoundError),
    ]:
        for act in (grt.load, lambda where: grt.save(where, G)):
            with pytest.raises(error, match=where.name):
                act(where)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"node_data": {"x": np.ones(3)}}, ValueError, r"node_data\['x'\] must have 4 rows"),
        ({"edge_data": {"x": np.ones(())}}, ValueError, r"got shape \(\)"),
        ({"node_data": np.ones(4)}, TypeError, "must be a dict"),
        ({"node_data": {1: np.ones(4)}}, TypeError, "must be str"),
        ({"node_data": {"x": np.ones(4, complex)}}, TypeError, "no dtype"),
        ({"node_data": {"x": torch.ones(4, requires_grad=True)}}, BufferError, "requires grad"),
        ({"node_ids": ["a"]}, ValueError, "node_ids must have shape"),
        ({"node_ids": np.ones(4)}, TypeError, "ints or strs"),
    ],
)
def test_what_cannot_be_saved(path, options, error, message):
    with pytest.raises(error, match="save: .*" + message):
        grt.save(path, G, **options)
    assert not path.exists()


@pytest.mark.parametrize(
    ("item", "change", "message"),
    [
        ("__metadata__", {"version": "3"}, "version is 3.*upgrade graphrt"),
        ("__metadata__", {"format": "pt"}, "not one of graphrt's"),
        ("__metadata__", {"num_dst": "2"}, r"dst\[2\]|dst holds"),
        ("__metadata__", {"num_dst": str(10**12)}, "num_dst"),
        ("__metadata__", {"num_dst": None}, "num_dst must be a number"),
        ("src", {"dtype": "F32"}, "src"),
        ("src", {"shape": [10**12]}, "'src' do not fit"),
        ("dst", {"data_offsets": [0, 16]}, "overlap"),
        ("node_data/x", {"shape": [2, 4]}, "must have 4 rows"),
        ("node_name_offsets", {"dtype": "F64"}, "offsets of the node names"),
    ],
)
def test_a_wrong_header(path, item, change, message):
    header, data = split(FIXTURE)
    join(path, header | {item: header[item] | change}, data)
    with pytest.raises(ValueError, match=rf"load: .*g\.safetensors: .*{message}"):
        grt.load(path)


def test_every_truncation_is_an_error_and_no_damage_crashes(path):
    whole = FIXTURE.read_bytes()
    for i in range(len(whole)):
        path.write_bytes(whole[:i])
        with pytest.raises(ValueError, match="load: "):
            grt.load(path)
        path.write_bytes(whole[:i] + bytes([whole[i] ^ 1 << i % 8]) + whole[i + 1 :])
        try:
            g = grt.load(path, mmap=False).graph
        except ValueError:
            continue
        assert sum(g.in_degrees().tolist()) == 4


def test_only_what_needs_it_is_version_2(path):
    for g, ids, version in [
        (G, {}, "1"),
        (grt.Graph([0], [1], (1, 2)), {}, "1"),
        (grt.Graph([0], [1], 2, bipartite=True), {}, "2"),
        (grt.Graph([0], [1], (1, 2)), {"src_ids": ["a"], "dst_ids": [7, 8]}, "2"),
    ]:
        grt.save(path, g, **ids)
        d = grt.load(path)
        assert (split(path)[0]["__metadata__"]["version"], repr(d.graph)) == (version, repr(g))
        assert {name: getattr(d, name).tolist() for name in ids} == ids
    with pytest.raises(ValueError, match="are for a bipartite graph"):
        grt.save(path, G, src_ids=range(4))


def test_a_checksum_finds_damage_to_any_byte(path):
    grt.save(path, G, {"x": np.arange(4.0)}, checksum=True)
    assert safetensors.torch.load_file(path)["node_data/x"].tolist() == [0, 1, 2, 3]
    assert grt.load(path).node_data["x"].tolist() == [0, 1, 2, 3]
    whole = path.read_bytes()
    key = whole.index(b"crc32")  # Without the key, a file has no checksum.
    for i in set(range(len(whole))) - set(range(key, key + 5)):
        path.write_bytes(whole[:i] + bytes([whole[i] ^ 1 << i % 8]) + whole[i + 1 :])
        with pytest.raises(ValueError, match="load: "):
            grt.load(path)
    assert grt.load(path, verify=False).graph.num_edges == 4
