"""The scores of a search over its grid."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, MultipleLocator

from margrave._search import SearchResult
from margrave.plot._canvas import axes_or_new, require

_SCORES = {
    "accuracy": "accuracy (%)",
    "balanced_accuracy": "balanced accuracy (%)",
    "mean_squared_error": "mean squared error",
}


def search_scores(
    result: SearchResult, ax: Axes | None = None, *, step: float | None = None
) -> Axes:
    """Contours, `step` apart, of a search's scores; a curve if only one parameter varied.

    Of three or more parameters, the first two are drawn with the others at their best values.
    """
    require(result, "result", SearchResult)
    names = list(result.axes)
    shown = [axis for axis, size in enumerate(result.scores.shape) if size > 1][:2]
    if not shown:
        raise ValueError("the search has only one point, so there is nothing to draw")
    scores = result.scores[
        tuple(
            slice(None) if axis in shown else place for axis, place in enumerate(result.best_index)
        )
    ]

    ax = axes_or_new(ax)
    coordinates, best = [], []
    for side, (axis, ruler) in enumerate(zip(shown, (ax.xaxis, ax.yaxis), strict=False)):
        label, values = _scale(names[axis], result.axes[names[axis]])
        best.append(values[result.best_index[axis]])
        ruler.set_label_text(label)
        ruler.set_major_locator(
            MaxNLocator(integer=names[axis] in ("C", "gamma", "degree", "kernel"))
        )
        coordinates.append(np.sort(values))
        scores = scores.take(np.argsort(values), side)

    if len(shown) == 1:
        ax.plot(coordinates[0], scores, marker=".")
        ax.set_ylabel(_SCORES[result.scoring])
        best.append(result.best_score)
    else:
        colours = "viridis_r" if result.scoring == "mean_squared_error" else "viridis"
        locator = MultipleLocator(step) if step else MaxNLocator(12)
        filled = ax.contourf(*coordinates, scores.T, locator=locator, cmap=colours)
        ax.figure.colorbar(filled, ax=ax, label=_SCORES[result.scoring])
    ax.plot(*best, marker="*", markersize=14, color="red", markeredgecolor="white", clip_on=False)
    settings = (
        f"{name} = {value:.4g}" for name, value in result.best_params.items() if name != "kernel"
    )
    ax.set_title(", ".join([f"Best: {result.best_score:.4g}", *settings]))
    return ax


def _scale(name: str, values: Any) -> tuple[str, Any]:
    """An axis's label, and where its values lie on it."""
    if name == "kernel":
        return "kernel (place in the list)", np.arange(len(values))
    if name in ("C", "gamma") and min(values) > 0:
        return f"log2 {name}", np.log2(values)
    return name, np.array(values)
