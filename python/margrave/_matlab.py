"""The model struct of LIBSVM's MATLAB interface, in a .mat file."""

from __future__ import annotations

import io
import os
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse
from scipy.io import loadmat, savemat

from margrave import _core
from margrave._arrays import Floats, Sparse, as_dense, as_matrix, as_vector, is_sparse
from margrave._compression import read_bytes
from margrave._model import Model

if TYPE_CHECKING:
    from _typeshed import StrPath
    from numpy.typing import NDArray

# LIBSVM reads the fields by position, and insists on the number that its release has.
_FIELDS = (
    *("Parameters", "nr_class", "totalSV", "rho", "Label", "sv_indices"),
    *("ProbA", "ProbB", "Prob_density_marks", "nSV", "sv_coef", "SVs"),
)
_ABSENT = {10: ("sv_indices", "Prob_density_marks"), 11: ("Prob_density_marks",), 12: ()}
_REQUIRED = frozenset(_FIELDS).difference(_ABSENT[10])
# MATLAB's sparse matrices take four bytes for every column, empty or not.
_MOST_COLUMNS = 2**26
_PRECOMPUTED = 4


def write_struct(path: StrPath, core: _core.Model, fields: int | None) -> None:
    model, absent = Model(core), _ABSENT.get(len(_FIELDS) if fields is None else fields)
    if absent is None:
        raise ValueError(f"fields must be 10, 11 or 12, not {fields!r}")
    if core.formula is not None:
        raise ValueError("MATLAB's struct cannot hold a combined kernel; save the model as text")
    if absent and model.Prob_density_marks.size:
        raise ValueError("a one-class model with probabilities needs fields=12")
    if (columns := model.SVs.shape[1]) > _MOST_COLUMNS:
        raise ValueError(f"{columns} columns are too many for a .mat file; save the model as text")
    struct = {name: _as_matlab(getattr(model, name)) for name in _FIELDS if name not in absent}
    content: Any = io.BytesIO()
    # Compressed, as MATLAB saves by default, the file has a checksum.
    savemat(content, {"model": struct}, do_compression=True, oned_as="column")
    _core.write_file(path, content.getvalue())


def _as_matlab(value: Any) -> Any:
    return value if is_sparse(value) else np.asarray(value, np.float64)


def read_struct(path: StrPath, variable: str | None) -> _core.Model:
    content = read_bytes(path)
    try:
        return _model(_find_struct(_variables(io.BytesIO(content)), variable))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None


def _variables(file: Any) -> dict[str, Any]:
    try:
        return dict(loadmat(file))
    except MemoryError:
        raise
    except NotImplementedError:
        cause = "MAT-files of version 7.3 cannot be read"
    except Exception as error:  # SciPy reports damage with exceptions of many kinds.
        cause = f"not a whole MAT-file ({error})"
    raise ValueError(f"{cause}; in MATLAB or Octave, save the model with -v7")


def _find_struct(variables: dict[str, Any], variable: str | None) -> Any:
    # MATLAB's `save -struct` makes a variable of each field.
    if variable is None and _REQUIRED.issubset(variables):
        return variables
    structs = {
        name: value
        for name, value in variables.items()
        if isinstance(value, np.ndarray) and _REQUIRED.issubset(value.dtype.names or ())
    }
    if not structs:
        raise ValueError(f"no variable is a struct with LIBSVM's fields, {', '.join(_FIELDS)}")
    if variable is None and len(structs) == 1:
        [variable] = structs
    if variable not in structs:
        raise ValueError(f"choose one of its models with variable=: {', '.join(structs)}")
    struct = structs[variable]
    if struct.size != 1:
        raise ValueError(f"{variable} is an array of {struct.size} models; save one by itself")
    return dict(zip(struct.dtype.names or (), struct.item(), strict=True))


def _model(struct: dict[str, Any]) -> _core.Model:
    def reals(name: str) -> Floats:
        value = struct.get(name, ())
        return as_vector(value, name) if np.size(value) else np.empty(0)

    def count(name: str) -> int:
        if (values := _whole(reals(name), name)).size != 1:
            raise ValueError(f"{name} must be one number, but has {values.size}")
        return int(values[0])

    if (parameters := reals("Parameters")).size != 5:
        raise ValueError(f"Parameters must be five numbers, but has {parameters.size}")
    svm_type, kernel, degree = _whole(parameters[:3], "Parameters").tolist()
    shape = count("totalSV"), count("nr_class") - 1
    coefficients = as_dense(struct["sv_coef"], "sv_coef")
    if coefficients.shape != shape and (coefficients.size or shape[0]):
        raise ValueError(f"sv_coef has shape {coefficients.shape}, but the model needs {shape}")
    rows = _whole(reals("sv_indices"), "sv_indices")
    model = _core.Model(
        {
            "parameters": (svm_type, kernel, degree, parameters[3], parameters[4]),
            "labels": reals("Label"),
            "class_sizes": _whole(reals("nSV"), "nSV").astype(np.uintp),
            "vectors": _vectors(struct["SVs"], len(coefficients)),
            "coefficients": coefficients.astype(np.float64).reshape(-1),
            "rho": reals("rho"),
            "prob_a": reals("ProbA"),
            "prob_b": reals("ProbB"),
            "density_marks": reals("Prob_density_marks"),
            "zero_based": True if kernel == _PRECOMPUTED else None,
            "width": None,
            # Zeros stand for rows that are not known.
            "rows": (rows - 1 if rows.all() else rows[:0]).astype(np.uint32),
            "reports": [],
        }
    )
    if model.class_count != shape[1] + 1:
        raise ValueError(f"nr_class should be {model.class_count} for this type and these labels")
    return model


def _vectors(value: Any, count: int) -> Sparse:
    if value.shape[0] != count:
        raise ValueError(f"SVs has {value.shape[0]} rows, but sv_coef has {count}")
    matrix = sparse.csc_array(value if is_sparse(value) else as_dense(value, "SVs"))
    # SciPy's conversions trust the indices, which came from a file.
    matrix.check_format(full_check=True)
    parts = as_matrix(matrix, "SVs")
    assert isinstance(parts, tuple)
    return parts


def _whole(values: Floats, name: str) -> NDArray[np.int64]:
    if not np.all((values >= 0) & (values < 2**31) & (values == np.floor(values))):
        raise ValueError(f"{name} must hold whole numbers that are not negative")
    return values.astype(np.int64)
