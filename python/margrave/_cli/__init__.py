"""The `margrave` command, and LIBSVM's three programs.

Start-up time matters here, so nothing on the way to Rust imports NumPy, argparse or pathlib.
"""

from __future__ import annotations

import io
import os
import sys
from importlib import import_module

from margrave import __version__
from margrave._cli.console import Failure, UsageError, complain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# Each command is a module of this package, with a function `run(arguments: list[str]) -> None`.
# The module's docstring is the command's help, in which `{program}` stands for its name.
_COMMANDS = {
    "train": "train or cross-validate an SVM, as svm-train does",
    "predict": "predict a data file with a model, as svm-predict does",
    "scale": "scale the features of a data file, as svm-scale does",
    "grid": "search C and gamma, as grid.py does",
    "easy": "scale, search, train and predict in one go, as easy.py does",
    "check": "report every bad line of a data file",
    "subset": "draw a random subset of a data file",
    "toy": "draw an SVM of two features, in place of svm-toy",
    "fit": "learn to recognise the images in a folder",
    "recognize": "tell the class of images",
    "evaluate": "score a recogniser on a folder of images",
    "demo": "recognise handwritten digits with PCA and an SVM",
}
# What a shell reports for a program that SIGPIPE ended.
_PIPE_CLOSED = 141


def main() -> int:
    name, *arguments = sys.argv[1:] or [""]
    if name in _COMMANDS:
        return _launch(f"margrave {name}", name, arguments)
    return _guard("margrave", lambda: _introduce(name))


def svm_train() -> int:
    return _launch("svm-train", "train", sys.argv[1:])


def svm_predict() -> int:
    return _launch("svm-predict", "predict", sys.argv[1:])


def svm_scale() -> int:
    return _launch("svm-scale", "scale", sys.argv[1:])


def _launch(program: str, name: str, arguments: list[str]) -> int:
    return _guard(program, lambda: _run(program, name, arguments))


def _guard(program: str, action: Callable[[], int]) -> int:
    """Runs `action`, and turns an error into one line of text and an exit status."""
    # UTF-8 can print every name. One that is not Unicode goes out as the bytes that it came in.
    for stream, errors in (sys.stdout, "surrogateescape"), (sys.stderr, "backslashreplace"):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=errors)
    try:
        status = action()
        print(end="", flush=True)
        return status
    except KeyboardInterrupt:
        # Python then dies of the signal, which tells a shell to end its loop too.
        sys.excepthook = lambda *_: None
        raise
    except OSError as error:
        _drain_stdout()
        if isinstance(error, BrokenPipeError):
            return _PIPE_CLOSED
        cause = os.strerror(error.errno) if error.errno else str(error)
        complain(program, f"{error.filename}: {cause}" if error.filename else cause)
    except MemoryError as error:
        complain(program, str(error) or "out of memory")
    except ValueError as error:
        complain(program, str(error))
    return 1


def _drain_stdout() -> None:
    """Discards output that cannot be written, or Python would report the failure again at exit."""
    try:
        print(end="", flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _introduce(word: str) -> int:
    if word == "--version":
        print(f"margrave {__version__}")
    elif word in ("", "-h", "--help"):
        print("Usage: margrave COMMAND [options] [files]\n\nFast, exact SVMs and PCA.\n")
        print(*(f"  {name:<11}{summary}" for name, summary in _COMMANDS.items()), sep="\n")
        print("\nSee margrave COMMAND --help, and margrave --version.")
    else:
        raise ValueError(f"unknown command {word!r}; the commands are {', '.join(_COMMANDS)}")
    return 0 if word else 1


def _run(program: str, name: str, arguments: list[str]) -> int:
    command = import_module(f"{__name__}.{name}")
    usage = (command.__doc__ or "").replace("{program}", program).strip()
    # With a value, -h is LIBSVM's flag for shrinking.
    if "--help" in arguments or arguments == ["-h"]:
        print(usage)
        return 0
    try:
        command.run(arguments)
    except UsageError as error:
        if arguments:
            complain(program, f"{error}; see {program} --help")
        else:
            print(usage)
        return 1
    except Failure as failure:
        if failure.message:
            complain(program, failure.message)
        return failure.status
    return 0
