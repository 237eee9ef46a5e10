"""PCA of data that comes in blocks."""

from __future__ import annotations

from typing import Any, Literal, SupportsIndex

from margrave import _core
from margrave._arrays import (
    Floats,
    MatrixLike,
    as_integer,
    as_matrix_any_order,
    as_threads,
    as_vector,
)
from margrave._columns import ColumnNames, column_names
from margrave._pca.arguments import MomentsFields
from margrave._pca.results import PrincipalComponents
from margrave._pickles import require_format

_PICKLE_FORMAT = 1


class Moments:
    """The count, mean and cross products of some rows, which are all that their PCA needs.

    Moments add up with ``+`` or `sum`, so the blocks of a data set can be read one at a time, or on
    different machines. For p columns they hold p(p + 3)/2 numbers, however many rows there are.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        A block of rows, which may be empty. Data frames must all have the same columns in the same
        order.
    threads : int, optional
        The number of threads; all cores by default. The result does not depend on it.

    Attributes
    ----------
    count : int
        The number of rows.
    mean : ndarray of shape (n_features,)
        The column means, or zeros if there are no rows.

    Examples
    --------
    >>> from margrave import Moments
    >>> blocks = [[[1, 2], [2, 1]], [[3, 3]]]
    >>> total = sum(Moments(block) for block in blocks)
    >>> total
    Moments(samples=3, variables=2)
    >>> total.pca().latent.round(3)
    array([1.5, 0.5])
    """

    __module__ = "margrave"
    __slots__ = ("_fields", "_names")

    _fields: MomentsFields
    _names: ColumnNames

    def __init__(self, X: MatrixLike, *, threads: SupportsIndex | None = None) -> None:
        self._fields = _core.moments_of(as_matrix_any_order(X), as_threads(threads))
        self._names = column_names(X)

    @property
    def count(self) -> int:
        """The number of rows."""
        return self._fields["count"]

    @property
    def mean(self) -> Floats:
        """The column means, or zeros if there are no rows."""
        return self._fields["mean"].copy()

    def pca(
        self, *, num_components: SupportsIndex | None = None, threads: SupportsIndex | None = None
    ) -> PrincipalComponents:
        """Find the principal components of all the rows.

        Parameters
        ----------
        num_components : int, optional
            The number of columns of `coeff`; all by default.
        threads : int, optional
            The number of threads; all cores by default.

        Returns
        -------
        PrincipalComponents
            The outputs of `margrave.pca`, without `score` and `tsquared`.
        """
        width, threads = len(self.mean), as_threads(threads)
        count = available = max(0, min(self.count - 1, width))
        if num_components is not None:
            count = min(available, as_integer(num_components, "num_components", 1, width))
        arrays = _core.moments_axes(self._fields, count, threads)["arrays"]
        for name in ("latent", "explained"):
            arrays[name] = arrays[name][:available]
        return PrincipalComponents(arrays, threads, self._names)

    def __add__(self, other: Moments) -> Moments:
        if not isinstance(other, Moments):
            return NotImplemented
        total = Moments.__new__(Moments)
        total._fields = _core.moments_merge(self._fields, other._fields)
        total._names = self._names or other._names
        if self._names and other._names and self._names != other._names:
            j = next(j for j, name in enumerate(self._names) if name != other._names[j])
            raise ValueError(
                f"moments cannot be added, as column {j} is {self._names[j]!r} in one and "
                f"{other._names[j]!r} in the other; give every block the same columns in one order"
            )
        return total

    def __radd__(self, other: Literal[0]) -> Moments:
        # `sum` starts from 0.
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def __repr__(self) -> str:
        return f"Moments(samples={self.count}, variables={len(self.mean)})"

    def __getstate__(self) -> dict[str, Any]:
        return {"format": _PICKLE_FORMAT, "names": self._names, **self._fields}

    def __setstate__(self, state: dict[str, Any]) -> None:
        require_format(state, _PICKLE_FORMAT, "these moments were")
        mean, products = (as_vector(state[name], name) for name in ("mean", "products"))
        self._fields = {"count": state["count"], "mean": mean, "products": products}
        self._names = state.get("names")
