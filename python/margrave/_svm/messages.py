"""LIBSVM's log and result lines, and our warnings."""

from __future__ import annotations

from margrave import _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from margrave._core import _Report, _Score

_EQUIVALENTS = {"c_svc": "nu", "nu_svc": "C", "epsilon_svr": "nu", "nu_svr": "epsilon"}


class ConvergenceWarning(UserWarning):
    """The solver stopped before it reached the tolerance."""

    __module__ = "margrave"


def is_regression(model: _core.Model) -> bool:
    return model.names[0].endswith("svr")


def training_log(model: _core.Model) -> list[str]:
    svm_type = model.names[0]
    lines = []
    for report, rho in zip(model.reports, model.rho, strict=True):
        iterations, objective, _, converged, support, bounded, equivalent = report
        lines.append(f"optimization {'finished' if converged else 'stopped'}, #iter = {iterations}")
        if equivalent is not None:
            lines.append(f"{_EQUIVALENTS[svm_type]} = {equivalent:f}")
        lines.append(f"obj = {objective:f}, rho = {rho:f}")
        lines.append(f"nSV = {support}, nBSV = {bounded}")
    if svm_type.endswith("svc"):
        lines.append(f"Total nSV = {model.vector_count}")
    if is_regression(model) and model.has_probabilities:
        lines += _laplace(model, " ")
    return lines


def shortfall(
    reports: Iterable[_Report], time_limit: float | None = None
) -> ConvergenceWarning | None:
    """The warning for fits that did not converge, if there are any."""
    gaps = [gap for _, _, gap, converged, *_ in reports if not converged]
    if not gaps:
        return None
    return ConvergenceWarning(
        f"{len(gaps)} of the fits stopped short of the tolerance (-e), with a gap of up to "
        f"{max(gaps):.3g}; {likely_cause(time_limit)}"
    )


def likely_cause(time_limit: float | None) -> str:
    limit = "" if time_limit is None else f"the time limit of {time_limit:g} s, "
    return f"the likely cause is {limit}unscaled features or a very large C"


def prediction_preface(model: _core.Model, probability: bool) -> list[str]:
    if probability:
        return _laplace(model, "") if is_regression(model) else []
    if model.has_probabilities and model.class_count > 1:
        return ["Model supports probability estimates, but disabled in prediction."]
    return []


def prediction_result(score: _Score, regression: bool) -> list[str]:
    right, count, error, correlation = score
    if regression:
        return [
            f"Mean squared error = {error:g} (regression)",
            f"Squared correlation coefficient = {correlation:g} (regression)",
        ]
    return [f"Accuracy = {percent(score):g}% ({right:.0f}/{count:.0f}) (classification)"]


def validation_result(score: _Score, regression: bool) -> list[str]:
    if regression:
        return [
            f"Cross Validation Mean squared error = {score[2]:g}",
            f"Cross Validation Squared correlation coefficient = {score[3]:g}",
        ]
    return [f"Cross Validation Accuracy = {percent(score):g}%"]


def percent(score: _Score) -> float:
    right, count, *_ = score
    return 100 * right / count if count else float("nan")


def show(lines: list[str]) -> None:
    if lines:
        print("\n".join(lines))


def _laplace(model: _core.Model, space: str) -> list[str]:
    return [
        "Prob. model for test data: target value = predicted value + z,",
        f"z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma={space}{model.prob_a[0]:g}",
    ]
