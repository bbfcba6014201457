"""What a graph holds: its types, counts, edges and features."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self

import torch
from torch import Tensor

from dgl._core.edges import Edges, as_ids
from dgl._core.views import Features, TypedFeatures, View
from dgl.base import DGLError, Relation, is_all
from dgl.frame import Frame, Scheme

FORMATS = "coo", "csr", "csc"


class Store:
    """A type is known by its place. A block has its sources' types, and then its destinations'.

    The lists are never changed in place, so a shallow copy is a graph of its own.
    """

    _ntypes: list[str]
    _relations: list[Relation]
    _ends: list[tuple[int, int]]
    _sides: tuple[list[int], list[int]]  # The source types, and the destination types.
    _edges: list[Edges]
    _node_frames: list[Frame]
    _edge_frames: list[Frame]
    _idtype: torch.dtype
    _device: torch.device
    _batch_nodes: list[Tensor] | None = None
    _batch_edges: list[Tensor] | None = None
    _formats: tuple[str, ...] = FORMATS
    is_block = False

    @classmethod
    def _make(
        cls,
        counts: Sequence[tuple[str, int]],
        edges: Mapping[Relation, Edges],
        idtype: torch.dtype,
        device: torch.device,
        split: int | None = None,
    ) -> Self:
        """`split` is the number of a block's source types."""
        g = cls.__new__(cls)
        g._ntypes, g._relations, g._edges = (
            [n for n, _ in counts],
            list(edges),
            list(edges.values()),
        )
        g._ends = [(g._ntypes.index(s), g._ntypes.index(d, split or 0)) for s, _, d in edges]
        every = list(range(len(counts)))
        sources, targets = {s for s, _ in g._ends}, {d for _, d in g._ends}
        if split is not None:
            g._sides = every[:split], every[split:]
        elif sources & targets or not edges:
            g._sides = every, every
        else:
            g._sides = [t for t in every if t not in targets], sorted(targets)
        g._node_frames = [Frame(count) for _, count in counts]
        g._edge_frames = [Frame(own.count) for own in g._edges]
        g._idtype, g._device = idtype, device
        return g

    def _with(self, **changes: Any) -> Self:
        made = object.__new__(type(self))
        vars(made).update(vars(self), **changes)
        return made

    def _unbatched(self, nodes: list[Frame], edges: list[Edges], frames: list[Frame]) -> Self:
        """Another graph of the same types, with none of the attributes that a user has added."""
        made = self._with(
            _node_frames=nodes,
            _edges=edges,
            _edge_frames=frames,
            _batch_nodes=None,
            _batch_edges=None,
        )
        for name in vars(made).keys() - Store.__annotations__.keys():
            del vars(made)[name]
        return made

    def _ids(self, name: str, given: Any, count: int | None) -> Tensor:
        if isinstance(given, Tensor) and (given.dtype, given.device) != (
            self._idtype,
            self._device,
        ):
            raise DGLError(
                f"{name} must be {self._idtype} on {self._device}, as the graph's ids are, "
                f"got {given.dtype} on {given.device}"
            )
        return as_ids(name, given, count).to(self._device)

    def _given(self, ids: Tensor) -> Tensor:
        """A copy, since the caller may change it."""
        return ids.to(self._idtype, copy=True)

    def _arange(self, count: int) -> Tensor:
        return torch.arange(count, device=self._device)

    def _count(self, ntype: int) -> int:
        return self._node_frames[ntype].num_rows

    ntypes = property(lambda self: list(self._ntypes))
    etypes = property(lambda self: [name for _, name, _ in self._relations])
    canonical_etypes = property(lambda self: list(self._relations))
    srctypes = property(lambda self: [self._ntypes[t] for t in self._sides[0]])
    dsttypes = property(lambda self: [self._ntypes[t] for t in self._sides[1]])
    is_unibipartite = property(lambda self: self._sides[0] != self._sides[1])
    is_homogeneous = property(lambda self: len(self._ntypes) == len(self._relations) == 1)
    idtype = property(lambda self: self._idtype)
    device = property(lambda self: self._device)

    def _find_ntype(self, ntype: str | None, among: Sequence[int]) -> int:
        if ntype is None and len(among) != 1:
            raise DGLError("the graph has several node types, so one must be named")
        for place in among:
            if ntype is None or self._ntypes[place] == ntype:
                return place
        raise DGLError(f"there is no node type {ntype!r} among {[self._ntypes[t] for t in among]}")

    def get_ntype_id(self, ntype: str | None) -> int:
        """Give a node type's place. "SRC/" or "DST/" before its name picks a side."""
        if isinstance(ntype, str) and ntype[:4] in ("SRC/", "DST/") and self.is_unibipartite:
            return self._find_ntype(ntype[4:], self._sides[ntype[0] == "D"])
        return self._find_ntype(ntype, range(len(self._ntypes)))

    def get_ntype_id_from_src(self, ntype: str | None) -> int:
        """The same among the source types."""
        return self._find_ntype(ntype, self._sides[0])

    def get_ntype_id_from_dst(self, ntype: str | None) -> int:
        """The same among the destination types."""
        return self._find_ntype(ntype, self._sides[1])

    def get_etype_id(self, etype: Any) -> int:
        """Give a relation's place, from its triple or its name."""
        if etype is None and len(self._relations) == 1:
            return 0
        found = [i for i, key in enumerate(self._relations) if etype in (key, key[1])]
        if len(found) == 1:
            return found[0]
        if found or etype is None:
            raise DGLError(f"the edge type {etype!r} is ambiguous: give one of {self._relations}")
        raise DGLError(f"there is no edge type {etype!r} among {self._relations}")

    def to_canonical_etype(self, etype: Any) -> Relation:
        """Give (source type, name, destination type). A triple is given back as it is."""
        return etype if isinstance(etype, tuple) else self._relations[self.get_etype_id(etype)]

    def _total(self, ntype: str | None, side: int) -> int:
        among = self._sides[side]
        return sum(map(self._count, among if ntype is None else [self._find_ntype(ntype, among)]))

    def num_nodes(self, ntype: str | None = None) -> int:
        """Count the nodes of one type, or of all."""
        if ntype is None:
            return sum(frame.num_rows for frame in self._node_frames)
        return self._count(self.get_ntype_id(ntype))

    def num_src_nodes(self, ntype: str | None = None) -> int:
        """The same for the source types."""
        return self._total(ntype, 0)

    def num_dst_nodes(self, ntype: str | None = None) -> int:
        """The same for the destination types."""
        return self._total(ntype, 1)

    def num_edges(self, etype: Any = None) -> int:
        """Count the edges of one type, or of all."""
        if etype is None:
            return sum(edges.count for edges in self._edges)
        return self._edges[self.get_etype_id(etype)].count

    number_of_nodes, number_of_edges = num_nodes, num_edges
    number_of_src_nodes, number_of_dst_nodes = num_src_nodes, num_dst_nodes

    def _node_data(self, among: Sequence[int]) -> Any:
        if len(among) == 1:
            return Features(self._node_frames[among[0]], self._device)
        frames = {self._ntypes[t]: self._node_frames[t] for t in reversed(among)}
        return TypedFeatures(dict(sorted(frames.items())), self._device, str)

    def _node_view(self, find: Callable[[Any], int]) -> View:
        def select(key: Any) -> Features:
            ids, ntype = (
                key
                if isinstance(key, tuple)
                else (None, key)
                if isinstance(key, str)
                else (key, None)
            )
            frame = self._node_frames[find(ntype)]
            is_whole = ids is None or is_all(ids)
            return Features(
                frame, self._device, None if is_whole else self._ids("nodes", ids, frame.num_rows)
            )

        return View(
            lambda ntype=None: self._arange(self._count(find(ntype))).to(self._idtype), select
        )

    ndata = property(lambda self: self._node_data(range(len(self._ntypes))))
    srcdata = property(lambda self: self._node_data(self._sides[0]))
    dstdata = property(lambda self: self._node_data(self._sides[1]))
    nodes = property(lambda self: self._node_view(self.get_ntype_id))
    srcnodes = property(lambda self: self._node_view(self.get_ntype_id_from_src))
    dstnodes = property(lambda self: self._node_view(self.get_ntype_id_from_dst))

    @property
    def edata(self) -> Any:
        """The features of the edges."""
        if len(self._relations) == 1:
            return Features(self._edge_frames[0], self._device)
        frames = dict(zip(self._relations, self._edge_frames, strict=True))
        return TypedFeatures(frames, self._device, self.to_canonical_etype)

    def node_attr_schemes(self, ntype: str | None = None) -> dict[str, Scheme]:
        """Describe each feature of the nodes."""
        return self._node_frames[self.get_ntype_id(ntype)].schemes

    def edge_attr_schemes(self, etype: Any = None) -> dict[str, Scheme]:
        """Describe each feature of the edges."""
        return self._edge_frames[self.get_etype_id(etype)].schemes

    def set_n_initializer(
        self, initializer: Any, field: str | None = None, ntype: str | None = None
    ) -> None:
        """Choose what fills the rows that nothing has set, in one feature or in all."""
        frame = self._node_frames[self.get_ntype_id(ntype)]
        frame.initializers = frame.initializers | {field: initializer}

    def set_e_initializer(
        self, initializer: Any, field: str | None = None, etype: Any = None
    ) -> None:
        """The same for the edges."""
        frame = self._edge_frames[self.get_etype_id(etype)]
        frame.initializers = frame.initializers | {field: initializer}

    def local_var(self) -> Self:
        """Give a graph that shares the tensors, and whose features can be set apart."""
        return self._with(
            _node_frames=[frame.clone() for frame in self._node_frames],
            _edge_frames=[frame.clone() for frame in self._edge_frames],
        )

    clone = local_var

    @contextlib.contextmanager
    def local_scope(self) -> Iterator[None]:
        """Forget, at the end, the features that were set within."""
        before = self._node_frames, self._edge_frames
        self._node_frames, self._edge_frames = ([f.clone() for f in own] for own in before)
        try:
            yield
        finally:
            self._node_frames, self._edge_frames = before

    def to(self, device: Any, **kwargs: Any) -> Self:
        """Give the graph and its features on `device`."""
        device = self._device if device is None else torch.empty(0, device=device).device
        if device == self._device:
            return self

        def moved(items: Any) -> Any:
            return None if items is None else [item.to(device, **kwargs) for item in items]

        return self._with(
            _device=device,
            _edges=[
                Edges(e.ends[0].to(device), e.ends[1].to(device), e.num_src, e.num_dst)
                for e in self._edges
            ],
            **{
                name: moved(getattr(self, name))
                for name in ("_node_frames", "_edge_frames", "_batch_nodes", "_batch_edges")
            },
        )

    def is_pinned(self) -> bool:
        """Tell whether the graph is in pinned memory, which it never is."""
        return False

    def cpu(self) -> Self:
        """Give the graph on the CPU."""
        return self.to("cpu")

    def astype(self, idtype: torch.dtype | None) -> Self:
        """Give the graph with ids of another dtype."""
        return (
            self if idtype in (None, self._idtype) else self._with(_idtype=checked_idtype(idtype))
        )

    def formats(self, formats: str | Sequence[str] | None = None) -> Any:
        """List the allowed formats, or give a graph that allows these. They change no call here."""
        if formats is None:
            return {"created": list(self._formats[:1]), "not created": list(self._formats[1:])}
        asked = {formats} if isinstance(formats, str) else set(formats)
        if not asked or asked - set(FORMATS):
            raise DGLError(f"formats must be among {FORMATS}, got {formats!r}")
        return self._with(_formats=tuple(name for name in FORMATS if name in asked))

    def create_formats_(self) -> None:
        """Group the edges now, as before starting workers."""
        for edges in self._edges:
            edges.degrees(1)

    @property
    def batch_size(self) -> int:
        """The number of graphs in a batch."""
        return len(self._batch_nodes[0]) if self._batch_nodes else 1

    def _batch_sizes(self, of_edges: bool, place: int) -> Tensor:
        known = self._batch_edges if of_edges else self._batch_nodes
        frames = self._edge_frames if of_edges else self._node_frames
        return (
            known[place] if known else torch.tensor([frames[place].num_rows], device=self._device)
        )

    def batch_num_nodes(self, ntype: str | None = None) -> Tensor:
        """Count the nodes of each graph in a batch."""
        return self._given(self._batch_sizes(False, self.get_ntype_id(ntype)))

    def batch_num_edges(self, etype: Any = None) -> Tensor:
        """Count the edges of each graph in a batch."""
        return self._given(self._batch_sizes(True, self.get_etype_id(etype)))

    def _sizes_from(self, given: Any, find: Callable[[Any], int], count: int) -> list[Tensor]:
        items = given.items() if isinstance(given, Mapping) else [(None, given)]
        found = {find(key): as_ids("the counts", sizes).to(self._device) for key, sizes in items}
        if len(found) != count:
            raise DGLError("the counts of a batch must be given for every type")
        return [found[place] for place in range(count)]

    def set_batch_num_nodes(self, val: Any) -> None:
        """Declare the graph a batch, with these numbers of nodes."""
        self._batch_nodes = self._sizes_from(val, self.get_ntype_id, len(self._ntypes))

    def set_batch_num_edges(self, val: Any) -> None:
        """The same for the edges."""
        self._batch_edges = self._sizes_from(val, self.get_etype_id, len(self._relations))


def checked_idtype(idtype: Any) -> torch.dtype:
    if idtype not in (torch.int32, torch.int64):
        raise DGLError(f"ids must be int32 or int64, got {idtype}")
    return idtype  # type: ignore[no-any-return]
