"""The public data sets, read and prepared without margrave."""

import lzma
import os
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from benches.case import CACHE, OURS, Array, Case

Rows = tuple[Array, Array]  # X and y.
Split = tuple[Array, Array, Array, Array]  # X and y for training, then for testing.


@dataclass(frozen=True)
class DataCase(Case):
    """A case whose data is made once, and kept in a file that each contestant can load quickly."""

    # How each contestant does the job. A library is imported only in its own process.
    libraries: ClassVar[dict[str, Any]]
    make_data: Callable[[], Any]

    def peers(self) -> list[str]:
        return [who for who in self.libraries if who not in (OURS, *self.skip)]

    def contents(self) -> Any:
        return self.make_data()

    @property
    def _file(self) -> Path:
        return CACHE / "data" / f"{self.name}.pickle"

    def prepare(self) -> None:
        if not self._file.exists():
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._file.write_bytes(pickle.dumps(self.contents()))

    def data(self) -> Any:
        with self._file.open("rb") as file:
            return pickle.load(file)


def _path(name: str) -> Path:
    if "MARGRAVE_DATA" not in os.environ:
        raise SystemExit("Set MARGRAVE_DATA to the folder of data sets; see docs/performance.md.")
    return Path(os.environ["MARGRAVE_DATA"]) / name


def text(name: str, features: int | None = None, sparse: bool = False) -> Rows:
    from sklearn.datasets import load_svmlight_file

    plain = _path(name)
    with plain.open("rb") if plain.exists() else lzma.open(f"{plain}.xz") as file:
        X, y = load_svmlight_file(file, n_features=features, zero_based=False)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return X if sparse else X.toarray(), y


def arrays(name: str) -> Rows:
    with np.load(_path(f"{name}.npz")) as file:
        return file["X"].astype(np.float64), file["y"].astype(np.float64)


def with_test_file(name: str, test: str | None = None, sparse: bool = False) -> Split:
    X, y = text(name, sparse=sparse)
    return X, y, *text(test or f"{name}.t", X.shape[1], sparse)


def split(rows: Rows, train: int, test: int | None = None) -> Split:
    X, y = rows
    order = np.random.RandomState(0).permutation(len(y))
    first, second = order[:train], order[train:][:test]
    return X[first], y[first], X[second], y[second]


def in_unit_range(rows: Rows) -> Rows:
    X, y = rows
    return (X - X.min(axis=0)) / np.maximum(np.ptp(X, axis=0), 1), y


def standardised(*parts: Array) -> tuple[Array, ...]:
    return tuple((values - values.mean(axis=0)) / values.std(axis=0) for values in parts)


def reduced(data: Split) -> Split:
    """The scores on the fewest principal components that hold over 90% of the variance."""
    X, y, X_test, y_test = data
    variances, axes = np.linalg.eigh(np.cov(X, rowvar=False))
    count = np.searchsorted(np.cumsum(variances[::-1]), 0.9 * variances.sum(), side="right") + 1
    mean, axes = X.mean(axis=0), axes[:, ::-1][:, :count]
    return (X - mean) @ axes, y, (X_test - mean) @ axes, y_test


def adult() -> Split:
    return with_test_file("a9a")


def web() -> Split:
    return split(text("w8a", sparse=True), 40_000)


def ijcnn1() -> Split:
    return split(text("ijcnn1"), 40_000)


def usps() -> Split:
    return with_test_file("usps")


def cadata() -> Split:
    return split(standardised(*text("cadata")), 16_000)


def cpusmall() -> Split:
    return split(standardised(*text("cpusmall")), 6000)


def covtype(rows: int) -> Split:
    return split(in_unit_range(arrays("covtype_binary")), rows, 20_000)


def late_flights() -> Split:
    """Whether a flight arrives over 15 minutes late, from what is known before it departs."""
    X, delay = arrays("flights")
    return split((*standardised(X[:, :7]), np.where(delay > 15, 1.0, -1.0)), 200_000, 20_000)


def flight_delays() -> Split:
    return split(standardised(*arrays("flights")), 200_000, 20_000)


def news(rows: int = 6000, test: int | None = 2000) -> Split:
    from sklearn.preprocessing import normalize

    X, y = text("news20", sparse=True)
    return split((normalize(X.log1p()), y), rows, test)


def mnist(rows: int | None = None) -> Split:
    (X, y), (X_test, y_test) = arrays("mnist_train"), arrays("mnist_test")
    return X[:rows] / 255, y[:rows], X_test / 255, y_test


def parity() -> Split:
    X, y, X_test, y_test = mnist()
    return X, y % 2, X_test, y_test % 2


def digits() -> Split:
    """The first 500 training and 100 test images of each MNIST digit, in black and white."""

    def first(name: str, count: int) -> Rows:
        X, y = arrays(name)
        rows = np.concatenate([np.flatnonzero(y == digit)[:count] for digit in range(10)])
        return (X[rows] > 5).astype(np.float64), y[rows]

    return *first("mnist_train", 500), *first("mnist_test", 100)


def eigenfaces() -> Split:
    from sklearn.decomposition import PCA
    from sklearn.model_selection import train_test_split

    X, X_test, y, y_test = train_test_split(*arrays("lfw_people"), test_size=0.25, random_state=42)
    pca = PCA(150, svd_solver="full", whiten=True).fit(X)
    X, X_test = (np.ascontiguousarray(pca.transform(rows)) for rows in (X, X_test))
    return X, y, X_test, y_test
