"""Check graphrt on a GPU, in stages, and write their logs and a table to a folder.

It builds nothing: `./dev gpu-kit` has done that. With GRAPHRT_CUDA_LIBRARY naming the simulator, it
is a rehearsal: the same commands, on inputs that are small enough.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SIMULATOR = os.environ.get("GRAPHRT_CUDA_LIBRARY")

SMOKE = """
import graphrt as grt
g = grt.Graph(range(5000), [1] * 5000).to("cuda:0")
assert grt.spmm(g, grt.full((5000, 8), 1.0, device="cuda:0"))[1].tolist() == [5000] * 8
assert len(grt.sample_blocks(g, [1], [3], seed=0)[0].edge_ids) == 3
print(grt.cuda.device_count(), "GPUs", grt.build_info())
"""


@dataclass
class Stage:
    """One command, which is stopped after `seconds`."""

    seconds: int
    command: list[str]
    environment: dict[str, str] = field(default_factory=dict)
    gives_table: bool = False


def stages() -> dict[str, Stage]:
    """In the order in which they run."""
    python = [sys.executable, "-u"]
    pytest = [*python, "-m", "pytest", "-q", "-rfEs", "--tb=short", "-p", "no:cacheprovider"]
    pytest += ["--continue-on-collection-errors"]
    workers = ["-p", "xdist.plugin", "-n", str(min(len(os.sched_getaffinity(0)), 8))]
    kernels = ["-m", "cuda", *(f"tests/python/{name}" for name in ("array", "graph", "ops"))]
    few = {"GRAPHRT_EXAMPLES": "4"}
    sizes = ["--rehearse"] if SIMULATOR else []
    libraries = [SIMULATOR] if SIMULATOR else sorted(map(str, ROOT.glob("build/kit/sweep/*.so")))
    sanitizer = ["compute-sanitizer", "--error-exitcode", "1", "--report-api-errors", "no"]
    return {
        "smoke": Stage(60, [*python, "-c", SMOKE]),
        "suite": Stage(
            540,
            [*pytest, *workers, *kernels],
            {"GRAPHRT_CUDA_GUARDS": "1"} | (few if SIMULATOR else {}),
        ),
        "frameworks": Stage(420, [*pytest, "-k", "not faults", "tests/python/cuda"]),
        "benchmark": Stage(540, [*python, "benchmarks/gpu.py", *sizes], gives_table=True),
        "sweep": Stage(
            420, [*python, "benchmarks/gpu_sweep.py", *sizes, *libraries], gives_table=True
        ),
        "sanitizer": Stage(420, [*sanitizer, *pytest, *kernels, "-k", "reference"], few),
    }


def run(stage: Stage, log: Path, seconds: float) -> str:
    """Give the outcome: "passed", or what went wrong."""
    environment = os.environ | stage.environment
    environment |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "GRAPHRT_SHRINK": "0"}
    with log.open("w") as output:
        if not shutil.which(stage.command[0]):
            return f"skipped: there is no {stage.command[0]}"
        process = subprocess.Popen(
            stage.command, cwd=ROOT, env=environment, stdout=output, stderr=output, process_group=0
        )
        try:
            status = process.wait(seconds)
        except subprocess.TimeoutExpired:
            return "timed out"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # A worker left behind would hold the GPU.
            process.wait()
    return f"failed with status {status}" if status else "passed"


def main() -> int:
    """Return 1 if any stage failed."""
    known = stages()
    parser = argparse.ArgumentParser(prog="./dev gpu", description=__doc__)
    parser.add_argument("folder", type=Path, help="where summary.md and the logs go")
    parser.add_argument("stages", nargs="*", help=f"some of {', '.join(known)}; by default all")
    parser.add_argument("--seconds", type=float, help="a shorter limit for each stage")
    args = parser.parse_args()
    if unknown := set(args.stages) - set(known):
        parser.error(f"there is no stage {unknown.pop()!r}; choose from {', '.join(known)}")
    args.folder.mkdir(parents=True, exist_ok=True)

    rows = ["| Stage | Outcome | Seconds |", "| --- | --- | ---: |"]
    tables, failed = [], False
    for name in args.stages or known:
        stage, log, start = known[name], args.folder / f"{name}.log", time.monotonic()
        outcome = run(stage, log, min(stage.seconds, args.seconds or stage.seconds))
        rows.append(f"| {name} | {outcome} | {time.monotonic() - start:.0f} |")
        lines = log.read_text(errors="replace").splitlines()
        print(rows[-1], flush=True)
        if not outcome.startswith(("passed", "skipped")):
            failed = True
            print(*lines[-30:], sep="\n", flush=True)
        if stage.gives_table:
            tables += ["", *(line for line in lines if line.startswith(("|", "#")))]
        title = (
            "A rehearsal on the simulator. Its times mean nothing." if SIMULATOR else "On a GPU."
        )
        (args.folder / "summary.md").write_text("\n".join([title, "", *rows, *tables, ""]))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
