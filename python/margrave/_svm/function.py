"""Kernels that are Python functions. The core sees their values as a precomputed kernel.

As in scikit-learn, a function is called on the calling thread, once, with all the rows. Only a
kernel matrix that does not fit in memory is computed in blocks.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from margrave import _core
from margrave._arrays import Dense, Floats, as_dense, copy_into, is_sparse
from margrave._columns import column_names, match_columns
from margrave._io.compression import StrPath
from margrave._svm.model import Model, Prediction

KernelFunction: TypeAlias = Callable[[Any, Any], Any]

# Prediction passes the core this many kernel values at a time. That is 32 MB, and enough rows to
# keep all threads busy.
_BLOCK_VALUES = 2**22
# A whole kernel matrix may take this share of the available memory. The rest is for the temporary
# copies that a function usually makes.
_MEMORY_SHARE = 1 / 4
# A cache size below this, the estimators' default in megabytes, means that memory is short.
_SMALL_CACHE = 200
# To check a block, a corner with this many rows and columns is computed again on its own.
_CHECKED_ROWS = 8
# The two may differ by this fraction of the largest value, which allows for float32 rounding.
_ROUNDING = 1e-4


def as_indexable(X: Any) -> Any:
    """`X` in a form that `pick` takes: a CSR matrix, an array, a data frame or a list."""
    if is_sparse(X):
        return X.tocsr()
    if (isinstance(X, np.ndarray) and X.ndim) or hasattr(X, "iloc"):
        return X
    try:
        rows = np.asarray(X)
    except ValueError:  # The samples differ in length.
        return list(X)
    if rows.ndim == 0:
        raise ValueError(f"X must hold one sample a row, not be {X!r}")
    return rows if rows.dtype.kind in "biuf" else list(X)


def pick(rows: Any, numbers: NDArray[Any]) -> Any:
    """A copy of the rows with the given numbers."""
    if isinstance(rows, list):
        return [rows[number] for number in numbers]
    return getattr(rows, "iloc", rows)[numbers]


def row_count(rows: Any) -> int:
    return int(rows.shape[0]) if hasattr(rows, "shape") else len(rows)


def training_kernel(
    function: KernelFunction, rows: Any, cache_size: float
) -> tuple[Dense, _core.Kernel]:
    """The core's data and kernel: the whole kernel matrix, or serial numbers and a callback."""
    count = row_count(rows)
    if count and (matrix := _whole_matrix(function, rows, rows, cache_size)) is not None:
        return matrix, _core.Kernel.square()

    def block(a: NDArray[np.uint32], b: NDArray[np.uint32]) -> Floats:
        return _block(function, pick(rows, a), pick(rows, b)).astype(np.float64, copy=False).ravel()

    return np.arange(1.0, count + 1)[:, None], _core.Kernel.function(block)


class FunctionModel(Model):
    """A model that keeps its kernel function, and rows in the form that the function takes."""

    _function: KernelFunction
    # The rows that new rows are compared with. The model's serial numbers index them from 1.
    _samples: Any

    def __init__(
        self, core: _core.Model, function: KernelFunction, rows: Any, *, in_blocks: bool
    ) -> None:
        kept: Any = np.arange(row_count(rows))
        if in_blocks:
            # No value depends on the other rows of its block, so the support vectors suffice.
            state = core.state()
            starts, columns, serials, width = state["vectors"]
            state["vectors"] = starts, columns, np.arange(1.0, len(serials) + 1), width
            state["width"] = len(serials) + 1
            core, kept = _core.Model(state), state["rows"]
        super().__init__(core, column_names(rows))
        self.__dict__.update(_function=function, _samples=pick(rows, kept))

    @property
    def SVs(self) -> Any:
        """The support vectors, in the form that the kernel function takes."""
        return pick(self._samples, self._state["vectors"][2].astype(np.intp) - 1)

    def save(self, path: StrPath, **_: object) -> NoReturn:
        """Raise `ValueError`, since a model file cannot hold a Python function."""
        raise ValueError("a model file cannot hold a Python function; pickle the model instead")

    def _predict(
        self, X: Any, output: _core._Output, threads: int | None, zero_based: bool | None = None
    ) -> Prediction:
        rows = as_indexable(match_columns(X, self._columns))
        shape = row_count(rows), row_count(self._samples)
        whole = _whole_matrix(self._function, rows, self._samples) if all(shape) else None

        def values(block: slice) -> NDArray[Any]:
            if whole is not None:
                return whole[block]
            return _block(self._function, pick(rows, np.r_[block]), self._samples)

        return predict_in_blocks(self._core, shape, values, output, threads)

    def __getstate__(self) -> dict[str, object]:
        return {**super().__getstate__(), "function": self._function, "samples": self._samples}

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state)
        self.__dict__.update(_function=state["function"], _samples=state["samples"])


def predict_in_blocks(
    model: _core.Model,
    shape: tuple[int, int],
    values: Callable[[slice], NDArray[Any]],
    output: _core._Output,
    threads: int | None,
) -> Prediction:
    """Predicts from a kernel matrix of the given shape. `values` gives a slice of its rows."""
    count, width = shape
    step, parts = max(1, _BLOCK_VALUES // max(width, 1)), []
    # The core skips the first column, where LIBSVM has serial numbers.
    buffer = np.zeros((min(step, count), 1 + width))
    for first in range(0, max(count, 1), step):
        block = buffer[: count - first]
        if width and count:
            copy_into(block[:, 1:], values(slice(first, first + len(block))))
        parts.append(Prediction(**model.predict(block, None, output, threads)))
    labels, outputs = zip(*parts, strict=True)
    return Prediction(np.concatenate(labels), np.concatenate(outputs))


def _whole_matrix(
    function: KernelFunction, A: Any, B: Any, cache_size: float = _SMALL_CACHE
) -> Dense | None:
    """The kernel matrix from one call, or None if it does not fit in memory."""
    size = 8 * row_count(A) * row_count(B)
    if cache_size < _SMALL_CACHE and size > cache_size * 2**20:
        return None
    if size <= 8 * _BLOCK_VALUES or size <= _MEMORY_SHARE * _core.available_memory():
        with suppress(MemoryError):
            return _evaluate(function, A, B)
    return None


def _block(function: KernelFunction, A: Any, B: Any) -> Dense:
    """A block of the kernel matrix, checked not to depend on which rows are in it."""
    values = _evaluate(function, A, B).copy()  # The function may reuse its buffer.
    a, b = (np.arange(min(_CHECKED_ROWS, -(-length // 2))) for length in values.shape)
    again, corner = _evaluate(function, pick(A, a), pick(B, b)), values[: len(a), : len(b)]
    difference = np.abs(np.subtract(again, corner, dtype=np.float64)).max()
    if difference > _ROUNDING * max(float(values.max()), -float(values.min())):
        raise ValueError(
            "the kernel matrix does not fit in memory or in the cache size, so it is computed in "
            "blocks, but the kernel function's values depend on the other rows of a block; "
            "compute statistics such as variances once, outside the function"
        )
    return values


def _evaluate(function: KernelFunction, A: Any, B: Any) -> Dense:
    result = function(A, B)
    values = as_dense(result.toarray() if is_sparse(result) else result, "the kernel's result")
    if values.shape != (expected := (row_count(A), row_count(B))):
        raise ValueError(f"the kernel's result has shape {values.shape}, but must have {expected}")
    if not np.isfinite(values).all():
        raise ValueError("the kernel function gave NaN or infinity")
    return values
