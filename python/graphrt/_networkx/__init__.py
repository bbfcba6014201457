"""The NetworkX backend named "graphrt". NetworkX loads it through an entry point."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphrt._networkx import centrality, communities, components, paths, triangles  # noqa: F401
from graphrt._networkx.converted import Converted
from graphrt._networkx.offers import OFFERS

_TESTS_OF_NETWORKXS_DRAWS = {
    "test_karate_club_partition",
    "test_none_weight_param",
    "test_undirected_selfloops",
}


class Backend:
    """NetworkX's interface for backends: these methods, and an attribute for each algorithm."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in OFFERS:
            raise AttributeError(name)
        return OFFERS[name].run

    def can_run(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool | str:
        return OFFERS[name].why_it_cannot(args, kwargs) or True

    def should_run(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool | str:
        return OFFERS[name].why_it_should_not(args, kwargs) or True

    def convert_from_nx(self, graph: Any, *_: Any, **__: Any) -> Converted:
        return Converted(graph)

    def convert_to_nx(self, result: Any, **_: Any) -> Any:
        return result.original if isinstance(result, Converted) else result

    def on_start_tests(self, items: list[Any]) -> None:
        """Three of NetworkX's tests expect the very communities that its own random order gives."""
        for item in items:
            if item.path.name == "test_louvain.py" and item.name in _TESTS_OF_NETWORKXS_DRAWS:
                item.add_marker("xfail")


backend = Backend()
