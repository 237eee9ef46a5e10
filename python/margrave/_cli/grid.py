"""Usage: {program} [grid options] [svm-train options] data_file

Searches C and gamma by cross-validation, as LIBSVM's grid.py does. It prints a line for each
point, and then the best C, gamma and rate. For regression the rate is the mean squared error,
and the lowest is best.

  -log2c first,last,step  the exponents of C, default -5,15,2; null leaves C at 1
  -log2g first,last,step  those of gamma, default 3,-15,-2; null leaves gamma automatic
  -v n                    the number of folds, default 5
  -out file               where the rates go, default the data file's name plus .out; or null
  -resume [file]          skip the points that the file has; by default the -out file.
                          New rates are appended to the -out file
  -png file               the contour plot, default the data file's name plus .png; or null
  -gnuplot null           draw nothing; any other value, and -svmtrain, are ignored

The plot needs matplotlib. Other options are svm-train's, except -c and -g.
"""

from __future__ import annotations

import io
import os
import re
import warnings
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import zip_longest
from math import isnan, nan
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from margrave import _core
from margrave._arrays import SparseRows
from margrave._cli.console import UsageError, require_writable, warn
from margrave._io.compression import read_bytes, streamed, suffix
from margrave._search import EdgeWarning, exponents, grid_search, matters

# The exponents of C and gamma; None for one that is not searched.
Point: TypeAlias = tuple[float | None, float | None]
Rates: TypeAlias = dict[Point, float]

_OWN_FLAGS = ("-log2c", "-log2g", "-out", "-png", "-gnuplot", "-svmtrain", "-resume")
_RESULT_LINE = re.compile(r"(?:log2c=(\S+)\s+)?(?:log2g=(\S+)\s+)?rate=(\S+)")


class Plan(NamedTuple):
    data_file: str
    options: str
    log2c: list[float | None]
    log2g: list[float | None]
    out: str | None
    resume: str | None
    png: str | None


def run(arguments: list[str]) -> None:
    point, rate = search(plan(arguments), verbose=True)
    print(*(2.0**exponent for exponent in point if exponent is not None), rate)


def plan(arguments: list[str]) -> Plan:
    if not arguments or (arguments[-1].startswith("-") and not os.path.exists(arguments[-1])):
        raise UsageError("the data file is missing")
    *words, data_file = arguments
    given: dict[str, str] = {}
    options = []
    while words:
        word = words.pop(0)
        if word in ("-c", "-g"):
            raise UsageError(f"use -log2{word[1]} in place of {word}")
        if word not in _OWN_FLAGS:
            options.append(word)
        elif word == "-resume" and (not words or words[0].startswith("-")):
            given[word] = ""
        elif words:
            given[word] = words.pop(0)
        else:
            raise UsageError(f"option {word} needs a value")

    title = os.path.basename(data_file)
    out = _unless_null(given.get("-out", f"{title}.out"))
    default_png = "null" if given.get("-gnuplot") == "null" else f"{title}.png"
    png = _unless_null(given.get("-png", default_png))
    if png and not find_spec("matplotlib"):
        warn([f"{png} needs matplotlib, which is not installed"])
        png = None
    for path in filter(None, (out, png)):
        require_writable(path, data_file)
    log2c, log2g = _exponents(given, "-log2c", "-5,15,2"), _exponents(given, "-log2g", "3,-15,-2")
    if log2c == log2g == [None]:
        raise UsageError("-log2c and -log2g cannot both be null")
    resume = given["-resume"] or out or f"{title}.out" if "-resume" in given else None
    return Plan(data_file, " ".join(options), log2c, log2g, out, resume, png)


def search(plan: Plan, *, verbose: bool) -> tuple[Point, float]:
    """The best point and its rate, with ties settled as grid.py settles them."""
    parameters = _core.Parameters.from_flags(plan.options)
    resumed = _read_rates(plan) if plan.resume else {}
    rates, best = dict(resumed), None
    sign = -1 if parameters.is_regression else 1
    pending = _recorded(plan, _rates_by_gamma(plan, parameters, resumed))
    for point in dict.fromkeys([*resumed, *_coarse_to_fine(plan.log2c, plan.log2g)]):
        while point not in rates:
            rates.update(next(pending))
        if isnan(rate := rates[point]):
            continue
        if (
            best is None
            or sign * rate > sign * rates[best]
            or (rate == rates[best] and point[1] == best[1] and point < best)
        ):
            best = point
        if verbose:
            place = " ".join(str(exponent) for exponent in point if exponent is not None)
            leader = "".join(
                f"{k}={2.0**v}, " for k, v in zip("cg", best, strict=True) if v is not None
            )
            source = "resumed" if point in resumed else "local"
            print(f"[{source}] {place} {rate} (best {leader}rate={rates[best]})", flush=True)
    if best is None:
        raise ValueError("every point of the grid failed")
    if plan.png and len(rates) > 1:
        _draw(plan.png, rates, best, parameters.is_regression)
    return best, rates[best]


def _recorded(plan: Plan, batches: Iterator[Rates]) -> Iterator[Rates]:
    """Writes each batch of rates to the output file, which a resumed search appends to."""
    if (out := plan.out) is None:
        yield from batches
    elif os.path.exists(out) and (not os.path.isfile(out) or os.path.samefile(out, 1)):
        # What has gone to a pipe or a terminal cannot be replaced.
        with open(os.dup(1) if os.path.samefile(out, 1) else out, "wb", buffering=0) as stream:
            for rates in batches:
                stream.write(_lines(rates))
                yield rates
    else:
        text = read_bytes(out) if plan.resume and os.path.exists(out) else b""
        if text and not text.endswith(b"\n"):
            text += b"\n"
        for rates in batches:
            text += _lines(rates)
            _core.write_file(out, text)
            yield rates


def _rates_by_gamma(plan: Plan, parameters: _core.Parameters, known: Rates) -> Iterator[Rates]:
    """The rates that are not known yet, one gamma at a time, so that little is lost on Ctrl-C."""
    # Importing SciPy would take longer than a small search.
    data = _core.parse_data(streamed(plan.data_file), None)
    X: Any = SparseRows(data["x"])
    automatic = 1 / max(X.shape[1] - data["zero_based"], 1)
    options = f"{plan.options} -c 1 -g {automatic!r}"
    notes: set[str] = set()
    for log2g in _bisected(plan.log2g):
        missing = [log2c for log2c in plan.log2c if (log2c, log2g) not in known]
        axes: dict[str, Any] = {"C": missing, "gamma": [log2g]}
        axes = {k: np.exp2(v) for k, v in axes.items() if None not in v and matters(k, parameters)}
        if missing:
            with warnings.catch_warnings(record=True, action="always") as caught:
                warnings.simplefilter("ignore", EdgeWarning)
                scores = grid_search(data["y"], X, options, refit=False, **axes).scores.ravel()
            warn(sorted({str(note.message) for note in caught} - notes))
            notes.update(str(note.message) for note in caught)
            # grid.py sees only the six digits that svm-train prints.
            places = zip(missing, np.broadcast_to(scores, len(missing)), strict=True)
            yield {(log2c, log2g): float(f"{score:g}") for log2c, score in places}


def _coarse_to_fine(log2c: list[float | None], log2g: list[float | None]) -> Iterator[Point]:
    """grid.py's order, in which the grid gains one value of the coarser axis at a time."""
    cs, gs = _bisected(log2c), _bisected(log2g)
    used_c = used_g = 0
    while used_c < len(cs) or used_g < len(gs):
        if used_c * len(gs) < used_g * len(cs):
            yield from ((cs[used_c], g) for g in gs[:used_g])
            used_c += 1
        else:
            yield from ((c, gs[used_g]) for c in cs[:used_c])
            used_g += 1


def _bisected(values: list[float | None]) -> list[float | None]:
    """The middle value, and then those of the two halves in turn, each ordered likewise."""
    if len(values) < 2:
        return values
    middle = len(values) // 2
    turns = zip_longest(_bisected(values[:middle]), _bisected(values[middle + 1 :]))
    return [values[middle], *(value for turn in turns for value in turn if value is not None)]


def _exponents(given: dict[str, str], flag: str, default: str) -> list[float | None]:
    if (text := given.get(flag, default)) == "null":
        return [None]
    try:
        first, last, step = map(float, text.split(","))
    except ValueError:
        raise UsageError(f"{flag} needs first,last,step or null, not {text!r}") from None
    return list(exponents(first, last, step).tolist())


def _unless_null(path: str) -> str | None:
    return None if path == "null" else path


def _lines(rates: Rates) -> bytes:
    text = ""
    for point, rate in rates.items():
        text += "".join(f"log2{k}={v} " for k, v in zip("cg", point, strict=True) if v is not None)
        text += f"rate={rate}\n"
    return text.encode()


def _read_rates(plan: Plan) -> Rates:
    assert plan.resume
    rates: Rates = {}
    searched = [plan.log2c != [None], plan.log2g != [None]]
    lines = read_bytes(plan.resume).decode("utf-8-sig", "replace").splitlines()
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        place, found = f"{plan.resume}, line {number}", _RESULT_LINE.fullmatch(line.strip())
        words = found.groups() if found else ()
        try:
            c, g, rate = (None if word is None else float(word) for word in words)
        except ValueError:
            raise ValueError(f"{place}: expected log2c=... log2g=... rate=...") from None
        if rate is None or [c is not None, g is not None] != searched:
            raise ValueError(f"{place}: this is from a search of other parameters")
        rates[c, g] = rate
    return rates


def _draw(path: str, rates: Rates, best: Point, regression: bool) -> None:
    from matplotlib.figure import Figure

    from margrave._drawing.search import draw_search

    # Of values that are all None, a set keeps one, and sorting it compares nothing.
    sides: list[list[Any]] = [sorted(set(side)) for side in zip(*rates, strict=True)]
    scores = np.array([[rates.get((c, g), nan) for g in sides[1]] for c in sides[0]])
    shown = [side for side in (0, 1) if best[side] is not None]
    grid = {("C", "gamma")[side]: np.exp2(sides[side]).tolist() for side in shown}
    scores = scores.reshape([len(sides[side]) for side in shown])
    best_index = tuple(sides[side].index(best[side]) for side in shown)
    scoring = "mean_squared_error" if regression else "accuracy"
    figure, image = Figure(layout="constrained"), io.BytesIO()
    draw_search(grid, scores, best_index, scoring, figure.subplots(), None)
    figure.savefig(image, format=suffix(path)[1:] if suffix(path) in (".pdf", ".svg") else "png")
    _core.write_file(path, image.getvalue())
