"""Named tuples that grow. Programs unpack them, so what is new is an attribute, and not a field."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

_T = TypeVar("_T")


def with_attributes(cls: type[_T]) -> type[_T]:
    """Give a NamedTuple's instances a dict, which `_replace`, copies and pickles keep.

    It is made anew, and not derived, since some libraries know a named tuple by its base.
    """
    replace = vars(cls)["_replace"]

    def _replace(self: _T, /, **changes: Any) -> Any:
        return attached(replace(self, **changes), **vars(self))

    members = {name: member for name, member in vars(cls).items() if name != "__slots__"}
    members |= {"_replace": _replace, "__replace__": _replace}
    return cast(type[_T], type(cls.__name__, (tuple,), members))


def attached(owner: _T, **attributes: Any) -> _T:
    """Set some attributes of such a tuple, which its properties give out."""
    vars(owner).update(attributes)
    return owner


def each(function: Callable[[Any], Any], data: Any) -> Any:
    """Apply a function to an array, or to each array in some nested dicts. None stays None."""
    if isinstance(data, Mapping):
        return {key: each(function, part) for key, part in data.items()}
    return None if data is None else function(data)
