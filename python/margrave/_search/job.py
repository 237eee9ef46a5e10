"""Scoring the points of a grid, here or in another process."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from margrave import _core
from margrave._arrays import Floats, Samples
from margrave._progress import Callback
from margrave._search.result import Point, Scoring, SearchResult
from margrave._svm import fitting
from margrave._svm.model import Model
from margrave._svm.training import ClassWeight, Training, as_parameters

# One call of the core returns about this many predictions at most, over all its points.
_BATCH_VALUES = 2**22


class Findings(NamedTuple):
    """What some points of the grid gave."""

    scores: dict[Point, float]
    converged: dict[Point, bool]
    failures: dict[Point, str]
    # The best point so far, and its predictions.
    best: tuple[Point, Floats] | None
    notes: list[str]


@dataclass(frozen=True, eq=False)
class SearchJob:
    """Everything that another process needs to score some points."""

    y: Any
    X: Any
    options: str
    axes: dict[str, Sequence[Any]]
    kernel: Any
    sample_weight: Any
    class_weight: ClassWeight
    seed: int
    time_limit: float | None
    folds: int | Floats
    scoring: Scoring
    threads: int | None

    def kernel_groups(self) -> list[list[Point]]:
        """The points, grouped by kernel. C rises fastest, so each fit can start from the last."""
        names = list(self.axes)
        shared = [axis for axis, name in enumerate(names) if name not in ("C", "nu", "epsilon")]
        groups: dict[Point, list[Point]] = {}
        for point in product(*(range(len(values)) for values in self.axes.values())):
            groups.setdefault(tuple(point[axis] for axis in shared), []).append(point)
        return [sorted(group, key=lambda p: self._rank(p)[::-1]) for group in groups.values()]

    def batches(self) -> Iterator[list[Point]]:
        """The points of several kernels at a time, which keeps all threads busy on small data."""
        groups = self.kernel_groups()
        values_per_group = len(groups[0]) * max(np.size(self.y), 1)
        size = 1 if "kernel" in self.axes else max(1, _BATCH_VALUES // values_per_group)
        for first in range(0, len(groups), size):
            yield [point for group in groups[first : first + size] for point in group]

    def run(self, points: list[Point], report: Callback | None = None) -> Findings:
        training = self._training(points[0])
        settings = [self._at(point, training.parameters) for point in points]
        search = _core.search(training.samples, settings, self.folds, self.threads, report)
        found, predictions = Findings({}, {}, {}, None, search.warnings), {}
        for point, trial in zip(points, search.trials, strict=True):
            if isinstance(trial, str):
                found.failures[point] = trial
            else:
                predictions[point], found.converged[point] = trial.predictions, not trial.reports
                found.scores[point] = _score(self.scoring, training.samples, trial)
        return self._with_best(found, predictions)

    def merge(self, found: Findings, more: Findings) -> Findings:
        found.scores.update(more.scores)
        found.converged.update(more.converged)
        found.failures.update(more.failures)
        found.notes.extend(more.notes)
        return self._with_best(found, dict(filter(None, [found.best, more.best])))

    def result(self, found: Findings) -> SearchResult:
        if found.best is None:
            raise ValueError(next(iter(found.failures.values())))
        shape = tuple(len(values) for values in self.axes.values())
        scores, converged = np.full(shape, np.nan), np.zeros(shape, np.bool_)
        for point, score in found.scores.items():
            scores[point], converged[point] = score, found.converged[point]
        return SearchResult(
            self.axes, self.scoring, scores, converged, found.failures, *found.best, None
        )

    def refit(self, point: Point, report: Callback | None, notes: list[Any]) -> Model:
        """Trains on all rows, and adds any warnings to `notes`."""
        training = self._training(point)
        parameters = self._at(point, training.parameters)
        core = fitting.fit(
            training.samples, parameters, notes.extend, self.threads, report or False
        )
        return training.model(core)

    def _with_best(self, found: Findings, predictions: dict[Point, Floats]) -> Findings:
        sign = 1 if self.scoring == "mean_squared_error" else -1
        best = min(predictions, key=lambda p: (sign * found.scores[p], self._rank(p)), default=None)
        return found if best is None else found._replace(best=(best, predictions[best]))

    def _rank(self, point: Point) -> tuple[float, ...]:
        """A point's values, by which ties are broken. A kernel counts as its place in the list."""
        places = zip(self.axes.items(), point, strict=True)
        return tuple(
            place if name == "kernel" else values[place] for (name, values), place in places
        )

    def _at(self, point: Point, parameters: _core.Parameters) -> _core.Parameters:
        values = zip(self.axes, self._rank(point), strict=True)
        return with_values(parameters, {name: value for name, value in values if name != "kernel"})

    def _training(self, point: Point) -> Training:
        kernel = self.axes["kernel"][point[-1]] if "kernel" in self.axes else self.kernel
        parameters = as_parameters(self.options, self.class_weight, self.seed, self.time_limit)
        return Training(self.y, self.X, parameters, kernel, self.sample_weight)


def with_values(parameters: _core.Parameters, values: dict[str, Any]) -> _core.Parameters:
    """The parameters with some values from a grid's axes, which hold a degree as a float."""
    if (degree := values.get("degree")) is not None:
        if not (degree.is_integer() and 0 <= degree < 2**31):
            raise ValueError(f"degree must be a whole number of at least 0, not {degree}")
        values = {**values, "degree": int(degree)}
    return parameters.replace(**values)


def _score(scoring: Scoring, samples: Samples, trial: _core.Validation) -> float:
    if scoring != "balanced_accuracy":
        return trial.score.percent if scoring == "accuracy" else trial.score.mean_squared_error
    predicted = trial.predictions
    scored = ~np.isnan(predicted)
    y, predicted = samples.y[scored], predicted[scored]
    weights = np.ones(len(y)) if samples.weights is None else samples.weights[scored]
    _, classes = np.unique(y, return_inverse=True)
    recalls = np.bincount(classes, weights * (y == predicted)) / np.bincount(classes, weights)
    return 100 * float(np.mean(recalls))
