"""Running a fit with its progress bar and its warnings, for every front end."""

from __future__ import annotations

from margrave import _core
from margrave._progress import Progress, Reporting
from margrave._svm import messages

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def fit(
    data: _core._Data,
    parameters: _core.Parameters,
    warn: Callable[[messages.Notes], object],
    threads: int | None = None,
    progress: Progress = None,
) -> _core.Model:
    with Reporting("Training", progress, quiet=parameters.quiet) as report:
        found = _core.train(data, parameters, threads, report)
    warn([*found.warnings, messages.convergence_warning(found.model.reports, parameters)])
    return found.model


def cross_validate(
    data: _core._Data,
    parameters: _core.Parameters,
    warn: Callable[[messages.Notes], object],
    threads: int | None = None,
    progress: Progress = None,
) -> float:
    """Prints the score as LIBSVM does, and returns the accuracy or the mean squared error."""
    with Reporting("Cross-validating", progress, quiet=parameters.quiet) as report:
        found = _core.cross_validate(data, parameters, threads, report)
    warn([*found.warnings, messages.convergence_warning(found.reports, parameters)])
    messages.show(messages.validation_result(found.score, parameters.is_regression))
    return found.score.mean_squared_error if parameters.is_regression else found.score.percent
