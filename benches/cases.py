"""The tasks that are timed, and their data."""

import lzma
import os
import pickle
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benches.timing import CACHE

Array = Any  # A NumPy array or a CSR matrix.


class Split(NamedTuple):
    X: Array
    y: Array
    X_test: Array
    y_test: Array


@dataclass(frozen=True)
class Case:
    name: str
    prepare: Callable[[], Any]
    # Contestants that would take many minutes.
    skip: tuple[str, ...] = field(default=(), kw_only=True)

    def prepared(self) -> Path:
        """A file of the data, from which every contestant's process gets it quickly."""
        path = CACHE / f"{self.name}.pickle"
        if not path.exists():
            CACHE.mkdir(exist_ok=True)
            path.write_bytes(pickle.dumps(self.prepare()))
        return path

    def data(self) -> Any:
        with self.prepared().open("rb") as file:
            return pickle.load(file)


@dataclass(frozen=True)
class SvmCase(Case):
    options: str = ""
    # Whose fit is stopped once it has lost. That leaves no model to predict with, so it names
    # only peers that a full run has found to be the fastest at nothing.
    stoppable: tuple[str, ...] = field(default=("scikit-learn",), kw_only=True)

    def settings(self, features: int) -> dict[str, float]:
        """Every flag's value, by its letter."""
        defaults = {"s": 0, "t": 2, "d": 3, "g": 1 / features, "r": 0, "c": 1, "n": 0.5, "p": 0.1}
        words = self.options.split()
        given = {flag[1]: float(value) for flag, value in zip(words[::2], words[1::2], strict=True)}
        return {**defaults, "b": 0, **given}


@dataclass(frozen=True)
class PcaCase(Case):
    # None asks for all of them.
    components: int | None = None
    # All of MATLAB's outputs, instead of components and scores.
    six_outputs: bool = False


@dataclass(frozen=True)
class GridCase(Case):
    C: tuple[float, ...] = ()
    gamma: tuple[float, ...] = ()
    balanced: bool = False


def _path(name: str) -> Path:
    if "MARGRAVE_DATA" not in os.environ:
        raise SystemExit("Set MARGRAVE_DATA to the folder of data sets; see docs/performance.md.")
    return Path(os.environ["MARGRAVE_DATA"]) / name


def _text(name: str, features: int | None = None, sparse: bool = False) -> tuple[Array, Array]:
    from sklearn.datasets import load_svmlight_file

    with (
        _path(name).open("rb") if name == "heart_scale" else lzma.open(_path(f"{name}.xz")) as file
    ):
        X, y = load_svmlight_file(file, n_features=features, zero_based=False)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return X if sparse else X.toarray(), y


def _arrays(name: str) -> tuple[Array, Array]:
    with np.load(_path(f"{name}.npz")) as file:
        return file["X"].astype(np.float64), file["y"].astype(np.float64)


def _pair(name: str, test: str | None = None, sparse: bool = False) -> Split:
    X, y = _text(name, sparse=sparse)
    return Split(X, y, *_text(test or f"{name}.t", X.shape[1], sparse))


def _split(X: Array, y: Array, train: int, test: int | None = None) -> Split:
    order = np.random.RandomState(0).permutation(len(y))
    first, second = order[:train], order[train:][:test]
    return Split(X[first], y[first], X[second], y[second])


def _reduced(split: Split) -> Split:
    """On the fewest principal components that hold over 90% of the variance."""
    mean = split.X.mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(split.X, rowvar=False))
    count = np.searchsorted(np.cumsum(variances[::-1]), 0.9 * variances.sum(), side="right") + 1
    axes = axes[:, ::-1][:, :count]
    return split._replace(X=(split.X - mean) @ axes, X_test=(split.X_test - mean) @ axes)


def _mnist(rows: int | None = None) -> Split:
    (X, y), (X_test, y_test) = _arrays("mnist_train"), _arrays("mnist_test")
    return Split(X[:rows] / 255, y[:rows], X_test / 255, y_test)


def _digits() -> Split:
    def first(name: str, count: int) -> tuple[Array, Array]:
        X, y = _arrays(name)
        rows = np.concatenate([np.flatnonzero(y == digit)[:count] for digit in range(10)])
        return (X[rows] > 5).astype(np.float64), y[rows]

    return Split(*first("mnist_train", 500), *first("mnist_test", 100))


def _unit_range(X: Array, y: Array) -> tuple[Array, Array]:
    return (X - X.min(axis=0)) / np.maximum(np.ptp(X, axis=0), 1), y


def _standardised(name: str, train: int) -> Split:
    X, y = ((values - values.mean(axis=0)) / values.std(axis=0) for values in _text(name))
    return _split(X, y, train)


def _news() -> Split:
    from sklearn.preprocessing import normalize

    X, y = _text("news20", sparse=True)
    return _split(normalize(X.log1p()), y, 6000, 2000)


def _faces() -> Split:
    from sklearn.decomposition import PCA
    from sklearn.model_selection import train_test_split

    X, X_test, y, y_test = train_test_split(*_arrays("lfw_people"), test_size=0.25, random_state=42)
    eigenfaces = PCA(150, svd_solver="full", whiten=True).fit(X)
    return Split(
        np.ascontiguousarray(eigenfaces.transform(X)),
        y,
        np.ascontiguousarray(eigenfaces.transform(X_test)),
        y_test,
    )


def _powers(first: int, last: int) -> tuple[float, ...]:
    return tuple(2.0**exponent for exponent in range(first, last + 1, 2))


def _adult() -> Split:
    return _pair("a9a")


def _ijcnn1() -> Split:
    return _split(*_text("ijcnn1"), 40_000)


def _covtype(rows: int) -> Split:
    return _split(*_unit_range(*_arrays("covtype_binary")), rows, 20_000)


_SLOW = ("LIBSVM", "scikit-learn")

GROUPS: dict[str, list[Case]] = {
    "svm": [
        SvmCase("heart", lambda: _pair("heart_scale", "heart_scale")),
        SvmCase("digits-linear", lambda: _reduced(_digits()), "-t 0 -c 1.5"),
        SvmCase("mnist-10k", lambda: _mnist(10_000), "-c 10 -g 0.02"),
        SvmCase("mnist-pca-60k", lambda: _reduced(_mnist()), "-c 10 -g 0.03", stoppable=()),
        SvmCase("adult", _adult, "-c 8 -g 0.03125"),
        SvmCase("adult-linear", _adult, "-t 0 -c 1", stoppable=_SLOW),
        SvmCase("adult-nu", _adult, "-s 1 -n 0.4 -g 0.03125"),
        SvmCase("web", lambda: _split(*_text("w8a", sparse=True), 40_000), "-c 10 -g 0.05"),
        SvmCase("ijcnn1", _ijcnn1, "-c 32 -g 2"),
        SvmCase("ijcnn1-one-class", _ijcnn1, "-s 2 -n 0.1 -g 2", stoppable=()),
        SvmCase("covtype-40k", lambda: _covtype(40_000), "-c 32 -g 8", stoppable=_SLOW),
        SvmCase("letter", lambda: _pair("letter.scale"), "-c 16 -g 4"),
        SvmCase(
            "usps-poly", lambda: _pair("usps"), "-t 1 -d 3 -r 1 -c 10 -g 0.00390625", stoppable=()
        ),
        SvmCase("usps-probability", lambda: _pair("usps"), "-b 1 -c 10 -g 0.0078125", stoppable=()),
        SvmCase("news-linear", _news, "-t 0 -c 4"),
        SvmCase("news-rbf", _news, "-c 8 -g 0.5"),
        SvmCase(
            "cadata-svr",
            lambda: _standardised("cadata", 16_000),
            "-s 3 -c 10 -g 0.5 -p 0.1",
            stoppable=_SLOW,
        ),
        SvmCase(
            "cpusmall-nu-svr",
            lambda: _standardised("cpusmall", 6000),
            "-s 4 -c 10 -g 0.1 -n 0.5",
            stoppable=_SLOW,
        ),
    ],
    "pca": [
        PcaCase("pca-digits-all", lambda: _digits().X),
        PcaCase("pca-mnist", lambda: _mnist().X, 87),
        PcaCase("pca-lfw", lambda: _arrays("lfw_people")[0][:966], 150),
        PcaCase("pca-orl", lambda: _arrays("orl_faces")[0], 399, skip=("oneDAL",)),
        PcaCase("pca-covtype", lambda: _arrays("covtype_binary")[0], 10),
    ],
    "six": [
        PcaCase("six-digits", lambda: _digits().X, six_outputs=True),
        PcaCase("six-mnist", lambda: _mnist().X, six_outputs=True),
        PcaCase("six-lfw", lambda: _arrays("lfw_people")[0][:966], six_outputs=True),
        PcaCase("six-orl", lambda: _arrays("orl_faces")[0], six_outputs=True),
        PcaCase("six-covtype", lambda: _arrays("covtype_binary")[0], six_outputs=True),
    ],
    "grid": [
        GridCase(
            "lfw-grid", _faces, (1e3, 5e3, 1e4, 5e4, 1e5), (1e-4, 5e-4, 1e-3, 5e-3, 0.01, 0.1), True
        ),
        GridCase("dna-grid", lambda: _pair("dna.scale"), _powers(-5, 15), _powers(-15, 3)),
    ],
    "large": [
        SvmCase("mnist-60k", _mnist, "-c 10 -g 0.02", skip=(*_SLOW, "oneDAL")),
        SvmCase(
            "covtype-400k",
            lambda: _covtype(400_000),
            "-c 1 -g 1",
            skip=(*_SLOW, "oneDAL", "AOCL-DA"),
        ),
    ],
    # These had little or no part in tuning.
    "unseen": [
        SvmCase(
            "sector",
            lambda: _pair("sector.scale", "sector.t.scale", True),
            "-t 0 -c 10",
            skip=_SLOW,
        ),
        SvmCase(
            "covtype-7",
            lambda: _split(*_unit_range(*_text("covtype_50k")), 20_000, 10_000),
            "-c 10 -g 4",
        ),
        SvmCase("satimage", lambda: _split(*_text("satimage.scale"), 3500), "-c 8 -g 1"),
        SvmCase("splice", lambda: _pair("splice"), "-c 4 -g 0.01"),
        SvmCase(
            "abalone-svr", lambda: _split(*_text("abalone_scale"), 3500), "-s 3 -c 32 -g 0.5 -p 0.5"
        ),
        SvmCase("mushrooms", lambda: _split(*_text("mushrooms"), 6000), "-c 4 -g 0.05"),
    ],
}
CASES = {case.name: case for cases in GROUPS.values() for case in cases}
