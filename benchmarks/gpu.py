"""Time the CUDA kernels beside their peers. The cases with a headline target come first."""

from __future__ import annotations

import argparse
import itertools
import traceback
import warnings
from collections.abc import Iterator

import torch

from cases import gpu
from harness import report, timing
from harness.on_gpu import REAL, TORCH_DEVICE, OnGpu


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=gpu.SCALES, default=list(gpu.SCALES))
    parser.add_argument("--rehearse", action="store_true", help="one tiny graph, for the simulator")
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "Sparse CSR tensor support")
    timing.ROUNDS, timing.SECONDS_PER_CONTENDER = 1 if args.rehearse else 5, 0.3
    data = torch.ones(2**10 if args.rehearse else 2**29, device=TORCH_DEVICE)
    bandwidth = data.nbytes / min(OnGpu(data.sum).seconds(5) for _ in range(3))
    card = torch.cuda.get_device_name() if REAL else "The simulator"
    print(f"## {card}, {bandwidth / 1e9:.0f} GB/s, PyTorch {torch.__version__}\n{report.HEADER}")

    def passes(cases: Iterator[timing.Case]) -> bool:
        """One case that fails must not cost the rest their turn."""
        passed = True
        for case in cases:
            try:
                for row in timing.compare(case):
                    print(report.line(row, bandwidth), flush=True)
            except (AssertionError, RuntimeError, MemoryError):
                print(f"| {case.operation} | {case.workload} | failed | | | | | |")
                traceback.print_exc()
                passed = False
        return passed

    outcomes, loaded = [passes(gpu.tiny_call())], []
    for name in args.workloads[:1] if args.rehearse else args.workloads:
        loaded.append(gpu.Inputs(gpu.workload(name, args.rehearse)))
        outcomes.append(passes(gpu.headline(loaded[-1])))
    outcomes += [passes(itertools.chain(gpu.others(on), gpu.training(on))) for on in loaded]
    return int(not all(outcomes))


if __name__ == "__main__":
    raise SystemExit(main())
