"""Support vector classification."""

from __future__ import annotations

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from margrave import _core
from margrave._arrays import Floats, MatrixLike
from margrave._svm.model import Model
from margrave._svm.training import ClassWeight
from margrave.estimators._base import draw_seed
from margrave.estimators._kernels import Gamma, KernelLike
from margrave.estimators._svm import SVM, Task
from margrave.estimators._targets import as_column, class_factors, encode, require_two

# Model files hold labels as 32-bit integers.
_LARGEST_LABEL = 2**31 - 1


class Classifier(ClassifierMixin, SVM):
    break_ties: bool
    class_weight: ClassWeight
    decision_function_shape: str
    probability: bool | str
    random_state: object

    classes_: NDArray[Any]
    class_weight_: Floats
    # The model's label for each of `classes_`.
    _labels: Floats

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """Make a fitted classifier that predicts as `model` does.

        A model does not record C, nu or epsilon, so those parameters keep their defaults.

        Parameters
        ----------
        model : Model
            From `svmtrain` or `load_model`, with the same type of SVM as this class.

        Returns
        -------
        estimator
            Its `classes_` are sorted, whatever their order in the model.
        """
        self = super().from_model(model)
        require_two(model.nr_class, "the model has")
        self._labels = np.sort(model.Label)
        small = np.abs(self._labels).max() <= _LARGEST_LABEL
        self.classes_ = self._labels.astype(np.int64 if small else np.float64)
        self.class_weight_ = np.ones(model.nr_class)
        self.probability = model._core.has_probabilities
        return self

    def predict(self, X: MatrixLike) -> NDArray[Any]:
        """Predict the class of each row, by a vote of all pairs of classes.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows. For a precomputed kernel, their kernel values with all training rows.

        Returns
        -------
        ndarray of shape (n_samples,)
            An entry of `classes_` for each row.
        """
        model = self._fitted.model
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        if self.break_ties and model.nr_class > 2:
            places = self.decision_function(X).argmax(axis=1)
        else:
            places = self._labels.searchsorted(self._run(model, X, None).labels)
        return np.asarray(self.classes_[places])

    def decision_function(self, X: MatrixLike) -> Floats:
        """Compute the decision values of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows. For a precomputed kernel, their kernel values with all training rows.

        Returns
        -------
        ndarray of shape (n_samples,), (n_samples, n_classes) or (n_samples, n_pairs)
            With two classes, one value that is positive for `classes_[1]`. With more, "ovo" gives
            each pair's value, which is positive for its first class. "ovr" gives each class's
            votes, plus a term between -1/3 and 1/3 that rises with its pairs' values.
        """
        values = self._run(self._fitted.in_order, X, "decisions").values
        if len(self.classes_) == 2:
            return -values.ravel()
        if self.decision_function_shape == "ovo":
            return values
        return _one_against_rest(values, len(self.classes_))

    def _wants_probabilities(self) -> bool:
        return self.probability != "deprecated" and bool(self.probability)

    def _offers_probabilities(self) -> bool:
        if not self._wants_probabilities():
            raise AttributeError("probabilities need probability=True")
        return True

    @available_if(_offers_probabilities)
    def predict_proba(self, X: MatrixLike) -> Floats:
        """Estimate the probability of each class. This needs `probability=True`.

        The most probable class is not always the one that `predict` gives.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows. For a precomputed kernel, their kernel values with all training rows.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            A column for each of `classes_`.
        """
        model = self._fitted.model
        if not model._core.has_probabilities:
            raise NotFittedError("the fit was made without probability=True; fit again")
        values = self._run(model, X, "probabilities").values
        return values if model is self._fitted.in_order else values[:, np.argsort(model.Label)]

    @available_if(_offers_probabilities)
    def predict_log_proba(self, X: MatrixLike) -> Floats:
        """Compute the natural logarithm of `predict_proba`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows. For a precomputed kernel, their kernel values with all training rows.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            A column for each of `classes_`.
        """
        logarithms: Floats = np.log(self.predict_proba(X))
        return logarithms

    @property
    def probA_(self) -> Floats:
        """The slope of each pair's sigmoid; empty without `probability`."""
        return self._fitted.in_order.ProbA

    @property
    def probB_(self) -> Floats:
        """The offset of each pair's sigmoid; empty without `probability`."""
        return self._fitted.in_order.ProbB

    def _task(self, y: Any, count: int, weights: Floats | None) -> Task:
        classes, codes = encode(as_column(self, y, count))
        totals = np.bincount(codes, weights)
        factors = class_factors(self.class_weight, classes, totals)
        # A class whose rows all have weight 0 is left out of the model.
        present = (totals > 0) & ((factors != 0) | (self._svm_type == "nu_svc"))
        require_two(int(present.sum()), "y has" if present.all() else "the weights leave")

        labels = _labels_for(classes)
        self.classes_, self.class_weight_ = classes[present], factors[present]
        self._labels = labels[present]
        keywords: _core._Keywords = {"probability": self._wants_probabilities()}
        if self.class_weight is not None:
            keywords["class_weights"] = list(zip(labels, factors, strict=True))
        if self._wants_probabilities():
            keywords["seed"] = draw_seed(self.random_state)
        return Task(labels[codes], keywords)


class SVC(Classifier):
    """Support vector classifier, with the interface of `sklearn.svm.SVC`.

    It trains one SVM for each pair of classes, and the pairs vote on each new row.

    Parameters
    ----------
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
    probability : bool, default=False
        Whether to prepare `predict_proba`. That adds a five-fold cross-validation to the fit.
    tol : float, default=1e-3
        The largest KKT violation that may remain.
    cache_size : float, default=200
        The size of the kernel cache in megabytes, for all threads together.
    class_weight : dict or "balanced", optional
        A factor on C for each class. "balanced" gives all classes the same total weight.
    verbose : bool, default=False
        Whether to show a progress bar, and print LIBSVM's training log.
    max_iter : int, default=-1
        The most steps that the solver may take. With -1 the limit is 10 million, or 1,000 for each
        variable if that is more. Reaching it gives a `ConvergenceWarning`.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        Whether `decision_function` has a column for each class or for each pair of classes.
    break_ties : bool, default=False
        Whether the decision values settle a tied vote. By default the first tied class wins.
    random_state : int or RandomState, optional
        Seeds the folds of `probability`. Nothing else is random.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes, sorted. Their n_pairs pairs come in the order (0, 1), (0, 2), ..., (1, 2), ...
    class_weight_ : ndarray of shape (n_classes,)
        The factor that `class_weight` gives each class.
    support_ : ndarray of shape (n_SV,)
        The training row of each support vector, counting from 0.
    support_vectors_ : ndarray or sparse matrix of shape (n_SV, n_features)
        The support vectors, class by class. Empty for a precomputed kernel or a function.
    n_support_ : ndarray of shape (n_classes,)
        The number of support vectors in each class.
    dual_coef_ : ndarray or sparse matrix of shape (n_classes - 1, n_SV)
        The coefficient of each support vector against each other class.
    coef_ : ndarray or sparse matrix of shape (n_pairs, n_features)
        The weight of each feature. Only a linear kernel has it.
    intercept_ : ndarray of shape (n_pairs,)
        The constant that is added to each pair's kernel sum.
    probA_, probB_ : ndarray of shape (n_pairs,)
        The slope and offset of each pair's sigmoid. Empty without `probability`.
    fit_status_ : int
        0 if the solver is known to have reached `tol`, and otherwise 1.
    n_iter_ : ndarray of shape (n_pairs,)
        The number of steps that the solver took.
    shape_fit_ : tuple of int
        The shape of the training data.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features,)
        The column names, if `X` was a data frame with names that are all strings.

    Examples
    --------
    >>> from margrave.estimators import SVC
    >>> X, y = [[0, 0], [1, 1], [0, 1], [1, 0]], ["same", "same", "other", "other"]
    >>> SVC(C=8).fit(X, y).predict([[0.9, 0.8], [0.1, 0.7]]).tolist()
    ['same', 'other']
    """

    __module__ = "margrave.estimators"
    _svm_type = "c_svc"

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: KernelLike = "rbf",
        degree: int = 3,
        gamma: Gamma = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: ClassWeight = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: Literal["ovr", "ovo"] = "ovr",
        break_ties: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self._keep(locals())


class NuSVC(Classifier):
    """Support vector classifier, with the interface of `sklearn.svm.NuSVC`.

    It is like `SVC`, but `nu` takes the place of C and bounds the number of margin errors.

    Parameters
    ----------
    nu : float, default=0.5
        Above 0 and at most 1. At most this fraction of the training rows violate the margin,
        and at least this fraction are support vectors.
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
    probability : bool, default=False
        Whether to prepare `predict_proba`. That adds a five-fold cross-validation to the fit.
    tol : float, default=1e-3
        The largest KKT violation that may remain.
    cache_size : float, default=200
        The size of the kernel cache in megabytes, for all threads together.
    class_weight : dict or "balanced", optional
        Has no effect on the fit, and gives a warning. Pass `sample_weight` to `fit` instead.
    verbose : bool, default=False
        Whether to show a progress bar, and print LIBSVM's training log.
    max_iter : int, default=-1
        The most steps that the solver may take. With -1 the limit is 10 million, or 1,000 for each
        variable if that is more. Reaching it gives a `ConvergenceWarning`.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        Whether `decision_function` has a column for each class or for each pair of classes.
    break_ties : bool, default=False
        Whether the decision values settle a tied vote. By default the first tied class wins.
    random_state : int or RandomState, optional
        Seeds the folds of `probability`. Nothing else is random.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes, sorted. Their n_pairs pairs come in the order (0, 1), (0, 2), ..., (1, 2), ...
    class_weight_ : ndarray of shape (n_classes,)
        The factor that `class_weight` gives each class.
    support_ : ndarray of shape (n_SV,)
        The training row of each support vector, counting from 0.
    support_vectors_ : ndarray or sparse matrix of shape (n_SV, n_features)
        The support vectors, class by class. Empty for a precomputed kernel or a function.
    n_support_ : ndarray of shape (n_classes,)
        The number of support vectors in each class.
    dual_coef_ : ndarray or sparse matrix of shape (n_classes - 1, n_SV)
        The coefficient of each support vector against each other class.
    coef_ : ndarray or sparse matrix of shape (n_pairs, n_features)
        The weight of each feature. Only a linear kernel has it.
    intercept_ : ndarray of shape (n_pairs,)
        The constant that is added to each pair's kernel sum.
    probA_, probB_ : ndarray of shape (n_pairs,)
        The slope and offset of each pair's sigmoid. Empty without `probability`.
    fit_status_ : int
        0 if the solver is known to have reached `tol`, and otherwise 1.
    n_iter_ : ndarray of shape (n_pairs,)
        The number of steps that the solver took.
    shape_fit_ : tuple of int
        The shape of the training data.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features,)
        The column names, if `X` was a data frame with names that are all strings.

    Examples
    --------
    >>> from margrave.estimators import NuSVC
    >>> X, y = [[0], [1], [3], [4]], ["low", "low", "high", "high"]
    >>> NuSVC(nu=0.5).fit(X, y).predict([[0.5], [3.5]]).tolist()
    ['low', 'high']
    """

    __module__ = "margrave.estimators"
    _svm_type = "nu_svc"

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: KernelLike = "rbf",
        degree: int = 3,
        gamma: Gamma = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: ClassWeight = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: Literal["ovr", "ovo"] = "ovr",
        break_ties: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self._keep(locals())


def _labels_for(classes: NDArray[Any]) -> Floats:
    """The classes themselves if a model file can hold them, else their positions."""
    if classes.dtype.kind in "biuf":
        labels = classes.astype(np.float64)
        if np.abs(labels).max() <= _LARGEST_LABEL:
            return labels
    return np.arange(len(classes), dtype=np.float64)


def _one_against_rest(values: Floats, count: int) -> Floats:
    """Each class's votes, plus the sum of its decision values mapped into (-1/3, 1/3)."""
    votes, sums = np.zeros((2, len(values), count))
    ends = np.cumsum(np.arange(count - 1, 1, -1))
    for own, against_later in enumerate(np.split(values, ends, axis=1)):
        won = against_later >= 0
        votes[:, own] += won.sum(axis=1)
        votes[:, own + 1 :] += ~won
        sums[:, own] += against_later.sum(axis=1)
        sums[:, own + 1 :] -= against_later
    scores: Floats = votes + sums / (3 * (np.abs(sums) + 1))
    return scores
