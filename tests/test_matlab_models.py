"""LIBSVM's model struct in .mat files."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.io import loadmat, matlab, savemat

from margrave import libsvmwrite, load_model, svmpredict, svmtrain
from margrave._io.matfile import read_variables
from problems import spread_out, targets, toy
from programs import ours
from reference import dense

pytestmark = pytest.mark.usefixtures("in_scratch")
y, X = toy(80)
ORDER = (
    "Parameters nr_class totalSV rho Label sv_indices "
    "ProbA ProbB Prob_density_marks nSV sv_coef SVs"
)


def struct(**changes):
    """A linear model with w = (1, -1) and rho = 0.5, as LIBSVM 3.12 lays it out."""
    return {
        "Parameters": [[0.0], [0], [3], [0.5], [0]],
        "nr_class": 2.0,
        "totalSV": 2.0,
        "rho": 0.5,
        "Label": [[4.0], [7]],
        "ProbA": np.empty((0, 0)),
        "ProbB": np.empty((0, 0)),
        "nSV": [[1.0], [1]],
        "sv_coef": [[1.0], [-1]],
        "SVs": sparse.csc_array(np.eye(2)),
        **changes,
    }


@pytest.mark.parametrize(
    "variables", [{"svm": struct(), "X": X}, struct(), {"m": struct(SVs=np.eye(2))}]
)
@pytest.mark.parametrize("compressed", [False, True])
def test_a_struct_from_matlab(variables, compressed):
    savemat("saved.mat", variables, do_compression=compressed)
    labels, _, values = svmpredict(None, [[3, 1], [1, 3]], load_model("saved.mat"))
    assert (labels.tolist(), values.tolist()) == ([4, 7], [[1.5], [-2.5]])


@pytest.mark.parametrize("fields", [10, 11, 12])
def test_the_struct_is_laid_out_as_libsvm_expects(fields):
    model = svmtrain(targets(X, 0, 3), X)
    model.save("model.mat", fields=fields)
    saved, count = loadmat("model.mat")["model"][0, 0], model.totalSV
    absent = ["Prob_density_marks", "sv_indices"][: 12 - fields]
    assert list(saved.dtype.names) == [name for name in ORDER.split() if name not in absent]
    shapes = [(5, 1), (1, 1), (1, 1), (3, 1), (3, 1), (count, 1), (0, 0), (0, 0), (0, 0), (3, 1)]
    for name, shape in zip(ORDER.split(), [*shapes, (count, 2), (count, 4)], strict=True):
        assert name in absent or (saved[name].shape, saved[name].dtype) == (shape, np.float64)
    assert sparse.issparse(saved["SVs"])
    assert load_model("model.mat").sv_indices.size == (count if fields > 10 else 0)


@pytest.mark.parametrize(
    "options", ["-b 1", "-s 1 -t 1", "-s 2 -b 1", "-s 3 -b 1", "-s 3 -p 99", "-t 4"]
)
def test_a_round_trip_loses_nothing(options):
    rows = np.column_stack([np.arange(1, 81), X @ X.T]) if options == "-t 4" else X
    model = svmtrain(targets(X, 0, 3), rows, options)
    model.save("model.MAT")
    copy, flag = load_model(Path("model.MAT")), "-b 1" * ("-b" in options)
    for name in ORDER.split()[:-1]:
        assert_array_equal(getattr(copy, name), getattr(model, name))
    assert_array_equal(svmpredict(y, rows, copy, flag)[2], svmpredict(y, rows, model, flag)[2])


def test_a_model_of_one_class():
    with pytest.warns(UserWarning, match="only class 3"):
        svmtrain(np.full(80, 3), X).save("model.mat")
    assert set(svmpredict(y, X, load_model("model.mat"))[0]) == {3}


def test_the_programs_take_mat_files():
    libsvmwrite("data", y, X)
    for name in ["model", "model.mat"]:
        ours(f"svm-train data {name}")
        ours(f"svm-predict data {name} {name}.out")
    assert Path("model.out").read_text() == Path("model.mat.out").read_text()


def test_choosing_among_models():
    savemat("both.mat", {"first": struct(), "second": struct(rho=2.0)})
    assert load_model("both.mat", variable="second").rho.tolist() == [2]
    for variable in [None, "third"]:
        with pytest.raises(ValueError, match="first, second"):
            load_model("both.mat", variable=variable)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"Parameters": [0.0, 0]}, "five numbers"),
        ({"Parameters": [9.0, 0, 3, 0, 0]}, "unknown SVM type"),
        ({"Parameters": [0.0, 0, -3, 0, 0]}, "whole numbers"),
        ({"totalSV": 2e9}, "sv_coef has shape"),
        ({"nr_class": []}, "nr_class must be one number"),
        ({"nSV": [2.0, 1]}, "adds up to 3"),
        ({"rho": np.nan}, "NaN"),
        ({"rho": "text"}, "rho must hold real numbers"),
        ({"Label": {"a": 1}}, "Label"),
        ({"SVs": sparse.csc_array((2_000_000_000, 1))}, "SVs has 2000000000 rows"),
        ({"sv_indices": [1.0]}, "sv_indices has 1 values"),
    ],
)
def test_damaged_structs(changes, cause):
    savemat("bad.mat", {"model": struct(**changes)})
    with pytest.raises(ValueError, match=rf"bad\.mat: .*{cause}"):
        load_model("bad.mat")


@pytest.mark.parametrize("compressed", [False, True])
def test_damage_to_any_byte_is_survived(compressed):
    """SciPy's reader crashes on several of these."""
    savemat("whole.mat", {"model": struct()}, do_compression=compressed)
    whole, refusals = Path("whole.mat").read_bytes(), 0
    for place in range(128, len(whole)):
        Path("bad.mat").write_bytes(whole[:place] + b"\xc8" + whole[place + 1 :])
        try:
            assert load_model("bad.mat").rho == 0.5 or not compressed
        except ValueError:
            refusals += 1
    assert refusals > (len(whole) - 128) / 2


@pytest.mark.parametrize("release", ["6.1_SOL2", "6.5.1_GLNX86", "7.4_GLNX86"])
@pytest.mark.parametrize("name", ["testmatrix", "testsparse", "teststruct"])
def test_files_that_matlab_wrote_are_read_as_scipy_reads_them(name, release):
    """These are big-endian, uncompressed and compressed."""
    path = Path(matlab.__file__).parent / "tests" / "data" / f"{name}_{release}.mat"
    if not path.exists():
        pytest.skip("SciPy was installed without its test data")
    with path.open("rb") as file:
        (variables, structs), expected = read_variables(file), loadmat(path)[name]
    found = variables[name]()
    if name == "teststruct":
        found, expected = dict(structs)[name]["doublefield"](), expected[0, 0]["doublefield"]
    assert_array_equal(dense(found), dense(expected))


def test_files_without_a_model():
    savemat("bad.mat", {"model": struct()})
    whole = Path("bad.mat").read_bytes()
    savemat("bad.mat", {"X": X})
    for content, cause in [
        (Path("bad.mat").read_bytes(), "no variable is a struct"),
        (b"", "not a whole MAT-file"),
        (whole[:-20], "not a whole MAT-file"),
        (b"# Created by Octave\n" * 20, "-v7"),
        (whole[:124] + b"\x00\x02IM" + whole[128:], "version 7.3"),
    ]:
        Path("bad.mat").write_bytes(content)
        with pytest.raises(ValueError, match=cause):
            load_model("bad.mat")


@pytest.mark.parametrize(
    ("rows", "options", "name", "fields", "cause"),
    [
        (X, "", "model.mat", 9, "10, 11 or 12"),
        (X, "", "model.txt", 11, "only to a .mat file"),
        (X, "-s 2 -b 1", "model.mat", 11, "needs fields=12"),
        (spread_out(X, 500_000_000), "-g 1", "model.mat", None, "too many"),
    ],
)
def test_what_cannot_be_saved(rows, options, name, fields, cause):
    with pytest.raises(ValueError, match=cause):
        svmtrain(y, rows, options).save(name, fields=fields)
    assert not list(Path().iterdir())
