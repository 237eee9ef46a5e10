"""Principal component analysis."""

from __future__ import annotations

import math
import warnings
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from margrave import _core
from margrave._arrays import Floats, MatrixLike, as_vector
from margrave._moments import Moments
from margrave._pca import Components, as_array, as_coeff, as_data
from margrave.estimators._base import Estimator, draw_seed

Solver = Literal["auto", "full", "covariance_eigh", "arpack", "randomized"]

# What `_adopt` sets.
_SOLVED = (
    "components_",
    "explained_variance_",
    "explained_variance_ratio_",
    "singular_values_",
    "mean_",
    "noise_variance_",
    "n_components_",
    "_rank",
)


class PCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Principal components of dense, sparse or streamed rows, as `sklearn.decomposition.PCA`.

    Every `svd_solver` but "randomized" is exact, and so is that one where exact is faster.
    `copy`, `tol` and `power_iteration_normalizer` have no effect.
    """

    __module__ = "margrave.estimators"

    n_components: int | float | Literal["mle"] | None
    whiten: bool
    svd_solver: Solver
    iterated_power: int | Literal["auto"]
    n_oversamples: int
    random_state: object

    n_samples_: int
    _moments: Moments

    def __init__(
        self,
        n_components: int | float | Literal["mle"] | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: Solver = "auto",
        tol: float = 0.0,
        iterated_power: int | Literal["auto"] = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: Literal["auto", "QR", "LU", "none"] = "auto",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self._keep(locals())

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        """Find the components of the rows of `X`. `y` is ignored."""
        self._fit(X)
        return self

    def fit_transform(self, X: MatrixLike, y: object = None) -> NDArray[np.floating]:
        """Find the components of the rows of `X`, and return their scores. `y` is ignored."""
        rows, scores = self._fit(X)
        if scores is None:
            return self._transform(rows)
        if self.whiten:
            scores[:, : self._rank] /= self._deviations()
        return scores.astype(np.float32) if _is_single(rows) else scores

    def partial_fit(self, X: MatrixLike, y: object = None) -> Self:
        """Add the rows of `X` to those of earlier calls. `y` is ignored.

        The result is that of one exact fit to all of them. It is solved for when first needed.
        """
        self._check_parameters()
        rows = self._rows(X, reset=not self.__sklearn_is_fitted__())
        self._count(rows.shape[1], "n_features", 0)
        moments = Moments(rows)
        if "_moments" in vars(self):
            moments = self._moments + moments
        elif self.__sklearn_is_fitted__():
            warnings.warn(
                "partial_fit starts afresh after fit, which keeps too little of its rows to add "
                "to; use partial_fit for the first block too",
                stacklevel=2,
            )
        self._moments, self.n_samples_ = moments, moments.count
        self._forget(*_SOLVED)
        return self

    def transform(self, X: MatrixLike) -> NDArray[np.floating]:
        """The scores of the rows of `X`. Whitened, a component without variance scores 0."""
        self._require_fit()
        return self._transform(self._rows(X, reset=False))

    def inverse_transform(self, X: ArrayLike) -> NDArray[np.floating]:
        """The rows that have the scores `X`."""
        components, scores = self._components(self.whiten), as_array(X, "X")
        if scores.shape[1] != self.n_components_:
            raise ValueError(
                f"X has {scores.shape[1]} columns, but there are {self.n_components_} components"
            )
        return _core.pca_reconstruct(scores, components, _is_single(scores), None)

    def get_covariance(self) -> Floats:
        """The covariance of probabilistic PCA: the components, plus equal noise across them."""
        return self._with_eigenvalues(*self._model_variances())

    def get_precision(self) -> Floats:
        """The inverse of `get_covariance`."""
        variances, noise = self._model_variances()
        if variances.min(initial=noise) <= self._rounding():
            raise ValueError(
                "the fitted covariance is singular; keep fewer components than the rank of the data"
            )
        return self._with_eigenvalues(1 / variances, 1 / noise)

    def score_samples(self, X: ArrayLike) -> Floats:
        """Each row's log-density under the normal distribution with `get_covariance`.

        A variance of zero counts as the rounding error of the largest.
        """
        variances, noise = self._model_variances(least=self._rounding())
        x = as_array(self._rows(X, reset=False, sparse=False), "X")
        coeff, mean, *_ = self._components(False)
        left_out = len(mean) - len(variances)
        terms = _core.pca_distances(
            x, (coeff, mean, None, np.sqrt(variances), True), math.sqrt(noise) if left_out else None
        )
        terms += np.log(variances).sum() + left_out * np.log(noise) + len(mean) * np.log(2 * np.pi)
        terms /= -2
        return terms

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The mean of `score_samples`. `y` is ignored."""
        return float(self.score_samples(X).mean())

    def _fit(self, X: MatrixLike) -> tuple[Any, Floats | None]:
        """Returns the checked rows, and their scores if the fit came upon them."""
        self._check_parameters()
        self._forget("_moments", "n_samples_", *_SOLVED)
        rows = self._rows(X, reset=True)
        available = min(rows.shape)
        count = self._count(available, "min(n_samples, n_features)", available)
        randomized = self._randomized(available)
        arrays, left_out = _core.pca_axes(as_data(rows), count, randomized, None, leading=True)
        self.n_samples_ = rows.shape[0]
        self._adopt(arrays, left_out)
        return rows, arrays.get("score")

    def _transform(self, rows: Any) -> NDArray[np.floating]:
        components = self._components(self.whiten)
        return _core.pca_transform(as_data(rows), components, _is_single(rows), None)

    def _count(self, most: int, limit: str, default: int) -> int | float | None:
        """`n_components` as the core reads it: a count, a fraction, or None for "mle"."""
        asked = default if self.n_components is None else self.n_components
        if isinstance(asked, str):
            return None
        if asked > most:
            raise ValueError(f"n_components={asked} must be at most {limit}={most}")
        return int(asked) if isinstance(asked, Integral) else float(asked)

    def _randomized(self, available: int) -> tuple[int, int, int] | None:
        """The seed, oversamples and iterations, if the randomized method may be used."""
        if self.svd_solver != "randomized" or not isinstance(self.n_components, Integral):
            return None
        usual = 7 if int(self.n_components) < available / 10 else 4
        iterations = usual if self.iterated_power == "auto" else int(self.iterated_power)
        return draw_seed(self.random_state), int(self.n_oversamples), iterations

    def _adopt(self, arrays: dict[str, Floats], left_out: float) -> None:
        width, count = arrays["coeff"].shape
        self.components_: Floats = arrays["coeff"].T
        self.explained_variance_: Floats = arrays["latent"][:count]
        self.explained_variance_ratio_ = arrays["explained"][:count] / 100
        deviations = np.sqrt(self.explained_variance_)
        # These hold even where the variances underflow.
        deviations[: len(arrays["deviations"])] = arrays["deviations"][:count]
        self.singular_values_: Floats = deviations * math.sqrt(self.n_samples_ - 1)
        self.mean_ = arrays["mu"]
        self.noise_variance_: float = left_out / max(1, min(self.n_samples_, width) - count)
        self.n_components_: int = count
        # The components that are not null.
        self._rank = len(arrays["deviations"])

    def _solve(self) -> None:
        width = self.n_features_in_
        count = self._count(width, "n_features", min(self.n_samples_, width))
        self._adopt(*_core.moments_axes(self._moments._summary, count, None))

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            # Solving after every block of `partial_fit` could take longer than reading them all.
            if name in _SOLVED and "_moments" in vars(self):
                self._solve()
            return object.__getattribute__(self, name)

    def _components(self, whiten: bool) -> Components:
        self._require_fit()
        coeff, mean = as_coeff(self.components_.T), as_vector(self.mean_, "mean_")
        return coeff, mean, None, self._deviations() if whiten else None, True

    def _deviations(self) -> Floats:
        return self.singular_values_[: self._rank] / math.sqrt(max(1, self.n_samples_ - 1))

    def _model_variances(self, least: float = 0.0) -> tuple[Floats, float]:
        """The variances along the components and across them, none below `least`."""
        self._require_fit()
        along = np.maximum(self.explained_variance_, max(self.noise_variance_, least))
        # With no direction left for it, the noise may be anything.
        complete = len(along) == self.n_features_in_
        return along, along[0] if complete else max(self.noise_variance_, least)

    def _rounding(self) -> float:
        """The largest variance that cannot be told from zero."""
        largest, double = self._model_variances()[0].max(initial=0), np.finfo(np.float64)
        return float(max(self.n_features_in_ * double.eps * largest, double.tiny))

    def _with_eigenvalues(self, along: Floats, across: float) -> Floats:
        """The symmetric matrix with these eigenvalues along the components and across them."""
        axes = self.components_
        matrix: Floats = (axes.T * (along - across)) @ axes
        matrix.flat[:: len(matrix) + 1] += across
        return matrix

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_is_fitted__(self) -> bool:
        return "n_samples_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _is_single(rows: Any) -> bool:
    return bool(rows.dtype == np.float32)
