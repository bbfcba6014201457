"""Gives PyG's own layers the fused kernels.

A layer's class becomes a subclass that has the methods of its twin here, whose attributes have the
same names. A call that those cannot serve goes to PyG's code.
"""

from __future__ import annotations

import functools
import importlib
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from graphrt.torch import nn as twins
from graphrt.torch._edges import edges_from
from graphrt.torch._functions import spmm
from graphrt.torch._library import in_torchscript
from graphrt.torch.nn._dense import affine
from graphrt.torch.nn._layer import REDUCERS, Layer

_Model = TypeVar("_Model", bound=nn.Module)

_TWINS = (
    "GATConv",
    "GATv2Conv",
    "GCNConv",
    "GINConv",
    "GINEConv",
    "RGCNConv",
    "SAGEConv",
    "TransformerConv",
)

#: Layers whose message is the source's row, times this argument of their own if it is not None.
_WEIGHTED = {"ChebConv": "norm"} | dict.fromkeys(
    (
        "APPNP",
        "GCN2Conv",
        "GatedGraphConv",
        "GraphConv",
        "LGConv",
        "MixHopConv",
        "SGConv",
        "SSGConv",
        "TAGConv",
    ),
    "edge_weight",
)
_AGGREGATIONS = {f"{name.title()}Aggregation": name for name in ("sum", "mean", "max", "min")}
_STEPS = "propagate", "message", "aggregate", "message_and_aggregate", "edge_update"
_HOOKS = tuple(f"_{step}_forward{when}_hooks" for step in _STEPS for when in ("", "_pre"))
_REPLACEABLE = (*_STEPS, "update", "edge_updater")


def accelerate(model: _Model) -> tuple[_Model, list[str]]:
    """Make a PyG model's layers use the fused kernels, and give ``(model, their names)``.

    The model is changed in place, and keeps its parameters, its state_dict and its results. Other
    modules, and your own subclasses of PyG's layers, are left alone.
    """
    if not isinstance(model, nn.Module):
        raise TypeError(f"accelerate: model must be a torch.nn.Module, got {type(model).__name__}")
    changed = []
    for path, module in model.named_modules():
        name = _name_in_pyg(module)
        if (name not in _TWINS and name not in _WEIGHTED) or not _is_usual(module):
            continue
        module.__class__ = _subclass(name)
        changed.append(path)
        for child in module.children():
            if _name_in_pyg(child) == "Linear":
                child.__class__ = _subclass("Linear")
    return model, changed


def _name_in_pyg(module: nn.Module) -> str:
    cls = type(module)
    return cls.__name__ if cls.__module__.startswith("torch_geometric.nn.") else ""


def _is_usual(layer: Any) -> bool:
    """Whether nothing watches or replaces the steps of its message passing."""
    if type(layer.aggr_module).__name__ not in _AGGREGATIONS or layer.decomposed_layers != 1:
        return False
    if (
        layer.explain
        or layer.node_dim not in (0, -2)
        or any(getattr(layer, hooks) for hooks in _HOOKS)
    ):
        return False
    if layer.aggr_module._forward_hooks or layer.aggr_module._forward_pre_hooks:
        return False
    # PyG itself leaves its own methods on an instance, once that has been explained.
    return all(
        getattr(layer.__dict__[step], "__module__", "").startswith("torch_geometric")
        for step in _REPLACEABLE
        if step in layer.__dict__
    )


def _are_plain(layer: Any, x: Any, edge_index: Any, *others: Any) -> bool:
    """Whether a call has only rows of floats and a dense edge_index, outside TorchScript."""
    if in_torchscript():
        return False
    if not isinstance(edge_index, Tensor) or edge_index.layout != torch.strided:
        return False
    is_pair = isinstance(x, (tuple, list))
    rows = [x[0], *(part for part in x[1:] if part is not None)] if is_pair else [x]
    return (
        edge_index.device.type in ("cpu", "cuda")
        and not (is_pair and layer.flow != "source_to_target")
        and all(
            isinstance(part, Tensor) and part.ndim == 2 and part.is_floating_point()
            for part in rows
        )
        and all(part.layout == torch.strided for part in rows)
        # PyG broadcasts one row over all the edges, and takes a lacking size from an EdgeIndex.
        and all(own.shape[:1] == edge_index.shape[1:] for own in others if isinstance(own, Tensor))
        and not (is_pair and x[1] is None and type(edge_index) is not Tensor)
        and _is_usual(layer)
    )


class _Accelerated:
    """What the twins' constructors would have set."""

    heads: int
    out_channels: int
    concat: bool
    aggr_module: Any

    @property
    def _who(self) -> str:
        return type(self).__name__

    @property
    def _reduce(self) -> str:
        return _AGGREGATIONS[type(self.aggr_module).__name__]

    @property
    def _width(self) -> int:
        return self.out_channels * (self.heads if self.concat else 1)

    def _set_jittable_templates(self, *_: Any, **__: Any) -> None:
        """PyG would write a `propagate` for this class from its source, and it has none."""


class _WithTwin(_Accelerated):
    _twin_forward: Any
    _options: tuple[str, ...]

    def forward(self, x: Any, edge_index: Any, *args: Any, **kwargs: Any) -> Any:
        options = dict(zip(self._options, args, strict=False)) | kwargs
        if _are_plain(self, x, edge_index, *options.values()) and self._twin_takes(x, options):
            return self._twin_forward(x, edge_index, *args, **kwargs)
        return super().forward(x, edge_index, *args, **kwargs)  # type: ignore[misc]

    def _twin_takes(self, x: Any, options: dict[str, Any]) -> bool:
        fill = getattr(self, "fill_value", None)
        is_unused = options.get("edge_attr") is not None and getattr(self, "edge_dim", 0) is None
        return not (
            is_unused
            or options.get("return_attention_weights") is not None
            or (options.get("size") is not None and isinstance(x, Tensor))
            or (isinstance(fill, str) and fill not in REDUCERS)
        )


class _WithPygsCache:
    """For GCNConv. Programs clear PyG's cache to change graphs, so that is the only one."""

    _cache = property(lambda _: None, lambda *_: None)

    def _normalized(self: Any, edges: Any, w: Tensor | None, x: Tensor) -> Any:
        if self._cached_edge_index is None and not self.cached:
            return twins.GCNConv._normalized(self, edges, w, x)
        if self._cached_edge_index is None:
            index = edges.index if self.flow == "source_to_target" else edges.index.flip(0)
            norm = importlib.import_module("torch_geometric.nn.conv.gcn_conv").gcn_norm
            self._cached_edge_index = norm(
                index.long(), w, len(x), self.improved, self.add_self_loops, self.flow, x.dtype
            )
        index, weights = self._cached_edge_index
        return self._inputs(x, index)[0], weights


class _Weighted(_Accelerated):
    flow: str

    def propagate(self, edge_index: Any, *args: Any, **kwargs: Any) -> Any:
        x, w = kwargs.get("x"), kwargs.get(_WEIGHTED[self._who])
        if args or kwargs.get("size") is not None or not _are_plain(self, x, edge_index, w):
            return super().propagate(edge_index, *args, **kwargs)  # type: ignore[misc]
        src, dst = x if isinstance(x, (tuple, list)) else (x, x)
        index = edge_index.as_tensor() if hasattr(edge_index, "as_tensor") else edge_index
        edges = edges_from(index, src.size(0), (src if dst is None else dst).size(0))
        if w is not None:
            dtype = torch.promote_types(src.dtype, w.dtype)
            src, w = src.to(dtype), w.to(dtype).view(-1)
        reduce: Any = self._reduce
        return spmm(
            edges if self.flow == "source_to_target" else edges.flipped, src, w, reduce=reduce
        )


class _Affine:
    weight: Tensor
    bias: Tensor | None

    def forward(self, x: Tensor) -> Tensor:
        return affine(x, self.weight, self.bias)


@functools.cache
def _subclass(name: str) -> type[Any]:
    base = getattr(importlib.import_module("torch_geometric.nn"), name)
    members: dict[str, Any] = {"__module__": __name__, "__doc__": base.__doc__}
    if name == "Linear":
        return type(name, (_Affine, base), members | {"_is_plain": True})
    if name in _WEIGHTED:
        return type(name, (_Weighted, base), members)
    twin = getattr(twins, name)
    for cls in reversed([cls for cls in twin.__mro__ if issubclass(cls, Layer)]):
        members |= {key: value for key, value in vars(cls).items() if key[0] == "_" != key[1]}
    if name == "GCNConv":
        members |= {key: vars(_WithPygsCache)[key] for key in ("_cache", "_normalized")}
    code = twin.forward.__code__
    members |= {"_twin_forward": twin.forward, "_options": code.co_varnames[3 : code.co_argcount]}

    # Under its own signature, from which PyG's models work out what to pass.
    @functools.wraps(base.forward)
    def forward(self: _WithTwin, *args: Any, **kwargs: Any) -> Any:
        return _WithTwin.forward(self, *args, **kwargs)

    return type(name, (_WithTwin, base), members | {"forward": forward})


def __getattr__(name: str) -> type[Any]:
    """A pickled model finds its classes here."""
    if name in (*_TWINS, *_WEIGHTED, "Linear"):
        return _subclass(name)
    raise AttributeError(name)
