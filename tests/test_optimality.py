"""Models meet the KKT conditions and predict their own formula, however the core stores data."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

import reference
from margrave import svmpredict, svmtrain
from problems import ENCODINGS, encoded, spread_out, targets, toy, unit_gamma
from reference import C_SVC, KERNELS, LINEAR, NU_SVC, POLYNOMIAL, PRECOMPUTED, RBF, SIGMOID, TYPES


def assert_optimal(y, X, options, tolerance=1e-3, C=1.0, nu=0.6, weights=None):
    options = f"-q {options} -e {tolerance} -c {C} -n {nu}"
    model = svmtrain(y, X, options, sample_weight=weights)
    assert model.converged
    assert reference.kkt_gap(model, y, X, C, nu, weights=weights) <= tolerance * 1.001
    assert_allclose(model.objective, reference.objectives(model, y, X), rtol=1e-4, atol=1e-4)
    return model


def assert_follows_formula(model, X):
    expected = reference.decisions(model, X)
    found = svmpredict(None, X, model, "-q")[2]
    assert_allclose(found, expected, rtol=1e-9, atol=1e-9 * (1 + abs(expected).max()))


def test_the_check_notices_a_loose_fit():
    X = toy()[1]
    for svm_type in TYPES:
        y = targets(X, svm_type)
        assert reference.kkt_gap(svmtrain(y, X, f"-q -s {svm_type} -e 0.3"), y, X) > 0.01


@pytest.mark.parametrize("svm_type", TYPES)
@settings(max_examples=30)
@given(
    name=st.sampled_from(ENCODINGS),
    kind=st.sampled_from([POLYNOMIAL, RBF]),
    rows=st.integers(12, 450),
    classes=st.integers(2, 4),
    seed=st.integers(0, 1000),
    C=st.sampled_from([0.01, 1, 30]),
    tolerance=st.sampled_from([1e-2, 1e-3, 1e-6]),
    weighted=st.booleans(),
)
def test_random_problems(svm_type, name, kind, rows, classes, seed, C, tolerance, weighted):
    X = encoded(name, rows, seed)
    y = targets(X, svm_type, classes, seed)
    weights = np.random.default_rng(seed).uniform(0.7, 1.4, rows) if weighted else None
    options = f"-s {svm_type} -t {kind} -g {unit_gamma(X)} -r 1"
    assert_follows_formula(assert_optimal(y, X, options, tolerance, C, weights=weights), X)


@pytest.mark.parametrize("name", ENCODINGS)
@pytest.mark.parametrize("kind", [LINEAR, POLYNOMIAL, RBF, SIGMOID])
def test_every_encoding_and_kernel(name, kind):
    X = encoded(name, 790)
    X, new, gamma = X[:700], X[700:], unit_gamma(X)
    options = f"-t {kind} -g {gamma} -r {-0.2 if kind == SIGMOID else 0.5}"
    model = assert_optimal(targets(X, C_SVC), X, options, C=gamma if kind == LINEAR else 2)
    assert_follows_formula(model, new)
    assert_follows_formula(model, new.toarray() if sparse.issparse(new) else sparse.csr_array(new))


@pytest.mark.parametrize("svm_type", TYPES)
@pytest.mark.parametrize("options", ["-m 0.2", "-h 0"])
@pytest.mark.parametrize("name", ["real", "flags-sparse"])
def test_problems_that_shrink_and_overflow_the_cache(svm_type, options, name):
    X = encoded(name, 2500)
    options = f"-s {svm_type} -g {unit_gamma(X)} {options}"
    assert_optimal(targets(X, svm_type), X, options, C=3, nu=0.4)


@pytest.mark.parametrize("name", ["real-many-columns", "real-wide", "counts-wide", "pixels"])
@pytest.mark.parametrize("classes", [2, 4])
def test_large_problems_with_a_tiny_cache(name, classes):
    X = encoded(name, 2300)
    assert_optimal(targets(X, C_SVC, classes), X, f"-g {unit_gamma(X)} -m 0.01", C=5)


@pytest.mark.parametrize("svm_type", TYPES)
@pytest.mark.parametrize("kind", KERNELS)
def test_tolerance_below_single_precision(svm_type, kind):
    X = encoded("real", 600) + 0.5
    y = targets(X, svm_type)
    if kind == PRECOMPUTED:
        X = reference.with_serials(reference.kernel(X, X, RBF, gamma=0.1))
    model = assert_optimal(y, X, f"-s {svm_type} -t {kind} -g 0.02 -r 0.1", tolerance=1e-8)
    assert_follows_formula(model, X[:40])


@pytest.mark.parametrize("C", [100, 300, 1e3, 1e5])
def test_on_both_sides_of_the_switch_to_double_precision(C):
    X = encoded("real", 800)
    assert_optimal(targets(X, C_SVC), X, "-g 0.05", C=C)


@pytest.mark.parametrize("rows", [63, 64, 65, 319, 320, 321, 511, 512, 513])
@pytest.mark.parametrize("svm_type", [C_SVC, NU_SVC])
def test_sizes_around_the_edges_of_blocks(rows, svm_type):
    assert_optimal(*toy(rows), f"-s {svm_type}")


@pytest.mark.parametrize("kind", [POLYNOMIAL, RBF, SIGMOID])
@pytest.mark.parametrize("change", [1e-3, 1e-7, 200, 1e4])
def test_new_rows_may_leave_the_lattice(kind, change):
    X = encoded("pixels", 300)
    model = svmtrain(targets(X[:200], C_SVC), X[:200], f"-q -t {kind} -g 0.1")
    X[[205, 290], 4] += change
    assert_follows_formula(model, X[200:])
    assert_follows_formula(model, X[206:290])


@pytest.mark.parametrize("name", ["real-sparse", "counts-wide", "integers"])
@pytest.mark.parametrize("kind", [LINEAR, POLYNOMIAL, RBF])
def test_very_wide_rows(name, kind):
    X = encoded(name, 500)
    y, wide = targets(X[:450], C_SVC, 3), spread_out(X)
    model = svmtrain(y, wide[:450], f"-q -t {kind} -g {unit_gamma(X)} -c 0.1")
    assert reference.kkt_gap(model, y, X[:450], C=0.1) <= 1e-3
    K = reference.kernel(X[450:], X[model.sv_indices - 1], *model.Parameters[1:])
    expected = K @ reference.coefficients(model) - model.rho
    assert_allclose(svmpredict(None, wide[450:], model, "-q")[2], expected, atol=1e-9)


def test_class_weights_bound_the_coefficients():
    X = encoded("real", 900)
    y = targets(X, C_SVC, 3)
    model = svmtrain(y, X, "-q -c 2 -w7 5 -w-1 0.1")
    assert (
        reference.kkt_gap(model, y, X, 2, weights=np.select([y == 7, y == -1], [5, 0.1], 1)) < 1e-3
    )


@pytest.mark.parametrize("name", ["real", "real-sparse", "real-wide", "flags-sparse", "pixels"])
@pytest.mark.parametrize(("svm_type", "classes"), [(C_SVC, 2), (C_SVC, 5), (TYPES[-1], 2)])
def test_large_linear_problems_in_narrow_arithmetic(name, svm_type, classes):
    X = encoded(name, 4200)
    assert_optimal(targets(X, svm_type, classes), X, f"-s {svm_type} -t 0", C=unit_gamma(X))


@pytest.mark.parametrize("svm_type", TYPES)
@pytest.mark.parametrize("sharpness", [0.3, 10])
def test_large_rbf_problems_in_narrow_arithmetic(svm_type, sharpness):
    X = toy(4200)[1]
    X[::100] *= 5
    options = f"-s {svm_type} -g {sharpness / X.shape[1]}"
    assert_optimal(targets(X, svm_type), X, options, tolerance=1e-4, C=10)


@pytest.mark.parametrize("columns", [128, 129, 256, 257, 700])
@pytest.mark.parametrize("step", [1, np.pi / 3])
def test_products_that_span_several_blocks_of_features(columns, step):
    X = np.random.default_rng(0).integers(1, 200, (330, columns)) ** step
    model = assert_optimal(targets(X[:300], C_SVC), X[:300], f"-g {1 / (columns * X.var())}")
    assert_follows_formula(model, X[300:])
    assert_follows_formula(model, X[300:301])
