"""A kernel function is called as scikit-learn calls it."""

import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import svm

from margrave import _core, grid_search, svmpredict, svmtrain
from margrave.estimators import SVC

rng = np.random.default_rng(0)
X = rng.standard_normal((1500, 8)) * np.arange(1, 9)
y = (X[:, 0] > 0) + 2 * (X[:, 1] > 0)


def standardised(A, B):
    """Its variances come from the rows that it is given."""
    return np.exp(-0.1 * cdist(A, B, "seuclidean") ** 2)


class Stateful:
    def __init__(self):
        self.calls = []

    def __call__(self, A, B):
        self.calls.append((len(A), len(B), threading.current_thread()))
        self.distances = cdist(A, B, "sqeuclidean")
        return np.exp(-0.01 * self.distances)


def assert_as_scikit_learn(kernel, X, y, new, **keywords):
    ours, theirs = (
        kind(kernel=kernel, tol=1e-8, decision_function_shape="ovo", **keywords).fit(X, y)
        for kind in (SVC, svm.SVC)
    )
    assert_allclose(ours.decision_function(new), theirs.decision_function(new), atol=1e-4)


def test_a_function_may_depend_on_all_its_rows():
    assert_as_scikit_learn(standardised, X[:1200], y[:1200], X[1200:])


def test_a_function_is_called_once_on_the_calling_thread():
    kernel, here = Stateful(), threading.current_thread()
    svmpredict(None, X[:900], svmtrain(y, X, "-q -b 1", kernel=kernel, threads=2), "-q")
    assert kernel.calls == [(1500, 1500, here), (900, 1500, here)]
    grid_search(y, X, C=[1, 2], kernel=(kernel := Stateful()), refit=False)
    assert kernel.calls == [(1500, 1500, here)]


def test_blocks_stay_on_the_calling_thread():
    assert_as_scikit_learn(kernel := Stateful(), X, y, X[:99], cache_size=4)
    assert len(kernel.calls) > 10
    assert {call[2] for call in kernel.calls} == {threading.current_thread()}


def test_blocks_refuse_a_function_that_depends_on_them(monkeypatch):
    with pytest.raises(ValueError, match="depend on the other rows of a block"):
        svmtrain(y, X, "-q -m 4", kernel=standardised)
    model = svmtrain(y, X, "-q", kernel=standardised)
    monkeypatch.setattr(_core, "available_memory", lambda: 0)
    with pytest.raises(ValueError, match="depend on the other rows of a block"):
        svmpredict(None, np.tile(X, (2, 1)), model, "-q")


def test_a_function_that_runs_out_of_memory_gets_blocks():
    def greedy(A, B):
        if len(A) * len(B) > 2_000_000:
            raise MemoryError
        return Stateful()(A, B)

    models = [svmtrain(y, X, "-q -e 1e-8", kernel=kernel) for kernel in (greedy, Stateful())]
    assert_allclose(*(svmpredict(None, X[:9], model, "-q")[2] for model in models), atol=1e-6)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int32, np.float32])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("cache", [200, 0.01])
def test_rows_keep_their_type(dtype, form, cache):
    def common_bits(A, B):
        assert (A.dtype, B.dtype, type(A)) == (dtype, dtype, type(rows))
        A, B = (sparse.csr_array(side).toarray() != 0 for side in (A, B))
        return (A[:, None] & B).sum(axis=2)

    rows = form((X[:90] > 0).astype(dtype))
    assert_as_scikit_learn(common_bits, rows, y[:90], rows[:20], cache_size=cache)


def test_changing_the_rows_after_the_fit_changes_no_prediction():
    model = SVC(kernel=Stateful()).fit(rows := X[:90].copy(), y[:90])
    before = model.decision_function(X[:9])
    rows[:] = 0
    assert_allclose(model.decision_function(X[:9]), before)


@pytest.mark.parametrize("cache", [200, 1])
def test_the_functions_own_error_is_unchanged(cache):
    def faulty(A, B):
        raise ValueError("nu-SVC needs the tolerance (-e)")

    with pytest.raises(ValueError, match=r"^nu-SVC needs the tolerance \(-e\)$"):
        SVC(kernel=faulty, cache_size=cache).fit(X, y)


@pytest.mark.parametrize(
    "arguments",
    ["'-q', kernel=kernel", "'-q -m 1', kernel=kernel", "'-q -c 1e9 -t 1', progress=linger"],
)
def test_python_may_exit_while_a_daemon_thread_is_in_a_callback(run_python, arguments):
    code = f"""
import sys, threading, time
import numpy as np
from margrave import svmtrain

class Slow:
    def __del__(self, sleep=time.sleep):
        sleep(0.2)

def linger(*_):
    entered.set()
    for _ in range(50):
        time.sleep(0.001)

def kernel(A, B):
    linger()
    return A @ B.T

entered = threading.Event()
sys.slow = Slow()
X = np.random.default_rng(0).standard_normal((6000, 3))
threading.Thread(target=lambda: svmtrain(np.arange(6000) % 2, X, {arguments}), daemon=True).start()
entered.wait()
"""
    assert run_python(code).stderr == ""
