"""One contestant on one case, in a process of its own: `python -m benches.measure CASE NAME`."""

import json
import re
import sys
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from benches import agreement, contestants
from benches.cases import CASES, Case, GridCase, PcaCase, SvmCase
from benches.searches import SEARCHES

# A call is repeated until it has had this many seconds and, unless it is slow, three turns.
_PATIENCE = 0.7
_SLOW = 5.0
# A first call on this imports a library, which should not count as its memory.
_WARM_UP = np.random.default_rng(0).standard_normal((20, 5))


def best_time(call: Callable[[], Any], patience: float = _PATIENCE) -> tuple[float, Any]:
    times: list[float] = []
    while sum(times) < patience or (len(times) < 3 and sum(times) < _SLOW):
        result = None
        start = perf_counter()
        result = call()
        times.append(perf_counter() - start)
    return min(times), result


def _megabytes(field: str) -> float:
    found = re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) / 1024


def time_and_memory(call: Callable[[], Any]) -> tuple[dict[str, float], Any]:
    """The best time, and how far the process grew at its peak."""
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = _megabytes("VmRSS")
    seconds, result = best_time(call)
    return {"fit": seconds, "memory": _megabytes("VmHWM") - before}, result


def _svm(case: SvmCase, name: str) -> dict[str, float]:
    X, y, X_test, y_test = case.data()
    settings = case.settings(X.shape[1])
    library = contestants.SVM[name](settings)
    train, test, row = (library.accept(rows) for rows in (X, X_test, X_test[:1]))
    result, model = time_and_memory(lambda: library.fit(train, y))
    result["predict"], labels = best_time(lambda: library.predict(model, test))
    result["row"], _ = best_time(lambda: library.predict(model, row), _PATIENCE / 5)
    result["score"] = agreement.score(np.asarray(labels), y_test, settings)
    result["gap"] = agreement.kkt_gap(X, y, *library.dual(model), settings)
    return result


def _pca(case: PcaCase, name: str) -> dict[str, float]:
    X, run = case.data(), contestants.PCA[name]
    run(_WARM_UP, 2)
    result, (_, scores) = time_and_memory(lambda: run(X, case.components))
    return {**result, "error": agreement.variance_error(X, scores)}


def _six_outputs(case: PcaCase, name: str) -> dict[str, float]:
    X, run = case.data(), contestants.SIX_OUTPUTS[name]
    run(_WARM_UP)
    result, outputs = time_and_memory(lambda: run(X))
    return {**result, "error": agreement.variance_error(X, outputs[1])}


def _grid(case: GridCase, name: str) -> dict[str, float]:
    X, y, X_test, y_test = case.data()
    result, predict = time_and_memory(lambda: SEARCHES[name](case, X, y))
    # Libraries draw different folds, so their choices need not agree.
    return {**result, "right": int(np.sum(predict(X_test) == y_test)), "of": len(y_test)}


def _event(case: Case) -> tuple[Callable[[Any, str], dict[str, float]], Iterable[str]]:
    """How a case is measured, and who can take part."""
    match case:
        case SvmCase():
            return _svm, contestants.SVM
        case PcaCase(six_outputs=True):
            return _six_outputs, contestants.SIX_OUTPUTS
        case PcaCase():
            return _pca, contestants.PCA
    return _grid, SEARCHES


def entrants(case: Case) -> list[str]:
    return [name for name in _event(case)[1] if name not in case.skip]


def main() -> None:
    case, name = CASES[sys.argv[1]], sys.argv[2]
    warnings.simplefilter("ignore")
    result: dict[str, Any]
    try:
        result = _event(case)[0](case, name)
    except contestants.Unsupported as reason:
        result = {"absent": str(reason)}
    print(f"\n{json.dumps(result)}")


if __name__ == "__main__":
    main()
