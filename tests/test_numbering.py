"""Files that count from index 0, and data frames: a column is never taken for another."""

import contextlib
import io
import pickle
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from libsvm import svmutil as theirs
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.datasets import dump_svmlight_file

from margrave import Scaling, grid_search, libsvmread, load_model, svmpredict, svmtrain, svmutil
from margrave._cli import predict, scale, train
from margrave.estimators import SVC, SVR
from margrave.kernels import RBF

pytestmark = pytest.mark.usefixtures("in_scratch")
OPTIONS = "-q -s 3 -g 0.5 -e 1e-8"
CONVERSIONS = [
    lambda X: X,
    lambda X: X[:],
    lambda X: X.copy(),
    lambda X: X.astype(np.longdouble).astype(float),
    lambda X: X.tocoo().tocsr(),
    lambda X: 1.0 * X,
    lambda X: sparse.vstack([X[:9], X[9:]]).tocsr(),
    lambda X: pickle.loads(pickle.dumps(X)),
]


def slanted(rows=400, seed=0):
    X = np.random.default_rng(seed).standard_normal((rows, 5))
    return np.sign(X[:, 1] - X[:, 3]), X


def write(path, y, X, first):
    dump_svmlight_file(sparse.csr_matrix(X), y, path, zero_based=first == 0)


def run(program, line):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        program.run(line.split())


class User:
    """Takes a random way from the files `train` and `test` to predictions."""

    def __init__(self, rng, keywords):
        self.rng, self.keywords, self.steps = rng, keywords, []

    def choose(self, *ways):
        self.steps.append(way := self.rng.choice(ways))
        return way

    def convert(self, X):
        for _ in range(2):
            X = CONVERSIONS[self.choose(*range(len(CONVERSIONS)))](X)
        return X

    def read(self, path):
        y, X = libsvmread(path, **self.keywords)
        return y, self.convert(X)

    def read_problem(self, path, form):
        y, x = svmutil.svm_read_problem(path, form == "matrix", **self.keywords)
        return y, self.convert(x) if form == "matrix" else x[:]

    def scale(self):
        """Replaces both files by scaled ones."""
        if self.choose("program", "function") == "program":
            scale.scale("train", "scaled", (0, 1), save="range")
        else:
            y, X = self.read("train")
            scaling = Scaling.fit(X, 0, 1, **self.keywords)
            scaling.save("range")
            write("scaled", y, scaling.transform(X), 0 if self.keywords.get("zero_based") else 1)
        Path("scaled").replace("train")
        if self.choose("program", "function") == "program":
            scale.scale("test", "scaled", restore="range")
        else:
            y, X = self.read("test")
            scaling = Scaling.load("range", **self.keywords)
            first = 0 if self.keywords.get("zero_based") or 0 in scaling.ranges else 1
            write("scaled", y, scaling.transform(X), first)
        Path("scaled").replace("test")

    def train(self, way):
        """The model, or None if it is in the file `model`."""
        if way == "program":
            return run(train, f"{OPTIONS} train model")
        if way in ("dictionaries", "matrix"):
            return svmutil.svm_train(*self.read_problem("train", way), OPTIONS, **self.keywords)
        y, X = self.read("train")
        X = X.toarray() if self.choose("dense", "sparse") == "dense" else X
        if way == "estimator":
            return SVR(gamma=0.5, tol=1e-8).fit(X, y).to_model()
        return svmtrain(y, X, OPTIONS)

    def predict(self, trainer, way):
        model, path = self.train(trainer), "model"
        is_svmutil = [side in ("dictionaries", "matrix") for side in (trainer, way)]
        in_memory = model and way != "program" and is_svmutil[0] == is_svmutil[1]
        store = self.choose("text", "mat", *["memory", "pickle"] * bool(in_memory))
        if store == "pickle":
            model = pickle.loads(pickle.dumps(model))
        elif store != "memory":
            path = "model.mat" if store == "mat" else "model"
            if model is None and store == "mat":
                run(train, f"{OPTIONS} train {path}")
            elif isinstance(model, svmutil.svm_model):
                svmutil.svm_save_model(path, model)
            elif model:
                model.save(path, **self.keywords)
            model = None
        if way == "program":
            run(predict, f"test {path} out")
            return np.loadtxt("out")
        if is_svmutil[1]:
            model, problem = model or svmutil.svm_load_model(path), self.read_problem("test", way)
            return svmutil.svm_predict(*problem, model, "-q", **self.keywords)[0]
        model, X = model or load_model(path, **self.keywords), self.read("test")[1]
        if way == "estimator":
            return SVR.from_model(model).predict(X)
        return svmpredict(None, X, model, "-q")[0]


@pytest.mark.parametrize("seed", range(12))
def test_any_sequence_is_right_or_names_the_keyword(seed):
    rng, outcomes = random.Random(seed), set()
    ways = ["function", "estimator", "dictionaries", "matrix", "program"]
    for _ in range(60):
        first, told, density = rng.choice([0, 0, 1]), rng.random() < 0.4, rng.choice([1, 0.3])
        draw = np.random.default_rng(rng.randrange(2**32))
        tables = draw.integers(1, 9, (2, 40, 5)) * (draw.random((2, 40, 5)) < density) / 4
        for table, name in zip(tables, ["train", "test"], strict=True):
            table[0], table[1] = 0, 2  # Each column spans 0 to 2, which scaling halves.
            table[:, 0] *= rng.random() < 0.6
            write(name, table[:, 1] - table[:, 3], table, first)
        y, user = (
            tables[0, :, 1] - tables[0, :, 3],
            User(rng, {"zero_based": not first} if told else {}),
        )
        trainer, way = user.choose(*ways), user.choose(*ways)
        if trainer == "matrix" and not (told or first or tables[1, :, 0].any()):
            # LIBSVM's own guess, which only `svm_predict` can hold against a file without index 0.
            way = user.choose("dictionaries", "matrix")
        try:
            if user.choose("raw", "raw", "scaled") == "scaled":
                user.scale()
                tables = tables / 2 * tables[0].any(axis=0)
            found = user.predict(trainer, way)
        except ValueError as error:
            assert "zero_based" in str(error) and not (told or first), user.steps  # noqa: PT017, PT018
            outcomes.add("refused")
            continue
        expected = svm.SVR(gamma=0.5, tol=1e-8).fit(tables[0], y).predict(tables[1])
        assert_allclose(found, expected, atol=1e-4, err_msg=f"{first} {told} {user.steps}")
        outcomes.add("right")
    assert outcomes == {"refused", "right"}


@pytest.mark.parametrize("convert", [*CONVERSIONS, lambda X: X.toarray()])
@pytest.mark.parametrize("second_uses_zero", [True, False])
def test_two_files_from_scikit_learn(convert, second_uses_zero):
    (y, X), (_, new) = slanted(), slanted(50, 1)
    new[:, 0] *= second_uses_zero
    write("first", y, X, 0)
    write("second", y[:50], new, 0)
    with pytest.raises(ValueError, match="first uses index 0; pass zero_based=True"):
        libsvmread("first")
    svmtrain(y, convert(libsvmread("first", zero_based=True)[1]), "-q -e 1e-8").save("model")
    second = convert(libsvmread("second", zero_based=True)[1])
    expected = svm.SVC(gamma="auto", tol=1e-8).fit(X, y).predict(new)
    assert_array_equal(svmpredict(None, second, load_model("model"), "-q")[0], expected)


def test_a_keyword_forgotten_for_the_second_file_gives_a_warning():
    y, X = slanted()
    write("second", y, X * [0, 1, 1, 1, 1], 0)
    with pytest.warns(UserWarning, match="may be shifted.*zero_based=True"):
        svmpredict(*libsvmread("second"), svmtrain(y, X, "-q"), "-q")


def test_a_matrix_carries_nothing_but_its_values():
    write("data", *slanted(), 0)
    for X, plain in [
        (libsvmread("data", zero_based=True)[1], sparse.csr_array),
        (svmutil.svm_read_problem("data", True)[1], sparse.csr_matrix),
    ]:
        assert type(X) is plain
        assert not [name for name in vars(X) if "zero" in name]


@pytest.mark.parametrize("convert", CONVERSIONS)
def test_svmutil_takes_a_matrix_from_index_zero_as_libsvm_does(convert):
    write("data", *slanted(), 0)
    results = []
    for module in [svmutil, theirs]:
        y, x = module.svm_read_problem("data", True)
        results.append(module.svm_predict(y, convert(x), module.svm_train(y, x, "-q"), "-q")[0])
    assert results[0] == results[1]


@pytest.mark.parametrize("first", [0, 1])
def test_a_model_from_dictionaries_takes_rows_that_lack_its_last_feature(first):
    y, X = slanted()
    train_rows, test_rows = ([dict(enumerate(row, first)) for row in A] for A in (X, X[:, :-1]))
    expected = theirs.svm_predict(y, test_rows, theirs.svm_train(y, train_rows, "-q"), "-q")[0]
    model = svmutil.svm_train(y, train_rows, "-q")
    for rows in [test_rows] + [sparse.csr_matrix(X[:, :-1])] * first:
        assert svmutil.svm_predict(y, rows, model, "-q")[0] == expected


def test_svm_predict_notices_a_model_that_was_saved_from_index_one():
    y, X = slanted()
    write("data", y, X, 0)
    model = svmtrain(*libsvmread("data", zero_based=True), "-q")
    model.save("model")
    with pytest.raises(ValueError, match="zero_based=True"):
        run(predict, "data model out")
    model.save("model", zero_based=True)
    run(predict, "data model out")
    assert_array_equal(np.loadtxt("out"), svmpredict(y, X, model, "-q")[0])
    with pytest.raises(ValueError, match="uses index 0"):
        load_model("model", zero_based=False)


def gaussian(A, B):
    return RBF(0.2)(np.asarray(A), np.asarray(B))


def by_function(model):
    model = pickle.loads(pickle.dumps(model))
    return lambda X: svmpredict(None, X, model, "-q")[2]


def by_svmutil(y, X):
    model = svmutil.svm_train(svmutil.svm_problem(y, X), "-q")
    return lambda X: svmutil.svm_predict([], X, model, "-q")[2]


FRAME_USERS = {
    "svmtrain": lambda y, X: by_function(svmtrain(y, X, "-q")),
    "function": lambda y, X: by_function(svmtrain(y, X, "-q", kernel=gaussian)),
    "search": lambda y, X: by_function(grid_search(y, X, "-c 1 -g 0.2").model),
    "to_model": lambda y, X: by_function(SVC().fit(X, y).to_model()),
    "estimator": lambda y, X: SVC(kernel=gaussian).fit(X, y).decision_function,
    "svmutil": by_svmutil,
    "scaling": lambda y, X: pickle.loads(pickle.dumps(Scaling.fit(X))).transform,
    "kernel": lambda y, X: lambda B: RBF()(X, B),
}


@pytest.mark.parametrize("user", FRAME_USERS)
def test_the_names_of_a_data_frames_columns_decide(user):
    y, X = slanted(60)
    frame = pd.DataFrame(X, columns=list("abcde"))
    apply = FRAME_USERS[user](y, frame)
    assert_array_equal(apply(frame[list("edcab")]), apply(X))
    assert_array_equal(apply(pd.DataFrame(X)), apply(X))
    with pytest.raises(ValueError, match="lacks 'b' and has the unknown 'B'"):
        apply(frame.rename(columns={"b": "B"}))


def test_an_estimator_made_from_a_model_knows_its_columns():
    y, X = slanted(60)
    frame = pd.DataFrame(X, columns=list("abcde"))
    with pytest.raises(ValueError, match="same order"):
        SVC.from_model(svmtrain(y, frame, "-q")).predict(frame[list("edcab")])
