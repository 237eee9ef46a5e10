"""A LIBSVM model in scikit-learn's layout. Each array is made when it is first asked for."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, csr_matrix
from sklearn import get_config

from margrave import _core
from margrave._arrays import Floats, as_matrix, to_csr
from margrave._svm.model import Model


class Solution:
    def __init__(self, model: Model, *, sparse: bool, is_sorted: bool = False) -> None:
        self.model = model
        # After a fit to sparse data, the support vectors and the coefficients are sparse too.
        self.sparse = sparse
        self.is_precomputed = model._core.kernel_type == "precomputed"
        # Of two classes, a positive decision value means the second in scikit-learn, but the
        # first in LIBSVM.
        self.sign = -1.0 if model._core.is_classifier and model.nr_class == 2 else 1.0
        # Whether the classes are known to be in ascending order. That saves reading the labels.
        self.is_sorted = is_sorted
        self.in_order = model if is_sorted else _with_sorted_classes(model)

    @cached_property
    def support(self) -> NDArray[np.int32]:
        model = self.in_order
        # A model file has no `sv_indices`, but a precomputed kernel's serial numbers are the same.
        has_only_serials = self.is_precomputed and not model.sv_indices.size
        rows = model.SVs.data if has_only_serials else model.sv_indices
        return (rows - 1).astype(np.int32)

    @cached_property
    def support_vectors(self) -> Any:
        return np.empty((0, 0)) if self.is_precomputed else self._like_input(self.in_order.SVs)

    @cached_property
    def dual_coef(self) -> Any:
        return self._like_input(self.sign * self.in_order.sv_coef.T)

    @cached_property
    def coef(self) -> Any:
        return self._like_input(self.sign * to_csr(self.in_order._core.weight_vectors()))

    @cached_property
    def intercept(self) -> Floats:
        return np.array([-self.sign * rho for rho in self.in_order._core.rho])

    def _like_input(self, matrix: Any) -> Any:
        if self.sparse:
            wants_array = get_config().get("sparse_interface") == "sparray"
            return (csr_array if wants_array else csr_matrix)(matrix)
        dense = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
        # Prediction does not read this copy, so changing it should fail instead of doing nothing.
        dense.flags.writeable = False
        return dense


def _with_sorted_classes(model: Model) -> Model:
    """The same decision functions, for classes in ascending order of label."""
    order = np.argsort(model.Label)
    count = len(order)
    if np.array_equal(order, np.arange(count)):
        return model

    # For each new pair: its old position, and a sign that is -1 if its two classes swap.
    first, second = np.triu_indices(count, 1)
    pair_of = np.zeros((count, count), np.intp)
    pair_of[first, second] = pair_of[second, first] = np.arange(len(first))
    pairs, signs = pair_of[order[first], order[second]], np.sign(order[second] - order[first])

    members = np.split(np.arange(model.totalSV), np.cumsum(model.nSV)[:-1])
    coefficients = []
    for place, own in enumerate(order):
        others = np.delete(order, place)
        kept = (others > own) == (np.arange(count - 1) >= place)
        block = model.sv_coef[np.ix_(members[own], others - (others > own))]
        coefficients.append(np.where(kept, block, -block))
    vectors = np.concatenate([members[own] for own in order])

    state: Any = model._core.state()
    state["labels"], state["class_sizes"] = state["labels"][order], state["class_sizes"][order]
    state["vectors"] = as_matrix(model.SVs[vectors], "SVs")
    state["coefficients"] = np.concatenate(coefficients).ravel()
    state["rho"] = signs * model.rho[pairs]
    if model.ProbA.size:
        state["prob_a"], state["prob_b"] = model.ProbA[pairs], signs * model.ProbB[pairs]
    if model.sv_indices.size:
        state["rows"] = state["rows"][vectors]
    if state["reports"]:
        state["reports"] = [state["reports"][pair] for pair in pairs]
    return Model(_core.Model(state), model._columns, stated=model._stated)
