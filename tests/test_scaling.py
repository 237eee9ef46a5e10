"""svm-scale, range files and `Scaling`."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from margrave import Scaling, libsvmread, libsvmwrite
from problems import ENCODINGS, encoded, spread_out
from programs import ours, refusal
from reference import dense

pytestmark = pytest.mark.usefixtures("in_scratch")
DATA = "1 1:2 2:7 3:-4\n3 1:4 2:7\n2 1:3 2:7 3:4\n"
RANGES = "y\n0 1\n1 3\nx\n-1 1\n1 2 4\n3 -4 4\n"


def load(text):
    Path("range").write_bytes(text if isinstance(text, bytes) else text.encode())
    return Scaling.load("range")


def test_output_and_range_file():
    Path("data").write_text(DATA)
    result = ours("svm-scale -y 0 1 -s range data")
    assert (result.stdout, result.stderr) == ("0 1:-1 3:-1 \n1 1:1 \n0.5 3:1 \n", "")
    assert Path("range").read_text() == RANGES


def test_restored_ranges_override_limits_do_not_clip_and_drop_the_unknown():
    load(RANGES)
    Path("data").write_text("5 0:1 1:6 9:1\n1 3:2\n")
    result = ours("margrave scale -l 0 -u 9 -r range data")
    assert result.stdout == "2 1:3 \n0 1:-3 3:0.5 \n"
    assert "dropped feature 0 and 1 more" in result.stderr


def test_filling_a_sparse_file_is_worth_a_warning():
    Path("data").write_text("1 1:1\n2 2:1\n")
    assert "-l 0" in ours("svm-scale data").stderr
    assert ours("svm-scale -l 0 data").stderr == ""


def test_numbers_are_printed_as_c_prints_them():
    rng = np.random.default_rng(0)
    values = rng.standard_normal(20_000) * 10.0 ** rng.integers(-12, 20, 20_000)
    ties = (rng.integers(10**5, 10**6, 2000) + 0.5) / 10.0 ** rng.integers(0, 11, 2000)
    edges = [
        999999.5,
        999999.4,
        99999.95,
        0.9999995,
        1e-4,
        9.999995e-5,
        1e6,
        1e16,
        1e17,
        5e-324,
        1e308,
    ]
    values = np.concatenate([values, ties, edges])
    libsvmwrite("data", values, values[:, None])
    load("x\n0 1\n1 0 1\n")
    lines = ours("svm-scale -r range data").stdout.splitlines()
    assert lines == [f"{value:.17g} 1:{value:g} " for value in values]


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("-l 1 data", 1, "lower limit"),
        ("-y 1 0 data", 1, "lower limit"),
        ("-y 1 data", 1, '"data"'),
        ("-s a -r b data", 1, "exclude"),
        ("-r absent data", 1, "absent"),
        ("-s absent/range data", 1, "absent"),
        ("-r data data", 255, "data, line 1"),
        ("range", 255, "range, line 1"),
    ],
)
def test_refusals(arguments, status, cause):
    Path("data").write_text(DATA)
    load(RANGES)
    assert cause in refusal(f"svm-scale {arguments}", status)


@pytest.mark.parametrize(
    "text",
    [
        RANGES.replace("\n", "\r\n"),
        "\ufeff" + RANGES.rstrip(),
        "# note\n" + RANGES.replace(" ", "\t").replace("\n", " \n\n"),
        "y\n0 1\n1 3\nx\n-1.0 +1\n3 -4e0 4\n2 7 7\n1 2 4\n",
    ],
)
def test_spellings_of_one_range_file(text):
    load(text).save("again")
    assert Path("again").read_text() == RANGES


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "line 1: the range file is empty"),
        ("y\n0 1\n1 3\n", "line 4: the range file is empty or cut short"),
        ("-1 1\n1 2 3\n", 'line 1: expected the line "x"'),
        ("x\n1 2 3\n", 'line 2: expected the finite numbers "lower upper"'),
        ("x\n1 -1\n", "line 2: the lower limit"),
        ("x\n-1 1\n1 2\n", "line 3: expected the finite numbers"),
        ("x\n-1 1\n1 0,5 2\n", '"0,5"'),
        ("x\n-1 1\n1 0 inf\n", '"inf"'),
        ("x\n-1 1\n1.5 0 1\n", "line 3: an index"),
        ("x\n-1 1\n1 3 2\n", "line 3: the minimum 3 exceeds"),
        ("x\n-1 1\n1 0 1\n1 0 2\n", "line 4: index 1 occurs twice"),
        (RANGES.encode("utf-16"), "UTF-16"),
    ],
)
def test_bad_range_files(text, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        load(text)


def test_a_published_range_file(data_folder):
    scaling = Scaling.load(data_folder / "models" / "brisque_allrange")
    assert (scaling.limits, len(scaling.ranges), scaling.ranges[1]) == ((-1, 1), 36, (0.338, 10))


@pytest.mark.parametrize("limits", [(-1, 1), (0, 5)])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_arrays_follow_the_formula(encoding, limits):
    X = encoded(encoding, 90)
    table = dense(X).astype(float)
    low, span = table[:60].min(0), np.ptp(table[:60], axis=0)
    share = (table - low) / np.where(span, span, 1)
    expected = np.where(span, limits[0] + (limits[1] - limits[0]) * share, 0)
    scaling = Scaling.fit(X[:60], *limits)
    scaling.save("range")
    for copy in [scaling, Scaling.load("range"), pickle.loads(pickle.dumps(scaling))]:
        assert sparse.issparse(copy.transform(X)) == sparse.issparse(X)
        assert_allclose(dense(copy.transform(X)), expected, atol=1e-14)


@pytest.mark.parametrize("shape", [(3, 200_001), (200_001, 3), (1500, 401)])
def test_every_layout_gives_the_same_digits(shape):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 256, shape, np.uint8) * (rng.random(shape) < 0.7)
    X[:, 1] = 9
    rows = sparse.csr_array(X)
    expected = Scaling.fit(rows, -1, 0.3).transform(rows).toarray()
    for form in [X, np.asfortranarray(X, np.float32), np.asfortranarray(X, np.float64)]:
        assert_array_equal(Scaling.fit(form, -1, 0.3).transform(form), expected)


def test_columns_beyond_the_number_of_entries():
    X = np.array([[1.0, 0, 4], [0, -2, 6], [3, 0, 5]])
    far = spread_out(X, 500_000_000)
    assert_allclose(Scaling.fit(far).transform(far).data, [-1 / 3, 1, -1, -1, -1, 1, 1, 1])


def test_ends_are_exact_even_for_huge_ranges():
    X = [[-1.5e308, 0.1], [0.75e308, 0.3], [1.5e308, 0.7]]
    scaled = Scaling.fit(X, 0.1, 0.3).transform(X)
    assert_array_equal(scaled[[0, 2]], [[0.1, 0.1], [0.3, 0.3]])
    assert_allclose(scaled[1, 0], 0.25)


def test_targets():
    scaling = Scaling.fit([[0], [1]], y=[10, 30], y_limits=(0, 1))
    assert scaling.transform_y([10, 20, 50]).tolist() == [0, 0.5, 2]
    assert scaling.inverse_y([0, 0.5, 2]).tolist() == [10, 20, 50]


def test_index_zero_never_shifts_two_files():
    Path("with").write_text("1 0:2 1:1\n1 1:3\n")
    Path("without").write_text("1 1:2\n1 1:5\n")
    for fitted, applied, text in [
        ("with", "without", "1 0:-1\n1 0:-1 1:3\n"),
        ("without", "with", "1 0:0 1:-1.6666666666666665\n1 1:-0.33333333333333337\n"),
    ]:
        y, X = libsvmread(applied, zero_based=True)
        scaling = Scaling.fit(libsvmread(fitted, zero_based=True)[1])
        libsvmwrite("out", y, scaling.transform(X), zero_based=True)
        assert Path("out").read_text() == text


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda _: Scaling.fit([[1], [np.nan]]), "row 1, column 0"),
        (lambda _: Scaling.fit(np.array([[1, np.nan], [2, 3]]).T), "row 1, column 0"),
        (lambda _: Scaling.fit(sparse.csr_array([[1], [np.inf]])), "row 1, column 0"),
        (lambda scaling: scaling.transform(sparse.csr_array([[1, np.nan]])), "row 0, column 1"),
        (lambda scaling: scaling.transform(sparse.csr_array([[1, 1e308]])), "feature 2 of row 0"),
        (lambda _: Scaling.fit(np.empty((0, 2))), "no rows"),
        (lambda _: Scaling.fit([[1]], 1, np.nan), "lower limit"),
        (lambda scaling: scaling.transform([[1, np.inf]]), "row 0, column 1"),
        (lambda scaling: scaling.transform([[1, 2, 3]]), "fitted on 2"),
        (lambda _: load(RANGES).transform([[1]]), "lacks feature 3"),
        (lambda scaling: scaling.transform([[1, 1e308]]), "feature 2 of row 0"),
        (lambda scaling: scaling.transform_y([1]), "no range for y"),
    ],
)
def test_bad_arrays(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(Scaling.fit([[0, 0], [1, 1e-9]]))
