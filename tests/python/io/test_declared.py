"""What a file declares is believed. Where it is ambiguous, the error's advice gives the graph."""

import networkx as nx
import numpy as np
import pytest

import graphrt as grt
from support import rows_of


@pytest.fixture(params=["as typed", "crlf", "tabs", "bom", "utf-16"])
def saved(request, read):
    """As `read`, with "/" between the lines, in each way that an editor may save them."""

    def saved(text, name="edges.txt", **options):
        text = text.replace(" / ", "\n") + "\n"
        text = text.replace("\n", "\r\n") if request.param == "crlf" else text
        text = text.replace(" ", "\t") if request.param == "tabs" else text
        encoding = {"bom": "utf-8-sig", "utf-16": "utf-16"}.get(request.param, "utf-8")
        return read(text.encode(encoding), name, **options)

    return saved


@pytest.mark.parametrize(
    "header",
    [
        "head relation tail",
        "Subject Predicate Object",
        "h r t",
        "head_id relation_id tail_id",
        "subj pred obj",
        "entity1 relation entity2",
        "lhs rel rhs",
    ],
)
def test_a_triple_runs_from_head_to_tail(saved, header):
    assert rows_of(saved(f"{header} / 0 0 1 / 1 2 2")) == [(0, 1), (1, 2)]
    assert rows_of(saved(f"{header} / oslo in norway")) == [("oslo", "norway")]


def test_triples_in_another_order(saved):
    assert rows_of(saved("head tail relation / 0 1 0 / 1 2 2")) == [(0, 1), (1, 2)]
    assert rows_of(saved("s r o t / 0 5 1 9")) == [(0, 1)]


def test_a_word_between_two_integers_may_be_a_relation(saved):
    text = "0026 _hypernym 0022 / 0133 _form 0312"
    with pytest.warns(UserWarning, match=r"columns=\(0, 2\)"):
        saved(text)
    assert rows_of(saved(text, columns=(0, 2))) == [(26, 22), (133, 312)]


def test_advice_by_name_passes_over_what_is_no_node(saved):
    with pytest.raises(ValueError, match=r"\('user', 'item'\)"):
        saved("id user item / 0 5 1")


@pytest.mark.parametrize(
    ("text", "option"),
    [
        ("5 3 / 0 1 / 1 2 / 2 3", "header=True"),
        ("4 2 / 1 2 / 2 1 / 3 4 / 4 3", "header=True"),
        ("# user_id item_id / 0 0 / 0 1", "bipartite=True"),
    ],
)
def test_other_doubts(saved, text, option):
    with pytest.warns(UserWarning, match=option):
        saved(text)


@pytest.mark.parametrize("text", ["a: b, c\nb: c\n", "0\t1,2,3\n1\t2\n"])
def test_an_adjacency_list_with_two_separators_is_refused(read, text):
    with pytest.raises(ValueError, match="one kind of separator"):
        read(text, format="adjlist")


def test_the_advice_for_triples_without_a_header(saved):
    text = "oslo in norway / rome in italy"
    with pytest.raises(ValueError, match=r"\(0, 2\)"):
        saved(text)
    assert rows_of(saved(text, columns=(0, 2))) == [("oslo", "norway"), ("rome", "italy")]


def test_konect_two_sets(saved):
    d = saved("% bip unweighted / % 3 2 2 / 1 1 / 1 2 / 2 2")
    assert (d.graph.bipartite, rows_of(d)) == (True, [(1, 1), (1, 2), (2, 2)])
    d = saved("% bip unweighted / % 3 2 2 / 1 1 / 1 2 / 2 2", relabel=True)
    assert (d.graph.bipartite, d.graph.num_src, d.graph.num_dst) == (True, 2, 2)
    assert not saved("% bip unweighted / 1 1 / 1 2", bipartite=False).graph.bipartite


def test_konect_symmetry_weights_and_times(saved):
    both = [(1, 2), (2, 3), (2, 1), (3, 2)]
    assert rows_of(saved("% sym unweighted / 1 2 / 2 3")) == both
    assert rows_of(saved("% sym unweighted / 1 2 / 2 3", undirected=True)) == both
    assert rows_of(saved("% sym unweighted / 1 2 / 2 3", header=True)) == both
    d = saved("% asym positive / 1 2 1 1300000000")
    assert (list(d.edge_data), rows_of(d)) == (["weight", "time"], [(1, 2, 1, 1300000000)])
    assert d.edge_data["time"].dtype == "int64"
    assert rows_of(saved("% sym signed / 1 2 -1 7.5")) == [(1, 2, -1, 7.5), (2, 1, -1, 7.5)]
    assert saved("% asym unweighted / % 1 9 9 / 1 2").graph.num_nodes == 10


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("% asym unweighted / % 3 2 2 / 1 2", "promises 3 edges, but the file holds 1"),
        ("% sym dynamic / 1 2 +1 5 / 1 2 -1 6", "add and remove"),
    ],
)
def test_konect_refusals(saved, text, message):
    with pytest.raises(ValueError, match=message):
        saved(text)


@pytest.mark.parametrize("counts", ["2", "3 2", "3 3 2"])
def test_a_line_of_counts(saved, counts):
    text = f"{counts} / 0 1 / 1 2"
    assert rows_of(saved(text, header=True)) == [(0, 1), (1, 2)]
    if counts == "3 2":
        with pytest.warns(UserWarning, match="counts the nodes and the edges: pass header=True"):
            saved(text)
        assert rows_of(saved(text, header=False)) == [(3, 2), (0, 1), (1, 2)]
    else:
        with pytest.raises(ValueError, match="header=True"):
            saved(text)


@pytest.mark.parametrize(
    "text", ["#cats #dogs / #dogs #birds", "%a %b / %b %c", "#a,#b / #b,#c", "x y / #y #z"]
)
def test_names_that_start_as_comments_do(saved, text):
    with pytest.raises(ValueError, match="comments=''"):
        saved(text)
    assert saved(text, comments="").graph.num_edges == 2


def test_a_file_of_nothing_but_comments_is_empty(saved):
    assert saved("# Nodes: 0 Edges: 0 / # FromNodeId ToNodeId").graph.num_edges == 0


@pytest.mark.parametrize("text", ["0 1 2 3 / 1 2 / 2 0 3", "1 2 / 0 1 2 3 / 2 0 3"])
def test_an_adjacency_list(saved, text):
    with pytest.raises(ValueError, match="format='adjlist'"):
        saved(text)
    expected = [(0, 1), (0, 2), (0, 3), (1, 2), (2, 0), (2, 3)]
    assert sorted(rows_of(saved(text, format="adjlist"))) == expected
    assert sorted(rows_of(saved(text, "g.adjlist"))) == expected


@pytest.mark.parametrize("name", [int, "n{}".format])
@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_networkxs_adjacency_lists(tmp_path, name, delimiter):
    graph = nx.relabel_nodes(nx.gnm_random_graph(300, 350, seed=0, directed=True), name)
    nx.write_adjlist(graph, tmp_path / "g.adjlist", delimiter=delimiter)
    d = grt.read_graph(tmp_path / "g.adjlist")
    assert (d.graph.num_nodes, rows_of(d), d.edge_data) == (300, list(graph.edges), {})


def test_adjacency_lists_with_colons(saved):
    assert rows_of(saved("0: 1 2 / 1: / 2: 0", format="adjlist")) == [(0, 1), (0, 2), (2, 0)]


PATH = [(0, 1), (1, 0), (1, 2), (2, 1)]


@pytest.mark.parametrize("options", [{"name": "g.graph"}, {"name": "g.metis"}, {"format": "metis"}])
def test_metis(saved, options):
    d = saved("3 2 / 2 / 1 3 / 2", **options)
    assert (d.graph.num_nodes, rows_of(d)) == (3, PATH)
    d = saved("% a comment / 5 2 / 2 / 1 3 / 2 / ", **options, undirected=True)
    assert (d.graph.num_nodes, rows_of(d)) == (5, PATH)


def test_metis_weights_and_sizes(saved):
    d = saved("3 2 111 2 / 9 1 2 2 5 / 8 3 4 1 5 3 6 / 7 5 6 2 6", "g.graph")
    assert rows_of(d) == [(*edge, w) for edge, w in zip(PATH, [5, 5, 6, 6], strict=True)]
    assert d.node_data["weight"].tolist() == [[1, 2], [3, 4], [5, 6]]
    assert d.node_data["size"].tolist() == [9, 8, 7]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("3 3 / 2 / 1 3 / 2", "promises 3 edges"),
        ("2 1 / 2 / 1 / 1", "line 4.*promises 2 nodes"),
        ("3 2 / 2 3 / 3 / 2", "at both ends"),
        ("2 1 1 / 2 5 / 1 6", "with one weight"),
        ("3 2 / 1 / 0 2 / 1", "line 3.*from 1 to 3, got '0'"),
        ("3 2 7 / 2 / 1 3 / 2", "digits 0 and 1"),
        ("2000000000 1 10 / 1 2", "promises 2000000000 nodes"),
    ],
)
def test_broken_metis_files(saved, text, message):
    with pytest.raises(ValueError, match=message):
        saved(text, format="metis")


def test_an_edge_list_may_be_called_graph_too(saved):
    assert rows_of(saved("0 1 / 1 2", "g.graph")) == [(0, 1), (1, 2)]
    with pytest.raises(ValueError, match="format='metis'"):
        saved("3 2 / 2 / 1 3 / 2")


def test_ends_with_unlike_names_may_be_two_sets(saved):
    text = "user_id,item_id / 0,0 / 0,1 / 1,0"
    with pytest.warns(UserWarning, match="'user_id' and 'item_id'.*bipartite=True") as caught:
        assert saved(text).graph.num_nodes == 2
    assert "graphrt/io" not in caught[0].filename
    assert saved(text, bipartite=False).graph.num_nodes == 2
    d = saved(text, bipartite=True)
    assert (d.graph.bipartite, rows_of(d)) == (True, [(0, 0), (0, 1), (1, 0)])


def test_neo4js_groups_of_ids_may_be_two_sets(saved):
    with pytest.warns(UserWarning, match="bipartite=True"):
        saved(":START_ID(User),:END_ID(Film) / 0,0")


@pytest.mark.parametrize("header", ["source,target", "node1,node2", "u,v", "gene_a,gene_b"])
def test_ends_of_one_set_are_read_quietly(saved, header):
    assert saved(f"{header} / 0,1").graph.num_nodes == 2


def test_ratings(saved):
    text = "userId,movieId,rating,timestamp / 1,3,4.0,964981247 / 3,1,2.5,964981248"
    with pytest.raises(ValueError, match=r"\('userId', 'movieId'\).*bipartite"):
        saved(text)
    d = saved(text, columns=("userId", "movieId", "rating"), bipartite=True, relabel=True)
    assert (d.node_ids, rows_of(d)) == (None, [(1, 3, 4), (3, 1, 2.5)])


def test_a_name_in_both_sets_is_two_nodes(saved):
    d = saved("ann up / up ann / bo up", bipartite=True)
    assert (d.src_ids.tolist(), d.dst_ids.tolist()) == (["ann", "up", "bo"], ["up", "ann"])
    assert np.asarray(d.graph.edge_index()).tolist() == [[0, 1, 2], [0, 1, 0]]
    with pytest.raises(ValueError, match="undirected=True needs one set"):
        saved("0 1", bipartite=True, undirected=True)
