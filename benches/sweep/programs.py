"""Commands and imports, from launch to exit, with their files in the page cache."""

import re
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benches.case import Array
from benches.sweep.entry import FOLDED, ROUNDED, Entry, fixture, fresh
from benches.sweep.images import ICONS
from benches.sweep.inputs import CLOUDS, CORPUS, FEW, LONG, NOTHING, WORDS, clouds, sized
from benches.sweep.svm import decisions
from margrave import libsvmread, load_model

# Once margrave is installed, its own programs come first on PATH.
_DEBIAN = "/usr/bin"
_BY_HAND = str(Path(__file__).with_name("by_hand.py"))
_NO_FILES = ("-gnuplot", "null", "-out", "null")
_COARSE = ("-log2c", "-2,4,2", "-log2g", "-2,-6,-2")
_PLANE = sized("plane", clouds, (60, 2, 2), (250, 2, 3), "rows x features x Gaussian classes")

Program = Callable[..., bytes]


def _run(*words: str) -> bytes:
    return subprocess.run(words, capture_output=True, check=True).stdout


python = partial(_run, sys.executable)
# What the installed script runs.
_margrave = partial(python, "-c", "from margrave._cli import main; raise SystemExit(main())")


def _debian(name: str, *arguments: str) -> bytes:
    return _run(f"{_DEBIAN}/svm-{name}", *arguments)


def _debian_script(name: str, *arguments: str) -> bytes:
    return python(f"{_DEBIAN}/svm-{name}", *arguments)


_debian_grid = partial(_debian_script, "grid", "-svmtrain", f"{_DEBIAN}/svm-train", *_NO_FILES)


def _debian_easy(data_file: str, test_file: str) -> bytes:
    """The steps of svm-easy, whose paths do not work as installed. It draws nothing here."""
    Path("a").write_bytes(_debian("scale", "-s", "range", data_file))
    Path("b").write_bytes(_debian("scale", "-r", "range", test_file))
    C, gamma, _ = _debian_grid("a").decode().splitlines()[-1].split()
    _debian("train", "-c", C, "-g", gamma, "a", "saved")
    return _debian("predict", "b", "saved", "out")


@fixture
def program(is_ours: bool) -> Program:
    return _margrave if is_ours else _debian


def _accuracy(result: bytes) -> float:
    return float(re.findall(rb"Accuracy = ([\d.]+)", result)[-1])


def _printed_rows(result: bytes) -> Array:
    Path("printed").write_bytes(result)
    return libsvmread("printed")[1]


_libsvm = partial(Entry, peer="Debian", starts_python=True)


def _import(ours: str, theirs: str, peer: str) -> Entry:
    calls = lambda: python("-c", ours), lambda: python("-c", theirs)
    return Entry(f"`{ours}`", [NOTHING], *calls, peer=peer, answer=lambda result: len(result))


def _images(name: str, ours: Any, answer: Any) -> Entry:
    def theirs(recognizer_file: str, folder: str) -> bytes:
        return python(_BY_HAND, name, "saved" if name == "fit" else recognizer_file, folder)

    peer = "Pillow, scikit-learn"
    return Entry(f"`margrave {name}`", [ICONS], ours, theirs, peer=peer, answer=answer)


ENTRIES = [
    _import("import margrave", "import libsvm.svm", "LIBSVM"),
    _import("from margrave import svmtrain, pca", "from libsvm.svmutil import *", "LIBSVM"),
    _import("from margrave.svmutil import *", "from libsvm.svmutil import *", "LIBSVM"),
    _import("from margrave.estimators import SVC", "from sklearn.svm import SVC", "scikit-learn"),
    _libsvm(
        "`svm-train`",
        [CLOUDS, WORDS],
        lambda program, data_file: program("train", data_file, fresh("saved")),
        answer=lambda X_test: decisions(load_model("saved"), X_test),
    ),
    _libsvm(
        "`svm-train -v 5`",
        [FEW],
        lambda program, data_file: program("train", "-v", "5", data_file),
        answer=_accuracy,
    ),
    _libsvm(
        "`svm-predict`",
        [CLOUDS, WORDS],
        lambda program, test_file, model_file: program(
            "predict", test_file, model_file, fresh("out")
        ),
        answer=lambda: np.loadtxt("out"),
    ),
    _libsvm(
        "`svm-scale`",
        [LONG, CORPUS],
        lambda program, data_file: program("scale", "-l", "0", data_file),
        answer=_printed_rows,
        tolerance=ROUNDED,
    ),
    Entry(
        "`margrave grid`",
        [FEW],
        lambda data_file: _margrave("grid", *_NO_FILES, *_COARSE, data_file),
        lambda data_file: _debian_grid(*_COARSE, data_file),
        answer=lambda result: float(result.split()[-1]),
        peer="Debian",
    ),
    Entry(
        "`margrave easy`",
        [_PLANE],
        lambda data_file, test_file: _margrave("easy", data_file, test_file),
        _debian_easy,
        answer=_accuracy,
        peer="Debian",
        tolerance=FOLDED,
    ),
    Entry(
        "`margrave check`",
        [LONG],
        lambda data_file: _margrave("check", data_file),
        lambda data_file: _debian_script("checkdata", data_file),
        answer=lambda result: list(result),
        peer="Debian",
    ),
    Entry(
        "`margrave subset`",
        [LONG],
        lambda data_file: _margrave("subset", data_file, "60"),
        lambda data_file: _debian_script("subset", data_file, "60"),
        answer=lambda result: sorted(float(line.split()[0]) for line in result.splitlines()),
        peer="Debian",
    ),
    _images(
        "fit",
        lambda folder: _margrave("fit", folder, "-o", "saved", "--svm", "-t 0"),
        lambda: Path("saved").exists(),
    ),
    _images(
        "recognize",
        lambda recognizer_file, folder: _margrave("recognize", recognizer_file, folder),
        lambda result: [int(line.split()[-1]) for line in result.splitlines()],
    ),
    _images(
        "evaluate",
        lambda recognizer_file, folder: _margrave("evaluate", recognizer_file, folder),
        _accuracy,
    ),
    Entry("`margrave toy`", [_PLANE], lambda data_file: _margrave("toy", data_file), peer=None),
    Entry("`margrave demo`", [NOTHING], lambda: _margrave("demo"), peer=None),
]
