"""Benchmark rows as a Markdown table."""

from __future__ import annotations

from harness.timing import Row

HEADER = (
    "| Operation | Workload | graphrt | Gathered | Peer | Its time | Ratio (spread) | Target |\n"
    "| --- | --- | ---: | ---: | --- | ---: | ---: | --- |"
)


def _duration(seconds: float) -> str:
    for unit, scale in (("s", 1), ("ms", 1e3), ("µs", 1e6)):
        if seconds * scale >= 0.9995:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds * 1e9:.0f} ns"


def line(row: Row, bandwidth: float) -> str:
    """`bandwidth` is what the machine streams from memory, in bytes per second."""
    rate = row.gathered_bytes / row.seconds
    gathered = f"{rate / 1e9:.0f} GB/s, {rate / bandwidth:.0%}" if rate else ""
    target = f"{row.target:.2g}" if row.target else ""
    if row.missing:
        theirs = ["", f"missing: {row.missing}", target]
    else:
        ratio = f"{row.ratio:.2f} ({row.spread[0]:.2f}-{row.spread[1]:.2f})"
        missed = row.target is not None and row.ratio < row.target
        theirs = [_duration(row.peer_seconds), ratio, target + (" **missed**" if missed else "")]
    cells = [row.operation, row.workload, _duration(row.seconds), gathered, row.peer, *theirs]
    return f"| {' | '.join(cells)} |"
