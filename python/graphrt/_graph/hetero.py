"""HeteroGraph: Graphs with names, over sets of nodes with names."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, ItemsView, Iterable, Iterator, KeysView, Mapping
from typing import Any, Self, TypeAlias, TypeVar

from graphrt._array.ids import nonzero
from graphrt._array.types import Array, Device, Ids
from graphrt._graph import Graph, stated

_T = TypeVar("_T")

#: The type of the sources, the relation's name, and the type of the destinations.
Relation: TypeAlias = tuple[str, str, str]

_MOST_NODES = 2**31 - 1


class UnknownTypeError(KeyError, ValueError):
    """A node type or a relation that the graph lacks: a missing key, and a wrong argument."""

    __str__ = ValueError.__str__


def reverse_of(relation: Relation) -> Relation:
    """The name that `add_reverse` gives."""
    src, name, dst = relation
    return dst, name[4:] if name.startswith("rev_") else f"rev_{name}", src


class HeteroGraph:
    """An immutable graph whose nodes and edges have types. Each type numbers its own from 0.

    Parameters
    ----------
    edges
        For each relation ``(source type, name, destination type)``: ``(src, dst)``, an array with
        those two rows, or a Graph.
    num_nodes
        By node type. By default, one more than the type's greatest id in any relation. A type
        needs no relation.

    Examples
    --------
    >>> hg = grt.HeteroGraph({("user", "rates", "film"): ([0, 1, 1], [0, 0, 2])})
    >>> hg.num_nodes
    {'user': 2, 'film': 3}
    >>> hg["rates"]
    Graph(num_nodes=(2, 3), num_edges=3)
    >>> hg.add_reverse().edge_types
    [('user', 'rates', 'film'), ('film', 'rev_rates', 'user')]
    """

    _graphs: dict[Relation, Graph]
    _num_src: dict[str, int]
    _num_dst: dict[str, int]
    _derived: dict[Hashable, Any]

    def __init__(
        self, edges: Mapping[Relation, Any], num_nodes: Mapping[str, int] | None = None
    ) -> None:
        for name, given in ("edges", edges), ("num_nodes", {} if num_nodes is None else num_nodes):
            if not isinstance(given, Mapping):
                raise TypeError(f"HeteroGraph: {name} must be a dict, got {type(given).__name__}")
        counts = {_node_type(kind): _count(kind, n) for kind, n in (num_nodes or {}).items()}
        relations = {_relation(key): given for key, given in edges.items()}
        for key, given in relations.items():
            if isinstance(given, Graph):
                _declare(counts, key, given)
        graphs = {key: _graph(key, given, counts) for key, given in relations.items()}
        seen: dict[str, int] = {}
        for (src, _, dst), g in graphs.items():
            seen[src] = max(seen.get(src, 0), g.num_src)
            seen[dst] = max(seen.get(dst, 0), g.num_dst)
        counts = {
            kind: counts.get(kind) or seen.get(kind, 0) for kind in (*(num_nodes or ()), *seen)
        }
        graphs = {key: _fitted(key, g, counts) for key, g in graphs.items()}
        if len(devices := {str(g.device) for g in graphs.values()}) > 1:
            raise ValueError(f"HeteroGraph: the edges must be on one device, got {sorted(devices)}")
        self._graphs, self._num_src, self._num_dst, self._derived = graphs, counts, counts, {}

    @classmethod
    def _of(
        cls, graphs: dict[Relation, Graph], num_src: dict[str, int], num_dst: dict[str, int]
    ) -> Self:
        """From parts that are known to fit."""
        made = object.__new__(cls)
        made._graphs, made._num_src, made._num_dst, made._derived = graphs, num_src, num_dst, {}
        return made

    @property
    def node_types(self) -> list[str]:
        """Those of `num_nodes` as it was given, and then the others as they first appear."""
        return list(self._num_src)

    @property
    def edge_types(self) -> list[Relation]:
        """The relations, in the order given."""
        return list(self._graphs)

    @property
    def num_nodes(self) -> dict[str, int]:
        """By node type. In a block, it counts the sources, which begin with the destinations."""
        return dict(self._num_src)

    @property
    def num_src(self) -> dict[str, int]:
        """The same as `num_nodes`."""
        return dict(self._num_src)

    @property
    def num_dst(self) -> dict[str, int]:
        """By node type. Only in a block is it less than `num_nodes`."""
        return dict(self._num_dst)

    @property
    def num_edges(self) -> dict[Relation, int]:
        """By relation."""
        return {key: g.num_edges for key, g in self._graphs.items()}

    @property
    def device(self) -> Device:
        """Where every relation is."""
        return next((g.device for g in self._graphs.values()), Device("cpu"))

    def __getitem__(self, relation: Relation | str) -> Graph:
        """A relation's Graph. Its name alone will do, if no other has it."""
        return self._graphs[self._relation("HeteroGraph", relation)]

    def __iter__(self) -> Iterator[Relation]:
        return iter(self._graphs)

    def __contains__(self, relation: object) -> bool:
        return any(relation in (key, key[1]) for key in self._graphs)

    def keys(self) -> KeysView[Relation]:
        """The relations, so that ``dict(hg)`` has each one's Graph."""
        return self._graphs.keys()

    def items(self) -> ItemsView[Relation, Graph]:
        """Each relation, with its Graph."""
        return self._graphs.items()

    def _relation(self, who: str, key: object) -> Relation:
        if isinstance(key, tuple) and key in self._graphs:
            return key
        found = self._kept("names", self._by_name).get(key, []) if isinstance(key, str) else []
        if len(found) > 1:
            raise UnknownTypeError(f"{who}: {key!r} may be any of the relations {_listed(found)}")
        if not found:
            raise UnknownTypeError(
                f"{who}: there is no relation {key!r}; the graph has {_listed(self._graphs)}"
            )
        return found[0]

    def _by_name(self) -> dict[str, list[Relation]]:
        found: dict[str, list[Relation]] = {}
        for key in self._graphs:
            found.setdefault(key[1], []).append(key)
        return found

    def _reverses(self, key: Relation) -> dict[Relation, bool]:
        """The others that are named as its reverse, or that join its pairs the other way.

        With each, whether it has them under the same edge ids.
        """

        def find() -> dict[Relation, bool]:
            own, found = self._graphs[key], {}
            for other, g in self._graphs.items():
                if other == reverse_of(key):
                    found[other] = False
                if other == key or other[::2] != key[::-2] or g.num_edges != own.num_edges:
                    continue
                turned = own.edges()[::-1]
                if not len(nonzero(g.edge_ids(*turned) < 0)) and (g.num_edges or other in found):
                    ends = zip(g.edges(), turned, strict=True)
                    found[other] = not any(len(nonzero(a != b)) for a, b in ends)
            return found

        return self._kept(("reverses", key), find)

    def _node_type(self, who: str, kind: object) -> str:
        if isinstance(kind, str) and kind in self._num_src:
            return kind
        raise UnknownTypeError(
            f"{who}: there is no node type {kind!r}; the graph has {_listed(self._num_src)}"
        )

    def _by_type(self, who: str, name: str, given: Any) -> dict[str, Any]:
        """An argument's entries that are not None, with checked keys."""
        return _keyed(who, name, given, "node type", self._node_type)

    def _by_relation(self, who: str, name: str, given: Any) -> dict[Relation, Any]:
        return _keyed(who, name, given, "relation", self._relation)

    def _kept(self, name: Hashable, make: Callable[[], _T]) -> _T:
        """Something that depends on the edges alone, made on first use."""
        if name not in self._derived:
            self._derived[name] = make()
        kept: _T = self._derived[name]
        return kept

    def _several(self, given: Any) -> Any:
        """One name or relation stands for a list of it, and not of its parts."""
        is_one = isinstance(given, str) or (isinstance(given, tuple) and given in self._graphs)
        return [given] if is_one else given

    def _whole(self, who: str) -> dict[str, int]:
        if self._num_src != self._num_dst:
            raise ValueError(f"{who}: the graph is a block, with fewer destinations than sources")
        return self._num_src

    def _with_each(self, change: Callable[[Graph], Graph]) -> Self:
        graphs = {key: change(g) for key, g in self._graphs.items()}
        return self._of(graphs, self._num_src, self._num_dst)

    def to(self, device: object) -> Self:
        """Copy the graph to `device`, unless it is there already."""
        target = Device(device)
        return self if target == self.device else self._with_each(lambda g: g.to(target))

    def to_shared(self) -> Self:
        """Copy each relation into shared memory, as `Graph.to_shared` does."""
        return self._with_each(Graph.to_shared)

    def add_reverse(self, relations: Iterable[Relation | str] | None = None) -> Self:
        """Add ``(dst, "rev_" + name, src)`` for each relation, or for some, with the same edge ids.

        One whose reverse is there already is passed over. The two share their storage.
        """
        counts, graphs = self._whole("add_reverse"), dict(self._graphs)
        for given in self._graphs if relations is None else self._several(relations):
            key = self._relation("add_reverse", given)
            graphs.setdefault(reverse_of(key), graphs[key].reverse())
        return self._of(graphs, counts, counts)

    def subgraph(self, nodes: Mapping[str, Ids]) -> tuple[Self, dict[Relation, Array]]:
        """Keep some distinct nodes and the edges among them, and give ``(graph, edge_ids)``.

        Node i of a type is the old ``nodes[type][i]``. A type that is left out stays whole.
        """
        kept, graphs, edge_ids = self._by_type("subgraph", "nodes", nodes), {}, {}
        counts = dict(self._whole("subgraph"))
        for kind, ids in kept.items():
            with naming(f"nodes[{kind!r}]"):
                none = Graph([], [], counts[kind]).to(self.device)
                counts[kind] = none.subgraph(ids)[0].num_nodes
        for key, g in self._graphs.items():
            graphs[key], edge_ids[key] = g.submatrix(kept.get(key[0]), kept.get(key[2]))
        return self._of(graphs, counts, counts), edge_ids

    def edge_subgraph(
        self, edge_ids: Mapping[Relation | str, Ids]
    ) -> tuple[Self, dict[Relation, Array]]:
        """Keep some edges, in the order given, and give ``(graph, edge_ids)``. Every node stays.

        A relation that is left out stays whole, unless it is one from `add_reverse`, which keeps
        the same edges as its twin.
        """
        given, graphs, kept = self._by_relation("edge_subgraph", "edge_ids", edge_ids), {}, {}
        for key in list(given):
            if self._reverses(key).get(reverse_of(key)):
                given.setdefault(reverse_of(key), given[key])
        for key, g in self._graphs.items():
            with naming(f"the relation {key}"):
                graphs[key], kept[key] = g.edge_subgraph(given.get(key, range(g.num_edges)))
        return self._of(graphs, self._num_src, self._num_dst), kept

    def node_type_subgraph(self, node_types: Iterable[str]) -> Self:
        """Keep some node types, and the relations among them."""
        kinds = [self._node_type("node_type_subgraph", kind) for kind in self._several(node_types)]
        return self._only(kinds, [key for key in self._graphs if {key[0], key[2]} <= {*kinds}])

    def edge_type_subgraph(self, relations: Iterable[Relation | str]) -> Self:
        """Keep some relations, and the node types that they join."""
        keys = [self._relation("edge_type_subgraph", key) for key in self._several(relations)]
        return self._only([kind for key in keys for kind in key[::2]], keys)

    def _only(self, kinds: list[str], keys: list[Relation]) -> Self:
        num_src, num_dst = (
            {kind: count for kind, count in counts.items() if kind in kinds}
            for counts in (self._num_src, self._num_dst)
        )
        return self._of({key: self._graphs[key] for key in keys}, num_src, num_dst)

    def to_homogeneous(self) -> tuple[Graph, Array, Array]:
        """Give ``(graph, node_type, edge_type)``: one Graph, and the type of each node and edge.

        Nodes come type after type, and edges relation after relation. A type is its position in
        `node_types` or `edge_types`.

        Examples
        --------
        >>> hg = grt.HeteroGraph({("user", "rates", "film"): ([0, 1], [0, 0])})
        >>> g, node_type, edge_type = hg.to_homogeneous()
        >>> g.edge_index().tolist(), node_type.tolist()
        ([[0, 1], [2, 2]], [0, 0, 1])
        """
        from graphrt._graph import homogeneous  # Here, to keep `import graphrt` quick.

        return homogeneous.joined(self)

    @classmethod
    def from_homogeneous(
        cls,
        g: Graph,
        node_type: Ids,
        edge_type: Ids,
        node_types: Iterable[str],
        edge_types: Iterable[Relation],
    ) -> tuple[Self, dict[str, Array], dict[Relation, Array]]:
        """Split a Graph by type, and give ``(graph, nodes, edge_ids)``, with the old ids by type.

        `node_type` and `edge_type` have a position in `node_types` for each node, and in
        `edge_types` for each edge. Within a type, nodes and edges keep their order.
        """
        from graphrt._graph import homogeneous

        kinds, keys = list(map(_node_type, node_types)), list(map(_relation, edge_types))
        edges, nodes, edge_ids = homogeneous.split(g, node_type, edge_type, kinds, keys)
        return cls(edges, {kind: len(ids) for kind, ids in nodes.items()}), nodes, edge_ids

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return typed_graph, (self._graphs, self._num_src, self._num_dst)

    def __repr__(self) -> str:
        block = "" if self._num_src == self._num_dst else f", num_dst={self._num_dst}"
        device = "" if self.device == "cpu" else f", device={self.device}"
        return f"HeteroGraph(num_nodes={self._num_src}{block}, num_edges={self.num_edges}{device})"


def typed_graph(
    graphs: dict[Relation, Graph], num_src: dict[str, int], num_dst: dict[str, int]
) -> HeteroGraph:
    """Any HeteroGraph, a block too, from its checked parts. Pickles name it."""
    for key, g in graphs.items():
        if not isinstance(g, Graph) or (g.num_src, g.num_dst) != (
            num_src.get(_relation(key)[0]),
            num_dst.get(key[2]),
        ):
            raise ValueError(f"HeteroGraph: {key} must be a Graph with the nodes of its types")
    return HeteroGraph._of(dict(graphs), dict(num_src), dict(num_dst))


class naming:  # noqa: N801
    """Says which part of a typed argument an error is about."""

    def __init__(self, part: str) -> None:
        self._part = part

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: Any, error: Any, _: object) -> None:
        if kind in (ValueError, IndexError, TypeError):
            raise kind(f"{error}, in {self._part}") from None


def _listed(names: Iterable[object]) -> str:
    shown = [repr(name) for name in names]
    return ", ".join(shown[:12] + ["..."] * (len(shown) > 12)) or "none"


def _keyed(
    who: str, name: str, given: Any, by: str, key_of: Callable[[str, object], _T]
) -> dict[_T, Any]:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise TypeError(
            f"{who}: with a HeteroGraph, {name} must be a dict by {by}, got {type(given).__name__}"
        )
    found = {key_of(f"{who}: {name}", key): value for key, value in given.items()}
    if len(found) < len(given):
        raise ValueError(f"{who}: {name} has one {by} twice, by its name and in full")
    return {key: value for key, value in found.items() if value is not None}


def _node_type(kind: object) -> str:
    if not isinstance(kind, str):
        raise TypeError(f"HeteroGraph: a node type must be a str, got {kind!r}")
    return str(kind)


def _relation(key: object) -> Relation:
    if not (isinstance(key, tuple) and len(key) == 3 and all(isinstance(x, str) for x in key)):
        raise TypeError(
            "HeteroGraph: a relation must be three strs, (source type, name, destination type), "
            f"got {key!r}"
        )
    return str(key[0]), str(key[1]), str(key[2])


def _count(kind: str, count: Any) -> int:
    if not hasattr(count, "__index__"):
        raise TypeError(f"HeteroGraph: num_nodes[{kind!r}] must be an int, got {count!r}")
    if not 0 <= operator.index(count) <= _MOST_NODES:
        raise ValueError(
            f"HeteroGraph: num_nodes[{kind!r}] must be between 0 and {_MOST_NODES}, got {count}"
        )
    return operator.index(count)


def _declare(counts: dict[str, int], key: Relation, g: Graph) -> None:
    for kind, count in (key[0], g.num_src), (key[2], g.num_dst):
        if counts.setdefault(kind, count) != count:
            raise ValueError(
                f"HeteroGraph: there are {counts[kind]} nodes of type {kind!r}, but the Graph of "
                f"{key} has {count}"
            )


def _graph(key: Relation, given: Any, counts: dict[str, int]) -> Graph:
    """An end whose count is not known has as many nodes as its ids need."""
    if isinstance(given, Graph):
        return given
    if not hasattr(given, "__len__") or isinstance(given, str | Mapping) or len(given) != 2:
        raise TypeError(f"HeteroGraph: the edges of {key} must be (src, dst), or a Graph")
    ends = given[0], given[1]
    with naming(f"the relation {key}"):
        if key[0] in counts and key[2] in counts:
            return Graph(*ends, (counts[key[0]], counts[key[2]]))
        g = Graph(*ends, bipartite=key[0] != key[2])
        sizes = counts.get(key[0], g.num_src), counts.get(key[2], g.num_dst)
        return g if sizes == (g.num_src, g.num_dst) else Graph(*ends, sizes)


def _fitted(key: Relation, g: Graph, counts: dict[str, int]) -> Graph:
    sizes = counts[key[0]], counts[key[2]]
    if sizes != (g.num_src, g.num_dst) or (key[0] == key[2] and g.bipartite):
        g = Graph(*g.edges(), sizes)
    return stated(g, True) if key[0] != key[2] else g
