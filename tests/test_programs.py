"""svm-train and svm-predict: files, messages and ways to end."""

import gzip
import lzma
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from margrave import libsvmread, libsvmwrite, load_model, svmpredict, svmtrain
from problems import toy
from programs import ENVIRONMENT, command, ours, posix, refusal, source

y, X = toy()
LONG_LINE = "1 1:0.5 2:-1 #" + "x" * 85 + "\n"


@pytest.fixture(autouse=True)
def _files(in_scratch):
    libsvmwrite("data", y, X)
    svmtrain(y, X, "-q").save("model")


def files():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize(
    ("name", "tuned", "results"),
    [
        ("svmguide1", "-c 2 -g 2", ["66.925%", "96.15%", "96.875%"]),
        ("svmguide3", "-c 128 -g 0.125", [r"\(1/41", r"\(5/41", r"\(36/41"]),
    ],
)
def test_the_results_of_libsvms_guide(data_folder, name, tuned, results):
    for file, origin, ranges in [("train", name, "-s"), ("test", f"{name}.t", "-r")]:
        Path(file).write_bytes(lzma.decompress((data_folder / f"{origin}.xz").read_bytes()))
        Path(f"{file}.scale").write_text(ours(f"svm-scale {ranges} range {file}").stdout)
    for (suffix, options), result in zip(
        [("", ""), (".scale", ""), (".scale", tuned)], results, strict=True
    ):
        ours(f"svm-train {options} train{suffix}")
        assert re.search(result, ours(f"svm-predict test{suffix} train{suffix}.model out").stdout)


@pytest.mark.parametrize(
    "options", ["", "-s 1 -t 1 -w1 2", "-s 2", "-s 3 -b 1", "-v 3", "-s 4 -v 3 -q"]
)
@pytest.mark.filterwarnings("ignore:class weights")
def test_training_prints_what_svmtrain_prints(options, capsys):
    svmtrain(y, X, options)
    assert ours(f"svm-train {options} data").stdout == capsys.readouterr().out
    assert Path("data.model").exists() == ("-v" not in options)


def test_the_model_is_named_after_the_data_and_lands_here():
    Path("folder").mkdir()
    Path("folder/a.txt.gz").write_bytes(gzip.compress(Path("data").read_bytes()))
    assert ours("margrave train -q folder/a.txt.gz").stdout == ""
    assert_allclose(load_model("a.txt.gz.model").rho, load_model("model").rho)


@pytest.mark.parametrize(("text", "gamma"), [("1 0:1 4:1\n2 1:1\n", 0.25), ("1 1:1 5:0\n2\n", 0.2)])
def test_gamma_is_one_over_the_highest_index(text, gamma):
    Path("data").write_text(text)
    ours("svm-train -g 0 data model")
    assert load_model("model").Parameters[3] == gamma


def test_a_huge_index_costs_nothing():
    Path("data").write_text("1 2000000000:1\n2 1:1\n")
    ours("svm-train -g 1 data model")
    assert "(2/2)" in ours("svm-predict data model out").stdout
    assert ours("svm-scale data").stdout == "1 1:-1 2000000000:1 \n2 1:1 2000000000:-1 \n"


@pytest.mark.parametrize("options", ["", "-b 1", "-s 3", "-s 3 -b 1", "-s 2 -b 1"])
def test_prediction_gives_what_svmpredict_gives(options, capsys):
    ours(f"svm-train {options} data model")
    flag = "-b 1" if "-b" in options else ""
    labels, _, values = svmpredict(y, X, load_model("model"), flag)
    assert ours(f"svm-predict {flag} data model out").stdout == capsys.readouterr().out
    lines = Path("out").read_text().splitlines()
    header = {"-b 1": "labels 1 -1", "-s 2 -b 1": "label normal outlier"}.get(options)
    if header:
        assert lines.pop(0) == header
    rows = zip(labels, values if header else values[:, :0], strict=True)
    assert lines == [" ".join([f"{label:.17g}", *(f"{p:g}" for p in row)]) for label, row in rows]


def test_long_labels_keep_their_digits_beside_probabilities():
    libsvmwrite("data", np.where(y > 0, 1234567, 0), X)
    ours("svm-train -b 1 data model")
    ours("svm-predict -b 1 data model out")
    assert set(np.loadtxt("out", skiprows=1)[:, 0]) == {0, 1234567}


@pytest.mark.parametrize("training_has_zero", [False, True])
def test_blocks_line_up_when_only_one_uses_index_zero(training_has_zero):
    libsvmwrite("data", X[:, 0] + y, X, zero_based=training_has_zero)
    ours("svm-train -s 3 data model")
    Path("long").write_text(LONG_LINE * 50_000 + "2 0:1 1:0.5\n")
    printed = ours("svm-predict long model out").stdout
    model = load_model("model", zero_based=True)
    labels, accuracy, _ = svmpredict(*libsvmread("long", zero_based=True), model, "-q")
    assert_allclose(np.loadtxt("out"), labels, rtol=1e-12)
    assert f"error = {accuracy[1]:g} " in printed


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_prediction_streams(run_python):
    report = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))\n"

    def peak_kilobytes(lines):
        Path("long").write_text(LONG_LINE * lines)
        status = run_python(report + source("svm-predict"), "long", "model", "out").stdout
        return int(status.split("VmHWM:")[1].split()[0])

    assert peak_kilobytes(800_000) - peak_kilobytes(200_000) < 20_000


def test_a_late_error_names_its_line_and_leaves_the_old_output():
    Path("long").write_bytes(LONG_LINE.replace("\n", "\r\n").encode() * 50_000 + b"1 oops\n")
    Path("out").write_text("old")
    assert "long, line 50001:" in refusal("svm-predict long model out")
    assert (Path("out").read_text(), files()) == ("old", ["data", "long", "model", "out"])


def test_precomputed_kernels():
    kernel = np.column_stack([np.arange(1, len(y) + 1), X @ X.T])
    libsvmwrite("kernel", y, kernel, zero_based=True)
    kernel[:, 0] = 0
    libsvmwrite("test", y, kernel, zero_based=True)
    ours("svm-train -t 4 kernel model")
    ours("svm-predict test model out")
    assert_array_equal(np.loadtxt("out"), svmpredict(y, X, svmtrain(y, X, "-t 0"))[0])
    assert "precomputed" in refusal("svm-predict data model out")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("svm-train absent", "absent: No such file"),
        ("svm-train -x 1 data", '"-x"'),
        ("svm-train -g 1/13 data", '"1/13"'),
        ("svm-train -c 0 data", "C (-c) must be positive"),
        ("svm-train -c data", '"data"'),
        ("svm-train -c 1", "training file is missing"),
        ("svm-train data -c 8", "-c must come before"),
        ("svm-train data a b", "unexpected argument 'b'"),
        ("svm-train data absent/model", "absent/model"),
        ("svm-train data model.gz", "compressed"),
        ("svm-train model", "model, line 1"),
        ("svm-train empty", "empty, line 1: the file is empty"),
        ("svm-predict empty model out", "empty, line 1: the file is empty"),
        ("svm-predict absent model out", "absent: No such file"),
        ("svm-predict data data out", "not a key"),
        ("svm-predict data model", "output file is missing"),
        ("svm-predict data model absent/out", "absent"),
        ("svm-predict -b 1 data model out", "trained with -b 1"),
        ("margrave fly", "unknown command 'fly'"),
        ("margrave demo now", "unexpected argument"),
    ],
)
def test_an_error_is_one_line_and_writes_nothing(line, cause):
    Path("empty").touch()
    message = refusal(line)
    assert message.startswith(line.split()[0])
    assert cause in message
    assert files() == ["data", "empty", "model"]


def test_warnings_go_to_stderr():
    result = ours("svm-train -q -g 0.011-v3 -w5 2 data")
    assert result.stdout == ""
    assert [line[:8] for line in result.stderr.splitlines()] == ["warning:"] * 2


@pytest.mark.parametrize(
    "program",
    ["svm-train", "svm-predict", "svm-scale", "margrave", "margrave check", "margrave subset"],
)
def test_help(program):
    usage = ours(f"{program} --help").stdout
    assert usage.startswith(f"Usage: {program} ")
    assert ours(program, status=1).stdout == ours(f"{program} -h").stdout == usage


def test_the_installed_scripts_are_those_that_are_tested():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    assert sorted(project["scripts"]) == ["margrave", "svm-predict", "svm-scale", "svm-train"]
    for program, entry in project["scripts"].items():
        assert source(program).startswith("from {} import {};".format(*entry.split(":")))


@pytest.mark.parametrize(
    "line", ["train data", "predict data model out", "scale data", "check data", "subset data 9"]
)
def test_nothing_heavy_is_imported(run_python, line):
    report = "import atexit, sys; before = set(sys.modules)\n"
    report += "atexit.register(lambda: print(*set(sys.modules) - before, file=sys.stderr))\n"
    imported = run_python(report + source("margrave"), *line.split()).stderr.split()
    assert "margrave._core" in imported
    assert not {"argparse", "numpy", "pathlib", "re", "scipy", "typing"} & set(imported)


@posix
@pytest.mark.parametrize(
    "line", ["svm-train data", "svm-scale data", "svm-predict data model -", "margrave -h"]
)
def test_a_closed_pipe_is_quiet(line):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run(command(line), stdout=writer, stderr=subprocess.PIPE, env=ENVIRONMENT)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")
    assert Path("data.model").exists() == ("train" in line)


@posix
def test_standard_streams():
    result = ours("svm-predict data model out").stdout
    with Path("log").open("w") as log:
        line, text = "svm-predict /dev/stdin model /dev/stdout", Path("data").read_bytes()
        subprocess.run(command(line), input=text, stdout=log, env=ENVIRONMENT, check=True)
    assert Path("log").read_text() == Path("out").read_text() + result
