"""Data with a known spectrum, and every way to its principal components behind one face."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.testing import assert_allclose
from scipy import sparse

from margrave import Moments, pca
from margrave.estimators import PCA


def noise(n, p, seed=0):
    return np.random.default_rng(seed).standard_normal((n, p))


def with_singular_values(n, p, values):
    """Centred rows."""
    left = noise(n, len(values))
    u, v = np.linalg.qr(left - left.mean(0))[0], np.linalg.qr(noise(p, len(values), 1))[0]
    return u * values @ v.T


class Fitted(NamedTuple):
    coeff: Any
    variances: Any
    mean: Any
    transform: Callable
    inverse_transform: Callable


def _of_result(r, whiten):
    return Fitted(
        r.coeff,
        r.latent[: r.coeff.shape[1]],
        r.mu,
        lambda X: r.transform(X, whiten),
        lambda score: r.inverse_transform(score, whiten),
    )


def _of_estimator(e):
    return Fitted(e.components_.T, e.explained_variance_, e.mean_, e.transform, e.inverse_transform)


def by_pca(X, k, whiten=False):
    return _of_result(pca(X, num_components=k), whiten)


def by_svd(X, k, whiten=False):
    return _of_result(pca(X, num_components=k, algorithm="svd"), whiten)


def by_eig(X, k, whiten=False):
    return _of_result(pca(X, num_components=k, algorithm="eig"), whiten)


def by_moments(X, k, whiten=False):
    return _of_result(Moments(X).pca(num_components=k), whiten)


def by_blocks(X, k, whiten=False):
    estimator, step = PCA(k, whiten=whiten), len(X) // 3 + 1
    for start in range(0, len(X), step):
        estimator.partial_fit(X[start : start + step])
    return _of_estimator(estimator)


def by_estimator(X, k, whiten=False):
    return _of_estimator(PCA(k, whiten=whiten).fit(X))


def by_sparse(X, k, whiten=False):
    fitted = by_estimator(sparse.csr_array(X), k, whiten)
    return fitted._replace(transform=lambda X: fitted.transform(sparse.csr_array(X)))


WAYS = [by_pca, by_svd, by_eig, by_moments, by_blocks, by_estimator, by_sparse]


def assert_principal(fitted, X, tolerance=1e-12):
    """The components are orthonormal eigenvectors for the largest variances of `X`."""
    V, Z = fitted.coeff, X - X[0] - (X - X[0]).mean(axis=0)
    k, degrees = V.shape[1], max(len(X) - 1, 1)
    products = Z.T @ Z if len(Z) >= Z.shape[1] else Z @ Z.T
    expected = np.linalg.eigvalsh(products)[::-1][:k] / degrees
    margin = tolerance * expected.max(initial=0) + 1e-30
    assert_allclose(V.T @ V, np.eye(k), atol=1e-9)
    assert_allclose(fitted.variances, expected, 0, margin)
    assert_allclose(Z.T @ (Z @ V) / degrees, V * expected, 0, 100 * margin)
    assert_allclose(fitted.transform(X), Z @ V, 0, 1e-12 * np.abs(X).max())
