"""Reading and writing model files."""

import gzip
import os
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import reference
from margrave import libsvmread, libsvmwrite, load_model, svmpredict, svmtrain
from problems import encoded, targets, toy
from reference import KERNELS, PRECOMPUTED, TYPES, assert_same_model

CLEAN = """\
svm_type c_svc
kernel_type polynomial
degree 2
gamma 0.5
coef0 1
nr_class 2
total_sv 3
rho 0.00001
label -1 1
probA -1.5
probB 0.25
nr_sv 2 1
SV
0.75 1:1 3:-0.5
0.25
-1 2:2.25
"""
STORED = ["nr_class", "totalSV", "rho", "Label", "ProbA", "ProbB", "Prob_density_marks", "nSV"]
STORED += ["sv_coef", "SVs"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "my.model"


def load(path, text):
    path.write_bytes(text.encode())
    return load_model(path)


def test_fields_are_those_of_the_file(path):
    model = load(path, CLEAN)
    assert model.Parameters.tolist() == [0, 1, 2, 0.5, 1]
    assert (model.Label.tolist(), model.nSV.tolist()) == ([-1, 1], [2, 1])
    assert model.sv_coef.tolist() == [[0.75], [0.25], [-1]]
    assert model.SVs.toarray().tolist() == [[1, 0, -0.5], [0, 0, 0], [0, 2.25, 0]]
    assert (model.sv_indices.size, model.iterations.size, model.converged) == (0, 0, None)
    # Old files put -1 first, and a positive value then means -1.
    labels, _, values = svmpredict(None, [[2, 0, 0]], model)
    assert (labels[0], values[0, 0]) == (-1, pytest.approx(2.25 - 1e-5))
    model.save(path)
    assert path.read_text() == CLEAN


SPELLINGS = {
    "trailing spaces": CLEAN.replace("\n", " \n"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + CLEAN,
    "blank lines": CLEAN.replace("\n", "\n\n") + "  ",
    "tabs": CLEAN.replace(" ", "\t"),
    "decimal commas": CLEAN.replace(".", ","),
    "three-digit exponent": CLEAN.replace("0.00001", "1e-005"),
    "real degree": CLEAN.replace("degree 2", "degree 2.0"),
    "other order": "gamma 0.5\n" + CLEAN.replace("gamma 0.5\n", ""),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_spellings_of_one_file(path, name):
    assert_same_model(load(path, SPELLINGS[name]), load(path, CLEAN))


@pytest.mark.parametrize("svm_type", TYPES)
@pytest.mark.parametrize("kind", KERNELS)
@pytest.mark.filterwarnings("ignore:.*only reflect the sizes of the classes")
def test_saving_loses_no_digit(path, svm_type, kind):
    X = encoded("real", 120) + 0.5
    y = targets(X, svm_type, 3)
    if kind == PRECOMPUTED:
        X = reference.with_serials(reference.kernel(X, X, reference.RBF, gamma=0.1))
    model = svmtrain(y, X, f"-s {svm_type} -t {kind} -r {-1 / 3} -g {1 / 70} -b 1 -n 0.6")
    model.save(path)
    loaded = load_model(path)
    assert_same_model(loaded, model, STORED)
    for flags in ["-b 0", "-b 1"]:
        assert_array_equal(svmpredict(y, X, loaded, flags)[2], svmpredict(y, X, model, flags)[2])


def test_every_cut_is_noticed(path):
    for length in range(len(CLEAN)):
        with pytest.raises(ValueError, match=r"my\.model, line \d+: .*cut short"):
            load(path, CLEAN[:length])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("total_sv 3", "total_sv 2", "total_sv is 2, but the file holds 3"),
        ("total_sv 3", "total_sv 2000000000", "total_sv is 2000000000"),
        ("total_sv 3", "total_sv 1e30", "total_sv must be"),
        ("total_sv 3", "total_sv -3", "total_sv must be"),
        ("nr_class 2", "nr_class 2000000000", "nr_class must be"),
        ("nr_class 2", "nr_class 0", "nr_class must be"),
        ("nr_class 2", "nr_class 4000", "coefficient"),
        ("nr_sv 2 1", "nr_sv 2 2", "nr_sv adds up to 4"),
        ("nr_sv 2 1", "nr_sv 1e300 1e300", "nr_sv adds up to"),
        ("nr_sv 2 1", "nr_sv 4 -1", "nr_sv must hold counts"),
        ("nr_sv 2 1", "nr_sv 3", "nr_sv has 1 values"),
        ("label -1 1", "label -1 1 2", "nr_class should be 3"),
        ("rho 0.00001", "rho 1 2", "rho has 2 values"),
        ("rho 0.00001", "rho -nan", "rho holds NaN"),
        ("rho 0.00001", "rho x", '"x" is not a number'),
        ("probB 0.25", "probB 0.25 1", "probB has 2 values"),
        ("gamma 0.5\n", "", "needs gamma"),
        ("gamma 0.5", "gamma 0.5\ngamma 1", "gamma occurs twice"),
        ("degree 2", "degree 2.5", "degree must be"),
        ("c_svc", "svc", "svm_type with one of"),
        ("svm_type c_svc", "solver_type L2R_LR", '"solver_type" is not a key'),
        ("polynomial", "precomputed", "serial number"),
        ("0.75 1:1", "inf 1:1", "line 14: expected a finite number as the coefficient"),
        ("2:2.25", "2:2.25 2:1", "line 16: index 2 occurs twice"),
    ],
)
def test_damage_is_named(path, old, new, cause):
    with pytest.raises(ValueError, match=rf"my\.model.*{re.escape(cause)}"):
        load(path, CLEAN.replace(old, new))


def test_degenerate_files_that_libsvm_writes(path):
    def predict(header, flags=""):
        model = load(path, header.replace(";", "\n") + "\n")
        return svmpredict(None, np.ones((1, 2)), model, flags)[0][0]

    single = "svm_type c_svc;kernel_type linear;nr_class 1;total_sv 0;rho;label 3;"
    assert predict(single + "probA;probB;nr_sv 0;SV", "-b 1") == 3
    assert predict("svm_type nu_svr;kernel_type linear;nr_class 2;total_sv 0;rho -2;SV") == 2
    assert predict("svm_type one_class;kernel_type linear;nr_class 2;total_sv 1;rho inf;SV;1") == -1


def test_a_tie_in_votes_goes_to_the_earliest_class(path):
    header = "svm_type c_svc\nkernel_type linear\nnr_class 3\ntotal_sv 0\nlabel 8 2 5\nnr_sv 0 0 0"
    # A decision value of exactly zero votes for the later class of its pair.
    for rho, winner in [("-1 1 -1", 8), ("0 0 0", 5)]:
        assert svmpredict(None, [[1]], load(path, f"{header}\nrho {rho}\nSV\n"))[0] == winner


def test_compressed_models_are_read_but_not_written(path):
    path = path.with_suffix(".gz")
    path.write_bytes(gzip.compress(CLEAN.encode()))
    with pytest.raises(ValueError, match="compressed"):
        svmtrain(*toy()).save(path)
    assert load_model(path).totalSV == 3


def test_a_model_that_counts_from_index_zero_says_so_even_if_that_is_unused(path):
    X = toy(60)[1] * [0, 1, 1, 1]
    libsvmwrite(path, toy(60)[0], X, zero_based=True)
    model = svmtrain(*libsvmread(path, zero_based=True), "-q")
    model.save(path)
    assert_allclose(svmpredict(None, X, load_model(path))[2], svmpredict(None, X, model)[2])


def test_a_model_of_one_class_has_no_support_vectors(path):
    header = "svm_type c_svc;kernel_type linear;nr_class 1;total_sv 1;label 3;nr_sv 1;SV;1:0;"
    with pytest.raises(ValueError, match="line 4: a model of one class"):
        load(path, header.replace(";", "\n"))


def test_a_header_and_a_body_of_several_blocks(path):
    classes, values = 700, np.random.default_rng(0).random(700 * 699).tolist()
    rho, coefficients = values[: len(values) // 2], np.reshape(values, (classes, -1)).tolist()
    text = f"svm_type c_svc\nkernel_type linear\nnr_class {classes}\ntotal_sv {classes}\n"
    for words in [["rho", *rho], ["label", *range(classes)], ["nr_sv", *[1] * classes], ["SV"]]:
        text += " ".join(map(str, words)) + "\n"
    text += "".join(" ".join(map(str, row)) + " 1:1\n" for row in coefficients)
    load(path, text.replace(".", ",")).save(path)
    model = load_model(path)
    assert (model.rho.tolist(), model.sv_coef.tolist()) == (rho, coefficients)
    with pytest.raises(ValueError, match="line 708: the file is cut short"):
        load(path, text[:-1])


def test_a_recogniser_is_no_model():
    with pytest.raises(ValueError, match=r"svm-1\.mgv: .*Recognizer\.load"):
        load_model(Path(__file__).parent / "fixtures" / "svm-1.mgv")


def test_a_huge_support_vector_does_not_round_an_ordinary_row_to_zero(path):
    text = "svm_type nu_svr;kernel_type polynomial;degree 1;gamma 1;coef0 0;nr_class 2;total_sv 2;"
    model = load(path, f"{text}rho 0;SV;1 4:0;1 1:2.5e17;".replace(";", "\n"))
    assert_allclose(svmpredict(None, np.eye(4), model)[0], [2.5e17, 0, 0, 0])


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_saving_through_a_link_to_nothing_makes_its_target(tmp_path):
    model = svmtrain(*toy(), "-q")
    (tmp_path / "link").symlink_to("target")
    model.save(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert load_model(tmp_path / "target").totalSV == model.totalSV
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(OSError, match="symbolic links"):
        model.save(tmp_path / "loop")


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdout")
def test_saving_to_redirected_standard_output_keeps_the_rest(run_python, tmp_path):
    code = """
import os, sys
from margrave import svmtrain
from problems import toy

os.dup2(os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT), 1)
print("before", flush=True)
svmtrain(*toy(), "-q").save("/dev/stdout")
print("after")
"""
    run_python(code, tmp_path / "log")
    lines = (tmp_path / "log").read_text().splitlines()
    assert [*lines[:2], lines[-1]] == ["before", "svm_type c_svc", "after"]
