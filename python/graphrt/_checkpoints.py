"""Lets torch.load, with its default `weights_only`, open checkpoints that hold graphs and arrays.

They are safe to load, since each checks what it is given. The import order must not matter, and
importing PyTorch takes seconds, so this waits for someone else to.
"""

from __future__ import annotations

import sys

from graphrt._imports import once_imported


def _allow() -> bool:
    """False if PyTorch is not loaded far enough."""
    add = getattr(sys.modules.get("torch.serialization"), "add_safe_globals", None)
    if add is None:
        return False
    from graphrt._array.ndarray import _unpickle
    from graphrt._graph import Graph, bipartite_graph
    from graphrt._graph.combine import Batch
    from graphrt._graph.geometry import Neighbors
    from graphrt._graph.hetero import typed_graph
    from graphrt._graph.sampling import Block, Subgraph

    add([Graph, bipartite_graph, typed_graph, Batch, Block, Neighbors, Subgraph, _unpickle])
    return True


def allow_in_torch_load() -> None:
    """Now, or while PyTorch is being imported."""
    once_imported("torch", _allow)
