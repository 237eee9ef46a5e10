"""What a model of one or two features predicts everywhere."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from margrave import _messages
from margrave._arrays import Floats, MatrixLike, as_dense, as_vector, is_sparse
from margrave._images.evaluation import Evaluation, name_of
from margrave._model import Model
from margrave.plot._canvas import BLUE, axes_or_new, shortened, verbatim

if TYPE_CHECKING:
    from margrave._images.recognizer import Recognizer

_STEPS = 400
_MOST_IN_LEGEND = 20


def decision_regions(
    model: Model,
    X: MatrixLike,
    y: ArrayLike,
    ax: Axes | None = None,
    *,
    names: Mapping[Any, str] | None = None,
) -> Axes:
    """The rows of `X` over a model's predictions, with its support vectors ringed.

    `X` has two columns, or for regression one or two. `names` gives the legend's text by label.
    """
    regression, y = _messages.is_regression(model._core), as_vector(y, "y")
    if model._core.names[1] == "precomputed":
        raise ValueError("a model with a precomputed kernel has no features to draw")
    given: Any = X if is_sparse(X) else as_dense(X, "X")
    require_drawable(given.shape[1], regression)
    rows = np.asarray(given.toarray() if is_sparse(X) else given, np.float64)
    if len(y) != len(rows) or not np.isfinite(rows).all():
        raise ValueError(f"X must have a finite row for each of the {len(y)} values of y")
    # A model from a file lacks the last columns if they are all zero.
    vectors: Any = model.SVs.copy()
    vectors.resize((model.totalSV, rows.shape[1]))
    support, ax = vectors.toarray(), axes_or_new(ax)
    sides = [_side(column) for column in np.vstack([rows, support]).T]
    grid = np.stack(np.meshgrid(*sides), axis=-1)
    predicted = model._predict(grid.reshape(-1, len(sides)), None, None)[0].reshape(grid.shape[:-1])

    dot: dict[str, Any] = {"s": 22, "edgecolors": "white", "linewidths": 0.4, "zorder": 2}
    ax.set(xlabel="feature 1", ylabel="feature 2" if len(sides) == 2 else "target")
    if len(sides) == 1:
        ax.plot(sides[0], predicted, color="black", label="prediction")
        ax.scatter(rows[:, 0], y, color=BLUE, **dot)
        # A model keeps no targets, so its vectors are found among the rows.
        support = np.column_stack([rows, y])[_training_rows(model, rows, support)]
    elif regression:
        filled = ax.contourf(*sides, predicted, levels=12)
        ax.figure.colorbar(filled, ax=ax, label="prediction")
        ax.scatter(rows[:, 0], rows[:, 1], c=y, **dot).set_clim(*filled.get_clim())
    else:
        if model._core.names[0] == "one_class":
            y, names = model._predict(rows, None, None)[0], {1: "normal", -1: "outlier"}
        _classes(ax, sides, predicted, rows, y, names or {}, dot)
    ring: dict[str, Any] = {"facecolors": "none", "edgecolors": "black", "linewidths": 0.6}
    ax.scatter(support[:, 0], support[:, 1], s=60, label="support vector", **ring)
    _legend(ax, outside=not regression)
    return ax


def class_regions(recognizer: Recognizer, evaluation: Evaluation, ax: Axes | None = None) -> Axes:
    """`decision_regions` for the images of an evaluation, if an SVM has just two components."""
    if recognizer.model is None or len(recognizer.components) != 2:
        raise ValueError("only a recogniser with an SVM and two components has regions to draw")
    names = dict(enumerate(map(name_of, evaluation.classes)))
    y = [evaluation.classes.index(label) for label in evaluation.truth]
    scores = recognizer._scores(evaluation.images)
    ax = decision_regions(recognizer.model, scores, y, ax, names=names)
    ax.set(xlabel="component 1", ylabel="component 2")
    return ax


def require_drawable(features: int, regression: bool) -> None:
    if features != 2 and not (regression and features == 1):
        raise ValueError(f"a picture needs two features, or one for regression, not {features}")


def _side(values: Floats) -> Floats:
    margin = 0.06 * (np.ptp(values) or max(1, abs(values[0])))
    return np.linspace(values.min() - margin, values.max() + margin, _STEPS)


def _training_rows(model: Model, rows: Floats, support: Floats) -> Any:
    """Where the support vectors are among `rows`: by number if those are the training rows."""
    places = model.sv_indices - 1
    if places.size and places.max() < len(rows) and np.array_equal(rows[places], support):
        return places
    return np.isin(rows[:, 0], support)


def _classes(
    ax: Axes,
    sides: list[Floats],
    predicted: Floats,
    rows: Floats,
    y: Floats,
    names: Mapping[Any, str],
    dot: dict[str, Any],
) -> None:
    labels = np.union1d(y, predicted)
    few = len(labels) <= colormaps["tab10"].N
    places = np.arange(len(labels))
    colours = colormaps["tab10"](places) if few else colormaps["turbo"](places / places[-1])
    extent = (sides[0][0], sides[0][-1], sides[1][0], sides[1][-1])
    regions = colours[np.searchsorted(labels, predicted)]
    ax.imshow(regions, origin="lower", extent=extent, aspect="auto", alpha=0.25)
    for label, colour in zip(labels, colours, strict=True):
        name = shortened(names.get(label, f"{label:.16g}"))
        # The space keeps a leading underscore from hiding the entry.
        entry = f" {name}" if len(labels) <= _MOST_IN_LEGEND else None
        ax.scatter(*rows[y == label].T, color=colour, label=entry, **dot)


def _legend(ax: Axes, outside: bool) -> None:
    handles, entries = ax.get_legend_handles_labels()
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if outside else {}
    # Names go in afterwards, because a legend drops those with a leading underscore.
    texts = ax.legend(handles, ["-"] * len(handles), fontsize=9, **place).get_texts()
    for text, entry in zip(texts, entries, strict=True):
        text.set_text(entry.removeprefix(" "))
    verbatim(texts)
