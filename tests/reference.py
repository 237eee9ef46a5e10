"""The mathematics of support vector machines in plain NumPy, sharing no code with margrave.

The benchmarks check their answers with this module too.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

C_SVC, NU_SVC, ONE_CLASS, EPSILON_SVR, NU_SVR = TYPES = range(5)
LINEAR, POLYNOMIAL, RBF, SIGMOID, PRECOMPUTED = KERNELS = range(5)
BLOCK_VALUES = 2**23
FIELDS = (
    *("Parameters", "nr_class", "totalSV", "rho", "Label", "sv_indices", "ProbA", "ProbB"),
    *("Prob_density_marks", "nSV", "sv_coef", "SVs", "iterations", "objective", "converged"),
)


def dense(X):
    return X.toarray() if hasattr(X, "toarray") else np.asarray(X)


def _is_wide(X):
    """Whether X is a sparse matrix that is better left sparse."""
    return hasattr(X, "toarray") and X.shape[1] > 10_000


def kernel(A, B, kind, degree=3, gamma=1.0, coef0=0.0):
    if kind == PRECOMPUTED:
        return dense(A).astype(float)[:, dense(B)[:, 0].astype(int)]
    form = csr_array if _is_wide(A) else dense
    A, B = form(A).astype(float), form(B).astype(float)
    if kind == RBF:
        if A.shape[1] <= 8:
            distances = sum((a[:, None] - b) ** 2 for a, b in zip(A.T, B.T, strict=True))
        else:
            distances = (A * A).sum(1)[:, None] + (B * B).sum(1) - 2 * dense(A @ B.T)
        return np.exp(-gamma * distances)
    if kind == LINEAR:
        return dense(A @ B.T)
    inner = gamma * dense(A @ B.T) + coef0
    return inner ** int(degree) if kind == POLYNOMIAL else np.tanh(inner)


def _kernel_times(A, B, columns, parameters):
    """The product of the kernel matrix and `columns`, without holding a large kernel matrix."""
    values = A.shape[0] * B.shape[0]
    if parameters[0] == LINEAR and values > max(BLOCK_VALUES, B.shape[1] * columns.shape[1]):
        return A @ (B.T @ columns)
    step = max(256, BLOCK_VALUES // max(B.shape[0], 1))
    blocks = (A[start : start + step] for start in range(0, A.shape[0], step))
    return np.vstack([kernel(block, B, *parameters) @ columns for block in blocks])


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
    # The rows whose `Kb` was computed, if only a sample was.
    known: np.ndarray | bool = True

    def objective(self, epsilon=0.1):
        t, b = self.targets, self.b
        linear = {C_SVC: -t @ b, EPSILON_SVR: epsilon * abs(b).sum() - t @ b, NU_SVR: -t @ b}
        return b @ self.Kb / 2 + linear.get(self.svm_type, 0)

    def scale(self, nu, total_weight):
        """nu-SVC divides its solution, and so its tolerance, by the margin."""
        return abs(self.b).sum() / (nu * total_weight) if self.svm_type == NU_SVC else 1.0

    def _box(self, C, nu, weights):
        """The weights, and the lower and upper bounds on b."""
        w = np.ones(len(self.rows)) if weights is None else weights[self.rows]
        bound = w * (self.scale(nu, w.sum()) if self.svm_type in (NU_SVC, ONE_CLASS) else C)
        signed = bound * self.targets if self.svm_type <= NU_SVC else bound
        lower = -bound if self.svm_type >= EPSILON_SVR else np.minimum(signed, 0)
        return w, bound, lower, np.maximum(signed, 0)

    def assert_feasible(self, C, nu, weights=None):
        svm_type, b = self.svm_type, self.b
        w, bound, lower, upper = self._box(C, nu, weights)
        size, slack = abs(b).sum(), 1e-11 * bound
        assert np.all((lower - slack <= b) & (b <= upper + slack)), "b is out of bounds"
        # A coefficient of nu-SVR is the difference of two variables, which may be far larger.
        drift = 1e-9 * size + (slack.sum() if svm_type == NU_SVR else 0)
        total = nu * w.sum() if svm_type == ONE_CLASS else 0
        assert abs(b.sum() - total) <= drift, "b has the wrong sum"
        assert svm_type != NU_SVR or size <= nu * bound.sum() * (1 + 1e-9), "b exceeds nu's budget"

    def _slopes(self, C, nu, epsilon, weights, on_bound):
        """The objective's slopes as each coefficient rises and as it falls, in the units of -e.

        A coefficient that cannot move that way has an infinite slope. At the optimum no slope of
        the first kind is negative, and none of the second is positive.
        """
        svm_type, b = self.svm_type, self.b
        w, bound, lower, upper = self._box(C, nu, weights)
        can_rise = self.known & (b < upper - on_bound * bound)
        can_fall = self.known & (b > lower + on_bound * bound)
        error = self.Kb - self.rho - (0 if svm_type == ONE_CLASS else self.targets)
        tube = epsilon if svm_type == EPSILON_SVR else 0.0
        # Only a tube of no width leaves part of nu-SVR's budget unspent.
        if svm_type == NU_SVR and abs(b).sum() >= nu * bound.sum() * (1 - 1e-9):
            least = max([0, *-error[can_rise & (b >= 0)], *error[can_fall & (b <= 0)]])
            most = min([*-error[self.known & (b > 0)], *error[self.known & (b < 0)]], default=least)
            tube = (least + most) / 2
        rising = np.where(can_rise, error + np.where(b >= 0, tube, -tube), np.inf)
        falling = np.where(can_fall, error + np.where(b > 0, tube, -tube), -np.inf)
        return rising / self.scale(nu, w.sum()), falling / self.scale(nu, w.sum())

    def gap(self, C, nu, epsilon, weights=None):
        """Checks that b is feasible, and returns the worst KKT violation of b and rho."""
        self.assert_feasible(C, nu, weights)
        rising, falling = self._slopes(C, nu, epsilon, weights, on_bound=1e-11)
        low, high = rising.min(), falling.max()
        # The nu types have two groups of variables, each of which may use the whole tolerance.
        groups = 2 if self.svm_type in (NU_SVC, NU_SVR) else 1
        return max(high, -low, (high - low) / groups)

    def gap_without_rho(self, C, nu, epsilon):
        """LIBSVM's stopping criterion, which judges any library by its coefficients alone."""
        rising, falling = self._slopes(C, nu, epsilon, None, on_bound=1e-9)
        # Whether each rise, and each fall, moves a variable of the first group.
        rises = falls = self.targets > 0 if self.svm_type == NU_SVC else np.full(len(self.b), True)
        if self.svm_type == NU_SVR:
            rises, falls = self.b >= 0, self.b > 0
        return max(
            falling[falls == group].max(initial=-np.inf)
            - rising[rises == group].min(initial=np.inf)
            for group in (True, False)
        )


def functions(model, y, X, sample=None):
    """Each decision function of a model. `Kb` is computed for the rows of `sample`, or for all."""
    X, support, columns = X if _is_wide(X) else dense(X), model.sv_indices - 1, coefficients(model)
    svm_type, (b, Kb) = int(model.Parameters[0]), np.zeros((2, X.shape[0], columns.shape[1]))
    known, sample = np.zeros(X.shape[0], bool), slice(None) if sample is None else sample
    b[support], known[sample] = columns, True
    Kb[sample] = _kernel_times(X[sample], X[support], columns, model.Parameters[1:])
    if svm_type > NU_SVC:
        yield Function(svm_type, np.arange(len(y)), y, b[:, 0], Kb[:, 0], model.rho[0], known)
        return
    for f, (plus, minus) in enumerate(combinations(model.Label, 2)):
        rows = np.flatnonzero((y == plus) | (y == minus))
        signs = np.where(y[rows] == plus, 1, -1)
        yield Function(svm_type, rows, signs, b[rows, f], Kb[rows, f], model.rho[f], known[rows])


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
