"""Time graphrt beside its peers and print one table. docs/benchmarks.md gives the method."""

from __future__ import annotations

import argparse
import os
import statistics
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

# One OpenMP runtime for all: a second one's idle threads would spin against the first's.
os.environ["MKL_THREADING_LAYER"] = "GNU"
os.environ.setdefault("MKL_RT", str(next(Path(sys.prefix, "lib").glob("libmkl_rt.so*"), "")))
for _name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(_name, None)

import numpy as np
import torch

import graphrt as grt
from cases import (
    algorithms,
    communities,
    files,
    message,
    molecules,
    points,
    runtime,
    stand_ins,
    structure,
    traced,
    training,
    typed,
)
from harness import report
from harness.timing import Case, Local, Peer, compare
from workloads import graphs

WORKLOADS = (*graphs.POWER_LAW, *graphs.CLUSTERED, "star", "grid", "wide-grid")
WORKLOADS += graphs.SNAP if "GRAPHRT_DATA" in os.environ else ()
OTHER_GROUPS = runtime.GROUPS | molecules.GROUPS | typed.OTHER_GROUPS | points.GROUPS
OTHER_GROUPS |= traced.OTHER_GROUPS
GRAPH_GROUPS = (
    message.GROUPS
    | structure.GROUPS
    | typed.GROUPS
    | algorithms.GROUPS
    | communities.GROUPS
    | training.GROUPS
    | traced.GROUPS
    | stand_ins.GROUPS
    | files.GROUPS
)


def _bandwidth() -> float:
    """Bytes per second that the threads stream from memory."""
    data = torch.from_numpy(np.ones(2**28, np.float32))
    return data.nbytes / statistics.median(Local(data.sum).seconds(1) for _ in range(7))


def _cases(groups: list[str], names: list[str]) -> Iterator[Case]:
    for group, make in OTHER_GROUPS.items():
        if group in groups:
            yield from make()
    for name in names:
        chosen = [
            make for group, (make, on) in GRAPH_GROUPS.items() if group in groups and name in on
        ]
        if chosen:
            load = graphs.make(name)
            for cases in chosen:
                yield from cases(load)


def main() -> None:
    groups = [*OTHER_GROUPS, *GRAPH_GROUPS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", nargs="+", choices=groups, default=groups)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    parser.add_argument(
        "--peers", nargs="+", metavar="NAME", help="only peers whose name has one of these"
    )
    args = parser.parse_args()

    warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
    torch.set_num_threads(grt.get_num_threads())
    bandwidth = _bandwidth()
    print(
        f"{grt.get_num_threads()} threads, {grt.build_info()['simd']}, {bandwidth / 1e9:.0f} GB/s "
        f"streamed from memory. NumPy {np.__version__}, PyTorch {torch.__version__}.\n"
    )
    print(report.HEADER)
    for case in _cases(args.groups, args.workloads):
        if args.peers:
            kept = [peer for peer in case.peers if any(part in peer.name for part in args.peers)]
            case.peers = kept or [Peer("itself", lambda ours=case.ours: ours)]
        for row in compare(case):
            print(report.line(row, bandwidth), flush=True)


if __name__ == "__main__":
    main()
