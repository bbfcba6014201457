"""An edge list as people save it gives a clean one's graph, or an error that names the line."""

import bz2
import csv
import gzip
import io
import lzma
import os
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphrt as grt
from support import rows_of

WEIGHTED = [(0, 7, 0.5), (7, 2, 2.0), (2, 2, -1.25)]
CLEAN = "0 7 0.5\n7 2 2\n2 2 -1.25\n"
CSV = "source,target,weight\n0,7,0.5\n7,2,2\n2,2,-1.25\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", "\t\t"),
        CLEAN.replace(" ", "\t", 3),
        CLEAN.replace(" ", " | "),
        CLEAN.replace(".", ","),
        CLEAN + "\x1a",
        "# a graph\n\n% of three edges\n  0   7  .5 # the first\n\n# more\n7 2 +2.\n2 2 -125e-2  "
        "\n\n",
        "007 7.0 0.5\n".replace("007", "000") + "+7 2.000000000000000000e+00 2\n02 2 -1.25",
        "# weight dst src\n0.5 7 0\n2 2 7\n-1.25 2 2\n",
        "Links from A to B\n\nx y z\n" + CLEAN,
        "Three edges\n" + CLEAN,
        CSV,
        "\ufeff" + CSV,
        CSV.encode("utf-16"),
        b"\xfe\xff" + CSV.encode("utf-16-be"),
        CSV.encode("utf-32"),
        gzip.compress(CSV.encode("utf-16"), mtime=0),
        gzip.compress(CSV[:30].encode(), mtime=0) + gzip.compress(CSV[30:].encode(), mtime=0),
        bz2.compress(CSV.encode(), 1),
        lzma.compress(CSV.encode()),
        CSV.replace(",", " , "),
        CSV.replace(",", "\xa0,"),
        CSV.replace("\n", ",,\n") + ",,,,\n",
        CSV.replace("\n", "\n,").replace("source", ",source"),
        CSV.replace(",", ";").replace(".", ","),
        "sep=;\n" + CSV.replace(",", ";"),
        "Export of 2024-01-01,,\nMade by,the survey,team\n,,\n" + CSV,
        '"source","target","weight"\n"0","7","0,5"\n"7","2","2"\n"2","2","-1,25"\n',
        "Weight (km)\tTo Node\tFromNodeId\n0.5\t7\t0\n2\t2\t7\n-1.25\t2\t2\n",
        ',Source,Target,Note,Weight\n0,0,7,"a\n1,2,3,x,4\nb",0.5\n1,7,2,5" long,2\n2,2,2,,-1.25\n',
        ",a,b,c\n0,0,7,0.5\n1,7,2,2\n2,2,2,-1.25\n",
        '"from" "to" "weight"\n"1" 0 7 0.5\n"2" 7 2 2\n"3" 2 2 -1.25\n',
        ",0,1,2\n0,0,7,0.5\n1,7,2,2\n2,2,2,-1.25\n",
        "0 7 {'weight': 0.5}\n7 2 {'a': 1, 'weight': 2}\n2 2 {'weight': np.float64(-1.25)}\n",
        "target_user,source_user,rating\n7,0,0.5\n2,7,2\n2,2,-1.25\n",
        ":START_ID(A),:END_ID(A),weight:float\n" + CLEAN.replace(" ", ","),
        "weight,a,b\n0.5,0,7\n2,7,2\n-1.25,2,2\n",
        "start,end,source,target,w\n1,2,0,7,0.5\n1,2,7,2,2\n1,2,2,2,-1.25\n",
    ],
)
def test_the_same_edges_in_another_form(read, content):
    d = read(content, "EDGES.CSV")
    assert (rows_of(d), d.node_ids, d.graph.num_nodes) == (WEIGHTED, None, 8)
    assert d.edge_data["weight"].dtype == "float64"


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("b a\na 東京\n", {}, [("b", "a"), ("a", "東京")]),
        ("from,to\nNew York, São Paulo \n", {}, [("New York", "São Paulo")]),
        ("My flights\nsource,target\nNew York,Los Angeles\n", {}, [("New York", "Los Angeles")]),
        ('"Doe, J.","a ""b"""\n"#c",007\n', {}, [("Doe, J.", 'a "b"'), ("#c", "007")]),
        ("who,whom,times\na,b,1\n", {"bipartite": False}, [("a", "b", 1.0)]),
        ("protein1 protein2\nTP53 MDM2\n", {}, [("TP53", "MDM2")]),
        ("BRCA1,BRCA2\nTP53,MDM2\n", {}, [("BRCA1", "BRCA2"), ("TP53", "MDM2")]),
        ("from to 5\nof the 7\n", {}, [("from", "to", 5.0), ("of", "the", 7.0)]),
        ("Source IP,Destination IP\n10.0.0.1,10.0.0.2\n", {}, [("10.0.0.1", "10.0.0.2")]),
        ("My graph\nSource Target\nWalmart Target\n", {}, [("Walmart", "Target")]),
        ('"V1","V2"\n"a","b"\n', {}, [("a", "b")]),
        ("a b {}\nb c {'x': 1, 'y': 2}\n", {}, [("a", "b"), ("b", "c")]),
        ("id,u,v\n0,5,6\n", {}, [(5, 6)]),
        ("node1 node2\nnode2 node3\n", {}, [("node1", "node2"), ("node2", "node3")]),
        ("who,whom\na,b\n", {"header": True, "bipartite": False}, [("a", "b")]),
        ("start,end\nstart,a\n", {"header": False}, [("start", "end"), ("start", "a")]),
        ("0,1\n5,6\n", {"header": True}, [(5, 6)]),
        ("Title\n0,1\n5,6\n", {"header": True}, [(5, 6)]),
        ("a,b\n#c,d\n", {"comments": ""}, [("a", "b"), ("#c", "d")]),
        ("a,b\n#c,d\n", {"comments": "#"}, [("a", "b")]),
        ("é,ü\n".encode("cp1252"), {"encoding": "cp1252"}, [("é", "ü")]),
        ("1 2\n".encode("utf-16-le"), {"encoding": "utf-16-le"}, [(1, 2)]),
        ("a::b\n", {"delimiter": ":"}, [("a", "b")]),
        ("1\t2\t1,234\n", {"decimal": ","}, [(1, 2, 1.234)]),
        ("1;2;1,234\n", {}, [(1, 2, 1.234)]),
        ("1e+05 2\n", {}, [(100000, 2)]),
        ("1 2 1e-400\n", {}, [(1, 2, 0.0)]),
        ("source,target,time\n1,2,99\n", {}, [(1, 2)]),
        ("1 2 3 4\n", {"columns": (3, 0, 1)}, [(4, 1, 2.0)]),
        ("1 2 {}\n2 3 {'weight': 3}\n", {"columns": [0, 1]}, [(1, 2), (2, 3)]),
        (
            "Cast\nt,Film,actor\n1,x,y\n",
            {"columns": ("actor", "film", 0), "bipartite": True},
            [("y", "x", 1.0)],
        ),
        ("1 1 5\n1 2 6\n", {"undirected": True}, [(1, 1, 5.0), (1, 2, 6.0), (2, 1, 6.0)]),
        (f"{10**12} -5\n{2**63 - 1} 3\n", {"relabel": True}, [(10**12, -5), (2**63 - 1, 3)]),
        (f"1 {2**64}\n", {"relabel": True}, [("1", str(2**64))]),
        ("01 2\n1 2\n2 x\n", {"relabel": True}, [("01", "2"), ("1", "2"), ("2", "x")]),
        ("", {}, []),
        ("# nothing\n", {}, []),
        ("source,target\n", {"relabel": True}, []),
    ],
)
def test_names_and_options(read, content, options, expected):
    assert rows_of(read(content, **options)) == expected


def test_integers_are_numbered_in_order_and_names_as_they_appear(read):
    assert read("30 10\n20 30\n", relabel=True).node_ids.tolist() == [10, 20, 30]
    assert read("c a\nb c\n").node_ids.tolist() == ["c", "a", "b"]
    assert read(f"0 {2**31 - 2}\n").graph.num_nodes == 2**31 - 1


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("0 1\n\n2\n", {}, "line 3: expected 2 fields, found 1"),
        ("5\n0 1\n1 2\n", {}, "line 1: expected 2 fields, found 1"),
        ("0 1\n1 2 3\n", {}, "line 2: expected 2 fields, found 3"),
        ("0 1 1\r\n1 2\r\n", {}, "line 2: the weight is missing"),
        ("0,1\n,2\n", {}, "line 2: the source is empty"),
        ("0\t1\t1\n1\t\t2\n", {}, "line 2: the weight is missing"),
        ("0 1\n1 x\n", {}, "line 2: the target 'x' is not an integer.*relabel=True"),
        ("0 1x\n1 2\n2 3\n", {}, "line 1: the target '1x'"),
        ("0 1\n1 2.5\n", {}, "line 2: the target '2.5' is not an integer"),
        ("0 1\n-1 2\n", {}, "line 2: the source '-1' is outside.*relabel=True"),
        (f"0 1\n1 2\n2 {10**12}\n", {}, "line 3: .*relabel=True"),
        (f"0 {2**31 - 1}\n" * 9, {}, "line 1: .*relabel=True"),
        ("1,1.23457E+11\n", {"relabel": True}, "line 1: .*looks rounded"),
        ("a b\n", {"relabel": False}, "line 1: the source 'a' is not an integer"),
        ("0 1 2\n1 2 n/a\n", {}, r"line 2: the weight 'n/a' .*columns=\(0, 1\)"),
        ("0 1 1e999\n", {}, "line 1: the weight"),
        ("0;1;0,5\n1;2;1.234\n", {}, "line 2: .*decimal mark ','"),
        ("0\t1\t1,234\n", {}, "line 1: '1,234' may have a decimal mark or a separator"),
        ("1.000;2\n", {}, "line 1: '1.000' may have"),
        ("a b 0,5\n", {}, "line 1: .*pass delimiter"),
        ("1 2 3 4\n", {}, "line 1: it is not clear .* pass columns"),
        ("source_id,source_name,target\n1,a,2\n", {}, "line 1: .*mean the same"),
        ("a b\nc d\n1 2\n2 3\n3 4\n", {}, "line 1: .*may be a title or an edge"),
        ("a b\n1 2\n2 3\n3 c\n", {"relabel": True}, "line 1: this may be a header"),
        ("start,end\nstart,a\n", {}, "line 1: .*may be a header, or an edge"),
        ("a,b\n\nfrom,to\nc,d\n", {}, "line 1: .*may be a title"),
        ("A,B\nstart,A\nstart,end\n", {}, "line 2: .*may be a title"),
        ("a,b\nb,c\nsource,target\nc,d\n", {}, "line 1: .*may be a title"),
        ("target source\n1 2 0.5\n2 3 0.7\n", {}, "line 2: expected 2 fields"),
        ("source,target\n#python,#java\n", {}, "line 2: .*may be a comment"),
        ("a\tb\n#\tc\n", {}, "line 2: .*may be a comment"),
        ("a\tb\nc\td\nNew York\n", {}, "line 3: the line has no tab"),
        ("NA,NA,0.5\n1,2,3\n2,3,4\n", {}, "line 1: the source 'NA'"),
        ("1 2\n3,4\n5,6\n", {}, "line 1: expected 2 fields"),
        ("time,a,b\n0,5,6\n", {}, "line 1: it is not clear"),
        ("1,2\r\r\n3,4\r\r\n5,x\r\r\n", {}, "line 3: the target"),
        ("source,target\na,b\nsource,target\n", {}, "line 3: the header comes again"),
        ("#N/A,1\n1,2\n", {}, "line 1: the first cell is a spreadsheet's error"),
        ("target,weight\na,1\n", {}, "line 1: it is not clear"),
        ("a,b\n#c,d\n", {}, "line 2: .*may be a comment"),
        ("#a,#b\n", {}, "line 1: every line is a comment"),
        ("a b\nNew York c\nd e\n", {}, "line 2: expected 2 fields"),
        ('a,b\n"c,d\ne,f\n', {}, "line 2: a quote is never closed"),
        ('a,b\n"c,d\ne",f\n', {}, "line 2: .*has a line break"),
        ('source,target,note\n1,2,"a\nb"\n3,x,c\n1,2,d\n', {}, "line 4: the target 'x'"),
        ("a,b\né,c\n".encode("cp1252"), {}, "line 2: .*not UTF-8.*encoding"),
        ("1 2\n".encode("utf-16-le"), {}, "line 1: a NUL byte"),
        ("1 2\n3 4".encode("utf-16")[:-1], {}, "line 2: the text is not utf-16"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-5], {}, "truncated or corrupt"),
        (CSV, {"columns": ("source", "goal")}, "line 1: no header has the names"),
        (CSV, {"columns": (0, 3)}, "line 1: columns has the position 3"),
        (CSV, {"columns": (0, "source")}, "field 0 twice"),
        (CSV, {"columns": (0,)}, "columns must be"),
        (CSV, {"columns": (0, -1)}, "must not be negative"),
        (CSV, {"delimiter": "\n"}, "delimiter must be"),
        (CSV, {"decimal": ";"}, "decimal must be"),
        (CSV, {"comments": "1"}, "comments must be"),
        (CSV, {"encoding": "zip"}, "no text encoding"),
        (CSV, {"format": "gml"}, "format must be one of"),
        (CSV, {"name": "g.GraphML"}, "not supported"),
        pytest.param("0 1\n" + "1" * 5_000_000, {}, "line 2: the line is longer", id="long line"),
        pytest.param('0,1\n"' + "1,2\n" * 2_000_000, {}, "line 2: a quote is not", id="long quote"),
    ],
)
def test_what_is_broken_or_ambiguous_is_named(read, content, options, message):
    with pytest.raises(ValueError, match="read_graph: .*" + message):
        read(content, **options)


@pytest.mark.parametrize(
    "options", [{"header": 0}, {"columns": "ab"}, {"columns": (0.0, 1)}, {"decimal": 1}]
)
def test_options_of_the_wrong_type(read, options):
    with pytest.raises(TypeError, match=f"read_graph.*{next(iter(options))}"):
        read(CSV, **options)


def test_paths_that_are_no_plain_file(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        grt.read_graph(tmp_path / "absent")
    with pytest.raises(IsADirectoryError):
        grt.read_graph(tmp_path)
    with pytest.raises(TypeError, match="read_graph: path"):
        grt.read_graph(0)
    os.mkfifo(pipe := tmp_path / os.fsdecode(b"\xff"))
    threading.Thread(target=pipe.write_text, args=[CLEAN]).start()
    assert rows_of(grt.read_graph(pipe)) == WEIGHTED


@pytest.mark.parametrize("form", ["plain", "quoted", "names", "utf-16"])
def test_a_file_of_many_windows(read, form):
    rng = np.random.default_rng(0)
    ids = (
        rng.integers(2**31 - 1, size=(300_000, 2)) >> rng.integers(31, size=(300_000, 2))
    ).tolist()
    rows = [(*pair, w) for pair, w in zip(ids, rng.normal(size=len(ids)).tolist(), strict=True)]
    if form == "names":
        rows = [(f"n{a}", f"né{b % 1000}", w) for a, b, w in rows]
    line = '"{}",{},{!r},"a\r\nb"\r\n' if form == "quoted" else "{},{},{!r}\r\n"
    text = (
        "source,target,weight"
        + ",note" * (form == "quoted")
        + "\r\n"
        + "".join(line.format(*row) for row in rows)
    )
    encoding = "utf-16" if form == "utf-16" else "utf-8"
    assert rows_of(read(text.encode(encoding))) == rows
    with pytest.raises(ValueError, match=f"line {text.count(chr(10)) + 1}: the weight 'x'"):
        read((text + "1,2,x\n" + text).encode(encoding))


def test_a_late_name_starts_the_reading_again(read):
    d = read(gzip.compress(b"007 1\n" * 1_000_000 + b"7 x\n", 1, mtime=0), relabel=True)
    assert (d.node_ids.tolist(), d.graph.num_edges) == (["007", "1", "7", "x"], 1_000_001)


NAMES = st.text(st.sampled_from("ab7 ,;\t|\"'#é東"), max_size=5).map(lambda text: f"<{text}>")


@given(
    st.lists(st.tuples(NAMES, NAMES, st.floats(allow_nan=False)), min_size=1, max_size=8),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_the_csv_module_writes(tmp_path_factory, rows, delimiter, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([("from", "to", "w"), *rows])
    (path := tmp_path_factory.getbasetemp() / "written.csv").write_bytes(text.getvalue().encode())
    assert rows_of(grt.read_graph(path, decimal=".")) == rows


WORDS = st.sampled_from(
    [
        "a",
        "b",
        "go",
        "from",
        "to",
        "start",
        "end",
        "1",
        "2",
        "007",
        "2.5",
        "NA",
        "#x",
        "BRCA1",
        "BRCA2",
        "é",
    ]
)


def rows_or_refusal(path, options):
    try:
        return rows_of(grt.read_graph(path, **options))
    except ValueError as error:
        return str(error)


@settings(max_examples=1000)
@given(st.lists(st.tuples(WORDS, WORDS), min_size=1, max_size=5), st.sampled_from(",;\t "))
def test_below_a_header_no_row_is_dropped_in_silence(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.getbasetemp() / "rows.txt"
    path.write_text("".join(delimiter.join(row) + "\n" for row in [("source", "target"), *rows]))
    words = [word for row in rows for word in row]
    numbered = all(word.isdigit() for word in words)
    expected = [(int(u), int(v)) for u, v in rows] if numbered else rows
    options = {}
    while isinstance(found := rows_or_refusal(path, options), str):
        if "pass comments=" in found:
            assert "#x" in words
            advice = {"comments": ""}
        else:
            assert "pass relabel=True" in found
            assert not numbered
            advice = {"relabel": True}
        assert not advice.keys() & options.keys(), f"advised twice: {found}"
        options |= advice
    assert found == expected


def test_real_graphs(data):
    votes = grt.read_graph(data / "snap/wiki-vote.txt", relabel=True).graph
    assert (votes.num_nodes, votes.num_edges, grt.triangle_count(votes)) == (7115, 103689, 608389)
    friends = grt.read_graph(data / "snap/ego-facebook.txt", undirected=True).graph
    assert (friends.num_nodes, friends.num_edges) == (4039, 2 * 88234)
    path = data / "graphalytics/example-directed.e"
    assert rows_of(grt.read_graph(path, relabel=True)) == list(map(tuple, np.loadtxt(path)))
