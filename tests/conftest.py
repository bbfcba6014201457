import gc
import os
from pathlib import Path

# Several test processes share the cores, so idle threads must not spin. OpenMP reads it on loading.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

import pytest
from hypothesis import HealthCheck, Phase, settings

import graphrt as grt
from backends import SIMD, SIMULATOR, Backend

os.environ.setdefault("GRAPHRT_CUDA_POISON", "1")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("JAX_PLATFORM_NAME", "cpu")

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
