"""Charts of a recogniser's components and of its answers."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.ticker import MaxNLocator

from margrave._images.evaluation import Evaluation, name_of
from margrave._pca import PrincipalComponents
from margrave.plot._canvas import BLUE, RED, axes_or_new, shortened, verbatim

if TYPE_CHECKING:
    from margrave._images.recognizer import Recognizer

# More classes leave no room for every name and count.
_MOST_NAMED = 50


def explained_variance(source: Recognizer | PrincipalComponents, ax: Axes | None = None) -> Axes:
    """The variance that the leading components hold together, with those kept marked."""
    pca, ax = source if isinstance(source, PrincipalComponents) else source.pca, axes_or_new(ax)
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
    counts, ax = evaluation.confusion, axes_or_new(ax)
    # The root keeps a few mistakes visible beside a heavy diagonal.
    shade = PowerNorm(0.5, 0, counts.max())
    ax.imshow(counts, cmap="Blues", norm=shade)
    step = -(-len(counts) // _MOST_NAMED)
    names = [shortened(name_of(label)) for label in evaluation.classes[::step]]
    points = min(10, 300 / len(names))
    ax.set_xticks(range(0, len(counts), step), names)
    ax.set_yticks(range(0, len(counts), step), names)
    verbatim(ax.get_xticklabels() + ax.get_yticklabels(), fontsize=points)
    if max(map(len, names)) * len(names) > _MOST_NAMED:
        verbatim(ax.get_xticklabels(), rotation=60, ha="right", rotation_mode="anchor")
    ax.set(xlabel="answer", ylabel="true class")
    for row, column in np.argwhere(counts) if step == 1 else ():
        count = counts[row, column]
        colour = "white" if shade(count) > 0.6 else "black"
        ax.text(column, row, str(count), color=colour, size=points, ha="center", va="center")
    return ax
