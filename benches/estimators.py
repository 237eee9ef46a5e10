"""What the estimators add to the engine's time: `python -m benches.estimators`."""

from collections.abc import Callable, Iterator
from typing import Any

from benches.cases import CASES, PcaCase, SvmCase
from benches.measure import best_time
from margrave import pca, svmpredict, svmtrain
from margrave.estimators import PCA, SVC, SVR

_NAMES = [
    "mnist-10k",
    "adult",
    "letter",
    "news-rbf",
    "cadata-svr",
    "pca-mnist",
    "pca-lfw",
    "pca-orl",
]
_MEGABYTES = 1000

# A step's name, and the same work asked of the function and of the estimator.
Step = tuple[str, Callable[[], Any], Callable[[], Any]]


def _svm(case: SvmCase) -> Iterator[Step]:
    X, y, X_test, _ = case.data()
    settings, options = case.settings(X.shape[1]), f"{case.options} -m {_MEGABYTES} -q"
    estimator = SVR(epsilon=settings["p"]) if settings["s"] == 3 else SVC()
    estimator.set_params(C=settings["c"], gamma=settings["g"], cache_size=_MEGABYTES)
    yield "fit", lambda: svmtrain(y, X, options), lambda: estimator.fit(X, y)
    model = estimator.to_model()
    yield "predict", lambda: svmpredict(None, X_test, model), lambda: estimator.predict(X_test)


def _pca(case: PcaCase) -> Iterator[Step]:
    X, count = case.data(), case.components
    yield "fit_transform", lambda: pca(X, num_components=count), lambda: PCA(count).fit_transform(X)


def main() -> None:
    print("| Case | Step | Function (s) | Estimator (s) | Ratio |\n|---|---|--:|--:|--:|")
    for case in (CASES[name] for name in _NAMES):
        assert isinstance(case, SvmCase | PcaCase)
        for step, *calls in _svm(case) if isinstance(case, SvmCase) else _pca(case):
            function, estimator = (best_time(call, patience=0.3)[0] for call in calls)
            ratio = estimator / function
            print(f"| {case.name} | {step} | {function:.3g} | {estimator:.3g} | {ratio:.2f} |")


if __name__ == "__main__":
    main()
