"""Each library's five-fold search, ending in a model trained at the best point."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any, ClassVar

import numpy as np

from benches.case import OURS, Array, Result
from benches.clock import Clock
from benches.race.data import DataCase
from benches.race.libraries import CACHE_MB

FOLDS = 5
Predictor = Callable[[Array], Array]


def _margrave(case: GridCase, X: Array, y: Array) -> Predictor:
    from margrave import grid_search, svmpredict

    grid = {"C": case.C, "gamma": case.gamma, "class_weight": case.class_weight}
    result = grid_search(y, X, f"-m {CACHE_MB}", folds=FOLDS, **grid)
    return lambda X: svmpredict(None, X, result.model, "-q")[0]


def _grid_search_cv(case: GridCase, X: Array, y: Array) -> Predictor:
    from sklearn.model_selection import GridSearchCV
    from sklearn.svm import SVC

    svc = SVC(cache_size=CACHE_MB, class_weight=case.class_weight)
    search = GridSearchCV(svc, {"C": case.C, "gamma": case.gamma}, cv=FOLDS, n_jobs=-1)
    return search.fit(X, y).predict


def _aocl_loop(case: GridCase, X: Array, y: Array) -> Predictor:
    """AOCL-DA has no class weights, and is timed without them."""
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


@dataclass(frozen=True)
class GridCase(DataCase):
    libraries: ClassVar = {OURS: _margrave, "AOCL-DA": _aocl_loop, "scikit-learn": _grid_search_cv}
    C: tuple[float, ...]
    gamma: tuple[float, ...]
    class_weight: str | None = None

    def measure(self, who: str, clock: Clock) -> Result:
        X, y, X_test, y_test = self.data()
        predict = clock.time_fit(lambda: self.libraries[who](self, X, y))
        # The libraries draw different folds, so their choices need not agree.
        return {"right": f"{np.sum(predict(X_test) == y_test)} of {len(y_test)} right"}

    def remark(self, result: Result) -> str:
        return result["right"]
