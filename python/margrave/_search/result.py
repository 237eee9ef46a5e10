"""What a search found."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from margrave._arrays import Floats
from margrave._pickles import require_format
from margrave._svm.model import Model

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A point of the grid: its place along each axis.
Point: TypeAlias = tuple[int, ...]
Scoring: TypeAlias = Literal["accuracy", "balanced_accuracy", "mean_squared_error"]

_PICKLE_FORMAT = 1
# A best value at one of these is not on the edge, since the grid cannot usefully go further.
_LIMITS = {("nu", 1), ("epsilon", 0), ("degree", 1), ("coef0", 0)}


@dataclass(frozen=True, eq=False, repr=False)
class SearchResult:
    """What `grid_search` found.

    Attributes
    ----------
    best_params : dict
        The best value of each parameter that was searched.
    best_C, best_gamma : float or None
        The best C and gamma, or None for one that was not searched.
    best_score : float
        The score at the best point.
    best_index : tuple of int
        The index of the best point in `scores`.
    model : Model or None
        The model trained on all rows at the best point, or None without `refit`.
    predictions : ndarray of shape (n_samples,)
        The cross-validated predictions at the best point. A row of weight 0 has NaN.
    axes : dict
        The values of each parameter that was searched, in the order of the dimensions of `scores`.
    scoring : str
        The name of the score.
    scores : ndarray
        The score of every point, or NaN where it failed.
    converged : ndarray of bool
        For every point, whether all its fits reached the tolerance.
    failures : dict
        The cause of each failure, by the point's index in `scores`.
    on_edge : tuple of str
        The parameters whose best value is the least or greatest of three or more.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from margrave import grid_search
    >>> X, y = load_iris(return_X_y=True)
    >>> result = grid_search(y, X, "-g 0.1", C=[0.01, 4])
    >>> result.best_C, result.scores.shape, result.model.nr_class
    (4.0, (2,), 3)
    """

    __module__ = "margrave"

    axes: dict[str, Sequence[Any]]
    scoring: Scoring
    scores: Floats
    converged: NDArray[np.bool_]
    failures: dict[Point, str]
    best_index: Point
    predictions: Floats
    model: Model | None

    @property
    def best_params(self) -> dict[str, Any]:
        places = zip(self.axes.items(), self.best_index, strict=True)
        return {name: values[place] for (name, values), place in places}

    @property
    def best_score(self) -> float:
        return float(self.scores[self.best_index])

    @property
    def best_C(self) -> float | None:
        return self.best_params.get("C")

    @property
    def best_gamma(self) -> float | None:
        return self.best_params.get("gamma")

    @property
    def on_edge(self) -> tuple[str, ...]:
        """The parameters whose best value is the least or greatest of three or more."""
        return tuple(
            name
            for name, best in self.best_params.items()
            if name != "kernel"
            and len(values := self.axes[name]) > 2
            and best in (min(values), max(values))
            and (name, best) not in _LIMITS
        )

    def plot(self, ax: Axes | None = None, *, step: float | None = None) -> Axes:
        """Draw the scores as contours, or as a curve for one parameter. This needs matplotlib.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. The default is a new figure.
        step : float, optional
            The difference in score between neighbouring contours.

        Returns
        -------
        ax : matplotlib.axes.Axes
        """
        from margrave._drawing.search import draw_search

        return draw_search(self.axes, self.scores, self.best_index, self.scoring, ax, step)

    def __getstate__(self) -> dict[str, Any]:
        return {"format": _PICKLE_FORMAT, **vars(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        require_format(state, _PICKLE_FORMAT, "this result was")
        del state["format"]
        vars(self).update(state)

    def __repr__(self) -> str:
        best = (f"{k}={v}" if k == "kernel" else f"{k}={v:g}" for k, v in self.best_params.items())
        facts = [f"{self.scoring} {self.best_score:g}", *best, f"best of {self.scores.size}"]
        return f"<margrave.SearchResult: {', '.join(facts)}>"
