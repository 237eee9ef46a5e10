"""The choice of kernel: from an estimator's parameters to the core's flags and rows, and back."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np

from margrave._arrays import Dense, Floats, Sparse, as_dense, as_matrix, is_sparse, shape_of
from margrave._function import FunctionModel
from margrave._model import Model
from margrave.estimators._variance import variance

KernelLike: TypeAlias = str | Callable[[Any, Any], Any]
Gamma: TypeAlias = Literal["scale", "auto"] | float

# In the order of LIBSVM's -t codes.
NAMES = ("linear", "poly", "rbf", "sigmoid", "precomputed")


def is_given(kernel: KernelLike) -> bool:
    """Whether the kernel's values come from the user instead of the core."""
    return callable(kernel) or kernel == "precomputed"


def training_rows(kernel: KernelLike, X: Any) -> Dense | Sparse:
    """What the core trains on."""
    return core_rows(kernel, X, X, row_count(X))


def core_rows(kernel: KernelLike, X: Any, training: Any, count: int | None) -> Dense | Sparse:
    """What the core reads for `X`, if the model has `count` rows of `training` behind it."""
    if not is_given(kernel):
        return as_matrix(X, "X")
    values = kernel(X, training) if callable(kernel) else X
    values = as_dense(values.toarray() if is_sparse(values) else values, "the kernel matrix")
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
    name = "precomputed" if is_given(estimator.kernel) else estimator.kernel
    gamma = 0.0 if name in ("linear", "precomputed") else _gamma(estimator.gamma, x, weights)
    degree, coef0 = int(estimator.degree), float(estimator.coef0)
    return f"-t {NAMES.index(name)} -d {degree} -g {gamma} -r {coef0}"


def parameters_of(model: Model) -> dict[str, Any]:
    """The estimator's parameters that give the model's kernel."""
    if isinstance(model, FunctionModel) or model._core.formula is not None:
        raise ValueError("from_model needs a model with one of LIBSVM's five kernels")
    _, kind, degree, gamma, coef0 = model._core.parameters
    return {"kernel": NAMES[kind], "degree": degree, "gamma": gamma, "coef0": coef0}


def row_count(X: Any) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def _gamma(gamma: Gamma, x: Dense | Sparse, weights: Floats | None) -> float:
    if not isinstance(gamma, str):
        return float(gamma)
    width = shape_of(x)[1]
    if gamma == "auto":
        return 1 / width
    spread = variance(x, weights)
    # NaN takes the second branch, and the core then says where it is.
    return 1 / (width * spread) if spread > 0 else 1.0
