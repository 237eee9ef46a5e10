"""The sparse matrix that `libsvmread` returns."""

from __future__ import annotations

from typing import Any

from scipy.sparse import csr_array

from margrave._arrays import Sparse, to_csr


class FileRows(csr_array):
    """A CSR array that knows whether column 0 was index 0 in its file, as its rows do too.

    That lets a model line up two files of which only one happens to use index 0.
    """

    _margrave_zero_based: bool | None = None

    def __getitem__(self, key: Any) -> Any:
        part = super().__getitem__(key)
        columns = key[1:] if isinstance(key, tuple) else ()
        whole = all(c is ... or (isinstance(c, slice) and c == slice(None)) for c in columns)
        if whole and isinstance(part, FileRows):
            part._margrave_zero_based = self._margrave_zero_based
        return part


def numbered(parts: Sparse, zero_based: bool) -> FileRows:
    rows = FileRows(to_csr(parts))
    rows._margrave_zero_based = zero_based
    return rows
