"""Time margrave beside its peers, and check that the answers agree."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from benches import report
from benches.cases import CACHE, CASES, GROUPS, Case
from benches.contestants import OURS
from benches.measure import entrants

_RESULTS = CACHE / "results.json"
_TIME_LIMIT = 900


def _measure(case: Case, name: str, environment: dict[str, str]) -> dict[str, Any]:
    # These two hold OpenBLAS to an older processor's kernels.
    inherited = {
        k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    }
    try:
        run = subprocess.run(
            [sys.executable, "-m", "benches.measure", case.name, name],
            env={**inherited, **environment},
            capture_output=True,
            text=True,
            timeout=_TIME_LIMIT,
        )
    except subprocess.TimeoutExpired:
        return {"failed": f"over {_TIME_LIMIT} s"}
    if run.returncode:
        return {"failed": (run.stderr.strip().splitlines() or [f"exit {run.returncode}"])[-1][:80]}
    return json.loads(run.stdout.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benches", description=__doc__)
    parser.add_argument(
        "cases",
        nargs="*",
        metavar="CASE",
        help=f"groups ({', '.join(GROUPS)}) or cases; default: all",
    )
    parser.add_argument(
        "--reuse", action="store_true", help="take the peers' results from earlier runs"
    )
    parser.add_argument("--variants", action="store_true", help="also time one thread, and AVX2")
    parser.add_argument(
        "--chart", type=Path, metavar="FILE", help="draw the leads as an SVG or PNG"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - {*GROUPS, *CASES}:
        parser.error(f"unknown: {', '.join(unknown)}; the cases are {', '.join(CASES)}")
    chosen = [
        case for name in arguments.cases or GROUPS for case in GROUPS.get(name) or [CASES[name]]
    ]

    stored = json.loads(_RESULTS.read_text()) if _RESULTS.exists() else {}
    results: dict[str, dict[str, Any]] = {}
    for case in chosen:
        case.data()
        runs: dict[str, tuple[str, dict[str, str]]] = {name: (name, {}) for name in entrants(case)}
        if arguments.variants and case in GROUPS["svm"] + GROUPS["large"][:1]:
            runs[report.ONE_THREAD] = OURS, {"OMP_NUM_THREADS": "1"}
            runs[report.AVX2] = OURS, {"MARGRAVE_SIMD": "avx2"}
        known = stored.setdefault(case.name, {})
        for title, (name, environment) in runs.items():
            if name == OURS or not (arguments.reuse and title in known):
                known[title] = _measure(case, name, environment)
                _RESULTS.write_text(json.dumps(stored, indent=1))
        results[case.name] = {title: known[title] for title in runs}
        print(report.details(case.name, results[case.name]), file=sys.stderr, flush=True)

    print(report.tables(results))
    if arguments.chart:
        report.chart(results, arguments.chart)


main()
