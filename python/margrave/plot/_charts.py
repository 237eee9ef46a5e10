"""Charts of a recogniser's components and of its answers."""

from __future__ import annotations

from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.ticker import MaxNLocator

from margrave._images.evaluation import Evaluation, name_of
from margrave._images.recognizer import Recognizer
from margrave._pca import PrincipalComponents
from margrave.plot._canvas import BLUE, RED, axes_or_new, require, shortened, verbatim

# More classes leave no room for every name and count.
_MOST_NAMED = 50
# What fits along an axis: upright letters, and the font sizes of all names together.
_AXIS_LETTERS, _AXIS_POINTS = 50, 300
# From this shade on, a count is easier to read in white.
_DARK = 0.6


def explained_variance(source: Recognizer | PrincipalComponents, ax: Axes | None = None) -> Axes:
    """The variance that the leading components hold together, with those kept marked."""
    require(source, "source", Recognizer, PrincipalComponents)
    pca = source.pca if isinstance(source, Recognizer) else source
    if not pca.explained.size:
        raise ValueError("there are no components to draw")
    ax = axes_or_new(ax)
    held, kept = np.cumsum([0, *pca.explained]), pca.coeff.shape[1]
    ax.plot(held, color=BLUE)
    ax.fill_between(range(kept + 1), held[: kept + 1], color=BLUE, alpha=0.15, linewidth=0)
    ax.plot(kept, held[kept], "o", color=RED, clip_on=False, label=f"{kept}: {held[kept]:.1f}%")
    ax.legend(title="components kept", loc="lower right")
    ax.set(xlabel="components", ylabel="variance held (%)", xlim=(0, len(held) - 1), ylim=(0, 102))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.grid(alpha=0.3)
    return ax


def confusion_matrix(evaluation: Evaluation, ax: Axes | None = None) -> Axes:
    """How many images of each class, by row, got each answer, by column."""
    require(evaluation, "evaluation", Evaluation)
    counts, ax = evaluation.confusion, axes_or_new(ax)
    # The root keeps a few mistakes visible beside a heavy diagonal.
    shade = PowerNorm(0.5, 0, counts.max())
    ax.imshow(counts, cmap="Blues", norm=shade)
    step = ceil(len(counts) / _MOST_NAMED)
    names = [shortened(name_of(label)) for label in evaluation.classes[::step]]
    points = min(10, _AXIS_POINTS / len(names))
    ax.set_xticks(range(0, len(counts), step), names)
    ax.set_yticks(range(0, len(counts), step), names)
    verbatim(ax.get_xticklabels() + ax.get_yticklabels(), fontsize=points)
    if max(map(len, names)) * len(names) > _AXIS_LETTERS:
        verbatim(ax.get_xticklabels(), rotation=60, ha="right", rotation_mode="anchor")
    ax.set(xlabel="answer", ylabel="true class")
    if step == 1:
        for row, column in np.argwhere(counts):
            count = counts[row, column]
            colour = "white" if shade(count) > _DARK else "black"
            ax.text(column, row, str(count), color=colour, size=points, ha="center", va="center")
    return ax
