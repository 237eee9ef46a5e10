"""The scores of a search over its grid."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, MultipleLocator

from margrave._arrays import Floats
from margrave._drawing.canvas import axes_or_new

_SCORES = {
    "accuracy": "accuracy (%)",
    "balanced_accuracy": "balanced accuracy (%)",
    "mean_squared_error": "mean squared error",
}


def draw_search(
    grid: Mapping[str, Sequence[Any]],
    scores: Floats,
    best_index: tuple[int, ...],
    scoring: str,
    ax: Axes | None,
    step: float | None,
) -> Axes:
    """Draws the first two parameters that vary, with any others at their best values."""
    shown = [name for name, values in grid.items() if len(values) > 1][:2]
    if not shown:
        raise ValueError("the search has only one point, so there is nothing to draw")
    best, best_score = dict(zip(grid, best_index, strict=True)), float(scores[best_index])
    scores = scores[tuple(slice(None) if name in shown else best[name] for name in grid)]

    ax = axes_or_new(ax)
    coordinates, star = [], []
    for dimension, (name, axis) in enumerate(zip(shown, (ax.xaxis, ax.yaxis), strict=False)):
        label, values = _scale(name, grid[name])
        star.append(values[best[name]])
        axis.set_label_text(label)
        axis.set_major_locator(MaxNLocator(integer=name in ("C", "gamma", "degree", "kernel")))
        coordinates.append(np.sort(values))
        scores = scores.take(np.argsort(values), dimension)

    if len(shown) == 1:
        ax.plot(coordinates[0], scores, marker=".")
        ax.set_ylabel(_SCORES[scoring])
        star.append(best_score)
    else:
        colours = "viridis_r" if scoring == "mean_squared_error" else "viridis"
        locator = MultipleLocator(step) if step else MaxNLocator(12)
        filled = ax.contourf(*coordinates, scores.T, locator=locator, cmap=colours)
        ax.figure.colorbar(filled, ax=ax, label=_SCORES[scoring])
    ax.plot(*star, marker="*", markersize=14, color="red", markeredgecolor="white", clip_on=False)
    settings = (f"{name} = {grid[name][best[name]]:.4g}" for name in grid if name != "kernel")
    ax.set_title(", ".join([f"Best: {best_score:.4g}", *settings]))
    return ax


def _scale(name: str, values: Any) -> tuple[str, Any]:
    """An axis's label, and where its values lie on it."""
    if name == "kernel":
        return "kernel (place in the list)", np.arange(len(values))
    if name in ("C", "gamma") and min(values) > 0:
        return f"log2 {name}", np.log2(values)
    return name, np.array(values)
