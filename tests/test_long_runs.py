"""Progress, time limits and Ctrl-C."""

import os
import time

import numpy as np
import pytest

from margrave import ConvergenceWarning, grid_search, svmpredict, svmtrain
from problems import toy
from reference import assert_same_model

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and terminals")
# On noise, this would take hours.
ENDLESS = "-c 1e6 -g 1 -m 50"


def noise(rows, classes=2):
    return np.random.default_rng(1).integers(0, classes, rows), toy(rows)[1]


def slow_kernel(A, B):
    time.sleep(0.02)
    return (A @ B.T + 1) ** 2


@pytest.mark.parametrize(
    ("classes", "options"), [(5, "-m 0.1"), (4, "-b 1 -m 0.1"), (3, "-v 3 -m 0.1")]
)
@pytest.mark.filterwarnings("ignore:.*only reflect the sizes of the classes")
def test_progress_rises_to_one(classes, options):
    y, X = noise(300, classes)
    seen = []
    svmtrain(y, X, f"-q {options}", kernel=slow_kernel, progress=seen.append)
    assert seen == sorted(seen)
    assert seen[0] >= 0
    assert any(0 < fraction < 1 for fraction in seen)
    assert seen[-1] == 1


def test_progress_within_one_problem_and_ending_a_fit_from_the_callback():
    def report(fraction):
        if fraction > 0:
            raise LookupError(fraction)

    with pytest.raises(LookupError) as raised:
        svmtrain(*noise(20_000), "-q -c 1000 -g 3", progress=report)
    assert raised.value.args[0] < 1


def test_progress_of_a_search():
    seen = []
    grid_search(*toy(), C=[1, 2], kernel=[slow_kernel] * 4, progress=seen.append)
    assert seen == sorted(seen)
    assert {0.25, 0.5, 0.75, 1} <= set(seen)


def test_a_generous_time_limit_and_a_callback_change_nothing():
    y, X = toy(3000)
    model = svmtrain(y, X, "-q", time_limit=1e300, progress=lambda _: True)
    assert_same_model(model, svmtrain(y, X, "-q"))


@pytest.mark.parametrize("svm_type", [0, 3, 4])
def test_a_time_limit_gives_a_feasible_model_that_says_so(svm_type):
    y, X = noise(20_000)
    with pytest.warns(ConvergenceWarning, match="gap of up to .* time limit of 0.1 s"):
        model = svmtrain(y, X, f"-q -s {svm_type} {ENDLESS}", time_limit=0.1)
    assert model.converged is False
    assert np.abs(model.sv_coef).max(initial=0) <= 1e6
    assert model.sv_coef.sum() == pytest.approx(0, abs=1e-3)
    assert np.isfinite(svmpredict(None, X, model)[2]).all()


@pytest.mark.filterwarnings("ignore:.*only reflect the sizes of the classes")
def test_the_time_limit_as_a_flag_in_cross_validation_and_search():
    y, X = noise(20_000)
    with pytest.warns(ConvergenceWarning, match="time limit of 0.1 s"):
        assert 40 < svmtrain(y, X, f"{ENDLESS} -v 3 -b 1 --time-limit 0.1") < 60
    with pytest.warns(ConvergenceWarning, match="time limit of 0.1 s"):
        result = grid_search(y, X, C=[1e6], gamma=[1, 2], time_limit=0.1)
    assert not result.converged.any()


@pytest.mark.parametrize("limit", [0, -1, np.nan])
def test_bad_time_limits(limit):
    with pytest.raises(ValueError, match="the time limit must be positive"):
        svmtrain(*toy(), time_limit=limit)


@posix
@pytest.mark.parametrize(
    ("options", "on_terminal", "shown"), [("", True, True), ("-q", True, False), ("", False, False)]
)
def test_the_bar_is_for_terminals(run_python, options, on_terminal, shown):
    code = f"""
import os, pty, sys, termios, warnings
from margrave import svmtrain
from test_long_runs import noise

warnings.simplefilter("ignore")
screen, errors = pty.openpty() if {on_terminal} else os.pipe()
if {on_terminal}:
    termios.tcsetwinsize(errors, (24, 80))
sys.stderr = open(errors, "w")
svmtrain(*noise(20_000), "{ENDLESS} {options}", time_limit=1)
print("end", file=sys.stderr, flush=True)
text = b""
while b"end" not in text:
    text += os.read(screen, 4096)
print(text)
"""
    assert ("Training " in run_python(code).stdout) == shown


@posix
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    "call",
    [
        "svmtrain(y, X, ENDLESS, threads=threads)",
        "svmtrain(y, X, ENDLESS + ' -v 5 -b 1', threads=threads)",
        "svmtrain(y, X, '-s 2', threads=threads)",
        "svmtrain(y, X, kernel=lambda A, B: time.sleep(60))",
        "grid_search(y, X, threads=threads)",
        "svmpredict(None, np.tile(X, (20, 1)), large_model(), threads=threads)",
    ],
)
def test_ctrl_c_ends_a_long_call_and_the_next_one_works(run_python, call, threads):
    """Each would take minutes or hours, and the signal comes from a thread that needs the GIL."""
    code = f"""
import os, signal, threading, time
import numpy as np
from margrave import grid_search, svmpredict, svmtrain
from problems import toy
from test_long_runs import ENDLESS, noise

def large_model():
    return svmtrain(y[:20_000], X[:20_000], "-q -c 1e-6")

signal.signal(signal.SIGINT, signal.default_int_handler)
signal.alarm(20)
threads, (y, X) = {threads}, noise(400_000)
threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    {call}
except KeyboardInterrupt:
    print(svmtrain(*toy(1000), "-q", threads=threads).converged)
"""
    assert run_python(code).stdout == "True\n"
