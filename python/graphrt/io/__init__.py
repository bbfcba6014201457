"""Graphs in files. docs/files.md has the rules and the formats."""

from graphrt.io._data import GraphData, HeteroGraphData
from graphrt.io._dataset import GraphBatch, GraphDataset
from graphrt.io._dgl import load_dgl_graphs, load_dgl_tensors, save_dgl_graphs, save_dgl_tensors
from graphrt.io._read import read_graph
from graphrt.io._store import load, save
from graphrt.io._table import from_table, from_tables

__all__ = [
    "GraphBatch",
    "GraphData",
    "GraphDataset",
    "HeteroGraphData",
    "from_table",
    "from_tables",
    "load",
    "load_dgl_graphs",
    "load_dgl_tensors",
    "read_graph",
    "save",
    "save_dgl_graphs",
    "save_dgl_tensors",
]
