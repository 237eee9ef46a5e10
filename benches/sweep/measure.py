"""One side of some rows, in a process of its own: `python -m benches.sweep.measure WHO ROW...`."""

import sys
import warnings
from contextlib import chdir
from tempfile import TemporaryDirectory
from time import sleep
from typing import Any

import numpy as np
from scipy.sparse import issparse

from benches import timing
from benches.contestants import OURS
from benches.sweep import PROGRAMS, Row, rows
from benches.sweep.entry import Scope

# A quick call is repeated for the first, and no call once it has taken the second, in seconds.
_PATIENCE = 0.03, 0.6
# Idle OpenBLAS threads spin for about this long after an input has been made with them.
_SETTLE = 0.12
# The values of an answer that are kept for comparison.
_SAMPLE = 500


def _sample(answer: Any) -> list[float]:
    values = answer.sorted_indices().data if issparse(answer) else np.asarray(answer)
    places = np.linspace(0, values.size - 1, min(values.size, _SAMPLE)).astype(int)
    return values.flat[places].astype(float).tolist()


def _measure(row: Row, scope: Scope, who: str, size: str) -> timing.Result:
    entry = row.entry
    call = scope.bind(entry.ours if who == OURS else entry.theirs or entry.ours)
    # What is done once in a process, such as starting workers, is not timed.
    if size == "small" and row.topic != PROGRAMS:
        call()
    seconds, result = timing.best_time(call, *_PATIENCE)
    answer = _sample(scope.bind(entry.answer, result=result)()) if entry.peer else []
    return {"seconds": seconds, "answer": answer}


def main(who: str, *names: str) -> None:
    warnings.simplefilter("ignore")
    chosen = [row for row in rows() if row.name in names]
    for input in {row.input.name: row.input for row in chosen}.values():
        for size, arguments in input.sizes.items():
            with TemporaryDirectory() as folder, chdir(folder):
                scope = Scope(input.make(*arguments), is_ours=who == OURS)
                sleep(_SETTLE * (size == "large"))
                for row in (row for row in chosen if row.input.name == input.name):
                    try:
                        result = _measure(row, scope, who, size)
                    except Exception as error:
                        result = {"failed": repr(error)[:300]}
                    timing.save(row.task(size), who, result)


if __name__ == "__main__":
    main(*sys.argv[1:])
