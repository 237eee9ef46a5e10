"""The recogniser's answers, its parts and its file."""

import io
import json
import pickle
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.decomposition import PCA

from margrave import Recognizer, _core, load_model, svmpredict
from margrave._progress import Reporting
from pictures import NAMES, patterns, write

pytestmark = pytest.mark.usefixtures("in_scratch")
FIXTURES = Path(__file__).parent / "fixtures"
TRAIN, TEST = patterns(1), patterns(2, 30)
OPTIONS = [
    {},
    {"probability": True, "balanced": True, "whiten": True, "components": 4},
    {"svm": "-s 1 -t 1 -r 1", "binarize": 0.5, "size": (np.int64(7), 5), "energy": 100},
    {"classifier": "nearest", "max_distance": 5},
]


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize(("columns", "density"), [(1, 1), (37, 1), (200, 0.1), (600, 0.01)])
def test_the_nearest_row_is_exact(offset, columns, density):
    random = np.random.default_rng(0)
    rows = random.normal(size=(1200, columns)) * (random.random((1200, columns)) < density)
    # Two distant clusters leave no origin from which dot products keep their digits.
    rows[::2, 0] += offset
    known, new = np.vstack([rows[:600], rows[:50]]), rows[500:]
    distances = cdist(new, known)
    for threads in (1, 3):
        nearest = _core.nearest_rows(known, new, threads)
        found, far = nearest["rows"], nearest["distances"]
        assert_array_equal(found, distances.argmin(axis=1))
        assert_allclose(far, distances.min(axis=1), rtol=1e-13)


@pytest.mark.parametrize("options", OPTIONS)
def test_a_saved_recogniser_answers_alike_in_a_new_process(options, run_python):
    recognizer = Recognizer(**options).fit(write("train", *TRAIN))
    answers = recognizer.recognize(write("test", *TEST))
    assert [answer.label for answer in answers] == TEST[1]
    recognizer.save("saved.mgv")
    Path("answers").write_bytes(pickle.dumps(answers))
    run_python(
        "import pickle, margrave\n"
        "answers = pickle.load(open('answers', 'rb'))\n"
        "loaded = margrave.Recognizer.load('saved.mgv', threads=1)\n"
        "assert loaded.recognize('test') == answers\n"
        "assert [loaded.recognize(answer.name)[0] for answer in answers] == answers\n"
        "loaded.save('again.mgv')"
    )
    assert Path("again.mgv").read_bytes() == Path("saved.mgv").read_bytes()
    assert pickle.loads(pickle.dumps(recognizer)).recognize("test") == answers


@pytest.mark.parametrize("name", ["svm", "nearest"])
def test_files_of_format_1_stay_readable(name):
    recognizer = Recognizer.load(FIXTURES / f"{name}-1.mgv")
    assert recognizer.predict(TEST[0]).tolist() == patterns(2, 30, "abc")[1]


def test_the_parts_are_those_of_pca_and_an_svm():
    recognizer = Recognizer(whiten=True).fit(*TRAIN)
    peer = PCA(0.9, whiten=True, svd_solver="full").fit(TRAIN[0].reshape(24, -1) / 255)
    assert_allclose(recognizer.mean, peer.mean_.reshape(5, 6), atol=1e-6)
    assert_allclose(recognizer.components, peer.components_.reshape(-1, 5, 6), atol=1e-5)
    scores = recognizer.transform(TEST[0])
    assert_allclose(scores, peer.transform(TEST[0].reshape(90, -1) / 255), atol=1e-4)
    recognizer.model.save("model")
    places = svmpredict(None, scores, load_model("model"))[0].astype(int)
    assert_array_equal(np.array(recognizer.classes)[places], recognizer.predict(TEST[0]))


@pytest.mark.parametrize("step", [1, 8])
@pytest.mark.filterwarnings("ignore:.*only reflect the sizes of the classes")
def test_probabilities_change_no_answer(step):
    recognizer = Recognizer(probability=True).fit(TRAIN[0][::-step], TRAIN[1][::-step])
    answers = recognizer.recognize(TEST[0])
    assert [answer.label for answer in answers] == TEST[1]
    table = svmpredict(None, recognizer.transform(TEST[0]), recognizer.model, "-b 1")[2]
    assert [answer.probability for answer in answers] == table.max(axis=1).tolist()


def test_the_search_does_not_depend_on_contrast():
    bright, faint = (Recognizer().fit(TRAIN[0] / scale, TRAIN[1]).search for scale in (256, 2**18))
    assert_array_equal(bright.scores, faint.scores)
    assert faint.best_gamma == pytest.approx(bright.best_gamma * 2**20)


def test_numbers_as_labels_and_the_smallest_sets():
    images = TRAIN[0][::8]
    recognizer = Recognizer().fit(images, np.array([10.0, -1, 2]))
    assert recognizer.classes == (-1, 2, 10)
    assert recognizer.evaluate(write("test", images, [10, -1, 2])).accuracy == 100
    assert recognizer.recognize([]) == []
    assert recognizer.transform([]).shape == (0, 2)


def test_the_measures_are_scikit_learns():
    truth = list(np.random.default_rng(0).choice([*NAMES[:2], "stranger"], 90))
    with pytest.warns(UserWarning, match="never learnt count as wrong: 'stranger'"):
        found = Recognizer().fit(*TRAIN).evaluate(TEST[0], truth)
    labels = [*NAMES, "stranger"]
    assert_array_equal(found.confusion, metrics.confusion_matrix(truth, TEST[1], labels=labels))
    expected = metrics.precision_recall_fscore_support(
        truth, TEST[1], labels=labels, zero_division=np.nan
    )
    assert_allclose([found.precision, found.recall, found.f1], expected[:3])
    assert found.accuracy == pytest.approx(100 * metrics.accuracy_score(truth, TEST[1]))


def test_a_stranger_is_unknown():
    recognizer = Recognizer(classifier="nearest", energy=100).fit(TRAIN[0][:16], TRAIN[1][:16])
    assert len(recognizer.components) == 15
    assert recognizer.recognize(TRAIN[0][3], max_distance=0) == [
        ("image 0", NAMES[0], None, 0, "image 3")
    ]
    limit = max(answer.distance for answer in recognizer.recognize(TEST[0][:60]))
    found = recognizer.evaluate(*TEST, max_distance=limit)
    assert found.classes == (*NAMES[:2], None)
    assert_array_equal(found.confusion, 30 * np.eye(3))


@pytest.mark.parametrize(
    ("options", "data", "cause"),
    [
        ({"energy": 0.9}, TRAIN, "percentage from 1 to 100"),
        ({"energy": 90, "components": 3}, TRAIN, "either energy or components"),
        ({"components": 24}, TRAIN, "have 23 components, not 24"),
        ({"binarize": 5}, TRAIN, "such as 5/255"),
        ({"binarize": 1}, TRAIN, "no two images differ once binarized"),
        ({"size": (0, 4)}, TRAIN, "size must be at least 1"),
        ({"classifier": "tree"}, TRAIN, "'svm' or 'nearest'"),
        ({"classifier": "nearest", "probability": True}, TRAIN, "probability has no effect"),
        ({"max_distance": 1}, TRAIN, "needs the classifier 'nearest'"),
        ({"svm": "-s 3"}, TRAIN, "must be a classifier"),
        ({"svm": "-v 5"}, TRAIN, "neither -t 4 nor -v"),
        ({}, (TRAIN[0], ["a"] * 24), "needs two classes"),
        ({}, (TRAIN[0], ["a", 1] * 12), "all names or all whole numbers"),
        ({}, (TRAIN[0], [0.5] * 24), "whole number, not 0.5"),
        ({}, (TRAIN[0].reshape(24, -1), TRAIN[1]), "reshape rows of pixels"),
        ({}, (".",), "a subfolder of images for each class"),
    ],
)
def test_refusals(options, data, cause):
    with pytest.raises(ValueError, match=cause):
        Recognizer(**options).fit(*data)


def rewritten(name, member, change):
    with zipfile.ZipFile(FIXTURES / name) as old, zipfile.ZipFile("bad.mgv", "w") as new:
        for entry in old.namelist():
            new.writestr(entry, change(old.read(entry)) if entry == member else old.read(entry))
    return "bad.mgv"


def npy(array):
    np.save(content := io.BytesIO(), array, allow_pickle=True)
    return content.getvalue()


@pytest.mark.parametrize("name", ["svm-1.mgv", "nearest-1.mgv"])
def test_a_damaged_file_is_refused_or_answers_alike(name):
    whole, expected = (FIXTURES / name).read_bytes(), Recognizer.load(FIXTURES / name)
    for place in range(0, len(whole), 97):
        flipped = whole[:place] + bytes([whole[place] ^ 0x10]) + whole[place + 1 :]
        for content in (whole[:place], flipped):
            Path("bad.mgv").write_bytes(content)
            try:
                outcome = Recognizer.load("bad.mgv").recognize(TEST[0])
            except ValueError as error:
                outcome = str(error)[:31]
            assert outcome in ("bad.mgv: not a whole recogniser", expected.recognize(TEST[0]))


@pytest.mark.parametrize(
    ("name", "member", "array"),
    [
        ("svm", "pca/mu", np.array([print], object)),
        ("svm", "pca/mu", np.full(30, np.nan)),
        ("svm", "pca/coeff", np.zeros((30, 1))),
        ("svm", "svm/labels", np.array([0.0, 1, 7])),
        ("svm", "svm/rho", np.zeros(1)),
        ("nearest", "gallery/classes", np.full(24, -1)),
        ("nearest", "gallery/scores", np.zeros((2, 2))),
    ],
)
def test_parts_that_do_not_fit_are_refused(name, member, array):
    with pytest.raises(ValueError, match=r"bad\.mgv: not a whole recogniser"):
        Recognizer.load(rewritten(f"{name}-1.mgv", f"{member}.npy", lambda _: npy(array)))


@pytest.mark.parametrize(
    ("name", "member", "old", "new"),
    [
        ("svm", "recognizer.json", b'"best_index": [0, 0]', b'"best_index": [0, 5]'),
        ("svm", "recognizer.json", b'"accuracy"', b"7"),
        ("svm", "recognizer.json", b'"gamma"', b'"nu"'),
        ("svm", "recognizer.json", b"[5, 6]", b"[-1, 6]"),
        ("svm", "recognizer.json", b'"size": null', b'"size": [9, 9]'),
        ("nearest", "recognizer.json", b'"image 0"', b"0"),
        ("svm", "pca/mu.npy", b"(30,), }" + b" " * 12, b"(30000000000000,), }"),
    ],
)
def test_a_description_that_does_not_fit_is_refused(name, member, old, new):
    with pytest.raises(ValueError, match=r"bad\.mgv: not a whole recogniser"):
        Recognizer.load(rewritten(f"{name}-1.mgv", member, lambda text: text.replace(old, new)))


def test_a_later_format_asks_for_an_upgrade():
    path = rewritten("svm-1.mgv", "recognizer.json", lambda _: json.dumps({"format": 2}))
    with pytest.raises(ValueError, match=r"format 2.*upgrade"):
        Recognizer.load(path)


def test_progress_shows_in_a_notebook(monkeypatch):
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    monkeypatch.setattr(sys, "stderr", shown := io.StringIO())
    monkeypatch.setattr("margrave._progress._DELAY", 0)
    Recognizer(progress=False).fit(*TRAIN).recognize(TEST[0])
    assert not shown.getvalue()
    Recognizer().fit(*TRAIN).recognize(TEST[0])
    assert "Reading images 100%" in shown.getvalue()
    assert "Recognising 100%" in shown.getvalue()
    with Reporting("Waiting", None, measured=False):
        for _ in range(600):
            if "Waiting" not in shown.getvalue():
                time.sleep(0.05)
    assert "Waiting [00:" in shown.getvalue()
