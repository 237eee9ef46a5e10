"""The commands about images, their pictures and the report."""

import json
import re
from html import unescape
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal
from PIL import Image

from margrave import Recognizer, libsvmwrite, plot, svmtrain
from pictures import NAMES, patterns, write
from programs import ours, refusal

pytestmark = pytest.mark.usefixtures("in_scratch")
TRAIN, TEST = patterns(1), patterns(2, 4)
POINTS = np.random.default_rng(0).normal(size=(40, 2))
SIDES = (POINTS[:, 0] > 0) * 1


@pytest.fixture
def folders(in_scratch):
    write("train", *TRAIN)
    write("test", *TEST)


@pytest.mark.usefixtures("folders")
def test_fit_recognize_and_evaluate():
    result = ours("margrave fit train -o a.mgv --test test --probability --size 6x5")
    assert result.stdout.endswith("Accuracy = 100% (12/12)\n")
    assert result.stderr == ""
    answers = Recognizer.load("a.mgv").recognize(["test/数字/2.png", "test"])
    lines = ours("margrave recognize a.mgv test/数字/2.png test").stdout.splitlines()
    assert lines == [f"{a.name}\t{a.label}\t{a.probability:g}" for a in answers]
    lines = ours("margrave evaluate a.mgv test").stdout.splitlines()
    assert lines[0] == "Accuracy = 100% (12/12)"
    assert "数字       1.000   1.000  1.000       4" in lines
    assert lines[-1].split() == ["数字", "0", "0", "4"]


@pytest.mark.usefixtures("folders")
def test_nearest_gives_its_match_and_distance():
    ours("margrave fit train -o a.mgv --classifier nearest --max-distance 0")
    path = str(Path("train/数字/2.png"))
    assert json.loads(ours(f"margrave recognize --json a.mgv {path}").stdout) == [
        {"path": path, "class": "数字", "probability": None, "distance": 0, "match": path}
    ]
    for flag, label in (("", "unknown"), ("--max-distance 9", "数字")):
        line = ours(f"margrave recognize a.mgv test/数字/1.png {flag}").stdout
        assert line.split("\t")[1] == label


@pytest.mark.usefixtures("folders")
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit train", "(-o) is missing"),
        ("fit train -o a --colour", "--colour not recognized"),
        ("fit train -o a --size 28", "--size needs a width and height"),
        ("fit train -o a --binarize 5/0", "--binarize needs a number"),
        ("fit train -o absent/a", "absent/a"),
        ("fit train -o a --test absent", "absent: No such file"),
        ("fit train -o a --report absent/a.html", "absent/a.html"),
        ("fit train -o a --report ./a", "the report would replace the recogniser"),
        ("recognize test/数字/1.png test", "1.png: not a whole recogniser"),
        ("evaluate absent test", "absent: No such file"),
        ("toy data a.txt", "must end in .png"),
    ],
)
def test_an_error_is_one_line_and_writes_nothing(line, cause):
    assert cause in refusal(f"margrave {line}")
    assert sorted(path.name for path in Path().iterdir()) == ["test", "train"]


@pytest.mark.parametrize(
    ("options", "section"),
    [({"components": 2, "probability": True}, "Decision"), ({"classifier": "nearest"}, "Nearest")],
)
def test_the_report_stands_alone_and_keeps_names_as_text(options, section):
    recognizer = Recognizer(**options).fit(write("train", *TRAIN))
    recognizer.report("page.html", recognizer.evaluate(write("test", TEST[0], TEST[1][::-1])))
    page = Path("page.html").read_text(encoding="utf-8")
    assert f"<h2>{section}" in page
    assert "<b>" not in page
    assert not re.search(r'(href|src)="(?!#|data:)', page)
    for tag in ("td", "text"):
        assert set(NAMES) <= set(map(unescape, re.findall(rf">([^<]*)</{tag}>", page)))


def test_a_name_that_is_no_formula_can_be_drawn():
    names = ["$\\frac{$", "_hidden", "a name far too long to fit above any small image"]
    recognizer = Recognizer(components=2).fit(*patterns(1, names=names))
    evaluation = recognizer.evaluate(*patterns(2, 1, names))
    ax = plot.class_regions(recognizer, evaluation, Figure().subplots())
    assert [text.get_text() for text in ax.get_legend().get_texts()][:2] == names[:2]
    matrix = plot.confusion_matrix(evaluation, Figure().subplots())
    for figure in (ax.figure, matrix.figure, plot.predictions(evaluation, Figure())):
        figure.savefig("picture.png")


def test_the_support_vectors_are_ringed():
    model = svmtrain(SIDES, POINTS, "-q")
    ax = plot.decision_regions(model, POINTS, SIDES, Figure().subplots())
    assert_array_equal(ax.collections[-1].get_offsets(), POINTS[model.sv_indices - 1])


@pytest.mark.parametrize(("flags", "width"), [("-c 9", 2), ("-s 2", 2), ("-s 3", 1), ("-s 4", 2)])
def test_toy(flags, width):
    libsvmwrite("data", SIDES, POINTS[:, :width])
    ours(f"margrave toy {flags} data")
    with Image.open("data.png") as picture:
        assert picture.size == (900, 660)


def test_toy_refuses_more_features():
    Path("data").write_text("1 1:1\n2 2000000000:1\n")
    assert "data: a picture needs two features" in refusal("margrave toy data")


def test_toy_keeps_its_data():
    libsvmwrite("data.png", SIDES, POINTS)
    assert "would replace the input" in refusal("margrave toy data.png data.png")


def test_demo():
    output = ours("margrave demo --report demo.html").stdout
    assert float(re.search(r"Accuracy = ([\d.]+)%", output)[1]) > 97
    assert "<h2>Search" in Path("demo.html").read_text(encoding="utf-8")


def test_a_recogniser_needs_no_heavy_import(run_python):
    code = "import sys, margrave; margrave.Recognizer; print(*sys.modules)"
    assert not {"matplotlib", "scipy", "sklearn", "tqdm"} & set(run_python(code).stdout.split())
