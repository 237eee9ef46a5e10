"""`pca` against NumPy's SVD and MATLAB's published outputs."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from components import noise, with_singular_values
from margrave import pca

HALD = np.array(
    [
        [7, 1, 11, 11, 7, 11, 3, 1, 2, 21, 1, 11, 10],
        [26, 29, 56, 31, 52, 55, 71, 31, 54, 47, 40, 66, 68],
        [6, 15, 8, 8, 6, 9, 17, 22, 18, 4, 23, 9, 8],
        [60, 52, 20, 47, 33, 22, 6, 44, 22, 26, 34, 12, 12],
    ],
    float,
).T
ALGORITHMS = ["auto", "svd", "eig"]


def check(X, centered=True, weights=None, variable_weights=None, **options):
    r = pca(X, centered=centered, weights=weights, variable_weights=variable_weights, **options)
    (n, p), k = X.shape, r.coeff.shape[1]
    w = np.ones(n) if weights is None else weights
    v = np.ones(p) if variable_weights is None else variable_weights
    Z = X - centered * np.average(X, axis=0, weights=w)
    A, d = np.sqrt(w)[:, None] * Z * np.sqrt(v), n - centered
    squares = np.linalg.svd(A, compute_uv=False) ** 2
    top, q, V = squares[0] + 1e-12, min(d, p), np.sqrt(v)[:, None] * r.coeff
    length = q if options.get("economy", True) else p
    assert (len(r.latent), k) == (length, min(length, options.get("num_components") or p))
    assert_allclose(r.latent[:q] * d, squares[:q], atol=1e-13 * top)
    assert_allclose(V.T @ V, np.eye(k), atol=1e-9)
    assert_allclose(A.T @ (A @ V), V * r.latent[:k] * d, atol=1e-7 * top)
    assert_allclose(r.score, Z * v @ r.coeff, atol=1e-7 * top**0.5)
    assert_allclose(r.score, r.transform(X), atol=1e-7 * top**0.5)
    assert (r.coeff.max(0) >= -r.coeff.min(0) * (1 - 1e-9)).all()
    return r


@settings(max_examples=300, deadline=None, derandomize=True)
@given(
    shape=st.tuples(st.integers(1, 70), st.integers(1, 70)),
    seed=st.integers(0, 1000),
    kind=st.sampled_from(["noise", "binary", "graded", "low rank"]),
    algorithm=st.sampled_from(ALGORITHMS),
    flags=st.tuples(*[st.booleans()] * 5),
)
def test_agrees_with_numpy(shape, seed, kind, algorithm, flags):
    (n, p), rng = shape, np.random.default_rng(seed)
    X = noise(n, p, seed)
    X = {
        "noise": X,
        "binary": 1.0 * (X > 1.5),
        "graded": X * np.logspace(0, -10, p),
        "low rank": noise(n, 3, seed) @ noise(3, p),
    }[kind]
    check(
        X,
        algorithm=algorithm,
        centered=flags[0],
        economy=flags[1],
        weights=rng.uniform(0.1, 5, n) if flags[2] else None,
        variable_weights=rng.uniform(0.1, 5, p) if flags[3] else None,
        num_components=rng.integers(1, p + 1) if flags[4] else None,
    )


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("k", [2, None])
def test_hald(algorithm, k):
    coeff, score, latent, tsquared, explained, mu = pca(HALD, algorithm=algorithm, num_components=k)
    first = [-0.067799985695474, -0.646018286568728, 0.567314540990512, 0.506179559977706]
    assert_allclose(coeff[0], first[:k], atol=1e-12)
    assert_allclose(score[0], [36.8218, -6.8709, -4.5909, 0.3967][:k], atol=1e-4)
    assert_allclose(latent, [517.7969, 67.4964, 12.4054, 0.2372], atol=1e-4)
    assert_allclose(tsquared[:5], [5.6803, 3.0758, 6.0002, 2.6198, 3.3681], atol=1e-4)
    assert_allclose(explained, [86.5974, 11.2882, 2.0747, 0.0397], atol=1e-4)
    assert_allclose(mu, [7.4615, 48.1538, 11.7692, 30], atol=1e-4)


def test_published_weights():
    r = pca(HALD, variable_weights="variance")
    assert_allclose(r.coeff[0], [-2.7998, 2.9940, -3.9736, 1.4180], atol=1e-4)
    assert_allclose(r.inverse_transform(r.transform(HALD, True), True), HALD)
    r = pca([[1, 2], [2, 1], [3, 3]], weights=[1, 2, 1], variable_weights="variance")
    assert_allclose(r.coeff, [[0.6325, -0.6325], [0.7416, 0.7416]], atol=1e-4)
    assert_allclose(r.latent, [1.7830, 0.7170], atol=1e-4)
    assert_allclose(r.tsquared, [1.5, 0.5, 1.5])


def test_hald_with_gaps():
    X = HALD.copy()
    rows = [0, 2, 2, 3, 5, 5, 5, 6, 6, 7, 8, 8, 10, 11]
    X[rows, [3, 0, 1, 2, 0, 2, 3, 0, 2, 2, 1, 2, 0, 3]] = np.nan
    r = pca(X)
    assert_allclose(r.mu, [7.8889, 46.9091, 9.8750, 29.6], atol=1e-4)
    assert_allclose(r.coeff[0], [-0.2054, 0.8587, 0.0492], atol=1e-4)
    assert_array_equal(np.isnan(r.score).all(1), np.isnan(X).any(1))
    assert_array_equal(np.isnan(r.tsquared), np.isnan(X).any(1))


def test_pairwise():
    X = noise(200, 4)
    X[noise(200, 4, 1) > 1.5] = np.nan
    Z, valid = np.nan_to_num(X - np.nanmean(X, 0)), 1.0 * ~np.isnan(X)
    expected = np.linalg.eigvalsh(Z.T @ Z / (valid.T @ valid - 1))[::-1]
    assert_allclose(pca(X, rows="pairwise").latent, expected)
    with pytest.raises(ValueError, match="semidefinite"):
        pca([[0, 0], [0, 0], [1, 1], [-1, -1]] + [[0, np.nan]] * 9, rows="pairwise")


@pytest.mark.parametrize("shape", [(300, 40), (40, 300)])
@pytest.mark.parametrize("last", [1e-2, 2e-4, 5e-5, 1e-9])
def test_small_components_keep_their_digits(shape, last):
    values = np.geomspace(1, last, 30)
    r = check(with_singular_values(*shape, values))
    assert_allclose(r.latent[:30] * (shape[0] - 1), values**2, rtol=1e-6)
    r = pca(with_singular_values(*shape, values), num_components=30)
    assert_allclose(r.latent[:30] * (shape[0] - 1), values**2, rtol=1e-6)


@pytest.mark.parametrize("gap", [0, 1e-13, 2e-12, 1e-9])
def test_close_variances(gap):
    check(with_singular_values(300, 150, 1 + gap * np.arange(150)))


@pytest.mark.parametrize(
    "X", [np.full((5, 3), 0.1), np.ones((3, 5)), np.eye(9), np.tile(noise(4, 30), (3, 1))]
)
def test_degenerate_data(X):
    assert all(np.isfinite(output).all() for output in check(X))


@pytest.mark.parametrize("X", [HALD, HALD.T])
@pytest.mark.parametrize("scale", [1e-250, 1e-80, 1e140])
def test_extreme_magnitudes(X, scale):
    assert_allclose(pca(X * scale).coeff, pca(X).coeff, atol=1e-10)
    assert_allclose(pca(X * scale).tsquared, pca(X).tsquared)


@pytest.mark.parametrize("shape", [(3000, 90), (510, 510), (300, 900)])
@pytest.mark.parametrize("k", [5, None])
def test_threads_change_no_bit(shape, k):
    X = noise(*shape) * np.logspace(0, -5, shape[1])
    expected = check(X, num_components=k, threads=1)
    for threads in (2, 5):
        for a, b in zip(pca(X, num_components=k, threads=threads), expected, strict=True):
            assert_array_equal(a, b)


@pytest.mark.parametrize("X", [noise(200, 9), noise(9, 200)])
def test_deferred_tsquared_notices_changed_data(X):
    X = X.copy()
    early, late = pca(X, num_components=2), pca(X, num_components=2)
    assert_allclose(pickle.loads(pickle.dumps(early)).tsquared, pca(X).tsquared)
    X[[0, 1]] = X[[1, 0]]
    with pytest.raises(RuntimeError, match="X has changed"):
        _ = late.tsquared


def test_result():
    r = pca(HALD, num_components=2)
    assert r[-1] is r.mu
    assert r[:2][1] is r.score
    assert repr(r) == "PCAResult(samples=13, variables=4, components=2, explained=97.89%)"
    assert [r.components_for(percent) for percent in (0, 80, 90, 100)] == [0, 1, 2, 4]


def test_pickle_of_format_1_loads():
    r = pickle.loads((Path(__file__).parent / "fixtures" / "pca-1.pickle").read_bytes())
    assert_allclose(r.transform(HALD, True), pca(HALD, num_components=2).transform(HALD, True))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("num_components", value) for value in (0, 5, 1.5)],
        *[("weights", value) for value in ([1], np.zeros(13))],
        *[("variable_weights", value) for value in ("std", [1, 1, 1, np.nan])],
        *[(name, "no") for name in ("centered", "economy", "algorithm", "rows", "threads")],
        *[("X", value) for value in (HALD[:0], HALD[:, :0], HALD[0], HALD * 1e300, HALD * np.inf)],
    ],
)
def test_bad_arguments_are_named(name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        pca(**{"X": HALD, name: value})


@pytest.mark.parametrize("seed", range(20))
def test_nearly_parallel_components_are_made_orthogonal(seed):
    rng = np.random.default_rng(seed)
    X = noise(133, 137, seed) * 10 ** rng.uniform(-10, 10, 137)
    coeff = pca(X, algorithm="eig", weights=10 ** rng.uniform(-10, 10, 133)).coeff
    assert_allclose(coeff.T @ coeff, np.eye(132), atol=1e-9)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_wide_data_with_more_components_than_columns_that_vary(algorithm):
    for seed in range(200):
        rng = np.random.default_rng(seed)
        X = np.zeros((14, 26))
        X[:, :6] = rng.standard_normal((14, 6)) * 10.0 ** rng.uniform(-3, 0, (14, 6))
        X *= 10.0 ** rng.uniform(-3, 0, (14, 1))
        coeff = pca(X, algorithm=algorithm).coeff
        assert np.abs(coeff.T @ coeff - np.eye(13)).max() < 1e-8
