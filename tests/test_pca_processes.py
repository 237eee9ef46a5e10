"""PCA among forks, threads, interruptions and too little memory."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from components import noise
from margrave import Moments, pca
from margrave.estimators import PCA

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits on memory")


@posix
def test_fit_fork_and_fit_again(run_python):
    run_python("""
import os, signal
import numpy as np
from margrave import pca

X = np.random.default_rng(0).random((2000, 100))
expected = pca(X, threads=2).score.tobytes()
if (child := os.fork()) == 0:
    signal.alarm(30)
    os._exit(pca(X, threads=2).score.tobytes() != expected)
assert os.waitpid(child, 0)[1] == 0
""")


def test_python_threads_share_what_is_solved_for_on_first_use():
    X = noise(2000, 100)

    def outputs(result, estimator):
        return np.c_[estimator.transform(X), result.tsquared, result.transform(X)]

    expected, shared = ((pca(X, num_components=3), PCA(3).partial_fit(X)) for _ in range(2))
    with ThreadPoolExecutor(8) as pool:
        for result in pool.map(lambda _: outputs(*shared), range(16)):
            assert_array_equal(result, outputs(*expected))


def test_joblib_workers():
    blocks = np.split(noise(4000, 100), 2)
    calls = [joblib.delayed(Moments)(block) for block in blocks]
    total = sum(joblib.Parallel(2, max_nbytes=0)(calls))
    assert_array_equal(total.pca().coeff, sum(map(Moments, blocks)).pca().coeff)


@posix
@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_every_route(run_python, threads):
    """Each call would take many seconds, and is repeated until it is stopped."""
    code = """
import os, signal, threading, time
import numpy as np
from scipy import sparse
from margrave import Moments, pca
from margrave.estimators import PCA

signal.signal(signal.SIGINT, signal.default_int_handler)
rng = np.random.default_rng(0)
X = rng.integers(0, 256, (8000, 6000), dtype="u1")
S = sparse.random_array((40_000, 20_000), density=1e-3, format="csr", random_state=rng)
for call in [
    lambda: pca(X),
    lambda: pca(X.T, algorithm="svd"),
    lambda: pca(np.eye(5000, dtype="u1")),
    lambda: Moments(X).pca(),
    lambda: PCA(300).fit(S),
    lambda: PCA(50, svd_solver="randomized", iterated_power=200).fit(S),
]:
    threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
    start = time.monotonic()
    try:
        while True:
            call()
    except KeyboardInterrupt:
        assert time.monotonic() - start < 5
    print(round(pca(X[:2000, :100]).explained.sum()))
"""
    assert run_python(code, OMP_NUM_THREADS=str(threads)).stdout.split() == ["100"] * 6


@linux
def test_a_cap_on_memory_raises_memory_error(run_python):
    code = """
import resource
from pathlib import Path
import numpy as np
from scipy import sparse
from margrave import Moments, pca
from margrave.estimators import PCA

rng = np.random.default_rng(0)
long, square = rng.integers(0, 9, (1_500_000, 4), dtype="u1"), rng.random((700, 700))
S = sparse.random_array((3000, 1_000_000), density=2e-5, format="csr", random_state=rng)
fitted, weights = PCA(2).fit(long.T), np.ones(len(long))
calls = [
    lambda: tuple(pca(long, weights=weights, num_components=2)),
    lambda: tuple(pca(long.T, variable_weights=weights, algorithm="svd")),
    lambda: pca(square, algorithm="svd"),
    lambda: (Moments(square) + Moments(square)).pca(),
    lambda: PCA(2).fit_transform(S),
    lambda: fitted.score_samples(long.T),
]
hard = resource.getrlimit(resource.RLIMIT_AS)[1]
for call in calls:
    for megabytes in [4, 24, 40, 56, 80, 120, 180, 260, 400, 600, 1000, 2000]:
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (megabytes << 20), hard))
        try:
            call()
            print(megabytes)
            break
        except MemoryError:
            pass
        finally:
            resource.setrlimit(resource.RLIMIT_AS, (hard, hard))
"""
    needed = run_python(code, OMP_NUM_THREADS="2").stdout.split()
    assert len(needed) == 6
    assert "4" not in needed


@linux
@pytest.mark.parametrize(
    "call",
    [
        lambda: pca(np.zeros((2, 5_000_000), "u1"), economy=False),
        lambda: Moments(np.zeros((2, 10_000_000), "u1")),
        lambda: PCA().fit(sparse.eye_array(5_000_000)),
        lambda: PCA(0.9).fit(sparse.eye_array(5_000_000)),
        lambda: PCA(20_000).fit(sparse.csr_array((20_000, 2_000_000_000))),
    ],
)
def test_hopeless_sizes_are_refused(call):
    with pytest.raises(MemoryError):
        call()
