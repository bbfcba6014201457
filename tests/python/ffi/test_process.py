"""Import, fork, threads, signals, memory and exit: each in a process of its own."""

import re
from pathlib import Path

import pytest

import graphrt as grt
from support import MEMORY, run_python

JOB = """
import numpy as np
def job():
    import graphrt as grt
    ids = np.arange(200_000)
    out = grt.spmm(grt.Graph(ids[::-1] % 5000, ids % 5000), np.ones((5000, 32), "f"))
    assert (out == 40).all()
    return grt.get_num_threads()
"""

FORK = """
import os, warnings
warnings.simplefilter("ignore", DeprecationWarning)
if not os.fork():
    os._exit(job())
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""


def test_import_loads_no_framework():
    code = "import sys, graphrt; print({'torch', 'jax', 'scipy', 'networkx'} & set(sys.modules))"
    assert run_python(code) == "set()"


def test_settings_come_from_the_environment():
    code = "import graphrt as grt; print(grt.build_info()['simd'], grt.get_num_threads())"
    assert run_python(code, GRAPHRT_SIMD="baseline", OMP_NUM_THREADS="3") == "baseline 3"
    assert {"simd", "openmp", "cuda", "dmlc", "dlpack"} <= set(grt.build_info())
    with pytest.raises(
        AssertionError, match="GRAPHRT_SIMD must be baseline, avx2 or avx512, got 'sse'"
    ):
        run_python(code, GRAPHRT_SIMD="sse")
    with pytest.raises(ValueError, match="between 1 and 1024, got 0"):
        grt.set_num_threads(0)


def test_default_threads_follow_the_affinity_mask():
    code = """
        import os
        os.environ.pop("OMP_NUM_THREADS", None)
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        import graphrt
        print(graphrt.get_num_threads())
    """
    assert run_python(code) == "1"


@pytest.mark.parametrize("setting", [{"OMP_THREAD_LIMIT": "1"}, {"OMP_DYNAMIC": "true"}])
def test_work_is_split_by_the_team_that_was_granted(setting):
    assert run_python(JOB + "print(job())", OMP_NUM_THREADS="4", **setting) == "4"


@pytest.mark.parametrize("order", ["graphrt, torch", "torch, graphrt"])
def test_thread_limits_are_separate_from_torchs(order):
    code = f"import {order}\n{JOB}" + (
        "graphrt.set_num_threads(3); torch.set_num_threads(2); torch.ones(10**6).sum()\n"
        "print(job(), torch.get_num_threads())"
    )
    assert run_python(code) == "3 2"


@pytest.mark.parametrize("before", ["job()", "import torch; torch.ones(10**6).sum()"])
def test_a_forked_child_runs_serially_whoever_used_the_pool(before):
    assert run_python(JOB + before + FORK, OMP_NUM_THREADS="2") == "1"


def test_fork_while_other_threads_work():
    code = (
        JOB
        + """
import threading
job()
def churn():
    while True:
        job()
for _ in range(2):
    threading.Thread(target=churn, daemon=True).start()
"""
    )
    assert run_python(code + FORK * 10).split() == ["1"] * 10


@pytest.mark.parametrize("count", ["1", "2"])
def test_ctrl_c_stops_a_long_call_and_other_threads_run_meanwhile(count):
    code = """
        import os, signal, threading
        import numpy as np, graphrt as grt
        signal.signal(signal.SIGINT, signal.default_int_handler)
        ids = np.zeros(20_000_000, np.int32)
        g, x = grt.Graph(ids, ids), np.ones((1, 400_000), "f")  # Minutes of work.
        threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            grt.sddmm(g, x, x, rhs_on="src")
        except KeyboardInterrupt:
            print(grt.spmm(g, np.ones(1)))
    """
    assert run_python(code, OMP_NUM_THREADS=count) == "[20000000.]"


def test_exit_with_live_arrays_callbacks_and_busy_threads():
    code = """
        import ctypes, threading, time
        import numpy as np, torch, graphrt as grt
        keep = [torch.from_dlpack(grt.from_dlpack(np.ones(3)))]
        keep += [grt.from_dlpack(torch.ones(3)).to_dlpack(), keep]
        grt.register_func("test.late", lambda: keep)
        def spin(*call):
            while True:
                call[0](*call[1:])
        g, x = grt.Graph(range(9999), range(9999)), np.ones((9999, 64))
        for call in ((grt.spmm, g, x), (grt.get_func("testing.apply"), time.sleep, 0.001)):
            threading.Thread(target=spin, args=call, daemon=True).start()
        time.sleep(0.1)
    """
    run_python(code)


def test_a_deleter_may_run_after_the_interpreter_has_finalised():
    code = """
        import ctypes
        import numpy as np, graphrt as grt
        api, libc = ctypes.PyDLL(None), ctypes.CDLL(None)
        api.PyCapsule_GetPointer.restype = ctypes.c_void_p
        capsule = ctypes.py_object(grt.from_dlpack(np.ones(3)).to_dlpack())
        managed = ctypes.c_void_p(api.PyCapsule_GetPointer(capsule, b"dltensor_versioned"))
        api.PyCapsule_SetDestructor(capsule, None)
        core = ctypes.CDLL(grt.cmake_prefix_path() + "/lib/libgraphrt.so")
        libc["__cxa_atexit"](core.GRTDLPackDeleteVersioned, managed, None)
    """
    run_python(code)


def test_a_long_chain_of_exchanges_unwinds_without_recursion():
    code = """
        import numpy as np, graphrt as grt
        a = grt.arange(3)
        for _ in range(100_000):
            a = grt.from_dlpack(np.from_dlpack(a))
        del a
    """
    run_python(code)


def test_a_million_round_trips_leave_memory_flat():
    code = (
        MEMORY
        + """
import numpy as np, graphrt as grt
echo, apply, x = grt.get_func("testing.echo"), grt.get_func("testing.apply"), np.ones(3)
def trips(count):
    for i in range(count):
        echo(x)
        if i % 20 == 0:
            np.from_dlpack(grt.from_dlpack(np.ones(3))[1:])
            grt.arange(3).to_dlpack()
            try:
                apply(lambda *_: 1 / 0, "text", [b"b", (1, 2)], x)
            except ZeroDivisionError:
                pass
trips(20_000)
before = memory("VmRSS")
trips(1_000_000)
print(memory("VmRSS") - before)
"""
    )
    assert int(run_python(code)) < 500_000


@pytest.mark.parametrize("call", ["grt.spmm(g, x, w)", "grt.gat_attention(g, a, a, x)"])
def test_a_call_needs_little_memory_beyond_its_result(call):
    code = (
        MEMORY
        + f"""
import numpy as np, graphrt as grt
rng = np.random.default_rng(0)
g = grt.Graph(*rng.integers(0, 100_000, (2, 4_000_000)))
x, a, w = np.ones((100_000, 8, 16), "f"), np.ones((100_000, 8), "f"), np.ones(g.num_edges, "f")
grt.spmm(g, a[:, 0])
grt.empty_cache()
open("/proc/self/clear_refs", "w").write("5")
before = memory("VmRSS")
{call}
print(memory("VmHWM") - before - x.nbytes)
"""
    )
    assert int(run_python(code, OMP_NUM_THREADS="2")) < 14e6  # One float per edge would be 16e6.


def test_the_process_goes_on_after_running_out_of_memory():
    code = (
        MEMORY
        + JOB
        + """
import resource, graphrt as grt
job()
resource.setrlimit(resource.RLIMIT_AS, (memory("VmSize") + (300 << 20),) * 2)
try:
    grt.spmm(grt.Graph([0], [0], (1, 10**6)), np.ones((1, 200), "f"))
except MemoryError as error:
    job()
    print(error)
"""
    )
    assert "spmm: for a float32 array of shape (1000000, 200), cannot allocate" in run_python(code)


def test_ids_that_another_thread_is_writing_cannot_crash_a_call():
    code = """
        import contextlib, threading
        import numpy as np, graphrt as grt
        ids, x = np.zeros(1_000_000, int), np.ones(2)
        def scribble():
            while True:
                for value in (1, 0, 2**40, 0):
                    ids[-200_000:] = value
        threading.Thread(target=scribble, daemon=True).start()
        for call in (grt.sort, lambda i: grt.gather(x, i), lambda i: grt.Graph(i, i).in_degrees()):
            for _ in range(25):
                with contextlib.suppress(IndexError, ValueError):
                    call(ids)
    """
    run_python(code)


@pytest.mark.parametrize("order", ["sklearn.cluster, graphrt", "graphrt, sklearn.cluster"])
def test_another_librarys_binding_of_threads_takes_none_away(order, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    code = "; print(graphrt.get_num_threads())"
    alone = run_python("import graphrt" + code)
    assert run_python(f"import {order}" + code, OMP_PROC_BIND="true") == alone


@pytest.mark.parametrize("usable", [True, False])
def test_the_environments_own_cpp_runtime_is_taken_if_it_will_do(tmp_path, usable):
    maps = Path("/proc/self/maps").read_text()
    library = Path(re.search(r"/\S*libstdc\+\+\.so\S*", maps)[0]).read_bytes()
    (tmp_path / "lib").mkdir()
    own = library if usable else library.replace(b"GLIBCXX_3.4.2", b"GLIBCXX_0.0.0")
    (tmp_path / "lib/libstdc++.so.6").write_bytes(own)
    code = """
        import sys, sysconfig
        sysconfig.get_paths()
        sys.base_prefix = sys.argv[1]
        import graphrt
        print(sys.argv[1] in open("/proc/self/maps").read())
    """
    assert run_python(code, tmp_path) == str(usable)


def test_a_runtime_that_the_library_does_not_need_is_left_alone(tmp_path):
    maps = Path("/proc/self/maps").read_text()
    (tmp_path / "lib").mkdir()
    library = Path(re.search(r"/\S*libstdc\+\+\.so\S*", maps)[0]).read_bytes()
    (tmp_path / "lib/libstdc++.so.6").write_bytes(library)
    (tmp_path / "core").write_bytes(b"GOMP_4.0")
    code = """
        import sys
        from graphrt._ffi.host import prefer_own_runtimes
        sys.base_prefix = sys.argv[1]
        prefer_own_runtimes(sys.argv[1] + "/core")
        print(sys.argv[1] in open("/proc/self/maps").read())
    """
    assert run_python(code, tmp_path) == "False"
