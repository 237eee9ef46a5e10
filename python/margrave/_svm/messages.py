"""LIBSVM's log and result lines, and our warnings."""

from __future__ import annotations

import sys
import warnings

from margrave import _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import TypeAlias

    # Warnings to give. None stands for one that does not apply.
    Notes: TypeAlias = Iterable[str | Warning | None]

# The log names a parameter of the sister formulation, such as the nu that would make nu-SVC give
# the same solution as this C-SVC.
_EQUIVALENTS = {"c_svc": "nu", "nu_svc": "C", "epsilon_svr": "nu", "nu_svr": "epsilon"}


class ConvergenceWarning(UserWarning):
    """The solver stopped before it reached the tolerance.

    Examples
    --------
    >>> import warnings
    >>> from margrave import ConvergenceWarning
    >>> warnings.simplefilter("error", ConvergenceWarning)  # Raise it as an exception.
    """

    __module__ = "margrave"


def warn(notes: Notes) -> None:
    """Gives each distinct warning, at the line of the user's code that called margrave."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("margrave."):
        frame, level = frame.f_back, level + 1
    for note in dict.fromkeys(filter(None, notes)):
        warnings.warn(note, stacklevel=level)


def training_log(model: _core.Model) -> list[str]:
    lines = []
    for report, rho in zip(model.reports, model.rho, strict=True):
        ending = "finished" if report.converged else "stopped"
        lines.append(f"optimization {ending}, #iter = {report.iterations}")
        if report.equivalent is not None:
            lines.append(f"{_EQUIVALENTS[model.svm_type]} = {report.equivalent:f}")
        lines.append(f"obj = {report.objective:f}, rho = {rho:f}")
        lines.append(f"nSV = {report.support}, nBSV = {report.bounded}")
    if model.is_classifier:
        lines.append(f"Total nSV = {model.vector_count}")
    if model.is_regression and model.has_probabilities:
        lines += _laplace(model, " ")
    return lines


def convergence_warning(
    reports: Iterable[_core.Report], parameters: _core.Parameters
) -> ConvergenceWarning | None:
    """The warning for fits that did not converge, if there are any."""
    gaps = [report.gap for report in reports if not report.converged]
    if not gaps:
        return None
    return stopped_short(f"{len(gaps)} of the fits", parameters, max(gaps))


def stopped_short(
    subject: str, parameters: _core.Parameters, gap: float | None = None
) -> ConvergenceWarning:
    tolerance = "the tolerance (-e)" if parameters.names_flags else "tol"
    size = "" if gap is None else f", with a gap of up to {gap:.3g}"
    seconds, steps = parameters.time_limit, parameters.max_iter
    time_limit = "" if seconds is None else f"the time limit of {seconds:g} s, "
    max_iter = "" if steps is None else f", or max_iter={steps}"
    return ConvergenceWarning(
        f"{subject} stopped short of {tolerance}{size}; the likely cause is {time_limit}unscaled "
        f"features or a very large C{max_iter}"
    )


def prediction_preface(model: _core.Model, probability: bool) -> list[str]:
    if probability:
        return _laplace(model, "") if model.is_regression else []
    if model.has_probabilities and model.class_count > 1:
        return ["Model supports probability estimates, but disabled in prediction."]
    return []


def prediction_result(score: _core.Score, regression: bool) -> list[str]:
    if regression:
        return [
            f"Mean squared error = {score.mean_squared_error:g} (regression)",
            f"Squared correlation coefficient = {score.squared_correlation:g} (regression)",
        ]
    return [f"Accuracy = {score.percent:g}% ({score.right:.0f}/{score.total:.0f}) (classification)"]


def validation_result(score: _core.Score, regression: bool) -> list[str]:
    if regression:
        return [
            f"Cross Validation Mean squared error = {score.mean_squared_error:g}",
            f"Cross Validation Squared correlation coefficient = {score.squared_correlation:g}",
        ]
    return [f"Cross Validation Accuracy = {score.percent:g}%"]


def show(lines: list[str]) -> None:
    if lines:
        print("\n".join(lines))


def _laplace(model: _core.Model, space: str) -> list[str]:
    return [
        "Prob. model for test data: target value = predicted value + z,",
        f"z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma={space}{model.prob_a[0]:g}",
    ]
