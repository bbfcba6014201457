"""Install the last commit as a user would, from its git URL, and use it outside the checkout."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

JOB = """
import pathlib, sys
import numpy as np
import graphrt as grt

assert pathlib.Path(grt.__file__).is_relative_to(sys.prefix), grt.__file__
assert grt.spmm(grt.Graph([0, 1], [1, 1]), np.array([1.0, 2.0])).tolist() == [0, 3]
prefix = pathlib.Path(grt.cmake_prefix_path())
for name in ("include/graphrt/stable/ops.h", "include/dlpack/LICENSE", "lib/cmake/graphrt"):
    assert (prefix / name).exists(), name
size = (prefix / "lib/libgraphrt.so").stat().st_size
assert size < 10e6, f"the core library has grown to {size} bytes"
assert not grt.cuda.is_available()
try:
    grt.empty(1, device="cuda:0")
except RuntimeError as error:
    assert "CPU-only build" in str(error), error
print("the installed package works:", grt.build_info())
"""


def main() -> None:
    """Raise if any step fails."""
    with tempfile.TemporaryDirectory() as folder:
        python = Path(folder, "env/bin/python")
        for command in (
            [sys.executable, "-m", "venv", "env"],
            [
                python,
                "-m",
                "pip",
                "install",
                "--quiet",
                "--disable-pip-version-check",
                "--config-settings=cmake.define.GRAPHRT_CUDA=OFF",
                f"git+{ROOT.as_uri()}",
            ],
            [python, "-c", JOB],
        ):
            subprocess.run(command, cwd=folder, check=True)


if __name__ == "__main__":
    main()
