import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings

from backends import NAMES, SIMD, Backend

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


@pytest.fixture(params=NAMES)
def on(request):
    """Runs a test once on each backend: its `put` and `get` move arrays there and back."""
    with Backend(request.param) as backend:
        yield backend


@pytest.fixture(params=SIMD)
def simd(request):
    """The same for the CPU's instruction sets alone."""
    with Backend(request.param) as backend:
        yield backend


@pytest.fixture(params=["baseline", "cuda"], ids=["cpu", "cuda"])
def device(request):
    """The same for code that has no SIMD."""
    with Backend(request.param) as backend:
        yield backend


@pytest.fixture
def data():
    if "GRAPHRT_DATA" not in os.environ:
        pytest.skip("GRAPHRT_DATA does not name the folder of real graphs")
    return Path(os.environ["GRAPHRT_DATA"])
