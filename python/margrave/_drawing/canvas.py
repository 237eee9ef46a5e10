"""What the pictures share: argument checks, new figures, and the display of users' names."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import Any

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager, get_font
from matplotlib.text import Text

from margrave._text import printable

BLUE, RED = "#1f5fa8", "#c0262d"
# In characters. Longer captions would leave room for only a few images in a row.
_LONGEST_NAME = 24


def require_type(value: object, name: str, *kinds: type) -> None:
    if not isinstance(value, kinds):
        # Users know `BaseRecognizer` by the name of its one subclass.
        wanted = " or ".join(kind.__name__.removeprefix("Base") for kind in kinds)
        raise TypeError(f"{name} must be of type {wanted}, not {type(value).__name__}")


def figure_or_new(figure: Figure | None) -> Figure:
    if figure is not None:
        require_type(figure, "figure", Figure)
        return figure
    # Only a new figure needs pyplot, which starts a backend and keeps its figures alive.
    from matplotlib import pyplot

    return pyplot.figure(layout="constrained")


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is None:
        return figure_or_new(None).add_subplot()
    require_type(ax, "ax", Axes)
    return ax


def shortened(name: str) -> str:
    """A name that fits a caption. The middle is cut, since names tend to differ at their ends."""
    # A file name need not be valid Unicode.
    name = printable(name).encode(errors="replace").decode()
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"


def verbatim(texts: Iterable[Text], **properties: Any) -> None:
    """Shows texts as typed: `$` starts no formula, and other scripts get fallback fonts."""
    for text in texts:
        letters = (letter for letter in text.get_text() if not letter.isascii())
        fallbacks = dict.fromkeys(filter(None, map(_family_with, letters)))
        families = [*rcParams["font.family"], *fallbacks]
        text.set(parse_math=False, usetex=False, fontfamily=families, **properties)


@cache
def _family_with(letter: str) -> str | None:
    """An installed font family that has the letter, if the default font lacks it."""
    if get_font(fontManager.findfont(FontProperties())).get_char_index(ord(letter)):
        return None
    for font in fontManager.ttflist:
        # Matplotlib's Last Resort has a placeholder for every letter.
        if font.style == "normal" and not font.name.startswith("Last Resort"):
            try:
                if get_font(font.fname).get_char_index(ord(letter)):
                    return font.name
            except (OSError, RuntimeError):  # Matplotlib may list a font that is gone.
                continue
    return None
