"""Hands one target to libFuzzer. Start it through fuzz/run."""

import sys
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris

with atheris.instrument_imports(include=["margrave"], enable_loader_override=False):
    from fuzz.targets import TARGETS

program, name, corpus, *flags = sys.argv
check, seeds = TARGETS[name]
for number, seed in enumerate(seeds):
    Path(corpus, f"seed-{number}").write_bytes(seed)
warnings.simplefilter("ignore")
with TemporaryDirectory() as folder:
    atheris.Setup([program, corpus, *flags], lambda content: check(content, Path(folder, name)))
    atheris.Fuzz()
