"""Usage: {program} [options] data_file

Maps each feature linearly onto an interval and prints the result. Scale the training file with
-s, and test files with -r, so that all are scaled alike.

  -l lower        the lower limit, default -1; 0 keeps sparse, non-negative data sparse
  -u upper        the upper limit, default 1
  -y lower upper  scale the labels too
  -s range_file   save the ranges
  -r range_file   use saved ranges and their limits

The data file may end in .gz, .bz2 or .xz.
"""

from __future__ import annotations

from margrave import _core
from margrave._cli.console import BAD_INPUT, Failure, read_data, read_flags, require_writable, warn
from margrave._io.compression import require_plain, streamed

_FLAGS: dict[str, _core._Kind] = {
    "-l": "number",
    "-u": "number",
    "-y": "two numbers",
    "-s": "text",
    "-r": "text",
}


def run(arguments: list[str]) -> None:
    given, [data_file] = read_flags(arguments, _FLAGS, ["data file"])
    limits, label_limits = (given.get("-l", -1.0), given.get("-u", 1.0)), given.get("-y")
    for lower, upper in filter(None, (limits, label_limits)):
        if lower >= upper:
            raise ValueError(f"the lower limit, {lower}, must lie below the upper, {upper}")
    save, restore = given.get("-s"), given.get("-r")
    if save is not None and restore is not None:
        raise ValueError("options -r and -s exclude each other")
    require_writable(save, data_file)
    try:
        scale(data_file, None, limits, label_limits, save=save, restore=restore)
    except ValueError as error:
        raise Failure(BAD_INPUT, str(error)) from None


def scale(
    data_file: str,
    output_file: str | None,
    limits: tuple[float, float] = (-1, 1),
    label_limits: tuple[float, float] | None = None,
    *,
    save: str | None = None,
    restore: str | None = None,
) -> None:
    """Without `output_file`, the scaled rows are printed."""
    saved = None if restore is None else _core.Scaling(streamed(restore))
    data = read_data(data_file)
    scaling = data.scaling(limits, label_limits)
    if saved is not None:
        restored = saved.restored(scaling)
        scaling, first = restored["scaling"], restored["first_dropped"]
        if count := restored["dropped"]:
            others = f" and {count - 1} more" if count > 1 else ""
            warn([f"dropped feature {first}{others}, for which {restore} has no range"])
    if save is not None:
        require_plain(save)
        _core.write_file(save, scaling.text())
    written = data.write_scaled(output_file, scaling)
    if data.stored and not written and saved is None:
        advice = "scale test rows with -r and the ranges that -s saved from the training file"
        warn([f"dropped every feature, as none varies in {data_file}; {advice}"])
    if written > data.stored:
        hint = "; -l 0 keeps non-negative data sparse" if scaling.limits[0] else ""
        warn([f"scaling turned {data.stored} stored values into {written}{hint}"])
