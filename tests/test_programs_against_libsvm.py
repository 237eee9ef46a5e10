"""The programs beside Debian's: each reads the other's files, and the results agree."""

import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from margrave import libsvmwrite, load_model
from problems import encoded, targets
from programs import DEBIAN, needs_debian, ours, run, source, theirs

pytestmark = [needs_debian, pytest.mark.usefixtures("in_scratch")]


def write_problem(svm_type=0, encoding="real"):
    X = encoded(encoding, 240)
    if svm_type == 2:
        X += 1  # Around the origin, a linear one-class model is all rounding error.
    y = targets(X, svm_type, classes=3)
    libsvmwrite("train", y[:160], X[:160])
    libsvmwrite("test", y[160:], X[160:])


def table(path):
    return np.loadtxt(path, comments="labels")


# Debian's build rounds option values to float32, so these are exact in binary.
@pytest.mark.parametrize("kernel", ["-t 0", "-t 1 -d 2 -r 1", "-t 2", "-t 3 -g 0.015625"])
@pytest.mark.parametrize("svm_type", range(5))
def test_each_reads_the_others_models(svm_type, kernel):
    write_problem(svm_type)
    flag = "" if svm_type == 2 else "-b 1"
    options = f"-s {svm_type} {kernel} -c 2 -n 0.625 -p 0.125 -e 1e-7 {flag} train"
    ours(f"svm-train {options} ours")
    theirs(f"svm-train {options} theirs")
    assert load_model("ours").Label.tolist() == load_model("theirs").Label.tolist()
    for model in ["ours", "theirs"]:
        printed = ours(f"svm-predict {flag} test {model} {model}.out").stdout
        assert printed == theirs(f"svm-predict {flag} test {model} reference").stdout
        assert_allclose(table(f"{model}.out"), table("reference"), atol=2e-6)
    assert_allclose(table("ours.out"), table("theirs.out"), atol=2e-3)


def test_labels_are_written_alike():
    write_problem()
    theirs("svm-train -w7 2 -b 1 train model")
    assert ours("svm-predict test model a").stdout == theirs("svm-predict test model b").stdout
    assert Path("a").read_bytes() == Path("b").read_bytes()


def test_cross_validation_prints_the_same():
    write_problem()
    assert ours("svm-train -q -v 5 train").stdout == theirs("svm-train -q -v 5 train").stdout


@pytest.mark.parametrize("options", ["", "-l 0", "-l -0.125 -u 1e7", "-y 0 1"])
@pytest.mark.parametrize("encoding", ["real", "real-sparse", "counts-wide", "large-integers"])
def test_scaling_agrees_to_the_byte(encoding, options):
    write_problem(3, encoding)
    scaled = ours(f"svm-scale {options} -s ours train").stdout
    assert scaled == theirs(f"svm-scale {options} -s theirs train").stdout
    assert Path("ours").read_bytes() == Path("theirs").read_bytes()
    assert ours("svm-scale -r theirs test").stdout == theirs("svm-scale -r ours test").stdout


def test_svm_grid_runs_on_our_svm_train():
    write_problem()
    script = Path("svm-train").resolve()
    script.write_text(f"#!{sys.executable}\n{source('svm-train')}\n")
    script.chmod(0o755)

    def search(program):
        grid = "-log2c -1,3,2 -log2g -1,-5,-2 -gnuplot null -out null -svmtrain"
        return run([sys.executable, DEBIAN / "svm-grid", *grid.split(), program, "train"]).stdout

    found = search(script)
    assert len(found.splitlines()) == 10
    assert found == search(DEBIAN / "svm-train")
