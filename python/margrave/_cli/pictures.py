"""What the commands about images and pictures share: long flags, warnings and matplotlib."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from getopt import GetoptError, gnu_getopt
from importlib.util import find_spec
from typing import Any

from margrave._cli.console import UsageError, require_writable, warn

# For each flag, the function that parses its value, or None if it takes no value.
LongFlags = Mapping[str, Callable[[str], Any] | None]

_KINDS = {
    "int": "a whole number",
    "float": "a number",
    "fraction": "a number such as 0.5 or 5/255",
    "size": "a width and height such as 92x112",
}


def parse(arguments: list[str], flags: LongFlags) -> tuple[dict[str, Any], list[str]]:
    """The values of the flags given, by their names in Python, and the other words."""
    names = [f"{name}=" if read else name for name, read in flags.items()]
    try:
        pairs, operands = gnu_getopt(arguments, "o:" if "output" in flags else "", names)
    except GetoptError as error:
        raise UsageError(error.msg) from None
    given = {}
    for flag, text in pairs:
        name = "output" if flag == "-o" else flag.removeprefix("--")
        read = flags[name] or (lambda _: True)
        try:
            given[name.replace("-", "_")] = read(text)
        except (ArithmeticError, ValueError):
            raise UsageError(f"{flag} needs {_KINDS[read.__name__]}, not {text!r}") from None
    return given, operands


def fraction(text: str) -> float:
    above, slash, below = text.partition("/")
    return float(above) / float(below) if slash else float(above)


def size(text: str) -> tuple[int, int]:
    width, height = map(int, text.lower().split("x"))
    return width, height


def require_drawing(path: str | None, *inputs: str) -> None:
    """Checks, before any work is done, that a picture or report can be written."""
    if path is not None:
        require_writable(path, *inputs)
        if not find_spec("matplotlib"):
            raise ValueError(f"{path} needs matplotlib: pip install matplotlib")


@contextmanager
def one_line_warnings() -> Iterator[None]:
    """Prints warnings as the other commands do, without Python's file name and source line."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: warn([message])
        yield
