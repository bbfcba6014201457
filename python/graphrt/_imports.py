"""Acts on another package whether it is imported before graphrt or after."""

from __future__ import annotations

import sys
from collections.abc import Callable


class _Watcher:
    """A finder that finds nothing. It stays, since an import may be going through the list."""

    def __init__(self, package: str, act: Callable[[], bool]) -> None:
        self._prefix, self._act, self._waiting = f"{package}.", act, True

    def find_spec(self, name: str, *_: object) -> None:
        if self._waiting and name.startswith(self._prefix):
            self._waiting = False  # The action may import too.
            self._waiting = not self._act()


def once_imported(package: str, act: Callable[[], bool]) -> None:
    """Call `act` now, and then before each of the package's modules loads, until it gives True."""
    if not act():
        sys.meta_path.insert(0, _Watcher(package, act))
