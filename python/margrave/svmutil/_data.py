"""Reading rows, as dictionaries or a matrix, and scaling them."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from margrave import _core
from margrave._arrays import Floats, as_vector, is_zero_based, to_csr
from margrave._compression import CHUNK_BYTES, streamed
from margrave._scaling import Scaling

# Stored pickles of problems name this module.
from margrave.svmutil._problem import _NumberedArray, svm_problem  # noqa: F401

if TYPE_CHECKING:
    from _typeshed import StrPath
    from numpy.typing import ArrayLike

    from margrave._arrays import Sparse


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
    from scipy import sparse  # It is slow to import.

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
    from scipy import sparse

    matrix: Any = sparse.csr_matrix(x)
    matrix.eliminate_zeros()
    matrix._margrave_zero_based = zero_based
    return matrix
