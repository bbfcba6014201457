"""Keeps the module paths that released pickles name, wherever the code has moved since."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import TypeVar

_T = TypeVar("_T")

_by_released_path: dict[str, object] = {}


def pickled_as(module: str) -> Callable[[_T], _T]:
    """Go on pickling a class or function under this path, which lists of safe globals go by."""

    def rename(value: _T) -> _T:
        value.__module__ = module
        _by_released_path[getattr(value, "__name__", "")] = value
        return value

    return rename


def redirect(package: str, modules: Iterable[str], owner: object) -> None:
    """Let these former modules of a package be imported, and find their names in `owner`."""

    def find(name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        return _by_released_path.get(name) or getattr(owner, name)

    for module in modules:
        sys.modules[f"{package}.{module}"] = former = ModuleType(f"{package}.{module}")
        vars(former)["__getattr__"] = find
