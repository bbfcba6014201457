"""The global table of packed functions, and plugins that add to it."""

from __future__ import annotations

import os
from collections.abc import Callable

from graphrt._ffi.library import PREFIX
from graphrt._ffi.objects import Function, make_function, native

_get_func = native("runtime.get_func", brief=True)
_register_func = native("runtime.register_func")
_remove_func = native("runtime.remove_func")
_list_funcs = native("runtime.list_funcs")
_load_library = native("runtime.load_library")


def register_func(name: str, fn: Callable[..., object], override: bool = False) -> None:
    """Register a callable, which native code may then call from any thread.

    Arrays reach it as NDArrays. An exception that it raises reaches the Python caller unchanged.

    Examples
    --------
    >>> grt.register_func("example.add", lambda a, b: a + b)
    >>> grt.get_func("example.add")(2, 3)
    5
    >>> grt.remove_func("example.add")
    """
    if isinstance(name, str) and callable(fn) and not isinstance(fn, Function):
        fn = make_function(name, fn)
    _register_func((name, fn, override))


def get_func(name: str) -> Function:
    """Look a function up. An unknown name raises ValueError."""
    function: Function = _get_func((name,))
    return function


def remove_func(name: str) -> None:
    """Unregister a function. Whoever already holds it can go on calling it."""
    _remove_func((name,))


def list_funcs() -> list[str]:
    """List the registered names, sorted."""
    return list(_list_funcs(()))


def load_library(path: str | os.PathLike[str]) -> None:
    """Load a plugin, which registers its functions. Loading it again does nothing.

    Raises
    ------
    OSError
        If the file is missing, or is no graphrt plugin.
    RuntimeError
        If it was built for another ABI version.
    """
    _load_library((os.fsencode(path),))


def cmake_prefix_path() -> str:
    """The folder to add to ``CMAKE_PREFIX_PATH`` so that ``find_package(graphrt)`` succeeds."""
    return PREFIX
