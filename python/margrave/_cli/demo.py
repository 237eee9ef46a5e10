"""Usage: {program} [--report FILE]

Recognises handwritten digits with PCA and an SVM. The digits come with scikit-learn.

  --report FILE  write an HTML page of pictures; needs matplotlib
"""

from time import perf_counter

from margrave import _core
from margrave._cli.console import Failure, require_operands
from margrave._cli.pictures import one_line_warnings, parse, require_drawing
from margrave._recognizer.recognizer import Recognizer
from margrave._text import printable

# The digits' pixels run from 0 to 16.
_WHITE = 16


@one_line_warnings()
def run(arguments: list[str]) -> None:
    given, others = parse(arguments, {"report": str})
    require_operands(others, [])
    require_drawing(report := given.get("report"))
    try:
        from sklearn.datasets import load_digits
    except ImportError:
        raise Failure(1, "the digits come with scikit-learn: pip install scikit-learn") from None

    digits = load_digits()
    images, labels = digits.images / _WHITE, digits.target
    print(f"{len(images)} handwritten digits (UCI; E. Alpaydin and C. Kaynak)")
    print(f"Half for training, half for testing; instruction set {_core.INSTRUCTION_SET}\n")

    start = perf_counter()
    recognizer = Recognizer().fit(images[::2], labels[::2])
    evaluation = recognizer.evaluate(images[1::2], labels[1::2])
    seconds = perf_counter() - start
    print(*recognizer._describe(), evaluation.summary, sep="\n")
    print(f"\nPCA, search, training and test took {seconds:.2f} s", flush=True)
    if report is not None:
        recognizer.report(report, evaluation)
        print(f"Output report: {printable(report)}")
