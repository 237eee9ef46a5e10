"""Large problems solve the copies of a row as one, and must still be optimal row by row."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm

from margrave import grid_search, svmpredict, svmtrain
from problems import targets
from reference import C_SVC, EPSILON_SVR, LINEAR, RBF, TYPES, assert_same_model, kkt_gap

ROWS = 4200


def repeated(svm_type, features=7):
    """Flags, whose copies often disagree about their target."""
    X = np.random.default_rng(0).integers(0, 2, (ROWS, features)).astype(float)
    return targets(X, svm_type).round(1), X


@pytest.mark.parametrize("svm_type", TYPES)
@pytest.mark.parametrize("kind", [LINEAR, RBF])
@pytest.mark.parametrize("weighted", [False, True])
def test_every_copy_meets_the_conditions(svm_type, kind, weighted):
    y, X = repeated(svm_type)
    weights = np.random.default_rng(1).uniform(0.5, 2, ROWS) if weighted else None
    model = svmtrain(y, X, f"-q -s {svm_type} -t {kind} -c 0.3 -n 0.6", sample_weight=weights)
    assert model.converged
    assert kkt_gap(model, y, X, 0.3, 0.6, weights=weights) <= 1e-3


def test_copies_fill_up_in_turn_to_libsvms_optimum():
    y, X = repeated(C_SVC)
    model, peer = svmtrain(y, X, "-q -g 0.2 -e 1e-7"), svm.SVC(gamma=0.2, tol=1e-7).fit(X, y)
    values = svmpredict(None, X, model, "-q")[2].ravel()
    assert_allclose(abs(values), abs(peer.decision_function(X)), atol=1e-4)
    sizes = abs(model.sv_coef.ravel())
    free = np.column_stack([X, y])[model.sv_indices[sizes < 1] - 1]
    assert sizes.max() == 1
    assert len(np.unique(free, axis=0)) == len(free) > 0


@pytest.mark.parametrize("svm_type", [C_SVC, EPSILON_SVR])
def test_copies_are_found_whatever_the_form_and_the_threads(svm_type):
    y, X = repeated(svm_type)
    options = f"-q -s {svm_type} -b 1"
    expected = svmtrain(y, X, options, threads=1)
    for form in [sparse.csr_array(X), X.astype(np.uint8), np.where(X, X, -0.0)]:
        assert_same_model(svmtrain(y, form, options, threads=3), expected)


def test_a_fold_holds_out_a_row_but_not_its_copies():
    y, X = repeated(C_SVC, features=9)
    folds = np.arange(ROWS) % 2
    search = grid_search(y, X, "-e 1e-7", C=[1], gamma=[0.2], folds=folds, refit=False)
    for held in [folds == 0, folds == 1]:
        peer = svm.SVC(gamma=0.2, tol=1e-7).fit(X[~held], y[~held])
        assert_array_equal(search.predictions[held], peer.predict(X[held]))


def test_probabilities_match_those_of_rows_that_differ_slightly():
    y, X = repeated(C_SVC)
    apart = X + 1e-9 * np.arange(ROWS)[:, None] / ROWS
    a, b = (svmtrain(y, rows, "-q -b 1 -e 1e-6") for rows in (X, apart))
    assert_allclose([a.ProbA, a.ProbB], [b.ProbA, b.ProbB], atol=1e-3)
