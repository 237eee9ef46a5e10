"""Fits that cannot end well still give a usable model, and say what went wrong."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm

from interfaces import Matlab, Programs, Svmutil, through
from margrave import ConvergenceWarning, grid_search, svmpredict, svmtrain
from margrave.estimators import SVC, SVR, NuSVC, NuSVR
from problems import toy
from reference import with_serials


def random_labels(rows, columns=3, classes=2):
    rng = np.random.default_rng(0)
    return rng.integers(0, classes, rows), rng.standard_normal((rows, columns))


def lopsided(rows):
    """A noisy label that is positive for a quarter of the rows, which are far from unit scale."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, 6))
    return (X[:, 0] + rng.standard_normal(rows) > 1).astype(float), X * [1, 3, 9, 1, 3, 9] + 2


def test_probabilities_of_two_points(fit):
    X = np.array([[1.0], [-1.0]])
    with pytest.warns(UserWarning, match="only reflect the sizes of the classes"):
        fitted = fit(np.array([1, -1]), X, "-b 1")
    probabilities = fitted.probabilities(X)
    assert_array_equal(probabilities.argmax(1), [1, 0])
    assert_allclose(probabilities, 0.5, atol=0.005)


@pytest.mark.parametrize("seed", [0, 1, 3, 4])
def test_probabilities_of_a_model_that_underfits(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((200, 4))
    y = X[:, 0] + rng.standard_normal(200) > 0.7 * (seed % 2)
    svc = SVC(C=0.01, class_weight="balanced", probability=True, random_state=0)
    with pytest.warns(UserWarning, match="only reflect the sizes of the classes"):
        svc.fit(X, y)
    probabilities = svc.predict_proba(X)[:, 1]
    assert_allclose(probabilities, y.mean(), atol=0.005)
    assert np.all(np.diff(probabilities[svc.decision_function(X).argsort()]) > 0)


@through(Matlab, Svmutil, Programs)
def test_cross_validation_reports_flat_probabilities(fit):
    with pytest.warns(UserWarning, match="in 2 of 2 folds, the probabilities"):
        fit.validate(np.array([1, 1, -1, -1]), np.array([[1.0], [2], [-1], [-2]]), "-b 1 -v 2")


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize(("rows", "classes"), [(2000, 2), (3000, 3)])
def test_nu_svc_on_random_labels(kernel, rows, classes):
    y, X = random_labels(rows, classes=classes)
    with pytest.warns(UserWarning, match="no margin between classes 0 and 1.*raise nu"):
        fitted = NuSVC(kernel=kernel).fit(X, y)
    assert fitted.n_iter_.max() < 100 * rows
    assert np.isfinite(fitted.decision_function(X)).all()
    assert fitted.score(X, y) >= np.bincount(y).max() / rows


def test_nu_svc_without_a_margin_in_every_interface(fit):
    y, X = random_labels(300)
    with pytest.warns(UserWarning, match="no margin"):
        fitted = fit(y, X, "-s 1 -t 0")
    assert np.mean(fitted.labels(X) == y) >= np.bincount(y).max() / len(y)


def test_nu_svc_without_a_margin_in_cross_validation():
    with pytest.warns(UserWarning, match="in 3 of 3 folds, nu-SVC finds no margin"):
        assert 40 < svmtrain(*random_labels(600), "-s 1 -t 0 -v 3") < 60


@pytest.mark.parametrize("options", ["", "-s 1", "-t 0"])
def test_every_pair_takes_steps_however_short_the_time(options):
    rng = np.random.default_rng(0)
    y = np.arange(2400) % 8
    X = rng.standard_normal((2400, 8)) + 3 * np.eye(8)[y]
    with pytest.warns(ConvergenceWarning):
        model = svmtrain(y, X, f"-q {options}", time_limit=1e-9)
    assert model.iterations.min() > 0
    assert svmpredict(y, X, model, "-q")[1][0] > 70


@pytest.mark.parametrize("options", ["-t 0", "-t 0 -c 100", "-t 1", "-g 1e-4", "-s 1 -n 0.1"])
@pytest.mark.parametrize("rows", [300, 6000])
def test_a_classifier_that_runs_out_of_time_is_no_worse_than_a_constant(options, rows):
    y, X = lopsided(rows)
    with pytest.warns(ConvergenceWarning):
        model = svmtrain(y, X, f"-q {options}", time_limit=1e-9)
    assert np.sum(svmpredict(None, X, model, "-q")[0] == y) >= np.sum(y == 0)


@pytest.mark.parametrize("estimator", [SVR, NuSVR])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_a_regression_that_runs_out_of_time_is_no_worse_than_the_mean(estimator, kernel):
    X = lopsided(3000)[1]
    y = np.exp(X[:, 0])
    with pytest.warns(ConvergenceWarning):
        fitted = estimator(kernel=kernel, C=100).fit(X, y, time_limit=1e-9)
    assert fitted.score(X, y) >= -1e-9


@pytest.mark.parametrize(
    ("kernel", "max_iter"),
    [("poly", 3), ("poly", 50), ("poly", 2000), ("linear", 3), ("linear", 15)],
)
def test_max_iter_on_a_large_problem_is_no_worse_than_a_constant(kernel, max_iter):
    """A polynomial of degree 1 poses the linear problem to SMO."""
    y, X = lopsided(6000)
    with pytest.warns(ConvergenceWarning):
        fitted = SVC(kernel=kernel, degree=1, gamma=1, max_iter=max_iter).fit(X, y)
    assert np.sum(fitted.predict(X) == y) >= np.sum(y == 0)


def test_max_iter_on_a_small_problem_gives_the_model_of_scikit_learn():
    y, X = lopsided(300)
    with warnings.catch_warnings(action="ignore"):
        ours, theirs = (kind(kernel="linear", max_iter=5).fit(X, y) for kind in (SVC, svm.SVC))
    assert theirs.score(X, y) < np.mean(y == 0)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)


@pytest.mark.parametrize(
    "call",
    [
        lambda y, K: svmtrain(y, K, "-q -t 4"),
        lambda y, K: svmtrain(y, K, "-q -t 4 -v 3"),
        lambda y, K: grid_search(y, K, "-t 4", C=[1], refit=False),
    ],
    ids=["fit", "cross-validation", "search"],
)
def test_a_kernel_that_is_not_symmetric_is_named_even_if_the_fit_converges(call):
    y, X = toy(60)
    with pytest.warns(UserWarning, match="not symmetric"):
        call(y, with_serials(X @ X.T + 1e-3 * X[:, :1]))
