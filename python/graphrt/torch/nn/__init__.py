"""Layers with the arguments, the parameter names and the results of their twins in PyG.

`edge_index` may also be a Graph or a Block. Given one tensor and a graph with fewer destinations
than sources, a layer takes the leading rows for the destinations, as in a block.
"""

from graphrt.torch.nn import _to_hetero
from graphrt.torch.nn._gat import GATConv, GATv2Conv
from graphrt.torch.nn._gcn import GCNConv
from graphrt.torch.nn._gin import GINConv, GINEConv
from graphrt.torch.nn._hetero import HeteroConv
from graphrt.torch.nn._hgt import HGTConv
from graphrt.torch.nn._pool import global_add_pool, global_max_pool, global_mean_pool
from graphrt.torch.nn._rgcn import RGCNConv
from graphrt.torch.nn._sage import SAGEConv
from graphrt.torch.nn._transformer import TransformerConv

__all__ = [
    "GATConv",
    "GATv2Conv",
    "GCNConv",
    "GINConv",
    "GINEConv",
    "HGTConv",
    "HeteroConv",
    "RGCNConv",
    "SAGEConv",
    "TransformerConv",
    "global_add_pool",
    "global_max_pool",
    "global_mean_pool",
]

_to_hetero.teach_pyg()
