"""`margrave.svmutil` beside `libsvm.svmutil`."""

import io
import pickle
from pathlib import Path

import numpy as np
import pytest
from libsvm import svmutil as theirs
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from margrave import ConvergenceWarning, libsvmwrite
from margrave import svmutil as ours
from problems import encoded, targets, toy

pytestmark = pytest.mark.usefixtures("in_scratch")
# The last column is empty, which automatic gamma counts in some forms only.
X = np.column_stack([toy(90)[1], np.zeros(90)])
y = targets(X, 0, classes=3)
FORMS = {
    "array": lambda X: X,
    "lists": lambda X: X.tolist(),
    "ragged": lambda X: [row[: 2 + i % 3] for i, row in enumerate(X.tolist())],
    "dictionaries": lambda X: [dict(reversed(list(enumerate(row, 1)))) for row in X.tolist()],
    "from zero": lambda X: [dict(enumerate(row)) for row in X.tolist()],
    "sparse": sparse.csr_matrix,
    "pairs": lambda X: [(np.array([2, 0, 1, 3]), row[[2, 0, 1, 3]]) for row in X],
}


def assert_same_prediction(mine, reference):
    assert [type(part) for part in mine] == [list, tuple, list]
    for part, expected in zip(mine, reference, strict=True):
        assert_allclose(part, expected, atol=1e-4)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("options", ["-c 4 -w7 2", "-s 4 -t 1 -d 2"])
def test_only_the_import_changes(form, options, capsys):
    x, options = FORMS[form](X), f"{options} -e 1e-7 -q"
    mine, reference = (module.svm_train(list(y), x, options) for module in (ours, theirs))
    assert mine.param.gamma == reference.param.gamma
    for getter in ["svm_type", "nr_class", "nr_sv", "labels", "sv_indices", "SV"]:
        assert getattr(mine, f"get_{getter}")() == getattr(reference, f"get_{getter}")()
    assert_allclose(mine.get_sv_coef(), reference.get_sv_coef(), atol=1e-3)
    assert_allclose(
        [mine.rho[0], mine.sv_coef[0][1]], [reference.rho[0], reference.sv_coef[0][1]], atol=1e-3
    )
    assert capsys.readouterr().out == ""
    assert_same_prediction(ours.svm_predict(y, x, mine), theirs.svm_predict(y, x, reference))


@pytest.mark.parametrize("training", ["array", "from zero"])
@pytest.mark.parametrize("test", FORMS)
def test_forms_line_up_with_each_other(training, test):
    results = []
    for module in [ours, theirs]:
        model = module.svm_train(y, FORMS[training](X), "-e 1e-7 -q")
        results.append(module.svm_predict([], FORMS[test](X), model, "-q"))
    assert_same_prediction(*results)


@pytest.mark.parametrize("svm_type", [0, 2, 3])
def test_each_loads_the_others_probability_models(svm_type):
    for writer in [ours, theirs]:
        writer.svm_save_model("model", writer.svm_train(y, X, f"-s {svm_type} -b 1 -q"))
        mine, reference = ours.svm_load_model("model"), theirs.svm_load_model("model")
        assert mine.is_probability_model()
        assert mine.get_sv_indices() == reference.get_sv_indices()
        assert_same_prediction(
            ours.svm_predict(y, X, mine, "-b 1"), theirs.svm_predict(y, X, reference, "-b 1")
        )
        if svm_type == ours.EPSILON_SVR:
            assert mine.get_svr_probability() == reference.get_svr_probability()


@pytest.mark.parametrize("form", ["array", "lists", "from zero", "sparse"])
def test_precomputed_kernels(form):
    kernel = FORMS[form](np.column_stack([np.arange(1, 91), X @ X.T]))
    results = []
    for module in [ours, theirs]:
        model = module.svm_train(module.svm_problem(y, kernel, isKernel=True), "-t 4 -e 1e-7 -q")
        serials = [vector[0] for vector in model.get_SV()]
        results.append((serials, module.svm_predict(y, kernel, model, "-q")))
    assert results[0][0] == results[1][0]
    assert_same_prediction(results[0][1], results[1][1])


def test_parameters_have_libsvms_attributes():
    options = "-s 1 -t 3 -d 2 -g 0.5 -r 1 -m 7 -e 0.1 -c 3 -n 0.2 -p 0.3 -h 0 -b 1 -v 4 -w-1 5"
    mine, reference = ours.svm_parameter(options.split()), theirs.svm_parameter(options)
    for name in vars(mine).keys() - {"weight", "weight_label", "quiet", "time_limit"}:
        assert getattr(mine, name) == getattr(reference, name), name
    assert (mine.weight_label, mine.weight) == ([-1], [5])
    for enumeration in ["svm_forms", "kernel_names"]:
        for member in getattr(theirs, enumeration):
            assert getattr(ours, enumeration)[member.name] == getattr(ours, member.name) == member


def test_changed_parameters_count_and_gamma_is_written_back():
    problem, param = ours.svm_problem(y, X), ours.svm_parameter("-q")
    param.kernel_type, param.C, param.probability = ours.POLY, np.float32(8), True
    model = ours.svm_train(problem, param)
    assert (problem.l, problem.n, param.gamma) == (90, 4, 0.25)
    assert model.probA == ours.svm_train(y, X, "-t 1 -c 8 -b 1").probA
    assert pickle.loads(pickle.dumps(model)).get_SV() == model.get_SV()
    param.cross_validation, param.nr_fold = True, 3
    assert ours.svm_train(problem, param) == ours.svm_train(y, X, "-t 1 -c 8 -b 1 -v 3")


@pytest.mark.parametrize("first", [0, 1])
def test_reading(first):
    text = f"1 {first}:0.5 3:0\n-1\n2 2:4\n"
    Path("data").write_text(text)
    for source in ["data", Path("data"), io.StringIO(text), io.BytesIO(text.encode())]:
        assert ours.svm_read_problem(source) == theirs.svm_read_problem("data")
    libsvmwrite("data", y, X, zero_based=not first)
    mine, reference = (module.svm_read_problem("data", True) for module in (ours, theirs))
    assert type(mine[1]) is sparse.csr_matrix
    assert_array_equal(mine[0], reference[0])
    assert_array_equal(mine[1].toarray(), reference[1].toarray())


@pytest.mark.parametrize("lower", [-1, 0])
def test_scaling(lower):
    x = sparse.csr_matrix(encoded("counts-wide", 40))
    mine, reference = (module.csr_find_scale_param(x, lower) for module in (ours, theirs))
    for name in ["coef", "offset"]:
        assert_allclose(
            mine[name], np.ravel(sparse.csr_array(np.atleast_2d(reference[name])).toarray())
        )
    assert_allclose(ours.csr_scale(x, mine).toarray(), theirs.csr_scale(x, reference).toarray())
    assert ours.csr_scale(x[:, :9], mine).shape == x.shape
    with pytest.warns(UserWarning, match="only 901"):
        assert ours.csr_scale(sparse.hstack([x, x]), mine).shape == x.shape


def test_evaluations():
    assert_allclose(ours.evaluations(y, X[:, 0].round()), theirs.evaluations(y, X[:, 0].round()))
    assert np.isnan(ours.evaluations([1, 2], [3, 3])[2])


def test_a_time_limit_is_passed_on():
    X = np.random.default_rng(0).normal(size=(3000, 5))
    with pytest.warns(ConvergenceWarning, match="time limit of 1e-09 s"):
        ours.svm_train(X[:, 0] > 0, X, ours.svm_parameter("-q --time-limit 1e-9"))


def test_a_problem_gives_its_rows_as_a_matrix():
    problem = ours.svm_problem([1, -1, 1], [{3: 1.5, 1: 2}, {}, {2.0: 4, 5: 0}])
    assert (problem.l, problem.n) == (3, 3)
    assert problem.x.toarray().tolist() == [[2, 0, 1.5, 0, 0], [0] * 5, [0, 4, 0, 0, 0]]


def test_a_huge_index_costs_nothing():
    x = [{2_000_000_000: 1}, {1: 1}]
    model = ours.svm_train([1, 2], x, "-g 1")
    assert (model.get_SV(), ours.svm_predict([1, 2], x, model)[0]) == (x, [1, 2])


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: ours.svm_train(y), TypeError, "takes"),
        (lambda: ours.svm_train(y, X, 5), TypeError, "options"),
        (lambda: ours.svm_train(y, X, "-c8"), ValueError, "-c8"),
        (lambda: ours.svm_train(y[1:], X), ValueError, "89 values"),
        (lambda: ours.svm_train([], []), ValueError, "rows"),
        (lambda: ours.svm_train([1, 2], [1, 2]), ValueError, "two dimensions"),
        (lambda: ours.svm_train([1], [{-1: 1}]), ValueError, "index"),
        (lambda: ours.svm_train([1], [{1.5: 1}]), ValueError, "index"),
        (lambda: ours.svm_predict(y, X, 80.0), TypeError, "with -v"),
        (lambda: ours.svm_predict(y, X, ours.svm_train(y, X), "-b 1"), ValueError, "-b 1"),
        (lambda: ours.svm_load_model("absent"), FileNotFoundError, "absent"),
        (lambda: ours.evaluations([1], [1, 2]), ValueError, "pv has 2"),
    ],
)
def test_errors(call, error, cause):
    with pytest.raises(error, match=cause):
        call()


def test_a_stored_problem_still_loads():
    state = pickle.dumps({"y": [1, -1], "x": np.eye(2), "l": 2, "n": 2}, 2)[2:-1]
    problem = pickle.loads(b"\x80\x02cmargrave.svmutil._data\nsvm_problem\n)\x81" + state + b"b.")
    assert ours.svm_train(problem, "-q").get_nr_sv() == 2


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, FORMS["dictionaries"]])
def test_a_problem_holds_its_own_copy(form):
    labels, x = y.copy(), form(X)
    problem = ours.svm_problem(labels, x)
    expected = ours.svm_train(problem, "-q").rho
    labels[:] = labels[::-1].copy()
    if isinstance(x, list):
        x[0][1] = 99
    else:
        x *= 3
    assert ours.svm_train(problem, "-q").rho == expected


def test_changing_a_models_kernel_changes_its_predictions():
    results = []
    for module in [ours, theirs]:
        model = module.svm_train(y, X, "-e 1e-7 -q")
        model.param.gamma = 3
        results.append(module.svm_predict(y, X, model, "-q"))
    assert_same_prediction(*results)
    with pytest.raises(AttributeError, match="rho"):
        ours.svm_train(y, X, "-q").rho = (0, 0, 0)
