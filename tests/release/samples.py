"""The things that a release stores, so that a later one can be held to opening them."""

import numpy as np
import torch

import graphrt as grt
from graphrt.torch import NeighborLoader, nn

SRC, DST = [0, 2, 2, 1, 4, 3, 5], [1, 1, 2, 0, 3, 5, 0]
X = np.arange(12, dtype=np.float32).reshape(6, 2) / 4
NODE_DATA = {"x": X, "mask": np.arange(6) % 2 == 0, "label": np.arange(6, dtype=np.int8)}
EDGE_DATA = {"weight": np.arange(7) / 8, "half": np.arange(7, dtype=np.float16)}
NAMES = np.array(["oslo", "roma", "köln", "東京", "a b", "7"])


def graph_files():
    """The arguments of `save`, after the path."""
    g = grt.Graph(SRC, DST)
    return {
        "features": grt.GraphData(g, NODE_DATA, EDGE_DATA),
        "named": grt.GraphData(g, node_ids=NAMES),
        "numbered": grt.GraphData(g, node_ids=np.arange(6) * 10**12),
        "bipartite": grt.GraphData(grt.Graph(SRC, DST, (6, 9)), {"x": X, "y": np.ones(9)}),
        "empty": grt.GraphData(grt.Graph([], [])),
    }


def values():
    g = grt.Graph(SRC, DST)
    loader = NeighborLoader(g, [0, 1], [9], 2, features=X, prefetch=0)
    return {
        "array": grt.from_dlpack(X),
        "dtype": grt.DType("bfloat16"),
        "device": grt.Device("cpu"),
        "graph": grt.Graph(SRC, DST, (6, 9)),
        "batch": grt.batch([g, g]),
        "block": grt.sample_blocks(g, [0], [9], seed=0)[0],
        "data": grt.GraphData(g, NODE_DATA, EDGE_DATA, NAMES),
        "typed": grt.io.HeteroGraphData({("a", "to", "a"): g}, {"a": 6}),
        "minibatch": next(iter(loader)),
    }


def layers():
    return [
        nn.GCNConv(2, 3, cached=True),
        nn.GATConv(2, 3, heads=2),
        nn.GATv2Conv(2, 3, heads=2),
        nn.GINConv(torch.nn.Linear(2, 3)),
        nn.SAGEConv(-1, 3),
        nn.RGCNConv(2, 3, 2),
        nn.TransformerConv(2, 3),
    ]


def output_of(layer):
    types = [torch.arange(7) % 2] if isinstance(layer, nn.RGCNConv) else []
    return layer(torch.from_numpy(X), torch.tensor([SRC, DST]), *types).detach()
