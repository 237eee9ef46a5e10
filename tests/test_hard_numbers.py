"""Inputs on which careless arithmetic goes wrong."""

import pickle
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import reference
from margrave import ConvergenceWarning, load_model, svmpredict, svmtrain
from problems import encoded, targets, toy
from reference import C_SVC, EPSILON_SVR, kkt_gap


def values(X, model):
    return svmpredict(None, X, model, "-q")[2]


@pytest.mark.parametrize("offset", [1e4, 1e8, 1.7e9])
@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_array])
def test_rbf_ignores_an_offset(offset, form, tmp_path):
    y, X = toy()
    shifted = form(X + offset)
    # What is left of the data after the shift has rounded it.
    left = reference.dense(shifted).astype(float) - offset
    expected = values(left, svmtrain(y, left, "-q -e 1e-8"))
    model = svmtrain(y, shifted, "-q -e 1e-8")
    model.save(tmp_path / "model")
    assert_allclose(values(shifted, model), expected, atol=1e-6)
    assert_allclose(values(shifted, load_model(tmp_path / "model")), expected, atol=1e-6)


@pytest.mark.parametrize("rows", [200, 700])
def test_rbf_with_a_timestamp_that_is_sometimes_zero(rows):
    y, X = toy(rows)
    X[:, 3] = np.where(np.arange(rows) % 3, X[:, 3] + 1.7e9, 0)
    model = svmtrain(y, X, "-q")
    assert kkt_gap(model, y, X) < 1e-3
    assert_allclose(values(X, model), reference.decisions(model, X), atol=1e-6)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("svm_type", [0, 1, 3, 4])
def test_linear_kernel_ignores_an_offset(form, svm_type, tmp_path):
    X = toy()[1]
    y, options = np.sign(X @ [1, -2, 0.5, 0]), f"-q -t 0 -s {svm_type} -e 1e-7"
    expected = values(X, svmtrain(y, X, options))
    model = svmtrain(y, form(X + 1e5), options)
    model.save(tmp_path / "model")
    assert_allclose(values(form(X + 1e5), model), expected, atol=1e-4)
    assert_allclose(values(form(X + 1e5), load_model(tmp_path / "model")), expected, atol=1e-4)


def test_two_rows_whose_kernel_values_differ_in_the_tenth_digit():
    X = [[1, 99999], [2, 99999]]
    model = svmtrain([1, -1], X, "-q -t 1 -d 2")
    assert model.converged
    assert_array_equal(svmpredict(None, X, model, "-q")[0], [1, -1])


@pytest.mark.parametrize("rows", [200, 600])
def test_noisy_labels_and_a_huge_c(rows):
    y, X = toy(rows)
    y[::5] *= -1
    model = svmtrain(y, X, "-q -g 1e-3 -c 1e5")
    assert kkt_gap(model, y, X, C=1e5) < 2e-3
    assert_allclose(values(X, model), reference.decisions(model, X), atol=1e-6)


@pytest.mark.parametrize("options", ["-t 0", "-t 1", "-t 0 -v 2"])
def test_unscaled_data_ends_and_admits_a_shortfall(options):
    y, X = toy(40)
    y[::4] *= -1
    X *= [1, 1e2, 1e4, 1e5]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = svmtrain(y, X, f"-q -c 1e6 {options}")
    for warning in caught:
        assert warning.category is ConvergenceWarning
        assert "gap of" in str(warning.message)
        assert "unscaled" in str(warning.message)
    if "-v" not in options:
        assert model.converged == (not caught) == ("not converged" not in repr(model))
        assert caught or kkt_gap(model, y, X, C=1e6) < 2e-3


@pytest.mark.parametrize("rows", [60, 400])
def test_a_tolerance_that_no_arithmetic_can_meet(rows):
    y, X = toy(rows)
    with pytest.warns(ConvergenceWarning, match="gap of"):
        model = svmtrain(y, X, "-q -e 1e-30")
    assert model.converged is False
    assert kkt_gap(model, y, X) < 1e-9


def test_huge_kernel_values_give_a_correct_fit():
    y, X = toy()
    model = svmtrain(y, X, "-q -t 1 -d 10 -g 1000")
    assert np.isfinite([*model.rho, *model.sv_coef.ravel(), *model.objective]).all()
    assert_array_equal(svmpredict(None, X, model, "-q")[0], y)


@pytest.mark.parametrize(("options", "scale"), [("-t 1 -d 200 -g 1000", 1), ("", 1e200)])
def test_overflow_in_training_is_an_error(options, scale):
    y, X = toy()
    with pytest.raises(ValueError, match="too large"):
        svmtrain(y, X * scale, options)


def test_overflow_in_prediction_is_an_error():
    y, X = toy()
    with pytest.raises(ValueError, match="overflows on row 0"):
        values(X * 1e120, svmtrain(y, X, "-q -t 1"))


@pytest.mark.parametrize("rows", [50, 300])
def test_each_row_once_in_each_class(rows):
    X, y = np.tile(toy(rows)[1], (2, 1)), np.repeat([1, -1], rows)
    assert_allclose(values(X, svmtrain(y, X, "-q")), 0, atol=1e-2)
    with pytest.raises(ValueError, match="no margin between classes 1 and -1"):
        svmtrain(y, X, "-q -s 1")


@pytest.mark.parametrize("rows", [200, 900])
def test_an_indefinite_kernel_ends_at_a_kkt_point(rows):
    y, X = toy(rows)
    for step in [1, -1]:
        model = svmtrain(y[::step], X[::step], "-q -t 3 -g 1 -r -1")
        assert kkt_gap(model, y[::step], X[::step]) < 1e-3


@pytest.mark.parametrize("kind", range(5))
def test_regression_with_every_target_inside_the_tube(kind, tmp_path):
    X = toy()[1]
    y = 5 + 0.1 * np.tanh(targets(X, EPSILON_SVR))
    X = reference.with_serials(X @ X.T) if kind == reference.PRECOMPUTED else X
    model = svmtrain(y, X, f"-q -s 3 -p 1 -t {kind}")
    assert (model.totalSV, model.sv_coef.shape, model.SVs.shape[0]) == (0, (0, 1), 0)
    model.save(tmp_path / "model")
    for copy in [model, load_model(tmp_path / "model"), pickle.loads(pickle.dumps(model))]:
        assert_allclose(values(X, copy), (y.min() + y.max()) / 2)


@pytest.mark.parametrize("rows", [200, 900])
def test_one_class_at_the_ends_of_nu(rows):
    X = toy(rows)[1]
    assert np.isfinite(svmtrain(np.ones(rows), X, "-q -s 2 -n 1").rho).all()
    model = svmtrain(np.ones(rows), X, "-q -s 2 -n 1e-6 -g 0.05")
    relative = values(X, model)[:, 0] / model.rho
    assert relative.min() > -1e-2
    assert np.mean(relative > 0) > 0.85


def test_raw_pixels_with_the_default_gamma_warn():
    X = np.random.default_rng(0).integers(0, 256, (100, 64), np.uint8)
    y = targets(X, C_SVC)
    with pytest.warns(UserWarning, match="nearly the identity"):
        model = svmtrain(y, X, "-q")
    assert (model.totalSV, model.Parameters[3]) == (100, 1 / 64)
    svmtrain(y, X / 255, "-q")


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
