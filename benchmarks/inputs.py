"""Random features. It needs only NumPy, so that a peer in another environment can share it."""

from __future__ import annotations

import numpy as np


def features(*shape: int, seed: int = 0) -> np.ndarray:
    """Random float32, the same in every process that asks for this shape and seed."""
    values = np.random.default_rng([seed, *shape]).random(shape, np.float32)
    values -= 0.5
    return values


def sample(result: np.ndarray) -> np.ndarray:
    """About a thousand rows, by which two contenders' results are compared."""
    return np.array(result[:: max(len(result) // 1000, 1)], dtype=np.float64)
