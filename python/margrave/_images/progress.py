"""Bars for the recogniser's steps, which do not report their own progress."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from threading import Event, Thread

from margrave._progress import Bar, is_watched

# Seconds between two drawings.
_INTERVAL = 0.1


@contextmanager
def progress(title: str, wanted: bool, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Shows a step while it runs, and yields the function that counts the items done."""
    done: list[int] = []
    if not (wanted and is_watched()):
        yield done.append
        return

    # A thread keeps the clock going while the caller is inside the core.
    def draw() -> None:
        with closing(Bar(title)) as bar:
            while not finished.wait(_INTERVAL):
                bar(sum(done) / total if total else None)

    finished, painter = Event(), Thread(target=draw, daemon=True)
    painter.start()
    try:
        yield done.append
    finally:
        finished.set()
        painter.join()
