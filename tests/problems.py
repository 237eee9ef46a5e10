"""Seeded data sets."""

import numpy as np
from scipy import sparse

from reference import NU_SVC, dense


def toy(rows=200, seed=0):
    """Standard-normal rows of four features, with a non-linear label of +1 or -1."""
    X = np.random.default_rng(seed).standard_normal((rows, 4))
    return np.where(X[:, 0] * X[:, 1] + X[:, 2] > 0, 1.0, -1.0), X


def targets(X, svm_type, classes=2, seed=0):
    """A noisy function of the rows; for a classifier, cut into classes of nearly equal size."""
    rng = np.random.default_rng(seed)
    signal = X @ rng.standard_normal(X.shape[1])
    signal = (signal - signal.mean()) / signal.std()
    signal += 0.5 * np.sin(3 * signal) + 0.3 * rng.standard_normal(len(signal))
    if svm_type > NU_SVC:
        return signal
    return np.array([7.0, -1, 1, 0, 3])[signal.argsort().argsort() * classes // len(signal)]


ENCODINGS = (
    *("real", "real-many-columns", "real-sparse", "real-wide", "float32"),
    *("flags-sparse", "counts-wide", "integers", "large-integers", "pixels", "nearly-pixels"),
)


def encoded(name, rows, seed=0):
    """A matrix that the core stores in its own way for each name in ENCODINGS."""
    rng = np.random.default_rng(seed)

    def scattered(columns, density, draw):
        return sparse.csr_array(draw((rows, columns)) * (rng.random((rows, columns)) < density))

    def nearly_pixels():
        X = rng.integers(0, 256, (rows, 21)) / 255
        X[[1, rows - 2], 3] += 1e-3
        return X

    return {
        "real": lambda: rng.standard_normal((rows, 7)),
        # Dear kernel values are all cached, where cheap ones are computed again.
        "real-many-columns": lambda: rng.standard_normal((rows, 131)),
        "real-sparse": lambda: scattered(61, 0.12, rng.standard_normal),
        "real-wide": lambda: scattered(701, 0.01, rng.standard_normal),
        "float32": lambda: rng.standard_normal((rows, 9), np.float32),
        "flags-sparse": lambda: scattered(91, 0.1, np.ones),
        "counts-wide": lambda: scattered(901, 0.008, lambda shape: rng.integers(1, 4, shape)),
        "integers": lambda: rng.integers(-9, 10, (rows, 11)),
        # Squared lengths lie on both sides of what 32-bit sums can hold.
        "large-integers": lambda: rng.integers(-30_000, 30_000, (rows, 5)),
        "pixels": lambda: rng.integers(0, 256, (rows, 21)) / 255,
        "nearly-pixels": nearly_pixels,
    }[name]()


def unit_gamma(X):
    """The gamma that brings a typical squared length to 1."""
    return float(1 / (dense(X).astype(float) ** 2).sum(1).mean())


def spread_out(X, factor=2_000_000):
    """The same rows with their columns far apart."""
    X = sparse.csr_array(X)
    parts = X.data, X.indices.astype(np.int64) * factor, X.indptr
    return sparse.csr_array(parts, shape=(X.shape[0], X.shape[1] * factor))
