"""One self-contained HTML page about a recogniser."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from html import escape

from matplotlib import rc_context
from matplotlib.figure import Figure

from margrave._core import __version__
from margrave._recognizer import charts, sheets
from margrave._recognizer.base import BaseRecognizer
from margrave._recognizer.evaluation import Evaluation, class_table, name_of
from margrave._recognizer.reading import ImagesLike
from margrave._text import printable

_LISTED_MISTAKES = 1000
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff;
       max-width: 58rem; margin: 2rem auto; padding: 0 1rem }
h1 { margin-bottom: 0 }
h2 { margin: 2.5rem 0 0; border-top: 1px solid #ddd; padding-top: 1rem; font-size: 1.2rem }
p, footer { color: #555; margin: .2rem 0 .8rem }
footer { margin-top: 3rem; font-size: .85rem }
svg { max-width: 100%; height: auto }
summary { cursor: pointer }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .15rem .8rem; text-align: right; border-bottom: 1px solid #eee;
         white-space: pre-wrap }
th:first-child, td:first-child { text-align: left; overflow-wrap: anywhere }
"""


def page(recognizer: BaseRecognizer, sample: Evaluation | ImagesLike | None) -> bytes:
    evaluation = sample if isinstance(sample, Evaluation) else None
    title = escape(evaluation.summary if evaluation else "Recogniser")
    lines = [
        '<!DOCTYPE html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title><style>{_STYLE}</style><h1>{title}</h1><ul>",
        *(f"<li>{escape(fact)}</li>" for fact in recognizer._describe()),
        "</ul>",
        *(_results(recognizer, evaluation) if evaluation else ()),
        *_training(recognizer, sample),
        f"<footer>Made by margrave {__version__}</footer></html>\n",
    ]
    # A file name need not be valid Unicode.
    return "\n".join(lines).encode(errors="replace")


def _results(recognizer: BaseRecognizer, evaluation: Evaluation) -> Iterator[str]:
    yield _heading(
        "Classes",
        "Precision is the share of a class's answers that were right, recall the share of its "
        "images that were recognised, and F1 their harmonic mean.",
    )
    yield _table(class_table(evaluation))
    yield _heading("Confusion matrix", "Counts off the diagonal are mistakes.")
    yield _svg(lambda figure: charts.confusion_matrix(evaluation, figure.subplots()), (7.5, 6.5))
    yield _heading("Predictions", "A sample of the test images, under their answers.")
    yield _svg(lambda figure: sheets.predictions(evaluation, figure))
    if wrong := evaluation.mistakes:
        yield _heading("Mistakes", f"{len(wrong)} of the {evaluation.total} answers were wrong.")
        yield _svg(lambda figure: sheets.mistakes(evaluation, figure))
        answers = [(evaluation.answers[i], evaluation.truth[i]) for i in wrong[:_LISTED_MISTAKES]]
        rows = [[answer.name, name_of(truth), name_of(answer.label)] for answer, truth in answers]
        which = "All" if len(rows) == len(wrong) else f"The first {len(rows)}"
        table = _table([["image", "class", "answer"], *rows])
        yield f"<details><summary>{which} mistakes by name</summary>{table}</details>"
    if recognizer.model is None:
        yield _heading("Nearest matches", "Test images, each beside its nearest training image.")
        yield _svg(lambda figure: sheets.matches(recognizer, evaluation, figure))
    elif len(recognizer.components) == 2:
        yield _heading("Decision regions", "The test images on the two components.")
        yield _svg(lambda figure: charts.class_regions(recognizer, evaluation, figure.subplots()))


def _training(recognizer: BaseRecognizer, sample: Evaluation | ImagesLike | None) -> Iterator[str]:
    yield _heading("Explained variance", "How much of the images' variance the components keep.")
    yield _svg(lambda figure: charts.explained_variance(recognizer, figure.subplots()))
    yield _heading("Components", "The mean image, and the directions of greatest variance.")
    yield _svg(lambda figure: sheets.components(recognizer, figure))
    if sample is not None:
        yield _heading("Before and after projection", "The classifier sees only the lower row.")
        yield _svg(lambda figure: sheets.reconstructions(recognizer, sample, figure))
    if search := recognizer.search:
        yield _heading("Search", "Cross-validation on the training images; the star is the best.")
        yield _svg(lambda figure: search.plot(figure.subplots()))


def _heading(title: str, caption: str) -> str:
    return f"<h2>{title}</h2><p>{caption}</p>"


def _table(rows: Sequence[Sequence[str]]) -> str:
    def line(row: Sequence[str], tag: str) -> str:
        cells = "".join(f"<{tag}>{escape(printable(cell))}</{tag}>" for cell in row)
        return f"<tr>{cells}</tr>\n"

    return f"<table>{line(rows[0], 'th')}{''.join(line(row, 'td') for row in rows[1:])}</table>"


def _svg(draw: Callable[[Figure], object], inches: tuple[float, float] = (7.5, 4.2)) -> str:
    """An SVG picture. Its text is not drawn as outlines, so the browser chooses the fonts."""
    style = rc_context({"svg.fonttype": "none", "svg.hashsalt": "margrave", "text.usetex": False})
    with style, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, text = Figure(inches, layout="constrained"), io.StringIO()
        draw(figure)
        blank = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(text, format="svg", dpi=150, metadata=blank)
    return text.getvalue()[text.getvalue().index("<svg") :]
