"""Graphs from tables. pyarrow is imported on first use."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, overload

import numpy as np

from graphrt._graph import Graph
from graphrt._graph.hetero import HeteroGraph, Relation, _relation
from graphrt.io._data import GraphData, HeteroGraphData
from graphrt.io._typed import by_relation


@overload
def from_table(
    table: Any, src: Any = ..., dst: Any = ..., *, bipartite: bool = ..., edge_type: None = ...
) -> GraphData: ...
@overload
def from_table(
    table: Any, src: Any = ..., dst: Any = ..., *, bipartite: bool = ..., edge_type: str | Relation
) -> HeteroGraphData: ...
def from_table(
    table: Any,
    src: Any = "src",
    dst: Any = "dst",
    *,
    bipartite: bool = False,
    edge_type: str | Relation | None = None,
) -> GraphData | HeteroGraphData:
    """Make a graph with an edge for each row of a pandas, Polars or Arrow table, or of a dict.

    Integer ids are numbered in rising order, and names as they first appear; `node_ids` has the
    originals. Other columns of numbers or times become `edge_data`, a time as an int64 in its
    column's own unit.

    Parameters
    ----------
    src, dst
        The names of the two columns of ids, which are strings or any int64.
    bipartite
        Whether those are two sets of nodes. `src_ids` and `dst_ids` then have the originals.
    edge_type
        The name of a column of relations, which gives a HeteroGraphData. Its node types are named
        after the two columns if `bipartite`, and otherwise it has one, "node". Or a whole relation,
        ``(source type, name, destination type)``, which every row is of.

    Examples
    --------
    >>> table = {"user": ["bo", "al", "bo"], "film": [7, 7, 2], "stars": [4.0, 5.0, 1.0]}
    >>> d = grt.from_table(table, "user", "film", bipartite=True)
    >>> d.src_ids.tolist(), d.dst_ids.tolist(), d.graph.edge_index().tolist()
    (['bo', 'al'], [2, 7], [[0, 1, 0], [1, 1, 0]])
    >>> d.edge_data["stars"].tolist()
    [4.0, 5.0, 1.0]
    """
    from graphrt.io._columns import Table
    from graphrt.io._numbering import relations_in

    if not isinstance(bipartite, bool):
        raise TypeError(f"from_table: bipartite must be True or False, got {bipartite!r}")
    if isinstance(edge_type, tuple | list):
        return _joined("from_table", {_relation(tuple(edge_type)): (table, src, dst)})
    columns = Table("from_table", table)
    d = graph_of(columns, src, dst, bipartite, edge_type)
    if edge_type is None:
        return d
    return by_relation("from_table", d, *relations_in(columns, edge_type), (str(src), str(dst)))


def graph_of(table: Any, src: Any, dst: Any, bipartite: bool, edge_type: Any) -> GraphData:
    """All the rows as one graph. The column `edge_type` is no feature."""
    from graphrt.io._numbering import End, numbered

    if edge_type is not None and edge_type in (src, dst):
        raise ValueError(f"{table.who}: edge_type is {edge_type!r}, which also holds the nodes")
    ends, ids = numbered([End("src", table, src), End("dst" if bipartite else "src", table, dst)])
    edge_data = table.features((src, dst, edge_type))
    if bipartite:
        g = Graph(ends[0], ends[1], (len(ids["src"]), len(ids["dst"])), bipartite=True)
        return GraphData(g, {}, edge_data, src_ids=ids["src"], dst_ids=ids["dst"])
    return GraphData(Graph(ends[0], ends[1], len(ids["src"])), {}, edge_data, ids["src"])


def from_tables(tables: Mapping[Relation, tuple[Any, Any, Any]]) -> HeteroGraphData:
    """Make a typed graph from a table for each relation, given as ``(table, src, dst)``.

    Each node type has its own ids, which all its relations share. Dates and timestamps all get the
    finest unit among them. The rest is as in `from_table`.

    Examples
    --------
    >>> d = grt.from_tables(
    ...     {
    ...         ("user", "rates", "film"): ({"by": [7, 9], "of": [7, 7]}, "by", "of"),
    ...         ("user", "follows", "user"): ({"a": [9], "b": [3]}, "a", "b"),
    ...     }
    ... )
    >>> d.node_ids["user"].tolist(), d.graph["follows"].edge_index().tolist()
    ([3, 7, 9], [[2], [0]])
    """
    if not isinstance(tables, Mapping):
        raise TypeError(f"from_tables: tables must be a dict, got {type(tables).__name__}")
    return _joined("from_tables", tables)


def _joined(who: str, tables: Mapping[Relation, tuple[Any, Any, Any]]) -> HeteroGraphData:
    from graphrt.io._columns import Table
    from graphrt.io._numbering import End, numbered

    ends, parts = [], {}
    for key, given in tables.items():
        if not isinstance(given, tuple | list) or len(given) != 3:
            raise TypeError(f"{who}: {key} must have (table, source column, destination column)")
        table = Table(f"{who}: {key}", given[0])
        ends += [End(_relation(key)[0], table, given[1]), End(key[2], table, given[2])]
        parts[key] = table, given[1:]
    # As int64, times in two units would compare wrongly.
    units = (
        {unit for table, used in parts.values() for unit in table.instants(used)}
        if len(parts) > 1
        else ()
    )
    finest = np.result_type(*units) if units else None
    edge_data = {key: table.features(used, finest) for key, (table, used) in parts.items()}
    nodes, ids = numbered(ends)
    counts = {kind: len(own) for kind, own in ids.items()}
    hg = HeteroGraph({key: nodes[2 * i : 2 * i + 2] for i, key in enumerate(tables)}, counts)
    return HeteroGraphData(dict(hg), counts, {kind: {} for kind in counts}, edge_data, ids)
