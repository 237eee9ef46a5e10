"""Training, prediction and model files."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from margrave import _core
from margrave._arrays import SparseRows, as_vector
from margrave._io.compression import StrPath
from margrave._svm.calls import predict, train
from margrave._svm.model import Model, load_model
from margrave._svm.training import Training
from margrave.svmutil._model import svm_model
from margrave.svmutil._numbering import require_same_numbering
from margrave.svmutil._parameter import (
    Options,
    as_text,
    core_parameters,
    kernel_names,
    svm_parameter,
)
from margrave.svmutil._problem import as_numbered_rows, svm_problem


def svm_train(
    arg1: Any, arg2: Any = None, arg3: Any = None, *, zero_based: bool = False
) -> svm_model | Any:
    """Train a model, as `svm_train(y, x[, options])` or `svm_train(problem[, options])`.

    Parameters
    ----------
    arg1, arg2, arg3
        The labels and rows, in any form that `svm_problem` takes, or else an `svm_problem`. Then
        the options: a string of `svmtrain`'s flags, a list of its words, or an `svm_parameter`.
        If the gamma of an `svm_parameter` is 0, it is set to one over the highest index.
    zero_based : bool, default=False
        Whether column 0 of a matrix is index 0 instead of index 1, as it is in a matrix that
        was read from a file that counts from 0.

    Returns
    -------
    svm_model or float
        The model. With `-v`, the accuracy in percent, or for regression the mean squared error.

    Examples
    --------
    >>> from margrave.svmutil import svm_train
    >>> model = svm_train([1, -1], [{1: 1, 3: 1}, {1: -1, 3: -1}], "-t 0 -c 4 -q")
    >>> model.get_labels()
    [1, -1]
    """
    has_problem = isinstance(arg1, svm_problem)
    if (arg3 is not None) if has_problem else (arg2 is None):
        raise TypeError("svm_train takes (y, x[, options]) or (problem[, options])")
    options = arg2 if has_problem else arg3
    param = options if isinstance(options, svm_parameter) else svm_parameter(options)
    is_kernel = param.kernel_type == kernel_names.PRECOMPUTED
    problem = arg1 if has_problem else svm_problem._borrowing(arg1, arg2, is_kernel)
    if param.gamma == 0 and problem.n > 0:
        param.gamma = 1 / problem.n
    from_zero = problem._zero_based or (zero_based and not isinstance(problem._rows, SparseRows))
    training = Training(problem.y, problem._rows, core_parameters(param), zero_based=from_zero)
    result = train(training)
    if not isinstance(result, Model):
        return result
    is_stated = isinstance(problem._rows, SparseRows) or from_zero
    return svm_model(Model(result._core, result._columns, stated=is_stated), deepcopy(param))


def svm_predict(
    y: ArrayLike,
    x: Any,
    m: svm_model | Model,
    options: Options = "",
    *,
    zero_based: bool | None = None,
) -> tuple[list[float], tuple[float, float, float], list[list[float]]]:
    """Predict rows, and score the predictions.

    Parameters
    ----------
    y : array-like of shape (n_samples,)
        The true labels or targets. An empty list counts as zeros.
    x : list, ndarray or sparse matrix
        The rows, in any form that `svm_problem` takes.
    m : svm_model
        From `svm_train` or `svm_load_model`.
    options : str or list of str, default=""
        `-b 1` for probabilities, and `-q` to print nothing.
    zero_based : bool, optional
        Whether column 0 of a matrix is index 0. By default it is index 1, and sparse rows that
        look shifted against the model are refused.

    Returns
    -------
    labels : list of float
        The predictions.
    accuracy : tuple of float
        What `evaluations` gives for them.
    values : list of list of float
        For each row, a decision value for each pair of classes. With `-b 1`, a probability for
        each of `m.get_labels()`.

    Examples
    --------
    >>> from margrave.svmutil import svm_predict, svm_train
    >>> model = svm_train([1, -1], [{1: 1}, {1: -1}], "-t 0 -q")
    >>> svm_predict([1], [{1: 2}], model)[0]
    Accuracy = 100% (1/1) (classification)
    [1.0]
    """
    model = _unwrap(m)
    is_kernel = model._core.kernel_type == "precomputed"
    rows, from_zero = as_numbered_rows(x, is_kernel)
    if zero_based is None and not is_kernel:
        require_same_numbering(rows, from_zero, model)
    from_zero = from_zero or (bool(zero_based) and not isinstance(rows, SparseRows))
    truth = y if np.size(y) else np.zeros(rows.shape[0])
    labels, (percent, error, correlation), values = predict(
        truth, rows, model, as_text(options), None, from_zero
    )
    return labels.tolist(), (percent, error, correlation), values.tolist()


def evaluations(ty: ArrayLike, pv: ArrayLike, useScipy: bool = True) -> tuple[float, float, float]:
    """Score predictions.

    Parameters
    ----------
    ty, pv : array-like of shape (n_samples,)
        The true values and the predicted ones.
    useScipy : bool, default=True
        Has no effect.

    Returns
    -------
    tuple of float
        The accuracy in percent, the mean squared error and the squared correlation.

    Examples
    --------
    >>> from margrave.svmutil import evaluations
    >>> evaluations([1, 2, 3, 4], [1, 2, 3, 6])[:2]
    (75.0, 1.0)
    """
    truth, predicted = as_vector(ty, "ty"), as_vector(pv, "pv")
    if len(truth) != len(predicted):
        raise ValueError(f"ty has {len(truth)} values, but pv has {len(predicted)}")
    score = _core.Score(truth, predicted)
    return score.percent, score.mean_squared_error, score.squared_correlation


def svm_save_model(model_file_name: StrPath, model: svm_model | Model) -> None:
    """Write a model file.

    Parameters
    ----------
    model_file_name : str or path-like
        The file. If its name ends in .mat, it holds MATLAB's struct.
    model : svm_model
        From `svm_train` or `svm_load_model`.

    Examples
    --------
    >>> from margrave.svmutil import svm_save_model, svm_train
    >>> svm_save_model("tiny.model", svm_train([1, -1], [{1: 1}, {1: -1}], "-q"))
    """
    _unwrap(model).save(model_file_name)


def svm_load_model(model_file_name: StrPath) -> svm_model:
    """Read a model file.

    Parameters
    ----------
    model_file_name : str or path-like
        A model file of any release of LIBSVM, or a .mat file that holds MATLAB's struct.

    Returns
    -------
    svm_model

    Examples
    --------
    >>> from margrave.svmutil import svm_load_model, svm_save_model, svm_train
    >>> svm_save_model("tiny.model", svm_train([1, -1], [{1: 1}, {1: -1}], "-q"))
    >>> svm_load_model("tiny.model").get_nr_sv()
    2
    """
    return svm_model(load_model(model_file_name))


def _unwrap(model: object) -> Model:
    if isinstance(model, svm_model):
        return model.model
    if isinstance(model, Model):
        return model
    hint = "; with -v, svm_train returns a score" if isinstance(model, float) else ""
    raise TypeError(f"the model must be an svm_model, not {type(model).__name__}{hint}")
