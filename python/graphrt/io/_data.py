"""What a file holds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from graphrt._array.exchange import from_dlpack
from graphrt._array.ndarray import NDArray
from graphrt._array.types import Array
from graphrt._graph import Graph
from graphrt._graph.hetero import HeteroGraph, Relation
from graphrt._ops import gather

Arrays: TypeAlias = dict[str, Array]


@dataclass(frozen=True, eq=False)
class GraphData:
    """A graph with its features. Arrays that come from a file are NDArrays.

    Attributes
    ----------
    node_data, edge_data
        Arrays with a row for each node, or edge. In a bipartite graph, each of `node_data` has one
        for each source, or else for each destination.
    node_ids
        What the file calls each node, if they were numbered afresh: int64, or a NumPy array of str.
    src_ids, dst_ids
        The same for the two sets of a bipartite graph.
    graph_data
        Arrays or numbers that belong to the whole graph, such as a molecule's energy.
    """

    graph: Graph
    node_data: Arrays = field(default_factory=dict)
    edge_data: Arrays = field(default_factory=dict)
    node_ids: Any = None
    src_ids: Any = None
    dst_ids: Any = None
    graph_data: Arrays = field(default_factory=dict)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"graph_data": {}} | state)  # An older pickle lacks it.


@dataclass(frozen=True, eq=False)
class HeteroGraphData:
    """A graph whose nodes and edges have types. Each type numbers its own from 0.

    Attributes
    ----------
    graphs, edge_data
        By relation: ``(source type, name, destination type)``.
    num_nodes, node_data, node_ids
        By node type. Only a type that was numbered afresh has `node_ids`.
    """

    graphs: dict[Relation, Graph]
    num_nodes: dict[str, int]
    node_data: dict[str, Arrays] = field(default_factory=dict)
    edge_data: dict[Relation, Arrays] = field(default_factory=dict)
    node_ids: dict[str, Any] = field(default_factory=dict)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"node_ids": {}} | state)  # An older pickle lacks it.

    @cached_property
    def graph(self) -> HeteroGraph:
        """All the relations, as one graph."""
        return HeteroGraph(self.graphs, self.num_nodes)


def named_arrays(
    who: str, what: str, given: Mapping[str, Array] | None, *rows: int
) -> dict[str, NDArray]:
    """Share each array. It must have one of some numbers of `rows`, if any are given."""
    if not isinstance(given, Mapping | None):
        raise TypeError(f"{who}: {what} must be a dict of arrays, got {type(given).__name__}")
    arrays = {}
    for name, value in (given or {}).items():
        if not isinstance(name, str):
            raise TypeError(f"{who}: the keys of {what} must be str, got {name!r}")
        try:
            name.encode()
            array = from_dlpack(value)
        except (TypeError, BufferError) as error:
            raise type(error)(f"{who}: {what}[{name!r}] must be a plain array: {error}") from None
        except UnicodeError:
            raise ValueError(f"{who}: the key {name!r} of {what} is not valid Unicode") from None
        if array.is_opaque:
            raise TypeError(f"{who}: {what}[{name!r}] is opaque, and has no elements")
        if rows and (not array.shape or array.shape[0] not in rows):
            counts = " or ".join(map(str, dict.fromkeys(rows)))
            raise ValueError(
                f"{who}: {what}[{name!r}] must have {counts} rows, got shape {array.shape}"
            )
        arrays[name] = array
    return arrays


def checked(who: str, d: GraphData) -> GraphData:
    """The same, with NDArrays that fit the graph."""
    g = d.graph
    if not isinstance(g, Graph):
        raise TypeError(f"{who}: graph must be a Graph, got {type(g).__name__}")
    node_data = named_arrays(who, "node_data", d.node_data, g.num_src, g.num_dst)
    edge_data = named_arrays(who, "edge_data", d.edge_data, g.num_edges)
    graph_data = named_arrays(who, "graph_data", as_arrays(d.graph_data))
    return replace(d, node_data=node_data, edge_data=edge_data, graph_data=graph_data)


def as_arrays(data: Any) -> Any:
    """Let a dict's numbers and lists stand for arrays."""
    if not isinstance(data, Mapping):
        return data
    plain = int, float, list, tuple, np.generic
    return {name: np.asarray(x) if isinstance(x, plain) else x for name, x in data.items()}


def ids_at(node_ids: Any, nodes: Array) -> Any:
    """Some of a GraphData's `node_ids`, which may be None."""
    if isinstance(node_ids, np.ndarray):
        return node_ids[np.asarray(nodes)]
    return None if node_ids is None else gather(node_ids, nodes)
