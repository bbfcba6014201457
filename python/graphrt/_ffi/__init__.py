"""The only Python code that knows the C ABI."""

from graphrt._ffi import capsules
from graphrt._ffi.library import PREFIX
from graphrt._ffi.objects import (
    ArrayHandle,
    Function,
    Handle,
    Object,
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
    "bind",
    "box",
    "capsules",
    "classes",
    "make_function",
    "native",
    "rewrap",
    "untraced",
]
