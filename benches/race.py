"""Runs the contestants of a case one after another, and stores each result as it comes."""

import json
import signal
import subprocess

from benches import report, timing
from benches.cases import GROUPS, Case
from benches.contestants import OURS
from benches.measure import entrants
from margrave._core import instruction_sets

INSTRUCTION_SET = instruction_sets()[0]
_VARIANTS = {report.ONE_THREAD: {"OMP_NUM_THREADS": "1"}}
if INSTRUCTION_SET == "avx512":
    _VARIANTS[report.AVX2] = {"MARGRAVE_SIMD": "avx2"}
_WITH_VARIANTS = GROUPS["svm"] + GROUPS["large"][:1]


def run(case: Case, variants: bool, reuse: bool) -> None:
    case.prepared()
    entries: report.Entries = {}
    for name in entrants(case):
        known = timing.load(case.name, name) if reuse and name != OURS else None
        entries[name] = known or _measure(case, name, report.records(entries))
        timing.save(case.name, name, entries[name])
    if variants and case in _WITH_VARIANTS:
        for title, variables in _VARIANTS.items():
            timing.save(case.name, title, _measure(case, OURS, {}, "--fit-only", **variables))


def results(case: Case) -> report.Entries:
    stored = {name: timing.load(case.name, name) for name in (*entrants(case), *_VARIANTS)}
    return {name: result for name, result in stored.items() if result}


def _measure(
    case: Case, name: str, records: dict[str, float], *flags: str, **variables: str
) -> timing.Result:
    arguments = case.name, name, json.dumps(records), *flags
    try:
        done = timing.run_apart("benches.measure", *arguments, **variables)
    except subprocess.TimeoutExpired as error:
        return {"failed": f"over {error.timeout:.0f} s"}
    if done.returncode == -signal.SIGALRM:
        return {"absent": "stopped, as it was slower than another peer"}
    if done.returncode:
        cause = done.stderr.strip().splitlines() or [f"exit {done.returncode}"]
        return {"failed": cause[-1][:80]}
    return json.loads(done.stdout.splitlines()[-1])
