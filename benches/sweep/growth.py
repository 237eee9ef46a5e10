"""Calls whose time should be in proportion to their rows. The large input has ten times as many."""

from typing import Any

from benches.case import Array
from benches.sweep.entry import Entry, Input, fixture
from benches.sweep.inputs import clouds, factors, sized, words
from margrave import Model, libsvmread, pca, svmpredict, svmtrain

_TRAINING_ROWS = 2000


def _tenfold(name: str, make: Any, rows: int, *others: int) -> Input:
    return sized(name, make, (rows, *others), (10 * rows, *others), "")


_DENSE = _tenfold("20,000 x 40", clouds, 20_000, 40, 3)
_SPARSE = _tenfold("10,000 documents", words, 10_000, 30_000, 4)
_FACTORS = _tenfold("20,000 x 200", factors, 20_000, 200)


@fixture
def early_model(X: Array, y: Array) -> Model:
    return svmtrain(y[:_TRAINING_ROWS], X[:_TRAINING_ROWS], "-q")


ENTRIES = [
    Entry("`libsvmread`", [_DENSE, _SPARSE], lambda data_file: libsvmread(data_file), peer=None),
    Entry(
        "`svmpredict`",
        [_DENSE, _SPARSE],
        lambda early_model, X_test: svmpredict(None, X_test, early_model, "-q"),
        peer=None,
    ),
    Entry("`pca`, ten components", [_FACTORS], lambda X: pca(X, num_components=10), peer=None),
]
