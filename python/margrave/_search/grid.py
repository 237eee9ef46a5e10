"""`grid_search`: it makes a grid from its arguments, runs the job and words the warnings."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from margrave import _core
from margrave._arrays import Floats, MatrixLike, as_integer, as_threads, as_vector
from margrave._progress import Callback, Progress, Reporting
from margrave._search.job import Findings, SearchJob, with_values
from margrave._search.result import Scoring, SearchResult
from margrave._svm import messages
from margrave._svm.training import ClassWeight, KernelLike, as_parameters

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
    """Cross-validate every combination of the given values, and train a model with the best.

    Ties go to the smallest C, and then to the smallest gamma. A point that fails, such as an
    infeasible nu, scores NaN and gives a warning. So that a wider grid can be tried, there is also
    a warning if the best point is on the edge of the grid.

    Parameters
    ----------
    y : array-like of shape (n_samples,)
        The label or target of each row.
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The rows.
    options : str, default=""
        The flags of `svmtrain`, for the settings that are not searched.
    C : array-like, optional
        The values to try. The default is 2**-5, 2**-3, ..., 2**15, unless `options` has `-c`.
    gamma : array-like, optional
        The values to try. The default is 2**-15, 2**-13, ..., 2**3, unless `options` has `-g`.
    nu, epsilon, degree, coef0 : array-like, optional
        The values to try. By default these are not searched.
    kernel : Kernel, callable or list of them, optional
        A kernel as for `svmtrain`, or a list of kernels to try.
    folds : int or array-like of shape (n_samples,), optional
        The number of folds, or the fold of each row. The default is the value of `-v`, or 5.
    scoring : {"accuracy", "balanced_accuracy", "mean_squared_error"}, optional
        The default is accuracy, in percent. Regression minimises the mean squared error.
    refit : bool, default=True
        Whether to train a model on all rows at the best point.
    sample_weight : array-like of shape (n_samples,), optional
        A row of weight k counts as k copies of it, in the fits and in the scores.
    class_weight : mapping or "balanced", optional
        A factor on C for each label. "balanced" gives all classes the same total weight.
    seed : int, default=1
        Seeds the folds. The default gives LIBSVM's folds on Linux.
    threads : int, optional
        The number of threads, by default one for each core. It does not change the result.
    executor : concurrent.futures.Executor, optional
        Runs the search in other processes or on a cluster, with one task for each kernel. Each
        value of gamma is a kernel of its own.
    progress : callable or bool, optional
        Whether to show a bar, or a function to call with the fraction done, as for `svmtrain`.
    time_limit : float, optional
        The seconds allowed for each kernel's points together, and again for the final fit.

    Returns
    -------
    SearchResult
        The score of every point, the best point and its model.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from margrave import grid_search
    >>> X, y = load_iris(return_X_y=True)
    >>> result = grid_search(y, X, C=[0.01, 4], gamma=[0.1, 100])
    >>> result.best_params
    {'C': 4.0, 'gamma': 0.1}
    """
    base = as_parameters(options, class_weight, seed, time_limit)
    # This is the order of the dimensions of `scores`, and of tie-breaking.
    given = {"C": C, "gamma": gamma, "nu": nu, "epsilon": epsilon, "degree": degree, "coef0": coef0}
    axes = _axes(given, kernel, base)
    job = SearchJob(
        y, X, options, axes, None if "kernel" in axes else kernel, sample_weight,
        class_weight, seed, time_limit, _folds(folds, base.folds),
        _scoring(scoring, base.is_regression), as_threads(threads),
    )  # fmt: skip

    with Reporting("Searching", progress, quiet=base.quiet) as report:
        found = Findings({}, {}, {}, None, base.warnings)
        for part in _parts(job, executor, base.time_limit is not None, report):
            found = job.merge(found, part)
        result = job.result(found)
        notes: list[str | Warning | None] = [*found.notes, *_warnings(result, base)]
        if refit:
            model = job.refit(result.best_index, _step_callback(report, 1, 0), notes)
            result = replace(result, model=model)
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
    """Search C and gamma for a classifier with an RBF kernel, as the MATLAB helper does.

    Parameters
    ----------
    train_label : array-like of shape (n_samples,)
        The label of each row.
    train : array-like or sparse matrix of shape (n_samples, n_features)
        The rows.
    cmin, cmax : float, default=-8 and 8
        C runs from 2**cmin to 2**cmax.
    gmin, gmax : float, default=-8 and 8
        gamma runs from 2**gmin to 2**gmax.
    v : int, default=5
        The number of folds.
    cstep, gstep : float, default=0.8
        The steps of the exponents of C and of gamma.
    accstep : float, default=4.5
        The difference in accuracy between the contours of the plot, in percent.
    plot : bool, default=False
        Whether to draw the contours. This needs matplotlib.

    Returns
    -------
    bestacc : float
        The best cross-validated accuracy, in percent.
    bestc, bestg : float
        The C and gamma that reach it. Ties go to the smallest C, and then to the smallest gamma.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from margrave import SVMcgForClass
    >>> X, y = load_iris(return_X_y=True)
    >>> bestacc, bestc, bestg = SVMcgForClass(y, X, -4, 12, -12, 4, cstep=2, gstep=2)
    >>> bestacc > 95
    True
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
    # Adding 1e-9 keeps `last` where the division rounds down. Adding 0.0 turns -0 into 0.
    return np.round(first + step * np.arange(int(steps + 1e-9) + 1.0), 12) + 0.0


def matters(name: str, parameters: _core.Parameters) -> bool:
    """Whether a parameter has any effect with this type of SVM and kernel."""
    if name in _SVM_TYPES:
        return parameters.svm_type in _SVM_TYPES[name]
    return parameters.kernel_type in _KERNEL_TYPES[name]


def _parts(
    job: SearchJob, executor: Executor | None, timed: bool, report: Callback | None
) -> Iterator[Findings]:
    batches = job.kernel_groups() if executor or timed else list(job.batches())
    # If a task raises, `map` cancels those that have not started.
    elsewhere = executor.map(job.run, batches) if executor else None
    done, count = 0, sum(map(len, batches))
    for points in batches:
        advance = _step_callback(report, done / count, len(points) / count)
        yield next(elsewhere) if elsewhere else job.run(points, advance)
        done += len(points)
        if report and done < count:
            report(done / count)


def _step_callback(report: Callback | None, start: float, share: float) -> Callback | None:
    """A callback for a step that begins at `start` and makes up `share` of the whole search."""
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


def _warnings(result: SearchResult, parameters: _core.Parameters) -> Iterator[str | Warning]:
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
