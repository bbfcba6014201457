"""Runs pyg-lib for remote.py."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pyg_lib
import torch

from peers.serving import serve
from workloads.inputs import FANOUTS, seed_batches


class Operations:
    def load(self, _width: int, offsets: np.ndarray, sources: np.ndarray, **_: Any) -> None:
        self.columns = torch.from_numpy(offsets).long(), torch.from_numpy(sources).long()

    def sample(self) -> Callable[[], Any]:
        """It expands only the nodes that are new at each hop, so it draws fewer edges."""
        batches = map(torch.from_numpy, seed_batches(len(self.columns[0]) - 1))

        def draw() -> None:
            pyg_lib.sampler.neighbor_sample(*self.columns, next(batches), FANOUTS[::-1], csc=True)

        return draw


if __name__ == "__main__":
    serve(Operations())
