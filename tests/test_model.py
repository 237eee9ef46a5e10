"""The model's fields, its repr, and its copies."""

import copy
import pickle
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from interfaces import with_arrays
from margrave import Model, load_model, svmpredict, svmtrain
from problems import targets, toy
from reference import C_SVC, FIELDS, TYPES, assert_same_model

FIXTURES = Path(__file__).parent / "fixtures"
X = toy(90)[1]
y = targets(X, C_SVC, 4)


@pytest.mark.parametrize("svm_type", TYPES)
@pytest.mark.parametrize("b", [0, 1])
def test_fields_and_outputs(svm_type, b):
    model = svmtrain(y, X, f"-q -s {svm_type} -t 1 -d 2 -r 0.5 -b {b}")
    classifier, one_class, n = svm_type < 2, svm_type == 2, model.totalSV
    k, pairs = (4, 6) if classifier else (2, 1)
    assert model.Parameters.tolist() == [svm_type, 1, 2, 0.25, 0.5]
    assert (model.nr_class, model.converged) == (k, True)
    shapes = {
        **dict.fromkeys(["rho", "iterations", "objective"], (pairs,)),
        **dict.fromkeys(["Label", "nSV"], (k * classifier,)),
        "sv_indices": (n,),
        "ProbA": (pairs * b * (not one_class),),
        "ProbB": (pairs * b * classifier,),
        "Prob_density_marks": (10 * b * one_class,),
        "sv_coef": (n, k - 1),
        "SVs": (n, 4),
    }
    assert {name: getattr(model, name).shape for name in shapes} == shapes
    assert isinstance(model.SVs, sparse.csr_array)
    assert_array_equal(model.SVs.toarray(), X[model.sv_indices - 1])
    assert model.sv_coef.any(1).all()
    if classifier:
        assert_array_equal(y[model.sv_indices - 1], model.Label.repeat(model.nSV))

    labels, _, values = svmpredict(y, X, model, f"-q -b {b}")
    assert labels.shape == (90,)
    assert values.shape == (90, (k if svm_type < 3 else 0) if b else pairs)


@pytest.mark.parametrize("options", ["-s 0", "-s 2", "-s 3"])
def test_w_gives_the_decision_values(options):
    model = svmtrain(y, X + 3, f"-q -t 0 {options}")
    assert model.w.shape == ((4, 6) if options == "-s 0" else (4,))
    values = svmpredict(None, X, model)[2]
    assert_allclose(X @ model.w - model.rho, values.squeeze(), atol=1e-9)


def test_only_linear_models_have_w():
    with pytest.raises(AttributeError, match="linear kernel"):
        _ = svmtrain(y, X).w


def test_a_model_is_immutable():
    data = X.copy()
    model = svmtrain(y, data, "-q -t 0 -b 1")
    data[:] = 0
    for name in [*FIELDS, "w", "anything"]:
        with pytest.raises(AttributeError, match="immutable"):
            setattr(model, name, 0)
        with pytest.raises(AttributeError, match="immutable"):
            delattr(model, name)
        if isinstance(field := getattr(model, name, None), np.ndarray):
            assert not field.flags.writeable
    for part in [model.SVs.data, model.SVs.indices, model.SVs.indptr]:
        if part.flags.writeable:
            part[:] = 0
    assert_same_model(model, svmtrain(y, X, "-q -t 0 -b 1"))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", "c_svc, rbf(gamma=0.25) kernel, 4 classes, {} support vectors"),
        ("-s 3 -t 0 -b 1", "epsilon_svr, linear kernel, {} support vectors, probabilities"),
        (
            "-s 2 -t 1 -g 2",
            "one_class, polynomial(degree=3, gamma=2, coef0=0) kernel, {} support vectors",
        ),
    ],
)
def test_repr(options, expected):
    model = svmtrain(y, X, options)
    assert repr(model) == f"<margrave.Model: {expected.format(model.totalSV)}>"


@pytest.mark.parametrize("options", [*(f"-s {s} -b 1" for s in TYPES), "-t 0"])
def test_copies_are_identical(options, tmp_path):
    model = svmtrain(y, X, options)
    joblib.dump(model, tmp_path / "dump")
    model.save(tmp_path / "expected")
    copies = [pickle.loads(pickle.dumps(model, protocol)) for protocol in [0, 2, 5]]
    copies += [copy.copy(model), copy.deepcopy(model), joblib.load(tmp_path / "dump", "r")]
    for other in copies:
        assert_same_model(other, model, [*FIELDS, "w"] if "-t 0" in options else FIELDS)
        assert repr(other) == repr(model)
        for flags in ["-q", f"-q -b {'-b' in options:d}"]:
            assert_array_equal(svmpredict(y, X, other, flags)[2], svmpredict(y, X, model, flags)[2])
        with pytest.raises(ValueError, match="trained on 4"):
            svmpredict(None, np.ones((1, 5)), other)
        other.save(tmp_path / "found")
        assert (tmp_path / "found").read_bytes() == (tmp_path / "expected").read_bytes()


def test_a_pickle_from_the_future_is_refused():
    state = svmtrain(y, X).__getstate__() | {"format": 99}
    with pytest.raises(ValueError, match="format 99; upgrade"):
        Model.__new__(Model).__setstate__(state)


@pytest.mark.parametrize("name", ["format-1.pickle", "three-classes.model"])
def test_stored_models_keep_loading(name):
    """Never regenerate these files: they stand for the ones that users hold."""
    path, pickled = FIXTURES / name, name.endswith("pickle")
    model = pickle.loads(path.read_bytes()) if pickled else load_model(path)
    assert model.Label.tolist() == [5, -1, 2]
    assert model.converged is (True if pickled else None)
    assert model.sv_indices.size == model.totalSV * pickled
    rows = [[0.1, 0.2], [2, 0.5], [0, 1.5]]
    # From LIBSVM, given the model file.
    decisions = [
        [1.648090243, 1.08143286, 0.160016847],
        [-1.260948325, 0.320054403, 1.016209041],
        [0.299936231, -0.783840882, -1.196183516],
    ]
    probabilities = [
        [0.699292935, 0.224128014, 0.076579052],
        [0.277502619, 0.644582465, 0.077914916],
        [0.174116438, 0.11210204, 0.713781523],
    ]
    assert_allclose(svmpredict(None, rows, model)[2], decisions, atol=1e-8)
    assert_allclose(svmpredict(None, rows, model, "-b 1")[2], probabilities, atol=1e-8)


@with_arrays
def test_copies_are_identical_in_every_interface(fit):
    fitted = fit(y, X, "-b 1")
    joblib.dump(fitted, "dump")
    for other in [
        pickle.loads(pickle.dumps(fitted)),
        copy.deepcopy(fitted),
        joblib.load("dump", "r"),
    ]:
        for method in ["labels", "decisions", "probabilities"]:
            assert_array_equal(getattr(other, method)(X), getattr(fitted, method)(X))
