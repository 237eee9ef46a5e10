"""Progress bars, for people only: on a terminal or in a notebook."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

# Seconds before a step earns a bar, and between two drawings of it.
_DELAY, _INTERVAL = 0.5, 0.1
_COUNTED = "{desc} {percentage:3.0f}%|{bar}| {n}/{total} [{elapsed}<{remaining}]"
_UNCOUNTED = "{desc} [{elapsed}]"


@contextmanager
def progress(title: str, wanted: bool, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Shows a step while it runs, and yields the function that counts the items done."""
    done: list[int] = []
    if not (wanted and _is_watched()):
        yield done.append
        return

    from tqdm import tqdm

    layout, finished = _COUNTED if total else _UNCOUNTED, Event()
    with tqdm(
        desc=title, total=total, bar_format=layout, delay=_DELAY, miniters=0, leave=False
    ) as bar:
        # A thread keeps the clock going while the caller is inside the core.
        def draw() -> None:
            while not finished.wait(_INTERVAL):
                bar.update(sum(done) - bar.n)

        painter = Thread(target=draw, daemon=True)
        painter.start()
        try:
            yield done.append
        finally:
            finished.set()
            painter.join()


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
