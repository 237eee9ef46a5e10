"""Usage: {program} [options] recogniser.mgv image_or_folder ...

Prints a line for each image, with tabs between its path, its class, and either its probability
or the distance and path of the nearest training image, if the recogniser has those.

  --json            print a JSON array with path, class, probability, distance and match
  --max-distance D  call an image unknown if its nearest training image is beyond this distance
"""

import json

from margrave._cli.console import require_operands
from margrave._cli.pictures import one_line_warnings, parse
from margrave._recognizer.evaluation import Recognition, name_of
from margrave._recognizer.recognizer import Recognizer
from margrave._text import printable

_KEYS = ("path", "class", "probability", "distance", "match")


@one_line_warnings()
def run(arguments: list[str]) -> None:
    given, files = parse(arguments, {"json": None, "max-distance": float})
    require_operands(files[:2], ["recogniser", "image"])
    answers = Recognizer.load(files[0]).recognize(files[1:], max_distance=given.get("max_distance"))
    if "json" in given:
        entries = (json.dumps(dict(zip(_KEYS, answer, strict=True))) for answer in answers)
        print("[", ",\n".join(entries), "]", sep="\n")
    else:
        print(*map(_line, answers), sep="\n")


def _line(answer: Recognition) -> str:
    numbers = (f"{x:g}" for x in (answer.probability, answer.distance) if x is not None)
    fields = [answer.name, name_of(answer.label), *numbers, *filter(None, [answer.match])]
    return "\t".join(map(printable, fields))
