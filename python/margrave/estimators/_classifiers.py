"""Support vector classification."""

from __future__ import annotations

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import assert_all_finite
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from margrave import _core
from margrave._arrays import Floats, MatrixLike
from margrave._svm.model import Model
from margrave._svm.training import ClassWeight
from margrave.estimators._base import draw_seed
from margrave.estimators._kernels import Gamma, KernelLike
from margrave.estimators._svm import SVM, Task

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
        """A fitted estimator that predicts as `model` does, with its classes sorted.

        Parameters that a model does not record, such as C, keep their defaults.
        """
        self = super().from_model(model)
        _require_two(model.nr_class, "the model has")
        self._labels = np.sort(model.Label)
        small = np.abs(self._labels).max() <= _LARGEST_LABEL
        self.classes_ = self._labels.astype(np.int64 if small else np.float64)
        self.class_weight_ = np.ones(model.nr_class)
        self.probability = model._core.has_probabilities
        return self

    def predict(self, X: MatrixLike) -> NDArray[Any]:
        """The class of each row, by the votes of all pairs of classes."""
        model = self._fitted.model
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        if self.break_ties and model.nr_class > 2:
            places = self.decision_function(X).argmax(axis=1)
        else:
            places = self._labels.searchsorted(self._run(model, X, None)[0])
        return np.asarray(self.classes_[places])

    def decision_function(self, X: MatrixLike) -> Floats:
        """For two classes, a value for each row that is positive for `classes_[1]`.

        For more, a column for each class ("ovr") or for each pair of classes ("ovo").
        """
        _, values = self._run(self._fitted.in_order, X, "decisions")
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
        """Each row's probability of each of `classes_`. The largest may disagree with `predict`."""
        model = self._fitted.model
        if not model._core.has_probabilities:
            raise NotFittedError("the fit was made without probability=True; fit again")
        _, values = self._run(model, X, "probabilities")
        return values if model is self._fitted.in_order else values[:, np.argsort(model.Label)]

    @available_if(_offers_probabilities)
    def predict_log_proba(self, X: MatrixLike) -> Floats:
        """The logarithm of `predict_proba`."""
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
        classes, codes = _encode(self._column(y, count))
        totals = np.bincount(codes, weights)
        factors = self._class_factors(classes, totals)
        # A class without weight is as good as absent.
        present = (totals > 0) & ((factors != 0) | (self._svm_type == "nu_svc"))
        _require_two(int(present.sum()), "y has" if present.all() else "the weights leave")

        labels = _labels_for(classes)
        self.classes_, self.class_weight_ = classes[present], factors[present]
        self._labels = labels[present]
        keywords: _core._Keywords = {"probability": self._wants_probabilities()}
        if self.class_weight is not None:
            keywords["class_weights"] = list(zip(labels, factors, strict=True))
        if self._wants_probabilities():
            keywords["seed"] = draw_seed(self.random_state)
        return Task(labels[codes], keywords)

    def _class_factors(self, classes: NDArray[Any], totals: NDArray[Any]) -> Floats:
        """The factor on C for each class, given the sum of its sample weights."""
        factors: Floats = np.ones(len(classes))
        if self.class_weight == "balanced":
            weighty = totals > 0
            factors[weighty] = totals[weighty].mean() / totals[weighty]
        elif self.class_weight is not None:
            factors = compute_class_weight(self.class_weight, classes=classes, y=classes)
        return factors


class SVC(Classifier):
    """Classification in which `C` prices errors against the margin, as `sklearn.svm.SVC`."""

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
    """Classification with at most a share `nu` of margin errors, as `sklearn.svm.NuSVC`."""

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


def _encode(y: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The sorted classes, and each row's place among them."""
    is_numeric = y.dtype.kind in "biuf"
    if y.dtype.kind == "f" and (fractions := y[np.floor(y) < y]).size:
        # scikit-learn's checks of estimators look for the first words.
        raise ValueError(
            f"Unknown label type: continuous. Class label {fractions[0]} in y is not a whole "
            "number; for real-valued targets use regression (SVR)"
        )
    if not (is_numeric and np.isfinite(y).all()):
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    # The check outlasts a small fit, and all it can add for numbers is a warning about this.
    if is_numeric and 2 * len(classes) > len(y):
        check_classification_targets(y)
    return classes, codes


def _require_two(count: int, subject: str) -> None:
    if count < 2:
        found = "only one class" if count else "no class"
        raise ValueError(f"a classifier needs two classes or more, but {subject} {found}")


def _labels_for(classes: NDArray[Any]) -> Floats:
    """The classes themselves if a model file can hold them, else their positions."""
    if classes.dtype.kind in "biuf":
        labels = classes.astype(np.float64)
        if np.abs(labels).max() <= _LARGEST_LABEL:
            return labels
    return np.arange(len(classes), dtype=np.float64)


def _one_against_rest(values: Floats, count: int) -> Floats:
    """Each class's votes, plus its summed decision values squeezed to less than a third."""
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
