"""Benchmark rows as a Markdown table and as a chart."""

from __future__ import annotations

from pathlib import Path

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


def chart(rows: list[Row], workloads: tuple[str, ...], path: Path) -> None:
    """Draw the ratios that have a target, with a bar for each workload."""
    import matplotlib as mpl
    from matplotlib.figure import Figure

    shown = [row for row in rows if row.workload in workloads and row.target and not row.missing]
    labels = list(dict.fromkeys(f"{row.operation} vs {row.peer}" for row in shown))
    figure = Figure(figsize=(9, 1 + 0.42 * len(labels)), layout="constrained")
    axes = figure.subplots()
    for i, workload in enumerate(workloads):
        own = [row for row in shown if row.workload == workload]
        at = [labels.index(f"{row.operation} vs {row.peer}") + (i - 1) * 0.27 for row in own]
        axes.barh(at, [row.ratio - 1 for row in own], 0.25, left=1, label=workload)
        axes.plot([row.target for row in own], at, "k|", label="target" if i == 0 else None)
    axes.set_xscale("log")
    ticks = [0.5, 1, 2, 5, 10, 20, 50, 100]
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel="the peer's time over graphrt's", ylim=(len(labels) - 0.5, -0.5))
    axes.legend()
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "graphrt"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
