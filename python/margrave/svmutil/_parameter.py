"""Training options as an object whose attributes may be changed."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, TypeAlias

from margrave import _core
from margrave._arrays import as_integer
from margrave._svm import messages

Options: TypeAlias = str | Sequence[str]

# The attributes that hold real numbers, and the core's keyword for each.
_REALS = {
    "gamma": "gamma",
    "coef0": "coef0",
    "cache_size": "cache_size",
    "eps": "tol",
    "C": "C",
    "nu": "nu",
    "p": "epsilon",
}


class svm_forms(IntEnum):
    """The types of SVM, numbered as for `-s`.

    Attributes
    ----------
    C_SVC, NU_SVC : int
        0 and 1: classification, controlled by C or by nu.
    ONE_CLASS : int
        2: novelty detection.
    EPSILON_SVR, NU_SVR : int
        3 and 4: regression, with a tube of a given width or one that nu controls.

    Examples
    --------
    >>> from margrave.svmutil import svm_forms, svm_parameter
    >>> svm_parameter("-s 3").svm_type == svm_forms.EPSILON_SVR
    True
    """

    __module__ = "margrave.svmutil"

    C_SVC = 0
    NU_SVC = 1
    ONE_CLASS = 2
    EPSILON_SVR = 3
    NU_SVR = 4


class kernel_names(IntEnum):
    """The types of kernel, numbered as for `-t`.

    Attributes
    ----------
    LINEAR, POLY, RBF, SIGMOID : int
        0 to 3: the kernels that are computed from the rows.
    PRECOMPUTED : int
        4: the rows hold the kernel values.

    Examples
    --------
    >>> from margrave.svmutil import kernel_names, svm_parameter
    >>> svm_parameter().kernel_type == kernel_names.RBF
    True
    """

    __module__ = "margrave.svmutil"

    LINEAR = 0
    POLY = 1
    RBF = 2
    SIGMOID = 3
    PRECOMPUTED = 4


class svm_parameter:
    """The settings of `svm_train`. Its attributes may be changed.

    Parameters
    ----------
    options : str or list of str, optional
        The flags of `margrave.svmtrain`, as one string or as a list of words.

    Attributes
    ----------
    svm_type, kernel_type : int
        `-s` and `-t`: a member of `svm_forms`, and one of `kernel_names`.
    degree : int
        `-d`, the degree of the polynomial kernel.
    gamma, coef0 : float
        `-g` and `-r`. `svm_train` replaces a gamma of 0 with one over the highest index.
    C, nu, p : float
        `-c`, `-n` and `-p`. p is the half-width of epsilon-SVR's tube.
    eps : float
        `-e`, the largest KKT violation that may remain.
    cache_size : float
        `-m`, in megabytes.
    shrinking, probability : int
        `-h` and `-b`, each 0 or 1.
    nr_weight : int
        The number of `-wi` flags.
    weight_label, weight : list
        The label that each `-wi` names, and its factor on C.
    cross_validation : bool
        Whether `-v` was given.
    nr_fold : int
        The number of folds of `-v`.
    quiet : bool
        Whether `-q` was given.
    time_limit : float or None
        `--time-limit`, in seconds.

    Examples
    --------
    >>> from margrave.svmutil import svm_parameter, svm_train
    >>> param = svm_parameter("-t 0 -q")
    >>> param.C = 4
    >>> svm_train([1, -1], [{1: 1}, {1: -1}], param).get_nr_sv()
    2
    """

    __module__ = "margrave.svmutil"

    svm_type: int
    kernel_type: int
    degree: int
    gamma: float
    coef0: float
    cache_size: float
    eps: float
    C: float
    nu: float
    p: float
    shrinking: int
    probability: int
    nr_weight: int
    weight_label: list[int]
    weight: list[float]
    cross_validation: bool
    nr_fold: int
    quiet: bool
    time_limit: float | None = None

    def __init__(self, options: Options | None = None) -> None:
        self.parse_options(options or "")

    def parse_options(self, options: Options) -> None:
        """Reset every attribute to its default, and then apply `options`.

        Parameters
        ----------
        options : str or list of str
            The flags, as one string or as a list of words.
        """
        given = _core.Parameters.from_flags(as_text(options))
        messages.warn(given.warnings)
        self.svm_type = svm_forms(_core.SVM_TYPES.index(given.svm_type))
        self.kernel_type = kernel_names(_core.KERNEL_TYPES.index(given.kernel_type))
        self.degree = given.degree
        self.shrinking, self.probability = int(given.shrinking), int(given.probability)
        vars(self).update({name: getattr(given, keyword) for name, keyword in _REALS.items()})
        self.nr_weight = len(given.class_weights)
        self.weight_label = [int(label) for label, _ in given.class_weights]
        self.weight = [weight for _, weight in given.class_weights]
        self.cross_validation, self.nr_fold = given.folds is not None, given.folds or 0
        self.quiet, self.time_limit = given.quiet, given.time_limit

    def set_to_default_values(self) -> None:
        """Reset every attribute to its default."""
        self.parse_options("")

    def __str__(self) -> str:
        return "".join(f" {name}: {value}\n" for name, value in vars(self).items())


def core_parameters(param: svm_parameter) -> _core.Parameters:
    """The core's parameters for the attributes as they are now."""

    def whole(name: str, least: int, most: int = 2**31 - 1) -> int:
        value = getattr(param, name)
        return as_integer(int(value) if float(value).is_integer() else value, name, least, most)

    reals: Any = {keyword: float(getattr(param, name)) for name, keyword in _REALS.items()}
    return _core.Parameters.from_flags("").replace(
        svm_type=_core.SVM_TYPES[whole("svm_type", 0, max(svm_forms))],
        kernel_type=_core.KERNEL_TYPES[whole("kernel_type", 0, max(kernel_names))],
        degree=whole("degree", 0),
        shrinking=bool(whole("shrinking", 0, 1)),
        probability=bool(whole("probability", 0, 1)),
        class_weights=[(param.weight_label[i], param.weight[i]) for i in range(param.nr_weight)],
        folds=whole("nr_fold", 2) if param.cross_validation else None,
        time_limit=param.time_limit,
        quiet=bool(param.quiet),
        **reals,
    )


def as_text(options: Options) -> str:
    if isinstance(options, str):
        return options
    if isinstance(options, list | tuple):
        return " ".join(map(str, options))
    raise TypeError(f"options must be a string or a list of words, not {type(options).__name__}")
