"""Orders in which to pass messages, as tuples of tensors."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from dgl._core.edges import Edges, first_seen
from dgl._core.graph import DGLGraph
from dgl.base import DGLError, missing


def _along(graph: DGLGraph, reverse: bool) -> Edges:
    if not graph.is_homogeneous:
        raise DGLError("a traversal needs a graph with no types")
    return graph._edges[0].reversed() if reverse else graph._edges[0]


def _breadth_first(graph: DGLGraph, source: Any, reverse: bool) -> Iterator[tuple[Tensor, Tensor]]:
    """Each level's nodes, and the edges that found them."""
    edges = _along(graph, reverse)
    nodes, ids = graph._ids("source", source, edges.num_src), graph._arange(0)
    seen = torch.zeros(edges.num_src, dtype=torch.bool, device=graph.device)
    while len(nodes):
        yield graph._given(nodes), graph._given(ids)
        seen[nodes] = True
        ids = edges.at(0, nodes)
        ids = ids[~seen[edges.ends[1][ids]]]
        nodes, (places,) = first_seen(edges.ends[1][ids])
        ids = ids[torch.searchsorted(places.cummax(0).values, graph._arange(len(nodes)))]


def bfs_nodes_generator(graph: DGLGraph, source: Any, reverse: bool = False) -> tuple[Tensor, ...]:
    """Give the nodes at each distance from `source`."""
    return tuple(nodes for nodes, _ in _breadth_first(graph, source, reverse))


def bfs_edges_generator(graph: DGLGraph, source: Any, reverse: bool = False) -> tuple[Tensor, ...]:
    """Give the edges that find the nodes at each distance."""
    return tuple(ids for _, ids in _breadth_first(graph, source, reverse))[1:]


def topological_nodes_generator(graph: DGLGraph, reverse: bool = False) -> tuple[Tensor, ...]:
    """Give the nodes by the longest path to each."""
    edges, levels = _along(graph, reverse), []
    waiting = edges.degrees(1).clone()
    nodes = (waiting == 0).nonzero().flatten()
    while len(nodes):
        levels.append(graph._given(nodes))
        reached = edges.ends[1][edges.at(0, nodes)]
        waiting.index_add_(0, reached, torch.ones_like(reached), alpha=-1)
        nodes = first_seen(reached[waiting[reached] == 0].flip(0))[0].flip(0)
    if waiting.any():
        raise DGLError("the graph has a cycle")
    return tuple(levels)


def dfs_labeled_edges_generator(
    graph: DGLGraph,
    source: Any,
    reverse: bool = False,
    has_reverse_edge: bool = False,
    has_nontree_edge: bool = False,
    return_labels: bool = True,
) -> Any:
    """Give step i of the search from each source, for each i.

    An edge's label is 0 on the way down, 1 on the way back, and 2 if its node has been seen.
    """
    edges = _along(graph, reverse)
    (offsets, order), targets = (x.tolist() for x in edges.grouped(0)), edges.ends[1].tolist()
    wanted, steps = (True, has_reverse_edge, has_nontree_edge), []
    for start in graph._ids("source", source, edges.num_src).tolist():
        seen, trace = {start}, []
        stack = [(-1, iter(order[offsets[start] : offsets[start + 1]]))]
        while stack:
            if (edge := next(stack[-1][1], None)) is None:
                trace.append((stack.pop()[0], 1))
            elif (node := targets[edge]) in seen:
                trace.append((edge, 2))
            else:
                seen.add(node)
                trace.append((edge, 0))
                stack.append((edge, iter(order[offsets[node] : offsets[node + 1]])))
        steps.append([step for step in trace[:-1] if wanted[step[1]]])
    rows = [
        torch.tensor([step for step in row if step], device=graph.device)
        for row in itertools.zip_longest(*steps)
    ]
    ids, labels = tuple(graph._given(row[:, 0]) for row in rows), tuple(row[:, 1] for row in rows)
    return (ids, labels) if return_labels else ids


def dfs_edges_generator(graph: DGLGraph, source: Any, reverse: bool = False) -> Any:
    """The same with only the edges on the way down."""
    return dfs_labeled_edges_generator(graph, source, reverse, return_labels=False)


def prop_nodes_topo(
    graph: DGLGraph,
    message_func: Any,
    reduce_func: Any,
    reverse: bool = False,
    apply_node_func: Any = None,
) -> None:
    """Update the nodes in topological order."""
    graph.prop_nodes(
        topological_nodes_generator(graph, reverse), message_func, reduce_func, apply_node_func
    )


__all__ = [
    "bfs_edges_generator",
    "bfs_nodes_generator",
    "dfs_edges_generator",
    "dfs_labeled_edges_generator",
    "prop_nodes_topo",
    "topological_nodes_generator",
]
__getattr__ = missing(__name__)
