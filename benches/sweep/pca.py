"""PCA through the function and the estimator. Where scikit-learn lacks an option, NumPy."""

from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import svd
from sklearn import decomposition

from benches.case import Array
from benches.sweep.entry import ROUNDED, Entry, fixture, fixtures
from benches.sweep.inputs import BLOCK, CORPUS, TALL, WIDE, forms
from benches.sweep.svm import repickled
from margrave import Moments, estimators, pca

_KEPT = 10
_BLOCKS = 10


fixtures(
    PCA=lambda is_ours: estimators.PCA if is_ours else decomposition.PCA,
    reducer=lambda PCA, X: PCA(_KEPT, whiten=True, random_state=0).fit(X),
    plain_reducer=lambda PCA, X: PCA(_KEPT).fit(X),
    components=lambda X: pca(X, num_components=_KEPT),
    scores=lambda reducer, X: reducer.transform(X),
    first=lambda X: X[:1],
    blocks=lambda X: np.array_split(X, _BLOCKS),
)


@fixture
def holed(X: Array) -> Array:
    X = X.copy()
    rows = np.arange(0, len(X), 10)
    X[rows, rows // 10 % X.shape[1]] = np.nan
    return X


def _eig(covariance: Array, centred: Array) -> Array:
    """The scores on the leading eigenvectors."""
    return centred @ np.linalg.eigh(covariance)[1][:, : -_KEPT - 1 : -1]


def _weighted(X: Array, weights: Array) -> Array:
    centred = X - np.average(X, 0, weights)
    scaled = centred * np.sqrt(weights)[:, None]
    return _eig(scaled.T @ scaled, centred)


def _standardised(X: Array) -> Array:
    Z = (X - X.mean(0)) / X.std(0, ddof=1)
    return _eig(Z.T @ Z, Z)


def _pairwise(holed: Array) -> Array:
    known = np.isfinite(holed).astype(float)
    centred = holed - np.nanmean(holed, 0)
    filled = np.nan_to_num(centred)
    return _eig(filled.T @ filled / (known.T @ known - 1), centred)


def _complete(holed: Array) -> Array:
    centred = (holed - np.nanmean(holed, 0))[~np.isnan(holed).any(1)]
    return _eig(centred.T @ centred, centred)


def _tsquared(X: Array) -> Array:
    U = svd(X - X.mean(0), full_matrices=False, overwrite_a=True)[0][:, : len(X) - 1]
    return (len(X) - 1) * np.einsum("ij,ij->i", U, U)


def _streamed(reducer: Any, blocks: list[Array]) -> Array:
    for block in blocks:
        reducer.partial_fit(block)
    return reducer.explained_variance_[:_KEPT]


# The sign of a component is a convention.
_entry = partial(Entry, answer=lambda result: np.abs(np.nan_to_num(result)), tolerance=ROUNDED)


def _numpy(name: str, ours: Any, theirs: Any) -> Entry:
    return _entry(f"`pca({name})`", [BLOCK], ours, theirs, peer="NumPy")


def _scores(X: Array, **options: Any) -> Array:
    return pca(X, num_components=_KEPT, **options).score


ENTRIES = [
    _entry(
        "`pca`, ten components",
        [*forms(TALL), *forms(WIDE)],
        lambda X: _scores(X),
        lambda PCA, X: PCA(_KEPT, random_state=0).fit_transform(X),
    ),
    _entry(
        "`pca`, six outputs", [BLOCK, WIDE], lambda X: tuple(pca(X))[3], _tsquared, peer="SciPy"
    ),
    _entry(
        '`pca(algorithm="svd")`',
        [BLOCK, WIDE],
        lambda X: _scores(X, algorithm="svd"),
        lambda PCA, X: PCA(_KEPT, svd_solver="full").fit_transform(X),
    ),
    _numpy("centered=False", lambda X: _scores(X, centered=False), lambda X: _eig(X.T @ X, X)),
    _numpy("weights=...", lambda X, weights: _scores(X, weights=weights), _weighted),
    _numpy(
        'variable_weights="variance"',
        lambda X: _scores(X, variable_weights="variance"),
        _standardised,
    ),
    _numpy('rows="pairwise"', lambda holed: _scores(holed, rows="pairwise"), _pairwise),
    _entry(
        "`pca`, rows with NaN",
        [BLOCK],
        lambda holed: _scores(holed),
        _complete,
        peer="NumPy",
        answer=lambda result: np.abs(result[~np.isnan(result).any(1)]),
    ),
    _entry(
        "`PCAResult.transform`",
        [TALL],
        lambda components, X: components.transform(X, whiten=True),
        lambda reducer, X: reducer.transform(X),
    ),
    _entry(
        "`Moments`, summed over ten blocks",
        [BLOCK],
        lambda blocks: sum(map(Moments, blocks)).pca().latent[:_KEPT],
        lambda blocks: _streamed(decomposition.IncrementalPCA(), blocks),
    ),
    _entry("`PCA.fit`", [*forms(TALL), WIDE], lambda PCA, X: PCA().fit(X).components_[:_KEPT]),
    _entry("`PCA.fit`", [CORPUS], lambda PCA, X: PCA(_KEPT).fit(X).explained_variance_),
    _entry("`PCA(0.9).fit_transform`", [TALL, WIDE], lambda PCA, X: PCA(0.9).fit_transform(X)),
    _entry('`PCA("mle").fit`', [BLOCK], lambda PCA, X: PCA("mle").fit(X).explained_variance_),
    _entry(
        "`PCA.fit`, randomized",
        [WIDE],
        lambda PCA, X: PCA(_KEPT, svd_solver="randomized", random_state=0).fit(X).components_,
    ),
    _entry(
        "`PCA.partial_fit`, ten blocks",
        [BLOCK],
        lambda PCA, blocks: _streamed(PCA(), blocks),
        lambda blocks: _streamed(decomposition.IncrementalPCA(), blocks),
    ),
    _entry(
        "`PCA.transform`", [*forms(TALL), WIDE, CORPUS], lambda reducer, X: reducer.transform(X)
    ),
    _entry(
        "`PCA.transform`, one row", [TALL, WIDE], lambda reducer, first: reducer.transform(first)
    ),
    _entry(
        "`PCA.inverse_transform`",
        [*forms(TALL)[:2], WIDE],
        lambda reducer, scores: reducer.inverse_transform(scores),
    ),
    _entry("`PCA.score_samples`", [TALL], lambda plain_reducer, X: plain_reducer.score_samples(X)),
    _entry("`PCA.get_covariance`", [TALL], lambda plain_reducer: plain_reducer.get_covariance()),
    _entry("`PCA.get_precision`", [TALL], lambda plain_reducer: plain_reducer.get_precision()),
    _entry("Pickling a `PCA`, and back", [WIDE], lambda reducer: repickled(reducer).components_),
]
