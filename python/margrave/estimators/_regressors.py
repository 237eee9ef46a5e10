"""Support vector regression."""

from __future__ import annotations

from sklearn.base import RegressorMixin

from margrave._arrays import Floats, MatrixLike
from margrave.estimators._kernels import Gamma, KernelLike
from margrave.estimators._svm import SVM


class Regressor(RegressorMixin, SVM):
    def predict(self, X: MatrixLike) -> Floats:
        """The estimate for each row."""
        return self._run(self._fitted.model, X, None)[0]


class SVR(Regressor):
    """Regression that ignores errors up to `epsilon`, as `sklearn.svm.SVR`."""

    __module__ = "margrave.estimators"
    _svm_type = "epsilon_svr"

    def __init__(
        self,
        *,
        kernel: KernelLike = "rbf",
        degree: int = 3,
        gamma: Gamma = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
    ) -> None:
        self._keep(locals())


class NuSVR(Regressor):
    """Regression that leaves at most a share `nu` outside its tube, as `sklearn.svm.NuSVR`."""

    __module__ = "margrave.estimators"
    _svm_type = "nu_svr"

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: KernelLike = "rbf",
        degree: int = 3,
        gamma: Gamma = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
    ) -> None:
        self._keep(locals())
