"""A graph whose edges are traced values."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Collection, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from graphrt._array.arguments import as_ids
from graphrt._array.types import Array, Ids
from graphrt.jax import _call

_MOST = 2**31 - 1


def checked_ids(who: str, name: str, given: Ids, dtype: Any) -> Array:
    """A JAX array, or a new NumPy one. Where an id does not fit `dtype`, that is an error."""
    array = given if isinstance(given, jax.Array) else np.asarray(as_ids(who, name, given))
    if array.dtype.kind not in "iu":
        raise TypeError(f"{who}: {name} must have an integer dtype, got {array.dtype}")
    if array.ndim != 1:
        raise ValueError(f"{who}: {name} must be one-dimensional, got shape {array.shape}")
    narrow = array.astype(dtype)
    if isinstance(array, np.ndarray) and not np.array_equal(array, narrow):
        raise IndexError(f"{who}: {name} holds an id that does not fit in {narrow.dtype}")
    return narrow


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Grouped:
    """What kernels and descriptions take for an `Edges`. XLA drops what no kernel reads."""

    mask: jax.Array
    compact: Sequence[jax.Array]  # From xla.compact.
    by_src: Sequence[jax.Array]  # From xla.group.
    by_dst: Sequence[jax.Array]
    num_src: int = dataclasses.field(metadata={"static": True})
    num_dst: int = dataclasses.field(metadata={"static": True})

    @property
    def num_edges(self) -> int:
        return self.mask.shape[0]

    def reverse(self) -> Grouped:
        sizes, src, dst, places = self.compact
        compact = [sizes, dst, src, places]
        return Grouped(self.mask, compact, self.by_dst, self.by_src, self.num_dst, self.num_src)

    def padded(self, ends: Collection[str], results: Sequence[bytes] = ()) -> _call.Padded:
        """For a kernel that needs the groupings by some ends."""
        by_src, by_dst = "src" in ends, "dst" in ends
        arrays = [*self.compact, *(self.by_src if by_src else ()), *(self.by_dst if by_dst else ())]
        return _call.Padded(arrays, (self.num_src, self.num_dst, +by_src, +by_dst), results)

    def _by_destination(self) -> list[jax.Array]:
        shapes = _int32_shapes(self.num_dst + 1, self.num_edges, self.num_edges)
        return _call.call("xla.group", [b"edges", self.num_edges], shapes, self.padded(()))


def _int32_shapes(*lengths: int) -> list[jax.ShapeDtypeStruct]:
    return [jax.ShapeDtypeStruct((length,), np.int32) for length in lengths]


def _group(src: jax.Array, dst: jax.Array, num_src: int, num_dst: int) -> Grouped:
    src, dst = _call.varying_as([src, dst], [src, dst])
    arguments = [_call.Input(src), _call.Input(dst), num_src, num_dst]
    compact = _call.call("xla.compact", arguments, _int32_shapes(2, *[len(src)] * 3))
    g = Grouped((src >= 0) & (dst >= 0), compact, [], [], num_src, num_dst)
    return dataclasses.replace(g, by_src=g.reverse()._by_destination(), by_dst=g._by_destination())


def _counts(num_nodes: Any) -> tuple[int, int]:
    pair = num_nodes if isinstance(num_nodes, tuple | list) else (num_nodes, num_nodes)
    try:
        num_src, num_dst = map(operator.index, pair)
    except (TypeError, ValueError):
        raise TypeError(
            f"Edges: num_nodes must be a static int or (num_src, num_dst), got {num_nodes!r}"
        ) from None
    if not (0 <= num_src <= _MOST and 0 <= num_dst <= _MOST):
        raise ValueError(f"Edges: num_nodes must be between 0 and {_MOST}, got {num_nodes}")
    return num_src, num_dst


@jax.tree_util.register_pytree_with_keys_class
class Edges:
    """A graph as a pytree of two id arrays, so that one compilation serves every graph of a size.

    Every function of `graphrt.jax` takes it in place of a Graph.

    Parameters
    ----------
    src, dst
        Edge i runs from ``src[i]`` to ``dst[i]``. An edge with an end of -1 is padding, wherever it
        lies. Nothing reads its row of an argument, and its row of a result is 0.
    num_nodes
        A static int, or ``(num_src, num_dst)``.

    Examples
    --------
    >>> from graphrt.jax import Edges
    >>> e = Edges([0, 1, -1], [2, 2, -1], 3)
    >>> e.in_degrees().tolist(), e.mask.tolist()
    ([0, 0, 2], [True, True, False])
    """

    def __init__(self, src: Ids, dst: Ids, num_nodes: int | tuple[int, int]) -> None:
        src, dst = (
            checked_ids("Edges", name, ids, ids.dtype if isinstance(ids, jax.Array) else np.int32)
            for name, ids in (("src", src), ("dst", dst))
        )
        if len(src) != len(dst):
            raise ValueError(
                f"Edges: src and dst must have one length, got {len(src)} and {len(dst)}"
            )
        for ids in (src, dst):
            if isinstance(ids, np.ndarray):  # A copy, which the grouping must go on matching.
                ids.flags.writeable = False
        self._fill(_counts(num_nodes), src, dst)

    def _fill(self, counts: tuple[int, int], src: Any, dst: Any) -> None:
        self._counts, self._src, self._dst = counts, src, dst
        self._kept: Grouped | None = None
        # Now, in the trace that the ids belong to, so that a loop's body finds it done.
        if self._is_one_graph() and any(isinstance(x, jax.core.Tracer) for x in (src, dst)):
            self._kept = _group(jnp.asarray(src), jnp.asarray(dst), *counts)

    def _is_one_graph(self) -> bool:
        """JAX fills a pytree with anything, and users stack them."""
        return all(
            isinstance(x, jax.Array | np.ndarray)
            and x.ndim == 1
            and jnp.issubdtype(x.dtype, jnp.integer)
            and x.shape == self._src.shape
            for x in (self._src, self._dst)
        )

    def _grouped(self, who: str) -> Grouped:
        if self._kept is None:
            if not self._is_one_graph():
                raise ValueError(
                    f"{who}: an Edges must hold two arrays of ids, of one length, got shapes "
                    f"{np.shape(self._src)} and {np.shape(self._dst)}; map over a stack with vmap"
                )
            with jax.ensure_compile_time_eval():
                made = _group(jnp.asarray(self._src), jnp.asarray(self._dst), *self._counts)
            # An eager shard_map traces even so, and its values end with it.
            if any(isinstance(x, jax.core.Tracer) for x in jax.tree.leaves(made)):
                return made
            self._kept = made
        return self._kept

    @property
    def src(self) -> Array:
        """Each edge's source."""
        return self._src

    @property
    def dst(self) -> Array:
        """Each edge's destination."""
        return self._dst

    @property
    def num_src(self) -> int:
        """How many nodes an edge may start from."""
        return self._counts[0]

    @property
    def num_dst(self) -> int:
        """How many nodes an edge may end at."""
        return self._counts[1]

    @property
    def num_nodes(self) -> int:
        """Both of those, which must be equal."""
        if self.num_src != self.num_dst:
            raise ValueError(
                f"num_nodes: the graph is bipartite, with num_src {self.num_src} and num_dst "
                f"{self.num_dst}"
            )
        return self.num_src

    @property
    def num_edges(self) -> int:
        """The length of `src`, padding included."""
        return int(self._src.shape[-1])

    @property
    def mask(self) -> Array:
        """Whether each edge is real."""
        return (self._src >= 0) & (self._dst >= 0)

    def in_degrees(self) -> jax.Array:
        """Count each node's real incoming edges."""
        return jnp.diff(self._grouped("in_degrees").by_dst[0])

    def out_degrees(self) -> jax.Array:
        """Count each node's real outgoing edges."""
        return jnp.diff(self._grouped("out_degrees").by_src[0])

    def reverse(self) -> Edges:
        """Turn every edge round."""
        turned = object.__new__(Edges)
        turned._counts, turned._src, turned._dst = self._counts[::-1], self._dst, self._src
        turned._kept = None if self._kept is None else self._kept.reverse()
        return turned

    def tree_flatten_with_keys(self) -> tuple[Any, tuple[int, int]]:
        """For JAX."""
        key = jax.tree_util.GetAttrKey
        return ((key("src"), self._src), (key("dst"), self._dst)), self._counts

    def tree_flatten(self) -> tuple[Any, tuple[int, int]]:
        """For JAX."""
        return (self._src, self._dst), self._counts

    @classmethod
    def tree_unflatten(cls, counts: tuple[int, int], ids: Sequence[Any]) -> Edges:
        """For JAX."""
        edges = object.__new__(cls)
        edges._fill(counts, *ids)
        return edges

    def __reduce__(self) -> tuple[Any, ...]:
        return Edges.tree_unflatten, (self._counts, (self._src, self._dst))

    def __repr__(self) -> str:
        return f"Edges(src={self._src!r}, dst={self._dst!r}, num_nodes={self._counts})"


Edges.__module__ = "graphrt.jax"
