"""PCA of data that comes in blocks."""

from __future__ import annotations

from typing import Any, Literal, SupportsIndex, TypeAlias

from margrave import _core
from margrave._arrays import Floats, MatrixLike, as_integer, as_threads, as_vector
from margrave._pca import PrincipalComponents, as_data

# The count of rows, their mean, and the upper triangle of their cross products about it.
Summary: TypeAlias = tuple[int, Floats, Floats]

_PICKLE_FORMAT = 1


class Moments:
    """The count, mean and cross products of some rows: all that their PCA needs.

    Moments add up with `+` or `sum`, so the blocks of a data set can be read one at a time, or
    on different machines. For p columns they hold p(p + 3)/2 numbers, whatever the rows.

    Args:
        X: A block of rows, dense or sparse. It may have none.
        threads: How many threads to use; all cores by default. The result is the same.
    """

    __module__ = "margrave"
    __slots__ = ("_summary",)

    def __init__(self, X: MatrixLike, *, threads: SupportsIndex | None = None) -> None:
        self._summary = _core.moments_of(as_data(X), as_threads(threads))

    @property
    def count(self) -> int:
        """The number of rows."""
        return self._summary[0]

    @property
    def mean(self) -> Floats:
        """The column means, or zeros if there are no rows."""
        return self._summary[1].copy()

    def pca(
        self, *, num_components: SupportsIndex | None = None, threads: SupportsIndex | None = None
    ) -> PrincipalComponents:
        """What `pca` gives for all the rows, without the outputs that have an entry for each."""
        width, threads = len(self._summary[1]), as_threads(threads)
        count = available = max(0, min(self.count - 1, width))
        if num_components is not None:
            count = min(available, as_integer(num_components, "num_components", 1, width))
        arrays, _ = _core.moments_axes(self._summary, count, threads)
        for name in ("latent", "explained"):
            arrays[name] = arrays[name][:available]
        return PrincipalComponents(arrays, threads)

    def __add__(self, other: Moments) -> Moments:
        if not isinstance(other, Moments):
            return NotImplemented
        total = Moments.__new__(Moments)
        total._summary = _core.moments_merge(self._summary, other._summary)
        return total

    def __radd__(self, other: Literal[0]) -> Moments:
        # `sum` starts from 0.
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def __repr__(self) -> str:
        return f"Moments(samples={self.count}, variables={len(self._summary[1])})"

    def __getstate__(self) -> dict[str, Any]:
        count, mean, products = self._summary
        return {"format": _PICKLE_FORMAT, "count": count, "mean": mean, "products": products}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] != _PICKLE_FORMAT:
            raise ValueError(
                f"these moments were pickled in format {state['format']}; upgrade margrave"
            )
        mean, products = (as_vector(state[name], name) for name in ("mean", "products"))
        self._summary = state["count"], mean, products
