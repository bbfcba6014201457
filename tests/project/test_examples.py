"""The examples, the docstrings and the manual's code all run."""

import doctest
import importlib
import pkgutil
import re

import numpy as np
import pytest
import torch

import graphrt as grt
from support import ROOT
from with_torch import run_scripts


@pytest.mark.parametrize(
    ("options", "accuracy"),
    [([], "73.4%"), (["--framework", "torch"], "73.4%"), (["--hops", "0"], "53.4%")],
)
def test_cora_reaches_the_known_accuracy(data, options, accuracy):
    assert example("cora.py", data / "cora", *options)[1] == f"test accuracy: {accuracy}\n"


def example(name, *arguments):
    """The last percentage that it prints, and all that it prints."""
    ((printed, _),) = run_scripts((ROOT / "examples" / name, *arguments))
    return float(re.findall(r"([\d.]+)%", printed)[-1]), printed


@pytest.mark.parametrize(("model", "least"), [("gcn", 80.5), ("gat", 81.5)])
def test_training_reaches_the_papers_accuracy_and_repeats(data, model, least, monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT / "examples")
    script = importlib.import_module("train_cora")
    printed = example("train_cora.py", data / "cora", "--model", model, "--epochs", "10")[1]
    cora, before = script.load(data / "cora"), torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        script.train(cora, model, 0, 10)
        accuracies = [script.train(cora, model, seed) for seed in range(3)]
    finally:
        torch.set_num_threads(before)
    assert 100 * np.mean(accuracies) >= least
    assert capsys.readouterr().out.splitlines()[0] == printed.splitlines()[0]


@pytest.mark.parametrize(
    ("name", "least"), [("train_sage.py", 75), ("train_links.py", 85), ("train_jax.py", 79)]
)
def test_the_other_training_examples_learn(data, name, least):
    assert example(name, data / "cora")[0] >= least


def test_jax_learns_from_minibatches_with_few_compilations(data):
    accuracy, printed = example("train_jax_minibatches.py", data / "cora")
    assert accuracy >= 75
    assert int(printed.split()[0]) <= 4


def test_the_recommender_beats_the_most_rated_films():
    popular, model = map(float, re.findall(r"([\d.]+)%", example("recommend.py")[1]))
    assert model > 3 * popular > 0


def test_the_molecules_model_beats_a_line_through_the_counts():
    ((printed, _),) = run_scripts([ROOT / "examples/train_molecules.py"])
    line, model = map(float, re.findall(r": ([\d.]+)", printed))
    assert model < line / 3


def test_the_potential_learns_energies_and_forces():
    ((printed, _),) = run_scripts([ROOT / "examples/train_potential.py"])
    errors = list(map(float, re.findall(r"([\d.]+)%", printed)))
    assert len(errors) == 2
    assert max(errors) < 15


def test_docstring_examples():
    attempted = 0
    for module in pkgutil.walk_packages(grt.__path__, "graphrt."):
        result = doctest.testmod(importlib.import_module(module.name), globs={"grt": grt, "np": np})
        assert not result.failed
        attempted += result.attempted
    assert attempted > 20


def python_of(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text(), re.M | re.S))


@pytest.mark.parametrize(
    "page",
    list(filter(python_of, [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))])),
    ids=lambda page: page.stem,
)
def test_the_manuals_python_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Any forward-mode call makes PyTorch warn of its own use of TorchScript.
    quiet = (
        "import warnings; warnings.filterwarnings('ignore', '`torch.jit.script` is deprecated')\n"
    )
    (script := tmp_path / "page.py").write_text(quiet + python_of(page))
    assert run_scripts([script])[0][1] == ""
