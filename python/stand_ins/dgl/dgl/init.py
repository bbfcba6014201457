"""What fills the rows of a feature that nothing has set."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor


def zero_initializer(shape: Sequence[int], dtype: torch.dtype, ctx: Any, id_range: slice) -> Tensor:
    """Give zeros."""
    return torch.zeros(tuple(shape), dtype=dtype, device=ctx)
