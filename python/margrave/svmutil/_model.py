"""A model with the attributes and getters of LIBSVM's Python interface."""

from __future__ import annotations

from functools import cached_property

from margrave import _core
from margrave._svm.model import Model
from margrave.svmutil._data import as_dictionaries
from margrave.svmutil._parameter import kernel_names, svm_forms, svm_parameter


class svm_model:
    """A model, as `svm_train` and `svm_load_model` return it.

    Where LIBSVM has a pointer, this has a tuple, which is empty if it does not apply.

    Attributes
    ----------
    model : Model
        The same model as `svmtrain` would return it.
    param : svm_parameter
        The settings that it was trained with, as far as they are known. As in LIBSVM, a change to
        the kernel's parameters changes the predictions.
    nr_class, l : int
        The number of classes, and of support vectors.
    label, nSV : tuple of int
        The label of each class, and its number of support vectors.
    rho, probA, probB : tuple of float
        For each pair of classes, what its decision function subtracts, and its sigmoid.
    prob_density_marks : tuple of float
        The decision values at which a one-class model's probability steps up.
    sv_coef : tuple of tuple of float
        `sv_coef[j][i]` is coefficient j of support vector i.
    sv_indices : tuple of int
        The training row of each support vector, counting from 1.

    Examples
    --------
    >>> from margrave.svmutil import svm_train
    >>> model = svm_train([1, -1], [{1: 1}, {1: -1}], "-t 0 -q")
    >>> model.label, model.get_SV()
    ((1, -1), [{1: 1.0}, {1: -1.0}])
    """

    __module__ = "margrave.svmutil"

    def __init__(self, model: Model, param: svm_parameter | None = None) -> None:
        self.param = param = param or svm_parameter()
        svm_type, kernel, param.degree, param.gamma, param.coef0 = model._core.parameters
        param.svm_type, param.kernel_type = svm_forms(svm_type), kernel_names(kernel)
        vars(self)["model"] = model
        self.nr_class, self.l = model.nr_class, model.totalSV
        self.rho: tuple[float, ...] = tuple(model.rho.tolist())
        self.label = tuple(map(int, model.Label))
        self.nSV: tuple[int, ...] = tuple(model.nSV.tolist())
        self.probA: tuple[float, ...] = tuple(model.ProbA.tolist())
        self.probB: tuple[float, ...] = tuple(model.ProbB.tolist())
        self.prob_density_marks: tuple[float, ...] = tuple(model.Prob_density_marks.tolist())
        self.sv_indices: tuple[int, ...] = tuple(model.sv_indices.tolist())

    def __setattr__(self, name: str, value: object) -> None:
        # Prediction reads `model`, and would ignore the change.
        if name != "param" and (name in vars(self) or name == "sv_coef"):
            raise AttributeError(f"{name} of a trained model cannot be changed")
        super().__setattr__(name, value)

    @property
    def model(self) -> Model:
        """The same model as a `margrave.Model`, with the kernel that `param` now describes."""
        model: Model = vars(self)["model"]
        param = self.param
        parameters = param.svm_type, param.kernel_type, param.degree, param.gamma, param.coef0
        if parameters != model._core.parameters:
            core = _core.Model({**model._state, "parameters": parameters})
            vars(self)["model"] = model = Model(core, model._columns, stated=model._stated)
        return model

    @cached_property
    def sv_coef(self) -> tuple[tuple[float, ...], ...]:
        """`sv_coef[j][i]` is coefficient j of support vector i."""
        return tuple(map(tuple, self.model.sv_coef.T.tolist()))

    def get_svm_type(self) -> int:
        """Give the type of SVM.

        Returns
        -------
        svm_forms
            The value of `-s`.
        """
        return self.param.svm_type

    def get_nr_class(self) -> int:
        """Count the classes.

        Returns
        -------
        int
            It is 2 for one-class and regression models.
        """
        return self.nr_class

    def get_nr_sv(self) -> int:
        """Count the support vectors of all classes.

        Returns
        -------
        int
        """
        return self.l

    def get_labels(self) -> list[int]:
        """List the class labels, in the order of the probabilities.

        Returns
        -------
        list of int
            It is `[0, 0]` for one-class and regression models.
        """
        return list(self.label) or [0, 0]

    def get_sv_indices(self) -> list[int]:
        """List the training row of each support vector.

        Returns
        -------
        list of int
            Rows count from 1. A model from a file does not know them, and gives zeros.
        """
        return list(self.sv_indices) or [0] * self.l

    def get_svr_probability(self) -> float:
        """Give the scale of the errors of a regression model that was trained with `-b 1`.

        Returns
        -------
        float
            The scale of their Laplace distribution.
        """
        if self.param.svm_type < svm_forms.EPSILON_SVR or not self.probA:
            raise ValueError("only a regression model trained with -b 1 has this scale")
        return self.probA[0]

    def is_probability_model(self) -> bool:
        """Tell whether the model was trained with `-b 1`.

        Returns
        -------
        bool
        """
        return self.model._core.has_probabilities

    def get_sv_coef(self) -> list[tuple[float, ...]]:
        """List the coefficients.

        Returns
        -------
        list of tuple of float
            For each support vector, its `nr_class - 1` coefficients.
        """
        return list(map(tuple, self.model.sv_coef.tolist()))

    def get_SV(self) -> list[dict[int, float]]:
        """List the support vectors.

        Returns
        -------
        list of dict
            Each maps an index to its value.
        """
        state = self.model._state
        is_kernel = self.param.kernel_type == kernel_names.PRECOMPUTED
        return as_dictionaries(state["vectors"], is_kernel or bool(state["zero_based"]))
