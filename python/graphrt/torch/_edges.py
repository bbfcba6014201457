"""What stands for a graph among tensors.

An operator can take only tensors and numbers. So it takes a key: a tensor that holds a graph's
number, and whose storage keeps that graph alive for as long as autograd or compiled code keeps it.
"""

from __future__ import annotations

import itertools
import secrets
import weakref
from collections.abc import Callable, Hashable
from typing import Any, TypeAlias, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.fx.experimental import sym_node
from torch.utils.dlpack import from_dlpack as to_tensor
from torch.utils.weak import WeakIdKeyDictionary

from graphrt import _ffi
from graphrt._graph import Graph
from graphrt.torch._operator import Operator, is_tracing

_T = TypeVar("_T")


class _Owner(np.ndarray[Any, Any]):
    graph: Graph


_owners: weakref.WeakValueDictionary[int, _Owner] = weakref.WeakValueDictionary()
# From a random start, so that a key that was saved by another process names no graph here.
_numbers = itertools.count(secrets.randbits(62))
_memos: Any = WeakIdKeyDictionary()


def _new_key(g: Graph) -> Tensor:
    owner = np.array([number := next(_numbers)], np.int64).view(_Owner)
    # A twin, since `g` may hold the key, and the collector cannot see a cycle through a storage.
    owner.graph = _ffi.rewrap(Graph, g)
    _owners[number] = owner
    return torch.from_numpy(owner)


def graph_of(key: Tensor) -> Graph:
    """Find the graph that a key stands for."""
    owner = _owners.get(int(key))
    if owner is None:
        raise ValueError(
            "the key names no live Graph: a traced program cannot carry one to another process"
        )
    return owner.graph


def remembered(source: Tensor, variant: Hashable, make: Callable[[], _T]) -> _T:
    """Reuse what was made from a tensor, for as long as it lives and has the same values.

    They are compared, since a version counter misses writes through NumPy or ``.data``.
    """
    snapshot, made = _memos.get(source, (None, {}))
    with torch.inference_mode(False):  # What is kept may later be saved for a backward pass.
        if snapshot is None or len(made) > 4 or not torch.equal(snapshot, source):
            made = {}
            _memos[source] = source.clone(), made
        if variant not in made:
            made[variant] = make()
    result: _T = made[variant]
    return result


def _with_loops(index: Tensor, num_src: int, num_dst: int) -> Tensor:
    loops = torch.arange(min(num_src, num_dst), device=index.device)
    return torch.cat([index[:, index[0] != index[1]], loops.expand(2, -1)], 1)


def _ids_with_loops(index: Tensor, num_src: int, num_dst: int) -> Tensor:
    ids, is_loop = torch.arange(index.size(1), device=index.device), index[0] == index[1]
    last = ids.new_full((num_dst,), -1).scatter_reduce(
        0, index[1].long(), ids.where(is_loop, -1), "amax"
    )
    return torch.cat([ids[~is_loop], last[:num_src].where(last[:num_src] >= 0, index.size(1))])


class Edges:
    """A graph's key and sizes. Made directly, it is for tracing, and keeps nothing."""

    def __init__(self, index: Tensor, num_src: int, num_dst: int) -> None:
        self.key: Tensor = _make_key(index, num_src, num_dst)
        self.num_src, self.num_dst, self.num_edges = num_src, num_dst, index.size(1)
        self._index = index

    @property
    def index(self) -> Tensor:
        """The sources and the destinations, as two rows."""
        return self._index

    @property
    def looped(self) -> Edges:
        """As PyG's layers have it: without the loops, and then with one for each node."""
        return Edges(
            _with_loops(self.index, self.num_src, self.num_dst), self.num_src, self.num_dst
        )

    @property
    def looped_ids(self) -> Tensor:
        """The old id of each edge of `looped`. A loop has its node's last, or `num_edges`."""
        return _ids_with_loops(self.index, self.num_src, self.num_dst)


@_ffi.untraced
class GraphEdges(Edges):
    """The same for a Graph, which keeps it, as it keeps what is derived from it."""

    def __init__(self, g: Graph) -> None:
        with torch.inference_mode(False):
            self.key = _new_key(g)
        # The last batch of an epoch is the first with another number of seeds. Where PyTorch can
        # be told to expect that, it is spared a third compilation.
        self.num_dst = getattr(sym_node, "DynamicInt", int)(g.num_dst)
        self.num_src, self.num_edges = g.num_src, g.num_edges
        self._kept: dict[str, Any] = {}

    def _keep(self, name: str, make: Callable[[Tensor, int, int], _T]) -> _T:
        if name not in self._kept:
            with torch.inference_mode(False):
                index = to_tensor(graph_of(self.key).edge_index())
                self._kept[name] = make(index, self.num_src, self.num_dst)
        kept: _T = self._kept[name]
        return kept

    @property
    def index(self) -> Tensor:
        index: Tensor = self._keep("index", lambda both, *_: both)
        return index

    @property
    def looped(self) -> Edges:
        return self._keep("looped", lambda *given: _new_edges(_with_loops(*given), *given[1:]))

    @property
    def looped_ids(self) -> Tensor:
        return self._keep("looped_ids", _ids_with_loops)

    def __reduce__(self) -> tuple[Any, ...]:
        return GraphEdges, (graph_of(self.key),)


class RemoteEdges(Edges):
    """One rank's edges, for graphrt.distributed. A caller has rows only for that rank's nodes.

    They are the destinations of `local`, and its first sources. The rest are the boundary.
    """

    def __init__(self, local: Edges) -> None:
        self.local, self.key, self.num_edges = local, local.key, local.num_edges
        self.num_src = self.num_dst = int(local.num_dst)

    @property
    def index(self) -> Tensor:
        return self.local.index

    @property
    def looped_ids(self) -> Tensor:
        return self.local.looped_ids

    def with_boundary(self, who: str, *arrays: Tensor) -> list[Tensor]:
        """Give each array a row for every source of `local`."""
        raise NotImplementedError

    def in_id_order(self, who: str, x: Tensor | None) -> tuple[Edges, Any]:
        """The edges and all their sources' rows, so numbered that ties go as in the whole graph."""
        raise NotImplementedError

    def spmm(
        self, x: Tensor | None, w: Tensor | None, op: Any, reduce: Any, return_arg: bool
    ) -> Any:
        raise NotImplementedError


class Part:
    """What graphrt.distributed offers in place of a Graph."""

    nodes: Tensor
    _in_torch: RemoteEdges


#: What the functions take as a graph.
AnyGraph: TypeAlias = Graph | Edges | Part


def _new_edges(index: Tensor, num_src: int, num_dst: int) -> Edges:
    return GraphEdges(Graph.from_edge_index(index, (num_src, num_dst)))


def _remembered_edges(index: Tensor, num_src: int, num_dst: int) -> Edges:
    return remembered(index, (num_src, num_dst), lambda: _new_edges(index, num_src, num_dst))


class _MakeKey:
    schema = "graph(Tensor edge_index, SymInt num_src, SymInt num_dst) -> Tensor"

    @staticmethod
    def run(index: Tensor, num_src: int, num_dst: int) -> Tensor:
        return _new_key(graph_of(_remembered_edges(index, num_src, num_dst).key))

    @staticmethod
    def fake(*_: Any) -> Tensor:
        return torch.empty(1, dtype=torch.int64, device="cpu")


_make_key = Operator(_MakeKey)


def edges_from(index: Tensor, num_src: int, num_dst: int) -> Edges:
    """Stand for an edge_index."""
    return (
        Edges(index, num_src, num_dst)
        if is_tracing()
        else _remembered_edges(index, num_src, num_dst)
    )


def edges_of(who: str, g: AnyGraph) -> Edges:
    """Stand for a Graph."""
    if isinstance(g, Edges):
        return g
    if not isinstance(g, (Graph, Part)):
        raise TypeError(f"{who}: g must be a Graph, got {type(g).__name__}")
    edges: Edges = g._in_torch
    return edges
