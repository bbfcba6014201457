"""A progress bar, shown on a terminal once work has taken a while."""

from __future__ import annotations

import contextlib
import importlib.util
import sys
import time
from collections.abc import Callable, Iterator

from graphrt.io._files import progress

_DELAY_SECONDS = 0.5
_WIDTH = 30


@contextlib.contextmanager
def _with_tqdm(title: str) -> Iterator[Callable[[int, int], None]]:
    look = "{l_bar}{bar}| {elapsed}<{remaining}"
    tqdm = importlib.import_module("tqdm").tqdm
    with tqdm(desc=title, total=1, delay=_DELAY_SECONDS, leave=False, bar_format=look) as shown:

        def show(done: int, total: int) -> None:
            shown.total = max(total, done)
            shown.update(done - shown.n)

        yield show


@contextlib.contextmanager
def _plain(title: str) -> Iterator[Callable[[int, int], None]]:
    start = time.monotonic()

    def show(done: int, total: int) -> None:
        share = min(done / max(total, 1), 1)
        if time.monotonic() - start > _DELAY_SECONDS:
            print(
                f"\r{title}: {share:4.0%}|{'#' * int(share * _WIDTH):{_WIDTH}}|",
                end="",
                file=sys.stderr,
                flush=True,
            )

    try:
        yield show
    finally:
        print("\r\033[K", end="", file=sys.stderr, flush=True)


@contextlib.contextmanager
def bar(title: str) -> Iterator[None]:
    """Show what `graphrt.io` reports meanwhile."""
    with contextlib.ExitStack() as stack:
        if sys.stderr.isatty():
            kind = _with_tqdm if importlib.util.find_spec("tqdm") else _plain
            stack.callback(progress.reset, progress.set(stack.enter_context(kind(title))))
        yield
