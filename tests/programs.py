"""Our programs and Debian's, run in the current folder."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import margrave

# Once margrave is installed, its own svm-train comes first on PATH.
DEBIAN = Path("/usr/bin")
needs_debian = pytest.mark.skipif(
    not (DEBIAN / "svm-checkdata").exists(), reason="Debian's libsvm-tools is not installed"
)
posix = pytest.mark.skipif(os.name != "posix", reason="needs pipes, signals and devices")
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(Path(margrave.__file__).parents[1])}


def source(program):
    """What the installed script of that name runs."""
    entry = "main" if program == "margrave" else program.replace("-", "_")
    return f"from margrave._cli import {entry}; raise SystemExit({entry}())"


def command(line):
    program, *arguments = line.split()
    return [sys.executable, "-c", source(program), *arguments]


def ours(line, status=0, **keywords):
    return run(command(line), status, **keywords)


def theirs(line, status=0):
    program, *arguments = line.split()
    return run([DEBIAN / program, *arguments], status)


def run(words, status=0, **keywords):
    result = subprocess.run(
        words, capture_output=True, text=True, env=ENVIRONMENT, timeout=120, **keywords
    )
    assert result.returncode == status, result.stderr
    return result


def refusal(line, status=1):
    """The one line with which a program gives up."""
    result = ours(line, status)
    assert not result.stdout
    [message] = result.stderr.splitlines()
    return message
