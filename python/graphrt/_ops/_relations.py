"""spmm on a HeteroGraph: one on each relation, and then a reduction across them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphrt import _ffi
from graphrt._array.dense import arange
from graphrt._array.ids import concat, nonzero, unique
from graphrt._array.types import Array
from graphrt._graph import Graph
from graphrt._graph.hetero import HeteroGraph, Relation, naming

_ACROSS = "sum", "mean", "max", "min", "stack"
_SPARSE = 2  # Destinations for each edge, from which numbering them afresh pays.


def over_relations(
    spmm: Callable[..., Array],
    join: Callable[[list[Array], int], Array],
    hg: HeteroGraph,
    x: Any,
    w: Any,
    across: str,
    **options: Any,
) -> dict[str, Array]:
    """`spmm` and `join`, which concatenates, are the caller's framework's."""
    if across not in _ACROSS:
        raise ValueError(f"spmm: across must be one of {', '.join(_ACROSS)}, got {across!r}")
    if options.pop("return_arg") or options.pop("out", None) is not None:
        raise ValueError("spmm: a HeteroGraph takes neither out nor return_arg; one relation does")
    if x is None and w is None:
        raise ValueError("spmm: x or w must be given, got neither")
    of_nodes, of_edges = hg._by_type("spmm", "x", x), hg._by_relation("spmm", "w", w)
    into: dict[str, list[Relation]] = {}
    for key in hg:
        if key[0] in of_nodes if x is not None else key in of_edges:
            into.setdefault(key[2], []).append(key)
        elif key in of_edges:
            raise ValueError(f"spmm: w has the relation {key}, but x lacks {key[0]!r}")

    def combined(keys: list[Relation]) -> Array:
        graphs, combiner = [hg._graphs[key] for key in keys], None
        if across not in ("sum", "stack") and len(keys) > 1:
            graphs, combiner = _merge_of(hg, keys)
        rows: list[Array] = []
        for key, g in zip(keys, graphs, strict=True):
            with naming(f"the relation {key}"):
                out = spmm(g, of_nodes.get(key[0]), of_edges.get(key), **options)
            if rows:
                _check_alike(keys[0], rows[0], key, out)
            rows.append(rows.pop() + out if rows and across == "sum" else out)
        if across == "stack":
            return join([out.reshape(out.shape[0], 1, *out.shape[1:]) for out in rows], 1)
        return rows[0] if combiner is None else spmm(combiner, join(rows, 0), reduce=across)

    return {kind: combined(keys) for kind, keys in into.items()}


def _check_alike(first: Relation, one: Array, key: Relation, other: Array) -> None:
    if other.dtype != one.dtype or tuple(other.shape[1:]) != tuple(one.shape[1:]):
        raise (ValueError if other.dtype == one.dtype else TypeError)(
            f"spmm: the relations into {key[2]!r} must give alike results, but {first} gives "
            f"{one.dtype} rows of shape {tuple(one.shape[1:])}, and {key} {other.dtype} rows of "
            f"shape {tuple(other.shape[1:])}"
        )


def _merge(graphs: list[Graph]) -> tuple[list[Graph], Graph]:
    """Graphs that stand for some relations, and one from their results' rows to the nodes.

    A relation with few edges keeps only the rows that it reaches, so memory follows the edges.
    """
    parts, rows, nodes, start = [], [], [], 0
    for g in graphs:
        if _SPARSE * g.num_edges < g.num_dst:
            src, dst = g.edges()
            reached, dst = unique(dst, return_inverse=True)
            parts.append(Graph(src, dst, (g.num_src, len(reached))))
            rows.append(arange(start, start + len(reached), device=g.device))
        else:
            parts.append(g)
            rows.append((reached := nonzero(g.in_degrees())) + start)
        nodes.append(reached)
        start += parts[-1].num_dst
    return parts, Graph(concat(rows), concat(nodes), (start, graphs[0].num_dst))


def _merge_of(hg: HeteroGraph, keys: list[Relation]) -> tuple[list[Graph], Graph]:
    if len(keys) == sum(key[2] == keys[0][2] for key in hg._graphs):
        whole: tuple[list[Graph], Graph] = hg._merges[keys[0][2]]  # type: ignore[attr-defined]
        return whole
    return hg._kept(("merge", *keys), lambda: _merge([hg[key] for key in keys]))


def _all_merges(hg: HeteroGraph) -> dict[str, tuple[list[Graph], Graph]]:
    def make() -> dict[str, tuple[list[Graph], Graph]]:
        into: dict[str, list[Graph]] = {}
        for key, g in hg.items():
            into.setdefault(key[2], []).append(g)
        return {kind: _merge(graphs) for kind, graphs in into.items() if len(graphs) > 1}

    return hg._kept("merges", make)


# An attribute, which torch.compile reads before a call, where it could not trace their making.
HeteroGraph._merges = property(_all_merges)  # type: ignore[attr-defined]
_ffi.untraced(HeteroGraph)
