"""Charts of a recogniser's components and of its answers."""

from __future__ import annotations

from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.ticker import MaxNLocator

from margrave._drawing.canvas import BLUE, RED, axes_or_new, require_type, shortened, verbatim
from margrave._drawing.regions import decision_regions
from margrave._pca import PrincipalComponents
from margrave._recognizer.base import BaseRecognizer
from margrave._recognizer.evaluation import Evaluation, name_of

# With more classes, there is no room for every name and count.
_MOST_NAMED = 50
# The length of an axis, in letters side by side and in typographic points.
_AXIS_LETTERS, _AXIS_POINTS = 50, 300
# From this shade on, a count is easier to read in white.
_DARK = 0.6


def explained_variance(
    source: BaseRecognizer | PrincipalComponents, ax: Axes | None = None
) -> Axes:
    """Draw the cumulative explained variance, and mark the components that are kept.

    Parameters
    ----------
    source : Recognizer or PrincipalComponents
        A fitted recogniser, or the result of `pca` or `Moments.pca`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from margrave import pca, plot
    >>> ax = plot.explained_variance(pca(load_iris().data, num_components=2))
    >>> ax.get_legend().get_texts()[0].get_text()
    '2: 97.8%'
    """
    require_type(source, "source", BaseRecognizer, PrincipalComponents)
    pca = source.pca if isinstance(source, BaseRecognizer) else source
    if not pca.explained.size:
        raise ValueError("there are no components to draw")
    ax = axes_or_new(ax)
    totals, kept = np.cumsum([0, *pca.explained]), pca.coeff.shape[1]
    ax.plot(totals, color=BLUE)
    ax.fill_between(range(kept + 1), totals[: kept + 1], color=BLUE, alpha=0.15, linewidth=0)
    label = f"{kept}: {totals[kept]:.1f}%"
    ax.plot(kept, totals[kept], "o", color=RED, clip_on=False, label=label)
    ax.legend(title="components kept", loc="lower right")
    ax.set(xlabel="components", ylabel="variance explained (%)")
    ax.set(xlim=(0, len(totals) - 1), ylim=(0, 102))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.grid(alpha=0.3)
    return ax


def confusion_matrix(evaluation: Evaluation, ax: Axes | None = None) -> Axes:
    """Draw the confusion matrix: a row for each true class, and a column for each answer.

    Parameters
    ----------
    evaluation : Evaluation
        The result of `Recognizer.evaluate`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from margrave import Recognizer, plot
    >>> X, y = load_digits(return_X_y=True)
    >>> images = X.reshape(-1, 8, 8) / 16
    >>> recognizer = Recognizer(classifier="nearest").fit(images[:200], y[:200])
    >>> evaluation = recognizer.evaluate(images[200:400], y[200:400])
    >>> plot.confusion_matrix(evaluation).get_ylabel()
    'true class'
    """
    require_type(evaluation, "evaluation", Evaluation)
    counts, ax = evaluation.confusion, axes_or_new(ax)
    # Shading by the square root keeps a few mistakes visible beside large counts.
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


def class_regions(
    recognizer: BaseRecognizer, evaluation: Evaluation, ax: Axes | None = None
) -> Axes:
    """Draw test images as points over the decision regions of a recogniser's SVM.

    Parameters
    ----------
    recognizer : Recognizer
        A fitted recogniser with an SVM and `components=2`.
    evaluation : Evaluation
        The result of `Recognizer.evaluate`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from margrave import Recognizer, plot
    >>> X, y = load_digits(return_X_y=True)
    >>> images = X.reshape(-1, 8, 8) / 16
    >>> recognizer = Recognizer(components=2, svm="-c 4").fit(images[:200], y[:200])
    >>> evaluation = recognizer.evaluate(images[200:400], y[200:400])
    >>> plot.class_regions(recognizer, evaluation).get_xlabel()
    'component 1'
    """
    require_type(recognizer, "recognizer", BaseRecognizer)
    require_type(evaluation, "evaluation", Evaluation)
    if recognizer.model is None or len(recognizer.components) != 2:
        raise ValueError("only a recogniser with an SVM and two components has regions to draw")
    names = dict(enumerate(map(name_of, evaluation.classes)))
    y = [evaluation.classes.index(label) for label in evaluation.truth]
    scores = recognizer._scores(evaluation.images)
    ax = decision_regions(recognizer.model, scores, y, ax, names=names)
    ax.set(xlabel="component 1", ylabel="component 2")
    return ax
