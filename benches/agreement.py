"""Whether an answer is right, judged in float64 by code that shares nothing with any solver."""

from itertools import combinations

import numpy as np
from scipy.sparse import csr_array, issparse

from benches.cases import Array
from benches.contestants import Settings

_BLOCK_VALUES = 2**22
# Beyond this many kernel values, a classifier is checked on an even sample of its rows.
_MOST_VALUES = 2e9
# Coefficients this close to a bound, relatively, are on it.
_ON_BOUND = 1e-9
# A variance below this share of the largest is mostly rounding.
_NULL = 1e-9


def kernel(A: Array, B: Array, settings: Settings) -> Array:
    values = A @ B.T
    values = values.toarray() if issparse(values) else values
    if settings["t"] == 0:
        return values
    if settings["t"] == 2:
        a, b = (np.ravel((M.multiply(M) if issparse(M) else M * M).sum(axis=1)) for M in (A, B))
        values *= 2
        values -= a[:, None]
        values -= b
        values *= settings["g"]
        return np.exp(values, out=values)
    values = settings["g"] * values + settings["r"]
    return values ** int(settings["d"]) if settings["t"] == 1 else np.tanh(values)


def kkt_gap(X: Array, y: Array, support: Array, coefficients: Array, settings: Settings) -> float:
    """The largest violation of the optimality conditions, over all pairs of classes."""
    if settings["s"] >= 2:
        b = np.zeros(len(y))
        b[support] = coefficients[:, 0]
        return _gap(_products(X, X[support], coefficients, settings)[:, 0], y, b, settings)

    # Libraries order classes and signs in their own ways, but all group the vectors by class.
    classes = list(dict.fromkeys(y[support]))
    pairs = list(combinations(range(len(classes)), 2))
    signed = []
    for i, j in pairs:
        plus, minus = (np.flatnonzero(y[support] == classes[c]) for c in (i, j))
        sizes = np.r_[np.abs(coefficients[plus, j - 1]), -np.abs(coefficients[minus, i])]
        signed.append((np.r_[plus, minus][sizes != 0], sizes[sizes != 0]))
    places, values = (np.concatenate(parts) for parts in zip(*signed, strict=True))
    columns = np.repeat(range(len(pairs)), [len(part[0]) for part in signed])
    weights = csr_array((values, (places, columns)), shape=(len(support), len(pairs)))
    step = int(len(y) * len(support) / _MOST_VALUES) + 1
    products = _products(X[::step], X[support], weights, settings)

    gaps = []
    for pair, ((i, j), (places, values)) in enumerate(zip(pairs, signed, strict=True)):
        rows, b = np.isin(y[::step], [classes[i], classes[j]]), np.zeros(len(y))
        b[support[places]] = values
        sign = np.where(y[::step][rows] == classes[i], 1.0, -1.0)
        gaps.append(_gap(products[rows, pair], sign, b[::step][rows], settings))
    return max(gaps)


def _products(X: Array, vectors: Array, weights: Array, settings: Settings) -> Array:
    step = max(256, _BLOCK_VALUES // vectors.shape[0])
    blocks = range(0, X.shape[0], step)
    return np.vstack([kernel(X[i : i + step], vectors, settings) @ weights for i in blocks])


def _gap(Kb: Array, y: Array, b: Array, settings: Settings) -> float:
    def spread(gradient: Array, b: Array, lower: Array, upper: Array) -> float:
        margin = _ON_BOUND * (upper - lower)
        highest = gradient[b > lower + margin].max(initial=-np.inf)
        return float(highest - gradient[b < upper - margin].min(initial=np.inf))

    C, epsilon = settings["c"], settings["p"]
    up, down = np.maximum(b, 0), np.minimum(b, 0)
    match settings["s"]:
        case 0:
            return spread(Kb - y, b, np.minimum(C * y, 0), np.maximum(C * y, 0))
        case 1:
            # Undo the division by the margin, after which the sizes sum to nu times the rows.
            scale = settings["n"] * len(y) / np.abs(b).sum()
            Kb, b = Kb * scale, b * scale
            return max(spread(Kb[y > 0], b[y > 0], 0, 1), spread(Kb[y < 0], b[y < 0], -1, 0))
        case 2:
            return spread(Kb, b, 0, 1)
        case 3:
            lower, upper = np.repeat([[0, -C], [C, 0]], len(y), axis=1)
            return spread(np.r_[Kb - y + epsilon, Kb - y - epsilon], np.r_[up, down], lower, upper)
    return max(spread(Kb - y, up, 0, C), spread(Kb - y, down, -C, 0))


def score(predicted: Array, y: Array, settings: Settings) -> float:
    """Accuracy, the share of inliers, or the mean squared error."""
    if settings["s"] >= 3:
        return float(np.mean((predicted - y) ** 2))
    return float(np.mean(predicted == (1 if settings["s"] == 2 else y)))


def variances(X: Array) -> Array:
    """Those of all principal components."""
    centred = X - X.mean(axis=0)
    tall = centred if len(X) >= X.shape[1] else centred.T
    return np.linalg.svd(np.linalg.qr(tall, mode="r"), compute_uv=False) ** 2 / (len(X) - 1)


def variance_error(exact: Array, scores: Array) -> float:
    """The largest relative error in the variances of the scores, null directions aside."""
    exact = exact[: scores.shape[1]]
    errors = np.abs(scores.var(axis=0, ddof=1) - exact)
    return float(np.max(errors / np.maximum(exact, _NULL * exact[0])))
