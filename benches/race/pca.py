"""Timing PCA. Each library's function returns the components first and the scores second."""

from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import ClassVar

import numpy as np

from benches.case import OURS, Array, Result, Results
from benches.clock import Clock
from benches.race.data import DataCase

_VARIANCE_TOLERANCE = 1e-6
# A variance below this share of the largest is mostly rounding.
_NULL = 1e-9


def _margrave(X: Array, count: int | None) -> tuple[Array, ...]:
    result = import_module("margrave").pca(X, num_components=count)
    return result.coeff, result.score


def _estimator(package: str, X: Array, count: int | None) -> tuple[Array, ...]:
    model = import_module(f"{package}.decomposition").PCA(count)
    scores = model.fit_transform(X)
    return model.components_, scores


def _aocl(X: Array, count: int | None) -> tuple[Array, ...]:
    model = import_module("aoclda.factorization").PCA(n_components=count or min(X.shape))
    model.fit(X)
    return model.principal_components, model.transform(X)


def _scipy_six(X: Array, _: int | None) -> tuple[Array, ...]:
    from scipy.linalg import svd

    mu, count = X.mean(axis=0), min(len(X) - 1, X.shape[1])
    U, s, Vt = svd(X - mu, full_matrices=False, overwrite_a=True, check_finite=False)
    U, s, Vt = U[:, :count], s[:count], Vt[:count]
    signs = np.sign(Vt[np.arange(count), np.abs(Vt).argmax(axis=1)])
    latent, live = s**2 / (len(X) - 1), U[:, : np.sum(s > 1e-10 * s[0])]
    tsquared = (len(X) - 1) * np.einsum("ij,ij->i", live, live)
    return Vt.T * signs, U * (s * signs), latent, tsquared, 100 * latent / latent.sum(), mu


@dataclass(frozen=True)
class PcaCase(DataCase):
    libraries: ClassVar = {
        OURS: _margrave,
        "scikit-learn": partial(_estimator, "sklearn"),
        "oneDAL": partial(_estimator, "sklearnex"),
        "AOCL-DA": _aocl,
    }
    # None asks for all of them.
    components: int | None = None

    def contents(self) -> tuple[Array, Array]:
        """The matrix, and the exact variances of its components."""
        X = self.make_data()
        centred = X - X.mean(axis=0)
        triangle = np.linalg.qr(centred if len(X) >= X.shape[1] else centred.T, mode="r")
        return X, np.linalg.svd(triangle, compute_uv=False) ** 2 / (len(X) - 1)

    def measure(self, who: str, clock: Clock) -> Result:
        (X, exact), pca = self.data(), self.libraries[who]
        # A first call imports the library, which should not count as its memory.
        pca(np.random.default_rng(0).standard_normal((20, 5)), 2)
        variances = clock.time_fit(lambda: pca(X, self.components))[1].var(axis=0, ddof=1)
        exact = exact[: len(variances)]
        return {
            "error": float(np.max(abs(variances - exact) / np.maximum(exact, _NULL * exact[0])))
        }

    def mistake(self, who: str, results: Results) -> str | None:
        error = results[who]["error"]
        return None if error <= _VARIANCE_TOLERANCE else f"variances off by {error:.1g}"

    def remark(self, result: Result) -> str:
        return f"error {result['error']:.0e}"


class SixOutputsCase(PcaCase):
    """All of MATLAB's outputs."""

    libraries: ClassVar = {
        OURS: lambda X, _: tuple(import_module("margrave").pca(X)),
        "SciPy": _scipy_six,
    }
