"""No hang, wrong result or leak, whatever happens around a call."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT


def run(folder, script, *arguments, **environment):
    command = [sys.executable, script, *map(str, arguments)]
    result = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=900,
        check=False,
    )
    assert result.returncode == 0, result.stdout[-200:] + result.stderr
    return result.stdout.split()


@pytest.mark.parametrize(
    ("trouble", "environment"),
    [
        ("threads", {}),
        ("threads", {"OMP_THREAD_LIMIT": "1", "OMP_NUM_THREADS": "4"}),
        ("forks", {}),
        ("interrupts", {}),
        ("memory_caps", {}),
    ],
)
def test_results_stay_right(tmp_path, trouble, environment):
    assert run(tmp_path, Path(__file__).with_name("jobs.py"), trouble, 0, **environment) == ["done"]


@pytest.mark.parametrize("seed", range(10))
def test_exit_while_threads_work(tmp_path, seed):
    assert run(tmp_path, Path(__file__).with_name("jobs.py"), "sudden_exit", seed) == ["done"]


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_every_function_survives_wrong_arguments(tmp_path, seed):
    assert len(run(tmp_path, ROOT / "tests/python/ffi/wrong_arguments.py", seed, 10_000)) > 150
