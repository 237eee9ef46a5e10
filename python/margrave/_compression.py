"""Opening input files, which may be compressed. Output never is."""

from __future__ import annotations

import os
from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from _typeshed import StrPath

_DECOMPRESSORS = {".bz2": "bz2", ".gz": "gzip", ".xz": "lzma"}
_BLOCK_BYTES = 4 << 20


def suffix(path: StrPath) -> str:
    return os.path.splitext(path)[1].lower()


def require_plain(path: StrPath) -> None:
    """Refuses a name under which text could not be read back."""
    if suffix(path) in _DECOMPRESSORS:
        raise ValueError(f"path {os.fspath(path)!r} names a compressed file, but text is written")


def read_bytes(path: StrPath) -> bytes:
    return b"".join(read_blocks(path, -1))


def read_blocks(path: StrPath, size: int = _BLOCK_BYTES) -> Iterator[bytes]:
    """The content of a file in whole lines, about `size` bytes at a time; -1 is all at once."""
    module = _DECOMPRESSORS.get(suffix(path))
    with import_module(module or "io").open(path, "rb") as file:
        try:
            while block := file.read(size):
                yield block + file.readline()
        except Exception as error:  # Each of the three modules has exceptions of its own.
            if module is None or isinstance(error, MemoryError):
                raise
            cause = f"not a whole {suffix(path)} file ({error})"
            raise ValueError(f"{os.fspath(path)}: {cause}") from None
