"""Model files, in the format that their name asks for. Only MATLAB's needs NumPy and SciPy."""

from __future__ import annotations

from margrave import _core
from margrave._io.compression import StrPath, require_plain, streamed, suffix


def read_model(path: StrPath, variable: str | None = None) -> _core.Model:
    if suffix(path) == ".mat":
        from margrave._io.matlab import read_struct

        return read_struct(path, variable)
    if suffix(path) == ".mgv":
        raise ValueError(f"{path}: read a recogniser with Recognizer.load or margrave recognize")
    if variable is not None:
        raise ValueError("variable applies only to a .mat file")
    return _core.parse_model(streamed(path))


def write_model(path: StrPath, model: _core.Model, fields: int | None = None) -> str | None:
    """Returns a warning if LIBSVM would predict wrongly from the file."""
    if suffix(path) == ".mat":
        from margrave._io.matlab import write_struct

        write_struct(path, model, fields)
    elif fields is not None:
        raise ValueError("fields applies only to a .mat file")
    else:
        require_plain(path)
        model.save(path)
    return model.rounding_warning()
