"""Random inputs. It needs only NumPy, so that a peer in another environment can share it."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np

FANOUTS = [5, 10, 15]


def features(*shape: int, seed: int = 0) -> np.ndarray:
    """Random float32, the same in every process that asks for this shape and seed."""
    values = np.random.default_rng([seed, *shape]).random(shape, np.float32)
    values -= 0.5
    return values


def seed_batches(nodes: int) -> Iterator[np.ndarray]:
    """Batches of 1,024 nodes, without end."""
    return itertools.cycle(
        np.random.default_rng(0).permutation(nodes)[: nodes // 1024 * 1024].reshape(-1, 1024)
    )


def sample(result: np.ndarray) -> np.ndarray:
    """About a thousand rows, by which two contenders' results are compared."""
    return np.array(result[:: max(len(result) // 1000, 1)], dtype=np.float64)


#: For graphs with types or times, whose samples grow faster.
TWO_FANOUTS = [10, 10]
TYPES = "abc"


def typed_edges(src: np.ndarray, dst: np.ndarray) -> dict[tuple[str, str, str], np.ndarray]:
    """Deal a graph's nodes out to three types, which makes nine relations of two rows each."""
    (src, src_type), (dst, dst_type) = (np.divmod(ids.astype(np.int64), 3) for ids in (src, dst))
    return {
        (a, f"{a}{b}", b): np.stack([src, dst])[:, (src_type == i) & (dst_type == j)]
        for i, a in enumerate(TYPES)
        for j, b in enumerate(TYPES)
    }


def times(count: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).integers(2**30, size=count)


def unit_cubes() -> np.ndarray:
    """32 sets of 4,096 points."""
    return features(32 * 4096, 3) + 0.5


def molecule(rng: np.random.Generator, size: int) -> np.ndarray:
    """Its bonds, one way: a tree, and two more."""
    tree = np.stack([np.arange(1, size), rng.integers(np.arange(1, size))])
    return np.hstack([tree, rng.choice(size, (2, 2), replace=False)])
