"""The only Python code that knows the C ABI."""

from graphrt._ffi import capsules
from graphrt._ffi.library import PREFIX
from graphrt._ffi.objects import (
    ArrayHandle,
    Function,
    Handle,
    Object,
    argument_names,
    bind,
    box,
    classes,
    make_function,
    native,
    rewrap,
    untraced,
)

__all__ = [
    "PREFIX",
    "ArrayHandle",
    "Function",
    "Handle",
    "Object",
    "argument_names",
    "bind",
    "box",
    "capsules",
    "classes",
    "make_function",
    "native",
    "rewrap",
    "untraced",
]
