"""What a model of one or two features predicts everywhere."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from margrave import _messages
from margrave._arrays import Floats, MatrixLike, as_dense, as_vector, is_sparse
from margrave._images.evaluation import Evaluation, name_of
from margrave._images.recognizer import Recognizer
from margrave._model import Model
from margrave.plot._canvas import BLUE, axes_or_new, require, shortened, verbatim

# What a legend shows, and its name there.
_Entries: TypeAlias = list[tuple[Artist, str]]

# Predictions along each side: about one for each pixel of a chart.
_STEPS = 400
# The room around the points, as a share of their range.
_MARGIN = 0.06
# A legend of more classes would be taller than the chart.
_MOST_IN_LEGEND = 20
_DOT: dict[str, Any] = {"s": 22, "edgecolors": "white", "linewidths": 0.4, "zorder": 2}
_RING: dict[str, Any] = {"s": 60, "facecolors": "none", "edgecolors": "black", "linewidths": 0.6}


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
    require(model, "model", Model)
    regression, y = _messages.is_regression(model._core), as_vector(y, "y")
    if model._core.names[1] == "precomputed":
        raise ValueError("a model with a precomputed kernel or a function has no features to draw")
    rows = _rows(X, len(y), regression)
    # A model from a file lacks the last columns if they are all zero.
    vectors: Any = model.SVs.copy()
    vectors.resize((model.totalSV, rows.shape[1]))
    support = vectors.toarray()
    sides = [_side(column) for column in np.vstack([rows, support]).T]
    grid = np.stack(np.meshgrid(*sides), axis=-1)
    predicted = _predict(model, grid.reshape(-1, len(sides))).reshape(grid.shape[:-1])

    ax = axes_or_new(ax)
    ax.set(xlabel="feature 1", ylabel="feature 2" if len(sides) == 2 else "target")
    entries: _Entries = []
    if len(sides) == 1:
        entries = [(ax.plot(sides[0], predicted, color="black")[0], "prediction")]
        ax.scatter(rows[:, 0], y, color=BLUE, **_DOT)
        # A model keeps no targets, so its vectors are found among the rows.
        support = np.column_stack([rows, y])[_training_rows(model, rows, support)]
    elif regression:
        filled = ax.contourf(*sides, predicted, levels=12)
        ax.figure.colorbar(filled, ax=ax, label="prediction")
        ax.scatter(rows[:, 0], rows[:, 1], c=y, **_DOT).set_clim(*filled.get_clim())
    else:
        if model._core.names[0] == "one_class":
            y, names = _predict(model, rows), {1: "normal", -1: "outlier"}
        entries = _classes(ax, sides, predicted, rows, y, names or {})
    rings = ax.scatter(support[:, 0], support[:, 1], **_RING)
    _legend(ax, [*entries, (rings, "support vector")], outside=not regression)
    return ax


def class_regions(recognizer: Recognizer, evaluation: Evaluation, ax: Axes | None = None) -> Axes:
    """`decision_regions` for the images of an evaluation, if an SVM has just two components."""
    require(recognizer, "recognizer", Recognizer)
    require(evaluation, "evaluation", Evaluation)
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


def _rows(X: MatrixLike, count: int, regression: bool) -> Floats:
    given: Any = X if is_sparse(X) else as_dense(X, "X")
    # A sparse matrix is judged before it is made dense.
    require_drawable(given.shape[1], regression)
    rows = np.asarray(given.toarray() if is_sparse(X) else given, np.float64)
    if len(rows) != count or not np.isfinite(rows).all():
        raise ValueError(f"X must have a finite row for each of the {count} values of y")
    return rows


def _predict(model: Model, rows: Floats) -> Floats:
    return model._predict(rows, None, None)[0]


def _side(values: Floats) -> Floats:
    margin = _MARGIN * (np.ptp(values) or max(1, abs(values[0])))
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
) -> _Entries:
    labels = np.union1d(y, predicted)
    few = len(labels) <= colormaps["tab10"].N
    places = np.arange(len(labels))
    colours = colormaps["tab10"](places) if few else colormaps["turbo"](places / places[-1])
    extent = (sides[0][0], sides[0][-1], sides[1][0], sides[1][-1])
    regions = colours[np.searchsorted(labels, predicted)]
    ax.imshow(regions, origin="lower", extent=extent, aspect="auto", alpha=0.25)
    entries: _Entries = []
    for label, colour in zip(labels, colours, strict=True):
        dots = ax.scatter(*rows[y == label].T, color=colour, **_DOT)
        entries.append((dots, shortened(names.get(label, f"{label:.16g}"))))
    return entries if len(entries) <= _MOST_IN_LEGEND else []


def _legend(ax: Axes, entries: _Entries, outside: bool) -> None:
    handles, names = zip(*entries, strict=True)
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if outside else {}
    # Names go in afterwards, because a legend drops those with a leading underscore.
    texts = ax.legend(handles, ["-"] * len(handles), fontsize=9, **place).get_texts()
    for text, name in zip(texts, names, strict=True):
        text.set_text(name)
    verbatim(texts)
