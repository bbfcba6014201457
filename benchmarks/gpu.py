"""Time the CUDA kernels beside their peers. The cases with a headline target come first."""

from __future__ import annotations

import argparse
import contextlib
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

    failures, loaded = [], []

    @contextlib.contextmanager
    def attempt(operation: str, workload: str) -> Iterator[None]:
        """What fails must not cost the rest their turn."""
        try:
            yield
        except Exception:
            print(f"| {operation} | {workload} | failed | | | | | |")
            traceback.print_exc()
            failures.append(operation)

    def run(cases: Iterator[timing.Case], workload: str) -> None:
        with attempt("setting up", workload):
            for case in cases:
                with attempt(case.operation, case.workload):
                    for row in timing.compare(case):
                        print(report.line(row, bandwidth), flush=True)

    run(gpu.tiny_call(), "")
    for name in args.workloads[:1] if args.rehearse else args.workloads:
        with attempt("loading", name):
            loaded.append((name, gpu.Inputs(gpu.workload(name, args.rehearse))))
            run(gpu.headline(loaded[-1][1]), name)
    for name, on in loaded:
        run(gpu.others(on), name)
        run(gpu.training(on), name)
    return int(bool(failures))


if __name__ == "__main__":
    raise SystemExit(main())
