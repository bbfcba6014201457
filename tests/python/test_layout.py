"""Each layer uses only those below it, and the manual lists every public name."""

import ast
import importlib
import re

from support import ROOT

NATIVE = ["runtime", "array", "graph", "io"]

# Whatever is not named here lies between _ffi and io.
PYTHON = {"_ffi": 0, "io": 2, "_cli": 3, "torch": 3, "jax": 3, "distributed": 4}


def test_native_layers():
    for level, layer in enumerate(NATIVE):
        for path in [*ROOT.glob(f"src/{layer}/**/*.*"), *ROOT.glob(f"include/{layer}/*")]:
            used = set(re.findall(r'#include (?:<graphrt/|")(\w+)/', path.read_text()))
            assert used <= set(NATIVE[: level + 1]), path


def test_python_layers():
    package = ROOT / "python/graphrt"
    for path in set(package.rglob("*.py")) - set(package.glob("__*__.py")):
        own = path.relative_to(package).parts[0]
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("graphrt"):
                for used in node.module.split(".")[1:2] or [alias.name for alias in node.names]:
                    level = PYTHON.get(used, 1)
                    assert used == own or level < PYTHON.get(own, 2), (path, used)
            if isinstance(node, ast.Import) and own != "_ffi":
                assert "ctypes" not in [alias.name for alias in node.names], path


def test_the_manual_lists_every_public_name():
    listed = set(re.findall(r"[`.](\w+)`", (ROOT / "docs/api.md").read_text()))
    for name in ["", ".cuda", ".io", ".torch", ".torch.nn", ".jax", ".distributed"]:
        assert set(importlib.import_module(f"graphrt{name}").__all__) <= listed


def test_the_manuals_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)# ]*)#?([^) ]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), (page, target)
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.M) if anchor else [""]
            assert anchor in [
                re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles
            ], (page, anchor)
