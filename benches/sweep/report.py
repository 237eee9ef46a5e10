"""Runs the sweep, and judges it: never slower, and twice as fast where the peer takes a while."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from benches import timing
from benches.contestants import OURS
from benches.sweep import GROWTH, Row
from benches.sweep.programs import python
from benches.tables import duration, markdown

_PEERS = "peers"
_START_UP = "Python's start-up"
_SIZES = ("small", "large")
# Where a peer takes over this many seconds, the lead should be at least the second.
_NOTICEABLE, _WANTED = 0.1, 2


def run(rows: list[Row], reuse: bool) -> None:
    if not rows:
        return
    timing.save(
        _START_UP, _PEERS, {"seconds": timing.best_time(lambda: python("-c", ""), 0.1, 1)[0]}
    )
    rivalled = [row for row in rows if row.entry.peer and not (reuse and _is_known(row, _PEERS))]
    for who, own in ((OURS, rows), (_PEERS, rivalled)):
        if own:
            done = timing.run_apart("benches.sweep.measure", who, *(row.name for row in own))
            if done.returncode:
                raise SystemExit(done.stderr or f"The sweep ended with status {done.returncode}.")


def _is_known(row: Row, who: str) -> bool:
    return all("seconds" in (timing.load(row.task(size), who) or {}) for size in row.input.sizes)


def _difference(ours: list[float], theirs: list[float]) -> float:
    if len(ours) != len(theirs):
        return np.inf
    return float(np.abs(np.subtract(ours, theirs)).sum() / (np.abs(theirs).sum() or 1))


def _cells(row: Row, size: str) -> list[str]:
    """Our time, and the lead. A miss is in bold."""
    ours, theirs = (timing.load(row.task(size), who) for who in (OURS, _PEERS))
    if not ours or (row.entry.peer and not theirs):
        return ["", ""]
    if failure := ours.get("failed") or (theirs or {}).get("failed"):
        return ["", f"**failed: {failure}**"]
    if not theirs:
        return [duration(ours["seconds"]), ""]
    if not (difference := _difference(ours["answer"], theirs["answer"])) <= row.entry.tolerance:
        return [duration(ours["seconds"]), f"**differs by {difference:.1g}**"]

    lead = theirs["seconds"] / ours["seconds"]
    own = ours["seconds"] - (_start_up() if row.entry.starts_python else 0)
    met = theirs["seconds"] >= own * (_WANTED if theirs["seconds"] > _NOTICEABLE else 1)
    text = f"{lead:.{0 if lead >= 10 else 1 if lead >= 1 else 2}f}x"
    return [duration(ours["seconds"]), text if met else f"**{text} miss**"]


def _start_up() -> float:
    return (timing.load(_START_UP, _PEERS) or {"seconds": 0})["seconds"]


def _topic_table(rows: list[Row]) -> str:
    lines = []
    for row in rows:
        cells = [cell for size in _SIZES for cell in _cells(row, size)]
        lines.append([row.entry.name, row.input.name, row.entry.peer or "", *cells])
    return markdown(["Call", "Input", "Peer", "Small", "Lead", "Large", "Lead"], lines)


def _growth_table(rows: list[Row]) -> str:
    lines = []
    for row in rows:
        results = [timing.load(row.task(size), OURS) or {} for size in _SIZES]
        if all("seconds" in result for result in results):
            small, large = (result["seconds"] for result in results)
            times = duration(small), duration(large), f"{large / small:.1f}"
        else:
            times = "", "", "**failed**"
        lines.append([row.entry.name, row.input.name, *times])
    return markdown(["Call", "Input", "Time", "Ten times the rows", "Ratio"], lines)


def _input_table(rows: list[Row]) -> str:
    inputs = {row.input.name: row.input for row in rows if row.input.description}.values()
    lines = [
        [input.name, input.description]
        + [" x ".join(f"{n:,}" for n in input.sizes[size]) for size in _SIZES]
        for input in inputs
    ]
    return markdown(["Input", "What", "Small", "Large"], lines)


def sections(rows: list[Row]) -> Iterator[tuple[str, str]]:
    """A title and a table for each topic, from the stored results."""
    rows = [row for row in rows if timing.load(row.task("small"), OURS)]
    if not rows:
        return
    leads = [lead for row in rows for size in _SIZES if (lead := _cells(row, size)[1])]
    missed = sum(lead.startswith("**") for lead in leads)
    summary = (
        f"{len(leads) - missed} of {len(leads)} timings meet the target, and the others are in "
        "bold. The target is to be no slower than the peer, and twice as fast where it takes over "
        f"{_NOTICEABLE} s. Python's start-up, {duration(_start_up())}, is not held against "
        "`svm-train`, `svm-predict` and `svm-scale`."
    )
    yield "Target", summary
    for topic, own in groupby(rows, lambda row: row.topic):
        yield topic, (_growth_table if topic == GROWTH else _topic_table)(list(own))
    yield "Inputs", _input_table(rows)
