"""Checks contenders against each other, then times them in turn."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from workloads.inputs import sample

ROUNDS = 9
LEAST_ROUNDS = 3
SECONDS_PER_CONTENDER = 3.0  # A slower peer drops out after LEAST_ROUNDS.
LEAST_BATCH_SECONDS = 0.02


class UnavailableError(Exception):
    """A peer that cannot run here. The message says why, in the table."""


class Contender(Protocol):
    def result(self) -> np.ndarray | None:
        """Set up, run once, and return a sample of the result if it has one."""

    def seconds(self, calls: int) -> float:
        """Time some calls, each with its result's allocation and release."""


class Local:
    """A contender in this process. Given several forms, it keeps the fastest.

    `read` turns its result into the form that is compared.
    """

    def __init__(
        self,
        *forms: Callable[[], Any],
        compared: bool = True,
        read: Callable[[Any], Any] | None = None,
    ) -> None:
        self.forms, self.call, self.compared, self.read = forms, forms[0], compared, read

    def result(self) -> np.ndarray | None:
        if len(self.forms) > 1:
            times = [min(Local(form).seconds(1) for _ in range(2)) for form in self.forms]
            self.call = self.forms[times.index(min(times))]
        value = self.call()
        if not self.compared:
            return None
        value = self.read(value) if self.read else value
        return sample(value.float().numpy() if hasattr(value, "detach") else np.asarray(value))

    def seconds(self, calls: int) -> float:
        call, start = self.call, time.perf_counter()
        for _ in range(calls):
            call()
        return (time.perf_counter() - start) / calls


class Fresh:
    """A contender whose argument is made anew, outside the timing, for each call."""

    def __init__(self, make: Callable[[], Any], call: Callable[[Any], Any]) -> None:
        self.make, self.call = make, call

    def result(self) -> np.ndarray | None:
        value = self.call(self.make())
        return None if value is None else sample(np.asarray(value))

    def seconds(self, calls: int) -> float:
        return statistics.mean(
            Local(partial(self.call, self.make())).seconds(1) for _ in range(calls)
        )


@dataclass
class Peer:
    name: str
    make: Callable[[], Contender]
    target: float | None = None


@dataclass
class Case:
    operation: str
    workload: str
    ours: Contender
    peers: list[Peer]
    gathered_bytes: int = 0
    tolerance: float = 1e-3


@dataclass
class Row:
    """One comparison. `ratio` and `spread` are the median and the range of the ratios by round."""

    operation: str
    workload: str
    peer: str
    target: float | None
    seconds: float
    gathered_bytes: int
    peer_seconds: float = 0.0
    ratio: float = 0.0
    spread: tuple[float, float] = (0.0, 0.0)
    missing: str = ""


def _check(case: Case, peer: str, ours: np.ndarray | None, theirs: np.ndarray | None) -> None:
    if ours is None or theirs is None:
        return
    error = np.abs(ours.ravel() - theirs.ravel()).max() / max(np.abs(theirs).max(), 1e-30)
    if not error <= case.tolerance:
        raise AssertionError(f"{case.operation} on {case.workload}: {peer} differs by {error:.2g}")


def compare(case: Case) -> Iterator[Row]:
    """Run one case, and give a row for each peer."""
    expected = case.ours.result()
    running: dict[str, Contender] = {"": case.ours}
    missing: dict[str, str] = {}
    for peer in case.peers:
        try:
            contender = peer.make()
            _check(case, peer.name, expected, contender.result())
            running[peer.name] = contender
        except (UnavailableError, ImportError) as error:
            missing[peer.name] = str(error)

    times: dict[str, list[float]] = {name: [] for name in running}
    calls = dict.fromkeys(running, 1)
    for turn in range(ROUNDS):
        peers = [
            name
            for name in running
            if name and (turn < LEAST_ROUNDS or sum(times[name]) <= SECONDS_PER_CONTENDER)
        ]
        if not peers and turn >= LEAST_ROUNDS:
            break
        for name, contender in running.items():
            if name and name not in peers:
                continue
            seconds = contender.seconds(calls[name])
            while turn == 0 and seconds * calls[name] < LEAST_BATCH_SECONDS:
                calls[name] *= 4
                seconds = contender.seconds(calls[name])
            times[name].append(seconds)

    ours = statistics.median(times[""])
    for peer in case.peers:
        row = Row(case.operation, case.workload, peer.name, peer.target, ours, case.gathered_bytes)
        if peer.name in missing:
            row.missing = missing[peer.name]
        else:
            by_round = [a / b for a, b in zip(times[peer.name], times[""], strict=False)]
            row.peer_seconds = statistics.median(times[peer.name])
            row.ratio, row.spread = statistics.median(by_round), (min(by_round), max(by_round))
        yield row
