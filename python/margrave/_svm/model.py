"""The model, with the fields of LIBSVM's MATLAB struct."""

from __future__ import annotations

import warnings
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeVar

import numpy as np
from numpy.typing import NDArray

from margrave._arrays import Floats, as_matrix, shape_of, to_csr
from margrave._columns import (
    ColumnNames,
    match_columns,
    require_placeholders,
    require_width,
    shift_warning,
)
from margrave._core import Model as CoreModel
from margrave._io.compression import StrPath
from margrave._io.model_files import read_model, write_model
from margrave._pickles import require_format
from margrave._svm import messages

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from margrave._core import _Output, _State

_PICKLE_FORMAT = 1
_Scalar = TypeVar("_Scalar", bound=np.generic)


class Prediction(NamedTuple):
    labels: Floats
    # The decision values or probabilities, a row for each sample, if they were asked for.
    values: Floats


class Model:
    """A trained support vector machine, as `svmtrain` and `load_model` return it.

    It has the fields of LIBSVM's MATLAB struct, is immutable, and can be pickled. A field that does
    not apply, or that a model file does not hold, is an empty array.

    A classifier has a decision function for each of the n_pairs pairs of classes. The pairs follow
    `Label` in the order (0, 1), (0, 2), ..., (1, 2), ... Other models have one decision function.

    Attributes
    ----------
    Parameters : ndarray of shape (5,)
        The SVM type (`-s`), the kernel type (`-t`), degree, gamma and coef0.
    nr_class : int
        The number of classes. It is 2 for one-class and regression models.
    Label : ndarray of shape (nr_class,)
        The class labels, in order of first appearance, except that +1 precedes -1.
    totalSV : int
        The number of support vectors.
    nSV : ndarray of shape (nr_class,)
        The number of support vectors in each class.
    SVs : csr_array of shape (totalSV, n_features)
        The support vectors, class by class. For a precomputed kernel, their serial numbers.
    sv_indices : ndarray of shape (totalSV,)
        The training row of each support vector, counting from 1.
    sv_coef : ndarray of shape (totalSV, nr_class - 1)
        The coefficients. For the pair (i, j), those of class i are in column j - 1, and those of
        class j in column i.
    rho : ndarray of shape (n_pairs,)
        What each decision function subtracts from its kernel sum.
    ProbA, ProbB : ndarray of shape (n_pairs,)
        With `-b 1`, the slope and offset of each pair's sigmoid. For regression, `ProbA` is the
        scale of the Laplace distribution of the errors.
    Prob_density_marks : ndarray of shape (10,)
        With `-b 1`, the decision values at which a one-class model's probability steps up.
    iterations, objective : ndarray of shape (n_pairs,)
        The solver's number of steps, and the dual objective that it reached.
    converged : bool or None
        Whether every pair reached the tolerance. It is None for a model from a file.
    w : ndarray of shape (n_features,) or (n_features, n_pairs)
        Only for a linear kernel: the weights that make `X @ w - rho` the decision values.

    Examples
    --------
    >>> from margrave import svmtrain
    >>> model = svmtrain([1, -1, -1], [[3], [1], [0]], "-t 0 -q")
    >>> model.sv_indices.tolist()
    [1, 2]
    >>> model.w.tolist(), model.rho.tolist()
    ([1.0], [2.0])
    """

    __module__ = "margrave"
    _core: CoreModel
    # The column names of the data frame that it was trained on.
    _columns: ColumnNames
    # Whether the user stated the numbering, by `zero_based` or by the keys of dictionaries.
    _stated: bool

    def __init__(
        self, core: CoreModel, columns: ColumnNames = None, *, stated: bool = False
    ) -> None:
        self.__dict__.update(_core=core, _columns=columns, _stated=stated)

    @property
    def Parameters(self) -> Floats:
        """The SVM type (-s), kernel type (-t), degree, gamma and coef0."""
        return _frozen(np.array(self._core.parameters, np.float64))

    @property
    def nr_class(self) -> int:
        """The number of classes; 2 for one-class and regression models."""
        return self._core.class_count

    @property
    def totalSV(self) -> int:
        """The number of support vectors."""
        return self._core.vector_count

    @property
    def rho(self) -> Floats:
        """What each decision function subtracts from its kernel sum."""
        return _frozen(self._state["rho"])

    @property
    def Label(self) -> Floats:
        """The class labels. A pair's decision value is positive for its earlier label."""
        return _frozen(self._state["labels"])

    @property
    def sv_indices(self) -> NDArray[np.int64]:
        """The training row of each support vector, counting from 1."""
        return _frozen(self._state["rows"].astype(np.int64) + 1)

    @property
    def ProbA(self) -> Floats:
        """The slope of each pair's sigmoid; for regression, the scale of the Laplace error."""
        return _frozen(self._state["prob_a"])

    @property
    def ProbB(self) -> Floats:
        """The offset of each pair's sigmoid."""
        return _frozen(self._state["prob_b"])

    @property
    def Prob_density_marks(self) -> Floats:
        """The ten decision values at which a one-class model's probability steps up."""
        return _frozen(self._state["density_marks"])

    @property
    def nSV(self) -> NDArray[np.int64]:
        """The number of support vectors in each class."""
        return _frozen(self._state["class_sizes"].astype(np.int64))

    @property
    def sv_coef(self) -> Floats:
        """The coefficients, of shape (totalSV, nr_class - 1)."""
        return _frozen(self._state["coefficients"].reshape(self.totalSV, self.nr_class - 1))

    @property
    def SVs(self) -> csr_array[np.float64]:
        """The support vectors; for a precomputed kernel, a column of serial numbers."""
        return to_csr(self._state["vectors"])

    @property
    def iterations(self) -> NDArray[np.int64]:
        """The solver's steps for each decision function."""
        return _frozen(np.array([report.iterations for report in self._core.reports], np.int64))

    @property
    def objective(self) -> Floats:
        """The dual objective of each decision function."""
        return _frozen(np.array([report.objective for report in self._core.reports], np.float64))

    @property
    def converged(self) -> bool | None:
        """Whether every fit reached the tolerance; None for a model read from a file."""
        if self._state["width"] is None:
            return None
        return all(report.converged for report in self._core.reports)

    @cached_property
    def w(self) -> Floats:
        """For a linear kernel, the weights that make `X @ w - rho` the decision values.

        A vector if there is one decision function, else a column for each.
        """
        if self._core.kernel_type != "linear":
            raise AttributeError("only a model with a linear kernel (-t 0) has w")
        weights = to_csr(self._core.weight_vectors()).toarray()
        return _frozen(weights[0] if len(weights) == 1 else weights.T)

    def save(
        self, path: StrPath, *, fields: int | None = None, zero_based: bool | None = None
    ) -> None:
        """Write the model in LIBSVM's format. If that fails, an earlier file stays whole.

        Parameters
        ----------
        path : str or path-like
            The file. If its name ends in .mat, it holds MATLAB's struct as the variable `model`.
        fields : {10, 11, 12}, default=12
            The number of fields in that struct: 12 for LIBSVM 3.30 and later, 11 for 3.13 to
            3.25, and 10 for earlier releases.
        zero_based : bool, optional
            Whether column 0 becomes index 0, as `svm-predict` needs for data files that count
            from 0. By default it becomes index 1, unless the model was loaded counting from 0.

        Examples
        --------
        >>> from margrave import svmtrain
        >>> svmtrain([1, -1], [[0.5], [2]], "-q").save("tiny.model")
        """
        core = self._core
        if zero_based is not None:
            core = core.renumbered(zero_based, keep_indices=False)
        if warning := write_model(path, core, fields):
            warnings.warn(warning, stacklevel=2)

    @cached_property
    def _state(self) -> _State:
        state = self._core.state()
        for array in state["vectors"][:3]:
            array.flags.writeable = False
        return state

    def _predict(
        self, X: Any, output: _Output, threads: int | None, zero_based: bool | None = None
    ) -> Prediction:
        """The predicted labels, and the decision values or probabilities that `output` asks for.

        `zero_based` says whether column 0 of `X` is index 0. Without it, the columns of `X` are
        the model's own.
        """
        x = as_matrix(X if self._columns is None else match_columns(X, self._columns), "X")
        if self._core.kernel_type == "precomputed":
            # The core checks the width of dense rows, unless the model came from a file.
            if isinstance(x, tuple) or self._state["width"] is None:
                require_placeholders(x)
        elif isinstance(x, tuple) and zero_based is None and not self._stated:
            if self._core.zero_based:
                require_width(shape_of(x)[1], self._core.width, "model", "load_model")
            elif shape_of(x)[1] < self._core.width:
                messages.warn([shift_warning(x, self._state["vectors"])])
        found = self._core.predict(x, zero_based, output, threads)
        return Prediction(found["labels"], found["values"])

    def __repr__(self) -> str:
        svm_type, kernel = self._core.svm_type, self._core.kernel_type
        _, _, degree, gamma, coef0 = self._core.parameters
        settings = {
            "polynomial": f"(degree={degree}, gamma={gamma:g}, coef0={coef0:g})",
            "rbf": f"(gamma={gamma:g})",
            "sigmoid": f"(gamma={gamma:g}, coef0={coef0:g})",
            "combined": f"({self._core.formula})",
        }
        facts = [svm_type, f"{kernel}{settings.get(kernel, '')} kernel"]
        if self._core.is_classifier:
            facts.append(f"{self.nr_class} class{'es' * (self.nr_class > 1)}")
        facts.append(f"{self.totalSV} support vector{'s' * (self.totalSV != 1)}")
        if self._core.has_probabilities and self.nr_class > 1:
            facts.append("probabilities")
        if not all(report.converged for report in self._core.reports):
            facts.append("not converged")
        return f"<margrave.Model: {', '.join(facts)}>"

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError(f"a model is immutable, so {name} cannot be changed")

    __delattr__ = __setattr__

    def __getstate__(self) -> dict[str, object]:
        own = {"columns": self._columns, "stated": self._stated}
        return {"format": _PICKLE_FORMAT, **self._state, **own}

    def __setstate__(self, state: Any) -> None:
        require_format(state, _PICKLE_FORMAT, "this model was")
        Model.__init__(
            self, CoreModel(state), state.get("columns"), stated=state.get("stated", False)
        )


def load_model(
    path: StrPath, *, variable: str | None = None, zero_based: bool | None = None
) -> Model:
    """Read a model that margrave or any version of LIBSVM wrote.

    Parameters
    ----------
    path : str or path-like
        A model file, or a .mat file that holds the struct of LIBSVM's MATLAB interface.
    variable : str, optional
        The name of the struct, if a .mat file holds several.
    zero_based : bool, optional
        Whether column 0 of the matrices to predict is index 0 of the file. By default it is if
        the file uses index 0, and the model then takes only matrices of its own width.

    Returns
    -------
    Model

    Examples
    --------
    >>> from margrave import load_model, svmtrain
    >>> svmtrain([1, -1], [[0.5], [2]], "-q").save("tiny.model")
    >>> load_model("tiny.model").totalSV
    2
    """
    core = read_model(path, variable)
    if zero_based is None:
        return Model(core)
    return Model(core.renumbered(zero_based, keep_indices=True), stated=True)


def _frozen(array: NDArray[_Scalar]) -> NDArray[_Scalar]:
    view = array.view()
    view.flags.writeable = False
    return view
