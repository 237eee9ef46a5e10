"""`margrave check` and `margrave subset`."""

from collections import Counter
from pathlib import Path

import pytest

from programs import ours, refusal

pytestmark = pytest.mark.usefixtures("in_scratch")
ROWS = [f"{label} 1:{i}.50" for i, label in enumerate([1, 2, 1, 1, 1] * 19 + [1, 1, 1, 1, 3])]


def flagged(line):
    *faults, summary = ours(line, status=1).stdout.splitlines()
    assert summary == f"Found {len(faults)} lines with error."
    return [int(fault.split(":")[0].removeprefix("line ")) for fault in faults]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_check_reports_every_bad_line(end):
    lines = ["1 1:1", "x 1:1", "", "1 1:nan", "1 2:1 2:1", "1 0:1 # fine", "1 0.5"]
    Path("data").write_bytes(end.join(lines).encode())
    assert flagged("margrave check data") == [2, 4, 5, 7]


def test_check_counts_lines_across_blocks():
    Path("data").write_text(("1 1:1 #" + "x" * 92 + "\n") * 50_000 + "oops\n")
    assert flagged("margrave check data") == [50_001]


def test_strict_check_reports_what_only_libsvm_refuses():
    lines = ["\ufeff1 1:1", "1 1:1", "", "1 # c", "1 qid:1 1:1", "1 2:1 1:1", "1 0:1\r", "1 1:1"]
    Path("data").write_bytes("\n".join(lines).encode())
    assert ours("margrave check data").stdout == "No error.\n"
    assert flagged("margrave check --strict data") == [1, 3, 4, 5, 6, 8]


@pytest.mark.parametrize(
    ("content", "cause"), [(b"\n", "empty"), ("1\n2\n".encode("utf-16"), "UTF-16")]
)
def test_check_refuses_files_without_data(content, cause):
    Path("data").write_bytes(content)
    assert cause in refusal("margrave check data")


@pytest.mark.parametrize("method", [0, 1])
def test_subset_splits_the_lines_in_order(method):
    Path("data").write_text("# title\n" + "\n\n".join(ROWS))
    ours(f"margrave subset -s {method} --seed 1 data 20 some rest")
    some, rest = (Path(name).read_text().splitlines() for name in ["some", "rest"])
    assert len(some) == 20
    assert some == [row for row in ROWS if row not in rest]
    assert rest == [row for row in ROWS if row not in some]
    if method == 0:
        assert Counter(row[0] for row in some) == {"1": 15, "2": 4, "3": 1}


def test_subset_keeps_megabytes_of_lines_whole():
    rows = [f"{n} {'1:1 ' * length}2:{n}" for n, length in enumerate([3, 700_000, 1_200_000] * 2)]
    Path("data").write_text("\n".join(rows))
    ours("margrave subset -s 1 data 6 some")
    assert Path("some").read_text().splitlines() == rows


def test_subset_needs_a_label_on_every_line():
    Path("data").write_text("1 1:1\n1,0.5\n")
    assert "data, line 2: expected a finite number" in refusal("margrave subset data 1", 255)


def test_subset_repeats_only_with_a_seed():
    Path("data").write_text("\n".join(ROWS))
    for options, distinct in [("--seed 7", 1), ("", 2)]:
        assert len({ours(f"margrave subset {options} data 50").stdout for _ in "ab"}) == distinct


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("data 2 out", 255, "too few"),
        ("data 0 out", 255, "1 to 100 rows"),
        ("data 101 out", 255, "1 to 100 rows"),
        ("data half out", 1, "'half'"),
        ("data 9 out out", 1, "of its own"),
        ("data 9 out absent/rest", 1, "absent"),
        ("-s 2 data 9 out", 1, "-s"),
    ],
)
def test_subset_refusals(arguments, status, cause):
    Path("data").write_text("\n".join(ROWS))
    assert cause in refusal(f"margrave subset {arguments}", status)
    assert [path.name for path in Path().iterdir()] == ["data"]
