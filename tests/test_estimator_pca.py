"""The PCA estimator and `Moments`, beside scikit-learn's exact solver."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, svds
from sklearn import decomposition
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, train_test_split

from margrave import Moments, _core, pca
from margrave._arrays import as_matrix
from margrave._pca.arguments import Randomized
from margrave.estimators import PCA, SVC

ATTRIBUTES = [
    "components_",
    "explained_variance_",
    "explained_variance_ratio_",
    "singular_values_",
    "mean_",
    "noise_variance_",
    "n_components_",
    "n_samples_",
    "n_features_in_",
]
FORMS = [np.array, sparse.csr_array]
seeds = st.integers(0, 2**32 - 1)
shapes = st.tuples(st.integers(8, 60), st.integers(6, 40))


def data(seed, shape, density=0.5):
    rng = np.random.default_rng(seed)
    X = rng.normal(1, 1, shape) * np.geomspace(5, 0.5, shape[1])
    return X * (rng.random(shape) < density)


def scattered(shape, density=0.01):
    """Sparse, and too large for the cross products to be the faster method."""
    X = sparse.random_array(
        shape, density=density, format="csr", random_state=np.random.default_rng(0)
    )
    return (X * np.arange(1, shape[1] + 1) ** -0.3).tocsr()


def fit_in_blocks(estimator, X):
    for start in range(0, X.shape[0], 7):
        estimator.partial_fit(X[start : start + 7])
    return estimator


def assert_same_fit(ours, theirs, tolerance=1e-8):
    for name in ATTRIBUTES:
        assert_allclose(
            getattr(ours, name), getattr(theirs, name), tolerance, tolerance, err_msg=name
        )


def assert_orthonormal(fitted):
    assert_allclose(
        fitted.components_ @ fitted.components_.T, np.eye(fitted.n_components_), 0, 1e-10
    )


@pytest.mark.parametrize("fit", [PCA.fit, fit_in_blocks])
@pytest.mark.parametrize("form", FORMS)
@given(seeds, shapes, st.sampled_from([1, 3, 0.5, 0.8, "mle"]), st.booleans())
def test_attributes_and_outputs(fit, form, seed, shape, count, whiten):
    shape = (shape[0] + 2 * shape[1], shape[1]) if count == "mle" else shape
    X, new = data(seed, shape), data(seed + 1, (9, shape[1]))
    ours = fit(PCA(count, whiten=whiten), form(X))
    theirs = decomposition.PCA(count, whiten=whiten, svd_solver="full").fit(X)
    assert_same_fit(ours, theirs)
    assert_allclose(clone(ours).fit_transform(form(X)), theirs.transform(X), atol=1e-8)
    scores = theirs.transform(new)
    assert_allclose(ours.transform(form(new)), scores, atol=1e-8)
    assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores), atol=1e-8)
    # scikit-learn lets whitening change the covariance.
    theirs.whiten = False
    assert_allclose(ours.get_covariance(), theirs.get_covariance(), atol=1e-8)
    assert_allclose(ours.get_precision(), theirs.get_precision(), atol=1e-8)
    assert_allclose(ours.score_samples(new), theirs.score_samples(new))


@pytest.mark.parametrize("fit", [PCA.fit, fit_in_blocks])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "X",
    [
        data(0, (30, 5)),
        data(0, (5, 30)),
        data(0, (9, 9)),
        data(0, (1, 4)),
        data(0, (3, 12)).repeat(3, axis=0),
        np.full((6, 3), 0.1),
        np.zeros((3, 6)),
    ],
    ids=["tall", "wide", "square", "one row", "repeated", "constant", "zero"],
)
def test_all_components(fit, form, X):
    fitted = fit(PCA(whiten=True), form(X))
    assert fitted.n_components_ == min(X.shape)
    assert_orthonormal(fitted)
    singular = np.linalg.svd(X - X.mean(axis=0), compute_uv=False)
    assert_allclose(fitted.singular_values_**2, singular**2, atol=1e-10)
    assert_allclose(fitted.inverse_transform(fitted.transform(form(X))), X, atol=1e-9)
    assert_allclose(clone(fitted).fit_transform(form(X)), fitted.transform(X), atol=1e-9)
    assert not fitted.transform(form(X + 1))[:, singular < 1e-9].any()


def test_a_singular_covariance_still_ranks_rows():
    X = data(0, (30, 4))
    X[:, 1] = 3
    fitted = PCA().fit(X)
    assert np.isfinite(fitted.score(X))
    assert fitted.score(X + 1e-3) < -1e6


def test_no_components():
    X = data(0, (20, 6))
    for form in FORMS:
        assert PCA(0).fit_transform(form(X)).shape == (20, 0)
        assert PCA(0).fit_transform(form(X.T)).shape == (6, 0)
    assert PCA(0).fit(X).score(X) == pytest.approx(decomposition.PCA(0).fit(X).score(X))


@pytest.mark.parametrize("fit", [PCA.fit, fit_in_blocks])
@pytest.mark.parametrize("form", FORMS)
def test_a_large_offset_changes_nothing(fit, form):
    X = data(0, (200, 6), 0.3)
    shifted = X + np.array([1e8, 0, 1e8, 0, 0, -1e8])
    ours, plain = fit(PCA(3), form(shifted)), PCA(3).fit(X)
    assert_allclose(ours.explained_variance_, plain.explained_variance_, 1e-7)
    assert_allclose(ours.transform(form(shifted)), plain.transform(X), atol=1e-6)


@pytest.mark.parametrize("solver", ["auto", "full", "covariance_eigh", "arpack"])
def test_solvers_are_exact(solver):
    X = np.random.default_rng(0).normal(size=(510, 510))
    ours = PCA(5, svd_solver=solver)
    assert_array_equal(ours.fit_transform(X), PCA(5).fit(X).transform(X))
    assert_same_fit(ours, decomposition.PCA(5, svd_solver="full").fit(X))


@pytest.mark.parametrize("shape", [(1100, 800), (800, 1100)])
def test_large_sparse_data_is_exact(shape):
    X = scattered(shape)
    assert_same_fit(PCA(6).fit(X), PCA(6).fit(X.toarray()))


def test_large_sparse_data_with_a_huge_column():
    X = scattered((1100, 800)).toarray()
    X[:, 3] = 1.7e9 + 1e6 * np.sin(np.arange(1100))
    singular = np.linalg.svd(X - X.mean(axis=0), compute_uv=False)
    assert_allclose(PCA(5).fit(sparse.csr_array(X)).singular_values_, singular[:5], 1e-7)


@pytest.mark.parametrize("categories", [1, 3, 900])
def test_large_sparse_data_with_repeated_and_null_variances(categories):
    one_hot = sparse.eye_array(900, format="csr")[np.arange(1800) % categories]
    fitted = PCA(8).fit(one_hot)
    assert_orthonormal(fitted)
    expected = np.where(np.arange(8) < categories - 1, 1800 / categories, 0)
    assert_allclose(fitted.singular_values_**2, expected, atol=1e-9)


def test_sparse_data_that_would_not_fit_in_memory_dense():
    X = scattered((150_000, 200_000), 1e-5)
    fitted, mean = PCA(2).fit(X), X.mean(axis=0)
    centered = LinearOperator(
        X.shape, lambda v: X @ v - mean @ v, lambda u: X.T @ u.ravel() - mean * u.sum(), dtype=float
    )
    singular = svds(centered, 2, return_singular_vectors=False, random_state=0)
    assert_allclose(fitted.singular_values_, singular[::-1])
    assert_allclose(fitted.transform(X).var(axis=0, ddof=1), fitted.explained_variance_)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [(1100, 800), (800, 1100)])
def test_randomized_is_seeded_and_converges(form, shape):
    X = form(scattered(shape).toarray())

    def fit(seed, iterations="auto"):
        return PCA(4, svd_solver="randomized", random_state=seed, iterated_power=iterations).fit(X)

    exact = PCA(4).fit(X)
    assert_array_equal(fit(0).components_, fit(0).components_)
    assert not np.array_equal(fit(0).components_, fit(1).components_)
    assert_orthonormal(fit(0, 0))
    errors = [np.abs(fit(0, q).singular_values_ / exact.singular_values_ - 1).max() for q in (0, 2)]
    assert errors[1] < errors[0] / 5
    assert_same_fit(fit(0), exact, 2e-2)
    assert_same_fit(fit(0, 60), exact)


def test_randomized_is_exact_where_that_is_faster():
    X = data(0, (2000, 50))
    assert_same_fit(PCA(10, svd_solver="randomized").fit(X), PCA(10).fit(X), 0)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("count", "randomized"), [(3, None), (40, None), (0.5, None), (4, Randomized(1, 10, 2))]
)
def test_threads_change_no_bit(form, count, randomized):
    X = form(scattered((1600, 1300)).toarray())
    x = as_matrix(X, "X")
    options = {"truncated": True, "randomized": randomized}
    one, three = (_core.pca_axes(x, count, threads=t, **options)["arrays"] for t in (1, 3))
    for name in one:
        assert_array_equal(one[name], three[name], name)


def test_float32_in_float32_out():
    X = (data(0, (50, 4)) + 1e4).astype(np.float32)
    fitted = PCA(2).fit(X)
    assert fitted.inverse_transform(fitted.transform(X)).dtype == np.float32
    assert_same_fit(fitted, PCA(2).fit(X.astype(np.float64)), 0)


def test_partial_fit_goes_on_after_use_pickling_and_a_bad_block():
    X = data(0, (40, 6))
    fitted = PCA(3).partial_fit(X[:2])
    assert fitted.transform(X).shape == (40, 3)
    fitted = pickle.loads(pickle.dumps(fitted))
    with pytest.raises(ValueError, match="NaN"):
        fitted.partial_fit(X * np.nan)
    assert_same_fit(fitted.partial_fit(X[2:]), PCA(3).fit(X))
    fitted.fit(X[:9])
    with pytest.warns(UserWarning, match="afresh"):
        assert fitted.partial_fit(X).n_samples_ == 40


@pytest.mark.parametrize("form", FORMS)
def test_bad_input(form):
    X = data(0, (5, 8))
    fitted = PCA().fit(form(X))
    for call, message in [
        (lambda: PCA(6).fit(form(X)), r"n_components=6 must be at most min\(.*\)=5"),
        (lambda: PCA(9).partial_fit(form(X)), "n_components=9 must be at most n_features=8"),
        (lambda: PCA(1.0).fit(form(X)), "n_components of PCA must be"),
        (lambda: PCA("mle").fit(form(X)), "as many rows as columns"),
        (lambda: PCA().fit(form(X * 1e200)), "beyond the range"),
        (lambda: Moments(form(X * 1e200)), "beyond the range"),
        (lambda: fitted.inverse_transform(X), "8 columns, but there are 5 components"),
        (fitted.get_precision, "singular"),
        (lambda: Moments(form(X)) + Moments(X.T), "of 8 columns and of 5 columns"),
        (lambda: Moments(form(X[:0])).pca(), "no rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    for X[3, 2] in (np.nan, np.inf):
        for call in (PCA().fit, fitted.transform, Moments):
            with pytest.raises(ValueError, match="row 3, column 2"):
                call(form(X))


@given(seeds, shapes, st.lists(st.integers(0, 60), max_size=4), st.sampled_from(FORMS))
def test_moments_add_up_to_pca(seed, shape, cuts, form):
    X = data(seed, shape)
    total = sum(Moments(form(block)) for block in np.split(X, sorted(cuts)))
    assert total.count == len(X)
    assert_allclose(total.mean, X.mean(axis=0), atol=1e-12)
    assert total.pca().coeff.shape == pca(X).coeff.shape
    ours, whole = pickle.loads(pickle.dumps(total.pca(num_components=3))), pca(X, num_components=3)
    for name in ("coeff", "latent", "explained", "mu"):
        assert_allclose(getattr(ours, name), getattr(whole, name), atol=1e-8, err_msg=name)
    assert_allclose(ours.transform(form(X)), whole.score, atol=1e-8)


def test_moments_pickled_in_format_1_load():
    X, moments = pickle.loads((Path(__file__).parent / "fixtures/moments-1.pickle").read_bytes())
    assert_allclose((moments + Moments(X)).pca().latent, pca(np.vstack([X, X])).latent)
    with pytest.raises(ValueError, match="format 2; upgrade"):
        moments.__setstate__({"format": 2})


def test_eigenfaces(data_folder):
    with np.load(data_folder / "lfw_people.npz") as file:
        split = train_test_split(file["X"], file["y"], test_size=0.25, random_state=42)
    X, X_test, y, y_test = split
    faces = PCA(150, svd_solver="randomized", whiten=True).fit(X)
    grid = {"C": [1e3, 5e3, 1e4, 5e4, 1e5], "gamma": [1e-4, 5e-4, 1e-3, 5e-3, 0.01, 0.1]}
    search = GridSearchCV(SVC(class_weight="balanced"), grid)
    with pytest.warns(UserWarning, match="nearly the identity"):
        search.fit(faces.transform(X), y)
    assert search.score(faces.transform(X_test), y_test) > 0.82
