"""Timing a call: the best of several turns."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from time import perf_counter
from typing import Any

# For each task, in seconds: how long a call is repeated, and how late its third turn may start.
_PATIENCE = {
    "fit": (0.5, 5.0),
    "predict": (0.3, 3.0),
    "one row": (0.1, 1.0),
    "small": (0.03, 0.6),
    "large": (0.03, 0.6),
}
# The best of this many turns is rarely one that was disturbed.
_TURNS = 3
# A call that takes this many times the record cannot beat it, and gets no extra turns.
_HOPELESS = 2


@dataclass
class Clock:
    """Times one contestant on one case."""

    # The best time so far of any peer at each task.
    records: dict[str, float] = field(default_factory=dict)
    readings: dict[str, float] = field(default_factory=dict)

    def time(self, task: str, call: Callable[[], Any]) -> Any:
        """Notes the shortest time of `call`, and returns its last result."""
        (least, most), hopeless = _PATIENCE[task], _HOPELESS * self.records.get(task, inf)
        best, spent, turns = inf, 0.0, 0
        while not turns or spent < (most if turns < _TURNS and best < hopeless else least):
            result = None  # Frees the last result outside the timing.
            start = perf_counter()
            result = call()
            seconds = perf_counter() - start
            best, spent, turns = min(best, seconds), spent + seconds, turns + 1
        self.readings[task] = best
        return result

    def time_fit(self, call: Callable[[], Any]) -> Any:
        """Also notes how many megabytes the process grew by, at its peak."""
        Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
        before = _megabytes("VmRSS")
        result = self.time("fit", call)
        self.readings["memory"] = _megabytes("VmHWM") - before
        return result

    def has_set_a_record(self) -> bool:
        return any(self.readings.get(task, inf) < self.records.get(task, inf) for task in _PATIENCE)


def _megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
