"""Training and prediction through the functions, the estimators and `svmutil`."""

import pickle
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, issparse
from scipy.spatial.distance import cdist
from sklearn import svm as sklearn_svm
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score

from benches.case import Array
from benches.sweep.entry import EXACT, FOLDED, Entry, fixture
from benches.sweep.inputs import CLOUDS, CORPUS, FEW, GRAM, LONG, MANY, WAVES, WORDS, forms
from margrave import Model, SVMcgForClass, estimators, grid_search, svmpredict, svmtrain
from margrave.kernels import RBF, Polynomial

_ALL_FORMS = [*forms(CLOUDS), WORDS]
_GRID = {"C": [0.25, 1, 4, 16], "gamma": [1 / 64, 1 / 16, 1 / 4]}
_MIXTURE = 0.7 * Polynomial(2, 0.02, 1) + 0.3 * RBF(0.02)
# Rows enough to tell two models apart.
_CHECKED = 100
_ATTRIBUTES = ("support_", "support_vectors_", "n_support_", "dual_coef_", "intercept_", "coef_")


def _mixture(A: Array, B: Array) -> Array:
    return 0.7 * polynomial_kernel(A, B, 2, 0.02, 1) + 0.3 * rbf_kernel(A, B, 0.02)


def _laplacian(A: Array, B: Array) -> Array:
    return np.exp(-cdist(A, B, "cityblock") / A.shape[1])


def _numbered(K: Array) -> Array:
    return np.c_[1 : len(K) + 1, K]


@fixture
def svm(is_ours: bool) -> ModuleType:
    return estimators if is_ours else sklearn_svm


@fixture
def svmutil(is_ours: bool) -> ModuleType:
    return import_module("margrave.svmutil" if is_ours else "libsvm.svmutil")


@fixture
def svc(svm: Any, X: Array, y: Array) -> Any:
    return svm.SVC(gamma=1 / X.shape[1], decision_function_shape="ovo").fit(X, y)


@fixture
def ovr_svc(svm: Any, X: Array, y: Array) -> Any:
    return svm.SVC().fit(X, y)


@fixture
def probable_svc(svm: Any, X: Array, y: Array) -> Any:
    return svm.SVC(gamma=1 / X.shape[1], probability=True, random_state=0).fit(X, y)


@fixture
def linear_svc(svm: Any, X: Array, y: Array) -> Any:
    return svm.SVC(kernel="linear", C=0.1).fit(X, y)


@fixture
def gram_svc(svm: Any, X: Array, y: Array) -> Any:
    return svm.SVC(kernel="precomputed").fit(X, y)


@fixture
def laplacian_svc(svm: Any, X: Array, y: Array) -> Any:
    return svm.SVC(kernel=_laplacian).fit(X, y)


@fixture
def svr(svm: Any, X: Array, y: Array) -> Any:
    return svm.SVR().fit(X, y)


@fixture
def one_class(svm: Any, X: Array) -> Any:
    return svm.OneClassSVM().fit(X)


@fixture
def model(is_ours: bool, svc: Any) -> Any:
    return svc.to_model() if is_ours else svc


@fixture
def probable_model(probable_svc: Any) -> Model:
    return probable_svc.to_model()


@fixture
def gamma(X: Array) -> float:
    """Documents have length 1, so at LIBSVM's default their score would be that of guessing."""
    return 1 if issparse(X) else 1 / X.shape[1]


@fixture
def numbered(X: Array) -> Array:
    return _numbered(X)


@fixture
def row(X_test: Array) -> Array:
    return X_test[:1]


@fixture
def dicts(X: Array) -> list[dict[int, float]]:
    rows = csr_matrix(X).tolil()
    pairs = zip(rows.rows, rows.data, strict=True)
    return [{j + 1: value for j, value in zip(*pair, strict=True)} for pair in pairs]


@fixture
def lists(X: Array) -> list[list[float]]:
    return X.tolist()


@fixture
def util_model(svmutil: Any, X: Array, y: Array) -> Any:
    return svmutil.svm_train(y, csr_matrix(X), "-q")


@fixture
def util_scale(svmutil: Any, X: Array) -> Any:
    return svmutil.csr_find_scale_param(X, lower=0)


def decisions(result: Any, X_test: Array) -> Array:
    """What a model of any library makes of some new rows, with a value for each pair."""
    rows = X_test[:_CHECKED]
    if isinstance(result, Model):
        rows = _numbered(rows) if result.Parameters[1] == 4 else rows
        return svmpredict(None, rows, result, "-q")[2]
    if hasattr(result, "get_nr_sv"):
        util = svmutil(type(result).__module__.startswith("margrave"))
        return util.svm_predict([], csr_matrix(rows), result, "-q")[2]
    if hasattr(result, "classes_"):
        result.set_params(decision_function_shape="ovo")
    return getattr(result, "decision_function", result.predict)(rows)


def _validate(X: Array, y: Array, gamma: float) -> float:
    return 100 * cross_val_score(sklearn_svm.SVC(gamma=gamma), X, y, n_jobs=-1).mean()


def _search(X: Array, y: Array, refit: bool = True) -> float:
    return (
        100 * GridSearchCV(sklearn_svm.SVC(), _GRID, n_jobs=-1, refit=refit).fit(X, y).best_score_
    )


def repickled(value: Any) -> Any:
    return pickle.loads(pickle.dumps(value))


def _fit(name: str, inputs: Any, ours: Any, theirs: Any = None, **others: Any) -> Entry:
    return Entry(name, inputs, ours, theirs, answer=decisions, **others)


def _fit_and_read(svm: Any, X: Array, y: Array) -> Array:
    """Ours are made on first use and theirs in the fit, so both are timed together."""
    fitted = svm.SVC(kernel="linear", C=0.1).fit(X, y)
    return [getattr(fitted, name) for name in _ATTRIBUTES][-1]


FUNCTIONS = [
    _fit(
        "`svmtrain`",
        _ALL_FORMS,
        lambda X, y: svmtrain(y, X, "-q"),
        lambda svm, X, y: svm.SVC(gamma="auto").fit(X, y),
    ),
    _fit(
        "`svmtrain -t 4`",
        [GRAM],
        lambda numbered, y: svmtrain(y, numbered, "-q -t 4"),
        lambda svm, X, y: svm.SVC(kernel="precomputed").fit(X, y),
    ),
    _fit(
        "`svmtrain`, combined kernel",
        [CLOUDS],
        lambda X, y: svmtrain(y, X, "-q", kernel=_MIXTURE),
        lambda svm, X, y: svm.SVC(kernel=_mixture).fit(X, y),
    ),
    Entry(
        "A combined kernel's matrix",
        [CLOUDS, WORDS],
        lambda X, X_test: _MIXTURE(X_test, X),
        lambda X, X_test: _mixture(X_test, X),
        tolerance=EXACT,
    ),
    Entry(
        "`svmtrain -v 5`",
        [CLOUDS, WORDS],
        lambda X, y, gamma: svmtrain(y, X, f"-q -v 5 -g {gamma}"),
        _validate,
        tolerance=FOLDED,
    ),
    Entry(
        "`grid_search`",
        [FEW],
        lambda X, y: grid_search(y, X, **_GRID).best_score,
        lambda X, y: _search(X, y),
        tolerance=FOLDED,
    ),
    Entry(
        "`SVMcgForClass`",
        [FEW],
        lambda X, y: SVMcgForClass(y, X, -2, 4, -6, -2, 5, 2, 2)[0],
        lambda X, y: _search(X, y, refit=False),
        tolerance=FOLDED,
    ),
    Entry(
        "`svmpredict`",
        _ALL_FORMS,
        lambda model, X_test, y_test: svmpredict(y_test, X_test, model, "-q")[2],
        lambda svc, X_test: svc.decision_function(X_test),
    ),
    Entry(
        "`svmpredict`, one row",
        [CLOUDS, WORDS],
        lambda model, row: svmpredict(None, row, model, "-q")[2],
        lambda svc, row: svc.decision_function(row),
    ),
    Entry(
        "`svmpredict -b 1`",
        [MANY],
        lambda probable_model, X_test: svmpredict(None, X_test, probable_model, "-q -b 1")[2],
        lambda probable_svc, X_test: probable_svc.predict_proba(X_test),
        tolerance=FOLDED,
    ),
    _fit("Pickling a `Model`, and back", [CLOUDS, WORDS], lambda model: repickled(model)),
]


ESTIMATORS = [
    _fit("`SVC.fit`", [*_ALL_FORMS, MANY], lambda svm, X, y: svm.SVC().fit(X, y)),
    _fit("`SVC.fit`, polynomial", [CLOUDS], lambda svm, X, y: svm.SVC(kernel="poly").fit(X, y)),
    _fit(
        "`SVC.fit`, sigmoid",
        [CLOUDS],
        lambda svm, X, y: svm.SVC(kernel="sigmoid", gamma=0.003).fit(X, y),
    ),
    _fit(
        "`SVC.fit`, precomputed",
        forms(GRAM),
        lambda svm, X, y: svm.SVC(kernel="precomputed").fit(X, y),
    ),
    _fit("`SVC.fit`, callable", [CLOUDS], lambda svm, X, y: svm.SVC(kernel=_laplacian).fit(X, y)),
    _fit(
        "`SVC.fit`, weights",
        [CLOUDS],
        lambda svm, X, y, weights: svm.SVC(gamma="auto", class_weight={0: 3}).fit(X, y, weights),
    ),
    _fit(
        "`SVC.fit`, probabilities", [CLOUDS], lambda svm, X, y: svm.SVC(probability=True).fit(X, y)
    ),
    Entry(
        "`SVC.fit`, linear, and its attributes",
        [CLOUDS, WORDS, MANY],
        _fit_and_read,
        answer=lambda result, X: X[:_CHECKED] @ csr_matrix(result).toarray().T,
    ),
    _fit("`NuSVC.fit`", [CLOUDS], lambda svm, X, y: svm.NuSVC().fit(X, y)),
    _fit("`OneClassSVM.fit`", [CLOUDS], lambda svm, X: svm.OneClassSVM().fit(X)),
    _fit("`SVR.fit`", [WAVES], lambda svm, X, y: svm.SVR().fit(X, y)),
    _fit("`NuSVR.fit`", [WAVES], lambda svm, X, y: svm.NuSVR().fit(X, y)),
    Entry("`SVC.predict`", [CLOUDS, WORDS], lambda svc, X_test: svc.predict(X_test)),
    Entry("`SVC.predict`, one row", [CLOUDS, WORDS], lambda svc, row: svc.predict(row)),
    Entry("`SVC.predict`, linear", [CLOUDS], lambda linear_svc, X_test: linear_svc.predict(X_test)),
    Entry(
        "`SVC.predict`, precomputed", forms(GRAM), lambda gram_svc, X_test: gram_svc.predict(X_test)
    ),
    Entry(
        "`SVC.predict`, callable",
        [CLOUDS],
        lambda laplacian_svc, X_test: laplacian_svc.predict(X_test),
    ),
    Entry(
        "`SVC.decision_function`",
        [CLOUDS, MANY],
        lambda ovr_svc, X_test: ovr_svc.decision_function(X_test),
    ),
    Entry(
        "`SVC.predict_proba`",
        [MANY],
        lambda probable_svc, X_test: probable_svc.predict_proba(X_test),
        tolerance=FOLDED,
    ),
    Entry("`SVR.score`", [WAVES], lambda svr, X_test, y_test: svr.score(X_test, y_test)),
    Entry(
        "`OneClassSVM.score_samples`",
        [CLOUDS],
        lambda one_class, X_test: one_class.score_samples(X_test),
    ),
    _fit("Pickling an `SVC`, and back", [CLOUDS, MANY], lambda svc: repickled(svc)),
]

_LIBSVM = {"peer": "LIBSVM"}
SVMUTIL = [
    _fit(
        "`svm_train`, dictionaries",
        [CLOUDS, WORDS],
        lambda svmutil, dicts, y: svmutil.svm_train(y, dicts, "-q"),
        **_LIBSVM,
    ),
    _fit(
        "`svm_train`, lists",
        [CLOUDS],
        lambda svmutil, lists, y: svmutil.svm_train(y, lists, "-q"),
        **_LIBSVM,
    ),
    _fit(
        "`svm_train`, a matrix",
        [CLOUDS, WORDS],
        lambda svmutil, X, y: svmutil.svm_train(y, X, "-q"),
        **_LIBSVM,
    ),
    Entry(
        "`svm_problem`",
        [LONG, CORPUS],
        lambda svmutil, dicts, y: svmutil.svm_problem(y, dicts).n,
        tolerance=0,
        **_LIBSVM,
    ),
    Entry(
        "`svm_predict`",
        [CLOUDS, WORDS, MANY],
        lambda svmutil, util_model, dicts, y: svmutil.svm_predict(y, dicts, util_model, "-q")[2],
        **_LIBSVM,
    ),
    Entry(
        "`svm_predict`, one row",
        [CLOUDS],
        lambda svmutil, util_model, dicts: svmutil.svm_predict([], dicts[:1], util_model, "-q")[2],
        **_LIBSVM,
    ),
    Entry(
        "`get_SV` and `get_sv_coef`",
        [CLOUDS],
        lambda util_model: (len(util_model.get_SV()), len(util_model.get_sv_coef())),
        **_LIBSVM,
    ),
    Entry(
        "`evaluations`",
        [LONG],
        lambda svmutil, y, weights: svmutil.evaluations(y, weights),
        tolerance=EXACT,
        **_LIBSVM,
    ),
    Entry(
        "`csr_find_scale_param`",
        [CORPUS],
        lambda svmutil, X: svmutil.csr_find_scale_param(X, lower=0)["coef"],
        tolerance=EXACT,
        **_LIBSVM,
    ),
    Entry(
        "`csr_scale`",
        [CORPUS],
        lambda svmutil, X, util_scale: svmutil.csr_scale(X, util_scale),
        tolerance=EXACT,
        **_LIBSVM,
    ),
]
