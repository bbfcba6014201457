"""Graph kernels for any framework's arrays, shared through DLPack without a copy."""

import importlib
from typing import TYPE_CHECKING

from graphrt import cuda
from graphrt._attention import dot_attention, gat_attention, gatv2_attention
from graphrt._dense import amax, arange, cast, empty, empty_like, full, opaque, pad, zeros
from graphrt._exchange import from_dlpack
from graphrt._ffi import Function, Object
from graphrt._graph import Graph
from graphrt._ids import argsort, concat, cumsum, nonzero, repeat, sort, unique
from graphrt._message import (
    edge_softmax,
    gather,
    scatter,
    sddmm,
    segment_reduce,
    segment_softmax,
    spmm,
)
from graphrt._ndarray import NDArray
from graphrt._registry import (
    cmake_prefix_path,
    get_func,
    list_funcs,
    load_library,
    register_func,
    remove_func,
)
from graphrt._settings import build_info, empty_cache, get_num_threads, set_num_threads
from graphrt._shared import open_shared, shared_zeros, to_shared
from graphrt._types import Device, DType

if TYPE_CHECKING:
    from graphrt import io
    from graphrt._algorithms import (
        betweenness,
        bfs,
        clustering,
        connected_components,
        core_number,
        label_propagation,
        pagerank,
        sssp,
        topological_sort,
        triangle_count,
    )
    from graphrt._combine import Batch, batch, sparse_product, sparse_sum, unbatch
    from graphrt._sampling import (
        Block,
        negative_sample,
        random_walk,
        sample_blocks,
        sample_neighbors,
        to_block,
    )
    from graphrt.io import GraphData, load, read_graph, save
else:

    def __getattr__(name: str) -> object:
        """Load those modules on first use, which keeps the import quick."""
        if name == "io":
            return importlib.import_module("graphrt.io")
        for part in ("_sampling", "_combine", "_algorithms", "io") if name in __all__ else ():
            if name in (found := vars(importlib.import_module(f"graphrt.{part}"))):
                return globals().setdefault(name, found[name])
        raise AttributeError(f"module 'graphrt' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__


__version__ = "0.1.0"

__all__ = [
    "Batch",
    "Block",
    "DType",
    "Device",
    "Function",
    "Graph",
    "GraphData",
    "NDArray",
    "Object",
    "amax",
    "arange",
    "argsort",
    "batch",
    "betweenness",
    "bfs",
    "build_info",
    "cast",
    "clustering",
    "cmake_prefix_path",
    "concat",
    "connected_components",
    "core_number",
    "cuda",
    "cumsum",
    "dot_attention",
    "edge_softmax",
    "empty",
    "empty_cache",
    "empty_like",
    "from_dlpack",
    "full",
    "gat_attention",
    "gather",
    "gatv2_attention",
    "get_func",
    "get_num_threads",
    "io",
    "label_propagation",
    "list_funcs",
    "load",
    "load_library",
    "negative_sample",
    "nonzero",
    "opaque",
    "open_shared",
    "pad",
    "pagerank",
    "random_walk",
    "read_graph",
    "register_func",
    "remove_func",
    "repeat",
    "sample_blocks",
    "sample_neighbors",
    "save",
    "scatter",
    "sddmm",
    "segment_reduce",
    "segment_softmax",
    "set_num_threads",
    "shared_zeros",
    "sort",
    "sparse_product",
    "sparse_sum",
    "spmm",
    "sssp",
    "to_block",
    "to_shared",
    "topological_sort",
    "triangle_count",
    "unbatch",
    "unique",
    "zeros",
]
