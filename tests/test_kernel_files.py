"""Precomputed kernels in data files, which may count from 0 or from 1."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.datasets import dump_svmlight_file
from sklearn.svm import SVR

from margrave import libsvmwrite
from programs import ours, refusal

pytestmark = pytest.mark.usefixtures("in_scratch")
rng = np.random.default_rng(0)
X, new = np.sort(rng.uniform(0, 10, (80, 1)), axis=0), rng.uniform(3, 6, (30, 1))
y, serials = np.sin(X[:, 0]), np.arange(1, 81)
KERNELS = {
    "full": lambda A: np.exp(-cdist(A, X, "sqeuclidean")),
    # The test rows have only zeros in the first and last columns.
    "with zeros": lambda A: np.maximum(0, 1 - cdist(A, X)),
    "whole numbers": lambda A: np.minimum(np.ceil(A), np.ceil(X.T)),
}


def train(kernel, model="model", zero_based=False):
    libsvmwrite("train", y, np.column_stack([serials, kernel(X)]), zero_based=zero_based)
    ours(f"svm-train -q -s 3 -t 4 -e 1e-6 train {model}")
    return SVR(kernel="precomputed", tol=1e-6).fit(kernel(X), y).predict(kernel(new))


@pytest.mark.parametrize(("model", "trained_from_zero"), [("model", False), ("model.mat", True)])
@pytest.mark.parametrize("name", KERNELS)
def test_either_numbering_and_any_placeholder(name, model, trained_from_zero):
    expected = train(KERNELS[name], model, trained_from_zero)
    for first in [serials[:30], np.zeros(30), np.full(30, -1)][: 3 - trained_from_zero * 2]:
        for zero_based in [False, True]:
            rows = np.column_stack([first, KERNELS[name](new)])
            libsvmwrite("test", np.zeros(30), rows, zero_based=zero_based)
            ours(f"svm-predict test {model} out")
            assert_allclose(np.loadtxt("out"), expected, atol=1e-3)


@pytest.mark.parametrize("name", ["full", "whole numbers"])
def test_a_file_without_placeholders_is_refused_with_the_cure(name):
    expected = train(KERNELS[name])
    rows = KERNELS[name](new)
    rows[0, 0] += name != "full"
    dump_svmlight_file(rows, np.zeros(30), "test", zero_based=False)
    assert "put 0:0 after the first label" in refusal("svm-predict test model out")
    Path("test").write_text(Path("test").read_text().replace(" ", " 0:0 ", 1))
    ours("svm-predict test model out")
    assert_allclose(np.loadtxt("out")[1:], expected[1:], atol=1e-3)


def test_full_rows_that_end_early_are_refused():
    train(KERNELS["full"])
    libsvmwrite("test", np.zeros(30), np.column_stack([serials[:30], KERNELS["full"](new)[:, :9]]))
    assert "precomputed kernel needs" in refusal("svm-predict test model out")
