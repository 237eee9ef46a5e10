"""Training and prediction when memory is short, and when they are repeated."""

import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads memory use in /proc")

PRELUDE = """
import os, pickle, re, resource, sys, warnings
from pathlib import Path
import numpy as np
from scipy import sparse
from margrave import grid_search, kernels, libsvmread, libsvmwrite, load_model, svmpredict, svmtrain
from problems import toy

def megabytes(field):
    return int(re.search(field + r":\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) / 1024

def cap(room):
    limit = int(megabytes("VmSize") + room) << 20
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))

warnings.simplefilter("ignore")
rng = np.random.default_rng(0)
"""


@pytest.mark.parametrize(
    ("setup", "call"),
    [
        ("y, X = toy(1_000_000)", "svmtrain(y, X, '-q -s 3', time_limit=0.1)"),
        ("y, X = toy(1_000_000)", "svmtrain(y, X, '-q -v 5', time_limit=0.1)"),
        ("X = rng.random((2000, 5000), 'f'); y = X[:, 0] > 0.5", "svmtrain(y, X, '-q -t 0')"),
        ("X = toy(2000)[1]; y = np.arange(2000) // 2", "svmtrain(y, X, '-q', time_limit=0.1)"),
        (
            "X = sparse.random_array((400, 10**7), density=1e-3, random_state=rng).tocsr()",
            "svmpredict(None, X, svmtrain(np.arange(400) % 2, X, '-q'))",
        ),
        (
            "X = toy(40_000)[1]; model = svmtrain(np.arange(200) // 2, X[:200], '-q')",
            "svmpredict(None, X, model)",
        ),
        (
            "X = rng.random((400, 20_000)); model = svmtrain(np.arange(400) % 2, X, '-q')",
            "svmpredict(None, X[:1], model), pickle.loads(pickle.dumps(model)).SVs",
        ),
    ],
)
def test_a_job_that_cannot_fit_raises_and_the_next_one_works(run_python, setup, call):
    code = f"""{PRELUDE}
{setup}
for room in [4, 24, 48, 72, 100, 150, 250, 400]:
    if (child := os.fork()) == 0:
        cap(room)
        try:
            {call}
        except MemoryError:
            print("refused", flush=True)
        os._exit(not svmtrain(*toy(50), "-q").converged)
    assert os.waitpid(child, 0)[1] == 0, room
"""
    assert "refused" in run_python(code).stdout


def test_the_cache_shrinks_to_fit_under_a_cap(run_python):
    code = f"""{PRELUDE}
X = rng.standard_normal((8000, 200))
y = rng.integers(0, 2, len(X))
cap(150)
print(svmtrain(y, X, "-q -m 4000", threads=1).converged)
"""
    assert run_python(code).stdout == "True\n"


def test_a_cap_does_not_make_every_task_read_the_memory_in_use(run_python):
    code = f"""{PRELUDE}
def reads():
    return int(re.search(r"syscr: (\\d+)", Path("/proc/self/io").read_text())[1])

y, X = np.arange(1500) // 5, rng.standard_normal((1500, 10))
svmtrain(y[:20], X[:20], "-q")
cap(6000)
before = reads()
svmtrain(y, X, "-q", threads=2)
print(reads() - before)
"""
    pairs = 300 * 299 // 2
    assert int(run_python(code).stdout) < pairs / 20


@pytest.mark.parametrize(("room", "threads"), [(130, 0), (500, 3), (3000, 8)])
def test_threads_take_at_most_half_of_what_a_cap_leaves(run_python, room, threads):
    code = f"""{PRELUDE}
(y, X), before = toy(1500), len(os.listdir("/proc/self/task"))
cap({room})
svmtrain(y, X, "-q", threads=8)
print(len(os.listdir("/proc/self/task")) - before)
"""
    assert int(run_python(code).stdout) == threads


def test_a_thousand_fits_leak_nothing(run_python):
    code = f"""{PRELUDE}
(y, X), mixture = toy(450), kernels.RBF(1) + kernels.Linear()
def fit(turn):
    kernel = [None, None, mixture, lambda A, B: (A @ B.T + 1) ** 2][turn % 4]
    rows = sparse.csr_array(X) if turn % 4 == 1 else X
    model = svmtrain(y, rows, f"-q -s {{turn % 5}} -c 0.1", kernel=kernel, progress=lambda _: 0)
    svmpredict(y, rows, model, "-q")

def holdings():
    counts = [len(os.listdir(f"/proc/self/{{kind}}")) for kind in ("task", "fd")]
    return [*counts, sys.getrefcount(X), sys.getrefcount(y)]

for turn in range(200):
    fit(turn)
held, before = holdings(), megabytes("RssAnon")
for turn in range(1000):
    fit(turn)
assert holdings() == held
# The support vectors alone of so many models would take 15 MB.
assert megabytes("RssAnon") - before < 4, megabytes("RssAnon") - before
"""
    run_python(code)


def test_memory_does_not_grow_with_the_highest_index(run_python, tmp_path):
    (tmp_path / "data").write_text("1 1:1 2000000000:2\n-1 2:1\n1 2000000000:1\n-1 1:-1\n")
    code = f"""{PRELUDE}
path, before = sys.argv[1], megabytes("VmPeak")
y, X = libsvmread(path)
assert X.shape == (4, 2_000_000_000)
libsvmwrite(path, y, X)
for kind in range(4):
    model = svmtrain(y, X, f"-q -t {{kind}} -g 0.5 -r 1 -c 10")
    model.save(path + ".model")
    for copy in [model, load_model(path + ".model"), pickle.loads(pickle.dumps(model))]:
        assert copy.SVs.shape[1] == 2_000_000_000
        assert svmpredict(*libsvmread(path), copy)[1].percent == 100
assert megabytes("VmPeak") - before < 200
"""
    run_python(code, tmp_path / "data")
