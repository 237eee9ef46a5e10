"""Making sure that a column of new data is the same feature as in the training data."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, TypeAlias

import numpy as np

from margrave._arrays import Sparse, shape_of

# The column labels of a data frame, or None for data without any.
ColumnNames: TypeAlias = tuple[Hashable, ...] | None

# An error lists this many names at most.
_NAMES_SHOWN = 5
# Fewer rows than this may all lack a common feature by chance.
ENOUGH_ROWS = 20


def column_names(X: object) -> ColumnNames:
    columns = getattr(X, "columns", None)
    return None if columns is None else tuple(columns)


def match_columns(X: Any, expected: ColumnNames, name: str = "X") -> Any:
    """`X` with its columns in the `expected` order, if it is a data frame and there is one."""
    found = column_names(X)
    if expected is None or found is None or found == expected:
        return X
    if set(found) == set(expected) and len(set(found)) == len(found) == len(expected):
        return X[list(expected)]
    # pandas numbers the columns of a table without a header, and such numbers name nothing.
    if not all(any(isinstance(label, str) for label in labels) for labels in (found, expected)):
        return X
    odd = {"lacks": _without(expected, found), "has the unknown": _without(found, expected)}
    faults = [
        f"{fault} {', '.join(map(repr, labels[:_NAMES_SHOWN]))}"
        for fault, labels in odd.items()
        if labels
    ]
    raise ValueError(
        f"the columns of {name} do not match by name: it {' and '.join(faults) or 'repeats names'}"
    )


def require_width(width: int, expected: int, source: str, loader: str) -> None:
    """Checks a matrix against a model or scaling whose file was found to count from index 0.

    A data file of the same set that happens not to use index 0 is read as counting from 1, which
    shifts its columns. Only the width can reveal that.
    """
    if width != expected:
        raise ValueError(
            f"X has {width} columns, but the {source} has {expected} and counts them from index 0, "
            "so the columns may be shifted; pass zero_based=True to libsvmread, and confirm it "
            f"with zero_based=True to {loader}"
        )


def require_placeholders(x: Any) -> None:
    """Checks a precomputed kernel whose width does not show whether it has its first column."""
    first = x[2][x[1] == 0] if isinstance(x, tuple) else x[:, :1]
    if len(np.unique(first[np.floor(first) < first])) > 1:
        raise ValueError(
            "the first column of X looks like kernel values; a precomputed kernel needs a column "
            "of whole numbers, such as zeros, before the kernel values with all training rows"
        )


def fills_column(x: Sparse, column: int) -> bool:
    """Whether most rows have a value in a column, which may count from the end."""
    starts, columns, values, width = x
    return 2 * int(np.count_nonzero(values[columns == column % max(width, 1)])) > len(starts) - 1


def shift_warning(x: Sparse, vectors: Sparse) -> str | None:
    """A warning if many rows all lack the last feature, although most support vectors have it."""
    (rows, width), expected = shape_of(x), shape_of(vectors)[1]
    if width != expected - 1 or rows < ENOUGH_ROWS or not fills_column(vectors, -1):
        return None
    return (
        f"X has {width} columns, but the model has {expected}, so the columns may be shifted; if "
        "the data files count from 0, pass zero_based=True to libsvmread for all of them; if the "
        f"last feature is just absent, pass n_features={expected}"
    )


def _without(labels: tuple[Hashable, ...], others: tuple[Hashable, ...]) -> list[Hashable]:
    excluded = set(others)
    return [label for label in labels if label not in excluded]
