"""A Parquet file as an edge list."""

from __future__ import annotations

import csv
import io
from collections.abc import Sequence
from typing import IO, Any

from graphrt._array.types import Array
from graphrt._graph import Graph
from graphrt.io._columns import Table, pa, pc
from graphrt.io._data import GraphData
from graphrt.io._numbering import relations_in
from graphrt.io._table import graph_of
from graphrt.io._text import Text
from graphrt.io._typed import by_relation

_MOST_NODES = 2**31 - 1


def read(
    path: str,
    file: IO[bytes],
    relabel: bool | None,
    columns: Sequence[int | str],
    bipartite: bool | None,
    edge_type: int | str | None,
    finish: Any,
) -> Any:
    """`finish` is given the GraphData before it is split by relation, and each edge's type."""
    import pyarrow.parquet as pq

    who = f"read_graph: {path}"
    try:
        arrow = pq.ParquetFile(file).read()
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise ValueError(f"{who} is no whole Parquet file: {error}") from None
    # pandas stores its index last, and writes it first in a CSV file. One with no name is no data.
    names = arrow.column_names
    index = [n for n in (arrow.schema.pandas_metadata or {}).get("index_columns", ()) if n in names]
    order = sorted(range(len(names)), key=lambda i: names[i] not in index)
    arrow = arrow.select([i for i in order if not names[i].startswith("__index_level_")])
    table = Table(who, arrow)
    src, dst, weight, relation = _roles(path, arrow.column_names, columns, bipartite, edge_type)
    ends = [table.ids(name) for name in (src, dst)]
    are_numbers = all(end.type == pa.int64() for end in ends)
    if relabel is False and not are_numbers:
        raise ValueError(f"{who}: the ids are names, so relabel cannot be False")
    if relabel or not are_numbers:
        d = graph_of(table, src, dst, bool(bipartite), None)
    else:
        kept: list[Array] = [
            _kept(who, name, end) for name, end in zip((src, dst), ends, strict=True)
        ]
        d = GraphData(Graph(kept[0], kept[1], bipartite=bipartite), {}, table.features((src, dst)))
    d.edge_data.pop(relation, None)
    if weight in d.edge_data and d.edge_data[weight].ndim == 1:
        d.edge_data["weight"] = d.edge_data[weight].astype("float64")
    elif weight is not None and columns:
        raise ValueError(f"{who}: the weights in {weight!r} are not numbers")
    if relation is None:
        return finish(d, None)[0]
    relations, types = relations_in(table, relation)
    d, types = finish(d, types)
    return by_relation(who, d, relations, types, (src, dst))


def _roles(
    path: str,
    names: list[str],
    columns: Sequence[int | str],
    bipartite: bool | None,
    edge_type: Any,
) -> list[Any]:
    """The columns of the source, the target, the weight and the relation; the last two may be None.

    The reader of text chooses, from this header above one row in which each field is its position.
    """
    if len(names) < 2:
        raise ValueError(f"read_graph: {path} must have two columns or more, and has {names}")
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows([names, range(len(names))])
    options = False, False, True, list(columns), ",", ".", "", bipartite
    d, relations, _, _ = Text(path, io.BytesIO(text.getvalue().encode()), None).read_all(
        "edgelist", options, edge_type
    )
    found = [*d.graph.edges(), d.edge_data.get("weight"), relations or None]
    return [None if field is None else names[int(field[0])] for field in found]


def _kept(who: str, name: str, ids: Any) -> Array:
    least, greatest = pc.min_max(ids).as_py().values() if len(ids) else (0, 0)
    if least < 0 or greatest >= _MOST_NODES:
        raise ValueError(
            f"{who}: the column {name!r} holds {least if least < 0 else greatest}, which is "
            f"outside the node ids, 0 to {_MOST_NODES - 1}: pass relabel=True to number them afresh"
        )
    return ids.to_numpy()
