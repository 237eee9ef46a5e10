"""Principal component analysis with the call and the outputs of MATLAB's `pca`."""

from __future__ import annotations

import numbers
import warnings
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, SupportsIndex, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from margrave import _core
from margrave._arrays import (
    Dense,
    Floats,
    MatrixLike,
    Sparse,
    _numbers,
    as_dense,
    as_integer,
    as_matrix,
    as_threads,
    as_vector,
    is_sparse,
)

# Coefficients, mean, roots of the variable weights, deviations if whitened, whether NaN raises.
Components: TypeAlias = tuple[Floats, Floats, Floats | None, Floats | None, bool]

_OUTPUTS = ("coeff", "score", "latent", "tsquared", "explained", "mu")
_PICKLE_FORMAT = 1


class Options(NamedTuple):
    """The keywords of `pca`, as the core reads them."""

    centered: bool
    economy: bool
    algorithm: str
    rows: str
    weights: Floats | None
    variable_weights: Floats | None
    standardize: bool
    threads: int | None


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
    """Find the principal components of `X`, which has one sample a row.

    The result unpacks as `coeff, score, latent, tsquared, explained, mu`.

    Args:
        X: An n by p array. float64, float32 and uint8 in C or Fortran order are read in place.
        num_components: The columns of `coeff` and `score` to compute; all by default.
        centered: Whether to subtract the column means.
        economy: Whether to leave out the components beyond the degrees of freedom.
        algorithm: "eig" decomposes the cross products. "auto" does too, then refines on the
            data any wanted component that is too small for them. "svd" refines them all, to
            the accuracy of a singular value decomposition.
        rows: What to do about NaN. "complete" leaves such rows out, "pairwise" takes each
            covariance from the rows that have both columns, and "all" raises.
        weights: A positive weight for each row.
        variable_weights: A positive weight for each column, or "variance" for the inverse
            variances.
        threads: How many threads to use; all cores by default. The result is the same.
    """
    x = as_array(X, "X")
    if num_components is not None:
        num_components = as_integer(num_components, "num_components", 1)
    standardize = isinstance(variable_weights, str)
    if standardize and variable_weights != "variance":
        raise ValueError(
            f'variable_weights must be "variance" or a vector, not {variable_weights!r}'
        )
    options = Options(
        centered=_flag(centered, "centered"),
        economy=_flag(economy, "economy"),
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
    arrays, fingerprint = _core.pca_fit(x, num_components, options)
    # A view keeps its shape when the caller reshapes X in place.
    deferred = None if fingerprint is None else (x.view(), options, fingerprint)
    return PCAResult(arrays, deferred, options.threads)


class PrincipalComponents:
    """k components of p variables, with their variances and the mean that they start from."""

    __module__ = "margrave"
    __slots__ = ("_arrays", "_threads")

    def __init__(self, arrays: dict[str, Floats], threads: int | None) -> None:
        self._arrays = arrays
        self._threads = threads

    @property
    def coeff(self) -> Floats:
        """The components, p by k, largest variance first."""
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
        """The column means, or zeros if `centered` was false."""
        return self._arrays["mu"]

    def transform(self, X: MatrixLike, whiten: bool = False) -> Floats:
        """The scores of the rows of `X`.

        With `whiten`, each is divided by its component's standard deviation, and components
        without variance score 0.
        """
        return _core.pca_transform(as_data(X), self._components(whiten), False, self._threads)

    def inverse_transform(self, score: ArrayLike, whiten: bool = False) -> Floats:
        """The rows that have these scores, which may cover only the leading components."""
        scores = as_array(score, "score")
        return _core.pca_reconstruct(scores, self._components(whiten), False, self._threads)

    def components_for(self, percent: float) -> int:
        """The fewest components that hold at least `percent` of the variance."""
        if not isinstance(percent, numbers.Real):
            raise TypeError(f"percent must be a number, not {percent!r}")
        if not 0 <= percent <= 100:
            raise ValueError(f"percent must be between 0 and 100, not {percent}")
        return _core.pca_components_for(as_vector(self.explained, "explained"), percent)

    def __repr__(self) -> str:
        return f"PrincipalComponents({self._describe()})"

    def __getstate__(self) -> dict[str, Any]:
        return {"format": _PICKLE_FORMAT, "arrays": self._arrays}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] != _PICKLE_FORMAT:
            raise ValueError(
                f"this result was pickled in format {state['format']}, and this version of "
                f"margrave reads format {_PICKLE_FORMAT}"
            )
        self._arrays, self._threads = state["arrays"], None

    def _describe(self) -> str:
        p, k = self.coeff.shape
        return f"variables={p}, components={k}, explained={self.explained[:k].sum():.4g}%"

    def _components(self, whiten: bool) -> Components:
        def vector(name: str) -> Floats:
            return as_vector(self._arrays[name], name)

        deviations = vector("deviations") if _flag(whiten, "whiten") else None
        roots = vector("root_weights")
        weighted = bool((roots != 1).any())
        return as_coeff(self.coeff), vector("mu"), roots if weighted else None, deviations, False


class PCAResult(PrincipalComponents):
    """The outputs of `pca`, for n samples, p variables and k components.

    It unpacks and indexes as `coeff, score, latent, tsquared, explained, mu`.
    """

    __module__ = "margrave"
    __slots__ = ("_deferred",)

    def __init__(
        self,
        arrays: dict[str, Floats],
        deferred: tuple[Dense, Options, int] | None,
        threads: int | None,
    ) -> None:
        super().__init__(arrays, threads)
        self._deferred = deferred

    @property
    def score(self) -> Floats:
        """The samples in the basis of the components, n by k."""
        return self._arrays["score"]

    @property
    def tsquared(self) -> Floats:
        """Hotelling's T² of each sample, over every component.

        If `num_components` left some out, it is computed on first use, from `X`.
        """
        self._finish()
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
        self._finish()
        return super().__getstate__()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._deferred = None

    def _finish(self) -> None:
        """Compute a deferred `tsquared` and let go of X, unless X has changed."""
        deferred = self._deferred
        if deferred is not None and (tsquared := _core.pca_tsquared(*deferred)) is not None:
            self._arrays["tsquared"] = tsquared
            self._deferred = None


def as_array(value: object, name: str) -> Dense:
    """Like `as_dense`, but Fortran order, which data frames have, is read in place too."""
    array = _numbers(value, name)
    if array.ndim == 2 and array.flags.fnc:
        return as_dense(array.T, name).T
    return as_dense(array, name)


def as_data(X: MatrixLike) -> Dense | Sparse:
    return as_matrix(X, "X") if is_sparse(X) else as_array(X, "X")


def as_coeff(coeff: ArrayLike) -> Floats:
    return as_dense(coeff, "coeff").astype(np.float64, copy=False)


def _flag(value: object, name: str) -> bool:
    if not isinstance(value, int | np.bool_ | np.integer) or value not in (0, 1):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def _text(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not {value!r}")
    return value


def _weights(value: ArrayLike | None, name: str) -> Floats | None:
    # A copy, because a deferred tsquared reads them again.
    return None if value is None else as_vector(value, name).copy()
