"""Each library's public calls for a case. A library is imported only in its own process."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from benches.cases import Array

TOLERANCE = 0.001
CACHE_MB = 1000
OURS = "margrave"
Settings = dict[str, float]


class Unsupported(Exception):
    """The library does not offer what the case asks for."""


class Svm(NamedTuple):
    fit: Callable[[Array, Array], Any]
    predict: Callable[[Any, Array], Array]
    # A model's support rows, from 0, and its coefficients, a row for each.
    dual: Callable[[Any], tuple[Array, Array]]
    # Converts a matrix, outside the timing.
    accept: Callable[[Array], Array] = lambda X: X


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
    """A maker of the scikit-learn style estimator in `module` that has these settings."""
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


def _dense(X: Array) -> Array:
    return X.toarray() if hasattr(X, "toarray") else X


def _scikit_learn(settings: Settings, module: Any = None) -> Svm:
    from sklearn import svm

    make = _estimator(module or svm, settings)
    return Svm(
        lambda X, y: make().fit(X, y),
        _predictor(settings),
        lambda model: (model.support_, _dense(model.dual_coef_).T),
    )


def _onedal(settings: Settings) -> Svm:
    from sklearnex import svm

    if settings["b"]:
        raise Unsupported("skips the cross-validation")
    return _scikit_learn(settings, svm)


def _aocl(settings: Settings) -> Svm:
    from aoclda import svm

    def accept(X: Array) -> Array:
        if X.shape[1] > 10_000:
            raise Unsupported("no sparse input")
        return _dense(X)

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

    return Svm(fit, labels, dual, accept)


# The peers that are usually fastest run first, so that less time is spent on the others.
SVM: dict[str, Callable[[Settings], Svm]] = {
    OURS: _margrave,
    "AOCL-DA": _aocl,
    "oneDAL": _onedal,
    "LIBSVM": _libsvm,
    "scikit-learn": _scikit_learn,
}

# Each of these returns the components and the scores.


def _margrave_pca(X: Array, count: int | None) -> tuple[Array, Array]:
    from margrave import pca

    result = pca(X, num_components=count)
    return result.coeff, result.score


def _scikit_learn_pca(X: Array, count: int | None) -> tuple[Array, Array]:
    from sklearn.decomposition import PCA

    model = PCA(count)
    scores = model.fit_transform(X)
    return model.components_, scores


def _onedal_pca(X: Array, count: int | None) -> tuple[Array, Array]:
    from sklearnex.decomposition import PCA

    model = PCA(count)
    scores = model.fit_transform(X)
    return model.components_, scores


def _aocl_pca(X: Array, count: int | None) -> tuple[Array, Array]:
    from aoclda.factorization import PCA

    model = PCA(n_components=count or min(X.shape))
    model.fit(X)
    return model.principal_components, model.transform(X)


PCA: dict[str, Callable[[Array, int | None], tuple[Array, Array]]] = {
    OURS: _margrave_pca,
    "scikit-learn": _scikit_learn_pca,
    "oneDAL": _onedal_pca,
    "AOCL-DA": _aocl_pca,
}


def _margrave_six(X: Array, _: int | None) -> tuple[Array, ...]:
    from margrave import pca

    return tuple(pca(X))


def _scipy_six(X: Array, _: int | None) -> tuple[Array, ...]:
    from scipy.linalg import svd

    mu, count = X.mean(axis=0), min(len(X) - 1, X.shape[1])
    U, s, Vt = svd(X - mu, full_matrices=False, overwrite_a=True, check_finite=False)
    U, s, Vt = U[:, :count], s[:count], Vt[:count]
    signs = np.sign(Vt[np.arange(count), np.abs(Vt).argmax(axis=1)])
    latent, live = s**2 / (len(X) - 1), U[:, : np.sum(s > 1e-10 * s[0])]
    tsquared = (len(X) - 1) * np.einsum("ij,ij->i", live, live)
    return Vt.T * signs, U * (s * signs), latent, tsquared, 100 * latent / latent.sum(), mu


SIX_OUTPUTS: dict[str, Callable[[Array, int | None], tuple[Array, ...]]] = {
    OURS: _margrave_six,
    "SciPy": _scipy_six,
}
