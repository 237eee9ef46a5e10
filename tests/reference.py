"""The mathematics of support vector machines in plain NumPy, sharing no code with margrave."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

C_SVC, NU_SVC, ONE_CLASS, EPSILON_SVR, NU_SVR = TYPES = range(5)
LINEAR, POLYNOMIAL, RBF, SIGMOID, PRECOMPUTED = KERNELS = range(5)
FIELDS = (
    *("Parameters", "nr_class", "totalSV", "rho", "Label", "sv_indices", "ProbA", "ProbB"),
    *("Prob_density_marks", "nSV", "sv_coef", "SVs", "iterations", "objective", "converged"),
)


def dense(X):
    return X.toarray() if hasattr(X, "toarray") else np.asarray(X)


def kernel(A, B, kind, degree=3, gamma=1.0, coef0=0.0):
    A, B = dense(A).astype(float), dense(B).astype(float)
    if kind == PRECOMPUTED:
        return A[:, B[:, 0].astype(int)]
    if kind == RBF:
        if A.shape[1] <= 8:
            distances = sum((a[:, None] - b) ** 2 for a, b in zip(A.T, B.T, strict=True))
        else:
            distances = (A * A).sum(1)[:, None] + (B * B).sum(1) - 2 * A @ B.T
        return np.exp(-gamma * distances)
    if kind == LINEAR:
        return A @ B.T
    inner = gamma * (A @ B.T) + coef0
    return inner ** int(degree) if kind == POLYNOMIAL else np.tanh(inner)


def with_serials(K):
    return np.column_stack([np.arange(1, len(K) + 1), K])


def coefficients(model):
    """A column of the support vectors' coefficients for each decision function."""
    if model.Parameters[0] > NU_SVC:
        return model.sv_coef
    owner = np.repeat(np.arange(model.nr_class), model.nSV)
    return np.column_stack(
        [
            model.sv_coef[:, j - 1] * (owner == i) + model.sv_coef[:, i] * (owner == j)
            for i, j in combinations(range(model.nr_class), 2)
        ]
    )


def decisions(model, X):
    return kernel(X, model.SVs, *model.Parameters[1:]) @ coefficients(model) - model.rho


class Function(NamedTuple):
    """One decision function `Kb - rho`, on its own training rows."""

    svm_type: int
    rows: np.ndarray
    targets: np.ndarray
    b: np.ndarray
    Kb: np.ndarray
    rho: float

    def objective(self, epsilon=0.1):
        t, b = self.targets, self.b
        linear = {C_SVC: -t @ b, EPSILON_SVR: epsilon * abs(b).sum() - t @ b, NU_SVR: -t @ b}
        return b @ self.Kb / 2 + linear.get(self.svm_type, 0)

    def scale(self, nu, total_weight):
        """nu-SVC divides its solution, and so its tolerance, by the margin."""
        return abs(self.b).sum() / (nu * total_weight) if self.svm_type == NU_SVC else 1.0

    def gap(self, C, nu, epsilon, weights=None):
        """Checks that b is feasible, and returns its worst violation in the units of -e."""
        svm_type, rows, t, b, Kb, rho = self
        w = np.ones(len(rows)) if weights is None else weights[rows]
        size, scale = abs(b).sum(), self.scale(nu, w.sum())
        bound = w * (scale if svm_type in (NU_SVC, ONE_CLASS) else C)
        signs = t if svm_type <= NU_SVC else np.ones(len(b))
        lower = -bound if svm_type >= EPSILON_SVR else np.minimum(signs * bound, 0)
        upper = np.maximum(signs * bound, 0)
        slack = 1e-11 * bound
        assert np.all((lower - slack <= b) & (b <= upper + slack))
        # A coefficient of nu-SVR is the difference of two variables, which may be far larger.
        drift = 1e-9 * size + (slack.sum() if svm_type == NU_SVR else 0)
        assert abs(b.sum() - (nu * w.sum() if svm_type == ONE_CLASS else 0)) <= drift

        can_rise, can_fall = b < upper - slack, b > lower + slack
        error = Kb - rho - (0 if svm_type == ONE_CLASS else t)
        tube = epsilon if svm_type == EPSILON_SVR else 0.0
        if svm_type == NU_SVR:
            least = max([0, *-error[can_rise & (b >= 0)], *error[can_fall & (b <= 0)]])
            most = min([*-error[b > 0], *error[b < 0]], default=least)
            tube = (least + most) / 2
            assert size <= nu * bound.sum() * (1 + 1e-9)
            # Only a tube of no width leaves part of the budget unspent.
            if size < nu * bound.sum() * (1 - 1e-9):
                tube = 0.0
        low = (error + np.where(b >= 0, tube, -tube))[can_rise].min(initial=np.inf)
        high = (error + np.where(b > 0, tube, -tube))[can_fall].max(initial=-np.inf)
        # The nu types have two groups of variables, each of which may use the whole tolerance.
        groups = 2 if svm_type in (NU_SVC, NU_SVR) else 1
        return max(high, -low, (high - low) / groups) / scale


def functions(model, y, X):
    X, support, columns = dense(X), model.sv_indices - 1, coefficients(model)
    svm_type, b = int(model.Parameters[0]), np.zeros((len(X), columns.shape[1]))
    b[support] = columns
    products = kernel(X, X[support], *model.Parameters[1:]) @ columns
    if svm_type > NU_SVC:
        yield Function(svm_type, np.arange(len(y)), y, b[:, 0], products[:, 0], model.rho[0])
        return
    for f, (plus, minus) in enumerate(combinations(model.Label, 2)):
        rows = np.flatnonzero((y == plus) | (y == minus))
        signs = np.where(y[rows] == plus, 1, -1)
        yield Function(svm_type, rows, signs, b[rows, f], products[rows, f], model.rho[f])


def objectives(model, y, X, epsilon=0.1):
    return [function.objective(epsilon) for function in functions(model, y, X)]


def kkt_gap(model, y, X, C=1.0, nu=0.5, epsilon=0.1, weights=None):
    return max(function.gap(C, nu, epsilon, weights) for function in functions(model, y, X))


def density_marks(ascending, below):
    """A one-class model's marks, if the first `below` decision values count as negative."""
    above, fifths = len(ascending) - below, np.arange(5)
    lower, upper = fifths * below // 5, below - 1 + (fifths + 1) * above // 5
    edges = np.array([*ascending[lower], 0, *ascending[upper]])
    return (edges[:-1] + edges[1:]) / 2


def assert_same_model(found, expected, fields=FIELDS):
    for name in fields:
        a, b = dense(getattr(found, name)), dense(getattr(expected, name))
        np.testing.assert_array_equal(a, b, err_msg=name, strict=True)
