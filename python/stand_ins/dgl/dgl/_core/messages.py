"""Message passing, with built-in functions or the user's own."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor

import graphrt as grt
from dgl._core import kernels
from dgl._core.edges import Edges
from dgl._core.edits import Edits
from dgl.base import ALL, DGLError, is_all
from dgl.frame import Frame, take
from dgl.function import Message, Reducer
from dgl.udf import EdgeBatch, NodeBatch

Tensors: TypeAlias = dict[str, Tensor]


class _Part(NamedTuple):
    """All of a relation, or some of its edges. `nodes` are the destinations that `edges` counts."""

    place: int
    edges: Edges
    frames: dict[str, Frame]  # By "u", "v" and "e".
    edge_ids: Tensor | None = None
    nodes: Tensor | None = None

    def operands(self, message: Message) -> list[Tensor]:
        return [self.frames[place][name] for place, name in message.operands]


class Messages(Edits):
    """Each method writes its results as features."""

    def _whole(self, place: int) -> _Part:
        src, dst = (self._node_frames[t] for t in self._ends[place])
        return _Part(place, self._edges[place], {"u": src, "v": dst, "e": self._edge_frames[place]})

    def _part(self, place: int, ids: Tensor, nodes: Tensor | None = None) -> _Part:
        """With `nodes`, which rise, only those destinations take part."""
        _, edges, frames, _, _ = self._whole(place)
        frames["e"], (src, dst) = frames["e"].subframe(ids), edges.pick(ids)
        if nodes is not None:
            frames["v"], dst = frames["v"].subframe(nodes), torch.searchsorted(nodes, dst)
        return _Part(
            place, Edges(src, dst, edges.num_src, frames["v"].num_rows), frames, ids, nodes
        )

    def _edge_batch(self, part: _Part) -> EdgeBatch:
        src, dst = (
            part.frames[end].subframe(ids) for end, ids in zip("uv", part.edges.ends, strict=True)
        )
        ids = functools.partial(self._in_form, self._edges[part.place], part.edge_ids, "all")
        return EdgeBatch(self._relations[part.place], src, dst, part.frames["e"], ids)

    def _send(self, part: _Part, message: Any) -> Tensors:
        if not isinstance(message, Message):
            return _checked(message(self._edge_batch(part)))
        places = [place for place, _ in message.operands]
        return {
            message.out_field: kernels.sddmm(
                part.edges, message.op, places, *part.operands(message)
            )
        }

    def _fused(self, part: _Part, message: Message, reduce: str) -> Tensor | None:
        """None if the messages must be stored first."""
        places = "".join(place for place, _ in message.operands)
        if places not in ("u", "e", "ue", "eu") or message.op == "dot":
            return None
        if places == "eu" and message.op not in ("add", "mul"):
            return None
        given = dict(zip(places, part.operands(message), strict=True))
        op = "mul" if message.op == "copy" else message.op
        return kernels.spmm(part.edges, op, reduce, given.get("u"), given.get("e"))

    def _reduce(self, part: _Part, message: Any, reducer: Any) -> Tensors:
        if not isinstance(reducer, Reducer):
            return self._reduce_by_degree(part, self._send(part, message), reducer)
        if isinstance(message, Message) and message.out_field != reducer.msg_field:
            raise DGLError(
                f"the message is {message.out_field!r}, and the reducer takes {reducer.msg_field!r}"
            )
        out = self._fused(part, message, reducer.name) if isinstance(message, Message) else None
        if out is None:
            out = kernels.spmm(
                part.edges, "mul", reducer.name, None, self._send(part, message)[reducer.msg_field]
            )
        return {reducer.out_field: out}

    def _reduce_by_degree(self, part: _Part, messages: Tensors, reducer: Any) -> Tensors:
        Frame(part.edges.count).write(messages, None, self._device)
        groups, frame = kernels.by_degree(part.edges), part.frames["v"]
        if not groups:
            return {}
        # One gather for all the degrees, since each has a gradient as large as the messages.
        # Only the parts are ever written to, which is what that kind of split allows.
        order, sizes = (
            torch.cat([ids.flatten() for _, ids in groups]),
            [ids.numel() for _, ids in groups],
        )
        mail = {
            name: take(values, order).unsafe_split_with_sizes(sizes)
            for name, values in messages.items()
        }
        results = []
        for i, (nodes, ids) in enumerate(groups):
            box = {name: parts[i].unflatten(0, tuple(ids.shape)) for name, parts in mail.items()}
            own = self._given(nodes if part.nodes is None else part.nodes[nodes])
            results.append(
                _checked(
                    reducer(
                        NodeBatch(self._relations[part.place][2], own, frame.subframe(nodes), box)
                    )
                )
            )
        out = Frame(frame.num_rows)
        out.initializers = frame.initializers
        values = {name: torch.cat([result[name] for result in results]) for name in results[0]}
        out.write(values, torch.cat([nodes for nodes, _ in groups]), self._device)
        return dict(out)

    def _node_batch(
        self, ntype: int, ids: Tensor | None, fresh: Tensors | None = None
    ) -> NodeBatch:
        frame = self._node_frames[ntype]
        data = frame.clone() if ids is None else frame.subframe(ids)
        data.update(fresh or {})
        return NodeBatch(
            self._ntypes[ntype],
            self._given(self._arange(frame.num_rows) if ids is None else ids),
            data,
        )

    def _receive(self, part: _Part, message: Any, reducer: Any, apply: Any) -> Tensors:
        out = self._reduce(part, message, reducer)
        if apply is None:
            return out
        # It sees the reducer's results, and only its own are stored.
        return _checked(apply(self._node_batch(self._ends[part.place][1], part.nodes, out)))

    def _update(self, part: _Part, *functions: Any) -> None:
        frame = self._node_frames[self._ends[part.place][1]]
        frame.write(self._receive(part, *functions), part.nodes, self._device)

    def update_all(
        self, message_func: Any, reduce_func: Any, apply_node_func: Any = None, etype: Any = None
    ) -> None:
        """Send along every edge, and reduce at every destination."""
        if etype is not None or len(self._relations) == 1:
            return self._update(
                self._whole(self.get_etype_id(etype)), message_func, reduce_func, apply_node_func
            )
        if (
            not (isinstance(message_func, Message) and isinstance(reduce_func, Reducer))
            or reduce_func.name == "mean"
        ):
            raise DGLError(
                "over several edge types, this takes only built-in functions, "
                "and not mean: use multi_update_all"
            )
        into: dict[int, list[Tensor]] = {}
        picks = reduce_func.name != "sum"
        empty = math.inf if reduce_func.name == "min" else -math.inf
        for part in self._having(message_func):
            out = self._reduce(part, message_func, reduce_func)[reduce_func.out_field]
            if picks:  # A relation with no edge into a node has no say there.
                out = kernels.where_no_edges(part.edges, out, empty)
            into.setdefault(self._ends[part.place][1], []).append(out)
        for ntype, parts in into.items():
            out = kernels.combined(parts, reduce_func.name)
            self._node_frames[ntype][reduce_func.out_field] = (
                out.masked_fill(out == empty, 0) if picks else out
            )
            if apply_node_func is not None:
                self._apply(apply_node_func, ntype, None)
        return None

    def _having(self, message: Message) -> list[_Part]:
        """The relations that have its operands."""
        parts = map(self._whole, range(len(self._relations)))
        return [
            p for p in parts if all(name in p.frames[place] for place, name in message.operands)
        ]

    def multi_update_all(
        self, etype_dict: Mapping[Any, Any], cross_reducer: Any, apply_node_func: Any = None
    ) -> None:
        """Run `update_all` with each relation's own functions, and combine by node type."""
        into: dict[int, dict[str, list[Tensor]]] = {}
        for place, functions in sorted(
            (self.get_etype_id(key), own) for key, own in etype_dict.items()
        ):
            if len(functions) not in (2, 3):
                raise DGLError(
                    "each edge type takes a message function, a reducer, and at most one more"
                )
            found = into.setdefault(self._ends[place][1], {})
            for name, out in self._receive(self._whole(place), *(*functions, None)[:3]).items():
                found.setdefault(name, []).append(out)
        for ntype, found in into.items():
            results = {
                name: kernels.combined(parts, cross_reducer) for name, parts in found.items()
            }
            self._node_frames[ntype].write(results, None, self._device)
            if apply_node_func is not None:
                self._apply(apply_node_func, ntype, None)

    def _apply(self, func: Any, ntype: int, ids: Tensor | None) -> None:
        self._node_frames[ntype].write(
            _checked(func(self._node_batch(ntype, ids))), ids, self._device
        )

    def _nodes_named(self, ntype: int, given: Any) -> Tensor | None:
        return None if is_all(given) else self._ids("nodes", given, self._count(ntype))

    def apply_nodes(self, func: Any, v: Any = ALL, ntype: str | None = None) -> None:
        """Set features of the nodes from their others."""
        place = self.get_ntype_id(ntype)
        self._apply(func, place, self._nodes_named(place, v))

    def _part_named(self, edges: Any, etype: Any) -> _Part:
        place = self.get_etype_id(etype)
        ids = self._edges_named(self._edges[place], edges)
        return self._whole(place) if ids is None else self._part(place, ids)

    def apply_edges(self, func: Any, edges: Any = ALL, etype: Any = None) -> None:
        """Set features of the edges from their own and their ends'."""
        is_typed = (
            etype is None
            and len(self._relations) > 1
            and isinstance(func, Message)
            and is_all(edges)
        )
        for part in self._having(func) if is_typed else [self._part_named(edges, etype)]:
            self._edge_frames[part.place].write(self._send(part, func), part.edge_ids, self._device)

    def send_and_recv(
        self,
        edges: Any,
        message_func: Any,
        reduce_func: Any,
        apply_node_func: Any = None,
        etype: Any = None,
    ) -> None:
        """Send along some edges, and reduce at their destinations."""
        place = self.get_etype_id(etype)
        ids = self._edges_named(self._edges[place], edges)
        ids = self._arange(self._edges[place].count) if ids is None else ids
        if len(ids):
            nodes = grt.unique(self._edges[place].ends[1][ids])
            self._update(self._part(place, ids, nodes), message_func, reduce_func, apply_node_func)

    def pull(
        self,
        v: Any,
        message_func: Any,
        reduce_func: Any,
        apply_node_func: Any = None,
        etype: Any = None,
    ) -> None:
        """Update some nodes from all the edges into them."""
        place = self.get_etype_id(etype)
        nodes = grt.unique(self._nodes_at(self._edges[place], 1, v))
        if len(nodes):
            part = self._part(place, self._edges[place].at(1, nodes), nodes)
            self._update(part, message_func, reduce_func, apply_node_func)

    def push(
        self,
        u: Any,
        message_func: Any,
        reduce_func: Any,
        apply_node_func: Any = None,
        etype: Any = None,
    ) -> None:
        """Send along the edges out of some nodes."""
        self.send_and_recv(
            self.out_edges(u, "eid", etype), message_func, reduce_func, apply_node_func, etype
        )

    def prop_nodes(
        self,
        nodes_generator: Iterable[Any],
        message_func: Any,
        reduce_func: Any,
        apply_node_func: Any = None,
        etype: Any = None,
    ) -> None:
        """Run `pull` on each group of nodes in turn."""
        for nodes in nodes_generator:
            self.pull(nodes, message_func, reduce_func, apply_node_func, etype)

    def prop_edges(
        self,
        edges_generator: Iterable[Any],
        message_func: Any,
        reduce_func: Any,
        apply_node_func: Any = None,
        etype: Any = None,
    ) -> None:
        """Run `send_and_recv` on each group of edges in turn."""
        for edges in edges_generator:
            self.send_and_recv(edges, message_func, reduce_func, apply_node_func, etype)

    def filter_nodes(self, predicate: Any, nodes: Any = ALL, ntype: str | None = None) -> Tensor:
        """Give the ids of the nodes for which `predicate` is true."""
        place = self.get_ntype_id(ntype)
        batch = self._node_batch(place, self._nodes_named(place, nodes))
        return batch.nodes()[predicate(batch).flatten().bool()]

    def filter_edges(self, predicate: Any, edges: Any = ALL, etype: Any = None) -> Any:
        """Give the ids of the edges for which `predicate` is true."""
        batch = self._edge_batch(self._part_named(edges, etype))
        return batch.edges()[2][predicate(batch).flatten().bool()]


def _checked(result: Any) -> Tensors:
    if not isinstance(result, Mapping):
        raise DGLError(f"a user-defined function must return a dict, got {type(result).__name__}")
    return dict(result)
