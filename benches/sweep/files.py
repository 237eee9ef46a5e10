"""Reading, writing and scaling. Files go to the current folder, which is a temporary one."""

import gzip
from pathlib import Path
from typing import Any

from scipy.sparse import issparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler

from benches.case import Array
from benches.sweep.entry import ROUNDED, Entry, fixture, fresh
from benches.sweep.inputs import CLOUDS, CORPUS, LONG, MANY, TALL, WORDS, forms
from benches.sweep.svm import decisions
from margrave import Scaling, libsvmread, libsvmwrite, load_model


@fixture
def data_file(X: Array, y: Array) -> str:
    libsvmwrite("data", y, X)
    return "data"


@fixture
def test_file(X_test: Array, y_test: Array) -> str:
    libsvmwrite("test", y_test, X_test)
    return "test"


@fixture
def gzip_file(data_file: str) -> str:
    Path("data.gz").write_bytes(gzip.compress(Path(data_file).read_bytes(), 1))
    return "data.gz"


@fixture
def model_file(util: Any, util_model: Any) -> str:
    util.svm_save_model("model", util_model)
    return "model"


@fixture
def mat_file(util_model: Any) -> str:
    util_model.model.save("model.mat")
    return "model.mat"


@fixture
def scaler(is_ours: bool, X: Array) -> Any:
    return Scaling.fit(X, 0, 1) if is_ours else _fit_scaler(X)


def _fit_scaler(X: Array) -> Any:
    return (MaxAbsScaler() if issparse(X) else MinMaxScaler()).fit(X)


def _saved(util: Any, X_test: Array) -> Array:
    return decisions(util.svm_load_model("saved"), X_test)


def _save(util: Any, util_model: Any) -> None:
    util.svm_save_model(fresh("saved"), util_model)


ENTRIES = [
    Entry(
        "`libsvmread`",
        [LONG, CORPUS],
        lambda data_file: libsvmread(data_file)[1],
        lambda data_file: load_svmlight_file(data_file)[0],
        tolerance=0,
    ),
    Entry(
        "`libsvmread`, gzip",
        [LONG],
        lambda gzip_file: libsvmread(gzip_file)[1],
        lambda gzip_file: load_svmlight_file(gzip_file)[0],
        tolerance=0,
    ),
    Entry(
        "`svm_read_problem`",
        [LONG, CORPUS],
        lambda util, data_file: util.svm_read_problem(data_file)[1],
        answer=lambda result: list(result[-1].items()),
        peer="LIBSVM",
        tolerance=0,
    ),
    Entry(
        "`svm_read_problem`, to CSR",
        [LONG],
        lambda util, data_file: util.svm_read_problem(data_file, return_scipy=True)[1],
        peer="LIBSVM",
        tolerance=0,
    ),
    Entry(
        "`libsvmwrite`",
        [*forms(LONG), CORPUS],
        lambda X, y: libsvmwrite(fresh("written"), y, X),
        lambda X, y: dump_svmlight_file(X, y, fresh("written"), zero_based=False),
        answer=lambda: libsvmread("written")[1],
        tolerance=ROUNDED,
    ),
    Entry(
        "`Model.save`",
        [CLOUDS, WORDS, MANY],
        lambda util_model: util_model.model.save(fresh("saved")),
        _save,
        answer=_saved,
        peer="LIBSVM",
    ),
    Entry(
        "`Model.save`, over an earlier file",
        [CLOUDS],
        lambda util_model: util_model.model.save("saved"),
        lambda util, util_model: util.svm_save_model("saved", util_model),
        answer=_saved,
        peer="LIBSVM",
    ),
    Entry(
        "`load_model`",
        [CLOUDS, WORDS, MANY],
        lambda model_file: load_model(model_file),
        lambda util, model_file: util.svm_load_model(model_file),
        answer=decisions,
        peer="LIBSVM",
    ),
    Entry("`svm_save_model`", [CLOUDS], _save, answer=_saved, peer="LIBSVM"),
    Entry(
        "`svm_load_model`",
        [CLOUDS],
        lambda util, model_file: util.svm_load_model(model_file),
        answer=decisions,
        peer="LIBSVM",
    ),
    Entry(
        "`Model.save`, .mat",
        [CLOUDS],
        lambda util_model: util_model.model.save(fresh("saved.mat")),
        peer=None,
    ),
    Entry("`load_model`, .mat", [CLOUDS], lambda mat_file: load_model(mat_file), peer=None),
    Entry(
        "`Scaling.fit`",
        [*forms(TALL), CORPUS],
        lambda X: Scaling.fit(X, 0, 1),
        _fit_scaler,
        answer=lambda result, X: result.transform(X[:100]),
        tolerance=ROUNDED,
    ),
    Entry(
        "`Scaling.transform`",
        [*forms(TALL), CORPUS],
        lambda scaler, X: scaler.transform(X),
        tolerance=ROUNDED,
    ),
    Entry(
        "`Scaling.save` and `load`",
        [CORPUS],
        lambda scaler: scaler.save("range") or Scaling.load("range"),
        peer=None,
    ),
]
