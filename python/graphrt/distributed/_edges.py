"""Message passing over one rank's edges, some of whose sources are other ranks' nodes."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack as to_tensor

import graphrt as grt
from graphrt._ops._operation import Operation
from graphrt._ops._propagate import Propagate
from graphrt._ops._rows import divide_rows
from graphrt._ops._spmm import Spmm
from graphrt.distributed._boundary import Boundary
from graphrt.torch import gather, spmm
from graphrt.torch._binding import TORCH
from graphrt.torch._edges import Edges, edges_of

_T = TypeVar("_T")


def _flat(values: tuple[Any, ...]) -> list[Any]:
    return [x for value in values for x in (value if isinstance(value, tuple | list) else [value])]


class _Split(NamedTuple):
    """The edges from this rank's nodes, and those from the boundary to the `targets` they reach."""

    inner: grt.Graph
    outer: grt.Graph
    targets: Tensor
    degrees: Tensor


class _Joined(torch.autograd.Function):
    """torch.cat, but the first gradient is a new tensor, as `Boundary.start` asks."""

    @staticmethod
    def forward(ctx: Any, own: Tensor, boundary: Tensor) -> Tensor:
        ctx.own = len(own)
        return torch.cat([own, boundary])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
        return grad[: ctx.own].clone(), grad[ctx.own :]


class PartEdges(Edges):
    """One rank's edges. A caller has rows only for that rank's nodes.

    They are the destinations of `local`, and its first sources. The rest are the boundary. `nodes`
    has the ids of both.
    """

    def __init__(self, local: Edges, boundary: Boundary, nodes: Tensor) -> None:
        own = int(local.num_dst)
        super().__init__(local.key, num_src=own, num_dst=own, num_edges=local.num_edges)
        self.local, self._boundary, self._nodes = local, boundary, nodes

    @property
    def index(self) -> Tensor:
        return self.local.index

    @property
    def looped_ids(self) -> Tensor:
        return self.local.looped_ids

    @cached_property
    def looped(self) -> Edges:
        return PartEdges(self.local.looped, self._boundary, self._nodes)

    @property
    def flipped(self) -> Edges:
        raise ValueError("flow='target_to_source' is not supported on a partitioned graph")

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def together(self, who: str, check: Callable[[], _T], *alike: Any) -> _T:
        described = [
            (str(x.dtype), *x.shape[1:]) if isinstance(x, Tensor) else None for x in _flat(alike)
        ]
        return self._boundary.ranks.together(check, f"{who}{described}")

    def _check_rows(self, who: str, name: str, rows: Tensor, count: int, each: str) -> None:
        if rows.shape[:1] != (count,) or rows.device != self._nodes.device:
            raise ValueError(
                f"{who}: {name} must be on {self._nodes.device}, with a row for each of this "
                f"rank's {count} {each}, got shape {tuple(rows.shape)} on {rows.device}"
            )

    def _check(self, call: Operation, run: Callable[[Operation], Any]) -> None:
        """Raise what the call would, before any row travels, by making it with no rows."""
        if "src" in call.grouped_by():
            raise ValueError(f"{call.name}: by='src' is not supported on a partitioned graph")
        stand_ins = {}
        for name, on in call.rows().items():
            if (rows := getattr(call, name)) is not None:
                count, each = (self.num_edges, "edges") if on == "edge" else (self.num_dst, "nodes")
                self._check_rows(call.name, name, rows, count, each)
                stand_ins[name] = rows[:0]
        with torch.no_grad():
            run(call.replace(g=self._no_edges, **stand_ins))

    @cached_property
    def _no_edges(self) -> Edges:
        return edges_of("", grt.Graph([], []).to(self._nodes.device))

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def apply(self, call: Operation, run: Callable[[Operation], Any]) -> Any:
        travelling = [getattr(call, name) for name, on in call.rows().items() if on == "src"]
        self.together(call.name, lambda: self._check(call, run), *travelling)
        if isinstance(call, Propagate):
            return call.unfused(TORCH)
        if isinstance(call, Spmm):
            return self._spmm(call.x, call.w, call.op, call.reduce, call.return_arg)
        names = [
            name
            for name, on in call.rows().items()
            if on == "src" and getattr(call, name) is not None
        ]
        rows = self._with_boundary(*(getattr(call, name) for name in names))
        return run(call.replace(g=self.local, **dict(zip(names, rows, strict=True))))

    def _with_boundary(self, *arrays: Tensor) -> list[Tensor]:
        """Give each array a row for every source of `local`."""
        started = {
            id(rows): self._boundary.start(rows) for rows in {id(a): a for a in arrays}.values()
        }
        joined = {key: _Joined.apply(own, wait()) for key, (own, wait) in started.items()}
        return [joined[id(rows)] for rows in arrays]

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def with_all_sources(self, who: str, x: Tensor | None) -> tuple[Edges, Any]:
        if x is not None:
            self.together(who, lambda: self._check_rows(who, "x", x, self.num_dst, "nodes"), x)
        return self._all_sources(x)

    def _all_sources(self, x: Tensor | None) -> tuple[Edges, Any]:
        edges, order = self._in_id_order
        return edges, None if x is None else gather(self._with_boundary(x)[0], order)

    def _spmm(
        self, x: Tensor | None, w: Tensor | None, op: Any, reduce: Any, return_arg: bool
    ) -> Any:
        """Sums overlap the exchange with the work on this rank's own rows."""
        if reduce not in ("sum", "mean") or return_arg:
            edges, rows = self._all_sources(x)
            return spmm(edges, rows, w, op=op, reduce=reduce, return_arg=return_arg)
        if x is None or x.element_size() < 4:  # Two partial sums would each be rounded to 16 bits.
            rows = None if x is None else self._with_boundary(x)[0]
            return spmm(self.local, rows, w, op=op, reduce=reduce)
        split = self._split
        own, wait = self._boundary.start(x)
        inner_w, outer_w = (
            (None, None) if w is None else (w.index_select(0, ids) for ids in self._split_ids)
        )
        out = spmm(split.inner, own, inner_w, op=op)
        out.index_add_(0, split.targets, spmm(split.outer, wait(), outer_w, op=op))
        return divide_rows(TORCH, out, split.degrees) if reduce == "mean" else out

    @cached_property
    def _split(self) -> _Split:
        with torch.inference_mode(False):
            g, own = self.graph, self.num_dst
            src, dst = map(to_tensor, g.edges())
            inner = src < own
            targets, rows = grt.unique(dst[~inner], return_inverse=True)
            outer = grt.Graph(src[~inner] - own, rows, (g.num_src - own, len(targets)))
            return _Split(
                grt.Graph(src[inner], dst[inner], own),
                outer,
                targets,
                to_tensor(g.in_degrees()),
            )

    @cached_property
    def _split_ids(self) -> list[Tensor]:
        """Of the inner edges, and of the outer."""
        with torch.inference_mode(False):
            inner = to_tensor(self.graph.edges()[0]) < self.num_dst
            return [grt.nonzero(kept) for kept in (inner, ~inner)]

    @cached_property
    def _in_id_order(self) -> tuple[Edges, Tensor]:
        with torch.inference_mode(False):
            g, order = self.graph, grt.argsort(self._nodes)
            src, dst = map(to_tensor, g.edges())
            return edges_of(
                "spmm", grt.Graph(grt.argsort(order)[src], dst, (g.num_src, g.num_dst))
            ), order
