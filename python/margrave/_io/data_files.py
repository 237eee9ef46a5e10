"""Data files in LIBSVM's text format."""

from __future__ import annotations

from typing import TYPE_CHECKING

from margrave import _core
from margrave._arrays import (
    Floats,
    MatrixLike,
    as_integer,
    as_labels,
    as_matrix,
    to_csr,
)
from margrave._io.compression import StrPath, require_plain, streamed

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike
    from scipy.sparse import csr_array


def libsvmread(
    path: StrPath, *, n_features: int | None = None, zero_based: bool | None = None
) -> tuple[Floats, csr_array[np.float64]]:
    """Read a data file in LIBSVM's format.

    Parameters
    ----------
    path : str or path-like
        The file. Its name may end in .gz, .bz2 or .xz.
    n_features : int, optional
        The number of columns. By default there are just enough for the highest index.
    zero_based : bool, optional
        Whether column 0 is index 0. By default it is index 1, and a file with index 0 is
        refused. Give all files of a data set the same value.

    Returns
    -------
    y : ndarray of shape (n_samples,)
        The label or target of each row.
    X : csr_array of shape (n_samples, n_features)
        The rows.

    Examples
    --------
    >>> from margrave import libsvmread, libsvmwrite
    >>> libsvmwrite("data", [1, -1], [[0.5, 0], [0, 2]])
    >>> y, X = libsvmread("data")
    >>> X.toarray().tolist()
    [[0.5, 0.0], [0.0, 2.0]]
    """
    data = _core.parse_data(streamed(path), zero_based)
    starts, columns, values, width = data["x"]
    if data["zero_based"] and zero_based is None:
        raise index_zero_error(path, "libsvmread")
    if n_features is not None:
        width = as_integer(n_features, "n_features", width, 2**31)
    return data["y"], to_csr((starts, columns, values, width))


def index_zero_error(path: StrPath, reader: str) -> ValueError:
    """A guess would shift the columns of this file against those of a file without index 0."""
    return ValueError(
        f"{path} uses index 0; pass zero_based=True to {reader} for every file of this data set, "
        "even one without index 0, and to any call that saves or loads a model of it"
    )


def libsvmwrite(path: StrPath, y: ArrayLike, X: MatrixLike, *, zero_based: bool = False) -> None:
    """Write a data file in LIBSVM's format, with every digit.

    Parameters
    ----------
    path : str or path-like
        The file. If writing fails, an earlier file stays whole.
    y : array-like of shape (n_samples,)
        The label or target of each row.
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The rows. Zeros are left out.
    zero_based : bool, default=False
        Whether column 0 becomes index 0 instead of index 1.

    Examples
    --------
    >>> from pathlib import Path
    >>> from margrave import libsvmwrite
    >>> libsvmwrite("data", [1, -1], [[0.5, 0], [0, 2]])
    >>> Path("data").read_text().splitlines()
    ['1 1:0.5', '-1 2:2']
    """
    require_plain(path)
    _core.write_data(path, as_labels(y, "y"), as_matrix(X, "X"), bool(zero_based))
