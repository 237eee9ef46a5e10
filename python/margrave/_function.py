"""Kernels that are Python functions. The core sees them as precomputed, one block at a time."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from itertools import product
from time import perf_counter
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from margrave import _core
from margrave._arrays import Floats, as_dense, is_sparse
from margrave._model import Model

if TYPE_CHECKING:
    from _typeshed import StrPath

KernelFunction: TypeAlias = Callable[[Any, Any], Any]

# The kernel values that prediction holds at a time: 32 MB, and rows enough for all threads.
_BLOCK_VALUES = 2**22
# In prediction, a function gets at most this many rows of each side: well under a second's work.
_TILE = 768
# Seconds for a value, in a trial with so many rows, from which a block would hold up Ctrl-C.
# Such a function mostly loops in Python, where other threads would gain nothing.
_SLOW, _TRIAL_ROWS = 3e-7, 64


def as_rows(X: Any) -> Any:
    """`X` in a form that `pick` takes: a CSR matrix, an array, a data frame or a list."""
    if is_sparse(X):
        return X.tocsr().astype(np.float64, copy=False)
    if hasattr(X, "iloc"):
        return X
    try:
        rows = np.asarray(X)
    except ValueError:  # Samples of different lengths.
        return list(X)
    if rows.ndim == 0:
        raise ValueError(f"X must hold one sample a row, not be {X!r}")
    if rows.dtype.kind not in "biuf":
        return X if isinstance(X, np.ndarray) else list(X)
    # Narrow types would overflow or round in the function's arithmetic.
    return rows if rows.dtype == np.int64 else rows.astype(np.float64, copy=False)


def pick(rows: Any, numbers: NDArray[Any]) -> Any:
    if isinstance(rows, list):
        return [rows[number] for number in numbers]
    return getattr(rows, "iloc", rows)[numbers]


def row_count(rows: Any) -> int:
    return int(rows.shape[0]) if hasattr(rows, "shape") else len(rows)


def serial_numbers(rows: Any) -> Floats:
    return np.arange(1.0, row_count(rows) + 1)[:, None]


def core_kernel(function: KernelFunction, rows: Any) -> _core.Kernel:
    def block(a: NDArray[np.uint32], b: NDArray[np.uint32]) -> Floats:
        return _evaluate(function, pick(rows, a), pick(rows, b)).ravel()

    return _core.Kernel.function(block, _is_slow(function, rows))


def _is_slow(function: KernelFunction, rows: Any) -> bool:
    trial = pick(rows, np.arange(min(row_count(rows), _TRIAL_ROWS)))
    if not (count := row_count(trial)):
        return False
    start = perf_counter()
    function(trial, trial)
    return perf_counter() - start > _SLOW * count**2


class FunctionModel(Model):
    """A model that keeps its kernel function and its support vectors as they were given."""

    __module__ = "margrave._function"
    _function: KernelFunction
    _vectors: Any

    def __init__(self, core: _core.Model, function: KernelFunction, rows: Any) -> None:
        # Prediction needs the kernel values with the support vectors only.
        state = core.state()
        starts, columns, serials, width = state["vectors"]
        state["vectors"] = starts, columns, np.arange(1.0, len(serials) + 1), width
        state["width"] = len(serials) + 1
        super().__init__(_core.Model(state))
        self.__dict__.update(_function=function, _vectors=pick(rows, state["rows"]))

    @property
    def SVs(self) -> Any:
        """The support vectors, in the form that the kernel function takes."""
        return self._vectors.copy()

    def save(self, path: StrPath, *, fields: int | None = None) -> NoReturn:
        raise ValueError("a model file cannot hold a Python function; pickle the model instead")

    def _predict(
        self, X: Any, probability: bool | None, threads: int | None
    ) -> tuple[Floats, Floats]:
        rows, vectors = as_rows(X), self._vectors
        is_slow = cache(lambda: _is_slow(self._function, vectors))

        def fill(block: Floats, first: int) -> None:
            def tile(corner: tuple[int, ...]) -> None:
                i, j = corner
                out = block[i : i + _TILE, j : j + _TILE]
                A = pick(rows, first + i + np.arange(len(out)))
                out[:] = _evaluate(self._function, A, pick(vectors, j + np.arange(out.shape[1])))

            corners = list(product(*(range(0, length, _TILE) for length in block.shape)))
            shared = block.size > _TILE**2 and not is_slow()
            _run_each(tile, corners, (threads or _core.default_threads()) if shared else 1)

        shape = row_count(rows), self.totalSV
        return predict_in_blocks(self._core, shape, fill, probability, threads)

    def __getstate__(self) -> dict[str, object]:
        return {**super().__getstate__(), "function": self._function, "samples": self._vectors}

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state)
        self.__dict__.update(_function=state["function"], _vectors=state["samples"])


def predict_in_blocks(
    model: _core.Model,
    shape: tuple[int, int],
    fill: Callable[[Floats, int], None],
    probability: bool | None,
    threads: int | None,
) -> tuple[Floats, Floats]:
    """Predicts from a kernel matrix. `fill(out, first)` writes its rows from `first` on."""
    count, width = shape
    step, parts = max(1, _BLOCK_VALUES // max(width, 1)), []
    # The core skips the first column, where LIBSVM has serial numbers.
    buffer = np.zeros((min(step, count), 1 + width))
    for first in range(0, max(count, 1), step):
        block = buffer[: count - first]
        if width and count:
            fill(block[:, 1:], first)
        parts.append(model.predict(block, None, probability, threads))
    labels, outputs = zip(*parts, strict=True)
    return np.concatenate(labels), np.concatenate(outputs)


def _run_each(task: Callable[[Any], None], items: list[Any], threads: int) -> None:
    if threads == 1:
        for item in items:
            task(item)
        return
    from concurrent.futures import ThreadPoolExecutor  # It imports logging, which is slow.

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(task, items))


def _evaluate(function: KernelFunction, A: Any, B: Any) -> Floats:
    result = function(A, B)
    values = as_dense(result.toarray() if is_sparse(result) else result, "the kernel's result")
    if values.shape != (expected := (row_count(A), row_count(B))):
        raise ValueError(f"the kernel's result has shape {values.shape}, but must have {expected}")
    return values.astype(np.float64, copy=False)
