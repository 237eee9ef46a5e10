"""`grid_search`: from its arguments to a grid, and from the findings to a result."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from margrave import _core
from margrave._arrays import Floats, MatrixLike, as_integer, as_threads, as_vector
from margrave._progress import Reporting
from margrave._search.job import Findings, Job, with_values
from margrave._search.result import Scoring, SearchResult
from margrave._svm import messages
from margrave._svm.training import ClassWeight, KernelLike, as_parameters

if TYPE_CHECKING:
    from margrave._progress import Callback, Progress

_DEFAULT_GRIDS = {"C": 2.0 ** np.arange(-5, 16, 2), "gamma": 2.0 ** np.arange(-15, 4, 2)}
# The flags that fix the parameters which are searched by default.
_FIXED_BY = {"C": "-c", "gamma": "-g"}
# The types of SVM, and of kernel, with which each parameter has an effect.
_SVM_TYPES = {
    "C": ("c_svc", "epsilon_svr", "nu_svr"),
    "nu": ("nu_svc", "one_class", "nu_svr"),
    "epsilon": ("epsilon_svr",),
}
_KERNEL_TYPES = {
    "gamma": ("polynomial", "rbf", "sigmoid"),
    "degree": ("polynomial",),
    "coef0": ("polynomial", "sigmoid"),
}
_MOST_POINTS = 1_000_000


class EdgeWarning(UserWarning):
    """The best point of a search lies on the edge of its grid."""


def grid_search(
    y: ArrayLike,
    X: MatrixLike,
    options: str = "",
    *,
    C: ArrayLike | None = None,
    gamma: ArrayLike | None = None,
    nu: ArrayLike | None = None,
    epsilon: ArrayLike | None = None,
    degree: ArrayLike | None = None,
    coef0: ArrayLike | None = None,
    kernel: KernelLike | Sequence[KernelLike] = None,
    folds: int | ArrayLike | None = None,
    scoring: Scoring | None = None,
    refit: bool = True,
    sample_weight: ArrayLike | None = None,
    class_weight: ClassWeight = None,
    seed: int = 1,
    threads: int | None = None,
    executor: Executor | None = None,
    progress: Progress = None,
    time_limit: float | None = None,
) -> SearchResult:
    """Cross-validate every combination of the given values, and train on the best.

    `y`, `X`, `options`, the weights, `seed`, `threads` and `progress` are as for `svmtrain`. Ties
    go to the smallest C, then the smallest gamma.

    Args:
        C, gamma: The values to try. By default, unless `options` fixes them, the odd powers of
            two from -5 to 15 and from -15 to 3.
        nu, epsilon, degree, coef0: The values to try, if these are to be searched.
        kernel: A kernel or function as for `svmtrain`, or a list of them to search.
        folds: Their number, by default 5 or what `-v` says, or the fold of each row.
        scoring: "accuracy" or "balanced_accuracy", in percent; for regression,
            "mean_squared_error", which is minimised.
        refit: Whether to train the model.
        executor: Takes the points that share a kernel as one task each.
        time_limit: Seconds for the points that share a kernel, and again for the final fit.
    """
    keywords: dict[str, Any] = {
        "class_weight": class_weight,
        "seed": seed,
        "time_limit": time_limit,
    }
    base = as_parameters(options, **keywords)
    # This is the order of the dimensions of `scores`, and of tie-breaking.
    given = {"C": C, "gamma": gamma, "nu": nu, "epsilon": epsilon, "degree": degree, "coef0": coef0}
    axes = _axes(given, kernel, base)
    job = Job(
        y, X, options, axes, None if "kernel" in axes else kernel, sample_weight,
        keywords, _folds(folds, base.folds),
        _scoring(scoring, base.is_regression), as_threads(threads),
    )  # fmt: skip

    with Reporting("Searching", progress, quiet=base.quiet) as report:
        found = Findings({}, {}, {}, None, base.warnings)
        for part in _parts(job, executor, base.time_limit is not None, report):
            found = job.merge(found, part)
        result = job.result(found)
        notes: list[str | Warning | None] = [*found.notes, *_cautions(result, base)]
        if refit:
            result = replace(
                result, model=job.refit(result.best_index, _within(report, 1, 0), notes)
            )
    messages.warn(notes)
    return result


def SVMcgForClass(
    train_label: ArrayLike,
    train: MatrixLike,
    cmin: float = -8,
    cmax: float = 8,
    gmin: float = -8,
    gmax: float = 8,
    v: int = 5,
    cstep: float = 0.8,
    gstep: float = 0.8,
    accstep: float = 4.5,
    *,
    plot: bool = False,
) -> tuple[float, float, float]:
    """The MATLAB helper: the best accuracy of an RBF C-SVC in `v` folds, its C and its gamma.

    Bounds and steps are powers of two. With `plot`, it draws contours `accstep` apart.
    """
    C, gamma = 2 ** exponents(cmin, cmax, cstep), 2 ** exponents(gmin, gmax, gstep)
    result = grid_search(train_label, train, C=C, gamma=gamma, folds=v, refit=False)
    if plot:
        result.plot(step=accstep)
    return result.best_score, result.best_params["C"], result.best_params["gamma"]


def exponents(first: float, last: float, step: float) -> Floats:
    """From `first` to `last`, which is included if a step lands on it."""
    steps = (last - first) / step if step else -1
    if not 0 <= steps < _MOST_POINTS:
        raise ValueError(f"steps of {step} do not lead from {first} to {last}")
    # The slack keeps an end that rounding would lose, and adding zero turns -0 into 0.
    return np.round(first + step * np.arange(int(steps + 1e-9) + 1.0), 12) + 0.0


def matters(name: str, parameters: _core.Parameters) -> bool:
    """Whether a parameter has any effect with this type of SVM and kernel."""
    if name in _SVM_TYPES:
        return parameters.svm_type in _SVM_TYPES[name]
    return parameters.kernel_type in _KERNEL_TYPES[name]


def _parts(
    job: Job, executor: Executor | None, timed: bool, report: Callback | None
) -> Iterator[Findings]:
    batches = job.units() if executor or timed else list(job.batches())
    # If a unit raises, `map` cancels those that have not started.
    elsewhere = executor.map(job.run, batches) if executor else None
    done, count = 0, sum(map(len, batches))
    for points in batches:
        advance = _within(report, done / count, len(points) / count)
        yield next(elsewhere) if elsewhere else job.run(points, advance)
        done += len(points)
        if report and done < count:
            report(done / count)


def _within(report: Callback | None, start: float, share: float) -> Callback | None:
    """Reports the progress of one step as that of the whole."""
    return report and (lambda done: report(start + share * done))


def _axes(given: dict[str, Any], kernel: Any, base: _core.Parameters) -> dict[str, Sequence[Any]]:
    axes: dict[str, Sequence[Any]] = {}
    for name, values in given.items():
        replaced = name in _KERNEL_TYPES and kernel is not None
        if replaced or not matters(name, base):
            if values is not None:
                cause = "kernel=; list kernels instead" if replaced else "this -s and -t"
                raise ValueError(f"{name} has no effect with {cause}")
        elif values is None and _FIXED_BY.get(name) not in base.flags:
            values = _DEFAULT_GRIDS.get(name)
        if values is not None:
            axes[name] = as_vector(values, name).tolist()
            for value in axes[name]:
                with_values(base, {name: value})  # A bad value should fail before any work.
    if isinstance(kernel, Sequence) and not isinstance(kernel, str):
        axes["kernel"] = list(kernel)
    if not 0 < (count := prod(map(len, axes.values()))) <= _MOST_POINTS:
        raise ValueError(f"the grid must have 1 to {_MOST_POINTS} points, but has {count}")
    return axes


def _folds(folds: Any, flag: int | None) -> int | Floats:
    if np.ndim(folds) > 0:
        return as_vector(folds, "folds")
    return flag or 5 if folds is None else as_integer(folds, "folds", 2)


def _scoring(scoring: Scoring | None, regression: bool) -> Scoring:
    allowed: list[Scoring] = (
        ["mean_squared_error"] if regression else ["accuracy", "balanced_accuracy"]
    )
    if scoring is not None and scoring not in allowed:
        raise ValueError(f"scoring must be {' or '.join(map(repr, allowed))} here, not {scoring!r}")
    return scoring or allowed[0]


def _cautions(result: SearchResult, parameters: _core.Parameters) -> Iterator[str | Warning]:
    if result.failures:
        cause = next(iter(result.failures.values()))
        yield f"{len(result.failures)} of {result.scores.size} points failed; the first: {cause}"
    if short := int(np.sum(~result.converged)) - len(result.failures):
        yield messages.stopped_short(f"{short} of {result.scores.size} points", parameters)
    if result.on_edge:
        names = " and ".join(result.on_edge)
        yield EdgeWarning(
            f"the best point is on the grid's edge in {names}; a wider grid may do better"
        )
