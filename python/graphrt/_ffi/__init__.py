"""The only Python code that knows the C ABI."""

from graphrt._ffi import capsules
from graphrt._ffi.errors import called_function, memory_advice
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
    "called_function",
    "capsules",
    "classes",
    "make_function",
    "memory_advice",
    "native",
    "rewrap",
    "untraced",
]
