"""A stand-in for DGL, on graphrt. graphrt's docs/stand-ins.md lists the differences."""

import functools
import sys
from typing import Any

import torch

import graphrt
from dgl import (
    _host,
    backend,
    base,
    convert,
    data,
    dataloading,
    frame,
    function,
    init,
    nn,
    ops,
    readout,
    sampling,
    transforms,
    traversal,
    udf,
    utils,
)
from dgl._core import graph as _graph
from dgl._core.graph import DGLGraph
from dgl._files import load_graphs, save_graphs
from dgl.backend import backend_name
from dgl.base import ALL, EID, ETYPE, NID, NTYPE, DGLError
from dgl.convert import (
    bipartite_from_scipy,
    create_block,
    from_networkx,
    from_scipy,
    graph,
    heterograph,
    rand_bipartite,
    rand_graph,
    to_heterogeneous,
    to_homogeneous,
    to_networkx,
)
from dgl.ops import gather_mm, segment_mm
from dgl.readout import *
from dgl.transforms import *
from dgl.transforms import _batch, _subgraphs
from dgl.transforms._batch import batch, slice_batch, unbatch
from dgl.transforms._geometry import knn_graph, radius_graph, segmented_knn_graph
from dgl.transforms._subgraphs import *
from dgl.traversal import *
from dgl.utils import apply_each

#: The release whose behaviour it follows, and the graphrt that it runs on.
__version__, __graphrt__ = "2.3.0", graphrt.__version__

DGLHeteroGraph, prop_nodes, prop_edges = DGLGraph, DGLGraph.prop_nodes, DGLGraph.prop_edges


def seed(val: int) -> None:
    """Seed PyTorch's generator, from which every draw here comes."""
    torch.manual_seed(val)


def _add_methods() -> None:
    names = [
        "add_self_loop",
        "line_graph",
        "remove_self_loop",
        "reorder_graph",
        "reverse",
        "to_networkx",
        "to_simple",
    ]
    found: dict[str, Any] = {
        name: globals()[name]
        for name in names + [n for n in _subgraphs.__all__ if n.endswith("subgraph")]
    }
    found["subgraph"] = found.pop("node_subgraph")
    for name in "global_uniform_negative_sampling", "sample_neighbors", "select_topk":
        found[name] = getattr(sampling, name)
    for name, method in found.items():
        setattr(DGLGraph, name, functools.partialmethod(method))


_add_methods()
random = sys.modules[__name__]
vars(ops)["segment"] = ops
# Programs import from these modules of DGL's too.
sys.modules.update(
    {
        "dgl.heterograph": _graph,
        "dgl.batch": _batch,
        "dgl.subgraph": _subgraphs,
        "dgl.random": random,
    }
)
_host.also_in("dgl.backend", "pytorch")
_host.also_in("dgl.data", "dgl_dataset")
_host.also_in("dgl.dataloading", "base dataloader neighbor_sampler")
_host.also_in("dgl.ops", "edge_softmax sddmm segment spmm")
_host.also_in("dgl.sampling", "negative neighbor randomwalks")
_host.also_in("dgl.transforms", "functional")
sys.modules.update(
    {"dgl._ffi": base, "dgl._ffi.base": base, "dgl.data.graph_serialize": data.utils}
)
sys.meta_path.append(base.Refuser)
_host.announce(__name__)
__getattr__ = base.missing(__name__)
