"""What all estimators share: their parameters, their input and their pickles."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from margrave._arrays import is_sparse
from margrave._pickles import require_format
from margrave.estimators._parameters import check_parameters

_PICKLE_FORMAT = 1
# The core reads these types in place. Any other is converted to the first.
_TYPES = (np.float64, np.float32, np.uint8, np.bool_)


class Estimator(BaseEstimator):
    def _keep(self, arguments: dict[str, Any]) -> None:
        """Stores a constructor's `locals()`. scikit-learn reads the signature for their names."""
        self.__dict__.update((name, value) for name, value in arguments.items() if name != "self")

    def _check_parameters(self) -> None:
        check_parameters(type(self).__name__, vars(self))

    def _require_fit(self) -> None:
        # scikit-learn's check is slow, so it is called only to raise its error.
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)

    def _forget(self, *names: str) -> None:
        for name in names:
            self.__dict__.pop(name, None)

    def _rows(self, X: Any, *, reset: bool, sparse: bool = True) -> Any:
        """`X` as an array or a CSR matrix, with its width and names recorded or checked.

        NaN and infinity are left for the core to find, which saves a pass over the data.
        """
        # scikit-learn's checks take longer than a small fit, or than predicting a row.
        if _is_plain(X, sparse) and "feature_names_in_" not in vars(self):
            if reset:
                self.n_features_in_ = X.shape[1]
            if X.shape[1] == getattr(self, "n_features_in_", None):
                return X
        formats = "csr" if sparse else False
        return validate_data(
            self, X, reset=reset, accept_sparse=formats, dtype=_TYPES, ensure_all_finite=False
        )

    def __getstate__(self) -> dict[str, Any]:
        return {"format": _PICKLE_FORMAT, "attributes": dict(vars(self))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        require_format(state, _PICKLE_FORMAT, f"this {type(self).__name__} was")
        self.__dict__.update(state["attributes"])


def _is_plain(X: Any, sparse: bool) -> bool:
    """Whether `validate_data` would return `X` as it is."""
    is_matrix = type(X) is np.ndarray or (sparse and is_sparse(X) and X.format == "csr")
    return is_matrix and X.ndim == 2 and 0 not in X.shape and X.dtype in _TYPES


def draw_seed(random_state: object) -> int:
    return int(check_random_state(random_state).randint(1, 2**31 - 1))
