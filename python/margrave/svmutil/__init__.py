"""LIBSVM's Python interface: import from `margrave.svmutil` instead of `libsvm.svmutil`."""

from margrave.svmutil._calls import (
    evaluations,
    svm_load_model,
    svm_predict,
    svm_save_model,
    svm_train,
)
from margrave.svmutil._data import csr_find_scale_param, csr_scale, svm_read_problem
from margrave.svmutil._model import svm_model
from margrave.svmutil._parameter import kernel_names, svm_forms, svm_parameter
from margrave.svmutil._problem import svm_problem

# Before 3.36, LIBSVM had these names instead of the two enumerations.
C_SVC, NU_SVC, ONE_CLASS, EPSILON_SVR, NU_SVR = svm_forms
LINEAR, POLY, RBF, SIGMOID, PRECOMPUTED = kernel_names

__all__ = [
    "C_SVC",
    "EPSILON_SVR",
    "LINEAR",
    "NU_SVC",
    "NU_SVR",
    "ONE_CLASS",
    "POLY",
    "PRECOMPUTED",
    "RBF",
    "SIGMOID",
    "csr_find_scale_param",
    "csr_scale",
    "evaluations",
    "kernel_names",
    "svm_forms",
    "svm_load_model",
    "svm_model",
    "svm_parameter",
    "svm_predict",
    "svm_problem",
    "svm_read_problem",
    "svm_save_model",
    "svm_train",
]
