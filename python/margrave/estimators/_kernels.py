"""The choice of kernel: from an estimator's parameters to the core's, and back."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from margrave import _core
from margrave._arrays import Dense, Floats, Sparse, as_dense, shape_of
from margrave._svm.function import FunctionModel, predict_in_blocks
from margrave._svm.model import Model, Prediction
from margrave.estimators._variance import variance
from margrave.kernels import _from_words

KernelLike: TypeAlias = str | Callable[[Any, Any], Any]
Gamma: TypeAlias = Literal["scale", "auto"] | float

# In the order of LIBSVM's -t codes.
NAMES = ("linear", "poly", "rbf", "sigmoid", "precomputed")


def square(X: NDArray[Any]) -> Dense:
    """A precomputed kernel's training matrix."""
    _require_columns(X, len(X))
    return as_dense(X, "the kernel matrix")


def predict_precomputed(
    model: Model, X: NDArray[Any], count: int | None, output: _core._Output
) -> Prediction:
    """Predicts from a kernel matrix. `count` is the number of training rows, if it is known."""
    _require_columns(X, count or X.shape[1])
    if count is None and len(X) > 2 and np.array_equal(X[:, 0], np.arange(1, len(X) + 1)):
        raise ValueError("the kernel matrix starts with serial numbers; leave that column out")
    try:
        return predict_in_blocks(model._core, X.shape, lambda rows: X[rows], output, None)
    except ValueError:
        require_finite(X)
        raise


def require_finite(X: NDArray[Any]) -> None:
    """Raises an error that gives the place of a NaN or infinity in the user's matrix.

    It replaces the core's error, which counts within a block and includes the serial numbers.
    """
    if not (finite := np.isfinite(X)).all():
        row, column = np.unravel_index(finite.argmin(), X.shape)
        raise ValueError(
            f"the kernel matrix holds NaN or infinity at row {row}, column {column} "
            "(counting from 0)"
        ) from None


def _require_columns(X: NDArray[Any], count: int) -> None:
    if X.shape[1] != count:
        raise ValueError(
            f"the kernel matrix has shape {X.shape}, but needs {len(X), count}: "
            "a row for each sample and a column for each training sample"
        )


def keywords(estimator: Any, x: Dense | Sparse, weights: Floats | None) -> _core._Keywords:
    """The core's parameters for the estimator's named kernel on the training rows `x`."""
    name = estimator.kernel
    has_gamma = name not in ("linear", "precomputed")
    return {
        "kernel_type": _core.KERNEL_TYPES[NAMES.index(name)],
        "degree": int(estimator.degree),
        "gamma": _gamma(estimator.gamma, x, weights) if has_gamma else 0.0,
        "coef0": float(estimator.coef0),
    }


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
    # Data with NaN gets a gamma of 1, and the core then reports where the NaN is.
    return 1 / (width * spread) if spread > 0 else 1.0
