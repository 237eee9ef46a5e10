"""PCA of awkward numbers, by every way to it and on both sides of each switch of method."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from components import (
    WAYS,
    assert_principal,
    by_blocks,
    by_estimator,
    by_moments,
    by_pca,
    by_sparse,
    by_svd,
    noise,
    with_singular_values,
)
from margrave import pca
from margrave.estimators import PCA

every_way = pytest.mark.parametrize("fit", WAYS)


def scattered(n, p):
    """Large and sparse enough for Lanczos."""
    return sparse.random_array(
        (n, p), density=0.01, random_state=np.random.default_rng(0)
    ).toarray()


@every_way
@pytest.mark.parametrize("shape", [(60, 3), (600, 3), (20, 50)])
@pytest.mark.parametrize(("offset", "dtype"), [(1e8, "f8"), (-1.7e9, "f8"), (1e4, "f4")])
def test_an_offset_changes_nothing(fit, shape, offset, dtype):
    shifted = (with_singular_values(*shape, [30, 20, 10]) + offset).astype(dtype)
    X = shifted.astype(float) - offset
    ours, plain = fit(shifted, 3), by_pca(X, 3)
    assert_allclose(ours.variances, plain.variances, 1e-6)
    assert_allclose(ours.transform(shifted), plain.transform(X), atol=1e-5)


@every_way
def test_sorted_rows_with_outliers_where_the_mean_is_guessed(fit):
    X = np.sort(noise(3100, 4), axis=0) + 1e6
    X[::100] = 0
    assert_principal(fit(X, 4), X)


@every_way
@pytest.mark.parametrize("shape", [(40, 6), (600, 6), (6, 40)])
@pytest.mark.parametrize("scale", [1e-250, 1e-160, 1e-120, 1e-39, 1e39, 1e140])
def test_a_scale_changes_nothing(fit, shape, scale):
    X = noise(*shape) * (noise(*shape, 1) > -0.5)
    if fit in (by_moments, by_blocks) and scale < 1e-150:
        with pytest.raises(ValueError, match="beyond the range"):
            fit(X * scale, 3)
        return
    ours, plain = fit(X * scale, 3, whiten=True), by_pca(X, 3, whiten=True)
    assert_allclose(ours.coeff, plain.coeff, atol=1e-11)
    assert_allclose(ours.transform(X * scale), plain.transform(X), atol=1e-10)


@every_way
@pytest.mark.parametrize("shape", [(30, 5), (600, 5), (5, 30)])
@pytest.mark.parametrize("level", [0, 0.1, 1e8 + 0.1])
def test_null_directions_whiten_to_zero(fit, shape, level):
    X = noise(shape[0], 2) @ noise(2, shape[1], 1)
    X[:, 1] = level
    fitted, new = fit(X, 4, whiten=True), noise(9, shape[1], 2) + 255
    for rows in (new, new[:1]):
        assert fitted.transform(rows)[:, :2].all()
        assert not fitted.transform(rows)[:, 2:].any()
    assert_allclose(fitted.transform(X)[:, :2].std(axis=0, ddof=1), 1)


DEGENERATE = {
    **{f"{n} x 24": noise(n, 24) for n in (1, 2, 23, 24, 25, 495, 496)},
    **{f"30 x {p}": noise(30, p) for p in (1, 7, 8, 9, 256, 257, 600)},
    "repeated, tall": np.tile(noise(4, 30), (150, 1)),
    "repeated, wide": np.tile(noise(4, 30), (3, 1)),
    "repeated columns": np.tile(noise(40, 3), 5),
    "constant, tall": np.full((600, 9), 0.1),
    "constant, wide": np.full((5, 9), 0.1),
    "identity": np.eye(40),
    "one entry": np.pad([[1.0]], (4, 9)),
}


@every_way
@pytest.mark.parametrize("name", DEGENERATE)
def test_components_are_orthonormal_whatever_the_shape_and_rank(fit, name):
    X = DEGENERATE[name]
    assert_principal(fit(X, min(X.shape)), X)


@pytest.mark.parametrize("fit", [by_pca, by_svd, by_moments, by_sparse])
@pytest.mark.parametrize("shape", [(200, 90), (91, 200)])
@pytest.mark.parametrize("gap", [0, 1e-15, 1e-13, 1e-11])
def test_clusters_of_variances(fit, shape, gap):
    values = np.repeat([1, 0.5, 1e-3], 30) * (1 - gap * np.arange(90))
    X = with_singular_values(*shape, values)
    for k in (40, 90):
        assert_principal(fit(X, k), X)


@pytest.mark.parametrize("shape", [(600, 60), (61, 300)])
@pytest.mark.parametrize("last", [0.04, 0.02, 1e-4, 1e-7, 1e-15])
@pytest.mark.parametrize("k", [1, None])
def test_svd_is_as_accurate_as_lapack(shape, last, k):
    X = with_singular_values(*shape, np.geomspace(1, last, 60))
    r = pca(X, algorithm="svd", num_components=k)
    singular = np.linalg.svd(X - X.mean(axis=0), compute_uv=False)[:60]
    assert_allclose(np.sqrt(r.latent * (len(X) - 1)), singular, 0, 1e-14)
    assert_allclose(np.linalg.norm(r.score, axis=0), singular[:k], 0, 1e-14)
    assert_allclose(r.coeff.T @ r.coeff, np.eye(k or 60), atol=1e-12)


@pytest.mark.parametrize("fit", [by_estimator, by_sparse])
@pytest.mark.parametrize("shape", [(300, 40), (40, 300)])
def test_the_estimator_keeps_the_digits_of_small_components(fit, shape):
    values = np.geomspace(1, 1e-9, 30)
    fitted = fit(with_singular_values(*shape, values), 30)
    assert_allclose(fitted.variances * (shape[0] - 1), values**2, 1e-6)


@every_way
def test_noise_is_solved_exactly_and_repeatably(fit):
    X = noise(510, 510)
    first, second = fit(X, 5), fit(X, 5)
    assert_array_equal(first.coeff, second.coeff)
    assert_principal(first, X)


LEADING = {
    "flat": lambda: np.linspace(1, 0.5, 200),
    "low rank": lambda: np.array([3.0, 2, 1]),
    "twelve copies": lambda: np.r_[np.ones(12), np.linspace(0.9, 0.1, 100)],
    "graded": lambda: np.geomspace(1, 1e-12, 24),
}


@pytest.mark.parametrize("shape", [(1500, 1400), (1400, 1500)])
@pytest.mark.parametrize("name", LEADING)
def test_few_components_of_a_large_matrix(shape, name):
    values = LEADING[name]()
    X = with_singular_values(*shape, values)
    fitted = PCA(14)
    scores = fitted.fit_transform(X)
    V, expected = fitted.components_.T, np.r_[values, np.zeros(14)][:14]
    assert_allclose(fitted.singular_values_, expected, 1e-8, 1e-13)
    assert_allclose(V.T @ V, np.eye(14), atol=1e-9)
    assert_allclose(X.T @ (X @ V), V * expected**2, 0, 1e-12)
    assert_allclose(scores, X @ V, 0, 1e-12)
    assert_allclose(fitted.explained_variance_ratio_, expected**2 / (values**2).sum(), 0, 1e-13)


@pytest.mark.parametrize("shape", [(1100, 800), (800, 1100)])
@pytest.mark.parametrize("k", [1, 8, 30])
def test_lanczos_on_a_flat_spectrum(shape, k):
    X = scattered(*shape)
    assert_principal(by_sparse(X, k), X)


def test_lanczos_finds_more_copies_of_a_variance_than_a_block_has_vectors():
    counts = np.r_[np.full(21, 9), np.arange(1500) % 3 + 1]
    one_hot = sparse.eye_array(len(counts), format="csr")[np.repeat(np.arange(len(counts)), counts)]
    squares = PCA(25).fit(one_hot).singular_values_ ** 2
    assert_allclose(squares[:20], 9)
    assert 3 < squares[20] < 9
    assert_allclose(squares[21:], 3)


@pytest.mark.parametrize("seed", range(4))
def test_lanczos_stays_orthogonal_when_few_variances_are_distinct(seed):
    X = np.eye(1109, 1441) * np.random.default_rng(seed).integers(1, 3, 1441)
    for form in (np.array, sparse.csr_array):
        assert_allclose(PCA(7).fit(form(X)).singular_values_, 2, 1e-13)


@pytest.mark.parametrize("shape", [(1, 9), (20, 37), (20, 39), (70, 300)])
def test_a_full_basis_for_wide_data(shape):
    X = noise(*shape)
    for rows in (X, X * (np.arange(shape[1]) < 5)):
        r = pca(rows, economy=False)
        assert_allclose(r.coeff.T @ r.coeff, np.eye(shape[1]), atol=1e-12)
        assert_allclose(r.transform(rows), r.score, atol=1e-12)


@pytest.mark.parametrize("shape", [(700, 12), (12, 700), (220, 300)])
def test_one_row_maps_as_it_does_among_many(shape):
    X, roots = noise(*shape), np.linspace(1, 9, shape[1])
    for r in (pca(X, num_components=9), pca(X, variable_weights=roots**2)):
        for whiten in (False, True):
            scores = r.transform(X, whiten)
            assert_allclose(r.transform(sparse.csr_array(X), whiten), scores, atol=1e-11)
            rows = r.inverse_transform(scores[:, :5], whiten)
            for n in (0, 1, 8, 9):
                assert_array_equal(r.transform(X[:n], whiten), scores[:n])
                assert_array_equal(r.inverse_transform(scores[:n, :5], whiten), rows[:n])
