"""PCA of columns that differ greatly in scale, of data with NaN, and of data frames."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

from components import WAYS, by_blocks, by_eig, by_estimator, by_moments, by_pca, by_sparse, noise
from margrave import Moments, pca
from margrave.estimators import PCA


def with_timestamps(X, spans):
    """`X` with a column of times for each item of `spans`: its position, and its range."""
    X, rng = X.copy(), np.random.default_rng(1)
    for j, span in spans.items():
        X[:, j] = span * (1700 + rng.random(len(X)))
    return X


def exact_variances(X, large):
    """The `large` columns, largest first, are regressed out one at a time.

    Each dwarfs all that is left, so it is a component to within the ratio of their variances.
    """
    Z, variances = X - X[0], []
    Z -= Z.mean(axis=0)
    for j in large:
        column, Z[:, j] = Z[:, j].copy(), 0
        variances.append(column @ column)
        Z -= np.outer(column, column @ Z) / variances[-1]
    rest = np.linalg.svd(np.delete(Z, list(large), axis=1), compute_uv=False) ** 2
    return np.r_[variances, rest][: len(X) - 1] / (len(X) - 1)


SPANS = [{0: 1e9}, {29: 1e6}, {7: 3e16}, {20: 1e18, 3: 1e9}, {4: 1e60, 11: 1e25}]


@pytest.mark.parametrize("fit", WAYS)
@pytest.mark.parametrize("spans", SPANS, ids=str)
@pytest.mark.parametrize("n", [200, 6000])
def test_huge_columns_leave_the_other_components_alone(fit, spans, n):
    X = with_timestamps(noise(n, 30), spans)
    fitted = fit(X, 4, whiten=True)
    assert_allclose(fitted.variances, exact_variances(X, spans)[:4], 1e-8)
    assert_allclose(np.cov(fitted.transform(X).T), np.eye(4), atol=1e-6)


@pytest.mark.parametrize("algorithm", ["auto", "svd", "eig"])
@pytest.mark.parametrize("shape", [(900, 30), (20, 300)])
def test_variances_beyond_the_components(algorithm, shape):
    X = with_timestamps(noise(*shape), {5: 1e9})
    result, expected = pca(X, num_components=1, algorithm=algorithm), exact_variances(X, [5])
    assert_allclose(result.latent, expected, 1e-6)
    assert_allclose(result.explained, 100 * expected / expected.sum(), 1e-6)
    assert_allclose(Moments(X).pca(num_components=1).latent, expected, 1e-6)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("solver", ["auto", "randomized"])
@pytest.mark.parametrize("k", [1, 3])
@pytest.mark.parametrize(
    ("shape", "span"),
    [((300, 30), 1e9), ((30, 300), 1e9), ((1500, 1400), 3e16), ((1400, 1500), 1e9)],
)
def test_the_estimator_with_a_huge_column(form, solver, k, shape, span):
    X = noise(*shape) * (noise(*shape, 1) > (2.3 if shape[0] > 1000 else 0))
    X[:, :2] *= [30, 20]
    X = with_timestamps(X, {5: span})
    fitted, expected = (
        PCA(k, svd_solver=solver, random_state=0).fit(form(X)),
        exact_variances(X, [5]),
    )
    assert_allclose(fitted.explained_variance_, expected[:k], 1e-6)
    assert_allclose(fitted.noise_variance_, expected[k:].sum() / (min(shape) - k), 1e-6)


@pytest.mark.parametrize("method", [PCA.fit, PCA.partial_fit])
def test_the_likelihood_with_a_huge_column(method):
    X = with_timestamps(noise(900, 3) @ noise(3, 8, 1) + 0.1 * noise(900, 8, 2), {5: 1e9})
    scale = X.std(axis=0)
    model = stats.multivariate_normal((X / scale).mean(axis=0), np.cov((X / scale).T))
    expected = model.logpdf(X / scale) - np.log(scale).sum()
    assert_allclose(method(PCA(), X).score_samples(X), expected, 1e-6)
    assert method(PCA("mle"), X).n_components_ == 4


@pytest.mark.parametrize("fit", WAYS)
def test_dependent_small_columns_still_whiten_to_zero(fit):
    X = with_timestamps(noise(700, 6), {0: 1e9})
    X[:, 4], X[:, 5] = X[:, 1] - X[:, 2], 3
    scores = fit(X, 6, whiten=True).transform(X + noise(700, 6, 1))
    assert_array_equal(scores.any(axis=0), [True] * 4 + [False] * 2)


def test_two_huge_columns_that_nearly_agree():
    """Their difference is below the rounding error of the covariance."""
    X = with_timestamps(noise(900, 6), {0: 1e9})
    X[:, 1] = X[:, 0] + 5 * X[:, 1]
    rotated = np.c_[X[:, 0] + X[:, 1], X[:, 0] - X[:, 1]] / np.sqrt(2)
    expected = exact_variances(np.c_[rotated, X[:, 2:]], [0])
    for fit in (by_pca, by_eig, by_estimator, by_sparse):
        assert_allclose(fit(X, 3).variances, expected[:3], 1e-6)
    assert_allclose(pca(X, num_components=1).latent, expected, 1e-6)
    for fit in (by_moments, by_blocks):
        with pytest.raises(ValueError, match=r"column [01] of X .* nearly a combination"):
            fit(X, 3)


def with_nan(X, fraction):
    return np.where(np.random.default_rng(2).random(X.shape) < fraction, np.nan, X)


def pairwise_covariance(X, centered=True):
    Z, valid = np.nan_to_num(X - centered * np.nanmean(X, axis=0)), 1.0 * ~np.isnan(X)
    return Z.T @ Z / (valid.T @ valid - centered)


@pytest.mark.parametrize("centered", [True, False])
@pytest.mark.parametrize("k", [2, None])
@pytest.mark.parametrize("p", [1, 30, 90])
def test_pairwise_has_every_component_with_few_or_no_complete_rows(centered, k, p):
    X = with_nan(noise(1000, p), 0.15)
    result = pca(X, rows="pairwise", centered=centered, num_components=k and min(k, p))
    values, vectors = np.linalg.eigh(pairwise_covariance(X, centered))
    assert_allclose(result.latent, values[::-1])
    assert_allclose(result.explained, 100 * values[::-1] / values.sum())
    assert_allclose(abs(result.coeff), abs(vectors[:, ::-1][:, :k]), atol=1e-9)
    Z = X - result.mu
    assert_allclose(result.tsquared, ((Z @ vectors) ** 2 / values).sum(axis=1))


def test_pairwise_with_a_huge_column():
    X = with_nan(with_timestamps(noise(1000, 8), {0: 1e9}), 0.15)
    C = pairwise_covariance(X)
    rest = np.linalg.eigvalsh(C[1:, 1:] - np.outer(C[0, 1:], C[0, 1:]) / C[0, 0])
    assert_allclose(pca(X, rows="pairwise").latent, np.r_[C[0, 0], rest[::-1]])


def test_pairwise_names_columns_without_a_covariance():
    X = noise(40, 3)
    X[:20, 0] = X[20:, 2] = np.nan
    with pytest.raises(ValueError, match="both column 0 and column 2"):
        pca(X, rows="pairwise")
    X[:, 2] = np.nan
    with pytest.raises(ValueError, match=r"column 2 .* only NaN"):
        pca(X, rows="pairwise")


@pytest.mark.parametrize("fit", [pca, lambda X: (Moments(X[:9]) + Moments(X[9:])).pca()])
def test_the_columns_of_a_frame_go_by_name(fit):
    frame = pd.DataFrame(noise(40, 3) * [3, 2, 1], columns=list("abc"))
    result = pickle.loads(pickle.dumps(fit(frame)))
    assert_array_equal(result.transform(frame[list("cab")]), result.transform(frame.to_numpy()))
    with pytest.raises(ValueError, match="lacks 'b'"):
        result.transform(frame.rename(columns={"b": "d"}))


def test_blocks_with_their_columns_in_another_order_are_refused():
    frame = pd.DataFrame(noise(40, 3), columns=list("abc"))
    with pytest.raises(ValueError, match="column 1 is 'b' in one and 'c' in the other"):
        pickle.loads(pickle.dumps(Moments(frame))) + Moments(frame[list("acb")])
    with pytest.raises(ValueError, match="same order"):
        PCA().partial_fit(frame).partial_fit(frame[list("acb")])


@pytest.mark.parametrize("k", [2, None])
@pytest.mark.parametrize("spans", SPANS, ids=str)
def test_tsquared_does_not_depend_on_the_columns_units(spans, k):
    X = with_timestamps(noise(200, 30), spans)
    orthonormal = np.linalg.qr(stats.zscore(X))[0]
    assert_allclose(pca(X, num_components=k).tsquared, 199 * (orthonormal**2).sum(axis=1), 1e-6)


@pytest.mark.parametrize("span", 10.0 ** np.arange(10, 18))
@pytest.mark.parametrize("fit", [by_pca, by_estimator, by_sparse])
def test_wide_data_with_a_huge_column_is_right_or_refused(fit, span):
    X = with_timestamps(noise(30, 300), {7: span})
    if span < 1e13:
        assert_allclose(fit(X, 4).variances, exact_variances(X, [7])[:4], 1e-5)
    else:
        with pytest.raises(ValueError, match=r"column 7 .* drop or rescale it"):
            fit(X, 4)
