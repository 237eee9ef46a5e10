"""What `pca` and `Moments.pca` return."""

from __future__ import annotations

import numbers
from collections.abc import Iterator
from typing import Any, NamedTuple, SupportsIndex, overload

import numpy as np
from numpy.typing import ArrayLike

from margrave import _core
from margrave._arrays import (
    Dense,
    Floats,
    MatrixLike,
    as_dense_any_order,
    as_matrix_any_order,
    as_vector,
)
from margrave._columns import ColumnNames, match_columns
from margrave._pca.arguments import PcaOptions, Projection, as_coeff, as_flag

_OUTPUTS = ("coeff", "score", "latent", "tsquared", "explained", "mu")
_PICKLE_FORMAT = 1


class PrincipalComponents:
    """Fitted principal components, as `Moments.pca` returns them.

    Attributes
    ----------
    coeff : ndarray of shape (n_features, n_components)
        The components, largest variance first. The largest entry of each is positive.
    latent : ndarray
        The variance of every component, including those that `num_components` left out.
    explained : ndarray
        The same as percentages of the total variance.
    mu : ndarray of shape (n_features,)
        The column means, or zeros if the data was not centred.

    Examples
    --------
    >>> from margrave import Moments
    >>> components = Moments([[1, 2], [2, 1], [3, 3]]).pca(num_components=1)
    >>> components.transform([[4, 4]]).round(3)
    array([[2.828]])
    >>> components.components_for(90)
    2
    """

    __module__ = "margrave"
    __slots__ = ("_arrays", "_names", "_threads")

    def __init__(
        self, arrays: dict[str, Floats], threads: int | None, names: ColumnNames = None
    ) -> None:
        self._arrays, self._threads, self._names = arrays, threads, names

    @property
    def coeff(self) -> Floats:
        """The components, one a column, largest variance first."""
        return self._arrays["coeff"]

    @property
    def latent(self) -> Floats:
        """The variance of every component, whatever `num_components` was."""
        return self._arrays["latent"]

    @property
    def explained(self) -> Floats:
        """Every component's percentage of the variance."""
        return self._arrays["explained"]

    @property
    def mu(self) -> Floats:
        """The column means, or zeros if the data was not centred."""
        return self._arrays["mu"]

    def transform(self, X: MatrixLike, whiten: bool = False) -> Floats:
        """Project rows on the components.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            If both `X` and the fitted data are data frames, their columns are matched by name.
        whiten : bool, default=False
            Whether to divide each score by its component's standard deviation. A component
            without variance then scores 0.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            The scores. A dense row that holds NaN scores NaN.
        """
        x = as_matrix_any_order(match_columns(X, self._names))
        return _core.pca_transform(x, self._projection(whiten), float32=False)

    def inverse_transform(self, score: ArrayLike, whiten: bool = False) -> Floats:
        """Rebuild rows from their scores.

        Parameters
        ----------
        score : array-like of shape (n_samples, k)
            The scores on the first k components.
        whiten : bool, default=False
            Whether the scores are whitened.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
        """
        scores = as_dense_any_order(score, "score")
        return _core.pca_reconstruct(scores, self._projection(whiten), float32=False)

    def components_for(self, percent: float) -> int:
        """Count the components that are needed for a percentage of the variance.

        Parameters
        ----------
        percent : float
            Between 0 and 100.

        Returns
        -------
        int
            The fewest components that hold at least that much.
        """
        if not isinstance(percent, numbers.Real):
            raise TypeError(f"percent must be a number, not {percent!r}")
        if not 0 <= percent <= 100:
            raise ValueError(f"percent must be between 0 and 100, not {percent}")
        held = np.concatenate([[0.0], self.explained]).cumsum()
        # Without slack for rounding, 100% would take the null components too, or never be reached.
        slack = 1 - np.finfo(np.float64).eps * len(self.explained)
        return int(held.searchsorted(slack * min(float(percent), held[-1])))

    def __repr__(self) -> str:
        return f"PrincipalComponents({self._describe()})"

    def __getstate__(self) -> dict[str, Any]:
        return {"format": _PICKLE_FORMAT, "arrays": self._arrays, "names": self._names}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] != _PICKLE_FORMAT:
            raise ValueError(
                f"this result was pickled in format {state['format']}, and this version of "
                f"margrave reads format {_PICKLE_FORMAT}"
            )
        self._arrays, self._threads, self._names = state["arrays"], None, state.get("names")

    def _describe(self) -> str:
        p, k = self.coeff.shape
        return f"variables={p}, components={k}, explained={self.explained[:k].sum():.4g}%"

    def _projection(self, whiten: bool) -> Projection:
        def vector(name: str) -> Floats:
            return as_vector(self._arrays[name], name)

        roots = vector("root_weights")
        return Projection(
            coeff=as_coeff(self.coeff),
            mean=vector("mu"),
            deviations=vector("deviations") if as_flag(whiten, "whiten") else None,
            root_weights=roots if (roots != 1).any() else None,
            allow_nan=True,
            threads=self._threads,
        )


class DeferredTsquared(NamedTuple):
    """What it takes to compute T² later, and to tell whether the data has changed by then."""

    x: Dense
    options: PcaOptions
    fingerprint: int


class PCAResult(PrincipalComponents):
    """The outputs of `pca`.

    It unpacks and indexes as ``coeff, score, latent, tsquared, explained, mu``, and has the methods
    of `PrincipalComponents`.

    Attributes
    ----------
    coeff : ndarray of shape (n_features, n_components)
        The components, largest variance first. The largest entry of each is positive.
    score : ndarray of shape (n_samples, n_components)
        The samples in the basis of the components. A row that holds NaN scores NaN.
    latent : ndarray
        The variance of every component, including those that `num_components` left out.
    tsquared : ndarray of shape (n_samples,)
        Hotelling's T² of each sample. If `num_components` left components out, it is computed on
        first use, and `X` must not have changed by then.
    explained : ndarray
        The variances as percentages of their total.
    mu : ndarray of shape (n_features,)
        The column means, or zeros if the data was not centred.

    Examples
    --------
    >>> from margrave import pca
    >>> result = pca([[1, 2], [2, 1], [3, 3]], num_components=1)
    >>> result
    PCAResult(samples=3, variables=2, components=1, explained=75%)
    >>> coeff, score = result[:2]
    >>> result.inverse_transform(score).round(3)
    array([[1.5, 1.5],
           [1.5, 1.5],
           [3. , 3. ]])
    """

    __module__ = "margrave"

    # Set by `pca` until `tsquared` has been computed.
    _deferred: DeferredTsquared | None = None

    @property
    def score(self) -> Floats:
        """The samples in the basis of the components, one a row."""
        return self._arrays["score"]

    @property
    def tsquared(self) -> Floats:
        """Hotelling's T² of each sample, over every component that MATLAB counts."""
        self._compute_tsquared()
        if "tsquared" not in self._arrays:
            raise RuntimeError(
                "tsquared is computed on first use when num_components is given, and X has "
                "changed since pca was called; read tsquared first, or pass a copy of X"
            )
        return self._arrays["tsquared"]

    def __len__(self) -> int:
        return len(_OUTPUTS)

    def __iter__(self) -> Iterator[Floats]:
        return (getattr(self, name) for name in _OUTPUTS)

    @overload
    def __getitem__(self, index: SupportsIndex) -> Floats: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Floats, ...]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Floats | tuple[Floats, ...]:
        if isinstance(index, slice):
            return tuple(getattr(self, name) for name in _OUTPUTS[index])
        output: Floats = getattr(self, _OUTPUTS[index])
        return output

    def __repr__(self) -> str:
        return f"PCAResult(samples={len(self.score)}, {self._describe()})"

    def __getstate__(self) -> dict[str, Any]:
        self._compute_tsquared()
        return super().__getstate__()

    def _compute_tsquared(self) -> None:
        """Computes a deferred `tsquared` and releases X, unless X has changed."""
        deferred = self._deferred
        if deferred is not None and (tsquared := _core.pca_tsquared(*deferred)) is not None:
            self._arrays["tsquared"] = tsquared
            self._deferred = None
