"""Each layer uses only those below it, a folder is one subject, and the manual keeps up."""

import ast
import collections
import importlib
import re
import subprocess
import tomllib

from support import ROOT

# From the bottom up. Those in one tuple do not use each other.
NATIVE = [
    ("runtime",),
    *[
        (f"array/{subject}",)
        for subject in ("core", "dense", "sparse", "message", "attention", "sampling", "geometry")
    ],
    ("graph",),
    ("io", "interop"),
]
PYTHON = [
    ("_pickles", "_imports", "_ffi"),
    ("_array",),
    ("_graph", "cuda"),
    ("_ops", "_checkpoints"),
    ("io",),
    ("_cli", "_networkx", "torch", "jax"),
    ("distributed",),
]
FULL_FOLDER = 20

PACKAGE = ROOT / "python/graphrt"


def layer_of(path, layers):
    """Its level and its name."""
    found = [
        (level, name)
        for level, names in enumerate(layers)
        for name in names
        if re.match(rf"{name}\b", str(path))
    ]
    assert found, f"{path} is in no layer"
    return found[0]


def may_use(user, used, layers):
    own, other = layer_of(user, layers), layer_of(used, layers)
    return own == other or other[0] < own[0]


def sources(*folders):
    return [path for folder in folders for path in (ROOT / folder).rglob("*.*") if path.is_file()]


def test_native_layers():
    for path in sources("src"):
        for used in re.findall(r'#include "(.*)"', path.read_text()):
            assert may_use(path.relative_to(ROOT / "src"), used, NATIVE), (path, used)


def test_public_headers_are_layered_too():
    order = ["runtime", "array", "graph", "io", "interop"]
    for level, layer in enumerate(order):
        for path in sources(f"src/{layer}", f"include/{layer}"):
            assert set(re.findall(r"#include <graphrt/(\w+)/", path.read_text())) <= set(
                order[: level + 1]
            ), path


def test_a_devices_code_stays_in_its_folder():
    for path in sources("src/array"):
        device = {"cpu", "cuda"} & set(path.relative_to(ROOT).parts)
        assert path.suffix not in (".cu", ".cuh") or device == {"cuda"}, path
        assert set(re.findall(r'#include "array/\w+/(cpu|cuda)/', path.read_text())) <= device, path


def test_python_layers():
    for path in set(PACKAGE.rglob("*.py")) - set(PACKAGE.glob("__*__.py")):
        own = path.relative_to(PACKAGE)
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("graphrt"):
                for used in node.module.split(".")[1:2] or [alias.name for alias in node.names]:
                    assert may_use(own, used, PYTHON), (path, used)
            if isinstance(node, ast.Import) and own.parts[0] != "_ffi":
                assert "ctypes" not in [alias.name for alias in node.names], path
            if isinstance(node, ast.Subscript) and ast.unparse(node.value) == "sys.modules":
                assert "graphrt" not in ast.unparse(node.slice), path


def test_no_binding_knows_an_operation_by_name():
    names = "|".join(importlib.import_module("graphrt._ops").__all__)
    for path in [*PACKAGE.glob("jax/_*.py"), *PACKAGE.glob("torch/_[!l]*.py")]:
        assert not re.search(rf"(?<!\)\.)\b({names})\b", path.read_text()), path


def test_tests_mirror_the_source():
    subjects = {name.lstrip("_") for names in PYTHON for name in names}
    assert {path.name for path in (ROOT / "tests/python").iterdir()} <= subjects
    native = {path.name for folder in ("src", "include") for path in (ROOT / folder).iterdir()}
    assert {path.parent.name for path in (ROOT / "tests/cpp").rglob("*_test.cc")} <= native


def test_no_folder_is_overfull():
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    paths = subprocess.check_output([*listing, "src", "python", "tests", "benchmarks"], cwd=ROOT)
    counts = collections.Counter(path.rpartition(b"/")[0] for path in paths.splitlines())
    assert {folder: count for folder, count in counts.items() if count > FULL_FOLDER} == {}


def test_the_manual_lists_every_public_name():
    listed = set(re.findall(r"[`.](\w+)`", (ROOT / "docs/api.md").read_text()))
    for name in ["", ".cuda", ".io", ".torch", ".torch.nn", ".jax", ".distributed"]:
        assert set(importlib.import_module(f"graphrt{name}").__all__) <= listed


def test_the_manuals_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)# ]*)#?([^) ]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), (page, target)
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.M) if anchor else [""]
            assert anchor in [
                re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles
            ], (page, anchor)


def test_every_package_has_one_version():
    version = importlib.import_module("graphrt").__version__
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    for name in ("cuda12", "cuda13"):
        assert extras[name] == [f"graphrt-{name}=={version}"]
    for path in ROOT.glob("python/stand_ins/*/pyproject.toml"):
        assert tomllib.loads(path.read_text())["project"]["version"] == version, path
