"""One contestant on one case: `python -m benches.measure CASE NAME RECORDS [--fit-only]`.

RECORDS holds, in JSON, the best time so far of a peer at each task.
"""

import hashlib
import json
import re
import signal
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from benches import agreement, contestants, timing
from benches.cases import CASES, Array, Case, GridCase, PcaCase, SvmCase
from benches.searches import SEARCHES

# The seconds for which a call is repeated, and within which it gets three turns.
_PATIENCE = {"fit": (0.5, 5.0), "predict": (0.3, 3.0), "row": (0.1, 1.0)}
# A first turn is never slower than the best by this factor, so beyond it no other is needed.
_HOPELESS = 2
# A fit is stopped once it has taken this many times the record, but never within these seconds.
_BEATEN, _GRACE = 1.2, 2.0
# A first call on this imports a library, which should not count as its memory.
_WARM_UP = np.random.default_rng(0).standard_normal((20, 5))


@dataclass(frozen=True)
class Run:
    name: str
    records: dict[str, float]
    fit_only: bool

    def time(self, task: str, call: Callable[[], Any]) -> tuple[float, Any]:
        hopeless = _HOPELESS * self.records.get(task, inf)
        return timing.best_time(call, *_PATIENCE[task], hopeless)

    def fit(self, call: Callable[[], Any]) -> tuple[dict[str, float], Any]:
        """The best time, and how far the process grew at its peak."""
        Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
        before = _megabytes("VmRSS")
        seconds, result = self.time("fit", call)
        return {"fit": seconds, "memory": _megabytes("VmHWM") - before}, result

    def sets_a_record(self, result: dict[str, float]) -> bool:
        return any(result.get(task, inf) < self.records.get(task, inf) for task in _PATIENCE)


def _megabytes(field: str) -> float:
    found = re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) / 1024


def _svm(case: SvmCase, run: Run) -> dict[str, float]:
    X, y, X_test, y_test = case.data()
    settings = case.settings(X.shape[1])
    library = contestants.SVM[run.name](settings)
    train, test, row = (library.accept(rows) for rows in (X, X_test, X_test[:1]))

    def fit() -> Any:
        if run.name in case.stoppable and "fit" in run.records:
            # The signal ends the process.
            signal.setitimer(signal.ITIMER_REAL, max(_GRACE, _BEATEN * run.records["fit"]))
        return library.fit(train, y)

    result, model = run.fit(fit)
    signal.setitimer(signal.ITIMER_REAL, 0)
    if not run.fit_only:
        result["predict"], labels = run.time("predict", lambda: library.predict(model, test))
        result["row"], _ = run.time("row", lambda: library.predict(model, row))
        result["score"] = agreement.score(np.asarray(labels), y_test, settings)
    # The check takes seconds, and a time that sets no record has no part in a lead.
    if run.sets_a_record(result):
        result["gap"] = _gap(case, X, y, *library.dual(model))
    return result


def _gap(case: SvmCase, X: Array, y: Array, support: Array, coefficients: Array) -> float:
    """A solution that is the same to the last bit, as on one thread, is checked once."""
    digest = hashlib.sha256(support.tobytes() + coefficients.tobytes()).hexdigest()
    task = f"{case.name} {case.options} {digest}"
    if not (known := timing.load(task, "gaps")):
        known = {"gap": agreement.kkt_gap(X, y, support, coefficients, case.settings(X.shape[1]))}
        timing.save(task, "gaps", known)
    return known["gap"]


def _pca(case: PcaCase, run: Run) -> dict[str, float]:
    X, pca = case.data(), _event(case)[1][run.name]
    pca(_WARM_UP, 2)
    result, (_, scores, *_) = run.fit(lambda: pca(X, case.components))
    if not (exact := timing.load(case.name, "variances")):
        timing.save(case.name, "variances", exact := {"all": agreement.variances(X).tolist()})
    return {**result, "error": agreement.variance_error(np.array(exact["all"]), scores)}


def _grid(case: GridCase, run: Run) -> dict[str, float]:
    X, y, X_test, y_test = case.data()
    result, predict = run.fit(lambda: SEARCHES[run.name](case, X, y))
    # Libraries draw different folds, so their choices need not agree.
    return {**result, "right": int(np.sum(predict(X_test) == y_test)), "of": len(y_test)}


def _event(case: Case) -> tuple[Callable[[Any, Run], dict[str, float]], dict[str, Any]]:
    """How a case is measured, and who can take part."""
    match case:
        case SvmCase():
            return _svm, contestants.SVM
        case PcaCase():
            return _pca, contestants.SIX_OUTPUTS if case.six_outputs else contestants.PCA
    return _grid, SEARCHES


def entrants(case: Case) -> list[str]:
    return [name for name in _event(case)[1] if name not in case.skip]


def main(case_name: str, name: str, records: str, *flags: str) -> None:
    case = CASES[case_name]
    warnings.simplefilter("ignore")
    result: dict[str, Any]
    try:
        result = _event(case)[0](case, Run(name, json.loads(records), "--fit-only" in flags))
    except contestants.Unsupported as reason:
        result = {"absent": str(reason)}
    print(f"\n{json.dumps(result)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
