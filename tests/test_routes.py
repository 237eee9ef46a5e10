"""Each route through the solver is taken where it should be, and ends at the optimum.

Lowered thresholds send small problems along the routes of large ones, so that `reference` can
judge them quickly.
"""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from margrave import _core, grid_search, svmtrain
from problems import encoded, targets, toy, unit_gamma
from reference import C_SVC, NU_SVC, NU_SVR, TYPES, kkt_gap

LARGE = {"tiny": 20, "small": 100, "medium": 150, "working_set": 64}


def traced(call, **thresholds):
    """The result of `call`, and how often it took each route."""
    result, routes = _core.trace_routes(call, thresholds)
    return result, Counter(routes)


def optimal_routes(y, X, options="", C=1.0, nu=0.5, tolerance=1e-3, **thresholds):
    options = f"-q -c {C} -n {nu} -e {tolerance} {options}"
    model, routes = traced(lambda: svmtrain(y, X, options), **thresholds)
    assert model.converged
    assert kkt_gap(model, y, X, C, nu) <= 1.001 * tolerance
    return set(routes)


@pytest.mark.parametrize("svm_type", TYPES)
@pytest.mark.parametrize(
    ("options", "thresholds", "taken", "avoided"),
    [
        ("", {"tiny": 1000}, {"LibsvmSteps"}, {"OverRelaxedSteps", "Shrinking", "WorkingSet"}),
        ("-h 0", {"tiny": 20, "medium": 20}, {"OverRelaxedSteps"}, {"LibsvmSteps", "WorkingSet"}),
        ("", LARGE, {"WorkingSet", "Shrinking", "Float32Arithmetic"}, {"LibsvmSteps"}),
        ("-h 0", LARGE, {"WorkingSet"}, {"Shrinking"}),
        ("-h 0", {"tiny": 1000, "round_steps": 1}, {"ActiveSet"}, {"WorkingSet"}),
        ("", LARGE | {"round_steps": 1}, {"ActiveSet", "WorkingSet"}, {"LibsvmSteps"}),
    ],
)
def test_methods(svm_type, options, thresholds, taken, avoided):
    X = toy(300)[1]
    routes = optimal_routes(targets(X, svm_type), X, f"-s {svm_type} {options}", **thresholds)
    assert taken <= routes
    assert not avoided & routes


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize(
    ("name", "is_integer", "layout"),
    [
        ("real", False, "DenseRows"),
        ("real-sparse", False, "SparseRows"),
        ("real-wide", False, "WideRows"),
        ("pixels", True, "DenseRows"),
        ("flags-sparse", True, "SparseRows"),
        ("counts-wide", True, "WideRows"),
        ("nearly-pixels", False, "DenseRows"),
    ],
)
def test_encodings_and_precisions(name, is_integer, layout, is_large):
    X = encoded(name, 250)
    thresholds = LARGE if is_large else {}
    routes = optimal_routes(targets(X, C_SVC), X, f"-g {unit_gamma(X)}", **thresholds)
    points = "Int16Points" if is_integer else "Float32Points" if is_large else "Float64Points"
    assert {points, layout, "Float32Cache"} <= routes
    assert ("Float32Arithmetic" in routes) == is_large


@pytest.mark.parametrize(
    ("rows", "classes", "taken", "avoided"),
    [
        (320, 2, {"LibsvmSteps"}, {"OverRelaxedSteps"}),
        (600, 3, {"OverRelaxedSteps", "Shrinking"}, {"LibsvmSteps", "WorkingSet"}),
        (4096, 2, {"LibsvmSteps"}, {"Float32Arithmetic", "MergedDuplicates"}),
        (4097, 2, {"Float32Arithmetic", "MergedDuplicates"}, set()),
        (4098, 2, {"Float32Arithmetic", "MergedDuplicates", "WorkingSet"}, {"LibsvmSteps"}),
    ],
)
def test_the_default_thresholds(rows, classes, taken, avoided):
    X = toy(rows)[1]
    y = targets(X, C_SVC, classes)
    X[-1], y[-1] = X[0], y[0]
    routes = set(traced(lambda: svmtrain(y, X, "-q"))[1])
    assert taken <= routes
    assert not avoided & routes


def test_unscaled_features_call_for_the_active_set_method():
    y, X = toy(200)
    assert "ActiveSet" in optimal_routes(y, X * [1, 10, 100, 1000], "-t 0", C=10)


@pytest.mark.parametrize("svm_type", TYPES)
def test_duplicates_are_merged(svm_type):
    X = toy(80)[1]
    y, X = np.tile(targets(X, svm_type), 3), np.tile(X, (3, 1))
    assert "MergedDuplicates" in optimal_routes(y, X, f"-s {svm_type}", **LARGE)
    assert "MergedDuplicates" not in optimal_routes(y, X, f"-s {svm_type}")


def test_uncertain_gradients_are_computed_again():
    X = toy(300)[1]
    routes = optimal_routes(targets(X, C_SVC), X, C=30, tolerance=1e-4, **LARGE)
    assert {"Float32Arithmetic", "ExactGradients"} <= routes
    assert "Float64Retry" not in routes


def test_a_gap_that_keeps_reopening_is_closed_in_float64():
    X = toy(300)[1]
    routes = optimal_routes(targets(X, C_SVC), X, C=300, tolerance=1e-4, corrections=1, **LARGE)
    assert {"Float32Arithmetic", "Float64Retry"} <= routes


def one_thin_pair():
    """Three classes. The last two are so close that their margin is below float32's reach."""
    rng = np.random.default_rng(0)
    y = np.repeat([0.0, 1, 2], 100)
    return y, np.array([[1, 0], [0, 0], [0, 1e-4]])[y.astype(int)] + 1e-5 * rng.random((300, 2))


@pytest.mark.parametrize("thresholds", [{}, LARGE], ids=["cache", "arithmetic"])
def test_only_the_pair_that_is_too_coarse_is_redone(thresholds):
    y, X = one_thin_pair()
    model, routes = traced(lambda: svmtrain(y, X, "-q -s 1 -n 0.45"), **thresholds)
    assert routes["Float64Retry"] == 1
    assert routes["TighterTolerance"] > 0
    assert kkt_gap(model, y, X, nu=0.45) <= 1.001e-3
    if not thresholds:
        # Two pairs are solved once. The third is begun twice, and goes on for each tolerance.
        assert routes["LibsvmSteps"] - routes["TighterTolerance"] == 4


def test_only_the_folds_that_are_too_coarse_are_redone():
    y, X = one_thin_pair()
    accuracy, routes = traced(
        lambda: svmtrain(y, X, "-q -s 1 -n 0.45 -v 4"), **LARGE | {"medium": 99}
    )
    assert (accuracy, routes["Float64Retry"], routes["Float32Arithmetic"]) == (100, 4, 1)


def test_an_ordinary_margin_needs_no_tighter_tolerance():
    assert "TighterTolerance" not in optimal_routes(*toy(), f"-s {NU_SVC}")


def test_nu_svr_with_a_huge_c_becomes_epsilon_svr():
    X = toy(30)[1]
    y = targets(X, NU_SVR)
    model, routes = traced(lambda: svmtrain(y, X, "-q -s 4 -c 1e12"))
    assert routes["ZeroWidthTube"] == 1
    assert kkt_gap(model, y, X, 1e12) <= 1.001e-3


def test_a_search_shares_a_table_and_starts_warm():
    X = encoded("real-many-columns", 150)
    y, values = targets(X, C_SVC), [0.5, 2, 8]

    def search(options):
        options = f"-e 1e-6 -g 0.005 {options}"
        return traced(lambda: grid_search(y, X, options, C=values, folds=3, refit=False).scores)

    (scores, routes), (plain, others) = search(""), search("-m 0.01")
    assert (routes["KernelTable"], routes["WarmStart"], others["KernelTable"]) == (1, 6, 0)
    assert_array_equal(scores, plain)
    cold = [svmtrain(y, X, f"-q -e 1e-6 -g 0.005 -c {C} -v 3") for C in values]
    assert_allclose(scores.ravel(), cold)
