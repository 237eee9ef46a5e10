"""Guards for the one place where the first index of a data file is guessed.

As in LIBSVM, `svm_read_problem` makes index 0 the first column of a matrix if the file uses that
index. A second file of the same set that lacks index 0 then comes out shifted by one column. The
guess is therefore allowed only if most rows have values in the first and the last column. A shift
then changes the highest index, which prediction and scaling can notice.
"""

from __future__ import annotations

from typing import Any

from margrave._arrays import SparseRows, as_matrix, is_sparse
from margrave._columns import ENOUGH_ROWS, fills_column
from margrave._svm.model import Model


def require_same_numbering(rows: Any, zero_based: bool, model: Model) -> None:
    """Refuses sparse rows that look shifted by one column against the model.

    They do if the two highest indices differ by one, most rows use the higher of them, and the
    side that has it may have been numbered by the guess.
    """
    is_matrix = is_sparse(rows)
    if not (is_matrix or (isinstance(rows, SparseRows) and rows.shape[0] >= ENOUGH_ROWS)):
        return
    vectors = model._state["vectors"]
    found, known = rows.shape[1] - zero_based, vectors[3] - bool(model._state["zero_based"])
    x: Any = as_matrix(rows, "x") if is_matrix and found == known + 1 else None
    is_narrower = found == known - 1 and not model._stated
    if (x and fills_column(x, -1)) or (is_narrower and fills_column(vectors, -1)):
        raise ValueError(
            f"the highest index is {found} in x but {known} in the model, so the columns look "
            "shifted; if the data files count from 0, pass zero_based=True to svm_read_problem, "
            "svm_train and svm_predict; if not, pass zero_based=False to svm_predict"
        )
