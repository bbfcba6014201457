"""Graph. The modules beside it hold its methods, and the functions of graphs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self, SupportsIndex

from graphrt import _ffi
from graphrt._array.arguments import as_ids, as_size
from graphrt._array.ndarray import NDArray
from graphrt._array.types import Array, Device, Ids
from graphrt._graph import convert, lookup, transforms

_create = _ffi.native("graph.Graph")
_from_csr = _ffi.native("graph.from_csr")
_from_csc = _ffi.native("graph.from_csc")
_to_shared = _ffi.native("graph.to_shared")
_open_shared = _ffi.native("graph.open_shared")
_shared_name = _ffi.native("graph.shared_name", brief=True)
_sizes = _ffi.native("graph.sizes", brief=True)
_num_nodes = _ffi.native("graph.num_nodes", brief=True)
_device = _ffi.native("graph.device", brief=True)
_reverse = _ffi.native("graph.reverse", brief=True)
_edges = _ffi.native("graph.edges")
_in_degrees = _ffi.native("graph.in_degrees")
_out_degrees = _ffi.native("graph.out_degrees")
_to = _ffi.native("graph.to")
_prepare = _ffi.native("graph.prepare")
_state = _ffi.native("graph.state_bipartite", brief=True)
_is_stated = _ffi.native("graph.is_stated_bipartite", brief=True)


def _if_given(bipartite: bool | None) -> dict[str, bool]:
    """A subclass's constructor may not know the keyword."""
    return {} if bipartite is None else {"bipartite": bipartite}


@_ffi.untraced
class Graph(_ffi.Object):
    """An immutable directed multigraph, with its own checked copy of the ids.

    Edge i is the i-th pair given, and every edge array, in or out, is in that order. Messages flow
    from source to destination.

    Parameters
    ----------
    src, dst
        Node ids, of any integer dtype. The graph lives on their device.
    num_nodes
        An int, or ``(num_src, num_dst)`` for a bipartite graph; at most 2**31 - 1. By default, one
        more than the greatest id.
    bipartite
        Whether the sources and the destinations are two sets of nodes, even if there are as many of
        each. By default they are if their numbers differ. True counts each set on its own.

    Examples
    --------
    >>> g = grt.Graph([0, 1, 1], [1, 2, 2])
    >>> g
    Graph(num_nodes=3, num_edges=3)
    >>> g.in_degrees().tolist()
    [0, 1, 2]
    """

    __slots__ = ("_attached",)
    _attached: dict[str, Any]

    def __new__(
        cls,
        src: Ids,
        dst: Ids,
        num_nodes: SupportsIndex | tuple[SupportsIndex, SupportsIndex] | None = None,
        *,
        bipartite: bool | None = None,
    ) -> Self:
        ends = as_ids("Graph", "src", src), as_ids("Graph", "dst", dst)
        return _ffi.rewrap(cls, _create((*ends, as_size(num_nodes), bipartite)))

    @classmethod
    def from_csr(
        cls, indptr: Ids, indices: Ids, num_src: int, *, bipartite: bool | None = None
    ) -> Self:
        """Take one row per destination, so that `spmm` is that matrix times ``x``.

        Edge i is ``indices[i]``, so the matrix's data are the weights as they stand.
        """
        rows = as_ids("Graph.from_csr", "indptr", indptr)
        columns = as_ids("Graph.from_csr", "indices", indices)
        return _ffi.rewrap(cls, _state((_from_csr((rows, columns, as_size(num_src))), bipartite)))

    @classmethod
    def from_csc(
        cls, indptr: Ids, indices: Ids, num_dst: int, *, bipartite: bool | None = None
    ) -> Self:
        """Take one column per source. Edge i goes to ``indices[i]``."""
        columns = as_ids("Graph.from_csc", "indptr", indptr)
        rows = as_ids("Graph.from_csc", "indices", indices)
        return _ffi.rewrap(cls, _state((_from_csc((columns, rows, as_size(num_dst))), bipartite)))

    @classmethod
    def from_edge_index(
        cls,
        edge_index: Array,
        num_nodes: SupportsIndex | tuple[SupportsIndex, SupportsIndex] | None = None,
        *,
        bipartite: bool | None = None,
    ) -> Self:
        """Take PyG's form: two rows, of sources and of destinations."""
        return cls(*convert.ends_of_edge_index(edge_index), num_nodes, **_if_given(bipartite))

    @classmethod
    def from_scipy(cls, m: Any, *, bipartite: bool | None = None) -> Self:
        """Take a SciPy sparse matrix, whose stored entry (i, j) is an edge from i to j.

        Edges are in the order of ``m.tocoo()``, so ``m.tocoo().data`` are their weights.
        """
        return cls(*convert.ends_of_scipy(m), **_if_given(bipartite))

    @classmethod
    def from_networkx(cls, G: Any) -> Self:  # noqa: N803
        """Take a NetworkX graph. Node i is ``list(G)[i]``, and edge i is ``list(G.edges)[i]``.

        For an undirected graph, the reverses of those edges follow in the same order, self-loops
        aside.
        """
        return cls(*convert.ends_of_networkx(G))

    @classmethod
    def from_torch_sparse(cls, m: Any, *, bipartite: bool | None = None) -> Self:
        """Take a COO, CSR or CSC tensor, whose stored entry (i, j) is an edge from i to j.

        Edges are in the order of the stored values. PyG's ``adj_t`` is the transpose, and so needs
        `reverse`.
        """
        return cls(*convert.ends_of_torch_sparse(m), **_if_given(bipartite))

    edge_index = convert.edge_index
    to_scipy = convert.to_scipy
    to_networkx = convert.to_networkx
    to_torch_sparse = convert.to_torch_sparse

    to_csr = lookup.to_csr
    to_csc = lookup.to_csc
    find_edges = lookup.find_edges
    edge_ids = lookup.edge_ids
    has_edges = lookup.has_edges
    edges_between = lookup.edges_between
    in_edges = lookup.in_edges
    out_edges = lookup.out_edges

    sort_edges = transforms.sort_edges
    coalesce = transforms.coalesce
    to_undirected = transforms.to_undirected
    add_self_loops = transforms.add_self_loops
    remove_self_loops = transforms.remove_self_loops
    remove_edges = transforms.remove_edges
    edge_subgraph = transforms.edge_subgraph
    submatrix = transforms.submatrix
    subgraph = transforms.subgraph
    k_hop_subgraph = transforms.k_hop_subgraph
    relabel = transforms.relabel
    permute = transforms.permute
    compact = transforms.compact
    locality_order = transforms.locality_order

    @property
    def num_nodes(self) -> int:
        """The number of nodes. ValueError for a bipartite graph."""
        return int(_num_nodes((self,)))

    @property
    def bipartite(self) -> bool:
        """Whether the sources and the destinations are two sets of nodes."""
        return is_stated_bipartite(self) or self.num_src != self.num_dst

    @property
    def num_src(self) -> int:
        """The number of source nodes."""
        return int(_sizes((self,))[0])

    @property
    def num_dst(self) -> int:
        """The number of destination nodes."""
        return int(_sizes((self,))[1])

    @property
    def num_edges(self) -> int:
        """The number of edges."""
        return int(_sizes((self,))[2])

    @property
    def device(self) -> Device:
        """Where the graph, and so its features, must be."""
        device: Device = _device((self,))
        return device

    def edges(self) -> tuple[NDArray, NDArray]:
        """Copy out the sources and the destinations."""
        src, dst = _edges((self,))
        return src, dst

    def in_degrees(self) -> NDArray:
        """Count the edges into each destination."""
        degrees: NDArray = _in_degrees((self,))
        return degrees

    def out_degrees(self) -> NDArray:
        """Count the edges out of each source."""
        degrees: NDArray = _out_degrees((self,))
        return degrees

    def reverse(self) -> Graph:
        """Turn every edge round, under its old id. The two graphs share their storage."""
        graph: Graph = _reverse((self,))
        return graph

    def to(self, device: object) -> Graph:
        """Copy the graph to `device`, unless it is there already."""
        target = Device(device)
        graph: Graph = self if target == self.device else _to((self, target))
        return graph

    def prepare(self, w: Array | None = None) -> NDArray:
        """Lay out the graph, and a snapshot of `w`, for repeated use.

        Returns
        -------
        NDArray
            An opaque array: ``spmm(packed, x)`` has the bits of ``spmm(g, x, w)``.
        """
        packed: NDArray = _prepare((self, w))
        return packed

    def to_shared(self, name: str | None = None) -> Self:
        """Copy the graph, grouped both ways, into shared memory.

        `multiprocessing` then hands it to a worker by name, and `pickle` still by value. The name
        lives as long as some process holds the graph, so keep it until the workers have theirs.
        """
        return self._sent_by_name(_to_shared((self, name)))

    @classmethod
    def open_shared(cls, name: str) -> Self:
        """Open, without a copy, a graph that some process of this user holds."""
        return cls._sent_by_name(_open_shared((name,)))

    @property
    def shared_name(self) -> str | None:
        """The name for `open_shared`, if the graph has one."""
        name: str | None = _shared_name((self,))
        return name

    @classmethod
    def _sent_by_name(cls, shared: Graph) -> Self:
        from multiprocessing.reduction import ForkingPickler  # Here, because it is slow to import.

        ForkingPickler.register(
            cls, lambda g: (cls.open_shared, (g.shared_name,)) if g.shared_name else g.__reduce__()
        )
        return _ffi.rewrap(cls, shared)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        src, dst = (ids.astype("int32") for ids in self.edges())
        counts = self.num_src, self.num_dst
        if is_stated_bipartite(self):
            return bipartite_graph, (type(self), src, dst, counts)
        return type(self), (src, dst, counts)

    def __repr__(self) -> str:
        num_src, num_dst, num_edges = _sizes((self,))
        nodes = (num_src, num_dst) if self.bipartite else num_src
        flag = ", bipartite=True" if self.bipartite and num_src == num_dst else ""
        device = "" if self.device == "cpu" else f", device={self.device}"
        return f"Graph(num_nodes={nodes}, num_edges={num_edges}{flag}{device})"


def is_stated_bipartite(g: Graph) -> bool:
    """Whether it, and what is derived from it, is bipartite whatever the counts."""
    return bool(_is_stated((g,)))


def stated(g: Graph, bipartite: bool | None) -> Graph:
    """The same edges, as if they had been given with `bipartite`."""
    graph: Graph = _state((g, bipartite))
    return graph


def bipartite_graph(cls: type[Graph], src: Ids, dst: Ids, counts: tuple[int, int]) -> Graph:
    """Pickles name it, since they cannot give a keyword."""
    if not issubclass(cls, Graph):
        raise TypeError(f"expected a kind of Graph, got {cls!r}")
    return cls(src, dst, counts, bipartite=True)


def far_ids_advice(nodes: int, edges: int) -> str:
    """Why memory ran out, if most of a graph's nodes are only gaps between its ids."""
    if nodes < 16 * edges + 2**20:
        return ""
    return (
        f". Memory goes by the greatest id, so the graph has {nodes} nodes for {edges} edges: to "
        "keep only those with edges, use Graph.compact, or when reading a file pass relabel=True"
    )


def _memory_advice(args: tuple[object, ...]) -> str:
    g = next((value for value in args if isinstance(value, Graph)), None)
    return "" if g is None else far_ids_advice(max(g.num_src, g.num_dst), g.num_edges)


_ffi.classes["graphrt.Graph"] = Graph
_ffi.memory_advice.append(_memory_advice)


def attach(name: str, make: Callable[[Graph], object]) -> None:
    """Give every Graph an attribute that a higher layer makes on first use, and the graph keeps."""

    def get(g: Graph) -> object:
        if not hasattr(g, "_attached"):
            g._attached = {}
        if name not in g._attached:
            g._attached[name] = make(g)
        return g._attached[name]

    setattr(Graph, name, property(get))
    _ffi.untraced(Graph)
