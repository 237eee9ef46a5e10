"""Compressed files, which are read but not written."""

from __future__ import annotations

import os
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import StrPath

_DECOMPRESSORS = {".bz2": "bz2", ".gz": "gzip", ".xz": "lzma"}


def require_plain(path: StrPath) -> None:
    """Refuses a name under which text could not be read back."""
    if Path(path).suffix.lower() in _DECOMPRESSORS:
        raise ValueError(f"path {os.fspath(path)!r} names a compressed file, but text is written")


def read_bytes(path: StrPath) -> bytes:
    file = Path(path)
    data = file.read_bytes()
    if module := _DECOMPRESSORS.get(file.suffix.lower()):
        try:
            data = import_module(module).decompress(data)
        except MemoryError:
            raise
        except Exception as error:  # Each of the three modules has exceptions of its own.
            raise ValueError(f"{file}: not a whole {file.suffix} file ({error})") from None
    return data
