"""Training options as an object whose attributes may be changed."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from enum import IntEnum
from typing import TypeAlias

from margrave import _core

Options: TypeAlias = str | Sequence[str]

_FLAGS = {
    "svm_type": "-s",
    "kernel_type": "-t",
    "degree": "-d",
    "gamma": "-g",
    "coef0": "-r",
    "cache_size": "-m",
    "eps": "-e",
    "C": "-c",
    "nu": "-n",
    "p": "-p",
    "shrinking": "-h",
    "probability": "-b",
}


class svm_forms(IntEnum):
    """The values of `-s`."""

    C_SVC = 0
    NU_SVC = 1
    ONE_CLASS = 2
    EPSILON_SVR = 3
    NU_SVR = 4


class kernel_names(IntEnum):
    """The values of `-t`."""

    LINEAR = 0
    POLY = 1
    RBF = 2
    SIGMOID = 3
    PRECOMPUTED = 4


class svm_parameter:
    """The settings that `svm-train`'s flags stand for, given as a string or a list of words."""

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
        """Start again from the defaults, and apply `options`."""
        trainer = _core.Trainer(as_text(options))
        for note in trainer.warnings:
            warnings.warn(note, stacklevel=3)
        vars(self).update(_core.settings(trainer))
        self.svm_type, self.kernel_type = svm_forms(self.svm_type), kernel_names(self.kernel_type)
        self.cross_validation, self.nr_fold = trainer.folds is not None, trainer.folds or 0
        self.quiet, self.time_limit = trainer.quiet, trainer.time_limit

    def set_to_default_values(self) -> None:
        self.parse_options("")

    def __str__(self) -> str:
        return "".join(f" {name}: {value}\n" for name, value in vars(self).items())


def as_options(param: svm_parameter) -> str:
    """The flags that give the attributes as they are now."""
    words = [f"{flag} {float(getattr(param, name))}" for name, flag in _FLAGS.items()]
    words += [f"-w{param.weight_label[i]} {param.weight[i]}" for i in range(param.nr_weight)]
    if param.cross_validation:
        words.append(f"-v {param.nr_fold}")
    if param.time_limit is not None:
        words.append(f"--time-limit {param.time_limit}")
    if param.quiet:
        words.append("-q")
    return " ".join(words)


def as_text(options: Options) -> str:
    if isinstance(options, str):
        return options
    if isinstance(options, list | tuple):
        return " ".join(map(str, options))
    raise TypeError(f"options must be a string or a list of words, not {type(options).__name__}")
