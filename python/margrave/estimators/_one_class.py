"""Novelty detection."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OutlierMixin

from margrave._arrays import Floats, MatrixLike
from margrave.estimators._kernels import Gamma, KernelLike
from margrave.estimators._svm import SVM, Task

if TYPE_CHECKING:
    from margrave._progress import Progress

# Support vectors lie on the boundary, and rounding should not choose their side. This is a share
# of the kernel sum there.
_ROUNDING = 1e-12


class OneClassSVM(OutlierMixin, SVM):
    """A boundary that leaves out at most a share `nu` of the rows, as `sklearn.svm.OneClassSVM`."""

    __module__ = "margrave.estimators"
    _svm_type = "one_class"

    def __init__(
        self,
        *,
        kernel: KernelLike = "rbf",
        degree: int = 3,
        gamma: Gamma = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        nu: float = 0.5,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
    ) -> None:
        self._keep(locals())

    def fit(
        self,
        X: MatrixLike,
        y: Any = None,
        sample_weight: ArrayLike | None = None,
        *,
        progress: Progress = None,
        time_limit: float | None = None,
    ) -> Self:
        """Find the boundary of the rows of `X`. `y` is ignored."""
        return super().fit(X, y, sample_weight, progress=progress, time_limit=time_limit)

    def predict(self, X: MatrixLike) -> NDArray[np.intp]:
        """1 for each row inside or on the boundary, and -1 for the others."""
        return np.where(self.decision_function(X) >= 0, 1, -1)

    def decision_function(self, X: MatrixLike) -> Floats:
        """A value for each row, positive inside the boundary."""
        values = self._run(self._fitted.model, X, "decisions")[1].ravel()
        values[np.abs(values) < _ROUNDING * np.abs(self.offset_)] = 0
        return values

    def score_samples(self, X: MatrixLike) -> Floats:
        """Each row's kernel sum: its decision value plus `offset_`."""
        return self.decision_function(X) + self.offset_

    @property
    def offset_(self) -> Floats:
        """The kernel sum on the boundary."""
        return -self.intercept_

    def _task(self, y: Any, count: int, weights: Floats | None) -> Task:
        return Task(np.ones(count), {})
