"""Usage: {program} [options] data_file count [subset_file] [rest_file]

Draws count rows at random and writes them, in their order, to subset_file or standard output.
The other rows go to rest_file.

  -s 0|1    0 gives each label its share of the rows (default); 1 ignores the labels
  --seed n  draw the same rows every time
"""

import os
import sys

from margrave import _core
from margrave._cli.console import BAD_INPUT, Failure, output_path, read_flags, require_writable
from margrave._io.compression import streamed


def run(arguments: list[str]) -> None:
    kinds: dict[str, _core._Kind] = {"-s": "0 or 1", "--seed": "integer"}
    given, [data_file, count, *outputs] = read_flags(arguments, kinds, ["data file", "count"], 2)
    if not count.isdecimal() or int(count) > sys.maxsize:
        raise ValueError(f"the count must be a whole number of rows, not {count!r}")
    subset, rest, *_ = *map(output_path, outputs), None, None
    if outputs[1:] and (rest is None or os.path.realpath(rest) == os.path.realpath(outputs[0])):
        raise ValueError("the rest needs a file of its own")
    for output in (subset, rest):
        require_writable(output, data_file)
    stratified, seed = not given.get("-s"), given.get("--seed", int.from_bytes(os.urandom(4)))
    try:
        _core.write_subset(streamed(data_file), int(count), stratified, seed, subset, rest)
    except ValueError as error:
        raise Failure(BAD_INPUT, str(error)) from None
