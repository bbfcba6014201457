"""What an edge list is to call each node, so that it reads back as the same one."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from graphrt._array.ids import unique
from graphrt._array.ndarray import NDArray
from graphrt.io._data import GraphData, ids_at

_UNWRITABLE = re.compile("^$|[\n\r\0\ud800-\udfff]")
is_formula = re.compile("[=+\\-@\t]").match

# Without a declaration, the reader takes such a name for a number, or trims it.
_SPACE = "[\\s\x1a\u200b\ufeff]"
_MISREAD = re.compile(f"^[-+.,\\d][-+.,\\deE]*$|^{_SPACE}|{_SPACE}$|^source$")


class Labels(NamedTuple):
    """For each end: None for the graph's own ids, other integers, or names."""

    ends: Sequence[Any]
    annotation: str  # For the header.
    are_names: bool = False
    has_formulas: bool = False

    @classmethod
    def of(cls, d: GraphData, escape_formulas: bool) -> Labels:
        """ValueError if some node would not read back."""
        g = d.graph
        ends = (
            [d.node_ids if d.src_ids is None else d.src_ids, d.dst_ids]
            if g.bipartite
            else [d.node_ids] * 2
        )
        sets = ":bipartite" * g.bipartite
        for ids in ends[: 1 + g.bipartite]:
            _check(ids)
        if not any(isinstance(ids, np.ndarray) for ids in ends):
            known = [ids for ids in ends if ids is not None and ids.size]
            wide = any(not 0 <= int(ids.min()) <= int(ids.max()) < 2**31 - 1 for ids in known)
            return cls(ends, ":int64" * wide + sets)
        names = [
            ids
            if isinstance(ids, np.ndarray)
            else _as_names(range(count) if ids is None else ids.tolist())
            for ids, count in zip(ends, (g.num_src, g.num_dst), strict=True)
        ]
        every = np.concatenate(names[: 1 + g.bipartite])
        formulas = any(map(is_formula, every))
        if formulas and escape_formulas:
            return cls([_as_names(map(escaped, end)) for end in names], f":escaped{sets}", True)
        return cls(names, ":string" * any(map(_MISREAD.search, every)) + sets, True, formulas)

    def at(self, ends: Sequence[NDArray]) -> list[Any]:
        """Of some edges' sources and destinations."""
        columns = [
            ids if own is None else ids_at(own, ids)
            for own, ids in zip(self.ends, ends, strict=True)
        ]
        return columns if self.are_names else [ids.astype("int64") for ids in columns]


def _as_names(values: Any) -> np.ndarray[Any, Any]:
    return np.array(list(map(str, values)), object)


def escaped(name: str) -> str:
    return f"'{name}" if is_formula(name) or name.startswith("'") else name


def _check(ids: Any) -> None:
    advice = "write a .safetensors file, or a .mtx file without the ids"
    if isinstance(ids, np.ndarray):
        if (bad := next(filter(_UNWRITABLE.search, ids), None)) is not None:
            raise ValueError(
                f"the name {bad!r} is empty, or has a character that an edge list cannot hold: "
                f"{advice}"
            )
    elif ids is not None and ids.dtype == "uint64" and (ids.view("int64") < 0).any():
        raise ValueError(
            f"an id is beyond int64, which an edge list cannot hold as a number: {advice}"
        )
    if ids is not None and len(set(ids) if isinstance(ids, np.ndarray) else unique(ids)) < len(ids):
        raise ValueError(f"two nodes have the same id, and would merge in an edge list: {advice}")
