"""Fitting a recogniser: PCA of the training images, then a classifier of their scores."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from margrave import _core
from margrave._arrays import Floats
from margrave._pca import PrincipalComponents
from margrave._progress import is_watched
from margrave._recognizer.folders import natural_order
from margrave._recognizer.pixels import Levels
from margrave._recognizer.reading import Label, Reader, Source
from margrave._recognizer.scales import PeakRange, training_range
from margrave._recognizer.settings import DEFAULT_ENERGY, Settings
from margrave._search import EdgeWarning, SearchResult, grid_search
from margrave._svm.calls import svmtrain
from margrave._svm.model import Model

C_GRID = 4.0 ** np.arange(4)
# In units of one over the total variance, so that the grid suits scores of any scale.
GAMMA_GRID = 2.0 ** np.arange(-3, 4, 2)
FOLDS = 5


class TrainedSVM(NamedTuple):
    """An SVM whose labels are indices into the list of classes, and the search that chose it."""

    model: Model
    search: SearchResult | None


class Gallery(NamedTuple):
    """The training images of the nearest-neighbour classifier."""

    scores: Floats
    # Indices into the list of classes.
    classes: NDArray[np.int64]
    names: list[str]
    # Kept only to draw an image's match.
    images: NDArray[np.uint8]


@dataclass(frozen=True)
class Fitted:
    """Everything that a recogniser learns. Stored pickles hold the names of these fields."""

    classes: tuple[Label, ...]
    # The height and width of an image.
    shape: tuple[int, ...]
    # The number of training images.
    count: int
    pca: PrincipalComponents
    classifier: TrainedSVM | Gallery
    # Recognisers stored by release 0.1 lack it.
    peaks: PeakRange | None = None


def learn(reader: Reader, sources: list[Source], labels: list[Label]) -> Fitted:
    settings = reader.settings
    classes = _classes(labels, settings)
    indices = {label: index for index, label in enumerate(classes)}
    y = np.array([indices[label] for label in labels], np.int64)
    images, peaks = reader.read(sources)
    names = [source.name for source in sources]
    peak_range = training_range(names, peaks)
    with reader.reporting("Finding components", measured=False):
        pca = _fit_pca(flattened(images), settings, reader.threads)
        scores = pca.transform(flattened(images), settings.whiten)
    classifier: TrainedSVM | Gallery
    if settings.classifier == "nearest":
        classifier = Gallery(scores, y, names, np.rint(255 * images).astype(np.uint8))
    else:
        classifier = _train_svm(y, scores, reader)
    return Fitted(classes, images.shape[1:], len(images), pca, classifier, peak_range)


def flattened(images: Levels) -> Levels:
    return images.reshape(len(images), images.shape[1] * images.shape[2])


def sorted_labels(labels: Iterable[Label]) -> tuple[Label, ...]:
    """The distinct labels: numbers by value, then names in natural order."""
    distinct = set(labels)
    numbers = sorted(label for label in distinct if isinstance(label, int))
    names = sorted((label for label in distinct if isinstance(label, str)), key=natural_order)
    return (*numbers, *names)


def _classes(labels: list[Label], settings: Settings) -> tuple[Label, ...]:
    classes = sorted_labels(labels)
    if len({isinstance(label, str) for label in classes}) > 1:
        raise ValueError("labels must be all names or all whole numbers")
    if settings.classifier == "svm" and len(classes) < 2:
        raise ValueError(f"an SVM needs two classes, but every image is a {classes[0]!r}")
    return classes


def _fit_pca(rows: Levels, settings: Settings, threads: int | None) -> PrincipalComponents:
    if all(np.array_equal(row, rows[0]) for row in rows[1:]):
        stage = "" if settings.binarize is None else f" once binarized at {settings.binarize:g}"
        raise ValueError(f"there is nothing to learn, because no two images differ{stage}")
    count, energy = settings.components, settings.energy or float(DEFAULT_ENERGY)
    if count is not None and count > (most := min(len(rows) - 1, rows.shape[1])):
        raise ValueError(
            f"{len(rows)} images of {rows.shape[1]} pixels have {most} components, not {count}"
        )
    arrays = _core.pca_axes(rows, count or energy / 100, threads=threads)["arrays"]
    # The core keeps enough components to exceed the energy, but reaching it is enough.
    count = count or PrincipalComponents(arrays, threads).components_for(energy)
    return PrincipalComponents({**arrays, "coeff": arrays["coeff"][:, :count].copy()}, threads)


def _train_svm(y: NDArray[np.int64], scores: Floats, reader: Reader) -> TrainedSVM:
    settings, options, search = reader.settings, reader.settings.svm, None
    shared: dict[str, Any] = {
        "class_weight": "balanced" if settings.balanced else None,
        "threads": reader.threads,
        "progress": reader.show_progress and is_watched(),
    }
    if options is None:
        scoring: Any = "balanced_accuracy" if settings.balanced else "accuracy"
        with warnings.catch_warnings():
            # Tied scores put the best point on an edge, and the user cannot widen this grid.
            warnings.simplefilter("ignore", EdgeWarning)
            search = grid_search(
                y, scores, C=C_GRID, gamma=GAMMA_GRID / scores.var(axis=0).sum(),
                folds=min(FOLDS, len(y)), scoring=scoring, refit=False, **shared,
            )  # fmt: skip
        options = f"-c {search.best_C!r} -g {search.best_gamma!r}"
    options += " -q -b 1" if settings.probability else " -q"
    return TrainedSVM(svmtrain(y, scores, options, **shared), search)
