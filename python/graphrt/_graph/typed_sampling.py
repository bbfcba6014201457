"""Hands a sample with types, times or trees to the native sampler, which takes lists."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from graphrt import _ffi
from graphrt._array.arguments import as_seed, as_size, ids_for, numbers_for
from graphrt._array.exchange import from_dlpack
from graphrt._array.ids import repeat
from graphrt._graph import Graph
from graphrt._graph.hetero import HeteroGraph, Relation
from graphrt._graph.times import as_numbers, as_times
from graphrt._graph.tuples import each
from graphrt._graph.view import CsrView, typed_views

_sample = _ffi.native("graph.sample_typed")

_UNTYPED = "", "", ""


class Sample(NamedTuple):
    """A block or a subgraph. For a HeteroGraph, all but the first are dicts."""

    graph: Any
    edge_ids: Any
    nodes: Any
    seeds: Any
    num_nodes: Any
    num_edges: Any


def sample(
    who: str, g: Any, seeds: Any, fanouts: Any, seed: int, as_blocks: bool, **options: Any
) -> list[Sample]:
    """Give the blocks, or one subgraph. The options are those of `sample_blocks`."""
    if isinstance(g, Mapping):
        g = typed_views(who, g)
    if not isinstance(g, Graph | HeteroGraph | CsrView):
        raise TypeError(f"{who}: g must be a Graph or a HeteroGraph, got {type(g).__name__}")
    if (strategy := options["strategy"]) not in ("uniform", "last"):
        raise ValueError(f"{who}: strategy must be 'uniform' or 'last', got {strategy!r}")
    given = (
        _typed(who, g, seeds, options)
        if isinstance(g, HeteroGraph)
        else _untyped(who, g, seeds, options)
    )
    hg, seeds, typed = given["graph"], given["seeds"], isinstance(g, HeteroGraph)
    of_graph, seed_time, dates = as_numbers(
        who,
        each(
            lambda times: as_times(times, g.device),
            {n: given[n] for n in ("edge_time", "node_time")},
        ),
        each(lambda times: as_times(times, g.device), given["seed_time"]),
    )
    number = {kind: i for i, kind in enumerate(hg._num_src)}
    seeds = {kind: ids_for(g, who, "seeds", ids) for kind, ids in seeds.items()}
    made = _sample(
        (
            [
                [number[kind], ids, _for_each(seed_time.get(kind), ids)]
                for kind, ids in seeds.items()
            ],
            list(hg._whole(who).items()),
            [[number[key[0]], key[1], number[key[2]], _edges(graph)] for key, graph in hg.items()],
            [
                [
                    counts[::-1] if as_blocks else counts,
                    numbers_for(g, who, "prob", given["prob"].get(key)),
                    ids_for(g, who, "exclude", given["exclude"].get(key)),
                    of_graph["edge_time"].get(key),
                ]
                for key, counts in _fanouts(who, hg, fanouts, typed).items()
            ],
            [of_graph["node_time"].get(kind) for kind in number],
            as_seed(who, seed),
            options["replace"],
            strategy == "last",
            options["disjoint"],
            dates,
            as_blocks,
        )
    )
    if not typed:
        return [Sample(*(part[0] for part in one)) for one in (made if as_blocks else [made])]
    return [_named(hg, Sample(*one), as_blocks) for one in (made if as_blocks else [made])]


def _edges(g: Any) -> Any:
    return [g.indptr, g.indices] if isinstance(g, CsrView) else g


def _untyped(who: str, g: Any, seeds: Any, options: dict[str, Any]) -> dict[str, Any]:
    """As a graph with one type, which has no name."""
    counts = {"": g.num_src}
    given: dict[str, Any] = {"graph": HeteroGraph._of({_UNTYPED: g}, counts, counts)}
    for name in "seeds", "seed_time", "node_time", "prob", "exclude", "edge_time":
        value = seeds if name == "seeds" else options[name]
        if isinstance(value, Mapping):
            raise TypeError(f"{who}: {name} may be a dict only with a HeteroGraph")
        given[name] = {"" if name.startswith(("seed", "node")) else _UNTYPED: value}
    return given


def _typed(who: str, hg: HeteroGraph, seeds: Any, options: dict[str, Any]) -> dict[str, Any]:
    seeds, times = hg._by_type(who, "seeds", seeds), options["seed_time"]
    if times is not None and not isinstance(times, Mapping):
        times = as_times(times, hg.device)
        is_one = getattr(times, "ndim", 1) == 0
        times = dict.fromkeys(seeds, times) if is_one or len(seeds) == 1 else times
    times = hg._by_type(who, "seed_time", times)
    if unused := times.keys() - seeds.keys():
        raise ValueError(f"{who}: seed_time has the type {min(unused)!r}, and seeds does not")
    edge_time = hg._by_relation(who, "edge_time", options["edge_time"])
    for key in list(edge_time) if len(edge_time) < len(hg._graphs) else ():
        for other, has_same_ids in (
            hg._reverses(key) if isinstance(hg[key], Graph) else {}
        ).items():
            if not has_same_ids and other not in edge_time:
                raise ValueError(
                    f"{who}: edge_time must have {other}, which reverses {key} under other edge ids"
                )
            edge_time.setdefault(other, edge_time[key])
    return {
        "graph": hg,
        "seeds": seeds,
        "seed_time": times,
        "node_time": hg._by_type(who, "node_time", options["node_time"]),
        "edge_time": edge_time,
        **{name: hg._by_relation(who, name, options[name]) for name in ("prob", "exclude")},
    }


def _for_each(times: Any, ids: Any) -> Any:
    """One time stands for that of every seed."""
    if getattr(times, "ndim", 1) > 0 or not hasattr(ids, "__len__"):
        return times
    return repeat(from_dlpack(times).reshape(1), len(ids))


def _fanouts(who: str, hg: HeteroGraph, given: Any, typed: bool) -> dict[Relation, list[Any]]:
    def of_each(fanout: Any) -> dict[Relation, Any]:
        if not (typed and isinstance(fanout, Mapping)):
            return dict.fromkeys(hg, fanout)
        found = hg._by_relation(who, "fanouts", fanout)
        if missing := [key for key in hg if key not in found]:
            raise ValueError(f"{who}: fanouts lacks the relation {missing[0]}; 0 draws none of it")
        return found

    def layers(counts: Any) -> list[Any]:
        counts = counts.tolist() if hasattr(counts, "tolist") else counts
        if not isinstance(counts, list | tuple | range):
            raise TypeError(f"{who}: fanouts must have one entry for each layer, got {counts!r}")
        return list(counts)

    if typed and isinstance(given, Mapping):  # As PyG has it.
        by_relation = of_each(given)
        found = {key: layers(by_relation[key]) for key in hg}
    else:
        by_layer = [of_each(fanout) for fanout in layers(given)]
        found = {key: [layer[key] for layer in by_layer] for key in hg}
    for counts in found.values():
        if others := [n for n in counts if not hasattr(n, "__index__")]:
            raise TypeError(f"{who}: a fanout must be an int, got {others[0]!r}")
    return {key: list(map(as_size, counts)) for key, counts in found.items()}


def _named(hg: HeteroGraph, made: Sample, is_block: bool) -> Sample:
    graphs, edge_ids, num_edges = (
        dict(zip(hg, part, strict=True)) for part in (made.graph, made.edge_ids, made.num_edges)
    )
    nodes, seeds, num_nodes = (
        dict(zip(hg._num_src, part, strict=True))
        for part in (made.nodes, made.seeds, made.num_nodes)
    )
    num_src = {kind: sum(counts) for kind, counts in num_nodes.items()}
    num_dst = {kind: counts[0] for kind, counts in num_nodes.items()} if is_block else num_src
    graph = HeteroGraph._of(graphs, num_src, num_dst)
    return Sample(
        graph, edge_ids, nodes, None if made.seeds[0] is None else seeds, num_nodes, num_edges
    )
