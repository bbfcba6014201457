"""The algorithms that the backend offers, and the calls of each that it leaves to NetworkX."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from graphrt._networkx.converted import Converted

_F = TypeVar("_F", bound=Callable[..., Any])


@dataclass
class Offer:
    function: Callable[..., Any]
    fixed: tuple[str, ...]
    local: tuple[str, ...]
    directed: bool
    multigraph: bool

    @cached_property
    def _signature(self) -> inspect.Signature:
        return inspect.signature(self.function)

    def _changed(self, given: dict[str, Any], names: tuple[str, ...]) -> list[str]:
        defaults = {name: self._signature.parameters[name].default for name in names}
        return [
            name
            for name, default in defaults.items()
            if type(value := given.get(name, default)) is not type(default) or value != default
        ]

    def why_it_cannot(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
        try:
            given = self._signature.bind(*args, **kwargs).arguments
        except TypeError as error:  # Such as an option that a later NetworkX adds.
            return str(error)
        if not self.directed and given["G"].is_directed():
            return "the graph is directed"
        if not self.multigraph and given["G"].is_multigraph():
            return "the graph is a multigraph"
        if callable(given.get("weight")) or callable(given.get("distance")):
            return "the weight is a function"
        return ", ".join(f"{name} is given" for name in self._changed(given, self.fixed))

    def why_it_should_not(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
        given = self._signature.bind(*args, **kwargs).arguments
        return ", ".join(
            f"{name} spares most of the work" for name in self._changed(given, self.local)
        )

    def run(self, G: Converted, *args: Any, **kwargs: Any) -> Any:
        # A view keeps its cache when the graph behind it changes.
        is_view = hasattr(G.original, "_graph")
        return self.function(Converted(G.original) if is_view else G, *args, **kwargs)


OFFERS: dict[str, Offer] = {}


def offer(
    *names: str,
    fixed: tuple[str, ...] = (),
    local: tuple[str, ...] = (),
    directed: bool = True,
    multigraph: bool = True,
) -> Callable[[_F], _F]:
    """Offer a function that has NetworkX's parameters, under its own name and under `names`.

    Parameters
    ----------
    fixed
        Options that it honours only at their defaults.
    local
        Options with which NetworkX reads a small part of the graph, and so is likely to be faster.
    directed, multigraph
        Whether it takes such graphs.
    """

    def register(function: _F) -> _F:
        for name in (function.__name__, *names):
            OFFERS[name] = Offer(function, fixed, local, directed, multigraph)
        return function

    return register
