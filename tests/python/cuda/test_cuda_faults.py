"""The simulator and the guards must catch faults that are planted in the CUDA sources."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import graphrt as grt
from backends import SIMULATOR
from simulated import needs_simulator
from support import ROOT, random_edges

pytestmark = needs_simulator

HOST = grt.Graph(*random_edges(np.random.default_rng(0), 90, 90, 900)[:3])


def test_softmax():
    logits = grt.from_dlpack(np.sin(np.arange(900.0 * 3)).reshape(900, 3))
    out = grt.edge_softmax(HOST.to("cuda:0"), logits.to("cuda:0"))
    np.testing.assert_allclose(out.to("cpu"), grt.edge_softmax(HOST, logits))


def test_sampling():
    ours, cpus = (
        grt.sample_blocks(g, range(60), [9], seed=0)[0] for g in (HOST.to("cuda:0"), HOST)
    )
    assert ours.edge_ids.tolist() == cpus.edge_ids.tolist()


def test_arange():
    assert grt.arange(3, device="cuda:0").tolist() == [0, 1, 2]
    grt.empty_cache()


@pytest.mark.parametrize(
    ("fault", "test", "symptom"),
    [
        ("wrong_tail", "faults.py::test_softmax", "Not equal"),
        ("lane_leaves", "faults.py::test_softmax", "shuffle's mask"),
        ("missing_barrier", "faults.py::test_sampling", "assert"),
        ("overrun", "faults.py::test_arange", "a kernel wrote outside an array of 24 bytes"),
        (
            "missing_wait",
            "order.py::test_calls_on_any_streams_give_what_they_would_give_in_turn",
            "assert",
        ),
        ("missing_hand_over", "streams.py::test_a_consumer_waits_for_our_work", "assert"),
        ("early_release", "streams.py::test_imported_memory_outlives_our_kernels", "assert"),
        ("early_reuse", "streams.py::test_exported_memory_is_not_reused_early", "assert"),
    ],
)
def test_a_planted_fault_fails_a_test(fault, test, symptom):
    environment = os.environ | {
        "GRAPHRT_CUDA_LIBRARY": str(Path(SIMULATOR).with_name(f"lib{fault}.so")),
        "GRAPHRT_CUDA_GUARDS": "1",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    command = [sys.executable, "-m", "pytest", "-x", "--tb=short", "-p", "no:cacheprovider"]
    result = subprocess.run(
        [*command, f"tests/python/cuda/test_cuda_{test}"],
        cwd=ROOT,
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == pytest.ExitCode.TESTS_FAILED, result.stdout + result.stderr
    assert symptom in result.stdout
