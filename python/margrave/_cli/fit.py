"""Usage: {program} folder -o recogniser.mgv [options]

Learns to recognise the images in a folder that has a subfolder for each class.

  -o, --output FILE     where to save the recogniser
  --test FOLDER         evaluate it on this folder
  --report FILE         write an HTML page of pictures; needs matplotlib

  --size WxH            resize the images
  --binarize LEVEL      make them black and white at this fraction of white, such as 5/255

  --energy PERCENT      keep the components that hold this much of the variance, default 90
  --components N        or keep this many
  --whiten              give all components the same variance

  --classifier NAME     svm, the default, or nearest for the nearest training image
  --svm "OPTIONS"       svm-train's options; by default an RBF kernel's C and gamma are searched
  --balanced            give all classes the same weight
  --probability         fit probabilities
  --max-distance D      with nearest, call an image unknown beyond this distance
"""

from os.path import realpath

from margrave._cli.console import UsageError, require_operands, require_writable
from margrave._cli.pictures import (
    LongFlags,
    fraction,
    one_line_warnings,
    parse,
    require_drawing,
    size,
)
from margrave._recognizer.folders import labelled_images
from margrave._recognizer.recognizer import Recognizer

_FLAGS: LongFlags = {
    **dict.fromkeys(["output", "test", "report", "classifier", "svm"], str),
    **dict.fromkeys(["energy", "max-distance"], float),
    **dict.fromkeys(["whiten", "balanced", "probability"]),
    "size": size,
    "binarize": fraction,
    "components": int,
}


@one_line_warnings()
def run(arguments: list[str]) -> None:
    given, folders = parse(arguments, _FLAGS)
    require_operands(folders, ["folder of images"])
    output, test, report = (given.pop(name, None) for name in ("output", "test", "report"))
    if output is None:
        raise UsageError("the output file (-o) is missing")
    recognizer = Recognizer(**given)
    # The other arguments are checked first, so that a mistake does not waste a long fit.
    require_writable(output)
    require_drawing(report)
    if report is not None and realpath(report) == realpath(output):
        raise ValueError(f"{report}: the report would replace the recogniser")
    test_images = None if test is None else labelled_images(test)

    paths, labels = labelled_images(folders[0])
    recognizer.fit(paths, labels).save(output)
    print(*recognizer._describe(), sep="\n", flush=True)
    evaluation = None if test_images is None else recognizer.evaluate(*test_images)
    if evaluation:
        print(evaluation.summary, flush=True)
    if report is not None:
        recognizer.report(report, evaluation or paths)
