"""Kernels that are Python functions. The core sees them as precomputed, one block at a time."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from margrave import _core
from margrave._arrays import Floats, as_dense, is_sparse
from margrave._model import Model

if TYPE_CHECKING:
    from _typeshed import StrPath

KernelFunction: TypeAlias = Callable[[Any, Any], Any]

# The kernel values that prediction holds at a time.
_BLOCK_VALUES = 2**22


def as_rows(X: Any) -> Any:
    """`X` in a form whose rows can be picked: a CSR matrix, or an array of numbers or objects."""
    rows = X.tocsr() if is_sparse(X) else np.asarray(X)
    if rows.ndim == 0:
        raise ValueError(f"X must hold one sample a row, not be {X!r}")
    return rows.astype(np.float64, copy=False) if rows.dtype.kind in "biuf" else rows


def serial_numbers(rows: Any) -> Floats:
    return np.arange(1.0, rows.shape[0] + 1)[:, None]


def core_kernel(function: KernelFunction, rows: Any) -> _core.Kernel:
    def block(a: NDArray[np.uint32], b: NDArray[np.uint32]) -> Floats:
        return _evaluate(function, rows[a], rows[b]).ravel()

    return _core.Kernel.function(block)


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
        self.__dict__.update(_function=function, _vectors=rows[state["rows"]])

    @property
    def SVs(self) -> Any:
        """The support vectors, in the form that the kernel function takes."""
        return self._vectors.copy()

    def save(self, path: StrPath, *, fields: int | None = None) -> NoReturn:
        raise ValueError("a model file cannot hold a Python function; pickle the model instead")

    def _predict(
        self, X: Any, probability: bool | None, threads: int | None
    ) -> tuple[Floats, Floats]:
        rows, count = as_rows(X), self.totalSV
        step, parts = max(1, _BLOCK_VALUES // max(count, 1)), []
        for first in range(0, max(rows.shape[0], 1), step):
            block = rows[first : first + step]
            values = np.zeros((block.shape[0], count + 1))
            if count and len(values):
                values[:, 1:] = _evaluate(self._function, block, self._vectors)
            parts.append(self._core.predict(values, None, probability, threads))
        labels, outputs = zip(*parts, strict=True)
        return np.concatenate(labels), np.concatenate(outputs)

    def __getstate__(self) -> dict[str, object]:
        return {**super().__getstate__(), "function": self._function, "samples": self._vectors}

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state)
        self.__dict__.update(_function=state["function"], _vectors=state["samples"])


def _evaluate(function: KernelFunction, A: Any, B: Any) -> Floats:
    result = function(A, B)
    values = as_dense(result.toarray() if is_sparse(result) else result, "the kernel's result")
    if values.shape != (expected := (A.shape[0], B.shape[0])):
        raise ValueError(f"the kernel's result has shape {values.shape}, but must have {expected}")
    return values.astype(np.float64, copy=False)
