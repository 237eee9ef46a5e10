"""The stored results as tables, a chart and a page."""

import os
import re
from collections.abc import Container, Iterable, Iterator
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

from benches import race, sweep
from benches.case import OURS, VARIANTS, Case, Results
from margrave._core import INSTRUCTION_SET, __version__

# In the mean of a group's leads, no case counts for more than this.
_CAP = 20
_PACKAGES = (
    "libsvm-official liblinear-multicore scikit-learn scikit-learn-intelex aoclda numpy pillow"
)

Group = list[tuple[Case, Results]]


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def _times(ratio: float) -> str:
    return f"{ratio:.{1 if ratio >= 2 else 2}f}x"


def _mean(leads: Iterable[float | None]) -> str:
    counted = [min(lead, _CAP) for lead in leads if lead]
    return f"**{_times(geometric_mean(counted))}**" if counted else ""


def _markdown(rows: list[dict[str, str]]) -> str:
    """A table of the columns that are not empty. A heading ends at its first colon."""
    keys = [key for key in rows[0] if any(row.get(key) for row in rows)]
    lines = [[key.partition(":")[0] for key in keys], ["---"] * len(keys)]
    lines += [[row.get(key, "") for key in keys] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _check(case: Case, who: str, results: Results) -> str:
    fault = case.fault(who, results)
    return f"**not counted ({fault})**" if fault else case.remark(results[who])


def details(case: Case) -> str:
    """Every contestant's figures for one case."""
    lines, results = [case.name], case.results()
    for who, result in results.items():
        times = [f"{task} {_duration(result[task]):>8}" for task in case.tasks if task in result]
        memory = [f"{result['memory']:5.0f} MB"] if "memory" in result else []
        lines.append("  ".join([f"  {who:21}", *times, *memory, _check(case, who, results)]))
    return "\n".join(lines)


def _summary(groups: dict[str, Group]) -> str:
    rows = []
    for title, group in groups.items():
        for task in group[0][0].tasks:
            if leads := {
                case.name: x for case, results in group if (x := case.lead(task, results))
            }:
                least = min(leads, key=leads.__getitem__)
                rows.append(
                    {
                        "Group": title,
                        "Task": task.capitalize(),
                        "Cases": str(len(leads)),
                        "Geometric mean": _mean(leads.values()),
                        "Least": f"{_times(leads[least])}, {least.split(': ', 1)[-1]}",
                    }
                )
    return _markdown(rows) if rows else "No peer has been timed."


def _beside_peers(group: Group) -> str:
    rows, notes, tasks = [], [], group[0][0].tasks
    for case, results in group:
        ours, row = results[OURS], {"Case": case.name.split(": ", 1)[-1]}
        for task in tasks:
            peer, lead = case.fastest_peer(task, results), case.lead(task, results)
            style = (
                "**{} miss**" if lead and not case.meets_target(task, ours, results[peer]) else "{}"
            )
            row[task.capitalize()] = _duration(ours.get(task))
            row[f"Peer: {task}"] = f"{_duration(results[peer][task])} {peer}" if peer else ""
            row[f"Lead: {task}"] = style.format(_times(lead)) if lead else ""
        memory = f"{ours['memory']:.0f}" if "memory" in ours else ""
        rows.append(row | {"MB": memory, "Check": _check(case, OURS, results)})
        for peer in (who for who in case.peers() if "absent" not in results.get(who, ["absent"])):
            if fault := case.fault(peer, results):
                cells = filter(None, [_duration(results[peer].get(tasks[0])), fault])
                notes.append(f"{peer} on {case.name} ({', '.join(cells)})")
    means = {f"Lead: {t}": _mean(case.lead(t, results) for case, results in group) for t in tasks}
    table = _markdown([*rows, {"Case": "**All**"} | means])
    return table + (f"\n\nNot counted: {'; '.join(notes)}." if notes else "")


def _beside_variant(variant: str, group: Group) -> str:
    rows = []
    for case, results in group:
        ours, theirs, row = results[OURS], results[variant], {"Case": case.name.split(": ", 1)[-1]}
        for task in case.tasks:
            row[task.capitalize()] = _duration(theirs.get(task))
            timed = task in ours and task in theirs
            row[f"Ratio: {task}"] = _times(theirs[task] / ours[task]) if timed else ""
        rows.append(row | {"Check": _check(case, variant, results)})
    return f"With {variant}. A ratio is this time divided by the one above.\n\n{_markdown(rows)}"


def _sections(names: Container[str]) -> Iterator[str]:
    titled = {race.TITLES[name]: cases for name, cases in race.GROUPS.items()}
    for part, all_groups in {"The race": titled, "The sweep": sweep.TOPICS}.items():
        groups = {}
        for title, cases in all_groups.items():
            stored = [(case, case.results()) for case in cases if case.name in names]
            if timed := [(case, results) for case, results in stored if OURS in results]:
                groups[title] = timed
        if groups:
            yield f"## {part}\n\n### Leads\n\n{_summary(groups)}"
        for title, group in groups.items():
            yield f"### {title}\n\n{_beside_peers(group)}"
            for variant in VARIANTS:
                if timed := [(case, results) for case, results in group if variant in results]:
                    yield _beside_variant(variant, timed)


def tables(names: Container[str]) -> str:
    """The stored results of the named cases, in Markdown."""
    return "\n\n".join(_sections(names))


def _draw_chart(path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    cases = [case for name in ("svm", "linear", "pca", "grid") for case in race.GROUPS[name]]
    cases = [case for case in cases if OURS in case.results()]
    figure = Figure(figsize=(8, 0.3 * len(cases) + 1), layout="constrained")
    axes = figure.subplots()
    for task, offset in (("fit", -0.2), ("predict", 0.2)):
        leads = {row: x for row, case in enumerate(cases) if (x := case.lead(task, case.results()))}
        places, lengths = [row + offset for row in leads], [lead - 1 for lead in leads.values()]
        bars = axes.barh(places, lengths, 0.4, left=1, label=task.capitalize())
        axes.bar_label(bars, [f"{lead:.1f}" for lead in leads.values()], padding=2, fontsize=7)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(
        xscale="log", xlabel="times as fast as the fastest peer", ylim=(len(cases) - 0.4, -0.6)
    )
    axes.set_xticks(ticks := [0.5, 1, 2, 5, 10, 20, 50, 100, 200], map(str, ticks))
    axes.set_yticks(range(len(cases)), [case.name for case in cases])
    axes.legend(loc="lower right")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "margrave"}):
        figure.savefig(path, metadata={"Date": None})


def publish(folder: Path) -> None:
    """Writes every stored result to `timings.md` and `leads.svg`."""
    _draw_chart(folder / "leads.svg")
    [processor, *_] = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or ["?"]
    peers = ", ".join(f"{name} {version(name)}" for name in _PACKAGES.split())
    paragraphs = [
        "# Timings",
        "`python -m benches --variants --publish` writes this page. [Performance](performance.md) "
        "gives the method.",
        f"margrave {__version__} on {len(os.sched_getaffinity(0))} cores ({processor}, "
        f"{INSTRUCTION_SET.upper()}), beside {peers}.",
        "![How many times as fast margrave is as the fastest peer, case by case](leads.svg)",
        tables(race.CASES | sweep.CASES),
        f"### Inputs\n\n{_markdown(sweep.describe_inputs())}",
    ]
    (folder / "timings.md").write_text("\n\n".join(paragraphs) + "\n", "utf-8")
