"""Rows as dictionaries, lists or matrices, in the forms that training and prediction take."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import accumulate, chain
from typing import TYPE_CHECKING, Any

import numpy as np

from margrave._arrays import SparseRows, as_dense, as_vector, is_sparse, is_zero_based

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

# LIBSVM holds an index in a C int.
_LARGEST_INDEX = 2**31 - 1


class svm_problem:
    """Labels `y` and rows `x`: `l` of them, with indices up to `n`.

    A row is a dictionary by index, a list, or a row of an array or sparse matrix. Column 0 is
    index 1, unless `isKernel` makes it the serial number of a precomputed kernel.
    """

    def __init__(self, y: ArrayLike, x: Any, isKernel: bool = False) -> None:
        self.y, self._rows = y, as_rows(x, isKernel)
        self.l: int = self._rows.shape[0]
        if (count := len(as_vector(y, "y"))) != self.l:
            raise ValueError(f"y has {count} values, but x has {self.l} rows")
        self.n: int = max(_columns_in_use(self._rows) - bool(is_zero_based(self._rows)), 0)

    @property
    def x(self) -> Any:
        """The rows, as an array or a CSR array."""
        if not isinstance(self._rows, SparseRows):
            return self._rows
        from margrave._rows import numbered  # It imports SciPy, which is slow.

        return numbered(self._rows.parts, bool(is_zero_based(self._rows)))

    @x.setter
    def x(self, x: Any) -> None:
        self._rows = x

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A stored problem may hold its rows as `x`.
        for name, value in state.items():
            setattr(self, name, value)


class _NumberedArray(np.ndarray[Any, Any]):
    """An array that can be told the index of its column 0."""


def as_rows(x: Any, is_kernel: bool) -> Any:
    """`x` as a matrix that knows whether column 0 is index 0. It shares the values if it can."""
    rows: Any
    if is_sparse(x):
        from margrave._rows import FileRows

        rows, zero_based = FileRows(x), is_kernel or bool(is_zero_based(x))
    elif isinstance(x, list | tuple) and not _is_table(x):
        return _from_entries(x, is_kernel)
    else:
        rows, zero_based = as_dense(x, "x").view(_NumberedArray), is_kernel
    rows._margrave_zero_based = zero_based
    return rows


def _is_table(rows: Sequence[Any]) -> bool:
    if not rows or any(isinstance(row, Mapping) for row in rows):
        return False
    # What is not a list of rows at all gets its error as a table.
    return not all(hasattr(row, "__len__") for row in rows) or len(set(map(len, rows))) == 1


def _from_entries(x: Sequence[Any], is_kernel: bool) -> SparseRows:
    """The matrix of dictionaries, or of lists that differ in length."""
    first = int(not is_kernel)
    rows = [row if isinstance(row, Mapping) else dict(enumerate(row, first)) for row in x]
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
    return SparseRows((starts, columns, values, int(most) + zero_based), zero_based)


def _check_indices(given: ArrayLike) -> None:
    indices = as_vector(given, "the indices of x")
    valid = (indices >= 0) & (indices <= _LARGEST_INDEX) & (indices == np.floor(indices))
    if not valid.all():
        raise ValueError(
            f"an index is a whole number from 0 to {_LARGEST_INDEX}, not {indices[~valid][0]}"
        )


def _columns_in_use(x: Any) -> int:
    """LIBSVM counts all columns of a sparse matrix, but elsewhere overlooks trailing zeros."""
    if is_sparse(x):
        return int(x.shape[1])
    if isinstance(x, SparseRows):
        _, columns, values, _ = x.parts
        used = columns[values != 0]
        return int(used.max()) + 1 if used.size else 0
    return next((j + 1 for j in reversed(range(x.shape[1])) if x[:, j].any()), 0)
