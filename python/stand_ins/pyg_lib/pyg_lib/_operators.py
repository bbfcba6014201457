"""Defines torch.ops.pyg, which PyG calls directly."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._compile import _disable_dynamo

import graphrt as grt

from . import _dense, _neighbors, _points, _reduce, partition, sampler

_SETS = "Tensor x, Tensor y, Tensor? ptr_x=None, Tensor? ptr_y=None"
_SAMPLING = (
    "bool csc=False, bool replace=False, bool directed=True, bool disjoint=False, "
    'str temporal_strategy="uniform", bool return_edge_id=True'
)
_DICT, _COUNTS = "Dict(str, Tensor)", "Dict(str, int[])"
_OPTIONAL = "node_time", "edge_time", "seed_time", "edge_weight"


def _knn(
    x: Tensor,
    y: Tensor,
    ptr_x: Any = None,
    ptr_y: Any = None,
    k: int = 1,
    cosine: bool = False,
    num_workers: int = 1,
) -> Tensor:
    return _points.knn(x, y, ptr_x, ptr_y, k, cosine)


def _radius(
    x: Tensor,
    y: Tensor,
    ptr_x: Any = None,
    ptr_y: Any = None,
    r: float = 1.0,
    max_num_neighbors: int = 32,
    num_workers: int = 1,
    ignore_same_index: bool = False,
) -> Tensor:
    return _points.radius(x, y, ptr_x, ptr_y, r, max_num_neighbors, ignore_same_index)


def _fps(src: Tensor, ptr: Tensor, ratio: float = 0.5, random_start: bool = True) -> Tensor:
    return _points.fps(src, ptr, torch.tensor(ratio), random_start)


def _graclus(rowptr: Tensor, col: Tensor, weight: Tensor | None = None) -> Tensor:
    return _points.graclus(grt.Graph.from_csc(rowptr, col, len(rowptr) - 1), weight, col.device)


def _ids(shape_of: Callable[..., tuple[Any, ...]]) -> Callable[..., Tensor]:
    """For a tracer: int64, in which None stands for a length that depends on the data."""

    def fake(first: Tensor, *others: Any) -> Tensor:
        shape = shape_of(first, *others)
        sizes = [torch.library.get_ctx().new_dynamic_size() if n is None else n for n in shape]
        return first.new_empty(sizes, dtype=torch.int64)

    return fake


def _walks(rowptr: Tensor, col: Tensor, seed: Tensor, length: int, *_: Any) -> Tensor:
    return seed.new_empty(seed.size(0), length + 1)


_OF_POINTS = _ids(lambda x, *_: (x.size(0),))
_OF_NODES = _ids(lambda rowptr, *_: (rowptr.size(0) - 1,))
_PAIRS = _ids(lambda *_: (2, None))

#: Those that give ids: each schema, its function, and what a tracer gets.
_OF_IDS: list[tuple[str, Callable[..., Any], Callable[..., Any] | None]] = [
    (f"knn({_SETS}, int k=1, bool cosine=False, int num_workers=1) -> Tensor", _knn, _PAIRS),
    (
        f"radius({_SETS}, float r=1.0, int max_num_neighbors=32, int num_workers=1, "
        "bool ignore_same_index=False) -> Tensor",
        _radius,
        _PAIRS,
    ),
    (f"nearest({_SETS}) -> Tensor", _points.nearest, _OF_POINTS),
    (
        "fps(Tensor src, Tensor ptr, float ratio=0.5, bool random_start=True) -> Tensor",
        _fps,
        _ids(lambda *_: (None,)),
    ),
    (
        "grid_cluster(Tensor pos, Tensor size, Tensor? start=None, Tensor? end=None) -> Tensor",
        _points.grid_cluster,
        _OF_POINTS,
    ),
    (
        "graclus_cluster(Tensor rowptr, Tensor col, Tensor? weight=None) -> Tensor",
        _graclus,
        _OF_NODES,
    ),
    (
        "random_walk(Tensor rowptr, Tensor col, Tensor seed, int walk_length, float p, float q) "
        "-> Tensor",
        sampler.random_walk,
        _walks,
    ),
    (
        "metis(Tensor rowptr, Tensor col, int num_partitions, Tensor? node_weight=None, "
        "Tensor? edge_weight=None, bool recursive=False) -> Tensor",
        partition.metis,
        _OF_NODES,
    ),
    (
        "index_sort(Tensor indices, int? max=None) -> (Tensor, Tensor)",
        _dense.index_sort,
        lambda ids, *_: (torch.empty_like(ids), torch.empty_like(ids, dtype=torch.int64)),
    ),
    (
        "subgraph(Tensor rowptr, Tensor col, Tensor nodes, bool return_edge_id) "
        "-> (Tensor, Tensor, Tensor?)",
        sampler.subgraph,
        None,
    ),
    (
        "neighbor_sample(Tensor rowptr, Tensor col, Tensor seed, int[] num_neighbors, "
        f"{', '.join(f'Tensor? {name}=None' for name in _OPTIONAL)}, {_SAMPLING}) "
        "-> (Tensor, Tensor, Tensor, Tensor?, int[], int[])",
        _neighbors.neighbor_sample,
        None,
    ),
    (
        "hetero_neighbor_sample(str[] node_types, (str, str, str)[] edge_types, "
        f"{_DICT} rowptr_dict, {_DICT} col_dict, {_DICT} seed_dict, {_COUNTS} num_neighbors_dict, "
        f"{', '.join(f'{_DICT}? {name}_dict=None' for name in _OPTIONAL)}, {_SAMPLING}) "
        f"-> ({_DICT}, {_DICT}, {_DICT}, {_DICT}?, {_COUNTS}, {_COUNTS})",
        _neighbors.hetero_neighbor_sample,
        None,
    ),
]
_RANDOM = "fps", "graclus_cluster", "random_walk"


def _composed() -> dict[str, Callable[..., Any]]:
    """Those that are made of other operators, and have their gradients."""
    found: dict[str, Callable[..., Any]] = {
        "grouped_matmul(Tensor[] input, Tensor[] other) -> Tensor[]": _dense.grouped_matmul,
        "segment_matmul(Tensor input, Tensor ptr, Tensor other) -> Tensor": _dense.segment_matmul,
        "sampled_op(Tensor left, Tensor right, Tensor? left_index, Tensor? right_index, str op) "
        "-> Tensor": _dense.sampled_op,
        "softmax_csr(Tensor src, Tensor ptr, int dim=0) -> Tensor": _dense.softmax_csr,
        "spline_basis(Tensor pseudo, Tensor kernel_size, Tensor is_open_spline, int degree=1) "
        "-> (Tensor, Tensor)": _dense.spline_basis,
        "spline_weighting(Tensor x, Tensor weight, Tensor basis, Tensor weight_index) "
        "-> Tensor": _dense.spline_weighting,
        "gather_coo(Tensor src, Tensor index, Tensor? out=None) -> Tensor": _reduce.gather_coo,
        "gather_csr(Tensor src, Tensor indptr, Tensor? out=None) -> Tensor": _reduce.gather_csr,
    }
    forms = {
        "scatter_{}": "Tensor index, int dim=-1, Tensor? out=None, int? dim_size=None",
        "segment_{}_coo": "Tensor index, Tensor? out=None, int? dim_size=None",
        "segment_{}_csr": "Tensor indptr, Tensor? out=None",
    }
    for form, arguments in forms.items():
        for reduce in "sum", "mean", "min", "max", "mul":
            if (name := form.format(reduce)) in _reduce.__all__:
                result = "(Tensor, Tensor)" if reduce in ("min", "max") else "Tensor"
                found[f"{name}(Tensor src, {arguments}) -> {result}"] = getattr(_reduce, name)
    return found


@functools.cache
def define() -> torch.library.Library:
    """The operators last as long as their library, which the cache keeps."""
    library = torch.library.Library("pyg", "FRAGMENT")
    for schema, function in _composed().items():
        library.impl(library.define(schema), function, "CompositeImplicitAutograd")
    for schema, function, fake in _OF_IDS:
        is_random = schema.startswith(_RANDOM)
        name = library.define(schema, tags=[torch.Tag.nondeterministic_seeded] * is_random)
        library.impl(name, _disable_dynamo(function), "CompositeExplicitAutograd")
        if fake is not None:
            torch.library.register_fake(f"pyg::{name}", fake, lib=library)
    return library
