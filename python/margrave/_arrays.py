"""Users' arguments in the few forms that the core reads. The caller's data is never changed."""

from __future__ import annotations

import operator
import sys
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array, sparray, spmatrix

Floats: TypeAlias = NDArray[np.float64]
Dense: TypeAlias = NDArray[np.float64 | np.float32 | np.uint8]
Sparse: TypeAlias = tuple[NDArray[np.uintp], NDArray[np.uint32], Floats, int]
MatrixLike: TypeAlias = "ArrayLike | sparray[Any, Any] | spmatrix[Any]"

_READ_IN_PLACE = (np.dtype(np.float64), np.dtype(np.float32), np.dtype(np.uint8))
# float64 holds every integer up to this one.
_EXACT_INTEGERS = 2**53
# A matrix is transposed in squares of this side. They fit in the CPU's cache, which makes the copy
# up to three times as fast.
_TILE = 256


class Samples(NamedTuple):
    """What the core trains on."""

    y: Floats
    x: Dense | Sparse
    weights: Floats | None
    # Whether column 0 is index 0 of a file, if that is known.
    zero_based: bool | None


class SparseRows:
    """A sparse matrix that is ready for the core, and was made without SciPy."""

    def __init__(self, parts: Sparse) -> None:
        self.parts, self.shape = parts, shape_of(parts)


def is_sparse(value: object) -> bool:
    # SciPy is slow to import, and whoever holds a sparse matrix has imported it already.
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(value))


def as_dense(value: object, name: str) -> Dense:
    """A two-dimensional array in C order, copied only if the core cannot read it in place."""
    array = _numbers(value, name)
    if array.ndim != 2:
        raise ValueError(
            f"{name} must have two dimensions, one row a sample, but its shape is {array.shape}"
        )
    if array.dtype == np.bool_:
        return _contiguous(array, np.uint8)
    return _contiguous(array, array.dtype if array.dtype in _READ_IN_PLACE else np.float64)


def as_matrix(value: Any, name: str) -> Dense | Sparse:
    """Like `as_dense`, but any sparse format becomes the parts of a canonical CSR matrix."""
    if isinstance(value, SparseRows):
        return value.parts
    if not is_sparse(value):
        return as_dense(value, name)
    if value.ndim != 2:
        raise ValueError(f"{name} must have two dimensions, but its shape is {value.shape}")
    csr = value.tocsr()
    if not csr.has_canonical_format:
        csr = csr.copy()
        csr.sum_duplicates()
    columns = csr.indices.view(np.uint32) if csr.indices.dtype == np.int32 else csr.indices
    return (
        _contiguous(csr.indptr, np.uintp),
        _contiguous(columns[: csr.nnz], np.uint32),
        _contiguous(_numbers(csr.data[: csr.nnz], name), np.float64),
        csr.shape[1],
    )


def as_dense_any_order(value: object, name: str) -> Dense:
    """Like `as_dense`, but Fortran order, which data frames have, is read in place too."""
    array = _numbers(value, name)
    if array.ndim == 2 and array.flags.fnc:
        return as_dense(array.T, name).T
    return as_dense(array, name)


def as_matrix_any_order(X: MatrixLike) -> Dense | Sparse:
    """Like `as_matrix`, but Fortran order is read in place too."""
    return as_matrix(X, "X") if is_sparse(X) else as_dense_any_order(X, "X")


def shape_of(matrix: Dense | Sparse) -> tuple[int, ...]:
    return (len(matrix[0]) - 1, matrix[3]) if isinstance(matrix, tuple) else matrix.shape


def as_vector(value: object, name: str) -> Floats:
    """A one-dimensional float64 array. A single row or column is accepted too."""
    array = _numbers(value, name)
    if array.ndim > 2 or (array.ndim == 2 and 1 not in array.shape):
        hint = "; the labels come before X" if name == "y" else ""
        raise ValueError(f"{name} must be a vector, but its shape is {array.shape}{hint}")
    return _contiguous(array.reshape(-1), np.float64)


def as_labels(value: object, name: str) -> Floats:
    """Like `as_vector`, but refuses integers that float64 would round to another label."""
    array = _numbers(value, name)
    if array.dtype.kind in "iu":
        for label in array[(array > _EXACT_INTEGERS) | (array < -_EXACT_INTEGERS)].tolist():
            if float(label) != label:
                raise ValueError(f"{name} holds {label}, which float64 cannot hold; relabel it")
    return as_vector(array, name)


def as_integer(value: SupportsIndex, name: str, least: int, most: int = sys.maxsize) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if not least <= number <= most:
        bound = f"at least {least}" if number < least else f"at most {most}"
        raise ValueError(f"{name} must be {bound}, not {number}")
    return number


def as_threads(threads: SupportsIndex | None) -> int | None:
    return None if threads is None else as_integer(threads, "threads", 1)


def to_csr(parts: Sparse) -> csr_array[np.float64]:
    """The SciPy matrix with the given parts."""
    from scipy.sparse import csr_array

    starts, columns, values, width = parts
    index: Any = np.int32 if max(len(values), width) < 2**31 else np.int64
    # Column numbers are below 2**31, so they can be viewed as signed without a copy.
    indices = columns.view(np.int32).astype(index, copy=False)
    return csr_array((values, indices, starts.astype(index)), shape=(len(starts) - 1, width))


def _numbers(value: object, name: str) -> NDArray[Any]:
    if type(value) is not np.ndarray:
        if is_sparse(value):
            hint = ", and the labels come before X" if name == "y" else ""
            raise TypeError(f"{name} must be dense; convert it with .toarray(){hint}")
        if isinstance(value, np.ma.MaskedArray):
            value = np.ma.filled(value.astype(np.float64), np.nan)
    try:
        array = np.asarray(value)
        if array.dtype == object and value is not None:
            # The missing value of pandas does not convert to NaN by itself.
            if pandas := sys.modules.get("pandas"):
                array = np.where(pandas.isna(array), np.nan, array)
            array = array.astype(np.float64)
    except (OverflowError, TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        found = "None" if value is None else f"values of type {array.dtype}"
        named = name == "y" and array.dtype.kind in "SUT"
        hint = "; margrave.estimators.SVC takes names as labels" if named else ""
        raise TypeError(f"{name} must hold real numbers, not {found}{hint}")
    return array


def copy_into(out: NDArray[Any], array: NDArray[Any]) -> None:
    """Fills a matrix in C order from one in either order."""
    if min(array.shape) > _TILE and array.strides[0] < array.strides[1]:
        for i, j in product(*(range(0, length, _TILE) for length in array.shape)):
            out[i : i + _TILE, j : j + _TILE] = array[i : i + _TILE, j : j + _TILE]
    else:
        out[:] = array


def _contiguous(array: NDArray[Any], dtype: Any) -> NDArray[Any]:
    if array.ndim == 2 and np.isfortran(array):
        copy_into(copy := np.empty(array.shape, dtype), array)
        return copy
    array = np.ascontiguousarray(array, dtype)
    return array if array.flags.aligned else array.copy()
