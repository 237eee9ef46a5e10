"""The labels and weights that an SVM estimator is fitted to."""

from __future__ import annotations

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from margrave._arrays import Floats, as_vector
from margrave._svm.training import ClassWeight


def as_column(estimator: object, y: Any, count: int) -> NDArray[Any]:
    """`y` as a vector with a value for each of `count` rows."""
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None")
    is_plain = type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuf"
    column: NDArray[Any] = y if is_plain else column_or_1d(y, warn=True)
    if len(column) != count:
        raise ValueError(f"y has {len(column)} values, but X has {count} rows")
    return column


def encode(y: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The sorted classes, and each row's place among them."""
    is_numeric = y.dtype.kind in "biuf"
    if y.dtype.kind == "f" and (fractions := y[np.floor(y) < y]).size:
        # scikit-learn's estimator checks look for the first four words.
        raise ValueError(
            f"Unknown label type: continuous. Class label {fractions[0]} in y is not a whole "
            "number; for real-valued targets use regression (SVR)"
        )
    if not (is_numeric and np.isfinite(y).all()):
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    # scikit-learn's check takes longer than a small fit. For whole numbers it can only warn that
    # most of them are distinct, so it runs only then.
    if is_numeric and 2 * len(classes) > len(y):
        check_classification_targets(y)
    return classes, codes


def require_two(count: int, subject: str) -> None:
    if count < 2:
        found = "only one class" if count else "no class"
        raise ValueError(f"a classifier needs two classes or more, but {subject} {found}")


def class_factors(class_weight: ClassWeight, classes: NDArray[Any], totals: NDArray[Any]) -> Floats:
    """The factor on C for each class, given the sum of its sample weights."""
    factors: Floats = np.ones(len(classes))
    if class_weight == "balanced":
        present = totals > 0
        factors[present] = totals[present].mean() / totals[present]
    elif class_weight is not None:
        factors = compute_class_weight(class_weight, classes=classes, y=classes)
    return factors


def as_weights(sample_weight: Any, count: int) -> Floats | None:
    """The checked weights. The core checks them too, but gamma and `classes_` need them first."""
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Real):
        sample_weight = np.full(count, sample_weight)
    weights = as_vector(sample_weight, "sample_weight")
    if len(weights) != count:
        raise ValueError(f"sample_weight has {len(weights)} values, but X has {count} rows")
    if (bad := np.flatnonzero(~np.isfinite(weights) | (weights < 0))).size:
        raise ValueError(
            "sample_weight must be finite and not negative, but holds "
            f"{weights[bad[0]]} at row {bad[0]} (counting from 0)"
        )
    if not weights.any():
        raise ValueError("every row has weight zero in sample_weight")
    return weights
