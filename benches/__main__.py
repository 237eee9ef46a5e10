"""Time margrave beside its peers, and check that the answers agree."""

import argparse
import re
import sys
from pathlib import Path

from benches import page, race, report, sweep
from benches.cases import CASES, GROUPS
from benches.sweep import report as sweep_report

_SWEEP = "sweep"
_DOCS = Path(__file__).parent.parent / "docs"


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benches", description=__doc__)
    add = parser.add_argument
    groups = [*GROUPS, _SWEEP]
    add("names", nargs="*", default=groups, help=f"cases, or {', '.join(groups)}; default: all")
    add("--only", default="", metavar="REGEX", help="the sweep's rows, by 'topic: call: input'")
    add("--variants", action="store_true", help="also time one thread, and no AVX-512")
    add("--reuse", action="store_true", help="take the peers' results from earlier runs")
    add("--stored", action="store_true", help="take all results from earlier runs")
    add("--publish", action="store_true", help="write all stored results to docs/timings.md")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - {*groups, *CASES}:
        parser.error(f"unknown: {', '.join(unknown)}; the cases are {', '.join(CASES)}")
    return arguments


def main() -> None:
    arguments = _arguments()
    names = [name for name in arguments.names if name != _SWEEP]
    cases = [case for name in names for case in GROUPS.get(name) or [CASES[name]]]
    rows = [
        row
        for row in sweep.rows()
        if _SWEEP in arguments.names and re.search(arguments.only, row.name)
    ]
    if not arguments.stored:
        for case in cases:
            race.run(case, arguments.variants, arguments.reuse)
            print(report.details(case.name, race.results(case)), file=sys.stderr, flush=True)
        sweep_report.run(rows, arguments.reuse)
    print(page.tables(cases, rows))
    if arguments.publish:
        page.publish(_DOCS)


main()
