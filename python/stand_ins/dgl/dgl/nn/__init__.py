"""DGL's layers, with its arguments and parameter names, so that its checkpoints load."""

import sys

from dgl.base import missing
from dgl.ops import edge_softmax

from ._attention import GATConv, GATv2Conv
from ._common import Identity
from ._pooling import (
    AvgPooling,
    GlobalAttentionPooling,
    MaxPooling,
    Set2Set,
    SortPooling,
    SumPooling,
    WeightAndSum,
)
from ._spatial import (
    AtomicConv,
    CFConv,
    EdgeConv,
    GINConv,
    GINEConv,
    NNConv,
    SAGEConv,
    ShiftedSoftplus,
)
from ._spectral import APPNPConv, ChebConv, EdgeWeightNorm, GraphConv, SGConv, TAGConv
from ._typed import GatedGraphConv, HeteroGraphConv, HGTConv, RelGraphConv, TypedLinear

__all__ = [
    "APPNPConv",
    "AtomicConv",
    "AvgPooling",
    "CFConv",
    "ChebConv",
    "EdgeConv",
    "EdgeWeightNorm",
    "GATConv",
    "GATv2Conv",
    "GINConv",
    "GINEConv",
    "GatedGraphConv",
    "GlobalAttentionPooling",
    "GraphConv",
    "HGTConv",
    "HeteroGraphConv",
    "Identity",
    "MaxPooling",
    "NNConv",
    "RelGraphConv",
    "SAGEConv",
    "SGConv",
    "Set2Set",
    "ShiftedSoftplus",
    "SortPooling",
    "SumPooling",
    "TAGConv",
    "TypedLinear",
    "WeightAndSum",
    "edge_softmax",
]

# DGL has these names in many modules. Here, each of those is this one.
functional = pytorch = conv = glob = hetero = linear = softmax = utils = sys.modules[__name__]
_LAYERS = "appnpconv atomicconv cfconv chebconv edgeconv gatconv gatedgraphconv gatv2conv ginconv "
_LAYERS += "gineconv graphconv hgtconv nnconv relgraphconv sageconv sgconv tagconv"
_MODULES = [
    "conv",
    "glob",
    "hetero",
    "linear",
    "softmax",
    "utils",
    *(f"conv.{name}" for name in _LAYERS.split()),
]
for _name in "functional", "pytorch", *_MODULES, *(f"pytorch.{name}" for name in _MODULES):
    sys.modules[f"{__name__}.{_name}"] = pytorch
globals().update(dict.fromkeys(_LAYERS.split(), pytorch))

__getattr__ = missing(__name__)
