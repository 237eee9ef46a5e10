"""The SVM estimators beside scikit-learn's, and beside the models that they hold."""

import copy
import inspect
import pickle
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import decomposition, exceptions, svm
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score

import margrave
from margrave import estimators
from margrave.estimators import SVC, SVR, NuSVC, OneClassSVM

FIXTURES = Path(__file__).parent / "fixtures"
NAMES = ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"]
KERNELS = [
    {"kernel": "linear"},
    {"kernel": "rbf"},
    {"kernel": "rbf", "gamma": "auto"},
    {"kernel": "poly", "degree": 2, "coef0": 1.0, "gamma": 0.25},
]
seeds = st.integers(0, 2**32 - 1)


def problem(seed=0, classes=3, rows=60):
    """Training rows, their labels in no order, and other rows."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(rows) % classes)
    X = rng.normal(size=(rows, 5)) + 2 * np.eye(5)[y] + 1
    return X * (rng.random(X.shape) < 0.9), np.array([7, -2, 3, 0])[y], rng.normal(1, 1.5, (40, 5))


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def assert_close(ours, theirs, tolerance=2e-3):
    assert type(ours) is type(theirs)
    assert ours.shape == theirs.shape
    assert_allclose(dense(ours), dense(theirs), atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("name", [*NAMES, "PCA"])
def test_signatures_are_scikit_learns(name):
    def signature(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [
            (p.name, p.kind, False if p.default == "deprecated" else p.default) for p in parameters
        ]

    assert signature(estimators) == signature(decomposition if name == "PCA" else svm)


@pytest.mark.parametrize("name", NAMES)
@given(seeds, st.integers(2, 4), st.sampled_from(KERNELS), st.booleans(), st.booleans())
def test_attributes_and_outputs(name, seed, classes, kernel, is_sparse, weighted):
    X, y, new = problem(seed, classes)
    settings = {**kernel, "tol": 1e-9}
    if kernel["kernel"] == "poly":
        # scikit-learn stores kernel values in float32, which moves the coefficients of a kernel
        # of such low rank by up to 0.01. On these rows float32 holds them exactly.
        X = np.round(4 * X) / 4
    if name.endswith("SVR"):
        y = np.sin(X[:, 0]) + X[:, 1] / 3
    if name == "SVC" and weighted:
        settings["class_weight"] = {7: 2.5}
    weights = np.random.default_rng(seed).uniform(0.7, 1.4, len(X)) if weighted else None
    if weighted:
        # scikit-learn's "scale" does not look at the weights.
        settings.setdefault("gamma", 0.1)
    if is_sparse:
        X, new = sparse.csr_matrix(X), sparse.csr_matrix(new)
    ours = getattr(estimators, name)(**settings).fit(X, y, weights)
    theirs = getattr(svm, name)(**settings).fit(X, y, weights)

    for exact in ["support_", "n_support_", "shape_fit_", "n_features_in_", "fit_status_"]:
        assert_array_equal(getattr(ours, exact), getattr(theirs, exact), exact, strict=True)
    assert_close(ours.support_vectors_, theirs.support_vectors_, 0)
    assert np.shape(ours.n_iter_) == np.shape(theirs.n_iter_)
    for close in ["dual_coef_", "intercept_", "coef_", "offset_", "class_weight_"]:
        assert hasattr(ours, close) == hasattr(theirs, close)
        if hasattr(ours, close):
            assert_close(getattr(ours, close), getattr(theirs, close))
    for method in ["predict", "decision_function", "score_samples"]:
        assert hasattr(ours, method) == hasattr(theirs, method)
        if hasattr(ours, method):
            assert_close(getattr(ours, method)(new), getattr(theirs, method)(new))


@given(seeds, st.integers(2, 4), st.sampled_from([("ovo", False), ("ovr", True)]))
def test_string_labels_balance_and_ties(seed, classes, shape):
    X, y, new = problem(seed, classes)
    X, y = X[:50], np.char.add("class ", y[:50].astype(str))
    settings = {"decision_function_shape": shape[0], "break_ties": shape[1], "tol": 1e-9}
    ours, theirs = (m.SVC(class_weight="balanced", **settings).fit(X, y) for m in (estimators, svm))
    assert_array_equal(ours.classes_, theirs.classes_, strict=True)
    assert_array_equal(ours.predict(new), theirs.predict(new), strict=True)
    assert_close(ours.class_weight_, theirs.class_weight_, 1e-12)
    assert_close(ours.decision_function(new), theirs.decision_function(new))


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_probabilities(classes):
    X, y, new = problem(classes=classes, rows=800)
    ours, theirs = (m.SVC(probability=True, random_state=0).fit(X, y) for m in (estimators, svm))
    # The two draw different folds.
    assert_close(ours.predict_proba(new), theirs.predict_proba(new), 0.05)
    assert_close(ours.probA_, theirs.probA_, 0.2)
    assert_close(ours.probB_, theirs.probB_, 0.2)
    assert_allclose(np.exp(ours.predict_log_proba(new)).sum(axis=1), 1)
    assert_array_equal(ours.probA_, SVC(probability=True, random_state=0).fit(X, y).probA_)
    assert not hasattr(SVC().fit(X, y), "predict_proba")
    with pytest.raises(exceptions.NotFittedError, match="probability=True"):
        SVC().fit(X, y).set_params(probability=True).predict_proba(new)


def test_given_kernels():
    X, y, new = problem()
    plain = SVC(gamma=0.2, tol=1e-9).fit(X, y)
    table = SVC(kernel="precomputed", tol=1e-9).fit(rbf_kernel(X), y)
    function = SVC(kernel=rbf_kernel, tol=1e-9).fit(X, y)
    for fitted, rows in [(table, rbf_kernel(new, X)), (function, new)]:
        assert_close(fitted.decision_function(rows), plain.decision_function(new), 1e-6)
        assert_array_equal(fitted.support_, plain.support_)
        assert fitted.support_vectors_.size == 0
    assert_array_equal(cross_val_score(table, rbf_kernel(X), y), cross_val_score(plain, X, y))
    with pytest.raises(ValueError, match=r"shape \(60, 5\), but needs \(60, 60\)"):
        table.fit(X, y)
    with pytest.raises(ValueError, match="row 0, column 1"):
        table.fit([[1, np.nan], [0, 1]], [0, 1])


def test_a_callable_predicts_in_blocks_where_memory_is_short(monkeypatch):
    X, y, new = problem()
    ours, theirs = (m.SVC(kernel=rbf_kernel, tol=1e-9).fit(X, y) for m in (estimators, svm))
    monkeypatch.setattr("margrave._svm.function._BLOCK_VALUES", 1000)
    monkeypatch.setattr("margrave._core.available_memory", lambda: 0)
    assert_close(ours.decision_function(new), theirs.decision_function(new))


def test_a_callable_may_compare_anything():
    def shared_letters(words, others):
        return [[len(set(a) & set(b)) for b in others] for a in words]

    fitted = SVC(kernel=shared_letters).fit(["ab", "abc", "xy", "xyz"], [0, 0, 1, 1])
    assert fitted.predict(["cab", "zy"]).tolist() == [0, 1]


def test_weights_count_as_copies_and_zero_as_absence():
    X, y, new = problem(classes=4)
    weights = np.arange(len(y)) % 3 * (y != 3)
    ours = SVC(class_weight="balanced", tol=1e-9).fit(X, y, weights)
    copies = SVC(class_weight="balanced", tol=1e-9).fit(X.repeat(weights, 0), y.repeat(weights))
    assert ours.classes_.tolist() == [-2, 0, 7]
    assert_close(ours.decision_function(new), copies.decision_function(new), 1e-6)
    assert_array_equal(ours.support_vectors_, X[ours.support_])


def test_nu_svc_ignores_class_weights_and_says_so():
    X, y, new = problem()
    with pytest.warns(UserWarning, match="no effect on NuSVC, only on SVC$"):
        ours = NuSVC(class_weight={7: 100}, tol=1e-9).fit(X, y)
    theirs = svm.NuSVC(class_weight={7: 100}, tol=1e-9).fit(X, y)
    assert_close(ours.decision_function(new), theirs.decision_function(new))


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_gamma(form):
    def gamma(X, **settings):
        return SVR(**settings).fit(form(X), np.arange(len(X))).to_model().Parameters[3]

    X = problem()[0]
    assert gamma(X + 1e8) == pytest.approx(1 / (5 * X.var()), rel=1e-7)
    assert gamma(np.full((9, 3), 0.1)) == 1
    assert gamma(X, gamma=0) == 0


@pytest.mark.parametrize(
    "form",
    [np.asfortranarray, np.float32, np.uint8, np.ndarray.tolist, pd.DataFrame, sparse.coo_array],
)
def test_forms_of_input(form):
    X, y, _ = problem()
    X = np.abs(X).round()
    expected = SVC(tol=1e-9).fit(X, y).decision_function(X)
    assert_close(
        SVC(tol=1e-9).fit(form(X), pd.Series(y)).decision_function(form(X)), expected, 1e-6
    )


def test_labels_that_float64_would_merge():
    X, y, _ = problem()
    assert_array_equal(SVC().fit(X, y + 2**60).predict(X) - 2**60, SVC().fit(X, y).predict(X))


def test_the_boundary_belongs_to_the_inliers():
    assert OneClassSVM().fit_predict(np.ones((5, 2))).tolist() == [1] * 5


def test_stopping_short_warns_in_both_vocabularies(capsys):
    X, y, _ = problem()
    for category in (margrave.ConvergenceWarning, exceptions.ConvergenceWarning):
        with pytest.warns(category, match="max_iter=2"):
            assert SVC(max_iter=2, verbose=True).fit(X, y).fit_status_ == 1
    assert "Total nSV" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["SVC", "OneClassSVM"])
def test_progress_and_a_time_limit(name):
    X, y, _ = problem(rows=3000)
    estimator, fractions = getattr(estimators, name)(), []
    assert estimator.fit(X, y, progress=fractions.append).fit_status_ == 0
    assert fractions[-1] == 1
    with pytest.warns(exceptions.ConvergenceWarning, match="short of tol, .* time limit of 1e-09"):
        assert estimator.fit(X, y, time_limit=1e-9).fit_status_ == 1


def test_a_loaded_precomputed_model_refuses_serial_numbers(tmp_path):
    X, y, _ = problem()
    SVC(kernel="precomputed").fit(K := rbf_kernel(X), y).to_model().save(tmp_path / "model")
    with pytest.raises(ValueError, match="serial numbers"):
        SVC.from_model(margrave.load_model(tmp_path / "model")).predict(np.c_[1 : len(K) + 1, K])


def test_messages_name_no_flags():
    X, y, _ = problem()
    with pytest.raises(ValueError, match=r"^nu = 0.9 is infeasible"):
        NuSVC(nu=0.9).fit(X, np.arange(len(X)) < 5)
    with pytest.raises(ValueError, match=r"^tol must be positive") as caught:
        SVC(tol=0).fit(X, y)
    assert caught.value.parameter == "tol"
    with pytest.warns(UserWarning, match=r"lower gamma \(now"):
        SVC(gamma=1e6).fit(X, y)
    with pytest.raises(ValueError, match=r"label 7.5 in y is not a whole number.*SVR"):
        SVC().fit(X, np.where(y == 7, 7.5, y))


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, np.float32])
def test_a_precomputed_kernel_is_read_in_blocks(form, monkeypatch):
    monkeypatch.setattr("margrave._svm.function._BLOCK_VALUES", 7 * 60)
    X, y, new = problem()
    K, K_new = form(rbf_kernel(X)), form(rbf_kernel(new, X))
    ours, theirs = (m.SVC(kernel="precomputed", tol=1e-9).fit(K, y) for m in (estimators, svm))
    assert_close(ours.decision_function(K_new), theirs.decision_function(K_new))
    K[30, 2] = K_new[30, 2] = np.inf
    for call in (lambda: ours.predict(K_new), lambda: ours.fit(K, y)):
        with pytest.raises(ValueError, match="row 30, column 2"):
            call()


def test_the_order_of_a_lopsided_kernel_matrix_does_not_matter():
    X, y, _ = problem(rows=300)
    K = rbf_kernel(X) + np.random.default_rng(0).uniform(0, 0.01, (300, 300))
    with pytest.warns(UserWarning, match="not symmetric"):
        by_rows, by_columns = (SVC(kernel="precomputed").fit(A, y) for A in (K, K.copy("F")))
    assert_array_equal(by_rows.dual_coef_, by_columns.dual_coef_)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"C": 0}, "C of SVC must be a finite number above 0, not 0"),
        ({"kernel": "cubic"}, "'precomputed' or a callable, not 'cubic'"),
        ({"gamma": np.nan}, "gamma of SVC"),
        ({"degree": 2.5}, "degree of SVC must be an integer"),
        ({"class_weight": {7: -1}}, "weight of class 7"),
        ({"class_weight": {7: 0, 3: 0}}, "the weights leave only one class"),
        ({"class_weight": {"seven": 2}}, "not in class_weight"),
    ],
)
def test_bad_parameters(settings, message):
    with pytest.raises(ValueError, match=message):
        SVC(**settings).fit(*problem()[:2])


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_values_that_are_not_finite_are_located(form, bad):
    X, y, _ = problem()
    fitted = SVC().fit(X, y)
    X[4, 2] = bad
    with pytest.raises(ValueError, match="row 4, column 2"):
        fitted.predict(form(X))
    with pytest.raises(ValueError, match="row 4, column 2"):
        fitted.fit(form(X), y)
    with pytest.raises(exceptions.NotFittedError):
        fitted.predict(X)


@pytest.mark.parametrize("name", NAMES)
def test_through_a_model_file(name, tmp_path):
    X, y, new = problem()
    fitted = getattr(estimators, name)().fit(X, y)
    assert_array_equal(margrave.svmpredict(None, new, fitted.to_model())[0], fitted.predict(new))
    fitted.to_model().save(tmp_path / "model")
    loaded = type(fitted).from_model(margrave.load_model(tmp_path / "model"))
    assert_allclose(loaded.predict(new), fitted.predict(new), atol=1e-12)
    assert_array_equal(loaded.dual_coef_, fitted.dual_coef_)


@given(seeds, st.integers(2, 4))
def test_from_a_model_whose_labels_are_not_sorted(seed, classes):
    X, y, new = problem(seed, classes)
    model = margrave.svmtrain(y, X, "-t 0 -e 1e-9 -b 1 -q")
    made, fitted = SVC.from_model(model), SVC(kernel="linear", tol=1e-9).fit(X, y)
    assert made.to_model() is model
    for name in ["classes_", "support_", "n_support_", "support_vectors_", "dual_coef_", "coef_"]:
        assert_close(getattr(made, name), getattr(fitted, name), 1e-5)
    assert_close(made.decision_function(new), fitted.decision_function(new), 1e-5)
    assert_array_equal(made.predict(new), margrave.svmpredict(None, new, model, "-q")[0])
    probabilities = margrave.svmpredict(None, new, model, "-b 1")[2]
    assert_array_equal(made.predict_proba(new), probabilities[:, np.argsort(model.Label)])
    if classes == 2:
        first = 1 / (1 + np.exp(made.probB_ - made.probA_ * made.decision_function(new)))
        assert_allclose(made.predict_proba(new)[:, 0], first, atol=1e-6)


def test_from_the_wrong_model():
    with pytest.raises(ValueError, match="SVR needs a model of type epsilon_svr, not c_svc"):
        SVR.from_model(SVC().fit(*problem()[:2]).to_model())
    X, y, _ = problem()
    with pytest.raises(ValueError, match="Python function"):
        SVC.from_model(margrave.svmtrain(y, X, "-q", kernel=rbf_kernel))
    with pytest.raises(TypeError, match="not str"):
        SVC.from_model("heart.model")


@pytest.mark.parametrize("kernel", ["rbf", rbf_kernel])
def test_copies_agree_and_hold_no_cached_arrays(kernel, tmp_path):
    X, y, new = problem()
    fitted = SVC(kernel=kernel, probability=True).fit(X, y.astype(str))
    size = len(pickle.dumps(fitted))
    joblib.dump(fitted, tmp_path / "svc")
    for other in (copy.deepcopy(fitted), joblib.load(tmp_path / "svc", mmap_mode="r")):
        for method in ("predict", "decision_function", "predict_proba"):
            assert_array_equal(getattr(other, method)(new), getattr(fitted, method)(new))
        assert_array_equal(other.support_vectors_, fitted.support_vectors_)
    assert len(pickle.dumps(fitted)) == size


def test_pickles_of_format_1_load():
    X, cases = pickle.loads((FIXTURES / "estimators-1.pickle").read_bytes())
    assert len(cases) == 7
    for fitted, method, expected in cases:
        assert_allclose(getattr(fitted, method)(X), expected, atol=1e-12)
    with pytest.raises(ValueError, match="format 2; upgrade"):
        SVC().__setstate__({"format": 2})


def test_without_scikit_learn(run_python):
    code = "import sys; sys.modules['sklearn'] = None; from margrave import *; print('imported')"
    result = run_python(f"{code}; import margrave.estimators", check=False)
    assert result.stdout == "imported\n"
    assert "pip install" in result.stderr.splitlines()[-1]
