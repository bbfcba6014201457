import gc
import json
import os
from pathlib import Path

# Several test processes share the cores, so idle threads must not spin. OpenMP reads it on loading.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

import pytest
from hypothesis import HealthCheck, Phase, settings

import graphrt as grt
from backends import SIMD, SIMULATOR, Backend
from graphrt._cli import main

os.environ.setdefault("GRAPHRT_CUDA_POISON", "1")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("JAX_PLATFORM_NAME", "cpu")
# Inductor would spend most of its time finding out which vector instructions compile.
os.environ.setdefault("TORCHINDUCTOR_VEC_ISA_OK", "0")

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("GRAPHRT_EXAMPLES", "60")),
    phases=[Phase.generate] if os.environ.get("GRAPHRT_SHRINK") == "0" else list(Phase),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


CUDA = pytest.param("cuda", marks=pytest.mark.cuda)


def pytest_collection_finish():
    gc.freeze()  # Every full collection would otherwise go through all of PyTorch and JAX.


def pytest_unconfigure():
    gc.unfreeze()  # Or Triton reports at exit that its objects have leaked.


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not grt.cuda.is_available():
        assert not SIMULATOR
        pytest.skip("there is no GPU, and no simulator")


def pytest_runtest_teardown(item):
    if "GRAPHRT_CUDA_GUARDS" in os.environ and item.get_closest_marker("cuda"):
        grt.empty_cache()  # It raises if the test's kernels wrote outside an array.


@pytest.fixture(params=[*SIMD, CUDA])
def on(request):
    """Runs a test once on each backend: its `put` and `get` move arrays there and back."""
    with Backend(request.param) as backend:
        yield backend


@pytest.fixture(params=SIMD)
def simd(request):
    """The same for the CPU's instruction sets alone."""
    with Backend(request.param) as backend:
        yield backend


@pytest.fixture(params=[pytest.param("baseline", id="cpu"), CUDA])
def device(request):
    """The same for code that has no SIMD."""
    with Backend(request.param) as backend:
        yield backend


@pytest.fixture
def data():
    if "GRAPHRT_DATA" not in os.environ:
        pytest.skip("GRAPHRT_DATA does not name the folder of real graphs")
    return Path(os.environ["GRAPHRT_DATA"])


@pytest.fixture
def read(tmp_path):
    """Writes a file, and reads it as a graph."""

    def read(content, name="edges.txt", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return grt.read_graph(tmp_path / name, **options)

    return read


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command in a new folder. It gives the output, or with a status the error."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0, warns=""):
        assert main(line.split()) == status
        out, err = capsys.readouterr()
        assert warns in err if warns else (out if status else err) == ""
        return err if status else json.loads(out) if "--json" in line else out

    return run
