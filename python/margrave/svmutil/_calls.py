"""Training, prediction and model files."""

from __future__ import annotations

from copy import deepcopy
from typing import TYPE_CHECKING, Any

import numpy as np

from margrave import _core, _messages
from margrave._arrays import as_vector
from margrave._files import load_model
from margrave._model import Model
from margrave._svm import svmpredict, svmtrain
from margrave.svmutil._model import svm_model
from margrave.svmutil._parameter import Options, as_options, as_text, kernel_names, svm_parameter
from margrave.svmutil._problem import as_rows, svm_problem

if TYPE_CHECKING:
    from _typeshed import StrPath
    from numpy.typing import ArrayLike


def svm_train(arg1: Any, arg2: Any = None, arg3: Any = None) -> svm_model | Any:
    """Train a model from `(y, x[, options])` or `(problem[, options])`.

    The options are a string, a list of words or an `svm_parameter`. If the gamma of the last
    is 0, it is set to one over the highest index.

    Returns:
        The model. With `-v`, the accuracy in percent, or for regression the mean squared error.
    """
    has_problem = isinstance(arg1, svm_problem)
    if (arg3 is not None) if has_problem else (arg2 is None):
        raise TypeError("svm_train takes (y, x[, options]) or (problem[, options])")
    options = arg2 if has_problem else arg3
    param = options if isinstance(options, svm_parameter) else svm_parameter(options)
    is_kernel = param.kernel_type == kernel_names.PRECOMPUTED
    problem = arg1 if has_problem else svm_problem(arg1, arg2, is_kernel)
    if param.gamma == 0 and problem.n > 0:
        param.gamma = 1 / problem.n
    result = svmtrain(problem.y, problem._rows, as_options(param))
    return svm_model(result, deepcopy(param)) if isinstance(result, Model) else result


def svm_predict(
    y: ArrayLike, x: Any, m: svm_model | Model, options: Options = ""
) -> tuple[list[float], tuple[float, float, float], list[list[float]]]:
    """Predict the rows `x`, and score the predictions against `y`, or zeros if it is empty.

    Returns:
        The labels, what `evaluations` gives for them, and for each row a decision value for each
        pair of classes or, with `-b 1`, a probability for each of `m.get_labels()`.
    """
    model = _unwrap(m)
    rows = as_rows(x, model._core.parameters[1] == kernel_names.PRECOMPUTED)
    truth = y if np.size(y) else np.zeros(rows.shape[0])
    labels, (percent, error, correlation), values = svmpredict(truth, rows, model, as_text(options))
    return labels.tolist(), (percent, error, correlation), values.tolist()


def evaluations(ty: ArrayLike, pv: ArrayLike, useScipy: bool = True) -> tuple[float, float, float]:
    """The accuracy in percent, mean squared error and squared correlation of `pv` against `ty`."""
    truth, predicted = as_vector(ty, "ty"), as_vector(pv, "pv")
    if len(truth) != len(predicted):
        raise ValueError(f"ty has {len(truth)} values, but pv has {len(predicted)}")
    score = _core.score(truth, predicted)
    return _messages.percent(score), score[2], score[3]


def svm_save_model(model_file_name: StrPath, model: svm_model | Model) -> None:
    """Write a model file, as `Model.save` does."""
    _unwrap(model).save(model_file_name)


def svm_load_model(model_file_name: StrPath) -> svm_model:
    """Read a model file, as `load_model` does."""
    return svm_model(load_model(model_file_name))


def _unwrap(model: object) -> Model:
    if isinstance(model, svm_model):
        return model.model
    if isinstance(model, Model):
        return model
    hint = "; with -v, svm_train returns a score" if isinstance(model, float) else ""
    raise TypeError(f"the model must be an svm_model, not {type(model).__name__}{hint}")
