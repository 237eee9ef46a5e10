"""Finding the images in folders, in natural order: 2.png before 10.png."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from os import DirEntry, scandir
from os.path import realpath, splitext

from margrave._text import printable

# Only what is listed here is skipped. Any other file must be an image, so none is lost silently.
_CLUTTER_FOLDERS = {"@eadir", "__macosx", "__pycache__"}
_CLUTTER_FILES = {"icon\r", "license", "readme"}
_CLUTTER_SUFFIXES = {
    ".csv", ".db", ".doc", ".docx", ".gz", ".htm", ".html", ".identifier", ".info", ".ini",
    ".ipynb", ".json", ".lnk", ".log", ".m", ".mat", ".md", ".mgv", ".npy", ".npz", ".pdf", ".py",
    ".rar", ".tar", ".txt", ".url", ".xls", ".xlsx", ".xml", ".xmp", ".yaml", ".yml", ".zip",
}  # fmt: skip
_NUMBER = re.compile(r"([0-9]+)")


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A key by which `2.png` precedes `10.png`."""
    parts = _NUMBER.split(name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def images_in(folder: str, above: tuple[str, ...] = ()) -> Iterator[str]:
    """The images in a folder and its subfolders. `above` holds its parents, to detect loops."""
    if (real := realpath(folder)) in above:
        raise ValueError(f"{printable(folder)}: a link leads back to a folder that holds it")
    for entry in _entries(folder):
        if entry.is_dir():
            yield from images_in(entry.path, (*above, real))
        elif entry.is_file():
            yield entry.path
        else:
            name = printable(entry.path)
            raise ValueError(f"{name}: neither a file nor a folder; is it a broken link?")


def labelled_images(folder: str) -> tuple[list[str], list[str]]:
    """The images in a folder that has a subfolder for each class, and the class of each."""
    paths: list[str] = []
    labels: list[str] = []
    skipped = []
    for entry in _entries(folder):
        found = list(images_in(entry.path, (realpath(folder),))) if entry.is_dir() else []
        paths += found
        labels += [entry.name] * len(found)
        if not found:
            skipped.append(entry.path)
    if not paths:
        raise ValueError(f"{printable(folder)}: expected a subfolder of images for each class")
    if skipped:
        others = f", and {len(skipped) - 1} more" if len(skipped) > 1 else ""
        warnings.warn(
            f"skipped {printable(skipped[0])}{others}: not a folder of images", stacklevel=2
        )
    return paths, labels


def _entries(folder: str) -> list[DirEntry[str]]:
    with scandir(folder) as entries:
        wanted = [entry for entry in entries if not _is_clutter(entry)]
    return sorted(wanted, key=lambda entry: natural_order(entry.name))


def _is_clutter(entry: DirEntry[str]) -> bool:
    name = entry.name.lower()
    if name.startswith("."):
        return True
    if entry.is_dir():
        return name in _CLUTTER_FOLDERS
    return name in _CLUTTER_FILES or splitext(name)[1] in _CLUTTER_SUFFIXES
