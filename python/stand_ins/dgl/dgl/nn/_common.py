"""What the layers share."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

import graphrt.torch as gt
from dgl._core import kernels
from dgl._core.edges import Edges
from dgl._core.graph import DGLGraph
from dgl.base import DGLError


class NeedsEdgesIn(nn.Module):
    """A layer whose result is meaningless at a node with no incoming edge."""

    _allow_zero_in_degree: bool

    def set_allow_zero_in_degree(self, set_value: bool) -> None:
        """Choose whether such a node is an error."""
        self._allow_zero_in_degree = set_value

    def _checked(self, graph: DGLGraph) -> Edges:
        edges = graph._of(None)
        if not self._allow_zero_in_degree and edges.remembered(
            "lacks", lambda: not edges.degrees(1).all()
        ):
            raise DGLError(
                "the graph has 0-in-degree nodes, whose results would be meaningless: "
                "call dgl.add_self_loop, or pass allow_zero_in_degree=True"
            )
        return edges


class Identity(nn.Identity):
    """Gives its input."""


class Linear(nn.Linear):
    """PyTorch's, with its results in graphrt's memory."""

    def forward(self, input: Tensor) -> Tensor:
        return gt.affine(input, self.weight, self.bias)


def degree_weights(edges: Edges, power: float, like: Tensor, *factors: tuple[int, int]) -> Tensor:
    """For each edge, a product of powers of degrees, with 1 for a degree of 0.

    A factor is an end of the edge, and then 0 for that node's out-degree or 1 for its in-degree.
    """

    def of(end: int, kind: int) -> Tensor:
        return edges.degrees(kind).clamp(min=1).double().pow(power).to(like.dtype)[edges.ends[end]]

    found: Tensor = edges.remembered(
        (factors, power, like.dtype),
        lambda: functools.reduce(torch.mul, (of(*own) for own in factors)),
    )
    return found


def per_row(values: Tensor, like: Tensor) -> Tensor:
    """One number for each row, shaped to multiply rows like these."""
    return values.view(len(values), *[1] * (like.ndim - 1))


def symmetric_weights(edges: Edges, like: Tensor, edge_weight: Tensor | None) -> Tensor:
    """The edges' weights in D^-1/2 A D^-1/2. Without weights, D has the in-degrees."""
    if edge_weight is not None:
        return normalized(edges, edge_weight, "both", 0.0)
    return degree_weights(edges, -0.5, like, (0, 1), (1, 1))


def normalized(edges: Edges, weights: Tensor, norm: str, eps: float) -> Tensor:
    """Over the sum at the destination, or under "both" the roots of the sums at both ends."""
    if weights.ndim != 1:
        raise DGLError(f"the weights must be one number for each edge, got {tuple(weights.shape)}")
    if norm == "both" and (weights <= 0).any():
        raise DGLError("under norm='both', the weights must be positive")
    into = gt.scatter(weights, edges.ends[1], edges.num_dst) + eps
    if norm != "both":
        return kernels.sddmm(edges, "div", "ev", weights, into)
    out = gt.scatter(weights, edges.ends[0], edges.num_src) + eps
    return weights * kernels.sddmm(edges, "mul", "uv", out, into).rsqrt()


def glorot(*weights: Tensor, normal: bool = False, gain: float = math.sqrt(2)) -> None:
    for weight in weights:
        (nn.init.xavier_normal_ if normal else nn.init.xavier_uniform_)(weight, gain)


def through(x: Tensor, *steps: Any) -> Tensor:
    """Apply each step that is not None."""
    for step in steps:
        x = x if step is None else step(x)
    return x


def zeros_if(wanted: bool, size: int) -> nn.Parameter | None:
    return nn.Parameter(torch.zeros(size)) if wanted else None


def plus(x: Tensor, bias: Tensor | None) -> Tensor:
    return x if bias is None else x + bias


def one_of(name: str, given: Any, choices: Sequence[Any], error: type[Exception] = DGLError) -> Any:
    if given not in choices:
        raise error(f"{name} must be one of {choices}, got {given!r}")
    return given
