"""Ordinary fits that come close to a warning, but do not deserve one."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_wine

from margrave.estimators import SVC, NuSVC

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("load", "keywords"),
    [
        (load_wine, {"nu": 0.1}),
        (load_wine, {"kernel": "poly"}),
        (load_breast_cancer, {"nu": 0.05}),
        (load_breast_cancer, {"nu": 0.02, "kernel": "linear"}),
    ],
)
def test_nu_svc_finds_the_thin_margin_of_unscaled_data(load, keywords):
    X, y = load(return_X_y=True)
    X, y = (X[y > 0], y[y > 0]) if y.max() > 1 else (X, y)
    fitted = NuSVC(**keywords).fit(X, y)
    margins = np.where(y == y.max(), 1, -1) * fitted.decision_function(X)
    # At the optimum, nu lies between the shares of rows inside the margin and not beyond it.
    assert np.mean(margins < 0.98) <= fitted.nu <= np.mean(margins < 1.02)


def test_one_pair_of_like_classes_does_not_spoil_the_probabilities():
    y = np.arange(100) % 5
    X = np.eye(5)[np.minimum(y, 3)]
    fitted = SVC(probability=True, random_state=0).fit(X, y)
    probabilities = fitted.predict_proba(X[:5])
    assert probabilities.diagonal()[:3].min() > 0.7
    assert probabilities[3:, 3:] == pytest.approx(np.full((2, 2), 0.45), abs=0.05)
