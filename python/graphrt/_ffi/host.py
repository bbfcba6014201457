"""Loads the native library so that it and the libraries around it do not spoil each other."""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
import sys
from collections.abc import Iterator

_BINDING = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY")
_RUNTIMES = {"libstdc++.so.6": rb"(?:GLIBCXX|CXXABI)_[\d.]+", "libgomp.so.1": rb"GOMP_\d[\d.]*"}


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def prefer_own_runtimes(core: str) -> None:
    """Load this Python's own C++ and OpenMP runtimes, as in conda, if `core` can use them.

    The first copy to be loaded serves the whole process, and the system's may be too old for the
    environment's other packages.
    """
    for name, versions in _RUNTIMES.items():
        if os.path.isfile(path := os.path.join(sys.base_prefix, "lib", name)):
            offered, needed = _read(path), set(re.findall(versions, _read(core)))
            # A wheel's library has libstdc++ inside, and so needs none.
            if needed and all(version in offered for version in needed):
                with contextlib.suppress(OSError):
                    ctypes.CDLL(path)
                    ctypes.CDLL(name)  # Conda's libgomp may be a link to LLVM's, of another name.


def _cpus_of_other_runtimes() -> set[int]:
    """All those that the OpenMP runtimes in this process bind their threads to."""
    cpus: set[int] = set()
    for path in set(re.findall(rb"/\S*/lib[gi]?omp[^/\s]*", _read("/proc/self/maps"))):
        with contextlib.suppress(OSError, AttributeError):
            runtime = ctypes.CDLL(os.fsdecode(path))
            for place in range(runtime.omp_get_num_places()):
                ids = (ctypes.c_int * runtime.omp_get_place_num_procs(place))()
                runtime.omp_get_place_proc_ids(place, ids)
                cpus.update(ids)
    return cpus


@contextlib.contextmanager
def every_allowed_cpu() -> Iterator[None]:
    """Show a runtime that starts meanwhile all the CPUs, and then put the thread's mask back.

    With binding on, each runtime pins the thread that loads it to one core, and the next then takes
    that core for the whole machine.
    """
    if not any(name in os.environ for name in _BINDING):
        yield
        return
    cpus, before = _cpus_of_other_runtimes(), os.sched_getaffinity(0)
    os.sched_setaffinity(0, cpus | before)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)
