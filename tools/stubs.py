"""Write the signatures of graphrt.torch's and graphrt.jax's functions, for type checkers.

Those functions are made when the modules load. Their signatures are those in graphrt._ops, with the
framework's array type and kinds of graph. With --check, fail if the files are out of date.
"""

from __future__ import annotations

import ast
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1] / "python/graphrt"

HEADER = """# Written by tools/stubs.py, which ./dev format runs.
from collections.abc import Mapping, Sequence
from typing import Any, Literal, SupportsIndex, overload
from graphrt._array.types import Ids, Reducer
from graphrt._graph.hetero import HeteroGraph
from graphrt._ops._operation import AnyGraph, HasGraph, Target
"""

#: Each framework's imports, and what replaces a name in an annotation.
FRAMEWORKS = {
    "torch": (
        "from torch import Tensor",
        {"Array": "Tensor", "AnyGraph": "AnyGraph | Tensor", "seed": "int | Tensor | None"},
    ),
    "jax": (
        "from jax import Array\nfrom jax.typing import ArrayLike\n"
        "from graphrt.jax._edges import Edges",
        {"Array": "ArrayLike", "AnyGraph": "AnyGraph | Edges", "seed": "ArrayLike | None"},
    ),
}


def _needs_out(function: ast.FunctionDef) -> bool:
    keywords = zip(function.args.kwonlyargs, function.args.kw_defaults, strict=True)
    return any(key.arg == "out" and default is None for key, default in keywords)


def _signatures() -> Iterator[ast.FunctionDef]:
    """Each exported function's overloads, or else the function."""
    for line in ast.parse((PACKAGE / "_ops/__init__.py").read_text()).body:
        if isinstance(line, ast.ImportFrom) and str(line.module).startswith("graphrt._ops."):
            path = PACKAGE.parent / f"{str(line.module).replace('.', '/')}.py"
            body = ast.parse(path.read_text()).body
            for alias in line.names:
                found = [f for f in body if isinstance(f, ast.FunctionDef) and f.name == alias.name]
                yield from (f for f in found[:-1] or found if not _needs_out(f))


def _for_framework(function: ast.FunctionDef, framework: str) -> str:
    names, arguments = FRAMEWORKS[framework][1], function.args
    keywords = dict(zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True))
    keywords = {key: value for key, value in keywords.items() if key.arg != "out"}
    if framework == "torch" and arguments.args[0].arg == "g":
        sizes = ast.Name("int | tuple[int, int] | None")
        keywords[ast.arg("num_nodes", sizes)] = ast.Constant(None)
    arguments.kwonlyargs, arguments.kw_defaults = list(keywords), list(keywords.values())
    for argument in arguments.args + arguments.kwonlyargs:
        text = ast.unparse(argument.annotation).replace(" | NDArray", "")
        text = re.sub(r"\b(Array|AnyGraph)T?\b", lambda found: names[found[1]], text)
        argument.annotation = ast.Name(names.get(argument.arg, text))
    result = "Tensor" if framework == "torch" else "Array"
    function.returns = ast.Name(re.sub(r"\bArrayT?\b", result, ast.unparse(function.returns)))
    function.body = [ast.Expr(ast.Constant(...))]
    return ast.unparse(function)


def _stub(framework: str, path: Path) -> str:
    names = sorted({function.name for function in _signatures()})
    functions = [_for_framework(function, framework) for function in _signatures()]
    text = "\n".join([HEADER, FRAMEWORKS[framework][0], f"__all__ = {names}", *functions])
    for tidy in (["check", "--fix-only"], ["format"]):
        command = ["ruff", *tidy, "--quiet", "--stdin-filename", str(path)]
        text = subprocess.check_output(command, input=text, text=True)
    return text


def main() -> None:
    """Write or check both files."""
    for framework in FRAMEWORKS:
        path = PACKAGE / framework / "_functions.pyi"
        if sys.argv[1:] != ["--check"]:
            path.write_text(_stub(framework, path))
        elif path.read_text() != _stub(framework, path):
            sys.exit(f"{path} is out of date; run ./dev format")


if __name__ == "__main__":
    main()
