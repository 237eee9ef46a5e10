"""Forks, threads and workers."""

import os
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from numpy.testing import assert_array_equal

from margrave import svmpredict, svmtrain
from problems import toy
from reference import assert_same_model

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


@posix
def test_fit_fork_and_fit_again(run_python):
    run_python("""
import os, signal
from margrave import svmpredict, svmtrain
from problems import toy

y, X = toy(1500)
def run():
    return svmpredict(y, X, svmtrain(y, X, "-q", threads=2), "-q", threads=2)[2].tobytes()

expected = run()
if (child := os.fork()) == 0:
    signal.alarm(30)
    os._exit(run() != expected)
assert os.waitpid(child, 0)[1] == 0
assert run() == expected
""")


def test_many_python_threads_share_a_fresh_model():
    y, X = toy(1200)
    expected = svmtrain(y, X, "-q -b 1")
    values = svmpredict(None, X, expected, "-q -b 1")[2]
    with ThreadPoolExecutor(8) as pool:
        models = list(pool.map(lambda _: svmtrain(y, X, "-q -b 1"), range(4)))
        results = pool.map(lambda _: svmpredict(None, X, models[0], "-q -b 1")[2], range(24))
        for result in results:
            assert_array_equal(result, values)
    for model in models:
        assert_same_model(model, expected)


def test_joblib_workers():
    y, X = toy(1000)
    calls = [joblib.delayed(svmtrain)(y, X, f"-q -c {C}") for C in [1, 4]]
    # With max_nbytes=0 the workers get their arrays as read-only maps.
    for C, model in zip([1, 4], joblib.Parallel(2, max_nbytes=0)(calls), strict=True):
        assert_same_model(model, svmtrain(y, X, f"-q -c {C}"))


@posix
def test_fork_while_other_threads_fit_and_predict(run_python):
    run_python("""
import os, signal, threading, warnings
from margrave import svmpredict, svmtrain
from problems import toy

warnings.simplefilter("ignore", DeprecationWarning)
y, X = toy(600)
model, stop = svmtrain(y, X, "-q"), threading.Event()
def run(threads):
    svmtrain(y, X, "-q", threads=threads)
    return svmpredict(None, X, model, "-q", threads=threads)[2].tobytes()

def churn():
    count = 0
    while not stop.is_set():
        run(2 + (count := count + 1) % 12)

expected, other = run(2), threading.Thread(target=churn)
other.start()
try:
    for _ in range(30):
        if (child := os.fork()) == 0:
            signal.alarm(20)
            os._exit(run(2) != expected)
        assert os.waitpid(child, 0)[1] == 0
finally:
    stop.set()
""")


def test_a_daemon_thread_that_is_still_fitting_lets_the_interpreter_exit(run_python):
    run_python("""
import threading, time
import numpy as np
from margrave import svmtrain
from problems import toy

y, X = np.random.default_rng(1).integers(0, 2, 50_000), toy(50_000)[1]
threading.Thread(target=svmtrain, args=(y, X, "-q -c 1e6 -g 3"), daemon=True).start()
time.sleep(0.3)
""")


def test_a_kernel_function_may_call_margrave(run_python):
    run_python("""
import signal
import numpy as np
from margrave import svmtrain
from margrave.kernels import RBF

getattr(signal, "alarm", int)(60)
X, kernel = np.random.default_rng(0).standard_normal((2500, 200)), RBF(0.005)
model = svmtrain(X[:, 0] > 0, X, "-q", kernel=lambda A, B: kernel(A, B), threads=2)
assert abs(model.objective / svmtrain(X[:, 0] > 0, X, "-q", kernel=kernel).objective - 1) < 1e-5
""")
