"""LIBSVM's published results on its own sample data."""

import numpy as np
import pytest

from margrave import libsvmread, svmpredict, svmtrain
from reference import RBF, kernel, with_serials


@pytest.fixture(scope="module")
def heart(data_folder):
    return libsvmread(data_folder / "heart_scale")


def right(y, X, model, options=""):
    return np.sum(svmpredict(y, X, model, f"-q {options}")[0] == y)


@pytest.mark.parametrize("dense", [False, True])
def test_defaults(heart, dense, capsys):
    y, X = heart
    X = X.toarray() if dense else X
    model = svmtrain(y, X)
    svmpredict(y, X, model)
    assert capsys.readouterr().out.splitlines() == [
        "optimization finished, #iter = 162",
        "nu = 0.431029",
        "obj = -100.877288, rho = 0.424462",
        "nSV = 132, nBSV = 107",
        "Total nSV = 132",
        "Accuracy = 86.6667% (234/270) (classification)",
    ]
    assert (model.iterations.tolist(), model.totalSV, model.nSV.tolist()) == ([162], 132, [64, 68])


def test_cross_validation(heart, capsys):
    assert svmtrain(*heart, "-v 5 -q") == pytest.approx(82.963, abs=5e-4)
    assert capsys.readouterr().out == "Cross Validation Accuracy = 82.963%\n"


def test_probabilities(heart):
    model = svmtrain(*heart, "-q -b 1")
    # The inner fits agree with LIBSVM's to the tolerance.
    assert [*model.ProbA, *model.ProbB] == pytest.approx([-1.684103, -0.054171], abs=1e-3)
    assert right(*heart, model, "-b 1") == 233
    assert svmtrain(*heart, "-q -s 3 -b 1").ProbA == pytest.approx([0.495563], abs=1e-3)


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("built in", "-t 0", 102),
        ("linear", "-t 4", 102),
        ("built in", "-c 8 -g 0.011", 101),
        ("rbf", "-c 8 -t 4", 101),
        ("lengths", "-t 4", 81),
        ("cosine", "-t 4", 101),
    ],
)
def test_first_150_rows_predict_the_rest(heart, name, options, expected):
    y, X = heart[0], heart[1].toarray()
    if name != "built in":
        lengths = np.linalg.norm(X, axis=1)
        kernels = {
            "linear": X @ X.T,
            "rbf": kernel(X, X, RBF, gamma=0.011),
            "lengths": np.outer(lengths, lengths),
            "cosine": X @ X.T / np.outer(lengths, lengths),
        }
        X = with_serials(kernels[name][:, :150])
    model = svmtrain(y[:150], X[:150], f"-q {options}")
    assert right(y[150:], X[150:], model) == expected
    if "-c 8" in options:
        assert right(y[:150], X[:150], model) == 131
