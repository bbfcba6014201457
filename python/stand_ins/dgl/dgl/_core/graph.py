"""The class of graphs. The package adds the transforms to it, as methods."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, Self

import torch

from dgl._core.edges import Edges
from dgl._core.messages import Messages
from dgl.base import NID, NTYPE, PLAIN, DGLError
from dgl.frame import Frame, joined


class _Casts(Messages):
    """Apart, since one of the names hides a built-in type."""

    def long(self) -> Self:
        """Give the graph with int64 ids."""
        return self.astype(torch.int64)

    def int(self) -> Self:
        """Give the graph with int32 ids."""
        return self.astype(torch.int32)


class DGLGraph(_Casts):
    """A directed graph with types and features. Make one with `dgl.graph` or `dgl.heterograph`."""

    def __init__(self, gidx: Any = (), *, multigraph: Any = None, readonly: Any = None) -> None:
        """As in DGL, the two options are outdated: every graph is an editable multigraph."""
        from dgl import convert

        if hasattr(gidx, "tocoo"):
            made = convert.from_scipy(gidx)
        elif hasattr(gidx, "is_directed"):
            made = convert.from_networkx(gidx)
        else:
            made = convert.graph(gidx if len(gidx) else ([], []))
        vars(self).update(vars(made))

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"DGLGraph.{name} is not provided by graphrt's stand-in for DGL")

    def __repr__(self) -> str:
        if self.is_homogeneous:
            return (
                f"Graph(num_nodes={self.num_nodes()}, num_edges={self.num_edges()},\n"
                f"      ndata_schemes={self.node_attr_schemes()}\n"
                f"      edata_schemes={self.edge_attr_schemes()})"
            )
        nodes = {name: self.num_nodes(name) for name in self._ntypes}
        edges = {key: self.num_edges(key) for key in self._relations}
        meta = [(src, dst, name) for src, name, dst in self._relations]
        return f"Graph(num_nodes={nodes},\n      num_edges={edges},\n      metagraph={meta})"

    def __getitem__(self, key: Any) -> DGLGraph:
        """Give one relation, sharing its features; or for ``g[:, "r", :]``, all that match."""
        pattern = key if isinstance(key, tuple) else (slice(None), key, slice(None))
        if len(pattern) != 3 or not all(isinstance(p, str) or p == slice(None) for p in pattern):
            raise DGLError(
                f"a graph is indexed by an edge type, or by three names or slices, got {key!r}"
            )
        found = [
            place
            for place, relation in enumerate(self._relations)
            if all(
                p == name or not isinstance(p, str)
                for p, name in zip(pattern, relation, strict=True)
            )
        ]
        if not found:
            raise DGLError(f"there is no edge type {key!r} among {self._relations}")
        if len(found) > 1:
            return self._merged(found)
        place, types = found[0], list(dict.fromkeys(self._ends[found[0]]))
        made = self._make(
            [(self._ntypes[t], 0) for t in types],
            {self._relations[place]: self._edges[place]},
            self._idtype,
            self._device,
            1 if len(types) == 2 else None,
        )
        made._node_frames, made._edge_frames = (
            [self._node_frames[t] for t in types],
            [self._edge_frames[place]],
        )
        return made

    def _typed_rows(
        self,
        frames: list[Frame],
        places: Sequence[int],
        names: Iterable[str],
        store_type: bool = True,
    ) -> Frame:
        """The frames of several types as one, with each row's type and its id within that."""
        made = joined([frames[place] for place in places], names)
        sizes = torch.tensor([frames[place].num_rows for place in places], device=self._device)
        made[NID] = self._given(
            torch.cat([self._arange(frames[place].num_rows) for place in places])
        )
        if store_type:
            made[NTYPE] = torch.tensor(places, device=self._device).repeat_interleave(sizes)
        return made

    def _flat_edges(self, places: Sequence[int], sides: Sequence[Sequence[int]]) -> Edges:
        """Some relations as one, with each side's nodes numbered one type after another."""
        ends, totals = [], []
        for end, types in enumerate(sides):
            *firsts, total = itertools.accumulate(map(self._count, types), initial=0)
            start = dict(zip(types, firsts, strict=True))
            ends.append(
                torch.cat([self._edges[p].ends[end] + start[self._ends[p][end]] for p in places])
            )
            totals.append(total)
        return Edges(ends[0], ends[1], totals[0], totals[1])

    def _merged(self, places: list[int]) -> DGLGraph:
        def common(frames: list[Frame], among: list[int]) -> Frame:
            names = [name for name in frames[among[0]] if all(name in frames[p] for p in among)]
            made = self._typed_rows(frames, among, names)
            dtype = torch.int64 if frames is self._node_frames else self._idtype
            made.update({name: made[name].to(dtype) for name in (NID, NTYPE)})
            return made

        sides = [sorted({self._ends[place][end] for place in places}) for end in (0, 1)]
        src, dst = ("+".join(self._ntypes[t] for t in types) for types in sides)
        name = "+".join(sorted({self._relations[place][1] for place in places}))
        edges = {(src, name, dst): self._flat_edges(places, sides)}
        is_square = sides[0] == sides[1]
        counts = [(src, 0), (dst, 0)][: 1 if is_square else 2]
        made = self._make(counts, edges, self._idtype, self._device, None if is_square else 1)
        made._node_frames = [common(self._node_frames, types) for types in sides[: len(counts)]]
        made._edge_frames = [common(self._edge_frames, places)]
        return made


class DGLBlock(DGLGraph):
    """One layer of a minibatch, whose sources and destinations are numbered apart."""

    is_block = True

    def __repr__(self) -> str:
        return (
            f"Block(num_src_nodes={self.num_src_nodes()}, num_dst_nodes={self.num_dst_nodes()}, "
            f"num_edges={self.num_edges()})"
        )


def plain(edges: Edges, idtype: torch.dtype, device: torch.device) -> DGLGraph:
    """A graph with no types."""
    return DGLGraph._make([(PLAIN[0], edges.num_src)], {PLAIN: edges}, idtype, device)
