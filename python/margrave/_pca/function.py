"""The function `pca`."""

from __future__ import annotations

import warnings
from typing import Literal, SupportsIndex

from numpy.typing import ArrayLike

from margrave import _core
from margrave._arrays import Floats, as_dense_any_order, as_integer, as_threads, as_vector
from margrave._columns import column_names
from margrave._pca.arguments import PcaOptions, as_flag
from margrave._pca.results import DeferredTsquared, PCAResult


def pca(
    X: ArrayLike,
    *,
    num_components: SupportsIndex | None = None,
    centered: bool = True,
    economy: bool = True,
    algorithm: Literal["auto", "svd", "eig"] = "auto",
    rows: Literal["complete", "pairwise", "all"] = "complete",
    weights: ArrayLike | None = None,
    variable_weights: ArrayLike | Literal["variance"] | None = None,
    threads: SupportsIndex | None = None,
) -> PCAResult:
    """Find the principal components of the rows of `X`, as MATLAB's `pca` does.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The data. float64, float32 and uint8 arrays in C or Fortran order are not copied.
    num_components : int, optional
        The number of columns of `coeff` and `score`; all by default. `latent` and `explained`
        always cover every component.
    centered : bool, default=True
        Whether to subtract the column means.
    economy : bool, default=True
        Whether to leave out the components beyond the degrees of freedom, which have no variance.
    algorithm : {"auto", "svd", "eig"}, default="auto"
        "eig" decomposes the covariance, which loses the digits of very small variances. "auto"
        does too, then refines any such component that was asked for. "svd" refines all components
        to the accuracy of a singular value decomposition.
    rows : {"complete", "pairwise", "all"}, default="complete"
        What to do about NaN. "complete" leaves out the rows that hold it. "pairwise" takes each
        covariance from the rows that have both of its columns. "all" raises an error.
    weights : array-like of shape (n_samples,), optional
        A positive weight for each row. The weights are not normalised.
    variable_weights : array-like of shape (n_features,) or "variance", optional
        A positive weight for each column. "variance" uses the inverse variances, which amounts to
        standardising the columns.
    threads : int, optional
        The number of threads; all cores by default. The result does not depend on it.

    Returns
    -------
    PCAResult
        It unpacks as ``coeff, score, latent, tsquared, explained, mu``.

    See Also
    --------
    Moments : PCA of data that comes in blocks.
    margrave.estimators.PCA : scikit-learn's interface, which also takes sparse data.

    Examples
    --------
    >>> from margrave import pca
    >>> coeff, score, latent, tsquared, explained, mu = pca([[1, 2], [2, 1], [3, 3]])
    >>> coeff.round(3)
    array([[ 0.707,  0.707],
           [ 0.707, -0.707]])
    >>> explained.round(1)
    array([75., 25.])
    """
    x = as_dense_any_order(X, "X")
    if num_components is not None:
        num_components = as_integer(num_components, "num_components", 1)
    standardize = isinstance(variable_weights, str)
    if standardize and variable_weights != "variance":
        raise ValueError(
            f'variable_weights must be "variance" or a vector, not {variable_weights!r}'
        )
    options = PcaOptions(
        num_components=num_components,
        centered=as_flag(centered, "centered"),
        economy=as_flag(economy, "economy"),
        algorithm=_text(algorithm, "algorithm"),
        rows=_text(rows, "rows"),
        weights=_weights(weights, "weights"),
        variable_weights=None if standardize else _weights(variable_weights, "variable_weights"),
        standardize=standardize,
        threads=as_threads(threads),
    )
    if algorithm == "svd" and rows == "pairwise":
        warnings.warn('rows="pairwise" needs the covariance, so "eig" replaces "svd"', stacklevel=2)
        options = options._replace(algorithm="eig")
    fit = _core.pca_fit(x, options)
    result = PCAResult(fit["arrays"], options.threads, column_names(X))
    if fit["fingerprint"] is not None:
        # A view keeps its shape when the caller reshapes X in place.
        result._deferred = DeferredTsquared(x.view(), options, fit["fingerprint"])
    return result


def _text(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not {value!r}")
    return value


def _weights(value: ArrayLike | None, name: str) -> Floats | None:
    # A copy, because a deferred tsquared reads them again.
    return None if value is None else as_vector(value, name).copy()
