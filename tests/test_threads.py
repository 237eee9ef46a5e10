"""How many threads a call uses, and who may limit them."""

import sys

import joblib
import pytest

from margrave import _core

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")

PRELUDE = """
import os, sys, time
from pathlib import Path

def pool_size():
    '''The number of margrave's threads, once those that are ending have ended.'''
    time.sleep(0.3)
    names = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
    return sum(name.startswith("margrave") for name in names)

def fit(**keywords):
    import margrave
    from problems import toy

    margrave.svmtrain(*toy(1500), "-q", **keywords)
"""
CLIENT = 'Client(n_workers=1, host="127.0.0.1", dashboard_address=None)'


@pytest.fixture(autouse=True)
def _no_inherited_limit(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


@pytest.fixture
def cores(run_python):
    count = int(run_python("from margrave import _core; print(_core.default_threads())").stdout)
    if count == 1:
        pytest.skip("needs two cores")
    return count


def test_a_limit_set_before_python_starts_is_obeyed_unless_a_call_names_a_count(run_python):
    code = f"{PRELUDE}\nfit(); print(pool_size()); fit(threads=3); print(pool_size())"
    assert run_python(code, OMP_NUM_THREADS="1").stdout.split() == ["0", "3"]


@pytest.mark.parametrize("value", ["1", " 1 ", "1,4", "", "0", "-1", "many", "9" * 30])
def test_a_limit_set_before_the_import_is_obeyed_if_it_is_a_count(run_python, cores, value):
    code = f"""
import os
os.environ["OMP_NUM_THREADS"] = {value!r}
from margrave import _core
print(_core.default_threads())
"""
    assert int(run_python(code).stdout) == (1 if value.strip().startswith("1") else cores)


def test_the_default_follows_affinity(run_python):
    run_python("""
import os
from margrave import _core

os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
assert _core.default_threads() == 1
""")


def default_threads():
    return _core.default_threads()


def test_joblib_limits_its_workers():
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        assert joblib.Parallel(2)(joblib.delayed(default_threads)() for _ in range(2)) == [1, 1]


@pytest.mark.parametrize(
    ("first", "environment"),
    [("import margrave", {}), ("", {}), ("", {"OMP_NUM_THREADS": "1"})],
    ids=["imported first", "imported second", "limited by the user"],
)
def test_dask_limits_its_workers_but_not_their_parent(run_python, cores, first, environment):
    code = f"""{PRELUDE}
{first}
from dask.distributed import Client

def default_threads():
    from margrave import _core
    return _core.default_threads()

with {CLIENT} as client:
    fit()
    print(pool_size(), client.submit(default_threads).result())
"""
    in_parent, in_worker = map(int, run_python(code, **environment).stdout.split())
    assert (in_parent, in_worker) == (0 if environment else cores, 1)


def test_only_the_latest_pool_stays(run_python):
    code = f"""{PRELUDE}
for threads in range(1, 33):
    fit(threads=threads)
time.sleep(1)
print(pool_size())
ids = set(os.listdir("/proc/self/task"))
fit(threads=32)
assert set(os.listdir("/proc/self/task")) == ids
"""
    assert int(run_python(code).stdout) == 32


@pytest.mark.parametrize("order", ["margrave, threadpoolctl", "threadpoolctl, margrave"])
def test_threadpoolctl_lists_and_limits_the_threads(run_python, cores, order):
    run_python(f"""{PRELUDE}
import {order}
import scipy.optimize  # Its linear programming extension is named `_core` too.

def listed():
    infos = threadpoolctl.threadpool_info()
    (info,) = [info for info in infos if info["user_api"] == "margrave"]
    assert os.path.samefile(info["filepath"], margrave._core.__file__)
    assert info["version"] == margrave.__version__
    return info["num_threads"]

with threadpoolctl.threadpool_limits(1):
    fit()
    assert (listed(), pool_size()) == (1, 0)
with threadpoolctl.threadpool_limits(1, user_api="blas"):
    fit()
    assert listed() == pool_size() == {cores}
""")


def test_importing_margrave_does_not_import_threadpoolctl(run_python):
    run_python("import sys, margrave._cli; assert not {'ctypes', 'threadpoolctl'} & {*sys.modules}")


def test_threadpoolctl_may_be_absent(run_python):
    run_python("""
import importlib.util, sys, margrave
sys.path.clear()
assert importlib.util.find_spec("threadpoolctl") is None
""")
