"""Lets PyG's `to_hetero` see graphrt's layers as passing messages.

It goes by PyG's base class. It would copy any other module once for each node type, where a layer
needs a copy for each relation, and the model would run and be wrong.
"""

from __future__ import annotations

import sys
from typing import Any

from graphrt._imports import once_imported
from graphrt.torch.nn._layer import Layer


def _teach() -> bool:
    """False if PyG is not loaded far enough."""
    fx: Any = sys.modules.get("torch_geometric.nn.fx")
    bases = sys.modules.get("torch_geometric.nn.to_hetero_with_bases_transformer")
    with_bases: Any = getattr(bases, "ToHeteroWithBasesTransformer", None)
    if with_bases is None or not hasattr(fx, "is_message_passing_op"):
        return False
    is_pygs, copy = fx.is_message_passing_op, with_bases.init_submodule

    def passes_messages(module: Any, op: str, target: Any) -> bool:
        is_ours = op == "call_module" and isinstance(module.get_submodule(target), Layer)
        return is_ours or bool(is_pygs(module, op, target))

    def copy_unless_ours(self: Any, module: Any, target: str) -> Any:
        if isinstance(module, Layer):
            raise TypeError(
                f"to_hetero_with_bases needs PyG's own layers, and {target} is graphrt's"
            )
        return copy(self, module, target)

    fx.is_message_passing_op, with_bases.init_submodule = passes_messages, copy_unless_ours
    return True


def teach_pyg() -> None:
    once_imported("torch_geometric", _teach)
