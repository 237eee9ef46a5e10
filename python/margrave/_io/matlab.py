"""The model struct of LIBSVM's MATLAB interface, in a .mat file."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from margrave import _core
from margrave._arrays import Floats, Sparse, as_dense, as_matrix, as_vector, is_sparse, to_csr
from margrave._io.compression import StrPath
from margrave._io.matfile import Fields, Structs, file_of, read_variables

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
# The struct has no room to say whether the first column of SVs is index 0 of the data files. A
# variable beside it does, whose name is the struct's with this ending.
_ZERO_BASED = "_zero_based"


def write_struct(path: StrPath, model: _core.Model, fields: int | None) -> None:
    state, absent = model.state(), _ABSENT.get(len(_FIELDS) if fields is None else fields)
    if absent is None:
        raise ValueError(f"fields must be 10, 11 or 12, not {fields!r}")
    if model.formula is not None:
        raise ValueError("MATLAB's struct cannot hold a combined kernel; save the model as text")
    if absent and state["density_marks"].size:
        raise ValueError("a one-class model with probabilities needs fields=12")
    if (columns := state["vectors"][3]) > _MOST_COLUMNS:
        raise ValueError(f"{columns} columns are too many for a .mat file; save the model as text")
    numbers = {
        "Parameters": model.parameters,
        "nr_class": model.class_count,
        "totalSV": model.vector_count,
        "rho": state["rho"],
        "Label": state["labels"],
        "sv_indices": state["rows"] + 1.0,
        "ProbA": state["prob_a"],
        "ProbB": state["prob_b"],
        "Prob_density_marks": state["density_marks"],
        "nSV": state["class_sizes"],
        "sv_coef": state["coefficients"].reshape(model.vector_count, model.class_count - 1),
    }
    struct = {name: np.asarray(numbers[name], np.float64) for name in numbers if name not in absent}
    variables: dict[str, Any] = {"model": {**struct, "SVs": to_csr(state["vectors"])}}
    if state["zero_based"] is not None and model.parameters[1] != _PRECOMPUTED:
        variables[f"model{_ZERO_BASED}"] = float(state["zero_based"])
    _core.write_file(path, file_of(variables))


def read_struct(path: StrPath, variable: str | None) -> _core.Model:
    try:
        with Path(path).open("rb") as file:
            variables, structs = read_variables(file)
        name, fields = _choose_struct(variables, structs, variable)
        flag = variables.get(name + _ZERO_BASED)
        zero_based = None if flag is None else bool(np.any(flag()))
        return _model({key: fields[key]() for key in _FIELDS if key in fields}, zero_based)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None


def _choose_struct(variables: Fields, structs: Structs, variable: str | None) -> tuple[str, Fields]:
    # MATLAB's `save -struct` makes a variable of each field.
    if variable is None and _REQUIRED.issubset(variables):
        return "", variables
    models = {name: fields for name, fields in structs if _REQUIRED.issubset(fields)}
    if not models:
        raise ValueError(f"no variable is a struct with LIBSVM's fields, {', '.join(_FIELDS)}")
    if variable is None and len(models) == 1:
        [variable] = models
    if variable is None or variable not in models:
        names = list(models)
        listed = ", ".join(names if len(names) <= 20 else [*names[:19], "...", names[-1]])
        raise ValueError(f"choose one of its models with variable= or --variable: {listed}")
    return variable, models[variable]


def _model(struct: dict[str, Any], zero_based: bool | None) -> _core.Model:
    def reals(name: str) -> Floats:
        value = struct.get(name, ())
        return as_vector(value, name) if np.size(value) else np.empty(0)

    def count(name: str) -> int:
        if (values := _whole(reals(name), name)).size != 1:
            raise ValueError(f"{name} must be one number, but has {values.size}")
        return int(values[0])

    for name in _FIELDS:
        if name in struct and not hasattr(struct[name], "shape"):
            raise ValueError(f"{name} must hold real numbers")
    if (parameters := reals("Parameters")).size != 5:
        raise ValueError(f"Parameters must be five numbers, but has {parameters.size}")
    svm_type, kernel, degree = _whole(parameters[:3], "Parameters").tolist()
    shape = count("totalSV"), count("nr_class") - 1
    coefficients = as_dense(struct["sv_coef"], "sv_coef")
    if coefficients.shape != shape and (coefficients.size or shape[0]):
        raise ValueError(f"sv_coef has shape {coefficients.shape}, but the model needs {shape}")
    if shape[0] and not shape[1]:
        raise ValueError("a model of one class has no support vectors")
    rows = _whole(reals("sv_indices"), "sv_indices")
    model = _core.Model(
        {
            "parameters": (svm_type, kernel, degree, parameters[3], parameters[4]),
            "labels": reals("Label"),
            "class_sizes": _whole(reals("nSV"), "nSV").astype(np.uintp),
            "vectors": _vectors(struct["SVs"], shape[0]),
            "coefficients": coefficients.astype(np.float64).reshape(-1),
            "rho": reals("rho"),
            "prob_a": reals("ProbA"),
            "prob_b": reals("ProbB"),
            "density_marks": reals("Prob_density_marks"),
            "zero_based": kernel == _PRECOMPUTED or zero_based,
            "width": None,
            # LIBSVM fills sv_indices with zeros if it does not know the rows.
            "rows": (rows - 1 if rows.all() else rows[:0]).astype(np.uint32),
            "reports": [],
        }
    )
    if model.class_count != shape[1] + 1:
        raise ValueError(f"nr_class should be {model.class_count} for this type and these labels")
    return model


def _vectors(value: Any, count: int) -> Sparse:
    if value.shape[0] != count:
        raise ValueError(f"SVs has {value.shape[0]} rows, but totalSV is {count}")
    matrix = value if is_sparse(value) else sparse.csr_array(as_dense(value, "SVs"))
    parts = as_matrix(matrix, "SVs")
    assert isinstance(parts, tuple)
    return parts


def _whole(values: Floats, name: str) -> NDArray[np.int64]:
    if not np.all((values >= 0) & (values < 2**31) & (values == np.floor(values))):
        raise ValueError(f"{name} must hold whole numbers that are not negative")
    return values.astype(np.int64)
