"""Results as leads, tables and a chart."""

from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from benches.cases import GROUPS
from benches.contestants import OURS, TOLERANCE
from benches.tables import duration, markdown

ONE_THREAD = "one thread"
AVX2 = "AVX2"
# In a group's lead, no case counts for more than this.
_CAP = 20
_SCORE_TOLERANCE = 0.003
_VARIANCE_TOLERANCE = 1e-6
_TASKS = {"fit": "Fit", "predict": "Predict", "row": "One row"}
_TITLES = {
    "svm": "Support vector machines",
    "pca": "PCA: components and scores",
    "six": "PCA: all six outputs",
    "grid": "Grid search",
    "large": "Large problems",
    "unseen": "Other data",
}

Entries = dict[str, dict[str, Any]]


def fault(name: str, entries: Entries) -> str | None:
    """Why a contestant's time does not count, if it does not."""
    entry = entries[name]
    if "fit" not in entry:
        return entry.get("absent") or f"failed: {entry['failed']}"
    if not entry.get("gap", 0) <= 2 * TOLERANCE:
        return f"KKT gap {entry['gap']:.2g}"
    if not entry.get("error", 0) <= _VARIANCE_TOLERANCE:
        return f"variances off by {entry['error']:.1g}"
    others = [
        entries[peer]["score"]
        for peer in _peers(entries)
        if peer != name and "score" in entries[peer]
    ]
    if (
        "score" in entry
        and others
        and min(abs(entry["score"] - other) for other in others) > _SCORE_TOLERANCE
    ):
        return f"score {entry['score']:.4f}"
    return None


def _peers(entries: Entries) -> list[str]:
    return [name for name in entries if name not in (OURS, ONE_THREAD, AVX2)]


def _fastest(entries: Entries, task: str) -> str | None:
    counted = [
        name for name in _peers(entries) if not fault(name, entries) and task in entries[name]
    ]
    return min(counted, key=lambda name: entries[name][task], default=None)


def records(entries: Entries) -> dict[str, float]:
    """The best time that counts at each task, among the peers."""
    return {task: entries[peer][task] for task in _TASKS if (peer := _fastest(entries, task))}


def lead(entries: Entries, task: str) -> float | None:
    peer = _fastest(entries, task)
    return entries[peer][task] / entries[OURS][task] if peer and not fault(OURS, entries) else None


def _overall(leads: Iterable[float | None]) -> str:
    counted = [min(lead, _CAP) for lead in leads if lead]
    return f"**{geometric_mean(counted):.1f}x**" if counted else ""


def _check(entry: dict[str, Any]) -> str:
    if "right" in entry:
        return f"{entry['right']} of {entry['of']} right"
    if "error" in entry:
        return f"error {entry['error']:.0e}"
    return ", ".join(f"{key} {entry[key]:.4f}" for key in ("gap", "score") if key in entry)


def details(case: str, entries: Entries) -> str:
    """Every contestant's figures for one case."""
    lines = [case]
    for name, entry in entries.items():
        cells = [f"{task} {duration(entry[task]):>8}" for task in _TASKS if task in entry]
        cells += [f"{entry['memory']:5.0f} MB", _check(entry)] if cells else []
        why = fault(name, entries)
        lines.append(f"  {name:13}" + "  ".join([*cells, f"NOT COUNTED ({why})" if why else "ok"]))
    return "\n".join(lines)


def sections(results: dict[str, Entries]) -> Iterator[tuple[str, str]]:
    """A title and a table for the whole, for each group, and for the variants."""
    groups = {
        group: rows
        for group, cases in GROUPS.items()
        if (rows := {case.name: results[case.name] for case in cases if case.name in results})
    }
    if groups:
        yield "Leads", _summary_table(groups)
    yield from ((_TITLES[group], _group_table(rows)) for group, rows in groups.items())
    for variant, table in ((ONE_THREAD, _thread_table), (AVX2, _avx2_table)):
        if rows := {case: entries for case, entries in results.items() if variant in entries}:
            yield f"With {variant}", table(rows)


def _summary_table(groups: dict[str, dict[str, Entries]]) -> str:
    rows = []
    for (group, results), task in product(groups.items(), _TASKS):
        if leads := {case: x for case, entries in results.items() if (x := lead(entries, task))}:
            least = min(leads, key=leads.__getitem__)
            cells = str(len(leads)), _overall(leads.values()), f"{leads[least]:.1f}x, {least}"
            rows.append([_TITLES[group], _TASKS[task], *cells])
    return markdown(["Group", "Task", "Cases", "Geometric mean", "Least"], rows)


def _group_table(results: dict[str, Entries]) -> str:
    tasks = [task for task in _TASKS if any(task in entries[OURS] for entries in results.values())]
    head = [
        "Case",
        *(cell for task in tasks for cell in (_TASKS[task], "Peer", "Lead")),
        "MB",
        "Check",
    ]
    rows, notes = [], []
    for case, entries in results.items():
        ours, row = entries[OURS], [case]
        for task in tasks:
            peer, ahead = _fastest(entries, task), lead(entries, task)
            row.append(duration(ours[task]) if task in ours else "")
            row.append(f"{duration(entries[peer][task])} {peer}" if peer else "")
            row.append(f"{ahead:.1f}x" if ahead else "")
        rows.append([*row, f"{ours.get('memory', 0):.0f}", fault(OURS, entries) or _check(ours)])
        for peer in _peers(entries):
            if (why := fault(peer, entries)) and "absent" not in entries[peer]:
                took = f"{duration(entries[peer]['fit'])}, " if "fit" in entries[peer] else ""
                notes.append(f"{peer} on {case} ({took}{why})")
    totals = (_overall(lead(entries, task) for entries in results.values()) for task in tasks)
    rows.append(["**All**", *(cell for total in totals for cell in ("", "", total)), "", ""])
    return markdown(head, rows) + (f"\n\nNot counted: {'; '.join(notes)}." if notes else "")


def _thread_table(results: dict[str, Entries]) -> str:
    rows = []
    for case, entries in results.items():
        if why := fault(ONE_THREAD, entries) or fault(OURS, entries):
            rows.append([case, why, ""])
        else:
            alone = entries[ONE_THREAD]["fit"]
            rows.append([case, duration(alone), f"{alone / entries[OURS]['fit']:.2f}x"])
    return markdown(["Case", "Fit", "All threads' gain"], rows)


def _avx2_table(results: dict[str, Entries]) -> str:
    rows, leads = [], []
    for case, entries in results.items():
        if why := fault(AVX2, entries):
            rows.append([case, why, ""])
        else:
            ours, onedal = entries[AVX2]["fit"], entries.get("oneDAL", {}).get("fit")
            leads.append(onedal and onedal / ours)
            rows.append([case, duration(ours), f"{leads[-1]:.1f}x" if onedal else ""])
    return markdown(["Case", "Fit", "Lead over oneDAL"], [*rows, ["**All**", "", _overall(leads)]])


def chart(results: dict[str, Entries], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    names = [case.name for group in ("svm", "pca", "grid") for case in GROUPS[group]]
    names = [name for name in names if name in results]
    figure = Figure(figsize=(8, 0.3 * len(names) + 1), layout="constrained")
    axes = figure.subplots()
    for task, offset in (("fit", -0.2), ("predict", 0.2)):
        leads = {
            row: ahead for row, name in enumerate(names) if (ahead := lead(results[name], task))
        }
        lengths = [ahead - 1 for ahead in leads.values()]
        bars = axes.barh([row + offset for row in leads], lengths, 0.4, left=1, label=_TASKS[task])
        axes.bar_label(bars, [f"{ahead:.1f}" for ahead in leads.values()], padding=2, fontsize=7)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(
        xscale="log", xlabel="times as fast as the fastest peer", ylim=(len(names) - 0.4, -0.6)
    )
    axes.set_xticks(ticks := [0.5, 1, 2, 5, 10, 20, 50, 100, 200], map(str, ticks))
    axes.set_yticks(range(len(names)), names)
    axes.legend(loc="lower right")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "margrave"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
