"""Time margrave beside its peers, and check that the answers agree."""

import argparse
import re
import sys
from pathlib import Path

from benches import race, report, runner, sweep
from benches.case import AVX2, ONE_THREAD, OTHER_BUILD, OURS, Case
from benches.race.svm import SvmCase
from margrave._core import INSTRUCTION_SET

_GROUPS = race.GROUPS | {"sweep": list(sweep.CASES.values())}


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benches", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", default=[*_GROUPS], help=f"cases, or groups: {', '.join(_GROUPS)}")
    add("--only", default="", metavar="REGEX", help="the sweep's rows, by 'topic: call: input'")
    add("--who", default="", metavar="REGEX", help="the contestants, such as 'margrave|LIBSVM'")
    add("--build", type=Path, metavar="FOLDER", help="also time the package FOLDER/margrave")
    add("--variants", action="store_true", help="also time SVMs on one thread, and without AVX-512")
    add("--limit", type=float, default=600, metavar="SECONDS", help="of a process; default: 600")
    add("--reuse", action="store_true", help="take the peers' results from earlier runs")
    add("--stored", action="store_true", help="take all results from earlier runs")
    add("--publish", action="store_true", help="write all stored results to docs/timings.md")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - {*_GROUPS, *race.CASES}:
        parser.error(f"unknown: {', '.join(unknown)}; the cases are {', '.join(race.CASES)}")
    if arguments.build and not (arguments.build / "margrave").is_dir():
        parser.error(f"{arguments.build} does not hold a package named margrave")
    return arguments


def _contestants(case: Case, arguments: argparse.Namespace) -> dict[str, dict[str, str]]:
    """Who is to be timed on `case`, each with its environment variables."""
    stored = case.results() if arguments.reuse else {}
    peers = [who for who in case.peers() if who not in stored or "failed" in stored[who]]
    chosen = {who: {} for who in (OURS, *peers) if re.search(arguments.who, who)}
    if arguments.build:
        chosen[OTHER_BUILD] = {"PYTHONPATH": str(arguments.build.resolve())}
    if arguments.variants and isinstance(case, SvmCase):
        chosen[ONE_THREAD] = {"OMP_NUM_THREADS": "1"}
        if INSTRUCTION_SET == "avx512":
            chosen[AVX2] = {"MARGRAVE_SIMD": "avx2"}
    return {who: variables for who, variables in chosen.items() if who not in case.skip}


def _run(batch: list[Case], arguments: argparse.Namespace) -> None:
    turns: dict[str, tuple[list[Case], dict[str, str]]] = {}
    for case in batch:
        case.prepare()
        for who, variables in _contestants(case, arguments).items():
            case.result_file(who).unlink(missing_ok=True)
            turns.setdefault(who, ([], variables))[0].append(case)
    for who, (cases, variables) in turns.items():
        runner.run(who, cases, variables, arguments.limit)
    print(*map(report.details, batch), sep="\n", file=sys.stderr, flush=True)


def main() -> None:
    arguments = _arguments()
    named = (case for name in arguments.names for case in _GROUPS.get(name) or [race.CASES[name]])
    cases = {
        case.name: case
        for case in named
        if case.name in race.CASES or re.search(arguments.only, case.name.replace("`", ""))
    }
    if not arguments.stored:
        for batch in dict.fromkeys(case.batch for case in cases.values()):
            _run([case for case in cases.values() if case.batch == batch], arguments)
    print(report.tables(cases))
    if arguments.publish:
        report.publish(Path(__file__).parents[1] / "docs")


main()
