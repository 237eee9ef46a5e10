"""The core's fit behind `LinearSVC` and `LinearSVR`, against scikit-learn's objective."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.svm import LinearSVC, LinearSVR

from margrave import _core
from problems import targets, toy
from reference import C_SVC, EPSILON_SVR, dense
from test_linear_solver import text, unscaled

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def fit(X, y, weights=None, **given):
    settings = {"class_weights": None, "C": 0.7, "epsilon": 0.2, "squared": False}
    settings |= {"intercept_scaling": 1.0, "tol": 1e-4, "max_iter": 1000, "threads": None}
    if not isinstance(X, np.ndarray):
        X = X.indptr.astype(np.uintp), X.indices.astype(np.uint32), X.data, X.shape[1]
    return _core.fit_linear(X, y, weights, **settings | given)


def objective(w, b, scaling, shortfalls, costs, squared):
    penalty = w @ w + (b / scaling) ** 2 if scaling else w @ w
    return penalty / 2 + costs @ np.maximum(shortfalls, 0) ** (1 + squared)


def problem(name, svm_type, classes=2):
    """Targets, rows, and sample weights of which some are zero."""
    plain, X = (
        unscaled(2000) if name == "unscaled" else [toy(500)[1] if name == "toy" else text(400)] * 2
    )
    y = targets(plain, svm_type, classes)
    y = np.unique(y, return_inverse=True)[1].astype(float) if svm_type == C_SVC else y
    return y, X, np.random.default_rng(0).choice([0, 0.5, 2], len(y))


@pytest.mark.parametrize("name", ["toy", "text", "unscaled"])
@pytest.mark.parametrize("squared", [False, True])
@pytest.mark.parametrize(("classes", "scaling"), [(2, 0.0), (2, 1.0), (3, 4.0)])
def test_classification(name, squared, classes, scaling):
    (y, X, weights), factors = problem(name, C_SVC, classes), np.array([0.5, 3, 1.5][:classes])
    ours = fit(
        X, y, weights, class_weights=list(factors), squared=squared, intercept_scaling=scaling
    )
    theirs = LinearSVC(
        C=0.7,
        loss="squared_hinge" if squared else "hinge",
        fit_intercept=scaling > 0,
        intercept_scaling=scaling or 1,
        class_weight=dict(enumerate(factors)),
        random_state=0,
    ).fit(dense(X), y, weights)
    assert ours.converged
    assert ours.coef.shape == theirs.coef_.shape
    intercepts = np.broadcast_to(theirs.intercept_, len(ours.coef))
    for k, positive in enumerate([1] if classes == 2 else range(classes)):
        signs = np.where(y == positive, 1, -1)
        costs = 0.7 * weights * np.where((signs > 0) | (classes == 2), factors[y.astype(int)], 1)
        found, expected = (
            objective(w, b, scaling, 1 - signs * (X @ w + b), costs, squared)
            for w, b in [(ours.coef[k], ours.intercept[k]), (theirs.coef_[k], intercepts[k])]
        )
        assert found <= expected * (1 + 1e-12)
        assert name == "unscaled" or found >= expected * (1 - 1e-2)


@pytest.mark.parametrize("name", ["toy", "text", "unscaled"])
@pytest.mark.parametrize("squared", [False, True])
@pytest.mark.parametrize("epsilon", [0, 0.2])
def test_regression(name, squared, epsilon):
    y, X, weights = problem(name, EPSILON_SVR)
    ours = fit(X, y, weights, squared=squared, epsilon=epsilon)
    loss = "squared_epsilon_insensitive" if squared else "epsilon_insensitive"
    theirs = LinearSVR(C=0.7, loss=loss, epsilon=epsilon, random_state=0).fit(dense(X), y, weights)
    found, expected = (
        objective(w, b, 1, abs(X @ w + b - y) - epsilon, 0.7 * weights, squared)
        for w, b in [(ours.coef[0], ours.intercept[0]), (theirs.coef_, theirs.intercept_[0])]
    )
    assert ours.converged
    assert found <= expected * (1 + 1e-12)


def test_squared_regression_without_a_tube_is_ridge_regression():
    y, X, weights = problem("unscaled", EPSILON_SVR)
    ours, A = fit(X, y, weights, squared=True, epsilon=0), np.column_stack([X, np.ones(len(y))])
    roots = np.sqrt(1.4 * weights)
    stacked = np.vstack([roots[:, None] * A, np.eye(17)]), np.r_[roots * y, np.zeros(17)]
    assert_allclose(np.r_[ours.coef[0], ours.intercept], np.linalg.lstsq(*stacked)[0], 1e-7)


@pytest.mark.parametrize("name", ["toy", "text"])
def test_the_limit_on_steps(name):
    y, X, _ = problem(name, C_SVC)
    result = fit(X, y, class_weights=[1, 1], max_iter=2)
    assert (result.iterations, result.converged) == (2, False)
    best_constant = max(y.mean(), 1 - y.mean())
    assert np.mean((X @ result.coef[0] + result.intercept > 0) == y) > best_constant


def test_threads_change_nothing():
    X = toy(30_000)[1]
    y = np.unique(targets(X, C_SVC, 4), return_inverse=True)[1].astype(float)
    one, three = (fit(X, y, class_weights=[1] * 4, threads=count) for count in (1, 3))
    assert_array_equal(one.coef, three.coef)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"C": 0}, "C must be positive"),
        ({"tol": np.nan}, "tol must be finite"),
        ({"epsilon": -1}, "epsilon must not be negative"),
        ({"intercept_scaling": -1}, "intercept_scaling must be"),
        ({"class_weights": [1, -1]}, "class_weight must be"),
        ({"class_weights": [1]}, "y must hold the numbers"),
    ],
)
def test_bad_parameters(given, message):
    y, X, _ = problem("toy", C_SVC)
    with pytest.raises(ValueError, match=message):
        fit(X, y, **given)
