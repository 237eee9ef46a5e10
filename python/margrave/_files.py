"""Data and model files in LIBSVM's text formats."""

from __future__ import annotations

from typing import TYPE_CHECKING

from margrave import _core
from margrave._arrays import (
    Floats,
    MatrixLike,
    as_integer,
    as_matrix,
    as_vector,
    is_zero_based,
    to_csr,
)
from margrave._compression import read_bytes, require_plain
from margrave._model import Model

if TYPE_CHECKING:
    import numpy as np
    from _typeshed import StrPath
    from numpy.typing import ArrayLike
    from scipy.sparse import csr_array


def libsvmread(
    path: StrPath, *, n_features: int | None = None, zero_based: bool | None = None
) -> tuple[Floats, csr_array[np.float64]]:
    """Read a data file, which may end in .gz, .bz2 or .xz, into labels and a sparse matrix.

    Args:
        path: The file.
        n_features: The number of columns; by default, just enough for the highest index.
        zero_based: Whether column 0 is index 0 rather than 1; by default, if index 0 occurs.
    """
    from margrave._rows import FileRows  # It imports SciPy, which is slow.

    y, (starts, columns, values, width), zero_based = _core.parse_data(
        path, read_bytes(path), zero_based
    )
    if n_features is not None:
        width = as_integer(n_features, "n_features", width, 2**31)
    X = FileRows(to_csr((starts, columns, values, width)))
    X._margrave_zero_based = zero_based
    return y, X


def libsvmwrite(
    path: StrPath, y: ArrayLike, X: MatrixLike, *, zero_based: bool | None = None
) -> None:
    """Write labels and a dense or sparse matrix to a data file, with every digit.

    Args:
        path: The file. If writing fails, an earlier file stays whole.
        y: The label or target of each row.
        X: One sample a row. Zeros are left out.
        zero_based: Whether column 0 is index 0 rather than 1; by default, if `X` was read so.
    """
    require_plain(path)
    zero_based = is_zero_based(X) if zero_based is None else zero_based
    _core.write_data(path, as_vector(y, "y"), as_matrix(X, "X"), bool(zero_based))


def load_model(path: StrPath) -> Model:
    """Read a model that margrave or any version of LIBSVM wrote."""
    return Model(_core.parse_model(path, read_bytes(path)))
