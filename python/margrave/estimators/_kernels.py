"""The choice of kernel: from an estimator's parameters to the core's flags and rows, and back."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np

from margrave._arrays import Dense, Floats, Sparse, as_dense, as_matrix, shape_of
from margrave._function import FunctionModel, row_count
from margrave._model import Model
from margrave.estimators._variance import variance
from margrave.kernels import _from_words

KernelLike: TypeAlias = str | Callable[[Any, Any], Any]
Gamma: TypeAlias = Literal["scale", "auto"] | float

# In the order of LIBSVM's -t codes.
NAMES = ("linear", "poly", "rbf", "sigmoid", "precomputed")


def core_rows(kernel: str, X: Any, count: int | None) -> Dense | Sparse:
    """What the core reads for `X`, if the model has `count` training rows behind it."""
    if kernel != "precomputed":
        return as_matrix(X, "X")
    values = as_dense(X, "the kernel matrix")
    # The core would count the serial numbers in naming the column.
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise ValueError(
            f"the kernel matrix holds NaN or infinity at row {row}, column {column} "
            "(counting from 0)"
        )
    expected = row_count(X), count or values.shape[1]
    if values.shape != expected:
        raise ValueError(
            f"the kernel matrix has shape {values.shape}, but needs {expected}: "
            "a row for each sample and a column for each training sample"
        )
    # LIBSVM's form starts each row with its serial number.
    numbered = np.empty((len(values), 1 + values.shape[1]), np.result_type(values, np.float32))
    numbered[:, 0], numbered[:, 1:] = np.arange(1, len(values) + 1), values
    return numbered


def flags(estimator: Any, x: Dense | Sparse, weights: Floats | None) -> str:
    """LIBSVM's options for the estimator's kernel on the training rows `x`."""
    name = estimator.kernel
    gamma = 0.0 if name in ("linear", "precomputed") else _gamma(estimator.gamma, x, weights)
    degree, coef0 = int(estimator.degree), float(estimator.coef0)
    return f"-t {NAMES.index(name)} -d {degree} -g {gamma} -r {coef0}"


def parameters_of(model: Model) -> dict[str, Any]:
    """The estimator's parameters that give the model's kernel."""
    if isinstance(model, FunctionModel):
        raise ValueError("from_model cannot take a model whose kernel is a Python function")
    if formula := model._core.formula:
        return {"kernel": _from_words(iter(formula.split()))}
    _, kind, degree, gamma, coef0 = model._core.parameters
    return {"kernel": NAMES[kind], "degree": degree, "gamma": gamma, "coef0": coef0}


def _gamma(gamma: Gamma, x: Dense | Sparse, weights: Floats | None) -> float:
    if not isinstance(gamma, str):
        return float(gamma)
    width = shape_of(x)[1]
    if gamma == "auto":
        return 1 / width
    spread = variance(x, weights)
    # NaN takes the second branch, and the core then says where it is.
    return 1 / (width * spread) if spread > 0 else 1.0
