"""Reading input files, which may be compressed."""

from __future__ import annotations

import os
from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import BinaryIO

StrPath = str | os.PathLike[str]

_DECOMPRESSORS = {".bz2": "bz2", ".gz": "gzip", ".xz": "lzma"}
# A chunk is large enough to keep sixteen threads busy, and small enough for a quick Ctrl-C.
CHUNK_BYTES = 4 << 20
# Real data compresses up to about 50 times. A file made to exhaust memory exceeds 1,000 times.
_MOST_EXPANSION = 500
# This much text is accepted whatever its compressed size.
_HARMLESS_BYTES = 64 << 20


class InputFile:
    """A file in the form that the core reads: its name, for messages, and its bytes in chunks."""

    def __init__(self, name: StrPath, chunks: Iterator[bytes]) -> None:
        self.name, self.chunks = name, chunks


def suffix(path: StrPath) -> str:
    return os.path.splitext(path)[1].lower()


def require_plain(path: StrPath) -> None:
    """Refuses a compressed file's name for an output, since outputs are plain text."""
    if suffix(path) in _DECOMPRESSORS:
        raise ValueError(f"path {os.fspath(path)!r} names a compressed file, but text is written")


def streamed(path: StrPath) -> InputFile:
    return InputFile(path, _chunks(path))


def read_bytes(path: StrPath) -> bytes:
    return b"".join(_chunks(path))


def _chunks(path: StrPath) -> Iterator[bytes]:
    with open(path, "rb") as file:
        if suffix(path) in _DECOMPRESSORS:
            yield from _decompressed(path, file)
        else:
            while chunk := file.read(CHUNK_BYTES):
                yield chunk


def _decompressed(path: StrPath, packed: BinaryIO) -> Iterator[bytes]:
    with import_module(_DECOMPRESSORS[suffix(path)]).open(packed) as file:
        while True:
            try:
                chunk = file.read(CHUNK_BYTES)
            except MemoryError:
                raise
            except Exception as error:  # Each of the three modules has exceptions of its own.
                cause = f"not a whole {suffix(path)} file ({error})"
                raise ValueError(f"{os.fspath(path)}: {cause}") from None
            if not chunk:
                return
            excess = file.tell() - _HARMLESS_BYTES
            if packed.seekable() and excess > _MOST_EXPANSION * packed.tell():
                raise ValueError(
                    f"{os.fspath(path)}: it expands over {_MOST_EXPANSION} times, which is the "
                    "limit; if you trust it, decompress it first"
                )
            yield chunk
