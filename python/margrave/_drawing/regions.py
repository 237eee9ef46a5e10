"""The decision regions, or the fitted curve, of a model of one or two features."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from margrave._arrays import Floats, MatrixLike, as_dense, as_vector, is_sparse
from margrave._drawing.canvas import BLUE, axes_or_new, require_type, shortened, verbatim
from margrave._svm.model import Model

# The marks in a legend, and their texts.
_Entries: TypeAlias = list[tuple[Artist, str]]

# Predictions along each axis: about one for each pixel of a chart.
_STEPS = 400
# The margin around the points, as a fraction of their range.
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
    """Draw rows over a model's predictions, with a ring around each support vector.

    Parameters
    ----------
    model : Model
        A model of two features, or a regression model of one or two.
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The rows to draw.
    y : array-like of shape (n_samples,)
        Their labels or targets.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    names : mapping, optional
        The legend's text for each label.

    Returns
    -------
    ax : matplotlib.axes.Axes

    Examples
    --------
    >>> from margrave import plot, svmtrain
    >>> X, y = [[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1]
    >>> ax = plot.decision_regions(svmtrain(y, X, "-q"), X, y, names={0: "same", 1: "different"})
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['same', 'different', 'support vector']
    """
    require_type(model, "model", Model)
    regression, y = model._core.is_regression, as_vector(y, "y")
    if model._core.kernel_type == "precomputed":
        raise ValueError("a model with a precomputed kernel or a function has no features to draw")
    rows = _rows(X, len(y), regression)
    # A model from a file lacks the last columns if they are all zero.
    vectors: Any = model.SVs.copy()
    vectors.resize((model.totalSV, rows.shape[1]))
    support = vectors.toarray()
    ticks = [_ticks(column) for column in np.vstack([rows, support]).T]
    grid = np.stack(np.meshgrid(*ticks), axis=-1)
    predicted = model._predict(grid.reshape(-1, len(ticks)), None, None).labels
    predicted = predicted.reshape(grid.shape[:-1])

    ax = axes_or_new(ax)
    ax.set(xlabel="feature 1", ylabel="feature 2" if len(ticks) == 2 else "target")
    entries: _Entries = []
    if len(ticks) == 1:
        entries = [(ax.plot(ticks[0], predicted, color="black")[0], "prediction")]
        ax.scatter(rows[:, 0], y, color=BLUE, **_DOT)
        # A model keeps no targets, so those of its support vectors are looked up in the rows.
        support = np.column_stack([rows, y])[_training_rows(model, rows, support)]
    elif regression:
        filled = ax.contourf(*ticks, predicted, levels=12)
        ax.figure.colorbar(filled, ax=ax, label="prediction")
        ax.scatter(rows[:, 0], rows[:, 1], c=y, **_DOT).set_clim(*filled.get_clim())
    else:
        if model._core.svm_type == "one_class":
            y, names = model._predict(rows, None, None).labels, {1: "normal", -1: "outlier"}
        entries = _draw_classes(ax, ticks, predicted, rows, y, names or {})
    rings = ax.scatter(support[:, 0], support[:, 1], **_RING)
    _legend(ax, [*entries, (rings, "support vector")], outside=not regression)
    return ax


def require_drawable(features: int, regression: bool) -> None:
    if features != 2 and not (regression and features == 1):
        raise ValueError(f"a picture needs two features, or one for regression, not {features}")


def _rows(X: MatrixLike, count: int, regression: bool) -> Floats:
    given: Any = X if is_sparse(X) else as_dense(X, "X")
    # The width is checked first, because a wide sparse matrix may not fit in memory when dense.
    require_drawable(given.shape[1], regression)
    rows = np.asarray(given.toarray() if is_sparse(X) else given, np.float64)
    if len(rows) != count or not np.isfinite(rows).all():
        raise ValueError(f"X must have a finite row for each of the {count} values of y")
    return rows


def _ticks(values: Floats) -> Floats:
    margin = _MARGIN * (np.ptp(values) or max(1, abs(values[0])))
    return np.linspace(values.min() - margin, values.max() + margin, _STEPS)


def _training_rows(model: Model, rows: Floats, support: Floats) -> Any:
    """Finds the support vectors in `rows`: by index in the training set, or else by value."""
    indices = model.sv_indices - 1
    if indices.size and indices.max() < len(rows) and np.array_equal(rows[indices], support):
        return indices
    return np.isin(rows[:, 0], support)


def _draw_classes(
    ax: Axes,
    ticks: list[Floats],
    predicted: Floats,
    rows: Floats,
    y: Floats,
    names: Mapping[Any, str],
) -> _Entries:
    labels = np.union1d(y, predicted)
    few = len(labels) <= colormaps["tab10"].N
    indices = np.arange(len(labels))
    colours = colormaps["tab10"](indices) if few else colormaps["turbo"](indices / indices[-1])
    extent = (ticks[0][0], ticks[0][-1], ticks[1][0], ticks[1][-1])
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
    # The names are set afterwards, because `legend` drops those that start with an underscore.
    texts = ax.legend(handles, ["-"] * len(handles), fontsize=9, **place).get_texts()
    for text, name in zip(texts, names, strict=True):
        text.set_text(name)
    verbatim(texts)
