"""LIBSVM itself, with the faults of its Python interface stepped around."""

import ctypes
import platform
from types import SimpleNamespace

import numpy as np
import pytest
from libsvm import svmutil
from libsvm.svm import gen_svm_nodearray, libsvm

from reference import NU_SVC, dense

needs_glibc = pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc", reason="other C libraries draw other folds"
)


def train(y, X, options, seed=1):
    if platform.libc_ver()[0] == "glibc":
        # The package never reseeds, so its folds would depend on earlier calls.
        ctypes.CDLL(None).srand(ctypes.c_uint(seed))
    return svmutil.svm_train(y, dense(X), options)


def load(path):
    return svmutil.svm_load_model(str(path))


def save(path, model):
    svmutil.svm_save_model(str(path), model)


def predict(model, X, probability=False):
    """Calls the C library, since `svm_predict` overruns its buffer for multi-class nu-SVC."""
    k = model.nr_class
    call = libsvm.svm_predict_probability if probability else libsvm.svm_predict_values
    # The flag for precomputed kernels is what makes columns count from index 0.
    zero_based = any(model.SV[i][0].index == 0 for i in range(model.l))
    labels, values = [], []
    for row in dense(X):
        nodes, _ = gen_svm_nodearray(row, isKernel=zero_based)
        out = (ctypes.c_double * (k if probability else k * (k - 1) // 2))()
        labels.append(call(model, nodes, out))
        values.append(list(out))
    return np.array(labels), np.array(values)


def fields(model):
    """The model under margrave's names."""
    k, p = model.nr_class, model.param
    pairs = k * (k - 1) // 2

    def array(pointer, count):
        return np.array(pointer[:count] if pointer else [], float)

    return SimpleNamespace(
        Parameters=np.array([p.svm_type, p.kernel_type, p.degree, p.gamma, p.coef0]),
        nr_class=k,
        totalSV=model.l,
        rho=array(model.rho, pairs),
        Label=array(model.label, k),
        nSV=array(model.nSV, k * (p.svm_type <= NU_SVC)).astype(int),
        sv_indices=np.array(model.get_sv_indices(), int),
        sv_coef=np.array(model.get_sv_coef()).reshape(model.l, k - 1),
        ProbA=array(model.probA, pairs),
        ProbB=array(model.probB, pairs),
        Prob_density_marks=array(model.prob_density_marks, 10),
    )
