"""Novelty detection."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OutlierMixin

from margrave._arrays import Floats, MatrixLike
from margrave._progress import Progress
from margrave.estimators._kernels import Gamma, KernelLike
from margrave.estimators._svm import SVM, Task

# A decision value below this fraction of `offset_` counts as 0. Many support vectors lie exactly
# on the boundary, and rounding should not decide their side.
_ROUNDING = 1e-12


class OneClassSVM(OutlierMixin, SVM):
    """Novelty detection, with the interface of `sklearn.svm.OneClassSVM`.

    It draws a boundary around most of the training rows. A new row outside it is an outlier.

    Parameters
    ----------
    kernel : str, Kernel or callable, default="rbf"
        "linear", "poly", "rbf", "sigmoid" or "precomputed"; a kernel from `margrave.kernels`; or a
        function `k(A, B)` that returns the kernel matrix between two sets of rows.
    degree : int, default=3
        The degree of the "poly" kernel.
    gamma : {"scale", "auto"} or float, default="scale"
        The factor in the "rbf", "poly" and "sigmoid" kernels. "scale" stands for
        `1 / (n_features * X.var())`, and "auto" for `1 / n_features`.
    coef0 : float, default=0.0
        The constant in the "poly" and "sigmoid" kernels.
    tol : float, default=1e-3
        The largest KKT violation that may remain.
    nu : float, default=0.5
        Above 0 and at most 1. At most this fraction of the training rows are outliers,
        and at least this fraction are support vectors.
    shrinking : bool, default=True
        Whether the solver may set aside variables that have settled, which usually saves time.
    cache_size : float, default=200
        The size of the kernel cache in megabytes, for all threads together.
    verbose : bool, default=False
        Whether to show a progress bar, and print LIBSVM's training log.
    max_iter : int, default=-1
        The most steps that the solver may take. With -1 the limit is 10 million, or 1,000 for each
        variable if that is more. Reaching it gives a `ConvergenceWarning`.

    Attributes
    ----------
    support_ : ndarray of shape (n_SV,)
        The training row of each support vector, counting from 0.
    support_vectors_ : ndarray or sparse matrix of shape (n_SV, n_features)
        The support vectors. Empty for a precomputed kernel or a function.
    n_support_ : ndarray of shape (1,)
        The number of support vectors.
    dual_coef_ : ndarray or sparse matrix of shape (1, n_SV)
        The coefficient of each support vector in the kernel sum.
    coef_ : ndarray or sparse matrix of shape (1, n_features)
        The weight of each feature. Only a linear kernel has it.
    intercept_ : ndarray of shape (1,)
        The constant that is added to the kernel sum.
    offset_ : ndarray of shape (1,)
        The value of `score_samples` on the boundary.
    fit_status_ : int
        0 if the solver is known to have reached `tol`, and otherwise 1.
    n_iter_ : int
        The number of steps that the solver took.
    shape_fit_ : tuple of int
        The shape of the training data.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features,)
        The column names, if `X` was a data frame with names that are all strings.

    Examples
    --------
    >>> from margrave.estimators import OneClassSVM
    >>> detector = OneClassSVM(nu=0.1, gamma=0.1).fit([[0], [1], [2], [3]])
    >>> detector.predict([[1.5], [9]]).tolist()
    [1, -1]
    """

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
        """Find a boundary around the rows of `X`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows. For a precomputed kernel, the square kernel matrix.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), optional
            A row of weight k counts as k copies of it.
        progress : callable or bool, optional
            Whether to show a bar, which by default needs `verbose`. A function is called ten
            times a second with the estimated fraction done.
        time_limit : float, optional
            Seconds after which the solver keeps the model as it stands, with a warning.

        Returns
        -------
        self
        """
        return super().fit(X, y, sample_weight, progress=progress, time_limit=time_limit)

    def predict(self, X: MatrixLike) -> NDArray[np.intp]:
        """Tell inliers from outliers.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows. For a precomputed kernel, their kernel values with all training rows.

        Returns
        -------
        ndarray of shape (n_samples,)
            1 for a row inside or on the boundary, and -1 for a row outside it.
        """
        return np.where(self.decision_function(X) >= 0, 1, -1)

    def decision_function(self, X: MatrixLike) -> Floats:
        """Compute the decision value of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows. For a precomputed kernel, their kernel values with all training rows.

        Returns
        -------
        ndarray of shape (n_samples,)
            Positive inside the boundary, and negative outside it.
        """
        values = self._run(self._fitted.model, X, "decisions").values.ravel()
        values[np.abs(values) < _ROUNDING * np.abs(self.offset_)] = 0
        return values

    def score_samples(self, X: MatrixLike) -> Floats:
        """Score each row by its kernel sum. The lower the score, the more unusual the row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows. For a precomputed kernel, their kernel values with all training rows.

        Returns
        -------
        ndarray of shape (n_samples,)
            The decision values plus `offset_`.
        """
        return self.decision_function(X) + self.offset_

    @property
    def offset_(self) -> Floats:
        """The kernel sum on the boundary."""
        return -self.intercept_

    def _task(self, y: Any, count: int, weights: Floats | None) -> Task:
        return Task(np.ones(count), {})
