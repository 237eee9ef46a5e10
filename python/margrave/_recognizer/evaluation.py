"""A recogniser's answers, and how they compare with the truth."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from margrave._arrays import Floats
from margrave._recognizer.pixels import Levels
from margrave._recognizer.reading import Label
from margrave._text import printable

# A confusion matrix of more classes would fit no screen, so its entries are listed instead.
_WIDEST_MATRIX = 40


class Recognition(NamedTuple):
    """The answer for one image, as `Recognizer.recognize` returns it.

    Attributes
    ----------
    name : str
        The image's path. An array is named by its position, such as "image 0".
    label : str, int or None
        Its class, or None if every training image is beyond the maximum distance.
    probability : float or None
        With `probability=True`, the probability of that class.
    distance : float or None
        With `classifier="nearest"`, the distance to the nearest training image.
    match : str or None
        With `classifier="nearest"`, the name of that image.

    Examples
    --------
    >>> import numpy as np
    >>> from margrave import Recognizer
    >>> dark, light = np.zeros((2, 2)), np.ones((2, 2))
    >>> recognizer = Recognizer(classifier="nearest").fit([dark, light], ["night", "day"])
    >>> recognizer.recognize(light)
    [Recognition(name='image 0', label='day', probability=None, distance=0.0, match='image 1')]
    """

    name: str
    label: Label | None
    probability: float | None = None
    distance: float | None = None
    match: str | None = None


Recognition.__module__ = "margrave"


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The scores of a recogniser on labelled images, as `Recognizer.evaluate` returns them.

    Printing it gives the tables of `margrave evaluate`.

    Attributes
    ----------
    accuracy : float
        The percentage of right answers.
    right, total : int
        The numbers of right answers and of images.
    summary : str
        Those three as a line of text.
    classes : tuple
        The recogniser's classes, then any that it never learnt, then None for unknown.
    precision, recall, f1 : ndarray of shape (n_classes,)
        In the order of `classes`. An undefined value is NaN.
    confusion : ndarray of shape (n_classes, n_classes)
        Counts of images, with a row for each true class and a column for each answer.
    answers : list of Recognition
        The answer for each image.
    truth : list
        The true class of each image.
    images : ndarray of shape (n_images, height, width)
        The images, as `Recognizer.prepare` gives them.
    mistakes : list of int
        The indices of the wrong answers.

    Examples
    --------
    >>> import numpy as np
    >>> from margrave import Recognizer
    >>> dark, light = np.zeros((2, 2)), np.ones((2, 2))
    >>> recognizer = Recognizer(classifier="nearest").fit([dark, light], ["night", "day"])
    >>> evaluation = recognizer.evaluate([dark, light, 0.4 * light], ["night", "day", "day"])
    >>> evaluation.summary
    'Accuracy = 66.6667% (2/3)'
    >>> evaluation.classes, evaluation.recall, evaluation.mistakes
    (('day', 'night'), array([0.5, 1. ]), [2])
    """

    __module__ = "margrave"

    classes: tuple[Label | None, ...]
    truth: list[Label | None]
    answers: list[Recognition]
    images: Levels

    @cached_property
    def confusion(self) -> NDArray[np.int64]:
        """Counts of images, with a row for each true class and a column for each answer."""
        indices = {label: index for index, label in enumerate(self.classes)}
        counts = np.zeros((len(indices), len(indices)), np.int64)
        for truth, answer in zip(self.truth, self.answers, strict=True):
            counts[indices[truth], indices[answer.label]] += 1
        return counts

    @cached_property
    def mistakes(self) -> list[int]:
        """The indices of the wrong answers."""
        return [i for i, answer in enumerate(self.answers) if answer.label != self.truth[i]]

    @property
    def total(self) -> int:
        return len(self.answers)

    @property
    def right(self) -> int:
        return self.total - len(self.mistakes)

    @property
    def accuracy(self) -> float:
        """The percentage of right answers."""
        return 100 * self.right / self.total

    @property
    def precision(self) -> Floats:
        """The fraction of each class's answers that were right; NaN if there were none."""
        return self._right_over(self.confusion.sum(axis=0))

    @property
    def recall(self) -> Floats:
        """The fraction of each class's images that were recognised; NaN if there were none."""
        return self._right_over(self.confusion.sum(axis=1))

    @property
    def f1(self) -> Floats:
        return self._right_over((self.confusion.sum(axis=0) + self.confusion.sum(axis=1)) / 2)

    @property
    def summary(self) -> str:
        return f"Accuracy = {self.accuracy:g}% ({self.right}/{self.total})"

    def __repr__(self) -> str:
        return f"<margrave.Evaluation: {self.summary}>"

    def __str__(self) -> str:
        return "\n\n".join([self.summary, _aligned(class_table(self)), self._confusion_text()])

    def _right_over(self, counts: NDArray[Any]) -> Floats:
        fractions: Floats = self.confusion.diagonal() / np.where(counts, counts, np.nan)
        return fractions

    def _confusion_text(self) -> str:
        names, counts = [name_of(label) for label in self.classes], self.confusion
        if len(names) > _WIDEST_MATRIX:
            entries = np.argwhere(counts - np.diag(counts.diagonal()))
            rows = [[names[i], names[j], str(counts[i, j])] for i, j in entries]
            return "Confusions\n" + _aligned([["class", "answer", "images"], *rows])
        rows = [[name, *map(str, row)] for name, row in zip(names, counts, strict=True)]
        title = "Confusion matrix (a row for each true class, a column for each answer)\n"
        return title + _aligned([["", *names], *rows])


def name_of(label: Label | None) -> str:
    return "unknown" if label is None else printable(str(label))


def class_table(evaluation: Evaluation) -> list[list[str]]:
    """A heading, and a row of measures for each class."""
    measures = np.column_stack([evaluation.precision, evaluation.recall, evaluation.f1])
    rows = zip(evaluation.classes, measures, evaluation.confusion.sum(axis=1), strict=True)
    return [["class", "precision", "recall", "F1", "images"]] + [
        [name_of(label), *("-" if np.isnan(x) else f"{x:.3f}" for x in values), str(count)]
        for label, values, count in rows
    ]


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    """A text table. The first column is aligned left, and the others right."""
    # A folder's name need not be valid Unicode, and `print` would refuse it.
    rows = [[cell.encode(errors="backslashreplace").decode() for cell in row] for row in rows]
    widths = [max(map(_display_width, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        pads = [
            " " * (width - _display_width(cell)) for cell, width in zip(row, widths, strict=True)
        ]
        cells = [pad + cell for pad, cell in zip(pads, row, strict=True)]
        lines.append("  ".join([row[0] + pads[0], *cells[1:]]))
    return "\n".join(lines)


def _display_width(text: str) -> int:
    """The width of text on a terminal."""
    spacing = (letter for letter in text if not unicodedata.combining(letter))
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in spacing)
