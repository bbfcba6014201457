"""Words a native error for the function that the user called."""

from __future__ import annotations

import inspect
from collections.abc import Callable

#: Each may add a sentence to a MemoryError, from the arguments of the call that raised it.
memory_advice: list[Callable[[tuple[object, ...]], str]] = []

# Their frames may lie between two of graphrt's.
_FRAMEWORKS = ("torch", "jax", "contextlib", "functools")
_METHODS = (".__new__", ".__init__", ".forward")


def called_function(default: str) -> str:
    """The name of the outermost of graphrt's functions in this call, unless that is private."""
    name, frame = default, inspect.currentframe()
    while frame := frame and frame.f_back:
        module = frame.f_globals.get("__name__", "")
        if module.partition(".")[0] not in ("graphrt", *_FRAMEWORKS) or "._cli" in module:
            break
        own = frame.f_code.co_qualname
        for method in _METHODS:
            own = own.removesuffix(method)
        is_public = module != __name__ and not any(part[0] in "_<" for part in own.split("."))
        if module.startswith("graphrt") and is_public:
            name = own
    return name


def split_signature(signature: str) -> tuple[str, list[str]]:
    """A packed function's name, and those of its arguments."""
    name, _, rest = signature.partition("(")
    return name, rest.rstrip(")").replace(",", " ").split()


def reword(
    error: BaseException, signature: bytes, args: tuple[object, ...], index: int
) -> BaseException:
    """`index` is that of an argument that could not be converted, or else -1."""
    name, names = split_signature(signature.decode(errors="backslashreplace"))
    kind, text = type(error), str(error)
    if kind is MemoryError:
        return MemoryError(text + "".join(advise(args) for advise in memory_advice))
    if kind not in (TypeError, ValueError, BufferError, IndexError):
        return error
    who = called_function(name)
    if index >= 0:
        argument = repr(names[index]) if index < len(names) else index + 1
        text = f"argument {argument}: {text.removeprefix(f'{who}: ').removeprefix('from_dlpack: ')}"
    elif text.startswith(f"{name}: ") and who != name:
        text = text.removeprefix(f"{name}: ")
    elif who.startswith(f"{text.partition(': ')[0]}."):  # Graph.from_scipy calls Graph.
        text = text.partition(": ")[2]
    else:
        return error
    reworded = kind(f"{who}: {text}")
    reworded.__cause__ = error.__cause__
    return reworded
