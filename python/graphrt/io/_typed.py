"""From a graph with a relation for each edge to one Graph for each relation."""

from __future__ import annotations

from graphrt._array.exchange import from_dlpack
from graphrt._array.types import Array
from graphrt._graph import Graph
from graphrt._graph.homogeneous import members
from graphrt._ops import gather
from graphrt.io._data import GraphData, HeteroGraphData

#: Each relation is a Graph, whose kernels keep an offset for every node. Far more than this are
#: most likely a column of something else.
MOST_RELATIONS = 100_000


def by_relation(
    who: str, d: GraphData, names: list[str], edge_type: Array, ends: tuple[str, str]
) -> HeteroGraphData:
    """The node types of a bipartite graph are named after its `ends`. Any other has "node"."""
    if len(names) > MOST_RELATIONS:
        raise ValueError(
            f"{who}: edge_type has {len(names)} distinct values, and the limit is {MOST_RELATIONS}"
        )
    g = d.graph
    src, dst = ("node", "node") if not g.bipartite else ends
    if g.bipartite and (src == dst or not (src and dst)):
        src, dst = "source", "target"
    ids = {src: d.src_ids, dst: d.dst_ids} if g.bipartite else {src: d.node_ids}
    graphs: dict[tuple[str, str, str], Graph] = {}
    edge_data = {}
    groups = members(from_dlpack(edge_type), len(names)) if names else []
    for name, own in zip(names, groups, strict=True):
        graphs[src, name, dst] = g.edge_subgraph(own)[0]
        edge_data[src, name, dst] = {key: gather(x, own) for key, x in d.edge_data.items()}
    counts = {src: g.num_src, dst: g.num_dst}
    named = {kind: own for kind, own in ids.items() if own is not None}
    return HeteroGraphData(graphs, counts, {kind: {} for kind in counts}, edge_data, named)
