"""The linear solver, as `-t 0` uses it: optimal by `reference`, and alike to LIBSVM."""

import os
import signal
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import peer
import reference
from margrave import ConvergenceWarning, grid_search, svmpredict, svmtrain
from problems import ENCODINGS, encoded, spread_out, targets, toy, unit_gamma
from reference import C_SVC, EPSILON_SVR, NU_SVC, NU_SVR, ONE_CLASS, assert_same_model, dense
from test_routes import traced

BOTH = [C_SVC, EPSILON_SVR]
LOW = {"tiny": 20, "medium": 20, "sample_rows": 1}
WIDE = LOW | {"hessian_columns": 0}
LINEAR_ROUTES = {"Newton", "CoordinateDescent", "ConjugateGradients"}


def large_gap(model, y, X, C=1.0):
    """`reference.kkt_gap` for one function, without a kernel matrix and with more digits."""
    centred, b = dense(X).astype(np.longdouble), np.zeros(len(y))
    centred -= np.median(dense(X), axis=0)
    b[model.sv_indices - 1] = model.sv_coef[:, 0]
    products = (centred @ (b.astype(np.longdouble) @ centred)).astype(float)
    rho = np.mean(products - svmpredict(None, X, model, "-q")[2].ravel())
    svm_type = int(model.Parameters[0])
    t = y if svm_type == EPSILON_SVR else np.where(y == model.Label[0], 1.0, -1.0)
    return reference.Function(svm_type, np.arange(len(y)), t, b, products, rho).gap(C, 0, 0.1)


def solved(y, X, options="", C=1.0, weights=None, thresholds=LOW):
    """A model that is checked to be optimal, and the routes that led to it."""
    options = f"-q -t 0 -c {C} {options}"
    model, routes = traced(lambda: svmtrain(y, X, options, sample_weight=weights), **thresholds)
    assert model.converged
    assert LINEAR_ROUTES & set(routes)
    assert reference.kkt_gap(model, y, X, C, weights=weights) <= 1.001e-3
    return model, set(routes)


def text(rows, columns=3000, seed=0):
    """Sparse rows of unit length, whose words are as unevenly frequent as real ones."""
    rng = np.random.default_rng(seed)
    words = (rng.zipf(1.2, (rows, 30)) % columns).ravel()
    X = sparse.csr_array((np.ones(words.size), (np.arange(rows).repeat(30), words)))
    X.data = np.log1p(X.data)
    return sparse.csr_array(X / np.sqrt((X * X).sum(1))[:, None])


def unscaled(rows, seed=0):
    """Measurements in mixed units, and indicators of which some are rare."""
    rng = np.random.default_rng(seed)
    indicators = np.eye(12)[np.minimum(rng.geometric(0.5, rows), 12) - 1]
    plain = np.column_stack([rng.standard_normal((rows, 4)), indicators])
    X = plain.copy()
    X[:, :4] = np.round(plain[:, :4] * [300, 100, 10, 1500] + [3000, 150, 15, 2000])
    return plain, X


@pytest.mark.parametrize("svm_type", BOTH)
@pytest.mark.parametrize("name", ENCODINGS)
def test_every_kind_of_matrix_agrees_with_libsvm(name, svm_type):
    X = encoded(name, 600 if name == "real-many-columns" else 300)
    y, C = targets(X, svm_type), 2 * unit_gamma(X)
    model, _ = solved(y, X, f"-s {svm_type}", C)
    theirs = peer.fields(peer.train(y, X, f"-q -t 0 -s {svm_type} -c {C} -e 1e-4"))
    theirs.SVs = dense(X)[theirs.sv_indices - 1]
    assert_allclose(reference.objectives(model, y, X), reference.objectives(theirs, y, X), 1e-4)
    assert_allclose(model.objective, reference.objectives(model, y, X), 1e-9)
    assert_allclose(svmpredict(None, X, model, "-q")[2], reference.decisions(theirs, X), atol=0.02)
    assert model.totalSV <= 1.02 * theirs.totalSV + 2


@pytest.mark.parametrize("svm_type", BOTH)
@pytest.mark.parametrize(
    ("make", "thresholds", "taken", "avoided"),
    [
        (lambda: toy(150)[1], LOW, {"Newton"}, {"RowSample", "CoordinateDescent"}),
        (lambda: toy(1200)[1], LOW, {"Newton", "RowSample"}, {"SparseHessian"}),
        (lambda: encoded("flags-sparse", 1500), LOW, {"Newton", "SparseHessian"}, set()),
        (lambda: text(500), WIDE, {"CoordinateDescent"}, {"Newton", "ConjugateGradients"}),
        (lambda: 10 * text(500, 400), WIDE, {"Extrapolation"}, {"Newton"}),
        (
            lambda: sparse.hstack([text(300), 300 * toy(300)[1]]),
            WIDE,
            {"ConjugateGradients"},
            set(),
        ),
    ],
    ids=["newton", "sample", "sparse-hessian", "descent", "extrapolation", "conjugate"],
)
def test_routes(svm_type, make, thresholds, taken, avoided):
    X = make()
    _, routes = solved(targets(X, svm_type), X, f"-s {svm_type}", thresholds=thresholds)
    assert taken <= routes
    assert not (avoided | {"Float64Points", "Float32Points", "Int16Points"}) & routes


@pytest.mark.parametrize(
    ("shape", "classes", "options", "taken"),
    [
        ((320, 4), 2, "", {"LibsvmSteps"}),
        ((400, 4), 2, "-c 0.01", {"LibsvmSteps"}),
        ((4096, 4), 2, "", {"LibsvmSteps", "Newton"}),
        ((4097, 4), 2, "", {"Newton"}),
        ((600, 4), 3, "", {"Newton"}),
        ((600, 200), 3, "", set()),
        ((5000, 4), 2, f"-s {NU_SVC}", set()),
        ((5000, 4), 2, f"-s {ONE_CLASS}", set()),
        ((2500, 4), 2, f"-s {NU_SVR}", set()),
    ],
)
def test_which_solver_is_chosen(shape, classes, options, taken):
    X = np.random.default_rng(0).standard_normal(shape)
    y = targets(X, C_SVC, classes)
    model, routes = traced(lambda: svmtrain(y, X, f"-q -t 0 {options}"))
    assert model.converged
    assert set(routes) & (LINEAR_ROUTES | {"LibsvmSteps"}) == taken


@pytest.mark.parametrize("svm_type", BOTH)
@pytest.mark.parametrize("C", [1e-5, 1e-2, 1, 1e2, 1e5])
@pytest.mark.parametrize("kind", ["signal", "noise", "separable"])
def test_any_c_converges(svm_type, C, kind):
    X = unscaled(8000)[0]
    y = targets(X, svm_type)
    if kind == "noise":
        y = np.random.default_rng(1).permutation(y)
    elif kind == "separable":
        y = X[:, 0] - X[:, 5] if svm_type == EPSILON_SVR else np.sign(X[:, 0] - X[:, 5])
    model = svmtrain(y, X, f"-q -t 0 -s {svm_type} -c {C}")
    assert model.converged
    assert large_gap(model, y, X, C) <= 1.001e-3


@pytest.mark.parametrize("C", [1e8, 1e12, 1e20])
def test_a_hard_margin(C):
    X = toy(6000)[1]
    y = np.sign(X[:, 0] + X[:, 1])
    X[:, 0] += 0.1 * y
    model = svmtrain(y, X, f"-q -t 0 -c {C}")
    assert model.converged
    assert model.totalSV <= 5
    assert (y * model.Label[0] * reference.decisions(model, X)[:, 0]).min() == pytest.approx(
        1, 1e-3
    )


@pytest.mark.parametrize("svm_type", BOTH)
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.float32, sparse.csr_array])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_unscaled_columns_converge(svm_type, form, offset):
    plain, X = unscaled(20_000)
    X[:, 2] += offset
    y = targets(plain, svm_type)
    model = svmtrain(y, form(X), f"-q -t 0 -s {svm_type} -c 0.3")
    assert model.converged
    assert large_gap(model, y, X, 0.3) <= 1.1e-3


def test_bytes_are_read_as_their_values():
    X = np.random.default_rng(0).integers(0, 256, (5000, 13), np.uint8)
    y = targets(X.astype(float), C_SVC)
    assert_same_model(svmtrain(y, X, "-q -t 0"), svmtrain(y, X.astype(float), "-q -t 0"))


def test_columns_that_are_far_apart():
    X = encoded("real-sparse", 900)
    y = targets(X, C_SVC)
    model, routes = traced(lambda: svmtrain(y, spread_out(X), "-q -t 0"), **LOW)
    assert routes["Newton"]
    found = svmpredict(None, spread_out(X), model, "-q")[2]
    assert_allclose(found, reference.decisions(solved(y, X)[0], X), atol=1e-9)


@pytest.mark.parametrize("thresholds", [LOW, WIDE], ids=["newton", "descent"])
@pytest.mark.parametrize("svm_type", BOTH)
def test_weights_and_many_classes(svm_type, thresholds):
    X = toy(900)[1] if thresholds is LOW else text(600)
    weights = np.random.default_rng(0).choice([0, 0.01, 1, 30], X.shape[0])
    solved(targets(X, svm_type, 4), X, f"-s {svm_type}", 1, weights, thresholds)


@pytest.mark.parametrize("kind", ["no-signal", "duplicates", "constant", "all-zeros"])
def test_a_degenerate_problem_has_as_few_support_vectors_as_libsvms(kind):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((1500, 3)), np.where(rng.random(1500) < 0.15, 1.0, -1.0)
    if kind == "duplicates":
        X, y = X.round(), np.where(X[:, 0] + X[:, 1] * X[:, 2] > 1, 1.0, -1.0)
    X = {"constant": np.ones_like(X), "all-zeros": 0 * X}.get(kind, X)
    assert solved(y, X)[0].totalSV <= 1.02 * peer.train(y, X, "-q -t 0").l


@pytest.mark.parametrize("svm_type", BOTH)
@pytest.mark.parametrize("C", [1e-4, 3e-3])
def test_few_or_no_free_coefficients_take_no_more_steps(svm_type, C):
    """With a small C, the bias is often free to move over a range."""
    for seed in range(60):
        X = toy(60 + 7 * seed, seed)[1]
        y = targets(X, svm_type, seed=seed) * 100 + 1000
        assert solved(y, X, f"-s {svm_type}", C)[0].iterations.max() < 80


@pytest.mark.parametrize("thresholds", [LOW, WIDE], ids=["newton", "descent"])
@pytest.mark.parametrize(("svm_type", "classes"), [(C_SVC, 2), (C_SVC, 3), (EPSILON_SVR, 2)])
@pytest.mark.filterwarnings("ignore:the best point is on the grid")
def test_folds_searches_and_probabilities_agree_with_smo(svm_type, classes, thresholds):
    X = toy(300)[1] + [0, 0, 0, 1e4] if thresholds is LOW else text(300)
    y, options = targets(X, svm_type, classes), f"-q -t 0 -e 1e-6 -s {svm_type}"

    def results():
        scores = grid_search(y, X, options, C=[0.1, 1, 10], folds=3, refit=False).scores
        model = svmtrain(y, X, f"{options} -b 1 -c 10")
        return np.concatenate([scores.ravel(), model.ProbA.ravel(), model.ProbB.ravel()])

    found, routes = traced(results, **thresholds)
    expected, others = traced(results, tiny=1000)
    assert routes["WarmStart"]
    assert LINEAR_ROUTES & set(routes)
    assert not LINEAR_ROUTES & set(others)
    assert_allclose(found, expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("svm_type", BOTH)
@pytest.mark.parametrize("name", ["narrow", "real-many-columns", "flags-sparse", "text"])
def test_threads_change_nothing(svm_type, name):
    X = (
        toy(40_000)[1]
        if name == "narrow"
        else text(3000)
        if name == "text"
        else encoded(name, 9000)
    )
    y = targets(X, svm_type)
    one, three = (svmtrain(y, X, f"-q -t 0 -s {svm_type}", threads=count) for count in (1, 3))
    assert_same_model(one, three)


@pytest.mark.parametrize("classes", [2, 3, 5])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_predictions_do_not_depend_on_the_batch(classes, form):
    X = dense(encoded("real-sparse", 3000))
    model, X = svmtrain(targets(X, C_SVC, classes), X, "-q -t 0"), form(X)
    whole = svmpredict(None, X, model, "-q", threads=3)[2]
    assert_allclose(whole, reference.decisions(model, X), atol=1e-9)
    for rows in (slice(0, 1), slice(2999, 3000), slice(77, 900)):
        assert_array_equal(svmpredict(None, X[rows], model, "-q", threads=1)[2], whole[rows])


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_nan_and_infinity_are_found(classes, form, value):
    X = np.column_stack([toy(5000)[1], np.zeros(5000)])
    y = targets(X, C_SVC, classes)
    model = svmtrain(y, X, "-q -t 0")
    X[4321, 4] = value
    with pytest.raises(ValueError, match="at row 4321, column 4"):
        svmtrain(y, form(X), "-q -t 0")
    with pytest.raises(ValueError, match="at row 4321, column 4"):
        svmpredict(None, form(X), model, "-q")


@pytest.mark.parametrize("svm_type", BOTH)
@pytest.mark.parametrize("name", ["narrow", "no-sample", "text"])
def test_a_fit_that_is_cut_short_is_feasible_and_no_worse_than_a_constant(svm_type, name):
    X = {
        "narrow": toy(30_000)[1],
        "no-sample": encoded("real-many-columns", 4200),
        "text": text(4200),
    }[name]
    y = targets(X, svm_type)
    with pytest.warns(ConvergenceWarning, match="time limit"):
        model = svmtrain(y, X, f"-q -t 0 -s {svm_type}", time_limit=1e-9)
    assert not model.converged
    assert abs(model.sv_coef).max() <= 1
    assert model.sv_coef.sum() == pytest.approx(0, abs=1e-9)
    found = svmpredict(None, X, model, "-q")[0]
    if svm_type == C_SVC:
        assert np.mean(found == y) >= (0.75 if name == "narrow" else 0.5)
    else:
        assert np.mean((found - y) ** 2) <= y.var() * (1 + 1e-9)


def slow_problem():
    """Noise, in so many columns that it takes many seconds."""
    rng = np.random.default_rng(0)
    return rng.integers(0, 2, 9000), rng.standard_normal((9000, 1400), np.float32), "-q -t 0 -c 1e3"


def test_progress_and_ending_a_fit_from_the_callback():
    def report(fraction):
        if fraction > 0:
            raise LookupError(fraction)

    with pytest.raises(LookupError) as raised:
        svmtrain(*slow_problem(), progress=report)
    assert raised.value.args[0] < 1


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c():
    problem, seen = slow_problem(), []
    timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        svmtrain(*problem, progress=seen.append)
    timer.join()
    assert max(seen, default=0) < 1
