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
from margrave._images.evaluation import Evaluation, name_of
from margrave._images.learning import Gallery, as_rows
from margrave._images.pixels import Levels
from margrave._images.reading import ImagesLike
from margrave._images.recognizer import Recognizer
from margrave.plot._canvas import RED, figure_or_new, require, shortened, verbatim

_Item = TypeVar("_Item")
# What fits the width of a page: tiles with short captions, and pairs with paths.
_COLUMNS, _PAIRS = 8, 3
# The flattest and tallest room for an image, as height over width.
_ASPECTS = 0.3, 2
# The share of a tile's width that is added to set pairs apart.
_PAIR_GAP = 0.25
# In inches: a tile's least width, and a caption's letter and line.
_TILE, _LETTER, _LINE = 1.1, 0.075, 0.17


class _Tile(NamedTuple):
    image: NDArray[Any]
    caption: Sequence[str]
    wrong: bool = False
    # The values that are drawn black and white.
    limits: tuple[float, float] = (0, 1)


def components(recognizer: Recognizer, figure: Figure | None = None, *, count: int = 15) -> Figure:
    """The mean image and the leading components, with their shares of the variance."""
    require(recognizer, "recognizer", Recognizer)
    tiles = [_Tile(recognizer.mean, ["mean"])]
    for place, image in enumerate(recognizer.components[: as_integer(count, "count", 1)]):
        caption, reach = f"{place + 1}: {recognizer.pca.explained[place]:.1f}%", abs(image).max()
        tiles.append(_Tile(image, [caption], limits=(-reach, reach)))
    return _sheet(tiles, figure)


def reconstructions(
    recognizer: Recognizer,
    images: Evaluation | ImagesLike,
    figure: Figure | None = None,
    *,
    count: int = 8,
) -> Figure:
    """Images from across those given, each above what its projection keeps of it."""
    require(recognizer, "recognizer", Recognizer)
    _, before = _sample(recognizer, images, count)
    after = recognizer.pca.inverse_transform(recognizer.pca.transform(as_rows(before)))
    tiles = [_Tile(image, ["before"]) for image in before]
    tiles += [_Tile(image, ["after"]) for image in after.reshape(before.shape)]
    return _sheet(tiles, figure, len(before))


def matches(
    recognizer: Recognizer,
    images: Evaluation | ImagesLike,
    figure: Figure | None = None,
    *,
    count: int = 9,
) -> Figure:
    """Images from across those given, each beside its nearest training image."""
    require(recognizer, "recognizer", Recognizer)
    gallery = recognizer._knowledge.classifier
    if not isinstance(gallery, Gallery):
        raise ValueError("only a recogniser with the classifier 'nearest' has matches")
    names, stack = _sample(recognizer, images, count)
    tiles = []
    rows, distances = recognizer._nearest(gallery, stack)
    for name, image, row, far in zip(names, stack, rows, distances, strict=True):
        caption = [f"match at {far:.3g}", _tail(gallery.names[row])]
        tiles += [
            _Tile(image, ["image", _tail(name)]),
            _Tile(gallery.images[row], caption, limits=(0, 255)),
        ]
    return _sheet(tiles, figure, 2 * _PAIRS, paired=True)


def predictions(evaluation: Evaluation, figure: Figure | None = None, *, count: int = 24) -> Figure:
    """Images from across an evaluation under their answers, with the wrong ones in red."""
    require(evaluation, "evaluation", Evaluation)
    return _answers(evaluation, range(evaluation.total), figure, count)


def mistakes(evaluation: Evaluation, figure: Figure | None = None, *, count: int = 24) -> Figure:
    """Images from across those that got a wrong answer."""
    require(evaluation, "evaluation", Evaluation)
    if not evaluation.mistakes:
        raise ValueError("every answer is right, so there is nothing to draw")
    return _answers(evaluation, evaluation.mistakes, figure, count)


def _answers(
    evaluation: Evaluation, places: Sequence[int], figure: Figure | None, count: int
) -> Figure:
    tiles = []
    for place in _spread(places, count):
        answer, truth = evaluation.answers[place], evaluation.truth[place]
        caption, wrong = [name_of(answer.label)], answer.label != truth
        if answer.probability is not None:
            caption.append(f"p = {answer.probability:.2f}")
        if wrong:
            caption.append(f"true: {name_of(truth)}")
        tiles.append(_Tile(evaluation.images[place], caption, wrong))
    return _sheet(tiles, figure)


def _sample(
    recognizer: Recognizer, images: Evaluation | ImagesLike, count: int
) -> tuple[list[str], Levels]:
    """The names and pixels of a few of the images. Only those few are read."""
    if isinstance(images, Evaluation):
        places = _spread(range(images.total), count)
        return [images.answers[place].name for place in places], images.images[places]
    sources = _spread(recognizer._sources(images), count)
    return [source.name for source in sources], recognizer._read(sources)


def _spread(items: Sequence[_Item], count: int) -> list[_Item]:
    """Evenly spaced items, since images usually come class by class."""
    if not items:
        raise ValueError("there are no images to draw")
    count = min(as_integer(count, "count", 1), len(items))
    return [items[i * len(items) // count] for i in range(count)]


def _tail(path: str) -> str:
    """A file and its folder, from a path of any system."""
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
    for place, (tile, lines) in enumerate(zip(tiles, captions, strict=True)):
        ax, colour = figure.add_subplot(rows, columns, place + 1), RED if tile.wrong else "black"
        ax.imshow(tile.image, cmap="gray", vmin=tile.limits[0], vmax=tile.limits[1])
        ax.set(xticks=[], yticks=[], anchor="EW"[place % 2] if paired else "C")
        for spine in ax.spines.values():
            spine.set(color=colour, linewidth=2 if tile.wrong else 0.5)
        # A blank line shows that a caption belongs to the image below it.
        caption = "\n" * (place >= columns) + "\n".join(lines)
        verbatim([ax.set_title(caption, pad=4)], color=colour, fontsize=9)
    return figure
