"""Whatever a release offered is still there, and takes the same calls. It may have grown."""

import json
from pathlib import Path

import pytest

import graphrt as grt
import surface

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))

# Defaults that gave a wrong result. With a seed of 0, repeated trials were not independent.
CORRECTED_DEFAULTS = {
    ("graphrt.torch.NeighborLoader", "seed"): "None",
    ("graphrt.torch.LinkLoader", "seed"): "None",
}

POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def released(request):
    return lambda read: json.loads((request.param / f"{read.__name__}.json").read_text())


def takes_the_same_calls(old, new):
    if old is None or new is None:
        return old is new
    if old[:1] and new[:1] and old[0][0] == new[0][0] == "self":  # No caller names it.
        old, new = old[1:], new[1:]
    by_name = {name: (kind, default) for name, kind, default in new}
    for position, (name, kind, default) in enumerate(old):
        if kind.startswith("VAR"):
            kept = kind in [other for _, other, _ in new]
        else:
            now, now_default = by_name.get(name, (None, None))
            kept = now in (kind, "POSITIONAL_OR_KEYWORD") and default in (None, now_default)
            kept = kept and (
                kind not in POSITIONAL or new[position:][:1] == [[name, now, now_default]]
            )
        if not kept:
            return False
    added = [p for p in new if p[0] not in [name for name, _, _ in old]]
    return all(default is not None or kind.startswith("VAR") for _, kind, default in added)


A, B = ["a", "POSITIONAL_OR_KEYWORD", None], ["b", "POSITIONAL_OR_KEYWORD", "1"]
C = ["c", "KEYWORD_ONLY", "None"]


@pytest.mark.parametrize(
    ("new", "passes"),
    [
        ([A, B, C], True),
        ([A, B, ["d", "POSITIONAL_OR_KEYWORD", "0"], C], True),
        ([["a", "POSITIONAL_OR_KEYWORD", "0"], B, C], True),
        ([A, B], False),
        ([B, A, C], False),
        ([A, ["b", "POSITIONAL_OR_KEYWORD", "2"], C], False),
        ([A, ["b", "KEYWORD_ONLY", "1"], C], False),
        ([A, ["renamed", "POSITIONAL_OR_KEYWORD", "1"], C], False),
        ([A, B, C, ["d", "KEYWORD_ONLY", None]], False),
        (None, False),
    ],
)
def test_growing_passes_and_changing_fails(new, passes):
    assert takes_the_same_calls([A, B, C], new) == passes


def test_python_names_and_signatures(released):
    now = surface.python_names()
    for name, old in released(surface.python_names).items():
        assert name in now
        for parameter in old or []:
            parameter[2] = CORRECTED_DEFAULTS.get((name, parameter[0]), parameter[2])
        assert takes_the_same_calls(old, now[name]), name


def test_registered_functions_and_their_arguments(released):
    now = surface.registered_functions()
    for name, old in released(surface.registered_functions).items():
        assert name in now
        assert now[name][: len(old)] == old, name
        if len(now[name]) > len(old):
            # Too many arguments are refused before any runs, with the least that will do.
            with pytest.raises(TypeError, match=rf"takes (\d+) to {len(now[name])} ") as error:
                grt.get_func(name)(*[None] * 99)
            assert int(str(error.value).split(" takes ")[1].split()[0]) <= len(old), name


@pytest.mark.parametrize(
    "read", [surface.exported_symbols, surface.headers, surface.c_declarations]
)
def test_the_native_interface(released, read):
    assert set(released(read)) - set(read()) == set()


def test_commands_and_their_flags(released):
    now = surface.commands()
    for command, arguments in released(surface.commands).items():
        for name, choices in arguments.items():
            assert set(choices) <= set(now[command][name]), (command, name)
