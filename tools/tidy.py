"""Run clang-tidy on every C and C++ source, in parallel: tidy.py BUILD_FOLDER [PATH_PART ...]."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def _commands(build: Path) -> list[dict[str, str]]:
    """One compile command for each source; for a SIMD source, that of the last instruction set."""
    commands = {c["file"]: c for c in json.loads((build / "compile_commands.json").read_text())}
    for source in ROOT.glob("examples/**/*.c*"):
        if source.suffix in (".c", ".cc") and "build" not in source.relative_to(ROOT).parts:
            standard = 17 if source.parent.name == "plugin" else 20
            compiler = "cc -std=c99" if source.suffix == ".c" else f"c++ -std=c++{standard}"
            line = f"{compiler} -I{build / 'include'} -c {source}"
            commands[str(source)] = {"directory": str(build), "file": str(source), "command": line}
    # CUDA sources are checked as the simulator compiles them, but not its copies with faults.
    names = [name for name in commands if name.endswith((".c", ".cc")) and "/fault_" not in name]
    return [commands[name] for name in names]


def main() -> int:
    """Return 1 if any source has a finding."""
    build, parts = Path(sys.argv[1]).resolve(), sys.argv[2:] or [""]
    commands = _commands(build)
    database = build / "tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(commands))
    # clang-tidy's own headers lack omp.h, which Debian keeps with its clang.
    extra = [
        f"--extra-arg=-idirafter{p.parent}"
        for p in Path("/usr/lib").glob("llvm-*/lib/clang/*/include/omp.h")
    ]

    def check(source: str) -> bool:
        line = [
            "clang-tidy",
            "--quiet",
            f"--config-file={ROOT / '.clang-tidy'}",
            "-p",
            str(database),
            *extra,
            source,
        ]
        result = subprocess.run(line, capture_output=True, text=True, check=False)
        if result.returncode:
            print(result.stdout or result.stderr, flush=True)
        return result.returncode == 0

    sources = [c["file"] for c in commands if any(part in c["file"] for part in parts)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = sum(pool.map(check, sources))
    print(f"clang-tidy: {passed} of {len(sources)} sources are clean")
    return int(passed != len(sources))


if __name__ == "__main__":
    sys.exit(main())
