import contextlib
import json
import os
import pty
import subprocess
import sys
import termios

import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse

import graphrt as grt
from graphrt._cli import bar, main


def test_info_as_a_module(cli):
    found = json.loads(subprocess.check_output([sys.executable, "-m", "graphrt", "--json", "info"]))
    assert (found["dmlc"], found["devices"][0], found["version"]) == (True, "cpu", grt.__version__)
    assert f"threads  {grt.get_num_threads()}\n" in cli("info")


def test_stats_match_networkx(cli):
    graph = nx.gnm_random_graph(300, 250, seed=0, directed=True)
    graph.add_edges_from([(299, 299), *((0, i) for i in range(1, 40))])
    nx.write_edgelist(graph, "g.txt", data=False)
    found = cli("stats g.txt --json")
    parts = list(nx.weakly_connected_components(graph))
    assert [
        found[key]
        for key in ("num_nodes", "num_edges", "self_loops", "components", "largest_component")
    ] == [300, graph.number_of_edges(), 1, len(parts), max(map(len, parts))]
    for key, degrees in [("in", graph.in_degree), ("out", graph.out_degree)]:
        assert sum(row[key] for row in found["degree_histogram"]) == 300
        for row in found["degree_histogram"]:
            assert row[key] == sum(row["min"] <= degree <= row["max"] for _, degree in degrees)
    assert f"components  {len(parts)} " in cli("stats g.txt")


@pytest.mark.parametrize(
    ("text", "nodes", "components"),
    [
        ("", 0, 0),
        (f"0 {2**31 - 2}\n", 2**31 - 1, 2**31 - 2),
        ("%%MatrixMarket matrix coordinate pattern general\n9 2 2\n1 1\n2 1\n", 11, 9),
    ],
)
def test_stats_of_odd_graphs(cli, tmp_path, text, nodes, components):
    (tmp_path / "g").write_text(text)
    found = cli("stats g --json")
    assert (found["num_nodes"], found["components"]) == (nodes, components)


@pytest.mark.parametrize(
    "suffix", ["safetensors", "CSV", "tsv.gz", "txt", "txt.xz", "mtx", "mtx.bz2", "npz", "dgl"]
)
def test_convert_keeps_edges_and_weights(cli, suffix):
    rng = np.random.default_rng(0)
    g, w = grt.Graph(*rng.integers(20, size=(2, 500))), rng.normal(size=500)
    grt.save("in.safetensors", g, edge_data={"weight": w})
    assert cli(f"convert in.safetensors out.{suffix} --json")["left_out"] == []
    d = grt.read_graph(f"out.{suffix}")
    assert (d.graph.edge_index().tolist(), d.edge_data["weight"].tolist()) == (
        g.edge_index().tolist(),
        w.tolist(),
    )
    if reference := {
        "mtx": lambda name: scipy.io.mmread(name, spmatrix=False),
        "npz": scipy.sparse.load_npz,
    }.get(suffix):
        np.testing.assert_allclose(reference(f"out.{suffix}").toarray(), g.to_scipy(w).toarray())


@pytest.mark.parametrize("text", ['"#a, b",c d\n"e""",c d\n', f"{10**12},5\n"])
def test_convert_keeps_the_ids_of_the_file(cli, tmp_path, text):
    (tmp_path / "in.csv").write_text(text)
    cli("convert in.csv g.safetensors --relabel")
    cli("convert g.safetensors out.txt")
    before, after = (grt.read_graph(name, relabel=True) for name in ("in.csv", "out.txt"))
    assert after.node_ids.tolist() == before.node_ids.tolist()
    assert after.graph.edge_index().tolist() == before.graph.edge_index().tolist()


def test_convert_says_what_it_leaves_out(cli):
    grt.save(
        "g.safetensors", grt.Graph([0], [1], 3), {"x": np.ones(3)}, {"weight": np.ones((1, 2))}
    )
    assert "node_data['x'], edge_data['weight'], the number of nodes" in cli(
        "convert g.safetensors g.csv"
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("stats absent", "absent: No such file or directory"),
        ("stats g.txt", "g.txt, line 1: it is not clear"),
        ("stats g.txt", "pass --columns, such as 0,1 or 0,1,2"),
        ("stats g.txt --columns 0,3", "pass --relabel to number"),
        ("convert g.txt out.gml", "the format of out.gml is unknown"),
        ("convert g.txt out.npz.gz", "only text can be compressed"),
        ("convert g.txt no/out.csv --columns 0,1", "cannot write no/out.csv: No such file"),
    ],
)
def test_an_error_is_one_line(cli, tmp_path, line, message):
    (tmp_path / "g.txt").write_text("0 1 2 -3\n")
    error = cli(line, 1)
    assert (error.startswith("graphrt: "), error.count("\n"), message in error) == (
        True,
        1,
        True,
    ), error


@pytest.mark.parametrize("with_tqdm", [True, False])
def test_a_terminal_gets_a_progress_bar(tmp_path, monkeypatch, with_tqdm):
    (tmp_path / "g.txt").write_text("0 1\n")
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    monkeypatch.setattr(bar, "_DELAY_SECONDS", 0)
    if not with_tqdm:
        monkeypatch.setattr(bar.importlib.util, "find_spec", lambda _: None)
    with open(terminal, "w") as stream, contextlib.redirect_stderr(stream):
        assert main(["stats", str(tmp_path / "g.txt")]) == 0
        assert b"reading:" in os.read(screen, 4096)
    os.close(screen)
