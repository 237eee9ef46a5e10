"""Pictures of models, searches and recognisers. They need matplotlib, from the extra `plot`.

A chart is drawn on `ax`, and a sheet of images on `figure`. The default is a new pyplot figure.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from margrave._drawing.canvas import require_type
from margrave._drawing.regions import decision_regions
from margrave._recognizer.charts import class_regions, confusion_matrix, explained_variance
from margrave._recognizer.sheets import components, matches, mistakes, predictions, reconstructions
from margrave._search import SearchResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = [
    "class_regions",
    "components",
    "confusion_matrix",
    "decision_regions",
    "explained_variance",
    "matches",
    "mistakes",
    "predictions",
    "reconstructions",
    "search_scores",
]


def search_scores(
    result: SearchResult, ax: Axes | None = None, *, step: float | None = None
) -> Axes:
    """Draw the scores of a grid search, with a star at the best point.

    One parameter gives a curve, and two give contours. Of three or more, the first two are drawn
    with the others at their best values.

    Parameters
    ----------
    result : SearchResult
        The result of `grid_search`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    step : float, optional
        The difference in score between neighbouring contours.

    Returns
    -------
    ax : matplotlib.axes.Axes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from margrave import grid_search, plot
    >>> X, y = load_iris(return_X_y=True)
    >>> plot.search_scores(grid_search(y, X, C=[1, 8], gamma=[0.1, 1])).get_xlabel()
    'log2 C'
    """
    require_type(result, "result", SearchResult)
    return result.plot(ax, step=step)
