"""Graph kernels for any framework's arrays, shared through DLPack without a copy."""

import importlib
import sys
from typing import TYPE_CHECKING

from graphrt import _checkpoints, _ops, _pickles, cuda
from graphrt._array.dense import amax, arange, cast, empty, empty_like, full, opaque, pad, zeros
from graphrt._array.exchange import from_dlpack
from graphrt._array.ids import argsort, concat, cumsum, nonzero, repeat, sort, unique
from graphrt._array.ndarray import NDArray
from graphrt._array.settings import build_info, empty_cache, get_num_threads, set_num_threads
from graphrt._array.shared import open_shared, shared_zeros, to_shared
from graphrt._array.types import Device, DType
from graphrt._ffi import Function, Object
from graphrt._ffi.registry import (
    cmake_prefix_path,
    get_func,
    list_funcs,
    load_library,
    register_func,
    remove_func,
)
from graphrt._graph import Graph
from graphrt._graph.hetero import HeteroGraph
from graphrt._ops import *

if TYPE_CHECKING:
    from graphrt import io
    from graphrt._graph.algorithms import (
        betweenness,
        bfs,
        closeness,
        clustering,
        connected_components,
        core_number,
        greedy_matching,
        label_propagation,
        leiden,
        louvain,
        minimum_spanning_forest,
        modularity,
        pagerank,
        sssp,
        topological_sort,
        triangle_count,
    )
    from graphrt._graph.combine import Batch, batch, sparse_product, sparse_sum, unbatch
    from graphrt._graph.geometry import (
        Neighbors,
        farthest_points,
        knn_graph,
        radius_graph,
        voxel_cluster,
    )
    from graphrt._graph.sampling import (
        Block,
        Subgraph,
        negative_sample,
        random_walk,
        sample_blocks,
        sample_neighbors,
        sample_subgraph,
        to_block,
    )
    from graphrt._graph.view import CsrView
    from graphrt.io import (
        GraphBatch,
        GraphData,
        GraphDataset,
        HeteroGraphData,
        from_table,
        from_tables,
        load,
        read_graph,
        save,
    )
else:
    _LAZY_MODULES = (
        "_graph.sampling",
        "_graph.combine",
        "_graph.geometry",
        "_graph.algorithms",
        "io",
    )

    def __getattr__(name: str) -> object:
        """Load those modules on first use, which keeps the import quick."""
        if name == "io":
            return importlib.import_module("graphrt.io")
        for part in _LAZY_MODULES if name in __all__ else ():
            if name in (found := vars(importlib.import_module(f"graphrt.{part}"))):
                return globals().setdefault(name, found[name])
        raise AttributeError(f"module 'graphrt' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__


__version__ = "0.2.0"

__all__ = [
    "Batch",
    "Block",
    "CsrView",
    "DType",
    "Device",
    "Function",
    "Graph",
    "GraphBatch",
    "GraphData",
    "GraphDataset",
    "HeteroGraph",
    "HeteroGraphData",
    "NDArray",
    "Neighbors",
    "Object",
    "Subgraph",
    "amax",
    "arange",
    "argsort",
    "batch",
    "betweenness",
    "bfs",
    "build_info",
    "cast",
    "closeness",
    "clustering",
    "cmake_prefix_path",
    "concat",
    "connected_components",
    "core_number",
    "cuda",
    "cumsum",
    "empty",
    "empty_cache",
    "empty_like",
    "farthest_points",
    "from_dlpack",
    "from_table",
    "from_tables",
    "full",
    "get_func",
    "get_num_threads",
    "greedy_matching",
    "io",
    "knn_graph",
    "label_propagation",
    "leiden",
    "list_funcs",
    "load",
    "load_library",
    "louvain",
    "minimum_spanning_forest",
    "modularity",
    "negative_sample",
    "nonzero",
    "opaque",
    "open_shared",
    "pad",
    "pagerank",
    "radius_graph",
    "random_walk",
    "read_graph",
    "register_func",
    "remove_func",
    "repeat",
    "sample_blocks",
    "sample_neighbors",
    "sample_subgraph",
    "save",
    "set_num_threads",
    "shared_zeros",
    "sort",
    "sparse_product",
    "sparse_sum",
    "sssp",
    "to_block",
    "to_shared",
    "topological_sort",
    "triangle_count",
    "unbatch",
    "unique",
    "voxel_cluster",
    "zeros",
]
__all__ += _ops.__all__

_pickles.redirect(
    __name__,
    (
        *("_algorithms", "_attention", "_combine", "_dense", "_exchange", "_ids", "_message"),
        *("_ndarray", "_registry", "_sampling", "_settings", "_shared", "_types"),
    ),
    sys.modules[__name__],
)
_pickles.redirect(__name__, ("_convert", "_lookup", "_transforms"), Graph)
_checkpoints.allow_in_torch_load()
