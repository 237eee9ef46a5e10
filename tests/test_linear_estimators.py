"""`LinearSVC` and `LinearSVR`, held to their objective and to scikit-learn's."""

import pickle
import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.class_weight import compute_class_weight

from margrave.estimators import LinearSVC, LinearSVR

SHAPES = {"tall": (900, 12, 1), "wide": (80, 600, 0.05), "square": (300, 250, 0.2)}


def problem(shape, classes=0, seed=0):
    rows, columns, density = SHAPES[shape]
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns)) * (rng.random((rows, columns)) < density)
    target = X @ rng.standard_normal(columns) / np.sqrt(columns * density) + 2
    target += rng.standard_normal(rows) / 3
    edges = np.quantile(target, np.linspace(0, 1, classes + 1)[1:-1] ** 2)
    return X, np.digitize(target, edges) if classes else target, rng.integers(0, 4, rows)


def objectives(fitted, X, y, weights=1):
    """For each function, the objective in NumPy."""
    coef = np.atleast_2d(fitted.coef_)
    values = X @ coef.T + fitted.intercept_
    costs = fitted.C * np.broadcast_to(weights, len(y))[:, None] * np.ones_like(values)
    if hasattr(fitted, "classes_"):
        classes = fitted.classes_
        factors = compute_class_weight(fitted.class_weight, classes=classes, y=y)[y][:, None]
        own = y[:, None] == classes[-len(coef) :]
        costs *= factors if len(classes) == 2 else np.where(own, factors, 1)
        excess = 1 - np.where(own, values, -values)
    else:
        excess = np.abs(values - y[:, None]) - fitted.epsilon
    losses = np.maximum(excess, 0) ** (2 if fitted.loss.startswith("squared") else 1)
    norms = (coef**2).sum(axis=1) + (fitted.intercept_ / fitted.intercept_scaling) ** 2
    return norms / 2 + (costs * losses).sum(axis=0)


def assert_as_good(kind, X, y, weights, **settings):
    """At least as low as scikit-learn with the same settings, and near its long run's optimum."""
    ours, theirs = kind(**settings).fit(X, y, weights), getattr(svm, kind.__name__)
    counts = 1 if weights is None else weights
    found = objectives(ours, X, y, counts)
    for effort, slack in [({}, 1e-6), ({"tol": 1e-9, "max_iter": 30_000}, 1e-4)]:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            peer = theirs(**settings, **effort, random_state=0).fit(X, y, weights)
        assert (found <= objectives(peer, X, y, counts) * (1 + slack)).all()
    for name in ["coef_", "intercept_", "n_iter_"]:
        assert np.shape(getattr(ours, name)) == np.shape(getattr(peer, name))
        assert type(getattr(ours, name)) is type(getattr(peer, name))


SETTINGS = [{}, {"C": 0.03, "intercept_scaling": 10}, {"C": 5, "fit_intercept": False}]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("settings", [*SETTINGS, {"class_weight": {0: 3, 1: 0.5}}])
def test_the_classifiers_objective(shape, loss, classes, settings):
    X, y, weights = problem(shape, classes)
    X = X if shape == "tall" else sparse.csr_matrix(X)
    assert_as_good(LinearSVC, X, y, weights if "C" in settings else None, loss=loss, **settings)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("loss", ["epsilon_insensitive", "squared_epsilon_insensitive"])
@pytest.mark.parametrize("epsilon", [0, 0.3])
@pytest.mark.parametrize("settings", SETTINGS)
def test_the_regressors_objective(shape, loss, epsilon, settings):
    X, y, weights = problem(shape)
    weights = weights if settings else None
    assert_as_good(LinearSVR, X, y, weights, loss=loss, epsilon=epsilon, **settings)


@pytest.mark.parametrize(("kind", "settings"), [(LinearSVC, {"loss": "hinge"}), (LinearSVR, {})])
def test_unscaled_columns_converge_where_scikit_learn_warns(kind, settings):
    X, y, _ = problem("tall", 2 * (kind is LinearSVC))
    X = X * np.logspace(-1, 4, 12) + 100
    with pytest.warns(ConvergenceWarning):
        peer = getattr(svm, kind.__name__)(**settings, random_state=0).fit(X, y)
    assert objectives(kind(**settings).fit(X, y), X, y) < 0.9 * objectives(peer, X, y)


def test_balanced_weights_are_those_of_scikit_learn():
    X, y, _ = problem("tall", 3)
    ours, theirs = (kind(class_weight="balanced", tol=1e-10) for kind in (LinearSVC, svm.LinearSVC))
    assert_allclose(ours.fit(X, y).coef_, theirs.fit(X, y).coef_, atol=1e-5)


@pytest.mark.parametrize("settings", [{"penalty": "l1"}, {"multi_class": "crammer_singer"}])
@pytest.mark.filterwarnings("ignore:Liblinear failed to converge")
def test_other_objectives_are_handed_to_scikit_learn(settings):
    X, y, _ = problem("wide", 3)
    ours, theirs = (kind(**settings, C=0.5, random_state=0) for kind in (LinearSVC, svm.LinearSVC))
    assert_array_equal(ours.fit(X, y).coef_, theirs.fit(X, y).coef_)


def test_too_few_iterations_give_a_warning():
    X, y, _ = problem("tall", 2)
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        assert LinearSVC(loss="hinge", max_iter=1).fit(X, y).n_iter_ == 1


def test_stored_estimators_still_load():
    stored = pickle.loads((Path(__file__).parent / "fixtures" / "linear-1.pickle").read_bytes())
    X = np.array([[4, 2], [-1, 0]])
    assert stored["classifier"].predict(X).tolist() == ["b", "a"]
    assert_allclose(stored["regressor"].predict(X), [9, -1], atol=0.01)
