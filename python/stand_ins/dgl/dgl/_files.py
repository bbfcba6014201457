"""DGL's own files, which graphrt reads and writes."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack as to_tensor

import graphrt as grt
from dgl._core.edges import Edges
from dgl._core.graph import DGLGraph
from dgl.base import PLAIN, DGLError, as_dgl_error


def _plain(tensors: Mapping[str, Tensor]) -> dict[str, Any]:
    return {name: value.detach().cpu() for name, value in tensors.items()}


def _tensors(arrays: Mapping[str, Any]) -> dict[str, Tensor]:
    return {name: to_tensor(value).clone() for name, value in arrays.items()}


def _stored(g: DGLGraph) -> Any:
    if not isinstance(g, DGLGraph) or g.is_block:
        raise DGLError("only a DGLGraph that is not a block can be saved")
    nodes = dict(zip(g._ntypes, g._node_frames, strict=True))
    return grt.io.HeteroGraphData(
        {key: edges.native.to("cpu") for key, edges in zip(g._relations, g._edges, strict=True)},
        {name: frame.num_rows for name, frame in nodes.items()},
        {name: _plain(frame) for name, frame in nodes.items()},
        {key: _plain(frame) for key, frame in zip(g._relations, g._edge_frames, strict=True)},
    )


def _restored(data: Any) -> DGLGraph:
    if isinstance(data, grt.GraphData):
        nodes = PLAIN[0]
        data = grt.io.HeteroGraphData(
            {PLAIN: data.graph},
            {nodes: data.graph.num_nodes},
            {nodes: data.node_data},
            {PLAIN: data.edge_data},
        )
    edges = {key: Edges.of(native) for key, native in data.graphs.items()}
    g = DGLGraph._make(list(data.num_nodes.items()), edges, torch.int64, torch.device("cpu"))
    for frames, keys, stored in (
        (g._node_frames, g._ntypes, data.node_data),
        (g._edge_frames, g._relations, data.edge_data),
    ):
        for frame, key in zip(frames, keys, strict=True):
            frame.update(_tensors(stored.get(key, {})))
    return g


def save_graphs(
    filename: Any, g_list: Any, labels: Mapping[str, Tensor] | None = None, formats: Any = None
) -> None:
    """Write graphs with their features. `formats` changes nothing that is read back."""
    os.makedirs(os.path.dirname(os.path.abspath(filename)), exist_ok=True)
    with as_dgl_error():
        graphs = [g_list] if isinstance(g_list, DGLGraph) else g_list
        grt.io.save_dgl_graphs(filename, list(map(_stored, graphs)), _plain(labels or {}))


def load_graphs(
    filename: Any, idx_list: Sequence[int] | None = None
) -> tuple[list[DGLGraph], dict[str, Tensor]]:
    """Give the graphs, or those in `idx_list`, and the labels."""
    with as_dgl_error():
        graphs, labels = grt.io.load_dgl_graphs(filename)
        return [_restored(graphs[i]) for i in idx_list or range(len(graphs))], _tensors(labels)


def load_labels(filename: Any) -> dict[str, Tensor]:
    """Give the labels alone."""
    return load_graphs(filename)[1]


def save_tensors(filename: Any, tensor_dict: Mapping[str, Tensor]) -> None:
    """Write tensors by name."""
    with as_dgl_error():
        grt.io.save_dgl_tensors(filename, _plain(tensor_dict))


def load_tensors(filename: Any) -> dict[str, Tensor]:
    """Read them."""
    with as_dgl_error():
        return _tensors(grt.io.load_dgl_tensors(filename))
