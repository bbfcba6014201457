"""The names of reserved fields, and the errors."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

ALL = "__ALL__"
NID = EID = "_ID"
NTYPE = ETYPE = "_TYPE"

Relation: TypeAlias = tuple[str, str, str]
PLAIN: Relation = "_N", "_E", "_N"


class DGLError(Exception):
    """A call that does not fit its graph."""


class DGLWarning(UserWarning):
    """Nothing here issues it, but programs filter it."""


def is_all(ids: object) -> bool:
    """Whether this stands for every node, or every edge."""
    return isinstance(ids, str) and ids == ALL


def missing(owner: str) -> Callable[[str], Any]:
    """Make the `__getattr__` of a module."""

    def refuse(name: str) -> Any:
        raise AttributeError(f"{owner}.{name} is not provided by graphrt's stand-in for DGL")

    return refuse


class Refuser:
    """The last finder on `sys.meta_path`, so that a failed import gives the reason too."""

    @staticmethod
    def find_spec(name: str, *_: Any) -> None:
        """Raise for a module of this package."""
        if name.startswith("dgl."):
            raise ModuleNotFoundError(f"{name} is not provided by graphrt's stand-in for DGL")


@contextlib.contextmanager
def as_dgl_error() -> Iterator[None]:
    """Give graphrt's errors the class that DGL's programs catch."""
    try:
        yield
    except (TypeError, ValueError, IndexError, OSError) as error:
        raise DGLError(str(error)) from error
