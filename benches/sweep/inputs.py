"""Seeded synthetic data, none of which had a part in tuning."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.preprocessing import normalize

from benches.sweep.entry import Input

Parts = dict[str, Any]


def _halves(X: Any, y: Any) -> Parts:
    half = len(y) // 2
    return {"X": X[:half], "y": y[:half], "X_test": X[half:], "y_test": y[half:]}


def clouds(rows: int, features: int, classes: int) -> Parts:
    random = np.random.default_rng(1)
    y = np.arange(2 * rows) % classes
    centres = random.normal(0, 2 / features**0.5, (classes, features))
    parts = _halves(centres[y] + random.standard_normal((2 * rows, features)), y.astype(float))
    return parts | {"weights": random.uniform(0.5, 2, rows)}


def words(rows: int, vocabulary: int, classes: int) -> Parts:
    """Zipf's law from rank 10, with a tenth of each document's words shifted by its class."""
    random, length = np.random.default_rng(2), 80
    y = np.arange(2 * rows) % classes
    ranks = (10 * (vocabulary / 10) ** random.random((2 * rows, length))).astype(int)
    ranks[:, : length // 10] += 50 * y[:, None]
    places = np.repeat(np.arange(2 * rows), length), ranks.ravel() % vocabulary
    counts = csr_matrix((np.ones(ranks.size), places), (2 * rows, vocabulary))
    return _halves(normalize(counts.log1p()), y.astype(float))


def _waves(rows: int, features: int) -> Parts:
    random = np.random.default_rng(3)
    X = random.standard_normal((2 * rows, features))
    return _halves(X, np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 2 + random.normal(0, 0.3, 2 * rows))


def _gram(rows: int, features: int, classes: int) -> Parts:
    parts = clouds(rows, features, classes)
    points = parts["X"] / features
    return parts | {name: parts[name] @ points.T for name in ("X", "X_test")}


def factors(rows: int, features: int) -> Parts:
    random, count = np.random.default_rng(4), min(30, features)
    strengths = 0.9 ** np.arange(count)[:, None] * random.standard_normal((count, features))
    X = random.standard_normal((rows, count)) @ strengths
    X += random.random(X.shape, np.float32)
    return {"X": X, "weights": random.uniform(0.5, 2, rows)}


def sized(
    name: str, make: Callable[..., Parts], small: tuple[int, ...], large: tuple[int, ...], what: str
) -> Input:
    return Input(name, make, {"small": small, "large": large}, what)


@cache
def forms(dense: Input) -> list[Input]:
    return [
        dense,
        dense.converted("float32", lambda X: X.astype(np.float32)),
        dense.converted("Fortran", np.asfortranarray),
    ]


_CLOUDS = "rows x features x overlapping Gaussian classes"
CLOUDS = sized("clouds", clouds, (120, 8, 3), (3500, 40, 5), _CLOUDS)
FEW = sized("few", clouds, (60, 4, 2), (700, 20, 3), f"{_CLOUDS}, for searches")
MANY = sized("many", clouds, (120, 8, 12), (1500, 20, 50), _CLOUDS)
LONG = sized("long", clouds, (120, 8, 3), (12_000, 60, 3), f"{_CLOUDS}, for files")
GRAM = sized("Gram", _gram, (120, 8, 3), (4000, 40, 5), f"the linear kernel matrix of {_CLOUDS}")
WORDS = sized("words", words, (120, 500, 3), (800, 30_000, 4), "CSR: documents x words x classes")
CORPUS = sized("corpus", words, (120, 500, 3), (15_000, 30_000, 4), "CSR, likewise")
WAVES = sized("waves", _waves, (120, 4), (3500, 12), "rows x features, with a noisy smooth target")
_FACTORS = "rows x features: 30 factors and noise"
TALL = sized("tall", factors, (200, 12), (40_000, 400), _FACTORS)
BLOCK = sized("block", factors, (200, 12), (12_000, 250), _FACTORS)
WIDE = sized("wide", factors, (30, 200), (500, 6000), _FACTORS)
NOTHING = Input("", dict, {"small": ()})
