"""A NetworkX graph as arrays. NetworkX caches one on the graph, and drops it on a change."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from operator import methodcaller
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from graphrt._ffi.adjacency import number_keys
from graphrt._graph import Graph

Node: TypeAlias = Hashable
Numbers: TypeAlias = NDArray[Any]

_values = methodcaller("values")


class Converted:
    """Nodes and edges are in the order of ``adjacency()``, so an undirected edge is there twice.

    Each part is read when it is first needed.
    """

    __networkx_backend__ = "graphrt"

    def __init__(self, original: Any) -> None:
        self.original = original
        self._narrow: set[Hashable] = set()
        self._weights: dict[Hashable, Numbers | None] = {}

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        """A pickled or copied graph gets None in its cache, which NetworkX takes for a miss."""
        return type(None), ()

    def is_directed(self) -> bool:
        return bool(self.original.is_directed())

    def is_multigraph(self) -> bool:
        return bool(self.original.is_multigraph())

    def __len__(self) -> int:
        return len(self.nodes)

    @cached_property
    def nodes(self) -> list[Node]:
        return list(self.original)

    @cached_property
    def ids(self) -> dict[Node, int]:
        return {node: i for i, node in enumerate(self.nodes)}

    @cached_property
    def _rows(self) -> list[Any]:
        rows = map(dict(self.original.adjacency()).__getitem__, self.nodes)
        # A view filters at each pass, and its length may count what it then leaves out.
        return [row if type(row) is dict else dict(row.items()) for row in rows]

    def _entries(self) -> Iterator[Any]:
        return itertools.chain.from_iterable(map(_values, self._rows))

    def _neighbors(self, count: int) -> Numbers:
        """Small ints, the commonest nodes, go through a table, which is faster than a dict."""
        own = np.array(self.nodes if set(map(type, self.nodes)) == {int} else [-1])
        if not 0 <= own.min() <= own.max() < 8 * len(own):
            return number_keys(self._rows, count, np.empty(0, np.int32), self.ids.__getitem__)
        table = np.full(own.max() + 1, -1, np.int32)
        table[own] = np.arange(len(own))
        return number_keys(self._rows, count, table, lambda node: self.ids[node])

    @cached_property
    def ends(self) -> tuple[Numbers, Numbers]:
        counts = np.fromiter(map(len, self._rows), np.int64, len(self))
        src = np.repeat(np.arange(len(self), dtype=np.int32), counts)
        dst = self._neighbors(len(src))
        if not self.is_multigraph():
            return src, dst
        copies = np.fromiter(map(len, self._entries()), np.int64, len(src))
        return np.repeat(src, copies), np.repeat(dst, copies)

    @cached_property
    def graph(self) -> Graph:
        return Graph(*self.ends, len(self))

    def weights(self, name: Hashable | None) -> Numbers | None:
        """Each edge's attribute, or 1 where it has none. None stands for all ones."""
        if name is not None and name not in self._weights:
            self._weights[name] = self._read_weights(name)
        return self._weights.get(name)

    def lengths(self, name: Hashable | None) -> Numbers | None:
        """The same for paths, whose ties depend on the precision that their sums have."""
        weights = self.weights(name)
        if name in self._narrow:
            raise NotImplementedError("graphrt adds up lengths in float64, and these are not")
        return weights

    def _read_weights(self, name: Hashable) -> Numbers | None:
        if not any(self._entries()):  # No edge has any attribute.
            return None
        edges = self._entries()
        if self.is_multigraph():
            edges = itertools.chain.from_iterable(map(_values, edges))
        values = [data.get(name, 1) for data in edges]
        kinds = set(map(type, values))
        if kinds & {np.float16, np.float32, np.longdouble}:
            self._narrow.add(name)
        if kinds <= {int} and values.count(1) == len(values):
            return None
        return exact_numbers(values, kinds)

    def by_node(self, values: Any) -> dict[Node, Any]:
        return dict(zip(self.nodes, values.tolist(), strict=True))

    def named(self, ids: Numbers) -> Iterator[Node]:
        return map(self.nodes.__getitem__, ids.tolist())

    def sets(self, labels: Any) -> Iterator[set[Node]]:
        """The nodes of each label in use, by rising label."""
        members = self.named(np.argsort(labels, kind="stable"))
        sizes = np.bincount(labels)
        return (set(itertools.islice(members, size)) for size in sizes[sizes > 0].tolist())


def exact_numbers(values: list[Any], kinds: Iterable[type]) -> Numbers:
    """Decline what float64 would not add up as Python does, and what the kernels refuse."""
    if not all(issubclass(kind, int | float | np.integer | np.floating) for kind in kinds):
        raise NotImplementedError("graphrt takes only ints and floats")
    numbers = np.array(values)
    with np.errstate(over="ignore"):
        limit = np.inf if numbers.dtype.kind == "f" else 2**53
        if numbers.dtype == object or not numbers.sum(dtype=float) < limit or (numbers < 0).any():
            raise NotImplementedError("graphrt takes no negative, NaN or huge numbers")
    return numbers
