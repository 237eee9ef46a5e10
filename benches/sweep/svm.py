"""Training and prediction through the functions, the estimators and `svmutil`."""

import pickle
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, issparse
from scipy.spatial.distance import cdist
from sklearn import svm as sklearn_svm
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score

from benches.case import Array
from benches.sweep.entry import EXACT, FOLDED, Entry, fixture, fixtures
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


fixtures(
    svm=lambda is_ours: estimators if is_ours else sklearn_svm,
    util=lambda is_ours: import_module("margrave.svmutil" if is_ours else "libsvm.svmutil"),
    svc=lambda svm, X, y: svm.SVC(gamma=1 / X.shape[1], decision_function_shape="ovo").fit(X, y),
    probable_svc=lambda svm, X, y: svm.SVC(
        gamma=1 / X.shape[1], probability=True, random_state=0
    ).fit(X, y),
    svr=lambda svm, X, y: svm.SVR().fit(X, y),
    model=lambda is_ours, svc: svc.to_model() if is_ours else svc,
    probable_model=lambda probable_svc: probable_svc.to_model(),
    numbered=lambda X: _numbered(X),
    row=lambda X_test: X_test[:1],
    lists=lambda X: X.tolist(),
    util_model=lambda util, X, y: util.svm_train(y, csr_matrix(X), "-q"),
    util_scale=lambda util, X: util.csr_find_scale_param(X, lower=0),
)


@fixture
def gamma(X: Array) -> float:
    """Documents have length 1, so at LIBSVM's default their score would be that of guessing."""
    return 1 if issparse(X) else 1 / X.shape[1]


@fixture
def dicts(X: Array) -> list[dict[int, float]]:
    rows = csr_matrix(X).tolil()
    pairs = zip(rows.rows, rows.data, strict=True)
    return [{j + 1: value for j, value in zip(*pair, strict=True)} for pair in pairs]


def decisions(result: Any, X_test: Array) -> Array:
    """What a model of any library makes of some new rows, with a value for each pair."""
    rows = X_test[:_CHECKED]
    if isinstance(result, Model):
        rows = _numbered(rows) if result.Parameters[1] == 4 else rows
        return svmpredict(None, rows, result, "-q")[2]
    if hasattr(result, "get_nr_sv"):
        util = import_module(type(result).__module__.partition(".")[0] + ".svmutil")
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


_fit = partial(Entry, answer=decisions)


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


def _estimator_fit(name: str, note: str = "", inputs: Any = (CLOUDS,), **options: Any) -> Entry:
    title = f"`{name}.fit`, {note}".rstrip(", ")
    return _fit(title, inputs, lambda svm, X, y: getattr(svm, name)(**options).fit(X, y))


def _method(call: str, note: str, inputs: Any, **options: Any) -> Entry:
    """A method of a fitted estimator, such as "SVC.predict", on the test rows."""
    name, method = call.split(".")
    return Entry(
        f"`{call}`, {note}".rstrip(", "),
        inputs,
        lambda subject, X_test: getattr(subject, method)(X_test),
        subject=lambda svm, X, y: getattr(svm, name)(**options).fit(X, y),
    )


ESTIMATORS = [
    _estimator_fit("SVC", "", [*_ALL_FORMS, MANY]),
    _estimator_fit("SVC", "polynomial", kernel="poly"),
    _estimator_fit("SVC", "sigmoid", kernel="sigmoid", gamma=0.003),
    _estimator_fit("SVC", "precomputed", forms(GRAM), kernel="precomputed"),
    _estimator_fit("SVC", "callable", kernel=_laplacian),
    _fit(
        "`SVC.fit`, weights",
        [CLOUDS],
        lambda svm, X, y, weights: svm.SVC(gamma="auto", class_weight={0: 3}).fit(X, y, weights),
    ),
    _estimator_fit("SVC", "probabilities", probability=True),
    Entry(
        "`SVC.fit`, linear, and its attributes",
        [CLOUDS, WORDS, MANY],
        _fit_and_read,
        answer=lambda result, X: X[:_CHECKED] @ csr_matrix(result).toarray().T,
    ),
    _estimator_fit("NuSVC"),
    _estimator_fit("OneClassSVM"),
    _estimator_fit("SVR", "", [WAVES]),
    _estimator_fit("NuSVR", "", [WAVES]),
    Entry("`SVC.predict`", [CLOUDS, WORDS], lambda svc, X_test: svc.predict(X_test)),
    Entry("`SVC.predict`, one row", [CLOUDS, WORDS], lambda svc, row: svc.predict(row)),
    _method("SVC.predict", "linear", [CLOUDS], kernel="linear", C=0.1),
    _method("SVC.predict", "precomputed", forms(GRAM), kernel="precomputed"),
    _method("SVC.predict", "callable", [CLOUDS], kernel=_laplacian),
    _method("SVC.decision_function", "", [CLOUDS, MANY]),
    Entry(
        "`SVC.predict_proba`",
        [MANY],
        lambda probable_svc, X_test: probable_svc.predict_proba(X_test),
        tolerance=FOLDED,
    ),
    Entry("`SVR.score`", [WAVES], lambda svr, X_test, y_test: svr.score(X_test, y_test)),
    _method("OneClassSVM.score_samples", "", [CLOUDS]),
    _fit("Pickling an `SVC`, and back", [CLOUDS, MANY], lambda svc: repickled(svc)),
]

_util = partial(Entry, peer="LIBSVM")
_train = partial(_util, answer=decisions)
_exact = partial(_util, tolerance=EXACT)
_BOTH = [CLOUDS, WORDS]
SVMUTIL = [
    _train(
        "`svm_train`, dictionaries", _BOTH, lambda util, dicts, y: util.svm_train(y, dicts, "-q")
    ),
    _train("`svm_train`, lists", [CLOUDS], lambda util, lists, y: util.svm_train(y, lists, "-q")),
    _train("`svm_train`, a matrix", _BOTH, lambda util, X, y: util.svm_train(y, X, "-q")),
    _exact("`svm_problem`", [LONG, CORPUS], lambda util, dicts, y: util.svm_problem(y, dicts).n),
    _util(
        "`svm_predict`",
        [*_BOTH, MANY],
        lambda util, util_model, dicts, y: util.svm_predict(y, dicts, util_model, "-q")[2],
    ),
    _util(
        "`svm_predict`, one row",
        [CLOUDS],
        lambda util, util_model, dicts: util.svm_predict([], dicts[:1], util_model, "-q")[2],
    ),
    _util(
        "`get_SV` and `get_sv_coef`",
        [CLOUDS],
        lambda util_model: (len(util_model.get_SV()), len(util_model.get_sv_coef())),
    ),
    _exact("`evaluations`", [LONG], lambda util, y, weights: util.evaluations(y, weights)),
    _exact(
        "`csr_find_scale_param`",
        [CORPUS],
        lambda util, X: util.csr_find_scale_param(X, lower=0)["coef"],
    ),
    _exact("`csr_scale`", [CORPUS], lambda util, X, util_scale: util.csr_scale(X, util_scale)),
]
