"""`margrave demo`: PCA and an SVM on the handwritten digits that scikit-learn ships."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter

from margrave import Model, _core, pca, svmpredict, svmtrain

_PERCENT = 90
_OPTIONS = "-c 10 -g 0.001"


def demo() -> None:
    try:
        from sklearn.datasets import load_digits
    except ImportError:
        raise SystemExit(
            "The demo's digits come with scikit-learn: pip install scikit-learn"
        ) from None

    images, digits = load_digits(return_X_y=True)
    train, test = slice(0, None, 2), slice(1, None, 2)
    print(f"{len(images)} handwritten digits of 8 x 8 pixels (UCI; E. Alpaydin and C. Kaynak)")
    print(f"Half for training, half for testing; instruction set {_core.instruction_sets()[0]}\n")

    with _timed("pca"):
        found = pca(images[train])
    count = found.components_for(_PERCENT)
    print(f"{count} components hold {_PERCENT}% of the variance")

    with _timed("svmtrain"):
        model = svmtrain(digits[train], found.score[:, :count], f"{_OPTIONS} -q")
    assert isinstance(model, Model)
    print(f"{model.totalSV} support vectors with {_OPTIONS}")

    with _timed("svmpredict"):
        labels, accuracy, _ = svmpredict(
            digits[test], found.transform(images[test])[:, :count], model, "-q"
        )
    print(f"Accuracy = {accuracy.percent:g}% ({(labels == digits[test]).sum()}/{len(labels)})")


@contextmanager
def _timed(name: str) -> Iterator[None]:
    start = perf_counter()
    yield
    print(f"{name:<11}{1000 * (perf_counter() - start):6.1f} ms   ", end="")
