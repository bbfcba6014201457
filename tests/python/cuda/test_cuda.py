"""The CUDA device: its errors, memory and streams. The kernels are in the conformance tests."""

import gc
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import graphrt as grt
from backends import SIMULATOR
from simulated import needs_simulator
from support import run_python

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
        ({"GRAPHRT_SIMULATE": "sm_61"}, "it is an sm_61 GPU, and this build has code for sm_75, "),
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

    def test_a_gpu_gathers_rows_from_pinned_memory(self):
        rows = np.arange(60, dtype="float16").reshape(10, 2, 3)
        ids = grt.from_dlpack(np.array([4, 0, 4]), device="cuda:0")
        out = grt.gather(grt.from_dlpack(rows).to("cuda_host")[::-2], ids)
        grt.full(60, 0.0, "float16", "cuda_host")  # It would take the memory of rows freed early.
        assert (out.device, out.tolist()) == ("cuda:0", rows[::-2][[4, 0, 4]].tolist())
        with pytest.raises(ValueError, match="from host memory only if that is pinned"):
            grt.gather(rows, ids)
        with pytest.raises(ValueError, match="pinned x must have contiguous rows"):
            grt.gather(grt.zeros((9, 4), device="cuda_host")[:, ::2], ids)
        with pytest.raises(IndexError, match=r"index\[0\] is 4"):
            grt.gather(grt.zeros(4, device="cuda_host"), ids)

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
def test_pinned_rows_may_be_more_than_the_gpu_holds():
    rows = grt.empty((3 << 19, 256), device="cuda_host")  # The simulated device has 1 GiB.
    rows[-1].fill_(7)
    ids = grt.full(2, len(rows) - 1, "int64", "cuda:0")
    assert grt.gather(rows, ids).tolist() == [[7] * 256] * 2


@needs_simulator
def test_cached_and_exported_memory_is_given_up_under_pressure():
    grt.empty(200 << 20, "uint8", "cuda:1")  # The simulated device has 1 GiB.
    grt.empty(20 << 20, "uint8", "cuda:1").to_dlpack()
    assert grt.empty(896 << 20, "uint8", "cuda:1").device == "cuda:1"
    assert grt.cuda.memory_stats(1)["reserved"] == 896 << 20
    grt.empty_cache()


@needs_simulator
def test_each_gpu_is_served_or_not_by_its_architecture():
    code = ASK + "print(grt.arange(2, device='cuda:1').tolist())"
    refusal, values = run_python(code, GRAPHRT_SIMULATE="sm_70,sm_86").splitlines()
    assert refusal.startswith("False 2 cuda:0 is not available: it is an sm_70 GPU")
    assert values == "[0, 1]"
    assert (
        run_python(ASK, GRAPHRT_SIMULATE="sm_75")
        == run_python(ASK, GRAPHRT_SIMULATE="sm_120")
        == ""
    )


@needs_simulator
def test_work_on_one_gpu_starts_no_context_on_another():
    code = """
        import ctypes, os, threading, graphrt as grt
        def work():
            with grt.cuda.stream(stream := grt.cuda.Stream(1)):
                g = grt.Graph(range(600), [0] * 600).to("cuda:1")
                print(grt.spmm(g, grt.full(600, 1.0, device="cuda:1"))[0].item())
            stream.record_event().synchronize()
            grt.empty_cache()
        threading.Thread(target=work).run()
        (thread := threading.Thread(target=work)).start()
        thread.join()
        print(ctypes.CDLL(os.environ["GRAPHRT_CUDA_LIBRARY"]).SimulatorCount(b"contexts"))
    """
    assert run_python(code).split() == ["600.0", "600.0", "2"]
