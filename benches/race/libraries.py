"""Each library's public calls for training an SVM and predicting with it."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from benches.case import OURS, Array, Unsupported
from tests.reference import dense

TOLERANCE = 0.001
CACHE_MB = 1000
# The value of each of LIBSVM's flags, by its letter.
Settings = dict[str, float]


class Svm(NamedTuple):
    fit: Callable[[Array, Array], Any]
    predict: Callable[[Any, Array], Array]
    # The row numbers of a model's support vectors, from 0, and a row of coefficients for each.
    dual: Callable[[Any], tuple[Array, Array]] | None = None
    # Gives a matrix the form that the library takes, outside the timing.
    convert: Callable[[Array], Array] = lambda X: X


def _flags(settings: Settings) -> tuple[str, str]:
    train = " ".join(f"-{letter} {value:.17g}" for letter, value in settings.items())
    return f"{train} -e {TOLERANCE} -m {CACHE_MB} -q", f"-b {settings['b']:g} -q"


def _margrave(settings: Settings) -> Svm:
    from margrave import svmpredict, svmtrain

    train, predict = _flags(settings)
    return Svm(
        lambda X, y: svmtrain(y, X, train),
        lambda model, X: svmpredict(None, X, model, predict)[0],
        lambda model: (model.sv_indices - 1, model.sv_coef),
    )


def _libsvm(settings: Settings) -> Svm:
    from libsvm.svmutil import svm_predict, svm_train
    from scipy.sparse import csr_matrix

    train, predict = _flags(settings)
    return Svm(
        lambda X, y: svm_train(y, X, train),
        lambda model, X: svm_predict([], X, model, predict)[0],
        lambda model: (np.array(model.get_sv_indices()) - 1, np.array(model.get_sv_coef())),
        csr_matrix,  # Its wrapper converts this far faster than an array.
    )


def _estimator(module: Any, settings: Settings) -> Callable[[], Any]:
    """A function that makes the estimator of `module` for these settings."""
    name, own = [
        ("SVC", {"C": settings["c"]}),
        ("NuSVC", {"nu": settings["n"]}),
        ("OneClassSVM", {"nu": settings["n"]}),
        ("SVR", {"C": settings["c"], "epsilon": settings["p"]}),
        ("NuSVR", {"C": settings["c"], "nu": settings["n"]}),
    ][int(settings["s"])]
    if not hasattr(module, name):
        raise Unsupported(f"no {name}")
    return lambda: getattr(module, name)(
        kernel=["linear", "poly", "rbf", "sigmoid"][int(settings["t"])],
        degree=int(settings["d"]),
        gamma=float(settings["g"]),
        coef0=float(settings["r"]),
        tol=TOLERANCE,
        cache_size=float(CACHE_MB),
        **own,
        **({"probability": True} if settings["b"] else {}),
    )


def _predictor(settings: Settings) -> Callable[[Any, Array], Array]:
    if settings["b"]:
        # The classes of the one case with probabilities are 0, 1, 2, ...
        return lambda model, X: model.predict_proba(X).argmax(axis=1)
    return lambda model, X: model.predict(X)


def _scikit_learn(settings: Settings, module: Any = None) -> Svm:
    from sklearn import svm

    make = _estimator(module or svm, settings)
    return Svm(
        lambda X, y: make().fit(X, y),
        _predictor(settings),
        lambda model: (model.support_, dense(model.dual_coef_).T),
    )


def _onedal(settings: Settings) -> Svm:
    from sklearnex import svm

    if settings["b"]:
        raise Unsupported("skips the cross-validation")
    return _scikit_learn(settings, svm)


def _aocl(settings: Settings) -> Svm:
    from aoclda import svm

    def convert(X: Array) -> Array:
        if X.shape[1] > 10_000:
            raise Unsupported("no sparse input")
        return dense(X)

    make, predict = _estimator(svm, settings), _predictor(settings)

    def fit(X: Array, y: Array) -> Any:
        model = make()
        classes, codes = np.unique(y, return_inverse=True) if settings["s"] < 2 else (None, y)
        model.fit(X, codes.astype(np.float64))
        return model, classes

    def labels(fitted: Any, X: Array) -> Array:
        model, classes = fitted
        return predict(model, X) if classes is None else classes[predict(model, X).astype(int)]

    def dual(fitted: Any) -> tuple[Array, Array]:
        return fitted[0].support_vectors_idx, np.atleast_2d(fitted[0].dual_coef).T

    return Svm(fit, labels, dual, convert)


def _liblinear(settings: Settings) -> Svm:
    from liblinear.liblinearutil import predict, train
    from scipy.sparse import csr_matrix

    solver = f"-s 13 -p {settings['p']}" if settings["s"] else "-s 3"
    flags = f"{solver} -c {settings['c']} -B 1 -m {len(os.sched_getaffinity(0))} -q"
    return Svm(
        lambda X, y: train(y, X, flags),
        lambda model, X: predict([], X, model, "-q")[0],
        convert=csr_matrix,
    )


def _scikit_learn_linear(prefix: str, settings: Settings) -> Svm:
    from sklearn.svm import LinearSVC, LinearSVR

    make = partial(LinearSVC, loss=f"{prefix}hinge")
    if settings["s"]:
        make = partial(LinearSVR, loss=f"{prefix}epsilon_insensitive", epsilon=settings["p"])
    return Svm(lambda X, y: make(C=settings["c"], random_state=0).fit(X, y), _predictor(settings))


# The peers that are usually fastest run first, so that less time is spent on the others.
KERNEL_SVMS: dict[str, Callable[[Settings], Svm]] = {
    OURS: _margrave,
    "AOCL-DA": _aocl,
    "oneDAL": _onedal,
    "LIBSVM": _libsvm,
    "scikit-learn": _scikit_learn,
}
LINEAR_SVMS: dict[str, Callable[[Settings], Svm]] = {
    OURS: _margrave,
    "LIBLINEAR": _liblinear,
    "scikit-learn, hinge": partial(_scikit_learn_linear, ""),
    "scikit-learn, squared": partial(_scikit_learn_linear, "squared_"),
}
