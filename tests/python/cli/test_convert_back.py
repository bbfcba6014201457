"""What the command writes reads back as the same graph, or is refused first. Names stay text."""

import csv
import os

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import graphrt as grt
from graphrt.io._write import write_graph
from support import rows_of


def ring(names):
    ids = np.arange(len(names))
    return grt.GraphData(grt.Graph(ids, np.roll(ids, 1)), node_ids=np.array(names, object))


def store(d):
    grt.save("in.safetensors", d.graph, d.node_data, d.edge_data, node_ids=d.node_ids)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "txt"])
@pytest.mark.parametrize(
    "names",
    [
        ["+4912", "4912"],
        ["1.0", "1", "1e3", "1000"],
        ["007", "7", "x"],
        ["\ufeffa", "a"],
        [" a", "a", "a ", "\xa0a"],
        ["#a", "%b", 'c"d', "e,f", "g\th", "{'weight': 1}"],
        ["source", "target"],
    ],
)
def test_names_stay_apart(cli, suffix, names):
    store(ring(names))
    cli(f"convert in.safetensors out.{suffix}", warns="formulas" * (names[0] == "+4912"))
    assert rows_of(grt.read_graph(f"out.{suffix}")) == rows_of(ring(names))


@given(
    st.lists(
        st.text("01e.,;|+-=@'\" \t#%a{}:\ufeff\x1a\u200b\xa0\x85\u2028", min_size=1, max_size=4),
        min_size=1,
        max_size=5,
        unique=True,
    ),
    st.sampled_from(["csv", "tsv", "txt"]),
    st.booleans(),
)
def test_any_names_read_back(tmp_path_factory, names, suffix, escape):
    path = str(tmp_path_factory.getbasetemp() / f"names.{suffix}")
    write_graph("convert", path, ring(names), None, escape_formulas=escape)
    assert rows_of(grt.read_graph(path)) == rows_of(ring(names))


@pytest.mark.parametrize("name", ["", "a\nb", "a\rb", "a\0b", "\ud800", "x"])
def test_what_would_not_read_back_is_refused(cli, name):
    store(ring(["x", name]))
    assert "safetensors" in cli("convert in.safetensors out.csv", 1)
    assert os.listdir() == ["in.safetensors"]


def test_formulas_can_be_written_as_text(cli):
    store(d := ring(["=1+1", "@a", "-b", "'c", "d"]))
    cli("convert in.safetensors out.csv", warns="--escape-formulas")
    cli("convert in.safetensors out.csv --escape-formulas")
    with open("out.csv") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell[0] in "=+-@"]
    assert rows_of(grt.read_graph("out.csv")) == rows_of(d)


def test_a_terminal_is_sent_no_escapes(cli, tmp_path):
    grt.save("g.safetensors", grt.Graph([0], [1]), {"\x1b[2J\x9b\nx": np.zeros(2)})
    (tmp_path / "bad.txt").write_text("0 1\n\x1b]0;x\x07 2\n2 3\n")
    for text in [
        cli("stats g.safetensors"),
        cli("convert g.safetensors g.csv"),
        cli("stats bad.txt", 1),
    ]:
        assert "[2J" in text or "]0;x" in text
        assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize("suffix", ["csv", "txt", "mtx", "npz", "dgl", "safetensors"])
@pytest.mark.parametrize("counts", [(2, 2), (2, 3)])
def test_two_sets_stay_two(cli, suffix, counts):
    grt.save("in.safetensors", grt.Graph([0, 1], [counts[1] - 1, 0], counts, bipartite=True))
    cli(f"convert in.safetensors out.{suffix}")
    g = grt.read_graph(f"out.{suffix}").graph
    assert (g.bipartite, g.num_src, g.num_dst) == (True, *counts)
    assert g.edge_index().tolist() == [[0, 1], [counts[1] - 1, 0]]
    assert cli(f"stats out.{suffix} --json")["num_nodes"] == sum(counts)


def test_the_names_of_two_sets(cli, tmp_path):
    (tmp_path / "in.csv").write_text("user,film\nann,up\nup,ann\nbo,up\n")
    cli("stats in.csv --header", warns="--bipartite")
    cli("convert in.csv a.safetensors --header --bipartite")
    cli("convert a.safetensors b.tsv")
    d = grt.read_graph("b.tsv")
    assert (d.src_ids.tolist(), d.dst_ids.tolist()) == (["ann", "up", "bo"], ["up", "ann"])


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_scipy_opens_16_bit_weights(cli, dtype):
    grt.save("in.safetensors", grt.Graph([0], [1]), {}, {"weight": grt.full(1, 1.5, dtype)})
    cli("convert in.safetensors out.npz")
    assert scipy.sparse.load_npz("out.npz").toarray().tolist() == [[0, 1.5], [0, 0]]


def test_a_checksum(cli, tmp_path):
    (tmp_path / "in.txt").write_text("0 1 0.5\n")
    assert "only a safetensors file" in cli("convert in.txt out.csv --checksum", 1)
    cli("convert in.txt out.safetensors --checksum")
    path = tmp_path / "out.safetensors"
    path.write_bytes(path.read_bytes()[:-1] + b"\0")
    assert "checksum" in cli("stats out.safetensors", 1)


@pytest.mark.parametrize("suffix", ["csv", "txt"])
def test_ids_beyond_those_of_nodes_read_back(cli, tmp_path, suffix):
    (tmp_path / "in.txt").write_text(f"5 {2**40}\n-1 5\n")
    cli(f"convert in.txt out.{suffix} --relabel")
    assert rows_of(grt.read_graph(f"out.{suffix}")) == [(5, 2**40), (-1, 5)]
