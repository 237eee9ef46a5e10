"""The variance of all entries of a matrix, for `gamma="scale"`."""

from __future__ import annotations

import numpy as np

from margrave._arrays import Dense, Floats, Sparse

# Entries taken at a time: they stay in the cache, and the matrix is not copied.
_BLOCK = 1 << 15


def variance(x: Dense | Sparse, weights: Floats | None) -> float:
    """The variance of all entries, where a row of weight k counts as k copies."""
    # One entry is subtracted from all, so that a large offset cancels before it is squared.
    row = 0 if weights is None else int(weights.argmax())
    with np.errstate(all="ignore"):
        moments = _sparse_moments(x, row) if isinstance(x, tuple) else _dense_moments(x, row)
        mean, mean_square = np.average(moments, axis=1, weights=weights)
        return float(mean_square - mean * mean)


def _dense_moments(x: Dense, row: int) -> Floats:
    """The mean and the mean square of each row, about the first entry of `row`."""
    (count, width), origin = x.shape, np.float64(x[row, 0])
    sums, step = np.empty((2, count)), max(1, _BLOCK // width)
    for start in range(0, count, step):
        block = x[start : start + step] - origin
        np.einsum("ij->i", block, out=sums[0, start : start + step])
        np.einsum("ij,ij->i", block, block, out=sums[1, start : start + step])
    return sums / int(width)


def _sparse_moments(x: Sparse, row: int) -> Floats:
    starts, columns, values, width = x
    begins_at_zero = starts[row] < starts[row + 1] and columns[starts[row]] == 0
    origin = np.float64(values[starts[row]] if begins_at_zero else 0)
    lengths, stored = np.diff(starts).astype(np.intp), values - origin
    rows, zeros = np.repeat(np.arange(len(lengths)), lengths), width - lengths
    sums = [
        np.bincount(rows, stored**power, len(lengths)) + zeros * (-origin) ** power
        for power in (1, 2)
    ]
    return np.array(sums) / width
