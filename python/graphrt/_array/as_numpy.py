"""Lets an NDArray stand where a NumPy array or a tensor would, by handing the work to them."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

# NumPy's public attributes, except those by which other libraries take an object for NumPy's own.
_ATTRIBUTES = frozenset(name for name in dir(np.ndarray) if name[0] != "_") - {
    "ctypes",
    "data",
    "base",
}


def _through_numpy(function: Callable[..., Any], *, reflected: bool = False) -> Callable[..., Any]:
    def method(self: AsNumPy, *others: Any) -> Any:
        return function(*others, self.numpy()) if reflected else function(self.numpy(), *others)

    return method


def _in_place(function: Callable[..., Any]) -> Callable[..., Any]:
    def method(self: AsNumPy, other: Any) -> Any:
        function(self.numpy(), other)
        return self

    return method


def _both_ways(name: str) -> tuple[Callable[..., Any], ...]:
    """An operator, its reflection, and its form in place."""
    function, in_place = getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")
    return _through_numpy(function), _through_numpy(function, reflected=True), _in_place(in_place)


class AsNumPy:
    """What NDArray has no kernel for. On the CPU, the result is NumPy's, of a view."""

    __slots__ = ()

    def numpy(self) -> np.ndarray[Any, Any]:
        raise NotImplementedError

    def _on_host(self) -> np.ndarray[Any, Any]:
        """The values, from any device."""
        raise NotImplementedError

    def __getattr__(self, name: str) -> Any:
        if name not in _ATTRIBUTES:
            raise AttributeError(f"'NDArray' object has no attribute {name!r}")
        try:
            return getattr(self.numpy(), name)
        except (BufferError, TypeError) as error:
            raise AttributeError(
                f"NDArray.{name} is NumPy's, and {str(error).partition(': ')[2]}"
            ) from None

    def __dir__(self) -> list[str]:
        return sorted({*object.__dir__(self), *_ATTRIBUTES})

    __pow__, __rpow__, __ipow__ = _both_ways("pow")
    __matmul__, __rmatmul__, __imatmul__ = _both_ways("matmul")
    __and__, __rand__, __iand__ = _both_ways("and")
    __or__, __ror__, __ior__ = _both_ways("or")
    __xor__, __rxor__, __ixor__ = _both_ways("xor")
    __lshift__, __rlshift__, __ilshift__ = _both_ways("lshift")
    __rshift__, __rrshift__, __irshift__ = _both_ways("rshift")
    __divmod__, __rdivmod__ = _through_numpy(divmod), _through_numpy(divmod, reflected=True)
    __abs__, __pos__ = _through_numpy(abs), _through_numpy(operator.pos)
    __invert__ = _through_numpy(operator.invert)

    def __contains__(self, value: object) -> bool:
        return value in self._on_host()

    def __complex__(self) -> complex:
        return complex(self._on_host().item())

    def __round__(self, digits: int | None = None) -> Any:
        return round(self._on_host()[()], digits)  # type: ignore[call-overload]

    def __format__(self, spec: str) -> str:
        return format(self._on_host(), spec) if spec else str(self)

    @classmethod
    def __torch_function__(cls, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        """Without it, PyTorch takes ``x[ids]`` for ``x[ids[0], ids[1]]`` if there are few ids."""
        from_dlpack = sys.modules["torch"].from_dlpack

        def tensors(value: Any) -> Any:
            if isinstance(value, list | tuple):
                return (list if isinstance(value, list) else tuple)(map(tensors, value))
            if not isinstance(value, cls):
                return value
            return from_dlpack(value.clone() if value.readonly else value)  # It ignores that flag.

        return function(*tensors(args), **{key: tensors(x) for key, x in (kwargs or {}).items()})
