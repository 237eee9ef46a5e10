"""Reading and writing data files."""

import bz2
import gzip
import lzma
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from libsvm.svmutil import svm_read_problem
from numpy.testing import assert_array_equal
from scipy import sparse

from margrave import libsvmread, libsvmwrite, svmtrain, svmutil
from problems import toy
from programs import ours, posix, refusal

CLEAN = "1 1:0.5 3:-2\n-1\n2.5 2:1e-310 3:4\n"
LABELS, ROWS = [1, -1, 2.5], [[0.5, 0, -2], [0, 0, 0], [0, 1e-310, 4]]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data.txt"


def read(path, content, **keywords):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return libsvmread(path, **keywords)


SPELLINGS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 1),
    "byte-order mark": "\ufeff" + CLEAN,
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n \t\n"),
    "no final newline": CLEAN.rstrip(),
    "tabs": CLEAN.replace(" ", "\t"),
    "padding": "  " + CLEAN.replace(" ", "   ").replace("\n", " \n "),
    "comments": "# größe: 1\n" + CLEAN.replace("\n", " # 7:1, x\n", 1).replace("4\n", "4#c\n"),
    "qid": "1 qid:3 1:0.5 3:-2\n-1 qid:3\n2.5 qid:4 2:1e-310 3:4\n",
    "signs and exponents": "+1 +1:+.5 03:-2.\n-01e0\n25E-001 2:1e-310 3: 4\n",
    "unsorted": "1 3:-2 1:0.5\n-1\n2.5 3:4 2:1e-310\n",
    "explicit zeros": "1 1:0.5 2:0 3:-2\n-1 1:0\n2.5 2:1e-310 3:4\n",
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_spellings_of_one_file(path, name):
    y, X = read(path, SPELLINGS[name])
    assert isinstance(X, sparse.csr_array)
    assert X.has_canonical_format
    assert (y.tolist(), X.toarray().tolist()) == (LABELS, ROWS)


def test_all_spellings_through_svmutil_and_the_programs(in_scratch):
    def outcomes(text):
        Path("data").write_bytes(text.encode())
        y, x = svmutil.svm_read_problem("data", return_scipy=True)
        printed = ours("svm-scale data").stdout + ours("svm-train -s 3 -g 1 data model").stdout
        printed += ours("svm-predict data model -").stdout + ours("margrave check data").stdout
        return y.tolist(), x.toarray().tolist(), printed, Path("model").read_text()

    # A byte-order mark can only come first, and a missing newline only last.
    ends = "byte-order mark", "no final newline"
    names = [ends[0], *(name for name in SPELLINGS if name not in ends), ends[1]]
    assert outcomes("".join(SPELLINGS[name] for name in names)) == outcomes(CLEAN * len(names))


@pytest.mark.parametrize(
    ("line", "status"),
    [("svm-train data", 1), ("svm-scale data", 255), ("svm-predict data m o", 1)],
)
def test_every_program_names_file_line_and_cause(in_scratch, line, status):
    svmtrain(*toy(20), "-q").save("m")
    Path("data").write_text("1 1:1\n1 0.5 0.7\n")
    assert 'data, line 2: "0.5" is not of the form' in refusal(line, status)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 0.5 0.7", '"0.5" is not of the form index:value'),
        ("1,0.5,0.7", "CSV"),
        ("1;0.5;0.7", "CSV"),
        ("label a b", '"label"'),
        ("1:0.5 2:1", '"1:0.5"'),
        ("inf 1:1", '"inf"'),
        ("1 1:1,5", '"1:1,5" needs a number'),
        ("1 2:1 1:3 2:1", "index 2 occurs twice"),
        ("1 1:1 2:", '"2:" needs a number'),
        ("1 1: 2:3", '"1:" needs a number'),
        ("1 1 :3", "index:value"),
        ("1 -1:3", '"-1:3"'),
        ("1 1.0:3", '"1.0:3"'),
        ("1 1:0x10", '"1:0x10"'),
        ("1 1:nan", "not finite"),
        ("1 1:1e999", "not finite"),
        ("1 2147483648:1", "index above"),
        ("1 99999999999999999999999:1", "index above"),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_errors_name_file_line_and_cause(path, line, cause, end):
    with pytest.raises(ValueError, match=rf"data\.txt, line 3: .*{re.escape(cause)}"):
        read(path, end.join(["1 1:1", "", line, "1 1:1"]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\n# nothing\n", "empty"),
        (CLEAN.encode("utf-16"), "UTF-16"),
        (CLEAN.encode("utf-16-be"), "UTF-16"),
        (gzip.compress(CLEAN.encode(), mtime=0), r"in \.gz"),
    ],
)
def test_files_without_data(path, content, cause):
    with pytest.raises(ValueError, match=rf"data\.txt, line 1: .*{cause}"):
        read(path, content)


@settings(max_examples=200)
@given(st.text("0123456789:.-+e #\n\r\tqid,\0", max_size=30))
def test_any_text_is_read_or_refused(tmp_path_factory, text):
    try:
        y, X = read(tmp_path_factory.getbasetemp() / "any", text)
    except ValueError as error:
        message = str(error)
    else:
        X.check_format()
        assert len(y) == X.shape[0]
        return
    assert ", line " in message


def test_a_file_of_many_pieces(path):
    y, X = toy(20_000)
    libsvmwrite(path, y, X)
    text = path.read_text().replace("\n", "\r\n")
    labels, matrix = read(path, text + "3 0:1", zero_based=True)
    assert_array_equal(labels[:-1], y)
    assert_array_equal(matrix.toarray()[:-1, 1:], X)
    with pytest.raises(ValueError, match="line 20001:"):
        read(path, text + "oops\r\n" + text + "oops")


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".bz2", bz2), (".XZ", lzma)])
def test_compressed_files(path, suffix, module):
    path, packed = path.with_suffix(suffix), module.compress(CLEAN.encode())
    assert read(path, packed)[1].toarray().tolist() == ROWS
    with pytest.raises(ValueError, match="not a whole"):
        read(path, packed[:-9])
    with pytest.raises(ValueError, match="compressed"):
        libsvmwrite(path, LABELS, ROWS)


def test_width_and_first_index(path):
    assert read(path, CLEAN, n_features=5)[1].shape == (3, 5)
    assert read(path, CLEAN, zero_based=True)[1].toarray()[:, 1:].tolist() == ROWS
    with pytest.raises(ValueError, match="n_features must be at least 3"):
        read(path, CLEAN, n_features=2)
    with pytest.raises(ValueError, match="line 1: index 0"):
        read(path, "1 0:1", zero_based=False)
    y, X = read(path, "1 0:7 2:1\n", zero_based=True)
    assert X.toarray().tolist() == [[7, 0, 1]]
    libsvmwrite(path, y, X, zero_based=True)
    assert path.read_text() == "1 0:7 2:1\n"


@given(arrays(float, (4, 5), elements=st.floats(allow_nan=False, allow_infinity=False)))
def test_writing_loses_no_digit(tmp_path_factory, table):
    path = tmp_path_factory.getbasetemp() / "digits"
    for form in [np.asarray, sparse.coo_array]:
        libsvmwrite(path, table[:, 0], form(table[:, 1:]))
        y, X = libsvmread(path, n_features=4)
        assert_array_equal(np.column_stack([y, X.toarray()]), table)
    labels, rows = svm_read_problem(str(path))
    theirs = [
        [t, *(row.get(j, 0) for j in range(1, 5))] for t, row in zip(labels, rows, strict=True)
    ]
    assert_array_equal(theirs, table)


def test_written_text(tmp_path):
    path = tmp_path / "données (copy 2) 数据"
    libsvmwrite(str(path), LABELS, ROWS)
    assert path.read_bytes() == CLEAN.encode()


def test_missing_files_and_folders(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        libsvmread(tmp_path / "absent")
    with pytest.raises(FileNotFoundError, match="absent"):
        libsvmwrite(tmp_path / "absent" / "data", LABELS, ROWS)


@pytest.mark.parametrize(
    ("y", "X", "message"),
    [
        ([1, 2], [[1], [np.nan]], "row 1, column 0"),
        ([1, np.inf], [[1], [2]], "y must be finite"),
        ([1], [[1], [2]], "y has 1 values"),
    ],
)
def test_refused_data_leaves_the_old_file(path, y, X, message):
    path.write_text("old")
    with pytest.raises(ValueError, match=message):
        libsvmwrite(path, y, X)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


@posix
def test_rewriting_keeps_links_and_permissions(path):
    path.write_text("old")
    path.chmod(0o640)
    link = path.with_name("link")
    link.symlink_to(path)
    libsvmwrite(link, LABELS, ROWS)
    assert link.is_symlink()
    assert (path.read_text(), path.stat().st_mode & 0o777) == (CLEAN, 0o640)
