"""`margrave grid` and `margrave easy`."""

import lzma
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread

from margrave import libsvmwrite, svmtrain
from problems import toy
from programs import ours

pytestmark = pytest.mark.usefixtures("in_scratch")
GRID = "-log2c -1,5,2 -log2g 1,-4,-1 -v 3 -e 1e-6"
y, X = toy(120)


@pytest.fixture(autouse=True)
def _data(in_scratch):
    libsvmwrite("data", y, X)


@pytest.mark.parametrize("flags", [GRID, f"{GRID} -log2g null", f"{GRID} -t 0"])
def test_it_prints_and_writes_what_grid_py_does(flags):
    if not (grid_py := shutil.which("svm-grid")):
        pytest.skip("Debian's libsvm-tools are not installed")
    peer = [grid_py, "-svmtrain", Path(grid_py).with_name("svm-train"), "-gnuplot", "null"]
    theirs = subprocess.check_output([*peer, "-out", "peer.out", *flags.split(), "data"], text=True)
    assert ours(f"margrave grid -gnuplot null {flags} data").stdout == theirs
    lines = [sorted(Path(name).read_text().splitlines()) for name in ("data.out", "peer.out")]
    assert lines[0] == lines[1]
    assert not Path("data.png").exists()


def test_it_resumes_and_draws():
    Path("data.out").write_bytes(b"\xef\xbb\xbflog2c=1 log2g=0 rate=99.5\r\n\r\n")
    lines = ours(f"margrave grid {GRID} -resume data").stdout.splitlines()
    assert lines[0] == "[resumed] 1.0 0.0 99.5 (best c=2.0, g=1.0, rate=99.5)"
    assert (len(lines), lines[-1]) == (25, "2.0 1.0 99.5")
    assert Path("data.out").read_text().count("rate=") == 24
    assert np.ptp(imread("data.png")) > 0


def test_regression_is_minimised():
    output = ours("margrave grid -s 3 -log2c -3,3,3 -log2g null -png null data").stdout
    errors = {C: svmtrain(y, X, f"-s 3 -v 5 -c {C}") for C in (0.125, 1, 8)}
    C, rate = map(float, output.splitlines()[-1].split())
    assert (C, rate) == (min(errors, key=errors.get), pytest.approx(min(errors.values()), 1e-3))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-c 2", "-log2c"),
        ("-log2c 1,2", "first,last,step"),
        ("-log2c 1,2,0", "do not lead"),
        ("-log2c null -log2g null", "both"),
        ("-x 1", '"-x"'),
        ("-resume data", "line 1"),
        ("-out missing/rates", "folder"),
    ],
)
def test_bad_flags_are_one_line(flags, message):
    result = ours(f"margrave grid {flags} data", status=1)
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_easy_repeats_libsvms_guide(data_folder):
    for name in "svmguide1", "svmguide1.t":
        Path(name).write_bytes(lzma.decompress((data_folder / f"{name}.xz").read_bytes()))
    lines = ours("margrave easy svmguide1 svmguide1.t").stdout.splitlines()
    assert lines[2].startswith("Best c=")
    assert float(lines[-2].split()[2].rstrip("%")) > 96.5
    assert lines[-1] == "Output prediction: svmguide1.t.predict"
    written = {path.name.removeprefix("svmguide1.") for path in Path().glob("svmguide1.*")}
    assert written == {
        "t",
        "scale",
        "range",
        "model",
        "scale.out",
        "scale.png",
        "t.scale",
        "t.predict",
    }
