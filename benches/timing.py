"""The clock, the processes in which it runs, and the store of their results."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from math import inf
from pathlib import Path
from time import perf_counter
from typing import Any
from urllib.parse import quote

CACHE = Path(__file__).parent / ".cache"
Result = dict[str, Any]

# The best of this many turns is rarely one that was disturbed.
_TURNS = 3
# Seconds after which a process is taken to hang.
_TIME_LIMIT = 600
# The first two hold OpenBLAS to an older processor's kernels; the third would make every start
# of a program compile it.
_UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE")


def best_time(
    call: Callable[[], Any], least: float, most: float, hopeless: float = inf
) -> tuple[float, Any]:
    """The shortest time of a call, and its last result.

    It is repeated for `least` seconds. Then, unless its time is `hopeless`, it gets up to three
    turns if they start within `most`.
    """
    best, spent, turns = inf, 0.0, 0
    while not turns or spent < (most if turns < _TURNS and best < hopeless else least):
        result = None
        start = perf_counter()
        result = call()
        seconds = perf_counter() - start
        best, spent, turns = min(best, seconds), spent + seconds, turns + 1
    return best, result


def run_apart(module: str, *arguments: str, **variables: str) -> subprocess.CompletedProcess[str]:
    """In a process of its own, a library meets no other's spinning threads or used heap."""
    inherited = {name: value for name, value in os.environ.items() if name not in _UNSET}
    return subprocess.run(
        [sys.executable, "-m", module, *arguments],
        env={**inherited, **variables},
        capture_output=True,
        text=True,
        timeout=_TIME_LIMIT,
    )


def save(task: str, who: str, result: Result) -> None:
    path = _path(task, who)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(result))


def load(task: str, who: str) -> Result | None:
    path = _path(task, who)
    return json.loads(path.read_text()) if path.exists() else None


def _path(task: str, who: str) -> Path:
    return CACHE / "results" / who / f"{quote(task, ' ,=()')}.json"
