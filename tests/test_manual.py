"""The examples in the README and the manual run."""

import re
import shutil
from pathlib import Path

import pytest
from matplotlib import pyplot
from sklearn.datasets import load_digits

ROOT = Path(__file__).parents[1]


@pytest.mark.filterwarnings("ignore:the best point is on the grid's edge")
@pytest.mark.parametrize("page", ["README.md", "docs/kernels.md", "docs/search.md", "docs/svm.md"])
def test_examples(page, in_scratch, request):
    if page == "docs/svm.md":
        shutil.copy(request.getfixturevalue("data_folder") / "heart_scale", ".")
    # The part on clusters has a test of its own.
    text = (ROOT / page).read_text(encoding="utf-8").partition("## Clusters")[0]
    X, y = load_digits(return_X_y=True)
    names = {"X": X[:300] / 16, "y": y[:300], "X_test": X[300:] / 16, "y_test": y[300:]}
    pyplot.switch_backend("agg")
    exec("".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), names)
    pyplot.close("all")
    assert names["model"].totalSV > 0
