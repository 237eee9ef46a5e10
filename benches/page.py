"""The stored results as one page."""

import os
import re
from importlib.metadata import version
from pathlib import Path

from benches import race, report, sweep
from benches.cases import CASES, Case
from benches.sweep import report as sweep_report
from margrave import __version__

_PEERS = ("libsvm-official", "scikit-learn", "scikit-learn-intelex", "aoclda", "numpy", "pillow")


def _results(cases: list[Case]) -> dict[str, report.Entries]:
    return {case.name: entries for case in cases if (entries := race.results(case))}


def tables(cases: list[Case], rows: list[sweep.Row]) -> str:
    parts = {
        "The race": list(report.sections(_results(cases))),
        "The sweep": list(sweep_report.sections(rows)),
    }
    return "\n\n".join(
        "\n\n".join([f"## {part}", *(f"### {title}\n\n{text}" for title, text in sections)])
        for part, sections in parts.items()
        if sections
    )


def publish(folder: Path) -> None:
    cases = list(CASES.values())
    report.chart(_results(cases), folder / "leads.svg")
    [processor, *_] = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or ["?"]
    paragraphs = [
        "# Timings",
        "`python -m benches --variants --publish` writes this page. [Performance](performance.md) "
        "gives the method.",
        f"margrave {__version__} on {len(os.sched_getaffinity(0))} cores ({processor}, "
        f"{race.INSTRUCTION_SET.upper()}), beside "
        f"{', '.join(f'{name} {version(name)}' for name in _PEERS)}.",
        "![How many times as fast margrave is as the fastest peer, case by case](leads.svg)",
        tables(cases, list(sweep.rows())),
    ]
    (folder / "timings.md").write_text("\n\n".join(paragraphs) + "\n", "utf-8")
