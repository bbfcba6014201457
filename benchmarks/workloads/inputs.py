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
