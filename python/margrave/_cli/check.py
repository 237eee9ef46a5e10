"""Usage: {program} [--strict] data_file

Reports every line that cannot be read. The exit status is 1 if there is any.

  --strict  also report what margrave reads but LIBSVM does not allow: blank lines, comments,
            qid, indices out of order, a byte-order mark, a last line without a newline,
            NaN as a label
"""

from margrave import _core
from margrave._cli.console import Failure, require_operands
from margrave._io.compression import streamed


def run(arguments: list[str]) -> None:
    strict, files = _core.check_arguments(arguments)
    require_operands(files, ["data file"])
    if count := _core.check_file(streamed(files[0]), strict, _report):
        print(f"Found {count} lines with error.")
        raise Failure(1)
    print("No error.")


def _report(line: int, fault: str) -> None:
    print(f"line {line}: {fault}")
