"""Each library's five-fold search, ending in a model trained at the best point."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np

from benches.cases import Array, GridCase
from benches.contestants import CACHE_MB, OURS

FOLDS = 5
Predictor = Callable[[Array], Array]


def _margrave(case: GridCase, X: Array, y: Array) -> Predictor:
    from margrave import grid_search, svmpredict

    weights = "balanced" if case.balanced else None
    result = grid_search(
        y, X, f"-m {CACHE_MB}", C=case.C, gamma=case.gamma, folds=FOLDS, class_weight=weights
    )
    return lambda X: svmpredict(None, X, result.model, "-q")[0]


def _grid_search_cv(case: GridCase, X: Array, y: Array) -> Predictor:
    from sklearn.model_selection import GridSearchCV
    from sklearn.svm import SVC

    svc = SVC(cache_size=CACHE_MB, class_weight="balanced" if case.balanced else None)
    return (
        GridSearchCV(svc, {"C": case.C, "gamma": case.gamma}, cv=FOLDS, n_jobs=-1).fit(X, y).predict
    )


def _aocl_loop(case: GridCase, X: Array, y: Array) -> Predictor:
    """It has no class weights, and is timed without them."""
    from aoclda.svm import SVC
    from sklearn.model_selection import StratifiedKFold

    classes, codes = np.unique(y, return_inverse=True)
    codes = codes.astype(np.float64)
    folds = [(X[a], codes[a], X[b], codes[b]) for a, b in StratifiedKFold(FOLDS).split(X, y)]

    def fit(point: tuple[float, float], X: Array, codes: Array) -> Any:
        model = SVC(C=point[0], gamma=point[1], cache_size=float(CACHE_MB))
        model.fit(X, codes)
        return model

    def right(point: tuple[float, float]) -> int:
        return sum(np.sum(fit(point, A, a).predict(B) == b) for A, a, B, b in folds)

    model = fit(max(product(case.C, case.gamma), key=right), X, codes)
    return lambda X: classes[model.predict(X).astype(int)]


SEARCHES: dict[str, Callable[[GridCase, Array, Array], Predictor]] = {
    OURS: _margrave,
    "AOCL-DA": _aocl_loop,
    "scikit-learn": _grid_search_cv,
}
