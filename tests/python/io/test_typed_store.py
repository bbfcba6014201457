"""Data sets of small graphs; and those and typed graphs, in files."""

import json

import numpy as np
import pytest
import safetensors
import safetensors.numpy
import torch

import graphrt as grt
import support
from typed import RATES, as_lists, typed_graph


def small_graphs(count=9):
    rng = np.random.default_rng(0)

    def one(nodes):
        edges = support.random_edges(rng, nodes, nodes, rng.integers(9))
        return grt.GraphData(
            grt.Graph(*edges[:2], nodes),
            {"x": support.relaid(rng, rng.random((nodes, 3))), "z": torch.arange(nodes)},
            {"w": rng.random(len(edges.src)).astype("e")},
            graph_data={"y": float(rng.random()), "cell": rng.random((2, 2))},
        )

    return [one(i % 5) for i in range(count)]


def content(d):
    return as_lists(
        [
            d.graph,
            d.node_data,
            d.edge_data,
            getattr(d, "graph_data", None),
            getattr(d, "node_ids", None),
        ]
    )


@pytest.mark.parametrize("ids", [[4, 0, 4, 8, 3], [5], []])
def test_a_batch_is_its_graphs_end_to_end(device, ids):
    graphs = small_graphs()
    batch = grt.GraphDataset(graphs).to(device.device).batch(ids)
    chosen = [graphs[i] for i in ids]
    assert as_lists(grt.unbatch(batch)) == as_lists([d.graph for d in chosen])
    for what, name in ("node_data", "x"), ("node_data", "z"), ("edge_data", "w"):
        assert getattr(batch, what)[name].tolist() == [
            row for d in chosen for row in getattr(d, what)[name].tolist()
        ]
    assert as_lists(batch.graph_data) == {
        name: as_lists([d.graph_data[name] for d in chosen]) for name in ("y", "cell")
    }


def test_a_data_set_is_a_sequence():
    graphs = small_graphs()
    dataset = grt.GraphDataset(graphs)
    assert list(map(content, dataset)) == list(map(content, graphs))
    assert list(map(content, dataset[::-2])) == list(map(content, graphs[::-2]))
    assert content(dataset[np.array([3, 8])][-1]) == content(graphs[8])
    assert len(grt.GraphDataset([])) == len(dataset[:0]) == 0
    with pytest.raises(IndexError, match="no graph 9 among 9"):
        dataset[9]
    with pytest.raises(IndexError, match="ids"):
        dataset.batch([9])


@pytest.mark.parametrize(
    ("second", "error", "words"),
    [
        ({"x": np.ones((3, 2))}, ValueError, r"node_data\['x'\] must have 2 rows.*graph 1"),
        ({"x": np.ones((2, 3))}, ValueError, r"shape \(2,\) in graph 0.*\(3,\) in graph 1"),
        ({"x": np.ones((2, 2), "f")}, TypeError, "float64 .* graph 0, but float32 .* graph 1"),
        ({}, ValueError, r"only one of graphs 0 and 1 has node_data\['x'\]"),
        (grt.Graph([0], [1], bipartite=True), ValueError, "graph 1 .* is bipartite"),
        ("graph", TypeError, "graph 1 must be a Graph"),
    ],
)
def test_a_graph_that_does_not_fit_is_named(second, error, words):
    g = grt.Graph([0], [1])
    with pytest.raises(error, match=words):
        grt.GraphDataset(
            [
                grt.GraphData(g, {"x": np.ones((2, 2))}),
                grt.GraphData(g, second) if isinstance(second, dict) else second,
            ]
        )


def metadata(path):
    with safetensors.safe_open(path, "np") as file:
        return file.metadata()


def is_mapped(array, path):
    with open("/proc/self/maps") as maps:
        spans = [line.split()[0].split("-") for line in maps if str(path) in line]
    return any(int(a, 16) <= array.data_ptr < int(b, 16) for a, b in spans)


@pytest.mark.parametrize("mmap", [True, False])
def test_a_typed_graph_comes_back(device, tmp_path, mmap):
    hg, path = typed_graph()[0], tmp_path / "g.safetensors"
    hg = grt.HeteroGraph({**hg, ("a/b", 'say "c"', "Köln"): ([0], [1])}, hg.num_nodes)
    node_data = {"user": {"x": np.eye(12), "a/b": np.arange(12)}, "film": {"x": -np.eye(12)}}
    ids = {"tag": list("abcdé"), "alone": [-5, 2**40]}
    grt.save(
        path,
        hg.to(device.device),
        node_data,
        {"rates": {"t": device.put(np.arange(70))}},
        node_ids=ids,
        checksum=True,
    )
    d = grt.load(path, mmap=mmap)
    assert (as_lists(d.graph), d.graph.node_types, d.graph.edge_types) == (
        as_lists(hg),
        hg.node_types,
        hg.edge_types,
    )
    assert as_lists(d.node_data) == dict.fromkeys(hg.node_types, {}) | as_lists(node_data)  # noqa: RUF024
    assert (d.edge_data[RATES]["t"].tolist(), as_lists(d.node_ids)) == (list(range(70)), ids)
    assert (metadata(path)["version"], is_mapped(d.node_data["film"]["x"], path)) == ("2", mmap)
    grt.save(path, d)
    assert content(grt.load(path)) == content(d)


@pytest.mark.parametrize("mmap", [True, False])
def test_a_data_set_comes_back(tmp_path, mmap):
    grt.save(path := tmp_path / "set.safetensors", graphs := small_graphs())
    dataset = grt.load(path, mmap=mmap)
    assert list(map(content, dataset)) == list(map(content, graphs))
    assert (metadata(path)["version"], is_mapped(dataset.node_data["x"], path)) == ("2", mmap)
    with pytest.raises(ValueError, match=r"holds a data set of graphs.*use graphrt.load"):
        grt.read_graph(path)


def test_only_a_graph_that_needs_it_is_version_2(tmp_path):
    d, path = small_graphs()[4], tmp_path / "g.safetensors"
    for one, version in (d, "2"), (grt.GraphData(d.graph, d.node_data), "1"):
        grt.save(path, one)
        assert (metadata(path)["version"], content(grt.load(path))) == (version, content(one))


def test_data_that_does_not_fit_is_named_and_nothing_is_written(tmp_path):
    hg = typed_graph()[0]
    for arguments, words in [
        ([{"actor": {}}], "no node type 'actor'"),
        ([{"tag": {"x": np.ones(12)}}], "5 rows.*'tag'"),
        ([None, {"marks": {"w": np.ones(1)}}], "9 rows.*'marks'"),
    ]:
        with pytest.raises(ValueError, match=words):
            grt.save(tmp_path / "g", hg, *arguments)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("src", 4, "end outside"),
        ("dst", -1, "end outside"),
        ("node_offsets", 2**62, "node_offsets must rise"),
        ("edge_offsets", -3, "edge_offsets must rise"),
        ("relations/0/src", 12, "'rates'"),
        ("node_types", '[["user", "12"]]', "node_types is missing or corrupt"),
        ("relations", json.dumps([RATES, RATES]), "twice"),
        ("relations", json.dumps([RATES]), "no part of the format"),
        ("relations", '[["a", "b", "c"]]', "node type 'a'"),
        ("kind", "cube", "'cube'"),
    ],
)
def test_a_damaged_file_is_an_error(tmp_path, name, value, words):
    typed = name.startswith(("relations", "node_types", "kind"))
    grt.save(path := tmp_path / "f.safetensors", typed_graph()[0] if typed else small_graphs())
    arrays, notes = safetensors.numpy.load_file(path), metadata(path)
    if name in notes:
        notes[name] = value
    else:
        arrays[name][3] = value
    safetensors.numpy.save_file(arrays, path, notes)
    with pytest.raises(ValueError, match=words):
        list(grt.load(path))
