"""What a recogniser learns from a stack of images."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from margrave import _core
from margrave._arrays import Floats
from margrave._images.folders import natural_order
from margrave._images.pixels import Levels
from margrave._images.reading import Label, Reader, Source
from margrave._images.scales import PeakRange, training_range
from margrave._images.settings import DEFAULT_ENERGY, Settings
from margrave._model import Model
from margrave._pca import PrincipalComponents
from margrave._progress import is_watched
from margrave._search import EdgeWarning, SearchResult, grid_search
from margrave._svm import svmtrain
from margrave._training import ClassWeight

C_GRID = 4.0 ** np.arange(4)
# In units of one over the total variance, so that the grid suits scores of any scale.
GAMMA_GRID = 2.0 ** np.arange(-3, 4, 2)
FOLDS = 5


class Machine(NamedTuple):
    """An SVM whose labels are places in the list of classes, and the search that chose it."""

    model: Model
    search: SearchResult | None


class Gallery(NamedTuple):
    """The training images, among which the nearest is sought."""

    scores: Floats
    # Places in the list of classes.
    classes: NDArray[np.int64]
    names: list[str]
    # Only for showing a match.
    images: NDArray[np.uint8]


@dataclass(frozen=True)
class Knowledge:
    classes: tuple[Label, ...]
    # The height and width of an image.
    shape: tuple[int, ...]
    count: int
    pca: PrincipalComponents
    classifier: Machine | Gallery
    # Recognisers stored by release 0.1 lack it.
    peaks: PeakRange | None = None


def learn(reader: Reader, sources: list[Source], labels: list[Label]) -> Knowledge:
    settings, threads, shown = reader.settings, reader.threads, reader.show_progress
    classes = _classes(labels, settings)
    places = {label: place for place, label in enumerate(classes)}
    y = np.array([places[label] for label in labels], np.int64)
    images, peaks = reader.read(sources)
    names = [source.name for source in sources]
    peak_range = training_range(names, peaks)
    with reader.reporting("Finding components", measured=False):
        pca = _components(as_rows(images), settings, threads)
        scores = pca.transform(as_rows(images), settings.whiten)
    classifier: Machine | Gallery
    if settings.classifier == "nearest":
        classifier = Gallery(scores, y, names, np.rint(255 * images).astype(np.uint8))
    else:
        classifier = _machine(y, scores, settings, threads, shown)
    return Knowledge(classes, images.shape[1:], len(images), pca, classifier, peak_range)


def as_rows(images: Levels) -> Levels:
    return images.reshape(len(images), images.shape[1] * images.shape[2])


def in_order(labels: Iterable[Label]) -> tuple[Label, ...]:
    """The distinct labels: numbers by value, then names in natural order."""
    distinct = set(labels)
    numbers = sorted(label for label in distinct if isinstance(label, int))
    names = sorted((label for label in distinct if isinstance(label, str)), key=natural_order)
    return (*numbers, *names)


def _classes(labels: list[Label], settings: Settings) -> tuple[Label, ...]:
    classes = in_order(labels)
    if len({isinstance(label, str) for label in classes}) > 1:
        raise ValueError("labels must be all names or all whole numbers")
    if settings.classifier == "svm" and len(classes) < 2:
        raise ValueError(f"an SVM needs two classes, but every image is a {classes[0]!r}")
    return classes


def _components(rows: Levels, settings: Settings, threads: int | None) -> PrincipalComponents:
    if all(np.array_equal(row, rows[0]) for row in rows[1:]):
        stage = "" if settings.binarize is None else f" once binarized at {settings.binarize:g}"
        raise ValueError(f"there is nothing to learn, as no two images differ{stage}")
    count, energy = settings.components, settings.energy or float(DEFAULT_ENERGY)
    if count is not None and count > (most := min(len(rows) - 1, rows.shape[1])):
        raise ValueError(
            f"{len(rows)} images of {rows.shape[1]} pixels have {most} components, not {count}"
        )
    arrays, _ = _core.pca_axes(rows, count or energy / 100, None, threads)
    arrays.pop("score", None)
    # The core keeps more than the fraction, where `components_for` is content to reach it.
    count = count or PrincipalComponents(arrays, threads).components_for(energy)
    return PrincipalComponents({**arrays, "coeff": arrays["coeff"][:, :count].copy()}, threads)


def _machine(
    y: NDArray[np.int64], scores: Floats, settings: Settings, threads: int | None, shown: bool
) -> Machine:
    weight: ClassWeight = "balanced" if settings.balanced else None
    options, search, bar = settings.svm, None, shown and is_watched()
    if options is None:
        search = _search(y, scores, weight, threads, bar)
        options = f"-c {search.best_C!r} -g {search.best_gamma!r}"
    options += " -q -b 1" if settings.probability else " -q"
    model = svmtrain(y, scores, options, class_weight=weight, threads=threads, progress=bar)
    return Machine(model, search)


def _search(
    y: NDArray[np.int64], scores: Floats, weight: ClassWeight, threads: int | None, bar: bool
) -> SearchResult:
    with warnings.catch_warnings():
        # Ties go to an edge, and the user has no grid to widen.
        warnings.simplefilter("ignore", EdgeWarning)
        return grid_search(
            y, scores, C=C_GRID, gamma=GAMMA_GRID / scores.var(axis=0).sum(),
            folds=min(FOLDS, len(y)), scoring="balanced_accuracy" if weight else "accuracy",
            refit=False, class_weight=weight, threads=threads, progress=bar,
        )  # fmt: skip
