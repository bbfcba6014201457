"""Tables and Parquet files, against ids numbered with a dict."""

import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import graphrt as grt
from support import rows_of, run_python
from typed import FOLLOWS, RATES, as_lists


def in_chunks(columns):
    return pa.concat_tables([(whole := pa.table(columns))[:2], whole[2:2], whole[2:]])


FORMS = [
    dict,
    pa.table,
    in_chunks,
    pl.DataFrame,
    pd.DataFrame,
    lambda columns: (
        pd.DataFrame(columns).astype({"a": "category", "b": object}).rename(lambda i: -i)
    ),
    lambda columns: {name: np.array(values, object) for name, values in columns.items()},
    lambda columns: {name: pl.Series(values) for name, values in columns.items()},
    lambda columns: pa.table(columns).to_reader(),
]
names = st.sampled_from(["bo", "al", "7", "007", "Köln", "", " al", "nan", "a name of some length"])
numbers = st.sampled_from([7, -1, 0, 3, 2**63 - 1, -(2**63), 2**53 + 1])


def in_order(ids):
    distinct = list(dict.fromkeys(ids))
    return sorted(distinct) if isinstance(distinct[0], int) else distinct


@given(
    st.one_of(*(st.lists(st.tuples(ids, ids), min_size=1) for ids in (names, numbers))),
    st.sampled_from(FORMS),
    st.booleans(),
)
def test_ids_are_made_compact_and_map_back(rows, form, bipartite):
    a, b = map(list, zip(*rows, strict=True))
    table = form({"a": a, "note": ["x"] * len(a), "b": b, "n": list(range(len(a)))})
    d = grt.from_table(table, "a", "b", bipartite=bipartite)
    assert rows_of(d) == [(*row, i) for i, row in enumerate(rows)]
    assert d.graph.bipartite == bipartite
    if bipartite:
        assert (d.src_ids.tolist(), d.dst_ids.tolist()) == (in_order(a), in_order(b))
    else:
        assert d.node_ids.tolist() == in_order(one for row in rows for one in row)


def test_polars_categories_and_whole_floats_are_ids():
    table = pl.DataFrame({"src": ["b", "a", "b"], "dst": [7.0, 2.0, 7.0]}).cast(
        {"src": pl.Categorical}
    )
    assert rows_of(grt.from_table(table, bipartite=True)) == [("b", 7), ("a", 2), ("b", 7)]
    assert as_lists(grt.from_table({"src": [], "dst": []}).graph) == (0, 0, False, [[], []])


def test_numbers_and_times_become_edge_data():
    when = datetime.datetime(1970, 1, 2, tzinfo=datetime.UTC)
    columns = {
        "stars": pa.array([1.5, None], pa.float32()),
        "votes": [3, None],
        "seen": [True, False],
        "price": [decimal.Decimal("1.25")] * 2,
        "at": pa.array([when] * 2, pa.timestamp("ms", "Europe/Oslo")),
        "day": [when.date()] * 2,
        "wait": pa.array([1, 2], pa.duration("s")),
        "vector": pa.array([[1, 2], [3, 4]], pa.list_(pa.int8(), 2)),
        "rows": torch.ones(2, 3),
        "mixed": ["a", 1],
        "hour": np.array([3, 4], "M8[h]"),
        "clock": pa.array([5, 6], pa.time32("s")),
        "grade": pd.Categorical([7, 8]),
        "lists": [[1.0, 2.0], [3.0, 4.0]],
        "ragged": [[1.0], []],
        "masked": np.ma.array([1.0, 2.0], mask=[False, True]),
    }
    data = grt.from_table({"src": [0, 1], "dst": torch.tensor([1, 0])} | columns).edge_data
    assert {name: (str(x.dtype), x[0].tolist()) for name, x in data.items()} == {
        "stars": ("float32", 1.5),
        "votes": ("float64", 3),
        "seen": ("bool", True),
        "price": ("float64", 1.25),
        "at": ("int64", 86_400_000),
        "day": ("int64", 1),
        "wait": ("int64", 1),
        "vector": ("int8", [1, 2]),
        "rows": ("float32", [1, 1, 1]),
        "hour": ("int64", 3),
        "clock": ("int64", 5),
        "grade": ("int64", 7),
        "lists": ("float64", [1, 2]),
        "masked": ("float64", 1),
    }
    assert np.isnan([data[name][1].item() for name in ("stars", "votes", "masked")]).all()
    assert not any(x.readonly for x in data.values())


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"src": ["a", None]}, ValueError, "'src' has a null id in row 1"),
        ({"dst": np.array([np.nan, 1])}, ValueError, "'dst' has a null id in row 0"),
        ({"dst": pa.array([1, np.nan])}, ValueError, "'dst' has a null id in row 1"),
        ({"dst": pd.Series(["a", None], dtype="category")}, ValueError, "null id in row 1"),
        ({"t": np.array(["2024", "NaT"], "M8[s]")}, ValueError, "'t' has a null time in row 1"),
        ({"dst": [1.5, 2]}, ValueError, "'dst' must be int64"),
        ({"dst": [2.0**60, 2]}, ValueError, "rounds"),
        ({"dst": np.array([2**63, 1], "u8")}, ValueError, "'dst' must be int64"),
        ({"dst": ["a", 1]}, TypeError, "'dst' must all be strings"),
        ({"dst": ["a", "b"]}, TypeError, "'src' is int64, 'dst' is string.*bipartite=True"),
        ({"dst": [True, False]}, TypeError, "strings or integers"),
        ({"w": [1]}, ValueError, "'w' has 1 rows, but 'src' has 2"),
        ({"w": 1}, TypeError, "'w' must be an array"),
    ],
)
def test_a_bad_column_is_named(changes, error, words):
    with pytest.raises(error, match=f"^from_table: .*{words}"):
        grt.from_table({"src": [0, 1], "dst": [1, 0]} | changes)


def test_a_missing_column_or_package_is_named():
    with pytest.raises(ValueError, match="no column 'user'; the table has 'User', 'film'"):
        grt.from_table({"User": [0], "film": [0]}, "user", "film")
    code = """
        import sys, graphrt
        sys.modules["pyarrow"] = None
        try: graphrt.from_table({})
        except ImportError as error: print(error)
    """
    assert run_python(code).endswith("install graphrt[tables]")


def triples_of(d):
    def named(kind, ids):
        return (
            np.asarray(d.node_ids[kind])[ids.numpy()].tolist()
            if kind in d.node_ids
            else ids.tolist()
        )

    return {
        key: list(
            zip(*map(named, key[::2], g.edges()), *as_lists(d.edge_data[key]).values(), strict=True)
        )
        for key, g in d.graph.items()
    }


def test_a_column_of_relations_gives_a_typed_graph():
    table = {
        "user": [7, 9, 7],
        "does": ["rates", "buys", "rates"],
        "film": [7, 7, 2],
        "n": [1, 2, 3],
    }
    d = grt.from_table(table, "user", "film", bipartite=True, edge_type="does")
    assert triples_of(d) == {RATES: [(7, 7, 1), (7, 2, 3)], ("user", "buys", "film"): [(9, 7, 2)]}
    assert d.graph.num_nodes == {"user": 2, "film": 2}
    assert grt.from_table(table, "user", "film", edge_type="does").graph.num_nodes == {"node": 3}
    assert grt.from_table(table, "user", "film", edge_type=RATES).graph.num_edges == {RATES: 3}


def test_tables_share_the_ids_of_a_type():
    rates = pd.DataFrame({"u": ["bo", "al"], "f": [9, 7]}), "u", "f"
    d = grt.from_tables(
        {RATES: rates, FOLLOWS: (pl.DataFrame({"a": ["di", "al"], "b": ["cy", "bo"]}), "a", "b")}
    )
    assert as_lists(d.node_ids) == {"user": ["bo", "al", "di", "cy"], "film": [7, 9]}
    assert triples_of(d) == {RATES: [("bo", 9), ("al", 7)], FOLLOWS: [("di", "cy"), ("al", "bo")]}


def test_the_times_of_several_tables_get_one_unit():
    days = {"a": [0], "b": [0], "t": [datetime.date(1970, 1, 2)]}, "a", "b"
    seconds = {"a": [0], "b": [0], "t": np.array([5], "M8[s]")}, "a", "b"
    d = grt.from_tables({RATES: days, FOLLOWS: seconds})
    assert as_lists(d.edge_data) == {RATES: {"t": [86_400]}, FOLLOWS: {"t": [5]}}


LIKES, KNOWS = ("node", "likes", "node"), ("node", "knows", "node")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("a\tlikes\tb\nb\tknows\tc\nc\tlikes\ta\n", {"edge_type": 1}),
        ("a likes b\n\nb knows c\nc likes a", {"edge_type": 1}),
        ("a,b,likes\nb,c,knows\nc,a,likes\n", {"edge_type": 2}),
        ("likes,a,b\nknows,b,c\nlikes,c,a\n", {"edge_type": 0}),
        ("head,relation,tail\na,likes,b\nb,knows,c\nc,likes,a\n", {"edge_type": 1}),
        (
            'My graph\n\nTarget;Kind;Source\r\nb; likes ;a\r\nc;"knows";b\r\na;likes;c\r\n',
            {"edge_type": "kind"},
        ),
        (
            "x|p|y|note\nb|likes|a|-\nc|knows|b|-\na|likes|c|-\n",
            {"edge_type": "p", "columns": ("y", "x"), "bipartite": False},
        ),
    ],
)
def test_typed_triples_in_text(read, text, options):
    assert triples_of(read(text, **options)) == {
        LIKES: [("a", "b"), ("c", "a")],
        KNOWS: [("b", "c")],
    }


def test_typed_triples_with_numbers_weights_and_two_sets(read):
    assert triples_of(read("0 likes 4\n2 knows 1\n", edge_type=1, undirected=True)) == {
        LIKES: [(0, 4), (4, 0)],
        KNOWS: [(2, 1), (1, 2)],
    }
    assert triples_of(read("0 5 4\n2 3 1\n", edge_type=1)) == {
        ("node", "5", "node"): [(0, 4)],
        ("node", "3", "node"): [(2, 1)],
    }
    d = read(
        "user,does,film,rating\n7,rates,7,4.5\n", edge_type="does", bipartite=True, relabel=True
    )
    assert triples_of(d) == {RATES: [(7, 7, 4.5)]}
    assert triples_of(read("# nothing\n", edge_type=1)) == {}
    rows = [(i % 977, f"r{i % 5}", i % 13) for i in range(60_000)]
    d = read("".join(f"{a},{r},{b}\n" for a, r, b in rows), edge_type=1)
    assert triples_of(d)["node", "r3", "node"] == [(a, b) for a, r, b in rows if r == "r3"]


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("a,likes,b\nb,,c\n", {"edge_type": 1}, "line 2: the relation is empty"),
        ("a,likes,b\n", {"edge_type": 3}, "edge_type has the position 3"),
        ("a,likes,b\n", {"edge_type": -1}, "edge_type must not be negative"),
        ("a,likes,b\n", {"edge_type": "kind"}, "no header has the names in edge_type"),
        ("a,likes,b\n", {"edge_type": 1, "columns": (0, 1)}, "edge_type is field 1"),
        ("a,b\nb,c\n", {"edge_type": 1}, "edge_type is field 1"),
        ("0 1\n", {"edge_type": 1, "format": "adjlist"}, "needs an edge list"),
    ],
)
def test_bad_triples_are_named(read, text, options, words):
    with pytest.raises(ValueError, match=words):
        read(text, **options)


@pytest.fixture
def parquet(tmp_path):
    def read(table, name="edges.parquet", **options):
        pq.write_table(pa.table(table), tmp_path / name, row_group_size=2)
        return grt.read_graph(tmp_path / name, **options)

    return read


def test_parquet_has_the_rules_of_an_edge_list(parquet, read):
    columns = {"Cost": [1, 2, 3], "To": [5, 9, 0], "From": [9, 5, 5]}
    for options in (
        {},
        {"relabel": True},
        {"undirected": True},
        {"bipartite": True, "relabel": True},
    ):
        d, text = (
            parquet(columns, **options),
            read(pd.DataFrame(columns).to_csv(index=False), **options),
        )
        assert d.edge_data.pop("Cost").dtype == "int64"
        assert (rows_of(d), as_lists(d.graph)) == (rows_of(text), as_lists(text.graph))
    frame = pd.DataFrame({"src": ["b", "a"], "dst": ["a", "c"]}, index=[5, 9])
    assert rows_of(parquet(frame, "no-suffix")) == [("b", "a"), ("a", "c")]
    grouped = pd.DataFrame({"a": [10, 20], "b": [7, 8], "n": [1, 2]}).set_index(["a", "b"])
    assert rows_of(parquet(grouped)) == [(10, 7, 1, 1), (20, 8, 2, 2)]
    assert rows_of(read("PAR1 F2\nF2 PAR1\n")) == [("PAR1", "F2"), ("F2", "PAR1")]


def test_parquet_with_times_and_relations(parquet):
    columns = {
        "user": ["u", "v"],
        "film": [7, 7],
        "day": [datetime.date(1970, 1, 3)] * 2,
        "does": ["rates"] * 2,
    }
    d = parquet(columns, columns=("user", 1), edge_type="does", bipartite=True)
    assert triples_of(d) == {RATES: [("u", 7, 2), ("v", 7, 2)]}
    with pytest.raises(ValueError, match=r"not clear which .* pass columns"):
        parquet(columns)


def test_bad_parquet_is_named(parquet, read, tmp_path):
    for columns, options, words in [
        ({"src": [0, None], "dst": [1, 2]}, {}, "'src' has a null id in row 1"),
        ({"src": [-1], "dst": [1]}, {}, "'src' holds -1.*relabel=True"),
        ({"src": ["a"], "dst": ["b"]}, {"relabel": False}, "names"),
        ({"src": [0]}, {}, "two columns"),
        ({"src": [0], "dst": [1]}, {"delimiter": ","}, "options for text"),
        ({"src": [0], "dst": [1], "w": ["x"]}, {"columns": (0, 1, 2)}, "'w' are not numbers"),
    ]:
        with pytest.raises(ValueError, match=words):
            parquet(columns, **options)
    with pytest.raises(ValueError, match="no whole Parquet file"):
        read((tmp_path / "edges.parquet").read_bytes()[:-9], "cut.parquet")
