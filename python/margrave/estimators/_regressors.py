"""Support vector regression."""

from __future__ import annotations

from sklearn.base import RegressorMixin

from margrave._arrays import Floats, MatrixLike
from margrave.estimators._kernels import Gamma, KernelLike
from margrave.estimators._svm import SVM


class Regressor(RegressorMixin, SVM):
    def predict(self, X: MatrixLike) -> Floats:
        """Predict the target of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows. For a precomputed kernel, their kernel values with all training rows.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._run(self._fitted.model, X, None).labels


class SVR(Regressor):
    """Support vector regression, with the interface of `sklearn.svm.SVR`.

    It fits a tube of half-width `epsilon` to the targets, and penalises only the rows outside it.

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
    C : float, default=1.0
        The penalty on training errors, above 0. A larger C fits the training rows more closely.
    epsilon : float, default=0.1
        The half-width of the tube, in the units of `y`. Errors up to this size cost nothing.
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
    >>> from margrave.estimators import SVR
    >>> regressor = SVR(kernel="linear", C=10, epsilon=0.5).fit([[0], [1], [2]], [0, 2, 4])
    >>> regressor.predict([[0], [2]]).round(2).tolist()
    [0.5, 3.5]
    """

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
    """Support vector regression, with the interface of `sklearn.svm.NuSVR`.

    It is like `SVR`, but finds the width of the tube itself, from `nu`.

    Parameters
    ----------
    nu : float, default=0.5
        Above 0 and at most 1. At most this fraction of the training rows lie outside the tube,
        and at least this fraction are support vectors.
    C : float, default=1.0
        The penalty on training errors, above 0. A larger C fits the training rows more closely.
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
    shrinking : bool, default=True
        Whether the solver may set aside variables that have settled, which usually saves time.
    tol : float, default=1e-3
        The largest KKT violation that may remain.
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
    >>> from margrave.estimators import NuSVR
    >>> regressor = NuSVR(kernel="linear", C=10).fit([[0], [1], [2]], [0, 2, 4])
    >>> regressor.predict([[3]]).round(2).tolist()
    [6.0]
    """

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
