"""scikit-learn's own contract for estimators."""

import pytest
from sklearn.base import clone
from sklearn.utils import estimator_checks

from margrave.estimators import SVC, SVR, NuSVC, NuSVR, OneClassSVM

ESTIMATORS = [SVC(), NuSVC(), SVR(), NuSVR(), OneClassSVM()]
VARIANTS = [SVC(kernel="precomputed"), SVR(kernel="precomputed")]

# The checks feed in odd data on purpose, and make errors of the warnings that they care about.
pytestmark = pytest.mark.filterwarnings("ignore")


@estimator_checks.parametrize_with_checks(ESTIMATORS + VARIANTS)
def test_check(estimator, check):
    name = check.func.__name__
    if name.startswith("check_sample_weight_equivalence"):
        estimator = clone(estimator).set_params(tol=1e-12)
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_column_names(estimator):
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)
