"""What the commands share: file arguments, warnings and ways to fail."""

from __future__ import annotations

import os
import sys

from margrave import _core
from margrave._io.compression import require_plain, streamed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

# The exit status of LIBSVM's svm-scale and subset.py for an input that they cannot use.
BAD_INPUT = 255


class UsageError(Exception):
    """The command line has a wrong option, or too many or too few arguments."""


class Failure(Exception):
    """Ends a command with the given exit status. A ValueError or OSError gives status 1."""

    def __init__(self, status: int, message: str = "") -> None:
        self.status, self.message = status, message


def read_flags(
    arguments: list[str], kinds: dict[str, _core._Kind], required: list[str], optional: int = 0
) -> tuple[dict[str, Any], list[str]]:
    """The values of the flags that were given, and the words after them."""
    flags = _core.Flags(arguments, kinds)
    require_operands(flags.files, required, optional)
    warn(flags.warnings)
    return flags.given, flags.files


def require_operands(given: list[str], required: list[str], optional: int = 0) -> None:
    """Checks the number of words after the options."""
    if len(given) < len(required):
        raise UsageError(f"the {required[len(given)]} is missing")
    if surplus := given[len(required) + optional :]:
        raise UsageError(f"unexpected argument {surplus[0]!r}")


def require_writable(output: str | None, *inputs: str) -> None:
    """Refuses, before any work is done, an output that cannot be written or is an input."""
    if output is None or output == "/dev/stdout":
        return
    if not output or os.path.isdir(output) or not os.path.isdir(os.path.dirname(output) or "."):
        raise ValueError(f"{output}: the output needs a file name in a folder that exists")
    if os.path.isfile(output):
        for path in filter(os.path.isfile, inputs):
            if os.path.samefile(output, path):
                raise ValueError(f"{output}: the output would replace the input {path}")
        os.close(os.open(output, os.O_WRONLY))
    elif not os.path.exists(output):
        # Only trying tells whether the folder, the file system and the name all allow it.
        target = os.path.realpath(output) if os.path.islink(output) else output
        os.close(os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL))
        os.unlink(target)
    elif not os.access(output, os.W_OK):  # Opening and closing a pipe would end its reader.
        raise ValueError(f"{output}: Permission denied")


def read_data(path: str) -> _core.Dataset:
    return _core.Dataset(streamed(path))


def output_path(name: str) -> str | None:
    """The file to write text to, or None for standard output."""
    require_plain(name)
    return None if name == "-" else name


def warn(notes: Iterable[str | Warning | None]) -> None:
    for note in filter(None, notes):
        complain("warning", str(note))


def complain(source: str, message: str) -> None:
    from margrave._text import printable  # A run that succeeds need not load it.

    print(f"{source}: {printable(message)}", file=sys.stderr)
