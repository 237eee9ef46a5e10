"""Sheets of small captioned images."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil
from pathlib import PureWindowsPath
from typing import Any, NamedTuple, TypeVar

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from margrave._arrays import as_integer
from margrave._drawing.canvas import RED, figure_or_new, require_type, shortened, verbatim
from margrave._recognizer.base import BaseRecognizer
from margrave._recognizer.evaluation import Evaluation, name_of
from margrave._recognizer.learning import Gallery, flattened
from margrave._recognizer.pixels import Levels
from margrave._recognizer.reading import ImagesLike, sources_of

_Item = TypeVar("_Item")
# The tiles in a row if captions are short, and the pairs of tiles in a row of `matches`.
_COLUMNS, _PAIRS = 8, 3
# The least and greatest ratio of a tile's height to its width.
_ASPECTS = 0.3, 2
# The gap between pairs, as a fraction of a tile's width.
_PAIR_GAP = 0.25
# In inches: a tile's least width, a letter's width and a line's height.
_TILE, _LETTER, _LINE = 1.1, 0.075, 0.17


class _Tile(NamedTuple):
    image: NDArray[Any]
    caption: Sequence[str]
    wrong: bool = False
    # The values that are drawn black and white.
    limits: tuple[float, float] = (0, 1)


def components(
    recognizer: BaseRecognizer, figure: Figure | None = None, *, count: int = 15
) -> Figure:
    """Draw the mean image and the leading components, with the variance that each explains.

    Parameters
    ----------
    recognizer : Recognizer
        A fitted recogniser.
    figure : matplotlib.figure.Figure, optional
        Where to draw; it is resized to fit the images. The default is a new figure.
    count : int, default=15
        The most components to draw.

    Returns
    -------
    figure : matplotlib.figure.Figure

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from margrave import Recognizer, plot
    >>> X, y = load_digits(return_X_y=True)
    >>> images = X.reshape(-1, 8, 8) / 16
    >>> recognizer = Recognizer(classifier="nearest").fit(images[:200], y[:200])
    >>> len(plot.components(recognizer, count=7).axes)
    8
    """
    require_type(recognizer, "recognizer", BaseRecognizer)
    tiles = [_Tile(recognizer.mean, ["mean"])]
    for index, image in enumerate(recognizer.components[: as_integer(count, "count", 1)]):
        caption, extreme = f"{index + 1}: {recognizer.pca.explained[index]:.1f}%", abs(image).max()
        tiles.append(_Tile(image, [caption], limits=(-extreme, extreme)))
    return _sheet(tiles, figure)


def reconstructions(
    recognizer: BaseRecognizer,
    images: Evaluation | ImagesLike,
    figure: Figure | None = None,
    *,
    count: int = 8,
) -> Figure:
    """Draw images above their reconstructions from the principal components.

    Parameters
    ----------
    recognizer : Recognizer
        A fitted recogniser.
    images : Evaluation or images
        The images to choose from, in any form that a `Recognizer` takes.
    figure : matplotlib.figure.Figure, optional
        Where to draw; it is resized to fit the images. The default is a new figure.
    count : int, default=8
        The most images to draw. They are taken at even intervals.

    Returns
    -------
    figure : matplotlib.figure.Figure

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from margrave import Recognizer, plot
    >>> X, y = load_digits(return_X_y=True)
    >>> images = X.reshape(-1, 8, 8) / 16
    >>> recognizer = Recognizer(classifier="nearest").fit(images[:200], y[:200])
    >>> len(plot.reconstructions(recognizer, images[200:], count=4).axes)
    8
    """
    require_type(recognizer, "recognizer", BaseRecognizer)
    _, before = _sample(recognizer, images, count)
    after = recognizer.pca.inverse_transform(recognizer.pca.transform(flattened(before)))
    tiles = [_Tile(image, ["before"]) for image in before]
    tiles += [_Tile(image, ["after"]) for image in after.reshape(before.shape)]
    return _sheet(tiles, figure, len(before))


def matches(
    recognizer: BaseRecognizer,
    images: Evaluation | ImagesLike,
    figure: Figure | None = None,
    *,
    count: int = 9,
) -> Figure:
    """Draw images beside their nearest training images.

    Parameters
    ----------
    recognizer : Recognizer
        A fitted recogniser with `classifier="nearest"`.
    images : Evaluation or images
        The images to choose from, in any form that a `Recognizer` takes.
    figure : matplotlib.figure.Figure, optional
        Where to draw; it is resized to fit the images. The default is a new figure.
    count : int, default=9
        The most images to draw. They are taken at even intervals.

    Returns
    -------
    figure : matplotlib.figure.Figure

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from margrave import Recognizer, plot
    >>> X, y = load_digits(return_X_y=True)
    >>> images = X.reshape(-1, 8, 8) / 16
    >>> recognizer = Recognizer(classifier="nearest").fit(images[:200], y[:200])
    >>> len(plot.matches(recognizer, images[200:], count=3).axes)
    6
    """
    require_type(recognizer, "recognizer", BaseRecognizer)
    gallery = recognizer._fitted.classifier
    if not isinstance(gallery, Gallery):
        raise ValueError("only a recogniser with the classifier 'nearest' has matches")
    names, stack = _sample(recognizer, images, count)
    tiles = []
    nearest = recognizer._nearest(gallery, stack)
    rows, distances = nearest["rows"], nearest["distances"]
    for name, image, row, distance in zip(names, stack, rows, distances, strict=True):
        caption = [f"match at {distance:.3g}", _tail(gallery.names[row])]
        tiles += [
            _Tile(image, ["image", _tail(name)]),
            _Tile(gallery.images[row], caption, limits=(0, 255)),
        ]
    return _sheet(tiles, figure, 2 * _PAIRS, paired=True)


def predictions(evaluation: Evaluation, figure: Figure | None = None, *, count: int = 24) -> Figure:
    """Draw test images under their answers, with the wrong ones in red.

    Parameters
    ----------
    evaluation : Evaluation
        The result of `Recognizer.evaluate`.
    figure : matplotlib.figure.Figure, optional
        Where to draw; it is resized to fit the images. The default is a new figure.
    count : int, default=24
        The most images to draw. They are taken at even intervals.

    Returns
    -------
    figure : matplotlib.figure.Figure

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from margrave import Recognizer, plot
    >>> X, y = load_digits(return_X_y=True)
    >>> images = X.reshape(-1, 8, 8) / 16
    >>> recognizer = Recognizer(classifier="nearest").fit(images[:200], y[:200])
    >>> evaluation = recognizer.evaluate(images[200:400], y[200:400])
    >>> len(plot.predictions(evaluation, count=8).axes)
    8
    """
    require_type(evaluation, "evaluation", Evaluation)
    return _answer_sheet(evaluation, range(evaluation.total), figure, count)


def mistakes(evaluation: Evaluation, figure: Figure | None = None, *, count: int = 24) -> Figure:
    """Draw the test images that got a wrong answer.

    Parameters
    ----------
    evaluation : Evaluation
        A result of `Recognizer.evaluate` with at least one mistake.
    figure : matplotlib.figure.Figure, optional
        Where to draw; it is resized to fit the images. The default is a new figure.
    count : int, default=24
        The most images to draw. They are taken at even intervals.

    Returns
    -------
    figure : matplotlib.figure.Figure

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from margrave import Recognizer, plot
    >>> X, y = load_digits(return_X_y=True)
    >>> images = X.reshape(-1, 8, 8) / 16
    >>> recognizer = Recognizer(classifier="nearest").fit(images[:200], y[:200])
    >>> evaluation = recognizer.evaluate(images[200:400], y[200:400])
    >>> len(plot.mistakes(evaluation, count=4).axes)
    4
    """
    require_type(evaluation, "evaluation", Evaluation)
    if not evaluation.mistakes:
        raise ValueError("every answer is right, so there is nothing to draw")
    return _answer_sheet(evaluation, evaluation.mistakes, figure, count)


def _answer_sheet(
    evaluation: Evaluation, indices: Sequence[int], figure: Figure | None, count: int
) -> Figure:
    tiles = []
    for index in _evenly_spaced(indices, count):
        answer, truth = evaluation.answers[index], evaluation.truth[index]
        caption, wrong = [name_of(answer.label)], answer.label != truth
        if answer.probability is not None:
            caption.append(f"p = {answer.probability:.2f}")
        if wrong:
            caption.append(f"true: {name_of(truth)}")
        tiles.append(_Tile(evaluation.images[index], caption, wrong))
    return _sheet(tiles, figure)


def _sample(
    recognizer: BaseRecognizer, images: Evaluation | ImagesLike, count: int
) -> tuple[list[str], Levels]:
    """The names and pixels of up to `count` images. The others are not read."""
    if isinstance(images, Evaluation):
        indices = _evenly_spaced(range(images.total), count)
        return [images.answers[index].name for index in indices], images.images[indices]
    sources = _evenly_spaced(sources_of(images, recognizer.shape[1]), count)
    return [source.name for source in sources], recognizer._read(sources)


def _evenly_spaced(items: Sequence[_Item], count: int) -> list[_Item]:
    """Evenly spaced items, since images usually come class by class."""
    if not items:
        raise ValueError("there are no images to draw")
    count = min(as_integer(count, "count", 1), len(items))
    return [items[i * len(items) // count] for i in range(count)]


def _tail(path: str) -> str:
    """The last folder and the file name of a Windows or POSIX path."""
    return "/".join(PureWindowsPath(path).parts[-2:])


def _sheet(
    tiles: Sequence[_Tile], figure: Figure | None, columns: int | None = None, paired: bool = False
) -> Figure:
    """Lays the tiles out in rows, and sizes the figure to fit them."""
    captions = [[shortened(line) for line in tile.caption] for tile in tiles]
    width = max(_TILE, _LETTER * max(len(line) for lines in captions for line in lines))
    columns = min(len(tiles), columns or round(_COLUMNS * _TILE / width))
    rows = ceil(len(tiles) / columns)
    aspect = tiles[0].image.shape[0] / tiles[0].image.shape[1]
    height = _TILE * float(np.clip(aspect, *_ASPECTS)) + _LINE * (max(map(len, captions)) + 1)
    figure = figure_or_new(figure)
    gap = _PAIR_GAP if paired else 0
    figure.set_size_inches(columns * width * (1 + gap), rows * height)
    for index, (tile, lines) in enumerate(zip(tiles, captions, strict=True)):
        ax, colour = figure.add_subplot(rows, columns, index + 1), RED if tile.wrong else "black"
        ax.imshow(tile.image, cmap="gray", vmin=tile.limits[0], vmax=tile.limits[1])
        ax.set(xticks=[], yticks=[], anchor="EW"[index % 2] if paired else "C")
        for spine in ax.spines.values():
            spine.set(color=colour, linewidth=2 if tile.wrong else 0.5)
        # A blank line shows that a caption belongs to the image below it.
        caption = "\n" * (index >= columns) + "\n".join(lines)
        verbatim([ax.set_title(caption, pad=4)], color=colour, fontsize=9)
    return figure
