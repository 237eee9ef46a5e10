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
from margrave._arrays import Floats, MatrixLike, as_dense_any_order, as_matrix_any_order, as_vector
from margrave._pca import Moments
from margrave._pca.arguments import Projection, Randomized, as_coeff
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
    """Principal component analysis of dense, sparse or streamed rows.

    It has the interface of `sklearn.decomposition.PCA`, and `partial_fit` as well.

    Parameters
    ----------
    n_components : int, float or "mle", optional
        The number of components to keep; ``min(n_samples, n_features)`` by default. A float between
        0 and 1 keeps the fewest that hold more than that fraction of the variance. "mle" chooses
        the number by Minka's method.
    copy : bool, default=True
        Has no effect: `X` is never changed.
    whiten : bool, default=False
        Whether to scale the scores to unit variance. A component without variance then scores 0.
    svd_solver : {"auto", "full", "covariance_eigh", "arpack", "randomized"}, default="auto"
        "randomized" allows an approximation, which is used only where it is faster. Every other
        value picks the fastest exact method for the data.
    tol : float, default=0.0
        Has no effect.
    iterated_power : int or "auto", default="auto"
        The number of power iterations of the randomized method.
    n_oversamples : int, default=10
        The number of extra directions of the randomized method.
    power_iteration_normalizer : {"auto", "QR", "LU", "none"}, default="auto"
        Has no effect.
    random_state : int or RandomState, optional
        Seeds the randomized method.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The components, largest variance first. The largest entry of each is positive.
    explained_variance_ : ndarray of shape (n_components,)
        The variance along each component, with ``n_samples - 1`` degrees of freedom.
    explained_variance_ratio_ : ndarray of shape (n_components,)
        The same as fractions of the total variance.
    singular_values_ : ndarray of shape (n_components,)
        The singular values of the centred data.
    mean_ : ndarray of shape (n_features,)
        The column means.
    noise_variance_ : float
        The mean variance of the components that were left out.
    n_components_ : int
        The number of components that were kept.
    n_samples_ : int
        The number of rows seen.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features,)
        The column names, if `X` was a data frame with names that are all strings.

    See Also
    --------
    margrave.pca : MATLAB's interface, which also takes weights and missing values.

    Examples
    --------
    >>> from margrave.estimators import PCA
    >>> reducer = PCA(n_components=1).fit([[1, 2], [2, 1], [3, 3]])
    >>> reducer.explained_variance_ratio_.round(2)
    array([0.75])
    >>> reducer.transform([[4, 4]]).round(3)
    array([[2.828]])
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
    # An upper bound on the variance whose rounding error counts as zero. Old pickles have none.
    _least_scale = math.inf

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
        """Find the components of the rows of `X`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.
        y : None
            Ignored.

        Returns
        -------
        self : PCA
        """
        self._fit(X)
        return self

    def fit_transform(self, X: MatrixLike, y: object = None) -> NDArray[np.floating]:
        """Find the components of the rows of `X`, and return their scores.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.
        y : None
            Ignored.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            The scores: float32 if `X` is, and otherwise float64.
        """
        rows, scores = self._fit(X)
        if scores is None:
            return self._transform(rows)
        if self.whiten:
            scores[:, : self._rank] /= self._deviations()
        return scores.astype(np.float32) if _is_float32(rows) else scores

    def partial_fit(self, X: MatrixLike, y: object = None) -> Self:
        """Add the rows of `X` to those of earlier calls.

        The result is that of one exact fit to all the rows. It is computed when first needed.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.
        y : None
            Ignored.

        Returns
        -------
        self : PCA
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
        """Project the rows of `X` on the components.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            The scores: float32 if `X` is, and otherwise float64.
        """
        self._require_fit()
        return self._transform(self._rows(X, reset=False))

    def inverse_transform(self, X: ArrayLike) -> NDArray[np.floating]:
        """Rebuild rows from their scores.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_components)
            The scores.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
        """
        projection, scores = self._projection(self.whiten), as_dense_any_order(X, "X")
        if scores.shape[1] != self.n_components_:
            raise ValueError(
                f"X has {scores.shape[1]} columns, but there are {self.n_components_} components"
            )
        return _core.pca_reconstruct(scores, projection, _is_float32(scores))

    def get_covariance(self) -> Floats:
        """Compute the covariance of the probabilistic PCA model.

        It has the fitted variances along the components, and `noise_variance_` in all other
        directions.

        Returns
        -------
        ndarray of shape (n_features, n_features)
        """
        return self._with_eigenvalues(*self._model_variances())

    def get_precision(self) -> Floats:
        """Compute the inverse of `get_covariance`, or raise `ValueError` if that is singular.

        Returns
        -------
        ndarray of shape (n_features, n_features)
        """
        variances, noise = self._model_variances()
        if variances.min(initial=noise) <= self._rounding():
            raise ValueError(
                "the fitted covariance is singular; keep fewer components than the rank of the data"
            )
        return self._with_eigenvalues(1 / variances, 1 / noise)

    def score_samples(self, X: ArrayLike) -> Floats:
        """Compute each row's log-likelihood under the probabilistic PCA model.

        A variance of zero is replaced by its rounding error, so the result is finite.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        variances, noise = self._model_variances(least=self._rounding())
        x = as_dense_any_order(self._rows(X, reset=False, sparse=False), "X")
        projection = self._projection(False)._replace(deviations=np.sqrt(variances))
        width = len(projection.mean)
        left_out = width - len(variances)
        terms = _core.pca_distances(x, projection, math.sqrt(noise) if left_out else None)
        terms += np.log(variances).sum() + left_out * np.log(noise) + width * np.log(2 * np.pi)
        terms /= -2
        return terms

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Compute the mean of `score_samples`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.
        y : None
            Ignored.

        Returns
        -------
        float
        """
        return float(self.score_samples(X).mean())

    def _fit(self, X: MatrixLike) -> tuple[Any, Floats | None]:
        """Returns the checked rows, and their scores if the fit found those too."""
        self._check_parameters()
        self._forget("_moments", "n_samples_", *_SOLVED)
        rows = self._rows(X, reset=True)
        available = min(rows.shape)
        count = self._count(available, "min(n_samples, n_features)", available)
        randomized = self._randomized(available)
        axes = _core.pca_axes(
            as_matrix_any_order(rows), count, truncated=True, randomized=randomized
        )
        self.n_samples_ = rows.shape[0]
        self._adopt(axes)
        return rows, axes["score"]

    def _transform(self, rows: Any) -> NDArray[np.floating]:
        return _core.pca_transform(
            as_matrix_any_order(rows), self._projection(self.whiten), _is_float32(rows)
        )

    def _count(self, most: int, limit: str, default: int) -> int | float | None:
        """`n_components` as the core reads it: a count, a fraction, or None for "mle"."""
        asked = default if self.n_components is None else self.n_components
        if isinstance(asked, str):
            return None
        if asked > most:
            raise ValueError(f"n_components={asked} must be at most {limit}={most}")
        return int(asked) if isinstance(asked, Integral) else float(asked)

    def _randomized(self, available: int) -> Randomized | None:
        """The settings of the randomized method, if that may be used."""
        if self.svd_solver != "randomized" or not isinstance(self.n_components, Integral):
            return None
        usual = 7 if int(self.n_components) < available / 10 else 4
        iterations = usual if self.iterated_power == "auto" else int(self.iterated_power)
        return Randomized(draw_seed(self.random_state), int(self.n_oversamples), iterations)

    def _adopt(self, axes: _core._Axes) -> None:
        arrays, self._least_scale = axes["arrays"], axes["least_scale"]
        width, count = arrays["coeff"].shape
        self.components_: Floats = arrays["coeff"].T
        self.explained_variance_: Floats = arrays["latent"][:count]
        self.explained_variance_ratio_ = arrays["explained"][:count] / 100
        deviations = np.sqrt(self.explained_variance_)
        # The core's standard deviations are right even where the variances underflow.
        deviations[: len(arrays["deviations"])] = arrays["deviations"][:count]
        self.singular_values_: Floats = deviations * math.sqrt(self.n_samples_ - 1)
        self.mean_ = arrays["mu"]
        self.noise_variance_: float = axes["left_out"] / max(1, min(self.n_samples_, width) - count)
        self.n_components_: int = count
        # The number of components that are not null.
        self._rank = len(arrays["deviations"])

    def _solve(self) -> None:
        width = self.n_features_in_
        count = self._count(width, "n_features", min(self.n_samples_, width))
        self._adopt(_core.moments_axes(self._moments._fields, count, None))

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            # Solving after every block of `partial_fit` could take longer than reading them all.
            if name in _SOLVED and "_moments" in vars(self):
                self._solve()
            return object.__getattribute__(self, name)

    def _projection(self, whiten: bool) -> Projection:
        self._require_fit()
        coeff, mean = as_coeff(self.components_.T), as_vector(self.mean_, "mean_")
        return Projection(coeff, mean, deviations=self._deviations() if whiten else None)

    def _deviations(self) -> Floats:
        return self.singular_values_[: self._rank] / math.sqrt(max(1, self.n_samples_ - 1))

    def _model_variances(self, least: float = 0.0) -> tuple[Floats, float]:
        """The variances along the components and in all other directions, none below `least`."""
        self._require_fit()
        along = np.maximum(self.explained_variance_, max(self.noise_variance_, least))
        # With no direction left for it, the noise may be anything.
        complete = len(along) == self.n_features_in_
        return along, along[0] if complete else max(self.noise_variance_, least)

    def _rounding(self) -> float:
        """The largest variance that cannot be told from zero."""
        largest, double = self._model_variances()[0].max(initial=0), np.finfo(np.float64)
        scale = min(largest, self._least_scale)
        return float(max(self.n_features_in_ * double.eps * scale, double.tiny))

    def _with_eigenvalues(self, along: Floats, across: float) -> Floats:
        """The symmetric matrix with these eigenvalues along the components and elsewhere."""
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


def _is_float32(rows: Any) -> bool:
    return bool(rows.dtype == np.float32)
