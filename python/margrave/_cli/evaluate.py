"""Usage: {program} [options] recogniser.mgv folder

Recognises a folder that has a subfolder for each class, and prints the accuracy, each class's
precision, recall and F1, and the confusion matrix.

  --report FILE     write an HTML page of pictures; needs matplotlib
  --max-distance D  call an image unknown if its nearest training image is beyond this distance
"""

from margrave._cli.console import require_operands
from margrave._cli.pictures import one_line_warnings, parse, require_drawing
from margrave._recognizer.recognizer import Recognizer


@one_line_warnings()
def run(arguments: list[str]) -> None:
    given, files = parse(arguments, {"report": str, "max-distance": float})
    require_operands(files, ["recogniser", "folder of images"])
    require_drawing(given.get("report"), files[0])
    recognizer = Recognizer.load(files[0])
    evaluation = recognizer.evaluate(files[1], max_distance=given.get("max_distance"))
    print(evaluation, flush=True)
    if "report" in given:
        recognizer.report(given["report"], evaluation)
