"""Every writer leaves the earlier file whole, however it is stopped."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from margrave import libsvmwrite, svmtrain
from problems import toy
from programs import ENVIRONMENT, command, refusal

pytestmark = [
    pytest.mark.usefixtures("in_scratch"),
    pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, temporary files have names"),
]


@pytest.fixture(autouse=True)
def _files(in_scratch):
    libsvmwrite("data", *toy(60))
    svmtrain(*toy(60), "-q").save("model")
    Path("out").mkdir()


def test_a_full_disk_or_a_death_in_the_middle_of_any_write(run_python):
    """At a limit on file sizes, a write fails; or, with the signal's default, the process dies."""
    run_python("""
import errno, os, resource, signal
from importlib import import_module
from pathlib import Path
import matplotlib.figure
from margrave import Recognizer, Scaling, libsvmwrite, load_model
from margrave.svmutil import svm_load_model, svm_save_model
from pictures import patterns
from problems import toy

def program(line):
    name, *words = line.split()
    return lambda path: import_module(f"margrave._cli.{name}").run([w.format(path) for w in words])

recognizer = Recognizer(classifier="nearest").fit(*patterns(1))
grid = "grid -log2c 0,1,1 -log2g 0,1,1"
for name, write in {
    "model": load_model("model").save,
    "model.mat": load_model("model").save,
    "svmutil": lambda path: svm_save_model(path, svm_load_model("model")),
    "data": lambda path: libsvmwrite(path, *toy()),
    "range": Scaling.fit(toy()[1]).save,
    "recognizer.mgv": recognizer.save,
    "report.html": recognizer.report,
    "trained": program("train -q data {}"),
    "predictions": program("predict data model {}"),
    "saved range": program("scale -s {} data"),
    "subset": program("subset data 20 {}"),
    "rates": program(grid + " -png null -out {} data"),
    "grid.png": program(grid + " -out null -png {} data"),
    "toy.svg": program("toy flat {}"),
}.items():
    libsvmwrite("flat", toy(30)[0], toy(30)[1][:, :2])
    (path := Path("out", name)).write_text("old")
    for action, status in [(signal.SIG_IGN, errno.EFBIG), (signal.SIG_DFL, -signal.SIGXFSZ)]:
        if (child := os.fork()) == 0:
            signal.signal(signal.SIGXFSZ, action)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))
            try:
                write(str(path))
            except OSError as error:
                os._exit(error.errno if error.filename == str(path) else 1)
            os._exit(0)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == status, name
        assert [file.read_text() for file in Path("out").iterdir()] == ["old"], name
    path.unlink()
""")


@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM", "SIGINT"])
def test_a_signal_ends_a_program_quietly_and_leaves_the_old_file(name):
    number, line = signal.Signals[name], command("svm-predict /dev/stdin model out/predictions")
    Path("out/predictions").write_text("old")
    pipe = subprocess.PIPE
    with subprocess.Popen(line, stdin=pipe, stderr=pipe, env=ENVIRONMENT) as process:
        # More than a block and a pipe hold, so predictions have been written once this returns.
        process.stdin.write((b"1 1:1 #" + b"x" * 92 + b"\n") * 50_000)
        process.stdin.flush()
        process.send_signal(number)
        assert process.communicate(timeout=60)[1] == b""
    assert process.returncode == -number
    assert [file.read_text() for file in Path("out").iterdir()] == ["old"]


def test_a_full_device_is_an_error():
    assert "/dev/full: No space left" in refusal("svm-train data /dev/full")


def test_a_new_file_follows_the_umask():
    before = os.umask(0o027)
    try:
        libsvmwrite("new", *toy(3))
    finally:
        os.umask(before)
    assert Path("new").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    "line",
    [
        "svm-predict data model ./data",
        "svm-predict data model model",
        "svm-scale -s data data",
        "svm-train data data",
        "margrave grid -out data data",
        "margrave subset data 5 out/some data",
    ],
)
def test_an_output_never_replaces_an_input(line):
    before = Path("data").read_text(), Path("model").read_text()
    assert "would replace the input" in refusal(line)
    assert (Path("data").read_text(), Path("model").read_text()) == before
