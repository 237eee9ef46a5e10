"""Timing an SVM's fit and predictions, and checking them."""

import signal
from dataclasses import dataclass
from types import SimpleNamespace
from typing import ClassVar

import numpy as np

from benches.case import OURS, Array, Result, Results
from benches.clock import Clock
from benches.race.data import DataCase
from benches.race.libraries import KERNEL_SVMS, LINEAR_SVMS, TOLERANCE, Settings
from tests import reference

_SCORE_TOLERANCE = 0.003
# A fit is stopped once it has taken this many times the record, but never within these seconds.
_BEATEN, _GRACE = 1.2, 2.0
# The KKT gap is checked on a sample of rows if all of them would take more kernel values.
_MOST_VALUES = 2e9


@dataclass(frozen=True)
class SvmCase(DataCase):
    tasks = ("fit", "predict", "one row")
    libraries: ClassVar = KERNEL_SVMS
    options: str = ""
    # The peers whose fit is stopped once it has lost. That leaves no model to predict with, so
    # these are only peers that a full run has found to be the fastest at nothing.
    stoppable: tuple[str, ...] = ("scikit-learn",)

    def measure(self, who: str, clock: Clock) -> Result:
        X, y, X_test, y_test = self.data()
        settings = {"s": 0, "t": 2, "d": 3, "g": 1 / X.shape[1], "r": 0, "c": 1, "n": 0.5, "p": 0.1}
        words = ["-b", "0", *self.options.split()]
        settings |= {flag[1]: float(x) for flag, x in zip(words[::2], words[1::2], strict=True)}
        library = self.libraries[who](settings)
        train, test, row = map(library.convert, (X, X_test, X_test[:1]))

        def fit() -> object:
            if who in self.stoppable and "fit" in clock.records:
                # The signal ends the process.
                signal.setitimer(signal.ITIMER_REAL, max(_GRACE, _BEATEN * clock.records["fit"]))
            return library.fit(train, y)

        model = clock.time_fit(fit)
        signal.setitimer(signal.ITIMER_REAL, 0)
        predicted = np.asarray(clock.time("predict", lambda: library.predict(model, test)))
        clock.time("one row", lambda: library.predict(model, row))
        result = {"score": _score(predicted, y_test, settings)}
        # The check takes seconds, and a peer that sets no record has no part in a lead.
        if library.dual and clock.has_set_a_record():
            result["gap"] = _kkt_gap(X, y, *library.dual(model), settings, who == OURS)
        return result

    def mistake(self, who: str, results: Results) -> str | None:
        gap = results[who].get("gap", 0)
        return self._odd_score(who, results) if gap <= 2 * TOLERANCE else f"KKT gap {gap:.2g}"

    def _odd_score(self, who: str, results: Results) -> str | None:
        others = [results.get(peer, {}).get("score") for peer in self.peers() if peer != who]
        score = results[who]["score"]
        agrees = [abs(score - other) <= _SCORE_TOLERANCE for other in others if other is not None]
        return f"score {score:.4f}" if agrees and not any(agrees) else None

    def remark(self, result: Result) -> str:
        return ", ".join(f"{key} {result[key]:.4f}" for key in ("gap", "score") if key in result)


@dataclass(frozen=True)
class LinearCase(SvmCase):
    """The peers solve an easier problem by their own stopping rules, so only ours is checked."""

    libraries = LINEAR_SVMS
    options: str = "-t 0"

    def _odd_score(self, who: str, results: Results) -> None:
        return None


def _score(predicted: Array, y: Array, settings: Settings) -> float:
    """The accuracy, the share of inliers, or the mean squared error."""
    if settings["s"] >= reference.EPSILON_SVR:
        return float(np.mean((predicted - y) ** 2))
    return float(np.mean(predicted == (1 if settings["s"] == reference.ONE_CLASS else y)))


def _kkt_gap(
    X: Array, y: Array, support: Array, coefficients: Array, settings: Settings, is_ours: bool
) -> float:
    """The largest gap among the decision functions, by the checker that the tests use."""
    model = SimpleNamespace(Parameters=[settings[flag] for flag in "stdgr"], rho=[0])
    model.sv_indices, model.sv_coef = support + 1, coefficients
    if settings["s"] <= reference.NU_SVC:
        # Libraries order vectors and choose signs in their own ways, so restore LIBSVM's layout.
        model.Label = list(dict.fromkeys(y[support]))
        owner = np.array([model.Label.index(label) for label in y[support]])
        order, k = np.argsort(owner, kind="stable"), len(model.Label)
        signs = np.where(owner[:, None] <= np.arange(k - 1), 1, -1)
        model.sv_indices, model.sv_coef = support[order] + 1, (signs * abs(coefficients))[order]
        model.nr_class, model.nSV, model.rho = k, np.bincount(owner), np.zeros(k * k)

    sample, count = None, int(_MOST_VALUES / len(support))
    if count < len(y) and settings["t"] != reference.LINEAR:
        choose = np.random.default_rng(0).choice
        sample = np.union1d(choose(support, count // 2), choose(len(y), count // 2))
    C, nu, epsilon, gaps = settings["c"], settings["n"], settings["p"], []
    for function in reference.functions(model, y, X, sample):
        if is_ours:
            function.assert_feasible(C, nu)
        gaps.append(function.gap_without_rho(C, nu, epsilon))
    return float(np.max(gaps))
