import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from backends import NAMES, SIMD, Backend

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("GRAPHRT_EXAMPLES", "60")),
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


@pytest.fixture
def data():
    if "GRAPHRT_DATA" not in os.environ:
        pytest.skip("GRAPHRT_DATA does not name the folder of real graphs")
    return Path(os.environ["GRAPHRT_DATA"])
