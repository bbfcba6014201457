"""Time the hot kernels in the usual CUDA library, and in others built with other constants."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path


def measure(rehearse: bool) -> dict[str, float]:
    """Milliseconds for each case, in the library that this process has loaded."""
    import torch

    from cases import gpu

    times = {}
    for name in ["small"] if rehearse else ["sparse", "large"]:
        on = gpu.Inputs(gpu.workload(name, rehearse))
        for dtype in (torch.float32, torch.bfloat16):
            for case in (*gpu.sums(on, dtype), *gpu.attention(on, dtype)):
                best = min(case.ours.seconds(1 if rehearse else 5) for _ in range(3))
                times[f"{case.operation} | {name}"] = 1e3 * best
    return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="*", type=Path, help="from ./dev gpu-kit")
    parser.add_argument("--rehearse", action="store_true", help="one tiny graph, for the simulator")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:
        print(json.dumps(measure(args.rehearse)))
        return 0

    print("## The sweep\n| Library | Operation | Workload | ms | Speed over the usual |")
    print("| --- | --- | --- | ---: | ---: |")
    command = [sys.executable, __file__, "--child", *["--rehearse"] * args.rehearse]
    usual, failed = {}, False
    for library in [None, *args.libraries]:
        name = library.stem.removeprefix("lib") if library else "usual"
        chosen = {"GRAPHRT_CUDA_LIBRARY": str(library.resolve())} if library else {}
        child = subprocess.run(
            command, env=os.environ | chosen, stdout=subprocess.PIPE, check=False
        )
        if child.returncode:
            print(f"| {name} | failed | | | |", flush=True)
            failed = True
            continue
        times = json.loads(child.stdout)
        usual = usual if library else times
        for case, ms in times.items():
            print(f"| {name} | {case} | {ms:.3g} | {usual.get(case, 0) / ms:.2f} |", flush=True)
    return int(failed)


if __name__ == "__main__":
    raise SystemExit(main())
