"""Awkward random problems of every type and kernel, solved here and by LIBSVM.

    MARGRAVE_PROBLEMS=5000 pytest tests/test_random_problems.py

runs them all and prints how many had each outcome. Without the variable, a slice of them runs.

Both models are judged by `reference`, in float64. Ours must always predict its own formula and,
unless it warned, meet the KKT conditions to the tolerance. `Outcome` lists what may then be true
of the two together; anything else fails.
"""

import os
import re
import warnings
from collections import Counter
from enum import Enum
from functools import partial
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

import peer
import reference
from margrave import ConvergenceWarning, _core, svmpredict, svmtrain
from problems import targets
from reference import (
    C_SVC,
    EPSILON_SVR,
    LINEAR,
    NU_SVC,
    NU_SVR,
    ONE_CLASS,
    PRECOMPUTED,
    RBF,
    SIGMOID,
)

SMALL_SEEDS = range(int(os.environ.get("MARGRAVE_PROBLEMS", 100)))
# These cross the sizes at which the solver changes its route. Each step is to another type and
# another kernel.
LARGER_SEEDS = range(0, 6 * max(5, len(SMALL_SEEDS) // 50), 6)
NEW_ROWS = 8
# Decision values within this many tolerances of each other are the same to any user.
SAME = 10
# The rounding of a kernel value, relative to the sizes of its terms.
ROUNDING = 16 * np.finfo(float).eps


class Outcome(Enum):
    """A problem has the last of the outcomes of its decision functions."""

    SAME = "the same objective and decision values"
    UNDETERMINED = "the same objective, and decision values as near as the tolerance forces"
    BETTER = "LIBSVM misses the tolerance in float64, and our objective is lower"
    SHORT = "we warn that we stopped short, and float64 cannot show our objective to be higher"
    INDEFINITE = "the kernel is indefinite, and we end at another KKT point"
    NO_MARGIN = "we say that a nu-SVC has no margin, and LIBSVM resolves none either"
    INFEASIBLE = "both refuse nu as infeasible"


def features(rng, rows):
    """Columns as users bring them: in mixed units, off centre, whole, sparse or repeated."""
    columns = rng.integers(1, 9)
    X = rng.standard_normal((rows, columns))
    if rng.random() < 0.2:
        X = np.exp(X)
    signal = X.copy()
    X *= 10 ** rng.uniform(-2, rng.choice([0, 1, 3], p=[0.5, 0.3, 0.2]), columns)
    if rng.random() < 0.3:
        X += 10 ** rng.uniform(0, 3, columns) * (rng.random(columns) < 0.5)
    if rng.random() < 0.25:
        X = np.round(X + 3 * signal)
    if rng.random() < 0.25:
        X[:, 1:] *= rng.random((rows, columns - 1)) < 0.3
    if rng.random() < 0.25:
        # Their targets are drawn apart, so some of the copies contradict each other.
        originals, copies = rng.integers(rows, size=(2, rows // 5))
        X[copies], signal[copies] = X[originals], signal[originals]
    return X, signal


def problem(seed, small=True):
    """A larger one has its kernel and C held down, as LIBSVM would take minutes to give up."""
    rng = np.random.default_rng(seed)
    svm_type, kind = seed % 5, seed // 5 % 5
    # LIBSVM's Python interface converts a kernel matrix one value at a time.
    sizes = (6, 40) if small else (400, 1200 if kind == PRECOMPUTED else 6000)
    rows = round(np.exp(rng.uniform(*np.log(sizes))))
    X, signal = features(rng, rows + NEW_ROWS)
    if not small:
        X /= np.linalg.norm(X, axis=1).max()
    y = targets(signal[:rows], svm_type, rng.choice([2, 2, 3, 4]), seed)
    if svm_type <= NU_SVC and rng.random() < 0.3:
        y[rng.random(rows) < 0.2] = y[0]
        y[-1] = y[0] + 1
    elif svm_type > ONE_CLASS:
        y = y * 10 ** rng.uniform(-1, 2) + rng.choice([0, 1000])

    formula = rng.integers(3) if kind == PRECOMPUTED else kind
    size = X.var(0).sum() if formula == RBF else (X * X).sum(1).mean()
    # Some users leave gamma at its default, whatever their data.
    gamma = 1 / X.shape[1] if rng.random() < 0.15 else 10 ** rng.uniform(-2, 1) / size
    gamma = gamma if small or formula == RBF else min(gamma, 2)
    degree, coef0 = rng.integers(1, 5), rng.choice([0, 1, -1], p=[0.4, 0.5, 0.1])
    probes = np.r_[: min(rows, NEW_ROWS), rows : len(X)]
    K = reference.kernel(X[probes], X[probes], formula, degree, gamma, coef0)
    if kind == PRECOMPUTED:
        X = reference.with_serials(reference.kernel(X, X[:rows], formula, degree, gamma, coef0))

    C = 10 ** rng.uniform(-3, 5 if small else 2)
    nu, epsilon = rng.uniform(0.02, 0.95), y.std() * rng.choice([0, 0.01, 0.1, 0.5])
    tolerance = rng.choice([1e-3, 1e-3, 1e-5 if small else 1e-3])
    options = (
        f"-q -s {svm_type} -t {kind} -d {degree} -g {gamma} -r {coef0} -c {C} -n {nu}"
        f" -p {epsilon} -e {tolerance} -h {rng.integers(2)}"
    )
    weights = np.ones(rows)
    if svm_type == C_SVC and rng.random() < 0.4:
        for label in np.unique(y)[:2]:
            weights[y == label] = factor = 10 ** rng.uniform(-1, 1)
            options += f" -w{label:.0f} {factor}"
    return SimpleNamespace(
        y=y,
        X=X[:rows],
        probes=X[probes],
        # From the first probe, in the kernel's feature space.
        distances=np.sqrt(abs(K.diagonal() - 2 * K[0] + K[0, 0]) + ROUNDING * abs(K).max()),
        form=sparse.csr_array if rng.random() < 0.3 else np.asarray,
        options=options,
        definite=formula in (LINEAR, RBF) or (formula != SIGMOID and coef0 >= 0),
        C=C,
        nu=nu,
        epsilon=epsilon,
        tolerance=tolerance,
        # In a tube of no width, the gaps of nu-SVR's two groups of variables add up.
        allowed_gap=tolerance * (2 if svm_type == NU_SVR else 1),
        weights=weights,
    )


def outcome(case):
    try:
        peer_model = peer.train(case.y, case.X, case.options)
    except ValueError:
        with pytest.raises(ValueError, match="infeasible"):
            svmtrain(case.y, case.form(case.X), case.options)
        return Outcome.INFEASIBLE
    fields = peer.fields(peer_model)
    with np.errstate(invalid="ignore"):
        theirs = [measure(case, f) for f in reference.functions(fields, case.y, case.X)]
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model = svmtrain(case.y, case.form(case.X), case.options)
    except ValueError as error:
        return judge_no_margin(case, str(error), fields.Label, theirs)
    for note in caught:
        if "no margin" in str(note.message):
            return judge_no_margin(case, str(note.message), fields.Label, theirs)
    assert model.converged != any(note.category is ConvergenceWarning for note in caught)
    np.testing.assert_array_equal(model.Label, fields.Label)

    values = svmpredict(None, case.form(case.probes), model, "-q")[2]
    noises = rounding(model, np.r_[case.X, case.probes])
    errors = abs(values - reference.decisions(model, case.probes))
    assert np.all(errors <= noises), "predictions leave the formula"
    ours = [measure(case, f) for f in reference.functions(model, case.y, case.X)]
    their_values = peer.predict(peer_model, case.probes)[1]
    each = zip(ours, theirs, values.T, their_values.T, noises, strict=True)
    return max((judge(case, model.converged, *one) for one in each), key=list(Outcome).index)


def measure(case, function):
    """A solution in the units of the tolerance, or None if it is not one."""
    if function.svm_type == NU_SVC and not 0 < function.targets @ function.b < np.inf:
        return None
    margin = 1 / function.scale(case.nu, len(function.rows))
    b, Kb = function.b * margin, function.Kb * margin
    return SimpleNamespace(
        b=b,
        rho=function.rho * margin,
        margin=margin,
        objective=function._replace(b=b, Kb=Kb).objective(case.epsilon),
        gap=function.gap(case.C, case.nu, case.epsilon, case.weights),
    )


def rounding(model, X):
    """How far float64 may leave each function's values at these rows from the truth."""
    kind, degree, gamma, coef0 = model.Parameters[1:]
    if kind in (RBF, SIGMOID):
        # These lose digits as the squared lengths in their argument grow; RBF at most six.
        lengths = (np.ptp(X, axis=0) ** 2).sum() if kind == RBF else (X * X).sum(1).max()
        sizes = np.full((len(X), model.totalSV), min(1 + gamma * lengths, 1e5))
    else:
        sizes = abs(reference.kernel(abs(X), abs(model.SVs), kind, degree, gamma, abs(coef0)))
    relative = ROUNDING + model.totalSV * np.finfo(float).eps
    return relative * (sizes @ abs(reference.coefficients(model)) + abs(model.rho)).max(0)


def judge(case, converged, ours, theirs, values, their_values, noise):
    """The outcome for one decision function."""
    noise *= ours.margin
    tolerance = case.allowed_gap + noise
    assert ours.gap <= tolerance or not converged, "the KKT conditions fail"
    if theirs is None:
        return Outcome.BETTER
    # By convexity, a solution with this gap is at most so much worse than the other.
    slack = tolerance * abs(ours.b - theirs.b).sum()
    # Rounding also moves the sum of b, on which rho is the price.
    blur = noise * abs(ours.b).sum() + abs(ours.rho * (ours.b - theirs.b).sum())
    blur += ROUNDING * abs(ours.objective)
    excess = ours.objective - theirs.objective
    if not converged:
        assert excess <= blur + slack * (ours.gap <= tolerance), "we stop behind LIBSVM"
        return Outcome.SHORT
    if abs(excess) <= slack + blur and abs(values - their_values).max() <= SAME * case.tolerance:
        return Outcome.SAME
    if not case.definite:
        return Outcome.INDEFINITE
    if theirs.gap > tolerance and excess < 0:
        return Outcome.BETTER
    assert abs(excess) <= slack + blur, "the objectives differ"
    # Likewise the two weight vectors are at most the root of twice the slack apart. Each rho
    # is held only by its own model's gap, and so is left out.
    apart = values * ours.margin - their_values * theirs.margin
    forced = case.distances * np.sqrt(2 * (slack + blur)) + 2 * noise
    assert np.all(abs(apart - apart[0]) <= forced), "the decision values differ"
    return Outcome.UNDETERMINED


def judge_no_margin(case, message, labels, theirs):
    named = [
        bool(re.search(f"classes {a:g} and {b:g}[: ]", message)) for a, b in combinations(labels, 2)
    ]
    assert any(named), message
    found = theirs[named.index(True)]
    assert found is None or found.margin <= max(case.tolerance, found.gap), "LIBSVM has a margin"
    return Outcome.NO_MARGIN


@pytest.mark.parametrize("small", [True, False], ids=["small", "larger"])
def test_no_disagreement(small, capsys):
    outcomes, failures = Counter(), []
    for seed in SMALL_SEEDS if small else LARGER_SEEDS:
        case = problem(seed, small)
        try:
            outcomes[outcome(case)] += 1
        except AssertionError as error:
            failures.append(f"seed {seed}, {case.options}: {error}")
    if "MARGRAVE_PROBLEMS" in os.environ:
        with capsys.disabled():
            print("", *(f"{outcomes[kind]:5} {kind.value}" for kind in Outcome), sep="\n")
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("small", [True, False], ids=["small", "larger"])
@pytest.mark.parametrize("svm_type", [C_SVC, EPSILON_SVR])
def test_no_disagreement_by_the_linear_solver(svm_type, small):
    """Lowered thresholds give it the small problems too, if their rows are not too few."""
    seeds, taken = SMALL_SEEDS[::2] if small else range(len(LARGER_SEEDS) // 2), 0
    for seed in seeds:
        case = problem(25 * seed + svm_type, small)
        thresholds = {"tiny": 0, "medium": 0, "sample_rows": 1}
        try:
            routes = _core.trace_routes(partial(outcome, case), thresholds)[1]
        except AssertionError as error:
            pytest.fail(f"seed {25 * seed + svm_type}, {case.options}: {error}")
        taken += "Newton" in routes
    assert taken > len(seeds) // 5


@pytest.mark.parametrize("seed", [10, 12, 14])
def test_a_loose_fit_is_noticed(seed):
    case = problem(seed)
    case.options += " -e 0.5"
    case.tolerance = case.allowed_gap = 1e-6
    with pytest.raises(AssertionError, match="KKT"):
        outcome(case)
