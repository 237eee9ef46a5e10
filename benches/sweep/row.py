"""Timing one entry of the sweep on one input, and comparing the two sides' answers."""

import subprocess
import sys
from contextlib import chdir
from dataclasses import dataclass
from functools import lru_cache
from tempfile import TemporaryDirectory
from time import sleep
from typing import Any

import numpy as np
from scipy.sparse import issparse

from benches.case import OURS, Case, Result, Results
from benches.clock import Clock
from benches.sweep.entry import Entry, Input, Scope

# Idle OpenBLAS threads spin for about this many seconds after they have made an input.
_SETTLE = 0.12
# This many values of an answer are kept for comparison.
_SAMPLE = 500
# Where a peer takes over `_NOTICEABLE` seconds, the target is a lead of `_WANTED`.
_NOTICEABLE, _WANTED = 0.1, 2


@dataclass(frozen=True)
class Row(Case):
    tasks = ("small", "large")
    batch = "sweep"
    entry: Entry
    input: Input
    # Whether the first call is left untimed, since it may start workers or import modules.
    warms_up: bool

    def peers(self) -> list[str]:
        return [self.entry.peer] if self.entry.peer else []

    def measure(self, who: str, clock: Clock) -> Result:
        entry, answers, start_up = self.entry, {}, Clock()
        for size in self.input.sizes:
            folder, scope = _workplace(self.input, size, who == OURS)
            with chdir(folder.name):
                function = entry.ours if who == OURS else entry.theirs or entry.ours
                call = scope.bind(function, subject=scope.bind(entry.subject)())
                if size == "small" and self.warms_up:
                    call()
                result = clock.time(size, call)
                if entry.peer:
                    answers[size] = _sample(scope.bind(entry.answer, result=result)())
        if entry.starts_python:
            start_up.time("small", lambda: subprocess.run([sys.executable, "-c", ""], check=True))
        return {"answers": answers, "start-up": start_up.readings.get("small", 0)}

    def mistake(self, who: str, results: Results) -> str | None:
        for size, theirs in results.get(self.entry.peer, {}).get("answers", {}).items():
            ours = results[who]["answers"][size]
            if len(ours) != len(theirs):
                return f"{len(ours)} values, not {len(theirs)}"
            difference = np.abs(np.subtract(ours, theirs)).sum() / (np.abs(theirs).sum() or 1)
            if who != self.entry.peer and not difference <= self.entry.tolerance:
                return f"differs by {difference:.1g}"
        return None

    def remark(self, result: Result) -> str:
        if self.entry.peer or "large" not in result:
            return ""
        return f"large is {result['large'] / result['small']:.1f} times small"

    def meets_target(self, task: str, ours: Result, theirs: Result) -> bool:
        wanted = _WANTED if theirs[task] > _NOTICEABLE else 1
        return theirs[task] >= wanted * (ours[task] - ours["start-up"])


@lru_cache(maxsize=2)
def _workplace(input: Input, size: str, is_ours: bool) -> tuple[TemporaryDirectory[str], Scope]:
    """An input's folder and parts. Consecutive rows with the same input share them."""
    folder = TemporaryDirectory()
    with chdir(folder.name):
        scope = Scope(input.make(*input.sizes[size]), is_ours=is_ours)
    sleep(_SETTLE)
    return folder, scope


def _sample(answer: Any) -> list[float]:
    values = answer.sorted_indices().data if issparse(answer) else np.asarray(answer)
    places = np.linspace(0, values.size - 1, min(values.size, _SAMPLE)).astype(int)
    return values.flat[places].astype(float).tolist()
