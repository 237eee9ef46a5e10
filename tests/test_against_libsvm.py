"""Random small problems give what LIBSVM gives."""

import ctypes
import re
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import peer
import reference
from margrave import load_model, svmpredict, svmtrain
from problems import targets, toy
from reference import C_SVC, EPSILON_SVR, KERNELS, NU_SVC, ONE_CLASS, PRECOMPUTED, RBF, TYPES

every_type = pytest.mark.parametrize("svm_type", TYPES)
# LIBSVM rounds kernel values to float32, so its optimum is only this near the true one.
NEAR = {"rtol": 1e-3, "atol": 1e-3}


@st.composite
def cases(draw, svm_type, kind=None):
    kind = draw(st.sampled_from(KERNELS)) if kind is None else kind
    seed = draw(st.integers(0, 2**32 - 1))
    rows, columns = draw(st.integers(60, 110)), draw(st.integers(8, 14))
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows + 15, columns)) + 0.3
    if draw(st.booleans()):
        X = np.round(X * 8) / 8
    X[:, 3:] *= rng.random(X[:, 3:].shape) < draw(st.sampled_from([1, 0.4]))
    y = targets(X[:rows], svm_type, draw(st.integers(2, 4)), seed)
    if svm_type == NU_SVC:
        # nu-SVC divides by its margin. If a fold has none, LIBSVM's answer is rounding noise.
        X[:rows, :4] += 2 * (y[:, None] == [7, -1, 1, 0])
    if svm_type == ONE_CLASS:
        # Around the origin, a linear kernel's decision values would all be zero.
        X[:, :3] += 1
    if kind == PRECOMPUTED:
        X = reference.with_serials(reference.kernel(X, X[:rows], RBF, gamma=0.1))
    if draw(st.booleans()):
        X = sparse.csr_array(X)

    # A larger gamma makes the sigmoid's problem non-convex, with several right answers.
    gamma = 0.008 if kind == reference.SIGMOID else draw(st.sampled_from([0.05, 0.11, 0.3]))
    coef0 = -0.1 if kind == reference.SIGMOID else draw(st.sampled_from([0.5, 1]))
    epsilon = draw(st.sampled_from([0.01, 0.1, 0.4]))
    options = (
        f"-q -e 1e-7 -s {svm_type} -t {kind} -g {gamma} -r {coef0} -p {epsilon}"
        f" -d {draw(st.integers(2, 3))} -c {draw(st.sampled_from([0.3, 1, 4]))}"
        f" -n {draw(st.sampled_from([0.537, 0.613, 0.709]))} -h {draw(st.integers(0, 1))}"
    )
    if svm_type == C_SVC:
        options += draw(st.sampled_from(["", " -w7 2.5", " -w-1 0.6 -w7 1.3"]))
    return SimpleNamespace(y=y, X=X[:rows], new=X[rows:], options=options, epsilon=epsilon)


@every_type
@pytest.mark.parametrize("kind", KERNELS)
@settings(max_examples=10)
@given(data=st.data())
def test_objective_and_decision_values(svm_type, kind, data):
    case = data.draw(cases(svm_type, kind))
    ours, theirs = svmtrain(case.y, case.X, case.options), peer.train(case.y, case.X, case.options)
    fields = peer.fields(theirs)
    assert_array_equal(ours.Label, fields.Label)
    assert_array_equal(ours.Parameters, fields.Parameters)
    expected = reference.objectives(fields, case.y, case.X, case.epsilon)
    assert_allclose(ours.objective, expected, rtol=1e-4, atol=1e-6)

    labels, _, values = svmpredict(None, case.new, ours, "-q")
    their_labels, their_values = peer.predict(theirs, case.new)
    assert_allclose(values, their_values, **NEAR)
    clear = abs(their_values).min(1) > 1e-2
    assert_allclose(labels[clear], their_labels[clear], **NEAR)


@peer.needs_glibc
@every_type
@given(data=st.data(), seed=st.sampled_from([1, 0, 77, 2**32 - 5]))
@pytest.mark.filterwarnings("ignore:.*only reflect the sizes of the classes")
def test_probabilities(svm_type, data, seed):
    case = data.draw(cases(svm_type, RBF if svm_type == ONE_CLASS else None))
    options = case.options + " -b 1"
    ours, theirs = (
        svmtrain(case.y, case.X, options, seed=seed),
        peer.train(case.y, case.X, options, seed),
    )
    fields = peer.fields(theirs)
    if svm_type == ONE_CLASS:
        # Rounding decides on which side the boundary rows count, so any split of them is right.
        d = np.sort(peer.predict(theirs, case.X)[1][:, 0])
        splits = range(np.sum(d < -1e-4), np.sum(d < 1e-4) + 1)
        allowed = np.array([reference.density_marks(d, below) for below in splits])
        for marks in [fields.Prob_density_marks, ours.Prob_density_marks]:
            assert abs(allowed - marks).max(1).min() < 1e-4
    elif svm_type >= EPSILON_SVR:
        assert_allclose(ours.ProbA, fields.ProbA, **NEAR)
    else:
        # Where LIBSVM's curve runs backwards, ours is nearly flat.
        forwards = fields.ProbA < 0
        assert_allclose(ours.ProbA[forwards], fields.ProbA[forwards], **NEAR)
        assert np.all((ours.ProbA[~forwards] >= -0.01) & (ours.ProbA[~forwards] < 0))
        assert_allclose(ours.ProbB[forwards], fields.ProbB[forwards], **NEAR)
        if forwards.all():
            values = svmpredict(None, case.new, ours, "-q -b 1")[2]
            assert_allclose(values, peer.predict(theirs, case.new, True)[1], atol=3e-3)


@peer.needs_glibc
@every_type
@given(data=st.data(), folds=st.integers(2, 7), seed=st.sampled_from([1, 12345]))
def test_cross_validation(svm_type, data, folds, seed):
    case = data.draw(cases(svm_type))
    y = np.ones_like(case.y) if svm_type == ONE_CLASS else case.y
    options = f"{case.options} -v {folds}"
    expected = peer.train(y, case.X, options, seed)
    tolerance = 1e-3 if svm_type >= EPSILON_SVR else 1e-12
    assert svmtrain(y, case.X, options, seed=seed) == pytest.approx(expected, tolerance)


@peer.needs_glibc
@pytest.mark.parametrize("options", ["-v 4 -b 1", "-v 3 -b 1 -s 1", "-v 90"])
def test_cross_validation_by_probability_and_leaving_one_out(options):
    X = toy(90)[1]
    y, options = targets(X, C_SVC, 3), f"-q -e 1e-6 {options}"
    assert svmtrain(y, X, options) == pytest.approx(peer.train(y, X, options))


def assert_same_predictions(ours, theirs, X):
    has_columns = len(ours.ProbB) or len(ours.Prob_density_marks)
    for probability in {False, bool(has_columns)}:
        labels, _, values = svmpredict(None, X, ours, f"-q -b {probability:d}")
        their_labels, their_values = peer.predict(theirs, X, probability)
        assert_allclose(values, their_values, rtol=1e-9, atol=1e-9)
        assert_allclose(labels, their_labels, rtol=1e-9, atol=1e-9)


@every_type
@pytest.mark.filterwarnings("ignore:probabilities need five")
@given(data=st.data(), probability=st.integers(0, 1))
@pytest.mark.filterwarnings("ignore:.*only reflect the sizes of the classes")
def test_model_files_in_both_directions(tmp_path_factory, svm_type, data, probability):
    case, path = data.draw(cases(svm_type)), tmp_path_factory.mktemp("models") / "model"
    options = f"{case.options} -e 1e-3 -b {probability}"
    ours = svmtrain(case.y, case.X, options)
    ours.save(path)
    assert_same_predictions(ours, peer.load(path), case.new)

    peer.save(path, peer.train(case.y, case.X, options))
    assert_same_predictions(load_model(path), peer.load(path), case.new)


@pytest.mark.parametrize("svm_type", [C_SVC, NU_SVC, EPSILON_SVR])
def test_small_problems_get_libsvms_support_vectors_in_its_order(svm_type):
    X = toy(120)[1]
    y, options = targets(X, svm_type, 4), f"-q -s {svm_type} -e 1e-7"
    ours, theirs = svmtrain(y, X, options), peer.fields(peer.train(y, X, options))
    assert_array_equal(ours.sv_indices, theirs.sv_indices)
    assert_array_equal(ours.nSV, theirs.nSV)
    assert_allclose(ours.sv_coef, theirs.sv_coef, **NEAR)


@peer.needs_glibc
@pytest.mark.parametrize("options", [*(f"-s {s}" for s in TYPES), "-w7 3"])
def test_training_log(options, capfd):
    def log():
        """The wording, and the numbers. Rounding breaks ties, so the steps may differ."""
        ctypes.CDLL(None).fflush(None)
        text = re.sub(r"(?m)^[.*]*\n|(?<=#iter = )\d+", "", capfd.readouterr().out)
        return re.sub(r"\d", "0", text), [float(n) for n in re.findall(r"-?[\d.]+", text)]

    X = toy(90)[1]
    y = targets(X, C_SVC, 3)
    svmtrain(y, X, f"{options} -h 0 -e 1e-7")
    wording, numbers = log()
    peer.train(y, X, f"{options} -h 0 -e 1e-7")
    their_wording, their_numbers = log()
    assert wording == their_wording
    assert_allclose(numbers, their_numbers, rtol=1e-4, atol=1e-5)


def test_public_models_predict_as_in_libsvm(data_folder):
    paths = [path for path in (data_folder / "models").iterdir() if "range" not in path.name]
    assert len(paths) >= 11
    for path in paths:
        ours, theirs = load_model(path), peer.load(path)
        for name in ["totalSV", "Label", "nSV", "rho", "ProbA", "ProbB", "sv_coef"]:
            assert_array_equal(getattr(ours, name), getattr(peer.fields(theirs), name), path.name)
        rng, vectors = np.random.default_rng(0), ours.SVs.toarray()
        X = vectors[rng.integers(len(vectors), size=40)]
        X[20:] += 0.2 * vectors.std(0) * rng.standard_normal(X[20:].shape)
        assert_same_predictions(ours, theirs, X)
        assert_same_predictions(ours, theirs, sparse.csr_array(X))
