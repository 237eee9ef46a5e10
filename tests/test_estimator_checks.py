"""scikit-learn's own contract for estimators."""

import pytest
from sklearn.base import clone
from sklearn.utils import estimator_checks

from margrave.estimators import PCA, SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

ESTIMATORS = [SVC(), NuSVC(), SVR(), NuSVR(), OneClassSVM(), LinearSVC(), LinearSVR(), PCA()]

# The checks feed in odd data on purpose, and make errors of the warnings that they care about.
pytestmark = pytest.mark.filterwarnings("ignore")


@estimator_checks.parametrize_with_checks(ESTIMATORS)
def test_check(estimator, check, request):
    name, is_nu_svc = check.func.__name__, isinstance(estimator, NuSVC)
    if name.startswith("check_sample_weight_equivalence"):
        estimator = clone(estimator).set_params(tol=1e-13)
        if is_nu_svc:
            # The default has no solution on this check's classes, weighted or repeated.
            estimator.set_params(nu=0.3)
    if name == "check_class_weight_classifiers" and is_nu_svc:
        reason = "class_weight has no effect on NuSVC, here as in scikit-learn"
        request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True))
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_column_names(estimator):
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
    ],
)
def test_output_names(check):
    check("PCA", PCA())
