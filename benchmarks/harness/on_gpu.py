"""Timing on a GPU. On the simulator, which PyTorch cannot see, its tensors stay on the CPU."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import graphrt as grt
from harness.timing import Local, UnavailableError

REAL = torch.cuda.is_available()
TORCH_DEVICE = "cuda:0" if REAL else "cpu"


def ours(x: torch.Tensor) -> Any:
    """A tensor as graphrt's kernels are to get it."""
    return x if REAL else grt.from_dlpack(x, device="cuda:0")


def synchronize() -> None:
    grt.cuda.synchronize()
    if REAL:
        torch.cuda.synchronize()


class OnGpu(Local):
    """Waits for the device around each timing, and notes the peak memory of one call."""

    peak = 0

    def result(self) -> np.ndarray | None:
        self.call = min(self.forms, key=lambda form: min(OnGpu(form).seconds(1) for _ in range(2)))
        grt.empty_cache()
        before = grt.cuda.memory_stats(reset_peak=True)["reserved"]
        if REAL:
            torch.cuda.reset_peak_memory_stats()
            before += torch.cuda.memory_allocated()
        value = self.call()
        self.peak = grt.cuda.memory_stats()["peak_reserved"] - before
        self.peak += torch.cuda.max_memory_allocated() if REAL else 0
        if not self.compared:
            return None
        rows = value[:: max(len(value) // 1000, 1)]
        rows = rows.detach().cpu() if torch.is_tensor(rows) else torch.from_dlpack(rows.to("cpu"))
        return rows.double().numpy()

    def seconds(self, calls: int) -> float:
        def batch() -> None:
            for _ in range(calls):
                self.call()
            synchronize()

        synchronize()
        return Local(batch).seconds(1) / calls


def fitting(size: int, make: Callable[[], OnGpu]) -> OnGpu:
    """A peer that needs `size` bytes."""
    if REAL:
        torch.cuda.empty_cache()
        if size > torch.cuda.mem_get_info()[0]:
            raise UnavailableError(f"needs {size / 2**30:.0f} GiB")
    return make()
