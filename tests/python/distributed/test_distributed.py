"""Real processes over gloo on loopback, and the files that they read."""

import errno
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import graphrt as grt
from graphrt._cli import main
from graphrt.distributed import PartitionedGraph, partition
from graphrt.io import _format, _owners
from rank_checks import CHECKS
from support import ROOT, run_python
from with_torch import run_scripts

ON_LOOPBACK = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}


@pytest.mark.parametrize("size", [2, 3])
def test_every_rank_passes_its_checks(tmp_path, size):
    script = Path(__file__).with_name("rank_checks.py")
    ranks = [(script, tmp_path, rank, size) for rank in range(size)]
    passed = [out for out, _ in run_scripts(*ranks, environment=ON_LOOPBACK)]
    assert [text.split() for text in passed[:2]] == [list(CHECKS), list(CHECKS)[:-1]]


def test_the_example_learns_under_torchrun(data):
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    script = [ROOT / "examples/train_distributed.py", data / "cora"]
    output = subprocess.check_output([*launch, *script], env=ON_LOOPBACK, text=True, timeout=600)
    assert float(re.findall(r"([\d.]+)%", output)[-1]) >= 79


def communities(nodes=2000, edges=30_000):
    """Four, under shuffled ids, with 2% of the edges between them and skewed degrees."""
    rng = np.random.default_rng(0)
    group = rng.integers(4, size=edges)
    groups = np.where(rng.random((2, edges)) < 0.01, rng.integers(4, size=(2, edges)), group)
    within = (rng.random((2, edges)) ** 2 * (nodes // 4)).astype(int)
    return rng.permutation(nodes)[within * 4 + groups]


@pytest.mark.parametrize("method", ["metis", "stream"])
@pytest.mark.parametrize("suffix", ["safetensors", "txt"])
def test_the_parts_make_up_the_graph_and_the_report_is_true(tmp_path, capsys, method, suffix):
    ends, path = communities(), tmp_path / f"g.{suffix}"
    x = np.random.default_rng(0).random((2000, 3))
    grt.save(path, grt.Graph(*ends), {"x": x}) if suffix == "safetensors" else np.savetxt(
        path, ends.T
    )
    assert (
        main(
            [
                "partition",
                str(path),
                "--parts=4",
                f"--out={tmp_path}/a/b",
                "--method",
                method,
                "--json",
            ]
        )
        == 0
    )
    report = json.loads(capsys.readouterr().out)
    rebuilt, owners = np.full_like(ends, -1), np.full(2000, -1)
    for i, sizes in enumerate(report["parts"]):
        d = grt.load(tmp_path / f"a/b/part-{i}.safetensors")
        nodes, own = d.node_data["graphrt/nodes"].numpy(), d.graph.num_dst
        rebuilt[:, d.edge_data["graphrt/edge_ids"].numpy()] = nodes[d.graph.edge_index().numpy()]
        owners[nodes[:own]] = i
        assert sizes == {
            "nodes": own,
            "edges": d.graph.num_edges,
            "boundary_rows": len(nodes) - own,
        }
        assert suffix == "txt" or np.array_equal(d.node_data["x"], x[nodes[:own]])
    assert np.array_equal(rebuilt, ends)
    assert report["edge_cut"] == np.count_nonzero(owners[ends[0]] != owners[ends[1]])
    assert report["balance"] == pytest.approx(np.bincount(owners[ends[1]]).max() / 7500)
    assert report["balance"] < 1.05
    assert method == "stream" or report["edge_cut"] < 0.05 * 30_000


@pytest.mark.parametrize("method", ["metis", "stream"])
@pytest.mark.parametrize(
    "graph",
    [grt.Graph([], []), grt.Graph([], [], 9), grt.Graph([0], [1]), grt.Graph(range(50), [0] * 50)],
)
def test_tiny_and_lopsided_graphs(tmp_path, capfd, graph, method):
    parts = partition(graph, 5, tmp_path, method=method)["parts"]
    assert [sum(part[key] for part in parts) for key in ("nodes", "edges")] == [
        graph.num_nodes,
        graph.num_edges,
    ]
    assert (len(os.listdir(tmp_path)), capfd.readouterr().out) == (5, "")


@pytest.mark.parametrize("method", ["metis", "stream"])
def test_nodes_without_edges_do_not_upset_the_balance(tmp_path, method):
    g = grt.Graph(*np.random.default_rng(0).integers(1000, size=(2, 5000)), 100_000)
    assert partition(g, 4, tmp_path, method=method)["balance"] < 1.06


def test_streaming_needs_less_memory_than_the_graph(tmp_path):
    ends = np.random.default_rng(0).integers(50_000, size=(2, 16_000_000), dtype=np.int32)
    grt.save(path := tmp_path / "g.safetensors", grt.Graph(*ends))
    script = """
        import os, re, resource, sys
        from graphrt._cli import main
        used = int(re.findall(r"VmData:\\s*(\\d+)", open("/proc/self/status").read())[0]) << 10
        mapped = os.path.getsize(sys.argv[1])
        resource.setrlimit(resource.RLIMIT_DATA, (used + mapped + mapped * 3 // 4,) * 2)
        sys.exit(main(["partition", "--parts=16", "--method=stream", "--out", *sys.argv[:0:-1]]))
    """
    assert "edge cut" in run_python(script, path, tmp_path, OMP_NUM_THREADS="1")


def test_bad_arguments(tmp_path):
    g = grt.Graph([0], [1])
    for source, parts, method, message in [
        (g, 0, None, "parts must be"),
        (g, 2, "random", "method must be"),
        (g, 2, [0, 2], "method must hold"),
        (grt.Graph([0], [1], (1, 2)), 2, None, "bipartite"),
    ]:
        with pytest.raises(ValueError, match=f"partition: .*{message}"):
            partition(source, parts, tmp_path, method=method)
    with pytest.raises(RuntimeError, match="init_process_group"):
        PartitionedGraph(tmp_path)


def test_old_parts_go_only_when_the_new_ones_are_whole(tmp_path, monkeypatch):
    g = grt.Graph(range(9), range(1, 10))
    (tmp_path / "notes.txt").touch()
    partition(g, 4, tmp_path, method="stream")
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    write = _format.write

    def full_at_the_second(who, path, *rest):
        if "part-1" in path:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(who, path, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(_format, "write", full_at_the_second)
        with pytest.raises(OSError, match="No space"):
            partition(g, 2, tmp_path, method="stream")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before
    partition(g, 2, tmp_path, method="stream")
    assert sorted(os.listdir(tmp_path)) == ["notes.txt", "part-0.safetensors", "part-1.safetensors"]


@pytest.mark.parametrize("parts", [4, 8])
def test_metis_on_a_star_prints_nothing_and_leaves_no_part_empty(tmp_path, capfd, parts):
    report = partition(grt.Graph(range(1, 200), [0] * 199), parts, tmp_path, method="metis")
    assert (min(part["nodes"] for part in report["parts"]) > 0, *capfd.readouterr()) == (
        True,
        "",
        "",
    )


def test_metis_is_spared_the_nodes_without_edges(tmp_path, monkeypatch):
    seen, run = [], _owners._run_metis
    monkeypatch.setattr(_owners, "_run_metis", lambda *x: seen.append(len(x[-1])) or run(*x))
    report = partition(grt.Graph([0, 5, 9], [5, 9, 10**6]), 2, tmp_path, method="metis")
    assert (seen, sum(part["nodes"] for part in report["parts"])) == ([4], 10**6 + 1)


def test_an_old_pymetis_is_passed_over(tmp_path, monkeypatch):
    monkeypatch.delattr("pymetis.CSRAdjacency")
    assert partition(grt.Graph([0], [1]), 2, tmp_path)["method"] == "stream"
    with pytest.raises(ImportError, match=r"2025\.2"):
        partition(grt.Graph([0], [1]), 2, tmp_path, method="metis")
