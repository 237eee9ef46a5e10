"""Estimators with the parameters, attributes and conventions of scikit-learn's."""

try:
    from sklearn.utils.validation import validate_data as _  # noqa: F401
except ImportError as error:
    raise ImportError(
        "margrave.estimators needs scikit-learn 1.6 or later, which margrave's extra `sklearn` "
        'installs; or run: pip install "scikit-learn>=1.6"'
    ) from error

from margrave.estimators._classifiers import SVC, NuSVC
from margrave.estimators._linear import LinearSVC, LinearSVR
from margrave.estimators._one_class import OneClassSVM
from margrave.estimators._pca import PCA
from margrave.estimators._regressors import SVR, NuSVR

__all__ = ["PCA", "SVC", "SVR", "LinearSVC", "LinearSVR", "NuSVC", "NuSVR", "OneClassSVM"]
