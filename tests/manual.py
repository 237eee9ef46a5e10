"""The README and the pages of the manual, as text."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def sections(page):
    """The text under each heading of the second level, and under "" what precedes the first."""
    parts = ["", *re.split(r"^## (.*)", page.read_text(encoding="utf-8"), flags=re.MULTILINE)]
    return dict(zip(parts[::2], parts[1::2], strict=True))


def blocks(text):
    """The language and the code of each block."""
    return _BLOCK.findall(text)


def prose(page):
    return _BLOCK.sub("", page.read_text(encoding="utf-8"))
