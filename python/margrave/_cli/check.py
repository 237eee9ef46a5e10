"""Usage: {program} [--strict] data_file

Reports every line that cannot be read. The exit status is 1 if there is any.

  --strict  also report what margrave reads but LIBSVM does not allow: blank lines, comments,
            qid, indices out of order, a byte-order mark, a last line without a newline,
            NaN as a label
"""

from margrave import _core
from margrave._cli.console import Failure, read_flags
from margrave._io.compression import streamed


def run(arguments: list[str]) -> None:
    given, [data_file] = read_flags(arguments, {"--strict": "nothing"}, ["data file"])
    if count := _core.check_file(streamed(data_file), "--strict" in given, _report):
        print(f"Found {count} lines with error.")
        raise Failure(1)
    print("No error.")


def _report(line: int, fault: str) -> None:
    print(f"line {line}: {fault}")
