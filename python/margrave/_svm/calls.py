"""Training and prediction with the calls of LIBSVM's MATLAB interface."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from math import nan
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import ArrayLike

from margrave import _core
from margrave._arrays import Floats, MatrixLike, as_threads, as_vector
from margrave._progress import Reporting
from margrave._svm import messages
from margrave._svm.model import Model
from margrave._svm.training import ClassWeight, KernelLike, Training, as_options, trainer_keywords

if TYPE_CHECKING:
    from margrave._progress import Progress


class Accuracy(NamedTuple):
    """LIBSVM's three measures of a prediction. All are NaN if the truth was not given."""

    percent: float
    mean_squared_error: float
    squared_correlation: float


Accuracy.__module__ = "margrave"


def svmtrain(
    y: ArrayLike,
    X: MatrixLike,
    options: str = "",
    *,
    kernel: KernelLike = None,
    sample_weight: ArrayLike | None = None,
    class_weight: ClassWeight = None,
    seed: int = 1,
    threads: int | None = None,
    progress: Progress = None,
    time_limit: float | None = None,
) -> Model | Any:
    """Train a support vector machine, or with `-v` cross-validate one.

    Args:
        y: The label or target of each row.
        X: One sample a row, dense or sparse. For `-t 4`, a column of serial numbers from 1
            and then the kernel matrix.
        options: LIBSVM's flags, such as `"-s 0 -t 2 -c 8 -g 0.5"`.
        kernel: In place of `-t`: one from `margrave.kernels`, or a function `k(A, B)` that
            returns the matrix of values between two blocks of rows.
        sample_weight: A row of weight k counts as k copies of it.
        class_weight: Factors on C by label, or "balanced" to give all classes the same weight.
        seed: Seeds the folds of `-v` and `-b 1`. The default gives LIBSVM's folds on Linux.
        threads: The default is every core that the process may use.
        progress: A function, which is called ten times a second with an estimate of the fraction
            done and may raise to end the fit; or whether to show a bar. By default a long fit
            shows one on a terminal, unless `-q` is given.
        time_limit: Seconds after which the solver settles for what it has, and warns.

    Returns:
        The model. With `-v`, the accuracy in percent, or for regression the mean squared error.
    """
    keywords = trainer_keywords(class_weight, seed, time_limit)
    training = Training(y, X, options, kernel, sample_weight, **keywords)
    return train(training, as_threads(threads), progress)


def train(training: Training, threads: int | None, progress: Progress) -> Model | float:
    """Trains or cross-validates, and prints what LIBSVM prints."""
    trainer, samples = training.trainer, training.samples
    _warn(trainer.warnings)

    if trainer.folds is not None:
        with Reporting("Cross-validating", progress, quiet=trainer.quiet) as report:
            score, reports, notes = trainer.cross_validate(samples, trainer.folds, threads, report)
        _warn([*notes, messages.shortfall(reports, trainer.time_limit)])
        messages.show(messages.validation_result(score, trainer.is_regression))
        return score[2] if trainer.is_regression else messages.percent(score)

    with Reporting("Training", progress, quiet=trainer.quiet) as report:
        model, notes = trainer.train(samples, threads, report)
    _warn([*notes, messages.shortfall(model.reports, trainer.time_limit)])
    if not trainer.quiet:
        messages.show(messages.training_log(model))
    return training.model(model)


def svmpredict(
    y: ArrayLike | None,
    X: MatrixLike,
    model: Model,
    options: str = "",
    *,
    threads: int | None = None,
) -> tuple[Floats, Accuracy, Floats]:
    """Predict the rows of `X`, and score the predictions against `y` if it is given.

    Args:
        y: The true labels or targets, or None.
        X: One sample a row, dense or sparse. For a precomputed kernel, any first column and
            then the kernel values with all training rows.
        model: From `svmtrain` or `load_model`.
        options: `-b 1` for probabilities, `-q` to print nothing.
        threads: The default is every core that the process may use.

    Returns:
        The labels, the accuracy, and a matrix with a row for each row of `X`: a decision value
        for each pair of classes or, with `-b 1`, a probability for each entry of `model.Label`.
    """
    if not isinstance(model, Model):
        hint = "; with -v, svmtrain returns a score" if isinstance(model, float) else ""
        raise TypeError(f"model must be a margrave.Model, not {type(model).__name__}{hint}")
    return predict(y, X, model, options, as_threads(threads))


def predict(
    y: ArrayLike | None,
    X: Any,
    model: Model,
    options: str,
    threads: int | None,
    zero_based: bool | None = None,
) -> tuple[Floats, Accuracy, Floats]:
    """Predicts and scores, and prints what LIBSVM prints."""
    core = model._core
    probability, quiet, notes = _core.predict_options(as_options(options))
    _warn(notes)
    truth = None if y is None else as_vector(y, "y")
    labels, values = model._predict(X, probability, threads, zero_based)
    if not quiet:
        messages.show(messages.prediction_preface(core, probability))
    if truth is None:
        return labels, Accuracy(nan, nan, nan), values

    score = _core.score(truth, labels)
    if not quiet:
        messages.show(messages.prediction_result(score, messages.is_regression(core)))
    return labels, Accuracy(messages.percent(score), score[2], score[3]), values


def _warn(notes: Iterable[str | Warning | None]) -> None:
    for note in filter(None, notes):
        warnings.warn(note, stacklevel=4)
