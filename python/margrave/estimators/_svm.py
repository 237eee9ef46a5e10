"""What the five SVM estimators share: the calls to the core and the fitted attributes."""

from __future__ import annotations

from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import exceptions

from margrave import _core
from margrave._arrays import (
    Floats,
    MatrixLike,
    SparseRows,
    as_matrix,
    as_vector,
    is_sparse,
)
from margrave._progress import Progress
from margrave._svm import fitting, messages
from margrave._svm.function import FunctionModel, row_count
from margrave._svm.model import Model, Prediction
from margrave._svm.training import Training
from margrave.estimators import _kernels
from margrave.estimators._base import Estimator
from margrave.estimators._solution import Solution
from margrave.estimators._targets import as_column, as_weights
from margrave.kernels import Kernel

# The real-valued parameters that the core takes under their own names.
_REALS = ("C", "nu", "epsilon", "tol", "cache_size")


class ConvergenceWarning(messages.ConvergenceWarning, exceptions.ConvergenceWarning):
    """A filter on margrave's warning catches this one, and so does a filter on scikit-learn's."""


class Task(NamedTuple):
    """The target of each row, and what a formulation adds to the core's parameters."""

    targets: Floats
    keywords: _core._Keywords


class SVM(Estimator):
    _svm_type: ClassVar[str]

    kernel: _kernels.KernelLike
    max_iter: int
    shrinking: bool
    verbose: bool | int

    def fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        progress: Progress = None,
        time_limit: float | None = None,
    ) -> Self:
        """Train on the rows of `X`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows. For a precomputed kernel, the square kernel matrix.
        y : array-like of shape (n_samples,)
            The class of each row, which may be a name. For regression, its target.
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
        self._check_parameters()
        self._forget("_solution", "n_features_in_", "feature_names_in_")
        kernel = self.kernel
        rows = self._kernel_input(kernel, X, reset=True)
        count = row_count(rows)
        weights = as_weights(sample_weight, count)
        task = self._task(y, count, weights)
        notes: list[str | Warning | None] = []
        try:
            training = self._training(rows, task, weights, time_limit)
            core = fitting.fit(training.samples, training.parameters, notes.extend, None, progress)
        except ValueError:
            if kernel == "precomputed":
                _kernels.require_finite(rows)
            raise

        model = training.model(core)
        sparse = is_sparse(rows) and not isinstance(model, FunctionModel)
        self._solution, self._kernel = Solution(model, sparse=sparse, is_sorted=True), kernel
        self.shape_fit_ = getattr(rows, "shape", (count,))
        messages.warn(
            ConvergenceWarning(*note.args) if isinstance(note, Warning) else note for note in notes
        )
        if self.verbose:
            messages.show(messages.training_log(model._core))
        return self

    def to_model(self) -> Model:
        """Convert the fitted estimator to a `Model`, for `svmpredict` or a model file.

        Returns
        -------
        Model
            If the classes are names, or numbers beyond 32 bits, its labels count the sorted
            classes of `y` from 0.

        Examples
        --------
        >>> from margrave.estimators import SVC
        >>> SVC().fit([[0], [1]], [3, 7]).to_model().Label.tolist()
        [3.0, 7.0]
        """
        model = self._fitted.model
        if "feature_names_in_" in vars(self) and not self._fitted.is_precomputed:
            return Model(model._core, tuple(self.feature_names_in_), stated=model._stated)
        return model

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """Make a fitted estimator that predicts as `model` does.

        A model does not record C, nu or epsilon, so those parameters keep their defaults.

        Parameters
        ----------
        model : Model
            From `svmtrain` or `load_model`, with the same type of SVM as this class.

        Returns
        -------
        estimator
        """
        if not isinstance(model, Model):
            raise TypeError(f"model must be a margrave.Model, not {type(model).__name__}")
        if (found := model._core.svm_type) != cls._svm_type:
            raise ValueError(f"{cls.__name__} needs a model of type {cls._svm_type}, not {found}")
        self = cls(**_kernels.parameters_of(model))
        self._solution = Solution(model, sparse=False)
        self._kernel = self.kernel
        # A model file does not say how wide its data was.
        if (width := model._state["width"]) is not None:
            self.n_features_in_ = width - self._solution.is_precomputed
        if model._columns and all(isinstance(name, str) for name in model._columns):
            self.feature_names_in_ = np.array(model._columns, object)
        return self

    @property
    def support_(self) -> NDArray[np.int32]:
        """The training row of each support vector, counting from 0."""
        return self._fitted.support

    @property
    def support_vectors_(self) -> Any:
        """The support vectors, class by class; empty for a precomputed kernel or a function."""
        return self._fitted.support_vectors

    @property
    def n_support_(self) -> NDArray[np.int32]:
        """The number of support vectors in each class, or their total if there are no classes."""
        model = self._fitted.in_order
        return np.array(model.nSV if model.nSV.size else [model.totalSV], np.int32)

    @property
    def dual_coef_(self) -> Any:
        """The coefficients, with a column for each support vector."""
        return self._fitted.dual_coef

    @property
    def intercept_(self) -> Floats:
        """The constant of each decision function."""
        return self._fitted.intercept

    @property
    def coef_(self) -> Any:
        """For a linear kernel, a row of weights for each decision function."""
        if self._fitted.model._core.kernel_type != "linear":
            raise AttributeError("coef_ exists only for a linear kernel")
        return self._fitted.coef

    @property
    def fit_status_(self) -> int:
        """0 if the solver is known to have reached `tol`, else 1. A model file does not say."""
        return int(not self._fitted.model.converged)

    @property
    def n_iter_(self) -> Any:
        """The solver's steps: for a classifier, an array with an entry for each pair."""
        steps = self._fitted.in_order.iterations.copy()
        return steps if self._svm_type.endswith("svc") else int(steps.sum())

    @property
    def _fitted(self) -> Solution:
        self._require_fit()
        return self._solution

    def _task(self, y: Any, count: int, weights: Floats | None) -> Task:
        """What the core is to learn for each of `count` rows."""
        return Task(as_vector(as_column(self, y, count), "y"), {})

    def _training(
        self, rows: Any, task: Task, weights: Floats | None, time_limit: float | None
    ) -> Training:
        keywords: Any = {name: float(vars(self)[name]) for name in _REALS if name in vars(self)}
        kernel = self.kernel if callable(self.kernel) else None
        if self.kernel == "precomputed":
            rows = _kernels.square(rows)
            keywords.update(_kernels.keywords(self, rows, weights), kernel=_core.Kernel.square())
        elif kernel is None:
            x = as_matrix(rows, "X")
            rows = SparseRows(x) if isinstance(x, tuple) else x
            keywords.update(_kernels.keywords(self, x, weights))
        parameters = _core.Parameters(
            svm_type=self._svm_type,
            shrinking=bool(self.shrinking),
            automatic_gamma=0.0,
            sorted_classes=True,
            max_iter=None if self.max_iter == -1 else int(self.max_iter),
            time_limit=time_limit,
            quiet=not self.verbose,
            **keywords | task.keywords,
        )
        return Training(task.targets, rows, parameters, kernel, weights)

    def _kernel_input(self, kernel: _kernels.KernelLike, X: Any, *, reset: bool) -> Any:
        # A callable may compare anything, such as strings or graphs.
        if callable(kernel) and not isinstance(kernel, Kernel):
            return X
        return self._rows(X, reset=reset, sparse=kernel != "precomputed")

    def _run(self, model: Model, X: Any, output: _core._Output) -> Prediction:
        """The predicted labels, and the decision values or probabilities that `output` asks for."""
        rows = self._kernel_input(self._kernel, X, reset=False)
        if self._kernel == "precomputed":
            count = self.shape_fit_[0] if "shape_fit_" in vars(self) else None
            return _kernels.predict_precomputed(model, rows, count, output)
        return model._predict(rows, output, None)

    def __sklearn_is_fitted__(self) -> bool:
        return "_solution" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if solution := state["attributes"].pop("_solution", None):
            state.update(model=solution.model, sparse=solution.sparse, sorted=solution.is_sorted)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "model" in state:
            is_sorted = state.get("sorted", False)
            self._solution = Solution(state["model"], sparse=state["sparse"], is_sorted=is_sorted)
