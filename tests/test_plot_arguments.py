"""A picture of the wrong thing is refused by name, and leaves no empty figure behind."""

import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

from margrave import Recognizer, pca, plot
from pictures import patterns

RECOGNIZER = Recognizer(classifier="nearest").fit(*patterns(1))
EVALUATION = RECOGNIZER.evaluate(*patterns(2))


@pytest.mark.parametrize(
    ("draw", "arguments", "message"),
    [
        (plot.components, [EVALUATION], "recognizer must be of type Recognizer, not Evaluation"),
        (plot.components, [RECOGNIZER, Figure().subplots()], "figure must be .* Figure, not Axes"),
        (plot.matches, [EVALUATION, RECOGNIZER], "recognizer must be"),
        (plot.reconstructions, [EVALUATION, RECOGNIZER], "recognizer must be"),
        (plot.class_regions, [RECOGNIZER, "test"], "evaluation must be"),
        (plot.predictions, [RECOGNIZER], "evaluation must be"),
        (plot.mistakes, [RECOGNIZER], "evaluation must be"),
        (plot.confusion_matrix, [RECOGNIZER], "evaluation must be"),
        (plot.confusion_matrix, [EVALUATION, Figure()], "ax must be of type Axes, not Figure"),
        (plot.explained_variance, [EVALUATION], "Recognizer or PrincipalComponents"),
        (plot.search_scores, [RECOGNIZER.search], "SearchResult, not NoneType"),
        (plot.decision_regions, [RECOGNIZER, [[0, 1]], [1]], "model must be"),
    ],
)
def test_the_wrong_type(draw, arguments, message):
    figures = pyplot.get_fignums()
    with pytest.raises(TypeError, match=message):
        draw(*arguments)
    assert pyplot.get_fignums() == figures


def test_one_row_has_no_variance_to_draw():
    with pytest.raises(ValueError, match="no components"):
        plot.explained_variance(pca([[1.0, 2.0]]))
