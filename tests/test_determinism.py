"""Results depend on the data and the settings, never on how the work is divided."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from margrave import _core, svmpredict, svmtrain
from problems import ENCODINGS, encoded, targets, toy, unit_gamma
from reference import (
    C_SVC,
    LINEAR,
    POLYNOMIAL,
    RBF,
    SIGMOID,
    TYPES,
    assert_same_model,
    kkt_gap,
    with_serials,
)

DIVISIONS = [(2, 1024), (5, 0.5), (1, 0.01), (3, 4)]


def assert_independent_of_threads_and_memory(y, X, options):
    expected = svmtrain(y, X, f"-q {options}", threads=1)
    values = svmpredict(None, X, expected, "-q", threads=1)[2]
    for threads, memory in DIVISIONS:
        model = svmtrain(y, X, f"-q {options} -m {memory}", threads=threads)
        assert_same_model(model, expected)
        assert_array_equal(svmpredict(None, X, model, "-q", threads=threads)[2], values)


@pytest.mark.parametrize("name", ENCODINGS)
def test_threads_and_memory_for_every_encoding(name):
    X = encoded(name, 1500)
    assert_independent_of_threads_and_memory(targets(X, C_SVC, 3), X, f"-g {unit_gamma(X)} -c 4")


@pytest.mark.parametrize("svm_type", TYPES)
@pytest.mark.parametrize("options", ["-b 1", "-t 0 -c 0.05", "-e 1e-7"])
def test_threads_and_memory_for_every_type(svm_type, options):
    X = encoded("real", 800) + 0.5
    assert_independent_of_threads_and_memory(targets(X, svm_type), X, f"-s {svm_type} {options}")


@pytest.mark.parametrize("options", ["-s 0", "-s 0 -b 1", "-s 3"])
def test_threads_and_memory_in_cross_validation(options):
    X = encoded("real", 700)
    y = targets(X, int(options[3]), 3)
    scores = {svmtrain(y, X, f"-v 3 {options} -m {m}", threads=t) for t, m in DIVISIONS}
    assert len(scores) == 1


def assert_independent_of_batch(model, X):
    whole = svmpredict(None, X, model, "-q")[2]
    order = np.random.default_rng(0).permutation(len(whole))
    for rows in [order, order[:37], *order[:20, None]]:
        assert_array_equal(svmpredict(None, X[rows], model, "-q")[2], whole[rows])


@pytest.mark.parametrize("name", ENCODINGS)
@pytest.mark.parametrize("kind", [LINEAR, RBF])
def test_a_row_does_not_depend_on_its_batch(name, kind):
    X, new = encoded(name, 200), encoded(name, 150, seed=1)
    options = f"-q -t {kind} -g {unit_gamma(X)} -c {unit_gamma(X)}"
    assert_independent_of_batch(svmtrain(targets(X, C_SVC, 3), X, options), new)


@pytest.mark.parametrize("kind", [POLYNOMIAL, RBF, SIGMOID])
def test_a_row_does_not_depend_on_neighbours_that_leave_the_lattice(kind):
    X = encoded("pixels", 200)
    model = svmtrain(targets(X, C_SVC), X, f"-q -t {kind} -g 0.1")
    assert_independent_of_batch(model, encoded("nearly-pixels", 150, seed=1))


def test_a_row_does_not_depend_on_distant_neighbours():
    X, new = encoded("real", 200), encoded("real", 150, seed=1)
    X[::3, 0] += 1e6
    new[::40, 0] += 1e6
    assert_independent_of_batch(svmtrain(targets(X[:, 1:], C_SVC), X, "-q"), new)


def measurements():
    """Objectives and decision values of tight fits that run every vector loop, tails included."""
    found = {}
    for number, name in enumerate(ENCODINGS):
        for kind in [LINEAR, POLYNOMIAL, RBF, SIGMOID]:
            svm_type, rows = (number + kind) % 5, [101, 403][(number + kind // 2) % 2]
            X = encoded(name, rows)
            y, gamma = targets(X, svm_type), unit_gamma(X)
            C = gamma if kind == LINEAR else 1
            if kind in (LINEAR, SIGMOID):
                # The others have no margin, or no scale, with these kernels.
                svm_type = C_SVC if svm_type < 3 else svm_type
                y = targets(X, svm_type)
            gamma *= 0.02 if kind == SIGMOID else 1
            options = f"-q -s {svm_type} -t {kind} -g {gamma} -r 0.1 -c {C} -n 0.537"
            assert kkt_gap(svmtrain(y, X, options), y, X, C, 0.537) < 1.001e-3, (name, options)
            model = svmtrain(y, X, f"{options} -e 1e-9")
            values = svmpredict(None, encoded(name, 37, seed=1), model, "-q")[2]
            found[f"{name} {options}"] = [*model.objective, *values.ravel()]
    return found


@pytest.fixture(scope="module")
def measure(run_python):
    code = (
        "import json, test_determinism as t;"
        "print(json.dumps([t._core.INSTRUCTION_SET, t.measurements()]))"
    )

    def measure(name):
        used, found = json.loads(run_python(code, MARGRAVE_SIMD=name).stdout)
        assert used == name
        return found

    return measure


@pytest.fixture(scope="module")
def scalar(measure):
    return measure("scalar")


@pytest.mark.parametrize("name", [n for n in _core.AVAILABLE_INSTRUCTION_SETS if n != "scalar"])
def test_instruction_set_agrees_with_scalar(name, measure, scalar):
    for case, values in measure(name).items():
        assert_allclose(values[0], scalar[case][0], rtol=1e-7, err_msg=case)
        assert_allclose(values[1:], scalar[case][1:], rtol=1e-5, atol=1e-5, err_msg=case)


def test_an_unknown_instruction_set_is_refused(run_python):
    result = run_python("import margrave", check=False, MARGRAVE_SIMD="mmx")
    assert result.returncode != 0
    assert "MARGRAVE_SIMD must be one of" in result.stderr


def test_a_kernel_matrix_that_rounding_left_asymmetric():
    y, X = toy(600)
    K = (X @ X.T + 1) ** 2 * np.random.default_rng(0).uniform(1, 1 + 1e-7, (600, 600))
    models = [svmtrain(y, with_serials(K), "-q -t 4", threads=threads) for threads in (1, 2)]
    assert_same_model(*models)
