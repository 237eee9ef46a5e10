"""What `svm-scale` does, for arrays."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from margrave import _core
from margrave._arrays import (
    Floats,
    MatrixLike,
    as_matrix_any_order,
    as_vector,
    shape_of,
    to_csr,
)
from margrave._columns import ColumnNames, column_names, match_columns, require_width
from margrave._io.compression import InputFile, StrPath, require_plain, streamed


class Scaling:
    """A linear map for each feature, as `svm-scale` finds it and range files hold it.

    Make one with `Scaling.fit` or `Scaling.load`.

    Attributes
    ----------
    limits : tuple of float
        The lower and upper limit of the scaled features.
    ranges : dict
        The minimum and maximum of each feature that varied, by its index in a data file.

    Examples
    --------
    >>> from margrave import Scaling
    >>> scaling = Scaling.fit([[0, 10], [4, 30]], lower=0, upper=1)
    >>> scaling.transform([[1, 20]]).tolist()
    [[0.25, 0.5]]
    """

    __module__ = "margrave"

    def __init__(
        self,
        core: _core.Scaling,
        zero_based: bool,
        width: int | None = None,
        columns: ColumnNames = None,
        stated: bool = False,
    ) -> None:
        self._core = core
        # Whether column 0 is index 0, and whether the caller has said so.
        self._zero_based, self._stated = zero_based, stated
        # What a range file does not hold about the data that it was fitted on.
        self._width, self._columns = width, columns

    @classmethod
    def fit(
        cls,
        X: MatrixLike,
        lower: float = -1,
        upper: float = 1,
        *,
        y: ArrayLike | None = None,
        y_limits: tuple[float, float] = (-1, 1),
        zero_based: bool = False,
    ) -> Self:
        """Find the maps that take each column's extremes to `lower` and `upper`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows. An absent value counts as 0.
        lower : float, default=-1
            The lower limit. With 0, sparse data that is not negative stays sparse.
        upper : float, default=1
            The upper limit.
        y : array-like of shape (n_samples,), optional
            Regression targets, if they are to be scaled too.
        y_limits : tuple of float, default=(-1, 1)
            The lower and upper limit for `y`.
        zero_based : bool, default=False
            Whether column 0 is index 0 instead of index 1, in `ranges` and in the range file.

        Returns
        -------
        Scaling
        """
        matrix = as_matrix_any_order(X)
        labels = None if y is None else (as_vector(y, "y"), (y_limits[0], y_limits[1]))
        core = _core.Scaling.fit(matrix, bool(zero_based), (lower, upper), labels)
        return cls(core, bool(zero_based), shape_of(matrix)[1], column_names(X), stated=True)

    @classmethod
    def load(cls, path: StrPath, *, zero_based: bool | None = None) -> Self:
        """Read a range file that `save` or any `svm-scale -s` wrote.

        Parameters
        ----------
        path : str or path-like
            The file.
        zero_based : bool, optional
            Whether column 0 of the matrices to scale is index 0 of the file. By default it is if
            the file has index 0, and a sparse matrix must then end at the file's highest index.

        Returns
        -------
        Scaling
        """
        core = _core.Scaling(streamed(path))
        has_zero = 0 in core.features()[:1, 0]
        if has_zero and zero_based is not None and not zero_based:
            raise ValueError(f"{path} has a range for index 0, but zero_based is False")
        return cls(core, has_zero or bool(zero_based), stated=zero_based is not None)

    def save(self, path: StrPath) -> None:
        """Write a range file for `svm-scale -r`.

        Parameters
        ----------
        path : str or path-like
            The file. If writing fails, an earlier file stays whole.
        """
        require_plain(path)
        _core.write_file(path, self._core.text())

    @property
    def limits(self) -> tuple[float, float]:
        """The lower and upper limit of the features."""
        return self._core.limits

    @property
    def ranges(self) -> dict[int, tuple[float, float]]:
        """The minimum and maximum of each feature that varied, by its index in a data file."""
        return {int(index): (low, high) for index, low, high in self._core.features().tolist()}

    def transform(self, X: MatrixLike) -> Any:
        """Scale rows. Values are not clipped, and a feature without a range becomes 0.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray or csr_array
            New float64 rows, which are sparse if `X` is.
        """
        matrix, zero_based = as_matrix_any_order(match_columns(X, self._columns)), self._zero_based
        width = shape_of(matrix)[1]
        if not isinstance(matrix, tuple):
            if self._width not in (None, width):
                raise ValueError(
                    f"X has {width} columns, but the scaling was fitted on {self._width}"
                )
            # NumPy asks for huge pages, which fill faster.
            self._core.dense(matrix, zero_based, scaled := np.empty_like(matrix, np.float64))
            return scaled
        if zero_based and not self._stated:
            expected = self._width or max(self.ranges, default=0) + 1
            require_width(width, expected, "scaling", "Scaling.load")
        return to_csr(self._core.sparse(matrix, zero_based))

    def transform_y(self, y: ArrayLike) -> Floats:
        """Scale regression targets.

        Parameters
        ----------
        y : array-like of shape (n_samples,)
            Targets in their own units.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._core.labels(as_vector(y, "y"), False)

    def inverse_y(self, y: ArrayLike) -> Floats:
        """Take scaled targets back to their own units.

        Parameters
        ----------
        y : array-like of shape (n_samples,)
            Scaled targets, such as predictions.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._core.labels(as_vector(y, "y"), True)

    def __repr__(self) -> str:
        (lower, upper), count = self.limits, len(self._core.features())
        return f"<margrave.Scaling: {count} features to [{lower:g}, {upper:g}]>"

    def __getstate__(self) -> tuple[Any, ...]:
        return self._core.text(), self._zero_based, self._width, self._columns, self._stated

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        # The first format ends with the width.
        Scaling.__init__(self, _core.Scaling(InputFile("pickle", iter(state[:1]))), *state[1:])
