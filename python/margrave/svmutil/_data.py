"""Rows as dictionaries, lists or matrices; reading them and scaling them."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from itertools import chain, pairwise
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from margrave import _core
from margrave._arrays import Floats, as_dense, as_vector, is_sparse, is_zero_based, to_csr
from margrave._compression import CHUNK_BYTES, streamed
from margrave._rows import FileRows
from margrave._scaling import Scaling

if TYPE_CHECKING:
    from _typeshed import StrPath
    from numpy.typing import ArrayLike

    from margrave._arrays import Sparse


class svm_problem:
    """Labels `y` and rows `x`: `l` of them, with indices up to `n`.

    A row is a dictionary by index, a list, or a row of an array or sparse matrix. Column 0 is
    index 1, unless `isKernel` makes it the serial number of a precomputed kernel.
    """

    def __init__(self, y: ArrayLike, x: Any, isKernel: bool = False) -> None:
        self.y, self.x = y, as_rows(x, isKernel)
        self.l: int = self.x.shape[0]
        if (count := len(as_vector(y, "y"))) != self.l:
            raise ValueError(f"y has {count} values, but x has {self.l} rows")
        # LIBSVM counts all columns of a sparse matrix, but elsewhere overlooks trailing zeros.
        columns = self.x.shape[1] if is_sparse(x) else _columns_in_use(self.x)
        self.n: int = max(columns - bool(is_zero_based(self.x)), 0)


class _NumberedArray(np.ndarray[Any, Any]):
    """An array that can be told the index of its column 0."""


def as_rows(x: Any, is_kernel: bool) -> Any:
    """`x` as a matrix that knows whether column 0 is index 0. It shares the values if it can."""
    rows: Any
    if is_sparse(x):
        rows, zero_based = FileRows(x), is_kernel or bool(is_zero_based(x))
    elif isinstance(x, list | tuple) and not _is_table(x):
        rows, zero_based = _from_entries(x, is_kernel)
    else:
        rows, zero_based = as_dense(x, "x").view(_NumberedArray), is_kernel
    rows._margrave_zero_based = zero_based
    return rows


def _is_table(rows: list[Any] | tuple[Any, ...]) -> bool:
    if not rows or any(isinstance(row, Mapping) for row in rows):
        return False
    # What is not a list of rows at all gets its error as a table.
    return not all(hasattr(row, "__len__") for row in rows) or len(set(map(len, rows))) == 1


def _from_entries(x: list[Any] | tuple[Any, ...], is_kernel: bool) -> tuple[FileRows, bool]:
    """The matrix of dictionaries, or of lists that differ in length."""
    first = int(not is_kernel)
    rows = [row if isinstance(row, Mapping) else dict(enumerate(row, first)) for row in x]
    indices = as_vector(list(chain.from_iterable(rows)), "the indices of x")
    values = as_vector(list(chain.from_iterable(row.values() for row in rows)), "x")
    valid = (indices >= 0) & (indices < 2**31) & (indices == np.floor(indices))
    if not valid.all():
        raise ValueError(
            f"an index is a whole number from 0 to 2147483647, not {indices[~valid][0]}"
        )
    zero_based = is_kernel or bool((indices == 0).any())
    columns = indices.astype(np.uint32) - (not zero_based)
    starts = np.cumsum([0, *map(len, rows)], dtype=np.uintp)
    width = int(columns.max()) + 1 if columns.size else 0
    return FileRows(to_csr((starts, columns, values, width))), zero_based


def _columns_in_use(x: Any) -> int:
    if is_sparse(x):
        return int(x.indices[x.data != 0].max(initial=-1)) + 1
    return next((j + 1 for j in reversed(range(x.shape[1])) if x[:, j].any()), 0)


def as_dictionaries(x: Sparse, zero_based: bool) -> list[dict[int, float]]:
    starts, columns, values, _ = x
    indices = columns + (not zero_based)
    # A row at a time, as converting all numbers at once would hold up Ctrl-C.
    return [
        dict(zip(indices[a:b].tolist(), values[a:b].tolist(), strict=True))
        for a, b in pairwise(starts.tolist())
    ]


def svm_read_problem(
    data_source: StrPath | IO[str] | IO[bytes], return_scipy: bool = False
) -> tuple[Any, Any]:
    """Read a data file, given by name or as an open file.

    Returns:
        A list of labels and a list of dictionaries; with `return_scipy`, an array and a CSR matrix.
    """
    file: _core._File
    if hasattr(data_source, "read"):
        file = str(getattr(data_source, "name", "data")), _chunks(data_source)
    else:
        file = streamed(data_source)
    y, x, zero_based = _core.parse_data(file, None)
    if not return_scipy:
        return y.tolist(), as_dictionaries(x, zero_based)
    return y, _csr_matrix(to_csr(x), zero_based)


def _chunks(file: Any) -> Iterator[bytes]:
    while chunk := file.read(CHUNK_BYTES):
        yield chunk.encode() if isinstance(chunk, str) else chunk


def csr_find_scale_param(x: Any, lower: float = -1, upper: float = 1) -> dict[str, Floats]:
    """The `coef` and `offset` with which `x * coef + offset` spans `lower` to `upper`.

    Both are 0 for a constant column.
    """
    coef, offset = np.zeros((2, x.shape[1]))
    indices, low, high = Scaling.fit(x, lower, upper)._core.features().T
    columns = indices.astype(np.intp) - (not is_zero_based(x))
    coef[columns] = (upper - lower) / (high - low)
    offset[columns] = lower - low * coef[columns]
    return {"coef": coef, "offset": offset}


def csr_scale(x: Any, scale_param: Mapping[str, ArrayLike]) -> Any:
    """Apply what `csr_find_scale_param` found. The result has a column for each `coef`."""
    coef, offset = (as_vector(scale_param[name], name) for name in ("coef", "offset"))
    scaled: Any = sparse.csr_array(x, dtype=np.float64, copy=True)
    rows, columns = scaled.shape
    if columns > len(coef):
        warnings.warn(
            f"x has {columns} columns; only {len(coef)} have a scale and are kept", stacklevel=2
        )
    scaled.resize((rows, len(coef)))
    scaled.data *= coef[scaled.indices]
    shift = sparse.csr_array(np.ones((rows, 1))) @ sparse.csr_array(offset[np.newaxis])
    return _csr_matrix(scaled + shift, is_zero_based(x))


def _csr_matrix(x: Any, zero_based: bool | None) -> Any:
    """Scripts written for LIBSVM expect a matrix, whose `*` is not that of a sparse array."""
    matrix: Any = sparse.csr_matrix(x)
    matrix.eliminate_zeros()
    matrix._margrave_zero_based = zero_based
    return matrix
