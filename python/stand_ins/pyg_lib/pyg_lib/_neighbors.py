"""pyg-lib's neighbour samplers, as its operators take them: a relation's key is one string."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack as to_tensor

import graphrt as grt

from ._host import new_seed

Relation: TypeAlias = tuple[str, str, str]
Tensors: TypeAlias = dict[str, Tensor]

_ANY_NODES = 2**31 - 1


def _options(
    replace: bool, directed: bool, disjoint: bool, strategy: str, has_times: bool
) -> dict[str, Any]:
    if not directed:
        raise ValueError("directed=False is not supported, as in pyg-lib")
    if has_times and not disjoint:
        raise ValueError("sampling with times needs disjoint=True")
    if strategy not in ("uniform", "last"):
        raise ValueError(f"temporal_strategy must be 'uniform' or 'last', got {strategy!r}")
    chosen = strategy if has_times else "uniform"
    return {"seed": new_seed(), "replace": replace, "disjoint": disjoint, "strategy": chosen}


def _distinct(seeds: Tensor, disjoint: bool) -> tuple[Tensor, Tensor | None]:
    """The seeds to sample from; and if some repeat, the place of each among those."""
    if disjoint or len(grt.unique(seeds)) == len(seeds):
        return seeds, None
    own, places = grt.unique(seeds, return_inverse=True)
    return own, places


def _renumbered(ids: Tensor, places: Tensor | None) -> Tensor:
    """Among nodes that begin with all the seeds. Only a seed's first place is a source."""
    if places is None:
        return ids
    count, order = int(places.max()) + 1, torch.arange(len(places), device=ids.device)
    firsts = order.new_zeros(count).scatter_reduce(0, places, order, "amin", include_self=False)
    return firsts[ids.clamp(max=count - 1)].where(ids < count, ids + len(places) - count)


def _edges(
    g: grt.Graph, ids: Tensor, counts: list[int], of_src: Tensor | None, of_dst: Tensor | None
) -> tuple[Tensor, Tensor, Tensor, list[int]]:
    """The sources, destinations, ids and counts by hop. Each repeat of a seed gets its edges."""
    src, dst = map(to_tensor, g.edges())
    if of_dst is None or not counts:
        return _renumbered(src, of_src), dst, ids, counts
    ends = torch.stack([of_dst, of_dst + 1])
    begins, stops = torch.searchsorted(dst[: counts[0]], ends)
    seeds = torch.repeat_interleave(stops - begins)
    copies = (
        torch.arange(len(seeds), device=ids.device) + (stops - (stops - begins).cumsum(0))[seeds]
    )
    taken = torch.cat([copies, torch.arange(counts[0], len(ids), device=ids.device)])
    dst = torch.cat([seeds, _renumbered(dst[counts[0] :], of_dst)])
    return _renumbered(src[taken], of_src), dst, ids[taken], [len(seeds), *counts[1:]]


def _nodes(
    found: Tensor, trees: Tensor | None, counts: list[int], seeds: Tensor | None
) -> tuple[Tensor, list[int]]:
    if trees is not None:
        return torch.stack([trees, found]).T, counts  # PyG transposes it back.
    if seeds is None or len(seeds) == counts[0]:
        return found, counts
    return torch.cat([seeds, found[counts[0] :]]), [len(seeds), *counts[1:]]


def _detached(weights: Tensor | None) -> Tensor | None:
    return None if weights is None else weights.detach()


def neighbor_sample(
    rowptr: Tensor,
    col: Tensor,
    seed: Tensor,
    num_neighbors: Sequence[int],
    node_time: Tensor | None = None,
    edge_time: Tensor | None = None,
    seed_time: Tensor | None = None,
    edge_weight: Tensor | None = None,
    csc: bool = False,
    replace: bool = False,
    directed: bool = True,
    disjoint: bool = False,
    temporal_strategy: str = "uniform",
    return_edge_id: bool = True,
) -> tuple[Tensor, Tensor, Tensor, Tensor | None, list[int], list[int]]:
    """Give the rows, the columns, the nodes, the edge ids, and the nodes and edges of each hop.

    With `disjoint`, each node is a pair: its seed's place, and its id.
    """
    has_times = node_time is not None or edge_time is not None
    seeds, places = _distinct(seed, disjoint)
    s = grt.sample_subgraph(
        grt.CsrView(rowptr, col),
        seeds,
        [max(count, -1) for count in num_neighbors],
        prob=_detached(edge_weight),
        node_time=node_time,
        edge_time=edge_time,
        seed_time=seed_time if has_times else None,
        **_options(replace, directed, disjoint, temporal_strategy, has_times),
    )
    src, dst, ids, edge_counts = _edges(s.graph, s.edge_ids, s.num_sampled_edges, places, places)
    nodes, node_counts = _nodes(s.nodes, s.node_seeds, s.num_sampled_nodes, seed)
    row, column, nodes, ids = (
        x.to(col.dtype) for x in (*((src, dst) if csc else (dst, src)), nodes, ids)
    )
    return row, column, nodes, ids if return_edge_id else None, node_counts, edge_counts


def _views(
    relations: dict[str, Relation],
    rowptr: Tensors,
    col: Tensors,
    seeds: Tensors,
    node_time: Tensors,
) -> dict[Relation, grt.CsrView]:
    """No argument counts a type that is only a source. A type of seeds may have no relation."""
    counts = {kind: len(times) for kind, times in node_time.items()}
    counts |= {key[2]: len(rowptr[name]) - 1 for name, key in relations.items()}
    views = {
        key: grt.CsrView(rowptr[name], col[name], counts.get(key[0], _ANY_NODES))
        for name, key in relations.items()
    }
    for kind in seeds.keys() - {kind for key in views for kind in key[::2]}:
        ids = seeds[kind]
        count = counts.get(kind, int(ids.max()) + 1 if len(ids) else 0)
        views[kind, "", kind] = grt.CsrView(ids.new_zeros(count + 1), ids[:0])
    return views


def hetero_neighbor_sample(
    node_types: Sequence[str],
    edge_types: Sequence[Relation],
    rowptr_dict: Tensors,
    col_dict: Tensors,
    seed_dict: Tensors,
    num_neighbors_dict: dict[str, list[int]],
    node_time_dict: Tensors | None = None,
    edge_time_dict: Tensors | None = None,
    seed_time_dict: Tensors | None = None,
    edge_weight_dict: Tensors | None = None,
    csc: bool = False,
    replace: bool = False,
    directed: bool = True,
    disjoint: bool = False,
    temporal_strategy: str = "uniform",
    return_edge_id: bool = True,
) -> tuple[Tensors, Tensors, Tensors, Tensors | None, dict[str, list[int]], dict[str, list[int]]]:
    """The same, with a dict for each result."""
    if not seed_dict:
        raise ValueError("seed_dict must have a node type")
    relations = {
        "__".join(key): (key[0], key[1], key[2]) if csc else (key[2], key[1], key[0])
        for key in edge_types
    }
    views = _views(relations, rowptr_dict, col_dict, seed_dict, node_time_dict or {})
    kinds = {kind for key in views for kind in key[::2]}
    hops = max((len(num_neighbors_dict[name]) for name in relations), default=0)
    fanouts = {key: [0] * hops for key in views}
    for name, key in relations.items():
        fanouts[key][: len(num_neighbors_dict[name])] = [
            max(n, -1) for n in num_neighbors_dict[name]
        ]
    distinct = {kind: _distinct(ids, disjoint) for kind, ids in seed_dict.items()}
    has_times = bool(node_time_dict or edge_time_dict)
    s = grt.sample_subgraph(
        views,
        {kind: ids for kind, (ids, _) in distinct.items()},
        fanouts,
        prob={relations[name]: _detached(w) for name, w in (edge_weight_dict or {}).items()},
        node_time={kind: t for kind, t in (node_time_dict or {}).items() if kind in kinds},
        edge_time={relations[name]: t for name, t in (edge_time_dict or {}).items()},
        seed_time=seed_time_dict if has_times else None,
        **_options(replace, directed, disjoint, temporal_strategy, has_times),
    )
    like = next(iter(seed_dict.values()))
    nodes = {kind: like.new_zeros((0, 2) if disjoint else 0) for kind in node_types}
    node_counts = {kind: [0] * (hops + 1) for kind in node_types}
    for kind, found in s.nodes.items():
        trees = s.node_seeds[kind] if disjoint else None
        own, node_counts[kind] = _nodes(
            found, trees, s.num_sampled_nodes[kind], seed_dict.get(kind)
        )
        nodes[kind] = own.to(like.dtype)
    rows, columns, edge_ids, edge_counts = {}, {}, {}, {}
    for name, key in relations.items():
        places = (distinct[kind][1] if kind in distinct else None for kind in key[::2])
        src, dst, ids, edge_counts[name] = _edges(
            s.graph[key], s.edge_ids[key], s.num_sampled_edges[key], *places
        )
        rows[name], columns[name], edge_ids[name] = (
            x.to(like.dtype) for x in (*((src, dst) if csc else (dst, src)), ids)
        )
    return rows, columns, nodes, edge_ids if return_edge_id else None, node_counts, edge_counts
