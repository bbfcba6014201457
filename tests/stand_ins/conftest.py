"""These run in a process of their own, since PyG changes its ways once it finds a stand-in."""

import sys
import warnings

import pytest

from support import ROOT

sys.path[:0] = [str(path.parent) for path in ROOT.glob("python/stand_ins/*/pyproject.toml")]

with warnings.catch_warnings(action="ignore"):  # PyG warns that it has found torch_cluster.
    import torch
    import torch_geometric  # noqa: F401


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
