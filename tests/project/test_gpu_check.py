"""`./dev gpu` goes on after a stage that fails or hangs. `./dev gpu-rehearsal` runs all of it."""

import os
import subprocess
import sys

import pytest

from support import ROOT


@pytest.mark.parametrize(
    ("options", "outcome", "logged"),
    [([], "failed with status 1", "cannot be loaded"), (["--seconds=0.001"], "timed out", "")],
)
def test_every_stage_gets_its_turn(tmp_path, options, outcome, logged):
    command = [sys.executable, ROOT / "tools/gpu_check.py", tmp_path, "smoke", "smoke", *options]
    environment = os.environ | {"GRAPHRT_CUDA_LIBRARY": "/absent.so"}
    assert (
        subprocess.run(command, env=environment, capture_output=True, check=False).returncode == 1
    )
    assert (tmp_path / "summary.md").read_text().count(f"| smoke | {outcome} |") == 2
    assert logged in (tmp_path / "smoke.log").read_text()
