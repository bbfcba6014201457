"""Lets torch.load, with its default `weights_only`, open checkpoints that hold graphs and arrays.

They are safe to load, since each checks what it is given. The import order must not matter, and
importing PyTorch takes seconds, so this waits for someone else to.
"""

from __future__ import annotations

import sys


def _allow() -> bool:
    """False if PyTorch is not loaded far enough."""
    add = getattr(sys.modules.get("torch.serialization"), "add_safe_globals", None)
    if add is None:
        return False
    from graphrt._array.ndarray import _unpickle
    from graphrt._graph import Graph, bipartite_graph
    from graphrt._graph.combine import Batch
    from graphrt._graph.sampling import Block

    add([Graph, bipartite_graph, Batch, Block, _unpickle])
    return True


class _ImportWatcher:
    """A finder that finds nothing. It stays, since an import may be going through the list."""

    waiting = True

    def find_spec(self, name: str, *_: object) -> None:
        if self.waiting and name.startswith("torch."):
            self.waiting = False  # _allow imports too.
            self.waiting = not _allow()


def allow_in_torch_load() -> None:
    """Now, or while PyTorch is being imported."""
    if not _allow():
        sys.meta_path.insert(0, _ImportWatcher())
