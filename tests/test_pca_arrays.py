"""PCA of the same numbers in other forms, and the changes to the data that must not matter."""

import copy
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from components import WAYS, by_estimator, by_moments, by_pca, by_sparse, noise
from margrave import Moments, pca
from margrave.estimators import PCA

seeds = st.integers(0, 2**32 - 1)
shapes = st.tuples(st.integers(6, 80) | st.integers(490, 700), st.integers(4, 90))
ways = st.sampled_from(WAYS)


def levels(n, p):
    return np.random.default_rng(0).integers(0, 9, (n, p)) * (noise(n, p) > 0.3) * 1.0


def spread(seed, shape):
    """Half zeros, with leading variances that are far apart."""
    return (noise(*shape, seed) + 1) * (noise(*shape, seed + 1) > 0) * 0.5 ** np.arange(shape[1])


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


FORMS = {
    "Fortran": np.asfortranarray,
    "Fortran float32": lambda X: np.asfortranarray(X, "f4"),
    "Fortran uint8": lambda X: np.asfortranarray(X, "u1"),
    "Fortran int64": lambda X: np.asfortranarray(X, "i8"),
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "big-endian": lambda X: X.astype(">f8"),
    "unaligned": lambda X: np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape),
    "read-only": read_only,
    "uint8": lambda X: X.astype("u1"),
    "float32": lambda X: X.astype("f4"),
    "list": np.ndarray.tolist,
    "data frame": pd.DataFrame,
}


def assert_same_outputs(fit, given, X):
    ours, plain = fit(given, 3), fit(X, 3)
    for a, b in zip(ours[:3], plain[:3], strict=True):
        assert_array_equal(a, b)
    scores = ours.transform(given)
    assert_array_equal(scores, plain.transform(X).astype(scores.dtype))


@pytest.mark.parametrize("fit", [by_pca, by_moments, by_estimator])
@pytest.mark.parametrize("shape", [(600, 27), (21, 300), (9, 5)])
def test_forms_of_an_array_change_no_bit(fit, shape, tmp_path):
    X = levels(*shape)
    for form in FORMS.values():
        assert_same_outputs(fit, form(X), X)
    assert_same_outputs(fit, X > 0, 1.0 * (X > 0))
    np.save(tmp_path / "X.npy", X)
    assert_same_outputs(fit, np.load(tmp_path / "X.npy", mmap_mode="r"), X)


@pytest.mark.parametrize("shape", [(600, 27), (30, 300)])
@pytest.mark.parametrize("k", [3, None])
def test_fortran_order_with_gaps_and_weights(shape, k):
    X = noise(*shape)
    X[::7, 2] = np.nan
    options = {"weights": np.linspace(1, 3, len(X)), "variable_weights": "variance"}
    ours, plain = (pca(x, num_components=k, **options) for x in (np.asfortranarray(X), X))
    for a, b in zip(ours, plain, strict=True):
        assert_array_equal(a, b)
    scores = np.nan_to_num(plain.score)
    assert_array_equal(ours.inverse_transform(scores.T.copy().T), plain.inverse_transform(scores))


def untidy(X):
    """Each entry in two halves, zeros included, right to left, with int64 indices."""
    n, p = X.shape
    values, columns = np.tile(X[:, ::-1] / 2, 2).ravel(), np.tile(np.arange(p)[::-1], 2 * n)
    matrix = sparse.csr_matrix((values, columns, 2 * p * np.arange(n + 1)), shape=X.shape)
    matrix.indices, matrix.indptr = matrix.indices.astype("i8"), matrix.indptr.astype("i8")
    return matrix


@pytest.mark.parametrize("fit", [by_moments, by_estimator])
@pytest.mark.parametrize("form", [untidy, sparse.csc_matrix, sparse.coo_array, sparse.csr_array])
@pytest.mark.parametrize("shape", [(60, 9), (9, 60)])
def test_sparse_forms_give_the_dense_result_and_are_left_alone(fit, form, shape):
    X = levels(*shape)
    given = form(X)
    before = pickle.dumps([given.data, getattr(given, "indices", None)])
    ours, dense = fit(given, 3), fit(X, 3)
    assert_allclose(ours.coeff, dense.coeff, atol=1e-11)
    assert_allclose(ours.transform(given), dense.transform(X), atol=1e-10)
    assert pickle.dumps([given.data, getattr(given, "indices", None)]) == before


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize(("n", "row"), [(3, 2), (70, 66), (600, 0), (600, 599)])
def test_the_place_of_a_bad_value_is_named(form, value, n, row):
    X = noise(n, 11)
    estimator, result = PCA(2).fit(X), pca(X)
    X[row, 9] = value
    calls = [PCA(2).fit, PCA(2).partial_fit, Moments, estimator.transform]
    if form is not sparse.csr_array:
        calls += [estimator.score_samples, lambda X: pca(X, rows="all")]
        if np.isnan(value):
            assert_array_equal(np.isnan(result.transform(form(X))).all(1), np.arange(n) == row)
        else:
            calls += [pca, result.transform]
    for call in calls:
        with pytest.raises(ValueError, match=f"row {row}, column 9"):
            call(form(X))


@pytest.mark.parametrize("fit", WAYS)
@pytest.mark.parametrize("width", [5, 7])
def test_another_width_is_refused(fit, width):
    with pytest.raises(ValueError, match=rf"(?=.*\b6\b).*\b{width}\b"):
        fit(noise(20, 6), 2).transform(noise(4, width))


def test_copies_give_identical_output(tmp_path):
    X = noise(80, 6)

    def mapped(thing):
        path = tmp_path / f"{id(thing)}.joblib"
        joblib.dump(thing, path)
        return joblib.load(path, mmap_mode="r")

    def of_result(r):
        return [r.coeff, r.latent, r.transform(X, True), r.inverse_transform(X[:, :3], True)]

    def of_estimator(e):
        models = [e.score_samples(X), e.get_covariance(), e.get_precision()]
        return [e.transform(X), e.transform(X[:1]), e.inverse_transform(X[:, :3]), *models]

    for thing, outputs in [
        (pca(X, num_components=3, variable_weights="variance"), lambda r: [*r, *of_result(r)]),
        (Moments(X).pca(), of_result),
        (Moments(X), lambda moments: of_result((moments + moments).pca())),
        (PCA(3, whiten=True).fit(X), of_estimator),
        (PCA(3).partial_fit(X), of_estimator),
    ]:
        for other in [mapped(thing), pickle.loads(pickle.dumps(thing)), copy.deepcopy(thing)]:
            for a, b in zip(outputs(other), outputs(thing), strict=True):
                assert_array_equal(a, b)


def assert_close(ours, theirs, tolerance=1e-9):
    assert_allclose(ours.variances, theirs.variances, tolerance)
    assert_allclose(ours.coeff, theirs.coeff, atol=100 * tolerance)


@given(seeds, shapes, ways, st.floats(-1e6, 1e6))
def test_shifting(seed, shape, fit, offset):
    X, shift = spread(seed, shape), offset * noise(1, shape[1], seed)
    ours, plain = fit(X + shift, 2), fit(X, 2)
    assert_close(ours, plain, 1e-7)
    assert_allclose(ours.transform(X + shift), plain.transform(X), atol=1e-5)


@given(seeds, shapes, ways)
def test_row_order(seed, shape, fit):
    X = spread(seed, shape)
    assert_close(fit(np.random.default_rng(seed).permutation(X), 2), fit(X, 2))


@given(seeds, shapes, st.booleans())
def test_dense_against_sparse(seed, shape, whiten):
    X = spread(seed, shape)
    ours, dense = by_sparse(X, 2, whiten), by_pca(X, 2, whiten)
    assert_close(ours, dense)
    assert_allclose(ours.transform(X), dense.transform(X), atol=1e-7)


@given(seeds, shapes, st.sampled_from(["auto", "svd", "eig"]))
def test_weights_against_copies(seed, shape, algorithm):
    X, counts = spread(seed, shape), np.random.default_rng(seed).integers(1, 4, shape[0])
    ours = pca(X, weights=counts, num_components=2, algorithm=algorithm)
    copies = pca(X.repeat(counts, axis=0), num_components=2)
    assert_allclose(ours.coeff, copies.coeff, atol=1e-8)
    assert_allclose(ours.score.repeat(counts, axis=0), copies.score, atol=1e-8)
    # Weights do not count as degrees of freedom.
    assert_allclose(ours.latent[:2] * (len(X) - 1), copies.latent[:2] * (counts.sum() - 1))


@given(seeds, shapes, st.sampled_from([2, None]))
def test_pickling(seed, shape, k):
    X = spread(seed, shape)
    result = pca(X, num_components=k)
    other = pickle.loads(pickle.dumps(result))
    for a, b in zip([*other, other.transform(X)], [*result, result.transform(X)], strict=True):
        assert_array_equal(a, b)


@given(
    seeds,
    st.tuples(st.integers(170, 600), st.integers(170, 300)),
    st.sampled_from(["auto", "svd"]),
    st.sampled_from([np.array, np.sign, lambda X: np.eye(*X.shape)]),
    st.integers(2, 7),
)
def test_thread_count(seed, shape, algorithm, form, threads):
    X = form(noise(*shape, seed) * np.geomspace(1, 1e-7, shape[1]))
    one, many = (pca(X, algorithm=algorithm, threads=count) for count in (1, threads))
    for a, b in zip(one, many, strict=True):
        assert_array_equal(a, b)
