"""Rows as dictionaries, lists or matrices, in the forms that training and prediction take."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import accumulate, chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from margrave._arrays import SparseRows, as_dense, as_labels, as_vector, is_sparse, to_csr
from margrave._columns import column_names

# LIBSVM holds an index in a C int.
_LARGEST_INDEX = 2**31 - 1
# Stored pickles of problems name this class.
_NumberedArray = np.ndarray


class svm_problem:
    """The labels and rows to train on. As in LIBSVM, a problem holds its own copy of them.

    Parameters
    ----------
    y : array-like of shape (n_samples,)
        The label or target of each row.
    x : list, ndarray or sparse matrix
        The rows. In a list, a row is a dictionary by index, a list of values, or a tuple of two
        arrays that hold its columns and its values. Column 0 is index 1.
    isKernel : bool, default=False
        Whether `x` is a precomputed kernel, with the serial numbers in column 0.

    Attributes
    ----------
    y : ndarray of shape (l,)
        The labels.
    x : ndarray or csr_array
        The rows.
    l : int
        The number of rows.
    n : int
        The highest index.

    Examples
    --------
    >>> from margrave.svmutil import svm_problem
    >>> problem = svm_problem([1, -1], [{1: 0.5, 3: 1}, {2: -1}])
    >>> problem.l, problem.n
    (2, 3)
    """

    __module__ = "margrave.svmutil"

    y: Any
    _rows: Any

    def __init__(self, y: ArrayLike, x: Any, isKernel: bool = False) -> None:
        self._hold(y, x, isKernel)
        if not isinstance(self._rows, SparseRows):
            self._rows = self._rows.copy()
        self.y = self.y.copy()

    @classmethod
    def _borrowing(cls, y: ArrayLike, x: Any, is_kernel: bool) -> svm_problem:
        """A problem for one call, which needs no copy."""
        problem = cls.__new__(cls)
        problem._hold(y, x, is_kernel)
        return problem

    def _hold(self, y: ArrayLike, x: Any, is_kernel: bool) -> None:
        self.y = as_labels(y, "y")
        self._rows, self._zero_based = as_numbered_rows(x, is_kernel)
        self.l: int = self._rows.shape[0]
        if len(self.y) != self.l:
            raise ValueError(f"y has {len(self.y)} values, but x has {self.l} rows")
        self.n: int = max(_columns_in_use(self._rows) - self._zero_based, 0)

    @property
    def x(self) -> Any:
        """The rows, as an array or a CSR array."""
        return to_csr(self._rows.parts) if isinstance(self._rows, SparseRows) else self._rows

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An older pickle holds the rows as `x`, or keeps their numbering on them.
        rows = state.pop("x") if "x" in state else state["_rows"]
        zero_based = getattr(rows, "_margrave_zero_based", False)
        vars(self).update({"_rows": rows, "_zero_based": bool(zero_based), **state})


def as_numbered_rows(x: Any, is_kernel: bool) -> tuple[Any, bool]:
    """`x` as a matrix, and whether its column 0 is index 0. It avoids copying the values."""
    if is_sparse(x):
        return x.tocsr(), is_kernel
    if isinstance(x, list | tuple) and not _is_table(x):
        return _from_entries(x, is_kernel)
    # A data frame stays one, so that its columns are matched by name.
    return x if column_names(x) else as_dense(x, "x"), is_kernel


def _is_table(rows: Sequence[Any]) -> bool:
    if not rows or any(isinstance(row, Mapping) or _is_pair(row) for row in rows):
        return False
    # A list that does not hold rows counts as a table, so that `as_dense` words the error.
    return not all(hasattr(row, "__len__") for row in rows) or len(set(map(len, rows))) == 1


def _is_pair(row: object) -> bool:
    """Whether `row` is LIBSVM's form of a sparse vector: its columns and its values."""
    return type(row) is tuple and len(row) == 2 and all(np.ndim(part) == 1 for part in row)


def _by_index(row: Any, first_index: int) -> Mapping[Any, Any]:
    if isinstance(row, Mapping):
        return row
    if not _is_pair(row):
        return dict(enumerate(row, first_index))
    columns, values = (np.asarray(part).tolist() for part in row)
    if not len(set(columns)) == len(columns) == len(values) or min(columns, default=0) < 0:
        raise ValueError("a row (indices, values) needs a distinct index from 0 for each value")
    return {column + first_index: value for column, value in zip(columns, values, strict=True)}


def _from_entries(x: Sequence[Any], is_kernel: bool) -> tuple[SparseRows, bool]:
    """A sparse matrix from dictionaries, pairs of arrays, or lists of different lengths."""
    first = int(not is_kernel)
    rows = [_by_index(row, first) for row in x]
    try:
        keys = list(map(sorted, rows))
        indices = np.array(list(chain.from_iterable(keys)))
        ends = [own[end] for own in keys if own for end in (0, -1)]
        least, most = min(ends, default=first), max(ends, default=first - 1)
    except TypeError as error:
        raise TypeError(f"the indices of x must be whole numbers: {error}") from None
    if not (indices.dtype.kind == "i" and least >= 0 and most <= _LARGEST_INDEX):
        _check_indices(indices)

    zero_based = is_kernel or bool(least == 0)
    columns = indices.astype(np.uint32)
    columns -= not zero_based
    values = as_vector([row[key] for row, own in zip(rows, keys, strict=True) for key in own], "x")
    starts = np.array([0, *accumulate(map(len, rows))], np.uintp)
    return SparseRows((starts, columns, values, int(most) + zero_based)), zero_based


def _check_indices(given: ArrayLike) -> None:
    indices = as_vector(given, "the indices of x")
    valid = (indices >= 0) & (indices <= _LARGEST_INDEX) & (indices == np.floor(indices))
    if not valid.all():
        raise ValueError(
            f"an index is a whole number from 0 to {_LARGEST_INDEX}, not {indices[~valid][0]}"
        )


def _columns_in_use(x: Any) -> int:
    """The width by LIBSVM's rule: columns of zeros at the end count only in a sparse matrix."""
    if is_sparse(x):
        return int(x.shape[1])
    if isinstance(x, SparseRows):
        _, columns, values, _ = x.parts
        used = columns[values != 0]
        return int(used.max()) + 1 if used.size else 0
    x = as_dense(x, "x")
    return next((j + 1 for j in reversed(range(x.shape[1])) if x[:, j].any()), 0)
