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
from margrave._images.pixels import Levels
from margrave._images.reading import Label
from margrave._text import printable

# A confusion matrix of more classes is listed by its entries, since it fits no screen.
_WIDEST_MATRIX = 40


class Recognition(NamedTuple):
    """The answer for one image. A field that does not apply is None."""

    name: str
    """The image's path, or its place among those given."""
    label: Label | None
    """Its class; None if the nearest training image is beyond the maximum distance."""
    probability: float | None = None
    distance: float | None = None
    match: str | None = None
    """The name of the nearest training image."""


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """Answers beside the truth. It prints as `margrave evaluate` does."""

    __module__ = "margrave"

    classes: tuple[Label | None, ...]
    """The order of every table: the recogniser's classes, any others, and None for unknown."""
    truth: list[Label | None]
    answers: list[Recognition]
    images: Levels
    """The images as the recogniser saw them."""

    @cached_property
    def confusion(self) -> NDArray[np.int64]:
        """The number of images of each class, by row, that got each answer, by column."""
        places = {label: place for place, label in enumerate(self.classes)}
        counts = np.zeros((len(places), len(places)), np.int64)
        for truth, answer in zip(self.truth, self.answers, strict=True):
            counts[places[truth], places[answer.label]] += 1
        return counts

    @cached_property
    def mistakes(self) -> list[int]:
        """The places of the wrong answers."""
        return [i for i, answer in enumerate(self.answers) if answer.label != self.truth[i]]

    @property
    def total(self) -> int:
        return len(self.answers)

    @property
    def right(self) -> int:
        return self.total - len(self.mistakes)

    @property
    def accuracy(self) -> float:
        """In percent."""
        return 100 * self.right / self.total

    @property
    def precision(self) -> Floats:
        """The fraction of each class's answers that were right; NaN if there were none."""
        return self._hits_over(self.confusion.sum(axis=0))

    @property
    def recall(self) -> Floats:
        """The fraction of each class's images that were recognised; NaN if there were none."""
        return self._hits_over(self.confusion.sum(axis=1))

    @property
    def f1(self) -> Floats:
        return self._hits_over((self.confusion.sum(axis=0) + self.confusion.sum(axis=1)) / 2)

    @property
    def summary(self) -> str:
        return f"Accuracy = {self.accuracy:g}% ({self.right}/{self.total})"

    def __repr__(self) -> str:
        return f"<margrave.Evaluation: {self.summary}>"

    def __str__(self) -> str:
        return "\n\n".join([self.summary, _aligned(class_table(self)), self._confusion_text()])

    def _hits_over(self, counts: NDArray[Any]) -> Floats:
        shares: Floats = self.confusion.diagonal() / np.where(counts, counts, np.nan)
        return shares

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
    """A table with its first column to the left and the others to the right."""
    # A folder's name need not be valid Unicode, and `print` would refuse it.
    rows = [[cell.encode(errors="backslashreplace").decode() for cell in row] for row in rows]
    widths = [max(map(_columns, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        pads = [" " * (width - _columns(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [pad + cell for pad, cell in zip(pads, row, strict=True)]
        lines.append("  ".join([row[0] + pads[0], *cells[1:]]))
    return "\n".join(lines)


def _columns(text: str) -> int:
    """The width of text on a terminal."""
    spacing = (letter for letter in text if not unicodedata.combining(letter))
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in spacing)
