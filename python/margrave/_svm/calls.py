"""Training and prediction with the calls of LIBSVM's MATLAB interface."""

from __future__ import annotations

from functools import lru_cache
from math import nan
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from margrave import _core
from margrave._arrays import Floats, MatrixLike, as_threads, as_vector
from margrave._progress import Progress
from margrave._svm import fitting, messages
from margrave._svm.model import Model
from margrave._svm.training import ClassWeight, KernelLike, Training, as_options, as_parameters


class Accuracy(NamedTuple):
    """LIBSVM's three measures of a prediction. All are NaN if the true values were not given.

    Attributes
    ----------
    percent : float
        The percentage of rows that are predicted exactly.
    mean_squared_error : float
        The mean of the squared differences from the true values.
    squared_correlation : float
        Pearson's r², which is NaN if the predictions or the true values are constant.

    Examples
    --------
    >>> from margrave import svmpredict, svmtrain
    >>> model = svmtrain([1, -1], [[2], [-2]], "-q")
    >>> svmpredict([1, 1], [[3], [-3]], model, "-q")[1].percent
    50.0
    """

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

    Parameters
    ----------
    y : array-like of shape (n_samples,)
        The label or target of each row. Class labels are whole numbers.
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The rows. For `-t 4`, a column of serial numbers from 1, and then the kernel matrix.
    options : str, default=""
        LIBSVM's flags, such as "-c 8 -g 0.5"::

            -s type    0 C-SVC (default), 1 nu-SVC, 2 one-class, 3 epsilon-SVR, 4 nu-SVR
            -t kernel  0 linear         u.v
                       1 polynomial     (gamma u.v + coef0)^degree
                       2 RBF (default)  exp(-gamma |u - v|^2)
                       3 sigmoid        tanh(gamma u.v + coef0)
                       4 precomputed
            -d degree  default 3
            -g gamma   default 1 / n_features
            -r coef0   default 0
            -c C       the penalty on errors in types 0, 3 and 4, default 1
            -n nu      for types 1, 2 and 4, default 0.5
            -p width   the half-width of epsilon-SVR's tube, default 0.1
            -e tol     the largest KKT violation that may remain, default 0.001
            -m size    the kernel cache in megabytes, default 1024
            -h 0|1     whether to use shrinking, default 1
            -b 0|1     whether to fit probabilities, default 0
            -wi w      multiply C by w for the class with label i, as in -w-1 5
            -v n       return the score of n-fold cross-validation instead of a model
            -q         print no log, and show no progress
            --time-limit seconds

    kernel : Kernel or callable, optional
        In place of `-t`: a kernel from `margrave.kernels`, or a function `k(A, B)` that returns
        the matrix of kernel values between two sets of rows.
    sample_weight : array-like of shape (n_samples,), optional
        A row of weight k counts as k copies of it.
    class_weight : mapping or "balanced", optional
        A factor on C for each label. "balanced" gives all classes the same total weight.
    seed : int, default=1
        Seeds the folds of `-v` and `-b 1`. The default gives LIBSVM's folds on Linux.
    threads : int, optional
        The number of threads, by default one for each core. It does not change the result.
    progress : callable or bool, optional
        Whether to show a bar. By default a long fit shows one on a terminal, unless `-q` is given.
        A function is called ten times a second with the estimated fraction done, and may raise an
        exception to end the fit.
    time_limit : float, optional
        Seconds after which the solver returns the model as it stands, with a warning.

    Returns
    -------
    Model or float
        The model. With `-v`, the accuracy in percent, or for regression the mean squared error.

    Warns
    -----
    ConvergenceWarning
        If the solver stops before it reaches the tolerance.

    Examples
    --------
    >>> from margrave import svmtrain
    >>> model = svmtrain([1, 1, -1, -1], [[0, 0], [1, 1], [0, 1], [1, 0]], "-c 8 -g 2 -q")
    >>> model
    <margrave.Model: c_svc, rbf(gamma=2) kernel, 2 classes, 4 support vectors>
    """
    parameters = as_parameters(options, class_weight, seed, time_limit)
    return train(Training(y, X, parameters, kernel, sample_weight), as_threads(threads), progress)


def train(
    training: Training, threads: int | None = None, progress: Progress = None
) -> Model | float:
    """Trains or cross-validates, and prints what LIBSVM prints."""
    samples, parameters = training.samples, training.parameters
    messages.warn(parameters.warnings)
    if parameters.folds is not None:
        return fitting.cross_validate(samples, parameters, messages.warn, threads, progress)
    model = fitting.fit(samples, parameters, messages.warn, threads, progress)
    if not parameters.quiet:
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

    Parameters
    ----------
    y : array-like of shape (n_samples,) or None
        The true labels or targets.
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The rows. For a precomputed kernel, any first column, and then the kernel values with all
        training rows. A data frame's columns are matched to the training frame's by name.
    model : Model
        From `svmtrain` or `load_model`.
    options : str, default=""
        `-b 1` for probabilities, and `-q` to print nothing.
    threads : int, optional
        The number of threads, by default one for each core. It does not change the result.

    Returns
    -------
    label : ndarray of shape (n_samples,)
        The predicted labels or targets.
    accuracy : Accuracy
        How well they match `y`.
    dec_values : ndarray of shape (n_samples, n_outputs)
        A decision value for each pair of classes, which is positive if it favours the earlier one
        in `model.Label`. With `-b 1`, a probability for each entry of `model.Label`.

    Examples
    --------
    >>> from margrave import svmpredict, svmtrain
    >>> model = svmtrain([1, -1], [[2], [-2]], "-t 0 -q")
    >>> label, accuracy, dec_values = svmpredict([1, -1], [[4], [-1]], model)
    Accuracy = 100% (2/2) (classification)
    >>> dec_values.tolist()
    [[2.0], [-0.5]]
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
    threads: int | None = None,
    zero_based: bool | None = None,
) -> tuple[Floats, Accuracy, Floats]:
    """Predicts and scores, and prints what LIBSVM prints."""
    probability, quiet, notes = _prediction_options(as_options(options))
    if notes:
        messages.warn(notes)
    truth = None if y is None else as_vector(y, "y")
    output: _core._Output = "probabilities" if probability else "decisions"
    labels, values = model._predict(X, output, threads, zero_based)
    if not quiet:
        messages.show(messages.prediction_preface(model._core, probability))
    if truth is None:
        return labels, Accuracy(nan, nan, nan), values

    score = _core.Score(truth, labels)
    if not quiet:
        messages.show(messages.prediction_result(score, model._core.is_regression))
    accuracy = Accuracy(score.percent, score.mean_squared_error, score.squared_correlation)
    return labels, accuracy, values


# Parsing takes a third as long as predicting one row with a small model.
@lru_cache
def _prediction_options(options: str) -> tuple[bool, bool, list[str]]:
    """Whether probabilities and quiet are asked for, and any warnings."""
    flags = _core.Flags(options, {"-b": "0 or 1", "-q": "nothing"})
    return bool(flags.given.get("-b")), "-q" in flags.given, flags.warnings
