import csv
import io
from pathlib import Path

import networkx as nx
import pytest

TRIANGLES = "{0},{1}\n{1},{2}\n{2},{0}\n{3},{4}\n{4},{5}\n{5},{3}\n{2},{3}\n"


def write(names):
    quoted = ['"' + str(name).replace('"', '""') + '"' for name in names]
    Path("g.csv").write_text("source,target\n" + TRIANGLES.format(*quoted), "utf-8")


def rows(text):
    return list(csv.reader(io.StringIO(text)))


@pytest.mark.parametrize(
    "names", [["Köln", "a,b", 'say "hi"', "東京", "e", "f"], [1, 2, 3, 70, 80, 2**31 - 2]]
)
@pytest.mark.parametrize("method", ["leiden", "Louvain"])
def test_each_node_is_listed_under_its_name(cli, names, method):
    write(names)
    expected = [["node", "community"], *([str(name), str(i // 3)] for i, name in enumerate(names))]
    assert rows(cli(f"communities g.csv --method {method}")) == expected
    assert "6 nodes in 2 communities" in cli("communities g.csv -o out.csv")
    assert rows(Path("out.csv").read_text("utf-8")) == expected


def test_weights_count_unless_they_are_ignored(cli):
    graph = nx.karate_club_graph()
    nx.write_weighted_edgelist(graph, "g.txt")
    for flag, weight in [("", "weight"), ("--unweighted", None)]:
        found = cli(f"communities g.txt --json --resolution 1.5 --seed 4 {flag}")
        labels = dict(zip(*found["nodes"].values(), strict=True))
        expected = nx.community.modularity(graph, nx.utils.groups(labels).values(), weight, 1.5)
        assert found["modularity"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("g.csv", "", "node,community\n"),
        ("g.adjlist", "0 1\n2\n", "node,community\n0,0\n1,0\n2,1\n"),
        (
            "g.csv",
            "source:bipartite,target\n1,1\n",
            "node,side,community\n1,source,0\n1,target,0\n",
        ),
    ],
)
def test_odd_graphs(cli, name, text, expected):
    Path(name).write_text(text)
    assert cli(f"communities {name}") == expected


def test_names_stay_text(cli):
    write(["=1+1", *"bcdef"])
    assert "\n=1+1,0" in cli("communities g.csv", warns="--escape-formulas")
    assert "\n'=1+1,0" in cli("communities g.csv --escape-formulas")
    write(["a\x1b[2J", *"bcdef"])
    assert "\na\\x1b[2J,0" in cli("communities g.csv", warns="--output")


def test_bad_input_names_its_cause(cli):
    Path("g.txt").write_text("0 1 -2\n")
    assert "not negative" in cli("communities g.txt", 1)
    assert "would replace the graph" in cli("communities g.txt --unweighted -o ./g.txt", 1)
    assert "resolution" in cli("communities g.txt --unweighted --resolution -1", 1)
    assert "missing/out.csv" in cli("communities g.txt --unweighted -o missing/out.csv", 1)


def test_leading_zeros_are_part_of_a_name(cli):
    write(names := ["007", "7", "02134", "0", "10", "010"])
    assert [row[0] for row in rows(cli("communities g.csv -o -"))[1:]] == names


def test_times_are_not_taken_for_weights_in_silence(cli):
    Path("g.txt").write_text("1 2 1082040961\n2 3 1082155839\n")
    assert "1,0" in cli("communities g.txt", warns="look like times")
