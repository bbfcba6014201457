"""Hooks for MkDocs, which make the pages that docs/ lacks; and one for the reference's reader."""

from __future__ import annotations

import os
import posixpath
import re
from pathlib import Path
from typing import Any

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parents[1]
MODULES = ["", ".torch", ".torch.nn", ".jax", ".io", ".cuda", ".distributed"]

_LINK = re.compile(r"(?<=\]\()(?!http)[^)# ]+")
_LANGUAGES = {".py": "python", ".cc": "cpp", ".c": "c", ".cmake": "cmake", ".txt": "cmake"}


def _source_page(path: Path) -> str:
    parts = [f"# {path.relative_to(ROOT)}"]
    for file in sorted(path.iterdir()) if path.is_dir() else [path]:
        language = _LANGUAGES.get(file.suffix, "text")
        parts.append(f'````{language} title="{file.name}"\n{file.read_text()}````')
    return "\n\n".join(parts)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the README and the reference. A link that leaves docs/ gets a page for its target."""
    made = {
        f"reference/graphrt{name}.md": f"---\ntitle: graphrt{name}\n---\n::: graphrt{name}"
        for name in MODULES
    }
    pages = {file.src_uri: Path(file.abs_src_path) for file in files.documentation_pages()}
    for uri, path in (pages | {"index.md": ROOT / "README.md"}).items():

        def moved(link: re.Match[str], uri: str = uri, path: Path = path) -> str:
            target = (path.parent / link[0]).resolve()
            if target.is_relative_to(ROOT / "docs"):
                page = os.fspath(target.relative_to(ROOT / "docs"))
            else:
                made[page := f"source/{target.relative_to(ROOT)}.md"] = _source_page(target)
            return posixpath.relpath(page, posixpath.dirname(uri))

        made[uri] = _LINK.sub(moved, path.read_text())
    for uri, text in made.items():
        if uri in pages:
            files.remove(files.get_file_from_path(uri))
        files.append(File.generated(config, uri, content=text))
    return files


class AsAtRunTime(griffe.Extension):
    """Shows what reading the source alone would miss."""

    def on_package(self, *, pkg: griffe.Module, **_: Any) -> None:
        """Graph's methods from other modules, and each framework's message passing."""
        graph = pkg["_graph.Graph"]
        for name, member in list(graph.members.items()):
            if member.is_attribute and isinstance(member.value, griffe.ExprAttribute):
                graph.set_member(name, griffe.Alias(name, member.value.canonical_path))
        for framework in (pkg["torch"], pkg["jax"]):
            path = framework.filepath.with_name("_functions.pyi")
            stub = griffe.visit(path.stem, path, path.read_text(), parent=framework)
            for name in map(str, pkg["_ops"].exports):
                # The last overload takes every call.
                function = (stub.overloads[name] or [stub.members.get(name)])[-1]
                summary = pkg["_ops"][name].docstring.lines[0]
                function.docstring = griffe.Docstring(f"{summary} See [graphrt.{name}][].")
                framework.set_member(name, function)
