"""Numbers a table's ids: integers in rising order, and names as they first appear."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from graphrt._array.exchange import from_dlpack
from graphrt._array.settings import get_num_threads
from graphrt._ops import gather
from graphrt.io._columns import Table, pa, pc


class End(NamedTuple):
    """A column of ids, and the node type that they are of."""

    kind: str
    table: Table
    name: Any


class _Encoded(NamedTuple):
    values: Any  # Distinct, in order of first appearance.
    codes: np.ndarray[Any, Any]
    first_rows: Any


def _encoded(column: Any, with_rows: bool) -> _Encoded:
    chunks = pc.dictionary_encode(column).chunks if len(column) else []
    if not chunks:
        return _Encoded(pa.array([], column.type), np.zeros(0, np.int32), np.zeros(0, np.int64))
    values, parts = chunks[-1].dictionary, [chunk.indices.to_numpy() for chunk in chunks]
    codes = parts[0] if len(parts) == 1 else np.concatenate(parts)
    if not with_rows:
        return _Encoded(values, codes, None)
    greatest = np.maximum.accumulate(codes)  # It rises at each first appearance.
    return _Encoded(values, codes, np.flatnonzero(np.r_[True, greatest[1:] != greatest[:-1]]))


def numbered(ends: Sequence[End]) -> tuple[list[Any], dict[str, Any]]:
    """The nodes in each column, and by type what the tables call each node.

    The columns come in pairs, of sources and destinations, and each pair is read row by row.
    """
    columns = [end.table.ids(end.name) for end in ends]
    by_type: dict[str, list[int]] = {}
    for i, end in enumerate(ends):
        by_type.setdefault(end.kind, []).append(i)
    with_rows = [
        len(by_type[end.kind]) > 1 and column.type != pa.int64()
        for end, column in zip(ends, columns, strict=True)
    ]
    with ThreadPoolExecutor(max(min(get_num_threads(), len(ends)), 1)) as pool:
        encoded = list(pool.map(_encoded, columns, with_rows))
    starts = np.cumsum([0, *(2 * end.table.rows for end in ends[::2])])
    nodes: list[Any] = [part.codes for part in encoded]
    ids = {}
    for kind, own in by_type.items():
        filled = [i for i in own if len(columns[i])] or own[:1]
        if len({columns[i].type == pa.int64() for i in filled}) > 1:
            found = ", ".join(f"{ends[i].name!r} is {columns[i].type}" for i in filled)
            raise TypeError(
                f"{ends[0].table.who}: the ids of one set of nodes must all be strings or all "
                f"integers, but {found}; for two sets, pass bipartite=True"
            )
        are_names = columns[filled[0]].type != pa.int64()
        if are_names and len(filled) == 1:
            ids[kind] = encoded[filled[0]].values.to_numpy(zero_copy_only=False)
            continue
        common = pa.large_string() if are_names else pa.int64()
        merged = _encoded(pa.chunked_array([encoded[i].values.cast(common) for i in filled]), False)
        codes = np.split(merged.codes, np.cumsum([len(encoded[i].values) for i in filled]))
        keys = np.full(len(merged.values), starts[-1]) if are_names else merged.values.to_numpy()
        for i, part in zip(filled if are_names else [], codes, strict=False):
            keys[part] = np.minimum(keys[part], starts[i // 2] + 2 * encoded[i].first_rows + i % 2)
        order = np.argsort(keys)
        ranks = np.empty(len(order), np.int32)
        ranks[order] = np.arange(len(order))
        for i, part in zip(filled, codes, strict=False):
            nodes[i] = gather(ranks[part], nodes[i])
        values = merged.values.take(order).to_numpy(zero_copy_only=False)
        ids[kind] = values if are_names else from_dlpack(values, copy=True)
    return nodes, ids


def relations_in(table: Table, name: Any) -> tuple[list[str], Any]:
    """The names in a column of relations as they first appear, and each row's among those."""
    values, codes, _ = _encoded(table.ids(name), False)
    return [str(value) for value in values.to_pylist()], codes
