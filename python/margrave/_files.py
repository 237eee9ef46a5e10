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
)
from margrave._compression import require_plain, streamed
from margrave._model import Model
from margrave._model_files import read_model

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
    from margrave._rows import numbered  # It imports SciPy, which is slow.

    y, (starts, columns, values, width), zero_based = _core.parse_data(streamed(path), zero_based)
    if n_features is not None:
        width = as_integer(n_features, "n_features", width, 2**31)
    return y, numbered((starts, columns, values, width), zero_based)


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


def load_model(path: StrPath, *, variable: str | None = None) -> Model:
    """Read a model that margrave or any version of LIBSVM wrote.

    Args:
        path: A model file, or a .mat file that holds the struct of LIBSVM's MATLAB interface.
        variable: The name of the struct, if a .mat file holds several.
    """
    return Model(read_model(path, variable))
