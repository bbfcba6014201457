"""The resident memory of this process."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import graphrt as grt


def _status_bytes(field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) << 10


def resident_bytes() -> int:
    """Once the allocators have given back what they keep."""
    grt.empty_cache()
    ctypes.CDLL(None).malloc_trim(0)
    return _status_bytes("VmRSS")


def peak_bytes(call: Callable[[], Any]) -> int:
    """How far a call raises the resident memory, its result included."""
    before = resident_bytes()
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts again from here.
    call()
    return _status_bytes("VmHWM") - before
