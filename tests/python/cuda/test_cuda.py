"""The CUDA device: its errors, memory and streams. The kernels are in the conformance tests."""

import gc
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import graphrt as grt
from backends import SIMULATOR
from support import ROOT, run_python

needs_simulator = pytest.mark.skipif(not SIMULATOR, reason="needs the simulator")

ASK = """
import graphrt as grt
try:
    grt.empty(1, device="cuda:0")
except RuntimeError as error:
    print(grt.cuda.is_available(), grt.cuda.device_count(), error)
"""


@needs_simulator
@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"GRAPHRT_SIMULATE": "no-driver"}, "no NVIDIA driver is installed"),
        ({"GRAPHRT_SIMULATE": "old-driver"}, "the NVIDIA driver supports CUDA 11.4"),
        ({"GRAPHRT_SIMULATE": "no-gpu"}, "the NVIDIA driver finds no GPU"),
        ({"GRAPHRT_CUDA_LIBRARY": ""}, "this is a CPU-only build"),
        ({"GRAPHRT_CUDA_LIBRARY": "/absent.so"}, "graphrt's CUDA library cannot be loaded"),
    ],
)
def test_an_unusable_device_says_why(setting, cause):
    assert run_python(ASK, **setting).startswith(f"False 0 cuda:0 is not available: {cause}")


@pytest.mark.skipif(not grt.build_info()["cuda"], reason="built without nvcc")
def test_the_real_library_loads_on_first_use_and_needs_no_other():
    code = "import os; os.environ.pop('GRAPHRT_CUDA_LIBRARY', None); import graphrt\n"
    code += "assert 'graphrt_cuda' not in open('/proc/self/maps').read()\n" + ASK
    assert "NVIDIA driver" in run_python(code, CUDA_VISIBLE_DEVICES="")
    library = Path(grt.cmake_prefix_path(), "lib/libgraphrt_cuda.so")
    assert "[libcu" not in subprocess.check_output(["readelf", "-d", library], text=True)


@pytest.mark.cuda
class TestDevice:
    def test_mixed_and_missing_devices(self):
        g, x = grt.Graph([0], [1]), np.ones(2)
        with pytest.raises(
            ValueError, match="x must be on the same device as the graph, cuda:0, got cpu"
        ):
            grt.spmm(g.to("cuda:0"), x)
        with pytest.raises(ValueError, match="the graph, cpu, got cuda:0"):
            grt.spmm(g, grt.from_dlpack(x, device="cuda:0"))
        with pytest.raises(RuntimeError, match="cuda:99 is not available: the last GPU is"):
            g.to("cuda:99")
        with pytest.raises(BufferError, match=r"call \.to\('cpu'\) first"):
            np.asarray(grt.zeros(1, device="cuda:0"))

    def test_arrays_and_graphs_move_between_gpus(self):
        last = f"cuda:{grt.cuda.device_count() - 1}"
        g, x = (
            grt.Graph([0, 1], [1, 1]).to("cuda:0"),
            grt.arange(4, dtype="float32", device="cuda:0"),
        )
        out = grt.spmm(g.to(last), x[::-2].to(last))
        assert (out.device, out.tolist()) == (last, [0, 4])
        assert np.from_dlpack(out, device="cpu").tolist() == [0, 4]

    def test_running_out_of_memory_is_survived(self):
        with pytest.raises(
            MemoryError, match=r"cannot allocate 1125899906842624 bytes on cuda:0: \d+ of"
        ):
            grt.empty(2**50, "uint8", "cuda:0")
        assert grt.arange(2, device="cuda:0").tolist() == [0, 1]

    def test_freed_memory_is_reused_and_can_be_given_back(self):
        gc.collect()
        grt.empty_cache()
        before = grt.cuda.memory_stats(reset_peak=True)
        assert len({grt.empty(10**6, device="cuda:0").data_ptr for _ in range(5)}) == 1
        grt.empty_cache()
        after = grt.cuda.memory_stats()
        assert after["reserved"] == after["in_use"] == before["in_use"]
        assert 4e6 <= after["peak_reserved"] - before["reserved"] < 5e6

    def test_pinned_copies_may_be_asynchronous(self):
        back = grt.zeros(1000, "int64", "cuda_host")
        there = grt.empty(1000, "int64", "cuda:0").copy_(
            grt.arange(1000).to("cuda_host"), non_blocking=True
        )
        back.copy_(there + 1, non_blocking=True)
        if SIMULATOR:
            assert not np.asarray(back).any()
        grt.cuda.synchronize()
        assert back.tolist() == list(range(1, 1001))

    def test_work_is_ordered_across_streams(self):
        g, x = grt.Graph([1, 0, 1], [0, 1, 1]).to("cuda:0"), grt.full(2, 1.0, device="cuda:0")
        for stream in (grt.cuda.Stream(), grt.cuda.Stream(handle=2), grt.cuda.Stream()):
            with grt.cuda.stream(stream):
                assert grt.cuda.current_stream().handle == stream.handle
                x = grt.spmm(g, x)
        assert grt.cuda.current_stream().handle == 1
        assert x.tolist() == [3, 5]

    def test_threads_share_a_graph_on_their_own_streams(self):
        g = grt.Graph(range(500), [7] * 500).to("cuda:0")

        def work(value):
            with grt.cuda.stream(grt.cuda.Stream()):
                return grt.spmm(g, grt.full(500, float(value), device="cuda:0"))[7].item()

        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(work, range(24))) == [500 * i for i in range(24)]

    def test_events(self):
        first, second = grt.cuda.Stream(), grt.cuda.Stream()
        start = first.record_event()
        second.wait_event(start)
        end = second.record_event()
        second.synchronize()
        assert start.query()
        assert start.seconds_until(end) >= 0

    def test_stream_zero_is_forbidden(self):
        with pytest.raises(ValueError, match="stream must be 1"):
            grt.zeros(1, device="cuda:0").__dlpack__(stream=0)

    def test_use_after_fork_is_an_error_and_not_a_crash(self):
        code = """
            import os, warnings, graphrt as grt
            warnings.simplefilter("ignore", DeprecationWarning)
            a = grt.zeros(3, device="cuda:0")
            if not os.fork():
                try:
                    a.fill_(1)
                except RuntimeError as error:
                    del a
                    print(grt.cuda.is_available(), error, flush=True)
                os._exit(0)
            os.wait()
            print(a.tolist())
        """
        child, parent = run_python(code).splitlines()
        assert child.startswith("False cuda:0 is not available: this process was forked")
        assert parent == "[0.0, 0.0, 0.0]"


@needs_simulator
def test_cached_and_exported_memory_is_given_up_under_pressure():
    grt.empty(200 << 20, "uint8", "cuda:1")  # The simulated device has 1 GiB.
    grt.empty(20 << 20, "uint8", "cuda:1").to_dlpack()
    assert grt.empty(896 << 20, "uint8", "cuda:1").device == "cuda:1"
    assert grt.cuda.memory_stats(1)["reserved"] == 896 << 20
    grt.empty_cache()


@needs_simulator
@pytest.mark.parametrize(
    ("fault", "test", "symptom"),
    [
        (
            "wrong_tail",
            "ops/test_segments.py::test_softmax_matches_reference[cuda-dst]",
            "differ from",
        ),
        (
            "lane_leaves",
            "ops/test_segments.py::test_softmax_matches_reference[cuda-dst]",
            "shuffle's mask",
        ),
        (
            "missing_wait",
            "cuda/test_cuda.py::TestDevice::test_work_is_ordered_across_streams",
            "nan",
        ),
        (
            "missing_hand_over",
            "cuda/test_cuda_streams.py::test_a_consumer_waits_for_our_work",
            "nan",
        ),
        (
            "early_release",
            "cuda/test_cuda_streams.py::test_imported_memory_outlives_our_kernels",
            "assert",
        ),
        (
            "early_reuse",
            "cuda/test_cuda_streams.py::test_exported_memory_is_not_reused_early",
            "assert",
        ),
    ],
)
def test_the_simulator_catches_planted_faults(fault, test, symptom):
    environment = os.environ | {
        "GRAPHRT_CUDA_LIBRARY": str(Path(SIMULATOR).with_name(f"lib{fault}.so"))
    }
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-x",
        "--tb=line",
        "-p",
        "no:cacheprovider",
        f"tests/python/{test}",
    ]
    result = subprocess.run(
        command,
        cwd=ROOT,
        env=environment | {"GRAPHRT_SHRINK": "0"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == pytest.ExitCode.TESTS_FAILED, result.stdout + result.stderr
    assert symptom in result.stdout
