"""Linear SVMs with LIBLINEAR's objective: scikit-learn's classes, fitted by our solver."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import svm

from margrave import _core
from margrave._arrays import Floats, MatrixLike, as_matrix, as_vector
from margrave._progress import Progress, Reporting
from margrave._svm import messages
from margrave.estimators._base import Estimator
from margrave.estimators._svm import ConvergenceWarning
from margrave.estimators._targets import as_column, as_weights, class_factors, encode, require_two


class LinearEstimator(Estimator):
    """The fit that the classifier and the regressor share."""

    def _solve(
        self,
        rows: Any,
        targets: Floats,
        weights: Floats | None,
        class_weights: list[float] | None,
        progress: Progress,
    ) -> None:
        with Reporting("Training", progress, quiet=not self.verbose) as report:
            fit = _core.fit_linear(
                as_matrix(rows, "X"),
                targets,
                weights,
                class_weights=class_weights,
                C=self.C,
                epsilon=getattr(self, "epsilon", 0.0),
                squared=self.loss.startswith("squared"),
                intercept_scaling=self.intercept_scaling if self.fit_intercept else 0.0,
                tol=self.tol,
                max_iter=self.max_iter,
                threads=None,
                progress=report,
            )
        self.coef_ = fit.coef if class_weights else fit.coef[0]
        self.intercept_ = fit.intercept if self.fit_intercept else 0.0
        self.n_iter_ = fit.iterations
        if not fit.converged:
            cause = f"max_iter={self.max_iter}, or a very large C"
            note = f"the fit stopped short of tol; the likely cause is {cause}"
            messages.warn([ConvergenceWarning(note)])

    def _start(self, X: MatrixLike) -> Any:
        """Checks the parameters, forgets an earlier fit, and returns the checked rows."""
        self._validate_params()
        self._forget("coef_", "n_features_in_", "feature_names_in_")
        return self._rows(X, reset=True)

    def __sklearn_is_fitted__(self) -> bool:
        return "coef_" in vars(self)


class LinearSVC(LinearEstimator, svm.LinearSVC):
    """Linear support vector classification, one class against the rest.

    It minimises half the squared norm of the weights plus `C` times the total loss, as
    `sklearn.svm.LinearSVC` does. Unlike `SVC(kernel="linear")`, it penalises the intercept too.

    Parameters
    ----------
    penalty : {"l2", "l1"}, default="l2"
        The norm of the weights. scikit-learn's own solver fits "l1".
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
        How much a row on the wrong side of its margin costs.
    dual : "auto" or bool, default="auto"
        Matters only to scikit-learn's solver. Ours chooses its method from the data.
    tol : float, default=1e-4
        The largest KKT violation that may remain.
    C : float, default=1.0
        The factor on the loss.
    multi_class : {"ovr", "crammer_singer"}, default="ovr"
        How more than two classes are handled. scikit-learn's own solver fits "crammer_singer".
    fit_intercept : bool, default=True
        Whether the decision functions have a constant term.
    intercept_scaling : float, default=1
        The intercept is the weight of an extra feature with this value. A larger value lessens
        its penalty.
    class_weight : dict or "balanced", optional
        A factor on `C` for each class. "balanced" gives all classes the same total weight.
    verbose : int, default=0
        Whether a long fit shows a progress bar.
    random_state : int or RandomState, optional
        Matters only to scikit-learn's solver. Ours is deterministic.
    max_iter : int, default=1000
        The most Newton steps, or passes of coordinate descent, for each decision function.

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The weights of each decision function. Two classes have one, positive for `classes_[1]`.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The constant of each decision function, or 0.0 without `fit_intercept`.
    classes_ : ndarray of shape (n_classes,)
        The sorted classes.
    n_iter_ : int
        The most iterations that a decision function took.
    n_features_in_ : int
        The number of columns in the training data.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if the training data was a data frame.

    Examples
    --------
    >>> from margrave.estimators import LinearSVC
    >>> classifier = LinearSVC().fit([[0, 0], [0, 1], [3, 0], [3, 1]], ["a", "a", "b", "b"])
    >>> classifier.predict([[4, 2]]).tolist()
    ['b']
    """

    __module__ = "margrave.estimators"

    def fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        progress: Progress = None,
    ) -> Self:
        """Train a decision function for each class.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,)
            The class of each row.
        sample_weight : array-like of shape (n_samples,), optional
            A row of weight k counts as k copies of it.
        progress : callable or bool, optional
            As for `svmtrain`.

        Returns
        -------
        self
            The fitted estimator.
        """
        if self.penalty == "l1" or self.multi_class == "crammer_singer":
            super().fit(X, y, sample_weight)
            return self
        rows = self._start(X)
        weights = as_weights(sample_weight, rows.shape[0])
        classes, codes = encode(as_column(self, y, rows.shape[0]))
        require_two(len(classes), "y has")
        factors = class_factors(self.class_weight, classes, np.bincount(codes, weights))
        self._solve(rows, codes.astype(np.float64), weights, factors.tolist(), progress)
        self.classes_ = classes
        return self


class LinearSVR(LinearEstimator, svm.LinearSVR):
    """Linear support vector regression.

    It minimises half the squared norm of the weights plus `C` times the total loss, as
    `sklearn.svm.LinearSVR` does. Unlike `SVR(kernel="linear")`, it penalises the intercept too.

    Parameters
    ----------
    epsilon : float, default=0.0
        Errors up to this size cost nothing.
    tol : float, default=1e-4
        The largest KKT violation that may remain.
    C : float, default=1.0
        The factor on the loss.
    loss : {"epsilon_insensitive", "squared_epsilon_insensitive"}, default="epsilon_insensitive"
        Whether the part of an error beyond `epsilon` counts as it is, or squared.
    fit_intercept : bool, default=True
        Whether the function has a constant term.
    intercept_scaling : float, default=1.0
        The intercept is the weight of an extra feature with this value. A larger value lessens
        its penalty.
    dual : "auto" or bool, default="auto"
        Has no effect. The solver chooses its method from the data.
    verbose : int, default=0
        Whether a long fit shows a progress bar.
    random_state : int or RandomState, optional
        Has no effect. The solver is deterministic.
    max_iter : int, default=1000
        The most Newton steps, or passes of coordinate descent.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The weights.
    intercept_ : ndarray of shape (1,)
        The constant term, or 0.0 without `fit_intercept`.
    n_iter_ : int
        The number of iterations.
    n_features_in_ : int
        The number of columns in the training data.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if the training data was a data frame.

    Examples
    --------
    >>> from margrave.estimators import LinearSVR
    >>> regressor = LinearSVR(C=100).fit([[0], [1], [2]], [1, 3, 5])
    >>> regressor.predict([[3]]).round(2).tolist()
    [7.0]
    """

    __module__ = "margrave.estimators"

    def fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        progress: Progress = None,
    ) -> Self:
        """Train the regression function.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,)
            The target of each row.
        sample_weight : array-like of shape (n_samples,), optional
            A row of weight k counts as k copies of it.
        progress : callable or bool, optional
            As for `svmtrain`.

        Returns
        -------
        self
            The fitted estimator.
        """
        rows = self._start(X)
        targets = as_vector(as_column(self, y, rows.shape[0]), "y")
        self._solve(rows, targets, as_weights(sample_weight, rows.shape[0]), None, progress)
        return self
