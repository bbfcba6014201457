"""What stands for a graph among tensors.

An operator can take only tensors and numbers. So it takes a key: a tensor that holds a graph's
number, and whose storage keeps that graph alive for as long as autograd or compiled code keeps it.
"""

from __future__ import annotations

import itertools
import secrets
import weakref
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.fx.experimental import sym_node
from torch.utils.dlpack import from_dlpack as to_tensor

from graphrt import _ffi
from graphrt._graph import Graph, attach, is_stated_bipartite
from graphrt._ops._operation import AnyGraph, GraphPart, Operation, unwrapped
from graphrt.torch._library import define_operator, is_tracing, unwatched

_T = TypeVar("_T")

_DynamicInt = getattr(sym_node, "DynamicInt", int)
_from_edge_index, _sizes = _ffi.native("graph.Graph"), _ffi.native("graph.sizes", brief=True)


class _Owner(np.ndarray[Any, Any]):
    graphs: dict[int, Graph]


_owners: weakref.WeakValueDictionary[int, _Owner] = weakref.WeakValueDictionary()
# From a random start, so that a key that was saved by another process names no graph here.
_numbers = itertools.count(secrets.randbits(62))
_caches: dict[int, Any] = {}  # By the id of a tensor that is alive.


def _new_keys(graphs: Iterable[Graph]) -> Tensor:
    # Twins, since a graph may hold its key, and the collector cannot see a cycle through a storage.
    twins = {next(_numbers): _ffi.rewrap(Graph, g) for g in graphs}
    owner = np.array(list(twins), np.int64).view(_Owner)
    owner.graphs = twins
    _owners.update(dict.fromkeys(twins, owner))
    return torch.from_numpy(owner)


def _new_key(g: Graph) -> Tensor:
    return _new_keys([g])


def graph_of(key: Tensor) -> Graph:
    """Find the graph that a key stands for."""
    owner = _owners.get(number := int(key))
    if owner is None:
        raise ValueError(
            "the key names no live Graph: a traced program cannot carry one to another process, "
            "so give it an edge_index as an input"
        )
    return owner.graphs[number]


def cached_for(source: Tensor, variant: Hashable, make: Callable[[], _T]) -> _T:
    """Reuse what was made from a tensor, for as long as it lives and has the same values.

    They are compared, since a version counter misses writes through NumPy or ``.data``.
    """
    snapshot, made = _caches.get(id(source), (None, {}))
    if variant in made and torch.equal(snapshot, source):
        found: _T = made[variant]
        return found
    with torch.inference_mode(False):  # What is kept may later be saved for a backward pass.
        if snapshot is None:
            weakref.finalize(source, _caches.pop, id(source), None)
        if snapshot is None or len(made) > 4 or not torch.equal(snapshot, source):
            made = {}
            _caches[id(source)] = source.clone(), made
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
    """A graph's key and sizes. Every form of graph becomes one, and then answers for itself."""

    num_src: int
    num_dst: int
    num_edges: int

    #: Whether it is stated to be bipartite, so that no source is a destination.
    two_sets = False

    def __init__(self, key: Tensor, **sizes: int) -> None:
        self.key = key
        for name, size in sizes.items():
            setattr(self, name, size)

    @property
    def graph(self) -> Graph:
        """It cannot be traced."""
        return graph_of(self.key)

    def derived(self, name: Hashable, make: Callable[[], _T]) -> _T:
        """Something that depends on the edges alone, and so is kept if they are."""
        return make()

    def apply(self, call: Operation, run: Callable[[Operation], Any]) -> Any:
        """Carry out a call on these edges. `run` does so where every row is at hand."""
        return run(call)

    def together(self, who: str, check: Callable[[], _T], *alike: Any) -> _T:
        """Run a check. Where processes share the graph, it fails on all if it does on any.

        So it does if they differ in the dtype or the row shape of a tensor in `alike`.
        """
        return check()

    def with_all_sources(self, who: str, x: Tensor | None) -> tuple[Edges, Any]:
        """Edges whose every source has a row, in the order of the whole graph; and those rows."""
        return self, x

    def reverse(self) -> Edges:
        """Turn every edge round."""
        if not is_tracing():
            return self.derived("reverse", lambda: GraphEdges(self.graph.reverse()))
        return Edges(
            _reversed_key(self.key),
            num_src=self.num_dst,
            num_dst=self.num_src,
            num_edges=self.num_edges,
        )

    @property
    def index(self) -> Tensor:
        """The sources and the destinations, as two rows."""
        raise NotImplementedError

    @property
    def flipped(self) -> Edges:
        """As `reverse`, but with an `index`."""
        return _TracedEdges(self.index.flip(0), self.num_dst, self.num_src)

    @property
    def looped(self) -> Edges:
        """As PyG's layers have it: without the loops, and then with one for each node."""
        return _TracedEdges(
            _with_loops(self.index, self.num_src, self.num_dst), self.num_src, self.num_dst
        )

    @property
    def looped_ids(self) -> Tensor:
        """The old id of each edge of `looped`. A loop has its node's last, or `num_edges`."""
        return _ids_with_loops(self.index, self.num_src, self.num_dst)


class OperatorEdges(Edges):
    """Inside an operator. A size that the operation does not name cannot be traced."""

    def __getattr__(self, name: str) -> Any:
        return getattr(graph_of(self.key), name)


class _TracedEdges(Edges):
    """For an edge_index under a tracer. It keeps nothing."""

    def __init__(self, index: Tensor, num_src: int, num_dst: int) -> None:
        super().__init__(
            _make_key(index, num_src, num_dst),
            num_src=num_src,
            num_dst=num_dst,
            num_edges=index.size(1),
        )
        self._index = index

    @property
    def index(self) -> Tensor:
        return self._index


@_ffi.untraced
class GraphEdges(Edges):
    """For a Graph, which keeps it, as it keeps what is derived from it."""

    def __init__(self, g: Graph) -> None:
        # A twin, since `g` holds this, and a cycle would keep both until the collector runs.
        self._graph = _ffi.rewrap(Graph, g)
        num_src, num_dst, self.num_edges = _sizes((g,))
        # The last batch of an epoch is the first with another number of seeds. Where PyTorch can
        # be told to expect that, it is spared a third compilation.
        self.num_src, self.num_dst = num_src, _DynamicInt(num_dst)
        self.two_sets = is_stated_bipartite(g)
        self._cache: dict[Hashable, Any] = {}

    def _kept(self, name: Hashable, make: Callable[[], _T]) -> _T:
        if name not in self._cache:
            with torch.inference_mode(False), unwatched():
                self._cache[name] = make()
        kept: _T = self._cache[name]
        return kept

    def _cached(self, name: str, make: Callable[[Tensor, int, int], _T]) -> _T:
        return self._kept(
            name, lambda: make(to_tensor(self._graph.edge_index()), self.num_src, self.num_dst)
        )

    def derived(self, name: Hashable, make: Callable[[], _T]) -> _T:
        return make() if is_tracing() else self._kept(name, make)

    @property
    def key(self) -> Tensor:  # type: ignore[override]
        return self._kept("key", lambda: _new_key(self._graph))

    @property
    def graph(self) -> Graph:
        return self._graph

    @property
    def index(self) -> Tensor:
        index: Tensor = self._cached("index", lambda both, *_: both)
        return index

    @property
    def flipped(self) -> Edges:
        return self._kept("flipped", lambda: GraphEdges(self._graph.reverse()))

    @property
    def looped(self) -> Edges:
        return self._cached("looped", lambda *given: _new_edges(_with_loops(*given), *given[1:]))

    @property
    def looped_ids(self) -> Tensor:
        return self._cached("looped_ids", _ids_with_loops)

    def __reduce__(self) -> tuple[Any, ...]:
        return GraphEdges, (self._graph,)


attach("_torch_edges", GraphEdges)


def _new_edges(index: Tensor, num_src: int, num_dst: int) -> Edges:
    return GraphEdges(_from_edge_index((*index.unbind(), (int(num_src), int(num_dst)))))


def _cached_edges(index: Tensor, num_src: int, num_dst: int) -> Edges:
    return cached_for(index, (num_src, num_dst), lambda: _new_edges(index, num_src, num_dst))


def _define_graph_operator(
    name: str, schema: str, own_axes: int, make: Callable[..., Graph]
) -> Any:
    """It gives a key, or one for each entry of the axes that vmap adds to its first argument."""

    def keys(first: Tensor, *others: int) -> Tensor:
        if first.ndim == own_axes:
            return _new_key(make(first, *others))
        graphs = (make(one, *others) for one in first.flatten(0, -own_axes - 1))
        return _new_keys(graphs).view(*first.shape[:-own_axes], 1)

    def mapped(_: Any, axes: Any, first: Tensor, *others: int) -> tuple[Tensor, int]:
        return operator(first.movedim(axes[0], 0), *others), 0

    operator = define_operator(
        name,
        schema,
        keys,
        lambda first, *_: torch.empty(*first.shape[:-own_axes], 1, dtype=torch.int64, device="cpu"),
    )
    torch.library.register_vmap(operator, mapped)
    return operator


_make_key = _define_graph_operator(
    "graph",
    "(Tensor edge_index, SymInt num_src, SymInt num_dst) -> Tensor",
    2,
    lambda *given: _cached_edges(*given).graph,
)
_reversed_key = _define_graph_operator(
    "reverse", "(Tensor g) -> Tensor", 1, lambda key: graph_of(key).reverse()
)


def edges_from(index: Tensor, num_src: int, num_dst: int) -> Edges:
    """Stand for an edge_index."""
    return (
        _TracedEdges(index, num_src, num_dst)
        if is_tracing()
        else _cached_edges(index, num_src, num_dst)
    )


def edges_of(who: str, g: AnyGraph) -> Edges:
    """Stand for a Graph."""
    if isinstance(g, Edges):
        return g
    g = unwrapped(g)
    if not isinstance(g, (Graph, GraphPart)):
        raise TypeError(f"{who}: g must be a Graph or an edge_index, got {type(g).__name__}")
    edges: Edges = g._torch_edges  # type: ignore[union-attr]
    return edges
