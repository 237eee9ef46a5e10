"""What `svm-scale` does, for arrays."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from margrave import _core
from margrave._arrays import (
    Dense,
    Floats,
    MatrixLike,
    Sparse,
    as_matrix,
    as_vector,
    is_zero_based,
    to_csr,
)
from margrave._compression import require_plain, streamed

if TYPE_CHECKING:
    from _typeshed import StrPath
    from numpy.typing import ArrayLike


class Scaling:
    """A linear map for each feature, as `Scaling.fit` finds it and range files hold it."""

    __module__ = "margrave"

    def __init__(self, core: _core.Scaling, zero_based: bool, width: int | None = None) -> None:
        self._core = core
        # What column 0 is in a matrix that does not say.
        self._zero_based = zero_based
        # The number of columns it was fitted on, which a range file does not hold.
        self._width = width

    @classmethod
    def fit(
        cls,
        X: MatrixLike,
        lower: float = -1,
        upper: float = 1,
        *,
        y: ArrayLike | None = None,
        y_limits: tuple[float, float] = (-1, 1),
    ) -> Self:
        """Find the maps that take each column's extremes to `lower` and `upper`.

        Args:
            X: One sample a row, dense or sparse. An absent value counts as 0.
            lower: With 0, sparse data that is not negative stays sparse.
            upper: It must exceed `lower`.
            y: Regression targets, if they are to be scaled too.
            y_limits: The lower and upper limit for `y`.
        """
        (matrix, width), zero_based = _as_stored(X), bool(is_zero_based(X))
        labels = None if y is None else (as_vector(y, "y"), (y_limits[0], y_limits[1]))
        core = _core.Scaling.fit(matrix, zero_based, (lower, upper), labels)
        return cls(core, zero_based, width)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read a range file that `save` or any `svm-scale -s` wrote."""
        core = _core.Scaling(streamed(path))
        return cls(core, 0 in core.features()[:1, 0])

    def save(self, path: StrPath) -> None:
        """Write a range file for `svm-scale -r`. If that fails, an earlier file stays whole."""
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
        """Scale `X` into a new array, or a CSR array if it is sparse.

        Values are not clipped to the limits. A feature without a range becomes 0.
        """
        (matrix, width), known = _as_stored(X), is_zero_based(X)
        zero_based = self._zero_based if known is None else known
        if len(matrix) == 2:
            if self._width not in (None, width):
                raise ValueError(
                    f"X has {width} columns, but the scaling was fitted on {self._width}"
                )
            lines, by_column = matrix
            # NumPy asks for huge pages, which fill faster.
            self._core.dense(matrix, zero_based, scaled := np.empty(lines.shape))
            return scaled.T if by_column else scaled
        from margrave._rows import numbered  # It imports SciPy, which is slow.

        parts, zero_based = self._core.sparse(matrix, zero_based)
        return to_csr(parts) if known is None else numbered(parts, zero_based)

    def transform_y(self, y: ArrayLike) -> Floats:
        """Scale regression targets."""
        return self._core.labels(as_vector(y, "y"), False)

    def inverse_y(self, y: ArrayLike) -> Floats:
        """Take scaled targets, such as predictions, back to their own units."""
        return self._core.labels(as_vector(y, "y"), True)

    def __repr__(self) -> str:
        (lower, upper), count = self.limits, len(self._core.features())
        return f"<margrave.Scaling: {count} features to [{lower:g}, {upper:g}]>"

    def __getstate__(self) -> tuple[bytes, bool, int | None]:
        return self._core.text(), self._zero_based, self._width

    def __setstate__(self, state: tuple[bytes, bool, int | None]) -> None:
        text, self._zero_based, self._width = state
        self._core = _core.Scaling(("pickle", iter([text])))


def _as_stored(X: Any) -> tuple[tuple[Dense, bool] | Sparse, int]:
    """`X` as the core takes it, and its width. One in Fortran order is read as its transpose."""
    by_column = type(X) is np.ndarray and X.ndim == 2 and np.isfortran(X)
    matrix = as_matrix(X.T if by_column else X, "X")
    if isinstance(matrix, tuple):
        return matrix, matrix[3]
    return (matrix, by_column), matrix.shape[not by_column]
