"""Progress bars. By default they appear only on a terminal or in a notebook."""

from __future__ import annotations

import sys
from time import monotonic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn, TypeAlias

    from tqdm import tqdm

# Takes the fraction of the work that is done.
Callback: TypeAlias = "Callable[[float], object]"
Progress: TypeAlias = "Callback | bool | None"

# A bar appears after this many seconds, so a quicker step does not even import tqdm.
_DELAY = 0.5
# Seconds between two drawings of a clock.
_TICK = 0.1
_MEASURED = "{desc} {percentage:3.0f}%|{bar}| [{elapsed}]"
_UNMEASURED = "{desc} [{elapsed}]"


class Bar:
    """A bar that appears once its step has taken a while, and is erased when the step ends."""

    def __init__(self, title: str) -> None:
        self._title, self._start = title, monotonic()
        self._drawn: tqdm[NoReturn] | None = None

    def __call__(self, fraction: float | None) -> None:
        if self._drawn is None:
            if (waited := monotonic() - self._start) < _DELAY:
                return
            from tqdm import tqdm

            layout = _UNMEASURED if fraction is None else _MEASURED
            self._drawn = tqdm(desc=self._title, total=1, bar_format=layout, leave=False)
            vars(self._drawn)["start_t"] -= waited
        self._drawn.n = fraction or 0
        self._drawn.refresh()

    def close(self) -> None:
        if self._drawn is not None:
            self._drawn.close()


class _Clock(Bar):
    """A bar that redraws itself from a thread, while the caller is busy."""

    def __init__(self, title: str) -> None:
        from threading import Event, Thread

        super().__init__(title)
        self._closed, self._thread = Event(), Thread(target=self._tick, daemon=True)
        self._thread.start()

    def _tick(self) -> None:
        while not self._closed.wait(_TICK):
            self(None)

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
        super().close()


class Reporting:
    """The callback, if any, that a user's `progress` argument asks for while a step runs.

    A step that cannot measure its progress passes `measured=False`, and its bar is a clock.
    """

    def __init__(
        self, title: str, progress: Progress, *, quiet: bool = False, measured: bool = True
    ) -> None:
        self._callback: Callback | None = None
        if callable(progress):
            self._callback = progress
        elif progress not in (None, True, False):
            raise TypeError(f"progress must be a function, True or False, not {progress!r}")
        elif progress or (progress is None and not quiet and is_watched()):
            self._callback = Bar(title) if measured else _Clock(title)

    def __enter__(self) -> Callback | None:
        return self._callback

    def __exit__(self, failure: object, *_: object) -> None:
        if isinstance(self._callback, Bar):
            self._callback.close()
        elif self._callback is not None and failure is None:
            self._callback(1.0)


def is_watched() -> bool:
    """Whether a person is likely to see standard error."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
