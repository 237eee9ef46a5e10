"""Reading rows, as dictionaries or a matrix, and scaling them."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike

from margrave import _core
from margrave._arrays import Floats, Sparse, as_matrix, as_vector, to_csr
from margrave._columns import fills_column
from margrave._io.compression import CHUNK_BYTES, InputFile, StrPath, streamed
from margrave._io.data_files import index_zero_error
from margrave._scaling import Scaling

# Stored pickles of problems name this module.
from margrave.svmutil._problem import _NumberedArray, svm_problem  # noqa: F401


def as_dictionaries(x: Sparse, zero_based: bool) -> list[dict[int, float]]:
    starts, columns, values, _ = x
    indices = columns + (not zero_based)
    # A row at a time, as converting all numbers at once would hold up Ctrl-C.
    return [
        dict(zip(indices[a:b].tolist(), values[a:b].tolist(), strict=True))
        for a, b in pairwise(starts.tolist())
    ]


def svm_read_problem(
    data_source: StrPath | IO[str] | IO[bytes],
    return_scipy: bool = False,
    *,
    zero_based: bool | None = None,
) -> tuple[Any, Any]:
    """Read a data file in LIBSVM's format.

    Parameters
    ----------
    data_source : str, path-like or file
        The file's name, or the open file.
    return_scipy : bool, default=False
        Whether to return an array and a CSR matrix instead of lists.
    zero_based : bool, optional
        Whether column 0 of that matrix is index 0. By default it is if the file uses index 0.
        If that guess could go wrong unnoticed, as with sparse data, the file is refused.

    Returns
    -------
    y : list of float, or ndarray
        The labels.
    x : list of dict, or csr_matrix
        The rows. The keys of a dictionary are the file's indices.

    Examples
    --------
    >>> from io import StringIO
    >>> from margrave.svmutil import svm_read_problem
    >>> svm_read_problem(StringIO("1 1:0.5 3:2"))
    ([1.0], [{1: 0.5, 3: 2.0}])
    """
    if hasattr(data_source, "read"):
        file = InputFile(str(getattr(data_source, "name", "data")), _chunks(data_source))
    else:
        file = streamed(data_source)
    data = _core.parse_data(file, zero_based)
    y, x, from_zero = data["y"], data["x"], data["zero_based"]
    if not return_scipy:
        return y.tolist(), as_dictionaries(x, from_zero)
    if from_zero and zero_based is None and not (fills_column(x, 0) and fills_column(x, -1)):
        raise index_zero_error(file.name, "svm_read_problem")
    return y, _csr_matrix(to_csr(x))


def _chunks(file: Any) -> Iterator[bytes]:
    while chunk := file.read(CHUNK_BYTES):
        yield chunk.encode() if isinstance(chunk, str) else chunk


def csr_find_scale_param(x: Any, lower: float = -1, upper: float = 1) -> dict[str, Floats]:
    """Find the linear map that takes each column's extremes to `lower` and `upper`.

    Parameters
    ----------
    x : sparse matrix of shape (n_samples, n_features)
        The rows. An absent value counts as 0.
    lower, upper : float, default=-1 and 1
        The limits of the scaled values.

    Returns
    -------
    dict
        The arrays "coef" and "offset" of `x * coef + offset`. Both are 0 for a constant column.

    Examples
    --------
    >>> from scipy.sparse import csr_matrix
    >>> from margrave.svmutil import csr_find_scale_param
    >>> csr_find_scale_param(csr_matrix([[0, 1], [4, 3]]), lower=0)["coef"].tolist()
    [0.25, 0.5]
    """
    coef, offset = np.zeros((2, x.shape[1]))
    indices, low, high = Scaling.fit(x, lower, upper)._core.features().T
    columns = indices.astype(np.intp) - 1
    coef[columns] = (upper - lower) / (high - low)
    offset[columns] = lower - low * coef[columns]
    return {"coef": coef, "offset": offset}


def csr_scale(x: Any, scale_param: Mapping[str, ArrayLike]) -> Any:
    """Apply the map that `csr_find_scale_param` found.

    Parameters
    ----------
    x : sparse matrix of shape (n_samples, n_features)
        The rows.
    scale_param : dict
        The result of `csr_find_scale_param`.

    Returns
    -------
    csr_matrix
        The scaled rows, with as many columns as the matrix that the map was found on.

    Examples
    --------
    >>> from scipy.sparse import csr_matrix
    >>> from margrave.svmutil import csr_find_scale_param, csr_scale
    >>> x = csr_matrix([[0, 1], [4, 3]])
    >>> csr_scale(x, csr_find_scale_param(x, lower=0)).toarray().tolist()
    [[0.0, 0.0], [1.0, 1.0]]
    """
    from scipy import sparse  # It is slow to import.

    coef, offset = (as_vector(scale_param[name], name) for name in ("coef", "offset"))
    scaled: Any = sparse.csr_array(x, dtype=np.float64, copy=True)
    rows, columns = scaled.shape
    # The result always has the training width, so `svm_predict` could not notice a shift later.
    parts: Any = as_matrix(scaled, "x")
    if abs(columns - len(coef)) == 1 and fills_column(parts, -1):
        raise ValueError(
            f"x has {columns} columns, but the scale has {len(coef)}, so the columns may be "
            "shifted; if the data files count from 0, pass zero_based=True to svm_read_problem; "
            "if not, resize x"
        )
    if columns > len(coef):
        warnings.warn(
            f"x has {columns} columns; only {len(coef)} have a scale and are kept", stacklevel=2
        )
    scaled.resize((rows, len(coef)))
    scaled.data *= coef[scaled.indices]
    shift = sparse.csr_array(np.ones((rows, 1))) @ sparse.csr_array(offset[np.newaxis])
    return _csr_matrix(scaled + shift)


def _csr_matrix(x: Any) -> Any:
    """Scripts for LIBSVM expect a `csr_matrix`, whose `*` is the matrix product."""
    from scipy import sparse

    matrix: Any = sparse.csr_matrix(x)
    matrix.eliminate_zeros()
    return matrix
