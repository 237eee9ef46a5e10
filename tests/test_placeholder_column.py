"""A precomputed kernel without its first column is refused, even where the width cannot tell."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from margrave import load_model, svmpredict, svmtrain

pytestmark = pytest.mark.usefixtures("in_scratch")
X = np.random.default_rng(0).normal(size=(100, 5))
y = np.sign(X[:, 1] - X[:, 3])
K = X @ X.T


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("from_file", [False, True])
def test_a_precomputed_kernel_needs_its_first_column(form, from_file):
    model = svmtrain(y, np.column_stack([np.arange(1, len(K) + 1), K]), "-t 4 -q")
    expected = svmpredict(None, X, svmtrain(y, X, "-t 0 -q"), "-q")[0]
    if from_file:
        model.save("model")
        model = load_model("model")
    with pytest.raises(ValueError, match="first column"):
        svmpredict(None, form(K), model, "-q")
    for placeholder in (0, 0.5):
        rows = form(np.column_stack([np.full(len(K), placeholder), K]))
        assert np.array_equal(svmpredict(None, rows, model, "-q")[0], expected)
