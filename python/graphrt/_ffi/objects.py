"""Python's references to native objects, and calls to packed functions."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from graphrt._ffi import errors, library

if TYPE_CHECKING:

    class Handle: ...

    class ArrayHandle(Handle): ...

    class FunctionHandle(Handle):
        def __call__(self, *args: object) -> Any: ...

else:
    Handle, ArrayHandle, FunctionHandle = library.base_types()

_T = TypeVar("_T", bound=Handle)
_C = TypeVar("_C")

#: The class for each native type name. Any other type comes back as a plain Object.
classes: dict[str, type[Object]] = {}


class Object(Handle):
    """A counted reference to a native object, which can be passed back to packed functions."""

    __slots__ = ("__weakref__",)

    def __repr__(self) -> str:
        return f"<{library.describe(self)} object>"


class Function(Object, FunctionHandle):
    """A packed function. It takes positional arguments only, and runs without the GIL.

    Arrays in its result have the type of its first array argument.
    """

    __slots__ = ()

    def __repr__(self) -> str:
        return f"<graphrt.Function {library.describe(self)}>"


def native(name: str, *, brief: bool = False) -> Callable[[tuple[object, ...]], Any]:
    """Bind a registered function, to be called with one tuple. A brief one keeps the GIL."""
    call: Callable[[tuple[object, ...]], Any] = library.caller(
        ctypes.py_object(library.get_function(name.encode())), brief
    )
    return call


def make_function(name: str, target: Callable[..., object]) -> Function:
    """Wrap a Python callable so that native code can call it from any thread."""
    encoded = name.encode(errors="backslashreplace")
    function: Function = library.make_function(encoded, ctypes.py_object(target))
    return function


def box(value: object) -> Object:
    """Wrap any Python object. A call that returns the wrapper returns the object itself."""
    boxed: Object = library.box(ctypes.py_object(value))
    return boxed


def rewrap(cls: type[_T], handle: Handle) -> _T:
    """Make another Python object, of class `cls`, for the same native object."""
    result: _T = library.rewrap(cls, handle)
    return result


def untraced(cls: type[_C]) -> type[_C]:
    """Make a class's properties native attributes.

    torch.compile reads such an attribute before each call, as an input, where it would try to trace
    a property into ctypes and fail.
    """
    for name, member in list(vars(cls).items()):
        if isinstance(member, property):
            setattr(cls, name, library.getter(cls, name, member.__doc__ or "", member.fget))
    return cls


def argument_names(function: Function) -> list[str]:
    """As it was registered with them."""
    return errors.split_signature(library.describe(function))[1]


def bind(**bindings: object) -> None:
    """Give the native helper the classes and hooks that ``python/native/bridge.h`` lists."""
    library.bind(bindings)


bind(classes=classes, object_class=Object, function_class=Function, reword=errors.reword)
