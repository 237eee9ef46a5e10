"""What a search found."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from margrave._arrays import Floats
from margrave._svm.model import Model

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A point of the grid: its place along each axis.
Point: TypeAlias = tuple[int, ...]
Scoring: TypeAlias = Literal["accuracy", "balanced_accuracy", "mean_squared_error"]

_PICKLE_FORMAT = 1
# Values beyond which there is nothing to try.
_LIMITS = {("nu", 1), ("epsilon", 0), ("degree", 1), ("coef0", 0)}


@dataclass(frozen=True, eq=False, repr=False)
class SearchResult:
    """What `grid_search` found."""

    __module__ = "margrave"

    axes: dict[str, Sequence[Any]]
    """The values of each parameter searched, in the order of the dimensions of `scores`."""
    scoring: Scoring
    scores: Floats
    """The score of every point; NaN where it failed."""
    converged: NDArray[np.bool_]
    """Whether all of a point's fits reached the tolerance."""
    failures: dict[Point, str]
    """Why each point that failed did so, by its index in `scores`."""
    best_index: Point
    predictions: Floats
    """At the best point, each row's prediction by the model that did not see it."""
    model: Model | None
    """Trained on all rows at the best point, unless `refit` was off."""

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
        """The parameters, of those with three or more values, whose best value is an end."""
        return tuple(
            name
            for name, best in self.best_params.items()
            if name != "kernel"
            and len(values := self.axes[name]) > 2
            and best in (min(values), max(values))
            and (name, best) not in _LIMITS
        )

    def plot(self, ax: Axes | None = None, *, step: float | None = None) -> Axes:
        """Draw the scores, with contours `step` apart. This needs matplotlib."""
        from margrave._drawing.search import draw_search

        return draw_search(self.axes, self.scores, self.best_index, self.scoring, ax, step)

    def __getstate__(self) -> dict[str, Any]:
        return {"format": _PICKLE_FORMAT, **vars(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if (found := state.pop("format")) != _PICKLE_FORMAT:
            raise ValueError(f"this result was pickled in format {found}; upgrade margrave")
        vars(self).update(state)

    def __repr__(self) -> str:
        best = (f"{k}={v}" if k == "kernel" else f"{k}={v:g}" for k, v in self.best_params.items())
        facts = [f"{self.scoring} {self.best_score:g}", *best, f"best of {self.scores.size}"]
        return f"<margrave.SearchResult: {', '.join(facts)}>"
