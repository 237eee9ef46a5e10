"""Files that other programs wrote, and files that are given by mistake."""

import io
import zipfile
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
from libsvm import svmutil as libsvm
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.io import loadmat, savemat

from margrave import libsvmread, libsvmwrite, load_model, svmpredict, svmtrain, svmutil
from problems import toy
from programs import ours, refusal

pytestmark = pytest.mark.usefixtures("in_scratch")
y, X = toy(60)
BODY = "SV\n1 1:1 \n0.25 1:-1 \n"
SVR = "svm_type epsilon_svr\nkernel_type rbf\ngamma 0.5\nnr_class 2\ntotal_sv 2\nrho 0.5\n"
SVC = SVR.replace("epsilon_svr", "c_svc") + "label 1 -1\nnr_sv 1 1\n"
ONE_CLASS = SVR.replace("epsilon_svr", "one_class")
FROM_R = "label 0 0\nnr_sv 0 0\n"


def decisions(header):
    Path("model").write_text(header + BODY)
    return svmpredict(None, [[1], [-1]], load_model("model"), "-q")[2].ravel()


def test_a_regression_model_from_r():
    assert_allclose(decisions(SVR + FROM_R), [0.53383, -0.11466], atol=1e-5)


@pytest.mark.parametrize(
    "header",
    [
        ONE_CLASS + FROM_R,
        SVR + "probA 0.3\nprobB 0\n",
        ONE_CLASS + "probA 0.3\nprobB 0\n",
        SVC + "probA -2\n",
        SVC + "probB -2\n",
        SVC + "prob_density_marks" + " 1" * 10 + "\n",
        SVC + "degree 3\ncoef0 0\n",
        SVC + "gamma 0.5\n",
        SVC.replace("\n", " ") + "\n",
        SVC.replace("\n", " "),
        SVC.replace(" ", "\n"),
    ],
)
def test_what_libsvm_loads_is_loaded(header):
    found = decisions(header)
    theirs = libsvm.svm_predict([], [[1], [-1]], libsvm.svm_load_model("model"), "-q")[2]
    assert_allclose(found, np.ravel(theirs))


def test_words_in_capitals():
    assert_array_equal(decisions(SVR.replace("epsilon_svr", "EPSILON_SVR")), decisions(SVR))
    polynomial = SVC.replace("rbf", "{}\ndegree 2\ncoef0 1")
    assert_array_equal(*(decisions(polynomial.format(name)) for name in ["POLY", "polynomial"]))
    with pytest.raises(ValueError, match=r'line 2: .*not "GAUSS"'):
        decisions(SVR.replace("rbf", "GAUSS"))


def test_the_infinity_of_old_windows_programs_is_no_comment():
    with pytest.raises(ValueError, match="line 6"):
        decisions(SVR.replace("rho 0.5", "rho 1.#INF"))
    Path("data").write_text("1 1:-1.#IND 2:3\n")
    with pytest.raises(ValueError, match="line 1"):
        libsvmread("data")


def test_unknown_labels_pass_through_all_but_training():
    libsvmwrite("train", y, X)
    libsvmwrite("test", np.full(60, np.nan), X)
    assert Path("test").read_text().startswith("NaN 1:")
    for name, flag in [("train", "-s"), ("test", "-r")]:
        Path(f"{name}.scale").write_text(ours(f"svm-scale {flag} range {name}").stdout)
    ours("svm-train train.scale model")
    assert "Accuracy = 0% (0/60)" in ours("svm-predict test.scale model out").stdout
    known = svmpredict(*libsvmread("train.scale"), load_model("model"))[0]
    assert_array_equal(np.loadtxt("out"), known)
    assert_array_equal(svmpredict(*libsvmread("test.scale"), load_model("model"))[0], known)
    model = svmutil.svm_load_model("model")
    assert_array_equal(
        svmutil.svm_predict(*svmutil.svm_read_problem("test.scale"), model)[0], known
    )
    assert len(ours("margrave subset test 5").stdout.splitlines()) == 5
    assert "y must be finite" in refusal("svm-train test")
    assert "line 1: " in ours("margrave check --strict test", 1).stdout


@pytest.mark.parametrize("label", [f"{2**53 + 1}", f"-{2**53 + 1}.0", f"+{2**64 - 1}"])
def test_a_label_that_would_be_rounded_is_refused(label):
    Path("data").write_text(f"{2**53} 1:1\n{label} 1:2\n")
    for read in [libsvmread, svmutil.svm_read_problem]:
        with pytest.raises(ValueError, match="line 2: float64 cannot hold"):
            read("data")
    assert "line 2: float64 cannot hold" in refusal("svm-train -v 2 data")


def test_large_labels_that_float64_holds_are_read():
    Path("data").write_text(f"{2**53}\n-{2**53 + 2}.0\n{2**70}\n1.2345678901234567e300\n")
    assert libsvmread("data")[0].tolist() == [2**53, -(2**53) - 2, 2**70, 1.2345678901234567e300]


def workbook(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")


@pytest.mark.parametrize(
    "write",
    [
        workbook,
        lambda file: savemat(file, {"X": X}),
        lambda file: np.save(file, X),
        lambda file: Image.new("L", (9, 9)).save(file, "png"),
    ],
)
def test_a_binary_file_is_called_so(write):
    write(content := io.BytesIO())
    Path("file").write_bytes(content.getvalue())
    for read in [libsvmread, load_model]:
        with pytest.raises(ValueError, match=r"line 1: the file is not text; it holds binary"):
            read("file")
    assert "not text" in refusal("margrave check file")
    assert "not text" in refusal("svm-scale -r file file", 255)


@pytest.mark.parametrize(
    ("container", "name"), [("array", "m({})"), ("cell", "m{{{}}}"), ("field", "m.all{{{}}}")]
)
def test_several_models_in_one_variable(container, name):
    models, structs = [svmtrain(y, X, f"-q -c {C}") for C in (1, 4, 16)], []
    for model in models:
        model.save("one.mat")
        structs.append(loadmat("one.mat")["model"])
    cell = np.empty(4, object)
    for k, item in enumerate([*structs, "a note"]):
        cell[k] = item
    value = {"array": np.hstack(structs), "cell": cell, "field": {"n": 3, "all": cell}}[container]
    savemat("all.mat", {"m": value}, do_compression=True)
    names = [name.format(k) for k in (1, 2, 3)]
    for variable, model in zip(names, models, strict=True):
        assert_array_equal(load_model("all.mat", variable=variable).sv_coef, model.sv_coef)
    libsvmwrite("data", y, X)
    ours(f"svm-predict --variable {names[2]} data all.mat out")
    assert_array_equal(np.loadtxt("out"), svmpredict(y, X, models[2])[0])
    with pytest.raises(ValueError, match="choose one") as caught:
        load_model("all.mat")
    assert str(caught.value).endswith(", ".join(names))


def test_a_mat_file_keeps_the_numbering_of_the_data(data_folder):
    labels, rows = libsvmread(data_folder / "heart_scale")
    libsvmwrite("h0", labels, rows, zero_based=True)
    libsvmwrite("h0t", labels, rows[:, 1:])
    for model in ["z", "z.mat"]:
        ours(f"svm-train h0 {model}")
        assert "86.2963%" in ours(f"svm-predict h0t {model} out").stdout
        assert "86.6667%" in ours(f"svm-predict h0 {model} out").stdout


@pytest.mark.parametrize("name", ["model", "model.mat"])
def test_a_file_does_not_claim_that_its_model_converged(name):
    with pytest.warns(UserWarning, match="stopped short"):
        model = svmtrain(*toy(3000), "-q -c 1000", time_limit=1e-9)
    model.save(name)
    assert (model.converged, load_model(name).converged) == (False, None)


@pytest.mark.parametrize("options", ["-t 0", "-t 0 -s 1", "-t 0 -s 3"])
@pytest.mark.parametrize(("offset", "ruined"), [(1e4, False), (1e8, True)])
def test_saving_warns_if_libsvm_would_predict_wrongly(options, offset, ruined):
    rows = X + np.array([0, offset, 0, 0])
    model = svmtrain(np.sign(X[:, 0] - X[:, 2]), rows, f"-q {options}")
    for name in ["model", "model.mat"]:
        with pytest.warns(UserWarning, match="LIBSVM would predict") if ruined else nullcontext():
            model.save(name)
    own = svmpredict(None, rows, model)[2]
    assert_array_equal(svmpredict(None, rows, load_model("model"))[2], own)
    theirs = libsvm.svm_predict([], rows, libsvm.svm_load_model("model"), "-q")[2]
    assert (np.abs(theirs - own).max() > 0.01) == ruined
    libsvmwrite("data", np.sign(X[:, 0] - X[:, 2]), rows)
    assert ("LIBSVM would predict" in ours(f"svm-train {options} data").stderr) == ruined


def test_scaling_labels_skips_unknown_ones():
    Path("data").write_text("2 1:1\nnan 1:2\n4 1:3\n")
    assert ours("svm-scale -y 0 1 data").stdout == "0 1:-1 \nnan \n1 1:1 \n"


def test_scaling_one_row_by_itself_warns():
    Path("row").write_text("1 1:3 2:4\n")
    result = ours("svm-scale row")
    assert (result.stdout, " -r " in result.stderr) == ("1 \n", True)


@pytest.mark.parametrize("line", ["-b 1 data", "data -b 1"])
def test_easy_names_a_flag(line):
    assert "-b" in refusal(f"margrave easy {line}")


def test_a_resumed_search_appends_its_new_points():
    libsvmwrite("data", y, X)
    Path("a").write_text("log2c=0.0 rate=50.0\n")
    Path("b").write_text("log2c=9.0 rate=60.0")
    grid = "margrave grid -log2c 0,1,1 -log2g null -png null -resume a"
    ours(f"{grid} -out b data")
    assert Path("a").read_text() == "log2c=0.0 rate=50.0\n"
    old, new = Path("b").read_text().splitlines()
    assert (old, new.split()[0]) == ("log2c=9.0 rate=60.0", "log2c=1.0")


@pytest.mark.skipif(not Path("/dev/stdout").exists(), reason="needs /dev/stdout")
def test_a_search_prints_each_rate_once():
    libsvmwrite("data", y, X)
    printed = ours("margrave grid -log2c 0,1,1 -log2g 0,1,1 -png null -out /dev/stdout data").stdout
    assert printed.count("log2c=") == 4
