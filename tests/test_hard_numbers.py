"""Inputs on which careless arithmetic goes wrong."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import reference
from interfaces import Matlab, Programs, Svmutil, through, with_flags
from margrave import ConvergenceWarning, svmpredict, svmtrain
from margrave.estimators import SVC
from problems import encoded, targets, toy
from reference import C_SVC, EPSILON_SVR, kkt_gap


def values(X, model):
    return svmpredict(None, X, model, "-q")[2]


@pytest.mark.parametrize("offset", [1e4, 1e8, 1.7e9])
@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_array])
def test_rbf_ignores_an_offset(fit, offset, form):
    y, X = toy()
    shifted = form(X + offset)
    # What is left of the data after the shift has rounded it.
    left = reference.dense(shifted).astype(float) - offset
    expected = Matlab(y, left, "-e 1e-8").values(left)
    assert_allclose(fit(y, shifted, "-e 1e-8").values(shifted), expected, atol=1e-6)


@pytest.mark.parametrize("rows", [200, 700])
def test_rbf_with_a_timestamp_that_is_sometimes_zero(rows):
    y, X = toy(rows)
    X[:, 3] = np.where(np.arange(rows) % 3, X[:, 3] + 1.7e9, 0)
    model = svmtrain(y, X, "-q")
    assert kkt_gap(model, y, X) < 1e-3
    assert_allclose(values(X, model), reference.decisions(model, X), atol=1e-6)


@pytest.mark.parametrize("rows", [200, 4200])
@pytest.mark.parametrize("fill", [1.7e9, 1e15, 1e20, -9.9e99])
def test_a_column_that_mostly_holds_a_fill_value(rows, fill):
    y, X = toy(rows)
    X[np.arange(rows) % 3 > 0, 2] = fill
    model = svmtrain(y, X, "-q")
    assert kkt_gap(model, y, X) < 1e-3
    assert_allclose(values(X[:99], model), reference.decisions(model, X[:99]), atol=1e-6)


@pytest.mark.parametrize("whole", [False, True])
def test_an_offset_on_the_routes_of_large_problems(whole):
    y, X = toy(4200)
    X, gamma = (np.round(8 * X), 1 / 256) if whole else (X, 1 / 4)
    model = svmtrain(y, X + 1.7e9, f"-q -g {gamma}")
    assert kkt_gap(model, y, X + 1.7e9) < 1e-3


def test_a_linear_model_whose_rho_would_overflow_is_refused():
    X = toy(40)[1]
    X[:, 0] = 1.7e308
    with pytest.raises(ValueError, match="too large"):
        svmtrain(X[:, 1], X, "-q -s 3 -t 0")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("svm_type", [0, 1, 3, 4])
def test_linear_kernel_ignores_an_offset(fit, form, svm_type):
    X = toy()[1]
    y, options = np.sign(X @ [1, -2, 0.5, 0]), f"-t 0 -s {svm_type} -e 1e-7"
    found = fit(y, form(X + 1e5), options).values(form(X + 1e5))
    assert_allclose(found, Matlab(y, X, options).values(X), atol=1e-4)


def test_two_rows_whose_kernel_values_differ_in_the_tenth_digit(fit):
    X = np.array([[1, 99999], [2, 99999]])
    assert_array_equal(fit([1, -1], X, "-t 1 -d 2").labels(X), [1, -1])


def assert_follows_formula(fitted, X):
    assert_allclose(abs(fitted.values(X)), abs(reference.decisions(fitted.model, X)[:, 0]), 0, 1e-6)


@pytest.mark.parametrize("rows", [200, 600])
def test_noisy_labels_and_a_huge_c(fit, rows):
    y, X = toy(rows)
    y[::5] *= -1
    fitted = fit(y, X, "-g 1e-3 -c 1e5")
    assert kkt_gap(fitted.model, y, X, C=1e5) < 2e-3
    assert_follows_formula(fitted, X)


@pytest.mark.parametrize("svm_type", [0, 3, 4])
@pytest.mark.parametrize(("options", "rows"), [("-t 0", 40), ("-t 0", 700), ("-t 1 -d 2", 40)])
def test_unscaled_data_reaches_the_optimum(svm_type, options, rows):
    y, X = toy(rows)
    y[::4] *= -1
    X *= [1, 10, 100, 1000] if options == "-t 0" else [1, 3, 10, 30]
    model = svmtrain(y, X, f"-q -s {svm_type} -c 100 {options}")
    assert kkt_gap(model, y, X, C=100) < 2e-3


def test_nu_svr_that_needs_next_to_nothing_of_its_budget():
    X = 100 * toy(12)[1]
    y = targets(X, EPSILON_SVR)
    assert_allclose(values(X, svmtrain(y, X, "-q -s 4 -t 1 -c 100"))[:, 0], y, atol=1e-3)


def test_the_laplace_scale_under_tiny_weights():
    X = toy(40)[1]
    y, weights = 1e-30 * X[:, 0], np.full(40, 1e-300)
    [scale] = svmtrain(y, X, "-q -s 3 -b 1", sample_weight=weights).ProbA
    assert 0.5 < scale / abs(y).mean() < 2


def test_a_hopeless_fit_ends_and_admits_its_shortfall():
    y, X = toy(40)
    y[::4] *= -1
    # The gradient's rounding alone exceeds the tolerance.
    with pytest.warns(ConvergenceWarning, match="gap of.*unscaled"):
        model = svmtrain(y, X * [1, 1e2, 1e4, 1e6], "-q -t 1 -c 1e6")
    assert "not converged" in repr(model)


@with_flags
def test_so_does_a_cross_validation(fit):
    with pytest.warns(ConvergenceWarning, match="unscaled"):
        fit.validate(*toy(40), "-e 1e-30 -v 2")


def test_so_does_a_fold_behind_the_probabilities():
    y, X = toy(30, seed=4)
    steps = SVC(C=100).fit(X, y).n_iter_[0]
    # The whole converges within this limit, but one of its folds needs more.
    with pytest.warns(ConvergenceWarning):
        fitted = SVC(C=100, max_iter=steps + 1, probability=True, random_state=0).fit(X, y)
    assert (fitted.fit_status_, fitted.n_iter_[0]) == (1, steps)


@pytest.mark.parametrize("rows", [60, 400])
def test_a_tolerance_that_no_arithmetic_can_meet(fit, rows):
    y, X = toy(rows)
    with pytest.warns(ConvergenceWarning) as caught:
        model = fit(y, X, "-e 1e-30").model
    assert "gap of" in str(caught[-1].message)
    assert not model.converged
    assert kkt_gap(model, y, X) < 1e-9


def test_huge_kernel_values_give_a_correct_fit(fit):
    y, X = toy()
    fitted = fit(y, X, "-t 1 -d 10 -g 1000")
    assert np.isfinite([*fitted.model.rho, *fitted.model.sv_coef.ravel()]).all()
    assert_array_equal(fitted.labels(X), y)


@pytest.mark.parametrize(("options", "scale"), [("-t 1 -d 200 -g 1000", 1), ("", 1e200)])
def test_overflow_in_training_is_an_error(fit, options, scale):
    y, X = toy()
    with pytest.raises(ValueError, match="too large"):
        fit(y, X * scale, options)


def test_overflow_in_prediction_is_an_error(fit):
    y, X = toy()
    with pytest.raises(ValueError, match="overflows on row 0"):
        fit(y, X, "-t 1").labels(X * 1e120)


def test_the_largest_c_is_a_hard_margin_or_an_error_that_names_it(fit):
    y, X = toy()
    assert_allclose(fit(y, X, "-c 1e308").values(X), fit(y, X, "-c 1e9").values(X), atol=0.05)
    with pytest.raises(ValueError, match=r"C .*is too large at 1e308"):
        fit(y, X, "-s 4 -c 1e308")


@pytest.mark.parametrize("rows", [50, 300])
def test_each_row_once_in_each_class(fit, rows):
    X, y = np.tile(toy(rows)[1], (2, 1)), np.repeat([1, -1], rows)
    assert_allclose(fit(y, X).values(X), 0, atol=1e-2)
    with pytest.raises(ValueError, match=r"no margin between classes -?1 and -?1"):
        fit(y, X, "-s 1")


@pytest.mark.parametrize(("scale", "weight"), [(1e-7, 1), (1, 1e-14)])
def test_nu_svc_finds_a_margin_in_any_units(scale, weight):
    y, X = toy()
    model = svmtrain(y, X * scale, "-q -s 1 -t 0 -n 0.7", sample_weight=np.full(200, weight))
    expected = Matlab(y, X, "-s 1 -t 0 -n 0.7 -e 1e-8").values(X)
    assert_allclose(values(X * scale, model)[:, 0], expected, atol=0.1)


@pytest.mark.parametrize("rows", [900, 4200])
def test_a_thin_margin_is_resolved_beyond_single_precision(rows):
    y, X = toy(rows)
    options = "-q -s 1 -n 0.7 -t 1 -d 2 -r 1 -g 1e-8"
    model = svmtrain(y, X, options)
    # To first order in gamma, this is the linear kernel.
    expected = values(X, svmtrain(y, X, "-q -s 1 -n 0.7 -t 0"))
    assert_allclose(values(X, model), expected, atol=0.05)
    assert model.iterations[0] < 100 * rows


def test_a_large_nu_svc_whose_kernel_is_zero():
    with pytest.raises(ValueError, match="no margin"):
        svmtrain(np.arange(2500) % 2, np.zeros((2500, 1)), "-s 1 -t 0")


def test_a_large_one_class_whose_tolerance_would_underflow():
    model = svmtrain(np.ones(2500), np.zeros((2500, 1)), "-q -s 2 -t 0 -n 1e-300 -e 1e-300")
    assert model.rho == 0


def test_a_fold_without_a_margin_votes_for_the_larger_class():
    # Only the last row tells the classes apart.
    y, X = np.array([1, 1, 1, 1, 2, 2]), np.array([[0], [0], [0], [0], [0], [1]])
    with pytest.warns(UserWarning, match="in 1 of 6 folds.*no margin between classes"):
        assert svmtrain(y, X, "-s 1 -t 0 -n 0.6 -v 6") == pytest.approx(400 / 6)
    with pytest.raises(ValueError, match="in every fold, nu-SVC finds no margin"):
        svmtrain(y, X * 0, "-s 1 -v 6")


@pytest.mark.parametrize("rows", [200, 900])
def test_an_indefinite_kernel_ends_at_a_kkt_point(fit, rows):
    y, X = toy(rows)
    for step in [1, -1]:
        model = fit(y[::step], X[::step], "-t 3 -g 1 -r -1").model
        assert kkt_gap(model, y[::step], X[::step]) < 1e-3


@pytest.mark.parametrize("kind", range(5))
def test_regression_with_every_target_inside_the_tube(fit, kind):
    X = toy(50)[1]
    y = 5 + 0.1 * np.tanh(targets(X, EPSILON_SVR))
    X = reference.with_serials(X @ X.T) if kind == reference.PRECOMPUTED else X
    fitted = fit(y, X, f"-s 3 -p 1 -t {kind}")
    model = fitted.model
    assert (model.totalSV, model.sv_coef.shape, model.SVs.shape[0]) == (0, (0, 1), 0)
    for copy in [fitted, pickle.loads(pickle.dumps(fitted))]:
        assert_allclose(copy.values(X), (y.min() + y.max()) / 2)


@pytest.mark.parametrize("rows", [200, 900])
def test_one_class_at_the_ends_of_nu(fit, rows):
    X = toy(rows)[1]
    assert np.isfinite(fit(np.ones(rows), X, "-s 2 -n 1").model.rho).all()
    fitted = fit(np.ones(rows), X, "-s 2 -n 1e-6 -g 0.05")
    assert (fitted.values(X) / fitted.model.rho).min() > -1e-2
    assert np.mean(fitted.labels(X) > 0) > 0.85


def test_a_fit_that_single_precision_cannot_finish_starts_again_in_double():
    X = np.random.default_rng(0).normal(0, 15, (4500, 1))
    model = svmtrain(np.ones(4500), X, "-q -s 2 -g 1")
    assert kkt_gap(model, np.ones(4500), X) <= 1e-3


@pytest.mark.parametrize(
    ("columns", "scale", "options"), [(1, 5, "-t 0"), (3, 0.12, "-t 1 -d 2 -g 2.3")]
)
def test_heavy_tails_do_not_stall_a_large_regression(columns, scale, options):
    rng = np.random.default_rng(0)
    X = rng.standard_t(2, (4300, columns))
    y, X = np.sin(2 * X[:, 0]), scale * X
    assert kkt_gap(svmtrain(y, X, f"-q -s 3 -c 30 {options}"), y, X, 30) <= 1e-3


def test_raw_pixels_with_the_default_gamma_warn(fit):
    X = np.random.default_rng(0).integers(0, 256, (100, 64), np.uint8)
    y = targets(X, C_SVC)
    with pytest.warns(UserWarning, match="nearly the identity"):
        model = fit(y, X).model
    assert (model.totalSV, model.Parameters[3]) == (100, 1 / 64)
    fit(y, X / 255)


@through(Matlab, Svmutil, Programs)
def test_they_warn_in_cross_validation_too(fit):
    X = np.random.default_rng(0).integers(0, 256, (100, 64), np.uint8)
    with pytest.warns(UserWarning, match="nearly the identity"):
        fit.validate(targets(X, C_SVC), X, "-v 3")
    fit.validate(targets(X, C_SVC), X / 255, "-v 3")


@pytest.mark.parametrize("is_function", [False, True])
@pytest.mark.parametrize("skew", [0, 0.1])
def test_a_fit_that_stops_short_names_a_kernel_that_is_not_symmetric(is_function, skew):
    y, X = toy()

    def kernel(A, B):
        return A @ B.T + skew * A[:, :1]

    svc = SVC(kernel=kernel if is_function else "precomputed", max_iter=5)
    with pytest.warns(UserWarning, match="stopped short|not symmetric") as caught:
        svc.fit(X if is_function else kernel(X, X), y)
    assert any("not symmetric" in str(note.message) for note in caught) == bool(skew)


@pytest.mark.parametrize("scale", [1e-100, 1e-8, 1e8, 1e100])
@pytest.mark.parametrize("name", ["real", "integers"])
def test_gamma_undoes_any_scale(scale, name):
    X = encoded(name, 150)
    y = targets(X, C_SVC)
    model = svmtrain(y, X * scale, f"-q -e 1e-8 -g {0.01 / scale**2}")
    expected = values(X, svmtrain(y, X, "-q -e 1e-8 -g 0.01"))
    assert_allclose(values(X * scale, model), expected, atol=1e-6)


@pytest.mark.parametrize("rows", [100, 500])
@pytest.mark.parametrize("svm_type", [3, 4])
def test_regression_ignores_an_offset_in_the_targets(rows, svm_type):
    X = toy(rows)[1]
    y, options = targets(X, svm_type), f"-q -s {svm_type} -e 1e-5"
    expected = values(X, svmtrain(y, X, options))
    assert_allclose(values(X, svmtrain(y + 1e8, X, options)) - 1e8, expected, atol=1e-3)


@pytest.mark.parametrize("X", [np.ones((20, 3)), np.zeros((20, 3)), sparse.csr_array((20, 0))])
@pytest.mark.parametrize("options", ["", "-t 0", "-t 1", "-b 1", "-s 2", "-s 3", "-s 4"])
@pytest.mark.filterwarnings("ignore:.*only reflect the sizes of the classes")
def test_identical_rows_give_a_constant(X, options):
    found = values(X, svmtrain(np.arange(20) % 2, X, f"-q {options}"))
    assert np.isfinite(found).all()
    assert np.ptp(found) == 0


def test_sizes_that_would_overflow_are_refused():
    y, X = toy()
    with pytest.raises(ValueError, match="y must be at most 1e100"):
        svmtrain(y * 1e300, X, "-q -s 3")
    with pytest.raises(ValueError, match="sample_weight must be at most 1e100"):
        svmtrain(y, X, "-q -s 2", sample_weight=np.full(len(y), 1e308))
