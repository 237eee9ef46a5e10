"""`margrave demo`: a recogniser for the handwritten digits that scikit-learn ships."""

from time import perf_counter

from margrave import Recognizer, _core

# The digits' pixels run from 0 to 16.
_WHITE = 16


def demo(report: str | None = None) -> None:
    try:
        from sklearn.datasets import load_digits
    except ImportError:
        raise SystemExit(
            "The demo's digits come with scikit-learn: pip install scikit-learn"
        ) from None

    digits = load_digits()
    images, labels = digits.images / _WHITE, digits.target
    print(f"{len(images)} handwritten digits (UCI; E. Alpaydin and C. Kaynak)")
    print(f"Half for training, half for testing; instruction set {_core.instruction_sets()[0]}\n")

    start = perf_counter()
    recognizer = Recognizer().fit(images[::2], labels[::2])
    evaluation = recognizer.evaluate(images[1::2], labels[1::2])
    seconds = perf_counter() - start
    print(*recognizer._describe(), evaluation.summary, sep="\n")
    print(f"\nPCA, search, training and test took {seconds:.2f} s", flush=True)
    if report is not None:
        recognizer.report(report, evaluation)
        print(f"Output report: {report}")
