"""Several aggregators of one layer, side by side."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from graphrt.torch._edges import Edges
from graphrt.torch._functions import spmm
from graphrt.torch.nn._layer import REDUCERS

_SPREADS = "var", "std"
_LEAST_VARIANCE = 1e-5  # As in PyG. It keeps the root's gradient finite.


def aggregators(who: str, aggr: object) -> tuple[str, ...]:
    """The names in a list, or "var" or "std" alone. Empty for anything that `Layer` judges."""
    if not isinstance(aggr, list | tuple):
        return (str(aggr),) if aggr in _SPREADS else ()
    known = *REDUCERS, *_SPREADS
    if not aggr or any(name not in known for name in aggr):
        raise ValueError(
            f"{who}: aggr={aggr!r} is not supported; each must be one of {', '.join(known)}"
        )
    return tuple(str(REDUCERS.get(name, name)) for name in aggr)


def aggregated(edges: Edges, x: Tensor, names: Sequence[str]) -> Tensor:
    """The result of each, joined along the channels. The sources' rows are gathered once."""
    reducers: list[Any] = list(
        dict.fromkeys("mean" if name in _SPREADS else name for name in names)
    )
    out: Tensor = spmm(edges, x, reduce=reducers)
    if reducers == list(names):
        return out.flatten(1)
    found = dict(zip(reducers, out.unbind(1), strict=True))
    if any(name in _SPREADS for name in names):
        found["var"] = spmm(edges, x * x, reduce="mean") - found["mean"].square()
    if "std" in names:
        root = found["var"].clamp(min=_LEAST_VARIANCE).sqrt()
        found["std"] = root.masked_fill(root <= _LEAST_VARIANCE**0.5, 0)
    return torch.cat([found[name] for name in names], 1)
