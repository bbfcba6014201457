"""The examples, the docstrings and the manual's code all run."""

import doctest
import importlib
import pkgutil
import re
import subprocess
import sys

import numpy as np
import pytest

import graphrt as grt
from support import ROOT, run_python


@pytest.mark.parametrize(
    ("options", "accuracy"),
    [([], "73.4%"), (["--framework", "torch"], "73.4%"), (["--hops", "0"], "53.4%")],
)
def test_cora_reaches_the_known_accuracy(data, options, accuracy):
    command = [sys.executable, ROOT / "examples/cora.py", data / "cora", *options]
    assert subprocess.check_output(command, text=True) == f"test accuracy: {accuracy}\n"


def test_docstring_examples():
    attempted = 0
    for module in pkgutil.iter_modules(grt.__path__, "graphrt."):
        result = doctest.testmod(importlib.import_module(module.name), globs={"grt": grt, "np": np})
        assert not result.failed
        attempted += result.attempted
    assert attempted > 20


def test_the_manuals_python_runs():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        if blocks := re.findall(r"^```python\n(.*?)^```", page.read_text(), re.M | re.S):
            run_python("\n".join(blocks))
