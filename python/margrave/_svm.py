"""Training and prediction with the calls of LIBSVM's MATLAB interface."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from math import nan
from typing import Any, Literal, NamedTuple, TypeAlias

from numpy.typing import ArrayLike

from margrave import _core, _messages
from margrave._arrays import (
    Floats,
    MatrixLike,
    as_integer,
    as_labels,
    as_matrix,
    as_threads,
    as_vector,
)
from margrave._files import is_zero_based
from margrave._model import Model

ClassWeight: TypeAlias = Mapping[Any, float] | Literal["balanced"] | None


class Accuracy(NamedTuple):
    """LIBSVM's three measures of a prediction. All are NaN if the truth was not given."""

    percent: float
    mean_squared_error: float
    squared_correlation: float


def svmtrain(
    y: ArrayLike,
    X: MatrixLike,
    options: str = "",
    *,
    sample_weight: ArrayLike | None = None,
    class_weight: ClassWeight = None,
    seed: int = 1,
    threads: int | None = None,
) -> Model | Any:
    """Train a support vector machine, or with `-v` cross-validate one.

    Args:
        y: The label or target of each row.
        X: One sample a row, dense or sparse. For `-t 4`, a column of serial numbers from 1
            and then the kernel matrix.
        options: LIBSVM's flags, such as `"-s 0 -t 2 -c 8 -g 0.5"`.
        sample_weight: A row of weight k counts as k copies of it.
        class_weight: Factors on C by label, or "balanced" to give all classes the same weight.
        seed: Seeds the folds of `-v` and `-b 1`. The default gives LIBSVM's folds on Linux.
        threads: The default is every core that the process may use.

    Returns:
        The model. With `-v`, the accuracy in percent, or for regression the mean squared error.
    """
    given, balanced = _class_weights(class_weight)
    seed = as_integer(seed, "seed", 0, 2**32 - 1)
    trainer = _core.Trainer(_text(options), class_weights=given, balanced=balanced, seed=seed)
    _warn(trainer.warnings)
    weights = None if sample_weight is None else as_vector(sample_weight, "sample_weight")
    targets = as_vector(y, "y") if trainer.is_regression else as_labels(y, "y")
    samples = targets, as_matrix(X, "X"), weights, is_zero_based(X)

    if trainer.folds is not None:
        score, reports, notes = trainer.cross_validate(samples, trainer.folds, as_threads(threads))
        _warn([*notes, _messages.shortfall(reports)])
        _messages.show(_messages.validation_result(score, trainer.is_regression))
        return score[2] if trainer.is_regression else _messages.percent(score)

    model, notes = trainer.train(samples, as_threads(threads))
    _warn([*notes, _messages.shortfall(model.reports)])
    if not trainer.quiet:
        _messages.show(_messages.training_log(model))
    return Model(model)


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
    core = model._core
    probability, quiet, notes = _core.predict_options(_text(options))
    _warn(notes)
    truth = None if y is None else as_vector(y, "y")
    labels, values = core.predict(
        as_matrix(X, "X"), is_zero_based(X), probability, as_threads(threads)
    )
    if not quiet:
        _messages.show(_messages.prediction_preface(core, probability))
    if truth is None:
        return labels, Accuracy(nan, nan, nan), values

    score = _core.score(truth, labels)
    if not quiet:
        _messages.show(_messages.prediction_result(score, _messages.is_regression(core)))
    return labels, Accuracy(_messages.percent(score), score[2], score[3]), values


def _text(options: object) -> str:
    if not isinstance(options, str):
        raise TypeError(f'options must be a string such as "-c 8 -q", not {type(options).__name__}')
    return options


def _class_weights(class_weight: object) -> tuple[list[tuple[float, float]], bool]:
    """The labels with their factors, and whether to balance."""
    if class_weight is None:
        return [], False
    rule = f'class_weight must be "balanced" or map labels to numbers, not {class_weight!r}'
    if isinstance(class_weight, str):
        if class_weight != "balanced":
            raise ValueError(rule)
        return [], True
    if not isinstance(class_weight, Mapping):
        raise TypeError(rule)
    try:
        return [(float(label), float(weight)) for label, weight in class_weight.items()], False
    except (TypeError, ValueError):
        raise TypeError(rule) from None


def _warn(notes: Iterable[str | Warning | None]) -> None:
    for note in filter(None, notes):
        warnings.warn(note, stacklevel=3)
