"""Real digits and faces, and the code of docs/images.md."""

import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import train_test_split

from margrave import Recognizer
from pictures import write
from programs import command, ours, run

pytestmark = pytest.mark.usefixtures("in_scratch")
PAGE = (Path(__file__).parents[1] / "docs" / "images.md").read_text(encoding="utf-8")


def arrays(folder, name, shape):
    with np.load(folder / f"{name}.npz") as file:
        return file["X"].reshape(-1, *shape), file["y"].astype(int)


def right(result):
    return int(re.search(r"Accuracy = [\d.]+% \((\d+)/", result.stdout)[1])


def walk(title):
    section = PAGE.split(f"## A walk through {title}")[1].split("\n## ")[0]
    return "\n".join(re.findall(r"```python\n(.*?)```", section, re.DOTALL))


def test_mnist(data_folder):
    for part, count in (("train", 500), ("test", 100)):
        X, y = arrays(data_folder, f"mnist_{part}", (28, 28))
        rows = np.concatenate([np.flatnonzero(y == digit)[:count] for digit in range(10)])
        write(part, X[rows], y[rows], "bmp")
    fit = "margrave fit train -o digits.mgv --test test"
    assert right(ours(fit)) >= 950
    linear = [*command(f"{fit} --binarize 5/255 --energy 90 --svm"), "-t 0 -c 1.5"]
    assert abs(right(run(linear)) - 894) <= 2


def test_orl(data_folder):
    X, y = arrays(data_folder, "orl_faces", (112, 92))
    first = np.arange(400) % 10 < 5
    write("faces", X[first], y[first], "pgm")
    write("test", X[~first], y[~first], "pgm")
    ours("margrave fit faces -o faces.mgv --components 40 --classifier nearest")
    assert right(ours("margrave evaluate faces.mgv test")) == 177


def test_lfw(data_folder):
    X, y = arrays(data_folder, "lfw_people", (50, 37))
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.25, random_state=42)
    recognizer = Recognizer(components=150, whiten=True, balanced=True)
    assert recognizer.fit(X, y).evaluate(X_test, y_test).right >= 270
    write("train", np.rint(255 * X).astype(np.uint8), y)
    write("test", np.rint(255 * X_test).astype(np.uint8), y_test)
    assert recognizer.fit("train").evaluate("test").right >= 270


def test_the_walk_through_faces(data_folder, run_python):
    X, _ = arrays(data_folder, "orl_faces", (112, 92))
    write("faces", X, [f"s{1 + i // 10}" for i in range(400)], "pgm")
    lines = run_python(walk("faces"), MPLBACKEND="agg").stdout.splitlines()
    assert f"# {lines[0]}" in PAGE
    assert lines[1].startswith("None ")
