"""Runs each contestant in a process of its own: `python -m benches.runner WHO CASE...`.

There a library meets no other library's spinning threads or used heap.
"""

import os
import signal
import subprocess
import sys
import warnings

from benches import race
from benches.case import OURS, VARIANTS, Case, Result, Unsupported
from benches.clock import Clock

# The first two hold OpenBLAS to an older processor's kernels. The third would make a program
# compile its modules every time that it starts.
_UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE")


def run(who: str, cases: list[Case], variables: dict[str, str], time_limit: float) -> None:
    """Stores a new result of one contestant for each of `cases`."""
    inherited = {name: value for name, value in os.environ.items() if name not in _UNSET}
    command = [sys.executable, "-m", __name__, who, *(case.name for case in cases)]
    try:
        process = subprocess.run(
            command, env=inherited | variables, capture_output=True, text=True, timeout=time_limit
        )
    except subprocess.TimeoutExpired:
        ending = {"failed": f"over {time_limit:g} s"}
    else:
        cause = process.stderr.strip().splitlines() or [f"exit status {process.returncode}"]
        ending = {"failed": f"failed: {cause[-1][:80]}"}
        if process.returncode == -signal.SIGALRM:
            ending = {"absent": "stopped, because another peer was faster"}
    for case in cases:
        if not case.result_file(who).exists():
            case.save(who, ending)


def _measure(case: Case, who: str) -> Result:
    results, clock = case.results(), Clock()
    if who in VARIANTS:
        who = OURS
    for task in case.tasks:
        if who != OURS and (peer := case.fastest_peer(task, results)):
            clock.records[task] = results[peer][task]
    try:
        return case.measure(who, clock) | clock.readings
    except Unsupported as reason:
        return {"absent": str(reason)}
    except Exception as error:
        return {"failed": f"failed: {error!r:.200}"}


def _main(who: str, *names: str) -> None:
    warnings.simplefilter("ignore")
    cases = race.CASES
    if names[0] not in cases:
        # The sweep imports several libraries, which a contestant in the race must not meet.
        from benches.sweep import CASES as cases
    for name in names:
        cases[name].save(who, _measure(cases[name], who))


if __name__ == "__main__":
    _main(*sys.argv[1:])
